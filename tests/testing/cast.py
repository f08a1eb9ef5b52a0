"""The contexts and conditions that these tests share."""

from dataclasses import dataclass
from enum import Enum
from typing import Protocol

from attrs import define, frozen

from aikit import Condition, value


class Mood(Enum):
    CALM = 1
    ANGRY = 2


class Nav(Protocol):
    def route(self) -> int: ...


@dataclass
class Body:
    hp: int
    max_hp: int


@define
class Guard:
    body: Body
    nav: Nav
    distance: float
    mood: Mood = Mood.CALM
    order: str | None = None


@frozen
class HpBelow(Condition[Guard]):
    threshold: int

    def evaluate(self, ctx):
        return ctx.body.hp < self.threshold


hp, max_hp = value(Guard, "body.hp"), value(Guard, "body.max_hp")
distance, mood, order = (value(Guard, name) for name in ("distance", "mood", "order"))
