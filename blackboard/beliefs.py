"""Where the entries of a `Facts` key are kept, and how each fades and expires."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from math import inf
from typing import Any, NamedTuple

from aikit.binding.live import ABSENT
from aikit.blackboard.cells import Cell
from aikit.blackboard.key import Key
from aikit.blackboard.scope import BoardScope
from aikit.common.clock import earliest


class Belief(NamedTuple):
    """One entry of a `Facts` key. Its confidence falls linearly from `written` to 0 at its end.

    It ends `ttl` after `since`, or never if `ttl` is None. `since` is earlier than `written` if a
    note has kept the expiry of the entry that it replaced.
    """

    value: Any
    confidence: float
    written: float
    since: float
    ttl: float | None
    writer: str | None

    @property
    def deadline(self) -> float:
        """The earliest time at which the entry counts as expired."""
        return inf if self.ttl is None else self.since + earliest(self.ttl)

    @property
    def lasts(self) -> float | None:
        """The time from the entry's write to its end, or None if it has no end."""
        return None if self.ttl is None else self.ttl - (self.written - self.since)

    def confidence_at(self, now: float) -> float:
        """Return the entry's confidence at a time before its end."""
        lasts = self.lasts
        if not lasts:
            return self.confidence
        # In a turn-based world, an entry lasts for the whole of the round in which its ttl ends.
        return self.confidence * max(1 - (now - self.written) / lasts, 0.0)


class BeliefSlot:
    """One id's entry in the tree's heap of deadlines. It lasts until the id is removed."""

    __slots__ = ("cell", "id", "queued_for", "rank")

    def __init__(self, cell: BeliefCell, id: Hashable) -> None:
        self.cell, self.id = cell, id
        self.rank = (cell.rank[0], cell.tree.next_serial())
        self.queued_for: float | None = None

    def deadline(self) -> float | None:
        belief = self.cell.beliefs.get(self.id)
        if belief is None or belief.ttl is None:
            return None
        return self.cell.tree.deadline(belief.since, belief.ttl)

    def expire(self) -> None:
        self.cell.remove(self.id, None)

    def __getstate__(self) -> tuple[object, ...]:
        return self.cell, self.id, self.rank, self.queued_for

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.cell, self.id, self.rank, self.queued_for = state


class BeliefCell(Cell):
    """The cell of a `Facts` key. It has no single value, so the fast paths never use it."""

    __slots__ = ("beliefs", "slots")

    def __init__(self, key: Key[Any], board: BoardScope) -> None:
        # Both are in the order in which the ids were added.
        self.beliefs: dict[Hashable, Belief] = {}
        self.slots: dict[Hashable, BeliefSlot] = {}
        super().__init__(key, board)

    def has_value(self) -> bool:
        return bool(self.beliefs)

    def last_written(self) -> float | None:
        return max((belief.written for belief in self.beliefs.values()), default=None)

    def clear(self) -> None:
        super().clear()
        slots, self.beliefs, self.slots = self.slots, {}, {}
        for slot in slots.values():
            self.tree.unschedule(slot)

    def store(self, id: Hashable, belief: Belief, writer: BoardScope) -> None:
        """Store a checked belief under an id, and announce the write."""
        old = self.beliefs.get(id)
        self._hold(id, belief)
        self._announce(id, old, belief, writer)

    def remove(self, id: Hashable, writer: BoardScope | None) -> None:
        """Remove an id, if it is there, and announce that."""
        if (old := self.beliefs.pop(id, None)) is not None:
            self.tree.unschedule(self.slots.pop(id))
            self._announce(id, old, None, writer)

    def replace(self, beliefs: Mapping[Hashable, Belief], writer: BoardScope) -> None:
        """Replace all beliefs with these, in their order, and announce each removal and write."""
        for id in [id for id in self.beliefs if id not in beliefs]:
            self.remove(id, writer)
        old = self.beliefs
        self.clear()
        for id, belief in beliefs.items():
            self._hold(id, belief)
            self._announce(id, old.get(id), belief, writer)

    def reset_beliefs(self, beliefs: Mapping[Hashable, Belief], then: float) -> None:
        """Restore these beliefs, with the ages that they had at `then`. No observer is told."""
        self.clear()
        for id, belief in beliefs.items():
            written, since = self.rebased(belief.written, then), self.rebased(belief.since, then)
            belief = belief._replace(written=written, since=since)
            if self.tree.outlasts(since, belief.ttl):
                self._hold(id, belief)

    def _hold(self, id: Hashable, belief: Belief) -> None:
        slot = self.slots.get(id)
        if slot is None:
            slot = self.slots[id] = BeliefSlot(self, id)
        self.beliefs[id] = belief
        if belief.ttl is not None:
            self.tree.schedule(slot)

    def _announce(
        self, id: Hashable, old: Belief | None, new: Belief | None, writer: BoardScope | None
    ) -> None:
        if self.observers or self.tree.taps:
            before, after = old.value if old else ABSENT, new.value if new else ABSENT
            self.tree.announce(self.board, (self.key, before, after, writer, id), self.observers)

    def __getstate__(self) -> tuple[object, ...]:
        return *super().__getstate__(), self.beliefs, self.slots

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        super().__setstate__(state)
        self.beliefs, self.slots = state[2:]
