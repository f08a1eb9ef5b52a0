"""The points and walls that a game gives for the replay's map."""

from collections.abc import Iterable
from math import isfinite
from typing import Any, TypeAlias

from aikit.errors import WrongTypeError
from aikit.states import label

# Anything that yields x and y: a tuple, a pygame vector, a NumPy array.
Point: TypeAlias = Iterable[float]
# A rectangle (x, y, width, height), or the points of a line.
Wall: TypeAlias = Iterable[float] | Iterable[Point]


def checked_point(point: Any, owner: str) -> tuple[float, float]:
    try:
        x, y = point
        if isfinite(x) and isfinite(y):
            return float(x), float(y)
    except (TypeError, ValueError):
        pass
    raise WrongTypeError(f"{owner!r} is at {label(point)}. Give two finite numbers, x and y.")


def outline(wall: Any) -> list[tuple[float, float]]:
    """A wall as a line, which is closed if the wall is solid."""
    try:
        parts = list(wall)
        if len(parts) == 4 and not any(hasattr(part, "__iter__") for part in parts):
            x, y, width, height = parts
            parts = [(x, y), (x + width, y), (x + width, y + height), (x, y + height), (x, y)]
        if len(parts) >= 2:
            return [checked_point(part, "a wall") for part in parts]
    except TypeError:
        pass
    raise WrongTypeError(
        f"Recorder: a wall is {label(wall)}. Give (x, y, width, height), or two or more (x, y)."
    )
