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
            raise Untranslatable(
                f"{value.value} does not fit the 64 bits of a crowd's integers. Make it a float."
            )
        raise Untranslatable(f"{user} needs a number, and gets {value.kind}. Give it one.")
    return cls


def result_type(function: Callable[..., Any], name: str, *values: Operand) -> type:
    """Return an operation's result type, by trying it on samples. Refuse it if that fails."""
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
    """Round or wrap a result that was computed in 64 bits to its narrower type `cls`."""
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


def check_bools(unit: Unit, symbol: str, *values: Operand) -> None:
    """Refuse an operator on bools alone if one may be NumPy's, which would change its meaning."""
    if not all(type_of(each) is bool for each in values):
        return
    fixes = {"is": "Use `==`.", "~": "Use `not`, or for the integer ~int(x)."}
    fix = fixes.get(symbol, "Convert them with int().")
    reason = f"`{symbol}` means one thing for Python's bools and another for NumPy's, and"
    is_field = any(part in unit.trace.bool_fields for each in values for part in each.parts)
    if is_field and symbol in ("+", "~", "is"):
        raise Untranslatable(f"{reason} a bool field may hold either. {fix}")
    unit.doubt(f"{reason} these may be either. {fix}", *values)


def too_large(*operation: object) -> OverflowError:
    text = " ".join(map(str, operation))
    return OverflowError(f"{text} does not fit the 64 bits of a crowd's integers")


def _fail_on_overflow(unit: Unit, test: str, cls: type, *operation: Operand | str) -> None:
    """Write the check for a 64-bit overflow. A narrower integer wraps, as it does in NumPy."""
    if cls in (int, np.int64):
        unit.fail_if(
            test, too_large, *(constant(x) if isinstance(x, str) else x for x in operation)
        )


def unary(unit: Unit, function: Any, number: Operand) -> Operand:
    cls = result_type(function, f"`{_UNARY[function].format('x')}`", number)
    if cls is np.bool_:
        return narrowed(
            unit, f"not {number.code}" if function is operator.invert else number.code, cls
        )
    symbol, code = (
        _UNARY[function].format("").strip("()") or "+",
        text_of(as_type(unit, number, cls)),
    )
    check_bools(unit, symbol, number)
    if function in (operator.neg, abs):
        _fail_on_overflow(unit, f"sub_overflows(0, {code})", cls, symbol, number)
    return narrowed(unit, _UNARY[function].format(code), cls)


def binary(unit: Unit, function: Any, left: Operand, right: Operand) -> Operand:
    symbol = SYMBOL_OF[function]
    cls = result_type(function, f"`{symbol}`", left, right)
    if function in COMPARISONS:
        common = result_type(operator.add, symbol, left, right)
        a, b = (
            text_of(as_type(unit, x, common if is_float(common) else int)) for x in (left, right)
        )
        return Operand(Numeric(cls), (unit.let(f"{a} {symbol} {b}"),))
    is_bitwise = cls in (bool, np.bool_) and symbol in "&|^"
    if not is_bitwise:
        check_bools(unit, symbol, left, right)
    if issubclass(cls, np.integer) and cls is not np.int64:
        reason = f"`{symbol}` gives {Numeric(cls)}, unless its int is NumPy's. Convert with int()."
        unit.doubt(
            reason, *(each for each in (left, right) if each.kind == INT), only_integers=True
        )
    if function is operator.pow:
        return _power(unit, left, right, cls)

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
        result = _shift(unit, function, a, second, cls)
        if function is operator.lshift:
            is_lost = f"{result.code} >> min({b}, 63) != {a}"
            _fail_on_overflow(unit, is_lost, cls, left, symbol, right)
        return result
    if function in (operator.add, operator.sub, operator.mul):
        _fail_on_overflow(
            unit, f"{function.__name__}_overflows({a}, {b})", cls, left, symbol, right
        )
    elif function is operator.floordiv and (isinstance(second, str) or second == -1):
        _fail_on_overflow(unit, f"({b} == -1) & sub_overflows(0, {a})", cls, left, symbol, right)
    return narrowed(unit, f"{a} {symbol} {b}", cls)


def _shift(unit: Unit, function: Any, number: str, count: Part, cls: type) -> Operand:
    """Translate `<<` or `>>`. A processor takes the count modulo 64, and Python does not."""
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
        test = f"mul_overflows({a}, {a})" if b == "2" else f"pow_overflows({a}, {b})"
        _fail_on_overflow(unit, test, cls, base, "**", exponent)
        return narrowed(unit, f"integer_power({a}, {b})", cls)
    result = narrowed(unit, f"{a} ** {b}", cls)
    if cls is float:
        check_result(unit, result, _real_power, base, exponent)
    return result


def _negative_power(exponent: int) -> ValueError:
    return ValueError(f"an int to the power of {exponent} is no int. Make the base a float.")


def _real_power(base: float, exponent: float) -> ValueError:
    return ValueError(
        f"{base} ** {exponent} is {base**exponent}, and a crowd has no complex numbers"
    )


def check_result(unit: Unit, result: Operand, function: Any, *arguments: Operand) -> None:
    """Write the check for where Python raises, but C gives NaN or an infinity.

    `function` is later called with the arguments, to raise or return that exception.
    """
    codes = [text_of(as_type(unit, each, float)) for each in arguments]
    with unit.when(f"not math.isfinite({result.code})"):
        are_finite = " & ".join(f"math.isfinite({each})" for each in codes)
        has_nan = " | ".join(f"math.isnan({each})" for each in codes)
        is_error = f"(not ({has_nan})) if math.isnan({result.code}) else {are_finite}"
        unit.fail_if(unit.let(is_error), function, *arguments)


def whole(unit: Unit, number: Operand, *, rounding: str = "") -> Operand:
    """Translate `int(number)`, after the NumPy function that `rounding` names."""
    if not is_float(checked_type(number, "rounding")):
        return operand(INT, [as_type(unit, number, int)])
    rounded = unit.let(f"numpy.{rounding}({number.code})") if rounding else number.code
    unit.fail_if(f"not abs({rounded}) < {2.0**63}", _not_an_int64, number)
    return Operand(INT, (unit.let(f"int64({rounded})"),))


def _not_an_int64(number: float) -> OverflowError:
    return too_large(int(number))


def real(unit: Unit, number: Operand, user: str) -> Operand:
    """Translate `float(number)`. `user` names the operation in a refusal."""
    checked_type(number, user)
    return operand(FLOAT, [as_type(unit, number, float)])


def index(unit: Unit, number: Operand, user: str) -> Operand:
    """Translate `operator.index(number)`. `user` names the operation in a refusal."""
    cls = checked_type(number, user)
    if is_float(cls) or cls is np.bool_:
        raise Untranslatable(
            f"{user} needs an int, and gets {Numeric(cls)}. Convert it with int()."
        )
    return operand(INT, [as_type(unit, number, int)])


def negation(unit: Unit, holds: Part) -> Operand:
    return boolean(
        unit.let(f"not {holds}", is_traced=False) if isinstance(holds, str) else not holds
    )
