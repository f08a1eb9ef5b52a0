"""The kinds of value that a crowd can hold. A value of any kind is a fixed list of numbers.

Those numbers are its *parts*. In a field each part is a column, and in a hook it is a variable.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from functools import cached_property, reduce
from inspect import isroutine
from itertools import accumulate, pairwise
from types import MethodType, ModuleType
from typing import Any, Protocol, TypeVar

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from aikit.binding.live import ABSENT
from aikit.reflection.annotations import type_name
from aikit.reflection.immutability import has_frozen_fields
from aikit.reflection.layout import layout_of
from aikit.states import label

T = TypeVar("T")

# What the items of a shared array may be. Each fits an int64 or a float64 exactly.
NUMPY_TYPES = tuple(np.dtype(x).type for x in "b1 i1 i2 i4 i8 u1 u2 u4 f4 f8".split())  # noqa: SIM905
# The types that one variable can hold in turn with no change in its arithmetic.
_WIDE: dict[type, type] = {int: int, np.int64: int, float: float, np.float64: float}


class ValueKind:
    @property
    def dtypes(self) -> tuple[str, ...]:
        """How each part is stored, as NumPy spells it."""
        return ()


@frozen(eq=False, slots=False)
class Const(ValueKind):
    """One object, known when the crowd is made."""

    value: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Const) and _same(self.value, other.value)

    def __hash__(self) -> int:
        return hash(type(self.value))

    def __str__(self) -> str:
        value = self.value
        if value is None or isinstance(value, Enum | type | str | int | float):
            return label(value)[:60]
        return getattr(value, "__name__", None) or f"a {type(value).__name__}"


NONE = Const(None)
UNSET = Const(ABSENT)


@frozen(slots=False)
class Numeric(ValueKind):
    type: type  # bool, int, float, or one of NUMPY_TYPES

    @cached_property
    def dtypes(self) -> tuple[str, ...]:
        return ({"b": "b1", "f": "f8"}.get(np.dtype(self.type).kind, "i8"),)

    def __str__(self) -> str:
        name = self.type.__name__
        if self.type in NUMPY_TYPES:
            return f"a NumPy {name}"
        return "an int" if self.type is int else f"a {name}"


BOOL, INT, FLOAT = Numeric(bool), Numeric(int), Numeric(float)


@frozen(slots=False)
class Struct(ValueKind):
    """An instance of exactly this class, or a tuple. Its parts are its fields' parts, in order."""

    cls: type
    names: tuple[str, ...]
    kinds: tuple[ValueKind, ...]

    @cached_property
    def dtypes(self) -> tuple[str, ...]:
        return tuple(dtype for kind in self.kinds for dtype in kind.dtypes)

    @property
    def is_mutable(self) -> bool:
        return not has_frozen_fields(self.cls)

    def split(self, parts: Sequence[T]) -> Iterator[tuple[str, ValueKind, Sequence[T]]]:
        """Yield each field's name and kind, with its slice of `parts`."""
        return zip(self.names, self.kinds, _shares(self.kinds, parts), strict=True)

    def __str__(self) -> str:
        if self.cls is Postponed:
            return "text or an exception that the hook builds"
        return f"a {self.cls.__name__}"


@frozen(slots=False)
class Either(ValueKind):
    """One of several kinds, such as the members of an enum, or a number or None.

    Its first part, the *tag*, is the index of an option. The parts of every option follow.
    """

    options: tuple[ValueKind, ...]

    @cached_property
    def dtypes(self) -> tuple[str, ...]:
        return ("u1", *(dtype for kind in self.options for dtype in kind.dtypes))

    def split(self, parts: Sequence[T]) -> Iterator[tuple[ValueKind, Sequence[T]]]:
        """Yield each option, with its slice of `parts`."""
        return zip(self.options, _shares(self.options, parts[1:]), strict=True)

    def filled(self, tag: int, parts: Iterable[T]) -> list[Any]:
        """Return the parts of a value of the option `tag`, with zeros for the other options."""
        filled: list[Any] = [tag]
        for index, option in enumerate(self.options):
            filled += parts if index == tag else map(zero_of, option.dtypes)
        return filled

    def __str__(self) -> str:
        names = (
            f"a {type(each.value).__name__}"
            if isinstance(each, Const) and isinstance(each.value, Enum)
            else str(each)
            for each in self.options
            if each != UNSET
        )
        return " or ".join(dict.fromkeys(names))


@frozen(slots=False)
class SharedArray(ValueKind):
    """A shared array. Its parts are its address, its shape and its strides."""

    type: type
    ndim: int
    writable: bool
    origins: frozenset[int] = frozenset()  # the ids of the arrays that it may be, or be a row of

    @property
    def dtypes(self) -> tuple[str, ...]:
        return ("i8",) * (1 + 2 * self.ndim)

    def __str__(self) -> str:
        return "an array"


@frozen(eq=False, slots=False)
class SharedObject(ValueKind):
    """An object from a provider, which the game may change at any time."""

    value: Any

    def __str__(self) -> str:
        return f"the shared {type_name(type(self.value))}"


class Lender(Protocol):
    """A crowd that has given one of its columns to another crowd."""

    def _lend(self, path: str) -> NDArray[Any]: ...


@frozen(slots=False)
class EveryAgent(ValueKind):
    """The kind of a `column(path)`: an array with every agent's value of one field."""

    path: str
    type: type
    writable: bool
    lender: Lender | None  # None if the agents are the crowd's own

    def __str__(self) -> str:
        return "an array"


class Postponed:
    """Marks a Struct as a call that Python will make later, such as an f-string.

    It serves only to build an exception. Its first field is the function.
    """


def zero_of(dtype: str) -> bool | int | float:
    return {"b": False, "f": 0.0}.get(dtype[0], 0)


def options_of(kind: ValueKind) -> tuple[ValueKind, ...]:
    return kind.options if isinstance(kind, Either) else (kind,)


def one_of(options: Iterable[ValueKind]) -> ValueKind:
    distinct = tuple(dict.fromkeys(options))
    return distinct[0] if len(distinct) == 1 else Either(distinct)


def tuple_of(kinds: Iterable[ValueKind], cls: type = tuple) -> Struct:
    items = tuple(kinds)
    return Struct(cls, tuple(map(str, range(len(items)))), items)


def is_array(kind: ValueKind) -> bool:
    is_constant = isinstance(kind, Const) and isinstance(kind.value, np.ndarray)
    return is_constant or isinstance(kind, SharedArray | EveryAgent)


def shared_kind(value: object) -> ValueKind:
    """Return the kind of an object that all agents are given.

    It is a Const only if nothing in it can change, other than the items of arrays.
    """
    fixed = (
        int,
        float,
        str,
        bytes,
        range,
        frozenset,
        Enum,
        type,
        ModuleType,
        np.generic,
        np.ndarray,
    )
    if value is None or isinstance(value, fixed) or isroutine(value):
        return Const(value)
    whole = widened(Const(value)) if has_frozen_fields(type(value)) else SharedObject(value)
    if not isinstance(whole, Struct):
        return whole
    kinds = tuple(shared_kind(each.value) for each in whole.kinds if isinstance(each, Const))
    is_fixed = all(isinstance(each, Const) for each in kinds)
    return Const(value) if is_fixed else Struct(whole.cls, whole.names, kinds)


def holds_mutable(kind: ValueKind) -> bool:
    """Whether a value may be or contain an object whose fields can be assigned."""
    records = (each for each in options_of(kind) if isinstance(each, Struct))
    return any(each.is_mutable or any(map(holds_mutable, each.kinds)) for each in records)


def number_type(value: object) -> type | None:
    """Return a constant's type in arithmetic, or None if a crowd holds no such number."""
    if isinstance(value, np.generic):
        cls: type = np.dtype(value.dtype.str).type
        return cls if cls in NUMPY_TYPES else None
    if isinstance(value, int):
        return (bool if type(value) is bool else int) if -(2**63) <= value < 2**63 else None
    return float if isinstance(value, float) else None


def widened(kind: ValueKind) -> ValueKind:
    """Generalise a constant's kind to that of all values like it: `3` becomes an int."""
    if isinstance(kind, EveryAgent):
        return SharedArray(np.dtype(kind.type).type, 1, kind.writable)
    if not isinstance(kind, Const) or isinstance(kind.value, Enum):
        return kind
    value, cls = kind.value, type(kind.value)
    if number := number_type(value):
        return Numeric(number)
    if cls in (np.ndarray, np.memmap):
        item = np.dtype(value.dtype.str).type
        fits = item in NUMPY_TYPES and value.dtype.isnative and value.flags.aligned
        array = SharedArray(item, value.ndim, value.flags.writeable, frozenset([id(value)]))
        return array if fits else kind
    if cls in (tuple, list):
        return tuple_of(map(Const, value), cls)
    if cls is range or (layout_of(cls).is_record and has_frozen_fields(cls)):
        names = ("start", "stop", "step") if cls is range else tuple(layout_of(cls).fields)
        return Struct(cls, names, tuple(Const(getattr(value, x, ABSENT)) for x in names))
    return kind


def join(kinds: Iterable[ValueKind]) -> ValueKind:
    """Return the narrowest kind that covers all these. An int among floats becomes a float."""
    return reduce(_join, kinds)


def _join(one: ValueKind, other: ValueKind) -> ValueKind:
    if one == other:
        return one
    options = list(options_of(one))
    for new in options_of(other):
        for index, old in enumerate(options):
            if merged := _merged(old, new):
                options[index] = merged
                break
        else:
            options.append(new)
    return one_of(options)


def _merged(one: ValueKind, other: ValueKind) -> ValueKind | None:
    if one == other:
        return one
    classes: list[Any] = [type(each.value) for each in (one, other) if isinstance(each, Const)]
    if any(cls.__eq__ is object.__eq__ for cls in classes):
        return None  # such as the member of a machine, which is known by its identity
    one, other = widened(one), widened(other)
    if one == other:
        return one
    if isinstance(one, Numeric) and isinstance(other, Numeric):
        wide = {_WIDE.get(one.type), _WIDE.get(other.type)}
        return None if None in wide else FLOAT if float in wide else INT
    if isinstance(one, SharedArray) and isinstance(other, SharedArray):
        both = evolve(one, origins=one.origins | other.origins)
        return both if evolve(other, origins=both.origins) == both else None
    if not (isinstance(one, Struct) and isinstance(other, Struct)):
        return None
    if (one.cls, one.names) != (other.cls, other.names):
        return None
    return Struct(one.cls, one.names, tuple(map(_join, one.kinds, other.kinds)))


def _shares(kinds: Sequence[ValueKind], parts: Sequence[T]) -> Iterator[Sequence[T]]:
    ends = accumulate((len(kind.dtypes) for kind in kinds), initial=0)
    return (parts[start:end] for start, end in pairwise(ends))


def _same(one: Any, other: Any) -> bool:
    """Whether two constants can stand in for each other. No user's `__eq__` runs."""
    cls = type(one)
    if one is other or cls is not type(other):
        return one is other
    if cls is tuple:
        return len(one) == len(other) and all(map(_same, one, other))
    if cls is MethodType:
        return one.__func__ is other.__func__ and one.__self__ is other.__self__
    if cls in (int, str, bytes, range):
        return bool(one == other)
    # Compare floats by their text, since `==` takes 0.0 for -0.0, and NaN for nothing.
    return (cls is float or cls in NUMPY_TYPES) and repr(one) == repr(other)
