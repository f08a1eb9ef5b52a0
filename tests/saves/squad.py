"""A small game that uses every part of the save format. `format-1.json` is a save of it."""

import enum
from collections import Counter, OrderedDict, defaultdict, deque
from math import inf
from operator import attrgetter
from random import Random
from typing import Any, NamedTuple

from attrs import Factory, define, field, frozen

from aikit import (
    ANY,
    Parallel,
    State,
    StateMachine,
    Tokens,
    World,
    after,
    bind,
    condition,
    held_for,
    history,
    latch,
    named,
    state,
)
from aikit.blackboard import Key
from aikit.saves import Hook, Unsaved


class Spot(NamedTuple):
    x: int
    y: int


class Mood(enum.Enum):
    CALM = 1
    ANGRY = 2


class Senses(enum.Flag):
    SIGHT = 1
    HEARING = 2


class Radio:
    def __init__(self, band):
        self.band = band


@frozen
class Noise:
    at: Spot


SEEN = Key("seen", Spot | None, default=None, ttl=5.0)
TURNS = Key("turns", Tokens)
AMMO = Key("ammo", int, default=3)
NOTES = Key("notes", dict[str, Any])
CACHE = Key("cache", object, save=False)


@define
class Guard:
    seen: Spot | None
    turns: Tokens
    ammo: int
    world: Unsaved[World] = field(repr=False, eq=False)
    name: Unsaved[str]
    log: Unsaved[list[str]]


@condition
def alerted(ctx):
    return ctx.seen is not None


@condition
def armed(ctx):
    return ctx.ammo > 0


class Logged(State[Guard]):
    __slots__ = ()

    def enter(self, ctx):
        ctx.log.append(f"{ctx.name} enters {type(self).__name__}")

    def exit(self, ctx):
        ctx.log.append(f"{ctx.name} exits {type(self).__name__}")

    def handle(self, ctx, event):
        ctx.log.append(f"{ctx.name} gets {event!r}")
        return True


@define
class Patrol(Logged):
    waypoint: int = 0
    mood: Mood = Mood.CALM
    trail: list[Spot] = Factory(list)

    def update(self, ctx, dt):
        self.waypoint += 1
        self.trail = [*self.trail[-1:], Spot(self.waypoint, 0)]
        ctx.log.append(f"{ctx.name} at {self.waypoint} after {dt}")


class Chase(Logged):
    lost_at: float

    def __init__(self):
        self.steps = 0

    def enter(self, ctx):
        super().enter(ctx)
        self.timeout = ctx.world.post("give up", to=ctx.name, delay=3)

    def exit(self, ctx):
        super().exit(ctx)
        self.timeout.cancel()


class Attack(Logged):
    __slots__ = ()

    def exit(self, ctx):
        super().exit(ctx)
        ctx.ammo -= 1


@define
class Wait(Logged):
    seconds: float


@define
class Day(State[Guard]):
    hours: float = 0

    def update(self, ctx, dt):
        self.hours += dt


def prowl(ctx, dt):
    ctx.log.append(f"{ctx.name} prowls")


night = state("night", update=prowl)

reload = named("reload", Wait(seconds=2))
combat = StateMachine("combat", Chase, Attack, reload)
combat.go(Chase, to=Attack, when=held_for(alerted, 0.5), cooldown=2)
combat.go(Attack, to=Chase, when=after(1))
combat.require(Chase, armed, via=reload)
combat.limit(Attack, attrgetter("turns"))

guard = StateMachine("guard", Patrol, combat, "Dead", final=["Dead"], global_state=Day)
guard.push(Patrol, to=history(combat), when=latch(on=alerted, off=~alerted))
guard.pop(combat, when=~alerted)
guard.go(Patrol, to=Patrol, on=Noise, name="startle")
guard.go(ANY, to="Dead", on="shot")

eyes = StateMachine("eyes", "open", "shut")
eyes.go("open", to="shut", when=after(1))
dog = Parallel("dog", eyes, Patrol)

TYPES = [Hook(Radio, lambda radio: radio.band, Radio), Mood, Senses, Spot, night]


class Game:
    """What a new process sets up before it loads."""

    def __init__(self):
        self.world, self.log = World(), []
        self.world.board.declare(NOTES)
        self.red = self.world.board.child("red", keys=[SEEN, TURNS, CACHE])
        self.red[TURNS] = Tokens(1)
        self.boards = {}

    def cast(self, name):
        self.boards[name] = board = self.red.child(name, keys=[AMMO])
        ctx = bind(Guard, board, world=self.world, name=name, log=self.log)
        return dog if name == "rex" else guard, ctx

    def spawn(self, name, **options):
        return self.world.spawn(name, *self.cast(name), **options)

    def despawn(self, name):
        self.world.despawn(name)
        self.boards.pop(name).close()

    def run(self, ticks):
        self.log.clear()
        for _ in range(ticks):
            self.world.tick(0.25)
        return list(self.log)


def notes():
    return {
        "plain": [None, True, 1, 1.5, "巡逻", {"a": []}],
        "scalars": [inf, -inf, 2**2001, b"\x00\xff", bytearray(b"a"), 1 + 2j, range(1, 9, 2)],
        "collections": [(1, 2), {1, 2}, frozenset({"a"}), deque([1], maxlen=4)],
        "mappings": [{1: 2, "$": 3}, OrderedDict(a=1), Counter("aab"), defaultdict(list, a=[1])],
        "own": [Senses.SIGHT | Senses.HEARING, Patrol],
    }


def in_mid_fight():
    game = Game()
    world = game.world
    game.spawn("gone")
    game.despawn("gone")
    game.spawn("ana", group="red")
    game.spawn("bo", group="red").set_global(night)
    game.spawn("cy", group="red").ctx.ammo = 0
    game.spawn("di", every=3).send("shot")
    game.spawn("rex", every=3)
    game.spawn("ed").stop()
    game.red[CACHE] = object()
    world.board[NOTES] = notes() | {"radio": Radio(7), "dice": Random(1), "old": world.post("x")}
    game.boards["bo"][AMMO] = True
    game.run(2)
    game.red[SEEN] = Spot(1, 1)
    game.run(1)
    game.red[SEEN] = None
    game.run(1)
    game.red[SEEN] = Spot(4, 2)
    game.run(4)
    world.post(Noise(Spot(9, 9)), group="red", delay=6)
    world.post(Mood.ANGRY, delay=1)
    world.post("welcome", to="flo", delay=2)
    return game
