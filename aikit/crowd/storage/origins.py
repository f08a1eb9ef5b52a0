"""How hooks reach the objects that all agents share.

The path to an object gives it a name, such as `town.grid`, for errors and saves. It also tells
which objects must be copied for a brain to have an array of its own.
"""

from collections.abc import Iterable
from typing import Any

from aikit.states import label

# The two roots that hold objects: the context, and the program (globals, closures and classes).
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
        self._named: dict[int, tuple[object, str]] = {}  # holding each object keeps its id unique
        self._holders: dict[int, dict[int, object]] = {}

    def note(self, value: object, name: str, holder: object) -> None:
        """Record that `value` is reached through `holder`. Its first name is the one that stays."""
        if not is_atom(value):
            self._named.setdefault(id(value), (value, name))
            self._holders.setdefault(id(value), {})[id(holder)] = holder

    def name_of(self, value: object) -> str:
        if id(value) in self._named:
            return self._named[id(value)][1]
        return label(value) if isinstance(value, type) else type(value).__name__

    def holders_of(self, values: Iterable[object]) -> dict[int, object]:
        """Return, by id, all the objects through which any of these is reached."""
        found: dict[int, object] = {}
        waiting = list(map(id, values))
        while waiting:
            holders = self._holders.get(waiting.pop(), {})
            waiting += holders.keys() - found.keys()
            found |= holders
        return found
