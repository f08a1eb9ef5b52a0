"""`shared`: an attribute of any class that lives on a blackboard."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Generic, Self, TypeVar, overload

from aikit.binding.live import ABSENT
from aikit.blackboard.board import Blackboard
from aikit.blackboard.facts import FactMap
from aikit.blackboard.key import Key, checked_key
from aikit.blackboard.port import Port
from aikit.errors import DefinitionError, MissingError, WrongTypeError, did_you_mean
from aikit.reflection.annotations import own_field_names
from aikit.reflection.fields import per_class
from aikit.reflection.layout import is_attribute_name, layout_of
from aikit.reflection.typecheck import misfit

T = TypeVar("T")
K = TypeVar("K")
V = TypeVar("V")

# A property calls its getter faster than Python calls a `__get__` method, and every tool knows one.
# Checkers would take the type from the property, so they are shown a plain descriptor.
if TYPE_CHECKING:
    _Property = object
else:
    _Property = property

# These repeat the shortcuts of `board[key]` and `board[key] = value`, to save the second call.
_ACCESSORS = """
def get_field(owner):
    try:
        cell = owner.{board}._links[name].cell
        value = cell.value
        if cell.asked_with is key and value is not ABSENT:
            return value
    except (KeyError, AttributeError):
        pass
    return port_of(owner).read(ABSENT)

def set_field(owner, value):
    try:
        port = owner.{board}._links[name]
        store = port.writes
        if type(value) in store.quick and port.cell.asked_with is key:
            store.value = value
            store.written = store.tree.now
            store.writer = port.writer
            return
    except (KeyError, AttributeError):
        pass
    port_of(owner).write(value)

def delete_field(owner):
    port_of(owner).delete()
"""


class shared(_Property, Generic[T]):
    """An attribute that reads and writes `key` on a board that the object itself holds.

    `board` names the attribute that holds the board. It works in any class, and needs no `bind`.
    Leave the annotation out: the attribute has the key's type.

    >>> from dataclasses import dataclass
    >>> from aikit.blackboard import Blackboard, Key, shared
    >>> SEEN = Key("seen", str | None, default=None)
    >>> @dataclass
    ... class Guard:
    ...     squad: Blackboard
    ...     seen = shared(SEEN, board="squad")
    >>> red = Blackboard("red", keys=[SEEN])
    >>> ana, bo = Guard(red), Guard(red)
    >>> ana.seen = "gate"
    >>> bo.seen
    'gate'
    >>> bo.squad = Blackboard("blue", keys=[SEEN])
    >>> bo.seen is None
    True

    A read, a write and `del` act as they do on the board, and have its errors. The board, or one
    above it, must declare the key, or they raise `MissingKeyError`. They raise `MissingError`
    while the object has no such attribute as `board`.
    """

    def __init__(self, key: Key[T], *, board: str = "board") -> None:
        self._key: Key[T] = checked_key(key, "shared()")
        self._board = board
        if not is_attribute_name(board):
            raise WrongTypeError(
                f"shared({key!r}): board is {board!r}. Give the name of the attribute that holds "
                "the board, as in board='squad'. A property can reach one that is further away."
            )
        made: dict[str, Any] = {"key": key, "name": key.name, "port_of": self._port_of}
        made["ABSENT"] = ABSENT
        exec(compile(_ACCESSORS.format(board=board), "<aikit shared field>", "exec"), made)
        # This is what paths and machine files read, as they do for a field that `bind` shares.
        annotated: Any = Annotated
        made["get_field"].__annotations__ = {"return": annotated[key.type, key]}
        # With these the engine can have the key wake a sleeping brain.
        made["get_field"].source_in, made["get_field"].board_attribute = self._port_of, board
        if not TYPE_CHECKING:
            super().__init__(made["get_field"], made["set_field"], made["delete_field"])

    if TYPE_CHECKING:

        @overload
        def __get__(self, owner: None, cls: type | None = None, /) -> Self: ...
        @overload
        def __get__(self, owner: object, cls: type | None = None, /) -> T: ...
        def __get__(self, owner: object, cls: type | None = None, /) -> Self | T: ...
        @overload
        def __set__(
            self: shared[FactMap[K, V]], owner: object, value: Mapping[K, V], /
        ) -> None: ...
        @overload
        def __set__(self, owner: object, value: T, /) -> None: ...
        def __set__(self, owner: object, value: Any, /) -> None: ...
        def __delete__(self, owner: object, /) -> None: ...

    def __set_name__(self, cls: type, name: str) -> None:
        # A decorator would make an annotated one a field, with this object as its default.
        if name in own_field_names(cls):
            raise DefinitionError(
                f"{cls.__name__}.{name} is both annotated and shared. Write `{name} = shared(...)` "
                "with no annotation: it has the type of its key."
            )
        if name == self._board:
            raise DefinitionError(
                f"{cls.__name__}.{name} is its own board. Name another in board=."
            )

    def __repr__(self) -> str:
        return f"shared({self._key!r}, board={self._board!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(shared, board=self._board), (self._key,)

    def _port_of(self, owner: object) -> Port:
        try:
            board = getattr(owner, self._board)
        except AttributeError as error:
            # Not an AttributeError, which would read as if the shared attribute were missing.
            held = layout_of(owner.__class__).attributes(owner)
            raise MissingError(
                f"{self._place(owner)} is shared through {self._board!r}, and the object has no "
                f"such attribute.{did_you_mean(self._board, held)} Assign the board before this "
                "is used, or name the attribute that holds it in shared(..., board=...)."
            ) from error
        if not isinstance(board, Blackboard):
            raise WrongTypeError(
                f"{self._place(owner)} is shared through {self._board!r}, which is "
                f"{misfit(board, Blackboard)}. Assign a Blackboard."
            )
        port = board._find(self._key)
        if port is None:
            raise board._undeclared(self._key, f"{self._place(owner)}: ", by_use=False)
        board._links[self._key.name] = port
        return port

    def _place(self, owner: object) -> str:
        cls = owner.__class__
        name = next((x for x, each in _descriptors(cls).items() if each is self), self._key.name)
        return f"{cls.__name__}.{name}"


@per_class
def _descriptors(cls: type) -> dict[str, shared[Any]]:
    members = {name: each for base in reversed(cls.__mro__) for name, each in vars(base).items()}
    return {name: each for name, each in members.items() if issubclass(type(each), shared)}


def shared_fields(cls: type) -> dict[str, tuple[Key[Any], str]]:
    """For each shared attribute of a class: its key, and the attribute that holds its board."""
    return {name: (each._key, each._board) for name, each in _descriptors(cls).items()}
