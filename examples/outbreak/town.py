"""Setting up a crowd of walkers, and running it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from attrs import frozen

from aikit.crowd import Crowd
from examples.outbreak.model import Walker, walker


@frozen
class Scenario:
    walkers: int = 1_000_000
    side: int = 400  # of the map, in cells; with 1, everybody meets everybody
    infections: float = 0.9  # in a day, from one spreader among the healthy
    caution: float = 0.2
    first_cases: int = 14
    days: int = 120
    ticks_a_day: int = 2
    seed: int = 1


def populate(scenario: Scenario, cache: Path | None = None) -> Crowd[Walker]:
    """The numbers that vary are fields, so that every scenario runs the same compiled code."""
    count, side = scenario.walkers, scenario.side
    crowd = Crowd(
        walker,
        Walker,
        seed=scenario.seed,
        cache=cache,
        spreaders=np.zeros((side, side), np.int32),
        contact=scenario.infections * side**2 / count,
        caution=scenario.caution,
    )
    x, y = np.random.default_rng(scenario.seed).uniform(0, side, (2, count))
    ids = crowd.spawn(count, x=x, y=y)
    crowd.send("first case", to=ids[: scenario.first_cases])
    return crowd


def days_of(crowd: Crowd[Walker], scenario: Scenario) -> Iterator[dict[str, int]]:
    """Run the crowd, and give how many are in each state after each day."""
    for _ in range(scenario.days):
        for _ in range(scenario.ticks_a_day):
            crowd.tick(1 / scenario.ticks_a_day)
        yield crowd.counts()


def share_infected(scenario: Scenario, cache: Path | None = None) -> float:
    """How many of the walkers ever fall ill. The same scenario gives the same in any process."""
    *_, last = days_of(populate(scenario, cache), scenario)
    return 1 - last["Healthy"] / scenario.walkers
