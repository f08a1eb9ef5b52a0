"""A guard's context, and the words that guard.toml uses to speak of it."""

from random import Random
from typing import Annotated

from attrs import define, frozen

from aikit import Brain, Tokens, condition, value
from aikit.blackboard import Key
from aikit.saves import Saved, Unsaved
from examples.heist.geometry import Vec, swing
from examples.heist.level import Level, Post
from examples.heist.navigation import Pathfinder
from examples.heist.things import Body, Dart, Noise, Scene

TOUCH = 0.75  # so near, the thief is noticed from behind too
FERN_SIGHT = 1.6


@frozen(repr=False)
class Sighting:
    at: Vec
    by: str

    def __repr__(self) -> str:
        return f"{self.at} by {self.by}"


# On the world's board
SCENE = Key("scene", Scene)
DICE = Key("dice", Random)
# On each squad's
SEEN = Key("seen", Sighting | None, default=None, ttl=2.0)
LAST_KNOWN = Key("last_known", Vec | None, default=None, ttl=20.0)
ATTACKERS = Key("attackers", Tokens)
SQUAD_KEYS = (SEEN, LAST_KNOWN, ATTACKERS)
# On each guard's
BODY = Key("body", Body)


@define
class Guard:
    """All that a state may touch: its orders, two services, and values from three boards."""

    post: Unsaved[Post]
    level: Unsaved[Level]
    nav: Pathfinder
    body: Annotated[Body, BODY]
    scene: Annotated[Scene, SCENE]
    dice: Annotated[Random, DICE]
    attackers: Annotated[Tokens, ATTACKERS]
    seen: Annotated[Sighting | None, SEEN] = None
    last_known: Annotated[Vec | None, LAST_KNOWN] = None
    waypoint: Saved[int] = 0

    def waypoint_at(self, *, ahead: int) -> Vec:
        route = self.post.route
        return Vec.centre(route[(self.waypoint + ahead) % len(route)])

    def walk(self, goal: Vec, speed: float, dt: float) -> None:
        body = self.body
        point = self.nav.heading_for(body.at, goal)
        body.face(point, dt)
        body.move(self.level, (point - body.at).capped(speed * dt))


def doing(brain: Brain[Guard]) -> str:
    """The name of the awake state, without its path."""
    return brain.active[0].rpartition("/")[2]


@value
def to_thief(ctx: Guard) -> float:
    return round(ctx.body.at.distance(ctx.scene.thief.at), 2)


@value
def to_clue(ctx: Guard) -> float:
    return round(ctx.body.at.distance(ctx.body.clue or ctx.body.at), 2)


@value
def to_last_known(ctx: Guard) -> float:
    return round(ctx.body.at.distance(ctx.last_known or ctx.body.at), 2)


@condition
def sees_thief(ctx: Guard) -> bool:
    body, scene = ctx.body, ctx.scene
    way = scene.thief.at - body.at
    reach = min(body.sight, FERN_SIGHT) if scene.thief.at.cell in ctx.level.ferns else body.sight
    if body.dazzled > 0 or scene.outcome is not None or way.length > reach:
        return False
    in_cone = abs(swing(body.facing, way.angle)) <= body.spread
    return (in_cone or way.length < TOUCH) and ctx.level.in_view(body.at, scene.thief.at)


@condition
def alerted(ctx: Guard) -> bool:
    return ctx.seen is not None


def audible(ctx: Guard, noise: Noise) -> bool:
    return ctx.nav.distance(ctx.body.at, noise.at) <= noise.reach


def next_waypoint(ctx: Guard) -> None:
    ctx.waypoint = (ctx.waypoint + 1) % len(ctx.post.route)


def note_noise(ctx: Guard, noise: Noise) -> None:
    ctx.body.clue = noise.at


def shoot(ctx: Guard) -> None:
    ctx.scene.darts.append(Dart(ctx.body.at, ctx.body.facing))
