"""Points and angles. Lengths are in tiles, angles in radians, and y grows downwards."""

import math
from collections.abc import Iterator

from attrs import frozen

Cell = tuple[int, int]


@frozen(repr=False)
class Vec:
    x: float = 0.0
    y: float = 0.0

    @staticmethod
    def polar(angle: float, length: float = 1.0) -> "Vec":
        return Vec(math.cos(angle) * length, math.sin(angle) * length)

    @staticmethod
    def centre(cell: Cell) -> "Vec":
        return Vec(cell[0] + 0.5, cell[1] + 0.5)

    def __add__(self, other: "Vec") -> "Vec":
        return Vec(self.x + other.x, self.y + other.y)

    def __sub__(self, other: "Vec") -> "Vec":
        return Vec(self.x - other.x, self.y - other.y)

    def __mul__(self, factor: float) -> "Vec":
        return Vec(self.x * factor, self.y * factor)

    def __iter__(self) -> Iterator[float]:
        return iter((self.x, self.y))

    def __repr__(self) -> str:
        return f"({self.x:.1f}, {self.y:.1f})"

    @property
    def cell(self) -> Cell:
        return math.floor(self.x), math.floor(self.y)

    @property
    def length(self) -> float:
        return math.hypot(self.x, self.y)

    @property
    def angle(self) -> float:
        return math.atan2(self.y, self.x)

    def distance(self, other: "Vec") -> float:
        return math.hypot(self.x - other.x, self.y - other.y)

    def capped(self, length: float) -> "Vec":
        """The same direction, and at most this long."""
        return self if self.length <= max(length, 0) else self * (length / self.length)


def swing(start: float, end: float) -> float:
    """The shorter turn from one angle to another, with its sign."""
    return math.remainder(end - start, math.tau)


def turned(start: float, end: float, most: float) -> float:
    return start + max(-most, min(most, swing(start, end)))
