"""The blackboard: keys resolved up a chain of scopes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from math import inf
from typing import Any, Self, TypeVar, cast, overload

from aikit.blackboard.cells import Cell, Observer, Tree, Write
from aikit.blackboard.key import Key, checked_key, key_in
from aikit.blackboard.port import Port
from aikit.common.clock import checked_duration
from aikit.common.scopes import Scope, attach, detach, lineage, root_of, subtree
from aikit.errors import DefinitionError, MissingKeyError, UsageError, WrongTypeError, did_you_mean
from aikit.live import ABSENT, Live
from aikit.providers import SharingProvider
from aikit.reflection.annotations import type_name
from aikit.reflection.typecheck import is_subtype

T = TypeVar("T")
F = TypeVar("F")


class Blackboard(Scope, SharingProvider):
    """Typed values that agents share, in a tree of scopes.

    This makes a root board, which declares `keys`; `child` makes the boards below it. A `name` is
    any text without "/". A key lives on the nearest board up the chain that declares it. On a
    root board, a write declares the key; on a child it never does.

    >>> from aikit.blackboard import Blackboard, Key
    >>> SEEN = Key("seen", str | None, default=None)
    >>> squad = Blackboard("red", keys=[SEEN])
    >>> ana, bo = squad.child("ana"), squad.child("bo")
    >>> ana[SEEN] = "gate"
    >>> bo[SEEN]
    'gate'

    Use a tree from one thread. A deep copy or a pickle takes the whole tree, and leaves the
    observers behind.
    """

    __slots__ = ("_cells", "_closed", "_name", "_ports", "_tree", "_writes")
    _copied = __slots__

    def __init__(self, name: str = "root", *, keys: Iterable[Key[Any]] = ()) -> None:
        self._set_up(_checked_name(name), None, None)
        for key in _checked_keys(keys, f"{self._place}: keys"):
            self.declare(key)

    def _set_up(self, name: str, parent: Self | None, writes: list[Key[Any]] | None) -> None:
        attach(self, parent, name)
        self._name = name
        self._tree: Tree = Tree() if parent is None else parent._tree
        self._writes = None if writes is None else frozenset(writes)
        self._closed = False
        # Both go by the key's name, whose hash is cached; hashing a Key would be a Python call.
        self._cells: dict[str, Cell] = {}
        self._ports: dict[str, Port] = {}

    @property
    def name(self) -> str:
        """The name that this board was made with."""
        return self._name

    def __getitem__(self, key: Key[T]) -> T:
        """The value, else the key's default or its factory's result, else `MissingKeyError`."""
        try:
            cell = self._ports[key.name].cell
            value: Any = cell.value
            if cell.asked_with is key and value is not ABSENT:
                return value  # type: ignore[no-any-return]
        except (KeyError, AttributeError):
            pass
        return cast(T, self._read(key))

    def __setitem__(self, key: Key[T], value: T) -> None:
        """Write on the board where the key lives, restart the value's age, and tell the observers.

        Raises `WrongTypeError` for a value that does not fit the key, `MissingKeyError` if this is
        a child and no board declares the key, and `DefinitionError` if a `writes` list forbids it.
        """
        try:
            port = self._ports[key.name]
            store = port.writes
            if type(value) in store.quick and port.cell.asked_with is key:
                store.value = value
                store.written = self._tree.now
                return
        except (KeyError, AttributeError):
            pass
        found = self._find(key)
        if found is None:
            if not key._accepts(value):
                raise key._refusal(value, self._place)
            found = self._declared_by_use(key)
        found.write(value)

    def __delitem__(self, key: Key[Any]) -> None:
        """Remove the value. Having none is no error, since it may just have expired."""
        port = self._find(key)
        if port is not None:
            port.delete()
        elif self._parent is not None:
            raise MissingKeyError(self._undeclared(key))

    def __contains__(self, key: Key[Any]) -> bool:
        """Whether the key has a value. A default is not one."""
        port = self._find(key)
        return port is not None and port.cell.written is not None

    @overload
    def get(self, key: Key[T]) -> T | None: ...
    @overload
    def get(self, key: Key[T], fallback: F) -> T | F: ...
    def get(self, key: Key[Any], fallback: object = None) -> object:
        """The value, else `fallback`. The key's default plays no part."""
        port = self._find(key)
        return fallback if port is None or port.cell.written is None else port.cell.value

    def age(self, key: Key[Any]) -> float:
        """The time since the last write; infinite while the key has no value."""
        port = self._find(key)
        if port is None or port.cell.written is None:
            return inf
        return self._tree.now - port.cell.written

    def declare(self, key: Key[Any]) -> None:
        """Make the key live on this board, shadowing any above. A second time changes nothing.

        Bound contexts and observers at or below this board follow the key here. Raises
        `WrongTypeError` if a board above or below has the same name with another type.
        """
        self._cell_for(key)
        if key.name in self._cells:
            return
        below = subtree(self)
        for board in below:
            if key.name in board._cells:
                self._check_same(key, board._cells[key.name])
        cell = self._cells[key.name] = Cell(key, self, self._tree)
        above = set(lineage(self._parent))
        for board in below:
            port = board._ports.get(key.name)
            if port is not None and port.cell.board in above:
                port.aim(cell)

    def child(
        self, name: str, *, keys: Iterable[Key[Any]] = (), writes: Iterable[Key[Any]] | None = None
    ) -> Blackboard:
        """A board below this one that declares `keys` and sees all the keys above it.

        `writes` lists the inherited keys that it and its children may write; by default, all.
        This board keeps the child until the child is closed. Raises `DefinitionError` if an open
        child has that name already.
        """
        self._check_open()
        if _checked_name(name) in self._children:
            raise DefinitionError(
                f"{self._place} already has a child {name!r}. Close that, or pick another name."
            )
        own = _checked_keys(keys, f"child {name!r}: keys")
        allowed = None if writes is None else _checked_keys(writes, f"child {name!r}: writes")
        for key in (*own, *(allowed or ())):
            self._cell_for(key)
        child = Blackboard.__new__(Blackboard)
        child._set_up(name, self, allowed)
        for key in own:
            child._cells[key.name] = Cell(key, child, self._tree)
        return child

    def close(self) -> None:
        """Detach this board and all below it, dropping their values and observers.

        Any later use, also through a bound context, raises `UsageError`. Closing again does
        nothing.
        """
        for board in reversed(subtree(self)):
            board._closed = True
            for port in board._ports.values():
                port.close()
            for cell in board._cells.values():
                cell.clear()
                self._tree.count_dead(cell.queued)
            board._ports, board._cells = {}, {}
            detach(board, board._name)

    def observe(self, key: Key[T], fn: Callable[[Write[T]], object]) -> Callable[[], None]:
        """Call `fn` after each write, deletion and expiry of the key that this board sees.

        `fn` gets a `Write`. If it raises, the write stands, the other observers still run, and the
        writer then gets the error. Returns a function that unsubscribes. On a root board, this
        declares the key; on a child, an undeclared key raises `MissingKeyError`.
        """
        found = self._find(key)
        if not callable(fn):
            raise WrongTypeError(
                f"{self._place}: the observer {fn!r} cannot be called. Give a function of a Write."
            )
        port = found or self._declared_by_use(key)
        observer = Observer(fn)
        observer.move(port.cell)
        port.observers[observer] = None

        def unsubscribe() -> None:
            observer.move(None)
            port.observers.pop(observer, None)

        return unsubscribe

    def advance(self, dt: float) -> None:
        """Move the whole tree's time on by `dt`, and expire the values that are due.

        A `World` does this for its board on each tick. Raises `UsageError` on any but the root.
        """
        if self._parent is not None or self._closed:
            self._check_open()
            raise UsageError(
                f"{self._place} follows its root's time. "
                f"Call advance() on {root_of(self)._place}, or tick its world."
            )
        self._tree.advance(checked_duration(dt, "dt"))

    def provide(self, name: str, type: object, /) -> object:
        """For `bind`: a `Live` for the key in `Annotated[T, KEY]`, else for the key so named.

        Gives `ABSENT` if this board sees no such key, and raises `WrongTypeError` if the key's
        type does not fit the field's.
        """
        self._check_open()
        key = key_in(type)
        cell = self._cell_named(name) if key is None else self._cell_for(key)
        if cell is None:
            return ABSENT
        if not is_subtype(cell.key.type, type):
            raise WrongTypeError(
                f"field {name!r} is {type_name(type)}, but key {cell.key.name!r} on "
                f"{cell.board._place} holds {type_name(cell.key.type)}. Give both the same type."
            )
        port = self._port_to(cell)
        return Live(port.get, port.write)

    def __repr__(self) -> str:
        return f"<{'closed ' if self._closed else ''}{self._place}>"

    def _audit(self, supplied: int, not_live: Mapping[str, object]) -> list[str]:
        """Object to the signs that a key or a field was renamed, which would end the sharing."""
        problems = [
            f"{name}: {self._undeclared(key)}"
            for name, annotation in not_live.items()
            if (key := key_in(annotation)) is not None and self._cell_named(key.name) is None
        ]
        if not supplied and not problems:
            problems.append(
                f"{self._place} supplies no field. Its keys: "
                f"{', '.join(self._key_names()) or 'none'}. Declare a key with a field's name, "
                "mark a field Annotated[T, KEY], or leave the board out."
            )
        return problems

    def _unmet(self, need: object) -> str | None:
        if not isinstance(need, Key):
            return (
                f"{type_name(need)} is not a Key, and the context is {self._place}. "
                "Keep it under a key, or bind() a context from a board and a locator."
            )
        key = checked_key(need, self._place)
        try:
            declared = self._cell_for(key) is not None
        except (WrongTypeError, UsageError) as error:
            return str(error)
        has_default = key.default is not ABSENT or key.factory is not None
        return None if declared or (has_default and self._parent is None) else self._undeclared(key)

    @property
    def _path(self) -> str:
        """The names from the root down, which identify a board: `root/red/ana`."""
        return "/".join(board._name for board in reversed([*lineage(self)]))

    @property
    def _place(self) -> str:
        return f"board {self._path!r}"

    def _check_open(self) -> None:
        if self._closed:
            raise UsageError(
                f"{self._place} is closed. Stop the brains that use a board before closing it."
            )

    def _read(self, key: Key[Any]) -> object:
        port = self._find(key)
        if port is not None:
            return port.read(ABSENT)
        if key.default is not ABSENT:
            return key.default
        if key.factory is None or self._parent is not None:
            raise MissingKeyError(self._undeclared(key))
        self[key] = key.factory()
        return self[key]

    def _find(self, key: Key[Any]) -> Port | None:
        try:
            port = self._ports[key.name]
            if port.cell.asked_with is key:
                return port
        except (KeyError, AttributeError):
            pass
        cell = self._cell_for(key)
        return None if cell is None else self._port_to(cell)

    def _port_to(self, cell: Cell) -> Port:
        name = cell.key.name
        if name not in self._ports:
            self._ports[name] = Port(self, cell)
        return self._ports[name]

    def _cell_for(self, key: Key[Any]) -> Cell | None:
        self._check_open()
        if type(key) is not Key:
            checked_key(key, self._place)
        cell = self._cell_named(key.name)
        if cell is not None and cell.asked_with is not key:
            self._check_same(key, cell)
            cell.asked_with = key
        return cell

    def _cell_named(self, name: str) -> Cell | None:
        for board in lineage(self):
            if name in board._cells:
                return board._cells[name]
        return None

    def _check_same(self, key: Key[Any], cell: Cell) -> None:
        if key != cell.key:
            raise WrongTypeError(
                f"{self._place}: {key!r} clashes with {cell.key!r} on {cell.board._place}. "
                "Use one type for the name, or rename one of the keys."
            )

    def _declared_by_use(self, key: Key[Any]) -> Port:
        if self._parent is not None:
            raise MissingKeyError(self._undeclared(key))
        self.declare(key)
        return self._port_to(self._cells[key.name])

    def _key_names(self) -> list[str]:
        return list({name: None for board in lineage(self) for name in board._cells})

    def _undeclared(self, key: Key[Any]) -> str:
        fix = (
            "Write a value first, or declare() the key."
            if self._parent is None
            else "Add it to keys=[...] of this board to keep it here, or of one above to share it."
        )
        hint = did_you_mean(key.name, self._key_names())
        return f"key {key.name!r} is not declared on {self._place} or above it.{hint} {fix}"


def _checked_name(name: object) -> str:
    if not isinstance(name, str) or not name or "/" in name:
        raise DefinitionError(f"a board's name is {name!r}. Give some text without '/'.")
    return name


def _checked_keys(keys: Any, place: str) -> list[Key[Any]]:
    if isinstance(keys, str) or not hasattr(keys, "__iter__"):
        raise WrongTypeError(f"{place} is {keys!r}. Give a list of keys.")
    by_name: dict[str, Key[Any]] = {}
    for each in keys:
        key = checked_key(each, place)
        first = by_name.setdefault(key.name, key)
        if first is not key and first != key:
            raise WrongTypeError(f"{place}: {key!r} clashes with {first!r}. Rename one of them.")
    return list(by_name.values())
