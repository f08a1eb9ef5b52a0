"""A search for all points within a radius, on a square map whose edges wrap around.

The map is cut into cells of side 1, and the points in each cell form a chain: `first[y, x]` is the
row of the cell's first point, `following[row]` is that of the next, and -1 ends the chain.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Rows = NDArray[np.int64]


@njit  # type: ignore[untyped-decorator]
def chain(xs: Floats, ys: Floats, first: Rows, following: Rows) -> None:
    """Sort the points into their cells. Call it again after any has moved, come or gone."""
    first[:] = -1
    for row in range(len(xs)):
        cell = int(ys[row]) % len(first), int(xs[row]) % len(first)
        following[row], first[cell] = first[cell], row


@njit  # type: ignore[untyped-decorator]
def within(
    radius: float,
    x: float,
    y: float,
    xs: Floats,
    ys: Floats,
    first: Rows,
    following: Rows,
    found: Rows,
) -> int:
    """Write the rows of the points near (x, y) into `found`, and return how many there are."""
    side, count = len(first), 0
    top, left = math.floor(y - radius), math.floor(x - radius)
    for cell_y in range(top, min(math.floor(y + radius) + 1, top + side)):
        for cell_x in range(left, min(math.floor(x + radius) + 1, left + side)):
            row = first[cell_y % side, cell_x % side]
            while row >= 0:
                dx, dy = abs(xs[row] - x), abs(ys[row] - y)
                if min(dx, side - dx) ** 2 + min(dy, side - dy) ** 2 <= radius**2:
                    if count == len(found):  # Numba checks no index
                        raise IndexError("too many points are near. Make `found` longer.")
                    found[count] = row
                    count += 1
                row = following[row]
    return count
