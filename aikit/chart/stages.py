"""Placing tasks in a chart."""

from collections.abc import Callable, Sequence
from typing import Any

from aikit.chart.definition import Definition, declaration_of, layers_of
from aikit.chart.kinds import Kind
from aikit.chart.nodes import Node, Site, Stage, Timer
from aikit.chart.references import Directory
from aikit.chart.sites import Keys, Memories, read_terms
from aikit.conditions.durations import Amount
from aikit.conditions.timed import Done, IsIn, NeedsBrain
from aikit.conditions.tree import Expr, walk
from aikit.conditions.values import draws


def stages_of(node: Node) -> tuple[Stage, ...]:
    """Make the stages of a node. Those of its parent must have been made already."""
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
    """Lets a task's kind add its conditions and durations to one stage of a chart."""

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
    ) -> Site:
        """Add a condition. `name` is the option's name, or the member that it is for."""
        stage, what = self.stage, f"when of {name.name}" if isinstance(name, Node) else name
        mentions = read_terms(cond, stage.node, self._directory, self.problems, polled=polled)
        depth = -1 if outlasts_rounds else stage.depth
        site = Site(
            cond, stage.node, False, f"`{what}` of its {stage.kind.name}", mentions, depth=depth
        )
        self._memories.add_site(site, f"{stage.key} {what}")
        self._sites[name] = site
        stage.sites = self._sites
        return site

    def add_guard(self, name: str, cond: Expr[Any]) -> None:
        """Add the condition that fails the stage, and is asked before any work inside it."""
        self.stage.guard = self.add_site(name, cond, polled=True)

    def add_timer(self, name: str, length: Amount) -> None:
        stage = self.stage
        timer = self._memories.add_timer(Timer(length, stage.node), f"{stage.key} {name}")
        stage.timers = {**stage.timers, name: timer}
        self.keep_time()

    def keep_time(self) -> None:
        """Have brains keep the moment at which the stage began."""
        self.stage.keeps_time = True

    def keep_notes(self) -> None:
        """Let brains keep notes on the stage, which saves, copies and reloads then carry."""
        self.stage.has_notes = True

    def add_cooldown(self, option: Node, length: Amount) -> None:
        option.cooldown = self._memories.add_timer(Timer(length, option), f"{option.path}: option")

    def note_draws(self, amount: Amount | None = None) -> None:
        """Note that the stage uses random numbers; with `amount`, only if that value does."""
        self._memories.draws = self._memories.draws or amount is None or draws(amount)


class TaskKind(Kind):
    """What a task must tell the builder of a chart."""

    is_task = True

    def place(self, reader: StageReader) -> None:
        """Add the task's conditions and durations to a chart, and say what a brain must keep."""

    def first_members(self, node: Node) -> Sequence[Node]:
        """Return the steps that are entered with the task. With none, its first tick picks."""
        return ()

    def maker(self) -> Callable[[Any], object] | None:
        """Return the `make` function that builds the member's instance, or None."""
        return None


def first_members(node: Node) -> tuple[Node, ...]:
    """Return the members that are entered with `node`. Its children's must be known already."""
    if isinstance(node.kind, TaskKind):
        return tuple(node.kind.first_members(node))
    members = tuple(node.children.values())
    return members if node.parallel else members[:1]


def is_sampled_by_ticks(term: Expr[Any]) -> bool:
    """Whether a term is worked out once in a tick, so that asking a guard again must reuse it."""
    return isinstance(term, NeedsBrain) and not isinstance(term, IsIn | Done)


def link_stages(node: Node, guards: tuple[Site, ...] = (), order: int = 0) -> int:
    """Give the stages at and below `node` their guards and their order. Return the next order."""
    guards += tuple(move.site for move in node.moves if move.is_requirement and move.site)
    for stage in node.stages:
        stage.first_inside = order
        stage.guards = guards = (*guards, stage.guard) if stage.guard else guards
    for site in guards if node.is_task else ():
        assert site.cond is not None
        if site.guarded is None and any(map(is_sampled_by_ticks, walk(site.cond))):
            site.guarded = site.source.stages[max(site.depth, 0)]
            site.guarded.has_notes = True
    for child in node.children.values():
        order = link_stages(child, guards, order)
    for order_of_stage, stage in enumerate(reversed(node.stages), order):
        stage.order = order_of_stage
    return order + len(node.stages)
