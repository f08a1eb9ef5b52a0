"""The one Script class of generated charts. It finds its program in the context."""

from itertools import count

from attrs import define

from aikit.tasks import Script, next_tick, wait
from tests.model.luck import shown
from tests.model.states import method, run_function
from tests.model.terms import step_options


@define
class Actor(Script):
    restartable = True

    count: int = 0
    label: str = ""

    enter, exit, suspend, resume = map(method, ("enter", "exit", "suspend", "resume"))

    async def run(self, ctx):
        program = ctx.programs[self.label]
        try:
            run_function("run", self.label, ctx)
            for _ in count() if program.laps is None else range(program.laps):
                # Coming back to an await is a new round, so each has a line of its own.
                await self.play(ctx, program, 0)
                await self.play(ctx, program, 1)
                await self.play(ctx, program, 2)
            return run_function("return", self.label, ctx)
        finally:
            run_function("finally", self.label, ctx)

    async def play(self, ctx, program, index):
        if index >= len(program.awaits):
            return
        wrap = program.awaits[index]
        try:
            value = await wait(**step_options(wrap)) if wrap else shown(await next_tick())
        except TimeoutError:
            if not program.catches:
                raise
            value = "timeout"
        self.count += 1
        run_function("woke", self.label, ctx, value)
