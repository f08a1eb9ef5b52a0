"""People and small things, drawn from shapes at a large size and scaled down."""

import math
from functools import lru_cache

import pygame
from pygame import Surface, draw

from examples.heist.geometry import Vec
from examples.heist.host.paint import GOLD, GREEN, ICE, NIGHT, RED, WHITE, Colour, dimmed, mix
from examples.heist.things import Person

SIZE = 128
TURNS, STEPS = 48, 8  # pictures in a full turn, and in a pair of steps
SKIN = (238, 196, 160)


def person(who: Person, uniform: Colour | None, size: int) -> Surface:
    """A guard, or with no uniform, the thief."""
    turn = round(who.facing / math.tau * TURNS) % TURNS
    return _posed(uniform, size, turn, int(who.walked / 1.6 * STEPS) % STEPS)


@lru_cache(maxsize=2048)
def _posed(uniform: Colour | None, size: int, turn: int, step: int) -> Surface:
    turned = pygame.transform.rotate(_facing_right(uniform, step), -360 * turn / TURNS)
    return pygame.transform.smoothscale_by(turned, size / SIZE)


@lru_cache
def _facing_right(uniform: Colour | None, step: int) -> Surface:
    image = Surface((SIZE, SIZE), pygame.SRCALPHA)
    stride = 17 * math.sin(step / STEPS * math.tau)
    for y, ahead in ((43, stride), (69, -stride)):
        draw.rect(image, NIGHT, (52 + ahead, y, 30, 16), border_radius=8)
    if uniform is None:
        draw.circle(image, NIGHT, (34, 64), 23)
        draw.circle(image, (190, 150, 96), (34, 64), 19)
        for y, ahead in ((32, -stride), (96, stride)):
            draw.circle(image, GREEN, (70 + ahead, y), 8)
        draw.ellipse(image, NIGHT, (38, 22, 50, 84))
        draw.ellipse(image, WHITE, (42, 26, 42, 76))
        for y in (35, 49, 73, 87):
            draw.rect(image, NIGHT, (42, y, 42, 6))
        draw.circle(image, NIGHT, (68, 64), 22)
        draw.circle(image, SKIN, (73, 64), 15)
        draw.circle(image, dimmed(GREEN, 0.8), (65, 64), 18)
        draw.circle(image, mix(GREEN, WHITE, 0.5), (61, 64), 7)
        return image
    draw.line(image, dimmed(uniform, 0.8), (64, 92), (94, 78), 15)
    draw.circle(image, SKIN, (96, 76), 8)
    draw.rect(image, (250, 244, 210), (98, 69, 17, 11), border_radius=3)
    draw.circle(image, SKIN, (68 - stride, 30), 8)
    draw.ellipse(image, NIGHT, (36, 20, 52, 88))
    draw.ellipse(image, uniform, (40, 24, 44, 80))
    draw.ellipse(image, NIGHT, (56, 46, 40, 36))
    draw.circle(image, NIGHT, (63, 64), 23)
    draw.circle(image, mix(uniform, WHITE, 0.3), (63, 64), 19)
    draw.circle(image, GOLD, (74, 64), 5)
    return image


@lru_cache
def icon(name: str, size: int, lit: bool = True) -> Surface:
    image = Surface((SIZE, SIZE), pygame.SRCALPHA)
    if name == "diamond":
        draw.polygon(image, ICE, [(32, 18), (96, 18), (124, 52), (64, 120), (4, 52)])
        draw.polygon(image, WHITE, [(64, 18), (90, 52), (38, 52)])
        draw.polygon(image, (70, 170, 230), [(90, 52), (124, 52), (64, 120)])
        draw.polygon(image, (200, 246, 255), [(4, 52), (38, 52), (64, 120)])
    elif name == "gold":
        for x, y in ((2, 66), (66, 66), (34, 26)):
            bar = [(x + 10, y), (x + 50, y), (x + 60, y + 38), (x, y + 38)]
            draw.polygon(image, GOLD, bar)
            draw.rect(image, (255, 244, 190), (x + 12, y + 2, 36, 10))
    elif name == "heart":
        for x in (38, 90):
            draw.circle(image, RED, (x, 44), 31)
        draw.polygon(image, RED, [(13, 63), (64, 44), (115, 63), (64, 118)])
    elif name == "coin":
        draw.circle(image, (226, 232, 244), (64, 64), 52)
        draw.circle(image, (140, 150, 176), (64, 64), 36, 8)
    else:
        spikes = [Vec.polar(k * math.tau / 16, 22 if k % 2 else 62) for k in range(16)]
        draw.polygon(image, (210, 186, 255), [(64 + tip.x, 64 + tip.y) for tip in spikes])
    if not lit:
        image = pygame.transform.grayscale(image)
        image.fill((80, 86, 110, 255), special_flags=pygame.BLEND_RGBA_MULT)
    return pygame.transform.smoothscale(image, (size, size))
