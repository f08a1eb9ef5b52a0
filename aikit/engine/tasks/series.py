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
from aikit.engine.tasks.base import NO_TOKEN, Ended, TaskKind, outwards
from aikit.engine.tasks.driver import apply, cause_of, move_of, report
from aikit.states import Fail, Succeed

if TYPE_CHECKING:
    from aikit.engine.hotpath import LaneWriter


@frozen(eq=False)
class SequenceKind(TaskKind):
    name = "sequence"
    has_steps = True
    goes_on_after: ClassVar[type] = Succeed

    restart: bool = False

    def first_members(self, node: Node) -> Sequence[Node]:
        return [next(iter(node.children.values()))]

    def restarts(self) -> bool:
        return self.restart

    def options_text(self) -> list[str]:
        return [self.name, *["restarts"] * self.restart]

    def ways(self, node: Node) -> list[tuple[Node | None, Node, list[str]]]:
        word, steps = "then" if self.goes_on_after is Succeed else "else", [*node.children.values()]
        return [(None, steps[0], []), *((a, b, [word]) for a, b in pairwise(steps))]

    def write(self, lane: LaneWriter, stage: Stage, part: Configuration) -> None:
        if not part.members:
            lane.begin(stage)

    def begin(self, brain: Core, stage: Stage, dt: float) -> Ended | Stage:
        first = next(iter(stage.node.children.values()))
        return self._enter(brain, stage, first, f"{stage.node.name} begins", None, dt)

    def inner_ended(self, brain: Core, stage: Stage, ended: Ended, *, again: bool) -> Ended | Stage:
        following = ended.stage.node.next_sibling
        if following is None or not isinstance(ended.outcome, self.goes_on_after):
            return outwards(ended, stage)
        return self._enter(brain, stage, following, cause_of(ended), ended, ended.left)

    def _enter(
        self, brain: Core, stage: Stage, step: Node, cause: str, ended: Ended | None, left: float
    ) -> Ended | Stage:
        """Enter `step`. One that cannot get its token fails without being entered."""
        while not apply(brain, move_of(brain, "step", stage, cause, step), ended):
            report(brain, Ended(step.stages[0], NO_TOKEN, left))
            if step.next_sibling is None or self.goes_on_after is not Fail:
                return Ended(stage, NO_TOKEN, left, step)
            step, cause = step.next_sibling, f"{step.name} failed"
        return step.stages[0]


class FallbackKind(SequenceKind):
    name = "fallback"
    goes_on_after = Fail

    def first_members(self, node: Node) -> Sequence[Node]:
        # A first step that may lack a token must fail and not refuse the entry, so it waits for
        # the tick, in which the fallback can go on to the next.
        return [each for each in super().first_members(node) if not needs_tokens(each)]
