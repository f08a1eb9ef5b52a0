"""The game as seen from above. Drawing reads the game, and never changes it."""

import math
from itertools import pairwise

import pygame
from pygame import Rect, Surface, draw

from aikit import Brain
from examples.heist.game import RIPPLE_TIME, THROW_REACH, Game
from examples.heist.geometry import Vec
from examples.heist.guard import LAST_KNOWN, Guard, doing
from examples.heist.host import paint, sprites
from examples.heist.host.paint import GOLD, ICE, NIGHT, RED, SQUADS, WHITE, Point, dimmed, shine
from examples.heist.level import Level
from examples.heist.things import Body, Ripple, Scene

RAYS = 24
_RIPPLES = {"coin": WHITE, "step": paint.GREY, "alarm": RED, "gold": GOLD, "hit": RED}


def cone(level: Level, body: Body, reach: float) -> list[Vec]:
    """The outline of what a guard sees."""

    def ray(angle: float) -> tuple[float, float]:
        return angle, level.sight(body.at, angle, reach)

    def between(a: tuple[float, float], b: tuple[float, float]) -> list[tuple[float, float]]:
        # More rays where the length jumps, so that a corner's shadow does not flicker.
        if abs(a[1] - b[1]) < 0.4 or b[0] - a[0] < 0.005:
            return [b]
        middle = ray((a[0] + b[0]) / 2)
        return between(a, middle) + between(middle, b)

    spread = min(body.spread, math.pi)
    rays = [ray(body.facing + spread * (2 * i / RAYS - 1)) for i in range(RAYS + 1)]
    rays[1:] = [each for a, b in pairwise(rays) for each in between(a, b)]
    return [body.at, *(body.at + Vec.polar(*each) for each in rays)]


class Stage:
    """Draws into `screen`, at the scale that fills its width."""

    def __init__(self, screen: Surface, level: Level, scenery: tuple[Surface, Surface]) -> None:
        self.screen, self.tile = screen, screen.width // level.width
        self._floor, self._standing = (
            pygame.transform.smoothscale(layer, screen.size) for layer in scenery
        )
        self._standing.set_alpha(255, pygame.RLEACCEL)

    def pixel(self, at: Vec) -> Point:
        return at.x * self.tile, at.y * self.tile

    def place(self, pointer: tuple[int, int]) -> Vec:
        """The point of the level under a pixel of the window."""
        return (Vec(*pointer) - Vec(*self.screen.get_abs_offset())) * (1 / self.tile)

    def draw(self, game: Game) -> None:
        scene, time = game.scene, game.world.time
        self.screen.blit(self._floor, (0, 0))
        for brain in game.guards.values():
            self._cone(game.level, brain)
        self.screen.blit(self._standing, (0, 0))
        self._loot(game, time)
        for name, squad in game.squads.items():
            if (spot := squad[LAST_KNOWN]) is not None and squad.age(LAST_KNOWN) > 0.2:
                self._last_known(spot, SQUADS[name])
        for brain in game.guards.values():
            self._guard(game.level, brain)
        self._thief(scene, hidden=scene.thief.at.cell in game.level.ferns)
        self._missiles(scene)
        for ripple in scene.ripples:
            self._ripple(ripple)
        for brain in game.guards.values():
            self._sign(brain, time)

    def draw_aim(self, game: Game, pointer: tuple[int, int]) -> None:
        """A dotted line to where a throw would land."""
        start = game.scene.thief.at
        way = game.level.landing(start, self.place(pointer), THROW_REACH) - start
        for dot in range(2, round(2 * way.length)):
            at = start + Vec.polar(way.angle, dot / 2)
            draw.aacircle(self.screen, paint.DIM, self.pixel(at), 2)
        draw.aacircle(self.screen, paint.GREY, self.pixel(start + way), 0.2 * self.tile, 1)

    def _put(self, image: Surface, at: Vec) -> None:
        self.screen.blit(image, image.get_rect(center=self.pixel(at)))

    def _icon(self, name: str, at: Vec, size: float) -> None:
        self._put(sprites.icon(name, round(size * self.tile)), at)

    def _shine(self, at: Vec, radius: float, colour: paint.Colour) -> None:
        shine(self.screen, self.pixel(at), radius * self.tile, colour)

    def _cone(self, level: Level, brain: Brain[Guard]) -> None:
        body = brain.ctx.body
        # The file may ask for any sight at all, and the picture of its light must stay small.
        reach = min(body.sight, level.height)
        if body.dazzled or not (reach > 0.1 and body.spread > 0):
            return
        points = [self.pixel(point) for point in cone(level, body, reach)]
        across, down = zip(*points, strict=True)
        left, top = int(min(across)), int(min(down))
        beam = Surface((int(max(across)) - left + 2, int(max(down)) - top + 2))
        outline = [(x - left, y - top) for x, y in points]
        draw.polygon(beam, (205, 205, 205), outline)
        draw.aalines(beam, (255, 255, 255), True, outline)
        colour = dimmed(paint.mood(brain)[0], 0.8)
        light = paint.glow(round(reach * self.tile) + 3, colour, 0.27)
        beam.blit(light, light.get_rect(center=outline[0]), special_flags=pygame.BLEND_RGB_MULT)
        self.screen.blit(beam, (left, top), special_flags=pygame.BLEND_RGB_ADD)

    def _loot(self, game: Game, time: float) -> None:
        scene, bob = game.scene, Vec(0, 0.06 * math.sin(3 * time))
        for at in scene.gold:
            self._shine(at, 1.1, dimmed(GOLD, 0.4))
            self._icon("gold", at + bob, 0.65)
        for at in scene.coins:
            self._icon("coin", at, 0.35)
        if scene.diamond is None:
            pulse = time % 1
            colour, radius = dimmed(paint.GREEN, 1 - 0.7 * pulse), (0.7 + pulse) * self.tile
            draw.aacircle(self.screen, colour, self.pixel(game.level.exit), radius, 2)
            return
        self._shine(scene.diamond, 2.2, dimmed(ICE, 0.55))
        self._icon("diamond", scene.diamond + bob, 0.9)
        if scene.cracked:
            self._meter(scene.diamond + Vec(0, -1), scene.cracked, ICE)

    def _meter(self, at: Vec, share: float, colour: paint.Colour) -> None:
        area = Rect(0, 0, self.tile, 5).move_to(center=self.pixel(at))
        paint.meter(self.screen, area, share, colour)

    def _last_known(self, at: Vec, colour: paint.Colour) -> None:
        draw.aacircle(self.screen, colour, self.pixel(at), 0.36 * self.tile, 1)
        for quarter in range(4):
            ends = [self.pixel(at + Vec.polar(quarter * math.pi / 2, far)) for far in (0.2, 0.55)]
            draw.line(self.screen, colour, ends[0], ends[1], 2)

    def _guard(self, level: Level, brain: Brain[Guard]) -> None:
        body = brain.ctx.body
        if doing(brain) == "Attack":
            end = body.at + Vec.polar(body.facing, level.sight(body.at, body.facing, 9))
            draw.aaline(self.screen, (255, 120, 120), self.pixel(body.at), self.pixel(end), 2)
            self._shine(end, 0.4, RED)
        uniform = SQUADS[brain.ctx.post.squad]
        self._put(sprites.person(body, uniform, round(1.5 * self.tile)), body.at)

    def _thief(self, scene: Scene, *, hidden: bool) -> None:
        thief = scene.thief
        if not hidden:
            self._shine(thief.at, 1.7, dimmed(paint.GREEN, 0.3))
        image = sprites.person(thief, None, round(1.5 * self.tile))
        if hidden or int(thief.reeling * 12) % 2:
            image = image.copy()
            image.set_alpha(130)
        self._put(image, thief.at)
        if not thief.walked:
            paint.write(self.screen, "YOU", 22, WHITE, center=self.pixel(thief.at - Vec(0, 0.9)))
        if scene.diamond is None:
            self._icon("diamond", thief.at + Vec.polar(thief.facing, -0.36), 0.5)

    def _missiles(self, scene: Scene) -> None:
        for thrown in scene.thrown:
            ground = thrown.start + (thrown.end - thrown.start) * thrown.progress
            height = math.sin(math.pi * thrown.progress)
            draw.aacircle(self.screen, NIGHT, self.pixel(ground), 0.1 * self.tile)
            self._icon(thrown.item.value, ground - Vec(0, height), 0.45)
        for dart in scene.darts:
            tail = dart.at - Vec.polar(dart.angle, 0.6)
            self._shine(dart.at, 0.8, dimmed(GOLD, 0.8))
            draw.aaline(self.screen, WHITE, self.pixel(tail), self.pixel(dart.at), 3)

    def _ripple(self, ripple: Ripple) -> None:
        share = ripple.age / RIPPLE_TIME
        if ripple.kind == "flash":
            self._shine(ripple.at, 5.5, dimmed((235, 220, 255), round(1 - share, 1)))
            return
        # Faded by mixing with the floor's usual shade, which is far cheaper than a blend.
        colour = paint.mix(_RIPPLES.get(ripple.kind, WHITE), (52, 56, 80), share)
        for lag in (1.0, 0.7):
            radius = lag * ripple.reach * (1 - (1 - share) ** 2) * self.tile
            draw.aacircle(self.screen, colour, self.pixel(ripple.at), radius, 1)

    def _sign(self, brain: Brain[Guard], time: float) -> None:
        body, (colour, sign) = brain.ctx.body, paint.mood(brain)
        if body.dazzled:
            for star in range(3):
                orbit = Vec.polar(5 * time + star * math.tau / 3, 0.5)
                self._icon("flash", body.at + orbit, 0.4)
        elif sign:
            middle = self.pixel(body.at - Vec(0, 0.95))
            draw.aacircle(self.screen, NIGHT, middle, 0.36 * self.tile)
            draw.aacircle(self.screen, colour, middle, 0.3 * self.tile)
            paint.write(self.screen, sign, round(0.7 * self.tile), NIGHT, center=middle)
        if 0 < body.suspicion < 1 and sign != "!":
            self._meter(body.at + Vec(0, 0.75), body.suspicion, paint.AMBER)
