"""What saves and recorders need from a board tree, and users do not.

`board._walk()` lists a board and all below it, `board._path` identifies each, and
`board._children` maps names to children.
"""

from collections.abc import Callable, Iterable
from math import isfinite
from typing import Any

from attrs import frozen

from aikit.blackboard.board import Blackboard
from aikit.blackboard.cells import Cell, Write
from aikit.blackboard.key import Key
from aikit.blackboard.port import Port
from aikit.common.clock import EPSILON, checked_duration
from aikit.errors import DefinitionError, MissingKeyError, UsageError
from aikit.live import ABSENT, NO_CLASSES, sources_of


@frozen
class Entry:
    """A key that `board` declares. With no value, `value` is `ABSENT` and `written` is None."""

    board: Blackboard
    key: Key[Any]
    value: object
    written: float | None


def time_of(board: Blackboard) -> float:
    """The tree's time, which `Entry.written` is a reading of."""
    return board._tree.now


def is_notifying(board: Blackboard) -> bool:
    """Whether the caller is inside an observer, where a save would miss undelivered news."""
    return board._tree.round > 0


def entries(board: Blackboard) -> list[Entry]:
    """The keys that this one board declares, in order. No factory runs."""
    return [Entry(board, cell.key, cell.stored, cell.written) for cell in board._cells.values()]


def stage(board: Blackboard, wanted: Iterable[Entry], *, now: float) -> Callable[[], None]:
    """Check entries for the tree of `board`, and return a function that puts them all in place.

    Nothing changes until that is called; it cannot fail, and tells no observer or tap. It sets
    the tree's time to `now`. Keys that are not listed keep their values and their ages, and a
    value that is past its ttl is dropped.
    """
    board._check_open()
    if is_notifying(board):
        raise UsageError(
            f"{board._place} cannot be restored from an observer. Do it between ticks."
        )
    now = checked_duration(now, f"{board._place}: the time")
    staged = {_checked_cell(board, entry, now): entry for entry in wanted}

    def commit() -> None:
        tree = board._tree
        shift = now - tree.now
        tree.now, tree.carry, tree.due, tree.dead = now, 0.0, [], 0
        for cell in _all_cells(board):
            entry = staged.get(cell)
            if entry is not None:
                cell.clear()
                if entry.value is not ABSENT:
                    cell.value, cell.written = entry.value, entry.written
            elif cell.written is not None:
                cell.written += shift
            if (deadline := cell.deadline()) is not None and deadline <= now:
                cell.clear()
            cell.queued = False
            tree.schedule(cell)

    return commit


def tap(board: Blackboard, fn: Callable[[Blackboard, Write[Any]], object]) -> Callable[[], None]:
    """Call `fn(home, write)` for every change in the whole tree, on later boards too.

    `home` is the board that the key lives on. The call comes at once, before any observer, and
    must neither raise nor write. Returns a function that ends the tap, and with it all its cost.
    """
    tree = board._tree

    def call(home: Blackboard, write: Write[Any]) -> None:
        fn(home, write)

    def untap() -> None:
        tree.taps = tuple(each for each in tree.taps if each is not call)

    tree.taps += (call,)
    for cell in _all_cells(board):
        cell.quick = NO_CLASSES
    return untap


def boards_of(ctx: object) -> list[Blackboard]:
    """The boards that a context was bound to, or the context itself if it is one."""
    if isinstance(ctx, Blackboard):
        return [ctx]
    return list({each.board: None for each in sources_of(ctx).values() if isinstance(each, Port)})


def _all_cells(board: Blackboard) -> list[Cell]:
    return [cell for each in board._chain()[-1]._walk() for cell in each._cells.values()]


def _checked_cell(board: Blackboard, entry: Entry, now: float) -> Cell:
    place, name = entry.board._place, entry.key.name
    cell = entry.board._cell_for(entry.key)
    if cell is None or cell.board is not entry.board or cell.tree is not board._tree:
        raise MissingKeyError(f"{place} does not declare key {name!r} in this tree. Declare it.")
    if entry.value is not ABSENT:
        cell.key._check(entry.value, place)
        if entry.written is None or not isfinite(entry.written) or entry.written > now + EPSILON:
            raise DefinitionError(
                f"{place}: key {name!r} was written at {entry.written!r}. Give a time up to {now}."
            )
    return cell
