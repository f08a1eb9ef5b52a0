"""The museum: its plan, who guards what, and what stops a step or a glance."""

import math

from attrs import frozen

from examples.heist.geometry import Cell, Vec

# `#` wall, `o` column, `B` bookcase, `=` glass case (it stops feet, not eyes),
# `%` ferns to hide in, `$` gold, `*` the diamond, `E` the way in and out
PLAN = """\
########################################
#%%..%#...........#....#%.....$#.......#
#%....#...........#....#.......#.o...o.#
#........##...##..#....#..o.o..#...*...#
#..o.....##.$.##..#....#...............#
#.....#...........##..##..===..#.o...o.#
#%....#%.......................#.......#
#%%...#####..#######..##......%#%.....%#
#%....#%..............%###..######...###
#.....#..o...o...o.....#.......#.......#
#......................................#
#.........................##......o.o..#
#.....#..o...o...o.....#..##...#.......#
#...%%#%..............%#.......#%.....$#
#....%###..####..###..##.......#####..##
#..o..#...........#....#.BB.BB.#.......#
#.....#..o..==..o.#.==.#.......#.......#
#......................................#
#.E...#..o..$...o.#....#.BB.BB.#.......#
#....%#%..........#%..%#%..$...#.......#
########################################"""

RADIUS = 0.3  # of a person


@frozen
class Post:
    """A guard's orders."""

    name: str
    squad: str
    route: tuple[Cell, ...]
    refuge: Cell


POSTS = (
    Post("ana", "red", ((20, 10), (8, 10), (11, 13), (20, 13)), refuge=(19, 2)),
    Post("bo", "red", ((16, 1), (7, 2), (8, 5), (17, 6)), refuge=(21, 1)),
    Post("cy", "red", ((8, 15), (17, 15), (21, 17), (8, 17)), refuge=(22, 3)),
    Post("di", "blue", ((30, 4), (25, 2), (24, 6), (27, 10)), refuge=(34, 18)),
    Post("ed", "blue", ((30, 17), (24, 17), (24, 13), (30, 12)), refuge=(36, 19)),
    Post("fay", "blue", ((35, 6), (38, 4), (35, 1), (32, 4), (35, 10)), refuge=(37, 17)),
)


class Level:
    def __init__(self, plan: str = PLAN) -> None:
        rows = plan.splitlines()
        self.width, self.height = len(rows[0]), len(rows)
        self._tiles = {(x, y): tile for y, row in enumerate(rows) for x, tile in enumerate(row)}
        self.opaque = frozenset(self.cells("#oB"))
        self.solid = frozenset(self.cells("#oB="))
        self.ferns = frozenset(self.cells("%"))
        self.floor = frozenset(self._tiles) - self.solid
        self.exit = Vec.centre(self.cells("E")[0])

    def cells(self, tiles: str) -> list[Cell]:
        return [cell for cell, tile in self._tiles.items() if tile in tiles]

    def sight(self, start: Vec, angle: float, reach: float) -> float:
        """How far light gets."""
        return _ray(self.opaque, start, angle, reach)

    def in_view(self, start: Vec, end: Vec) -> bool:
        return _is_clear(self.opaque, start, end)

    def walkable(self, start: Vec, end: Vec) -> bool:
        """Whether a person can go straight there without brushing a corner."""
        side = Vec.polar((end - start).angle + math.pi / 2, RADIUS * 0.9)
        return all(_is_clear(self.solid, start + s, end + s) for s in (side, side * -1))

    def slide(self, start: Vec, step: Vec) -> Vec:
        """Where a person's step ends: it glides along walls and round corners."""
        x, y = start + step.capped(RADIUS * 0.9)  # a longer step could end inside a wall
        for column in range(math.floor(x - RADIUS), math.floor(x + RADIUS) + 1):
            for row in range(math.floor(y - RADIUS), math.floor(y + RADIUS) + 1):
                if (column, row) in self.solid:
                    dx, dy = x - min(max(x, column), column + 1), y - min(max(y, row), row + 1)
                    if 0 < (gap := math.hypot(dx, dy)) < RADIUS:
                        x, y = x + dx * (RADIUS / gap - 1), y + dy * (RADIUS / gap - 1)
        return Vec(x, y)

    def landing(self, start: Vec, target: Vec, reach: float) -> Vec:
        """Where something comes down that is thrown at `target`."""
        way = target - start
        length = min(way.length, _ray(self.opaque, start, way.angle, reach) - RADIUS)
        while length > 0 and (start + Vec.polar(way.angle, length)).cell in self.solid:
            length -= RADIUS
        return start + Vec.polar(way.angle, max(length, 0))


def _is_clear(blocked: frozenset[Cell], start: Vec, end: Vec) -> bool:
    way = end - start
    return _ray(blocked, start, way.angle, way.length) >= way.length


def _ray(blocked: frozenset[Cell], start: Vec, angle: float, reach: float) -> float:
    """The distance to the first blocked cell, found by going from grid line to grid line."""
    dx, dy = math.cos(angle) or 1e-12, math.sin(angle) or 1e-12
    x, y = start.cell
    next_x, next_y = (x + (dx > 0) - start.x) / dx, (y + (dy > 0) - start.y) / dy
    travelled = 0.0
    while travelled < reach and (x, y) not in blocked:
        if next_x < next_y:
            travelled, next_x, x = next_x, next_x + abs(1 / dx), x + (1 if dx > 0 else -1)
        else:
            travelled, next_y, y = next_y, next_y + abs(1 / dy), y + (1 if dy > 0 else -1)
    return min(travelled, reach)
