"""Helpers that a user has compiled. Most would mean something else in Python, or be refused."""

import numpy as np
from numba import njit


@njit
def near(points, to, reach=3):
    return np.sum(np.abs(points[1:] - to) < reach) / reach


@njit
def wrapped(number, how):
    return (number << 62) * 2 >> 60, how == "twice"


@njit
def find(grid, pair):
    if pair[0] < 0:
        raise KeyError("below the grid")
    if pair[1] <= 0:
        return None
    return grid[:, 1].sum() + pair[0]


@njit
def flipped(cell):
    return type(cell)(cell.col, cell.row)


@njit("void(float64[::1], int64)")
def spread(points, by):
    points *= by


@njit
def listing(points):
    return points * 2
