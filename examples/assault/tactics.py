"""The squad's AI: what a soldier notices, how he carries out each role, and who gets which."""

import math
from collections.abc import Callable

from aikit import ANY, StateMachine, assign, condition, state, value
from aikit.tasks import action, call, check, loop, plan, sequence, step, wait
from examples.assault import ground
from examples.assault import soldier as can
from examples.assault.soldier import SharingSoldier, Soldier, cross, walk

rounds, clips = value(Soldier, "body.rounds"), value(Soldier, "body.clips")
inside, in_cover = value(Soldier, "is_inside"), value(Soldier, "is_in_cover")
won, health = value(Soldier, "has_won"), value(Soldier, "body.health")
door_is_jammed = value(Soldier, "jammed").has("door")


# What one soldier sees or hears, the whole squad knows, until it fades.
def sense(ctx: Soldier, dt: float) -> None:
    for name, enemy in ctx.battle.enemies.items() if ctx.body.health else ():
        if enemy.health and ctx.body.sees(enemy):
            ctx.threats[name] = enemy.at
        elif enemy.health and enemy.noise and math.dist(ctx.body.at, enemy.at) < can.EARSHOT:
            ctx.threats.note(name, enemy.at, confidence=0.4)


def report_jam(ctx: Soldier) -> None:
    ctx.jammed["door"] = ctx.me.name


@condition
def door_gives(ctx: Soldier) -> bool:
    return not ctx.battle.is_door_jammed


# What he can do. Each action says what it needs and what it should bring about.
reload = action[Soldier](
    wait(1.2, name="reload", do=can.change_clip),
    when=clips > 0,
    sets={rounds: can.MAGAZINE, clips: clips - 1},
)
fetch_ammunition = action[Soldier](
    step(walk("fetch ammunition", ground.AMMUNITION), do=can.take_clips),
    when=~inside,
    sets={clips: 2, in_cover: False},
    cost=4,
)
take_cover = action[Soldier](walk("take cover", can.own_cover), sets={in_cover: True})
lay_fire = action[Soldier](
    wait(0.7, name="lay fire", do=can.pin_down), when=in_cover & (rounds > 0), sets={won: True}
)
door = sequence[Soldier](
    "take the door",
    step(walk("run up", ground.AT_DOOR), fail_if=door_is_jammed),
    wait(1.0, name="kick", fail_if=door_is_jammed),
    step(check(door_gives), otherwise=report_jam),
    cross("rush in", ground.PAST_DOOR, seconds=0.5),
)
window = sequence[Soldier](
    "take the window", walk("run up", ground.AT_WINDOW), cross("climb", ground.PAST_WINDOW, 1.5)
)
take_door = action[Soldier](door, when=~door_is_jammed, sets={inside: True}, cost=2)
take_window = action[Soldier](window, sets={inside: True}, cost=5)


def attack(name: str, reach: float, blow: Callable[[Soldier], None]) -> sequence[Soldier]:
    close_in = step(
        walk("close in", can.nearest_threat), until=lambda c: can.enemy_within(c, reach)
    )
    return sequence(name, close_in, wait(0.4, name="aim", do=blow))


shoot = action[Soldier](attack("shoot", 5, can.shoot), when=inside & (rounds > 0), sets={won: True})
knife = action[Soldier](attack("knife", 1.2, can.strike), when=inside, sets={won: True}, cost=9)

# A role is a goal and some actions. He finds the order for himself.
loading, entering = (reload, fetch_ammunition), (take_door, take_window)
suppress = loop(plan[Soldier]("suppress", won, take_cover, *loading, lay_fire))
flank = loop(plan[Soldier]("flank", won, *loading, *entering, shoot, knife))


@value
def order(ctx: Soldier) -> str | None:
    return ctx.orders.get(ctx.me.name)


advance, senses = loop(walk("advance", ground.YARD)), state("senses", update=sense)
soldier = StateMachine[Soldier](
    "soldier", advance, suppress, flank, "at ease", "down", global_state=senses
)
soldier.go(ANY, to="down", when=health <= 0)
soldier.go(ANY, to="at ease", when=won)
soldier.go([advance, flank], to=suppress, when=order.eq("suppress"))
soldier.go([advance, suppress], to=flank, when=order.eq("flank"))
soldier.claim(suppress, lambda ctx: ctx.cover, best=lambda ctx, at: -math.dist(ctx.body.at, at))


# Once there is a threat, those near the door flank and those near cover suppress.
def give_orders(ctx: SharingSoldier) -> None:
    standing = {name: body for name, body in ctx.battle.soldiers.items() if body.health}

    def score(name: str, role: str) -> float | None:
        at = standing[name].at
        if role == "flank":
            return 0 if ground.is_indoors(at) else -math.dist(at, ground.DOOR)
        return None if ground.is_indoors(at) else -min(math.dist(at, c) for c in ground.COVER)

    roles = ["flank", "flank", "suppress", "suppress"][: len(standing)]
    ctx.orders = assign(standing, roles, score, held=ctx.orders, margin=30)


commander = loop(
    sequence[SharingSoldier](
        "command", wait(until=lambda ctx: len(ctx.threats) > 0), call(give_orders), wait(1.0)
    )
)
