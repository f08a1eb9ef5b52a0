"""Pools of items that each have one holder at a time: beds, jobs, cover spots."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum
from heapq import heapify, heappop, heappush, merge
from itertools import islice
from numbers import Integral, Real
from typing import Any, Generic, TypeVar

from attrs import define

from aikit.common.supply import Balance, Holder, Lease, Supply, Wish
from aikit.errors import DefinitionError, WrongTypeError
from aikit.reflection.signatures import check_takes
from aikit.states import label

T = TypeVar("T")


@define(eq=False)
class _Entry:
    key: str
    item: Any
    order: int
    holder: Holder | None = None
    promised: bool = False
    discarded: bool = False  # it is only kept until its holder exits
    queued: bool = False  # whether it is in the heap, where it may linger after it is taken

    @property
    def is_free(self) -> bool:
        return self.holder is None and not self.promised and not self.discarded


class Pool(Supply, Generic[T]):
    """Items that `machine.claim` deals out, each to one agent at a time.

    items: the game's own objects. Of equally good ones, the earliest is claimed first.
    key: a function that gives an item's id, which a save holds in the item's place: text, a number,
        an enum member or a tuple of these. An item of such a type is its own id.

    `len`, `in` and iteration cover the items that are held too, but not those that were discarded.
    A pool is true even when it is empty.

    An item with no usable key raises `WrongTypeError`, and two with one key `DefinitionError`.

    >>> from aikit import StateMachine
    >>> villager = StateMachine("villager", "sleep")
    >>> villager.claim("sleep", lambda beds: beds)
    >>> beds = Pool(["attic", "barn"])
    >>> ana = villager.start(beds, name="ana")
    >>> beds.holder("attic"), beds.free
    ('ana', 1)
    """

    __slots__ = ("_added", "_entries", "_free", "_held", "_key", "_queue", "_size")

    def __init__(
        self, items: Iterable[T] = (), *, key: Callable[[T], object] | None = None
    ) -> None:
        if key is not None:
            check_takes(key, "Pool(): key", ("item",))
        if isinstance(items, str) or not isinstance(items, Iterable):
            raise WrongTypeError(f"Pool({label(items)}): give a list of items.")
        self._key = key
        self._entries: dict[str, _Entry] = {}
        self._held: dict[str, Holder] = {}
        self._free = self._size = self._added = 0
        # A heap with a free item on top. It goes by the order of adding, so that who gets what
        # does not depend on who gave what back.
        self._queue: list[tuple[int, _Entry]] = []
        # A set's order differs from run to run, which would change who gets what.
        for item in (
            sorted(items, key=self._key_of) if isinstance(items, set | frozenset) else items
        ):
            self.add(item)

    @property
    def free(self) -> int:
        """How many items nobody holds."""
        return self._free

    def add(self, item: T) -> None:
        """Add an item, unless it is there already. The errors are those of `Pool`."""
        key = self._key_of(item)
        entry = self._entries.get(key)
        if entry is None:
            self._added += 1
            entry = self._entries[key] = _Entry(key, item, self._added, discarded=True)
        elif self._key is not None and entry.item is not item and not entry.discarded:
            raise DefinitionError(
                f"two items of a pool have the key {key}: {label(entry.item)} and {label(item)}. "
                "Give each its own, or discard the first."
            )
        entry.item = item
        self._update(entry, discarded=False)

    def discard(self, item: T) -> None:
        """Withdraw an item, if it is there. Whoever holds it keeps it until their state exits."""
        if entry := self._entries.get(self._key_of(item)):
            self._update(entry, discarded=True)

    def holder(self, item: T) -> str | None:
        """Return the name of the brain that holds the item, or None."""
        holder = self._held.get(self._key_of(item))
        return None if holder is None else holder[0]

    def __len__(self) -> int:
        return self._size

    def __bool__(self) -> bool:
        return True

    def __contains__(self, item: Any) -> bool:
        try:
            entry = self._entries.get(self._key_of(item))
        except WrongTypeError:
            return False
        return entry is not None and not entry.discarded

    def __iter__(self) -> Iterator[T]:
        """Iterate in the order of adding. The pool may be changed meanwhile."""
        return iter([each.item for each in self._entries.values() if not each.discarded])

    def __repr__(self) -> str:
        return f"<Pool: {self._free} of {len(self._entries)} free>"

    def _key_of(self, item: T) -> str:
        key = item if self._key is None else self._key(item)
        text = _as_key(key)
        if text is None:
            fix = (
                "Give key=, as in"
                if self._key is None
                else f"Its key is {label(key)}; mend key=, as in"
            )
            raise WrongTypeError(
                f"{label(item)} has no usable key: text, a number, an enum member or a tuple of "
                f"these. {fix} Pool(beds, key=lambda bed: bed.name)."
            )
        return text

    def _update(self, entry: _Entry, **changes: object) -> None:
        self._free -= entry.is_free
        self._size += entry.discarded
        for name, value in changes.items():
            setattr(entry, name, value)
        self._free += entry.is_free
        self._size -= entry.discarded
        if entry.discarded and entry.holder is None and not entry.promised:
            del self._entries[entry.key]
        if entry.is_free and not entry.queued:
            entry.queued = True
            heappush(self._queue, (entry.order, entry))
        while self._queue and not self._queue[0][1].is_free:
            heappop(self._queue)[1].queued = False
        if len(self._queue) > 2 * self._free + 16:
            for _, each in self._queue:
                each.queued = each.is_free
            self._queue = [each for each in self._queue if each[1].queued]
            heapify(self._queue)

    def _free_in_order(self) -> Iterator[tuple[int, _Entry]]:
        """Yield the free entries in order of adding, lazily and without changing the heap."""
        queue = self._queue
        frontier = [(queue[0][0], 0)] if queue else []
        while frontier:
            _, at = heappop(frontier)
            if queue[at][1].is_free:
                yield queue[at]
            for below in range(2 * at + 1, min(2 * at + 3, len(queue))):
                heappush(frontier, (queue[below][0], below))

    def _offer(self, balance: Balance, wish: Wish) -> Lease | None:
        if wish.key is not None:
            entry, lease = self._entries.get(wish.key), Lease(self, wish.key)
            if entry is None or entry.is_free + balance[lease] <= 0:
                return None
            return lease if wish.where is None or wish.where(entry.item) else None
        if not (balance or wish.where or wish.best):
            return Lease(self, self._queue[0][1].key) if self._queue else None
        returning = [self._entries[each.key] for each in +balance if each.pool is self and each.key]
        own = sorted((each.order, each) for each in returning if not each.discarded)
        candidates = (
            entry
            for _, entry in merge(own, self._free_in_order(), key=lambda each: each[0])
            if balance[Lease(self, entry.key)] >= 0
            and (wish.where is None or wish.where(entry.item))
        )
        best = wish.best
        if best is None:
            found = next(candidates, None)
        else:
            found = max(candidates, key=lambda entry: best(entry.item), default=None)
        return None if found is None else Lease(self, found.key)

    def _promise(self, key: str) -> None:
        self._update(self._entries[key], promised=True)

    def _withdraw(self, key: str) -> None:
        self._update(self._entries[key], promised=False)

    def _take(self, key: str, holder: Holder) -> None:
        self._held[key] = holder
        self._update(self._entries[key], holder=holder, promised=False)

    def _release(self, key: str, holder: Holder) -> None:
        del self._held[key]
        self._update(self._entries[key], holder=None)

    def _recount(self, held: Mapping[tuple[Any, Holder], int], promised: Counter[Any]) -> None:
        for (key, holder), count in held.items():
            if entry := self._entries.get(key):
                entry.promised = promised[key] > 0
                if count or entry.holder == holder:
                    entry.holder = holder if count else None
        entries = [x for x in self._entries.values() if x.holder or x.promised or not x.discarded]
        for entry in entries:
            entry.queued = entry.is_free
        self._entries = {each.key: each for each in entries}
        self._held = {each.key: each.holder for each in entries if each.holder}
        self._queue = [(each.order, each) for each in entries if each.queued]  # sorted, so a heap
        self._free, self._size = len(self._queue), sum(not each.discarded for each in entries)

    def _census(self, most: int) -> tuple[int, tuple[Holder, ...], int]:
        return len(self._entries), tuple(islice(self._held.values(), most)), len(self._held)


def item_of(lease: Lease) -> Any:
    """The item that a lease from a Pool is for."""
    assert isinstance(lease.pool, Pool) and lease.key is not None
    return lease.pool._entries[lease.key].item


def is_discarded(lease: Lease) -> bool:
    """Whether a lease that is held or promised is for an item that has been discarded since."""
    pool, key = lease
    return isinstance(pool, Pool) and key is not None and pool._entries[key].discarded


def is_taken(lease: Lease) -> bool:
    """Whether some brain holds the lease's item, or has been promised it."""
    assert isinstance(lease.pool, Pool) and lease.key is not None
    entry = lease.pool._entries.get(lease.key)
    return entry is not None and (entry.holder is not None or entry.promised)


def may_have_gone(pool: Supply, key: str | None, name: str) -> bool:
    """Whether a saved item may rightly be out of reach for the brain `name`, through play.

    It is not so if the pool was never given the item, or if the brain's former self holds it.
    """
    assert isinstance(pool, Pool) and key is not None
    if (entry := pool._entries.get(key)) is None:
        return pool._added > len(pool._entries)
    return entry.holder is None or entry.holder[0] != name


def bring_back(lease: Lease, item: object) -> None:
    """Put a dropped item back in its pool, as discarded. The caller must promise it at once."""
    pool, key = lease
    assert isinstance(pool, Pool) and key is not None
    if key not in pool._entries:
        pool._added += 1
        pool._entries[key] = _Entry(key, item, pool._added, discarded=True)


def _as_key(key: Any) -> str | None:
    """Return a key as text that is equal for equal keys in any process; None if unusable."""
    if isinstance(key, Enum):
        return f"{type(key).__name__}.{key.name}"
    if isinstance(key, str):
        return repr(str(key))
    if isinstance(key, Integral) or (isinstance(key, Real) and float(key).is_integer()):
        return str(int(key))  # type: ignore[call-overload]
    if isinstance(key, Real):
        return repr(float(key)) if key == key else None
    if isinstance(key, tuple):
        parts = [_as_key(each) for each in key]
        return None if None in parts else f"({', '.join(map(str, parts))})"
    return None
