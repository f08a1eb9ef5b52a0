"""The museum at night. It is painted once, large, and scaled down for smooth edges."""

import math
from itertools import product
from random import Random

import pygame
from pygame import Rect, Surface, draw

from examples.heist.geometry import Cell, Vec
from examples.heist.host.paint import GREEN, NIGHT, Colour, dimmed, mix, shine, write
from examples.heist.level import Level

T = 64  # pixels in a tile

# Floors, each painted over those before it: its pattern, its colour and its tiles.
_FLOORS: list[tuple[str, Colour, tuple[int, int, int, int]]] = [
    ("marble", (62, 68, 96), (0, 0, 40, 21)),
    ("lawn", (34, 72, 62), (0, 0, 6, 21)),
    ("boards", (92, 64, 60), (7, 1, 11, 6)),
    ("boards", (80, 64, 66), (7, 15, 11, 5)),
    ("marble", (92, 80, 70), (24, 1, 7, 7)),
    ("boards", (70, 56, 66), (24, 14, 7, 6)),
    ("marble", (44, 74, 94), (32, 1, 7, 7)),
    ("marble", (88, 50, 62), (19, 1, 4, 4)),
    ("marble", (46, 60, 110), (32, 15, 7, 5)),
    ("carpet", (110, 40, 58), (7, 10, 16, 2)),
]
_SIGNS = {
    "GALLERY": (12.5, 1.9),
    "RED GUARDS": (21, 4.3),
    "ANTIQUITIES": (27.5, 6.9),
    "VAULT": (35.5, 6.9),
    "GREAT HALL": (15.5, 11),
    "SCULPTURE": (12.5, 19.4),
    "LIBRARY": (27.5, 16.9),
    "BLUE GUARDS": (35.5, 16.2),
}
_LAMPS = [(12.5, 4), (11, 11), (19, 11), (12.5, 17.5), (27.5, 3.5), (29, 11), (27.5, 17), (21, 2)]
_LAMPS += [(35.5, 11), (35.5, 17), (20.5, 17.5)]
_DYES = [(60, 120, 150), (150, 70, 80), (80, 130, 90), (110, 80, 150)]
WALL, WALL_EDGE, WALL_FACE = (74, 82, 120), (122, 134, 180), (38, 42, 68)


def paint(level: Level) -> tuple[Surface, Surface]:
    """What lies under the guards' light, and what stands over it."""
    size, dice = (level.width * T, level.height * T), Random(7)
    floor, standing = Surface(size), Surface(size, pygame.SRCALPHA)
    for pattern, colour, (x, y, width, height) in _FLOORS:
        for cell in product(range(x, x + width), range(y, y + height)):
            _tile(floor, cell, pattern, colour, dice)
        if pattern == "carpet":
            border = Rect(x * T, y * T, width * T, height * T).inflate(-16, -16)
            draw.rect(floor, (170, 122, 70), border, 3)
    for text, (across, down) in _SIGNS.items():
        sign = pygame.Font(None, 34).render(" ".join(text), True, (255, 255, 255))
        sign.set_alpha(60)
        floor.blit(sign, sign.get_rect(center=(across * T, down * T)))
    floor.blit(_light(level), (0, 0), special_flags=pygame.BLEND_RGB_MULT)
    _exit(floor, level.exit)
    walls = set(level.cells("#"))
    masonry = set(product(range(-1, level.width + 1), range(-1, level.height + 1)))
    masonry -= level.floor | (level.solid - walls)
    for cell in sorted(walls):
        _wall(standing, cell, masonry, dice)
    props = {"o": _column, "B": _bookcase, "=": _case, "%": _fern, "*": _plinth}
    for tiles, prop in props.items():
        for cell in level.cells(tiles):
            prop(floor if tiles in "*%" else standing, _area(cell), dice)
    return floor, standing


def _area(cell: Cell) -> Rect:
    return Rect(cell[0] * T, cell[1] * T, T, T)


def _tile(image: Surface, cell: Cell, pattern: str, colour: Colour, dice: Random) -> None:
    area = _area(cell)
    if pattern == "marble":
        image.fill(dimmed(colour, (1.0, 0.87)[sum(cell) % 2] - dice.random() * 0.04), area)
        draw.rect(image, dimmed(colour, 0.76), area, 1)
    elif pattern == "boards":
        for row in range(4):
            plank = Rect(area.x, area.y + row * T // 4, T, T // 4)
            joint = (cell[0] + row) % 2 == 0
            shade = Random(f"{(cell[0] + row) // 2} {plank.y}").uniform(0.84, 1)
            image.fill(dimmed(colour, 0.68), plank)
            image.fill(dimmed(colour, shade), (plank.x + 2 * joint, plank.y + 1, T - 2 * joint, 15))
    else:
        image.fill(colour, area)
        for _ in range(9 if pattern == "lawn" else 0):
            x, y = area.x + dice.randrange(T), area.y + dice.randrange(8, T)
            blade = mix(colour, (90, 160, 110), dice.uniform(0.1, 0.35))
            draw.line(image, blade, (x, y), (x + dice.randint(-3, 3), y - 8), 2)


def _light(level: Level) -> Surface:
    """Moonlight, lamps, and the soft shadows of all that stands."""
    small = 8
    light = Surface((level.width * small, level.height * small))
    light.fill((150, 156, 190))
    for x, y in _LAMPS:
        shine(light, (x * small, y * small), 6 * small, (105, 92, 50))
    shine(light, (35.5 * small, 3.5 * small), 5 * small, (90, 99, 65))
    for x, y in level.solid:
        light.fill((62, 62, 92), (x * small, y * small, small + 2, small + 3))
    light = pygame.transform.gaussian_blur(light, 2)
    return pygame.transform.smoothscale(light, (level.width * T, level.height * T))


def _exit(image: Surface, at: Vec) -> None:
    middle = at.x * T, at.y * T
    shine(image, middle, 2 * T, dimmed(GREEN, 0.3))
    draw.circle(image, NIGHT, middle, 0.62 * T)
    draw.circle(image, GREEN, middle, 0.62 * T, 5)
    for rung in (-18, 0, 18):
        draw.rect(image, dimmed(GREEN, 0.5), (middle[0] - 18, middle[1] + rung - 3, 36, 6))
    write(image, "EXIT", 40, GREEN, center=(middle[0], middle[1] + T))


def _wall(image: Surface, cell: Cell, walls: set[Cell], dice: Random) -> None:
    (x, y), area = cell, _area(cell)
    image.fill(WALL, area)
    top = area.copy()
    if (x, y + 1) not in walls:
        top.height -= 22
        face = Rect(top.bottomleft, (T, 22))
        image.fill(WALL_FACE, face)
        if x > 6 and x % 2 and (x - 1, y) in walls:
            frame = face.inflate(-dice.randrange(18, 34, 2), -6)
            image.fill((176, 140, 76), frame)
            canvas = dice.choice(_DYES)
            image.fill(canvas, frame.inflate(-6, -6))
    edges = {
        (x, y - 1): (top.topleft, (T, 3)),
        (x, y + 1): ((top.left, top.bottom - 3), (T, 3)),
        (x - 1, y): (top.topleft, (3, top.height)),
        (x + 1, y): ((top.right - 3, top.top), (3, top.height)),
    }
    for neighbour, edge in edges.items():
        if neighbour not in walls:
            image.fill(WALL_EDGE, edge)


def _column(image: Surface, area: Rect, dice: Random) -> None:
    draw.rect(image, WALL_FACE, area, border_radius=8)
    draw.rect(image, WALL, (*area.topleft, T, T - 10), border_radius=8)
    middle = Vec(area.centerx, area.centery - 6)
    draw.circle(image, WALL_FACE, (middle.x + 2, middle.y + 4), 23)
    for flute in range(12):
        x, y = middle + Vec.polar(flute * math.tau / 12, 17)
        draw.circle(image, (134, 144, 184), (x, y), 6)
    draw.circle(image, (168, 178, 212), (middle.x, middle.y), 16)
    draw.circle(image, (134, 144, 184), (middle.x, middle.y), 10, 2)


def _bookcase(image: Surface, area: Rect, dice: Random) -> None:
    image.fill((44, 28, 30), area)
    image.fill((124, 84, 62), (*area.topleft, T, 16))
    for shelf in (area.y + 38, area.y + 61):
        image.fill((104, 70, 54), (area.x, shelf, T, 3))
        for x in range(area.x + 1, area.right, 8):
            height = dice.randint(12, 18)
            image.fill(dice.choice(_DYES), (x, shelf - height, 6, height))


def _case(image: Surface, area: Rect, dice: Random) -> None:
    glass = area.inflate(-4, -10)
    draw.rect(image, (70, 130, 160, 110), glass, border_radius=5)
    draw.rect(image, (140, 196, 220), glass, 3, border_radius=5)
    relic = dice.choice([(206, 130, 90), (120, 190, 160), (200, 190, 170)])
    draw.ellipse(image, relic, (area.centerx - 10, area.centery - 7, 20, 21))
    draw.rect(image, relic, (area.centerx - 5, area.centery - 14, 10, 10))
    draw.line(image, (200, 230, 245), glass.move(8, 20).topleft, glass.move(20, 8).topleft, 2)


def _fern(image: Surface, area: Rect, dice: Random) -> None:
    middle = Vec(*area.center)
    draw.circle(image, (12, 26, 30), area.move(3, 5).center, 0.5 * T)
    for length, colour in ((38, (26, 84, 66)), (29, (42, 122, 82)), (18, (78, 164, 102))):
        for leaf in range(9):
            angle = leaf * 0.7 + length + dice.uniform(-0.15, 0.15)
            outline = ((0.0, 0.0), (-0.36, 0.62), (0.0, 1.0), (0.36, 0.62))
            points = [middle + Vec.polar(angle + turn, length * far) for turn, far in outline]
            draw.polygon(image, colour, [(p.x, p.y) for p in points])


def _plinth(image: Surface, area: Rect, dice: Random) -> None:
    draw.circle(image, (190, 150, 80), area.center, 1.15 * T, 3)
    draw.circle(image, (26, 34, 58), area.center, 0.6 * T)
    draw.circle(image, (120, 170, 200), area.center, 0.6 * T, 4)
