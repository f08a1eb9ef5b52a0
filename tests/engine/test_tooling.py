"""What tools learn from the engine agrees with what it does, and changes nothing."""

import numbers
from fractions import Fraction

from attrs import define

from aikit import (
    StateMachine,
    Tokens,
    World,
    value,
)
from aikit.debug import Recorder, log_changes, why_not
from aikit.engine.tooling import (
    Fired,
    Subscriber,
    TraceBuffer,
    chart_of,
    dry_twin,
    subscribe,
    unpack,
    unsubscribe,
)
from aikit.saves import Unsaved
from aikit.testing import Coverage
from tests.support import logged, started
from tests.tasks.support import Hit


@define
class Cook:
    stocked: Unsaved[bool] = False
    heat: Unsaved[int] = 5


def note(ctx, event):
    ctx.log.append(f"had {getattr(event, 'damage', event)}")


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

        def trace_buffer(self):
            return TraceBuffer(self.readings, tag=7)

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


def test_a_dry_run_calls_no_handle():
    brain, ctx = started(StateMachine("m", logged("a", handle=note)))
    dry_twin(brain, Subscriber()).send(Hit())
    assert ctx.log == []
