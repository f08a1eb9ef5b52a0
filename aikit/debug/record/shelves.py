"""Lists of objects in a form that the garbage collector need not walk through.

Frames name the same few objects again and again. As plain lists, a thousand frames of a large world
hold so many references that one collection takes as long as ten frames.
"""

from array import array
from collections.abc import Sequence
from typing import Any, TypeAlias

# Objects by their ids. It keeps them alive, so no id in it can come to mean another object.
ObjectShelf: TypeAlias = dict[int, Any]


class Shelved(Sequence[Any]):
    """A list that holds only ids, and leaves the objects on a shelf that other lists share."""

    __slots__ = ("_ids", "_shelf")

    def __init__(self, objects: Sequence[Any], shelf: ObjectShelf) -> None:
        ids = list(map(id, objects))
        shelf.update(zip(ids, objects, strict=True))
        self._ids, self._shelf = array("Q", ids), shelf

    def __len__(self) -> int:
        return len(self._ids)

    def __getitem__(self, at: int | slice) -> Any:
        if isinstance(at, slice):
            return [self._shelf[each] for each in self._ids[at]]
        return self._shelf[self._ids[at]]
