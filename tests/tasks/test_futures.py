import asyncio
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest
from attrs import Factory, define

from aikit import AikitWarning, Fail, StateMachine, Succeed
from aikit.errors import WrongTypeError
from aikit.saves import restore, save
from aikit.tasks import sequence, wait
from tests.support import ticked
from tests.tasks.support import ask, begun


def note(ctx, result):
    ctx.log.append(result)


def test_the_result_ends_the_step_in_a_tick():
    brain, ctx = begun(wait(future=ask, do=note))
    assert ticked(brain) == ""
    ctx.futures[0].set_result("path")
    assert not brain.done and ticked(brain) == "path" and brain.outcome == Succeed()


def test_a_cancelled_future_fails_the_step():
    brain, ctx = begun(wait(future=ask))
    ctx.futures[0].cancel()
    brain.tick(1)
    assert brain.outcome == Fail("its future was cancelled")


def test_a_future_that_raises_fails_the_step_with_a_warning():
    brain, ctx = begun(wait(future=ask))
    ctx.futures[0].set_exception(OSError("no route"))
    with pytest.warns(AikitWarning, match="no route"):
        brain.tick(1)
    assert "no route" in brain.outcome.reason


@pytest.mark.parametrize("end", [lambda b: b.stop(), lambda b: b.tick(5), lambda b: b.restart()])
def test_it_is_cancelled_when_the_step_is_over(end):
    brain, ctx = begun(wait(future=ask, timeout=5))
    end(brain)
    assert ctx.futures[0].cancelled()


def test_a_suspended_steps_result_waits():
    brain, ctx = begun(StateMachine("m", wait(future=ask, do=note), "hide"))
    brain.push("hide")
    ctx.futures[0].set_result("path")
    assert ticked(brain) == "" and brain.pop() and ticked(brain) == "path"


def test_a_restore_cancels_it_and_the_next_tick_asks_again():
    brain, ctx = begun(wait(future=ask))
    restore(brain, save(brain))
    assert [each.cancelled() for each in ctx.futures] == [True]
    brain.tick(1)
    assert [each.cancelled() for each in ctx.futures] == [True, False]


def test_a_copy_asks_for_its_own():
    @define
    class Quiet:
        log: list = Factory(list)

    with ThreadPoolExecutor(1) as pool:
        asked = []
        task = wait(future=lambda ctx: asked.append(pool.submit(str, 7)) or asked[-1], do=note)
        twin = deepcopy(task.start(Quiet()))
        twin.tick(1)
    twin.tick(1)
    assert len(asked) == 2 and twin.ctx.log == ["7"]


def test_an_asyncio_task_is_a_future():
    async def main():
        task = wait(future=lambda ctx: asyncio.create_task(asyncio.sleep(0, "hello")), do=note)
        brain, ctx = begun(task)
        while not brain.done:
            brain.tick(1)
            await asyncio.sleep(0)
        return ctx.log

    assert asyncio.run(main()) == ["hello"]


def test_what_is_no_future_is_refused_and_asked_for_again():
    brain, ctx = begun(sequence("s", wait(1), wait(future=lambda ctx: ctx.x or "path")))
    with pytest.raises(WrongTypeError, match="done"):
        brain.tick(1)
    ctx.x = ask(ctx)
    ctx.x.set_result(1)
    brain.tick(1)
    assert brain.outcome == Succeed()
