"""Plans. Exactly the lines marked `rejected` must fail to check."""

from typing import Protocol, assert_type

from attrs import define

from aikit import Brain, State, StateMachine, World, value
from aikit.tasks import action, fallback, loop, plan, step


class HasWood(Protocol):
    wood: int


@define
class Villager:
    wood: int
    axe: bool


@define
class Fish:
    fins: int


class Chop(State[Villager]):
    pass


class Gather(State[HasWood]):
    pass


class Swim(State[Fish]):
    pass


def effort(ctx: Villager) -> float:
    return 1 + ctx.wood


axe, wood, fins = value(Villager, "axe"), value(Villager, "wood"), value(Fish, "fins")
gather = action[HasWood](Gather, sets={value(HasWood, "wood"): 1})

get_wood = plan[Villager](
    "get wood",
    wood >= 3,
    action("fetch axe", when=~axe, sets={axe: True}, cost=2),
    action(step(Chop, seconds=1), when=axe, sets={wood: wood + 2, axe: False}, cost=effort),
    action(Chop, when=lambda ctx: ctx.axe, sets={wood: 1}, cost=wood + 1),
    gather,
    limit=100,
)
village = StateMachine[Villager]("village", loop(fallback[Villager]("work", get_wood, "rest")))
assert_type(get_wood.start(Villager(0, False)), Brain[Villager])
assert_type(plan[Villager]("by function", lambda ctx: ctx.wood > 1, gather), plan[Villager])
assert_type([each.name for each in World().group("village")], list[str])

plan[Villager]("wrong goal", fins > 1, gather)  # rejected
plan[Villager]("bare task", axe, Chop)  # rejected
plan[Fish]("wrong action", fins > 1, gather)  # rejected
action[Villager](Swim, sets={wood: 1})  # rejected
action[Villager](Chop, sets={fins: 1})  # rejected
action[Villager](Chop, sets={"wood": 1})  # rejected
action[Villager](Chop, sets={wood: 1}, when=fins > 1)  # rejected
action[Villager](Chop, sets={wood: 1}, cost="high")  # rejected
action[Villager](Chop)  # rejected
