"""The places that fitting has found for a brain, and the clocks and memory that it has in them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from attrs import Factory, define, evolve

from aikit.chart.build import Chart
from aikit.chart.nodes import Node, Rule, Stage
from aikit.common.supply import Lease
from aikit.engine.core import Ending
from aikit.engine.snapshots.snapshot import Active, Snapshot, TaskNote
from aikit.engine.tasks.forms import form_of
from aikit.states import Fail, Succeed


@define(eq=False)
class Placed:
    """A node of the chart that will be active."""

    node: Node
    tokens: list[Lease]
    entry: Active | None  # what it carries on from
    enters: bool  # whether it gets a new state; if it has an entry, that is a new global state
    instance: Any = None  # its new instance, if it `enters`
    pushed_by: Rule | None = None
    members: list[Placed] = Factory(list)
    vacant_from: Stage | None = None  # the ended stage, if that and the member have exited
    outcome: Succeed | Fail | None = None  # how it ends at once, for want of a token or an item

    @property
    def stages(self) -> tuple[Stage, ...]:
        """The node's stages that have been entered, and have not exited."""
        return self.node.stages[: self.vacant_from.depth if self.vacant_from else None]

    def walk(self, awake: bool = True) -> Iterator[tuple[Placed, bool]]:
        """Yield this and all below, outermost and bottom first, with whether each is awake."""
        yield self, awake
        for member in self.members:
            yield from member.walk(awake and (self.node.parallel or member is self.members[-1]))


def snapshot_of(
    placed: Sequence[tuple[Placed, bool]],
    old: Snapshot,
    chart: Chart,
    instance_for: Callable[[Active, Node], Any],
) -> Snapshot:
    """Return the state of a brain that goes on from `old` in these places."""
    now, active, unbroken, clocks = old.now, [], set(), dict[str, float]()
    endings = old.endings
    for each, awake in placed:
        node, entry, instance, clock = each.node, each.entry, each.instance, now * awake
        if entry is not None:
            clock = entry.clock if entry.awake == awake else now - entry.clock
            if not (each.enters or each.vacant_from):
                instance = instance_for(entry, node)
            if awake and entry.awake:
                unbroken.add(node)
        key = each.pushed_by.key if each.pushed_by else None
        vacant = each.vacant_from
        ended = vacant.key if vacant else _ended(each)
        if each.outcome is not None:
            ended = node.stages[0].key  # The next tick follows that up, as it does any end.
            if entry is None or entry.ended != ended:
                endings = {**endings, node.path: Ending(each.outcome, node.path)}
        new = Active(node.path, node.kind.name, awake, instance, clock, key, each.tokens, ended)
        new.vacant = bool(vacant)
        if not vacant and node.blueprint.hooks & {"enter", "suspend"}:
            new.unentered = each.enters or bool(entry and entry.unentered)
        active.append(new)
        clocks |= {s.key: _clock(old, s, entry, awake) for s in each.stages if s.keeps_time}
    holds = {s.key for s in chart.samplers.values() if s.cond.per_source}
    broken = holds - {sampler.key for node in unbroken for sampler in node.holds}
    since = {key: time for key, time in old.since.items() if key not in broken}
    running = {timer.key for each, _ in placed if each.entry for timer in each.node.timers}
    running.update(since, old.fired)
    stages = {stage.key: stage for each, _ in placed if each.entry for stage in each.stages}
    fresh = {s.key: s for each, _ in placed for s in each.node.stages if s.key not in stages}
    running.update(timer.key for stage in stages.values() for timer in stage.timers.values())
    return evolve(
        old,
        active=active,
        history=dict(_fit_history(old.history, chart)),
        since=since,
        clocks=clocks,
        endings=endings,
        notes={
            key: _lasting(notes, fresh[key]) if key in fresh else notes
            for key, notes in old.notes.items()
        },
        events=[e for e in old.events if e.stage is None or e.stage in stages],
        drawn={key: time for key, time in old.drawn.items() if key in running},
    )


def _clock(old: Snapshot, stage: Stage, entry: Active | None, awake: bool) -> float:
    now = old.now
    if entry is None:
        return now if awake else 0.0
    unstarted = now - (old.owed or 0.0) if entry.awake else 0.0
    clock = old.clocks.get(stage.key, max(unstarted, 0.0))
    return clock if entry.awake == awake else now - clock


def _ended(placed: Placed) -> str | None:
    """Return the key of the stage that is still ended. If that one is gone, the outermost."""
    node, key = placed.node, placed.entry.ended if placed.entry else None
    if key is None or (node.kind.has_steps and placed.members):
        return None
    if any(stage.key == key for stage in node.stages):
        return key
    return None if node.children and not node.is_task else node.stages[0].key


def _lasting(notes: dict[str, TaskNote], stage: Stage) -> dict[str, TaskNote]:
    """Return those of a stage's notes that it keeps when it is entered afresh."""
    return {name: note for name, note in notes.items() if name in form_of(stage).lasting_notes}


def _fit_history(records: dict[str, list[str]], chart: Chart) -> Iterator[tuple[str, list[str]]]:
    """Yield each history record, cut down to the states that history can still enter."""
    for path, leaves in records.items():
        machine = chart.nodes.get(path)
        if machine is None or machine.kind.has_steps:
            continue
        ends = {_deepest(machine, leaf, chart): None for leaf in leaves}
        # States that were in two regions may now be members of one machine.
        for one, other in pairwise(sorted(ends, key=lambda node: node.index)):
            common = next(node for node in reversed(one.lineage) if node.contains(other))
            if common is not one and not common.parallel:
                ends = {common if common.contains(end) else end: None for end in ends}
        above = {node for end in ends for node in end.lineage[:-1]}
        if kept := [end.path for end in ends if end is not machine and end not in above]:
            yield path, kept


def _deepest(machine: Node, path: str, chart: Chart) -> Node:
    while path not in chart.nodes:
        path = path.rpartition("/")[0]
    deepest, lineage = machine, chart.nodes[path].lineage
    for node in lineage[len(machine.lineage) :] if machine in lineage else ():
        if node.blueprint.needs_arguments or node.is_step:
            break
        deepest = node
    return deepest
