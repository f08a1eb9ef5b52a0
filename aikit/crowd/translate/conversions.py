"""Giving an operand the parts of a wider kind, for a field or for paths that meet."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from aikit.crowd.storage.kinds import (
    NONE,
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
from aikit.crowd.translate.operands import Operand, Part, Untranslatable, constant, text_of

if TYPE_CHECKING:
    from aikit.crowd.translate.unit import Unit

_ACCEPTED: dict[type, tuple[type, ...]] = {
    bool: (np.bool_,),
    int: (bool, np.int64),
    float: (bool, int, np.int64, np.float64),
}


def accepts(wide: ValueKind, narrow: ValueKind) -> bool:
    """Whether `fit` can give a value of one kind the parts of another."""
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
    return wide == narrow


def fit(unit: Unit, value: Operand, kind: ValueKind) -> tuple[Part, ...]:
    """The parts that `value` has as a `kind`, which must accept it."""
    if value.kind == kind:
        return value.parts
    if isinstance(value.kind, Either):
        fitted = unit.distribute(value, lambda each: Operand(kind, fit(unit, each, kind)))
        return fit(unit, fitted, kind)  # it is narrower again if every path gave the same
    if isinstance(kind, Either):
        for options in (_closest(kind, value.kind), kind.options):
            for option in options:
                if accepts(option, value.kind):
                    return tuple(kind.filled(kind.options.index(option), fit(unit, value, option)))
    if not accepts(kind, value.kind):
        unit.fail(TypeError, constant(f"{value.kind} cannot be kept where {kind} is declared"))
    if isinstance(kind, Numeric):
        return (as_type(unit, value, kind.type),)
    value = spelled_out(unit, value)
    if isinstance(kind, Struct):
        pairs = zip(value.fields().values(), kind.kinds, strict=True)
        return tuple(part for field, wanted in pairs for part in fit(unit, field, wanted))
    return value.parts


def _closest(kind: Either, narrow: ValueKind) -> list[ValueKind]:
    return [each for each in options_of(kind) if each in (narrow, widened(narrow))]


def spelled_out(unit: Unit, value: Operand) -> Operand:
    """A constant array as a SharedArray, and a constant tuple or frozen instance as a Struct."""
    kind, wide = value.kind, widened(value.kind)
    if isinstance(kind, EveryAgent):
        column = unit.table.by_path[kind.path]
        address = unit.table.address_of(column)
        return Operand(wide, (address, "agent.count", np.dtype(column.dtype).itemsize))
    if not isinstance(kind, Const):
        return value
    if isinstance(wide, SharedArray):
        return Operand(wide, tuple(unit.table.share(kind.value)))
    if isinstance(kind.value, np.ndarray):
        raise Untranslatable(
            f"a {type(kind.value).__name__} of {kind.value.dtype} cannot be shared. Give a plain "
            "array of bool, float32, float64, or any integer type but uint64."
        )
    return Operand(wide) if isinstance(wide, Struct) else value


def as_type(unit: Unit, number: Operand, wanted: type) -> Part:
    """A number as the bool, int64 or float64 that holds a value of the type `wanted`."""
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
