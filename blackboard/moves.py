"""Giving a board another parent: first every check, and then a change that cannot fail."""

from collections.abc import Mapping
from typing import TypeVar

from aikit.blackboard.cells import Cell
from aikit.blackboard.key import clash
from aikit.blackboard.providing import capture_problem
from aikit.blackboard.scope import BoardScope
from aikit.common.scopes import children_of, detach, lineage, link, parent_of, subtree
from aikit.errors import DefinitionError, MissingKeyError, WrongTypeError

B = TypeVar("B", bound=BoardScope)


def check_move(board: BoardScope, parent: BoardScope) -> None:
    """Raise unless the shape of the tree allows `board` to become a child of `parent`."""
    if parent._tree is not board._tree:
        raise DefinitionError(
            f"{_lead(board, parent)}, which is in another tree, with its own time. "
            "Make a child() there instead."
        )
    if board in lineage(parent):
        raise DefinitionError(
            f"{_lead(board, parent)}: it would be below itself. Pick a board outside it."
        )


def check_fit(parents: Mapping[B, B]) -> None:
    """Raise unless each board's name and keys will fit, once all have these new parents."""

    def cell_named(board: B | None, name: str) -> Cell | None:
        while board is not None and name not in board._cells:
            board = parents.get(board) or parent_of(board)
        return None if board is None else board._cells[name]

    for board, parent in parents.items():
        rival = children_of(parent).get(board.name)
        if rival is not None and rival not in parents:
            raise DefinitionError(
                f"{_lead(board, parent)}, which has a child {board.name!r} already. Close that."
            )
        for each in subtree(board):
            # What it declares must agree with the boards above, and what it uses must be there.
            used = [port.cell for port in each._ports.values() if port.is_in_use()]
            for cell in (*each._cells.values(), *used):
                there = cell_named(parents.get(each) or parent_of(each), cell.key.name)
                if there is None and cell.board is not each:
                    raise MissingKeyError(
                        f"{_lead(board, parent)}: a field or an observer on {each._place} uses key "
                        f"{cell.key.name!r}, which is not declared there. Declare it there first."
                    )
                if there is not None and there.key != cell.key:
                    raise WrongTypeError(
                        f"{_lead(board, parent)}: {clash(cell.key, there.key)} on "
                        f"{there.board._place}. Use one type for the name, or rename one key."
                    )
                is_inherited = cell.board is not each
                if there and there.by_use and is_inherited and each._ports[cell.key.name].by_name:
                    raise DefinitionError(
                        f"{_lead(board, parent)}: a field bound to {each._place} "
                        f"{capture_problem(there)}"
                    )


def move(parents: Mapping[B, B]) -> None:
    """Give each of these boards its parent, all at once, and lead their ports to the new cells."""
    for board in parents:
        board._origin = origin_of(board)
    for board in parents:
        detach(board, board.name)
    for board, parent in parents.items():
        link(board, parent, board.name)
    for board in parents:
        for each in subtree(board):
            each._find_cells_again()
        board._tree.version += 1
        for tap in board._tree.taps.values():
            tap.moved(board)


def origin_of(board: BoardScope) -> str:
    """Return the path from the root at which a board was made, which no move changes."""
    names: list[str] = []
    for each in lineage(board):
        if each._origin is not None:
            return "/".join([each._origin, *reversed(names)])
        if parent_of(each) is not None:
            names.append(each.name)
    return "/".join(reversed(names))


def _lead(board: BoardScope, parent: BoardScope) -> str:
    return f"{board._place} cannot move to {parent._place}"
