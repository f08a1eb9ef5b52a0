"""A small game that uses every part of save format 2."""

from attrs import Factory, define, field, frozen

from aikit import Fail, Me, Pool, StateMachine, World, between, failed, state
from aikit.blackboard import Blackboard, Key
from aikit.saves import Saved
from aikit.tasks import call, choice, loop, option, repeat, sequence, step, wait

WOOD = Key("wood", int, default=0)


@frozen
class Call:
    by: str


@define
class Camper:
    tents: Pool[str]
    board: Blackboard
    me: Me = field(factory=Me)
    logs: Saved[list[int]] = Factory(list)


def chop(ctx):
    ctx.logs.append(ctx.me.random.randint(1, 9))
    ctx.board[WOOD] += 1


day = choice(
    "day",
    option(repeat(sequence("chop", wait(between(1, 2)), call(chop)), 3), 2),
    option(step("nap", seconds=2), cooldown=between(3, 4)),
    by="weight",
    no_repeat=1,
)
lost = state("lost", update=lambda ctx, dt: Fail("no map"))
camper = StateMachine("camper", loop(day), wait(on=Call, name="listen"), "hide", lost)
camper.claim("nap", lambda ctx: ctx.tents)
camper.claim("hide", lambda ctx: ctx.tents)
camper.defer("hide", on="supper")
camper.pop("hide", on="safe")
camper.go("listen", to=day, on="supper")
camper.go(lost, to=day, on="found", when=failed)


def camp():
    world, tents = World(seed=3), Pool(["green", "red"])
    north, south = (world.board.child(name, keys=[WOOD]) for name in ("north", "south"))
    for name in ("ana", "bo", "cy", "di", "ed"):
        world.spawn(name, camper, Camper(tents, north.child(name)), every=2 + (name == "di"))
    return world, south


def play(world, ticks):
    for _ in range(ticks):
        world.tick(0.25)
        yield [(brain.active, [*brain.ctx.logs]) for brain in world]


def at_dusk():
    world, south = camp()
    ana, bo, cy, di, _ = world
    ana.ctx.board.move(to=south)
    world.pace("ana", speed=0.5)
    bo.go("listen"), bo.push("hide"), bo.send(Call("ana")), bo.send("supper"), cy.go(lost)
    list(play(world, 31))
    di.go("listen")
    world.despawn("ed")
    return world
