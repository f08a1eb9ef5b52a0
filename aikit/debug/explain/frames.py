"""Reading a brain's raw trace: what it was asked, what it tried, and what came of it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from attrs import Factory, define, frozen

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Move, Sampler
from aikit.chart.routes import Obstacle
from aikit.conditions.explanation import Explanation
from aikit.conditions.readings import Shown
from aikit.conditions.timed import After, HeldFor, Latch
from aikit.conditions.tree import Expr, explain_by
from aikit.conditions.values import Compare, Truthy, Value
from aikit.engine.core import Failure, Fired, Refusal

# One frame of a trace with its values taken out. Most frames have the pattern of many others.
Pattern: TypeAlias = tuple[object, ...]
_SLOT = object()
_VALUE_TYPES = frozenset({int, float, str, Shown})


@frozen
class Mark:
    """The start of anything in a trace but a tick, which is marked by the bare configuration.

    Either mark is followed by the frame's number, and an event's then by the event's text.
    """

    kind: str  # "event", "idle", "spawned", or a kind that `Tracer.note` is given
    config: Configuration
    event: tuple[type, object] | None = None  # its class, and its key if it is a name


@define
class Attempt:
    """One look at a rule or a command. Without an outcome, its condition settled the matter."""

    move: Move
    condition: Explanation | None = None
    outcome: Fired | Refusal | Failure | None = None

    @property
    def holds(self) -> bool:
        return self.condition is None or bool(self.condition.holds)


@define
class Step:
    """A tick, an event or a call, with all that it set off."""

    kind: str
    config: Configuration
    event: tuple[type, object] | None = None
    text: str = ""
    attempts: list[Attempt] = Factory(list)
    happened: list[Fired | Failure] = Factory(list)

    @property
    def configs(self) -> list[Configuration]:
        return [self.config, *(each.after for each in self.happened if isinstance(each, Fired))]


@define
class Activity:
    """What one brain did in one frame: at least one step."""

    steps: list[Step]

    @property
    def after(self) -> Configuration:
        return self.steps[-1].configs[-1]

    @property
    def configs(self) -> list[Configuration]:
        """Those of the last chart that it ran on, since a reload may come in between."""
        root = self.after.node
        seen = (config for step in self.steps for config in step.configs)
        return list(dict.fromkeys(c for c in seen if c.node is root and c.members))

    @property
    def changes(self) -> list[Fired]:
        return [each for step in self.steps for each in step.happened if isinstance(each, Fired)]

    def as_ticked(self) -> "Activity":
        """Only the steps on the chart that the tick ran, though a reload may have followed it."""
        root = next((s.config.node for s in self.steps if s.kind == "tick"), self.after.node)
        return Activity([step for step in self.steps if step.config.node is root])


def split(trace: Iterable[Any]) -> Iterator[tuple[int, Pattern, list[Any]]]:
    """Each frame of a trace that has anything in it, as its number, its pattern and its values."""
    frame = -1
    pattern: list[object] = []
    values: list[Any] = []
    entries = iter(trace)
    for entry in entries:
        kind = type(entry)
        if kind in _VALUE_TYPES:
            values.append(entry)
            entry = _SLOT
        elif kind is Configuration or kind is Mark:
            number = next(entries)
            if number != frame:
                if pattern:
                    yield frame, tuple(pattern), values
                frame, pattern, values = number, [], []
        elif kind is Refusal and entry.obstacle is Obstacle.COOLDOWN:
            values.append(entry.detail)
            entry = Refusal(entry.move, Obstacle.COOLDOWN)
        pattern.append(entry)
    if pattern:
        yield frame, tuple(pattern), values


def read(pattern: Pattern, values: Sequence[object]) -> Activity:
    """Decode one frame. No user code runs."""
    return _Reader(pattern, values).read()


def idle(config: Configuration) -> Pattern:
    """The pattern of a frame in which a brain was left alone."""
    return (Mark("idle", config),)


def duration(time: object) -> str:
    return time if isinstance(time, Shown) else f"{time:.6g}"


class _CutShortError(Exception):
    """The trace of a condition ends early, because the condition raised."""


class _Reader:
    def __init__(self, pattern: Pattern, values: Sequence[object]) -> None:
        self._rest, self._values = list(reversed(pattern)), iter(values)
        self._steps: list[Step] = []
        self._open: dict[Move, Attempt] = {}  # those that held, and await their outcome
        self._sampled: dict[Sampler, tuple[Explanation, ...]] = {}

    def read(self) -> Activity:
        while self._rest:
            entry = self._rest.pop()
            if isinstance(entry, Configuration | Mark):
                self._begin(entry)
            elif isinstance(entry, Move | Sampler):
                self._evaluation(entry)
            elif isinstance(entry, Refusal | Fired):
                self._outcome(entry)
            elif isinstance(entry, Failure):
                self._steps[-1].happened.append(entry)
                # Something raised between the last rule's condition and its change.
                if self._open:
                    self._open.popitem()[1].outcome = entry
            elif entry is _SLOT:
                next(self._values)
        return Activity(self._steps)

    def _begin(self, mark: Configuration | Mark) -> None:
        self._open = {}
        if isinstance(mark, Configuration):
            self._steps.append(Step("tick", mark))
        else:
            text = str(self._take()) if mark.event else ""
            self._steps.append(Step(mark.kind, mark.config, mark.event, text))

    def _evaluation(self, subject: Move | Sampler) -> None:
        if self._steps[-1].kind == "tick":
            self._open = {}  # only an event chooses several rules before it fires any
        attempt = Attempt(subject) if isinstance(subject, Move) else None
        try:
            if isinstance(subject, Sampler):
                parts = subject.cond._parts()
                self._sampled[subject] = tuple([self._explain(part) for part in parts])
            elif attempt and subject.rule and subject.rule.when is not None:
                attempt.condition = self._explain(subject.rule.when)
        except _CutShortError:
            self._open = {}
        if attempt:
            self._steps[-1].attempts.append(attempt)
            if attempt.holds:
                self._open[attempt.move] = attempt

    def _outcome(self, outcome: Refusal | Fired) -> None:
        step, move = self._steps[-1], outcome.move
        if isinstance(outcome, Fired):
            step.happened.append(outcome)
        elif outcome.obstacle is Obstacle.COOLDOWN:
            outcome = Refusal(move, outcome.obstacle, next(self._values))
        if move in self._open:
            self._open.pop(move).outcome = outcome
        else:
            step.attempts.append(Attempt(move, None, outcome))

    def _explain(self, cond: Expr[Any]) -> Explanation:
        return explain_by(cond, self._term)

    def _term(self, term: Expr[Any]) -> Explanation:
        children: tuple[Explanation, ...] = ()
        if isinstance(term, Compare):
            left = self._take()
            text = term.describe(left, self._take() if isinstance(term.right, Value) else None)
        elif isinstance(term, Truthy):
            text = term.describe(self._take())
        elif isinstance(term, After):
            text = f"{term} (awake for {duration(self._take() or 0)})"
        elif isinstance(term, HeldFor):
            time = self._take()
            text = str(term) if time is None else f"{term} (held for {duration(time)})"
        else:
            text = str(term)
        if isinstance(term, HeldFor | Latch):
            samples = (
                parts for each, parts in reversed(self._sampled.items()) if each.cond is term
            )
            children = next(samples, ())
        return Explanation(bool(self._take()), text, children)

    def _take(self) -> object:
        if not self._rest or not (self._rest[-1] is _SLOT or self._rest[-1] in (True, False, None)):
            raise _CutShortError
        entry = self._rest.pop()
        return next(self._values) if entry is _SLOT else entry
