"""`sequence` and `fallback`: steps in order."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, ClassVar

from attrs import frozen

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node, Stage
from aikit.chart.routes import needs_tokens
from aikit.engine.core import Core
from aikit.engine.tasks.base import NO_TOKEN, Ended, Foresight, Onward, TaskKind, outwards
from aikit.engine.tasks.driver import apply, cause_of, move_of, report

if TYPE_CHECKING:
    from aikit.engine.hotpath import LaneWriter


@frozen(eq=False)
class SequenceKind(TaskKind):
    name = "sequence"
    has_steps = True
    goes_on_after: ClassVar[bool] = True  # success

    restart: bool = False

    def first_members(self, node: Node) -> Sequence[Node]:
        return [next(iter(node.children.values()))]

    def restarts(self) -> bool:
        return self.restart

    def options_text(self) -> list[str]:
        return [self.name, *["restarts"] * self.restart]

    def ways(self, node: Node) -> list[tuple[Node | None, Node, list[str]]]:
        word, steps = "then" if self.goes_on_after else "else", [*node.children.values()]
        return [(None, steps[0], []), *((a, b, [word]) for a, b in pairwise(steps))]

    def write(self, lane: LaneWriter, stage: Stage, part: Configuration) -> None:
        if not part.members:
            lane.begin(stage)

    def begin(self, brain: Core, stage: Stage, dt: float) -> Ended | Stage:
        first = next(iter(stage.node.children.values()))
        return self._enter(brain, stage, first, f"{stage.node.name} begins", None, dt)

    def inner_ended(self, brain: Core, stage: Stage, ended: Ended, *, again: bool) -> Ended | Stage:
        onward = self.foresee(brain, stage, ended.stage, ended.succeeded)
        if not isinstance(onward, Onward) or onward.step is None:
            return outwards(ended, stage)
        return self._enter(brain, stage, onward.step.node, onward.move.cause, ended, ended.left)

    def foresee(self, brain: Core, stage: Stage, inner: Stage, succeeded: bool) -> Foresight:
        following = inner.node.next_sibling
        if following is None or succeeded != self.goes_on_after:
            return "ends"
        move = move_of(brain, "step", stage, cause_of(inner.node, succeeded), following)
        return Onward(move, following.stages[0])

    def _enter(
        self, brain: Core, stage: Stage, step: Node, cause: str, ended: Ended | None, left: float
    ) -> Ended | Stage:
        """Enter `step`. One that cannot get its token fails without being entered."""
        while not apply(brain, move_of(brain, "step", stage, cause, step), ended):
            report(brain, Ended(step.stages[0], NO_TOKEN, left))
            if step.next_sibling is None or self.goes_on_after:
                return Ended(stage, NO_TOKEN, left, step)
            step, cause = step.next_sibling, cause_of(step, False)
        return step.stages[0]


class FallbackKind(SequenceKind):
    name = "fallback"
    goes_on_after = False

    def first_members(self, node: Node) -> Sequence[Node]:
        # A first step that may lack a token must fail and not refuse the entry, so it waits for
        # the tick, in which the fallback can go on to the next.
        return [each for each in super().first_members(node) if not needs_tokens(each)]
