"""Colours, text, glows and cards."""

from functools import lru_cache

import pygame
from pygame import Rect, Surface

from aikit import Brain
from examples.heist.guard import Guard, doing

Colour = tuple[int, int, int]
Point = tuple[float, float]

NIGHT, PANEL, EDGE = (9, 11, 20), (18, 22, 37), (47, 55, 82)
WHITE, GREY, DIM = (236, 240, 250), (160, 170, 196), (98, 108, 138)
GOLD, ICE, GREEN = (255, 205, 84), (140, 232, 255), (104, 232, 160)
AMBER, RED, VIOLET = (255, 166, 60), (255, 84, 92), (186, 150, 255)
TORCH = (235, 225, 170)
SQUADS = {"red": (226, 84, 84), "blue": (84, 146, 250)}

# For each state, the colour of the guard's cone and the sign over its head.
_MOODS = {
    **dict.fromkeys(("Stare", "Approach", "LookAround"), (AMBER, "?")),
    **dict.fromkeys(("Chase", "Circle", "Attack"), (RED, "!")),
    "Search": (AMBER, "?!"),
    "Flee": (VIOLET, "!!"),
}


def mood(brain: Brain[Guard]) -> tuple[Colour, str]:
    return _MOODS.get(doing(brain), (TORCH, ""))


def mix(one: Colour, other: Colour, share: float) -> Colour:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(one, other, strict=True))
    return red, green, blue


def dimmed(colour: Colour, share: float) -> Colour:
    return mix((0, 0, 0), colour, share)


@lru_cache
def font(size: int) -> pygame.Font:
    return pygame.Font(None, size)  # the one that comes with pygame


@lru_cache(maxsize=512)
def lettering(text: str, size: int, colour: Colour, width: int = 0) -> Surface:
    """Wrapped, if `width` is given."""
    # Small sizes are spaced unevenly, so the letters are set large and scaled down.
    large = font(3 * size).render(text.replace("\0", " "), True, colour, None, 3 * width)
    return pygame.transform.smoothscale_by(large, 1 / 3)


def write(
    screen: Surface, text: str, size: int, colour: Colour, width: int = 0, **anchor: Point
) -> Rect:
    image = lettering(text, size, colour, width)
    return screen.blit(image, image.get_rect(**anchor))


@lru_cache(maxsize=128)
def glow(radius: int, colour: Colour, rim: float = 0.0) -> Surface:
    """Light to add, which fades from the middle to `rim` of its strength."""
    image = Surface((2 * radius, 2 * radius))
    for ring in range(radius, 0, -1):
        strength = rim + (1 - rim) * (1 - ring / radius) ** 1.7
        pygame.draw.circle(image, dimmed(colour, strength), (radius, radius), ring)
    return image


def shine(screen: Surface, at: Point, radius: float, colour: Colour) -> None:
    image = glow(round(radius), colour)
    screen.blit(image, image.get_rect(center=at), special_flags=pygame.BLEND_RGB_ADD)


def card(screen: Surface, area: Rect, edge: Colour = EDGE) -> None:
    image = Surface(area.size, pygame.SRCALPHA)
    pygame.draw.rect(image, (*PANEL, 238), image.get_rect(), border_radius=10)
    pygame.draw.rect(image, edge, image.get_rect(), 1, border_radius=10)
    screen.blit(image, area)


def meter(screen: Surface, area: Rect, share: float, colour: Colour) -> None:
    pygame.draw.rect(screen, EDGE, area, border_radius=2)
    filled = Rect(area.topleft, (round(area.width * max(0, min(1, share))), area.height))
    if filled.width:
        pygame.draw.rect(screen, colour, filled, border_radius=2)
