"""`call` and `check`: tasks that take no time."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from attrs import frozen

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Stage
from aikit.chart.stages import StageReader
from aikit.conditions.tree import Expr
from aikit.engine.core import Core, ask
from aikit.engine.hooks import refuse_result
from aikit.engine.tasks.base import SUCCEED, Ended, TaskKind
from aikit.errors import DefinitionError
from aikit.states import Fail, Succeed

if TYPE_CHECKING:
    from aikit.engine.hotpath import LaneWriter


@frozen(eq=False)
class CallKind(TaskKind):
    name = "call"

    function: Callable[[Any], object]

    def write(self, lane: LaneWriter, stage: Stage, part: Configuration) -> None:
        if not lane.muted:
            source, bind = lane.source, lane.source.bind
            source.line(
                f"result = {bind(self.function, 'function')}(ctx)", (stage.node, "its call")
            )
            with source.block("if result is not None"):
                source.line(f"outcome = {bind(outcome_of_call)}(result)")
                with source.block(f"if isinstance(outcome, {bind(Fail)})"):
                    lane.end(stage, "outcome", succeeded=False)
            lane.end(stage, bind(SUCCEED, "outcome"), succeeded=True)

    def begin(self, brain: Core, stage: Stage, dt: float) -> Ended | None:
        if brain._config.runtime.muted:
            return None
        result = ask(brain, stage.node, "its call", self.function, brain._ctx)
        return Ended(stage, outcome_of_call(result), dt)


def outcome_of_call(result: object) -> Succeed | Fail:
    if isinstance(result, Succeed | Fail):
        return result
    if result is Fail:
        raise DefinitionError("a call returned the class Fail. Return Fail().")
    refuse_result(result, "a call")
    return SUCCEED


@frozen(eq=False)
class CheckKind(TaskKind):
    name = "check"

    cond: Expr[Any]

    def place(self, reader: StageReader) -> None:
        reader.add_site("condition", self.cond)

    def options_text(self) -> list[str]:
        return [f"[{self.cond}]"]

    def write(self, lane: LaneWriter, stage: Stage, part: Configuration) -> None:
        site, bind = stage.sites["condition"], lane.source.bind
        lane.sample(site.samplings)
        with lane.source.block(f"if {lane.test(site)}", site):
            lane.end(stage, bind(SUCCEED, "outcome"), succeeded=True)
        lane.end(stage, bind(self._failure(), "outcome"), succeeded=False)

    def begin(self, brain: Core, stage: Stage, dt: float) -> Ended:
        holds = brain._config.runtime.test(stage.sites["condition"])(brain, 0.0)
        return Ended(stage, SUCCEED if holds else self._failure(), dt)

    def _failure(self) -> Fail:
        return Fail(f"{self.cond} did not hold")
