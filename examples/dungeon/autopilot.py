"""A stand-in for the player, for a game with no window. It knows the map."""

from examples.dungeon import level
from examples.dungeon.game import DIRECTIONS, SCROLLS, STAIRS, Game


def next_key(game: Game) -> str:
    """Read a scroll in a crowd, hit whoever is near, fetch each item, and go to the stairs."""
    dungeon, here = game.dungeon, game.dungeon.hero.at
    keys = {(here[0] + dx, here[1] + dy): key for key, (dx, dy) in DIRECTIONS.items()}
    threats = [brain for brain in game.world if brain.is_in("up") and brain.ctx.sees_hero]
    for key, scroll in SCROLLS.items():
        if scroll in dungeon.scrolls and len(threats) >= 2:
            return key
    if foes := [body for spot in keys if (body := dungeon.body_at(spot))]:
        return keys[min(foes, key=lambda body: body.health).at]
    items = (spot for spot, _ in dungeon.items)
    goal = min(items, key=lambda spot: level.steps_between(here, spot), default=STAIRS)
    marked = {body.aim for body in dungeon.monsters.values()}
    ways = filter(level.is_floor, keys)
    return keys[min(ways, key=lambda spot: (spot in marked, level.steps_between(spot, goal)))]
