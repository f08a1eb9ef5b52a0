"""What all the boards under one root share: the time, the deadlines, and undelivered writes."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from heapq import heappop, heappush
from math import ceil
from typing import Any, Protocol, TypeAlias

from attrs import define, frozen

from aikit.blackboard.key import Key
from aikit.common.clock import earliest
from aikit.common.scopes import raise_first
from aikit.errors import UsageError, add_note
from aikit.reflection.signatures import refuse_coroutine

# Observers that answer writes with writes count as a loop after this many rounds. A loop whose
# writes double in each round would run out of memory first, so a lasting flood counts as one too.
_MAX_ROUNDS = 1000
_FLOOD_ROUNDS, _FLOOD_WRITES = 10, 100_000
_PLACE = 2.0**-28  # the time between two places in the order of a round

# The fields of a `Write`: the key, the old and the new value, the writer, and a fact's id.
WriteFields: TypeAlias = tuple[Key[Any], Any, Any, Any, Any]


@define(eq=False)
class Observer:
    """One subscription to a key."""

    call: Callable[[WriteFields], object]
    has_ended: bool = False


@frozen(eq=False)
class Tap:
    """A tool that hears of every change in a tree. Each function takes a board first."""

    wrote: Callable[[Any, WriteFields], object]
    moved: Callable[[Any], object]
    reset: Callable[[Any], object]


class Expiring(Protocol):
    """Something that may expire: a key's cell, or one entry of a `Facts` key."""

    # Orders those that are due at the same time.
    rank: tuple[int, int]
    # The time under which it is in the heap of deadlines, if it is there.
    queued_for: float | None

    def deadline(self) -> float | None:
        """Return the time at which the value expires, or None if it does not."""

    def expire(self) -> None:
        """Remove the value, and announce that."""


class BoardTree:
    """The clock of a tree of boards, with its deadlines and the writes queued for observers."""

    __slots__ = (
        "carry",
        "counts_rounds",
        "dead",
        "declared",
        "due",
        "news",
        "now",
        "round",
        "serial",
        "taps",
        "version",
    )

    def __init__(self) -> None:
        self.now = self.carry = 0.0
        self.counts_rounds = False  # whether a turn-based world moved the time last
        self.serial = 0
        # A heap of deadlines. A rewrite that makes a deadline later leaves the heap alone, and is
        # queued anew when the old one comes up. `dead` estimates how many items are stale.
        self.due: list[tuple[float, tuple[int, int], Expiring]] = []
        self.dead = 0
        # Each write with the observers that have yet to hear of it.
        self.news: deque[tuple[WriteFields, Iterator[Observer]]] = deque()
        self.round = 0
        self.taps: dict[object, Tap] = {}
        # How many boards declare each name, and each key. In a copy it is None until first needed.
        self.declared: Counter[str | Key[Any]] | None = Counter()
        # Rises when a board that exists may see other keys than before.
        self.version = 0

    def next_serial(self) -> int:
        """Return a number that is higher than all earlier ones."""
        self.serial += 1
        return self.serial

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
        self.counts_rounds = False
        if self.due or self.news:
            self._expire(self.now)

    def reach_place(self, start: float, place: int) -> None:
        """In the round that began at `start`, it is now the turn of the agent at `place`.

        Each place has a time of its own, a tiny bit later than the last. So a value that is written
        there is due at the same place of a later round, and goes once that agent has moved.
        """
        self.counts_rounds, self.now = True, start + min(place * _PLACE, 0.25)
        self._expire(self.now - _PLACE / 2)

    def end_round(self, start: float) -> None:
        self.counts_rounds, self.now = True, start + 1.0
        self._expire(self.now + _PLACE / 2)

    def deadline(self, written: float, ttl: float) -> float:
        """Return when a value expires. In rounds it allows no rounding, which spans places."""
        return written + (ceil(earliest(ttl)) if self.counts_rounds else earliest(ttl))

    def outlasts(self, written: float, ttl: float | None) -> bool:
        """Whether a value that is being restored has any of its time left."""
        if ttl is None:
            return True
        return (self.deadline(written, ttl) if self.counts_rounds else written + ttl) > self.now

    def _expire(self, until: float) -> None:
        # An item leaves the heap last, so that Ctrl-C between any two lines loses no deadline.
        while self.due and self.due[0][0] <= until:
            queued_for, rank, place = self.due[0]
            if place.queued_for != queued_for:
                heappop(self.due)
            elif (deadline := place.deadline()) is None:
                place.queued_for = None
            elif deadline <= queued_for:
                place.expire()
            else:
                heappush(self.due, (deadline, rank, place))
                place.queued_for = deadline
        if self.news:
            self.deliver()

    def schedule(self, place: Expiring) -> None:
        """Queue a value's deadline, unless it is queued for that time or an earlier one."""
        deadline, queued_for = place.deadline(), place.queued_for
        if deadline is not None and (queued_for is None or deadline < queued_for):
            heappush(self.due, (deadline, place.rank, place))
            place.queued_for = deadline
            if queued_for is not None:
                self._count_dead()

    def unschedule(self, place: Expiring) -> None:
        """Note that a place has been emptied for good, so that the heap can let go of it."""
        if place.queued_for is not None:
            place.queued_for = None
            self._count_dead()

    def forget_deadlines(self) -> None:
        """Empty the heap."""
        for _, _, place in self.due:
            place.queued_for = None
        self.due, self.dead = [], 0

    def announce(self, home: object, write: WriteFields, observers: Iterable[Observer]) -> None:
        """Tell the taps of a write, a deletion or an expiry now, and queue it for the observers."""
        if observers:
            self.news.append((write, iter(tuple(observers))))
        for tap in self.taps.values():
            tap.wrote(home, write)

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
                        if observer.has_ended:
                            continue
                        try:
                            if (result := observer.call(write)) is not None:
                                refuse_coroutine(result, "the observer")
                        except Exception as error:
                            add_note(error, f"in an observer of key {write[0].name!r}")
                            errors.append(error)
                    self.news.popleft()
        finally:
            self.round = 0
        raise_first(errors, "observer")

    def _count_dead(self) -> None:
        """Count one more stale item in the heap, and drop them all once they are the majority."""
        self.dead += 1
        if self.dead * 2 > len(self.due):
            # A sorted list is a heap.
            self.due = sorted(item for item in self.due if item[0] == item[2].queued_for)
            self.dead = 0

    def _refuse_loop(self) -> None:
        flood = self.round > _FLOOD_ROUNDS and len(self.news) > _FLOOD_WRITES
        if flood or self.round > _MAX_ROUNDS:
            names = ", ".join(sorted({repr(write[0].name) for write, _ in self.news}))
            self.news.clear()
            raise UsageError(
                f"observers still answer writes with writes after {self.round - 1} rounds, now to "
                f"{names}. Every write notifies, so write only when the value would change."
            )

    def __getstate__(self) -> tuple[object, ...]:
        return self.now, self.carry, self.counts_rounds, self.serial, self.due, self.dead

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        BoardTree.__init__(self)
        self.now, self.carry, self.counts_rounds, self.serial, self.due, self.dead = state
        self.declared = None
