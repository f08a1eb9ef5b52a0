"""Where the value of a key is kept."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from aikit.binding.live import ABSENT, NO_CLASSES, Store
from aikit.blackboard.key import Key
from aikit.blackboard.port import Port
from aikit.blackboard.tree import BoardTree, Observer

if TYPE_CHECKING:
    from aikit.blackboard.scope import BoardScope


class Cell(Store):
    """The storage for one declared key on one board.

    `written` is None while there is no value; `value` then holds the key's default, or `ABSENT`.
    `quick` is empty whenever a write has more to do than to store: when it is the first value, or
    someone listens. `by_use` is true for a key that a root has only because it was used there.
    """

    __slots__ = (
        *("asked_with", "board", "by_use", "key"),
        *("observers", "queued_for", "rank", "watched"),
    )

    tree: BoardTree

    def __init__(self, key: Key[Any], board: BoardScope) -> None:
        self.key, self.board, self.tree = key, board, board._tree
        # The last key that was found to match this one, cached because comparing types is slow.
        self.asked_with = key
        self.observers: dict[Observer, None] = {}
        self.watched: dict[Port, None] | None = None  # the ports on which brains sleep
        self.by_use = False
        self.queued_for: float | None = None
        self.rank = (self.tree.next_serial(), 0)
        self.tree.count_key(key, 1)
        self.clear()

    @property
    def stored(self) -> object:
        """The value, or `ABSENT`. A default is not a value."""
        return ABSENT if self.written is None else self.value

    def has_value(self) -> bool:
        """Whether the cell holds a value. A default does not count."""
        return self.written is not None

    def last_written(self) -> float | None:
        """Return when the value was written, or None if there is none."""
        return self.written

    def new_port(self, board: BoardScope) -> Port:
        """Make the port through which `board` reaches this cell."""
        return Port(board, self)

    def clear(self) -> None:
        """Drop the value, and tell no observer."""
        if self.watched:
            self._wake_sleepers()
        self.value, self.written, self.quick = self.key.default, None, NO_CLASSES
        self.writer = None

    def discard(self) -> None:
        """Drop the value and the declaration."""
        self.clear()
        self.tree.unschedule(self)
        self.tree.count_key(self.key, -1)

    def put(self, value: object, writer: BoardScope | None) -> None:
        """Store a checked value, or remove the value for `ABSENT`, and announce the write."""
        old, tree = self.stored, self.tree
        if self.watched:
            self._wake_sleepers()
        if value is ABSENT:
            self.clear()
        else:
            self.value, self.written = value, tree.now
            self.writer = None if writer is None else writer.name
            if self.queued_for is None:
                tree.schedule(self)
        if self.observers or tree.taps:
            tree.announce(self.board, (self.key, old, value, writer, ABSENT), self.observers)
        elif value is not ABSENT:
            self.quick = self.key._fitting

    def reset(self, value: object, written: float | None, writer: str | None, then: float) -> None:
        """Restore a value with the age that it had at `then`. No observer is told."""
        self.clear()
        if written is not None:
            self.value, self.written, self.writer = value, self.rebased(written, then), writer
            if not self.tree.outlasts(self.written, self.key.ttl):
                self.clear()
            self.tree.schedule(self)

    def rebased(self, time: float, then: float) -> float:
        """Shift `time` to the tree's clock, so that it is as long ago now as it was at `then`."""
        now = self.tree.now
        return time if now == then else now - (then - time)

    def deadline(self) -> float | None:
        if self.written is None or self.key.ttl is None:
            return None
        return self.tree.deadline(self.written, self.key.ttl)

    def expire(self) -> None:
        self.put(ABSENT, None)

    def _wake_sleepers(self) -> None:
        for port in [*(self.watched or ())]:
            port.ring()

    def __getstate__(self) -> tuple[object, ...]:
        place = self.key, self.board, self.tree, self.by_use, self.queued_for, self.rank
        return place, (self.value, self.written, self.writer)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.key, self.board, self.tree, self.by_use, self.queued_for, self.rank = state[0]
        self.value, self.written, self.writer = state[1]
        self.asked_with, self.observers, self.quick = self.key, {}, NO_CLASSES
        self.watched = None
