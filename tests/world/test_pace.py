"""`world.pace` changes an agent's speed, and how often it ticks."""

import pytest

from aikit import (
    DefinitionError,
    StateMachine,
    World,
)
from aikit.saves import restore, save
from tests.tasks.support import Stage, timed


def paced(**options):
    world, ctx = World(), Stage()
    world.spawn("a", StateMachine("m", timed("a")), ctx, **options)
    return world, ctx


def test_pace_slows_an_agent_and_is_saved():
    (world, _), (other, ctx) = paced(), paced()
    world.pace("a", speed=0.25)
    restore(other, save(world))
    other.tick(2)
    assert ctx.times == {"a": 0.5} and other["a"].time == 0.5


def test_a_change_of_pace_loses_no_time():
    world, ctx = paced(every=3)
    for every in (4, 1, 2, 1):
        world.pace("a", every=every)
        for _ in range(3):
            world.tick(0.25)
    assert ctx.times == {"a": 3}


@pytest.mark.parametrize("options", [{"speed": -1}, {"every": "1"}, {"every": 9, "speed": "x"}])
def test_a_bad_pace_changes_nothing(options):
    world, ctx = paced()
    with pytest.raises(DefinitionError):
        world.pace("a", **options)
    world.tick(0.25)
    assert ctx.times == {"a": 0.25}
