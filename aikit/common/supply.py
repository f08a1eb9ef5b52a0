"""What the engine needs from a `Tokens` and from a `Pool`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from attrs import frozen

Holder: TypeAlias = tuple[str, str]  # a brain's name and a state's path
# For each lease, how many a change gives back, less how many it has claimed so far.
Balance: TypeAlias = "Counter[Lease]"


@frozen
class Wish:
    """Which token or item a brain is after."""

    where: Callable[[Any], object] | None = None
    best: Callable[[Any], Any] | None = None
    # For one that it held before: a token is given even over capacity, and an item goes by `key`.
    insists: bool = False
    key: str | None = None


class Supply:
    __slots__ = ()

    def _offer(self, balance: Balance, wish: Wish) -> Lease | None:
        raise NotImplementedError

    def _promise(self, key: Any) -> None:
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
    """One token, or one item. The engine changes a supply only through these."""

    pool: Supply
    key: str | None = None  # an item's

    def promise(self) -> None:
        """Keep it for a change that is under way."""
        self.pool._promise(self.key)

    def take(self, holder: Holder) -> None:
        """Redeem the promise."""
        self.pool._take(self.key, holder)

    def release(self, holder: Holder) -> None:
        self.pool._release(self.key, holder)


def offer(pool: Supply, balance: Balance, wish: Wish) -> Lease | None:
    """What a change with this balance can have, if anything. Nothing is taken."""
    return pool._offer(balance, wish)


def recount(pool: Supply, held: Mapping[tuple[Any, Holder], int], promised: Counter[Any]) -> None:
    """Work a pool's counts out afresh, given how many of each key these holders really have."""
    pool._recount(held, promised)


def census(pool: Supply, most: int) -> tuple[int, tuple[Holder, ...], int]:
    """Its size, its first few holders, and how many holders there are in all."""
    return pool._census(most)
