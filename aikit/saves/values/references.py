"""Objects that a save names and does not copy: contexts, their parts and fields, and boards."""

from collections.abc import Callable
from typing import Any

from aikit.blackboard import Blackboard
from aikit.errors import did_you_mean
from aikit.saves.places import Location
from aikit.saves.renames import Renames

# No class has "@" in its name, so these tags cannot be mistaken for one.
CONTEXT, PART, FIELD, BOARD, SHARED = "$@context", "$@part", "$@field", "$@board", "$@shared"

_CONTAINERS = ("builtins", "collections")


class References:
    """How a save that is being written refers to each such object.

    A *holder* is a context or a part. `owner` is the holder whose agent is being written.
    """

    def __init__(self) -> None:
        self.owner: object = None
        # These go by `id`. The game keeps the objects alive while it is being saved.
        self.named: dict[int, tuple[str, object]] = {}
        self.in_fields: dict[int, dict[int, str]] = {}  # for each holder, the name of the field
        # An object of these classes that is not named is the context of an agent that has gone.
        # `adopt` makes it a part, and gives the reference to that.
        self.context_classes: set[type] = set()
        self.adopt: Callable[[object], dict[str, Any] | None] = self.to

    def to(self, value: object) -> dict[str, Any] | None:
        """Return the reference to a context, a part or a board of the save, or None."""
        found = self.named.get(id(value))
        return None if found is None else {found[0]: found[1]}

    def to_field(self, value: object) -> dict[str, Any]:
        """Return the reference to an object of `in_fields`, by way of the owner if that has it."""
        fields = self.in_fields[id(value)]
        holder = id(self.owner) if id(self.owner) in fields else next(iter(fields))
        tag, name = self.named[holder]
        return {FIELD: {"of": {tag: name}, "name": fields[holder]}}

    def note_home(self, value: object) -> None:
        """Note the value of a key or a `Saved` field, whose content the game wants in the save.

        A container, or an object that only private fields hold, is then saved where it is. Those
        other fields are more likely its aliases than its home.
        """
        fields = self.in_fields.get(id(value))
        if fields and (
            type(value).__module__ in _CONTAINERS or all(x.startswith("_") for x in fields.values())
        ):
            del self.in_fields[id(value)]


class Referents:
    """Resolves the references in a save that is being read to the objects of the present game."""

    def __init__(self, renames: Renames) -> None:
        self._renames = renames
        self.contexts: dict[str, object] = {}
        self.parts: dict[int, object] = {}
        self.boards: dict[str, Blackboard] = {}

    def find(self, data: Any, place: Location) -> object:
        """Return the object for a reference, other than one to a shared value."""
        match data:
            case {"$@context": str(name)} if name in self.contexts:
                return self.contexts[name]
            case {"$@part": int(number)} if number in self.parts:
                return self.parts[number]
            case {"$@board": str(path)}:
                return self._board(path, place)
            case {"$@field": {"of": dict(holder), "name": str(name)}} if FIELD not in holder:
                return self._field(self.find(holder, place), name, place)
        raise place.error("it refers to something that the save does not have. It is damaged.")

    def _board(self, old: str, place: Location) -> Blackboard:
        path = old if old in self.boards else self._renames.path(old)
        if path not in self.boards:
            raise place.error(
                f"it held board {old!r}, which is not there now.{did_you_mean(old, self.boards)} "
                f"Make it with child() first, or map it with renamed={{{old!r}: ...}}."
            )
        return self.boards[path]

    def _field(self, holder: object, old: str, place: Location) -> object:
        with place.running(f"reading the field {old}"):
            found = getattr(holder, old, None)
            if found is None:
                found = getattr(holder, self._renames.name(old) or old, None)
        if found is None:
            raise place.error(
                f"it held the object in {holder.__class__.__name__}.{old}, which is not saved, and "
                "has none now. Put it there before you restore, or mark that field Saved."
            )
        return found
