"""What the engine needs from a `Tokens` and from a `Pool`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from attrs import frozen

Holder: TypeAlias = tuple[str, str]  # a brain's name and a state's path
# For each lease, how many a planned change would release, minus how many it has claimed so far.
Balance: TypeAlias = "Counter[Lease]"


@frozen
class Wish:
    """A brain's request for a token or an item: `where` filters items, and `best` scores them."""

    where: Callable[[Any], object] | None = None
    best: Callable[[Any], Any] | None = None
    # To get back what it held before, as in a restore: `insists` takes a token even over capacity,
    # and `key` names the item.
    insists: bool = False
    key: str | None = None


class Supply:
    """The base of `Tokens` and `Pool`. The engine uses it through `Lease`, `offer` and `census`."""

    __slots__ = ()

    def _offer(self, balance: Balance, wish: Wish) -> Lease | None:
        raise NotImplementedError

    def _promise(self, key: Any) -> None:
        raise NotImplementedError

    def _withdraw(self, key: Any) -> None:
        raise NotImplementedError

    def _take(self, key: Any, holder: Holder) -> None:
        raise NotImplementedError

    def _release(self, key: Any, holder: Holder) -> None:
        raise NotImplementedError

    def _recount(self, held: Mapping[tuple[Any, Holder], int], promised: Counter[Any]) -> None:
        raise NotImplementedError

    def _census(self, most: int) -> tuple[int, tuple[Holder, ...], int]:
        raise NotImplementedError


class Lease(NamedTuple):
    """One token, or one item of a pool. It is first promised, then taken, and then released."""

    pool: Supply
    key: str | None = None  # the item's key; None for a token

    def promise(self) -> None:
        """Reserve the token or item for a change that is under way."""
        self.pool._promise(self.key)

    def withdraw(self) -> None:
        """Cancel the reservation. Whoever holds the item meanwhile keeps it."""
        self.pool._withdraw(self.key)

    def take(self, holder: Holder) -> None:
        """Give the reserved token or item to `holder`."""
        self.pool._take(self.key, holder)

    def release(self, holder: Holder) -> None:
        self.pool._release(self.key, holder)


def offer(pool: Supply, balance: Balance, wish: Wish) -> Lease | None:
    """Return the lease that `pool` could give for `wish`, or None. Nothing is taken."""
    return pool._offer(balance, wish)


def recount(pool: Supply, held: Mapping[tuple[Any, Holder], int], promised: Counter[Any]) -> None:
    """Recompute a pool's counts, given how many of each key these holders really have."""
    pool._recount(held, promised)


def census(pool: Supply, most: int) -> tuple[int, tuple[Holder, ...], int]:
    """Return a supply's size, its first `most` holders, and the number of all its holders."""
    return pool._census(most)
