"""A small game for files to name. It is a module, so that its machines pickle."""

from concurrent.futures import Future
from enum import Enum

from attrs import Factory, define, frozen

from aikit import Condition, Pool, State, StateMachine, Tokens, condition, state, value
from aikit.blackboard import Blackboard, Key
from aikit.files import Catalog
from aikit.saves import Unsaved

THREAT = Key("threat", float, default=0.0)


class Mood(Enum):
    CALM = 1
    ANGRY = 2


@frozen
class Spot:
    x: float
    y: float


@define
class Body:
    hp: int = 100
    distance: float = 10.0
    _secret: int = 0

    @property
    def hurt(self) -> bool:
        return self.hp < 50

    def explode(self):
        raise AssertionError("a file called a method")


@define
class Guard:
    body: Unsaved[Body] = Factory(Body)
    seen: Unsaved[Spot | None] = None
    armed: Unsaved[bool] = False
    title: Unsaved[str] = ""
    mood: Unsaved[Mood] = Mood.CALM
    cargo: Unsaved[object] = None
    turns: Tokens = Factory(lambda: Tokens(1))
    board: Blackboard = Factory(Blackboard)
    log: Unsaved[list[str]] = Factory(list)
    beds: Pool[int] = Factory(lambda: Pool([1, 4, 9]))


@define
class Logged(State[Guard]):
    def enter(self, ctx):
        ctx.log.append(f"enter {type(self).__name__}")

    def exit(self, ctx):
        ctx.log.append(f"exit {type(self).__name__}")

    def suspend(self, ctx):
        ctx.log.append(f"suspend {type(self).__name__}")

    def resume(self, ctx):
        ctx.log.append(f"resume {type(self).__name__}")


@define
class Patrol(Logged):
    speed: float = 1.0
    steps: int = 0

    def update(self, ctx, dt):
        self.steps += 1


class Chase(Logged):
    pass


class Attack(Logged):
    pass


class Dead(Logged):
    pass


class Hunger(Logged):
    pass


@define
class Wait(Logged):
    seconds: float


@define
class Walk(Logged):
    route: list[Spot] = Factory(list)
    tags: tuple[str, ...] = ()
    mood: Mood | None = None
    loop: bool = False
    laps: int = 1
    weights: dict[str, float] = Factory(dict)


@frozen
class Noise:
    volume: float


@frozen
class PlayerInRange(Condition[Guard]):
    radius: float

    def evaluate(self, ctx):
        return ctx.body.distance < self.radius


@frozen
class Say:
    words: str

    def __call__(self, ctx):
        ctx.log.append(self.words)


@condition
def alerted(ctx):
    return ctx.seen is not None


@value
def courage(ctx) -> float:
    return ctx.body.hp / 100


def loud(ctx, event):
    return event.volume > 5


def shout(ctx):
    ctx.log.append("shout")


def wait_out(ctx, noise):
    return Wait(noise.volume)


def is_near(ctx, bed):
    return bed < 5


def comfort(ctx, bed):
    return bed


def find_path(ctx):
    future = Future()
    future.set_result("a path")
    return future


blink = state("blink", enter=shout)
sentry = StateMachine("sentry", "Left", "Right")

catalog = Catalog(
    Guard,
    *(Patrol, Chase, Attack, Dead, Hunger, Wait, Walk, blink, sentry),
    *(PlayerInRange, alerted, courage, loud, shout, Say, Spot, Noise, "alarm", Mood, THREAT),
    *(wait_out, is_near, comfort, find_path),
    MAX_HP=100,
)

GUARD = """\
name = "guard"
states = ["Patrol", "combat", "Dead"]
final = ["Dead"]
rules = [
  { from = "Patrol", push = "combat", when = "alerted and body.hp > flee_hp" },
  { pop = "combat", when = "not alerted" },
  { from = "*", go = "Dead", when = "body.hp <= 0", force = true },
]
[params]
flee_hp = 20
[machines.combat]
states = ["Chase", "Attack"]
rules = [{ from = "Chase", go = "Attack", when = "PlayerInRange(1.5) and after(0.2)" }]
"""
