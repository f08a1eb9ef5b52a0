"""A guard comes before the work: `fail_if`s and requirements, at entry and between steps."""

import pytest
from attrs import define

from aikit import Fail, State, StateMachine, Succeed, chance, done, failed, held_for, latch, value
from aikit.tasks import call, fallback, loop, sequence, step, wait
from tests.support import flag, logged
from tests.tasks.support import Stage, begun, loses, run, say

alarm, x = flag("alarm"), value(Stage, "x")
ring = call(lambda ctx: ctx.flags.add("alarm"), name="ring")


def add(amount):
    def change(ctx):
        ctx.x += amount

    return change


@pytest.mark.parametrize(
    "before", [[], [wait(1)], [wait(on="go")]], ids=["first", "timer", "event"]
)
def test_a_step_whose_guard_holds_fails_without_being_entered(before):
    ctx = Stage(flags={"alarm"})
    brain = fallback("f", sequence("s", *before, step(logged("a"), fail_if=alarm)), "b").start(ctx)
    brain.send("go")
    assert (run(brain, 2, 1), brain.state) == ("", "b")


def test_a_rule_that_enters_a_guarded_step_finds_it_failed():
    m = StateMachine("m", "idle", step(logged("a"), fail_if=alarm), "out")
    m.go("idle", to="a", on="go")
    m.go("a", to="out", when=failed)
    brain, _ = begun(m, "alarm")
    assert brain.send("go") and (run(brain, 1, 1), brain.state) == ("", "out")


def test_a_guard_is_asked_after_the_exit_of_the_step_before():
    first = step(logged("a", exit=lambda ctx: ctx.flags.clear()), seconds=1)
    brain, _ = begun(sequence("s", first, step("b", fail_if=alarm)), "alarm")
    brain.tick(1)
    assert (brain.state, brain.outcome) == ("b", None)


def test_a_step_that_its_guard_refuses_holds_no_token():
    task = sequence("s", wait(1), step("a", fail_if=alarm))
    task.limit("a", lambda ctx: ctx.pool)
    brain, ctx = begun(task, "alarm")
    brain.tick(1)
    assert (brain.outcome, ctx.pool.free) == (Fail("alarm held"), 1)


def test_the_guards_around_a_step_are_asked_before_the_next_begins():
    brain, _ = begun(step(sequence("s", say("a"), ring, say("b")), fail_if=alarm))
    assert (run(brain, 1, 1), brain.outcome) == ("a", Fail("alarm held"))


def test_a_guard_is_asked_before_an_event_ends_its_step():
    brain, ctx = begun(wait(on="go", fail_if=alarm, do=add(1)))
    ctx.flags.add("alarm")
    brain.send("go")
    assert (brain.outcome, ctx.x) == (Fail("alarm held"), 0)


def test_a_requirement_stops_a_loop_between_two_rounds_of_one_tick():
    m = StateMachine("m", loop(wait(0.1, name="shoot", do=add(-1))), "reload")
    m.require("shoot", x > 0, via="reload")
    brain, ctx = begun(m, x=2)
    brain.tick(1), brain.tick(0)
    assert (ctx.x, brain.state) == (0, "reload")


def test_asking_a_guard_again_draws_no_second_chance():
    def luck_after(calls):
        steps = [call(add(1)) for _ in range(calls)]
        brain, ctx = begun(step(sequence("s", *steps, "end"), fail_if=chance(1e-9)))
        brain.tick(1)
        assert ctx.x == calls
        return ctx.me.random.random()

    assert luck_after(1) == luck_after(5)


@pytest.mark.parametrize("guard", [chance(1), held_for(alarm, 0), latch(on=alarm, off=~alarm)])
def test_a_term_that_only_a_tick_works_out_decides_nothing_before_the_entry(guard):
    ctx = Stage(flags={"alarm"})
    brain = step(logged("a"), fail_if=guard).start(ctx)
    assert (ctx.take(), run(brain, 1, 1)) == ("enter a", "exit a")
    assert isinstance(brain.outcome, Fail)


def test_a_guard_may_read_the_state_that_it_guards():
    @define
    class Dig(State):
        depth: int = 0

    brain, _ = begun(step(Dig, fail_if=lambda ctx: ctx.me.find(Dig).depth > 1))
    brain.tick(1)
    assert brain.outcome is None
    brain.find(Dig).depth = 2
    brain.tick(1)
    assert isinstance(brain.outcome, Fail)


def test_a_round_that_enters_no_step_waits_for_the_next_tick():
    brain, ctx = begun(loop(step("a", fail_if=alarm, otherwise=add(1))), "alarm")
    before = ctx.x
    run(brain, 3, 1)
    assert ctx.x - before == 3


def archer(via, *ways_out):
    m = StateMachine("m", logged("shoot"), via, "flee")
    m.require("shoot", x >= 2, via=via)
    for when in ways_out:
        m.go("shoot", to="flee", when=when)
    return begun(m)


def test_a_via_that_has_ended_runs_again_while_the_requirement_fails():
    brain, ctx = archer(wait(1, name="fetch", do=add(1)))
    run(brain, 6, 1)
    assert (ctx.x, brain.state) == (2, "shoot")


def test_a_via_that_fails_runs_again_if_no_rule_heeds_the_goals_failure():
    brain, _ = archer(loses("fetch"))
    assert run(brain, 7, 1).count("update fetch") == 3 and brain.stack == ("shoot", "fetch")


@pytest.mark.parametrize("when", [failed, done])
def test_a_via_that_fails_ends_a_goal_that_a_rule_then_leaves(when):
    brain, _ = archer(loses("fetch"), when)
    assert run(brain, 4, 1).count("update fetch") == 1 and brain.stack == ("flee",)


def test_a_via_that_succeeds_too_soon_does_not_end_its_goal():
    brain, _ = archer(logged("fetch", update=lambda ctx, dt: Succeed()), done)
    run(brain, 6, 1)
    assert brain.stack == ("shoot", "fetch")


def test_a_rule_of_the_vias_own_comes_before_its_next_run():
    m = StateMachine("m", "shoot", loses("fetch"), "beg")
    m.require("shoot", x >= 2, via="fetch")
    m.go("fetch", to="beg", when=failed)
    brain, _ = begun(m)
    assert run(brain, 3, 1).count("enter fetch") == 1 and brain.state == "beg"
