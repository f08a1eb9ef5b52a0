import pytest
from attrs import Factory, define

from aikit import (
    ANY,
    DefinitionError,
    Parallel,
    State,
    StateMachine,
    Tokens,
    after,
    held_for,
    history,
    latch,
    state,
    value,
)
from aikit.debug import why_not
from tests.support import Probe, fail, flag, logged, started, states

x = value(Probe, "x")
a, b = flag("a"), flag("b")


def machine(names="A B C", **options):
    return StateMachine("m", *states(names), **options)


def only(brain, target):
    (verdict,) = why_not(brain, target).verdicts
    return verdict.status, verdict.reason


def test_a_report_prints_the_condition_tree_with_the_values():
    m = machine()
    m.go("A", to="B", when=~a & (x > 2) & b)
    brain, _ = started(m, x=1.5)
    assert str(why_not(brain, "B")).splitlines() == [
        "m is in A, not B.",
        "  go A -> B: its condition does not hold",
        "    [no]  all of",
        "      [yes] not",
        "        [no]  a",
        "      [no]  x > 2 (x is 1.5)",
        "      [-]   b (not evaluated)",
    ]


def test_a_rule_that_would_fire_does_not_and_no_hook_runs():
    m = machine()
    m.go("A", to="B", do=fail)
    brain, ctx = started(m)
    brain.observe(fail)
    report = why_not(brain, "B")
    assert (report.enters, report.summary) == (True, "m would enter B now.")
    assert (brain.active, ctx.take()) == (("A",), "")


def test_no_constructor_runs():
    made = []

    @define
    class Roll(State[Probe]):
        number: object = Factory(lambda: made.append(1))

    m = StateMachine("m", "A", Roll)
    m.go("A", to=Roll)
    assert why_not(started(m)[0], Roll).enters
    assert made == []


def test_it_says_when_the_target_is_active_or_no_rule_leads_there():
    brain, _ = started(machine())
    assert str(why_not(brain, "A")) == "m is in A already."
    assert str(why_not(brain, "B")) == "m is in A, not B. No rule leads there; only a command can."


def test_a_rule_of_another_state_still_shows_what_can_be_known():
    m = machine()
    m.go("B", to="C", when=after(1) & (x > 2))
    brain, _ = started(m)
    (verdict,) = why_not(brain, "C").verdicts
    assert str(verdict).splitlines() == [
        "go B -> C: B is not active",
        "  [no]  all of",
        "    [-]   after(1) (not evaluated)",
        "    [no]  x > 2 (x is 0)",
    ]


def test_a_suspended_source_and_the_pop_that_would_resume_it():
    m = machine()
    m.go("A", to="C")
    m.pop("B", when=a)
    brain, _ = started(m)
    brain.push("B")
    assert only(brain, "C") == ("suspended", "A is suspended under B")
    assert str(why_not(brain, "A")).splitlines()[:2] == [
        "m is in B, not A, which is suspended.",
        "  pop B (by resuming it): its condition does not hold",
    ]


def test_an_outranked_rule_names_the_winner_and_shows_its_own_values():
    m = machine()
    m.go("A", to="B", when=x < 1)
    m.go("A", to="C", priority=1, name="rush")
    brain, _ = started(m)
    assert only(brain, "B") == ("outranked", "outranked by `go A -> C [rush]`")
    assert why_not(brain, "B").verdicts[0].condition.holds is True


def test_an_outer_rule_comes_first():
    inner = StateMachine("inner", "A", "B")
    inner.go("A", to="B")
    m = StateMachine("m", inner, "C")
    m.go(inner, to="C")
    assert only(started(m)[0], "B") == ("outranked", "the outer rule `go inner -> C` fires first")


def test_another_region_s_change_comes_first():
    left, right = StateMachine("left", "A"), StateMachine("right", "B", "C")
    right.go("B", to="C")
    m = StateMachine("m", Parallel("both", left, right), "D")
    m.go("A", to="D")
    assert only(started(m)[0], "C")[1] == "`go both/left/A -> D` changes the state first"


def test_an_any_rule_that_still_holds_blocks():
    m = machine()
    m.go(ANY, to="A", when=a, priority=1)
    m.go("A", to="B")
    assert only(started(m, "a")[0], "B") == ("blocked", "blocked by `go * -> A`, which still holds")


def test_a_cooldown_tells_the_time_left():
    m = machine()
    m.go("A", to="B", cooldown=3)
    m.go("B", to="A")
    brain, _ = started(m)
    brain.tick(1)
    brain.tick(0.75)
    assert only(brain, "B") == ("cooldown", "it is cooling down, with 2.25 left")


def test_a_veto_names_the_state():
    m = StateMachine("m", logged("A", can_exit=lambda ctx: False), "B")
    m.go("A", to="B")
    assert only(started(m)[0], "B") == ("can_exit", "can_exit of A refuses")


def test_tokens_are_reported_with_their_holders_and_left_as_they_were():
    m, pool = machine(), Tokens(2)
    m.go("A", to="B")
    m.go("B", to="C")
    m.limit("B", lambda ctx: ctx.pool)
    ana, bo, cy = (m.start(Probe(pool=pool), name=name) for name in ("ana", "bo", "cy"))
    assert why_not(ana, "B").enters
    assert pool.free == 2
    ana.tick(0)
    bo.tick(0)
    assert why_not(ana, "C").enters
    assert only(cy, "B") == ("tokens", "no token is free for B (held by ana, bo)")


def test_an_event_rule_waits():
    m = machine()
    m.go("A", to="B", on=["hit", KeyError])
    assert only(started(m)[0], "B") == ("waiting", "it is waiting for the event 'hit' or KeyError")


def test_a_done_machine_has_no_any_rules():
    m = machine(final=["C"])
    m.go(ANY, to="B")
    assert only(started(m, at="C")[0], "B") == ("done", "m is done, so its ANY rules have stopped")


def test_a_requirement_that_cannot_push_stalls_what_lies_inside_its_goal():
    goal = StateMachine("goal", "A", "B")
    goal.go("A", to="B")
    m = StateMachine("m", goal, "Fetch")
    m.require(goal, a, via="Fetch")
    m.limit("Fetch", lambda ctx: ctx.pool)
    brain, _ = started(m, pool=Tokens(0))
    assert only(brain, "B") == ("stalled", "the requirement `require goal -> Fetch` stalls goal")
    assert only(brain, "Fetch") == ("tokens", "no token is free for Fetch (the pool has 0)")


def test_default_entry_and_history_lead_to_a_state():
    inner = StateMachine("inner", "A", "B")
    m = StateMachine("m", "Out", inner)
    m.go("Out", to=inner, when=a)
    m.go("Out", to=history(inner), when=b)
    brain, _ = started(m, "b")
    assert [verdict.rule for verdict in why_not(brain, "A").verdicts] == [
        "go Out -> history of inner (by history)",
        "go Out -> inner (by default entry)",
    ]
    assert only(brain, "B") == ("fires", "it fires, but leads to inner/A")
    assert not why_not(brain, "B").enters
    brain.go("B")
    brain.go("Out")
    assert why_not(brain, "B").enters


def test_timed_terms_show_their_clocks_and_keep_their_memory():
    m = machine()
    m.go("A", to="B", when=after(5) | held_for(x > 1, 2) | latch(on=a, off=b))
    brain, ctx = started(m, x=3)
    brain.tick(1)
    brain.tick(0.5)
    assert str(why_not(brain, "B").verdicts[0].condition).splitlines()[1:] == [
        "  [no]  after(5) (awake for 1.5)",
        "  [no]  held_for(x > 1, 2) (held for 0.5)",
        "    [yes] x > 1 (x is 3)",
        "  [no]  latch(on=a, off=b)",
        "    [no]  a",
        "    [no]  b",
    ]
    ctx.x, ctx.flags = 0, {"a"}
    assert why_not(brain, "B").enters
    ctx.x, ctx.flags = 3, set()
    brain.tick(1)
    assert brain.active == ("A",)
    brain.tick(0.5)
    assert brain.active == ("B",)


def test_settle_is_followed_through_every_pass():
    m = machine(settle=True)
    m.go("A", to="B")
    m.go("B", to="C")
    assert why_not(started(m)[0], "C").enters


def test_a_condition_that_raises_is_reported():
    m = machine()
    m.go("A", to="B", when=fail)
    m.go("A", to="C")
    brain, _ = started(m)
    place = "(raised in A, the condition of the rule `go A -> B`)"
    assert only(brain, "B") == ("error", f"KeyError: 'boom' {place}")
    assert only(brain, "C") == ("error", f"KeyError: 'boom' ends the tick first {place}")


def test_a_stopped_brain_says_so():
    m = machine()
    m.go("A", to="B")
    brain, _ = started(m)
    brain.stop()
    assert str(why_not(brain, "B")) == "m is stopped.\n  go A -> B: the brain is stopped"


def test_it_can_be_asked_from_a_hook():
    reports = []
    m = StateMachine(
        "m", state("A", update=lambda c, _: reports.append(why_not(c.brain, "B"))), "B"
    )
    m.go("A", to="B", when=a)
    started(m)[0].tick(1)
    assert [report.verdicts[0].status for report in reports] == ["false"]


def test_wrong_arguments_are_refused_with_the_fix():
    brain, _ = started(machine("Attack"))
    with pytest.raises(DefinitionError, match=r"why_not\('Atack'\): .* Did you mean 'Attack'"):
        why_not(brain, "Atack")
    with pytest.raises(DefinitionError, match="give a Brain"):
        why_not("ana", "Attack")
