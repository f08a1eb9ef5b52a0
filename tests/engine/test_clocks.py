"""Timers, cooldowns, delays and ttl all end on the very tick, by one tolerance."""

import numpy as np
import pytest

from aikit import StateMachine, World, after, always, held_for
from aikit.blackboard import Key


def ticks_until(world, dt, holds):
    for count in range(1, 10_000):
        world.tick(dt)
        if holds():
            return count
    raise AssertionError("it never ended")


@pytest.mark.parametrize("unit", [1, 1000, 1 / 86_400, 1e9])
@pytest.mark.parametrize("days", [0, 5])
@pytest.mark.parametrize("number", [float, np.float32])
@pytest.mark.parametrize(("rate", "ticks"), [(50, 50), (60, 1), (144, 720), (1000, 100)])
def test_they_end_on_the_tick(unit, days, number, rate, ticks):
    dt, duration = number(unit / rate), ticks * unit / rate
    machine = StateMachine("m", "idle", "timed", "held", "cooled", "end")
    machine.go("timed", to="end", when=after(duration))
    machine.go("held", to="end", when=held_for(always, duration))
    machine.go("cooled", to="cooled", cooldown=duration)
    machine.go("idle", to="end", on="mail")
    world, key = World(), Key("fresh", bool, ttl=duration)
    brain = world.spawn("ana", machine, None)
    world.tick(days * 86_400 * unit)

    world.post("mail", delay=duration)
    assert ticks_until(world, dt, lambda: brain.state == "end") == ticks
    for name in ("timed", "held"):
        brain.go(name)
        world.tick(0)
        assert ticks_until(world, dt, lambda: brain.state == "end") == ticks
    brain.go("cooled")
    world.tick(0)
    assert ticks_until(world, dt, lambda: brain.time_in_state == 0) == ticks
    world.board[key] = True
    assert ticks_until(world, dt, lambda: key not in world.board) == ticks
