"""`choice`: one of several options, by score or by weighted chance."""

from __future__ import annotations

from functools import partial
from itertools import accumulate
from math import inf
from typing import TYPE_CHECKING, Any

from attrs import evolve, frozen

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node, Stage
from aikit.chart.stages import StageReader
from aikit.common.clock import earliest, remainder
from aikit.conditions.durations import Amount, amount_text
from aikit.conditions.tree import Expr
from aikit.conditions.values import draws, read_value
from aikit.engine.checks import is_vetoed, outcome_of
from aikit.engine.core import UNKNOWN_DUE, Core, ask, is_traced, task_memory, tell
from aikit.engine.leases import Claims, claim_all
from aikit.engine.tasks.base import Ended, Result, TaskKind, progress_of
from aikit.engine.tasks.driver import apply, carry_on, move_of
from aikit.engine.timers import cooldown_left, draw, length_of, start_timer
from aikit.engine.trace import Appraisal, Picked, Shortage
from aikit.errors import DefinitionError
from aikit.states import Fail

if TYPE_CHECKING:
    from aikit.engine.hotpath import LaneWriter

NONE_LEFT = Fail("no option is left")


@frozen(eq=False)
class Terms:
    """What one option was given."""

    score: Amount
    when: Expr[Any] | None
    cooldown: Amount | None

    def text(self, word: str) -> list[str]:
        when = [] if self.when is None else [f"[{self.when}]"]
        cooldown = [] if self.cooldown is None else [f"cooldown {amount_text(self.cooldown)}"]
        return [f"{word} {amount_text(self.score)}", *when, *cooldown]


@frozen(eq=False)
class ChoiceKind(TaskKind):
    name = "choice"
    has_steps = True

    terms: tuple[Terms, ...]  # for each member, in order
    by_weight: bool
    no_repeat: int
    every: Amount | None
    margin: float

    def place(self, reader: StageReader) -> None:
        for option, terms in zip(reader.stage.node.children.values(), self.terms, strict=True):
            if terms.when is not None:
                reader.add_site(option, terms.when, outlasts_rounds=True)
            if terms.cooldown is not None:
                reader.add_cooldown(option, terms.cooldown)
            if self.by_weight or draws(terms.score):
                reader.note_draws()
        if self.every is not None:
            reader.add_timer("every", self.every)

    def options_text(self) -> list[str]:
        phrases = [
            f"choice by {'weight' if self.by_weight else 'score'}",
            self.no_repeat and f"no_repeat {self.no_repeat}",
            self.every is not None and f"every {amount_text(self.every)}",
            self.margin and f"margin {amount_text(self.margin)}",
        ]
        return [each for each in phrases if isinstance(each, str)]

    def ways(self, node: Node) -> list[tuple[Node | None, Node, list[str]]]:
        word, options = "weight" if self.by_weight else "score", node.children.values()
        return [(None, option, self.terms[option.position].text(word)) for option in options]

    def keeps_progress(self) -> bool:
        return self.every is not None

    def write(self, lane: LaneWriter, stage: Stage, part: Configuration) -> None:
        source, bind = lane.source, lane.source.bind
        for site in stage.sites.values():
            lane.sample(site.samplings)
        if not part.members:
            lane.begin(stage)
        elif self.every is not None:
            source.line(f"progress = {lane.progress(stage)}")
            source.line("progress.used += dt")
            call = f"{bind(rescore)}(brain, {bind(lane.top, 'stage')}, {bind(stage, 'stage')}, dt)"
            with source.block(
                f"if progress.used >= progress.due and (result := {call}) is not None"
            ):
                source.line("return result")

    def begin(self, brain: Core, stage: Stage, dt: float) -> Ended | Stage:
        if self.every is not None:
            progress = progress_of(brain, stage)
            progress.used, progress.due = dt, earliest(start_timer(brain, stage.timers["every"]))
        chosen, claims = self._pick(brain, stage, None)
        if chosen is None:
            return Ended(stage, NONE_LEFT, dt)
        self._enter(brain, stage, "step", chosen, claims)
        return chosen.stages[0]

    def time_left(self, brain: Core, stage: Stage) -> float | None:
        if self.every is None:
            return None
        return max(length_of(brain, stage.timers["every"]) - progress_of(brain, stage).used, 0.0)

    def appraise(
        self, brain: Core, stage: Stage, running: Node | None
    ) -> tuple[list[Appraisal], dict[Node, Claims]]:
        """Each option's score or why it is out, and the tokens that each would take."""
        claims: dict[Node, Claims] = {}
        found = [
            self._appraise(brain, stage, e, running, claims) for e in stage.node.children.values()
        ]
        eligible = {each.option for each in found if not each.out}
        recent = task_memory(brain).picks.get(stage.node, ()) if self.no_repeat and eligible else ()
        recent = recent[-self.no_repeat :]
        while running not in eligible and recent and eligible.issubset(recent):
            recent = recent[1:]
        barred = eligible.intersection(recent) - {running}
        return [evolve(e, out="repeat") if e.option in barred else e for e in found], claims

    def _appraise(
        self,
        brain: Core,
        stage: Stage,
        option: Node,
        running: Node | None,
        claims: dict[Node, Claims],
    ) -> Appraisal:
        if option is not running and (left := cooldown_left(brain, option.cooldown)):
            return Appraisal(option, "cooldown", None, left)
        site = stage.sites.get(option)
        if site is not None and not brain._config.runtime.test(site)(brain, 0.0):
            return Appraisal(option, "when")
        score = self.terms[option.position].score
        if not isinstance(score, float):
            score = ask(brain, option, f"its score `{score}`", self._read_score, brain, score)
        if not score > 0:
            return Appraisal(option, "score", score)
        if option is not running:
            move = move_of(brain, "step", stage, _cause(stage), option)
            transition = outcome_of(brain, move)[0]
            if transition is not None and transition.limited:
                found = claim_all(brain, transition.limited, transition.releasing)
                if isinstance(found, Shortage):
                    return Appraisal(option, "tokens", score, found)
                claims[option] = found
        return Appraisal(option, "", score)

    def _read_score(self, brain: Core, score: Amount) -> float:
        result = read_value(score, brain._ctx, partial(draw, brain))
        try:
            if (
                result == result
                and (result < inf or not self.by_weight)
                and not isinstance(result, str)
            ):
                return float(result)
        except (TypeError, ValueError, OverflowError):
            pass
        raise DefinitionError(f"the score `{score}` is {result!r}. Make it a finite number.")

    def _pick(
        self, brain: Core, stage: Stage, running: Node | None
    ) -> tuple[Node | None, Claims | None]:
        found, claims = self.appraise(brain, stage, running)
        scores = {each.option: each.score or 0.0 for each in found if not each.out}
        if running in scores:
            bar = scores[running] + self.margin
            scores = {option: score for option, score in scores.items() if score > bar} or {
                running: 1.0
            }
        chosen: Node | None
        if self.by_weight and len(scores) > 1:
            totals = list(accumulate(scores.values()))
            roll = draw(brain) * totals[-1]
            chosen = next(
                (e for e, total in zip(scores, totals, strict=True) if roll < total), [*scores][-1]
            )
        else:
            chosen = max(scores, key=scores.__getitem__, default=None)
        if is_traced(brain):
            tell(brain, Picked(stage.node, tuple(found), chosen))
        return chosen, claims.get(chosen) if chosen else None

    def _enter(
        self, brain: Core, stage: Stage, action: str, option: Node, claims: Claims | None
    ) -> None:
        if self.no_repeat:
            picks = task_memory(brain).picks
            picks[stage.node] = (*picks.get(stage.node, ()), option)[-self.no_repeat :]
        apply(brain, move_of(brain, action, stage, _cause(stage), option), None, claims or {})

    def switch(self, brain: Core, stage: Stage, dt: float) -> Ended | Stage | None:
        """Score again. None if the running option stays."""
        running = brain._config.at(stage.node).members[0].node
        chosen, claims = self._pick(brain, stage, running)
        if chosen is running:
            return None
        move = move_of(brain, "switch", stage, _cause(stage), chosen)
        transition = outcome_of(brain, move)[0]
        if transition is None or is_vetoed(brain, move, transition):
            return None
        if chosen is None:
            return Ended(stage, NONE_LEFT, dt)
        self._enter(brain, stage, "switch", chosen, claims)
        return chosen.stages[0]


def rescore(brain: Core, top: Stage, stage: Stage, dt: float) -> Result:
    """Score a running choice again, if that is due. None if the tick is to go on as it was."""
    kind, progress, timer = stage.kind, progress_of(brain, stage), stage.timers["every"]
    assert isinstance(kind, ChoiceKind)
    every = length_of(brain, timer)
    progress.due = earliest(every)
    if progress.used < progress.due:
        return None
    # The remainder counts towards the next time, so that the rate does not depend on the frames.
    progress.used = remainder(progress.used, every)
    progress.due = UNKNOWN_DUE  # If the next length raises, the old one must not stand in for it.
    progress.due = earliest(start_timer(brain, timer))
    now = brain._now
    brain._now = now - dt
    try:
        following = kind.switch(brain, stage, dt)
    finally:
        brain._now = now
    return None if following is None else carry_on(brain, top, following, dt)


def _cause(stage: Stage) -> str:
    return f"{stage.node.name} chose it"
