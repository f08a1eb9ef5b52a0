"""Which classes and values cannot change."""

import sys
from collections.abc import Callable
from enum import Enum
from inspect import isroutine
from typing import Any

import attrs

from aikit.reflection.fields import per_class, undecorated
from aikit.reflection.layout import layout_of

PLAIN_TYPES = frozenset([bool, int, float, str, type(None)])


@attrs.frozen
class _Frozen:
    """A sample from which to take the `__setattr__` that attrs gives every frozen class."""


@per_class
def has_frozen_fields(cls: Any) -> bool:
    """Whether the class refuses to have its fields assigned, as a frozen record or a tuple does."""
    if issubclass(cls, tuple) or cls.__setattr__ is _Frozen.__setattr__:
        return True
    if options := getattr(cls, "__dataclass_params__", None):
        return bool(options.frozen)
    return hasattr(cls, "__pydantic_fields__") and bool(cls.model_config.get("frozen"))


@per_class
def is_frozen(cls: Any) -> bool:
    """Whether no attribute can be assigned, as it can in a plain subclass of a frozen dataclass."""
    is_open = hasattr(cls, "__dataclass_params__") and bool(undecorated(cls))
    return has_frozen_fields(cls) and not is_open


@per_class
def is_value_class(cls: Any) -> bool:
    """Whether its instances are frozen and compare by content, so that any equal one will do."""
    if cls.__hash__ in (None, object.__hash__):
        return False
    # A game's own class may well hash by an id and change the rest, so its hash proves nothing.
    is_standard = cls.__module__.partition(".")[0] in sys.stdlib_module_names
    return is_frozen(cls) or is_standard or not layout_of(cls).is_transparent


def is_immutable(
    value: object, known: dict[int, bool], is_doubtful: Callable[[Any], bool] | None = None
) -> bool:
    """Whether neither the value nor anything inside it can change.

    `known` has the answers so far by `id`, so that what many values share is searched once. The
    caller keeps those values alive for as long as it uses the dict. No instance of a class that
    `is_doubtful` counts as immutable.
    """
    seen, waiting = {id(value)}, [value]
    while waiting:
        each = waiting.pop()
        answer = known.get(id(each))
        inside = () if answer else None if answer is False else _contents(each)
        if inside is None or (is_doubtful and is_doubtful(type(each))):
            known[id(value)] = False
            return False
        for item in inside:
            if type(item) not in PLAIN_TYPES and id(item) not in seen:
                seen.add(id(item))
                waiting.append(item)
    known.update(dict.fromkeys(seen, True))
    return True


def _contents(value: Any) -> list[object] | None:
    """List the objects inside a frozen value, or return None if the value is not frozen."""
    cls = type(value)
    if cls is tuple:
        return list(value)
    if value is None or issubclass(cls, Enum | type) or isroutine(value):
        return []
    if issubclass(cls, tuple | frozenset):
        return list(value)
    if is_frozen(cls):
        return list(layout_of(cls).attributes(value).values())
    return [] if is_value_class(cls) else None
