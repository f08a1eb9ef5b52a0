"""A boss in three phases fights a scripted hero.

Its attacks are drawn by weight and never twice in a row, and wind up faster as it rages. A heavy
hit staggers it, and its combo then carries on from the swing that it was in. boss.toml is the same
boss: run with --file examples/boss.toml --live, and edit its weights while the fight goes on.
"""

import argparse
import time
from pathlib import Path

from attrs import define, field, frozen

from aikit import (
    ANY,
    Brain,
    Machine,
    Me,
    Message,
    State,
    StateMachine,
    World,
    after,
    between,
    named,
    value,
)
from aikit.files import Catalog, Watcher
from aikit.tasks import call, choice, loop, option, repeat, sequence, step, wait

DT = 1 / 60


@frozen
class Hit:
    damage: float


@frozen
class AnimDone:
    pass


@define
class Arena:
    world: World
    distance: float = 8.0  # between the boss and the hero
    wounds: float = 0.0  # the hero's


@define
class Fighter:
    arena: Arena
    hp: float = 300.0
    me: Me = field(factory=Me)


hp, distance = value(Fighter, "hp"), value(Fighter, "arena.distance")
rage = 2 - hp / 300


@value
def imps(ctx: Fighter) -> int:
    return sum(brain.machine is imp for brain in ctx.arena.world)


@define
class Burn(State[Fighter]):
    """Hurts for as long as it runs, so its damage is the same at any frame rate."""

    per_second: float

    def update(self, ctx: Fighter, dt: float) -> None:
        ctx.arena.wounds += self.per_second * dt


@define
class Move(State[Fighter]):
    speed: float  # towards the other

    def update(self, ctx: Fighter, dt: float) -> None:
        ctx.arena.distance = max(1.0, ctx.arena.distance - self.speed * dt)


@define
class Swing(State[Fighter]):
    """Plays a clip. The world stands in for an animation system, which says when that is over."""

    clip: Message | None = None

    def enter(self, ctx: Fighter) -> None:
        self.clip = ctx.arena.world.post(AnimDone(), to=ctx.me.name, delay=0.5)

    def exit(self, ctx: Fighter) -> None:
        if self.clip is not None:
            self.clip.cancel()


def land(ctx: Fighter) -> None:
    ctx.arena.wounds += 4


def raise_imp(ctx: Fighter) -> None:
    ctx.arena.world.spawn(None, imp, Fighter(ctx.arena))


def vanish(ctx: Fighter) -> None:
    ctx.arena.world.despawn(ctx.me.name)


def bleed(ctx: Fighter, hit: Hit) -> None:
    ctx.hp -= hit.damage


def is_heavy(ctx: Fighter, hit: Hit) -> bool:
    return hit.damage >= 18


def strike(ctx: Fighter) -> None:
    ctx.arena.world.post(Hit(ctx.me.random.randint(5, 20)), to="boss")


imp = sequence[Fighter]("imp", step(Burn(1), seconds=between(4, 6)), call(vanish))

slam = sequence[Fighter](
    "slam", step("windup", seconds=0.9 / rage), step(Burn(200), seconds=0.05), wait(0.5)
)
leap = sequence[Fighter](
    "leap", step("crouch", seconds=0.6 / rage), step(Move(12), until=distance <= 1, do=land)
)
combo = sequence[Fighter]("combo", repeat(step(Swing, on=AnimDone, do=land), 3), wait(0.5))
summon = sequence[Fighter]("summon", step("chant", seconds=1.5 / rage), call(raise_imp))

attacks: list[option[Fighter]] = [
    option(slam, 3, when=distance < 4),
    option(leap, distance / 3),
    option(wait(between(0.3, 0.8), name="glare"), 0.5),
]
fury = option(combo, 4, when=distance < 4)
help_me = option(summon, 3, when=imps < 2, cooldown=4)


def phase(name: str, *options: option[Fighter]) -> sequence[Fighter]:
    attack = choice[Fighter]("attack", *options, by="weight", no_repeat=1)
    return sequence[Fighter](name, step("roar", seconds=1), loop(attack))


fight = StateMachine[Fighter](
    "fight",
    phase("proud", *attacks),
    phase("angry", *attacks, fury),
    phase("desperate", *attacks, fury, help_me),
)
fight.go("proud", to="angry", when=hp < 200)
fight.go("angry", to="desperate", when=hp < 100)

boss = StateMachine[Fighter]("boss", fight, "stagger", "dead", final=["dead"])
boss.react(ANY, on=Hit, do=bleed)
boss.push(fight, to="stagger", on=Hit, where=is_heavy)
boss.pop("stagger", when=after(0.8))
boss.go(ANY, to="dead", when=hp <= 0)

hero = loop(
    sequence[Fighter](
        "hero",
        step(Move(4), until=distance <= 2),
        repeat(wait(between(0.6, 1.2), name="strike", do=strike), 3),
        step(named("retreat", Move(-5)), seconds=between(0.2, 1.2)),
    )
)

catalog = Catalog(Fighter, Burn, Move, Swing, Hit, AnimDone, imps, rage=rage)
for function in (land, raise_imp, bleed, is_heavy):
    catalog(function)


def build(seed: int, machine: Machine[Fighter] = boss) -> tuple[Arena, Brain[Fighter]]:
    arena = Arena(World(seed=seed))
    arena.world.spawn("hero", hero, Fighter(arena))
    return arena, arena.world.spawn("boss", machine, Fighter(arena))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--file", type=Path, help="take the boss from this file, and watch it")
    parser.add_argument("--live", action="store_true", help="fight in real time")
    options = parser.parse_args(arguments)

    watcher = Watcher(options.file, catalog) if options.file else None
    arena, brain = build(options.seed, watcher.machine if watcher else boss)
    brain.observe(
        lambda change: print(f"{arena.world.time:6.2f}s  hp {brain.ctx.hp:4.0f}  {change.new[0]}")
    )
    while not brain.done:
        arena.world.tick(DT)
        if watcher and watcher.poll():
            print(f"Reloaded with {dict(watcher.params)}")
        if options.live:
            time.sleep(DT)
    print(f"The hero wins, with {arena.wounds:.0f} wounds.")


if __name__ == "__main__":
    main()
