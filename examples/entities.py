"""Brains in an entity-component system: a brain is a component, and one processor ticks them all.

Run it with `python -m examples.entities`. It needs esper.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

import esper
from attrs import define, frozen

from aikit import Brain, Command, Go, State, StateMachine, after


@define
class Position:
    x: int


@define
class Unit:
    """The context. The states hold nothing, so all that passes between hooks is here."""

    entity: int
    position: Position
    goal: int
    steps: int = 0


S = TypeVar("S", bound=type[State[Unit]])
STATES: defaultdict[str, list[type[State[Unit]]]] = defaultdict(list)


def state_of(machine: str) -> Callable[[S], S]:
    def register(cls: S) -> S:
        STATES[machine].append(cls)
        return cls

    return register


# A frozen class with no fields can hold no data, so one instance serves every entity.


@state_of("unit")
@frozen
class Idle(State[Unit]):
    pass


@state_of("unit")
@frozen
class Walk(State[Unit]):
    def enter(self, ctx: Unit) -> None:
        ctx.steps = 0

    def update(self, ctx: Unit, dt: float) -> Command | None:
        if ctx.position.x == ctx.goal:
            return Go("Rest")
        ctx.position.x += 1 if ctx.goal > ctx.position.x else -1
        ctx.steps += 1
        return None

    def exit(self, ctx: Unit) -> None:
        print(f"entity {ctx.entity}: stops at {ctx.position.x}, steps={ctx.steps}")


@state_of("unit")
@frozen
class Rest(State[Unit]):
    pass


@frozen
class Lifetime(State[Unit]):
    """The global state: its hooks are the entity's constructor and destructor."""

    def enter(self, ctx: Unit) -> None:
        print(f"entity {ctx.entity}: wakes")

    def exit(self, ctx: Unit) -> None:
        print(f"entity {ctx.entity}: is destroyed")


unit = StateMachine[Unit]("unit", *STATES["unit"], global_state=Lifetime)
unit.go("Rest", to="Idle", when=after(1))


class Think(esper.Processor):
    def process(self, dt: float) -> None:
        for _, brain in esper.get_component(Brain):
            brain.tick(dt)


def move(entity: int, goal: int) -> None:
    if brain := esper.try_component(entity, Brain):
        brain.ctx.goal = goal
        brain.go("Walk")
    else:
        ctx = Unit(entity, esper.component_for_entity(entity, Position), goal)
        brain = unit.start(ctx, at="Walk", name=f"entity {entity}")
        brain.observe(print)
        esper.add_component(entity, brain)


def destroy(entity: int) -> None:
    if brain := esper.try_component(entity, Brain):
        brain.stop()
    esper.delete_entity(entity)


def main() -> None:
    esper.clear_database()
    esper.add_processor(Think())
    near, far = esper.create_entity(Position(0)), esper.create_entity(Position(0))
    move(near, 1)
    move(far, 9)
    for _ in range(3):
        esper.process(1)

    move(near, -1)
    print(f"entity {near}: was in {esper.component_for_entity(near, Brain).previous.__name__}")
    destroy(far)
    for _ in range(3):
        esper.process(1)
    destroy(near)
    esper.remove_processor(Think)


if __name__ == "__main__":
    main()
