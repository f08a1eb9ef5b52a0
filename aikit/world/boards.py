"""The boards that an agent uses, and which of them its world does not look after."""

from inspect import getattr_static
from typing import Any

from aikit.binding.live import sources_of, unbound_class
from aikit.blackboard import Blackboard, FactMap
from aikit.blackboard.inspection import board_in, is_closed, path_of, tree_of
from aikit.blackboard.port import Port
from aikit.blackboard.sharing import shared_fields
from aikit.common.marks import UNSAVED, mark_of
from aikit.common.scopes import parent_of
from aikit.errors import DefinitionError, WrongTypeError
from aikit.reflection.annotations import annotation_or_any
from aikit.reflection.fields import per_class
from aikit.reflection.layout import layout_of
from aikit.reflection.typecheck import is_subtype, misfit


def checked_root(board: object) -> Blackboard:
    """Check the board that a world is given to adopt, and return it."""
    if not isinstance(board, Blackboard):
        raise WrongTypeError(f"World(): board is {misfit(board, Blackboard)}. Give a Blackboard.")
    if is_closed(board) or parent_of(board) is not None:
        raise DefinitionError(f"World(): board is {board!r}. Give a root board that is open.")
    return board


def boards_by_field(ctx: Any) -> dict[str, Blackboard]:
    """Map each field to the board that it holds or is bound to. A context that is one is ""."""
    # Each spawn comes through here, so the loops are plain. They ask for the true class, since a
    # mock with a board as its spec would pass isinstance().
    cls = type(ctx)
    found: dict[str, Any] = {}
    if issubclass(cls, Blackboard):
        return {"": ctx}
    for name in _attributes_for_boards(cls):
        try:
            value = getattr(ctx, name, None)
        except Exception:  # A property that gives the board may not work yet.
            continue
        if board := board_in(value):
            found[name] = board
    for name, value in vars(ctx).items() if cls.__dictoffset__ else ():
        if issubclass(type(value), (Blackboard, FactMap)):
            found[name] = board_in(value)
    for name, source in sources_of(ctx).items() if unbound_class(cls) is not cls else ():
        if isinstance(source, Port):
            found[name] = source.board
    return found


def stray_boards(ctx: object, root: Blackboard) -> dict[str, Blackboard]:
    """Like `boards_by_field`, but only boards outside `root`'s tree that are not `Unsaved`."""
    ours, others = tree_of(root), {}
    for name, board in boards_by_field(ctx).items():
        if tree_of(board) is not ours:
            others[name] = board
    if not others:
        return others
    games = {tree_of(x) for name, x in others.items() if mark_of(ctx.__class__, name) == UNSAVED}
    return {name: x for name, x in others.items() if tree_of(x) not in games and not is_closed(x)}


def describe_stray(ctx: object, field: str, board: Blackboard, harm: str) -> str:
    """Return the message that refuses one of `stray_boards`, with the fixes."""
    user = f"{ctx.__class__.__name__}.{field} uses" if field else "the context is"
    mark = f", or mark {field} as Unsaved[...] if the game looks after that board" if field else ""
    return (
        f"{user} board {path_of(board)!r}, which is not in the world's tree, so {harm}. Make it "
        f"with world.board.child(...), or adopt its root with World(board=root){mark}."
    )


def check_expiry(ctx: object, root: Blackboard, place: str) -> None:
    """Raise if the context sees a key with a `ttl` on a board whose time `root` does not move."""
    for field, board in stray_boards(ctx, root).items():
        for key in board.keys():  # noqa: SIM118
            if key.ttl is not None:
                harm = f"its key {key.name!r} would never expire"
                raise DefinitionError(f"{place}: {describe_stray(ctx, field, board, harm)}")


@per_class
def _attributes_for_boards(cls: type) -> list[str]:
    """The fields in slots whose annotations allow a board, and those that `shared` fields use."""
    layout = layout_of(cls)
    in_slots = [
        name
        for name, slot in layout.slots.items()
        if name in layout.fields and getattr_static(cls, name) is slot
        if any(is_subtype(each, annotation_or_any(cls, name)) for each in (Blackboard, FactMap))
    ]
    return list(dict.fromkeys([*in_slots, *(holder for _, holder in shared_fields(cls).values())]))
