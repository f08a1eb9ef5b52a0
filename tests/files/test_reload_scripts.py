"""A script that is running when its machine is reloaded."""

import pytest
from attrs import define, frozen

from aikit import Fail, is_in
from aikit.tasks import Script, next_tick, wait
from tests.files.editing import Edited
from tests.tasks.support import ask, begun


def script(body):
    class Act(Script):
        async def run(self, ctx):
            ctx.log.append("start")
            try:
                await body(ctx)
            finally:
                ctx.log.append("end")

    return Act


@pytest.mark.parametrize("decorate", [define, frozen])
def test_it_runs_on_with_its_new_arguments(tmp_path, decorate):
    @decorate
    class Bite(Script):
        damage: int

        async def run(self, ctx):
            while True:
                await wait(1)
                ctx.log.append(self.damage)

    file = Edited(tmp_path, 'states = ["Bite(damage=1)"]', Bite)
    brain, ctx = begun(file.machine)
    brain.tick(1.5)
    assert file.write('states = ["Bite(damage=2)"]')
    brain.tick(0.5)
    assert ctx.log == [1, 2]


DAY = """
states = ["day", "stunned"]
empty = ["stunned"]
tasks.day = "sequence(%s, 'home')"
"""


@pytest.mark.parametrize("is_suspended", [False, True])
@pytest.mark.parametrize(
    "new",
    ["wait(1), step(Act, timeout=9)", "step(Act, seconds=1), step(Act, timeout=9)", "Act"],
)
def test_it_keeps_its_timer_and_its_future_when_steps_around_it_change(tmp_path, new, is_suspended):
    async def body(ctx):
        await wait(2)
        ctx.log.append(await wait(future=ask))
        ctx.x = await next_tick()

    file = Edited(tmp_path, DAY % "step(Act, timeout=9)", script(body))
    brain, ctx = begun(file.machine)
    for time, text in [(1.5, new), (0.5, "step(Act, timeout=9)")]:
        brain.tick(time)
        assert not is_suspended or brain.push("stunned")
        assert file.write(DAY % text)
        assert not is_suspended or brain.pop()
    (future,) = ctx.futures
    future.set_result("path")
    brain.tick(0.25)
    assert (ctx.take(), ctx.x, brain.state) == ("start, path, end", 0.25, "home")


def test_it_gets_the_event_that_was_kept_for_it(tmp_path):
    file = Edited(tmp_path, DAY % "Act", script(lambda ctx: wait(on="bell")))
    brain, ctx = begun(file.machine)
    brain.tick(1)
    assert brain.push("stunned") and brain.send("bell")
    assert file.write(DAY % "step(Act, seconds=1), Act")
    assert brain.pop() and (ctx.take(), brain.state) == ("start, end", "home")


def test_it_is_closed_once_when_its_state_is_gone(tmp_path):
    file = Edited(tmp_path, DAY % "Act", script(lambda ctx: wait(future=ask)))
    brain, ctx = begun(file.machine)
    brain.tick(1)
    assert file.write(DAY % "wait(1)")
    assert ctx.take() == "start, end" and ctx.futures[0].cancelled()


BODY = """
regions = [%s]
empty = ["hum", "sit", "run"]
machines.legs = {states = ["sit", "run"]}
"""


def test_its_guard_sees_the_states_of_the_new_machine_before_any_tick(tmp_path):
    act = script(lambda ctx: wait(on="bell", fail_if=is_in("run")))
    file = Edited(tmp_path, BODY % '"Act", "hum", "legs"', act)
    brain, _ = begun(file.machine)
    brain.tick(1)
    assert file.write(BODY % '"legs", "Act", "hum"')
    brain.go("run")
    brain.send("bell")
    assert isinstance(brain.outcome, Fail)


@pytest.mark.slow
def test_a_state_that_is_gone_is_one_that_it_is_not_in(tmp_path):
    async def body(ctx):
        for _ in range(2):
            await wait(1, until=is_in("run"))
        await wait(until=is_in("run"))

    file = Edited(tmp_path, BODY % '"Act", "hum", "legs"', script(body))
    brain, ctx = begun(file.machine)
    brain.tick(0.5)
    assert file.write('regions = ["Act"]')
    brain.tick(9)
    assert ctx.take() == "start"
    assert file.write(BODY % '"Act", "hum", "legs"')
    brain.go("run")
    brain.tick(0)
    assert ctx.take() == "end"
