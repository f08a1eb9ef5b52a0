"""The contexts of a save's agents, and their parts, to records.

A *part* is an object in an unmarked field whose class has `Saved` fields. It is treated like a
context, and restored in place. A *holder* is a context or a part.
"""

from collections.abc import Iterable, MutableMapping, MutableSequence, MutableSet
from contextlib import suppress
from typing import Any

from aikit.binding.live import onlooking
from aikit.blackboard import Blackboard
from aikit.blackboard.inspection import boards_by_path, keys_behind, tree_of
from aikit.blackboard.sharing import shared_fields
from aikit.engine.tooling import Brain
from aikit.reflection.annotations import annotation_or_any, type_name
from aikit.reflection.immutability import is_frozen
from aikit.saves.fields import Treatment, other_fields, saved_fields
from aikit.saves.places import Location, SaveError, context_place, part_place
from aikit.saves.records import SavedPart
from aikit.saves.values.references import BOARD, CONTEXT, PART
from aikit.saves.values.writing import SCALARS, ValueWriter
from aikit.world.boards import boards_by_field, describe_stray, stray_boards

_MUTABLE_COLLECTIONS = (MutableMapping, MutableSequence, MutableSet)


def name_boards(top: Blackboard, writer: ValueWriter) -> None:
    """Have a board of this tree saved as a reference, wherever a value holds one."""
    for path, board in boards_by_path(top).items():
        writer.references.named[id(board)] = BOARD, path


class ContextWriter:
    """Writes contexts. It first finds their parts, and refuses any field that would be left out.

    `root` is the board of the world that is being saved, or None for a brain alone.
    """

    def __init__(
        self,
        brains: Iterable[Brain[Any]],
        writer: ValueWriter,
        root: Blackboard | None,
        only_marked: bool,
    ) -> None:
        self._writer, self._references = writer, writer.references
        self._root, self._only_marked = root, only_marked
        self._parts: list[tuple[object, Location]] = []
        self._records: list[SavedPart] = []
        self._links: dict[int, dict[str, Any]] = {}
        self._unmarked: dict[type, dict[str, None]] = {}
        contexts = [(brain.ctx, brain.name) for brain in brains if type(brain.ctx) not in SCALARS]
        for ctx, name in contexts:
            self._references.named.setdefault(id(ctx), (CONTEXT, name))
        if root is not None:
            classes = {cls for ctx, _ in contexts for cls in (type(ctx), ctx.__class__)}
            self._references.context_classes = set(filter(saved_fields, classes))
            self._references.adopt = self._adopt
        for ctx, name in contexts:
            self._check_context(ctx, name)
            self._survey(ctx, context_place(name))
        for part, place in self._parts:  # the list grows meanwhile
            self._survey(part, place)
        self._refuse_unmarked()

    def fields_of(self, brain: Brain[Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the values of the context's `Saved` fields, and where its linked fields lead."""
        links = self._links.get(id(brain.ctx), {})
        values = self._values(brain.ctx, context_place(brain.name))
        return values, {name: link and dict(link) for name, link in links.items()}

    def parts(self) -> list[SavedPart]:
        """The records of all parts that have been found so far."""
        while len(self._records) < len(self._parts):
            part, place = self._parts[len(self._records)]
            if id(part) not in self._links:
                self._survey(part, place, is_in_game=False)
            values = self._values(part, place)
            self._records.append(SavedPart(part.__class__.__name__, values, self._links[id(part)]))
        self._refuse_unmarked()
        return self._records

    def _values(self, holder: object, start: Location) -> dict[str, Any]:
        writer, data = self._writer, {}
        self._references.owner = holder
        for name, annotation in saved_fields(holder.__class__).items():
            place = start.field(name)
            with place.running("reading it"):
                value = getattr(holder, name)
            self._references.note_home(value)
            data[name] = writer.write(value, writer.registry.expected_of(annotation), place)
        return data

    def _survey(self, holder: object, place: Location, *, is_in_game: bool = True) -> None:
        """Decide what becomes of each of a holder's fields that is not `Saved`."""
        if id(holder) in self._links:
            return
        cls, fields = holder.__class__, other_fields(holder.__class__)
        links = self._links[id(holder)] = {}
        left_out = self._off_the_save(holder, place) if is_in_game else {}
        for name, value in fields.values(holder).items():
            treatment = fields.treatment(name, value)
            if treatment is Treatment.UNDECIDED and id(value) in self._references.named:
                treatment = Treatment.LINKED
            if treatment is Treatment.LINKED and self._link(links, name, value, place):
                continue
            if treatment is Treatment.UNDECIDED and not (
                self._only_marked or (is_frozen(cls) and self._writer.is_immutable(value))
            ):
                self._unmarked.setdefault(cls, {})[name] = None
            left_out[name] = value
        for name, value in left_out.items() if is_in_game else ():
            if type(value) not in SCALARS:
                self._references.in_fields.setdefault(id(value), {}).setdefault(id(holder), name)

    def _link(self, links: dict[str, Any], name: str, value: object, place: Location) -> bool:
        """Record where a field leads. Return False for a board that is not in the save."""
        if value is None:
            links[name] = None
        elif reference := self._references.to(value):
            links[name] = reference
        elif isinstance(value, Blackboard):
            return False
        else:
            links[name] = self._adopt(value, part_place(value.__class__.__name__, name, place))
        return True

    def _adopt(self, part: object, place: Location | None = None) -> dict[str, Any]:
        """Make an object a part. One without a place is the context of an agent that has gone."""
        self._references.named[id(part)] = PART, len(self._parts)
        self._parts.append((part, place or Location(f"a former {part.__class__.__name__}")))
        return {PART: len(self._parts) - 1}

    def _off_the_save(self, holder: object, place: Location) -> dict[str, object]:
        """Return the values of the fields that live on a board but will not be in the save."""
        keys = keys_behind(holder)
        if self._root is not None:
            ours, boards = tree_of(self._root), boards_by_field(holder)
            others = {name for name, board in boards.items() if tree_of(board) is not ours}
            if others:
                self._check_boards(holder, self._root, place)
                shared = shared_fields(type(holder))
                others |= {name for name, (_, through) in shared.items() if through in others}
            keys = {name: key for name, key in keys.items() if name in others or not key.save}
        found = {}
        for name in keys:
            if name not in saved_fields(holder.__class__):
                # A key with no value has no object that anything else could hold.
                with onlooking(), suppress(Exception):
                    found[name] = getattr(holder, name)
        return found

    def _check_boards(self, holder: object, root: Blackboard, place: Location) -> None:
        for field, board in () if self._only_marked else stray_boards(holder, root).items():
            raise place.error(describe_stray(holder, field, board, "the save would leave it out"))

    def _check_context(self, ctx: object, name: str) -> None:
        if isinstance(ctx, _MUTABLE_COLLECTIONS) and not self._only_marked:
            raise context_place(name).error(
                f"it is a {ctx.__class__.__name__}, whose items the save would leave out. Use a "
                "class with Saved fields, or save it yourself and call save(..., only_marked=True)."
            )

    def _refuse_unmarked(self) -> None:
        if not self._unmarked:
            return
        lines = [f"  {cls.__name__}: {', '.join(names)}" for cls, names in self._unmarked.items()]
        cls, (name, *_) = next(iter(self._unmarked.items()))
        declared = type_name(annotation_or_any(cls, name))
        raise SaveError(
            "\n".join(
                [
                    "these fields have no mark, so the save would leave them out:",
                    *lines,
                    "Mark each in its class body, with Saved and Unsaved from aikit.saves:",
                    f"  {name}: Saved[{declared}] puts it in the save;",
                    f"  {name}: Unsaved[{declared}] leaves it to the game.",
                    "Or, if the game saves its own objects, call save(..., only_marked=True).",
                ]
            )
        )
