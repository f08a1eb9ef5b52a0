"""Arithmetic with Python's results and exceptions, or NumPy's for the items of an array.

Every integer is held as an int64 and every float as a float64, and a narrower result is rounded.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from aikit.crowd.storage.kinds import FLOAT, INT, NUMPY_TYPES, Const, Numeric, number_type
from aikit.crowd.translate.bytecode import SYMBOLS
from aikit.crowd.translate.conversions import as_type
from aikit.crowd.translate.operands import (
    Operand,
    Part,
    Untranslatable,
    boolean,
    constant,
    operand,
    text_of,
)
from aikit.crowd.translate.unit import Unit

SYMBOL_OF = {function: symbol for symbol, function in SYMBOLS.items()}
COMPARISONS = (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne)
_DIVISIONS = (operator.truediv, operator.floordiv, operator.mod)
_UNARY: dict[object, str] = {
    operator.neg: "-{}",
    operator.pos: "{}",
    operator.invert: "~{}",
    abs: "abs({})",
}


def type_of(value: Operand) -> type | None:
    """The type of a number; None for anything else."""
    if isinstance(value.kind, Const):
        return number_type(value.value)
    return value.kind.type if isinstance(value.kind, Numeric) else None


def is_float(cls: type) -> bool:
    return issubclass(cls, float | np.floating)


def checked_type(value: Operand, user: str) -> type:
    if (cls := type_of(value)) is None:
        if value.is_constant and isinstance(value.value, int):
            raise Untranslatable(f"{value.value} does not fit the 64 bits of a crowd's integers.")
        raise Untranslatable(f"{user} needs a number, and gets {value.kind}.")
    return cls


def result_type(function: Callable[..., Any], name: str, *values: Operand) -> type:
    """Python and NumPy are asked what type they give, and whether they allow it at all."""
    samples = [checked_type(each, name)(1) for each in values]
    try:
        with np.errstate(all="ignore"):
            cls = number_type(function(*samples))
    except TypeError:
        cls = None
    if cls is None:
        kinds = " and ".join(str(Numeric(type(each))) for each in samples)
        raise Untranslatable(f"{name} is not compiled for {kinds}. Convert with int() or float().")
    return cls


def narrowed(unit: Unit, code: str, cls: type) -> Operand:
    """A result that was worked out in 64 bits, as the type that it should have."""
    if cls is np.bool_:
        code = f"({code}) != 0"
    elif cls in NUMPY_TYPES and np.dtype(cls).itemsize < 8:
        code = f"{'float64' if is_float(cls) else 'int64'}({np.dtype(cls).name}({code}))"
    return Operand(Numeric(cls), (unit.let(code),))


def within(unit: Unit, value: Operand, cls: type) -> Part:
    """Like `as_type`, but an integer that a narrow type cannot hold raises, as NumPy has it."""
    part, own = as_type(unit, value, cls), checked_type(value, "this")
    if issubclass(cls, np.integer) and not np.can_cast(own, cls):
        low, high = int(np.iinfo(cls).min), int(np.iinfo(cls).max)
        outside = (
            f"not {low} <= {part} <= {high}" if isinstance(part, str) else not low <= part <= high
        )
        unit.fail_if(outside, _out_of_bounds, value, constant(cls))
    return part


def _out_of_bounds(number: int, cls: type) -> OverflowError:
    return OverflowError(f"integer {number} out of bounds for {cls.__name__}")


def truth(unit: Unit, number: Operand) -> Part:
    return as_type(unit, number, bool)


def unary(unit: Unit, function: Any, number: Operand) -> Operand:
    cls = result_type(function, f"`{_UNARY[function].format('x')}`", number)
    if cls is np.bool_:
        return narrowed(
            unit, f"not {number.code}" if function is operator.invert else number.code, cls
        )
    return narrowed(unit, _UNARY[function].format(text_of(as_type(unit, number, cls))), cls)


def binary(unit: Unit, function: Any, left: Operand, right: Operand) -> Operand:
    symbol = SYMBOL_OF[function]
    cls = result_type(function, f"`{symbol}`", left, right)
    if function in COMPARISONS:
        common = result_type(operator.add, symbol, left, right)
        a, b = (
            text_of(as_type(unit, x, common if is_float(common) else int)) for x in (left, right)
        )
        return Operand(Numeric(cls), (unit.let(f"{a} {symbol} {b}"),))
    if function is operator.pow:
        return _power(unit, left, right, cls)

    is_bitwise = cls in (bool, np.bool_) and symbol in "&|^"
    first, second = (
        within(unit, x, int if cls is np.bool_ and not is_bitwise else cls) for x in (left, right)
    )
    a, b = text_of(first), text_of(second)
    if is_bitwise:
        return Operand(Numeric(cls), (unit.let(f"{a} {symbol} {b}"),))
    if function in _DIVISIONS and cls not in NUMPY_TYPES:
        is_zero = f"{b} == 0" if isinstance(second, str) else second == 0
        samples = (
            constant(checked_type(left, symbol)(1)),
            constant(checked_type(right, symbol)(0)),
        )
        unit.fail_if(is_zero, function, *samples)
    if function in (operator.lshift, operator.rshift):
        return _shift(unit, function, a, second, cls)
    return narrowed(unit, f"{a} {symbol} {b}", cls)


def _shift(unit: Unit, function: Any, number: str, count: Part, cls: type) -> Operand:
    """A processor takes the count modulo 64, and Python does not."""
    is_negative = f"{count} < 0" if isinstance(count, str) else count < 0
    unit.fail_if(is_negative, function, constant(1), constant(-1))
    if not isinstance(count, str) and count < 64:
        return narrowed(unit, f"{number} {SYMBOL_OF[function]} {count}", cls)
    if function is operator.rshift:
        return narrowed(unit, f"{number} >> min({count}, 63)", cls)
    return narrowed(unit, f"{number} << {count} if {count} < 64 else 0", cls)


def _power(unit: Unit, base: Operand, exponent: Operand, cls: type) -> Operand:
    if cls is int and exponent.is_constant and exponent.value < 0:
        cls = float
    a, b = (text_of(within(unit, each, cls)) for each in (base, exponent))
    if not is_float(cls):
        is_negative = exponent.value < 0 if exponent.is_constant else f"{b} < 0"
        unit.fail_if(
            bool(is_negative) if exponent.is_constant else is_negative, _negative_power, exponent
        )
        return narrowed(unit, f"integer_power({a}, {b})", cls)
    result = narrowed(unit, f"{a} ** {b}", cls)
    if cls is float:
        raise_on_overflow(unit, result, operator.pow, base, exponent)
    return result


def _negative_power(exponent: int) -> ValueError:
    return ValueError(f"an int to the power of {exponent} is no int. Make the base a float.")


def raise_on_overflow(unit: Unit, result: Operand, function: Any, *arguments: Operand) -> None:
    """Where C gives an infinity for finite arguments, Python raises."""
    with unit.when(f"math.isinf({result.code})"):
        finite = [f"math.isfinite({text_of(as_type(unit, each, float))})" for each in arguments]
        unit.fail_if(" and ".join(finite), function, *arguments)


def whole(unit: Unit, number: Operand, *, rounding: str = "") -> Operand:
    """`int(number)`, after the NumPy function that `rounding` names."""
    if not is_float(checked_type(number, "rounding")):
        return operand(INT, [as_type(unit, number, int)])
    rounded = unit.let(f"numpy.{rounding}({number.code})") if rounding else number.code
    unit.fail_if(f"not abs({rounded}) < {2.0**63}", _not_an_int64, number)
    return Operand(INT, (unit.let(f"int64({rounded})"),))


def _not_an_int64(number: float) -> OverflowError:
    return OverflowError(f"{int(number)} does not fit the 64 bits of a crowd's integers")


def real(unit: Unit, number: Operand, user: str) -> Operand:
    """`float(number)`."""
    checked_type(number, user)
    return operand(FLOAT, [as_type(unit, number, float)])


def index(unit: Unit, number: Operand, user: str) -> Operand:
    """`operator.index(number)`."""
    cls = checked_type(number, user)
    if is_float(cls) or cls is np.bool_:
        raise Untranslatable(
            f"{user} needs an int, and gets {Numeric(cls)}. Convert it with int()."
        )
    return operand(INT, [as_type(unit, number, int)])


def negation(unit: Unit, holds: Part) -> Operand:
    return boolean(unit.let(f"not {holds}") if isinstance(holds, str) else not holds)
