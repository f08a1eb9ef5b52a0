from concurrent.futures import Future

from attrs import Factory, define, field, frozen

from aikit import Fail, Me, Pool, Succeed, Tokens, state
from aikit.saves import Unsaved
from aikit.tasks import call
from tests.support import logged


@frozen
class Hit:
    damage: int = 1


@define
class Stage:
    """A context that logs as `tests.support.Probe` does, and adds up each state's time."""

    log: Unsaved[list] = Factory(list)
    flags: Unsaved[set] = Factory(set)
    times: Unsaved[dict] = Factory(dict)
    futures: Unsaved[list] = Factory(list)
    pool: Tokens = Factory(lambda: Tokens(1))
    beds: Pool = Factory(lambda: Pool(["attic", "barn"]))
    me: Me = field(factory=Me)
    x: Unsaved[float] = 0

    def take(self):
        text = ", ".join(self.log)
        self.log.clear()
        return text


def begun(task, *flags, seed=0, at=None, **fields):
    ctx = Stage(flags=set(flags), **fields)
    brain = task.start(ctx, seed=seed, at=at)
    ctx.take()
    return brain, ctx


def timed(name):
    def update(ctx, dt):
        ctx.times[name] = ctx.times.get(name, 0) + dt

    return state(name, update=update)


def wins(name):
    return logged(name, update=lambda ctx, dt: Succeed())


def loses(name):
    return logged(name, update=lambda ctx, dt: Fail(f"{name} lost"))


def say(word):
    return call(lambda ctx: ctx.log.append(word), name=word)


def ask(ctx):
    ctx.futures.append(Future())
    return ctx.futures[-1]


def run(brain, ticks, dt):
    for _ in range(ticks):
        brain.tick(dt)
    return brain.ctx.take()
