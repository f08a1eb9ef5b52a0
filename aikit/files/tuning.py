"""Whether a state is the same in two versions of a machine, and what becomes of its data."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import attrs

from aikit.chart.blueprint import Blueprint, FunctionState, kind_of_state
from aikit.conditions.thresholds import same
from aikit.files.lua.states import LuaState
from aikit.reflection.immutability import has_frozen_fields
from aikit.reflection.layout import layout_of

_ABSENT = object()


def same_state(old: Blueprint, new: Blueprint) -> bool:
    """Whether two blueprints have the same hooks, or are two versions of one Lua script."""
    return _code(old) == _code(new)


def _code(blueprint: Blueprint) -> object:
    cls = blueprint.cls
    if cls is FunctionState and blueprint.make:
        return blueprint.make().declared
    if cls and issubclass(cls, LuaState):
        return cls._script.path
    return cls or blueprint.shared


def retuned(live: Any, old: Blueprint, new: Blueprint) -> tuple[Any, bool]:
    """Update a live instance for a reload. Return it, and whether any argument changed.

    A field takes its new value unless the state itself has changed that field. The values come from
    a fresh instance, so converters have run on them already.
    """
    if type(live) is not old.cls or old.cls is FunctionState:
        return live, False  # no data, or what `set_global` put there
    if isinstance(live, LuaState) and new.cls is not old.cls:
        live = new.cls(live.data)  # type: ignore[call-arg,misc]
    before, after = _fresh(old, new), _fresh(new, old)
    if before is None or after is None:
        return live, False
    layout = layout_of(type(live))
    was, now, own = (
        each.data if isinstance(live, LuaState) else layout.attributes(each)
        for each in (before, after, live)
    )
    changed = [
        key for key in {**was, **now} if _follows(*(d.get(key, _ABSENT) for d in (was, now, own)))
    ]
    values = {key: item for key, item in own.items() if key not in changed}
    values |= {key: now[key] for key in changed if key in now}
    if not changed:
        return live, False
    if isinstance(live, LuaState):
        live.data = values
        return live, True
    # What a `cached_property` has worked out is dropped, as it may depend on the old arguments.
    values = {key: item for key, item in values.items() if not _is_cache(type(live), key)}
    twin = layout.build(values, [])
    if attrs.has(type(twin)):
        attrs.validate(twin)
    # Others may share a frozen state. But a running script cannot be given another `self`.
    if has_frozen_fields(type(live)) and not kind_of_state(type(live)).is_task:
        return twin, True
    layout.overwrite(live, values)
    return live, True


def _is_cache(cls: Any, name: str) -> bool:
    is_slot_of_attrs = attrs.has(cls) and name in layout_of(cls).slots
    return isinstance(getattr(cls, name, None), cached_property) or (
        is_slot_of_attrs and name not in attrs.fields_dict(cls) and hasattr(cls, "__getattr__")
    )


def _follows(was: object, now: object, own: object) -> bool:
    return same(was, own) and not same(was, now)


def _fresh(blueprint: Blueprint, other: Blueprint) -> Any:
    """Make an instance as an entry would, or return None if neither version is configured."""
    if blueprint.configured is not None or other.configured is not None:
        with suppress(Exception):  # it will be raised, and blamed, at the state's next entry
            return blueprint.make and blueprint.make()
    return None
