"""No event is lost or offered late, between the steps of a task either."""

import pytest

from aikit import StateMachine, UsageError, state
from aikit.tasks import sequence, wait
from tests.support import fail
from tests.tasks.support import Hit, begun, run


@pytest.mark.parametrize("fps", [1, 25, 240])
def test_a_kept_event_is_offered_between_two_steps_of_one_tick(fps):
    combo = sequence("combo", wait(0.31, name="swing"), wait(on=Hit, timeout=0.001), "finisher")
    m = StateMachine("m", combo)
    m.defer("swing", on=Hit)
    brain, _ = begun(m)
    brain.send(Hit())
    run(brain, fps, 1 / fps)
    assert brain.state == "finisher"


def test_a_defer_asks_its_where_once_for_each_event():
    asked = []
    m = StateMachine("m", "a", "b")
    m.defer(["a", "b"], on=Hit, where=lambda ctx, hit: not asked.append(hit))
    m.go("a", to="b", on="swap")
    m.go("b", to="a", on="swap")
    brain, _ = begun(m)
    for event in [*map(Hit, range(50)), *["swap"] * 50]:
        brain.send(event)
    assert asked == [*map(Hit, range(50))]


def test_past_the_limit_send_raises_and_no_kept_event_is_dropped():
    m = StateMachine("m", "busy", "free")
    m.defer("busy", on=int)
    m.react("free", on=int, do=lambda ctx, number: ctx.log.append(number))
    brain, ctx = begun(m)
    assert all(map(brain.send, range(10_000)))
    with pytest.raises(UsageError, match="10,000"):
        brain.send(-1)
    brain.go("free")
    assert ctx.log == [*range(10_000)]


def test_a_queued_call_outlives_a_hook_that_raises():
    m = StateMachine("m", state("a", update=lambda ctx, dt: fail(ctx.me.brain.send("go"))), "b")
    m.go("a", to="b", on="go")
    brain, _ = begun(m)
    with pytest.raises(KeyError):
        brain.tick(1)
    assert brain.state == "b"
