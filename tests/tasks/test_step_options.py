"""`otherwise`, `make`, and counts that are read from the context."""

import pytest
from attrs import define

from aikit import (
    DefinitionError,
    Fail,
    State,
    StateMachine,
    Succeed,
    WrongTypeError,
    between,
    value,
)
from aikit.tasks import call, check, loop, repeat, retry, sequence, step, wait
from tests.support import fail, flag, logged
from tests.tasks.support import Stage, begun, loses, run, say, wins

x = value(Stage, "x")


def sigh(ctx):
    ctx.log.append("sigh")


@define
class Walk(State):
    goal: float

    def enter(self, ctx):
        ctx.log.append(f"walk to {self.goal}")


@pytest.mark.parametrize(
    ("task", "log"),
    [
        (step(loses("a"), otherwise=sigh), "update a, sigh, exit a"),
        (step(logged("a"), timeout=1, otherwise=sigh), "update a, sigh, exit a"),
        (step(logged("a"), fail_if=flag("alarm"), otherwise=sigh), "sigh"),
        (step(wins("a"), otherwise=sigh), "update a, exit a"),
    ],
)
def test_otherwise_runs_on_failure_before_the_exit(task, log):
    brain, _ = begun(sequence("s", wait(0), task), "alarm")
    assert run(brain, 2, 1).removeprefix("enter a, ") == log


def test_otherwise_runs_for_a_step_that_gets_no_token():
    task = sequence("s", wait(0), step("a", otherwise=sigh))
    task.limit("a", lambda ctx: ctx.pool)
    brain, ctx = begun(task)
    ctx.pool.capacity = 0
    assert run(brain, 2, 1) == "sigh"


@pytest.mark.parametrize("interrupt", [lambda brain: brain.go("b"), lambda brain: brain.stop()])
def test_an_interruption_is_no_failure(interrupt):
    brain, ctx = begun(StateMachine("m", step("a", timeout=1, otherwise=sigh), "b"))
    interrupt(brain)
    assert ctx.take() == ""


def test_an_otherwise_that_raises_has_run_once():
    brain, _ = begun(sequence("s", wait(timeout=1, otherwise=fail)))
    with pytest.raises(KeyError):
        brain.tick(1)
    brain.tick(1)
    assert brain.outcome == Fail("it timed out")


def test_make_builds_the_instance_from_what_the_steps_before_have_left():
    aim = call(lambda ctx: setattr(ctx, "x", ctx.x + 1))
    walk = step(Walk, make=lambda ctx: Walk(ctx.x), seconds=1)
    brain, _ = begun(loop(sequence("s", aim, walk)))
    assert run(brain, 1, 2.5) == "walk to 1, walk to 2, walk to 3"


def test_make_is_not_called_for_a_step_that_its_guard_refuses():
    brain, _ = begun(sequence("s", wait(0), step(Walk, make=fail, fail_if=x > 0)), x=1)
    brain.tick(1)
    assert brain.outcome == Fail("x > 0 held")


@pytest.mark.parametrize(("make", "error"), [(fail, KeyError), (lambda ctx: 3, WrongTypeError)])
def test_a_make_that_goes_wrong_raises_and_fails_its_step(make, error):
    brain, _ = begun(sequence("s", wait(1), step(Walk, make=make)))
    with pytest.raises(error):
        brain.tick(1)
    brain.tick(1)
    assert "`make` raised" in brain.outcome.reason


def test_make_needs_a_class_that_has_data():
    with pytest.raises(DefinitionError, match="a class that has data"):
        begun(sequence("s", step("a", make=lambda ctx: Walk(1))))


@pytest.mark.parametrize("times", [x, lambda ctx: ctx.x, x + 0.9, between(x, x)])
def test_times_is_read_once_at_the_entry(times):
    brain, ctx = begun(repeat(say("a"), times), x=3)
    ctx.x = 1
    assert (run(brain, 5, 1), brain.outcome) == ("a, a, a", Succeed())


@pytest.mark.parametrize("times", [0, x, x - 2])
@pytest.mark.parametrize(("verb", "outcome"), [(repeat, Succeed), (retry, Fail)])
def test_with_no_rounds_nothing_is_entered(verb, outcome, times):
    brain, _ = begun(sequence("s", wait(0), verb(logged("a"), times)))
    assert run(brain, 1, 1) == "" and isinstance(brain.outcome, outcome)


def test_between_gives_every_count_in_its_range():
    task = repeat(say("a"), between(1, 3))
    assert {run(begun(task, seed=seed)[0], 5, 1).count("a") for seed in range(30)} == {1, 2, 3}


@pytest.mark.parametrize("count", [float("nan"), float("inf"), "3", None, True])
def test_a_count_that_is_no_number_raises(count):
    brain, _ = begun(sequence("s", wait(1), repeat(say("a"), x)), x=count)
    with pytest.raises(DefinitionError, match="Make it a finite number"):
        brain.tick(1)


def test_a_check_fails_if_its_function_returns_fail():
    brain, _ = begun(check(lambda ctx: Fail("no axe")))
    brain.tick(1)
    assert brain.outcome == Fail("no axe")


def test_a_call_refuses_a_condition():
    with pytest.raises(WrongTypeError, match=r"Write check\(alarm\)"):
        call(flag("alarm"))


def test_a_call_refuses_a_value_which_is_a_condition_too():
    with pytest.raises(WrongTypeError, match=r"Write check\(real\)"):
        call(value(int, "real"))
