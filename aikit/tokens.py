"""A pool that limits how many agents are in a state at once."""

from collections import Counter

from aikit.errors import DefinitionError

Holder = tuple[str, str]  # a brain's name and a state's path


class Tokens:
    """`capacity` places, each held from a limited state's entry to its exit."""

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
        return self._capacity - self._held

    def __repr__(self) -> str:
        return f"<Tokens: {self.free} of {self._capacity} free>"

    def __getstate__(self) -> tuple[None, dict[str, object]]:
        # A copy has no change under way that would ever redeem a promise.
        return None, {name: getattr(self, name) for name in self.__slots__} | {"_promised": 0}

    def _take(self, holder: Holder) -> None:
        self._held += 1
        self._holders[holder] += 1

    def _release(self, holder: Holder) -> None:
        self._held -= 1
        self._holders[holder] -= 1
        if not self._holders[holder]:
            del self._holders[holder]
