"""What regions, racers and kept events do when several things meet in one tick."""

import copy

from attrs import define

from aikit import Fail, Parallel, StateMachine, Succeed, state
from aikit.tasks import Script, race, sequence, step, wait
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
