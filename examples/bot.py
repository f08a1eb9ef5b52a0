"""A bot that idles, chases, attacks and dies, with and without `settle`.

Run it with `python -m examples.bot`.
"""

from attrs import define

from aikit import ANY, State, StateMachine, value


@define
class Bot:
    x: int = 10
    hp: int = 5
    player: int = 0


@value
def distance(ctx: Bot) -> int:
    return abs(ctx.x - ctx.player)


hp = value(Bot, "hp")


class Idle(State[Bot]):
    def enter(self, ctx: Bot) -> None:
        print("  enter Idle")

    def update(self, ctx: Bot, dt: float) -> None:
        ctx.player += 1
        print(f"  update Idle, player={ctx.player}")


class Chase(State[Bot]):
    def update(self, ctx: Bot, dt: float) -> None:
        ctx.x -= 1
        print(f"  update Chase, x={ctx.x}")


class Attack(State[Bot]):
    def update(self, ctx: Bot, dt: float) -> None:
        ctx.hp -= 1
        print(f"  update Attack, hp={ctx.hp}")


class Death(State[Bot]):
    def update(self, ctx: Bot, dt: float) -> None:
        print("  update Death")


def build(*, settle: bool) -> StateMachine[Bot]:
    """With `settle`, a new state updates in the tick that entered it; without, in the next."""
    bot = StateMachine[Bot]("bot", Idle, Chase, Attack, Death, final=[Death], settle=settle)
    bot.go(Idle, to=Chase, when=distance < 10)
    bot.go(Chase, to=Idle, when=distance >= 10)
    bot.go(Chase, to=Attack, when=distance < 5)
    bot.go(Attack, to=Chase, when=distance >= 5)
    bot.go(ANY, to=Death, when=hp <= 0)
    return bot


def run(machine: StateMachine[Bot]) -> None:
    brain = machine.start(Bot())
    brain.observe(lambda change: print(f"  {change.old[0]} -> {change.new[0]}"))
    for tick in range(1, 15):
        print(f"tick {tick}")
        brain.tick(1)


def main() -> None:
    for settle in (True, False):
        print(f"settle={settle}")
        run(build(settle=settle))


if __name__ == "__main__":
    main()
