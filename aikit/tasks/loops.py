"""`loop`, `repeat` and `retry`: a task run again and again."""

from collections.abc import Callable, Iterator
from math import floor, inf
from numbers import Integral, Real
from typing import Any, ClassVar, TypeAlias, TypeVar

from attrs import frozen

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node, Stage
from aikit.chart.prospects import EITHER, FAILURE, NEVER, SUCCESS, Outcomes, Outlook, Prospect
from aikit.chart.stages import StageReader
from aikit.common.clock import earliest
from aikit.conditions.durations import Between, amount_text, as_value
from aikit.conditions.tree import Needs
from aikit.conditions.values import Value
from aikit.engine.core import Core, ask
from aikit.engine.tasks.endings import outcome_without_token
from aikit.engine.tasks.forms import NEW_ROUND, SUCCEED, Form, Next, notes_of
from aikit.engine.timers import draw, read_amount
from aikit.errors import DefinitionError
from aikit.states import Fail, Succeed
from aikit.tasks.task import Step, Task, whole_number, wrapping

X = TypeVar("X")

Count: TypeAlias = int | Value[Needs[X], Any] | Callable[[X], float]


def loop(task: Step[X], /) -> Task[X]:
    """Run a task again and again, however it ends. The loop goes by the task's name.

    A new round is entered as the last one ends, and gets what is left of the tick. If the last
    round took no time, the new one waits for the next tick, so a loop cannot hang.
    """
    return Task(wrapping(task, LoopForm()))


def repeat(task: Step[X], times: Count[X] | None = None) -> Task[X]:
    """Run a task again while it succeeds, for at most `times` rounds. It ends as the last does.

    `times` is a whole number, or a value, a function or a `between`, which is read at the entry.
    With 0 rounds, it succeeds at once.
    """
    return Task(wrapping(task, RepeatForm(_as_count(times, "repeat"))))


def retry(task: Step[X], times: Count[X] | None = None) -> Task[X]:
    """Run a task again while it fails, for at most `times` rounds. It ends as the last does.

    `times` is as for `repeat`. With 0 rounds, it fails at once.
    """
    return Task(wrapping(task, RetryForm(_as_count(times, "retry"))))


@frozen(eq=False)
class LoopForm(Form):
    """The form of a loop. Its notes are the `rounds` finished, and the `times` that it read."""

    name = "loop"
    wraps = True
    replayable = True
    goes_on_after: ClassVar[Outcomes] = EITHER
    without_rounds: ClassVar[Succeed | Fail] = SUCCEED

    times: int | Value[Any, Any] | None = None

    @property
    def family(self) -> str:
        return "loop"

    @property
    def decides(self) -> bool:
        return self.times is not None

    def place(self, reader: StageReader) -> None:
        reader.keep_time()  # from the start of the round, to tell whether that took any
        if self.times is not None:
            reader.keep_notes()
            reader.note_draws(self.times)

    def options_text(self) -> list[str]:
        return [self.name if self.times is None else f"{self.name} {amount_text(self.times)} times"]

    def has_gate(self) -> bool:
        return isinstance(self.times, Value) or self.times == 0

    def gate(self, brain: Core, stage: Stage) -> Succeed | Fail | None:
        times = self._read_times(brain, stage)
        if not times:
            return self.without_rounds
        notes_of(brain, stage)["times"] = times
        return None

    def after(self, brain: Core, stage: Stage, inner: Stage, succeeded: bool) -> Next:
        if succeeded not in self.goes_on_after:
            return None
        if self.times is None:
            return NEW_ROUND
        notes = notes_of(brain, stage)
        if isinstance(self.times, Value) and "times" not in notes:
            # Reading it raised at the entry, or a reload has made it computed since.
            notes["times"] = self._read_times(brain, stage)
        times = self.times if isinstance(self.times, int) else notes["times"]
        return NEW_ROUND if notes.get("rounds", 0) + 1 < times else None

    def went_on(self, brain: Core, stage: Stage, step: Node | None) -> None:
        if self.times is not None:
            notes = notes_of(brain, stage)
            notes["rounds"] = notes.get("rounds", 0) + 1

    def prospect(self, stage: Stage, outlook: Outlook) -> Prospect:
        inner = outlook.inside(stage)
        possible = inner.possible
        if outlook.may_lack_token(stage.node):
            succeeds = isinstance(outcome_without_token(stage.inner), Succeed)
            possible |= SUCCESS if succeeds else FAILURE
        if self.times is None:
            return Prospect(possible - self.goes_on_after, inner.evident - self.goes_on_after)
        if self.times == 0:
            return Prospect(self.goes_on_after, self.goes_on_after, is_timed=True)
        possible |= self.goes_on_after if self.has_gate() else NEVER
        return Prospect(possible, inner.evident, inner.is_timed)

    def progress_text(self, brain: Core, stage: Stage, part: Configuration) -> Iterator[str]:
        if self.times is not None and (rounds := notes_of(brain, stage).get("rounds")):
            yield f"round {rounds + 1}"

    def unseen_input(self) -> str:
        return "the times" if isinstance(self.times, Value) else ""

    def _read_times(self, brain: Core, stage: Stage) -> int:
        times: int = ask(brain, stage.node, f"its times `{self.times}`", _count, brain, self.times)
        return times


class RepeatForm(LoopForm):
    name = "repeat"
    goes_on_after = SUCCESS


class RetryForm(LoopForm):
    name = "retry"
    goes_on_after = FAILURE
    without_rounds = Fail("it has no rounds to try")


def _as_count(times: object, verb: str) -> int | Value[Any, Any] | None:
    place = f"{verb}(): times"
    computed = as_value(times, place)
    return computed if times is None or computed is not None else whole_number(times, place, 0)


def _count(brain: Core, times: Any) -> int:
    """Read a number of rounds. A `between` gives each whole number in its range equally often."""
    if not isinstance(times, Between):
        return _rounded_down(read_amount(brain, times), times)
    low, high = (_rounded_down(read_amount(brain, end), times) for end in (times.low, times.high))
    return min(low, high) + floor(draw(brain) * (abs(high - low) + 1))


def _rounded_down(number: object, times: object) -> int:
    if isinstance(number, bool) or not isinstance(number, Real) or not -inf < float(number) < inf:
        raise DefinitionError(f"times `{times}` is {number!r}. Make it a finite number.")
    return max(int(number), 0) if isinstance(number, Integral) else _floor(float(number))


def _floor(number: float) -> int:
    """Round down, but let a number that is short of a whole one by rounding count as that."""
    nearest = round(number)
    return max(nearest if number >= earliest(nearest) else floor(number), 0)
