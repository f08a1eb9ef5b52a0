"""A pool that limits how many agents are in a state at once."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Mapping
from itertools import islice
from typing import Any

from aikit.common.supply import Balance, Holder, Lease, Supply, Wish
from aikit.errors import DefinitionError


class Tokens(Supply):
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
        self.capacity = capacity
        self._held = 0
        # Names, not brains: copying one brain's context must not copy the rest of its squad.
        self._holders: Counter[Holder] = Counter()
        # Reserved by changes under way, since their exit hooks might let another brain in first.
        self._promised = 0

    @property
    def capacity(self) -> int:
        """How many tokens there are. It can be set; if it shrinks, holders keep what they have."""
        return self._capacity

    @capacity.setter
    def capacity(self, capacity: int) -> None:
        if isinstance(capacity, bool) or not hasattr(capacity, "__index__") or capacity < 0:
            raise DefinitionError(f"Tokens({capacity!r}): give a whole number, 0 or more.")
        self._capacity = operator.index(capacity)

    @property
    def free(self) -> int:
        """How many tokens nobody holds."""
        return max(self._capacity - self._held, 0)

    def __repr__(self) -> str:
        return f"<Tokens: {self.free} of {self._capacity} free>"

    def __getstate__(self) -> tuple[None, dict[str, object]]:
        # A copy has no change under way, so nothing would ever take its reserved tokens.
        return None, {name: getattr(self, name) for name in self.__slots__} | {"_promised": 0}

    def _offer(self, balance: Balance, wish: Wish) -> Lease | None:
        lease, spare = Lease(self, None), self._capacity - self._held - self._promised
        return lease if wish.insists or max(spare, 0) + balance.get(lease, 0) > 0 else None

    def _promise(self, key: Any) -> None:
        self._promised += 1

    def _withdraw(self, key: Any) -> None:
        self._promised -= 1

    def _take(self, key: Any, holder: Holder) -> None:
        self._holders[holder] += 1
        self._promised -= 1
        self._held += 1

    def _release(self, key: Any, holder: Holder) -> None:
        self._held -= 1
        self._holders[holder] -= 1
        if not self._holders[holder]:
            del self._holders[holder]

    def _recount(self, held: Mapping[tuple[Any, Holder], int], promised: Counter[Any]) -> None:
        for (_, holder), count in held.items():
            self._holders[holder] = count
        self._holders = +self._holders
        self._held, self._promised = self._holders.total(), promised.total()

    def _census(self, most: int) -> tuple[int, tuple[Holder, ...], int]:
        return self._capacity, tuple(islice(self._holders.elements(), most)), self._held
