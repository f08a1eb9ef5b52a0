from enum import Enum
from functools import wraps

import pytest
from attrs import define

from aikit import (
    ANY,
    DefinitionError,
    Go,
    Parallel,
    Pop,
    Push,
    State,
    StateMachine,
    after,
    done,
    history,
    latch,
    named,
    never,
    state,
)
from aikit.debug.linting.findings import lint
from examples import boss, bot, colony, entities, guard, lumberjack, sentry, squad
from tests.debug.linted import armed, distance, found, hp


@pytest.mark.parametrize(
    "machine",
    [
        *(guard.guard, guard.villager, guard.boss, sentry.with_functions, sentry.with_classes),
        *(squad.guard, boss.boss, boss.hero, boss.imp, colony.villager, colony.wolves),
        *(entities.unit, lumberjack.lumberjack, bot.build(settle=True), bot.build(settle=False)),
    ],
    ids=repr,
)
def test_the_examples_are_clean(machine):
    assert lint(machine) == []


def test_findings_print_their_place_kind_and_fix_and_the_machine_stays_editable():
    m = StateMachine("m", "Chase", "Attack", "Stun", "Lost")
    m.go("Chase", to="Attack", when=distance < 5)
    m.go("Attack", to="Chase", when=distance > 3)
    m.push("Chase", to="Stun", when=distance < 1)
    assert [str(finding) for finding in lint(m)] == [
        "m/Lost: unreachable: no rule or command leads here from the start. "
        "Add a rule, or remove it.",
        "m/Stun: dead-end: no rule or command leads out of it. "
        "Add a rule, or list it in its machine's `final`.",
        "m/Stun: never-pops: `push Chase -> Stun when distance < 1` pushes it, and nothing pops "
        "it. Add a pop, or enter it with go.",
        "m/Chase: shadowed: `push Chase -> Stun when distance < 1` never fires: "
        "`go Chase -> Attack when distance < 5` always wins. "
        "Rank it higher, narrow the other rule, or remove it.",
        "m: overlap: `go Chase -> Attack when distance < 5` and `go Attack -> Chase when "
        "distance > 3` both hold while 3 < distance < 5, so the agent changes state on every "
        "tick. Leave a gap between the thresholds.",
    ]
    m.pop("Stun")


@pytest.mark.parametrize(
    ("machine", "entries"),
    [
        ("m", []),
        (StateMachine("m"), []),
        (StateMachine("m", "a"), ["b"]),
        (Parallel("m", "a"), "a"),
    ],
)
def test_bad_input_is_refused(machine, entries):
    with pytest.raises(DefinitionError):
        lint(machine, entries=entries)


def test_reach_follows_defaults_regions_and_history_and_names_only_the_outermost_island():
    inner = StateMachine("inner", "first", "second", "third")
    both = Parallel("both", StateMachine("left", "l1", "l2"), StateMachine("right", "r1", "r2"))
    m = StateMachine("m", "a", inner, both, StateMachine("island", "x", "y"))
    m.go("a", to=history(inner, default="second"), on="one")
    m.go("a", to="l2", on="two")
    m.go("x", to="third")
    assert found(m, "unreachable") == ["inner/first", "inner/third", "both/right/r2", "island"]
    assert found(m, "unreachable", entries=["x", inner, "r2"]) == ["island/y"]


def test_a_shallow_history_enters_a_member_by_default():
    m = StateMachine("m", "a", StateMachine("outer", "b", StateMachine("inner", "x", "y")))
    m.go("a", to="y", on="in")
    m.go("y", to="a", on="out")
    assert found(m, "unreachable") == ["outer/b", "outer/inner/x"]
    m.go("a", to=history("outer"), on="back")
    assert found(m, "unreachable") == []


class Mode(Enum):
    HIDE = 1


@define
class Search(State):
    spot: int = 0


BACK = Go("start")


def helper(ctx):
    return Push(Search(1)) if ctx.armed else None


def logged(function):
    @wraps(function)
    def wrapper(*arguments):
        return function(*arguments)

    return wrapper


class Start(State):
    @logged
    def update(self, ctx, dt):
        if ctx.hp:
            return Go(Mode.HIDE if ctx.armed else "named")
        return helper(ctx)

    def handle(self, ctx, event):
        return event == "ping" or self.decide()

    def decide(self):
        return Go(history("inner", deep=True))


def test_commands_are_followed_through_helpers_methods_decorators_and_constants():
    by_name = state("named", update=lambda ctx, dt: BACK)
    inner = StateMachine("inner", state("leaf", handle=lambda ctx, event: Pop()))
    m = StateMachine("m", named("start", Start), Mode.HIDE, by_name, Search, inner, "orphan")
    assert found(m, "unreachable") == ["orphan"]
    assert found(m, "dead-end") == ["HIDE", "Search"]
    assert found(m, "never-pops") == ["Search"]


@pytest.mark.parametrize(
    "update",
    [
        lambda ctx, dt: Go(ctx.next),
        lambda ctx, dt: ctx.planner.decide(),
        lambda ctx, dt: Go("a") if ctx.hp else ctx.orders[0],
        eval("lambda ctx, dt: None"),
    ],
)
def test_a_hook_that_cannot_be_followed_may_lead_anywhere(update):
    assert lint(StateMachine("m", state("a", update=update), "b", final=["b"])) == []


class Dusk(State):
    def update(self, ctx, dt):
        return Go("asleep")


def game(machine):
    brain = machine.start(None, at="spawning")
    brain.push("cutscene")
    brain.set_global(Dusk())


def test_calls_on_a_brain_beside_the_hooks_count():
    members = "idle", "spawning", "cutscene", "asleep"
    assert lint(StateMachine("m", *members, global_state=state("day", enter=game))) == []


def test_a_dead_end_has_no_way_out_at_any_level():
    inner = StateMachine("inner", "x", "y")
    inner.go("x", to="y")
    m = StateMachine("m", inner, "loop", "dead", "end", final=["end"])
    m.go(inner, to="loop", on="one")
    m.go(inner, to="end", on="two")
    m.go("loop", to="loop", on="again")
    assert found(m, "dead-end") == ["loop"]
    m.go(ANY, to="dead", on="hit")
    assert found(m, "dead-end") == ["dead"]


def test_a_region_that_rests_is_no_dead_end_if_another_leaves():
    left, right = StateMachine("left", "l1", "l2"), StateMachine("right", "r1", "r2")
    m = StateMachine("m", Parallel("both", "steady", left, right), "end", final=["end"])
    m.go("l1", to="l2")
    assert found(m, "dead-end") == ["both/left/l2", "both/right/r1"]
    m.go("l2", to="end")
    assert found(m, "dead-end") == []


def ending(name="slam"):
    slam = StateMachine(name, "windup", "end", final=["end"])
    slam.go("windup", to="end", when=after(0.6))
    slam.go(ANY, to="windup", on="feint")
    return slam


@pytest.mark.parametrize(
    ("mend", "dead_ends"),
    [
        (lambda m: None, ["slam"]),
        (lambda m: m.go("windup", to="choose", on="hit"), ["slam"]),
        (lambda m: m.go("slam", to="choose", when=done), []),
        (lambda m: m.go("slam", to="slam", when=done), []),
        (lambda m: m.go("end", to="choose"), []),
        (lambda m: m.go(ANY, to="choose", on="reset"), []),
    ],
)
def test_a_nested_machine_that_ends_must_be_left(mend, dead_ends):
    m = StateMachine("m", "choose", ending())
    m.go("choose", to="slam")
    mend(m)
    assert found(m, "dead-end") == dead_ends


def test_a_machine_may_end_for_good_as_the_root_a_region_or_a_final_member():
    last = StateMachine("m", "choose", ending(), final=["slam"])
    last.go("choose", to="slam")
    for m in (ending(), last, Parallel("m", ending(), "idle"), StateMachine("m", ending())):
        assert lint(m) == []


def test_regions_that_all_end_must_be_left():
    m = StateMachine("m", "choose", Parallel("both", ending("left"), ending("right")))
    m.go("choose", to="both")
    assert found(m, "dead-end") == ["both"]


def hunter():
    combat = StateMachine("combat", "chase", "attack")
    combat.go("chase", to="attack", on="near")
    combat.go("attack", to="chase", on="far")
    combat.limit("attack", lambda ctx: ctx.attackers)
    return StateMachine("m", combat, "flee")


@pytest.mark.parametrize(
    ("rules", "is_held"),
    [
        (lambda m: m.push("attack", to="flee", on="hit"), True),
        (lambda m: m.push("combat", to="flee", on="hit"), True),
        (lambda m: m.push(ANY, to="flee", when=hp < 5), True),
        (lambda m: (m.push(ANY, to="flee", on="hit"), m.pop("flee", when=after(1) & armed)), True),
        (lambda m: (m.push(ANY, to="flee", on="hit"), m.go("attack", to="flee", on="ow")), True),
        (
            lambda m: (m.push(ANY, to="flee", when=armed), m.go("attack", to="flee", when=armed)),
            True,
        ),
        (lambda m: m.push("chase", to="flee", on="hit"), False),
        (lambda m: m.push(ANY, to="combat", on="hit"), False),
        (lambda m: m.go("combat", to="flee", on="hit"), False),
        (lambda m: m.require("attack", armed, via="flee"), False),
        (lambda m: (m.push(ANY, to="flee", on="hit"), m.pop("flee", when=after(1) | armed)), False),
        (lambda m: (m.push(ANY, to="flee", on="hit"), m.go("attack", to="flee", on="hit")), False),
        (
            lambda m: (
                m.push(ANY, to="flee", when=hp < 5),
                m.go("combat", to="flee", when=hp < 9, priority=1),
            ),
            False,
        ),
    ],
)
def test_a_token_must_not_be_held_through_an_open_ended_suspension(rules, is_held):
    m = hunter()
    rules(m)
    assert found(m, "held-token") == ["combat/attack"] * is_held


def test_a_push_from_another_region_suspends_a_holder_too():
    m = StateMachine("m", Parallel("both", "aim", "walk"), "flee")
    m.limit("aim", lambda ctx: ctx.attackers)
    m.push("walk", to="flee", on="hit")
    assert found(m, "held-token") == ["both/aim"]


hurt = latch(on=hp < 20, off=hp > 50)


@pytest.mark.parametrize(
    ("rules", "stale"),
    [
        (lambda m: m.go("heal", to="fight", when=after(5)), ["heal"]),
        (lambda m: m.go("heal", to="fight", when=~hurt), []),
        (lambda m: m.go("heal", to="fight", when=hp > 60), []),
        (lambda m: m.go("heal", to="dead", when=after(5)), []),
        (lambda m: (m.go("heal", to="fight", on="x"), m.go(ANY, to="dead", when=hurt & armed)), []),
    ],
)
def test_a_latch_must_be_sampled_where_it_sends_the_agent(rules, stale):
    m = StateMachine("m", "fight", "heal", "dead", final=["dead"])
    m.go("fight", to="heal", when=hurt)
    rules(m)
    assert found(m, "stale-latch") == stale


@pytest.mark.parametrize(
    ("source", "back", "stale"),
    [
        ("heal", {"on": "wake"}, ["nap"]),
        (ANY, {"on": "wake"}, ["nap"]),
        ("fight", {"on": "wake"}, []),  # The latch is off, or the agent would have left.
        (ANY, {"when": after(1)}, []),
    ],
)
def test_a_latch_goes_stale_in_a_long_interruption_that_finds_it_on(source, back, stale):
    m = StateMachine("m", "fight", "heal", "nap")
    m.go("fight", to="heal", when=hurt)
    m.go("heal", to="fight", when=~hurt)
    m.push(source, to="nap", on="lullaby")
    m.pop("nap", **back)
    assert found(m, "stale-latch") == stale


def test_a_latch_that_never_goes_off_cannot_go_stale():
    m = StateMachine("m", "a", "b")
    m.go("a", to="b", when=latch(on=armed, off=never))
    m.go("b", to="a", on="back")
    assert lint(m) == []


@pytest.mark.parametrize(
    ("mend", "endless"),
    [
        (lambda m: m.go("b", to="c"), ["b"]),
        (lambda m: m.go(ANY, to="a", on="reset"), ["b"]),
        (lambda m: m.pop("b"), []),
        (lambda m: m.pop(ANY, on="back"), []),
        (lambda m: m.go("b", to="a"), []),
        (lambda m: (m.go("b", to="c"), m.pop("c")), []),
        (lambda m: (m.go(ANY, to="c", on="x", clear=False), m.pop("c")), []),
    ],
)
def test_a_push_must_lead_back(mend, endless):
    m = StateMachine("m", "a", "b", "c")
    m.push("a", to="b", on="noise")
    mend(m)
    assert found(m, "never-pops") == endless
