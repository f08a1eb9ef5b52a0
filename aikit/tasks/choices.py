"""`choice`: one of several options, by score or by weighted chance."""

from __future__ import annotations

from itertools import accumulate
from math import inf
from numbers import Real
from typing import Any, Generic, Literal, TypeVar

from attrs import evolve, frozen

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node, Stage
from aikit.chart.prospects import FAILURE, NEVER, Outlook, Prospect
from aikit.chart.stages import StageReader
from aikit.common.clock import checked_duration
from aikit.conditions.durations import Amount, Duration, amount_text, as_duration, as_value
from aikit.conditions.tree import Expr, When
from aikit.engine.changes.leases import Claims
from aikit.engine.core import Core, ask, configuration_of, is_traced, tell
from aikit.engine.tasks.forms import Ends, Enter, Form, Lane, Next, notes_of
from aikit.engine.tasks.guards import holds
from aikit.engine.tasks.moves import may_leave_step, tokens_for_step
from aikit.engine.tasks.timing import next_beat
from aikit.engine.timers import cooldown_left, draw, length_of, read_amount
from aikit.engine.trace import Appraisal, Picked, Shortage
from aikit.errors import DefinitionError
from aikit.states import Fail, label
from aikit.tasks.task import Step, Task, as_member, task_condition, whole_number, with_steps

C = TypeVar("C")
C_contra = TypeVar("C_contra", contravariant=True)

NONE_LEFT = Fail("no option is left")


class option(Generic[C_contra]):
    """One task that a `choice` may pick.

    score: a number, a value or a function of the context. With 0 or less, the option is out.
    when: a condition, without which it is out.
    cooldown: how long it is out after it has exited.

    It is also out while it cannot get a token or an item that it needs.
    """

    __slots__ = ("_task", "_terms")

    def __init__(
        self,
        task: Step[C_contra],
        score: Duration[C_contra] = 1,
        *,
        when: When[C_contra] | None = None,
        cooldown: Duration[C_contra] | None = None,
    ) -> None:
        self._task = as_member(task, "option()")
        place = f"option({label(self._task)})"
        computed = as_value(score, f"{place}: the score")
        if computed is None and not (isinstance(score, Real) and -inf < score < inf):
            raise DefinitionError(
                f"{place}: the score is {score!r}. Give a finite number, a value or a function."
            )
        self._terms = OptionTerms(
            float(score) if computed is None else computed,
            None if when is None else task_condition(when, place),
            None if cooldown is None else as_duration(cooldown, f"{place}: cooldown"),
        )

    def __repr__(self) -> str:
        return f"option({label(self._task)})"


class choice(Task[C]):
    """Pick one option, run it, and end as it does. With no option left, it fails.

    options: each is an `option(...)`, or a bare task, which has the score 1.
    by: "score" takes the highest, and the first of equals. "weight" draws in proportion.
    no_repeat: how many of the last picks are out, as long as another option is left.
    every: how often to score again while an option runs, and switch if another is better.
    margin: by how much the other must be better.

    By score, an option with no cooldown that has failed is out until another has had its chance.

    >>> snack = choice[int]("snack", option("apple", 2), option("cake", lambda hunger: hunger))
    >>> brain = snack.start(5)
    >>> brain.tick(0); brain.state
    'cake'
    """

    def __init__(
        self,
        name: str,
        *options: option[C] | Step[C],
        by: Literal["score", "weight"] = "score",
        no_repeat: int = 0,
        every: Duration[C] | None = None,
        margin: float = 0,
    ) -> None:
        place = f"choice({label(name)})"
        if by not in ("score", "weight"):
            raise DefinitionError(f"{place}: by is {by!r}. Give 'score' or 'weight'.")
        if margin and every is None:
            raise DefinitionError(
                f"{place}: a margin only counts when it scores again. Give `every` too."
            )
        given = [each if isinstance(each, option) else option(each) for each in options]
        form = ChoiceForm(
            tuple(each._terms for each in given),
            by == "weight",
            whole_number(no_repeat, f"{place}: no_repeat", 0),
            None if every is None else as_duration(every, f"{place}: every"),
            checked_duration(margin, f"{place}: margin"),
        )
        super().__init__(with_steps(name, form, [each._task for each in given], noun="options"))


@frozen(eq=False)
class OptionTerms:
    """What one option was given."""

    score: Amount
    when: Expr[Any] | None
    cooldown: Amount | None

    def text(self, word: str) -> list[str]:
        when = [] if self.when is None else [f"[{self.when}]"]
        cooldown = [] if self.cooldown is None else [f"cooldown {amount_text(self.cooldown)}"]
        return [f"{word} {amount_text(self.score)}", *when, *cooldown]


@frozen(eq=False)
class ChoiceForm(Form):
    """The form of a `choice`. Its notes are its last `picks` and its `failures`, oldest first.

    While an option runs, those are held as `earlier failures`, which do not outlive an exit. So a
    success or an interruption forgets them, and only another failure puts them back.
    """

    name = "choice"
    has_steps = True
    replayable = True
    picks = True
    lasting_notes = ("picks", "failures")

    terms: tuple[OptionTerms, ...]  # for each member, in order
    by_weight: bool
    no_repeat: int
    every: Amount | None
    margin: float

    @property
    def decides(self) -> bool:
        return bool(self.no_repeat) or not self.by_weight

    def place(self, reader: StageReader) -> None:
        for node, terms in zip(reader.stage.node.children.values(), self.terms, strict=True):
            if terms.when is not None:
                reader.add_site(node, terms.when, outlasts_rounds=True)
            if terms.cooldown is not None:
                reader.add_cooldown(node, terms.cooldown)
            reader.note_draws(None if self.by_weight else terms.score)
        if self.every is not None:
            reader.add_timer("every", self.every)
        if self.decides:
            reader.keep_notes()

    def options_text(self) -> list[str]:
        phrases = [
            f"choice by {'weight' if self.by_weight else 'score'}",
            self.no_repeat and f"no_repeat {self.no_repeat}",
            self.every is not None and f"every {amount_text(self.every)}",
            self.margin and f"margin {amount_text(self.margin)}",
        ]
        return [each for each in phrases if isinstance(each, str)]

    def write(self, lane: Lane, stage: Stage, part: Configuration) -> None:
        for site in stage.sites.values():
            lane.sample(site)
        if part.members and self.every is not None:
            lane.watch_timer(stage)

    def begin(self, brain: Core, stage: Stage) -> Next:
        if self.every is not None:
            next_beat(brain, stage, stage.timers["every"])
        chosen, claims = self._pick(brain, stage, None)
        return Ends(NONE_LEFT) if chosen is None else Enter(chosen, _cause(stage), claims)

    def length(self, brain: Core, stage: Stage) -> float:
        return inf if self.every is None else length_of(brain, stage.timers["every"])

    def ends_at_timer(self) -> bool:
        return False

    def time_up(self, brain: Core, stage: Stage) -> Next:
        """Score again, and switch if another option has become better."""
        next_beat(brain, stage, stage.timers["every"])
        self.pause(brain, stage)
        chosen, _ = self._pick(brain, stage, running := _running(brain, stage))
        if chosen is running or not may_leave_step(brain, stage, chosen, _cause(stage)):
            return None
        return Ends(NONE_LEFT) if chosen is None else Enter(chosen, _cause(stage))

    def pause(self, brain: Core, stage: Stage) -> None:
        if not self.by_weight:
            notes_of(brain, stage).pop("earlier failures", None)

    def went_on(self, brain: Core, stage: Stage, step: Node | None) -> None:
        notes = notes_of(brain, stage)
        if self.no_repeat:
            notes["picks"] = (*notes.get("picks", ()), step)[-self.no_repeat :]
        if "failures" in notes:
            notes["earlier failures"] = notes.pop("failures")

    def after(self, brain: Core, stage: Stage, inner: Stage, succeeded: bool) -> Next:
        if not (succeeded or self.by_weight):
            notes = notes_of(brain, stage)
            own = () if inner.node.cooldown else (inner.node,)
            notes["failures"] = (*notes.get("earlier failures", ()), *own)
        return None

    def prospect(self, stage: Stage, outlook: Outlook) -> Prospect:
        nodes, sites = stage.node.children.values(), stage.sites
        options = [outlook.of_member(each) for each in nodes]
        # Two `when`s may cover all cases between them.
        can_run_out = len(sites) <= 1 and all(e in sites or e.cooldown or e.limits for e in nodes)
        return Prospect(
            FAILURE.union(*(each.possible for each in options)),
            NEVER.union(*(each.evident for each in options)),
            all(each.is_timed for each in options),
        ).adding(FAILURE if can_run_out else NEVER)

    def can_cut_short(self) -> bool:
        return self.every is not None

    def ways(self, node: Node) -> list[tuple[Node | None, Node, list[str]]]:
        word, options = "weight" if self.by_weight else "score", node.children.values()
        return [(None, each, self.terms[each.position].text(word)) for each in options]

    def appraise(self, brain: Core, stage: Stage) -> Picked:
        running = None if self.every is None else _running(brain, stage)
        found = self._with_odds(self._appraise_all(brain, stage, running, {})[0], running)
        return Picked(stage.node, tuple(found), None)

    def may_end_unseen(self) -> bool:
        return bool(self.no_repeat) or any(each.cooldown for each in self.terms)

    def unseen_input(self) -> str:
        is_fixed = not self.by_weight and all(isinstance(each.score, float) for each in self.terms)
        return "" if is_fixed else "the scores"

    def _pick(
        self, brain: Core, stage: Stage, running: Node | None
    ) -> tuple[Node | None, Claims | None]:
        """Pick the option to run, and return it with the tokens that it would take."""
        claims: dict[Node, Claims] = {}
        found, failures = self._appraise_all(brain, stage, running, claims)
        if not self.by_weight:
            notes_of(brain, stage)["failures"] = failures
        scores = self._contenders(found, running)
        chosen: Node | None
        if self.by_weight and len(scores) > 1:
            totals = list(accumulate(scores.values()))
            roll = draw(brain) * totals[-1]
            drawn = (each for each, total in zip(scores, totals, strict=True) if roll < total)
            chosen = next(drawn, [*scores][-1])
        else:
            chosen = max(scores, key=scores.__getitem__, default=None)
        if is_traced(brain):
            tell(brain, Picked(stage.node, tuple(self._with_odds(found, running)), chosen))
        return chosen, claims.get(chosen) if chosen else None

    def _contenders(self, found: list[Appraisal], running: Node | None) -> dict[Node, float]:
        """Return the scores of the options that are left to pick from."""
        scores = {each.option: each.score or 0.0 for each in found if not each.out}
        if running is None or running not in scores:
            return scores
        bar = scores[running] + self.margin
        return {each: score for each, score in scores.items() if score > bar} or {running: 1.0}

    def _with_odds(self, found: list[Appraisal], running: Node | None) -> list[Appraisal]:
        weights = self._contenders(found, running) if self.by_weight else {}
        total = sum(weights.values())
        odds = {each: weight / total for each, weight in weights.items() if len(weights) > 1}
        return [evolve(each, odds=odds.get(each.option)) for each in found] if odds else found

    def _appraise_all(
        self, brain: Core, stage: Stage, running: Node | None, claims: dict[Node, Claims]
    ) -> tuple[list[Appraisal], tuple[Node, ...]]:
        """Appraise each option. Also return the failures that are not yet forgotten."""
        options = stage.node.children.values()
        found = [self._appraise(brain, stage, each, running, claims) for each in options]
        notes = notes_of(brain, stage) if self.decides else {}
        eligible = {each.option for each in found if not each.out}
        failures = () if running else notes.get("failures") or notes.get("earlier failures", ())
        failures = _sparing_one(eligible, failures)
        eligible.difference_update(failures)
        recent = notes.get("picks", ())[-self.no_repeat :] if self.no_repeat else ()
        recent = recent if running in eligible else _sparing_one(eligible, recent)
        for at, each in enumerate(found if failures or recent else ()):
            if not each.out and each.option in failures:
                found[at] = evolve(each, out="failed")
            elif not each.out and each.option in recent and each.option is not running:
                found[at] = evolve(each, out="repeat")
        return found, failures

    def _appraise(
        self,
        brain: Core,
        stage: Stage,
        node: Node,
        running: Node | None,
        claims: dict[Node, Claims],
    ) -> Appraisal:
        if node is not running and (left := cooldown_left(brain, node.cooldown)):
            return Appraisal(node, "cooldown", None, left)
        site = stage.sites.get(node)
        if site is not None and not holds(brain, site):
            return Appraisal(node, "when")
        score = self.terms[node.position].score
        if not isinstance(score, float):
            score = ask(brain, node, f"its score `{score}`", self._read_score, brain, score)
        if not score > 0:
            return Appraisal(node, "score", score)
        if node is not running:
            tokens = tokens_for_step(brain, stage, node, _cause(stage))
            if isinstance(tokens, Shortage):
                return Appraisal(node, "tokens", score, tokens)
            claims[node] = tokens
        return Appraisal(node, "", score)

    def _read_score(self, brain: Core, score: Amount) -> float:
        result = read_amount(brain, score)
        try:
            is_allowed = result == result and (result < inf or not self.by_weight)
            if is_allowed and not isinstance(result, str):
                return float(result)
        except (TypeError, ValueError, OverflowError):
            pass
        raise DefinitionError(f"the score `{score}` is {result!r}. Make it a finite number.")


def _sparing_one(eligible: set[Node], barred: tuple[Node, ...]) -> tuple[Node, ...]:
    """Drop the oldest of the `barred` options until some eligible one is not barred."""
    while eligible and barred and eligible.issubset(barred):
        barred = barred[1:]
    return barred


def _running(brain: Core, stage: Stage) -> Node | None:
    return next((each.node for each in configuration_of(brain).at(stage.node).members), None)


def _cause(stage: Stage) -> str:
    return f"{stage.node.name} chose it"
