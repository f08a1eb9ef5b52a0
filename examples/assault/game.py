"""Setting up the battle, and the two enemies who hold the house."""

import math
from random import Random

from aikit import Pool, StateMachine, World, between, bind, value
from aikit.blackboard import Blackboard
from aikit.debug import Recorder
from aikit.services import ServiceLocator
from aikit.tasks import loop, wait
from examples.assault import ground
from examples.assault.ground import Cell
from examples.assault.soldier import (
    JAMMED,
    ORDERS,
    THREATS,
    Battle,
    Body,
    BoundSoldier,
    Kit,
    SharingSoldier,
    Soldier,
)
from examples.assault.tactics import commander, soldier

DT, TIME_LIMIT = 1 / 30, 90.0


def fire_or_shout(ctx: Kit) -> None:
    body = ctx.body
    seen = [each for each in ctx.battle.soldiers.values() if each.health and body.sees(each)]
    if body.pinned or not seen:
        body.noise = 0.25
        return
    target = min(seen, key=lambda each: math.dist(each.at, body.at))
    body.fire_at(target.at)
    target.health -= ctx.me.random.random() < (0.1 if target.at in ground.COVER else 0.4)


hold = loop(wait(between(0.8, 1.6), name="hold", do=fire_or_shout))
enemy = StateMachine[Kit]("enemy", hold, "down", final=["down"])
enemy.go(hold, to="down", when=value(Kit, "body.health") <= 0)


class Game:
    def __init__(self, seed: int, *, is_door_jammed: bool = True) -> None:
        rng, world = Random(seed), World(seed=seed)
        starts = {"ana": (0, 4), "bo": (0, 8), "cy": (4, 14), "di": (0, 15)}
        soldiers = {
            name: Body((x + rng.random(), float(y)), rounds=rng.choice([0, 2, 4]))
            for name, (x, y) in starts.items()
        }
        enemies = {
            "gunner": Body((14.0, rng.choice([5.0, 8.0])), health=3),
            "lookout": Body((rng.choice([22.0, 23.0]), 4.0), health=3),
        }
        battle, cover = Battle(soldiers, enemies, is_door_jammed), Pool(ground.COVER)
        squad = world.board.child("squad", keys=[THREATS, ORDERS, JAMMED])
        services = ServiceLocator()
        services.register(Battle, battle)
        services.register(Pool[Cell], cover)

        def by_constructor(body: Body, board: Blackboard) -> Soldier:
            return SharingSoldier(body, battle, cover, board)

        def by_locator(body: Body, board: Blackboard) -> Soldier:
            scope = services.child()
            scope.register(Blackboard, board)
            return bind(SharingSoldier, scope, body=body)

        def by_board(body: Body, board: Blackboard) -> Soldier:
            return bind(BoundSoldier, board, services, body=body)

        makers = by_constructor, by_locator, by_board, by_board
        for (name, body), make in zip(soldiers.items(), makers, strict=True):
            world.spawn(name, soldier, make(body, squad.child(name)), group="soldiers")
        world.spawn("commander", commander, SharingSoldier(Body((1.0, 1.0)), battle, cover, squad))
        for name, body in enemies.items():
            world.spawn(name, enemy, Kit(body, battle, cover), group="enemies")
        self.world, self.battle, self.squad = world, battle, squad

    @property
    def outcome(self) -> str | None:
        if not any(body.health for body in self.battle.enemies.values()):
            return "The house is taken"
        is_beaten = not any(body.health for body in self.battle.soldiers.values())
        return "The assault has failed" if is_beaten or self.world.time >= TIME_LIMIT else None

    def step(self) -> None:
        for body in (self.battle.soldiers | self.battle.enemies).values():
            body.pass_time(DT)
        self.world.tick(DT)

    def record(self) -> Recorder:
        return Recorder(
            self.world,
            window=round(TIME_LIMIT / DT),
            position=lambda ctx: ctx.body.at,
            walls=[(x - 0.5, y - 0.5, 1, 1) for x, y in ground.cells_of("#sc")],
        )
