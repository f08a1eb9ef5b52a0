"""The values on, beside and between the constants that a field is compared with."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import pairwise
from math import floor, isfinite, nextafter
from typing import Any

from hypothesis import strategies as st

from aikit.conditions.thresholds import is_number

_SLIDE = st.sampled_from([0, -1, 1])


class Edges:
    """The edge cases for an `int`, `float` or `str`. `values` has them all, the simplest first."""

    def __init__(self, kind: type, constants: Iterable[Any]) -> None:
        self._kind = kind
        if kind is str:
            self._exact: list[Any] = sorted({each for each in constants if isinstance(each, str)})
            found = {"", "other", *self._exact}
        else:
            self._exact = sorted({kind(each) for each in constants if is_number(each)})
            found = {kind(0), *(x + step for x in self._exact or [kind(0)] for step in (-1, 0, 1))}
            found.update((a + b) / 2 for a, b in pairwise(self._exact) if kind is float)
        self.values: list[Any] = sorted(found, key=oddness)
        # The constants repeat, so that several fields often hit theirs at once.
        repeats = len(self.values) // (2 * len(self._exact) or 1)
        self._strategy = st.sampled_from(self.values + self._exact * repeats)

    def draw(self, draw: st.DrawFn) -> Any:
        """Draw one of the values, or for a float, perhaps the float that is next to a constant."""
        value = draw(self._strategy)
        if self._kind is not float or not self._exact:
            return value
        # A float may slide right up to a threshold. It stays on its own side, so that a failing
        # example can shrink back to the rounder number.
        way = draw(_SLIDE)
        at = bisect_left(self._exact, value) - (way < 0)
        if not way or value in self._exact or not 0 <= at < len(self._exact):
            return value
        return nextafter(self._exact[at], value)


def oddness(value: Any) -> tuple[Any, ...]:
    """A sort key that puts first the numbers or texts that read best in a failure."""
    if isinstance(value, str):
        return len(value), value
    if isinstance(value, float) and not isfinite(value):
        return 2, value != value, value < 0
    return value != round(value, 6), value != floor(value), value < 0, abs(value)
