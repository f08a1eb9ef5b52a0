"""How a `Script` runs: its `async def run` is driven by the brain's ticks and events."""

from __future__ import annotations

from collections.abc import Coroutine
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from math import inf
from typing import Any

from attrs import define

from aikit.chart.configuration import Configuration
from aikit.chart.matching import as_named
from aikit.chart.nodes import Stage
from aikit.chart.prospects import EITHER, Outlook, Prospect
from aikit.chart.stages import StageReader
from aikit.common.clock import earliest
from aikit.conditions.readings import described
from aikit.engine.changes.commands import obey
from aikit.engine.clock import move_clock
from aikit.engine.core import (
    Core,
    ask,
    blame,
    context_of,
    instance_of,
    is_muted,
    task_memory,
    time_of,
)
from aikit.engine.events.keeping import offer_to_new_wait
from aikit.engine.tasks.forms import CONTINUE, SUCCEED, Awaited, Ends, Form, Lane, Next, pending_of
from aikit.engine.tasks.guards import failure_by
from aikit.engine.tasks.onward import end_in_place
from aikit.engine.tasks.timing import (
    MAX_ROUNDS,
    agenda_of,
    at_end,
    at_start,
    restart_clock,
    time_left_in_tick,
    time_spent,
    took_time,
    watch_timer,
)
from aikit.engine.tick.awaited import AwaitedCondition
from aikit.engine.timers import read_duration
from aikit.errors import DefinitionError, UsageError
from aikit.reflection.signatures import is_async, takes
from aikit.states import Fail, Go, Pop, Succeed, label
from aikit.tasks.step_form import TIMED_OUT, StepForm, end_of_future

NEXT_TICK = StepForm()
_CANNOT_DRIVE = (
    "A script has no event loop: await wait(), next_tick() or an async function that does. "
    "For asyncio, write `await wait(future=lambda ctx: asyncio.create_task(...))`."
)

# The run whose code is executing, so that a `wait` which is never awaited can be reported.
executing: ContextVar[Run | None] = ContextVar("executing", default=None)


class WaitTimeoutError(TimeoutError):
    """A script's own `wait` has timed out. Any other `TimeoutError` is the game's."""


@define(eq=False)
class Run:
    """A script's coroutine, and the await at which it stands."""

    coroutine: Coroutine[Any, Any, Any] | None  # None after a restore, until it has been restarted
    step: StepForm = NEXT_TICK
    place: object = None  # tells this await from the others in the code
    seconds: float = inf
    timeout: float = inf
    future: Any = None
    fail_if: AwaitedCondition | None = None
    until: AwaitedCondition | None = None
    forgotten: str | None = None  # what was called and never awaited
    early_end: Exception | None = None  # what a restart raised, or as StopIteration, returned

    def advance(self, value: object, error: Exception | None) -> object:
        """Run the script's own code. Return what it awaits next, or raise StopIteration."""
        if (end := self.early_end) is not None:
            self.early_end = None
            raise end
        assert self.coroutine is not None
        token = executing.set(self)
        try:
            return self.coroutine.send(value) if error is None else self.coroutine.throw(error)
        finally:
            executing.reset(token)

    def close(self) -> None:
        if self.coroutine is not None:
            self.coroutine.close()
        if self.early_end is not None and not isinstance(self.early_end, StopIteration):
            raise self.early_end

    def check_awaited(self) -> None:
        if self.forgotten is not None:
            what, self.forgotten = self.forgotten, None
            raise UsageError(
                f"a script called {what}() and did not await it. Write `await {what}(...)`."
            )


class ScriptForm(Form):
    """The form of a `Script`. The stage's clock restarts at each await, and times that await."""

    name = "script"
    takes_turns = False
    state_methods = ("run",)

    def place(self, reader: StageReader) -> None:
        blueprint = reader.stage.node.blueprint
        run: Any = getattr(blueprint.cls, "run", None)
        may_be_async = is_async(run) or hasattr(run, "__wrapped__")
        if getattr(run, "__isabstractmethod__", False) or not (may_be_async and takes(run, 2)):
            raise DefinitionError("it needs `async def run(self, ctx)`. Define that.")
        if "update" in blueprint.hooks:
            raise DefinitionError("it has `update`, which would never run. Loop in `run` instead.")
        reader.note_draws()
        reader.keep_time()

    def options_text(self) -> list[str]:
        return [self.name]

    def has_pending(self) -> bool:
        return True

    def give_up(self, brain: Core, stage: Stage, pending: Any) -> None:
        try:
            _stop_waiting(brain, stage, pending)
        finally:
            ask(brain, stage.node, "the end of its script", pending.close)

    def stand_in(self) -> Run:
        return Run(None)

    def obstacle_to_saving(self, state: type) -> str | None:
        if getattr(state, "restartable", False) is True:
            return None
        return (
            f"the script {state.__name__} would run again from its top, and repeat what it has "
            "done. If that does no harm, write `restartable = True` in its class, with no "
            "annotation. Otherwise use a sequence."
        )

    def pause(self, brain: Core, stage: Stage) -> None:
        run = _run_of(brain, stage)
        for condition in filter(None, (run.fail_if, run.until)) if run else ():
            condition.reset_holds()

    def write(self, lane: Lane, stage: Stage, part: Configuration) -> None:
        lane.poll(stage)

    def poll(self, brain: Core, stage: Stage, dt: float) -> bool:
        """Check whether the present await has ended, in the same order as a step does."""
        run = _restarted(brain, stage, dt)
        if run is None or run.early_end is not None:
            at_start(brain, dt, stage, "begin")
        elif run.step is NEXT_TICK:
            at_end(brain, dt, stage, "update", dt)
        else:
            if time_spent(brain, stage) >= earliest(self.length(brain, stage)):
                dt = watch_timer(brain, stage, dt)
            if (ends := _end_of_wait(brain, stage, run, dt)) is not None:
                at_start(brain, dt, stage, "then", partial(_end_await, brain, stage, ends))
        return False

    def polled_text(self, brain: Core, stage: Stage) -> str:
        run = _run_of(brain, stage)
        if run is None or run.step is NEXT_TICK:
            return "for its next tick"
        if run.fail_if is not None or run.until is not None:
            return "the condition of a script's wait"
        return run.step.waiting_text()

    def spend(self, brain: Core, stage: Stage, dt: float) -> Next:
        return _resume(brain, stage, dt)

    def begin(self, brain: Core, stage: Stage) -> Next:
        return None if is_muted(brain) else _resume(brain, stage, None)

    def length(self, brain: Core, stage: Stage) -> float:
        run = _run_of(brain, stage)
        return inf if run is None else min(run.seconds, run.timeout)

    def time_up(self, brain: Core, stage: Stage) -> Next:
        run = pending_of(brain)[stage]
        return _end_await(brain, stage, Ends(SUCCEED if run.seconds <= run.timeout else TIMED_OUT))

    def may_hear(self, event: object) -> bool:
        return True

    def events_awaited(self, brain: Core, stage: Stage) -> tuple[object, ...]:
        run = _restarted(brain, stage)
        return () if run is None else run.step.on

    def hears(self, brain: Core, stage: Stage, event: object) -> bool:
        run = _restarted(brain, stage)
        return run is not None and run.step.hears(brain, stage, event)

    def hear(self, brain: Core, stage: Stage, event: object) -> Next:
        run = pending_of(brain)[stage]
        if run.fail_if is not None and run.fail_if.holds_without_sampling(brain):
            return _end_await(brain, stage, Ends(failure_by(run.step.fail_if)))
        return _end_await(brain, stage, Ends(SUCCEED, (as_named(run.step.on, event),)))

    def prospect(self, stage: Stage, outlook: Outlook) -> Prospect:
        return Prospect(EITHER, outlook.of_hooks(stage.node).evident)  # A wait may always fail.

    def awaited(self, brain: Core, stage: Stage) -> Awaited | None:
        if (run := _run_of(brain, stage)) is None or run.coroutine is None:
            return None
        conditions = tuple(each for each in (run.step.until, run.step.fail_if) if each is not None)
        return Awaited(stage.node, run.place, run.step.on, conditions)


def _run_of(brain: Core, stage: Stage) -> Run | None:
    return pending_of(brain).get(stage)


def _restarted(brain: Core, stage: Stage, dt: float = 0.0) -> Run | None:
    """Return the stage's run, first taking one that a restore has cut off to its first await.

    That happens when a tick or an event first looks at the script, as of `dt` ago. No state may
    change just then, so if the script ends instead of awaiting, its next tick takes that up.
    """
    run = _run_of(brain, stage)
    if run is None or run.coroutine is not None or run.early_end is not None or is_muted(brain):
        return run
    now, paused = time_of(brain), task_memory(brain).paused
    move_clock(brain, now - dt)
    if stage in paused:
        paused[stage] = 0.0
    else:
        restart_clock(brain, stage)
    try:
        run.coroutine = instance_of(brain, stage.node).run(context_of(brain))
        _start_waiting(brain, stage, run, run.advance(None, None))
    except Exception as end:
        run.step, run.early_end = NEXT_TICK, end
    finally:
        move_clock(brain, now)
    return run


def _end_of_wait(brain: Core, stage: Stage, run: Run, dt: float) -> Ends | None:
    if run.fail_if is not None and run.fail_if.holds(brain, dt):
        return Ends(failure_by(run.step.fail_if))
    if run.until is not None and run.until.holds(brain, dt):
        return Ends(SUCCEED)
    if run.future is None and run.step.future is not None:  # Its guard held when the wait began.
        run.future = run.step.ask_for_future(brain, stage.node)
    return None if run.future is None else end_of_future(run.future, stage.node)


def _end_await(brain: Core, stage: Stage, ends: Ends) -> Next:
    """End the await at which the script stands, and let the script go on."""
    run, agenda = pending_of(brain)[stage], agenda_of(brain)
    agenda.take(stage.span)
    agenda.visit((run, run.place), time_of(brain) - time_spent(brain, stage))
    if run.future is not None and run.future.done():
        run.future = None
    _stop_waiting(brain, stage, run)
    try:
        run.step.run_do_or_otherwise(brain, stage.node, ends)
    except Exception as error:
        return _resume(brain, stage, None, error)
    if ends.outcome is TIMED_OUT:
        return _resume(brain, stage, None, WaitTimeoutError("the wait timed out"))
    if isinstance(ends.outcome, Fail):
        return Ends(ends.outcome)
    return _resume(brain, stage, ends.value[0] if ends.value else None)


def _resume(brain: Core, stage: Stage, value: object, error: Exception | None = None) -> Next:
    """Run the script's own code up to its next await, or to its end."""
    pending = pending_of(brain)
    try:
        if stage not in pending:
            pending[stage] = Run(instance_of(brain, stage.node).run(context_of(brain)))
        run = pending[stage]
        try:
            awaited = run.advance(value, error)
        except StopIteration as stop:
            run.check_awaited()
            returned = stop.value
        except WaitTimeoutError:
            returned = TIMED_OUT
        else:
            restart_clock(brain, stage)
            _start_waiting(brain, stage, run, awaited)
            if run.step.on:
                offer_to_new_wait(brain, stage.node, run.step.on)
            return _going_on(brain, stage, run)
    except BaseException as raised:
        raise _fail_script(brain, stage, raised) from raised.__cause__
    try:
        following = _returned(brain, stage, returned)
    except BaseException as raised:
        if pending.get(stage) is not run:  # Its command has left it, and a hook of that has raised.
            raise
        raise _fail_script(brain, stage, raised) from raised.__cause__
    pending.pop(stage, None)
    return following


def _going_on(brain: Core, stage: Stage, run: Run) -> Next:
    """Return CONTINUE if a new await gets the rest of the tick. A repeated one is a new round."""
    agenda, now, left = agenda_of(brain), time_of(brain), time_left_in_tick(brain, stage)
    if run.step is NEXT_TICK:
        return CONTINUE if left else None
    last = agenda.visit((run, run.place), now)
    if last is None or agenda.by_event:
        return CONTINUE
    if took_time(last, now, left) and agenda.count_round(stage) < MAX_ROUNDS:
        return CONTINUE
    restart_clock(brain, stage, after=left)
    return None


def _returned(brain: Core, stage: Stage, result: object) -> Next:
    if result is None or isinstance(result, Succeed | Fail):
        return Ends(result or SUCCEED)
    if not isinstance(result, Go | Pop):
        raise DefinitionError(
            f"run returned {label(result)}. Return None, Succeed(), Fail(), Go() or Pop()."
        )
    # A timer may have set this moment, so the states that are exited get their time up to it.
    agenda = agenda_of(brain)
    agenda.pays_updates = True
    try:
        has_left = obey(brain, stage.node, result)
    finally:
        agenda.pays_updates = False
    return None if has_left else Ends(Fail(f"its {label(result)} was refused"))


def _fail_script(brain: Core, stage: Stage, error: BaseException) -> BaseException:
    """Fail a script whose coroutine has raised, and return the error to raise."""
    if (
        isinstance(error, RuntimeError)
        and "event loop" in str(error)
        and not isinstance(error, UsageError)
    ):
        cause, error = error, UsageError(f"a script used asyncio ({error}). {_CANNOT_DRIVE}")
        error.__cause__ = cause
    blame(error, brain, stage.node, "its script")
    if (run := pending_of(brain).pop(stage, None)) is not None:
        with suppress(Exception):
            ScriptForm().give_up(brain, stage, run)
    end_in_place(brain, stage, Ends(Fail(f"it raised {described(error)}"), closed=True))
    return error


def _start_waiting(brain: Core, stage: Stage, run: Run, step: object) -> None:
    node = stage.node
    run.check_awaited()
    if not isinstance(step, StepForm):
        raise UsageError(f"a script awaited something that gave {label(step)}. {_CANNOT_DRIVE}")
    run.step, run.place = step, _place_of(run.coroutine)
    if step is NEXT_TICK:
        return
    run.seconds, run.timeout = (
        inf if each is None else read_duration(brain, each, node)
        for each in (step.seconds, step.timeout)
    )
    run.fail_if, run.until = (
        None if each is None else AwaitedCondition(brain, node, each)
        for each in (step.fail_if, step.until)
    )
    if step.future is not None and not (run.fail_if and run.fail_if.holds_without_sampling(brain)):
        run.future = step.ask_for_future(brain, node)


def _stop_waiting(brain: Core, stage: Stage, run: Run) -> None:
    task_memory(brain).events.forget_those_for(stage)  # One for this await is not for the next.
    future, run.future, run.fail_if, run.until = run.future, None, None, None
    run.seconds = run.timeout = inf
    if future is not None:
        future.cancel()


def _place_of(coroutine: Any) -> object:
    """Return a key for where a coroutine stands, through all the async functions that it is in."""
    places = []
    while (frame := getattr(coroutine, "cr_frame", None)) is not None:
        places.append((frame.f_lineno, frame.f_lasti))
        coroutine = coroutine.cr_await
    return tuple(places)
