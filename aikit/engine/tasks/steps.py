"""`step` and `wait`: a member with a time, a condition, an event or a future that ends it."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import TYPE_CHECKING, Any

from attrs import frozen

from aikit.chart.configuration import Configuration
from aikit.chart.matching import matches
from aikit.chart.nodes import Node, Stage
from aikit.chart.stages import StageReader
from aikit.common.clock import earliest
from aikit.conditions.durations import Amount, amount_text
from aikit.conditions.readings import described
from aikit.conditions.tree import Expr
from aikit.engine.core import Core, Progress, ask
from aikit.engine.hooks import refuse_result
from aikit.engine.tasks.base import SUCCEED, Ended, Result, TaskKind, progress_of
from aikit.engine.tasks.driver import tick_from
from aikit.engine.timers import length_of
from aikit.errors import WrongTypeError, warn
from aikit.reflection.signatures import name_of, refuse_coroutine
from aikit.states import Fail, Succeed, label

if TYPE_CHECKING:
    from aikit.engine.hotpath import LaneWriter

TIMED_OUT = Fail("it timed out")


@frozen(eq=False, kw_only=True)
class StepKind(TaskKind):
    name = "step"
    wraps = True

    seconds: Amount | None = None
    until: Expr[Any] | None = None
    on: tuple[object, ...] = ()
    where: Callable[[Any, Any], object] | None = None
    future: Callable[[Any], Any] | None = None
    do: Callable[..., object] | None = None
    do_takes_value: bool = False
    timeout: Amount | None = None
    fail_if: Expr[Any] | None = None

    def place(self, reader: StageReader) -> None:
        for name, cond in (("fail_if", self.fail_if), ("until", self.until)):
            if cond is not None:
                reader.add_site(name, cond, polled=True)
        for name, length in (("seconds", self.seconds), ("timeout", self.timeout)):
            if length is not None:
                reader.add_timer(name, length)

    def events(self) -> tuple[object, ...]:
        return self.on

    def options_text(self) -> list[str]:
        phrases = [
            self.seconds is not None and f"for {amount_text(self.seconds)}",
            self.until is not None and f"until {self.until}",
            self.on and f"on {' or '.join(map(label, self.on))}",
            self.future is not None and f"awaits {name_of(self.future)}",
            self.timeout is not None and f"timeout {amount_text(self.timeout)}",
            self.fail_if is not None and f"fails if {self.fail_if}",
            self.do is not None and f"/ {name_of(self.do)}",
        ]
        return [each for each in phrases if isinstance(each, str)]

    def keeps_progress(self) -> bool:
        return bool(self.on) or any(
            e is not None for e in (self.seconds, self.timeout, self.future)
        )

    def open(self, brain: Core, stage: Stage) -> None:
        progress = progress_of(brain, stage)
        if stage.timers:
            progress.due = earliest(min(_lengths(brain, stage)))
        if self.future is not None and not brain._config.runtime.muted:
            progress.pending = self.ask_for_future(brain, stage.node)

    def close(self, brain: Core, stage: Stage, progress: Progress) -> None:
        future, progress.pending = progress.pending, None
        if future is not None:
            ask(brain, stage.node, "cancelling its future", future.cancel)

    def write(self, lane: LaneWriter, stage: Stage, part: Configuration) -> None:
        source, bind = lane.source, lane.source.bind
        if stage.timers:
            source.line(f"progress = {lane.progress(stage)}")
            with source.block("if (used := progress.used + dt) >= progress.due"):
                lane.follow_up(f"{bind(run_out)}(brain, {bind(stage, 'stage')}, dt)")
        self.write_checks(lane, stage)
        if stage.timers:
            source.line("progress.used = used")

    def write_checks(self, lane: LaneWriter, stage: Stage) -> None:
        source, bind = lane.source, lane.source.bind
        for site in stage.sites.values():
            lane.sample(site.samplings)
        for option, site in stage.sites.items():
            outcome = SUCCEED if option == "until" else self.fail_if_outcome()
            with source.block(f"if {lane.test(site)}", site):
                lane.end(stage, bind(outcome, "outcome"), succeeded=option == "until")
        if self.future is not None and not lane.muted:
            polled = f"{bind(poll_future)}(brain, {bind(stage, 'stage')}, dt)"
            lane.follow_up(polled, if_any=True)

    def ends_quietly(self) -> bool:
        return self.do is None and self.future is None

    def finish(self, brain: Core, stage: Stage, ended: Ended) -> None:
        if brain._config.runtime.muted:
            return
        if self.future is not None:
            self.close(brain, stage, progress_of(brain, stage))
        if self.do is not None and isinstance(ended.outcome, Succeed):
            self.run_do(brain, stage.node, ended.value)

    def may_hear(self, event: object) -> bool:
        return matches(self.on, event)

    def hears(self, brain: Core, stage: Stage, event: object) -> bool:
        if self.where is None or not matches(self.on, event):
            return matches(self.on, event)
        answer = ask(brain, stage.node, "`where` of its step", self.where, brain._ctx, event)
        return bool(refuse_coroutine(answer, "where"))

    def hear(self, brain: Core, stage: Stage, event: object) -> Result:
        return Ended(stage, SUCCEED, 0.0, value=(event,))

    def time_left(self, brain: Core, stage: Stage) -> float | None:
        length = min(_lengths(brain, stage))
        return None if length == inf else max(length - progress_of(brain, stage).used, 0.0)

    # A script's `wait` is a step too, and shares the rest.

    def fail_if_outcome(self) -> Fail:
        return Fail(f"{self.fail_if} held")

    def run_do(self, brain: Core, node: Node, value: tuple[object, ...]) -> None:
        if self.do is not None and (value or not (self.on or self.future)):
            given = value if self.do_takes_value else ()
            refuse_result(ask(brain, node, "`do` of its step", self.do, brain._ctx, *given), "do")

    def ask_for_future(self, brain: Core, node: Node) -> Any:
        assert self.future is not None
        return ask(brain, node, "`future` of its step", _checked_future, self.future, brain._ctx)


def spend(used: float, dt: float, length: float) -> tuple[float, float] | None:
    """If `dt` completes `length`: the part of it that lies inside, and the overshoot."""
    if used + dt < earliest(length):
        return None
    if earliest(used + dt) <= length:  # what is over is only rounding
        return dt, 0.0
    inside = max(length - used, 0.0)
    return inside, dt - inside


def run_out(brain: Core, stage: Stage, dt: float) -> Result:
    """Tick a step whose time may end within `dt`."""
    progress, (seconds, timeout) = progress_of(brain, stage), _lengths(brain, stage)
    length = min(seconds, timeout)
    progress.due, shares = earliest(length), spend(progress.used, dt, length)
    inside, overshoot = shares or (dt, 0.0)
    now, kind = brain._now, stage.kind
    assert isinstance(kind, StepKind)
    brain._now = now - overshoot
    try:
        has_checks = stage.sites or kind.future is not None
        result = tick_from(brain, stage, inside, "checks") if has_checks else None
        if result is None:
            progress.used += inside
            result = tick_from(brain, stage.inner, inside)
    finally:
        brain._now = now
    if isinstance(result, Ended):
        result.left = dt if result.left == inside else result.left + overshoot
        return result
    if shares is None or any(scope.is_above(stage.node) for scope in result or ()):
        return result
    outcome = SUCCEED if seconds <= timeout else TIMED_OUT
    return Ended(stage, outcome, overshoot, changed=result or ())


def poll_future(brain: Core, stage: Stage, dt: float) -> Ended | None:
    kind, progress = stage.kind, progress_of(brain, stage)
    assert isinstance(kind, StepKind)
    if progress.pending is None:  # after a restore or a copy
        progress.pending = kind.ask_for_future(brain, stage.node)
    found = result_of(progress.pending, brain, stage.node)
    if found is None:
        return None
    progress.pending = None
    return Ended(stage, found[0], dt, value=found[1])


def result_of(
    future: Any, brain: Core, node: Node
) -> tuple[Succeed | Fail, tuple[object, ...]] | None:
    """How a future has ended, with its result if it has one; None while it is at work."""
    if not future.done():
        return None
    try:
        return SUCCEED, (future.result(),)
    except BaseException as error:
        # asyncio's and concurrent.futures' are two classes, and importing either would be slow.
        if type(error).__name__ == "CancelledError":
            return Fail("its future was cancelled"), ()
        if not isinstance(error, Exception):
            raise
        warn(f"{node.full_path}: the step fails, because its future raised {described(error)}")
        return Fail(f"its future raised {described(error)}"), ()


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
