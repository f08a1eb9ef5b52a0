"""Why-not, the recorder and lint for brains that take turns."""

import copy

import pytest
from attrs import Factory, define

from aikit import Act, Fail, Go, State, StateMachine, World, after, always, failed, state, value
from aikit.debug import Recorder, lint, why_not
from aikit.debug.record.recorder import capture_of
from aikit.debug.replay.export import Exporter
from aikit.debug.replay.tables import Charts
from aikit.saves import restore, save
from aikit.tasks import act, check, fallback, loop, sequence


@define
class Orc:
    hurt: bool = False
    log: list = Factory(list)


hurt = value(Orc, "hurt")


class Walk(State):
    def update(self, ctx, dt):
        ctx.log.append("update")
        return Act("walk")


def do(name):
    return act(lambda ctx: ctx.log.append(name) or name, name)


def allow(brain, action):
    return None


def waking(last):
    machine = StateMachine("orc", "asleep", "waking", "dazed", last)
    machine.go("asleep", to="waking", when=hurt)
    machine.go("waking", to=last, when=always)
    machine.go("waking", to="dazed", when=always)
    return machine


def test_why_not_lets_the_rules_settle_and_performs_nothing():
    brain = waking(loop(sequence("hunt", check(hurt), do("hit"), do("cheer")))).start(Orc(True))
    assert why_not(brain, "hit").enters
    assert why_not(brain, "cheer").verdicts[-1].reason == "hit must succeed first"
    assert (brain.state, brain.time, brain.ctx.log) == ("asleep", 0, [])


def test_why_not_goes_by_how_the_brain_s_time_last_passed():
    brain = waking(Walk).start(Orc())
    for is_turn in (True, False, True):
        brain.ctx.hurt = False
        brain.turn(allow) if is_turn else brain.tick(0.5)
        brain.ctx.hurt = True
        assert why_not(brain, Walk).enters is is_turn
    assert brain.ctx.log == []


@pytest.mark.parametrize("walk", [Walk, state("Walk", update=lambda ctx, dt: Act("walk"))])
def test_why_not_foresees_a_turn_of_a_new_a_copied_and_a_restored_brain_that_returns_act(walk):
    machine = waking(walk)
    new, brain = machine.start(Orc()), machine.start(Orc())
    brain.turn(allow)
    copied = copy.deepcopy(brain)
    restore(brain, save(brain, only_marked=True))
    for each in new, copied, brain:
        each.ctx.hurt = True
        assert why_not(each, "Walk").summary == "orc would enter Walk now."
        assert each.turn(allow) == "walk"


def test_a_rule_of_a_state_that_a_turn_passed_through_was_outranked():
    brain = waking(Walk).start(Orc())
    with Recorder(brain) as recorder:
        brain.turn(allow)
        brain.ctx.hurt = True
        foreseen = why_not(brain, "dazed")
        brain.turn(allow)
    for report in foreseen, recorder.why_not(brain, "dazed"):
        assert [each.reason for each in report.verdicts] == ["outranked by `go waking -> Walk`"]


def test_why_not_lets_no_time_pass_and_takes_a_stopped_brain():
    machine = StateMachine("orc", "stunned", loop(do("hit")))
    machine.go("stunned", to="hit", when=after(2))
    brain, foreseen = machine.start(Orc()), []
    for _ in range(3):
        foreseen.append((why_not(brain, "hit").enters, brain.turn(allow)))
    assert foreseen == [(False, None), (False, None), (True, "hit")]
    brain.stop()
    assert why_not(brain, "hit").summary == "orc is stopped."


def test_a_round_is_one_frame_and_one_step_of_the_inspector_however_many_turns_it_has():
    world = World()
    world.spawn("bat", loop(do("flit")), Orc())
    world.pace("bat", speed=2)
    with Recorder(world) as recorder:
        seen = []
        for _ in range(2):
            world.turn(lambda brain, action: seen.append(capture_of(recorder).progress()))
    assert seen[0] == seen[1] != seen[2] == seen[3]
    actions = [(each.tick, each.time) for each in recorder.history() if each.kind == "action"]
    assert actions == [(1, 0), (1, 0), (2, 1), (2, 1)]


def test_the_history_has_the_actions_of_a_state_that_never_changes():
    brain = StateMachine("orc", Walk).start(Orc())
    with Recorder(brain) as recorder:
        brain.turn(allow)
    assert [*map(str, recorder.history())] == ["tick 1, orc, action: Walk: 'walk'"]


def hunt():
    """A world whose orc strikes when it is hurt, and else walks, until it is told to rest."""
    strike = act(lambda ctx: "strike" if ctx.hurt else Fail("out of reach"), "strike")
    hunting = loop(fallback("hunt", strike, do("walk")))
    machine, world = StateMachine("orc", hunting, "rest"), World()
    machine.go(hunting, to="rest", on="rest")
    return world, world.spawn("orc", machine, Orc()), Recorder(world)


def lane(recorder, first=0):
    """The first agent's state in each frame from `first` on, and the frames that have a cross."""
    span = capture_of(recorder).window.span[first:]
    exporter = Exporter(capture_of(recorder), span, Charts())
    list(exporter.add_lanes(recorder.agents))
    found, stacks = exporter.take_agents()[0]["lane"], exporter.document["stacks"]
    runs = zip(found["starts"], [*found["starts"][1:], span.stop], found["stacks"], strict=True)
    names = [" ".join(stacks[n]["active"]) for start, end, n in runs for _ in range(start, end)]
    return [name.removeprefix("hunt/") for name in names], found["marks"].get("failure", [])


def test_a_lane_keeps_the_state_of_the_last_turn_until_something_else_changes_it():
    world, orc, recorder = hunt()
    world.turn(allow)
    saved = save(world, only_marked=True)
    restore(world, saved)
    world.pace("orc", speed=0.5)
    acted = []
    while len(acted) < 2:
        world.turn(lambda brain, action: acted.append(action))
    orc.send("rest")
    world.turn(allow)
    expected = ["strike", "walk", "strike", "walk", "walk", "walk", "rest"]
    # A live page is sent the lane from any frame on.
    for first in range(len(expected)):
        assert lane(recorder, first) == (expected[first:], [])


def test_a_lane_shows_where_a_turn_raised():
    world, orc, recorder = hunt()
    world.turn(allow)
    orc.ctx.hurt = True
    with pytest.raises(ExceptionGroup):
        world.turn(lambda brain, action: 1 / 0)
    assert lane(recorder)[0] == ["strike", "walk", "strike"]


def test_in_turns_a_failure_has_a_cross_only_if_no_step_of_a_fallback_takes_over():
    world, _, recorder = hunt()
    for perform in allow, lambda brain, action: Fail("blocked"), allow:
        world.turn(perform)
    assert lane(recorder) == (["strike", "walk", "hunt", "walk"], [2])


def test_why_not_names_the_state_that_a_recorded_turn_was_spent_in_and_why_a_step_failed():
    world, _, recorder = hunt()
    world.turn(allow)
    report = recorder.why_not("orc", "strike")
    assert report.summary.endswith("orc spent its turn in hunt/walk, and then entered hunt/strike.")
    assert "hunt/strike: it failed: out of reach" in map(str, report.verdicts)
    assert recorder.why_not("orc", "rest").summary.endswith("its turn in hunt/walk, not rest.")
    world.turn(lambda brain, action: Fail())
    summary = recorder.why_not("orc", "walk").summary
    assert "orc passed through hunt/walk, but spent its turn in hunt." in summary


def findings(machine):
    return [(each.kind, each.place) for each in lint(machine)]


@pytest.mark.parametrize("others", [(), ("rest",)])
def test_lint_reports_a_state_that_stands_still_once_it_is_refused(others):
    machine = StateMachine("orc", Walk, *others)
    for other in others:
        machine.go(Walk, to=other, when=hurt)
        machine.go(other, to=Walk, when=~hurt)
    (finding,) = lint(machine)
    assert (finding.kind, finding.place) == ("unhandled-end", "orc/Walk")
    assert "refused" in finding.problem
    brain = machine.start(Orc())
    assert [brain.turn(lambda brain, action: Fail()), brain.turn(allow)] == [None, None]


def test_lint_accepts_each_way_on_after_a_refusal():
    by_rule = StateMachine("orc", Walk, "rest")
    by_rule.go(Walk, to="rest", when=failed)
    by_rule.go("rest", to=Walk, when=after(1))
    by_task = StateMachine("orc", loop(fallback("go", Walk, do("dig"))))
    for machine in by_rule, by_task, StateMachine("orc", loop(Walk)):
        assert findings(machine) == []


def test_lint_knows_that_an_action_leads_to_no_other_state():
    wary = state("wary", update=lambda ctx, dt: Go("flee") if ctx.hurt else Act("peer"))
    machine = StateMachine("orc", loop(wary), "flee", "lost", final=["flee", "lost"])
    assert findings(machine) == [("unreachable", "orc/lost")]


@pytest.mark.parametrize("actor", [loop(do("Walk")), loop(Walk)])
def test_lint_does_not_call_a_rule_shadowed_that_fires_once_its_rival_has(actor):
    machine = StateMachine("orc", "a", "b", actor, final=["Walk"])
    machine.go("a", to="b", when=always)
    machine.go("b", to="a", when=always)
    machine.go("a", to="Walk", when=hurt)
    assert findings(machine) == []
    assert machine.start(Orc(hurt=True)).turn(allow).lower() == "walk"
