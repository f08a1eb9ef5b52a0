"""Drawing the game on a tcod console, and playing it in a window."""

from pathlib import Path

import matplotlib
import numpy as np
import tcod.console
import tcod.context
import tcod.event
import tcod.tileset
from PIL import Image, ImageDraw, ImageFont
from tcod.event import KeySym

from aikit.saves import SaveError
from examples.dungeon import level
from examples.dungeon.game import KEYS, STAIRS, Game
from examples.dungeon.things import ITEMS

TILE, PANEL, MESSAGES = (14, 26), 26, 5
WIDTH, HEIGHT = level.WIDTH + PANEL, level.HEIGHT + MESSAGES + 3
HELP = "arrows, numpad, hjklyubn: move  .: wait  s, c: scrolls  F5: save  F9: load"

WHITE, GREY, DIM, GOLD = (235, 235, 235), (150, 150, 160), (70, 70, 90), (240, 200, 90)
LIT_WALL, LIT_FLOOR, DARK_WALL, MARKED = (105, 90, 70), (34, 30, 26), (36, 36, 52), (150, 30, 30)
COLOURS = {"hero": WHITE, "orc": (110, 200, 90), "archer": (240, 150, 70)}
COLOURS |= {"shaman": (210, 120, 240), "bat": (120, 180, 240)}

_SIGNS = {item: sign for sign, item in ITEMS.items()}
_KEYS = {KeySym(ord(key)): key for key in KEYS}
_KEYS |= {KeySym.LEFT: "h", KeySym.DOWN: "j", KeySym.UP: "k", KeySym.RIGHT: "l"}
_KEYS |= {KeySym[f"KP_{digit}"]: key for digit, key in enumerate("bjnh.lyku", 1)}


def draw(game: Game) -> tcod.console.Console:
    console, dungeon = tcod.console.Console(WIDTH, HEIGHT, order="F"), game.dungeon
    signs = {spot: _SIGNS[item] for spot, item in dungeon.items} | {STAIRS: ">"}
    signs |= {door: "+" if door in dungeon.shut_doors else "'" for door in level.spots_of("+")}
    for spot in dungeon.explored:
        is_lit = dungeon.is_in_view(spot)
        if not level.is_floor(spot):
            console.rgb[spot] = ord("#"), GREY if is_lit else DIM, LIT_WALL if is_lit else DARK_WALL
        else:
            colour = GOLD if spot in signs else GREY if is_lit else DIM
            console.rgb[spot] = (
                ord(signs.get(spot, ".")),
                colour,
                LIT_FLOOR if is_lit else (0, 0, 0),
            )
    for body in [dungeon.hero, *dungeon.monsters.values()]:
        if body.aim:
            console.bg[body.aim] = MARKED
        if dungeon.is_in_view(body.at):
            console.print(*body.at, text=body.breed.sign, fg=COLOURS[body.kind])
    _draw_panel(console, game)
    for row, message in enumerate(dungeon.messages[-MESSAGES:], level.HEIGHT + 1):
        console.print(1, row, text=message, fg=WHITE)
    console.print(1, HEIGHT - 1, text=HELP, fg=GREY)
    return console


def _draw_panel(console: tcod.console.Console, game: Game) -> None:
    """Show the hero's means, and what each monster in view has in mind."""
    dungeon = game.dungeon
    lines = [
        (f"Round {game.world.ticks}", GREY),
        (f"Health {dungeon.hero.health}/{dungeon.hero.breed.health}", WHITE),
        *((f"Scroll to {scroll}", GOLD) for scroll in dungeon.scrolls),
        ("", GREY),
    ]
    for brain in game.world:
        if brain.ctx.sees_hero:
            body, path = brain.ctx.body, brain.active[0].removeprefix("up/").removeprefix("brawl/")
            lines.append((f"{body.kind:7}{body.health} {path.split('/')[0]}", COLOURS[body.kind]))
    for row, (text, colour) in enumerate(lines[: level.HEIGHT], 1):
        console.print(level.WIDTH + 2, row, text=text, fg=colour)


def _tiles() -> tcod.tileset.Tileset:
    """python-tcod comes with no font, so this borrows one that matplotlib installs."""
    file = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSansMono.ttf")
    font, tiles = ImageFont.truetype(file, 22), tcod.tileset.Tileset(*TILE)
    # Pillow draws the letters, since tcod's own loader makes them half as large as their tiles.
    for code in range(32, 127):
        tile = Image.new("RGBA", TILE, (255, 255, 255, 0))
        ImageDraw.Draw(tile).text((0, 0), chr(code), fill="white", font=font)
        tiles[code] = np.asarray(tile)
    return tiles


def photograph(game: Game, file: str) -> None:
    Image.fromarray(_tiles().render(draw(game))).save(file, "PNG")


def play(game: Game, save_file: str) -> Game:
    """Play until the window is closed, and return the game as it then is."""
    with tcod.context.new(columns=WIDTH, rows=HEIGHT, tileset=_tiles(), title="Dungeon") as window:
        while True:
            window.present(draw(game), keep_aspect=True)
            for event in tcod.event.wait():
                key = event.sym if isinstance(event, tcod.event.KeyDown) else None
                if key == KeySym.ESCAPE or isinstance(event, tcod.event.Quit):
                    return game
                if key in _KEYS:
                    game.press(_KEYS[key])
                elif key in (KeySym.F5, KeySym.F9):
                    game = _save_or_load(game, save_file, saves=key == KeySym.F5)


def _save_or_load(game: Game, file: str, *, saves: bool) -> Game:
    try:
        if saves:
            game.save(file)
        else:
            game = Game.load(file)
        game.say(f"{'Saved to' if saves else 'Loaded'} {file}.")
    except (OSError, SaveError) as error:
        game.say(f"That failed: {error}")
    return game
