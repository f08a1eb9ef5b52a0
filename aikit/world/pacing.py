"""A brain's place in a world, and which of the world's ticks it gets."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from attrs import Factory, define

from aikit.engine.brain.api import Brain
from aikit.engine.clock import fall_behind
from aikit.engine.core import wake

_ALL_PHASES = -1


@define(eq=False)
class Agent:
    """A brain's place in a world."""

    brain: Brain[Any]
    serial: int  # tells it from earlier brains of the same name
    group: str | None = None
    every: int = 1
    wait: int = 0  # how many ticks it sits out before its next
    speed: float = 1.0
    phase: int = 0  # which of each `every` ticks of the world are its own

    @property
    def is_plain(self) -> bool:
        return self.every == 1 and self.speed == 1

    def sits_out(self, dt: float) -> bool:
        """Count one tick of the world, and return whether the agent skips it and falls behind."""
        if not self.wait:
            self.wait = self.every - 1
            return False
        self.wait -= 1
        fall_behind(self.brain, dt * self.speed)
        return True


def update_paced(agents: Iterable[Agent]) -> None:
    """Wake the paced agents, to update each `wait`, which stands still while a brain sleeps."""
    for agent in agents:
        if agent.every > 1:
            wake(agent.brain)


@define
class Phases:
    """Spreads the paced agents over the ticks, so that each tick has its share of them."""

    spawned: Counter[int] = Factory(Counter)  # how many have been given each `every`
    _load: Counter[tuple[int, int]] = Factory(Counter)  # the paced agents, by `every` and phase

    def quietest_wait(self, every: int, ticks: int) -> int:
        """Return how many ticks a new agent should skip, to get a phase that is not crowded."""
        first = self.spawned[every]
        self.spawned[every] = first + 1
        if every == 1:
            return 0
        share = self._load[every, _ALL_PHASES] // every
        phases = ((first + step) % every for step in range(every))
        phase = next(each for each in phases if self._load[every, each] <= share)
        return (phase - ticks) % every

    def add(self, agent: Agent, ticks: int) -> None:
        agent.phase = (ticks + agent.wait) % agent.every
        self._count(agent, 1)

    def remove(self, agent: Agent) -> None:
        self._count(agent, -1)

    def _count(self, agent: Agent, change: int) -> None:
        if agent.every > 1:
            self._load[agent.every, agent.phase] += change
            self._load[agent.every, _ALL_PHASES] += change
