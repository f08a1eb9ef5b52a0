"""Converting an operand to a wider kind, to store it in a field or to merge two branches."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from attrs import evolve

from aikit.crowd.storage.kinds import (
    NONE,
    NUMPY_TYPES,
    UNSET,
    Const,
    Either,
    EveryAgent,
    Numeric,
    SharedArray,
    Struct,
    ValueKind,
    options_of,
    widened,
)
from aikit.crowd.storage.store import STALE_VIEW, is_view_of_a_column
from aikit.crowd.translate.operands import Operand, Part, Untranslatable, constant, text_of

if TYPE_CHECKING:
    from aikit.crowd.translate.unit import Unit

_ACCEPTED: dict[type, tuple[type, ...]] = {
    bool: (np.bool_,),
    int: (bool, np.int64),
    float: (bool, int, np.int64, np.float64),
}


def accepts(wide: ValueKind, narrow: ValueKind) -> bool:
    """Whether `fit` can convert a value of the kind `narrow` to the kind `wide`."""
    if wide == narrow:
        return True
    if isinstance(narrow, Either):
        real = [each for each in narrow.options if each not in (NONE, UNSET)]
        return all(accepts(wide, each) for each in real)
    if isinstance(wide, Either):
        return any(accepts(option, narrow) for option in wide.options)
    if isinstance(wide, Numeric) and isinstance(narrow, Const) and isinstance(narrow.value, int):
        narrow = Const(narrow.value if type(narrow.value) is bool else int(narrow.value))
    narrow = widened(narrow)
    if isinstance(wide, Numeric) and isinstance(narrow, Numeric):
        return narrow.type in (wide.type, *_ACCEPTED.get(wide.type, ()))
    if isinstance(wide, Struct) and isinstance(narrow, Struct):
        alike = (wide.cls, wide.names) == (narrow.cls, narrow.names)
        return alike and all(map(accepts, wide.kinds, narrow.kinds))
    if isinstance(wide, SharedArray) and isinstance(narrow, SharedArray):
        return wide == evolve(narrow, origins=wide.origins | narrow.origins)
    return wide == narrow


def fit(unit: Unit, value: Operand, kind: ValueKind) -> tuple[Part, ...]:
    """Convert `value` to `kind`, which must accept it, and return the parts."""
    if value.kind == kind:
        return value.parts
    if isinstance(value.kind, Either):
        fitted = unit.distribute(value, lambda each: Operand(kind, fit(unit, each, kind)))
        return fit(unit, fitted, kind)  # merging narrows the kind again if all paths agreed
    if isinstance(kind, Either):
        for options in (_closest(kind, value.kind), kind.options):
            for option in options:
                if accepts(option, value.kind):
                    return tuple(kind.filled(kind.options.index(option), fit(unit, value, option)))
    if not accepts(kind, value.kind):
        unit.fail(TypeError, constant(f"{value.kind} cannot be kept where {kind} is declared"))
    if isinstance(kind, Numeric):
        return (_as_declared(unit, value, kind.type),)
    value = spelled_out(unit, value)
    if isinstance(kind, Struct):
        pairs = zip(value.fields().values(), kind.kinds, strict=True)
        return tuple(part for field, wanted in pairs for part in fit(unit, field, wanted))
    return value.parts


def _as_declared(unit: Unit, number: Operand, wanted: type) -> Part:
    """Convert a number to its declared type, and trace that a brain would keep its own type."""
    part, kind = as_type(unit, number, wanted), widened(number.kind)
    own = kind.type if isinstance(kind, Numeric) else int  # the member of an IntEnum
    if own in NUMPY_TYPES and wanted not in NUMPY_TYPES:
        part = unit.let(text_of(part))
        unit.trace.mix(part, own, unit.place)
    elif own is bool and wanted is not bool:
        reason = "a bool that may be NumPy's is kept as a number. Convert it with int()."
        unit.doubt(reason, number)
    return part


def _closest(kind: Either, narrow: ValueKind) -> list[ValueKind]:
    return [each for each in options_of(kind) if each in (narrow, widened(narrow))]


def spelled_out(unit: Unit, value: Operand) -> Operand:
    """Expand a constant into parts: an array into a SharedArray, a record into a Struct."""
    kind, wide = value.kind, widened(value.kind)
    if isinstance(kind, EveryAgent):
        stride = np.dtype(kind.type).itemsize
        if kind.lender:
            return Operand(wide, (*unit.table.borrow(kind), stride))
        address = unit.table.address_of(unit.table.by_path[kind.path])
        return Operand(wide, (address, "agent.count", stride))
    if not isinstance(kind, Const):
        return value
    origins = unit.table.origins
    if is_view_of_a_column(kind.value):
        raise Untranslatable(f"`{origins.name_of(kind.value)}` {STALE_VIEW}")
    if isinstance(wide, SharedArray):
        return Operand(wide, tuple(unit.table.share(kind.value)))
    if isinstance(kind.value, np.ndarray):
        raise Untranslatable(
            f"a {type(kind.value).__name__} of {kind.value.dtype} cannot be shared. Give a plain "
            "array of bool, float32, float64, or any integer type but uint64."
        )
    if not isinstance(wide, Struct):
        return value
    if wide.cls in (tuple, list):
        unit.items_of(kind.value)
    for name, field in Operand(wide).fields().items():
        origins.note(field.value, f"{origins.name_of(kind.value)}.{name}", kind.value)
    return Operand(wide)


def as_type(unit: Unit, number: Operand, wanted: type) -> Part:
    """Convert a number to the bool, int64 or float64 that holds a value of the type `wanted`."""
    dtype = Numeric(wanted).dtypes[0]
    if isinstance(number.kind, Const):
        plain: type[bool | int | float] = {"b1": bool, "i8": int, "f8": float}[dtype]
        with np.errstate(over="ignore"):
            return plain(wanted(number.value) if wanted is np.float32 else number.value)
    assert isinstance(number.kind, Numeric)
    if wanted is np.float32 and number.kind.type is not wanted:
        return unit.let(f"float64(float32({number.code}))")
    if number.kind.dtypes[0] == dtype:
        return number.parts[0]
    forms = {"b1": "{} != 0", "i8": "int64({})", "f8": "float64({})"}
    return unit.let(forms[dtype].format(text_of(number.parts[0])))
