"""Whether the fields that a brain's conditions read can change without a board noticing."""

import sys
from collections.abc import Callable, MutableSet
from operator import attrgetter
from types import FunctionType, MappingProxyType
from typing import Any, TypeAlias
from weakref import ref

from aikit.binding.live import (
    ABSENT,
    FieldSource,
    WouldChangeError,
    onlooking,
    source_getter,
    unbound_class,
)
from aikit.common.marks import SAVED, mark_of
from aikit.errors import AikitError
from aikit.reflection.fields import per_class
from aikit.reflection.immutability import PLAIN_TYPES, is_frozen, is_immutable
from aikit.reflection.layout import layout_of

# A path, its parts, and what gives its source from a context; None if it is a frozen field.
_Route: TypeAlias = tuple[str, list[str], Callable[[Any], FieldSource] | None]
_UNTOLD = (
    "and nothing tells when that changes. Connect it to a board with bind(), or send an event. "
    "A `shared` field will do only in a frozen class."
)
_UNSTEADY = (
    "and its value is not known to stay as it is between writes. Keep a number, a text or a frozen "
    "record in a key, and read only what that stores."
)
_EMPTY = "which has no value now. Write one, or give its key a default."


class FieldReads:
    """The paths that some conditions read. How each is reached depends on the context's class."""

    def __init__(self) -> None:
        self._places: dict[str, str] = {}  # for each path, the first condition that reads it
        self._routes: dict[type, list[_Route] | str] = {}

    def add(self, path: str, place: str) -> None:
        self._places.setdefault(path, place)

    def sources_in(self, ctx: object) -> list[FieldSource] | str:
        """Return the sources that report every change, or else why some change would be missed."""
        routes = self._routes.get(type(ctx))
        if routes is None:
            routes = self._routes[type(ctx)] = self._find_routes(ctx)
        if isinstance(routes, str):
            return routes
        sources = []
        try:
            for path, parts, get_source in routes:
                value: object = ABSENT
                if get_source is not None:
                    sources.append(source := get_source(ctx))
                    if not source.can_wake:
                        return self._reason(path, _UNTOLD)
                    value = source.reads.value
                if value is ABSENT:
                    with onlooking():
                        value = getattr(ctx, parts[0])
                if type(value) not in PLAIN_TYPES and not _stays_as_it_is(value, parts[1:]):
                    return self._reason(path, _UNSTEADY)
        except (AikitError, WouldChangeError):
            return self._reason(path, _EMPTY)
        return sources

    def _reason(self, path: str, problem: str) -> str:
        return f"{self._places[path]} reads the field {path!r}, {problem}"

    def _find_routes(self, ctx: object) -> list[_Route] | str:
        routes: list[_Route] = []
        cls: Any = type(ctx)
        for path in self._places:
            parts = path.split(".")
            get_source = source_getter(cls, parts[0])
            # A `shared` field finds its board in an attribute, which must not be assigned.
            shared = getattr(getattr(cls, parts[0], None), "fget", None)
            if get_source is None and hasattr(shared, "source_in"):
                holder, get_source = attrgetter("board_attribute", "source_in")(shared)
                if not _is_fixed(ctx, holder):
                    return self._reason(path, _UNTOLD)
            elif get_source is None and not _is_constant(ctx, parts[0]):
                return self._reason(path, _UNTOLD)
            routes.append((path, parts, get_source))
        return routes


@per_class
def may_have_steady_fields(cls: type) -> bool:
    """Whether any field of such a context could let its brain sleep."""
    return is_frozen(cls) or unbound_class(cls) is not cls


def is_steady(value: object) -> bool:
    """Whether a condition on this value will always come out the same."""
    return is_immutable(value, {}, _may_answer_differently)


@per_class
def _may_answer_differently(cls: type) -> bool:
    """Whether `cls` is a container or a view that is hashable, yet not really immutable.

    So is a frozen handle that looks up elsewhere whether it is true, or what is in it.
    """
    if issubclass(cls, MutableSet | MappingProxyType | ref):
        return True
    members = {name: each for base in reversed(cls.__mro__) for name, each in vars(base).items()}
    return "__setitem__" in members or any(
        isinstance(method, FunctionType)
        and str(method.__module__).partition(".")[0] not in sys.stdlib_module_names
        for method in map(members.get, ("__bool__", "__len__", "__contains__"))
    )


def _is_fixed(holder: object, name: str) -> bool:
    """Whether the attribute is stored, not computed, and cannot be assigned."""
    cls = holder.__class__
    if not is_frozen(cls) or source_getter(type(holder), name) is not None:
        return False
    if isinstance(getattr(cls, name, None), property):  # A subclass may compute its base's field.
        return False
    return name in getattr(cls, "_fields", ()) or name in layout_of(cls).attributes(holder)


def _is_constant(ctx: object, name: str) -> bool:
    """A restore assigns a `Saved` field even of a frozen context, which other brains may share."""
    return _is_fixed(ctx, name) and mark_of(ctx.__class__, name) != SAVED


def _stays_as_it_is(value: object, names: list[str]) -> bool:
    """Whether a value cannot change, and nor can what these attributes lead to from it."""
    if not is_steady(value):
        return False
    for name in names:
        if not _is_fixed(value, name):
            return False
        value = getattr(value, name)
    return True
