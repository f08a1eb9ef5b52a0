"""Whether the fields that a brain's conditions read can change without a board noticing."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, TypeAlias

from aikit.binding.live import (
    ABSENT,
    FieldSource,
    WouldChangeError,
    onlooking,
    source_getter,
    unbound_class,
)
from aikit.errors import AikitError
from aikit.reflection.fields import per_class
from aikit.reflection.immutability import is_frozen, is_immutable
from aikit.reflection.layout import layout_of

# A path, its parts, and what gives its source from a context; None if it is a frozen field.
_Route: TypeAlias = tuple[str, list[str], Callable[[Any], FieldSource] | None]
_PLAIN_TYPES = frozenset([bool, int, float, str, type(None)])


class FieldReads:
    """The paths that some conditions read. How each is reached depends on the context's class."""

    def __init__(self) -> None:
        self._places: dict[str, str] = {}  # for each path, the first condition that reads it
        self._routes: dict[type, list[_Route] | str] = {}

    def add(self, path: str, place: str) -> None:
        self._places.setdefault(path, place)

    def sources_in(self, ctx: object) -> list[FieldSource] | str:
        """The sources that will tell of every change; or else a path whose change none would."""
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
                        return path
                    value = source.reads.value
                if value is ABSENT:
                    with onlooking():
                        value = getattr(ctx, parts[0])
                if type(value) not in _PLAIN_TYPES and not _stays_as_it_is(value, parts[1:]):
                    return path
        except (AikitError, WouldChangeError):
            return path
        return sources

    def explain(self, ctx: object, path: str) -> str:
        """Why that path keeps a brain awake, and what would let it sleep."""
        reads = f"{self._places[path]} reads the field {path!r}"
        if isinstance(self._routes[type(ctx)], str):
            return (
                f"{reads}, and nothing tells when that changes. Connect it to a board with bind(), "
                "or send an event. A `shared` field will do only in a frozen class."
            )
        return (
            f"{reads}, whose value can change with no write to a board. Keep a number, a text or a "
            "frozen record in a key, and read only what that stores."
        )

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
                    return path
            elif get_source is None and not _is_fixed(ctx, parts[0]):
                return path
            routes.append((path, parts, get_source))
        return routes


@per_class
def may_have_steady_fields(cls: type) -> bool:
    """Whether any field of such a context could let its brain sleep."""
    return is_frozen(cls) or unbound_class(cls) is not cls


def _is_fixed(holder: object, name: str) -> bool:
    """Whether the attribute is stored, not computed, and cannot be assigned."""
    cls = holder.__class__
    if not is_frozen(cls) or source_getter(type(holder), name) is not None:
        return False
    return name in getattr(cls, "_fields", ()) or name in layout_of(cls).attributes(holder)


def _stays_as_it_is(value: object, names: list[str]) -> bool:
    """Whether a value cannot change, and nor can what these attributes lead to from it."""
    if not is_immutable(value, {}):
        return False
    for name in names:
        if not _is_fixed(value, name):
            return False
        value = getattr(value, name)
    return True
