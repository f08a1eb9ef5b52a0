"""Placing tasks in a chart."""

from typing import Any

from aikit.chart.definition import Definition, declaration_of, layers_of
from aikit.chart.nodes import Node, Site, Stage, Timer
from aikit.chart.references import Directory
from aikit.chart.sites import Keys, Memories, read_terms
from aikit.conditions.durations import Amount
from aikit.conditions.tree import Expr


def stages_of(node: Node) -> tuple[Stage, ...]:
    """The node's stages. Its parent must have its own already."""
    layers = [each for each in layers_of(node.member)[:-1] if isinstance(each, Definition)]
    outer = node.parent.stages[-1] if node.parent and node.is_step else None
    stages, keys = [], Keys()
    # Keys are numbered from the inside, so that wrapping a task in one more renames nothing.
    kinds = [*(declaration_of(each).kind for each in layers), node.kind]
    names = [keys.new(kind.name) for kind in reversed(kinds)][::-1]
    for depth, (kind, name) in enumerate(zip(kinds, names, strict=True)):
        outer = Stage(node, depth, kind, outer, f"{node.path}: {name}")
        stages.append(outer)
    return tuple(stages)


class StageReader:
    """What a task's kind adds its conditions and durations to."""

    def __init__(self, stage: Stage, directory: Directory, memories: Memories) -> None:
        self.stage, self.problems = stage, list[str]()
        self._directory, self._memories = directory, memories
        self._sites: dict[object, Site] = {}

    def add_site(
        self,
        name: str | Node,
        cond: Expr[Any],
        *,
        polled: bool = False,
        outlasts_rounds: bool = False,
    ) -> None:
        """`name` is that of the option, or the member that the condition is for."""
        stage, what = self.stage, f"when of {name.name}" if isinstance(name, Node) else name
        mentions = read_terms(cond, stage.node, self._directory, self.problems, polled=polled)
        depth = -1 if outlasts_rounds else stage.depth
        site = Site(
            cond, stage.node, False, f"`{what}` of its {stage.kind.name}", mentions, depth=depth
        )
        self._memories.add_site(site, f"{stage.key} {what}")
        self._sites[name] = site
        stage.sites = self._sites

    def add_timer(self, name: str, length: Amount) -> None:
        stage = self.stage
        timer = self._memories.add_timer(Timer(length, stage.node), f"{stage.key} {name}")
        stage.timers = {**stage.timers, name: timer}

    def add_cooldown(self, option: Node, length: Amount) -> None:
        option.cooldown = self._memories.add_timer(Timer(length, option), f"{option.path}: option")

    def note_draws(self) -> None:
        self._memories.draws = True
