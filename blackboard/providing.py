"""A board as a provider for `bind`, and as a context."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from aikit.binding.live import ABSENT, Live
from aikit.blackboard.key import Key, checked_key, key_in
from aikit.common.scopes import parent_of
from aikit.errors import UsageError, WrongTypeError, first_few, warn
from aikit.reflection.annotations import type_name
from aikit.reflection.typecheck import is_subtype, remembered

if TYPE_CHECKING:
    from aikit.blackboard.board import Blackboard

# Only the name and type of the key matter here, so an equal annotation gives the same answer.
_key_in = remembered(key_in)


def live_key(board: Blackboard, name: str, annotation: object) -> object:
    """What `Blackboard.provide` answers."""
    board._check_open()
    key = _key_in(annotation)
    cell = board._cell_named(name) if key is None else board._cell_for(key)
    if cell is None:
        return ABSENT
    if not is_subtype(cell.key.type, annotation):
        wanted, held = type_name(annotation), type_name(cell.key.type)
        alike = " (another class of that name, as after a reload)" if wanted == held else ""
        raise WrongTypeError(
            f"field {name!r} is {wanted}, but key {cell.key.name!r} on {cell.board._place} "
            f"holds {held}{alike}. Give both the same type."
        )
    port = board._links[cell.key.name] = board._port_to(cell)
    return Live(port.get, port.write)


def warn_of_capture(board: Blackboard, place: str, name: str, annotation: object) -> None:
    """Warn, once, if a field has got a key that the root has only because it was used there."""
    cell = board._cell_named(name)
    if cell is not None and cell.by_use and cell.board is not board and not _key_in(annotation):
        warn(
            f"{place} is now shared by all agents, in place of its default, because key "
            f"{name!r} was once written or observed on {cell.board._place}. If that is meant, "
            f"declare() the key there. If not, rename it, or pass {name}=... to bind()."
        )
        cell.by_use = False


def audit(board: Blackboard, supplied: bool, not_live: Mapping[str, object]) -> list[str]:
    """Object to the signs that a key or a field was renamed, which would end the sharing."""
    problems = [
        f"{name}: {board._undeclared(key)}"
        for name, annotation in not_live.items()
        if (key := _key_in(annotation)) is not None and board._cell_named(key.name) is None
    ]
    if not supplied and not problems:
        problems.append(
            f"{board._place} supplies no field. Its keys: "
            f"{first_few(board._key_names()) or 'none'}. Declare a key with a field's name, "
            "mark a field Annotated[T, KEY], or leave the board out."
        )
    return problems


def unmet_need(board: Blackboard, need: object) -> str | None:
    """Why the board, as a context, cannot meet one of a state's `needs`."""
    if not isinstance(need, Key):
        return (
            f"{type_name(need)} is not a Key, and the context is {board._place}. "
            "Keep it under a key, or bind() a context from a board and a locator."
        )
    key = checked_key(need, board._place)
    try:
        declared = board._cell_for(key) is not None
    except (WrongTypeError, UsageError) as error:
        return str(error)
    has_default = key.default is not ABSENT or key.factory is not None
    is_met = declared or (has_default and parent_of(board) is None)
    return None if is_met else str(board._undeclared(key))
