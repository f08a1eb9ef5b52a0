"""How a `step` or a `wait` runs: a member with a time, a condition, an event or a future."""

from collections.abc import Callable
from math import inf
from typing import Any

from attrs import frozen

from aikit.chart.configuration import Configuration
from aikit.chart.matching import as_named, matches
from aikit.chart.nodes import Node, Stage
from aikit.chart.prospects import FAILURE, NEVER, SUCCESS, Outlook, Prospect
from aikit.chart.stages import StageReader
from aikit.conditions.durations import Amount, amount_text
from aikit.conditions.readings import described
from aikit.conditions.tree import Expr
from aikit.conditions.values import Value
from aikit.engine.changes.hooks import refuse_result
from aikit.engine.core import Core, ask, context_of, is_muted
from aikit.engine.tasks.forms import SUCCEED, Ends, Form, Lane, Next, pending_of
from aikit.engine.tasks.guards import failure_by, holds_before_entry
from aikit.engine.tasks.timing import at_start
from aikit.engine.timers import length_of
from aikit.errors import WrongTypeError, warn
from aikit.reflection.signatures import name_of, refuse_coroutine
from aikit.states import Fail, label

TIMED_OUT = Fail("it timed out")


@frozen(eq=False, kw_only=True)
class StepForm(Form):
    name = "step"
    wraps = True
    replayable = True

    seconds: Amount | None = None
    until: Expr[Any] | None = None
    on: tuple[object, ...] = ()
    where: Callable[[Any, Any], object] | None = None
    future: Callable[[Any], Any] | None = None
    do: Callable[..., object] | None = None
    do_takes_value: bool = False
    timeout: Amount | None = None
    fail_if: Expr[Any] | None = None
    otherwise: Callable[[Any], object] | None = None
    make: Callable[[Any], object] | None = None

    def place(self, reader: StageReader) -> None:
        if self.fail_if is not None:
            reader.add_guard("fail_if", self.fail_if)
        if self.until is not None:
            reader.add_site("until", self.until, polled=True)
        for name, length in (("seconds", self.seconds), ("timeout", self.timeout)):
            if length is not None:
                reader.add_timer(name, length)

    def maker(self) -> Callable[[Any], object] | None:
        return self.make

    def events(self) -> tuple[object, ...]:
        return self.on

    def options_text(self) -> list[str]:
        phrases = [
            self.make is not None and f"made by {name_of(self.make)}",
            self.seconds is not None and f"for {amount_text(self.seconds)}",
            self.until is not None and f"until {self.until}",
            self.on and f"on {' or '.join(map(label, self.on))}",
            self.future is not None and f"awaits {name_of(self.future)}",
            self.timeout is not None and f"timeout {amount_text(self.timeout)}",
            self.fail_if is not None and f"fails if {self.fail_if}",
            self.do is not None and f"/ {name_of(self.do)}",
            self.otherwise is not None and f"otherwise {name_of(self.otherwise)}",
        ]
        return [each for each in phrases if isinstance(each, str)]

    def has_gate(self) -> bool:
        return self.fail_if is not None

    def gate(self, brain: Core, stage: Stage) -> Fail | None:
        assert stage.guard is not None
        return failure_by(self.fail_if) if holds_before_entry(brain, stage.guard) else None

    def has_entry_work(self) -> bool:
        is_computed = isinstance(self.seconds, Value) or isinstance(self.timeout, Value)
        return is_computed or self.future is not None

    def open(self, brain: Core, stage: Stage) -> None:
        _lengths(brain, stage)
        if self.future is not None and not is_muted(brain):
            pending_of(brain)[stage] = self.ask_for_future(brain, stage.node)

    def has_pending(self) -> bool:
        return self.future is not None

    def give_up(self, brain: Core, stage: Stage, pending: Any) -> None:
        ask(brain, stage.node, "cancelling its future", pending.cancel)

    def write(self, lane: Lane, stage: Stage, part: Configuration) -> None:
        if stage.timers:
            lane.watch_timer(stage)
        for site in stage.sites.values():
            lane.sample(site)
        for site in stage.sites.values():
            lane.end_if(site, stage, failure_by(self.fail_if) if site is stage.guard else SUCCEED)
        if self.future is not None:
            lane.poll(stage)

    def poll(self, brain: Core, stage: Stage, dt: float) -> bool:
        pending = pending_of(brain)
        if stage not in pending:  # after a restore or a copy
            pending[stage] = self.ask_for_future(brain, stage.node)
        ends = end_of_future(pending[stage], stage.node)
        if ends is not None:
            at_start(brain, dt, stage, "end", ends)
        return ends is not None

    def length(self, brain: Core, stage: Stage) -> float:
        if self.timeout is None and type(self.seconds) is float:
            return self.seconds
        return min(_lengths(brain, stage))

    def time_up(self, brain: Core, stage: Stage) -> Next:
        if self.timeout is None:
            return Ends(SUCCEED)
        seconds, timeout = _lengths(brain, stage)
        return Ends(SUCCEED if seconds <= timeout else TIMED_OUT)

    def may_hear(self, event: object) -> bool:
        return matches(self.on, event)

    def hears(self, brain: Core, stage: Stage, event: object) -> bool:
        if self.where is None or not matches(self.on, event):
            return matches(self.on, event)
        event = as_named(self.on, event)
        answer = ask(brain, stage.node, "`where` of its step", self.where, context_of(brain), event)
        return bool(refuse_coroutine(answer, "where"))

    def hear(self, brain: Core, stage: Stage, event: object) -> Next:
        return Ends(SUCCEED, (as_named(self.on, event),))

    def has_finish(self) -> bool:
        return not (self.do is None and self.otherwise is None and self.future is None)

    def finish(self, brain: Core, stage: Stage, ends: Ends) -> None:
        if is_muted(brain):
            return
        future = None if self.future is None else pending_of(brain).pop(stage, None)
        if future is not None and not future.done():
            self.give_up(brain, stage, future)
        self.run_do_or_otherwise(brain, stage.node, ends)

    def prospect(self, stage: Stage, outlook: Outlook) -> Prospect:
        inner = outlook.inside(stage)
        succeeds = self.on or any(e is not None for e in (self.seconds, self.until, self.future))
        fails = any(e is not None for e in (self.timeout, self.fail_if, self.future))
        ends = (SUCCESS if succeeds else NEVER) | (FAILURE if fails else NEVER)
        possible = inner.possible | ends | (NEVER if self.make is None else FAILURE)
        return Prospect(possible, inner.evident | ends, inner.is_timed or bool(stage.timers))

    def can_cut_short(self) -> bool:
        ends = self.seconds, self.until, self.future, self.timeout, self.fail_if
        return bool(self.on) or any(each is not None for each in ends)

    def waiting_text(self) -> str:
        return "" if self.future is None else "its future"

    # A script's `wait` is a step too, and shares the rest.

    def run_do_or_otherwise(self, brain: Core, node: Node, ends: Ends) -> None:
        ctx = context_of(brain)
        if isinstance(ends.outcome, Fail):
            if self.otherwise is not None:
                result = ask(brain, node, "`otherwise` of its step", self.otherwise, ctx)
                refuse_result(result, "otherwise")
        elif self.do is not None and (ends.value or not (self.on or self.future)):
            given = ends.value if self.do_takes_value else ()
            refuse_result(ask(brain, node, "`do` of its step", self.do, ctx, *given), "do")

    def ask_for_future(self, brain: Core, node: Node) -> Any:
        assert self.future is not None
        ctx = context_of(brain)
        return ask(brain, node, "`future` of its step", _checked_future, self.future, ctx)


def end_of_future(future: Any, node: Node) -> Ends | None:
    """Return how a future has ended, with its result if it has one; None while it is running."""
    if not future.done():
        return None
    try:
        return Ends(SUCCEED, (future.result(),))
    except BaseException as error:
        # asyncio's and concurrent.futures' are two classes, and importing either would be slow.
        if type(error).__name__ == "CancelledError":
            return Ends(Fail("its future was cancelled"))
        if not isinstance(error, Exception):
            raise
        warn(f"{node.full_path}: the step fails, because its future raised {described(error)}")
        return Ends(Fail(f"its future raised {described(error)}"))


def _lengths(brain: Core, stage: Stage) -> tuple[float, float]:
    """The step's seconds and its timeout, each infinite if it has none."""
    seconds, timeout = stage.timers.get("seconds"), stage.timers.get("timeout")
    return (
        length_of(brain, seconds) if seconds else inf,
        length_of(brain, timeout) if timeout else inf,
    )


def _checked_future(function: Callable[[Any], Any], ctx: object) -> Any:
    future = refuse_coroutine(function(ctx), "future")
    if not all(callable(getattr(future, name, None)) for name in ("done", "result", "cancel")):
        raise WrongTypeError(
            f"future gave {label(future)}. Make it return something with done(), result() and "
            "cancel(), as executor.submit() and asyncio.create_task() do."
        )
    return future
