"""A pool that limits how many agents are in a state at once."""

from __future__ import annotations

from collections import Counter
from itertools import islice
from typing import NamedTuple, TypeAlias

from aikit.errors import DefinitionError

Holder: TypeAlias = tuple[str, str]  # a brain's name and a state's path
# For each lease, how many a change gives back, less how many it has claimed so far.
Balance: TypeAlias = "Counter[Lease]"


class Tokens:
    """A number of places in a state, which `machine.limit` deals out among agents.

    An agent holds a token from the state's entry to its exit, also while the state is suspended.
    `capacity` is a whole number, 0 or more; anything else raises `DefinitionError`.

    >>> from aikit import StateMachine
    >>> wolf = StateMachine("wolf", "circle", "bite")
    >>> wolf.go("circle", to="bite", on="opening")
    >>> wolf.limit("bite", lambda pack: pack)
    >>> pack = Tokens(1)
    >>> [wolf.start(pack).send("opening") for _ in range(2)]
    [True, False]
    """

    __slots__ = ("_capacity", "_held", "_holders", "_promised")

    def __init__(self, capacity: int) -> None:
        if isinstance(capacity, bool) or not hasattr(capacity, "__index__") or capacity < 0:
            raise DefinitionError(f"Tokens({capacity!r}): give a whole number, 0 or more.")
        self._capacity = int(capacity)
        self._held = 0
        # Names, not brains: copying one brain's context must not copy the rest of its squad.
        self._holders: Counter[Holder] = Counter()
        # Claimed by changes under way, whose exit hooks might let another brain in first.
        self._promised = 0

    @property
    def capacity(self) -> int:
        """How many tokens there are."""
        return self._capacity

    @property
    def free(self) -> int:
        """How many tokens nobody holds."""
        return max(self._capacity - self._held, 0)

    def __repr__(self) -> str:
        return f"<Tokens: {self.free} of {self._capacity} free>"

    def __getstate__(self) -> tuple[None, dict[str, object]]:
        # A copy has no change under way that would ever redeem a promise.
        return None, {name: getattr(self, name) for name in self.__slots__} | {"_promised": 0}


class Lease(NamedTuple):
    """One token of a pool. The engine changes a pool only through these."""

    pool: Tokens

    def promise(self) -> None:
        """Keep it for a change that is under way."""
        self.pool._promised += 1

    def take(self, holder: Holder) -> None:
        """Redeem the promise."""
        self.pool._promised -= 1
        self.pool._held += 1
        self.pool._holders[holder] += 1

    def release(self, holder: Holder) -> None:
        pool = self.pool
        pool._held -= 1
        pool._holders[holder] -= 1
        if not pool._holders[holder]:
            del pool._holders[holder]


def offer(pool: Tokens, balance: Balance) -> Lease | None:
    """A token that a change with this balance can have, if there is one. Nothing is taken."""
    lease = Lease(pool)
    return (
        lease if max(pool._capacity - pool._held - pool._promised, 0) + balance[lease] > 0 else None
    )


def holders_of(pool: Tokens, most: int) -> tuple[tuple[Holder, ...], int]:
    """The first few holders, and how many there are in all."""
    return tuple(islice(pool._holders.elements(), most)), pool._held
