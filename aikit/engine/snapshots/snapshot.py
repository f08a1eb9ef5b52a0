"""A brain's state apart from its chart, by paths and keys: for copies, saves and reloads."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from attrs import Factory, define

from aikit.chart.configuration import End
from aikit.chart.nodes import NOTHING_PLACED, Node, Stage
from aikit.common.streams import unseeded
from aikit.common.supply import Lease
from aikit.engine.brain.links import me_in
from aikit.engine.cached import BaseRuntime, CachedConfiguration
from aikit.engine.clock import move_clock, time_owed
from aikit.engine.core import (
    Behind,
    Core,
    Ending,
    Memory,
    TaskMemory,
    Unready,
    instance_of,
    tell,
    time_of,
    wake,
)
from aikit.engine.events.keeping import type_key
from aikit.engine.kept import KeptEvent
from aikit.engine.sleep.dozing import note_context
from aikit.engine.tasks.forms import form_of
from aikit.engine.tasks.restarts import RestartingForm, obstacle_to_saving
from aikit.engine.trace import Noted
from aikit.errors import UsageError
from aikit.states import Succeed

# One of a task's notes: a count, or the paths of some of its members.
TaskNote: TypeAlias = int | list[str]
# The note on a stage that had something pending, such as a running script, and needs a stand-in.
_BEGUN = "begun"
_NO_MEMORY, _NO_TASKS = Memory(), TaskMemory()  # only ever read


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
    vacant: bool = False  # whether that stage and the node's member have exited
    unentered: bool = False  # whether a restore has added it, and its `enter` is yet to run


@define
class KeptEntry:
    event: object
    path: str
    stage: str | None  # the key of the step that waits for it; None if it was deferred
    alone: bool
    wanted: dict[str, bool] = Factory(dict)  # what the `where` of each `defer` said, by rule key


@define
class Snapshot:
    """All of a brain's state, by paths and keys. It shares instances and pools with the brain."""

    now: float
    active: list[Active]  # outermost first, and each stack from the bottom; empty once stopped
    previous: str | None = None
    history: dict[str, list[str]] = Factory(dict)
    fired: dict[str, float] = Factory(dict)
    since: dict[str, float] = Factory(dict)
    drawn: dict[str, float] = Factory(dict)
    stream: int | None = None
    clocks: dict[str, float] = Factory(dict)  # by the keys of stages; as for `Active.clock`
    notes: dict[str, dict[str, TaskNote]] = Factory(dict)  # by the keys of stages
    endings: dict[str, Ending] = Factory(dict)
    events: list[KeptEntry] = Factory(list)
    offer_due: bool = False
    owed: float | None = None  # the time that its next tick must cover too, if it is behind
    # The paths of the states that hold items, in the order of claiming, if that is not the order of
    # `active`.
    claimants: list[str] = Factory(list)


def capture(brain: Core) -> Snapshot:
    now, kept, config = time_of(brain), brain._memory or _NO_MEMORY, brain._config
    if kept.interrupted:
        raise UsageError(
            f"brain {brain._name!r} was interrupted inside the engine, as by Ctrl-C, and "
            "left a change half made. Restore an earlier save, and defer Ctrl-C to between ticks."
        )
    if brain._stream is None and (config.runtime.chart.draws or me_in(brain._ctx)):
        brain._stream = unseeded()  # now, so that the copy will draw what the original does
    active, clocks = [], {}
    for part, awake in config.walk() if config.running else ():
        node = part.node
        instance, clock = brain._slots[node.slot : node.slot + 2] if awake else kept.parked[node]
        pushed_by = part.pushed_by.key if part.pushed_by else None
        ended = part.ended.stage.key if part.ended else None
        tokens, kind = [*kept.tokens.get(node, ())], node.kind.name
        instance = instance if node.blueprint.holds_data else None
        entry = Active(node.path, kind, awake, instance, clock, pushed_by, tokens, ended)
        entry.vacant, entry.unentered = part.is_vacant, node in kept.unentered
        active.append(entry)
        for stage in (each for each in part.entered_stages if each.keeps_time):
            paused = kept.tasks.paused if kept.tasks else {}
            clocks[stage.key] = brain._slots[stage.slot] if awake else paused[stage]
    snapshot = Snapshot(
        now,
        active,
        brain._previous.path if brain._previous else None,
        {node.path: [leaf.path for leaf in record] for node, record in kept.history.items()},
        {timer.key: time for timer, time in kept.fired.items()},
        {sampler.key: time for sampler, time in kept.since.items()},
        {timer.key: length for timer, length in kept.drawn.items()},
        brain._stream,
        clocks,
        owed=time_owed(brain),
    )
    if len(kept.tokens) > 1:
        claimants = [node.path for node, held in kept.tokens.items() if any(e.key for e in held)]
        if claimants != [each.path for each in active if each.path in claimants]:
            snapshot.claimants = claimants
    if kept.tasks is not None:
        _capture_tasks(kept.tasks, snapshot)
    return snapshot


def _capture_tasks(kept: TaskMemory, snapshot: Snapshot) -> None:
    active = {entry.path: entry for entry in snapshot.active}
    for stage, notes in kept.notes.items():
        written = {
            name: [node.path for node in note] if isinstance(note, tuple) else note
            for name, note in notes.items()
            if note != ()
        }
        snapshot.notes |= {stage.key: written} if written else {}
    for stage in (each for each in kept.pending if isinstance(each.kind, RestartingForm)):
        snapshot.notes[stage.key] = snapshot.notes.get(stage.key, {}) | {_BEGUN: 1}
    snapshot.endings = {
        node.path: ending
        for node, ending in kept.endings.items()
        if (node.path in active and active[node.path].ended)
        or (node.kind.has_steps and not isinstance(ending.outcome, Succeed))
    }
    snapshot.events = [
        KeptEntry(e.event, e.node.path, e.stage.key if e.stage else None, e.alone, dict(e.wanted))
        for e in kept.events
    ]
    snapshot.offer_due = kept.offer_due and bool(kept.events)


def _task_memory(
    snapshot: Snapshot, runtime: BaseRuntime, pending: Mapping[str, object]
) -> TaskMemory:
    chart, nodes = runtime.chart, runtime.chart.nodes
    active = {each.key: each for entry in snapshot.active for each in nodes[entry.path].stages}
    kept = TaskMemory(offer_due=snapshot.offer_due)
    kept.pending = {active[key]: each for key, each in pending.items()}
    kept.endings = {nodes[path]: each for path, each in snapshot.endings.items() if path in nodes}
    for key, notes in snapshot.notes.items():
        stage = active.get(key) or chart.stages.get(key)
        if (
            _BEGUN in notes
            and key in active
            and isinstance(form := active[key].kind, RestartingForm)
        ):
            kept.pending.setdefault(active[key], form.stand_in())
        if stage is not None and stage.has_notes:
            lasting = form_of(stage).lasting_notes
            kept.notes[stage] = {
                name: _placed_note(note, stage, nodes)
                for name, note in notes.items()
                if key in active or name in lasting
            }
    for each in snapshot.events:
        step = active.get(each.stage or "")
        if each.stage is None or (step and (step.kind.events() or step in kept.pending)):
            node = step.node if step else nodes.get(each.path, chart.root)
            entry = KeptEvent(each.event, node, step, each.alone, dict(each.wanted))
            kept.events.add(entry, type_key(runtime, each.event))
    return kept


def _placed_note(note: TaskNote, stage: Stage, nodes: Mapping[str, Node]) -> object:
    if not isinstance(note, list):
        return note
    return tuple(nodes[path] for path in note if path in nodes and stage.node.is_above(nodes[path]))


def has_pending(brain: Core) -> bool:
    """Whether the brain waits for a future, or is in the middle of a script."""
    tasks = brain._memory.tasks if brain._memory else None
    return tasks is not None and bool(tasks.pending)


def obstacle_to_copying(brain: Core) -> str | None:
    """Return why a pending future or script would go wrong in a copy or a save, or None."""
    for stage in brain._memory.tasks.pending if brain._memory and brain._memory.tasks else ():
        if obstacle := obstacle_to_saving(stage, type(instance_of(brain, stage.node))):
            return obstacle
    return None


def drop_pending(brain: Core) -> list[Exception]:
    """Cancel the brain's futures and close its scripts. Return what that raises."""
    pending = brain._memory.tasks.pending if brain._memory and brain._memory.tasks else {}
    errors = []
    while pending:
        stage, held = pending.popitem()
        try:
            form_of(stage).give_up(brain, stage, held)
        except Exception as error:
            errors.append(error)
    return errors


def install(
    brain: Core, snapshot: Snapshot, pending: Mapping[str, object] = NOTHING_PLACED
) -> None:
    """Put a brain that is not busy into the state of a snapshot. No hook runs.

    The snapshot must be legal in the machine's present chart, as a fitted one is, and the pools
    must count its tokens. The memory of rules that the chart does not have is dropped.
    `pending` has the futures and scripts that carry on, by the keys of their stages.
    """
    wake(brain)
    old = brain._config.runtime
    runtime: BaseRuntime = old.program.runtime.variant(traced=old.traced, muted=old.muted)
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
    kept.saved_leases = brain._memory.saved_leases if brain._memory else None
    tasks = _task_memory(snapshot, runtime, pending)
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
        for stage in (each for each in node.stages if each.key in snapshot.clocks):
            if awake:
                slots[stage.slot] = snapshot.clocks[stage.key]
            else:
                tasks.paused[stage] = snapshot.clocks[stage.key]
        if entry.tokens:
            kept.tokens[node] = list(entry.tokens)
        parts = [
            build(member, awake and (node.parallel or member is below[-1])) for member in below
        ]
        ended = None
        if entry.ended is not None:
            stage = next(each for each in node.stages if each.key == entry.ended)
            succeeded = isinstance(snapshot.endings[entry.path].outcome, Succeed)
            ended = End(stage, succeeded, entry.vacant)
        return runtime.make(node, tuple(parts), chart.rules.get(entry.pushed_by or ""), ended)

    brain._config = build(chart.root, True) if active else runtime.empty
    brain._slots, brain._agenda = slots, None
    kept.unentered = tuple(node for node, entry in active.items() if entry.unentered)
    for claimant in map(nodes.get, snapshot.claimants):
        if claimant in kept.tokens:
            kept.tokens[claimant] = kept.tokens.pop(claimant)
    move_clock(brain, snapshot.now)
    if snapshot.stream is not None:
        brain._stream = snapshot.stream
    kept.tasks = None if tasks == _NO_TASKS else tasks
    brain._memory = None if kept == _NO_MEMORY else kept
    brain._previous = None if snapshot.previous is None else nodes.get(snapshot.previous)
    behind = None if snapshot.owed is None else Behind(snapshot.owed)
    if behind is None and kept.unentered:
        behind = Unready(0.0)
    brain._queue = behind if active else False
    note_context(brain)
    tell(brain, Noted("installed"))
