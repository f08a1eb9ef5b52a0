import asyncio
from copy import deepcopy

import pytest
from attrs import define

from aikit import (
    DefinitionError,
    Fail,
    Go,
    Pop,
    StateMachine,
    Succeed,
    UsageError,
    chance,
    held_for,
    is_in,
    named,
    state,
)
from aikit.engine.tooling import Tuning, make_reloadable, reload
from aikit.files.tuning import retuned, same_state
from aikit.saves import restore, save
from aikit.tasks import Script, loop, next_tick, sequence, step, wait
from tests.support import flag, ticked
from tests.tasks.support import Hit, ask, begun, run, say, timed


def script(body):
    class Plan(Script):
        async def run(self, ctx):
            return await body(ctx)

    return Plan


def playing(body, *flags):
    return begun(sequence("s", script(body)), *flags)


@pytest.mark.parametrize("fps", [1, 7, 144])
def test_its_waits_spend_time_once(fps):
    async def body(ctx):
        while True:
            await wait(0.2)
            await wait(0.05)
            ctx.x += 1

    brain, ctx = playing(body)
    run(brain, 10 * fps, 1 / fps)
    assert ctx.x == 40


def test_it_begins_in_a_tick_and_passes_on_what_is_left():
    async def body(ctx):
        ctx.log.append("begin")
        await wait(0.25)

    brain, ctx = begun(sequence("s", script(body), timed("next")))
    assert ticked(brain) == "begin" and ctx.times == {"next": 0.75}


def test_next_tick_gives_what_is_left_and_then_whole_ticks():
    async def body(ctx):
        await wait(0.25)
        while True:
            ctx.log.append(str(await next_tick()))

    brain, _ = playing(body)
    assert [ticked(brain, dt) for dt in (1.0, 0.0, 2.0)] == ["0.75", "0.0", "2.0"]


def test_a_timed_step_cuts_a_script_short():
    async def body(ctx):
        try:
            while True:
                ctx.x += await next_tick()
        finally:
            ctx.log.append("closed")

    brain, ctx = begun(sequence("s", step(script(body), seconds=1.5), say("next")))
    assert run(brain, 2, 1) == "closed, next" and ctx.x == 1.5


def test_an_await_gives_the_event_or_the_result_or_none():
    async def body(ctx):
        got = [await wait(on=Hit), await wait(1, on=Hit), await wait(future=ask)]
        ctx.log.append(repr(got))

    brain, ctx = playing(body)
    brain.tick(0)
    assert not brain.send("other") and brain.send(Hit(3))
    brain.tick(1)
    ctx.futures[0].set_result("path")
    assert ticked(brain) == "[Hit(damage=3), None, 'path']"


def test_a_timeout_may_be_caught_and_else_fails_it():
    async def body(ctx):
        try:
            await wait(on=Hit, timeout=1)
        except TimeoutError:
            ctx.log.append("caught")
        await wait(on=Hit, timeout=1)

    brain, _ = playing(body)
    assert ticked(brain, 2) == "caught" and brain.outcome == Fail("it timed out")


def test_its_conditions_may_keep_time_and_draw():
    async def body(ctx):
        await wait(until=held_for(flag("on"), 2), fail_if=chance(0, per=1))
        await wait(fail_if=flag("on"))

    brain, _ = playing(body, "on")
    brain.tick(1)
    assert not brain.done
    run(brain, 2, 1)
    assert brain.outcome == Fail("on held")


@pytest.mark.parametrize(
    ("result", "state", "outcome"),
    [(None, "s", Succeed()), (Fail("no"), "s", Fail("no")), (Pop(), "s", Fail)],
)
def test_what_it_returns(result, state, outcome):
    async def body(ctx):
        return result

    brain, _ = playing(body)
    brain.tick(1)
    assert brain.state == state and outcome in (brain.outcome, type(brain.outcome))


def test_it_may_return_go():
    async def body(ctx):
        await wait(on=Hit)
        return Go("out")

    brain, _ = begun(StateMachine("m", script(body), "out"))
    brain.tick(1)
    assert brain.send(Hit()) and brain.state == "out"


def test_its_event_is_kept_while_it_is_suspended():
    async def body(ctx):
        ctx.x = (await wait(on=Hit)).damage

    brain, ctx = begun(StateMachine("m", script(body), "stagger"))
    brain.tick(1)
    brain.push("stagger")
    assert brain.send(Hit(4)) and ctx.x == 0
    brain.pop()
    assert ctx.x == 4


def test_a_loop_of_awaits_that_take_no_time_does_not_hang():
    async def body(ctx):
        while True:
            await wait(ctx.times.get("pause", 0))
            ctx.x += 1

    brain, ctx = playing(body)
    brain.tick(1)
    assert ctx.x == 1
    ctx.times["pause"] = 1e-6
    run(brain, 2, 1)
    assert 1000 <= ctx.x <= 2002


@define
class Rounds(Script):
    restartable = True

    begun: int = 0

    async def run(self, ctx):
        self.begun += 1
        await wait(2)


def test_a_restore_or_a_copy_keeps_the_fields_and_runs_it_from_the_top():
    brain = StateMachine("m", Rounds).start(None)
    brain.tick(1)
    twin = deepcopy(brain)
    restore(brain, save(brain))
    for each in (brain, twin):
        each.tick(1)
        assert each.find(Rounds).begun == 2


def test_each_round_of_a_loop_is_a_new_run():
    brain, _ = begun(loop(sequence("s", named("one", Rounds), say("x"))))
    assert ticked(brain, 7) == "x, x, x"


async def sleeps(ctx):
    await asyncio.sleep(1)


async def yields(ctx):
    await asyncio.sleep(0)


async def forgets(ctx):
    wait(1)


async def forgets_in_a_loop(ctx):
    while True:
        next_tick()


async def returns_text(ctx):
    return "done"


async def awaits_a_task(ctx):
    await sequence("slam", wait(1))


async def divides(ctx):
    return 1 / 0


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        (sleeps, UsageError, "no event loop"),
        (yields, UsageError, "no event loop"),
        (forgets, UsageError, r"await wait"),
        (forgets_in_a_loop, UsageError, r"await next_tick"),
        (returns_text, DefinitionError, "Return None"),
        (awaits_a_task, UsageError, "the task 'slam' cannot be awaited"),
        (divides, ZeroDivisionError, "zero"),
    ],
)
def test_a_script_that_goes_wrong_raises_once_and_has_failed(body, error, message):
    brain, _ = playing(body)
    with pytest.raises(error, match=message):
        brain.tick(1)
    brain.tick(1)
    assert isinstance(brain.outcome, Fail)


def test_asyncio_is_refused_inside_a_running_event_loop_too():
    async def main():
        playing(sleeps)[0].tick(1)

    with pytest.raises(UsageError, match="no event loop"):
        asyncio.run(main())


def test_wait_cannot_be_awaited_outside_a_script():
    async def main():
        await wait(1)

    with pytest.raises(UsageError, match="outside a Script"):
        asyncio.run(main())


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"run": lambda self, ctx: None}, "async def run"),
        ({}, "async def run"),
        ({"run": Rounds.run, "update": lambda self, ctx, dt: None}, "would never run"),
    ],
)
def test_a_script_needs_run_and_no_update(body, message):
    with pytest.raises(DefinitionError, match=message):
        StateMachine("m", type("Plan", (Script,), body)).start(None)


def test_a_waits_conditions_see_no_time_from_after_its_end():
    async def body(ctx):
        await wait(1.5, fail_if=held_for(flag("bad"), 1))

    brain, _ = playing(body, "bad")
    run(brain, 2, 1)
    assert brain.outcome == Succeed()


def test_a_suspension_resets_the_held_for_of_a_wait():
    async def body(ctx):
        await wait(until=held_for(flag("calm"), 2))
        ctx.log.append("rested")

    brain, _ = begun(StateMachine("m", script(body), "away"), "calm")
    run(brain, 2, 1)
    brain.push("away"), brain.pop()
    assert [ticked(brain) for _ in range(3)] == ["", "", "rested"]


def test_the_held_for_of_a_wait_outlasts_a_reload():
    async def body(ctx):
        await wait(until=held_for(is_in("Plan"), 2))
        ctx.log.append("rested")

    plan = script(body)
    machine = StateMachine("m", "first", plan)
    make_reloadable(machine)
    brain, _ = begun(machine, at=plan)
    run(brain, 2, 1)
    assert reload(machine, StateMachine("m", plan, "new"), Tuning(same_state, retuned)) == []
    assert ticked(brain) == "rested"


def test_an_event_that_was_kept_for_one_wait_is_not_given_to_the_next():
    async def body(ctx):
        await wait(on=Hit, until=flag("bored"))
        ctx.log.append(await wait(on="bell"))

    machine = StateMachine("m", script(body), "away", settle=True)
    machine.pop("away")
    brain, ctx = begun(machine)
    brain.tick(1), brain.push("away"), brain.send(Hit())
    ctx.flags.add("bored")
    assert ticked(brain) == ""
    assert brain.send("bell") and ctx.log == ["bell"]


def test_a_timeout_error_from_the_state_that_it_goes_to_reaches_the_caller():
    async def body(ctx):
        return Go("online")

    def connect(ctx):
        raise TimeoutError("no server")

    brain, _ = begun(StateMachine("m", script(body), state("online", enter=connect)))
    with pytest.raises(TimeoutError, match="no server"):
        brain.tick(1)


def test_a_timeout_error_of_the_games_own_reaches_the_caller():
    async def body(ctx):
        await wait(0.5)
        raise TimeoutError("no answer")

    with pytest.raises(TimeoutError, match="no answer"):
        playing(body)[0].tick(1)
