"""A brain's state apart from its chart, by paths and keys: for copies, saves and reloads."""

from typing import Any

from attrs import Factory, define

from aikit.chart.nodes import Node
from aikit.common.streams import unseeded
from aikit.engine.core import CachedConfiguration, Core, Memory, tell
from aikit.engine.me import me_in
from aikit.engine.trace import Noted
from aikit.errors import UsageError
from aikit.tokens import Lease


@define
class Active:
    path: str  # "" for the root
    kind: str
    awake: bool
    instance: Any  # None unless the state holds data
    clock: float  # while awake, the brain's time at its entry; while suspended, its time awake
    pushed_by: str | None = None  # a requirement's key
    tokens: list[Lease] = Factory(list)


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
    for part, awake in config.walk() if config.members else ():
        node = part.node
        instance, clock = brain._slots[node.slot : node.slot + 2] if awake else kept.parked[node]
        pushed_by = part.pushed_by.key if part.pushed_by else None
        tokens = [*kept.tokens.get(node, ())]
        active.append(Active(node.path, node.kind.name, awake, instance, clock, pushed_by, tokens))
    return Snapshot(
        brain._now,
        active,
        brain._previous.path if brain._previous else None,
        {node.path: [leaf.path for leaf in record] for node, record in kept.history.items()},
        {timer.key: time for timer, time in kept.fired.items()},
        {sampler.key: time for sampler, time in kept.since.items()},
        {timer.key: length for timer, length in kept.drawn.items()},
        brain._stream,
    )


def install(brain: Core, snapshot: Snapshot) -> None:
    """Put a brain, between steps, into the state of a snapshot. No hook runs.

    The snapshot must be legal in the machine's present chart, as a fitted one is, and the pools
    must count its tokens. The memory of rules that the chart does not have is dropped.
    """
    old = brain._config.runtime
    runtime = old.program.runtime.variant(traced=old.traced, muted=old.muted)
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
        return runtime.make(node, tuple(parts), chart.rules.get(entry.pushed_by or ""))

    brain._config = build(chart.root, True) if active else runtime.empty
    brain._slots, brain._now = slots, snapshot.now
    if snapshot.stream is not None:
        brain._stream = snapshot.stream
    brain._memory = None if kept == Memory() else kept
    brain._previous = None if snapshot.previous is None else nodes.get(snapshot.previous)
    brain._queue = None if active else False
    tell(brain, Noted("installed"))
