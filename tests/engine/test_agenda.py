"""What regions, racers and kept events do when several things meet in one tick."""

import copy

import pytest
from attrs import define

from aikit import Fail, Go, Parallel, StateMachine, Succeed, state
from aikit.tasks import Script, call, loop, race, sequence, step, wait
from tests.support import logged
from tests.tasks.support import begun, say, timed


def is_up(ctx):
    return "up" in ctx.flags


def raised_after_start(task):
    brain, ctx = begun(task)
    ctx.flags.add("up")
    return brain, ctx


def test_the_earlier_racer_wins_a_tie_of_conditions():
    brain, _ = raised_after_start(race("r", wait(fail_if=is_up), wait(until=is_up)))
    brain.tick(1)
    assert isinstance(brain.outcome, Fail)


def test_a_racer_that_has_lost_does_no_more_work():
    loser = sequence("loser", wait(until=is_up), say("too late"))
    brain, ctx = raised_after_start(race("r", wait(until=is_up), loser))
    brain.tick(1)
    assert (brain.outcome, ctx.take()) == (Succeed(), "")


def test_regions_that_conditions_set_going_end_their_steps_in_order_of_time():
    slow = sequence("slow", wait(until=is_up), wait(0.5), say("second"))
    quick = sequence("quick", wait(until=is_up), wait(0.25), say("first"))
    brain, ctx = raised_after_start(Parallel("both", slow, quick))
    brain.tick(1)
    assert ctx.take() == "first, second"


def test_a_machine_that_has_lost_a_race_gets_its_time_but_cannot_end_the_race():
    loser = StateMachine("loser", timed("busy"), "lost", failing=["lost"])
    loser.go("busy", to="lost", when=is_up)
    brain, ctx = begun(race("r", wait(0.25), loser))
    brain.tick(1)
    assert (brain.outcome, ctx.times) == (Succeed(), {"busy": 0.25})
    brain, _ = raised_after_start(race("r", wait(0), loser))
    brain.tick(1)
    assert brain.outcome == Succeed()


def test_time_that_a_condition_hands_to_the_next_step_is_not_spent_in_the_race_too():
    brain, ctx = raised_after_start(
        sequence("s", race("r", timed("loser"), wait(until=is_up)), timed("next"))
    )
    brain.tick(1)
    assert ctx.times == {"loser": 0, "next": 1}


def test_regions_inside_a_racer_that_loses_at_the_end_of_a_tick_get_that_tick():
    brain, ctx = begun(race("r", wait(1), Parallel("both", timed("left"), timed("right"))))
    brain.tick(1)
    assert ctx.times == {"left": 1, "right": 1}


def test_a_region_that_times_out_at_the_end_of_a_tick_leaves_the_others_that_tick():
    brain, ctx = begun(Parallel("both", timed("earlier"), wait(timeout=1), timed("later")))
    brain.tick(1)
    assert ctx.times == {"earlier": 1, "later": 1}


def test_a_condition_in_a_racers_region_is_asked_before_a_later_racer_ends():
    racer = Parallel("both", wait(fail_if=is_up), "idle")
    brain, _ = raised_after_start(race("r", racer, wait(0.5)))
    brain.tick(1)
    assert isinstance(brain.outcome, Fail)


def test_a_racer_that_a_push_suspends_before_its_turn_loses_none_of_its_time():
    contest = race("r", "lookout", step(timed("work"), seconds=0.25))
    machine = StateMachine("m", contest, "stunned")
    machine.push("lookout", to="stunned", when=is_up)
    brain, ctx = raised_after_start(machine)
    brain.tick(1)
    ctx.flags.clear()
    brain.pop(), brain.tick(1)
    assert ctx.times == {"work": 0.25}


def test_a_rule_that_restarts_a_parallel_as_it_fails_gives_the_new_regions_the_rest_of_the_tick():
    worker = StateMachine("worker", step(timed("work")), "idle")
    both = Parallel("both", wait(timeout=0.25), worker)
    both.go(worker, to=worker, when=is_up)
    brain, ctx = begun(StateMachine("m", both), "up", at="idle")
    brain.tick(0.375)
    assert ctx.times == {"work": 0.125}


def test_an_event_that_a_requirement_holds_up_does_not_keep_a_loop_going():
    def work(ctx):
        ctx.x += 1
        assert ctx.x < 10

    held = StateMachine("held", wait(on="ping", name="goal"), "via")
    held.require("goal", is_up, via="via")
    busy = sequence("busy", wait(on="ping"), loop(call(work)))
    brain, ctx = begun(Parallel("both", held, busy))
    brain.send("ping")
    assert ctx.x == 2


def test_a_guard_comes_before_a_timer_that_has_no_time_left():
    brain, _ = raised_after_start(wait(0, fail_if=is_up))
    brain.tick(1)
    assert isinstance(brain.outcome, Fail)


def test_a_kept_event_ends_a_step_that_another_event_has_just_led_to():
    steps = sequence("s", wait(on="ping"), wait(on="pong"), say("both came"))
    machine = StateMachine("m", steps)
    machine.defer(steps, on="pong")
    brain, ctx = begun(machine)
    brain.send("pong"), brain.send("ping")
    assert ctx.take() == "both came"


def test_an_event_that_two_regions_keep_again_is_offered_to_both():
    def region(name):
        inner = StateMachine(name, f"{name} busy", f"{name} free", logged(f"{name} done"))
        inner.defer(f"{name} busy", on="ping")
        inner.go(f"{name} busy", to=f"{name} free", on="free")
        return inner

    left, right = region("left"), region("right")
    right.go("right free", to="right done", on="ping")
    left.react("left free", on="ping", do=lambda ctx: ctx.log.append("left heard"))
    machine = StateMachine("m", "asleep", Parallel("both", left, right))
    machine.defer("asleep", on="ping")
    machine.go("asleep", to="both", on="wake")
    # An event that a rule might take is offered, and so is kept again by each region.
    for each, name in ((left, "left busy"), (right, "right busy")):
        each.react(name, on="ping", when=is_up, do=lambda ctx: None)
    brain, ctx = begun(machine)
    brain.send("ping"), brain.send("wake"), brain.send("free")
    assert ctx.take() == "left heard, enter right done"


def test_no_command_enters_a_root_parallel_whose_step_has_ended():
    brain, ctx = begun(step(Parallel("both", logged("left"), logged("right")), seconds=1))
    brain.tick(1)
    ctx.take()
    assert (brain.go("left"), brain.push("left"), ctx.take()) == (False, False, "")


def test_a_root_whose_step_has_ended_has_no_global_state_to_swap():
    root = StateMachine("root", "idle", global_state=logged("day"))
    brain, ctx = begun(step(root, seconds=1))
    brain.tick(1)
    ctx.take()
    brain.set_global(logged("night"))
    brain.stop()
    assert ctx.take() == ""


@define
class Listener(Script):
    restartable = True

    async def run(self, ctx):
        await wait(on="pong")


def test_a_script_that_restarts_has_no_kept_event_offered_again():
    busy = StateMachine("busy", state("deaf", handle=lambda ctx, event: ctx.log.append(event)))
    busy.defer("deaf", on="ping")
    brain, _ = begun(Parallel("both", busy, Listener))
    brain.tick(1)
    brain.send("ping")
    twin = copy.deepcopy(brain)
    twin.tick(1)
    assert twin.ctx.take() == "ping"


class Leave(Script):
    async def run(self, ctx):
        await wait(0.25)
        return Go("away")


@pytest.mark.parametrize("both", [race, Parallel])
@pytest.mark.parametrize("dt", [1, 0.25, 0.1])
def test_the_states_that_a_scripts_command_exits_get_their_time_up_to_it(both, dt):
    pair = both("both", Leave, StateMachine("legs", timed("busy")))
    brain, ctx = begun(StateMachine("m", pair, "away"))
    for _ in range(3):
        brain.tick(dt)
    assert (brain.state, ctx.times) == ("away", {"busy": pytest.approx(0.25)})
