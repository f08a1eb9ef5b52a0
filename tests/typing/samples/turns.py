from dataclasses import dataclass
from typing import assert_type

from aikit import Act, Brain, Command, Fail, State, StateMachine, World, state
from aikit.tasks import Task, act, fallback, loop


@dataclass
class Orc:
    x: int


@dataclass
class Fish:
    fins: int


def walk(ctx: Orc) -> int | Fail:
    return ctx.x + 1 if ctx.x < 9 else Fail("a wall")


def swim(ctx: Fish) -> int:
    return ctx.fins


class Dig(State[Orc]):
    def update(self, ctx: Orc, dt: float) -> Command | None:
        return Act(ctx.x)


def perform(brain: Brain[Orc], action: int) -> Fail | None:
    brain.ctx.x = action
    return None


def perform_for_fish(brain: Brain[Fish], action: int) -> None: ...


assert_type(act(walk), Task[Orc])
chase = fallback[Orc]("chase", act(walk), Dig, act(lambda ctx: ctx.x - 1, "back"))
orc = StateMachine[Orc]("orc", loop(chase), state[Orc]("sit", update=lambda ctx, dt: Act("sit")))
brain = orc.start(Orc(0))
brain.turn(perform)
brain.turn(lambda brain, action: assert_type(brain.ctx, Orc))
World().turn(perform)

fallback[Orc]("wrong context", act(swim))  # rejected
act(perform)  # rejected
Act()  # rejected
brain.turn(perform_for_fish)  # rejected
brain.turn(walk)  # rejected
World().turn(1)  # rejected
