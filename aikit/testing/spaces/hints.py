"""The constants that conditions mention, and the fields that they seem to be about."""

import dis
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum
from inspect import getattr_static
from math import inf, isinf
from types import CodeType, FunctionType, ModuleType
from typing import Any

from attrs import Factory, define

from aikit.conditions.functions import Predicate
from aikit.conditions.thresholds import is_number
from aikit.conditions.timed import NeedsBrain
from aikit.conditions.tree import Constant, Expr, parts_of, walk
from aikit.conditions.values import (
    Arithmetic,
    Compare,
    FunctionValue,
    Has,
    PathValue,
    Truthy,
    Value,
)
from aikit.reflection.annotations import field_names

_MAX_DEPTH = 4
# From Python 3.14, the commonest constants are in these instructions alone, and not in `co_consts`.
_LOADS = ("LOAD_CONST", "RETURN_CONST", "LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT")


@define
class Hint:
    """What one term mentions: the `paths` that it surely reads, and the `names` in its code.

    `infinities` are those that the paths meet, outside any function. `items` are the constants
    that `has` looks for in the first of the paths.
    """

    paths: list[str] = Factory(list)
    names: set[str] = Factory(set)
    constants: list[object] = Factory(list)
    infinities: list[float] = Factory(list)
    items: list[object] = Factory(list)


def hints_in(conditions: Iterable[Expr[Any]]) -> Iterator[Hint]:
    """A hint for each term that reads the context."""
    terms = {id(term): term for cond in conditions for term in walk(cond)}
    for term in terms.values():
        if parts_of(term) or isinstance(term, NeedsBrain | Constant):
            continue
        if isinstance(term, Compare):
            yield hint_of(term.left, term.right)
        elif isinstance(term, Has):
            hint = hint_of(term.container, term.item)
            if isinstance(term.container, PathValue) and not isinstance(term.item, Value):
                hint.items.append(term.item)
            yield hint
        else:
            yield hint_of(term.value if isinstance(term, Truthy) else term)


def hint_of(*subjects: object) -> Hint:
    """Return one hint for all that some values, constants, functions or conditions mention."""
    hint = Hint()
    for subject in subjects:
        if subject is None:
            hint.constants.append(None)
        _read(subject, hint, 0, set())
    if hint.infinities and any(isinstance(subject, Arithmetic) for subject in subjects):
        hint.infinities = [inf, -inf]  # A calculation may turn the sign.
    return hint


def mentions(hint: Hint, name: str) -> bool:
    """Whether a term or a function seems to read the field or the key of this name."""
    return name.rpartition(".")[2] in hint.names or any(
        f"{path}.".startswith(f"{name}.") for path in hint.paths
    )


def _read(thing: object, hint: Hint, depth: int, seen: set[int]) -> None:
    if is_number(thing) or isinstance(thing, str | Enum | bool):
        hint.constants.append(thing)
        return
    if depth == 0 and isinstance(thing, float) and isinf(thing):
        hint.infinities.append(float(thing))
    if depth > _MAX_DEPTH or id(thing) in seen or isinstance(thing, type | ModuleType):
        return
    seen.add(id(thing))
    if isinstance(thing, PathValue):
        hint.paths.append(thing.path)
        return
    for part in _parts(thing, hint):
        _read(part, hint, depth + (not isinstance(thing, Arithmetic)), seen)


def _parts(thing: Any, hint: Hint) -> Iterator[object]:
    if isinstance(thing, Predicate | FunctionValue):
        yield thing.function
    elif isinstance(thing, Arithmetic):
        yield from thing.operands
    elif isinstance(thing, set | frozenset):
        yield from sorted(thing, key=repr)  # The order makes every run draw the same examples.
    elif isinstance(thing, list | tuple):
        yield from thing
    elif isinstance(thing, FunctionType):
        yield from _used_by(thing, thing.__code__, hint)
        yield from (*(thing.__defaults__ or ()), *(thing.__kwdefaults__ or {}).values())
        for cell in thing.__closure__ or ():
            with suppress(ValueError):  # The cell may still be empty.
                yield cell.cell_contents
    elif isinstance(thing, Expr) or callable(thing):
        # A strategy object, a partial or a bound method has both code and data.
        names = [*field_names(type(thing)), *getattr(thing, "__dict__", ())]
        names += ["func", "args", "__func__", "__self__"]
        yield from (getattr(thing, name, None) for name in dict.fromkeys(names))
        yield from getattr(thing, "keywords", {}).values()
        yield getattr_static(thing, "evaluate" if isinstance(thing, Expr) else "__call__", None)


def _used_by(function: FunctionType, code: CodeType, hint: Hint) -> Iterator[object]:
    hint.names.update(code.co_names)
    for constant in (each.argval for each in dis.get_instructions(code) if each.opname in _LOADS):
        if isinstance(constant, CodeType):
            yield from _used_by(function, constant, hint)
        else:
            yield constant
    for name in code.co_names:
        used = function.__globals__.get(name)
        if not isinstance(used, FunctionType) or used.__module__ == function.__module__:
            yield used
        # A number may be an attribute of a global, as in `config.SIGHT`.
        settings = (getattr_static(used, each, None) for each in code.co_names)
        yield from filter(is_number, settings) if used is not None else ()
