"""Pathfinding, as a service. States know only the protocol."""

import math
from functools import lru_cache
from heapq import heappop, heappush
from itertools import product
from typing import Protocol

from examples.heist.geometry import Cell, Vec
from examples.heist.level import Level

LOOK_AHEAD = 4  # cells


class Pathfinder(Protocol):
    def heading_for(self, start: Vec, goal: Vec) -> Vec:
        """A point on the way to `goal` that can be walked to in a straight line."""

    def distance(self, start: Vec, goal: Vec) -> float:
        """The length of the walk; infinite if there is none."""

    def around(self, centre: Vec, reach: float) -> list[Vec]:
        """The places within so long a walk."""


class GridPathfinder:
    """Remembers nothing about who asked, so a save has no path to hold."""

    def __init__(self, level: Level) -> None:
        self._level = level
        self._steps = {cell: _steps_from(cell, level.floor) for cell in level.floor}
        self._field = lru_cache(maxsize=128)(self._flood)

    def heading_for(self, start: Vec, goal: Vec) -> Vec:
        field, cell = self._field(goal.cell), start.cell
        if cell not in field:
            return start
        ahead = []
        for _ in range(LOOK_AHEAD):
            cell = field[cell][1]
            ahead.append(goal if cell == goal.cell else Vec.centre(cell))
        return next((p for p in reversed(ahead) if self._level.walkable(start, p)), ahead[0])

    def distance(self, start: Vec, goal: Vec) -> float:
        found = self._field(goal.cell).get(start.cell)
        return math.inf if found is None else found[0]

    def around(self, centre: Vec, reach: float) -> list[Vec]:
        field = self._field(centre.cell)
        return [Vec.centre(cell) for cell, (length, _) in field.items() if length <= reach]

    def _flood(self, goal: Cell) -> dict[Cell, tuple[float, Cell]]:
        """For each cell, its distance from `goal` and the next cell on the way."""
        field: dict[Cell, tuple[float, Cell]] = {}
        frontier = [(0.0, goal, goal)]
        while frontier:
            length, cell, onward = heappop(frontier)
            if cell not in field:
                field[cell] = length, onward
                for neighbour, step in self._steps.get(cell, ()):
                    if neighbour not in field:
                        heappush(frontier, (length + step, neighbour, cell))
        return field


def _steps_from(cell: Cell, floor: frozenset[Cell]) -> list[tuple[Cell, float]]:
    x, y = cell
    return [
        ((x + dx, y + dy), math.hypot(dx, dy))
        for dx, dy in product((-1, 0, 1), repeat=2)
        if (dx or dy) and {(x + dx, y + dy), (x + dx, y), (x, y + dy)} <= floor
    ]
