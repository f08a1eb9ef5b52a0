"""Three small games, which the samples `format-2-*.json` and `format-3.json` are saves of.

Beside its save, each sample has the log that the release which wrote it gave after loading it.
"""

from attrs import Factory, define, field

from aikit import (
    Fail,
    Me,
    Parallel,
    State,
    StateMachine,
    World,
    after,
    between,
    condition,
    held_for,
)
from aikit.saves import Saved
from aikit.tasks import Script, call, choice, loop, option, repeat, retry, sequence, step, wait

DT = 0.1


@define
class Docker:
    _log: list[str] = Factory(list)
    crates: Saved[int] = 0
    me: Me = field(factory=Me)

    def note(self, text):
        self._log.append(f"{self.me.name} {text}")


def says(text):
    return lambda ctx: ctx.note(text)


@define
class Haul(State[Docker]):
    metres: float = 0.0

    def enter(self, ctx):
        ctx.note("lifts")

    def update(self, ctx, dt):
        self.metres += dt

    def exit(self, ctx):
        ctx.crates += 1
        ctx.note(f"drops crate {ctx.crates} after {self.metres:.3f}")


@define
class Ferry(Script[Docker]):
    trips: int = 0

    async def run(self, ctx):
        ctx.note(f"casts off, {self.trips} trips made")
        while self.trips < 4:
            await wait(0.73)
            self.trips += 1
            ctx.note(f"lands {self.trips}")


@condition
def is_laden(ctx):
    return ctx.crates >= 2


ferryman = loop(sequence("ferryman", wait(0.35, name="board"), Ferry, call(says("moors"))))

unload = sequence(
    "unload",
    repeat(sequence("trip", step(Haul, seconds=0.87), wait(between(0.2, 0.9), name="return")), 3),
    retry(sequence("knock", wait(0.41, do=says("knocks")), call(lambda ctx: Fail("no"))), 3),
)
pastime = choice(
    "pastime",
    option(wait(1.33, name="smoke", do=says("has smoked")), 2, cooldown=2.5),
    option(wait(0.57, name="whistle", do=says("has whistled")), 1),
)
hands = StateMachine("hands", loop(unload), wait(1.27, name="shelter", do=says("is dry")))
hands.push("unload", to="shelter", on="rain")
hands.pop("shelter", when=after(1.95))
lookout = loop(
    sequence("lookout", wait(on="ship", timeout=2.23, name="watch"), call(says("sees a ship")))
)
docker = Parallel("docker", hands, loop(pastime), lookout)

porter = StateMachine(
    "porter",
    loop(sequence("shift", step(Haul, seconds=1.13), wait(0.49, name="stretch"))),
    wait(1.77, name="lunch", do=says("has eaten")),
)
porter.go("shift", to="lunch", on="bell")
porter.go("shift", to="lunch", when=held_for(is_laden, 2.05), cooldown=6.05)
porter.go("lunch", to="shift", when=after(2.15))


def game(name):
    """The world of a sample as it begins, and the log that its agents share."""
    world, log = World(seed=5), []
    cast = {
        "script": [("ana", ferryman, 1), ("bo", ferryman, 1)],
        "steps": [("ana", docker, 1), ("bo", docker, 1), ("cy", docker, 1)],
        "paced": [("ana", porter, 4), ("bo", porter, 4), ("cy", porter, 3), ("di", docker, 5)],
    }
    for agent, machine, every in cast[name]:
        world.spawn(agent, machine, Docker(log), every=every)
    return world, log


def play(world, log, ticks):
    """What is logged in that many ticks, with the number of each one's tick."""
    log.clear()
    story = []
    for _ in range(ticks):
        world.tick(DT)
        story += [f"{world.ticks}: {line}" for line in log]
        log.clear()
    return story
