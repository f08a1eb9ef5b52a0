"""The two crowds on one map, and what happens between their ticks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aikit.crowd import Crowd
from examples.wolves import model
from examples.wolves.neighbours import chain

SHEEP_TO_A_CELL, WOLVES_TO_A_CELL = 0.04, 0.02


class Pasture:
    def __init__(self, side: int, seed: int) -> None:
        self._random = random = np.random.default_rng(seed)
        is_bare = random.random((side, side)) < 0.5
        self.bare_for = (is_bare * random.integers(model.REGROWTH, size=is_bare.shape)).astype("i4")
        self._first_sheep = np.full((side, side), -1)
        # The seeds differ, or else a wolf would take the same walk as the sheep that has its id.
        self.sheep = Crowd(
            model.sheep, model.Sheep, seed=2 * seed, shuffle=True, bare_for=self.bare_for
        )
        self.wolves = Crowd(
            model.wolf,
            model.Wolf,
            seed=2 * seed + 1,
            shuffle=True,
            sheep_x=self.sheep.column("x"),
            sheep_y=self.sheep.column("y"),
            sheep_following=self.sheep.column("following"),
            sheep_is_eaten=self.sheep.column("is_eaten", write=True),
            first_sheep=self._first_sheep,
            found=np.zeros(1000, np.int64),
        )
        for crowd, density, meal in (
            (self.sheep, SHEEP_TO_A_CELL, model.GRASS_ENERGY),
            (self.wolves, WOLVES_TO_A_CELL, model.SHEEP_ENERGY),
        ):
            count = round(density * side * side)
            x, y = random.uniform(0, side, (2, count))
            self.add(crowd, count, x=x, y=y, energy=random.uniform(0, 2 * meal, count))

    def add(self, crowd: Crowd[Any], count: int, **fields: object) -> NDArray[np.int64]:
        return crowd.spawn(count, heading=self._random.uniform(0, 2 * np.pi, count), **fields)

    def pass_a_day(self) -> None:
        chain(self.sheep["x"], self.sheep["y"], self._first_sheep, self.sheep["following"])
        for crowd in (self.wolves, self.sheep):
            crowd.tick(1)
            self._renew(crowd)
        self.bare_for[self.bare_for > 0] -= 1

    def _renew(self, crowd: Crowd[Any]) -> None:
        """Remove the dead and add the young. Hooks can do neither, so they leave marks."""
        crowd.despawn(crowd.is_in("Dead"))
        inherited = {name: crowd[name][crowd["has_young"]] for name in ("x", "y", "energy")}
        crowd["has_young"] = False
        self.add(crowd, len(inherited["x"]), **inherited)
