"""A tree of boards as text."""

from __future__ import annotations

from collections.abc import Iterator
from reprlib import Repr
from typing import TYPE_CHECKING

from aikit.binding.live import ABSENT
from aikit.blackboard.cells import Cell
from aikit.common.scopes import parent_of, subtree

if TYPE_CHECKING:
    from aikit.blackboard.board import Blackboard


def lines_for(top: Blackboard) -> Iterator[str]:
    """`top` with all the keys that it sees, and then each board below it with its own."""
    depths = {parent_of(top): -1}
    for board in subtree(top):
        depths[board] = depths[parent_of(board)] + 1
        indent = "  " * depths[board]
        yield indent + (board._path if board is top else board.name)
        for cell in board._visible() if board is top else board._cells.values():
            home = "" if cell.board is board else f", on {cell.board._path}"
            yield f"{indent}  {cell.key.name}{_state_of(cell)}{home}"


def _state_of(cell: Cell) -> str:
    if cell.written is None:
        return ": no value" if cell.value is ABSENT else f" = {_short(cell.value)}, the default"
    age, ttl = cell.tree.now - cell.written, cell.key.ttl
    lasts = "" if ttl is None else f" of {ttl:g}"
    writer = "" if cell.writer is None else f", by {cell.writer}"
    return f" = {_short(cell.value)}, age {age:g}{lasts}{writer}"


def _short(value: object) -> str:
    short = Repr()
    short.maxstring = short.maxother = 60
    return " ".join(short.repr(value).splitlines())
