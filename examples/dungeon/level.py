"""The map, and what can be seen and reached on it. A spot is (x, y), and so is an array's index."""

from functools import cache, lru_cache
from typing import TypeAlias

import numpy as np
import tcod.constants
import tcod.map
import tcod.path
from numpy.typing import NDArray

Spot: TypeAlias = tuple[int, int]

# The signs are those on the screen. `?` is a scroll that stuns, and `~` one that confuses.
MAP = """\
####################################################
#.........######...............########...........##
#..@......######..o.........o..########..#.....#..##
#.........+.....................+.....+...........##
#......?..######...#.......#...########.....a.....##
#.........######...............########..#.....#..##
#####+##########......o......~.########!..........##
#####.#################+####################+#######
#####.#################.####################.#######
##.......##############.##########.................#
#...b.....#########.........######..o...#...#......#
#..........######.....#...#.....##..............s..#
#.....b....+.....................+.................#
##.!......#########...#.a.#...?###..o...#...#....>.#
###.....###########.........######.................#
####################################################
""".splitlines()
WIDTH, HEIGHT = len(MAP[0]), len(MAP)
SIGHT = 9

_IS_FLOOR = np.array([[sign != "#" for sign in row] for row in MAP]).T
_STEPS = [(-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (1, -1), (-1, 1), (1, 1)]


def spots_of(sign: str) -> list[Spot]:
    return [(x, y) for y, row in enumerate(MAP) for x, each in enumerate(row) if each == sign]


def is_floor(spot: Spot) -> bool:
    return bool(_IS_FLOOR[spot])


def around(spot: Spot) -> list[Spot]:
    """The eight neighbours, walls included. The straight ones come first."""
    return [(spot[0] + dx, spot[1] + dy) for dx, dy in _STEPS]


def steps_between(start: Spot, goal: Spot) -> int:
    """The length of the shortest way, if every door were open. From a wall it is enormous."""
    return int(_steps_to(goal)[start])


@cache
def _steps_to(goal: Spot) -> NDArray[np.int32]:
    steps: NDArray[np.int32] = tcod.path.maxarray((WIDTH, HEIGHT), dtype=np.int32)
    steps[goal] = 0
    tcod.path.dijkstra2d(steps, _IS_FLOOR, 1, 1, out=steps)
    return steps


@lru_cache(maxsize=64)
def view_from(spot: Spot, shut_doors: frozenset[Spot]) -> NDArray[np.bool_]:
    """Sight is mutual, so the hero's view also tells which monsters see him."""
    is_clear = _IS_FLOOR.copy()
    for door in shut_doors:
        is_clear[door] = False
    algorithm = tcod.constants.FOV_SYMMETRIC_SHADOWCAST
    return tcod.map.compute_fov(is_clear, spot, SIGHT, algorithm=algorithm)
