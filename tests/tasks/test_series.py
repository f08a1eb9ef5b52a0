import pytest

from aikit import (
    Fail,
    Parallel,
    Push,
    StateMachine,
    Succeed,
    Tokens,
    UsageError,
    failed,
    history,
    state,
)
from aikit.tasks import call, check, fallback, loop, sequence, step, wait
from tests.files.game import Wait
from tests.support import fail, flag, logged, ticked
from tests.tasks.support import Hit, Stage, begun, loses, run, say, timed, wins


def test_a_sequence_stops_at_the_first_failure_and_is_then_the_leaf():
    brain, _ = begun(sequence("s", wins("a"), loses("b"), wins("c")))
    assert ticked(brain) == "update a, exit a, enter b, update b, exit b"
    assert (brain.state, brain.outcome) == ("s", Fail("b lost"))


def test_a_fallback_stops_at_the_first_success():
    brain, _ = begun(fallback("f", check(flag("no")), loses("a"), say("b"), say("c")))
    assert ticked(brain) == "enter a, update a, exit a, b" and brain.outcome == Succeed()


def test_a_call_fails_only_by_returning_fail():
    for result, outcome in [(False, Succeed()), (Fail("no"), Fail("no"))]:
        brain, _ = begun(call(lambda ctx, result=result: result))
        brain.tick(0)
        assert brain.outcome == outcome


def test_steps_of_one_name_are_numbered():
    assert sequence("s", wait(1), wait(2), loop(wait(3))).paths == ("wait", "wait 2", "wait 3")


def test_an_observer_hears_of_each_new_step():
    brain, _ = begun(sequence("s", wins("a"), "b"))
    changes = []
    brain.observe(changes.append)
    brain.tick(1)
    assert [str(each) for each in changes] == ["s: go a -> b (a succeeded)"]


def test_do_gets_the_event_and_runs_only_if_that_ended_the_step():
    task = wait(
        2, on=Hit, where=lambda ctx, hit: hit.damage > 1, do=lambda ctx, hit: ctx.log.append("ow")
    )
    brain, ctx = begun(task)
    assert not brain.send(Hit(1)) and brain.send(Hit(2)) and ctx.take() == "ow"
    brain, ctx = begun(task)
    assert ticked(brain, 2) == "" and brain.outcome == Succeed()


def test_do_runs_before_the_exit_and_not_on_failure():
    def note(ctx):
        ctx.log.append("do")

    brain, _ = begun(sequence("s", step(wins("a"), do=note), step(loses("b"), do=note)))
    assert ticked(brain) == "update a, do, exit a, enter b, update b, exit b"


def staggered(task):
    machine = StateMachine("m", task, "stagger")
    machine.push(task, to="stagger", on="shove")
    machine.pop("stagger", on="recover")
    return machine


def test_a_suspended_steps_timer_stands_still():
    brain, ctx = begun(staggered(step(timed("a"), seconds=2)))
    brain.tick(1)
    brain.send("shove")
    run(brain, 5, 1)
    brain.send("recover")
    brain.tick(0.5)
    assert ctx.times == {"a": 1.5}


def test_a_suspended_steps_event_is_kept_until_it_resumes():
    brain, ctx = begun(staggered(sequence("s", wait(on=Hit), say("next"), wait(on=Hit))))
    brain.send("shove")
    assert brain.send(Hit()) and not brain.send(Hit()) and ticked(brain) == ""
    brain.send("recover")
    assert ctx.take() == "next" and brain.active == ("s/wait 2",)


def test_an_event_that_something_awake_takes_is_not_kept():
    machine = staggered(sequence("s", wait(on=Hit), "next"))
    machine.go("stagger", to="stagger", on=Hit)
    brain, _ = begun(machine)
    for event in ("shove", Hit(), "recover"):
        brain.send(event)
    assert brain.state == "wait"


def test_a_reaction_does_not_keep_an_event_from_a_suspended_step():
    machine = staggered(sequence("s", wait(on=Hit), "next"))
    machine.react("stagger", on=Hit, do=lambda ctx: ctx.log.append("ow"))
    brain, ctx = begun(machine)
    for event in ("shove", Hit(), "recover"):
        brain.send(event)
    assert (brain.state, ctx.take()) == ("next", "ow")


def test_a_kept_event_goes_with_its_step():
    brain, _ = begun(staggered(sequence("s", wait(on=Hit), "next")))
    brain.send("shove")
    brain.send(Hit())
    brain.restart()
    assert ticked(brain) == "" and brain.state == "wait"


@pytest.mark.parametrize(("restart", "state_after"), [(False, "b"), (True, "a")])
def test_restart_begins_again_after_a_suspension(restart, state_after):
    brain, _ = begun(staggered(sequence("s", step("a", seconds=1), "b", restart=restart)))
    brain.tick(1)
    brain.send("shove")
    brain.send("recover")
    assert brain.state == state_after


def test_a_steps_own_end_ignores_can_exit():
    stubborn = state("a", can_exit=lambda ctx: False)
    brain, _ = begun(sequence("s", step(stubborn, seconds=1), "b"))
    brain.tick(1)
    assert brain.state == "b"


def limited(task, *names):
    for name in names:
        task.limit(name, lambda ctx: ctx.pool)
    return task


def test_a_step_without_its_token_fails():
    brain, _ = begun(limited(sequence("s", wins("a"), logged("b")), "b"), pool=Tokens(0))
    assert ticked(brain) == "update a, exit a" and brain.outcome == Fail("no token or item is free")


def test_only_a_sequences_first_step_refuses_the_entry():
    with pytest.raises(UsageError, match="token"):
        limited(sequence("s", "a", "b"), "a").start(Stage(pool=Tokens(0)))
    brain, _ = begun(limited(fallback("f", "a", "b"), "a"), pool=Tokens(0))
    brain.tick(0)
    assert brain.state == "b"


def test_one_token_passes_from_step_to_step():
    brain, ctx = begun(limited(sequence("s", wait(1), wait(1), "free"), "wait", "wait 2"))
    brain.tick(1)
    assert (brain.active, ctx.pool.free) == (("wait 2",), 0)
    brain.tick(1)
    assert ctx.pool.free == 1


def test_the_steps_share_the_global_state():
    def add(ctx):
        ctx.me.find(Wait).seconds += 1
        ctx.x = ctx.me.find(Wait).seconds

    brain, ctx = begun(sequence("s", call(add), call(add), global_state=Wait(5)))
    brain.tick(0)
    assert ctx.x == 7


def test_tasks_in_two_regions_each_hear_an_event():
    left, right = (sequence(side, wait(on=Hit), say(side)) for side in ("left", "right"))
    brain, ctx = begun(Parallel("p", left, right))
    assert brain.send(Hit()) and ctx.take() == "left, right" and brain.outcome == Succeed()


def test_a_rule_handles_a_failed_errand():
    machine = StateMachine("m", sequence("errand", wait(timeout=1)), "sulk")
    machine.go("errand", to="sulk", when=failed)
    brain, _ = begun(machine)
    brain.tick(1)
    assert brain.state == "errand"
    brain.tick(0)
    assert brain.state == "sulk"


@pytest.mark.parametrize(
    "task",
    [
        sequence("s", logged("a", update=lambda ctx, dt: Succeed(), exit=fail), "b"),
        sequence("s", wait(1), logged("b", enter=fail)),
        sequence("s", wait(1, do=fail), "b"),
    ],
)
def test_a_hook_that_raises_between_steps_does_not_stall_the_task(task):
    brain, _ = begun(task)
    with pytest.raises(KeyError):
        brain.tick(1)
    brain.tick(1)
    assert brain.state == "b"


def test_a_call_that_raises_is_tried_again():
    brain, ctx = begun(sequence("s", say("once"), call(lambda ctx: 1 / ctx.x), "b"))
    with pytest.raises(ZeroDivisionError):
        brain.tick(1)
    ctx.x = 1
    assert ticked(brain) == "once" and brain.state == "b"


def test_a_task_that_its_global_state_suspends_as_it_ends_does_not_run_its_last_step_again():
    def interrupt(ctx, dt):
        return Push("away") if "called" in ctx.flags else None

    errand = sequence("errand", say("paid"), global_state=state("g", update=interrupt))
    brain, ctx = begun(StateMachine("m", sequence("day", errand, "home"), "away"), "called")
    assert ticked(brain) == "paid" and brain.state == "away"
    ctx.flags.clear()
    brain.pop()
    assert ticked(brain) == "" and brain.state == "home"


def test_a_fallback_is_entered_though_history_leads_its_first_step_to_a_missing_token():
    desk = StateMachine("desk", "wait", "work")
    desk.limit("work", lambda ctx: ctx.pool)
    office = StateMachine("office", desk, initial=history(desk))
    brain, ctx = begun(StateMachine("m", fallback("day", office, "stroll"), "home"))
    brain.tick(1)
    assert brain.go("work") and brain.go("home")
    ctx.pool.capacity = 0
    assert brain.go("day")
    brain.tick(1)
    assert brain.state == "stroll"
