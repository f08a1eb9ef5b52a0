"""A brain's place in a world, and which of the world's ticks it gets."""

from typing import Any

from attrs import define

from aikit.engine.brain.api import Brain
from aikit.engine.clock import fall_behind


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

    def tick(self, dt: float) -> None:
        if self.wait:
            self.wait -= 1
            fall_behind(self.brain, dt * self.speed)
        else:
            self.wait = self.every - 1
            self.brain.tick(dt * self.speed)
