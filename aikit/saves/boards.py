"""The contents of a board and those below it, to a record and back."""

from aikit.blackboard import Blackboard
from aikit.blackboard.arrangement import moved_from, rearrange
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
from aikit.saves.places import Location, SaveError
from aikit.saves.records import SavedBoard, SavedTree, SavedValue
from aikit.saves.values.reading import ValueReader
from aikit.saves.values.writing import ValueWriter

# The most that rounding can have left over, as a share of the board's time.
_MAX_CARRY = 1e-12


def write_tree(top: Blackboard, writer: ValueWriter) -> SavedTree:
    """The record of `top` and all below it. Its paths leave out `top`, so it fits any name."""
    writer.on_board = True
    boards = [
        SavedBoard(path, _written(board, writer), moved_from(board))
        for path, board in boards_by_path(top).items()
    ]
    writer.on_board = False
    writer.next_phase()
    contents = capture(top)
    return SavedTree(contents.time, contents.carry, boards)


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
    install(top, Contents(saved.time, saved.carry, list(wanted.values())))
    return list(unsaved.values())


def _place(board: Blackboard, name: str) -> Location:
    return Location(f"board {path_of(board)!r}, key {name!r}")


def _written(board: Blackboard, writer: ValueWriter) -> list[SavedValue]:
    values = []
    for entry in entries(board):
        if entry.key.save and entry.written is not None:
            expected = writer.registry.expected_of(entry.key)
            writer.references.note_home(entry.value)
            try:
                data = writer.write(entry.value, expected, _place(board, entry.key.name))
            except SaveError as error:
                error.add_note("To leave a key out of saves, give it save=False.")
                raise
            values.append(SavedValue(entry.key.name, entry.written, data))
    return values


def _read_entry(
    board: Blackboard, held: dict[str, Entry], saved: SavedValue, reader: ValueReader
) -> Entry | None:
    """The entry for a saved value, given those that the board holds. None to leave it out."""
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
    reader.replacing = current.value
    value = reader.read(saved.value, reader.registry.expected_of(current.key), place)
    reader.replacing = None
    return Entry(board, current.key, value, saved.written)
