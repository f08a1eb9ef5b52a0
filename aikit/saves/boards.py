"""A board and those below it, to a record and back."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from attrs import evolve

from aikit.blackboard import Blackboard, Key
from aikit.blackboard.inspection import Entry, entries, is_notifying, stage, time_of
from aikit.errors import UsageError, did_you_mean
from aikit.live import ABSENT
from aikit.saves.places import Location, SaveError
from aikit.saves.reading import Reader
from aikit.saves.records import SavedBoard, SavedTree, SavedValue
from aikit.saves.writing import Writer

# Of its time, the most that rounding can have left over.
_MAX_CARRY = 1e-12


def check_quiet(board: Blackboard, verb: str) -> None:
    board._check_open()
    if is_notifying(board):
        raise UsageError(
            f"cannot {verb} while {board._place} is telling its observers of a write. "
            "Set a flag here, and do it from the game loop between ticks."
        )


def write_tree(top: Blackboard, writer: Writer) -> SavedTree:
    def write(entry: Entry, written: float) -> SavedValue:
        expected = writer.registry.expected_of(entry.key)
        try:
            data = writer.write(entry.value, expected, _place(entry.board, entry.key.name))
        except SaveError as error:
            error.add_note("To leave a key out of saves, give it save=False.")
            raise
        return SavedValue(entry.key.name, written, data)

    writer.on_board = True
    boards = [
        SavedBoard(
            path,
            [write(e, e.written) for e in entries(board) if e.key.save and e.written is not None],
        )
        for path, board in _by_path(top).items()
    ]
    writer.on_board = False
    return SavedTree(time_of(top), top._tree.carry, boards)


def restore_tree(top: Blackboard, saved: SavedTree, reader: Reader) -> list[Blackboard]:
    """Put the values in place, inside `undone_on_error`. Returns the boards that the save lacks."""
    if saved.time < 0 or abs(saved.carry) > saved.time * _MAX_CARRY:
        raise SaveError(f"the blackboard's time is {saved.time} + {saved.carry}. It is damaged.")
    # Only a root owns its time. Below it, values keep their ages on the clock as it is.
    is_root = top._parent is None
    now, carry = (saved.time, saved.carry) if is_root else (time_of(top), top._tree.carry)
    boards = _by_path(top)
    unsaved = dict(boards)
    wanted: dict[tuple[Blackboard, str], Entry] = {}
    for each in saved.boards:
        path = each.path if each.path in boards else reader.renames.path(each.path)
        if path is None or (path not in boards and not each.values):
            continue
        if path not in boards:
            raise SaveError(
                f"the save has values for board {path!r}, which {top._place} does not have."
                f"{did_you_mean(path, boards)} Make it with child() first, or map it with "
                f"renamed={{{each.path!r}: ...}}, to a path or to None."
            )
        unsaved.pop(path, None)
        for value in each.values:
            if entry := _read_entry(boards[path], value, saved.time, now, reader):
                if (entry.board, entry.key.name) in wanted:
                    raise _place(entry.board, value.key).error("the save has two values for it.")
                wanted[entry.board, entry.key.name] = entry
    for board in boards.values():
        for entry in entries(board):
            if entry.key.save:
                empty = evolve(entry, value=ABSENT, written=None)
                wanted.setdefault((board, entry.key.name), empty)
    stage(top, wanted.values(), now=now)()
    top._tree.carry = carry
    return list(unsaved.values())


@contextmanager
def undone_on_error(board: Blackboard) -> Iterator[None]:
    """If the block raises, put back the tree's values and time, and remove what was added."""
    root, tree = board._chain()[-1], board._tree
    now, carry = tree.now, tree.carry
    before = {each: entries(each) for each in root._walk()}
    try:
        yield
    except BaseException:
        for each in root._walk():
            if each not in before:
                each.close()
                continue
            for name in each._cells.keys() - {entry.key.name for entry in before[each]}:
                _undeclare(each, name)
        stage(root, [entry for each in root._walk() for entry in before[each]], now=now)()
        tree.carry = carry
        raise


def _undeclare(board: Blackboard, name: str) -> None:
    cell = board._cells.pop(name)
    above = board._cell_named(name)
    for each in board._walk():
        port = each._ports.get(name)
        if port is not None and port.cell is cell:
            if above is None:
                each._ports.pop(name).close()
            else:
                port.aim(above)


def _by_path(top: Blackboard) -> dict[str, Blackboard]:
    """Paths leave out `top`, so that its save fits a board of another name."""
    paths = {top: ""}
    for board in top._walk():
        for child in board._children.values():
            paths[child] = f"{paths[board]}/{child.name}".removeprefix("/")
    return {paths[board]: board for board in sorted(paths, key=paths.__getitem__)}


def _place(board: Blackboard, name: str) -> Location:
    return Location(f"{board._place}, key {name!r}")


def _read_entry(
    board: Blackboard, saved: SavedValue, then: float, now: float, reader: Reader
) -> Entry | None:
    place = _place(board, saved.key)
    key = _key_named(board, saved.key, reader)
    if key is None:
        name = reader.renames.name(saved.key)
        if name is None:
            return None
        key = _key_named(board, name, reader)
    if key is None:
        raise place.error(
            f"the board does not declare it.{did_you_mean(saved.key, board._cells)} Declare it "
            f"first, or map it with renamed={{{saved.key!r}: ...}}, to a name or to None."
        )
    if not key.save:
        return None
    if saved.written > then:
        raise place.error("it was written in the future. The save is damaged.")
    board.declare(key)
    reader.replacing = board._cells[key.name].stored
    value = reader.read(saved.value, reader.registry.expected_of(key), place)
    reader.replacing = None
    return Entry(board, key, value, saved.written if now == then else now - (then - saved.written))


def _key_named(board: Blackboard, name: str, reader: Reader) -> Key[Any] | None:
    if name in board._cells:
        return board._cells[name].key
    # A write declares a key on a root, so one in a new process may not have met it yet.
    return reader.registry.keys.get(name) if board._parent is None else None
