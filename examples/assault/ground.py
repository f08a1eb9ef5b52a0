"""The map, with lines of sight and ways to walk."""

import math
from collections import deque
from functools import cache

Spot = tuple[float, float]
Cell = tuple[int, int]

# A wall, a slit to shoot through, the window, the door, a crate, and the ammunition.
MAP = """\
..........................
..........................
.............###w########.
......c......#......#...#.
.............#......#...#.
.............s......#...#.
.......c.....#..........#.
.............#..........#.
.............s......#####.
......c......#......#.....
.............#......#.....
.............####D###.....
..a.......................
..........................
..........................
..........................""".splitlines()
TILES = {(x, y): tile for y, row in enumerate(MAP) for x, tile in enumerate(row)}


def cells_of(tiles: str) -> list[Cell]:
    return [cell for cell, tile in TILES.items() if tile in tiles]


[WINDOW], [DOOR], [AMMUNITION] = cells_of("w"), cells_of("D"), cells_of("a")
AT_WINDOW, PAST_WINDOW = (WINDOW[0], WINDOW[1] - 1), (WINDOW[0], WINDOW[1] + 1)
AT_DOOR, PAST_DOOR = (DOOR[0], DOOR[1] + 1), (DOOR[0], DOOR[1] - 1)
COVER = [(x - 1, y) for x, y in cells_of("c")]
YARD = (9, 11)

_FLOOR, _OPAQUE = set(cells_of(".a")), set(cells_of("#D"))


def cell_of(spot: Spot) -> Cell:
    return round(spot[0]), round(spot[1])


def towards(start: Spot, goal: Spot, length: float) -> Spot:
    """Where one gets by going straight for at most `length`."""
    if math.dist(start, goal) <= length:
        return float(goal[0]), float(goal[1])
    share = length / math.dist(start, goal)
    return start[0] + (goal[0] - start[0]) * share, start[1] + (goal[1] - start[1]) * share


def is_in_sight(start: Spot, end: Spot) -> bool:
    line = (towards(start, end, n / 3) for n in range(math.ceil(3 * math.dist(start, end))))
    return _OPAQUE.isdisjoint(map(cell_of, line))


def is_indoors(spot: Spot) -> bool:
    return cell_of(spot) in _steps_to(PAST_DOOR)


def next_spot(start: Spot, goal: Spot) -> Spot:
    """Where to head for, to get round the walls. With no way there, it is `start`."""
    steps, (x, y) = _steps_to(cell_of(goal)), cell_of(start)
    if (x, y) == cell_of(goal):
        return goal
    around = [(x + dx, y + dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1)]
    # A diagonal step must not cut a corner.
    ways = [(a, b) for a, b in around if (a, b) in steps and {(a, y), (x, b)} - {(x, y)} <= _FLOOR]
    return min(ways, key=steps.__getitem__, default=start)


@cache
def _steps_to(goal: Cell) -> dict[Cell, int]:
    steps, frontier = {goal: 0}, deque([goal])
    while frontier:
        x, y = frontier.popleft()
        for cell in (x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1):
            if cell in _FLOOR and cell not in steps:
                steps[cell] = steps[x, y] + 1
                frontier.append(cell)
    return steps
