"""Scripts: a state's `async def run`, driven by its brain's ticks and events."""

from __future__ import annotations

from collections.abc import Coroutine
from contextlib import suppress
from contextvars import ContextVar
from math import inf
from typing import TYPE_CHECKING, Any

from attrs import Factory, define

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node, Stage
from aikit.chart.stages import StageReader
from aikit.common.clock import earliest
from aikit.conditions.readings import described
from aikit.engine.commands import obey
from aikit.engine.core import Core, Progress, ask, blame, instance_of
from aikit.engine.tasks.base import SUCCEED, Ended, Result, TaskKind, forget_events, progress_of
from aikit.engine.tasks.checks import Check
from aikit.engine.tasks.driver import MAX_ROUNDS, mark
from aikit.engine.tasks.steps import TIMED_OUT, StepKind, result_of, spend
from aikit.engine.timers import read_duration
from aikit.errors import DefinitionError, UsageError
from aikit.reflection.signatures import is_async, takes
from aikit.states import Fail, Go, Pop, Succeed, label

if TYPE_CHECKING:
    from aikit.engine.hotpath import LaneWriter

NEXT_TICK = StepKind()
_CANNOT_DRIVE = (
    "A script has no event loop: await wait(), next_tick() or an async function that does. "
    "For asyncio, write `await wait(future=lambda ctx: asyncio.create_task(...))`."
)

# The run whose own code is executing, so that a `wait` which nobody awaits can tell on itself.
executing: ContextVar[Run | None] = ContextVar("executing", default=None)


@define(eq=False)
class Run:
    """A script's coroutine, and the await at which it stands."""

    coroutine: Coroutine[Any, Any, Any]
    step: StepKind = NEXT_TICK
    place: object = None  # tells this await from the others in the code
    used: float = 0.0
    seconds: float = inf
    timeout: float = inf
    future: Any = None
    checks: list[tuple[Check, Succeed | Fail]] = Factory(list)
    forgotten: str | None = None  # what was called and never awaited

    def check_awaited(self) -> None:
        if self.forgotten is not None:
            what, self.forgotten = self.forgotten, None
            raise UsageError(
                f"a script called {what}() and did not await it. Write `await {what}(...)`."
            )


class ScriptKind(TaskKind):
    name = "script"

    def place(self, reader: StageReader) -> None:
        blueprint = reader.stage.node.blueprint
        run: Any = getattr(blueprint.cls, "run", None)
        may_be_async = is_async(run) or hasattr(run, "__wrapped__")
        if getattr(run, "__isabstractmethod__", False) or not (may_be_async and takes(run, 2)):
            raise DefinitionError("it needs `async def run(self, ctx)`. Define that.")
        if "update" in blueprint.hooks:
            raise DefinitionError("it has `update`, which would never run. Loop in `run` instead.")
        reader.note_draws()

    def options_text(self) -> list[str]:
        return [self.name]

    def keeps_progress(self) -> bool:
        return True

    def close(self, brain: Core, stage: Stage, progress: Progress) -> None:
        run, progress.pending = progress.pending, None
        if run is not None:
            try:
                _stop_waiting(brain, stage, run)
            finally:
                ask(brain, stage.node, "the end of its script", run.coroutine.close)

    def pause(self, brain: Core, stage: Stage) -> None:
        run = progress_of(brain, stage).pending
        for check, _ in run.checks if run else ():
            check.reset_holds()

    def write(self, lane: LaneWriter, stage: Stage, part: Configuration) -> None:
        if not lane.muted:
            bind = lane.source.bind
            lane.follow_up(f"{bind(tick_script)}(brain, {bind(stage, 'stage')}, dt)", if_any=True)

    def begin(self, brain: Core, stage: Stage, dt: float) -> Result:
        return None if brain._config.runtime.muted else _resume(brain, stage, None, 0.0)

    def may_hear(self, event: object) -> bool:
        return True

    def hears(self, brain: Core, stage: Stage, event: object) -> bool:
        run = progress_of(brain, stage).pending
        return run is not None and run.step.hears(brain, stage, event)

    def hear(self, brain: Core, stage: Stage, event: object) -> Result:
        return _answer(brain, stage, SUCCEED, (event,), 0.0)

    def time_left(self, brain: Core, stage: Stage) -> float | None:
        run = progress_of(brain, stage).pending
        length = inf if run is None else min(run.seconds, run.timeout)
        return None if length == inf else max(length - run.used, 0.0)


def tick_script(brain: Core, stage: Stage, dt: float) -> Result:
    """Spend `dt` on the script's awaits. Coming back to an await counts as a loop's new round."""
    progress, now, left = progress_of(brain, stage), brain._now, dt
    is_new = progress.pending is None
    visits: dict[object, float] = {}  # for each await, the time that was left when it began
    rounds = 0
    try:
        brain._now = now - left
        if is_new and (result := _resume(brain, stage, None, left)) is not None:
            return result
        while (run := progress.pending) is not None:
            if run.place in visits:
                rounds += 1
                if rounds >= MAX_ROUNDS or not 0 < left < earliest(visits[run.place]):
                    return None
            visits[run.place] = left + run.used
            brain._now = now
            if run.step is NEXT_TICK:
                if is_new and not left:
                    return None
                result, left = _resume(brain, stage, left, 0.0), 0.0
            elif found := _wait(brain, stage.node, run, left):
                outcome, value, left = found
                brain._now = now - left
                result = _answer(brain, stage, outcome, value, left)
            else:
                return None
            if result is not None:
                return result
            is_new = True
        return None
    finally:
        brain._now = now


def _wait(
    brain: Core, node: Node, run: Run, dt: float
) -> tuple[Succeed | Fail, tuple[object, ...], float] | None:
    """How the await ends within `dt`, with its value and the time left. The order is a step's."""
    shares = spend(run.used, dt, min(run.seconds, run.timeout))
    inside, overshoot = shares or (dt, 0.0)
    brain._now -= overshoot
    for check, outcome in run.checks:
        if check.holds(brain, inside):
            return outcome, (), dt
    if run.future is not None and (found := result_of(run.future, brain, node)):
        run.future = None
        return *found, dt
    run.used += dt
    return shares and (SUCCEED if run.seconds <= run.timeout else TIMED_OUT, (), overshoot)


def _answer(
    brain: Core, stage: Stage, outcome: Succeed | Fail, value: tuple[object, ...], left: float
) -> Result:
    run = progress_of(brain, stage).pending
    _stop_waiting(brain, stage, run)
    if outcome is TIMED_OUT:
        return _resume(brain, stage, None, left, TimeoutError("the wait timed out"))
    if isinstance(outcome, Fail):
        return Ended(stage, outcome, left)
    try:
        run.step.run_do(brain, stage.node, value)
    except Exception as error:
        return _resume(brain, stage, None, left, error)
    return _resume(brain, stage, value[0] if value else None, left)


def _resume(
    brain: Core, stage: Stage, value: object, left: float, error: Exception | None = None
) -> Result:
    """Run the script's own code up to its next await. None if it gets to one."""
    node, progress = stage.node, progress_of(brain, stage)
    try:
        if progress.pending is None:
            progress.pending = Run(instance_of(brain, node).run(brain._ctx))
        run = progress.pending
        token = executing.set(run)
        try:
            awaited = run.coroutine.send(value) if error is None else run.coroutine.throw(error)
        except StopIteration as stop:
            run.check_awaited()
            progress.pending, returned = None, stop.value
        except TimeoutError:
            progress.pending, returned = None, TIMED_OUT
        else:
            run.check_awaited()
            _start_waiting(brain, node, run, awaited)
            return None
        finally:
            executing.reset(token)
        return _returned(brain, stage, returned, left)
    except BaseException as raised:
        raise _broken(brain, stage, raised, progress) from raised.__cause__


def _returned(brain: Core, stage: Stage, result: object, left: float) -> Result:
    if result is None or isinstance(result, Succeed | Fail):
        return Ended(stage, result or SUCCEED, left)
    if not isinstance(result, Go | Pop):
        raise DefinitionError(
            f"run returned {label(result)}. Return None, Succeed(), Fail(), Go() or Pop()."
        )
    return obey(brain, stage.node, result) or Ended(
        stage, Fail(f"its {label(result)} was refused"), left
    )


def _broken(brain: Core, stage: Stage, error: BaseException, progress: Progress) -> BaseException:
    """A coroutine that has raised cannot go on, so the script has failed."""
    if (
        isinstance(error, RuntimeError)
        and "event loop" in str(error)
        and not isinstance(error, UsageError)
    ):
        cause, error = error, UsageError(f"a script used asyncio ({error}). {_CANNOT_DRIVE}")
        error.__cause__ = cause
    blame(error, brain, stage.node, "its script")
    if (
        brain._memory
        and brain._memory.tasks
        and brain._memory.tasks.progress.get(stage) is progress
    ):
        with suppress(Exception):
            stage.kind.close(brain, stage, progress)  # type: ignore[attr-defined]
        mark(brain, Ended(stage, Fail(f"it raised {described(error)}"), 0.0))
    return error


def _start_waiting(brain: Core, node: Node, run: Run, step: object) -> None:
    if not isinstance(step, StepKind):
        raise UsageError(f"a script awaited something that gave {label(step)}. {_CANNOT_DRIVE}")
    run.step, run.place, run.used = step, _place_of(run.coroutine), 0.0
    if step is NEXT_TICK:
        return
    run.seconds, run.timeout = (
        inf if each is None else read_duration(brain, each, node)
        for each in (step.seconds, step.timeout)
    )
    if step.fail_if is not None:
        run.checks.append((Check(brain, node, step.fail_if), step.fail_if_outcome()))
    if step.until is not None:
        run.checks.append((Check(brain, node, step.until), SUCCEED))
    if step.future is not None:
        run.future = step.ask_for_future(brain, node)


def _stop_waiting(brain: Core, stage: Stage, run: Run) -> None:
    forget_events(brain, stage)  # one that was kept for this await is not for the next
    future, run.future, run.checks, run.seconds, run.timeout = run.future, None, [], inf, inf
    if future is not None:
        future.cancel()


def _place_of(coroutine: Any) -> object:
    """Where a coroutine stands, through all the async functions that it is in."""
    places = []
    while (frame := getattr(coroutine, "cr_frame", None)) is not None:
        places.append((frame.f_lineno, frame.f_lasti))
        coroutine = coroutine.cr_await
    return tuple(places)
