"""One machine with much in it, which most tests share, since compiling takes seconds."""

from enum import Enum
from typing import Annotated

import numpy as np
from attrs import define, field, frozen

from aikit import (
    ANY,
    Me,
    Parallel,
    Push,
    State,
    StateMachine,
    after,
    between,
    held_for,
    latch,
    value,
)
from aikit.blackboard import Key
from aikit.crowd import Crowd, column


class Mood(Enum):
    CALM = "calm"
    WARY = "wary"


class Call(Enum):
    HOME = 1


@frozen
class Vec:
    x: float = 0.0
    y: float = 0.0


@define
class Body:
    x: float
    legs: int = 4


WOLF = Key("wolf", Vec | None, default=None, ttl=2.0)


@define
class Sheep:
    tally: np.ndarray  # how many graze, and how many have left off
    xs: np.ndarray
    body: Body
    hunger: float = 0.0
    leader: int | None = None
    mood: Mood = Mood.CALM
    home: Vec | None = None
    shorn: bool = False
    threat: Annotated[Vec | None, WOLF] = None
    me: Me = field(factory=Me)


@define
class Graze(State[Sheep]):
    bites: int = 0

    def enter(self, ctx):
        ctx.tally[0] += 4 // ctx.body.legs

    def exit(self, ctx):
        ctx.tally[1] += 1

    def update(self, ctx, dt):
        self.bites += 1
        ctx.hunger -= dt
        if ctx.leader is not None:
            ctx.body.x = (ctx.body.x + ctx.xs[ctx.leader]) / 2
        return Push(Flee(ctx.threat)) if ctx.threat else None


@define
class Flee(State[Sheep]):
    away_from: Vec

    def enter(self, ctx):
        ctx.mood = Mood.WARY

    def update(self, ctx, dt):
        ctx.body.x += ctx.me.random.uniform(1, 2) * (1 if ctx.body.x > self.away_from.x else -1)


hunger = value(Sheep, "hunger")


def build(graze=Graze):
    legs = StateMachine[Sheep]("legs", graze, Flee, "Rest")
    legs.pop(Flee, when=after(between(2, 4)))
    legs.go(graze, to="Rest", when=held_for(hunger < -3, 2.0), cooldown=between(1, 2))
    legs.go("Rest", to=graze, when=after(3))
    legs.go(ANY, to="Rest", on=Call.HOME)
    voice = StateMachine[Sheep]("voice", "Quiet", "Bleat")
    voice.go("Quiet", to="Bleat", on="noise")
    voice.go("Bleat", to="Quiet", when=latch(on=hunger < -1, off=hunger > 5) & after(4))
    return Parallel[Sheep]("sheep", legs, voice)


sheep = build()


def empty(machine=sheep, context=Sheep, **options):
    given = {"tally": np.zeros(2, np.int64), "xs": column("body.x"), "seed": 3} | options
    return Crowd(machine, context, squad_keys=[WOLF], **given)


def in_mid_day():
    """Sheep of two ages, of which some flee, rest and bleat."""
    crowd = empty()
    crowd.spawn(4, body__x=[0, 1, 2, 3], hunger=[9, -2, -5, 0], squad=[0, 0, 1, 2])
    for _ in range(3):
        crowd.tick(1)
    crowd.despawn(0)
    crowd.spawn(2, body__x=7, leader=[None, 0], home=[Vec(1, 2), None], squad=2, shorn=True)
    crowd["threat", 3] = Vec(5, 5)
    crowd.send("noise", to=[1, 4])
    crowd.tick(0.5)
    return crowd


def story(crowd, ticks=12):
    """All that can be seen of a crowd in its next few ticks."""
    seen = []
    for _ in range(ticks):
        for brain in map(crowd.brain, crowd.ids):
            ctx = brain.ctx
            fields = ctx.body, ctx.hunger, ctx.leader, ctx.mood, ctx.home, ctx.shorn, ctx.threat
            where = brain.name, brain.active, brain.time, brain.time_in_state, str(brain.previous)
            seen.append((*where, repr(brain.find(Graze)), brain.find(Flee), *fields))
        crowd.tick(0.5)
    return seen
