"""All that moves or changes, as plain records. They live on blackboards, and so in saves."""

from enum import Enum

from attrs import Factory, define, frozen

from examples.heist.geometry import Vec, turned
from examples.heist.level import Level

HEALTH, COINS, FLASHES = 3, 4, 2
TURN_RATE = 7.0


class Item(Enum):
    COIN = "coin"
    FLASH = "flash"


class Outcome(Enum):
    ESCAPED = "escaped"
    CAUGHT = "caught"


@frozen
class Noise:
    """The event that guards hear. It carries round corners, not through walls."""

    at: Vec
    reach: float


@define
class Person:
    at: Vec
    facing: float = 0.0
    walked: float = 0.0

    def move(self, level: Level, step: Vec) -> None:
        before, self.at = self.at, level.slide(self.at, step)
        self.walked += self.at.distance(before)

    def face(self, point: Vec, dt: float, rate: float = TURN_RATE) -> None:
        if point != self.at:
            self.facing = turned(self.facing, (point - self.at).angle, rate * dt)


@define
class Thief(Person):
    health: int = HEALTH
    coins: int = COINS
    flashes: int = FLASHES
    gold: int = 0
    reeling: float = 0.0  # for this many seconds after a hit, no other one counts


@define
class Body(Person):
    """A guard's."""

    sight: float = 0.0  # the cone's length
    spread: float = 0.0  # and half its angle
    suspicion: float = 0.0  # at 1 the guard is sure, and tells the squad
    nerve: float = 100.0
    dazzled: float = 0.0  # seconds left
    clue: Vec | None = None  # where it last heard or glimpsed something


@define
class Thrown:
    item: Item
    start: Vec
    end: Vec
    progress: float = 0.0


@define
class Dart:
    at: Vec
    angle: float


@define
class Ripple:
    """What a noise or a find leaves to be seen for a moment."""

    kind: str
    at: Vec
    reach: float
    age: float = 0.0


@define
class Scene:
    thief: Thief
    diamond: Vec | None  # None once it is taken
    gold: list[Vec]
    cracked: float = 0.0  # of the diamond's case, which opens at 1
    coins: list[Vec] = Factory(list)  # those that were thrown can be picked up again
    thrown: list[Thrown] = Factory(list)
    darts: list[Dart] = Factory(list)
    ripples: list[Ripple] = Factory(list)
    spotted: bool = False
    outcome: Outcome | None = None
