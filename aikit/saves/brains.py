"""One brain, to a record and back."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from aikit.chart.blueprint import FunctionState
from aikit.chart.build import Chart
from aikit.chart.definition import name_of
from aikit.chart.nodes import Node
from aikit.common.supply import Balance, Lease
from aikit.engine.tooling import (
    LOST,
    Active,
    Brain,
    Fitter,
    Holdings,
    ListedStep,
    PathMap,
    Policy,
    Shortage,
    Snapshot,
    capture,
    chart_of,
    is_busy,
    is_out_of_reach,
    leases_in_reach,
    leases_out_of_reach,
    machine_of,
    obstacle_to_copying,
    obstacle_to_saving,
    paths_since,
    pools_of,
    remember_leases,
    remembered_leases,
    steps_of,
)
from aikit.errors import UsageError, list_problems
from aikit.saves.contexts import ContextWriter
from aikit.saves.places import Location, SaveError
from aikit.saves.records import SavedBrain, SavedState, counter_in, counter_text
from aikit.saves.tasks import with_tasks, write_tasks
from aikit.saves.values.reading import ValueReader
from aikit.saves.values.references import SHARED
from aikit.saves.values.sharing import Written, holds_mutable
from aikit.saves.values.writing import EXTRA, ValueWriter
from aikit.states import HOOKS, State


def chart_in(brain: Brain[Any]) -> Chart:
    return chart_of(machine_of(brain))


def check_idle(brain: Brain[Any], verb: str) -> None:
    if is_busy(brain):
        raise UsageError(
            f"cannot {verb} while brain {brain.name!r} is in one of its hooks, or after an "
            "interrupt has cut its step short. Set a flag here, and do it from the game loop "
            "between ticks."
        )


def write_brains(
    brains: Sequence[Brain[Any]], contexts: ContextWriter, writer: ValueWriter
) -> list[SavedBrain]:
    for machine in dict.fromkeys(map(machine_of, brains)):
        _check_saveable(chart_of(machine))
    fields = [contexts.fields_of(brain) for brain in brains]
    contexts.parts()
    writer.next_phase()
    return [_write_brain(brain, *each, writer) for brain, each in zip(brains, fields, strict=True)]


def keep_shared_fields(brains: Iterable[SavedBrain], repeated: dict[int, Written]) -> None:
    """Stop a state's field from following later tuning if something else holds its object too."""
    for state in (state for brain in brains for state in brain.states):
        if names := state.as_configured:
            is_shared = id(state.data) in repeated
            names[:] = [
                x for x in names if not (is_shared or holds_mutable(state.data[x], repeated))
            ]


def _check_saveable(chart: Chart) -> None:
    """Refuse a machine with a script that cannot restart, even if that is not running now."""
    for node in chart.nodes.values():
        cls = node.blueprint.cls
        if cls and (obstacle := obstacle_to_saving(node.stages[-1], cls)):
            raise SaveError(f"the machine cannot be saved: {obstacle}")


def _write_brain(
    brain: Brain[Any], context: dict[str, Any], links: dict[str, Any], writer: ValueWriter
) -> SavedBrain:
    chart, snapshot = chart_in(brain), capture(brain)
    if obstacle := obstacle_to_copying(brain):
        raise SaveError(f"brain {brain.name!r} cannot be saved: {obstacle}")
    remember_leases(brain)
    writer.references.owner = brain.ctx
    states = [_write_state(e, chart.nodes[e.path], brain, writer) for e in snapshot.active]
    steps, step_lists = steps_of(chart), writer.step_lists
    return SavedBrain(
        brain.name,
        chart.root.name,
        float(snapshot.now),
        states,
        snapshot.previous,
        dict(sorted(snapshot.history.items())),
        {key: float(time) for key, time in sorted(snapshot.fired.items())},
        {key: float(time) for key, time in sorted(snapshot.since.items())},
        dict(sorted(snapshot.drawn.items())),
        counter_text(snapshot.stream),
        write_tasks(snapshot, brain.name, writer),
        context,
        links,
        step_lists.setdefault(steps, len(step_lists)) if steps else None,
        snapshot.claimants,
    )


def _write_state(active: Active, node: Node, brain: Brain[Any], writer: ValueWriter) -> SavedState:
    has_items = bool(active.tokens) and any(each.key for each in active.tokens)
    return SavedState(
        active.path,
        active.kind,
        active.awake,
        float(active.clock),
        active.pushed_by,
        **_write_instance(active.instance, node, brain, writer),
        claims=[each.key for each in active.tokens] if has_items else [],
        ended=active.ended,
        vacant=active.vacant,
        pools=list(pools_of(node)) if has_items else [],
        has_global=node.parent is not None and node.global_state is not None,
        unentered=active.unentered,
        out_of_reach=bool(active.tokens) and is_out_of_reach(brain, node, active.tokens),
        lost=bool(node.limits) and not (active.tokens or active.vacant),
    )


def read_brains(
    pairs: Sequence[tuple[Brain[Any], SavedBrain]], reader: ValueReader, balance: Balance
) -> list[tuple[Fitter, Snapshot]]:
    """Fit the saved states to the brains' machines as they are now. Nothing changes yet."""
    paths: dict[tuple[Chart, int | None], PathMap] = {}
    spoken_for = {
        lease
        for brain, saved in pairs
        for state in saved.states
        if state.claims and (old := remembered_leases(brain, state.path, state.claims))
        for lease in old.leases
        if lease.key
    }
    fitters = []
    for brain, saved in pairs:
        _check_times(saved)
        chart = chart_in(brain)
        if (which := (chart, saved.steps)) not in paths:
            paths[which] = paths_since(_steps_in(saved, reader), chart, reader.renames.renamed)
        snapshot = paths[which].applied(with_tasks(_snapshot_in(saved), saved, reader), chart)
        policy = _SavePolicy(brain, chart, reader, spoken_for)
        fitters.append((Fitter(brain, snapshot, chart, policy, balance), policy, saved.name, chart))
    for fitter, policy, name, chart in fitters:
        fitter.fit()
        if policy.problems:
            subject = f"the save of brain {name!r}, on machine {chart.root.name!r},"
            raise SaveError(list_problems(subject, policy.problems))
    return [(fitter, fitter.snapshot()) for fitter, *_ in fitters]


def _steps_in(saved: SavedBrain, reader: ValueReader) -> list[ListedStep]:
    """List the steps that the saved machine had. Formats 1 and 2 do not record them."""
    if saved.steps is None:
        return []
    lists = reader.tables.steps
    if not 0 <= saved.steps < len(lists) or any(len(each) != 3 for each in lists[saved.steps]):
        raise Location(f"brain {saved.name!r}").error("its list of steps is damaged.")
    return [ListedStep(*each) for each in lists[saved.steps]]


class _SavePolicy(Policy):
    def __init__(
        self, brain: Brain[Any], chart: Chart, reader: ValueReader, spoken_for: set[Lease]
    ) -> None:
        self._brain, self._spoken_for = brain, spoken_for
        self.problems: list[str] = []
        self._name, self._chart, self._reader = brain.name, chart, reader

    def misfit(self, problem: str) -> None:
        self.problems.append(problem)

    def raised(self, error: Exception, node: Node) -> None:
        with _place(self._name, node).running("its limit, its claim or its constructor"):
            raise error

    def keeps_state(self, entry: Active, node: Node) -> bool:
        saved: SavedState = entry.instance
        if node.global_state is None:
            return True
        return saved.has_global if node.parent else bool(saved.type or saved.functions)

    def holdings(self, entry: Active, node: Node, balance: Balance) -> Holdings | Shortage:
        saved: SavedState = entry.instance
        if saved.lost:
            return LOST
        if saved.out_of_reach:
            return leases_out_of_reach(self._brain, node, saved.claims, balance)
        return leases_in_reach(
            self._brain, node, saved.claims, saved.pools, balance, self._spoken_for
        )

    def instance(self, entry: Active, node: Node) -> Any:
        if entry.instance.data is None and not node.blueprint.holds_data:
            return None
        place = _place(self._name, node)
        return _read_instance(entry.instance, node, self._chart, self._reader, place)


def _snapshot_in(saved: SavedBrain) -> Snapshot:
    """Make a snapshot of a saved brain, in which each instance is still its saved record."""
    active = [
        Active(e.path, e.kind, e.awake, e, e.clock, e.pushed_by, [], e.ended, e.vacant, e.unentered)
        for e in saved.states
    ]
    timers = saved.cooldowns, saved.holding, saved.durations
    stream, order = counter_in(saved.stream), saved.claimants
    return Snapshot(
        saved.time, active, saved.previous, saved.history, *timers, stream, claimants=order
    )


def _place(name: str, node: Node) -> Location:
    role = "state" if not node.children else "global state of"
    return Location(f"brain {name!r}, {role} {node.full_path!r}")


def _write_instance(
    instance: Any, node: Node, brain: Brain[Any], writer: ValueWriter
) -> dict[str, Any]:
    if instance is None:
        return {}
    place, registry, cls = _place(brain.name, node), writer.registry, type(instance)
    if cls is FunctionState:
        name = name_of(instance.declared.name)
        if _code_of(registry.functions(name, chart_in(brain))) != _code_of(instance.declared):
            raise place.error(
                f"a restore could not find state({name!r}). Give it a name of its own, and add "
                "it to types=[...] when you save and when you restore."
            )
        return {"functions": name}
    # Elsewhere the path tells the class, so that a class may be renamed freely.
    is_named = node.parent is None or cls is not node.blueprint.cls
    declared = registry.expected_of(node.blueprint.cls)
    model = node.blueprint.configured
    data = writer.content(instance, registry.anything, place, model)
    writer.note_state(instance, data, place)
    has_model = type(model) is cls and not registry.hook_for(cls)
    return {
        "type": writer.name_for(cls, declared, place) if is_named else None,
        "data": data,
        "as_configured": _unchanged(data, model, writer, place) if has_model else None,
    }


def _unchanged(
    data: dict[str, Any], model: object, writer: ValueWriter, place: Location
) -> list[str] | None:
    """List the fields that still have their configured values, and so follow later tuning."""
    try:
        given = ValueWriter(writer.registry).content(model, writer.registry.anything, place, model)
    except SaveError:
        return None
    # As text, since 1, 1.0 and True are equal and yet must each come back as they were.
    fields = [name for name in data if name in given and not name.startswith(EXTRA)]
    return [name for name in fields if json.dumps(data[name]) == json.dumps(given[name])] or None


def _code_of(declared: object) -> list[object]:
    """Return a key that identifies a `state(...)` by its hooks' code, also in a copied brain."""
    hooks = [getattr(declared, hook, False) for hook in HOOKS]
    return [getattr(hook, "__code__", type(hook)) for hook in hooks]


def _read_instance(
    saved: SavedState, node: Node, chart: Chart, reader: ValueReader, place: Location
) -> Any:
    blueprint = node.blueprint
    if not blueprint.holds_data:
        if saved.data not in (None, {}):
            raise place.error(
                "the save has data for it, and it holds none now. Give it back its fields, or "
                "map it to None with renamed={...}."
            )
        return None
    if saved.functions is not None and node.parent is None:
        registry, name = reader.registry, saved.functions
        declared = registry.functions(name, chart)
        declared = declared or registry.functions(reader.renames.name(name) or name, chart)
        if declared is None:
            raise place.error(f"state({name!r}) is not known here. Add it to types=[...].")
        return FunctionState(declared)

    cls: Any = blueprint.cls
    if saved.type is not None:
        cls = reader.class_named(saved.type, reader.registry.expected_of(cls), place)
        base: Any = blueprint.cls if node.parent else State
        if not issubclass(cls, base) or cls is FunctionState:
            raise place.error(f"the save has a {cls.__name__}, which is no {base.__name__}.")
    elif saved.data is None and blueprint.make is not None:
        with place.running("its constructor"):
            return blueprint.make()
    if isinstance(saved.data, dict) and SHARED in saved.data and not reader.registry.hook_for(cls):
        return reader.read(saved.data, reader.registry.expected_of(cls), place)
    model: Callable[[], object] | None = None
    data = {} if saved.data is None and saved.type is None else saved.data
    if type(blueprint.configured) is cls:
        model = blueprint.make
        if saved.as_configured and isinstance(data, dict):
            data = {name: item for name, item in data.items() if name not in saved.as_configured}
    return reader.content(cls, data, reader.registry.anything, place, model)


def _check_times(saved: SavedBrain) -> None:
    place = Location(f"brain {saved.name!r}")
    if saved.time < 0:
        raise place.error(f"its time is {saved.time}. The save is damaged.")
    if any(length < 0 for length in saved.durations.values()):
        raise place.error("a duration is negative. The save is damaged.")
    moments = [(s.path, s.clock if s.awake else saved.time - s.clock) for s in saved.states]
    for what, moment in [*moments, *saved.cooldowns.items(), *saved.holding.items()]:
        if moment > saved.time:
            raise place.error(f"the timer of {what!r} starts in the future. The save is damaged.")
