"""A key as one board sees it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any
from weakref import ref

from aikit.binding.live import ABSENT, NO_CLASSES, NO_STORE, FieldSource, Wakeable
from aikit.blackboard.key import make_value
from aikit.blackboard.tree import Observer
from aikit.common.scopes import lineage
from aikit.errors import DefinitionError, MissingKeyError

if TYPE_CHECKING:
    from aikit.blackboard.cells import Cell
    from aikit.blackboard.scope import BoardScope


class Port(FieldSource):
    """Leads from a board to the cell that a key lives in, however far up that is.

    Bound contexts and observers hold on to the port, so they follow when a nearer board declares
    the key, or the board moves. `guard` is the board whose `writes` list forbids writing, if there
    is one. `writer` is the board's name, which a write leaves on the cell. `by_name` is true
    once `bind` has connected a field that only has the key's name.
    """

    __slots__ = ("alarms", "board", "by_name", "cell", "guard", "observers", "writer")

    can_wake = True

    def __init__(self, board: BoardScope, cell: Cell) -> None:
        self.board = board
        self.writer: str | None = board.name
        self.observers: dict[Observer, None] = {}
        # The sleepers that wait on this port. They are held weakly, since a board may outlive their
        # world.
        self.alarms: dict[ref[Wakeable], None] | None = None
        self.cell, self.by_name = cell, False
        self.aim(cell)

    def aim(self, cell: Cell) -> None:
        """Point the port at this cell from now on, and move its observers there.

        Each declaration and each move that changes where a key leads comes through here.
        """
        self.ring()
        for observer in self.observers:
            del self.cell.observers[observer]
        self.cell = self.reads = cell
        self.guard: BoardScope | None = None
        for board in lineage(self.board):
            if board is cell.board:
                break
            if board._writes is not None and cell.key not in board._writes:
                self.guard = board
                break
        self.writes = cell if self.guard is None else NO_STORE
        for observer in self.observers:
            self.subscribe(observer)

    def subscribe(self, observer: Observer) -> None:
        """Add an observer to the cell, which turns off its fast path for writes."""
        self.observers[observer] = self.cell.observers[observer] = None
        self.cell.quick = NO_CLASSES

    def unsubscribe(self, observer: Observer) -> None:
        """End a subscription. A second time does nothing."""
        observer.has_ended = True
        self.observers.pop(observer, None)
        self.cell.observers.pop(observer, None)

    def watch(self, sleeper: Wakeable) -> None:
        cell = self.cell
        if self.alarms is None:
            cell.watched = cell.watched or {}
            cell.watched[self], cell.quick, self.alarms = None, NO_CLASSES, {}
        self.alarms[ref(sleeper, self.alarms.pop)] = None

    def unwatch(self, sleeper: Wakeable) -> None:
        if self.alarms is not None:
            self.alarms.pop(ref(sleeper), None)
            if not self.alarms:
                self._end_watch()

    def ring(self) -> None:
        """Wake the brains that sleep on this port."""
        for alarm in [*self.alarms] if self.alarms else ():
            if (sleeper := alarm()) is not None:
                sleeper.wake()
        if self.alarms is not None:  # Its last sleepers have gone without waking.
            self._end_watch()

    def _end_watch(self) -> None:
        watched, self.alarms = self.cell.watched or {}, None
        watched.pop(self, None)
        self.cell.watched = watched or None

    def is_in_use(self) -> bool:
        """Whether a field or an observer depends on the port. If not, it is only a cache."""
        return bool(self.observers) or self.cell.key.name in self.board._links

    def close(self) -> None:
        """Turn off the fast paths and end the subscriptions, so that a later use raises."""
        self.ring()
        self.reads = self.writes = NO_STORE
        for observer in list(self.observers):
            self.unsubscribe(observer)

    def describe(self) -> str:
        home = self.cell.board
        through = "" if home is self.board else f", through {self.board._path!r}"
        return f"key {self.cell.key.name!r} on {home._place}{through}"

    def read(self, default: object) -> object:
        self.board._check_open()
        cell, key = self.cell, self.cell.key
        if cell.value is not ABSENT:
            return cell.value
        if key.factory is not None:
            value = make_value(key)
            # The key's own board stores it, so a reader needs no right to write.
            self._store(value, cell.board)
            return value if cell.written is None else cell.value
        if default is ABSENT:
            raise MissingKeyError(
                f"{self.board._place}: key {key.name!r} has no value"
                f"{'' if key.ttl is None else f' (one lasts {key.ttl:g})'}. "
                "Write one first, give the key a default, or use get()."
            )
        return default

    def peek(self) -> object:
        if self.board._closed:
            return ABSENT
        value, key = self.cell.value, self.cell.key
        return make_value(key) if value is ABSENT and key.factory is not None else value

    def keep(self, peeked: object) -> None:
        if self.cell.value is ABSENT and self.cell.key.factory is not None:
            self._store(peeked, self.cell.board)

    def write(self, value: object) -> None:
        self.check_right()
        self._store(value, self.board)

    def delete(self) -> None:
        """Remove the value, if there is one."""
        self.check_right()
        if self.cell.written is not None:
            self.cell.put(ABSENT, self.board)
            self.cell.tree.deliver()

    def get(self) -> object:
        """As `Live.get`: a read that gives `ABSENT` in place of an error."""
        self.board._check_open()
        return self.cell.value if self.cell.key.factory is None else self.read(ABSENT)

    def _store(self, value: object, writer: BoardScope) -> None:
        cell = self.cell
        if not cell.key._accepts(value):
            raise cell.key._refusal(value, self.board._place)
        cell.put(value, writer)
        if cell.tree.news:
            cell.tree.deliver()

    def check_right(self) -> None:
        """Raise unless the board is open, and may write the key."""
        if self.writes is self.cell:
            return
        self.board._check_open()
        assert self.guard is not None
        raise DefinitionError(
            f"{self.board._place} may not write key {self.cell.key.name!r}, which lives on "
            f"{self.cell.board._place}. Add the key to writes=[...] of {self.guard._place}."
        )

    def __getstate__(self) -> tuple[object, ...]:
        readable, writable = self.reads is self.cell, self.writes is self.cell
        return self.board, self.cell, self.guard, self.writer, self.by_name, readable, writable

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.board, self.cell, self.guard, self.writer, self.by_name, readable, writable = state
        self.reads = self.cell if readable else NO_STORE
        self.writes = self.cell if writable else NO_STORE
        self.observers, self.alarms = {}, None
