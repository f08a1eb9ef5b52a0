"""Constant folding: operations that Python does now on constants, or in `send` on the event."""

import operator
from collections.abc import Callable
from enum import Enum
from typing import Any

import numpy as np

from aikit.binding.live import ABSENT
from aikit.crowd.storage.kinds import Const
from aikit.crowd.storage.origins import PROGRAM, is_atom
from aikit.crowd.translate.operands import Heard, Operand, Part, Untranslatable, constant
from aikit.crowd.translate.unit import Unit

_IS_HEAP_TYPE = 1 << 9  # a class without this flag is built in, and cannot be changed


def is_plain(value: object) -> bool:
    """Whether a constant is made only of things whose operators run none of the user's code."""
    if type(value) in (tuple, list, set, frozenset, dict):
        container: Any = value
        return all(map(is_plain, container.items() if type(value) is dict else container))
    return is_atom(value) or isinstance(value, Enum | type | np.generic)


def folded(unit: Unit, function: Callable[..., object], *values: Operand) -> Operand | None:
    """Fold a pure function of plain constants or the event. Return None for other arguments."""
    known = [
        each.kind
        for each in values
        if isinstance(each.kind, Heard) or (isinstance(each.kind, Const) and is_plain(each.value))
    ]
    if len(known) < len(values):
        return None
    if any(isinstance(kind, Heard) for kind in known):
        return Operand(Heard(function, tuple(known)))
    return evaluated(unit, function, *values)


def evaluated(unit: Unit, function: Callable[..., object], *constants: Operand) -> Operand:
    arguments = [each.value for each in constants]
    try:
        with np.errstate(all="ignore"):
            result = _read(unit, function, arguments)
    except Exception as error:
        if isinstance(error, TypeError | AttributeError) and not any(x is None for x in arguments):
            raise Untranslatable(
                f"this raises {type(error).__name__} in Python too: {error}. Correct it."
            ) from None
        # This path may never be taken, so the exception waits until it is.
        unit.fail(function, *constants)
    return constant(result)


def _read(unit: Unit, function: Callable[..., object], arguments: list[Any]) -> object:
    """Call a function now. If an argument can change, record the result as an assumption."""
    has_fixed_value = () if function is getattr else (Enum, type, np.generic)
    changing = [x for x in arguments if not is_atom(x) and not isinstance(x, has_fixed_value)]
    if not changing:
        return function(*arguments)
    name = unit.table.origins.name_of(changing[0])
    if function is getattr:
        name += f".{arguments[1]}"
    elif function in (operator.getitem, dict.get):
        name += f"[{arguments[1]!r}]"
    return unit.assume(name, changing[0], function, *arguments)


def class_member(unit: Unit, cls: type, name: str, after: type | None = None) -> Any:
    """Look up a name in a class, or only in the bases `after` one. Return ABSENT if missing."""
    if not cls.__flags__ & _IS_HEAP_TYPE or cls.__module__.partition(".")[0] == "aikit":
        return _member(cls, name, after)
    return unit.assume(f"{cls.__name__}.{name}", PROGRAM, _member, cls, name, after)


def _member(cls: type, name: str, after: type | None) -> object:
    bases = cls.__mro__
    for base in bases[bases.index(after) + 1 :] if after else bases:
        if name in base.__dict__:
            return base.__dict__[name]
    return ABSENT


def truth_of_heard(unit: Unit, heard: Heard) -> Part:
    errors: list[Exception] = []

    def test(event: object) -> int:
        try:
            return bool(heard.given(event))
        except Exception as error:
            errors[:] = [error]
            return -1

    answer = unit.table.event_test(test, test)
    unit.fail_if(f"{answer} < 0", lambda: errors[0].with_traceback(None))
    return unit.let(f"{answer} != 0")
