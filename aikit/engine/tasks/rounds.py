"""`loop`, `repeat` and `retry`: a task run again and again."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from attrs import frozen

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Stage, TaskMove
from aikit.common.clock import earliest
from aikit.engine.core import Core, Progress
from aikit.engine.tasks.base import (
    NO_TOKEN,
    Ended,
    Foresight,
    Onward,
    TaskKind,
    outwards,
    progress_of,
)
from aikit.engine.tasks.driver import apply, cause_of, mark, move_of, report

if TYPE_CHECKING:
    from aikit.engine.hotpath import LaneWriter


@frozen(eq=False)
class LoopKind(TaskKind):
    name = "loop"
    wraps = True
    goes_on_after: ClassVar[tuple[bool, ...]] = (True, False)  # success and failure

    times: int | None = None

    def options_text(self) -> list[str]:
        return [self.name if self.times is None else f"{self.name} {self.times} times"]

    def keeps_progress(self) -> bool:
        return True

    def write(self, lane: LaneWriter, stage: Stage, part: Configuration) -> None:
        lane.source.line(f"{lane.progress(stage)}.used += dt")

    def inner_ended(
        self, brain: Core, stage: Stage, ended: Ended, *, again: bool
    ) -> Ended | Stage | None:
        progress = progress_of(brain, stage)
        is_last = self.times is not None and progress.rounds + 1 >= self.times
        if is_last or ended.succeeded not in self.goes_on_after:
            return outwards(ended, stage)

        at_once = again and (ended.by_event or is_ticked_at_once(progress, ended.left))
        if not at_once:
            brain._now += ended.left  # that time is lost, so no timer of the new round may count it
        try:
            if not apply(brain, _new_round(brain, stage, ended.succeeded), ended):
                # This counts as a round that failed at once. The next tick takes that up.
                ended.outcome, ended.origin, at_once = NO_TOKEN, None, False
                report(brain, ended)
                mark(brain, ended)
        finally:
            if ended.applied:
                progress.rounds += self.times is not None
                progress.used = ended.left if at_once else 0.0
        return stage.inner if at_once else None

    def foresee(self, brain: Core, stage: Stage, inner: Stage, succeeded: bool) -> Foresight:
        if succeeded not in self.goes_on_after:
            return "ends"
        return "depends" if self.times else Onward(_new_round(brain, stage, succeeded), None)


class RepeatKind(LoopKind):
    name = "repeat"
    goes_on_after = (True,)


class RetryKind(LoopKind):
    name = "retry"
    goes_on_after = (False,)


def is_ticked_at_once(progress: Progress, left: float) -> bool:
    """Whether time is left for a new round, and the last one took some."""
    return 0 < left < earliest(progress.used)


def _new_round(brain: Core, stage: Stage, succeeded: bool) -> TaskMove:
    return move_of(brain, "round", stage, cause_of(stage.node, succeeded))
