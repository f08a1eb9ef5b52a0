"""One headless world: three guards against a troll whose wounds keep closing."""

from pathlib import Path
from random import Random

from attrs import define

from aikit import ANY, Machine, State, StateMachine, World, value
from aikit.files import Catalog, load_machine

DT, TIME_LIMIT, TROLL_HP = 0.25, 60, 380


@define
class Troll:
    hp: float = TROLL_HP


@define
class Guard:
    troll: Troll
    rng: Random
    hp: float = 100


class Fight(State[Guard]):
    def update(self, ctx: Guard, dt: float) -> None:
        ctx.troll.hp -= 18 * dt
        if ctx.rng.random() < 0.6 * dt:
            ctx.hp -= ctx.rng.uniform(5, 45)


class Recover(State[Guard]):
    def update(self, ctx: Guard, dt: float) -> None:
        ctx.hp += 6 * dt


class Dead(State[Guard]):
    pass


def from_file(flee_hp: float) -> Machine[Guard]:
    catalog = Catalog(Guard, Fight, Recover, Dead)
    return load_machine(
        Path(__file__).with_name("guard.toml"), catalog, params={"flee_hp": flee_hp}
    )


def from_python(flee_hp: float) -> Machine[Guard]:
    hp = value(Guard, "hp")
    guard = StateMachine[Guard]("guard", Fight, Recover, Dead, final=[Dead])
    guard.push(Fight, to=Recover, when=hp < flee_hp)
    guard.pop(Recover, when=hp >= 100)
    guard.go(ANY, to=Dead, when=hp <= 0)
    return guard


@define
class Outcome:
    won: bool
    survivors: int
    seconds: float


def fight(machine: Machine[Guard], seed: int) -> Outcome:
    """The same machine and seed give the same outcome in any process."""
    world, troll, rng = World(), Troll(), Random(seed)
    for name in "ana", "bo", "cy":
        world.spawn(name, machine, Guard(troll, rng))
    while troll.hp > 0 and world.time < TIME_LIMIT:
        troll.hp = min(troll.hp + 12 * DT, TROLL_HP)
        world.tick(DT)
    return Outcome(troll.hp <= 0, sum(not brain.done for brain in world), world.time)
