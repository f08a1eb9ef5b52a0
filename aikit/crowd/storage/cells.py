"""Converting Python values to the numbers in columns and back, and annotations to kinds."""

import operator
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, Flag
from numbers import Integral, Real
from types import NoneType
from typing import Any, Literal, get_args, get_origin

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from aikit.binding.live import ABSENT
from aikit.crowd.storage.classes import write_obstacle
from aikit.crowd.storage.kinds import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    Const,
    Either,
    Numeric,
    Postponed,
    Struct,
    ValueKind,
    one_of,
    options_of,
    shared_kind,
    tuple_of,
)
from aikit.crowd.storage.table import Column
from aikit.errors import DefinitionError, WrongTypeError, did_you_mean, first_few
from aikit.reflection.fields import declared_fields, is_record
from aikit.reflection.forms import alternatives
from aikit.reflection.layout import layout_of
from aikit.reflection.typecheck import misfit, runtime_class

MAX_OPTIONS = 255  # a tag is one byte
STORABLE = "a number, a bool, an enum, None, or a class or a tuple of these"
_NUMBERS = {bool: BOOL, np.bool_: BOOL, int: INT, np.int64: INT, float: FLOAT, np.float64: FLOAT}


def kind_for(annotation: object, within: tuple[object, ...] = ()) -> ValueKind | None:
    """Return the `ValueKind` for an annotation, or None if columns cannot hold it."""
    kinds = [_kind_for_one(each, within) for each in alternatives(annotation)]
    options = [option for kind in kinds if kind for option in options_of(kind)]
    if not all(kinds) or len(options) > MAX_OPTIONS:
        return None
    # With None last, the tag of an optional number is the mask of a masked array.
    options = [each for each in options if not (each == INT and FLOAT in options)]
    return one_of(sorted(options, key=NONE.__eq__))


def _kind_for_one(option: Any, within: tuple[object, ...]) -> ValueKind | None:
    cls, arguments = runtime_class(option), get_args(option)
    if get_origin(option) is Literal:
        return one_of(_NUMBERS.get(type(each)) or Const(each) for each in arguments)
    if cls in _NUMBERS or cls is NoneType:
        return _NUMBERS.get(cls, NONE)
    if issubclass(cls, Enum):
        return None if issubclass(cls, Flag) or not len(cls) else one_of(map(Const, cls))
    if cls is tuple and arguments and Ellipsis not in arguments:
        items = [kind for each in arguments if (kind := kind_for(each, within))]
        return tuple_of(items) if len(items) == len(arguments) else None
    if not is_record(cls) or cls in within:
        return None
    fields = {}
    for field in declared_fields(cls):
        kind = kind_for(field.annotation(option), (*within, cls))
        if kind is None and field.is_constant and field.make_default:
            kind = shared_kind(field.make_default(None))
        if not isinstance(kind, Const | Numeric | Struct | Either):
            return None
        fields[field.name] = kind
    return Struct(cls, tuple(fields), tuple(fields.values()))


def part_names(kind: ValueKind, path: str) -> Iterator[tuple[str, ValueKind]]:
    """Yield each part's name in generated code and saves, with its Numeric or Either."""
    if isinstance(kind, Struct):
        for name, field in zip(kind.names, kind.kinds, strict=True):
            yield from part_names(field, f"{path}.{name}".removeprefix("."))
    elif isinstance(kind, Either):
        yield f"{path}?", kind
        varying = [option for option in kind.options if option.dtypes]
        for option in varying:
            yield from part_names(
                option, path if len(varying) == 1 else f"{path}:{label_of(option)}"
            )
    elif kind.dtypes:
        yield path, kind


def label_of(option: ValueKind) -> str:
    """Return the name that a save has for one option of an Either."""
    if isinstance(option, Const):
        value = option.value
        return f"{type(value).__name__}.{value.name}" if isinstance(value, Enum) else str(option)
    return option.cls.__name__ if isinstance(option, Struct) else "number"


def encode(kind: ValueKind, value: Any) -> list[Any] | None:
    """Return the parts of a value, or None if it is not of that kind."""
    if isinstance(kind, Numeric):
        return _encode_number(kind, value)
    if isinstance(kind, Struct):
        return _encode_record(kind, value)
    if not isinstance(kind, Either):
        return [] if not isinstance(kind, Const) or _equals_constant(kind, value) else None
    for tag, option in enumerate(kind.options):
        if (parts := encode(option, value)) is not None:
            return kind.filled(tag, parts)
    return None


def _encode_number(kind: Numeric, value: Any) -> list[Any] | None:
    if isinstance(value, bool | np.bool_):
        return [kind.type(value)]
    if kind == FLOAT and isinstance(value, Real):
        is_huge = isinstance(value, int) and value.bit_length() > 1023
        return None if is_huge else [float(value)]
    is_int = kind == INT and isinstance(value, Integral) and -(2**63) <= int(value) < 2**63
    return [int(value)] if is_int else None


def _encode_record(kind: Struct, value: Any) -> list[Any] | None:
    fields = [*value] if type(value) is tuple else [getattr(value, x, ABSENT) for x in kind.names]
    if value.__class__ is not kind.cls or len(fields) != len(kind.names):
        return None
    parts = []
    for field_kind, field in zip(kind.kinds, fields, strict=True):
        if (some := encode(field_kind, field)) is None:
            return None
        parts += some
    return parts


def _equals_constant(kind: Const, value: object) -> bool:
    """Whether `value` is this constant, or the plain value that NumPy makes of an enum member."""
    own = kind.value
    if isinstance(own, int | str) and type(value) in (int, str) and not isinstance(own, bool):
        return bool(own == value)
    return Const(value) == kind


def decode(
    kind: ValueKind, parts: Sequence[Any], swap: Callable[[Any], Any] = lambda shared: shared
) -> Any:
    """Rebuild a value from its parts, with no constructor. Shared objects go through `swap`."""
    if isinstance(kind, Numeric):
        return kind.type(parts[0])
    if isinstance(kind, Either):
        return decode(*list(kind.split(parts))[int(parts[0])], swap)
    if not isinstance(kind, Struct):
        return swap(getattr(kind, "value", ABSENT))
    fields = {name: decode(field, own, swap) for name, field, own in kind.split(parts)}
    if kind.cls in (tuple, list):
        return kind.cls(fields.values())
    if kind.cls is range:
        return range(*fields.values())
    if kind.cls is Postponed:
        return operator.call(*fields.values())
    return layout_of(kind.cls).build({k: v for k, v in fields.items() if v is not ABSENT}, [])


def for_each_agent(
    kind: ValueKind, value: Any, count: int, place: str
) -> NDArray[Any] | list[Any] | None:
    """Return `value` as a sequence with an item for each agent, or None if it is one value."""
    is_one = isinstance(value, tuple) and encode(kind, value) is not None
    if isinstance(value, list | tuple | range) and not is_one and not hasattr(value, "_fields"):
        items: NDArray[Any] | list[Any] = list(value)
    elif hasattr(value, "__array__") and np.ndim(value):
        items = np.asanyarray(value)
    else:
        return None
    if np.shape(items) != (count,) if isinstance(items, np.ndarray) else len(items) != count:
        size = (
            f"the shape {items.shape}" if isinstance(items, np.ndarray) else f"{len(items)} items"
        )
        raise DefinitionError(
            f"{place} has {size}, for {count} agents. Give one value, or {count}."
        )
    return items


def encode_many(kind: ValueKind, value: Any, count: int, place: str) -> list[Any]:
    """Encode one value, or one for each agent, as a number or an array for each part."""
    items = for_each_agent(kind, value, count, place)
    if items is None:
        single = (
            value.item() if isinstance(value, np.ndarray) and value is not np.ma.masked else value
        )
        return _checked(kind, None if value is np.ma.masked else single, place)
    if isinstance(items, np.ndarray) and (parts := _encode_numbers(kind, items, place)):
        return parts
    listed = items.tolist() if isinstance(items, np.ndarray) else items
    known: dict[int, list[Any]] = {}  # by id, since most arrays of objects repeat a few
    rows = [known.get(id(x)) or known.setdefault(id(x), _checked(kind, x, place)) for x in listed]
    return [np.array([row[at] for row in rows], dtype) for at, dtype in enumerate(kind.dtypes)]


def _encode_numbers(kind: ValueKind, items: NDArray[Any], place: str) -> list[Any] | None:
    """Encode an array of numbers, or of optional numbers, at once. None if it is neither."""
    number, *rest = options_of(kind)
    is_none = np.ma.getmaskarray(items) if np.ma.is_masked(items) else False
    if not isinstance(number, Numeric) or items.dtype.kind not in "biuf" or not len(items):
        return None
    if rest != [NONE] and (rest or np.any(is_none)):
        return None
    numbers = np.ma.filled(items, 0)
    is_too_large = number == INT and numbers.dtype.kind == "u" and int(numbers.max()) >= 2**63
    if is_too_large or numbers.dtype.kind not in {BOOL: "b", INT: "biu", FLOAT: "biuf"}[number]:
        raise WrongTypeError(
            f"{place} is an array of {numbers.dtype}, and the field holds {kind}. Convert it with "
            f".astype({number.type.__name__}), or give the field another type."
        )
    return [is_none, numbers] if rest else [numbers]


def _checked(kind: ValueKind, value: object, place: str) -> list[Any]:
    if (parts := encode(kind, value)) is not None:
        return parts
    is_near = any(getattr(each, "cls", None) is type(value) for each in options_of(kind))
    inside = ", with fields of their declared types" if is_near else ""
    raise WrongTypeError(f"{place} is {misfit(value, object)}. Give {kind}{inside}.")


@frozen
class ContextField:
    """A field of the context, at any depth."""

    path: str
    kind: ValueKind
    columns: Sequence[Column]
    # For each optional object above it, the tag's column and the value that means present.
    tags: tuple[tuple[Column, int], ...] = ()
    obstacle: str | None = None  # why it cannot be written, if it cannot


def field_at(
    record: Struct, columns: Sequence[Column], segments: Sequence[str], place: str
) -> ContextField:
    """The field at the end of a path. A segment may also be the constructor's name for a field."""
    field = ContextField("", record, columns)
    for segment in segments:
        owner, tags, own = field.kind, field.tags, field.columns
        if isinstance(owner, Either):
            for tag, (option, shares) in enumerate(owner.split(own)):
                if isinstance(option, Struct) and segment in option.names:
                    owner, tags, own = option, (*tags, (field.columns[0], tag)), shares
        if not isinstance(owner, Struct):
            raise DefinitionError(
                f"{place}: {field.path} is {owner}, and has no field {segment!r}."
            )
        names = {each.keyword: each.name for each in declared_fields(owner.cls)}
        name = segment if segment in owner.names else names.get(segment, segment)
        if name not in owner.names:
            fix = did_you_mean(segment, owner.names) or f" It has: {first_few(owner.names)}."
            raise DefinitionError(f"{place}: {owner.cls.__name__} has no field {segment!r}.{fix}")
        kind, own = next((k, shares) for x, k, shares in owner.split(own) if x == name)
        obstacle = field.obstacle or _obstacle(owner, name)
        field = ContextField(f"{field.path}.{name}".removeprefix("."), kind, own, tags, obstacle)
    return field


def _obstacle(owner: Struct, name: str) -> str | None:
    """Return why the game cannot write this field, or None. Frozen objects are no obstacle."""
    if owner.is_mutable:
        return write_obstacle(owner.cls, name)
    checked = any(
        x.name == name and (x.converted or x.validated) for x in declared_fields(owner.cls)
    )
    return f"{owner.cls.__name__}.{name} has a converter or a validator" if checked else None
