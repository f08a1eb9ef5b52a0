"""What the one-line hooks of `test_subset` may name."""

import dataclasses
import functools
import math
import operator
import random
import statistics
import time
from collections import Counter
from enum import Enum, Flag, IntEnum
from typing import Literal, NamedTuple
from unittest.mock import Mock

import attrs
import numba
import numpy as np
from attrs import define, field, frozen

from aikit import Act, Go, Me, Pop, Push, State, condition, history, state, value
from aikit.blackboard import Blackboard, Key
from tests.crowd import helpers

__all__ = [
    "Act",
    "Go",
    "Mock",
    "Pop",
    "Push",
    "dataclasses",
    "helpers",
    "history",
    "operator",
    "random",
    "statistics",
    "time",
]


class Mood(Enum):
    CALM = 1
    WARY = 5
    ANGRY = 9

    @property
    def is_upset(self):
        return self is not Mood.CALM

    def scaled(self, by):
        return self.value * by


class Rank(IntEnum):
    NONE = 0
    LOW = 1
    HIGH = 2


Senses = Flag("Senses", "SEE HEAR")


class Lenient(Enum):
    ANY = 0

    @classmethod
    def _missing_(cls, value):
        return cls.ANY


@frozen
class Vec:
    x: float = 0.0
    y: float = 0.0

    def __add__(self, other):
        return Vec(self.x + other.x, self.y + other.y)

    def __mul__(self, k):
        if not isinstance(k, (int, float)):
            return NotImplemented
        return Vec(self.x * k, self.y * k)

    __rmul__ = __mul__

    def __neg__(self):
        return self * -1

    def __abs__(self):
        return math.hypot(self.x, self.y)

    def __bool__(self):
        return self.x != 0 or self.y != 0

    @classmethod
    def polar(cls, angle, length=1.0):
        return cls(length * math.cos(angle), y=length * math.sin(angle))


class Cell(NamedTuple):
    row: int
    col: int = 0

    @property
    def parity(self):
        return (self.row + self.col) % 2


@dataclasses.dataclass(frozen=True, order=True)
class Span:
    low: float
    high: float = 1.0

    def __post_init__(self):
        if self.low > self.high:
            raise ValueError(f"{self.low:.1f} is above {self.high!r}")

    def __contains__(self, x):
        return self.low <= x <= self.high


@define
class Body:
    hp: float = 10.0
    at: Vec = Vec(1.0, 2.0)

    def hurt(self, amount, *, floor=0.0):
        self.hp = max(self.hp - amount, floor)

    @property
    def share(self):
        return self.hp / 10

    @share.setter
    def share(self, share):
        self.hp = share * 10


@define
class Checked:
    level: int = field(default=1, validator=attrs.validators.ge(0))
    rate: float = field(default=1.0, converter=float)
    free: float = 0.0


class Town:
    """A service."""

    wind = 0.0

    def __init__(self):
        self.wind, self.heights = 2.0, np.array([3.0, 1.0, 2.0])
        self.dice = random.Random(1)

    def height_at(self, i):
        return self.heights[i % len(self.heights)]


@define
class Ctx:
    floats: np.ndarray
    counts: np.ndarray
    bytes_: np.ndarray
    singles: np.ndarray
    walls: np.ndarray
    town: Town
    line: int
    x: float
    y: float
    i: int
    j: int
    on: bool
    maybe: float | None
    mood: Mood
    rank: Rank
    goal: Vec | None
    f: float = 0.0
    n: int = 0
    b: bool = False
    some: int | None = None
    feeling: Mood | None = None
    side: Literal["left", "right"] = "left"
    v: Vec = Vec()
    cell: Cell = Cell(1, 2)  # noqa: RUF009
    pair: tuple[float, int] = (0.5, 1)
    span: Span = Span(0.0)
    body: Body = field(factory=Body)
    pet: Body | None = None
    checked: Checked = field(factory=Checked)
    name: str = "toy"
    me: Me = field(factory=Me)


@define
class Aim(State[Ctx]):
    at: float


class Starved(Exception):
    def __init__(self, hp, *, fatal=False):
        super().__init__(f"{hp} {fatal}")


SPEED = 2.5
ALARM = Key("alarm", float, default=0.0)
BOARD = Blackboard(keys=[ALARM])
HUGE = 2**70
WAYPOINTS = [Vec(0, 0), Vec(3, 4), Vec(-1.5, 2)]
PRIMES = (2, 3, 5, 7)
PACE = {Mood.CALM: 1, Mood.WARY: 2.5}
TALLIES = Counter([Mood.CALM])
ROAD = np.array([1.5, 2.5, 3.5])
MASKED = np.ma.array([1.0, 2.0])
RNG = np.random.default_rng(1)
NAP, STROLL = state("nap"), state("stroll")
SHARED_BODY, SHARED_AIM = Body(), Aim(1.0)
hurt = condition(lambda ctx: ctx.x < 1)
x, y = value(Ctx, "x"), value(Ctx, "y")
far = (x > 2) & ~hurt


def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments, **options):
        return function(*arguments, **options)

    return wrapper


@logged
def clamp(number, low=0.0, high=1.0):
    return low if number < low else high if number > high else number


def scaler(k):
    return lambda number: number * k


triple, halve = scaler(3), functools.partial(clamp, high=0.5)
square = numba.njit(lambda number: number * number)
remembered = functools.cache(lambda number: number)


def collatz(number):
    steps = 0
    while number > 1:
        steps += 1
        if number % 2:
            number = 3 * number + 1
            continue
        number //= 2
        if steps > 50:
            break
    else:
        return steps
    return -1


def first_wall(walls):
    for row in range(walls.shape[0]):
        for col in range(walls.shape[1]):
            if walls[row, col]:
                return Cell(row, col)
    return None


def fibonacci(count):
    a, b = 0, 1
    for _ in range(count):
        a, b = b, a + b
    return a


def nearest(to):
    best = None
    for point in WAYPOINTS:
        if best is None or abs(point + -to) < abs(best + -to):
            best = point
    return best


def pace(mood):
    match mood:
        case Mood.CALM:
            return 1
        case Mood.WARY | Mood.ANGRY:
            return 2.5


def sometimes_unset(on):
    if on:
        found = 1.5
    return found


def factorial(number):
    return 1 if number < 2 else number * factorial(number - 1)


def guarded(number):
    try:
        return 1 / number
    except ZeroDivisionError:
        return 0.0


def count_up():
    global SPEED
    SPEED += 1


def pairs():
    yield 1


def fail(error):
    raise error


HEROS_ME = Me()
HEROS_DICE = HEROS_ME.random
