"""States that the machine has gained since a save was made."""

from copy import deepcopy

import pytest

from aikit import Parallel, StateMachine, World
from aikit.debug import why_not
from aikit.files import Catalog, Watcher
from aikit.saves import restore, revive
from aikit.tasks import sequence, step
from tests.saves.support import saved
from tests.support import fail, logged, states
from tests.tasks.support import Stage, say


def guard(*more, **options):
    return Parallel("guard", StateMachine("legs", *states("walk")), *more, **options)


def revived(new, old=None, **options):
    brain = revive(new, Stage(), saved((old or guard()).start(Stage())), **options)
    assert brain.ctx.take() == ""
    return brain


def armed(**hooks):
    arms = StateMachine("arms", logged("aim", **hooks), *states("fire"))
    arms.go("aim", to="fire", on="go")
    return guard(arms)


@pytest.mark.parametrize(
    "between",
    [
        lambda brain: brain,
        deepcopy,
        lambda brain: revive(brain.machine, Stage(), saved(brain)),
        lambda brain: (why_not(brain, "fire") and None) or brain,
        lambda brain: brain.send("noise") or brain,
    ],
)
def test_a_new_state_is_entered_once_at_the_next_tick(between):
    brain = between(revived(armed()))
    brain.tick(1)
    assert (brain.ctx.take(), brain.time) == ("enter aim, update walk, update aim", 1)
    brain.tick(1)
    assert brain.ctx.take() == "update walk, update aim"


@pytest.mark.parametrize(
    ("call", "hooks"),
    [
        (lambda brain: brain.send("go"), "enter aim, exit aim, enter fire"),
        (lambda brain: brain.push("fire"), "enter aim, suspend aim, enter fire"),
        (lambda brain: brain.stop(), "enter aim, exit aim, exit walk"),
    ],
)
def test_it_is_entered_before_any_call_that_comes_sooner(call, hooks):
    brain = revived(armed())
    call(brain)
    assert brain.ctx.take() == hooks


@pytest.mark.parametrize("every", [1, 3])
def test_a_worlds_agent_enters_it_at_its_own_next_tick(every):
    old, new = World(), World()
    old.spawn("ana", guard(), Stage(), every=every)
    old.tick(1)
    restore(new, saved(old), spawn=lambda name: (armed(), Stage()))
    for _ in range(3):
        new.tick(1)
    log = new["ana"].ctx.log
    assert log[:2] == ["enter aim", "update walk"] and log.count("enter aim") == 1


def test_an_enter_that_raises_is_not_run_again():
    brain = revived(armed(enter=fail))
    with pytest.raises(KeyError):
        brain.tick(1)
    brain.tick(1)
    assert brain.ctx.take() == "enter aim, update walk, update aim"


@pytest.mark.parametrize("nest", [lambda machine: machine, lambda each: StateMachine("m", each)])
def test_a_global_state_is_entered_only_if_it_is_new(nest):
    def watchful():
        return nest(guard(global_state=logged("watch")))

    for old, hooks in [(nest(guard()), "enter watch, "), (watchful(), "")]:
        brain = revived(watchful(), old)
        brain.tick(1)
        assert brain.ctx.take() == f"{hooks}update watch, update walk"


def test_what_is_new_below_the_top_of_a_stack_is_suspended_at_once():
    old = StateMachine("m", guard(), "stunned").start(Stage())
    old.push("stunned")
    brain = revive(StateMachine("m", armed(), "stunned"), Stage(), saved(old))
    brain.tick(1)
    assert brain.ctx.take() == "enter aim, suspend aim"


def test_a_reload_does_not_exit_what_has_not_been_entered(tmp_path):
    (path := tmp_path / "guard.toml").write_text('regions = ["walk", "aim"]')
    watcher = Watcher(path, Catalog(Stage, *states("walk aim")))
    brain = revived(watcher.machine, Parallel("guard", "walk"))
    path.write_text('regions = ["walk"]')
    assert watcher.reload() and brain.ctx.take() == "enter aim, exit aim"


def test_a_region_whose_step_had_ended_it_is_entered_once_that_step_is_taken_away():
    old = guard(step(logged("aim"), seconds=1)).start(Stage())
    old.tick(2)
    brain = revive(guard(logged("aim")), Stage(), saved(old))
    brain.tick(1)
    assert brain.ctx.take() == "enter aim, update walk, update aim"


def test_a_task_that_had_ended_does_not_run_again_when_it_is_unwrapped():
    errand = sequence("errand", say("paid"), global_state=logged("busy"))
    old = guard(step(errand, timeout=5)).start(Stage())
    old.tick(1)
    brain = revive(guard(errand), Stage(), saved(old))
    brain.tick(1)
    brain.stop()
    assert brain.ctx.take() == "enter busy, update walk, exit busy, exit walk"
