"""What saves and recorders need from a tree of boards, and users do not.

A tool walks the tree with the functions of `aikit.common.scopes`, and asks the rest here.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from attrs import frozen

from aikit.blackboard.board import Blackboard
from aikit.blackboard.cells import Write
from aikit.blackboard.key import Key
from aikit.blackboard.port import Port
from aikit.common.scopes import children_of, parent_of, root_of, subtree
from aikit.errors import UsageError
from aikit.live import ABSENT, NO_CLASSES, sources_of


@frozen
class Entry:
    """A key that `board` declares. With no value, `value` is `ABSENT` and `written` is None."""

    board: Blackboard
    key: Key[Any]
    value: object = ABSENT
    written: float | None = None


@frozen
class Contents:
    """What a board and those below it hold at one moment.

    Each entry's `written` is a reading of the clock that stands at `time`. `carry` is the part of
    the time that rounding has left over.
    """

    time: float
    carry: float
    entries: list[Entry]


def time_of(board: Blackboard) -> float:
    """The tree's time, which `Entry.written` is a reading of."""
    return board._tree.now


def path_of(board: Blackboard) -> str:
    """The names from the root down, which identify a board: `root/red/ana`."""
    return board._path


def is_closed(board: Blackboard) -> bool:
    """Whether it, or a board above it, has been closed."""
    return board._closed


def boards_by_path(top: Blackboard) -> dict[str, Blackboard]:
    """`top` and all below it, sorted by their paths from `top`, whose own path is empty."""
    paths = {top: ""}
    for board in subtree(top):
        for child in children_of(board).values():
            paths[child] = f"{paths[board]}/{child.name}".removeprefix("/")
    return {paths[board]: board for board in sorted(paths, key=paths.__getitem__)}


def entries(board: Blackboard) -> list[Entry]:
    """The keys that this one board declares, in order. No factory runs."""
    return [Entry(board, cell.key, cell.stored, cell.written) for cell in board._cells.values()]


def check_quiet(board: Blackboard, verb: str) -> None:
    """Raise `UsageError` if the board is closed, or has news that a save would miss."""
    board._check_open()
    if board._tree.round:
        raise UsageError(
            f"cannot {verb} while {board._place} is telling its observers of a write. "
            "Set a flag here, and do it from the game loop between ticks."
        )


def capture(top: Blackboard) -> Contents:
    """The time, and every key of `top` and the boards below it."""
    found = [entry for board in subtree(top) for entry in entries(board)]
    return Contents(top._tree.now, top._tree.carry, found)


def install(top: Blackboard, contents: Contents) -> None:
    """Put entries in place on `top` and below it, and tell no observer or tap.

    Each entry's key must be declared on its board, and its value must fit. A root takes the time
    of `contents`; any other board stays on its root's time. Either way every value has the age
    that it had, a key that is not listed keeps its value, and a value past its ttl is dropped.
    """
    check_quiet(top, "restore")
    tree, before = top._tree, top._tree.now
    listed = {entry.board._cells[entry.key.name]: entry for entry in contents.entries}
    cells = [cell for board in subtree(top) for cell in board._cells.values()]
    if parent_of(top) is None:
        tree.now, tree.carry = contents.time, contents.carry
        tree.forget_deadlines()
    for cell in cells:
        if entry := listed.get(cell):
            cell.reset(entry.value, entry.written, contents.time)
        else:
            cell.reset(cell.stored, cell.written, before)


@contextmanager
def undone_on_error(top: Blackboard) -> Iterator[None]:
    """If the block raises, put `top` and all below it back: values, time, keys and boards."""
    contents = capture(top)
    names = {board: set(board._cells) for board in subtree(top)}
    try:
        yield
    except BaseException:
        for board in subtree(top):
            if board not in names:
                board.close()
            for name in board._cells.keys() - names.get(board, ()):
                _undeclare(board, name)
        kept = [entry for entry in contents.entries if not entry.board._closed]
        install(top, Contents(contents.time, contents.carry, kept))
        raise


def tap(board: Blackboard, fn: Callable[[Blackboard, Write[Any]], object]) -> Callable[[], None]:
    """Call `fn(home, write)` for every change in the whole tree, on later boards too.

    `home` is the board that the key lives on. The call comes at once, before any observer, and
    must neither raise nor write. Returns a function that ends the tap, and with it all its cost.
    """
    taps, handle = board._tree.taps, object()
    taps[handle] = fn
    for each in subtree(root_of(board)):
        for cell in each._cells.values():
            cell.quick = NO_CLASSES

    def untap() -> None:
        taps.pop(handle, None)

    return untap


def boards_of(ctx: object) -> list[Blackboard]:
    """The boards that a context was bound to, or the context itself if it is one."""
    if isinstance(ctx, Blackboard):
        return [ctx]
    return list({each.board: None for each in sources_of(ctx).values() if isinstance(each, Port)})


def _undeclare(board: Blackboard, name: str) -> None:
    cell = board._cells.pop(name)
    cell.clear()
    above = board._cell_named(name)
    for each in subtree(board):
        port = each._ports.get(name)
        if port is not None and port.cell is cell:
            if above is None:
                each._ports.pop(name).close()
            else:
                port.aim(above)
