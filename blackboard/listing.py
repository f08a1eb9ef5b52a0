"""A tree of boards as text."""

from collections.abc import Iterator
from reprlib import Repr

from aikit.binding.live import ABSENT
from aikit.blackboard.beliefs import Belief, BeliefCell
from aikit.blackboard.cells import Cell
from aikit.blackboard.scope import BoardScope
from aikit.common.scopes import parent_of, subtree


def lines_for(top: BoardScope) -> Iterator[str]:
    """Yield lines for `top` with all keys that it sees, and each board below with its own."""
    depths = {parent_of(top): -1}
    for board in subtree(top):
        depths[board] = depths[parent_of(board)] + 1
        indent = "  " * depths[board]
        yield indent + (board._path if board is top else board.name)
        for cell in board._visible() if board is top else board._cells.values():
            home = "" if cell.board is board else f", on {cell.board._path}"
            yield f"{indent}  {cell.key.name}{_state_of(cell)}{home}"
            for id, belief in cell.beliefs.items() if isinstance(cell, BeliefCell) else ():
                yield f"{indent}    {_short(id)}{_state_of_belief(belief, cell.tree.now)}"


def _state_of(cell: Cell) -> str:
    if isinstance(cell, BeliefCell):
        return ":" if cell.beliefs else ": no facts"
    if cell.written is None:
        return ": no value" if cell.value is ABSENT else f" = {_short(cell.value)}, the default"
    return (
        f" = {_short(cell.value)}{_past(cell.tree.now - cell.written, cell.key.ttl, cell.writer)}"
    )


def _state_of_belief(belief: Belief, now: float) -> str:
    past = _past(now - belief.written, belief.lasts, belief.writer)
    return f" = {_short(belief.value)}, confidence {belief.confidence_at(now):.2g}{past}"


def _past(age: float, ttl: float | None, writer: str | None) -> str:
    lasts = "" if ttl is None else f" of {ttl:g}"
    return f", age {age:g}{lasts}" + ("" if writer is None else f", by {writer}")


def _short(value: object) -> str:
    short = Repr()
    short.maxstring = short.maxother = 60
    return " ".join(short.repr(value).splitlines())
