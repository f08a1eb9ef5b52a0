"""A lumberjack who is given only a goal. Whatever that needs first is pushed on a stack above it.

Run it with `python -m examples.lumberjack`.
"""

from attrs import define

from aikit import ANY, Command, Pop, Push, State, StateMachine, after, named, value

SHED, HOME, FOREST = -1, 0, 2


@define
class Jack:
    x: int = HOME
    has_axe: bool = False
    wood: int = 0
    hunger: int = 0


class ChopWood(State[Jack]):
    def update(self, ctx: Jack, dt: float) -> None:
        ctx.wood += 1


class FetchAxe(State[Jack]):
    def update(self, ctx: Jack, dt: float) -> None:
        ctx.has_axe = True


@define
class Walk(State[Jack]):
    to: int

    def update(self, ctx: Jack, dt: float) -> None:
        ctx.x += (self.to > ctx.x) - (self.to < ctx.x)


class Eat(State[Jack]):
    def update(self, ctx: Jack, dt: float) -> Command:
        ctx.hunger = 0
        return Pop()


class Day(State[Jack]):
    """A global state updates on every tick, whatever is on the stack."""

    def update(self, ctx: Jack, dt: float) -> Command | None:
        ctx.hunger += 1
        return Push(Eat) if ctx.hunger >= 8 else None


class Night(State[Jack]):
    """He grows hungry still, but no longer stops to eat."""

    def enter(self, ctx: Jack) -> None:
        print("night falls")

    def update(self, ctx: Jack, dt: float) -> None:
        ctx.hunger += 1


x, has_axe = value(Jack, "x"), value(Jack, "has_axe")

lumberjack = StateMachine[Jack](
    "lumberjack",
    ChopWood,
    FetchAxe,
    Eat,
    named("WalkToForest", Walk(FOREST)),
    named("WalkToShed", Walk(SHED)),
    named("Flee", Walk(HOME)),
    named("GoHome", Walk(HOME)),
    final=["GoHome"],
    global_state=Day,
)
lumberjack.require(ChopWood, has_axe.eq(True), via=FetchAxe)
lumberjack.require(ChopWood, x.eq(FOREST), via="WalkToForest")
lumberjack.require(FetchAxe, x.eq(SHED), via="WalkToShed")
lumberjack.push(ANY, to="Flee", on="soldier")
lumberjack.pop("Flee", when=after(2))
lumberjack.go(ANY, to="GoHome", on="order")  # a go from ANY drops the whole stack


def main() -> None:
    brain = lumberjack.start(Jack())
    brain.observe(lambda change: print(f"{tick:2} {change.op:4} {' > '.join(brain.stack)}"))
    for tick in range(1, 20):
        if tick == 15:
            brain.send("soldier")
        elif tick == 16:
            brain.set_global(Night)
        elif tick == 18:
            brain.send("order")
        brain.tick(1)
    print(brain.ctx)


if __name__ == "__main__":
    main()
