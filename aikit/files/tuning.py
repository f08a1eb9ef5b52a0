"""Whether a state is the same in two versions of a machine, and what becomes of its data."""

from contextlib import suppress
from copy import copy
from typing import Any

from aikit.chart.blueprint import Blueprint, FunctionState
from aikit.conditions.thresholds import same
from aikit.files.lua import LuaState
from aikit.reflection.annotations import field_names

_ABSENT = object()


def same_state(old: Blueprint, new: Blueprint) -> bool:
    """Whether they have the same hooks, or two versions of one script."""
    return _code(old) == _code(new)


def _code(blueprint: Blueprint) -> object:
    cls = blueprint.cls
    if cls is FunctionState and blueprint.make:
        return blueprint.make().declared
    if cls and issubclass(cls, LuaState):
        return cls._script.path
    return cls or blueprint.shared


def retuned(live: Any, old: Blueprint, new: Blueprint) -> Any:
    """A live instance under the new version: it takes each new argument that it has not changed."""
    if type(live) is not old.cls or old.cls is FunctionState:
        return live  # no data, or what `set_global` put there
    if isinstance(live, LuaState) and new.cls is not old.cls:
        live = new.cls(live.data)  # type: ignore[call-arg,misc]
    before, after = _fresh(old, new), _fresh(new, old)
    if before is None or after is None:
        return live
    if isinstance(live, LuaState):
        for key in {**before.data, **after.data}:
            was, now, own = (each.data.get(key, _ABSENT) for each in (before, after, live))
            if _follows(was, now, own) and now is _ABSENT:
                del live.data[key]
            elif _follows(was, now, own):
                live.data[key] = now
        return live
    for name in {*field_names(type(live)), *getattr(live, "__dict__", ())}:
        was, now, own = (getattr(each, name, _ABSENT) for each in (before, after, live))
        if now is not _ABSENT and _follows(was, now, own):
            live = _with(live, name, now)
    return live


def _follows(was: object, now: object, own: object) -> bool:
    return same(was, own) and not same(was, now)


def _fresh(blueprint: Blueprint, other: Blueprint) -> Any:
    """An instance as an entry would make it; None if neither version is configured."""
    if blueprint.configured is not None or other.configured is not None:
        with suppress(Exception):  # it will be raised, and blamed, at the state's next entry
            return blueprint.make and blueprint.make()
    return None


def _with(live: object, name: str, item: object) -> object:
    try:
        setattr(live, name, item)
    except AttributeError:  # it is frozen, so others may share it
        live = copy(live)
        with suppress(AttributeError):  # a property follows from the other fields
            object.__setattr__(live, name, item)
    return live
