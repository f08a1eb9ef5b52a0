"""Reading a brain's raw trace: what it was asked, what it tried, and what came of it."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TypeAlias

from attrs import Factory, define, evolve, frozen

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Move, Node, Sampler, Site
from aikit.chart.routes import Obstacle
from aikit.conditions.explanation import Explanation
from aikit.conditions.readings import recalled
from aikit.conditions.showing import show
from aikit.debug.explain.standing import failure_text, refusal_text, score_text
from aikit.engine.tooling import (
    Acted,
    Failure,
    Fired,
    Ignored,
    Kept,
    Picked,
    Reacted,
    Refusal,
    StageEnded,
    TraceRecord,
    TurnBegan,
    TurnEnded,
    chart_in,
    unpack,
)
from aikit.states import Fail

# What a brain did in one frame, with the values taken out. Most frames have the pattern of many
# others. It holds a `Mark` or a `Configuration` where each step begins, readings, and records.
Pattern: TypeAlias = tuple[object, ...]
SLOT = object()  # where a value of a reading was
_WITHOUT_VALUES = Fired, Refusal, Failure, Ignored, Kept, Reacted, TurnBegan, TurnEnded


@frozen(cache_hash=True)
class Mark:
    """The start of any step but a tick, which is marked by the configuration that it began in.

    That of an event takes one value: the event's text.
    """

    # "event", "spawned", "restored", "reloaded" or the kind of a `Noted`. If the frame begins with
    # no step, it is "idle" in a tick's frame, and "between" in any other.
    kind: str
    config: Configuration
    listeners: frozenset[Move] | None = None  # for an event, the moves that name it


@frozen
class Pick:
    """A `Picked` without its numbers. It takes a text for each option, and then any summary."""

    choice: Node
    chosen: Node | None
    outs: tuple[str, ...]
    is_draw: bool = False  # whether chance decided it
    has_summary: bool = False


@frozen
class StepFailed:
    """A failure, where it begins. It takes one value: the text that tells of it."""

    node: Node


@frozen
class ActionTried:
    """An `Acted` without its texts. It takes that of the action, and then that of any refusal."""

    node: Node
    is_refused: bool


@frozen
class TurnAction:
    """What a state handed to `perform`. `refusal` is "" if that performed it."""

    node: Node
    text: str
    refusal: str


@frozen
class Scores:
    pick: Pick
    texts: tuple[str, ...]
    summary: str = ""


def parted(record: TraceRecord) -> tuple[object, tuple[object, ...]] | None:
    """A record as it goes into a pattern, with its values; None for one that tells nothing new."""
    if isinstance(record, Refusal) and record.obstacle is Obstacle.COOLDOWN:
        return evolve(record, detail=None), (float(record.detail),)
    if isinstance(record, Picked):
        outs = tuple([each.out for each in record.options])
        is_draw = any(each.odds is not None for each in record.options)
        pick = Pick(record.choice, record.chosen, outs, is_draw, bool(record.summary))
        return pick, (*map(score_text, record.options), *[record.summary] * pick.has_summary)
    if isinstance(record, Acted):
        texts = [show(record.action)]
        if record.refusal is not None:
            texts.append(refusal_text(record.refusal.reason))
        return ActionTried(record.node, record.refusal is not None), tuple(texts)
    if isinstance(record, StageEnded):
        node, outcome = record.stage.node, record.outcome
        if isinstance(outcome, Fail) and record.origin is node:
            return StepFailed(node), (failure_text("", outcome.reason),)
    return (record, ()) if isinstance(record, _WITHOUT_VALUES) else None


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
class BrainCall:
    """A tick, an event or a call, with all that it set off."""

    kind: str
    config: Configuration
    listeners: frozenset[Move] | None = None
    text: str = ""  # of the event
    is_ignored: bool = False  # whether it is an event that nothing took
    is_turn: bool = False
    spent_in: Configuration | None = None  # of a turn that ended with it
    attempts: list[Attempt] = Factory(list)
    happened: list[Fired | Failure] = Factory(list)
    kept: list[Kept] = Factory(list)
    reactions: list[Move] = Factory(list)
    picks: list[Scores] = Factory(list)
    # Each step that failed, with the text of that, by how much had `happened` before.
    failures: dict[int, list[tuple[Node, str]]] = Factory(dict)
    actions: dict[int, list[TurnAction]] = Factory(dict)  # by the same count
    checks: dict[Site, Explanation] = Factory(dict)  # what the conditions of tasks last saw

    @property
    def changes(self) -> list[Fired]:
        return [each for each in self.happened if isinstance(each, Fired)]

    @property
    def configs(self) -> list[Configuration]:
        return [self.config, *(each.after for each in self.changes)]


@define
class Activity:
    """What one brain did in one frame: at least one step."""

    steps: list[BrainCall]

    @property
    def after(self) -> Configuration:
        return self.steps[-1].configs[-1]

    @cached_property
    def configs(self) -> list[Configuration]:
        """Those of the last chart that it ran on, since a reload may come in between."""
        root = self.after.node
        seen = (config for step in self.steps for config in step.configs)
        return list(dict.fromkeys(c for c in seen if c.node is root and c.running))

    @cached_property
    def turns(self) -> list[Configuration]:
        """Where each of its turns was spent."""
        return [step.spent_in for step in self.steps if step.spent_in]

    @cached_property
    def present(self) -> dict[Node, None]:
        """The states that were active at any point, be they awake or suspended."""
        return {part.node: None for config in self.configs for part, _ in config.walk()}

    @cached_property
    def changes(self) -> list[Fired]:
        return [each for step in self.steps for each in step.changes]

    @cached_property
    def attempts(self) -> dict[Move, list[tuple[int, Attempt]]]:
        """Each move's attempts, with their places among all."""
        found: dict[Move, list[tuple[int, Attempt]]] = {}
        for at, attempt in enumerate(each for step in self.steps for each in step.attempts):
            found.setdefault(attempt.move, []).append((at, attempt))
        return found

    @cached_property
    def actions(self) -> list[TurnAction]:
        return [each for step in self.steps for some in step.actions.values() for each in some]

    @cached_property
    def picks(self) -> list[Scores]:
        return [each for step in self.steps for each in step.picks]

    @cached_property
    def checks(self) -> dict[Site, Explanation]:
        return {site: each for step in self.steps for site, each in step.checks.items()}

    def as_ticked(self) -> "Activity":
        """Only the steps on the chart that the tick ran, though a reload may have followed it."""
        root = next((s.config.node for s in self.steps if s.kind == "tick"), self.after.node)
        return Activity([step for step in self.steps if step.config.node is root])


def read(pattern: Iterable[object], values: Sequence[object]) -> Activity:
    """Decode one frame. No user code runs, but for the texts of conditions."""
    return _Reader(pattern, values).read()


class _Reader:
    def __init__(self, pattern: Iterable[object], values: Sequence[object]) -> None:
        self._pattern, self._values = pattern, iter(values)
        self._steps: list[BrainCall] = []
        self._open: dict[Move, Attempt] = {}  # those that held, and await their outcome
        self._sampled: dict[Sampler, tuple[Explanation, ...]] = {}

    def read(self) -> Activity:
        for entry in self._pattern:
            if isinstance(entry, Configuration):
                self._begin(BrainCall("tick", entry))
            elif isinstance(entry, Mark):
                text = "" if entry.listeners is None else str(next(self._values))
                self._begin(BrainCall(entry.kind, entry.config, entry.listeners, text))
            elif isinstance(entry, tuple):
                reading = tuple([next(self._values) if each is SLOT else each for each in entry])
                for checked in unpack(chart_in(self._steps[-1].config), reading, self._last_sample):
                    self._evaluation(checked.site, checked.explanations)
            elif isinstance(entry, Refusal | Fired):
                self._outcome(entry)
            elif isinstance(entry, Failure):
                self._failure(entry)
            else:
                self._remark(self._steps[-1], entry)
        return Activity(self._steps)

    def _remark(self, step: BrainCall, entry: object) -> None:
        if isinstance(entry, Ignored):
            step.is_ignored = True
        elif isinstance(entry, TurnBegan):
            step.is_turn = True
        elif isinstance(entry, TurnEnded):
            step.spent_in = entry.spent_in
        elif isinstance(entry, Kept):
            step.kept.append(entry)
        elif isinstance(entry, Reacted):
            step.reactions.append(entry.move)
        elif isinstance(entry, Pick):
            texts = tuple([str(next(self._values)) for _ in entry.outs])
            summary = str(next(self._values)) if entry.has_summary else ""
            step.picks.append(Scores(entry, texts, summary))
        elif isinstance(entry, ActionTried):
            text = str(next(self._values))
            action = TurnAction(
                entry.node, text, str(next(self._values)) if entry.is_refused else ""
            )
            step.actions.setdefault(len(step.happened), []).append(action)
        elif isinstance(entry, StepFailed):
            # A step and the loops around it fail as one.
            found = step.failures.setdefault(len(step.happened), [])
            text = str(next(self._values))
            found += [] if found and found[-1][0] is entry.node else [(entry.node, text)]

    def _begin(self, step: BrainCall) -> None:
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
        elif explanations:
            self._steps[-1].checks[site] = explanations[0]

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
            outcome = evolve(outcome, detail=recalled(next(self._values)))
        if move in self._open:
            self._open.pop(move).outcome = outcome
        else:
            step.attempts.append(Attempt(move, None, outcome))
