"""A sentry on a map whose walls block sight, written twice: with functions, and with classes.

Run it with `python -m examples.sentry`.
"""

from enum import Enum, auto
from math import dist

from attrs import define

from aikit import ANY, State, StateMachine, condition, held_for, state, value

Cell = tuple[int, int]

MAP = [
    "..........",
    "..........",
    "....##....",
    "..........",
]


@define
class Sentry:
    at: Cell = (0, 0)
    intruder: Cell = (5, 3)
    last_seen: Cell = (0, 0)
    heading: int = 1
    hp: int = 10

    def step_towards(self, goal: Cell) -> None:
        x, y = self.at
        around = [(x + dx, y + dy) for dx in (0, -1, 1) for dy in (0, -1, 1)]
        self.at = min(filter(is_floor, around), key=lambda cell: dist(cell, goal))


def is_floor(cell: Cell) -> bool:
    x, y = cell
    return 0 <= y < len(MAP) and 0 <= x < len(MAP[y]) and MAP[y][x] == "."


@value
def distance(ctx: Sentry) -> float:
    return dist(ctx.at, ctx.intruder)


@condition
def in_sight(ctx: Sentry) -> bool:
    (x, y), (to_x, to_y) = ctx.at, ctx.intruder
    line = [(round(x + (to_x - x) * i / 20), round(y + (to_y - y) * i / 20)) for i in range(21)]
    return all(map(is_floor, line))


hp = value(Sentry, "hp")

# Each way in has a wider way out, so the sentry does not tremble at a boundary.
spotted = in_sight & (distance < 5)
lost = held_for(~in_sight | (distance > 7), 2)  # it remembers for two seconds
close, escaped = distance < 1.5, distance > 2.5
hurt, healed = hp < 4, hp > 6


def patrol(ctx: Sentry, dt: float) -> None:
    x, _ = ctx.at
    ctx.heading = 1 if x <= 0 else -1 if x >= 3 else ctx.heading
    ctx.step_towards((x + ctx.heading, 0))


def look(ctx: Sentry) -> None:
    if in_sight(ctx):
        ctx.last_seen = ctx.intruder


def chase(ctx: Sentry, dt: float) -> None:
    look(ctx)
    ctx.step_towards(ctx.last_seen)


def strike(ctx: Sentry) -> None:
    ctx.hp -= 4  # the intruder hits back


def flee(ctx: Sentry, dt: float) -> None:
    ctx.step_towards((0, 0))
    ctx.hp += 2


# With enum members and functions.


class Mode(Enum):
    PATROL = auto()
    CHASE = auto()
    ATTACK = auto()
    FLEE = auto()


with_functions = StateMachine[Sentry](
    "sentry",
    state(Mode.PATROL, update=patrol),
    state(Mode.CHASE, enter=look, update=chase),
    Mode.ATTACK,
    state(Mode.FLEE, update=flee),
)
with_functions.go(Mode.PATROL, to=Mode.CHASE, when=spotted)
with_functions.go(Mode.CHASE, to=Mode.PATROL, when=lost)
with_functions.go(Mode.CHASE, to=Mode.ATTACK, when=close)
with_functions.go(Mode.ATTACK, to=Mode.CHASE, when=escaped)
with_functions.go(Mode.ATTACK, to=Mode.ATTACK, do=strike, cooldown=3, name="strike")
with_functions.go(ANY, to=Mode.FLEE, when=hurt)
with_functions.go(Mode.FLEE, to=Mode.PATROL, when=healed)


# With state classes.


class Patrol(State[Sentry]):
    def update(self, ctx: Sentry, dt: float) -> None:
        patrol(ctx, dt)


class Chase(State[Sentry]):
    def enter(self, ctx: Sentry) -> None:
        look(ctx)

    def update(self, ctx: Sentry, dt: float) -> None:
        chase(ctx, dt)


class Attack(State[Sentry]):
    pass


class Flee(State[Sentry]):
    def update(self, ctx: Sentry, dt: float) -> None:
        flee(ctx, dt)


with_classes = StateMachine[Sentry]("sentry", Patrol, Chase, Attack, Flee)
with_classes.go(Patrol, to=Chase, when=spotted)
with_classes.go(Chase, to=Patrol, when=lost)
with_classes.go(Chase, to=Attack, when=close)
with_classes.go(Attack, to=Chase, when=escaped)
with_classes.go(Attack, to=Attack, do=strike, cooldown=3, name="strike")
with_classes.go(ANY, to=Flee, when=hurt)
with_classes.go(Flee, to=Patrol, when=healed)

# Where the intruder turns up, by tick. It starts behind the wall.
MOVES = {5: (5, 0), 7: (5, 3), 11: (3, 1), 14: (4, 1), 15: (6, 1)}


def run(machine: StateMachine[Sentry]) -> None:
    brain = machine.start(Sentry())
    brain.observe(lambda change: print(f"{tick:2} {str(change).lower()}"))
    for tick in range(1, 22):
        brain.ctx.intruder = MOVES.get(tick, brain.ctx.intruder)
        brain.tick(1)


def main() -> None:
    print("With functions:")
    run(with_functions)
    print("With classes:")
    run(with_classes)


if __name__ == "__main__":
    main()
