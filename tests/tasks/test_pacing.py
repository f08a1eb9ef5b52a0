"""A paced brain is brought up to date before anything reaches it."""

import pytest

from aikit import Fail, StateMachine, World, state
from aikit.saves import restore, save
from aikit.tasks import loop, sequence, step
from tests.support import fail
from tests.tasks.support import Stage, timed


def behind(machine):
    """A brain that is owed 3 of time, with its world."""
    world = World()
    brain = world.spawn("ana", machine, Stage(), every=10)
    world.tick(0)
    for _ in range(3):
        world.tick(1)
    assert not any(brain.ctx.times.values())
    return world, brain


def worker():
    m = StateMachine("m", timed("work"), "stunned")
    m.push("work", to="stunned", on="hit")
    return m


@pytest.mark.parametrize(
    "reach",
    [
        lambda world, brain: brain.send("hit"),
        lambda world, brain: (world.post("hit"), world.tick(0)),
        lambda world, brain: brain.go("stunned"),
        lambda world, brain: brain.push("stunned"),
        lambda world, brain: brain.stop(),
        lambda world, brain: world.despawn("ana"),
    ],
)
def test_an_event_a_command_or_a_stop_first_gives_it_the_time_that_it_is_owed(reach):
    world, brain = behind(worker())
    reach(world, brain)
    assert brain.ctx.times == {"work": 3}


def test_an_event_that_nothing_could_take_leaves_it_behind():
    _, brain = behind(worker())
    assert not brain.send("weather") and brain.ctx.times == {"work": 0}


def test_owed_time_keeps_its_old_speed():
    world, brain = behind(worker())
    world.pace("ana", speed=2)
    assert brain.ctx.times == {"work": 0}
    world.tick(1), brain.send("hit")
    assert brain.ctx.times == {"work": 5}


def test_a_step_takes_no_event_after_its_timeout():
    _, brain = behind(step("parry", on="hit", timeout=2))
    assert not brain.send("hit") and brain.outcome == Fail("it timed out")


def test_mail_arrives_though_catching_up_raises():
    m = StateMachine("m", state("work", update=lambda ctx, dt: fail() if dt else None), "stunned")
    m.go("work", to="stunned", on="hit")
    world, brain = behind(m)
    world.post("hit")
    with pytest.raises(ExceptionGroup) as raised:
        world.tick(0)
    assert raised.group_contains(KeyError) and brain.state == "stunned"


@pytest.mark.parametrize("is_observed", [False, True])
def test_every_save_of_a_paced_loop_that_keeps_failing_loads(is_observed):
    world = World()
    task = loop(sequence("s", step("a", fail_if=lambda ctx: True, do=print)))
    brain = world.spawn("ana", task, Stage(), every=4)
    if is_observed:
        brain.observe(lambda change: None)
    for _ in range(30):
        world.tick(0.03)
        restore(world, saved := save(world))
        assert save(world) == saved
