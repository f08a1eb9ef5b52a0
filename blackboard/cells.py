"""Where values are kept, how they expire, and who hears of a change."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterator
from heapq import heappop, heappush, heapreplace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from attrs import define, frozen

from aikit.binding.live import ABSENT, NO_CLASSES, Absent, Store
from aikit.blackboard.key import Key
from aikit.common.clock import earliest
from aikit.common.scopes import raise_first
from aikit.errors import UsageError, add_note
from aikit.reflection.signatures import refuse_coroutine

if TYPE_CHECKING:
    from aikit.blackboard.board import Blackboard

T = TypeVar("T")

# Observers that answer writes with writes count as a loop after this many rounds. A loop whose
# writes double in each round would run out of memory first, so a lasting flood counts as one too.
_MAX_ROUNDS = 1000
_FLOOD_ROUNDS, _FLOOD_WRITES = 10, 100_000


@frozen
class Write(Generic[T]):
    """What an observer gets after a write, a deletion or an expiry.

    `old` and `new` are the values before and after. Each is `ABSENT` for no value, whatever the
    key's default. `writer` is the board that was written through, or `None` for an expiry.
    """

    key: Key[T]
    old: T | Absent
    new: T | Absent
    writer: Blackboard | None


@define(eq=False)
class Observer:
    """One subscription. `cell` is the cell that it listens to, and None once it has ended."""

    call: Callable[[Write[Any]], object]
    cell: Cell | None = None

    def move(self, cell: Cell | None) -> None:
        """Listen to another cell, or to none."""
        if self.cell is not None:
            del self.cell.observers[self]
        self.cell = cell
        if cell is not None:
            cell.observers[self] = None
            cell.quick = NO_CLASSES


@frozen(eq=False)
class Tap:
    """A tool that hears of every change in a tree."""

    wrote: Callable[[Blackboard, Write[Any]], object]
    moved: Callable[[Blackboard], object]
    reset: Callable[[Blackboard], object]


class Cell(Store):
    """One declared key on one board.

    `written` is None while there is no value; `value` then holds the key's default, or `ABSENT`.
    `quick` is empty whenever a write has more to do than to store: when it is the first value, or
    someone listens. `queued` counts the cell's entries in the tree's heap of deadlines.
    `by_use` is true for a key that a root has only because it was written or observed there.
    """

    __slots__ = ("asked_with", "board", "by_use", "key", "observers", "queued", "serial")

    tree: Tree

    def __init__(self, key: Key[Any], board: Blackboard, tree: Tree) -> None:
        self.key, self.board, self.tree = key, board, tree
        # The last key found equal to ours, since comparing types is slow.
        self.asked_with = key
        self.observers: dict[Observer, None] = {}
        self.queued, self.by_use = 0, False
        self.serial = tree.cells_made
        tree.cells_made += 1
        tree.count_key(key, 1)
        self.clear()

    @property
    def stored(self) -> object:
        """The value, or `ABSENT`. A default is not a value."""
        return ABSENT if self.written is None else self.value

    def clear(self) -> None:
        """Drop the value, and tell nobody."""
        self.value, self.written, self.quick = self.key.default, None, NO_CLASSES
        self.writer = None

    def put(self, value: object, writer: Blackboard | None) -> None:
        """Store a checked value, or remove it for `ABSENT`, and queue the news."""
        old, tree = self.stored, self.tree
        if value is ABSENT:
            self.clear()
        else:
            self.value, self.written = value, tree.now
            self.writer = None if writer is None else writer.name
            tree.schedule(self)
        if self.observers or tree.taps:
            tree.announce(self, Write(self.key, old, value, writer))
        elif value is not ABSENT:
            self.quick = self.key._fitting

    def reset(self, value: object, written: float | None, writer: str | None, then: float) -> None:
        """Silently hold what was written at `written`, with the age that it had at `then`."""
        self.clear()
        if written is not None:
            now = self.tree.now
            self.value, self.written = value, written if now == then else now - (then - written)
            self.writer = writer
            if (deadline := self.deadline()) is not None and deadline <= now:
                self.clear()
            self.tree.schedule(self, again=True)

    def deadline(self) -> float | None:
        """The time at which the value expires, if it has one that does."""
        if self.written is None or self.key.ttl is None:
            return None
        return self.written + earliest(self.key.ttl)

    def __getstate__(self) -> tuple[object, ...]:
        place = self.key, self.board, self.tree, self.queued, self.serial
        return *place, self.written, self.stored, self.writer

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.key, self.board, self.tree, self.queued, self.serial, written, value = state[:7]
        self.asked_with, self.observers, self.by_use = self.key, {}, False
        self.clear()
        if written is not None:
            self.value, self.written = value, written
            self.writer = state[7] if state[7:] else None  # An older pickle has none.


class Tree:
    """What the boards under one root share: the time, the deadlines and the undelivered news."""

    __slots__ = (
        "carry",
        "cells_made",
        "dead",
        "declared",
        "due",
        "news",
        "now",
        "round",
        "taps",
        "version",
    )

    def __init__(self) -> None:
        self.now = self.carry = 0.0
        self.cells_made = 0
        # A heap of deadlines. A rewrite only makes a deadline later, so it leaves the cell's entry
        # alone, and the entry is moved when it comes up. `dead` is about how many are of no use.
        self.due: list[tuple[float, int, Cell]] = []
        self.dead = 0
        # Each write with the observers that have yet to hear of it.
        self.news: deque[tuple[Write[Any], Iterator[Observer]]] = deque()
        self.round = 0
        self.taps: dict[object, Tap] = {}
        # How many boards declare each name, and each key. A copy counts them when it is asked.
        self.declared: Counter[str | Key[Any]] | None = Counter()
        # Rises when a board that exists may see other keys than before.
        self.version = 0

    def count_key(self, key: Key[Any], change: int) -> None:
        """Note that one more board declares this key, or one fewer."""
        if (declared := self.declared) is not None:
            for each in (key.name, key):
                declared[each] += change
                if not declared[each]:
                    del declared[each]

    def advance(self, dt: float) -> None:
        """Move the time on, expire what is due, and then tell the observers."""
        # Compensated summation: after days of play, plain sums drift too far for a short ttl.
        step = dt + self.carry
        if dt and step > 0:
            now = self.now + step
            self.carry, self.now = step - (now - self.now), now
        else:
            self.carry = step
        # An entry leaves the heap last, so that Ctrl-C between any two lines loses no deadline.
        while self.due and self.due[0][0] <= self.now:
            queued_for, serial, cell = self.due[0]
            deadline = cell.deadline()
            if deadline is not None and deadline <= queued_for:
                cell.put(ABSENT, None)
            elif deadline is not None and cell.queued <= 1:
                heapreplace(self.due, (deadline, serial, cell))
            else:
                cell.queued = max(cell.queued - 1, 0)
                heappop(self.due)
        if self.news:
            self.deliver()

    def schedule(self, cell: Cell, *, again: bool = False) -> None:
        """Queue a cell's deadline. Use `again` if it may be earlier than the one that is queued."""
        if (again or not cell.queued) and (deadline := cell.deadline()) is not None:
            heappush(self.due, (deadline, cell.serial, cell))
            cell.queued += 1
            if cell.queued > 1:
                self.count_dead(1)

    def count_dead(self, entries: int) -> None:
        """Note entries that are of no more use, and rebuild the heap once most of it is such."""
        self.dead += entries
        if self.dead * 2 > len(self.due):
            for cell in self.forget_deadlines():
                self.schedule(cell)

    def forget_deadlines(self) -> list[Cell]:
        """Empty the heap, and return the cells that were in it."""
        cells = [cell for _, _, cell in self.due]
        self.due, self.dead = [], 0
        for cell in cells:
            cell.queued = 0
        return cells

    def announce(self, cell: Cell, write: Write[Any]) -> None:
        """Tell the taps of a change now, and queue it for the cell's observers."""
        if cell.observers:
            self.news.append((write, iter(tuple(cell.observers))))
        for tap in self.taps.values():
            tap.wrote(cell.board, write)

    def deliver(self) -> None:
        """Tell the observers, unless a call further up the stack is doing so already.

        What Ctrl-C cuts short stays queued, and goes out with the next news or `advance`.
        """
        if self.round:
            return
        errors: list[Exception] = []
        try:
            while self.news:
                self.round += 1
                self._refuse_loop()
                for _ in range(len(self.news)):
                    write, observers = self.news[0]
                    for observer in observers:
                        if observer.cell is None:
                            continue
                        try:
                            if (result := observer.call(write)) is not None:
                                refuse_coroutine(result, "the observer")
                        except Exception as error:
                            add_note(error, f"in an observer of key {write.key.name!r}")
                            errors.append(error)
                    self.news.popleft()
        finally:
            self.round = 0
        raise_first(errors, "observer")

    def _refuse_loop(self) -> None:
        flood = self.round > _FLOOD_ROUNDS and len(self.news) > _FLOOD_WRITES
        if flood or self.round > _MAX_ROUNDS:
            names = ", ".join(sorted({repr(write.key.name) for write, _ in self.news}))
            self.news.clear()
            raise UsageError(
                f"observers still answer writes with writes after {self.round - 1} rounds, now to "
                f"{names}. Every write notifies, so write only when the value would change."
            )

    def __getstate__(self) -> tuple[object, ...]:
        return self.now, self.carry, self.cells_made, self.due, self.dead

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        Tree.__init__(self)
        self.now, self.carry, self.cells_made, self.due, self.dead = state
        self.declared = None
