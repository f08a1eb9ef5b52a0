"""What guards do. When they do it, and how fast, is in guard.toml."""

import math
from pathlib import Path

from attrs import define

from aikit import State, Succeed
from aikit.files import Catalog
from examples.heist import guard
from examples.heist.geometry import Vec
from examples.heist.guard import Guard, Sighting, audible, sees_thief, to_thief
from examples.heist.things import Noise

MACHINE_FILE = Path(__file__).with_name("guard.toml")
ARRIVED = 0.4

catalog = Catalog(
    Guard,
    Noise,
    guard.alerted,
    guard.audible,
    guard.next_waypoint,
    guard.note_noise,
    guard.sees_thief,
    guard.shoot,
    guard.to_clue,
    guard.to_last_known,
    guard.to_thief,
)


@catalog
@define
class Watch(State[Guard]):
    """The global state: eyes and radio, whatever else the guard is doing."""

    sight: float
    degrees: float
    certain_after: float

    def enter(self, ctx: Guard) -> None:
        ctx.body.sight, ctx.body.spread = self.sight, math.radians(self.degrees) / 2

    def retune(self, ctx: Guard) -> None:
        self.enter(ctx)

    def update(self, ctx: Guard, dt: float) -> None:
        body, thief = ctx.body, ctx.scene.thief
        body.dazzled = max(0.0, body.dazzled - dt)
        if not sees_thief(ctx):
            body.suspicion = max(0.0, body.suspicion - dt / 2)
            return
        body.clue = thief.at
        seconds = self.certain_after * to_thief(ctx) / max(self.sight, 1)
        sure = ctx.seen is not None or seconds <= 0
        body.suspicion = 1.0 if sure else min(1.0, body.suspicion + dt / seconds)
        if body.suspicion >= 1:
            # Both keys live on the squad's board, so this is all that the radio takes.
            ctx.seen, ctx.last_known = Sighting(thief.at, ctx.post.name), thief.at


@catalog
@define
class Walk(State[Guard]):
    speed: float

    def update(self, ctx: Guard, dt: float) -> Succeed | None:
        goal = ctx.waypoint_at(ahead=0)
        ctx.walk(goal, self.speed, dt)
        return Succeed() if ctx.body.at.distance(goal) <= ARRIVED else None


@catalog
@define
class Pause(State[Guard]):
    """Stand at a waypoint, and turn towards the next."""

    def update(self, ctx: Guard, dt: float) -> None:
        ctx.body.face(ctx.nav.heading_for(ctx.body.at, ctx.waypoint_at(ahead=1)), dt, 2.0)


@catalog
@define
class Stare(State[Guard]):
    """Was that someone? This is the player's moment to duck away."""

    def update(self, ctx: Guard, dt: float) -> None:
        ctx.body.face(ctx.body.clue or ctx.body.at, dt, 3.0)


@catalog
@define
class Approach(State[Guard]):
    speed: float

    def update(self, ctx: Guard, dt: float) -> None:
        ctx.walk(ctx.body.clue or ctx.body.at, self.speed, dt)


@catalog
@define
class LookAround(State[Guard]):
    elapsed: float = 0.0

    def update(self, ctx: Guard, dt: float) -> None:
        self.elapsed += dt
        ctx.body.facing += 2.0 * math.cos(2.0 * self.elapsed) * dt


@catalog
@define
class Chase(State[Guard]):
    speed: float

    def update(self, ctx: Guard, dt: float) -> None:
        ctx.walk(ctx.last_known or ctx.body.at, self.speed, dt)


@catalog
@define
class Circle(State[Guard]):
    """Keep the thief covered, and sidestep until it is this guard's turn."""

    speed: float
    distance: float
    side: int = 1

    def enter(self, ctx: Guard) -> None:
        self.side = ctx.dice.choice((-1, 1))

    def update(self, ctx: Guard, dt: float) -> None:
        body, target = ctx.body, ctx.last_known or ctx.body.at
        way = target - body.at
        inward = Vec.polar(way.angle, way.length - self.distance)
        sideways = Vec.polar(way.angle + self.side * math.pi / 2, 0.6)
        body.move(ctx.level, (inward + sideways).capped(1) * (self.speed * dt))
        body.face(target, dt)


@catalog
@define
class Attack(State[Guard]):
    """Take aim. The rule that ends it fires the dart, so an interrupted attack does no harm."""

    def update(self, ctx: Guard, dt: float) -> None:
        ctx.body.face(ctx.last_known or ctx.body.at, dt, 2.5)


@catalog
@define
class Search(State[Guard]):
    """Comb the places around the last known position."""

    speed: float
    reach: float
    spot: Vec | None = None

    def update(self, ctx: Guard, dt: float) -> None:
        if self.spot is None or ctx.body.at.distance(self.spot) < ARRIVED:
            places = ctx.nav.around(ctx.last_known or ctx.body.at, self.reach)
            self.spot = ctx.dice.choice(places or [ctx.body.at])
        ctx.walk(self.spot, self.speed, dt)

    def handle(self, ctx: Guard, event: object) -> bool:
        if isinstance(event, Noise) and audible(ctx, event):
            self.spot = event.at
            return True
        return False


@catalog
@define
class Flee(State[Guard]):
    """Run to the guardroom. Nerve comes back only there."""

    speed: float
    recovery: float

    def update(self, ctx: Guard, dt: float) -> None:
        refuge = Vec.centre(ctx.post.refuge)
        if ctx.body.at.distance(refuge) > ARRIVED:
            ctx.walk(refuge, self.speed, dt)
        else:
            ctx.body.nerve = min(100.0, ctx.body.nerve + self.recovery * dt)
