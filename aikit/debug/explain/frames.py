"""Reading a brain's raw trace: what it was asked, what it tried, and what came of it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from attrs import Factory, define, frozen

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Move, Sampler, Site
from aikit.chart.routes import Obstacle
from aikit.conditions.explanation import Explanation
from aikit.conditions.readings import recalled
from aikit.engine.tooling import Failure, Fired, Refusal, chart_in, unpack

# One frame of a trace with its values taken out. Most frames have the pattern of many others.
Pattern: TypeAlias = tuple[object, ...]
_SLOT = object()
OUTCOMES = (Fired, Refusal, Failure)  # the records that a trace keeps as they are
_VALUE_TYPES = frozenset({int, float, str})


@frozen
class Mark:
    """The start of anything in a trace but a tick, which is marked by the bare configuration.

    Either mark is followed by the frame's number, and an event's then by the event's text.
    """

    kind: str  # "event", "idle", "spawned", or the kind of a `Noted`
    config: Configuration
    listeners: frozenset[Move] | None = None  # for an event, the moves that name it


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
    listeners: frozenset[Move] | None = None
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
        return list(dict.fromkeys(c for c in seen if c.node is root and c.running))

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
        if kind is tuple:
            values += [each for each in entry[2:] if type(each) in _VALUE_TYPES]
            entry = (0, entry[1], *[_SLOT if type(e) in _VALUE_TYPES else e for e in entry[2:]])
        elif kind is int:
            continue
        elif kind is str:
            values.append(entry)
            entry = _SLOT
        elif isinstance(entry, Configuration | Mark):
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


class _Reader:
    def __init__(self, pattern: Pattern, values: Sequence[object]) -> None:
        self._pattern, self._values = pattern, iter(values)
        self._steps: list[Step] = []
        self._open: dict[Move, Attempt] = {}  # those that held, and await their outcome
        self._sampled: dict[Sampler, tuple[Explanation, ...]] = {}

    def read(self) -> Activity:
        for entry in self._pattern:
            if isinstance(entry, Configuration):
                self._begin(Step("tick", entry))
            elif isinstance(entry, Mark):
                text = "" if entry.listeners is None else str(next(self._values))
                self._begin(Step(entry.kind, entry.config, entry.listeners, text))
            elif isinstance(entry, tuple):
                reading = tuple([next(self._values) if each is _SLOT else each for each in entry])
                for checked in unpack(chart_in(self._steps[-1].config), reading, self._last_sample):
                    self._evaluation(checked.site, checked.explanations)
            elif isinstance(entry, Refusal | Fired):
                self._outcome(entry)
            elif isinstance(entry, Failure):
                self._failure(entry)
        return Activity(self._steps)

    def _begin(self, step: Step) -> None:
        self._open = {}
        self._steps.append(step)

    def _last_sample(self, sampler: Sampler) -> tuple[Explanation, ...]:
        return self._sampled.get(sampler, ())

    def _evaluation(self, site: Site, explanations: tuple[Explanation, ...]) -> None:
        if self._steps[-1].kind == "tick":
            self._open = {}  # only an event chooses several rules before it fires any
        if site.sampler:
            self._sampled[site.sampler] = explanations
        elif site.move:
            attempt = Attempt(site.move, explanations[0] if explanations else None)
            self._steps[-1].attempts.append(attempt)
            if attempt.holds:
                self._open[attempt.move] = attempt

    def _failure(self, failure: Failure) -> None:
        self._steps[-1].happened.append(failure)
        if failure.site:
            self._open = {}
            self._evaluation(failure.site, ())
        # It came from a rule's condition, or from between that and the rule's change.
        if self._open:
            self._open.popitem()[1].outcome = failure

    def _outcome(self, outcome: Refusal | Fired) -> None:
        step, move = self._steps[-1], outcome.move
        if isinstance(outcome, Fired):
            step.happened.append(outcome)
        elif outcome.obstacle is Obstacle.COOLDOWN:
            outcome = Refusal(move, outcome.obstacle, recalled(next(self._values)))
        if move in self._open:
            self._open.pop(move).outcome = outcome
        else:
            step.attempts.append(Attempt(move, None, outcome))
