"""What saves and recorders need from a tree of boards, and users do not.

A tool walks the tree with the functions of `aikit.common.scopes`, and asks the rest here.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from attrs import field, frozen

from aikit.binding.live import ABSENT, NO_CLASSES, sources_of
from aikit.blackboard.beliefs import Belief, BeliefCell
from aikit.blackboard.board import Blackboard, Write
from aikit.blackboard.cells import Cell
from aikit.blackboard.facts import FactMap
from aikit.blackboard.key import Key
from aikit.blackboard.moves import move
from aikit.blackboard.port import Port
from aikit.blackboard.sharing import shared_fields
from aikit.blackboard.tree import Tap
from aikit.common.scopes import children_of, detach, link, parent_of, root_of, subtree
from aikit.errors import AikitError, UsageError


@frozen
class Entry:
    """A key that `board` declares. With no value, `value` is `ABSENT` and `written` is None.

    That is always so for a `Facts` key, whose entries are in `beliefs`, by id.
    """

    board: Blackboard
    key: Key[Any]
    value: object = ABSENT
    written: float | None = None
    writer: str | None = field(default=None, eq=False)
    beliefs: Mapping[Hashable, Belief] = field(factory=dict, hash=False)


@frozen
class Contents:
    """What a board and those below it hold at one moment.

    Each entry's `written` is a reading of the clock that stands at `time`. `carry` is the part of
    the time that rounding has left over.
    """

    time: float
    carry: float
    entries: list[Entry]
    counts_rounds: bool = False  # whether a turn-based world moved the time last


def time_of(board: Blackboard) -> float:
    """The tree's time, which `Entry.written` is a reading of."""
    return board._tree.now


def reach_place(root: Blackboard, start: float, place: int) -> None:
    """In the round that began at the tree's time `start`, expire what is due before that place."""
    root._tree.reach_place(start, place)


def end_round(root: Blackboard, start: float) -> None:
    root._tree.end_round(start)


def age_of(board: Blackboard, written: float) -> float:
    """Return the time since a write. In a game of turns it is in whole rounds."""
    age = board._tree.now - written
    return float(round(age)) if board._tree.counts_rounds else age


def tree_of(board: Blackboard) -> object:
    """Return an object that identifies the board's tree."""
    return board._tree


def path_of(board: Blackboard) -> str:
    """The names from the root down, which identify a board: `root/red/ana`."""
    return board._path


def is_closed(board: Blackboard) -> bool:
    """Whether the board, or one above it, has been closed."""
    return board._closed


def rename(board: Blackboard, name: str) -> None:
    """Rename a board. Its parent must have no child of that name."""
    parent = parent_of(board)
    detach(board, board._name)
    board._name = name
    link(board, parent, name)


def boards_by_path(top: Blackboard) -> dict[str, Blackboard]:
    """Map each path from `top` to its board, in sorted order. The path of `top` is empty."""
    paths = {top: ""}
    for board in subtree(top):
        for child in children_of(board).values():
            paths[child] = f"{paths[board]}/{child.name}".removeprefix("/")
    return {paths[board]: board for board in sorted(paths, key=paths.__getitem__)}


def describe_key(board: Any, key: Key[Any]) -> str:
    """Say where a key lives, as `board` sees it, or why it cannot be reached. It never raises."""
    if not issubclass(type(board), Blackboard):
        return "no board is there"
    try:
        port: Port | None = board._find(key)
    except AikitError as error:
        return str(error)
    return port.describe() if port else f"{board._place} has no key {key.name!r}"


def entries(board: Blackboard) -> list[Entry]:
    """The keys that this one board declares, in order. No factory runs."""
    return [_entry(board, cell) for cell in board._cells.values()]


def declares(board: Blackboard, name: str) -> bool:
    """Whether this one board has a key of that name."""
    return name in board._cells


def belief_of(board: Blackboard, key: Key[Any], id: Hashable) -> Belief | None:
    """One entry of a `Facts` key that this board declares, if it is there."""
    cell = board._cells[key.name]
    return cell.beliefs.get(id) if isinstance(cell, BeliefCell) else None


def _entry(board: Blackboard, cell: Cell) -> Entry:
    beliefs = dict(cell.beliefs) if isinstance(cell, BeliefCell) else {}
    return Entry(board, cell.key, cell.stored, cell.written, cell.writer, beliefs)


def check_quiet(board: Blackboard, verb: str) -> None:
    """Raise `UsageError` if the board is closed, or is in the middle of telling its observers."""
    board._check_open()
    if board._tree.round:
        raise UsageError(
            f"cannot {verb} while {board._place} is telling its observers of a write. "
            "Set a flag here, and do it from the game loop between ticks."
        )


def capture(top: Blackboard) -> Contents:
    """Copy the time, and every key of `top` and the boards below it."""
    found = [entry for board in subtree(top) for entry in entries(board)]
    return Contents(top._tree.now, top._tree.carry, found, top._tree.counts_rounds)


def install(top: Blackboard, contents: Contents) -> None:
    """Put entries in place on `top` and below it, and tell no observer.

    Each entry's key must be declared on its board, and its value must fit. A root takes the time
    of `contents`; any other board stays on its root's time. Either way every value has the age
    that it had, a key that is not listed keeps its value, and a value past its ttl is dropped.
    """
    check_quiet(top, "restore")
    tree, before = top._tree, top._tree.now
    listed = {entry.board._cells[entry.key.name]: entry for entry in contents.entries}
    cells = [(board, cell) for board in subtree(top) for cell in board._cells.values()]
    if parent_of(top) is None:
        tree.now, tree.carry = contents.time, contents.carry
        tree.counts_rounds = contents.counts_rounds
        tree.forget_deadlines()
    for board, cell in cells:
        entry = listed.get(cell) or _entry(board, cell)
        then = contents.time if cell in listed else before
        if isinstance(cell, BeliefCell):
            cell.reset_beliefs(entry.beliefs, then)
        else:
            cell.reset(entry.value, entry.written, entry.writer, then)
    for each in tree.taps.values():
        each.reset(top)


@contextmanager
def undone_on_error(top: Blackboard) -> Iterator[None]:
    """If the block raises, put `top` and all below it back: values, time, keys and boards."""
    contents = capture(top)
    before = {x: (set(x._cells), parent_of(x), x._origin) for x in subtree(top)}
    names = {board: board._name for board in before}
    try:
        yield
    except BaseException:
        still_open = {board: was for board, was in before.items() if not board._closed}
        move({x: was for x, (_, was, _) in still_open.items() if was and was is not parent_of(x)})
        for board in subtree(top):
            if board not in before:
                board.close()
                continue
            keys, _, board._origin = before[board]
            for name in board._cells.keys() - keys:
                _undeclare(board, name)
        for board in still_open:
            if board._name != names[board]:
                rename(board, names[board])
        kept = [entry for entry in contents.entries if entry.board in still_open]
        install(top, Contents(contents.time, contents.carry, kept, contents.counts_rounds))
        raise


def tap(
    board: Blackboard,
    fn: Callable[[Blackboard, Write[Any]], object],
    *,
    moved: Callable[[Blackboard], object] = lambda _: None,
    reset: Callable[[Blackboard], object] = lambda _: None,
) -> Callable[[], None]:
    """Call `fn(home, write)` for every change in the whole tree, on later boards too.

    `home` is the board that the key lives on. The call comes at once, before any observer, and
    must neither raise nor write. `moved(board)` is called after a board has got another parent,
    and `reset(board)` after it is closed, or it and those below it have been restored.
    Returns a function that ends the tap, and with it all its cost.
    """
    taps, handle = board._tree.taps, object()
    taps[handle] = Tap(lambda home, fields: fn(home, Write(*fields)), moved, reset)
    for each in subtree(root_of(board)):
        for cell in each._cells.values():
            cell.quick = NO_CLASSES

    def untap() -> None:
        taps.pop(handle, None)

    return untap


def boards_of(ctx: object) -> list[Blackboard]:
    """The boards of a context's bound and shared fields, or the context itself if it is one."""
    found: list[Any] = [ctx]
    found += [each.board for each in sources_of(ctx).values() if isinstance(each, Port)]
    found += [getattr(ctx, holder, None) for _, holder in shared_fields(type(ctx)).values()]
    return list({board: None for each in found if (board := board_in(each))})


def board_in(value: Any) -> Blackboard | None:
    """Return `value` if it is a board, its board if it is a `FactMap`, and else None."""
    if issubclass(type(value), FactMap):
        value = value._board
    # A mock with a board as its spec would pass isinstance().
    return value if issubclass(type(value), Blackboard) else None


def keys_behind(ctx: object) -> dict[str, Key[Any]]:
    """Map each of a context's bound and shared fields to its key."""
    bound = {x: each.cell.key for x, each in sources_of(ctx).items() if isinstance(each, Port)}
    return bound | {name: key for name, (key, _) in shared_fields(type(ctx)).items()}


def _undeclare(board: Blackboard, name: str) -> None:
    board._cells.pop(name).discard()
    board._tree.version += 1
    for each in subtree(board):
        if name in each._ports:
            each._find_cells_again()
