"""A context that records hooks, and states that write to it."""

from attrs import Factory, define

from aikit import Tokens, condition, state
from aikit.saves import Unsaved


@define
class Probe:
    log: Unsaved[list] = Factory(list)
    flags: Unsaved[set] = Factory(set)
    pool: Tokens = Factory(lambda: Tokens(1))
    brain: Unsaved[object] = None
    x: Unsaved[float] = 0

    def take(self):
        """The hooks that ran since the last call."""
        text = ", ".join(self.log)
        self.log.clear()
        return text


def logged(name, **extras):
    """A state that logs each hook, and then runs the extra function given for it."""

    def hook(kind):
        def run(ctx, *rest):
            ctx.log.append(f"{kind} {name}")
            return extras[kind](ctx, *rest) if kind in extras else None

        return run

    hooks = {kind: hook(kind) for kind in ("enter", "exit", "update", "suspend", "resume")}
    return state(name, **{**extras, **hooks})


def states(names):
    return [logged(name) for name in names.split()]


def flag(name):
    def holds(ctx):
        return name in ctx.flags

    holds.__name__ = name
    return condition(holds)


def started(machine, *flags, at=None, **fields):
    ctx = Probe(flags=set(flags), **fields)
    ctx.brain = machine.start(ctx, at=at)
    ctx.take()
    return ctx.brain, ctx


def ticked(brain, dt=1):
    brain.tick(dt)
    return brain.ctx.take()


def fail(*_):
    raise KeyError("boom")
