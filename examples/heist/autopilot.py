"""A scripted thief, bold and not subtle. It has no memory, so it plays on from any save."""

from examples.heist.game import FLASH_REACH, Controls, Game
from examples.heist.guard import doing
from examples.heist.navigation import Pathfinder
from examples.heist.things import Item


def autopilot(game: Game) -> Controls:
    scene, thief = game.scene, game.scene.thief
    goal = scene.diamond or game.level.exit
    way = game.services.get(Pathfinder).heading_for(thief.at, goal) - thief.at
    move = (way * 10).capped(1)
    hunted = any(brain.ctx.seen for brain in game.guards.values())
    for brain in () if scene.thrown else game.guards.values():
        at = brain.ctx.body.at
        distance = at.distance(thief.at)
        if doing(brain) == "Attack" and brain.time_in_state > 0.3 and distance < FLASH_REACH:
            return Controls(move, run=True, throw=Item.FLASH, aim=at)
        if doing(brain) in ("Walk", "Pause") and distance < 7 and not scene.coins and not hunted:
            return Controls(move, throw=Item.COIN, aim=at)
    return Controls(move, run=hunted or scene.diamond is None)
