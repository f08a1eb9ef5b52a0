"""What the player is told: supplies, the goal, the keys, and how it ended."""

from pygame import Rect, Surface, draw

from examples.heist.game import Game
from examples.heist.guard import LAST_KNOWN, SEEN
from examples.heist.host.paint import (
    AMBER,
    DIM,
    EDGE,
    GOLD,
    GREEN,
    GREY,
    ICE,
    PANEL,
    RED,
    SQUADS,
    WHITE,
    Colour,
    card,
    lettering,
    write,
)
from examples.heist.host.sprites import icon
from examples.heist.things import COINS, FLASHES, HEALTH, Outcome

BAR = 48
_KEYS = [
    ("WASD or arrows", "sneak"),
    ("Shift", "run, loudly"),
    ("Left click or Space", "throw a coin, to lure guards"),
    ("Right click or F", "throw a flash, to rout them"),
    ("Tab", "see what the guards think"),
    ("F5  /  F9  /  F2", "save  /  load  /  write a replay"),
    ("P  /  R  /  Esc", "pause  /  restart  /  quit"),
]


def status_bar(screen: Surface, game: Game) -> None:
    scene, thief, middle = game.scene, game.scene.thief, BAR // 2
    screen.fill(PANEL, (0, 0, screen.width, BAR))
    x = 18
    for name, have, most in (
        ("heart", thief.health, HEALTH),
        ("coin", thief.coins, COINS),
        ("flash", thief.flashes, FLASHES),
        ("gold", thief.gold, thief.gold + len(scene.gold)),
    ):
        for index in range(most):
            x = screen.blit(icon(name, 20, index < have), (x, middle - 10)).right + 3
        x += 16
    goal, colour = ("Steal the diamond", ICE) if scene.diamond else ("Get to the exit!", GREEN)
    write(screen, goal, 30, colour, center=(screen.width / 2, middle))
    for x, (name, squad) in zip((830, 965), game.squads.items(), strict=True):
        draw.aacircle(screen, SQUADS[name], (x, middle), 6)
        alarm = ("HUNTING", RED) if squad[SEEN] else ("WARY", AMBER) if squad[LAST_KNOWN] else None
        text, colour = alarm or ("UNAWARE", DIM)
        write(screen, text, 22, colour, midleft=(x + 14, middle + 1))
    write(screen, _clock(game), 28, WHITE, midleft=(1110, middle + 1))
    write(screen, "P: keys", 20, DIM, midright=(screen.width - 18, middle + 1))


def briefing(screen: Surface) -> None:
    area = _dialog(screen, (600, 392), "H E I S T", ICE)
    text = "Crack the diamond's case in the vault, and get back to the exit."
    write(screen, text, 24, WHITE, center=(area.centerx, area.y + 96))
    text = "Keep out of the light. Ferns hide you. Gold is a bonus."
    write(screen, text, 22, GREY, center=(area.centerx, area.y + 122))
    for row, (key, meaning) in enumerate(_KEYS):
        y = area.y + 164 + 25 * row
        write(screen, key, 22, GOLD, midright=(area.centerx - 46, y))
        write(screen, meaning, 22, GREY, midleft=(area.centerx - 26, y))
    write(screen, "Move to play", 24, GREEN, center=(area.centerx, area.bottom - 32))


def ending(screen: Surface, game: Game) -> None:
    scene = game.scene
    won, gold = scene.outcome is Outcome.ESCAPED, scene.thief.gold
    area = _dialog(screen, (560, 180), *(("ESCAPED", GREEN) if won else ("CAUGHT", RED)))
    haul = f"The diamond and {gold} of {gold + len(scene.gold)} gold, in {_clock(game)}"
    haul += ". Now try it unseen." if scene.spotted else ", like a ghost."
    text = haul if won else "Darts fly straight: step aside, or break the line of sight."
    write(screen, text, 24, WHITE, center=(area.centerx, area.y + 102))
    text = "R: play again      F9: quick-load      F2: write a replay"
    write(screen, text, 22, GREY, center=(area.centerx, area.bottom - 34))


def notice(screen: Surface, text: str) -> None:
    image = lettering(text, 24, WHITE, screen.width - 120)
    image = image.subsurface(image.get_bounding_rect())
    area = image.get_rect(midbottom=(screen.width // 2, screen.height - 22))
    card(screen, area.inflate(32, 20))
    screen.blit(image, area)


def problem(screen: Surface, text: str) -> None:
    image = lettering(text[:900], 22, WHITE, screen.width - 112)
    area = Rect(40, 12, screen.width - 80, image.height + 54)
    card(screen, area, RED)
    heading = "The guards' machine has a problem. Mend the file and save it; the game goes on."
    write(screen, heading, 24, RED, topleft=(area.x + 16, area.y + 14))
    screen.blit(image, (area.x + 16, area.y + 42))


def _dialog(screen: Surface, size: tuple[int, int], title: str, colour: Colour) -> Rect:
    area = Rect((0, 0), size).move_to(center=screen.get_rect().center)
    card(screen, area, EDGE)
    write(screen, title, 68, colour, center=(area.centerx, area.y + 52))
    return area


def _clock(game: Game) -> str:
    return "{}:{:02}".format(*divmod(int(game.world.time), 60))
