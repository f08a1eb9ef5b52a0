"""The functions of `math`, and those of NumPy that take single numbers."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from aikit.crowd.storage.kinds import FLOAT, Numeric
from aikit.crowd.translate import numbers
from aikit.crowd.translate.conversions import as_type
from aikit.crowd.translate.operands import Operand, Untranslatable, boolean, constant, text_of
from aikit.crowd.translate.unit import Unit

# The functions for which C gives Python's result for every number.
_TOTAL = "atan atan2 tanh asinh erf erfc fabs copysign degrees radians".split()  # noqa: SIM905
# These have a domain, or can overflow.
_PARTIAL = """sqrt sin cos tan asin acos acosh atanh exp expm1 sinh cosh log2 log10 log1p
    """.split()  # noqa: SIM905
_UFUNCS = """sqrt exp log log2 log10 log1p expm1 sin cos tan arcsin arccos arctan arctan2 sinh cosh
    tanh hypot floor ceil trunc rint sign absolute minimum maximum fmod isnan isinf isfinite
    """.split()  # noqa: SIM905


def _call(unit: Unit, name: str, *values: Operand) -> Operand:
    arguments = [text_of(as_type(unit, numbers.real(unit, x, name), float)) for x in values]
    numbers.result_type(_tried(getattr(math, name)), name, *values)
    return Operand(FLOAT, (unit.let(f"math.{name}({', '.join(arguments)})"),))


def _tried(function: Callable[..., float]) -> Callable[..., float]:
    """Wrap a function to call it on safe numbers, which tests only the number of arguments."""
    return lambda *samples: function(*[1.0 if function is math.acosh else 0.5] * len(samples))


def _checked(unit: Unit, name: str, number: Operand) -> Operand:
    result = _call(unit, name, number)
    numbers.check_result(unit, result, getattr(math, name), number)
    return result


def _log(unit: Unit, number: Operand, base: Operand | None = None) -> Operand:
    result = _checked(unit, "log", number)
    if base is None:
        return result
    return numbers.binary(unit, operator.truediv, result, _checked(unit, "log", base))


def _test(unit: Unit, name: str, number: Operand) -> Operand:
    return boolean(unit.let(f"math.{name}({numbers.real(unit, number, name).code})"))


def _hypot(unit: Unit, *values: Operand) -> Operand:
    result = _call(unit, "fabs", values[0]) if values else constant(0.0)
    for each in values[1:]:
        result = _call(unit, "hypot", result, each)
    return result


def _fmod(unit: Unit, x: Operand, y: Operand) -> Operand:
    a, b = (text_of(as_type(unit, numbers.real(unit, each, "fmod"), float)) for each in (x, y))
    result = Operand(FLOAT, (unit.let(f"numpy.fmod({a}, {b})"),))
    numbers.check_result(unit, result, math.fmod, x, y)
    return result


def _ufunc(unit: Unit, name: str, *values: Operand) -> Operand:
    function = getattr(np, name)
    if len(values) != function.nin:
        raise Untranslatable(
            f"numpy.{name} is compiled with {function.nin} numbers, and no options."
        )
    cls = numbers.result_type(function, f"numpy.{name}", *values)
    is_test = name.startswith("is")
    if cls is np.bool_ and not is_test:
        raise Untranslatable(f"numpy.{name} is not compiled for bools. Convert with int().")
    codes = [text_of(numbers.within(unit, each, float if is_test else cls)) for each in values]
    if name in ("floor", "ceil", "trunc") and not numbers.is_float(cls):
        return Operand(Numeric(cls), (unit.let(codes[0]),))
    return numbers.narrowed(unit, f"numpy.{name}({', '.join(codes)})", cls)


def _numpy_type(unit: Unit, cls: type, number: Operand) -> Operand:
    if not numbers.is_float(cls):
        number = (
            numbers.whole(unit, number)
            if numbers.type_of(number) in (float, np.float64)
            else number
        )
    is_pythons = numbers.checked_type(number, cls.__name__) in (bool, int)
    if numbers.is_float(cls) or is_pythons:
        return Operand(Numeric(cls), (unit.let(text_of(numbers.within(unit, number, cls))),))
    return numbers.narrowed(unit, numbers.whole(unit, number).code, cls)


def _pow(unit: Unit, x: Operand, y: Operand) -> Operand:
    a, b = (text_of(as_type(unit, numbers.real(unit, each, "pow"), float)) for each in (x, y))
    result = Operand(FLOAT, (unit.let(f"{a} ** {b}"),))
    numbers.check_result(unit, result, math.pow, x, y)
    return result


def _dist(p: Sequence[float], q: Sequence[float]) -> float:
    if len(p) != len(q):
        raise ValueError("both points must have the same number of dimensions")
    total = 0.0
    for index in range(len(p)):
        total = math.hypot(total, float(p[index]) - float(q[index]))
    return total


def _isclose(a: float, b: float, *, rel_tol: float = 1e-09, abs_tol: float = 0.0) -> bool:
    a, b = float(a), float(b)
    if rel_tol < 0 or abs_tol < 0:
        raise ValueError("tolerances must be non-negative")
    if a == b or math.isinf(a) or math.isinf(b):
        return a == b
    return abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol)


def _clip(a: float, a_min: float, a_max: float) -> Any:
    return np.minimum(np.maximum(a, a_min), a_max)


def _named(write: Callable[..., Operand], name: object) -> Callable[..., Operand]:
    return lambda unit, *values: write(unit, name, *values)


# Each writer takes the Unit, and operands that are neither Eithers nor all constants.
WRITERS: dict[object, Callable[..., Operand]] = {
    **{getattr(math, name): _named(_call, name) for name in _TOTAL},
    **{getattr(math, name): _named(_checked, name) for name in _PARTIAL},
    **{getattr(math, name): _named(_test, name) for name in ("isnan", "isinf", "isfinite")},
    **{getattr(np, name): _named(_ufunc, name) for name in _UFUNCS},
    **{cls: _named(_numpy_type, cls) for cls in (np.float64, np.float32, np.int64, np.int32)},
    math.floor: partial(numbers.whole, rounding="floor"),
    math.ceil: partial(numbers.whole, rounding="ceil"),
    math.trunc: numbers.whole,
    math.log: _log,
    math.hypot: _hypot,
    math.fmod: _fmod,
    math.pow: _pow,
}
# Python versions of functions that are written in C, which are translated in their place.
STAND_INS: dict[object, Callable[..., object]] = {
    math.dist: _dist,
    math.isclose: _isclose,
    np.clip: _clip,
}


def compiled_from(library: ModuleType) -> list[str]:
    """The names of a module's functions that a hook may call."""
    named = ((getattr(each, "__name__", ""), each) for each in (*WRITERS, *STAND_INS))
    return sorted(name for name, each in named if vars(library).get(name) is each)
