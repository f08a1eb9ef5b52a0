"""What tools learn from the engine stays true across reloads, and agrees with what it does."""

import numbers
from fractions import Fraction

import pytest
from attrs import define

from aikit import DefinitionError, Pop, State, StateMachine, Tokens, World, state, value
from aikit.debug import Recorder, log_changes, why_not
from aikit.engine.tooling import (
    Fired,
    Notebook,
    Subscriber,
    chart_of,
    subscribe,
    unpack,
    unsubscribe,
)
from aikit.files import Catalog, Watcher
from aikit.saves import Unsaved, restore, revive, save
from aikit.testing import Coverage


@define
class Cook:
    stocked: Unsaved[bool] = False
    heat: Unsaved[int] = 5


@define
class Stir(State):
    pace: int


@pytest.fixture
def edit(tmp_path):
    """Writes a version of one machine file, and gives the machine that follows it."""
    watchers = []

    def write(*lines):
        (tmp_path / "cook.toml").write_text("\n".join(lines))
        if watchers:
            assert watchers[0].reload(), watchers[0].error
        else:
            watchers.append(Watcher(tmp_path / "cook.toml", Catalog(Cook, Stir)))
        return watchers[0].machine

    return write


KITCHEN = ('states = ["bake", "shop"]', 'empty = ["bake", "shop"]')


def test_a_save_drops_a_via_that_nothing_would_pop(edit):
    brain = edit(*KITCHEN, 'rules = [{require = "bake", when = "stocked", via = "shop"}]').start(
        Cook()
    )
    brain.tick(1)
    assert brain.stack == ("bake", "shop")
    data = save(brain)
    assert revive(edit(*KITCHEN), Cook(), data).stack == ("bake",)


def test_a_stopped_brain_is_restored_on_the_latest_version(edit):
    brain = edit('states = ["Stir(1)"]').start(Cook())
    data = save(brain)
    brain.stop()
    edit('states = ["Stir(4)"]')
    restore(brain, data)
    assert brain.find(Stir) == Stir(4)


def test_coverage_follows_a_reload(edit):
    machine = edit(*KITCHEN)
    with Coverage(machine) as coverage:
        brain = machine.start(Cook())
        edit(*KITCHEN, 'rules = [{from = "bake", go = "shop", when = "heat > 1"}]')
        assert (coverage.missed_states, coverage.missed_rules) == (("shop",), ("go bake -> shop",))
        brain.tick(1)
    coverage.assert_complete()


def test_a_recording_explains_a_region_that_a_reload_added(edit, tmp_path):
    brain = edit('regions = ["hum"]', 'empty = ["hum"]').start(Cook())
    with Recorder(brain) as recorder:
        brain.tick(1)
        rules = 'rules = [{from = "bake", go = "shop", when = "stocked"}]'
        edit(
            'regions = ["hum", "work"]',
            'empty = ["hum", "bake", "shop"]',
            "[machines.work]",
            KITCHEN[0],
            rules,
        )
        brain.tick(1)
    recorder.write_replay(tmp_path / "cook.html")
    assert [each.status for each in recorder.why_not(brain, "shop").verdicts] == ["false"]


def test_the_recorder_matches_events_as_the_engine_does():
    machine = StateMachine("till", "open", "count", "round")
    machine.go("open", to="count", on=numbers.Real)
    machine.go("open", to="round", on=numbers.Integral)
    brain = machine.start(None)
    with Recorder(brain) as recorder:
        brain.send(3)
    assert recorder.why_not(brain, "round").verdicts[0].status == "outranked"
    brain = machine.start(None)
    with Recorder(brain) as recorder:
        brain.send(Fraction(1, 2))
    assert recorder.why_not(brain, "round").verdicts[0].status == "waiting"


@pytest.mark.parametrize("hook", ["enter", "exit"])
def test_set_global_refuses_a_command_from_a_hook_as_a_change_does(hook):
    brain = StateMachine("m", "a", global_state=state("day")).start(None)
    with pytest.raises(DefinitionError, match=f"{hook} returned Pop"):
        brain.set_global(state("night", **{hook: lambda ctx: Pop()}))
        brain.set_global(state("dawn"))


def test_why_not_never_touches_a_pool():
    pool, seen = Tokens(1), []
    machine = StateMachine("m", "queue", "serve", "rest", settle=True)
    machine.go("queue", to="serve")
    machine.go("serve", to="rest", when=lambda ctx: seen.append(pool.free))
    machine.limit("serve", lambda ctx: pool)
    assert why_not(machine.start(None), "serve").enters
    assert set(seen) == {1}


def test_any_number_of_subscribers_follow_one_brain(caplog):
    class Counter(Subscriber):
        detailed = True

        def __init__(self):
            self.readings, self.fired = [], 0

        def told(self, brain, record):
            self.fired += isinstance(record, Fired)

        def notebook(self):
            return Notebook(self.readings, tag=7)

        def seen(self):
            chart, readings = chart_of(machine), [x for x in self.readings if x != 7]
            return [str(*each.explanations) for x in readings for each in unpack(chart, x)]

    machine = StateMachine("m", "cold", "hot")
    machine.go("cold", to="hot", when=value(Cook, "heat") > 7)
    world, first, second = World(), Counter(), Counter()
    brain = world.spawn("oven", machine, Cook())
    subscribe(brain, first), subscribe(brain, second), log_changes(world, level=40)
    with Recorder(world) as recorder, Coverage(machine) as coverage:
        world.tick(1)
        unsubscribe(brain, first)
        brain.ctx.heat = 9
        world.tick(1)
    assert (first.seen(), first.fired) == (["[no]  heat > 7 (heat is 5)"], 0)
    assert (second.seen(), second.fired) == ([*first.seen(), "[yes] heat > 7 (heat is 9)"], 1)
    assert (first.readings.count(7), second.readings.count(7)) == (1, 2)
    assert len(recorder.history()) == len(caplog.records) == 1 and not coverage.missed_rules
