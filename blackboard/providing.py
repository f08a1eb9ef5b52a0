"""A board as a provider for `bind`, and as a context."""

from collections.abc import Mapping

from aikit.binding.live import ABSENT, Live
from aikit.binding.plans import FieldPlan
from aikit.blackboard.cells import Cell
from aikit.blackboard.facts import Facts
from aikit.blackboard.key import Key, checked_key, key_in
from aikit.blackboard.scope import BoardScope
from aikit.common.scopes import parent_of
from aikit.errors import DefinitionError, UsageError, WrongTypeError, first_few
from aikit.reflection.annotations import type_name
from aikit.reflection.typecheck import is_subtype, remembered

# Only the name and type of the key matter here, so an equal annotation gives the same answer.
_key_in = remembered(key_in)


def live_key(board: BoardScope, name: str, annotation: object) -> object:
    """Implement `Blackboard.provide`: return a `Live` for the field's key, or `ABSENT`."""
    board._check_open()
    key = _key_in(annotation)
    # Python hands out one cached annotation for equal keys, so this key's options may be another's.
    cell = board._cell_named(name) if key is None else board._cell_of_type(key)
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
    port.by_name = port.by_name or key is None
    return Live(port.get, port.write)


def refuse_capture(board: BoardScope, field: FieldPlan) -> None:
    """Raise if a field would be shared only because a root once used a key of the same name.

    The exception is a field with no default that is bound to the root itself, which clearly asks
    for that key.
    """
    cell = board._cell_named(field.keyword)
    is_by_chance = cell is not None and cell.by_use and _key_in(field.wanted) is None
    if cell and is_by_chance and not (cell.board is board and field.required):
        raise DefinitionError(f"{field.place} {capture_problem(cell)}")


def capture_problem(cell: Cell) -> str:
    """The end of a message about a field that has the name of a key which nobody declared."""
    name = cell.key.name
    return (
        f"would be shared by all agents, because key {name!r} was once written or observed on "
        f"{cell.board._place}. If that is meant, declare() the key there, or mark the field "
        f"Annotated[T, KEY]. If not, rename one of them, or pass {name}=... to bind()."
    )


def audit(board: BoardScope, supplied: bool, not_live: Mapping[str, object]) -> list[str]:
    """List the signs that a key or a field was renamed, which would silently end the sharing."""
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


def unmet_need(board: BoardScope, need: object) -> str | None:
    """Return why the board, as a context, cannot meet one of a state's `needs`, or None."""
    if not isinstance(need, Key):
        return (
            f"{type_name(need)} is not a Key, and the context is {board._place}. "
            "Keep it under a key, or bind() a context from a board and a locator."
        )
    key = checked_key(need, board._place)
    try:
        declared = board._cell_for(key) is not None
    except (DefinitionError, UsageError) as error:
        return str(error)
    has_default = key.default is not ABSENT or key.factory is not None or isinstance(key, Facts)
    is_met = declared or (has_default and parent_of(board) is None)
    return None if is_met else str(board._undeclared(key))
