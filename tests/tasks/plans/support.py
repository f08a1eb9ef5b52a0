from attrs import Factory, define, field

from aikit import Fail, Me, Pool, Tokens, value
from aikit.saves import Saved, Unsaved
from aikit.tasks import action, call, plan, step


@define
class Villager:
    axe: Saved[bool] = False
    wood: Saved[int] = 0
    shed_open: Saved[bool] = True
    log: Unsaved[list] = Factory(list)
    saws: Tokens = Factory(lambda: Tokens(1))
    trees: Pool = Factory(lambda: Pool(["oak", "elm"]))
    me: Me = field(factory=Me)


axe, wood, shed_open = (value(Villager, name) for name in ("axe", "wood", "shed_open"))


def take_axe(ctx):
    ctx.log.append("fetch axe")
    ctx.axe = True


def add_logs(ctx):
    ctx.log.append("chop")
    ctx.wood += 2


def add_twig(ctx):
    ctx.log.append("gather")
    ctx.wood += 1


def noting(name, result=None):
    """A task that takes no time, and changes nothing but the log."""
    return call(lambda ctx: ctx.log.append(name) or result, name=name)


def failing(name):
    return noting(name, Fail("it is stuck"))


def get_wood(*more, goal=wood >= 3, fetch=None, **options):
    return plan(
        "get wood",
        goal,
        action(
            fetch or step("fetch axe", seconds=1, do=take_axe),
            when=~axe & shed_open,
            sets={axe: True},
            cost=2,
        ),
        action(step("chop", seconds=1, do=add_logs), when=axe, sets={wood: wood + 2}, cost=4),
        action(step("gather", seconds=1, do=add_twig), sets={wood: wood + 1}, cost=8),
        *more,
        **options,
    )


def first_pick(task, ctx):
    """The action that it starts, or how it ends."""
    brain = task.start(ctx)
    brain.tick(0)
    return brain.outcome or brain.state


def finished(task, ctx, dt=1.0):
    brain = task.start(ctx)
    for _ in range(1000):
        brain.tick(dt)
        if brain.outcome is not None:
            return brain
    raise AssertionError(f"it is still in {brain.state}")
