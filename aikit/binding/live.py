"""Live fields: a context's attributes whose values are kept somewhere else."""

from collections.abc import Callable, Mapping, Set
from contextvars import ContextVar
from enum import Enum
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from reprlib import recursive_repr
from types import new_class
from typing import Any, ClassVar, Final, Protocol, cast

from attrs import frozen

from aikit.errors import DefinitionError, MissingError
from aikit.reflection.layout import layout_of
from aikit.reflection.signatures import refuse_coroutine


class Absent(Enum):
    """The type of `ABSENT`. As an enum it survives pickling, and checkers narrow on `is`."""

    ABSENT = "ABSENT"

    def __repr__(self) -> str:
        return "ABSENT"

    __str__ = __repr__


ABSENT: Final = Absent.ABSENT
"""No value at all, in places where `None` would be a value. Test for it with `is`.

A provider returns it to pass on a field, and a `Write` has it for a key that had or has no value.
"""


@frozen
class Live:
    """A provider's answer for a field that is fetched at each read and passed on at each write.

    `get()` gives the value. It may return `ABSENT`, and the field then reads as its default, or
    raises `MissingError` if it has none. `set(value)` takes a write. Without `set` the field is
    read-only, and a write raises `DefinitionError`. A `Live` also works as a keyword of `bind`:

    >>> from dataclasses import dataclass
    >>> from aikit import Live, bind
    >>> @dataclass
    ... class Guard:
    ...     hp: int
    >>> history = [30]
    >>> guard = bind(Guard, hp=Live(lambda: history[-1], history.append))
    >>> guard.hp -= 5
    >>> history
    [30, 25]
    """

    get: Callable[[], object]
    set: Callable[[Any], object] | None = None


class WouldChangeError(Exception):
    """Raised inside `onlooking` in place of a read that might change the game."""


class onlooking:
    """A block in which a tool runs user code, such as a `__repr__`, and must not change the game.

    In it, a key's factory raises `WouldChangeError` in place of running. So does the `get` of a
    `Live`, which may well draw a number or take from a queue, unless `reads_live_fields`.
    """

    __slots__ = ("_reads_live_fields", "_token")

    def __init__(self, *, reads_live_fields: bool = False) -> None:
        self._reads_live_fields = reads_live_fields

    def __enter__(self) -> None:
        self._token = _onlooker.set(self._reads_live_fields)

    def __exit__(self, *exception: object) -> None:
        _onlooker.reset(self._token)


# None outside `onlooking`. Inside, its `reads_live_fields`.
_onlooker: ContextVar[bool | None] = ContextVar("onlooker", default=None)


def refuse_onlooker() -> None:
    if _onlooker.get() is not None:
        raise WouldChangeError


class Store:
    """Storage that a live field's accessors read and write directly, for speed.

    A read takes `value` unless it is `ABSENT`. A write of a class in `quick` only sets `value`,
    `written` (to `tree.now`) and `writer`. Anything else goes through the field's `FieldSource`.
    """

    __slots__ = ("quick", "tree", "value", "writer", "written")

    tree: Any

    def __init__(self) -> None:
        self.value: object = ABSENT
        self.quick: Set[type] = NO_CLASSES
        self.written: float | None = None
        self.writer: str | None = None


NO_CLASSES: Final[Set[type]] = frozenset()
NO_STORE: Final = Store()


class Wakeable(Protocol):
    def wake(self) -> None: ...


class FieldSource:
    """The link from a live field to its value. `reads` and `writes` are its fast paths, if any."""

    __slots__ = ("reads", "writes")

    can_wake: ClassVar[bool] = False  # whether it sees every change, and so offers `watch`

    def __init__(self) -> None:
        self.reads = self.writes = NO_STORE

    def watch(self, sleeper: Wakeable) -> None:
        """Wake `sleeper` once, as soon as a read may give another value. It is held weakly."""
        raise NotImplementedError

    def unwatch(self, sleeper: Wakeable) -> None:
        raise NotImplementedError

    def read(self, default: object) -> object:
        """Return the value, or else `default`. Raise if both are `ABSENT`."""
        raise NotImplementedError

    def write(self, value: object) -> None:
        """Pass a value on, or raise if it is refused."""
        raise NotImplementedError

    def peek(self) -> object:
        """Return the value or `ABSENT`, with no side effect."""
        raise NotImplementedError

    def keep(self, peeked: object) -> None:
        """Store the value that `peek` gave, if a factory made that for the peek alone."""

    def describe(self) -> str:
        """Say where the value is kept, for `origins`; empty if that is unknown."""
        return ""


class _FunctionSource(FieldSource):
    """A source that calls the functions of a `Live`. `place` names the field in errors."""

    __slots__ = ("live", "place")

    def __init__(self, live: Live, place: str) -> None:
        super().__init__()
        self.live, self.place = live, place

    def read(self, default: object) -> object:
        value = self.peek()
        if value is ABSENT and default is ABSENT:
            raise MissingError(f"{self.place} has no value now. Give the field a default.")
        return default if value is ABSENT else value

    def write(self, value: object) -> None:
        if self.live.set is None:
            raise DefinitionError(f"{self.place} is read-only. Give its Live a `set` function.")
        refuse_coroutine(self.live.set(value), self.place)

    def peek(self) -> object:
        if _onlooker.get() is False:
            raise WouldChangeError
        return refuse_coroutine(self.live.get(), self.place)


class Scratch(FieldSource):
    """A temporary source for while a context's constructor runs, so that nothing real is written.

    `found` is the value that it started with, and `assigned` lists what it has been given since.
    """

    __slots__ = ("assigned", "found", "value", "was_read")

    def __init__(self, value: object) -> None:
        self.reads = self.writes = NO_STORE
        self.value = self.found = value
        self.assigned: list[object] = []
        self.was_read = False

    def read(self, default: object) -> object:
        self.was_read = True
        return default if self.value is ABSENT else self.value

    def write(self, value: object) -> None:
        self.value = value
        self.assigned.append(value)

    def peek(self) -> object:
        return self.value


def source_of(live: Live, place: str) -> FieldSource:
    """Return the `FieldSource` for a `Live`. `place` names the field in errors.

    A board answers with the `get` and `write` of a source. The field then uses that source and
    its shortcuts, unless another provider has wrapped either function.
    """
    source = getattr(live.get, "__self__", None)
    if isinstance(source, FieldSource) and (live.get, live.set) == (
        cast(Any, source).get,
        source.write,
    ):
        return source
    return _FunctionSource(live, place)


def blank_context(cls: type, values: Mapping[str, object]) -> Any:
    """Make an empty context for unpickling or copying, with its live fields on `Scratch`."""
    ctx: Any = object.__new__(live_class(cls, tuple(values)))
    _connect_fields(ctx, [(Scratch(value), ABSENT) for value in values.values()])
    return ctx


def _connect_fields(ctx: Any, links: list[tuple[FieldSource, object]]) -> None:
    for (set_source, set_default), (source, default) in zip(ctx._live_slots, links, strict=True):
        set_source(ctx, source)
        set_default(ctx, default)


def drop_shadowed(ctx: Any) -> None:
    """Remove what a frozen class, or pydantic, has written straight into a live `__dict__`."""
    for name in ctx._live_fields:
        getattr(ctx, "__dict__", {}).pop(name, None)


def unbound_class(cls: type) -> type:
    """The user's class, if this is the one that `bind` derived from it; else the class itself."""
    return cls.__mro__[1] if "_live_fields" in vars(cls) else cls


def sources_of(ctx: object) -> dict[str, FieldSource]:
    """The source of each live field; empty for any other object."""
    names = getattr(type(ctx), "_live_fields", ())
    return {name: getattr(ctx, f"_live_source_{index}") for index, name in enumerate(names)}


def source_getter(cls: type, name: str) -> Callable[[Any], FieldSource] | None:
    """Return a function from a context to the source of its field; None if that is not live."""
    names = getattr(cls, "_live_fields", ())
    return attrgetter(f"_live_source_{names.index(name)}") if name in names else None


def _links(ctx: object) -> list[tuple[FieldSource, object]]:
    sources = sources_of(ctx).values()
    return [(each, getattr(ctx, f"_live_default_{index}")) for index, each in enumerate(sources)]


# Each live field gets accessors of its own, compiled from this text with the number of its slots.
# That beats both a closure over `getattr` and `operator.attrgetter`: the interpreter specialises
# the slot reads of each copy, and from 3.12 it inlines the getter.
_ACCESSORS = """
def get_field(ctx):
    value = ctx._live_source_{0}.reads.value
    if value is not ABSENT:
        return value
    return ctx._live_source_{0}.read(ctx._live_default_{0})

def set_field(ctx, value):
    source = ctx._live_source_{0}
    store = source.writes
    if type(value) in store.quick:
        store.value = value
        store.written = store.tree.now
        store.writer = source.writer
    else:
        source.write(value)
"""


def _live_property(index: int) -> property:
    made: dict[str, Any] = {"ABSENT": ABSENT}
    exec(compile(_ACCESSORS.format(index), "<aikit live field>", "exec"), made)
    return property(made["get_field"], made["set_field"])


@lru_cache(maxsize=1024)
def live_class(cls: Any, names: tuple[str, ...]) -> Any:
    """The subclass of `cls` in which the attributes of these names are live."""
    slots = [(f"_live_source_{i}", f"_live_default_{i}") for i in range(len(names))]
    body: dict[str, object] = {
        "__slots__": [*chain.from_iterable(slots), "_live_origins"],
        "__module__": cls.__module__,
        "__qualname__": cls.__qualname__,
        "__doc__": cls.__doc__,
        "_live_fields": names,
        # The slots' setters, which bypass the user's `__setattr__`. They are filled in below.
        "_live_slots": None,
        "_live_set_origins": None,
        # attrs and dataclasses compare and rebuild by `__class__`, so `evolve` gives a plain one.
        "__class__": property(lambda _: cls),
        "__new__": lambda _, /, *args, **kwargs: cls(*args, **kwargs),
        "__copy__": lambda ctx: _plain_copy(ctx, {name: getattr(ctx, name) for name in names}),
        "__deepcopy__": None,
        "__reduce_ex__": _reduce,
        "__setstate__": _set_state,
    }
    # Printing and comparing must work while a field has no value, so they use a snapshot.
    if cls.__repr__ is not object.__repr__:
        body["__repr__"] = recursive_repr()(lambda ctx: repr(_snapshot(ctx)))
    if cls.__eq__ is not object.__eq__:
        body["__eq__"] = lambda ctx, other: ctx is other or _snapshot(ctx).__eq__(_snapshot(other))
        body["__hash__"] = cls.__hash__
    for index, name in enumerate(names):
        body[name] = _live_property(index)
    made: Any = new_class(cls.__name__, (cls,), exec_body=lambda namespace: namespace.update(body))
    made._live_slots = [[vars(made)[slot].__set__ for slot in pair] for pair in slots]
    made._live_set_origins = vars(made)["_live_origins"].__set__
    return made


def _plain_copy(ctx: Any, live_values: Mapping[str, object]) -> Any:
    """An instance of the user's own class with the same attributes, made without `__init__`."""
    layout = layout_of(ctx.__class__)
    return layout.build({**layout.attributes(ctx), **live_values}, [])


def _snapshot(ctx: Any) -> Any:
    """A plain snapshot, taken with no side effect, that holds `ABSENT` where a read would fail."""
    if not sources_of(ctx):
        return ctx
    values = {
        name: default if (value := source.peek()) is ABSENT else value
        for name, (source, default) in zip(ctx._live_fields, _links(ctx), strict=True)
    }
    return _plain_copy(ctx, values)


def _reduce(ctx: Any, protocol: int) -> tuple[object, ...]:
    # The state is taken from a plain snapshot, so that the user's `__getstate__` is honoured.
    blank = dict.fromkeys(ctx._live_fields, ABSENT)
    return blank_context, (ctx.__class__, blank), (_links(ctx), _snapshot(ctx).__getstate__())


def _set_state(ctx: Any, state: tuple[list[tuple[FieldSource, object]], Any]) -> None:
    links, own = state
    if hasattr(ctx.__class__, "__setstate__"):
        ctx.__class__.__setstate__(ctx, own)
    else:
        parts: Any = own if type(own) is tuple else (own,)
        for part in filter(None, parts):
            for name, value in part.items():
                object.__setattr__(ctx, name, value)
    _connect_fields(ctx, links)
    drop_shadowed(ctx)
