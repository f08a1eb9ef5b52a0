"""How hooks reach the objects that all agents share.

The way to an object gives it a name, such as `town.grid`, for errors and saves. It also tells
which objects must be copied for a brain to have an array of its own.
"""

from collections.abc import Iterable
from typing import Any

from aikit.states import label

# These stand for a holder: of what the context is given, and of a global, a closure or a class.
CONTEXT, PROGRAM = object(), object()

_ATOMS = (bool, int, float, str, bytes, range, slice, type(None))


def is_atom(value: object) -> bool:
    """Whether a value can never change, and holds nothing that can."""
    if type(value) in (tuple, frozenset):
        items: Any = value
        return all(map(is_atom, items))
    return type(value) in _ATOMS


class Origins:
    def __init__(self) -> None:
        self._named: dict[int, tuple[object, str]] = {}  # it keeps each object, and so its id
        self._holders: dict[int, dict[int, object]] = {}

    def note(self, value: object, name: str, holder: object) -> None:
        """An object keeps the first name that it is given."""
        if not is_atom(value):
            self._named.setdefault(id(value), (value, name))
            self._holders.setdefault(id(value), {})[id(holder)] = holder

    def name_of(self, value: object) -> str:
        if id(value) in self._named:
            return self._named[id(value)][1]
        return label(value) if isinstance(value, type) else type(value).__name__

    def holders_of(self, values: Iterable[object]) -> dict[int, object]:
        """By id, all objects through which any of these is reached."""
        found: dict[int, object] = {}
        waiting = list(map(id, values))
        while waiting:
            holders = self._holders.get(waiting.pop(), {})
            waiting += holders.keys() - found.keys()
            found |= holders
        return found
