"""The Wolf-Sheep model: sheep eat grass, wolves eat sheep, and both breed, tire and die.

A tick is a day. Distance is in cells of the map, each of which has one patch of grass.
"""

import math

import numpy as np
from attrs import define, field
from numpy.typing import NDArray

from aikit import Me, State, StateMachine, value
from examples.wolves.neighbours import Floats, Rows, within

REGROWTH = 30  # the days that a patch takes to grow again
GRASS_ENERGY, SHEEP_ENERGY = 4.0, 20.0  # how many days a meal lasts
SHEEP_FERTILITY, WOLF_FERTILITY = 0.04, 0.05  # the chance of a birth on any one day
TURN = math.radians(40)  # the most that an animal turns in a day
REACH = 0.56  # a circle of this radius has the area of one cell


@define(kw_only=True)
class Animal:
    x: float
    y: float
    energy: float
    heading: float
    has_young: bool = False
    me: Me = field(factory=Me)

    def roam(self, side: int, fertility: float) -> None:
        """Turn a little and walk one cell. Perhaps give birth, which takes half the energy."""
        self.heading += self.me.random.uniform(-TURN, TURN)
        self.x = (self.x + math.cos(self.heading)) % side
        self.y = (self.y + math.sin(self.heading)) % side
        self.energy -= 1
        if self.me.random.random() < fertility:
            self.energy /= 2
            self.has_young = True


@define(kw_only=True)
class Sheep(Animal):
    bare_for: NDArray[np.int32]  # shared: the days until each patch has grass again
    is_eaten: bool = False
    following: int = -1  # the row of the next sheep in the same cell


@define(kw_only=True)
class Wolf(Animal):
    # These four are columns of the sheep's crowd.
    sheep_x: Floats
    sheep_y: Floats
    sheep_following: Rows
    sheep_is_eaten: NDArray[np.bool_]
    first_sheep: Rows  # shared: the row of the first sheep in each cell
    found: Rows  # shared: room for the result of a search


@define
class Grazing(State[Sheep]):
    def update(self, ctx: Sheep, dt: float) -> None:
        side = len(ctx.bare_for)
        ctx.roam(side, SHEEP_FERTILITY)
        patch = int(ctx.y) % side, int(ctx.x) % side
        if ctx.bare_for[patch] == 0:
            ctx.bare_for[patch] = REGROWTH
            ctx.energy += GRASS_ENERGY


@define
class Hunting(State[Wolf]):
    def update(self, ctx: Wolf, dt: float) -> None:
        ctx.roam(len(ctx.first_sheep), WOLF_FERTILITY)
        flock = ctx.sheep_x, ctx.sheep_y, ctx.first_sheep, ctx.sheep_following
        for index in range(within(REACH, ctx.x, ctx.y, *flock, ctx.found)):
            # Another wolf may have come first today. The crowd is shuffled, so none always does.
            if not ctx.sheep_is_eaten[ctx.found[index]]:
                ctx.sheep_is_eaten[ctx.found[index]] = True
                ctx.energy += SHEEP_ENERGY
                break


sheep = StateMachine[Sheep]("sheep", Grazing, "Dead", final=["Dead"])
sheep.go(Grazing, to="Dead", when=(value(Sheep, "energy") < 0) | value(Sheep, "is_eaten").eq(True))

wolf = StateMachine[Wolf]("wolf", Hunting, "Dead", final=["Dead"])
wolf.go(Hunting, to="Dead", when=value(Wolf, "energy") < 0)
