"""The contents of a board and those below it, to a record and back."""

from collections.abc import Hashable
from typing import Any

from attrs import frozen

from aikit.binding.live import ABSENT
from aikit.blackboard import Blackboard, Facts
from aikit.blackboard.arrangement import moved_from, rearrange
from aikit.blackboard.beliefs import Belief
from aikit.blackboard.inspection import (
    Contents,
    Entry,
    boards_by_path,
    capture,
    entries,
    install,
    path_of,
    undone_on_error,
)
from aikit.common.scopes import parent_of, subtree
from aikit.errors import AikitError, did_you_mean
from aikit.reflection.typecheck import is_hashable
from aikit.saves.places import Location, SaveError
from aikit.saves.records import SavedBoard, SavedTree, SavedValue, _structured
from aikit.saves.values.reading import ValueReader
from aikit.saves.values.writing import ValueWriter

# The most that rounding can have left over, as a share of the board's time.
_MAX_CARRY = 1e-12
# The value of a `Facts` key is saved as a list of `SavedFact` under this tag.
_FACTS = "$@facts"


@frozen
class SavedFact:
    id: Any
    value: Any
    confidence: float
    written: float
    since: float
    ttl: float | None
    writer: str | None


def write_tree(top: Blackboard, writer: ValueWriter) -> SavedTree:
    """Return the record of `top` and all below it. Its paths omit `top`, so it fits any name."""
    writer.on_board = True
    boards = [
        SavedBoard(path, _written(board, writer), moved_from(board))
        for path, board in boards_by_path(top).items()
    ]
    writer.on_board = False
    writer.next_phase()
    contents = capture(top)
    return SavedTree(contents.time, contents.carry, boards, contents.counts_rounds)


def restore_board(top: Blackboard, saved: SavedTree, reader: ValueReader) -> None:
    """Restore a board alone. Of the boards made since, it closes only those that are in the way."""
    names = {board: board.name for board in subtree(top)}
    with undone_on_error(top):
        unsaved = restore_tree(top, saved, reader, [])
    for board in unsaved:
        if board.name != names[board]:
            board.close()


def restore_tree(
    top: Blackboard, saved: SavedTree, reader: ValueReader, contexts: list[object]
) -> list[Blackboard]:
    """Put the values in place, inside `undone_on_error`. Returns the boards that the save lacks.

    `contexts` are those of the agents that are being restored.
    """
    if saved.time < 0 or abs(saved.carry) > saved.time * _MAX_CARRY:
        raise SaveError(f"the blackboard's time is {saved.time} + {saved.carry}. It is damaged.")
    try:
        rearrange(top, {each.path: each.moved_from for each in saved.boards}, contexts)
    except AikitError as error:
        raise SaveError(f"a board was elsewhere at the time of the save, and {error}") from None
    boards = reader.referents.boards = boards_by_path(top)
    unsaved = dict(boards)
    wanted: dict[tuple[Blackboard, str], Entry] = {}
    for each in saved.boards:
        path = each.path if each.path in boards else reader.renames.path(each.path)
        if path is None or (path not in boards and not each.values):
            continue
        if path not in boards:
            raise SaveError(
                f"the save has values for board {path!r}, which board {path_of(top)!r} does not "
                f"have.{did_you_mean(path, boards)} Make it with child() first, or map it with "
                f"renamed={{{each.path!r}: ...}}, to a path or to None."
            )
        board = unsaved.pop(path, boards[path])
        held = {entry.key.name: entry for entry in entries(board)}
        for value in each.values:
            place = _place(board, value.key)
            if value.written > saved.time:
                raise place.error("it was written in the future. The save is damaged.")
            entry = _read_entry(board, held, value, reader)
            if entry and wanted.setdefault((board, entry.key.name), entry) is not entry:
                raise place.error("the save has two values for it.")
    # A key that the save has no value for had none, so its entry here is an empty one.
    for entry in capture(top).entries:
        if entry.key.save:
            wanted.setdefault((entry.board, entry.key.name), Entry(entry.board, entry.key))
    install(top, Contents(saved.time, saved.carry, list(wanted.values()), saved.counts_rounds))
    return list(unsaved.values())


def _place(board: Blackboard, name: str) -> Location:
    return Location(f"board {path_of(board)!r}, key {name!r}")


def _written(board: Blackboard, writer: ValueWriter) -> list[SavedValue]:
    values = []
    for entry in entries(board):
        key = entry.key
        if key.save and entry.written is not None:
            data = _write(entry.value, key, _place(board, key.name), writer)
            values.append(SavedValue(key.name, entry.written, data))
        elif key.save and isinstance(key, Facts) and entry.beliefs:
            place, facts = _place(board, key.name), []
            for id, belief in entry.beliefs.items():
                id_data = _write(id, key.id_type, place.item(id), writer)
                data = _write(belief.value, key.value_type, place.item(id), writer)
                facts.append({"id": id_data, **belief._replace(value=data)._asdict()})
            latest = max(belief.written for belief in entry.beliefs.values())
            values.append(SavedValue(key.name, latest, {_FACTS: facts}))
    return values


def _write(value: object, declared: object, place: Location, writer: ValueWriter) -> Any:
    writer.references.note_home(value)
    try:
        return writer.write(value, writer.registry.expected_of(declared), place)
    except SaveError as error:
        error.add_note("To leave a key out of saves, give it save=False.")
        raise


def _read_entry(
    board: Blackboard, held: dict[str, Entry], saved: SavedValue, reader: ValueReader
) -> Entry | None:
    """Read a saved value as an `Entry` for its board, or return None to leave it out."""
    # A write declares a key on a root, so a root in a new process may not have met it yet.
    listed = reader.registry.keys if parent_of(board) is None else {}
    name = saved.key if saved.key in held or saved.key in listed else reader.renames.name(saved.key)
    if name is None:
        return None
    place = _place(board, saved.key)
    if name not in held and name not in listed:
        raise place.error(
            f"the board does not declare it.{did_you_mean(saved.key, held)} Declare it "
            f"first, or map it with renamed={{{saved.key!r}: ...}}, to a name or to None."
        )
    current = held.get(name) or Entry(board, listed[name])
    if not current.key.save:
        return None
    if name not in held:
        board.declare(current.key)
    key, has_facts = current.key, type(saved.value) is dict and list(saved.value) == [_FACTS]
    if has_facts != isinstance(key, Facts):
        raise place.error(
            f"it is now {'a Key' if has_facts else 'Facts'}, and was not when it was saved. Give "
            f"it a new name, and restore with renamed={{{saved.key!r}: None}}."
        )
    if isinstance(key, Facts):
        return Entry(board, key, beliefs=_read_facts(key, current, saved, place, reader))
    return Entry(board, key, _read(saved.value, key, current.value, place, reader), saved.written)


def _read_facts(
    key: Facts[Any, Any], current: Entry, saved: SavedValue, place: Location, reader: ValueReader
) -> dict[Hashable, Belief]:
    beliefs: dict[Hashable, Belief] = {}
    for fact in _structured(saved.value[_FACTS], list[SavedFact], f"key {saved.key!r}"):
        id = _read(fact.id, key.id_type, ABSENT, place, reader)
        is_timely = fact.since <= fact.written <= saved.written and (
            fact.ttl is None or fact.ttl > 0
        )
        if not (is_hashable(id) and id not in beliefs and is_timely and 0 <= fact.confidence <= 1):
            raise place.item(id).error("no board could hold this fact. The save is damaged.")
        replaced = current.beliefs[id].value if id in current.beliefs else ABSENT
        value = _read(fact.value, key.value_type, replaced, place.item(id), reader)
        beliefs[id] = Belief(
            value, fact.confidence, fact.written, fact.since, fact.ttl, fact.writer
        )
    return beliefs


def _read(
    data: object, declared: object, replaced: object, place: Location, reader: ValueReader
) -> Any:
    reader.replacing = replaced
    value = reader.read(data, reader.registry.expected_of(declared), place)
    reader.replacing = None
    return value
