"""What was read from Python while hooks were compiled, and so must stay as it was.

Compiled code has globals, closures, class attributes and the items of lists built in. Each such
read is kept here as a call, which is made again before compiled code runs.
"""

import operator
from collections.abc import Callable, Collection
from functools import partial
from types import BuiltinMethodType, MethodType, MethodWrapperType
from typing import Any

from attrs import frozen

from aikit.crowd.storage.kinds import Const, Struct, widened
from aikit.errors import UsageError
from aikit.reflection.immutability import has_frozen_fields


@frozen(eq=False)
class _Assumption:
    function: Callable[..., object]
    arguments: tuple[object, ...]
    outcome: object
    name: str
    place: str


class Assumptions:
    def __init__(self) -> None:
        self._made: dict[object, _Assumption] = {}

    def add(self, name: str, place: str, function: Callable[..., object], *arguments: Any) -> None:
        """Record what `function(*arguments)` gives now. `name` and `place` are for the error."""
        key = function, *(each if type(each) is str else id(each) for each in arguments)
        if key not in self._made:
            outcome = _outcome(function, arguments)
            self._made[key] = _Assumption(function, arguments, outcome, name, place)

    def check(self) -> None:
        """Repeat each recorded read, and raise if one no longer gives the same."""
        for each in self._made.values():
            found = _outcome(each.function, each.arguments)
            if found is not each.outcome and not _is_alike(found, each.outcome):
                place = f", which is read at {each.place}," if each.place else ""
                raise UsageError(
                    f"`{each.name}`{place} has changed since the crowd was compiled. Keep what "
                    "changes in a field, or in an array that you write in place, as in "
                    "grid[...] = new. After a rare change, call crowd.recompile()."
                )


def _outcome(function: Callable[..., object], arguments: tuple[object, ...]) -> object:
    """Return a call's result, or its exception's class: a missing key may be added later."""
    try:
        return function(*arguments)
    except Exception as error:
        return type(error)


def _is_alike(one: object, other: object) -> bool:
    """Whether two reads gave the same. A slice or a method is a new object each time."""
    if type(one) in (MethodType, BuiltinMethodType, MethodWrapperType):
        return one == other  # which compares their owners by identity
    if type(one) is not type(other) or (mine := _members_of(one)) is None:
        return Const(one) == Const(other)
    theirs = _members_of(other) or ()
    return len(mine) == len(theirs) and (
        all(map(operator.is_, mine, theirs)) or all(map(_is_alike, mine, theirs))
    )


def _members_of(value: Any) -> Collection[object] | None:
    """Return the parts by which to compare a container or the like; None for other objects."""
    if type(value) in (tuple, list, set, frozenset):
        members: Collection[object] = value
        return members
    if type(value) is dict:
        return (*value, *value.values())
    if type(value) is partial:
        return value.func, value.args, value.keywords
    whole = widened(Const(value)) if has_frozen_fields(type(value)) else None
    return (
        [each.value for each in whole.kinds if isinstance(each, Const)]
        if isinstance(whole, Struct)
        else None
    )
