"""One brain, to a record and back."""

import json
from collections.abc import Callable, Collection
from typing import Any

from aikit.chart.blueprint import FunctionState
from aikit.chart.build import Chart
from aikit.chart.nodes import Node
from aikit.chart.references import name_of
from aikit.engine.core import Core, is_in_step
from aikit.engine.snapshot import Active, Snapshot, capture
from aikit.errors import UsageError
from aikit.saves.fitting import Fitted, fit_history, fit_states, kind_of
from aikit.saves.places import Location, SaveError
from aikit.saves.reading import Reader
from aikit.saves.records import SavedBrain, SavedState
from aikit.saves.writing import EXTRA, Writer
from aikit.states import HOOKS, State


def chart_in(brain: Core) -> Chart:
    chart: Chart = brain._config.runtime.chart
    return chart


def check_idle(brain: Core, verb: str) -> None:
    if is_in_step(brain):
        raise UsageError(
            f"cannot {verb} while brain {brain._name!r} is in one of its hooks. "
            "Set a flag here, and do it from the game loop between ticks."
        )


def write_brain(brain: Core, writer: Writer) -> SavedBrain:
    chart, snapshot = chart_in(brain), capture(brain)
    states = [
        SavedState(
            active.path,
            kind_of(part.node),
            awake,
            float(active.clock),
            active.pushed_by,
            **_write_instance(active.instance, part.node, brain, writer),
        )
        for active, (part, awake) in zip(snapshot.active, brain._config.walk(), strict=False)
    ]
    return SavedBrain(
        brain._name,
        chart.root.name,
        float(snapshot.now),
        states,
        snapshot.previous,
        dict(sorted(snapshot.history.items())),
        {key: float(time) for key, time in sorted(snapshot.fired.items())},
        {key: float(time) for key, time in sorted(snapshot.since.items())},
    )


def read_brain(saved: SavedBrain, chart: Chart, reader: Reader) -> Snapshot:
    """A snapshot that is legal in `chart`, as yet without tokens."""
    _check_times(saved)
    renames = reader.renames

    def by_key(times: dict[str, float], keys: Collection[str]) -> dict[str, float]:
        return {new: time for old, time in times.items() if (new := renames.key(old, keys))}

    active = [
        Active(
            each.node.path,
            _read_instance(each, chart, reader, _place(saved.name, each.node)),
            _clock(each, saved.time),
            each.pushed_by,
        )
        for each in fit_states(saved, chart, renames)
    ]
    return Snapshot(
        saved.time,
        active,
        None if saved.previous is None else renames.path(saved.previous),
        fit_history(saved, chart, renames),
        by_key(saved.cooldowns, chart.rules),
        by_key(saved.holding, chart.samplers),
    )


def _place(name: str, node: Node) -> Location:
    role = "state" if node.definition is None else "global state of"
    return Location(f"brain {name!r}, {role} {node.full_path!r}")


def _write_instance(instance: Any, node: Node, brain: Core, writer: Writer) -> dict[str, Any]:
    if not node.blueprint.holds_data:
        return {}
    place, registry, cls = _place(brain._name, node), writer.registry, type(instance)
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
    has_model = type(model) is cls and not registry.hook_for(cls)
    return {
        "type": writer.name_for(cls, declared, place) if is_named else None,
        "data": data,
        "as_configured": _unchanged(data, model, writer, place) if has_model else None,
    }


def _unchanged(
    data: dict[str, Any], model: object, writer: Writer, place: Location
) -> list[str] | None:
    """The fields that the agent has left as they were configured, and so follow later tuning."""
    try:
        given = writer.content(model, writer.registry.anything, place, model)
    except SaveError:
        return None
    # As text, since 1, 1.0 and True are equal and yet must each come back as they were.
    fields = [name for name in data if name in given and not name.startswith(EXTRA)]
    return [name for name in fields if json.dumps(data[name]) == json.dumps(given[name])] or None


def _code_of(declared: object) -> list[object]:
    """What tells one `state(...)` from another, and is the same in a copied brain."""
    hooks = [getattr(declared, hook, False) for hook in HOOKS]
    return [getattr(hook, "__code__", type(hook)) for hook in hooks]


def _read_instance(fitted: Fitted, chart: Chart, reader: Reader, place: Location) -> Any:
    node, saved, blueprint = fitted.node, fitted.saved, fitted.node.blueprint
    if not blueprint.holds_data:
        if saved and saved.data not in (None, {}):
            raise place.error(
                "the save has data for it, and it holds none now. Give it back its fields, or "
                "map it to None with renamed={...}."
            )
        return None
    if saved and saved.functions is not None and node.parent is None:
        registry, name = reader.registry, saved.functions
        declared = registry.functions(name, chart)
        declared = declared or registry.functions(reader.renames.name(name) or name, chart)
        if declared is None:
            raise place.error(f"state({name!r}) is not known here. Add it to types=[...].")
        return FunctionState(declared)

    cls: Any = blueprint.cls
    if saved and saved.type is not None:
        cls = reader.class_named(saved.type, reader.registry.expected_of(cls), place)
        base: Any = blueprint.cls if node.parent else State
        if not issubclass(cls, base) or cls is FunctionState:
            raise place.error(f"the save has a {cls.__name__}, which is no {base.__name__}.")
    elif (saved is None or saved.data is None) and blueprint.make is not None:
        with place.running("its constructor"):
            return blueprint.make()
    model: Callable[[], object] | None = None
    data = {} if saved is None or (saved.data is None and saved.type is None) else saved.data
    if type(blueprint.configured) is cls:
        model = blueprint.make
        if saved and saved.as_configured and isinstance(data, dict):
            data = {name: item for name, item in data.items() if name not in saved.as_configured}
    return reader.content(cls, data, reader.registry.anything, place, model)


def _clock(fitted: Fitted, now: float) -> float:
    """When it was entered, or while it is suspended, for how long it has been awake."""
    if fitted.saved is None:
        return now if fitted.awake else 0.0
    return fitted.saved.clock if fitted.saved.awake == fitted.awake else now - fitted.saved.clock


def _check_times(saved: SavedBrain) -> None:
    place = Location(f"brain {saved.name!r}")
    if saved.time < 0:
        raise place.error(f"its time is {saved.time}. The save is damaged.")
    moments = [(s.path, s.clock if s.awake else saved.time - s.clock) for s in saved.states]
    for what, moment in [*moments, *saved.cooldowns.items(), *saved.holding.items()]:
        if moment > saved.time:
            raise place.error(f"the timer of {what!r} starts in the future. The save is damaged.")
