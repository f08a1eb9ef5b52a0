"""The battle in a window, beside what each soldier does and what the squad believes."""

import os
from functools import lru_cache

import pygame
from pygame import Rect, Surface

from aikit import Brain
from aikit.debug import why_not
from examples.assault import ground
from examples.assault.game import DT, Game
from examples.assault.ground import Spot
from examples.assault.soldier import HEALTH, JAMMED, MAGAZINE, ORDERS, THREATS, Body, Soldier
from examples.heist.host import paint
from examples.heist.host.paint import Colour, meter, write

TILE, PANEL_WIDTH = 34, 330
WIDTH, HEIGHT = len(ground.MAP[0]) * TILE, len(ground.MAP) * TILE

GRASS, BOARDS, WALL, CRATE = (27, 41, 38), (46, 42, 52), (112, 118, 140), (140, 104, 62)
ROLE_COLOURS = {"suppress": paint.ICE, "flank": paint.GREEN}


def draw(screen: Surface, game: Game) -> None:
    screen.fill(paint.PANEL)
    _draw_ground(screen, game)
    for name, spot in game.squad[THREATS].items():
        colour = paint.mix(BOARDS, paint.GOLD, 0.3 + 0.7 * game.squad[THREATS].confidence(name))
        pygame.draw.circle(screen, colour, _pixel(spot), 0.58 * TILE, 2)
    for name, body in game.battle.enemies.items():
        _draw_body(screen, body, paint.RED, f"{name}, pinned" if body.pinned else name)
    for name, body in game.battle.soldiers.items():
        _draw_body(screen, body, _colour_of(game, name), name)
    _draw_panel(screen, game)
    caption = f"{game.world.time:.1f} s. {game.outcome or 'Space pauses'}."
    write(screen, caption, 22, paint.WHITE if game.outcome else paint.GREY, topleft=(12, 10))


def play(game: Game) -> None:
    screen, clock, is_paused = _open(), pygame.Clock(), False
    while True:
        for event in pygame.event.get():
            key = event.key if event.type == pygame.KEYDOWN else None
            if event.type == pygame.QUIT or key == pygame.K_ESCAPE:
                return pygame.display.quit()
            is_paused ^= key == pygame.K_SPACE
        if not is_paused and game.outcome is None:
            game.step()
        draw(screen, game)
        pygame.display.flip()
        clock.tick(1 / DT)


def photograph(game: Game, seconds: float, file: str) -> None:
    os.environ["SDL_VIDEODRIVER"] = "dummy"
    while game.outcome is None and game.world.time < seconds:
        game.step()
    draw(screen := _open(), game)
    with open(file, "wb") as opened:
        pygame.image.save(screen, opened, "png")


def _open() -> Surface:
    pygame.display.init()
    pygame.font.init()
    pygame.display.set_caption("Assault")
    return pygame.display.set_mode((WIDTH + PANEL_WIDTH, HEIGHT))


def _pixel(spot: Spot) -> tuple[float, float]:
    return (spot[0] + 0.5) * TILE, (spot[1] + 0.5) * TILE


def _colour_of(game: Game, name: str) -> Colour:
    return ROLE_COLOURS.get(game.squad[ORDERS].get(name, ""), paint.WHITE)


def _draw_ground(screen: Surface, game: Game) -> None:
    is_jammed = "door" in game.squad[JAMMED]
    for (x, y), tile in ground.TILES.items():
        area = Rect(x * TILE, y * TILE, TILE, TILE)
        floor = BOARDS if ground.is_indoors((x, y)) or tile in "swD" else GRASS
        screen.fill(WALL if tile == "#" else paint.dimmed(floor, 1 - (x + y) % 2 * 0.07), area)
        if tile == "s":
            screen.fill(WALL, area)
            screen.fill(paint.NIGHT, area.inflate(0, -24))
        elif tile in "wD":
            door = paint.RED if is_jammed else CRATE
            screen.fill(paint.ICE if tile == "w" else door, area.inflate(0, -24))
        elif tile in "ca":
            colour = CRATE if tile == "c" else paint.dimmed(paint.GOLD, 0.8)
            pygame.draw.rect(screen, colour, area.inflate(-6, -6), border_radius=4)
    for text, spot in [
        ("ammunition", (ground.AMMUNITION[0], ground.AMMUNITION[1] + 0.8)),
        ("window", (ground.WINDOW[0] + 1.5, ground.WINDOW[1] - 0.8)),
        ("jammed door" if is_jammed else "door", (ground.DOOR[0] + 1.5, ground.DOOR[1] + 0.8)),
    ]:
        write(screen, text, 18, paint.GREY, center=_pixel(spot))


def _draw_body(screen: Surface, body: Body, colour: Colour, label: str) -> None:
    x, y = _pixel(body.at)
    if body.shot:
        pygame.draw.aaline(screen, colour, (x, y), _pixel(body.shot))
        paint.shine(screen, (x, y), 0.9 * TILE, paint.dimmed(colour, 0.6))
    pygame.draw.aacircle(screen, colour if body.health else paint.DIM, (x, y), 0.3 * TILE)
    if body.health:
        write(screen, label, 18, paint.WHITE, midtop=(x, y + 0.6 * TILE))


def _draw_panel(screen: Surface, game: Game) -> None:
    left, right, top = WIDTH + 18, WIDTH + PANEL_WIDTH - 18, 16
    for brain in game.world.group("soldiers"):
        body, colour = brain.ctx.body, _colour_of(game, brain.name)
        role, *doing = brain.active[0].split("/")
        write(screen, f"{brain.name}: {role}", 26, colour, topleft=(left, top))
        write(screen, ", ".join(doing), 21, paint.WHITE, topleft=(left, top + 25))
        write(screen, f"clips: {body.clips}", 18, paint.GREY, topright=(right, top + 26))
        meter(screen, Rect(right - 60, top + 2, 60, 6), body.health / HEALTH, paint.RED)
        meter(screen, Rect(right - 60, top + 12, 60, 6), body.rounds / MAGAZINE, paint.GOLD)
        if doing:
            series = _plan_of(brain, brain.active[0], int(game.world.time))
            write(screen, series, 18, paint.GREY, right - left, topleft=(left, top + 48))
        top += 96
        pygame.draw.line(screen, paint.EDGE, (left, top - 10), (right, top - 10))
    write(screen, "The squad believes", 26, paint.GOLD, topleft=(left, top))
    threats = game.squad[THREATS]
    for name, (x, y) in threats.items():
        top += 28
        write(screen, f"the {name} is at {x:.0f}, {y:.0f}", 21, paint.WHITE, topleft=(left, top))
        meter(screen, Rect(right - 90, top + 4, 90, 7), threats.confidence(name), paint.GOLD)
    for way, finder in game.squad[JAMMED].items():
        top += 28
        write(screen, f"the {way} is jammed, says {finder}", 21, paint.WHITE, topleft=(left, top))


@lru_cache(maxsize=8)
def _plan_of(brain: Brain[Soldier], path: str, second: int) -> str:
    """His series, as `why_not` gives it for an idle action. It is asked once a second."""
    role, running, *_ = path.split("/")
    other = "fetch ammunition" if running == "reload" else "reload"
    tables = [each.condition for each in why_not(brain, f"{role}/{other}").verdicts]
    texts = [each.text for each in tables if each is not None]
    return next((each.removeprefix("its ") for each in texts if each.startswith("its plan")), "")
