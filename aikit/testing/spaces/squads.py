"""A board for the `shared` fields and the facts of a context that a test makes up."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, get_args

from aikit.blackboard import Blackboard, FactMap, Facts
from aikit.blackboard.sharing import shared_fields
from aikit.reflection.fields import constructor_fields
from aikit.reflection.typecheck import classes_of


def new_board(cls: type) -> Blackboard:
    """A board that declares the key of each shared field."""
    return Blackboard("squad", keys=[key for key, _ in shared_fields(cls).values()])


def new_facts(annotation: object, entries: Mapping[Any, Any]) -> FactMap[Any, Any]:
    """A `FactMap[K, V]` with these entries, on a board of its own."""
    id_type, value_type = get_args(annotation) or (Any, Any)
    facts: FactMap[Any, Any] = Blackboard("squad")[Facts("facts", id_type, value_type)]
    facts.update(entries)
    return facts


def board_keywords(cls: type) -> list[str]:
    """The parameters by which the constructor takes a board for the shared fields."""
    holders = {holder for _, holder in shared_fields(cls).values()}
    return [
        keyword
        for keyword, field in constructor_fields(cls).items()
        if holders and field.in_init
        if field.name in holders or classes_of(field.annotation(cls)) == [Blackboard]
    ]


def share(ctx: object, values: Mapping[str, object], board: Blackboard) -> None:
    """Write shared fields, also of a frozen context. If it holds no board, it is given `board`."""
    for name, (_, holder) in shared_fields(ctx.__class__).items():
        if getattr(ctx, holder, None) is None:
            # If there is no room for it, the shared field's own error says so.
            with suppress(AttributeError):
                object.__setattr__(ctx, holder, board)
        if name in values:
            object.__setattr__(ctx, name, values[name])
