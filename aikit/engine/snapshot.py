"""A brain's state apart from its chart, by paths and keys: for copies, saves and reloads."""

from collections.abc import Mapping
from typing import Any

from attrs import Factory, define

from aikit.chart.build import Chart
from aikit.chart.nodes import NOTHING_PLACED, Node
from aikit.common.streams import unseeded
from aikit.common.supply import Lease
from aikit.conditions.readings import described
from aikit.engine.core import (
    CachedConfiguration,
    Core,
    Ending,
    KeptEvent,
    Memory,
    Progress,
    TaskMemory,
    tell,
)
from aikit.engine.me import me_in
from aikit.engine.tasks.base import task_of
from aikit.engine.trace import Noted
from aikit.errors import UsageError, warn
from aikit.states import Succeed


@define
class Active:
    path: str  # "" for the root
    kind: str
    awake: bool
    instance: Any  # None unless the state holds data
    clock: float  # while awake, the brain's time at its entry; while suspended, its time awake
    pushed_by: str | None = None  # a requirement's key
    tokens: list[Lease] = Factory(list)
    ended: str | None = None  # the key of the stage that has ended, if one has


@define
class KeptEntry:
    event: object
    path: str
    stage: str | None  # the key of the step that waits for it; None if it was deferred
    alone: bool


@define
class Snapshot:
    """It shares instances and token pools with its brain."""

    now: float
    active: list[Active]  # outermost first, and each stack from the bottom; empty once stopped
    previous: str | None = None
    history: dict[str, list[str]] = Factory(dict)
    fired: dict[str, float] = Factory(dict)
    since: dict[str, float] = Factory(dict)
    drawn: dict[str, float] = Factory(dict)
    stream: int | None = None
    progress: dict[str, tuple[float, int]] = Factory(dict)  # a stage's time used, and its rounds
    woke: dict[str, float] = Factory(dict)
    endings: dict[str, Ending] = Factory(dict)
    picks: dict[str, list[str]] = Factory(dict)
    events: list[KeptEntry] = Factory(list)
    offer_due: bool = False


def capture(brain: Core) -> Snapshot:
    kept, config = brain._memory or Memory(), brain._config
    if kept.interrupted:
        raise UsageError(
            f"a step of brain {brain._name!r} was interrupted inside the engine, as by Ctrl-C, and "
            "left a change half made. Restore an earlier save, and defer Ctrl-C to between ticks."
        )
    if brain._stream is None and (config.runtime.chart.draws or me_in(brain._ctx)):
        brain._stream = unseeded()  # now, so that the copy will draw what the original does
    active = []
    for part, awake in config.walk() if config.running else ():
        node = part.node
        instance, clock = brain._slots[node.slot : node.slot + 2] if awake else kept.parked[node]
        pushed_by = part.pushed_by.key if part.pushed_by else None
        ended = part.ended[0].key if part.ended else None
        tokens = [*kept.tokens.get(node, ())]
        active.append(
            Active(node.path, node.kind.name, awake, instance, clock, pushed_by, tokens, ended)
        )
    snapshot = Snapshot(
        brain._now,
        active,
        brain._previous.path if brain._previous else None,
        {node.path: [leaf.path for leaf in record] for node, record in kept.history.items()},
        {timer.key: time for timer, time in kept.fired.items()},
        {sampler.key: time for sampler, time in kept.since.items()},
        {timer.key: length for timer, length in kept.drawn.items()},
        brain._stream,
    )
    if kept.tasks is not None:
        _capture_tasks(kept.tasks, snapshot)
    return snapshot


def _capture_tasks(kept: TaskMemory, snapshot: Snapshot) -> None:
    active = {entry.path: entry for entry in snapshot.active}
    snapshot.progress = {
        stage.key: (each.used, each.rounds)
        for stage, each in kept.progress.items()
        if each.used or each.rounds
    }
    snapshot.woke = {
        stage.key: time for stage, time in kept.woke.items() if stage.node.path in active
    }
    snapshot.endings = {
        node.path: ending
        for node, ending in kept.endings.items()
        if (node.path in active and active[node.path].ended)
        or (node.kind.has_steps and not isinstance(ending.outcome, Succeed))
    }
    snapshot.picks = {
        node.path: [each.path for each in picks] for node, picks in kept.picks.items()
    }
    snapshot.events = [
        KeptEntry(each.event, each.node.path, each.stage.key if each.stage else None, each.alone)
        for each in kept.events
    ]
    snapshot.offer_due = kept.offer_due and bool(kept.events)


def _task_memory(snapshot: Snapshot, chart: Chart, pending: Mapping[str, object]) -> TaskMemory:
    nodes = chart.nodes
    stages = {each.key: each for entry in snapshot.active for each in nodes[entry.path].stages}
    kept = TaskMemory(offer_due=snapshot.offer_due)
    for key, stage in stages.items():
        if task_of(stage).keeps_progress():
            used, rounds = snapshot.progress.get(key, (0.0, 0))
            kept.progress[stage] = Progress(used, rounds, pending=pending.get(key))
    kept.woke = {stages[key]: time for key, time in snapshot.woke.items() if key in stages}
    kept.endings = {nodes[path]: each for path, each in snapshot.endings.items() if path in nodes}
    for path, picks in snapshot.picks.items():
        if path in nodes:
            kept.picks[nodes[path]] = tuple(nodes[each] for each in picks if each in nodes)
    for each in snapshot.events:
        step = stages.get(each.stage or "")
        if each.stage is None:
            kept.events.append(
                KeptEvent(each.event, nodes.get(each.path, chart.root), None, each.alone)
            )
        elif step is not None and (step.kind.events() or each.stage in pending):
            kept.events.append(KeptEvent(each.event, step.node, step))
    return kept


def has_pending(brain: Core) -> bool:
    """Whether the brain waits for a future, or is in the middle of a script."""
    tasks = brain._memory.tasks if brain._memory else None
    return tasks is not None and any(each.pending is not None for each in tasks.progress.values())


def drop_pending(brain: Core) -> None:
    """Cancel the brain's futures and close its scripts. What that raises becomes a warning."""
    tasks = brain._memory.tasks if brain._memory else None
    for stage, progress in reversed(list(tasks.progress.items())) if tasks else ():
        try:
            if progress.pending is not None:
                task_of(stage).close(brain, stage, progress)
        except Exception as error:
            warn(f"{stage.node.full_path}: giving up what it had pending raised {described(error)}")


def install(
    brain: Core, snapshot: Snapshot, pending: Mapping[str, object] = NOTHING_PLACED
) -> None:
    """Put a brain, between steps, into the state of a snapshot. No hook runs.

    The snapshot must be legal in the machine's present chart, as a fitted one is, and the pools
    must count its tokens. The memory of rules that the chart does not have is dropped.
    `pending` has the futures and scripts that carry on, by the keys of their stages.
    """
    old = brain._config.runtime
    runtime = old.program.runtime.variant(traced=old.traced, muted=old.muted, paced=old.paced)
    chart = runtime.chart
    nodes, timers = chart.nodes, chart.timers
    kept = Memory(
        history={
            nodes[path]: tuple(nodes[leaf] for leaf in record)
            for path, record in snapshot.history.items()
        },
        fired={timers[k]: time for k, time in snapshot.fired.items() if k in timers},
        drawn={timers[k]: length for k, length in snapshot.drawn.items() if k in timers},
        since={chart.samplers[k]: t for k, t in snapshot.since.items() if k in chart.samplers},
    )
    tasks = _task_memory(snapshot, chart, pending)
    kept.tasks = None if tasks == TaskMemory() else tasks
    active = {nodes[entry.path]: entry for entry in snapshot.active}
    members: dict[Node | None, list[Node]] = {}
    for node in active:
        members.setdefault(node.parent, []).append(node)
    slots: list[Any] = [None] * chart.slots

    def build(node: Node, awake: bool) -> CachedConfiguration:
        entry, below = active[node], members.get(node, [])
        if node.parallel:
            below.sort(key=lambda region: region.position)
        if awake:
            slots[node.slot : node.slot + 2] = entry.instance, entry.clock
        else:
            kept.parked[node] = entry.instance, entry.clock
        if entry.tokens:
            kept.tokens[node] = list(entry.tokens)
        parts = [
            build(member, awake and (node.parallel or member is below[-1])) for member in below
        ]
        ended = None
        if entry.ended is not None:
            stage = next(each for each in node.stages if each.key == entry.ended)
            ended = stage, isinstance(snapshot.endings[entry.path].outcome, Succeed)
        return runtime.make(node, tuple(parts), chart.rules.get(entry.pushed_by or ""), ended)

    brain._config = build(chart.root, True) if active else runtime.empty
    brain._slots, brain._now = slots, snapshot.now
    if snapshot.stream is not None:
        brain._stream = snapshot.stream
    brain._memory = None if kept == Memory() else kept
    brain._previous = None if snapshot.previous is None else nodes.get(snapshot.previous)
    brain._queue = None if active else False
    tell(brain, Noted("installed"))
