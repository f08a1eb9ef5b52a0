"""What a crowd was compiled for changes later."""

import functools
import re
from enum import Enum
from types import ModuleType

import numpy as np
import pytest

from aikit import State, StateMachine, UsageError, state
from aikit.crowd import Crowd
from aikit.saves import save

GAME = """
@define
class Ball:
    x: float = 0.0
    BOUNCE = 1.0
    def spin(self): return 1.0

@define
class Player:
    x: float = 1.0

@frozen
class Route:
    points: list

class Gear(Enum):
    LOW = 1

class Rolling(State):
    DRAG = 1.0
    def update(self, ctx, dt):
        ctx.x = SPEED + player.x + Config.wind + ctx.BOUNCE + ctx.spin() + self.DRAG + pushed()
        ctx.x += TUNING["grip"] + TUNING.get("luck", 1.0) + (2 in LANES) + Gear.LOW.ratio + abs(1)
        ctx.x += sum(BUMPS) + bool(QUEUE) + slowed() + boosted() + GRID[0]
        ctx.x += (SHORT if ctx.x > 0 else LONG).points[0]

def pusher(force):
    return lambda: force

def slowed(by=1.0):
    return by

class Config:
    wind = 1.0

SPEED, TUNING, LANES, BUMPS, QUEUE = 1.0, {"grip": 1.0, "frame": 0}, {2}, [1.0], [0]
SHORT, LONG, GRID, Gear.LOW.ratio = Route([1.0]), Route([2.0]), np.ones(1), 1.0
player, pushed, boosted = Player(), pusher(1.0), functools.partial(slowed, by=1.0)
"""
EDITS = {
    "SPEED = 2.0": "SPEED",
    "del SPEED": "SPEED",
    "player.x = 2.0": "player.x",
    "player = Player(2.0)": "player",
    "Config.wind = 2.0": "Config.wind",
    "Ball.BOUNCE = 2.0": "Ball.BOUNCE",
    "Ball.spin = lambda self: 2.0": "Ball.spin",
    "Rolling.DRAG = 2.0": "Rolling.DRAG",
    "Rolling.update = lambda *_: None": "Rolling.update",
    "pushed.__closure__[0].cell_contents = 2.0": "force",
    "TUNING['grip'] = 2.0": "TUNING['grip']",
    "TUNING['luck'] = 2.0": "TUNING['luck']",
    "LANES.clear()": "LANES",
    "Gear.LOW.ratio = 2.0": "Gear.LOW.ratio",
    "abs = lambda x: 2.0": "abs",
    "BUMPS.append(1.0)": "BUMPS",
    "QUEUE.pop()": "QUEUE",
    "slowed.__defaults__ = (2.0,)": "slowed",
    "slowed.__code__ = (lambda by: 2.0).__code__": "slowed",
    "boosted.keywords['by'] = 2.0": "boosted.keywords['by']",
    "GRID = np.ones(1)": "GRID",
    "SHORT.points[0] = 5.0": "SHORT.points",
}


@pytest.fixture
def game():
    """Each game has the same code, which is therefore compiled once."""
    game = ModuleType("game")
    vars(game).update(State=State, Enum=Enum, np=np, functools=functools)
    exec(compile(f"from attrs import define, frozen\n{GAME}", "game.py", "exec"), vars(game))
    game.crowd = Crowd(StateMachine("ball", game.Rolling), game.Ball)
    game.crowd.spawn(1)
    return game


@pytest.mark.parametrize("edit", EDITS)
def test_a_change_to_what_was_compiled_in_is_an_error_that_names_it(game, edit):
    before = save(game.crowd)
    exec(edit, vars(game))
    calls = {"tick": 1, "spawn": 1, "despawn": 0, "send": "kick"}
    for name, argument in calls.items():
        with pytest.raises(UsageError, match=f"^`{re.escape(EDITS[edit])}`.* has changed since"):
            getattr(game.crowd, name)(argument)
    assert save(game.crowd) == before


def test_a_change_that_no_hook_would_see_is_no_error(game):
    exec("TUNING['frame'] += 1; SPEED = float('1'); BUMPS = [1.0]; GRID[0] = 3", vars(game))
    game.crowd.tick(1)
    ball = game.Ball()
    game.Rolling().update(ball, 1)
    assert game.crowd["x"].tolist() == [ball.x]


def test_a_crowd_goes_on_with_the_new_values_once_it_is_recompiled(game):
    wind = 1.0
    machine = StateMachine("m", state("s", update=lambda c, dt: setattr(c, "x", c.x + wind)))
    crowd = Crowd(machine, game.Ball)
    crowd.spawn(1)
    crowd.tick(1)
    wind = 10.0
    with pytest.raises(UsageError, match=r"`wind`, which is read at test_recompiling.py:\d+, has"):
        crowd.tick(1)
    crowd.recompile()
    crowd.tick(1)
    assert crowd["x"].tolist() == [11]
