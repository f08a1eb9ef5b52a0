"""The blackboard: keys resolved up a chain of scopes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from inspect import isgeneratorfunction
from math import inf
from typing import Any, Generic, Self, TypeVar, cast, overload

from attrs import frozen

from aikit.binding.live import ABSENT, Absent
from aikit.binding.plans import FieldPlan
from aikit.binding.providers import SharingProvider
from aikit.blackboard.facts import Facts, new_cell
from aikit.blackboard.key import Key, checked_key, clash, make_value, option_clash
from aikit.blackboard.listing import lines_for
from aikit.blackboard.moves import check_fit, check_move, move
from aikit.blackboard.port import Port
from aikit.blackboard.providing import audit, live_key, refuse_capture, unmet_need
from aikit.blackboard.scope import BoardScope
from aikit.blackboard.tree import Observer
from aikit.common.clock import checked_duration
from aikit.common.scopes import detach, root_of, subtree
from aikit.errors import DefinitionError, UsageError, WrongTypeError
from aikit.reflection.signatures import is_async
from aikit.reflection.typecheck import misfit

T = TypeVar("T")
F = TypeVar("F")
K = TypeVar("K")


@frozen
class Write(Generic[T]):
    """What an observer gets after a write, a deletion or an expiry.

    `old` and `new` are the values before and after. Each is `ABSENT` for no value, whatever the
    key's default. `writer` is the board that was written through, or `None` for an expiry. For a
    `Facts` key they are of one entry, and `id` names it; for any other key `id` is `ABSENT`.
    """

    key: Key[Any]
    old: T | Absent
    new: T | Absent
    writer: Blackboard | None
    id: Any = ABSENT


class Blackboard(BoardScope, SharingProvider):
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
    observers behind, since they act on the original's game.
    """

    __slots__ = ("_answered", "_answered_at")

    def __init__(self, name: str = "root", *, keys: Iterable[Key[Any]] = ()) -> None:
        self._set_up(_checked_name(name), None, None)
        for key in _checked_keys(keys, f"{self._place}: keys"):
            self.declare(key)

    def _set_up(self, name: str, parent: Self | None, writes: Iterable[Key[Any]] | None) -> None:
        super()._set_up(name, parent, writes)
        self._answered: dict[object, Any] = {}
        self._answered_at = -1

    def __getitem__(self, key: Key[T]) -> T:
        """Return the value, or else the key's default or its factory's result.

        Raises `MissingKeyError` if there is none of these, or no board declares the key.
        """
        try:
            cell = self._ports[key.name].cell
            value: Any = cell.value
            if cell.asked_with is key and value is not ABSENT:
                return value  # type: ignore[no-any-return]
        except (KeyError, AttributeError):
            pass
        return cast(T, self._read(key))

    @overload
    def __setitem__(self, key: Facts[K, T], value: Mapping[K, T]) -> None: ...
    @overload
    def __setitem__(self, key: Key[T], value: T) -> None: ...
    def __setitem__(self, key: Key[Any], value: object) -> None:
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
                store.writer = self._name
                return
        except (KeyError, AttributeError):
            pass
        found = self._find(key)
        if found is None:
            key._check(value, self._place)
            found = self._declared_by_use(key)
        found.write(value)

    def __delitem__(self, key: Key[Any]) -> None:
        """Remove the value. Having none is no error, since it may just have expired."""
        port = self._find(key)
        if port is not None:
            port.delete()
        elif self._parent is not None:
            raise self._undeclared(key)

    def __contains__(self, key: Key[Any]) -> bool:
        """Whether the key has a value. A default is not one, and nor are `Facts` with no entry."""
        port = self._find(key)
        return port is not None and port.cell.has_value()

    @overload
    def get(self, key: Key[T]) -> T | None: ...
    @overload
    def get(self, key: Key[T], fallback: F) -> T | F: ...
    def get(self, key: Key[Any], fallback: object = None) -> object:
        """Return the value, or `fallback` if there is none. The key's default plays no part."""
        port = self._find(key)
        return fallback if port is None or not port.cell.has_value() else port.peek()

    def age(self, key: Key[Any]) -> float:
        """Return the time since the key was last written; infinity while it has no value."""
        port = self._find(key)
        written = None if port is None else port.cell.last_written()
        if written is None:
            return inf
        age = self._tree.now - written
        return float(round(age)) if self._tree.counts_rounds else age

    def keys(self) -> list[Key[Any]]:
        """List the keys that this board declares, and then those that it sees above it.

        Some may have no value now; `items` lists those that have one.
        """
        return [cell.key for cell in self._visible()]

    def items(self) -> list[tuple[Key[Any], Any]]:
        """List each of `keys` that has a value, with that value. A default is not a value."""
        return [(x.key, self._port_to(x).peek()) for x in self._visible() if x.has_value()]

    def describe(self) -> str:
        """Return text that lists what this board sees and the boards below, with ages and writers.

        >>> from aikit.blackboard import Blackboard, Key
        >>> SEEN, AMMO = Key("seen", str, ttl=5.0), Key("ammo", int, default=6)
        >>> red = Blackboard("red", keys=[SEEN])
        >>> red.child("ana", keys=[AMMO])[SEEN] = "gate"
        >>> red.advance(1.5)
        >>> print(red.describe())
        red
          seen = 'gate', age 1.5 of 5, by ana
          ana
            ammo = 6, the default
        """
        return "\n".join(lines_for(self))

    def declare(self, key: Key[Any]) -> None:
        """Make the key live on this board, shadowing any above. A second time changes nothing.

        Bound contexts and observers at or below this board follow the key here. Raises
        `WrongTypeError` if a board above or below has the same name with another type, and
        `DefinitionError` if this board has the key with other options.
        """
        seen = self._cell_of_type(key)
        if seen is not None and seen.board is self:
            self._cell_for(key)
            seen.by_use = False
            return
        # The boards below matter only if they may clash, or may reach the key that is shadowed.
        below = subtree(self) if seen is not None or self._may_clash(key) else []
        for board in below:
            if key.name in board._cells:
                self._check_type(key, board._cells[key.name])
        cell = self._cells[key.name] = new_cell(key, self)
        self._tree.version += 1
        for board in below:
            port = board._ports.get(key.name)
            if port is not None and port.cell is seen:
                port.aim(cell)

    def child(
        self, name: str, *, keys: Iterable[Key[Any]] = (), writes: Iterable[Key[Any]] | None = None
    ) -> Blackboard:
        """Make a board below this one, which declares `keys` and sees all the keys above it.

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
            self._cell_of_type(key)
        child = Blackboard.__new__(Blackboard)
        child._set_up(name, self, allowed)
        for key in own:
            child._cells[key.name] = new_cell(key, child)
        return child

    def move(self, *, to: Blackboard) -> None:
        """Give this board another parent in the same tree, as when an agent changes squad.

        It takes its own values and its children along. Bound contexts, shared fields and observers
        then use the keys of the new parent; the move itself is no write, and tells no observer.

        >>> from aikit.blackboard import Blackboard, Key
        >>> ORDER, root = Key("order", str), Blackboard()
        >>> red, blue = root.child("red", keys=[ORDER]), root.child("blue", keys=[ORDER])
        >>> red[ORDER], blue[ORDER] = "hold", "charge"
        >>> ana = red.child("ana")
        >>> ana.move(to=blue)
        >>> ana[ORDER]
        'charge'

        A move that is refused changes nothing. It raises `MissingKeyError` if a field or an
        observer would lose its key, and `DefinitionError` if `to` is in another tree, lies below
        this board, has a child of this name, or has one of the keys with another type.
        """
        if not isinstance(to, Blackboard):
            raise WrongTypeError(f"{self._place}: to is {misfit(to, Blackboard)}. Give a board.")
        self._check_open()
        to._check_open()
        if to is not self._parent:
            check_move(self, to)
            check_fit({self: to})
            move({self: to})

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
                cell.discard()
            board._ports, board._cells, board._links, board._answered = {}, {}, {}, {}
            detach(board, board._name)
            for tap in self._tree.taps.values():
                tap.reset(board)

    @overload
    def observe(
        self, key: Facts[Any, T], fn: Callable[[Write[T]], object]
    ) -> Callable[[], None]: ...
    @overload
    def observe(self, key: Key[T], fn: Callable[[Write[T]], object]) -> Callable[[], None]: ...
    def observe(self, key: Key[Any], fn: Callable[[Write[Any]], object]) -> Callable[[], None]:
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
        if is_async(fn) or isgeneratorfunction(fn):
            raise WrongTypeError(
                f"{self._place}: the observer of key {key.name!r} is async or a generator, so "
                "none of it would run. Give a plain function."
            )
        port = found or self._declared_by_use(key)
        observer = Observer(lambda fields: fn(Write(*fields)))
        port.subscribe(observer)
        return lambda: port.unsubscribe(observer)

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
        """Answer `bind` with a `Live` for the key in `Annotated[T, KEY]`, else the key so named.

        Gives `ABSENT` if this board sees no such key, and raises `WrongTypeError` if the key's
        type does not fit the field's. The field's may be wider, but a write must fit the key.
        """
        return live_key(self, name, type)

    def __repr__(self) -> str:
        return f"<{'closed ' if self._closed else ''}{self._place}>"

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._answered, self._answered_at = {}, -1
        super().__setstate__(state)

    def _answers(self) -> dict[object, Any] | None:
        # A board that serves only one bind, as an agent's own does, should not pay for a cache.
        if self._answered_at != self._tree.version:
            self._answered, self._answered_at = {}, self._tree.version
            return None
        return self._answered if type(self).provide is _PROVIDE else None

    def _version(self) -> int:
        return self._tree.version

    def _check_supplied(self, field: FieldPlan) -> None:
        refuse_capture(self, field)

    def _audit(self, supplied: bool, not_live: Mapping[str, object]) -> list[str]:
        return audit(self, supplied, not_live)

    def _unmet(self, need: object) -> str | None:
        return unmet_need(self, need)

    def _read(self, key: Key[Any]) -> object:
        port = self._find(key)
        if port is not None:
            return port.read(ABSENT)
        if isinstance(key, Facts):
            return self._declared_by_use(key).read(ABSENT)
        if key.default is not ABSENT:
            return key.default
        if key.factory is None or self._parent is not None:
            raise self._undeclared(key)
        self[key] = make_value(key)
        return self[key]

    def _may_clash(self, key: Key[Any]) -> bool:
        """Whether any board of the tree declares this name with another type."""
        tree = self._tree
        if tree.declared is None:
            keys = [cell.key for each in subtree(root_of(self)) for cell in each._cells.values()]
            tree.declared = Counter([*keys, *(each.name for each in keys)])
        return tree.declared[key.name] > tree.declared[key]

    def _declared_by_use(self, key: Key[Any]) -> Port:
        if self._parent is not None:
            raise self._undeclared(key)
        self.declare(key)
        self._cells[key.name].by_use = True
        return self._port_to(self._cells[key.name])


# The original method, to notice when a subclass or a test has replaced it.
_PROVIDE = Blackboard.provide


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
            raise WrongTypeError(f"{place}: {clash(key, first)}. Rename one of them.")
        if first is not key and (problem := option_clash(key, first)):
            raise DefinitionError(f"{place}: {problem}. List the key once.")
    return list(by_name.values())
