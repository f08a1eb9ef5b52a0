"""What every kind of task must say about itself, and what they say it with."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeAlias

from attrs import define, frozen

from aikit.chart.kinds import Kind
from aikit.chart.nodes import Node, Stage, TaskMove
from aikit.engine.core import Changed, Core, Progress, task_memory
from aikit.states import Fail, Succeed

if TYPE_CHECKING:
    from aikit.chart.configuration import Configuration
    from aikit.engine.hotpath import LaneWriter

SUCCEED = Succeed()
NO_TOKEN = Fail("no token or item is free")


@define
class Ended:
    """An end on its way outwards, until it reaches a stage that carries on."""

    stage: Stage
    outcome: Succeed | Fail
    left: float  # of the time that the stage was given in this tick
    origin: Node | None = None  # the step at which it began, if that is not the stage's node
    value: tuple[object, ...] = ()  # the event or the future's result, if one of these ended it
    changed: tuple[Node, ...] = ()  # what else the tick has changed so far
    by_event: bool = False  # whether it came between ticks
    closed: bool = False  # whether its stage has been told
    applied: bool = False  # whether a change has been made for it

    @property
    def succeeded(self) -> bool:
        return isinstance(self.outcome, Succeed)


@frozen
class Onward:
    """The move with which a task goes on, and the step to tick then. A new round has none."""

    move: TaskMove
    step: Stage | None


# What a task will do when what lies inside it has ended.
Foresight: TypeAlias = Onward | Literal["ends", "depends"]
# What ticking a part of a task gives.
Result: TypeAlias = "Ended | Changed"


class TaskKind(Kind):
    """One kind of task. The methods here describe one that does nothing of its own."""

    is_task = True

    def open(self, brain: Core, stage: Stage) -> None:
        """The stage is entered. Its `Progress` is there, and the node's `enter` hook has run."""

    def close(self, brain: Core, stage: Stage, progress: Progress) -> None:
        """The stage is exited or restored, so whatever it has pending must be given up."""

    def pause(self, brain: Core, stage: Stage) -> None:
        """The stage is suspended."""

    def keeps_progress(self) -> bool:
        """Whether it needs a `Progress`, and to be opened and closed."""
        return False

    def write(self, lane: LaneWriter, stage: Stage, part: Configuration) -> None:
        """Write its share of a tick, which comes before that of whatever lies inside it."""

    def write_checks(self, lane: LaneWriter, stage: Stage) -> None:
        """Write the part of that share which may end it before anything inside is ticked."""

    def begin(self, brain: Core, stage: Stage, dt: float) -> Ended | Stage | Changed:
        """Do what takes no time, if it has nothing inside it. A stage is the step to tick next."""
        return None

    def inner_ended(
        self, brain: Core, stage: Stage, ended: Ended, *, again: bool
    ) -> Ended | Stage | None:
        """What lay inside has ended. Return this stage's own end, or the stage to tick next.

        `again` is whether a new round may be ticked at once.
        """
        return outwards(ended, stage)

    def foresee(self, brain: Core, stage: Stage, inner: Stage, succeeded: bool) -> Foresight:
        """What `inner_ended` will do, as far as the chart alone decides that."""
        return "ends"

    def ends_quietly(self) -> bool:
        """Whether `finish` has nothing to do."""
        return True

    def finish(self, brain: Core, stage: Stage, ended: Ended) -> None:
        """The stage itself has ended. Its node has not exited yet."""

    def may_hear(self, event: object) -> bool:
        """Whether any event of this class or name could be for it."""
        return False

    def hears(self, brain: Core, stage: Stage, event: object) -> bool:
        """Whether it is waiting for this event now."""
        return False

    def hear(self, brain: Core, stage: Stage, event: object) -> Result:
        """Take an event that it is waiting for."""
        return None

    def time_left(self, brain: Core, stage: Stage) -> float | None:
        """How much more time it must be given until a timer of its own runs out."""
        return None


_PLAIN = TaskKind()


def task_of(stage: Stage) -> TaskKind:
    """The stage's kind, or for a plain state or machine, one that adds nothing."""
    return stage.kind if isinstance(stage.kind, TaskKind) else _PLAIN


def outwards(ended: Ended, stage: Stage) -> Ended:
    """Make an end that of the next stage out."""
    ended.origin = ended.origin or ended.stage.node
    ended.stage, ended.closed, ended.value = stage, False, ()
    return ended


def progress_of(brain: Core, stage: Stage) -> Progress:
    return task_memory(brain).progress[stage]


def forget_events(brain: Core, stage: Stage) -> None:
    if events := task_memory(brain).events:
        events[:] = [each for each in events if each.stage is not stage]


def open_stage(stage: Stage, brain: Core, node: Node) -> None:
    task_memory(brain).progress[stage] = Progress()
    task_of(stage).open(brain, stage)


def close_stage(stage: Stage, brain: Core, node: Node) -> None:
    kept = task_memory(brain)
    for timer in stage.timers.values() if brain._memory and brain._memory.drawn else ():
        brain._memory.drawn.pop(timer, None)  # type: ignore[union-attr]
    if kept.events:
        forget_events(brain, stage)
    progress = kept.progress.pop(stage, None)
    if progress is not None and progress.pending is not None:
        task_of(stage).close(brain, stage, progress)
