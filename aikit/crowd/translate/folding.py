"""Operations that Python itself can carry out: now on constants, or in `send` on the event."""

from collections.abc import Callable
from enum import Enum
from typing import Any

import numpy as np

from aikit.crowd.storage.kinds import Const
from aikit.crowd.translate.operands import Heard, Operand, Part, Untranslatable, constant
from aikit.crowd.translate.unit import Unit

_ATOMS = (bool, int, float, str, bytes, range, slice, type(None))


def is_plain(value: object) -> bool:
    """Whether a constant is made only of things whose operators run none of the user's code."""
    if type(value) in (tuple, list, set, frozenset, dict):
        container: Any = value
        return all(map(is_plain, container.items() if type(value) is dict else container))
    return type(value) in _ATOMS or isinstance(value, Enum | type | np.generic)


def folded(unit: Unit, function: Callable[..., object], *values: Operand) -> Operand | None:
    """The result of a pure function, if its arguments are plain constants or come of the event."""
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
            result = function(*arguments)
    except Exception as error:
        if isinstance(error, TypeError | AttributeError) and not any(x is None for x in arguments):
            raise Untranslatable(f"this raises {type(error).__name__}: {error}.") from None
        # This path may never be taken, so the exception waits until it is.
        unit.fail(function, *constants)
    return constant(result)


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
