"""Walkers who catch an illness from those in their cell of the map, isolate, and recover.

Time is in days, and distance in cells. Nothing here knows of crowds, so it runs as brains too.
"""

import math

import numpy as np
from attrs import define, field
from numpy.typing import NDArray

from aikit import Me, State, StateMachine, chance, value

STRIDE = 4.0  # how far a day's walk may lead, along each axis
RECOVERY = 0.15  # the chance of recovering on any one day


@define
class Walker:
    spreaders: NDArray[np.int32]  # shared: how many are spreading the illness in each cell
    contact: float  # the infections in a day that one of those gives to one walker there
    caution: float  # the chance that an ill walker isolates on any one day
    x: float
    y: float
    me: Me = field(factory=Me)

    @property
    def cell(self) -> tuple[int, int]:
        return int(self.y), int(self.x)

    def wander(self, dt: float) -> None:
        height, width = self.spreaders.shape
        reach = STRIDE * math.sqrt(dt)
        self.x = inside(self.x + self.me.random.uniform(-reach, reach), width)
        self.y = inside(self.y + self.me.random.uniform(-reach, reach), height)


def inside(position: float, size: int) -> float:
    """A walker bounces off the edge of the map."""
    edge = size - 1e-6
    return max(edge - abs(edge - abs(position)), 0.0)


@define
class Walking(State[Walker]):
    def update(self, ctx: Walker, dt: float) -> None:
        ctx.wander(dt)


@define
class Healthy(Walking):
    pass


@define
class Spreading(Walking):
    """While a walker is in this state, its cell counts it."""

    def enter(self, ctx: Walker) -> None:
        ctx.spreaders[ctx.cell] += 1

    def exit(self, ctx: Walker) -> None:
        ctx.spreaders[ctx.cell] -= 1

    def update(self, ctx: Walker, dt: float) -> None:
        self.exit(ctx)
        super().update(ctx, dt)
        self.enter(ctx)


@define
class Recovered(Walking):
    pass


@value
def nearby(ctx: Walker) -> int:
    return int(ctx.spreaders[ctx.cell])


@value
def risk(ctx: Walker) -> float:
    """The chance of infection in a day among the present neighbours."""
    return 1 - math.exp(-ctx.contact * nearby(ctx))


ill = StateMachine[Walker]("ill", Spreading, "Isolating")
ill.go(Spreading, to="Isolating", when=chance(value(Walker, "caution"), per=1))

walker = StateMachine[Walker]("walker", Healthy, ill, Recovered, final=[Recovered])
walker.go(Healthy, to=ill, on="first case")
walker.go(Healthy, to=ill, when=(nearby > 0) & chance(risk, per=1))
walker.go(ill, to=Recovered, when=chance(RECOVERY, per=1))
