"""What a soldier has, knows and can do. When he does it is decided in `tactics.py`."""

import math
from collections.abc import Callable

from attrs import define, field

from aikit import Me, Pool, Succeed, state
from aikit.blackboard import Blackboard, FactMap, Facts, shared
from aikit.saves import Saved, Unsaved
from examples.assault import ground
from examples.assault.ground import Cell, Spot

THREATS = Facts("threats", str, Spot, ttl=6.0)  # where each enemy is thought to be
ORDERS = Facts("orders", str, str)  # each soldier's role
JAMMED = Facts("jammed", str, str)  # the ways in that are no use, and who found that out

MAGAZINE, HEALTH = 4, 4
SPEED, SIGHT, EARSHOT = 2.6, 10.0, 18.0


@define
class Body:
    at: Saved[Spot]
    health: Saved[int] = HEALTH
    rounds: Saved[int] = MAGAZINE
    clips: Saved[int] = 1
    pinned: Saved[float] = 0.0  # for how much longer he keeps his head down
    noise: Saved[float] = 0.0  # for how much longer he can be heard
    shot: Saved[Spot | None] = None  # where he has just fired, for as long as that can be heard

    def sees(self, other: "Body") -> bool:
        return math.dist(self.at, other.at) <= SIGHT and ground.is_in_sight(self.at, other.at)

    def fire_at(self, spot: Spot) -> None:
        self.shot, self.noise = spot, 0.25

    def pass_time(self, dt: float) -> None:
        self.pinned, self.noise = max(self.pinned - dt, 0.0), max(self.noise - dt, 0.0)
        self.shot = self.shot if self.noise else None


@define
class Battle:
    """How things really are, which soldiers learn only through their senses."""

    soldiers: dict[str, Body]
    enemies: dict[str, Body]
    is_door_jammed: bool


@define
class Kit:
    """What everyone has, on both sides."""

    body: Body
    battle: Unsaved[Battle]
    cover: Pool[Cell]
    me: Me = field(factory=Me, kw_only=True)

    @property
    def is_inside(self) -> bool:
        return ground.is_indoors(self.body.at)

    @property
    def is_in_cover(self) -> bool:
        return self.body.at in ground.COVER

    @property
    def has_won(self) -> bool:
        return not any(enemy.health for enemy in self.battle.enemies.values())


@define
class SharingSoldier(Kit):
    """Holds the squad's board, which his constructor or a locator gives him."""

    board: Blackboard
    threats = shared(THREATS)
    orders = shared(ORDERS)
    jammed = shared(JAMMED)


@define
class BoundSoldier(Kit):
    """Knows of no board. bind() connects each field to the key of its name."""

    threats: FactMap[str, Spot]
    orders: FactMap[str, str]
    jammed: FactMap[str, str]


Soldier = SharingSoldier | BoundSoldier


def walk(name: str, goal: Spot | Callable[[Soldier], Spot]) -> state[Soldier]:
    """A state that succeeds on arrival."""

    def update(ctx: Soldier, dt: float) -> Succeed | None:
        body, end = ctx.body, goal(ctx) if callable(goal) else goal
        body.at = ground.towards(body.at, ground.next_spot(body.at, end), SPEED * dt)
        return Succeed() if body.at == end else None

    return state(name, update=update)


def cross(name: str, goal: Spot, seconds: float) -> state[Soldier]:
    """A state that goes through the wall's two cells, and succeeds on the other side."""

    def update(ctx: Soldier, dt: float) -> Succeed | None:
        ctx.body.at = ground.towards(ctx.body.at, goal, 2 * dt / seconds)
        return Succeed() if ctx.body.at == goal else None

    return state(name, update=update)


def own_cover(ctx: Soldier) -> Spot:
    return ctx.me.claimed(ctx.cover)


def nearest_threat(ctx: Soldier) -> Spot:
    spots = ctx.threats.values()
    return min(spots, key=lambda spot: math.dist(spot, ctx.body.at), default=ctx.body.at)


def enemy_within(ctx: Soldier, distance: float) -> str | None:
    """The name of one that he can see."""
    for name, enemy in ctx.battle.enemies.items():
        if enemy.health and math.dist(ctx.body.at, enemy.at) <= distance and ctx.body.sees(enemy):
            return name
    return None


def pin_down(ctx: Soldier) -> None:
    """Fire at the house. It hits nobody, but whoever is near keeps his head down."""
    spot = nearest_threat(ctx)
    ctx.body.rounds -= 1
    ctx.body.fire_at(spot)
    for enemy in ctx.battle.enemies.values():
        if math.dist(enemy.at, spot) < 2:
            enemy.pinned = 1.2


def shoot(ctx: Soldier) -> None:
    if name := enemy_within(ctx, SIGHT):
        ctx.body.rounds -= 1
        ctx.body.fire_at(ctx.battle.enemies[name].at)
        _attack(ctx, name, odds=0.75)


def strike(ctx: Soldier) -> None:
    if name := enemy_within(ctx, 1.5):
        _attack(ctx, name, odds=0.6)


def change_clip(ctx: Soldier) -> None:
    ctx.body.clips, ctx.body.rounds = ctx.body.clips - 1, MAGAZINE


def take_clips(ctx: Soldier) -> None:
    ctx.body.clips = 2


def _attack(ctx: Soldier, name: str, odds: float) -> None:
    enemy = ctx.battle.enemies[name]
    enemy.health -= ctx.me.random.random() < odds
    if not enemy.health:
        del ctx.threats[name]
