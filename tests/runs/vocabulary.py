"""The context, states and functions that generated machines are written in.

Every hook writes a line in the agent's log. It may also have an *effect*, which is a line of text
such as "count" or "send ping"; "a: fail" has its effect only while the flag `a` is up.
"""

from functools import partial

from attrs import Factory, define, frozen

import aikit
from aikit import Fail, Go, Me, Pool, Pop, Push, State, Succeed, Tokens, World, tasks
from aikit.blackboard import FactMap, Facts, Key
from aikit.saves import Saved
from aikit.tasks import Script, next_tick, wait

FLAGS = ("a", "b", "c")
EVENTS = ("ping", "pong", "bang")
SUSPECTS = ("wolf", "wolf", "fox")
# The flag `c` is on no board, so a brain that polls it cannot sleep.
OWN_KEYS = (Key("a", bool, default=False), Key("b", bool, default=False), Key("n", int, default=0))
ALARM, THREATS = Key("alarm", bool, default=False, ttl=0.7), Facts("threats", str, int, ttl=1.0)


class Boom(Exception):
    """What a generated hook raises."""


@define
class Agent:
    tokens: Tokens
    beds: Pool[str]
    _log: list
    _world: World
    threats: FactMap[str, int]
    alarm: bool
    # Hooks count it round from 0 to 2, and scores and lengths read it, so their order matters.
    n: int
    a: bool
    b: bool
    c: Saved[bool] = True
    # How many more events its hooks may send before the next input. This ends every loop.
    sends_left: Saved[int] = 0
    me: Me = Factory(Me)
    _timed_waits: int = 0

    def note(self, *what):
        self._log.append((self.me.name, self.me.brain.time, *what))

    def reach_neighbour(self, verb, argument):
        """Do something to the next agent in the world, in the middle of its own hook."""
        world = self._world
        names = [brain.name for brain in world]
        if self.me.name not in names or len(names) < 2:
            return
        name = names[(names.index(self.me.name) + 1) % len(names)]
        match verb:
            case "tell":
                world[name].send(argument)
            case "mail":
                world.post(argument, to=name, delay=self.n / 4)
            case "slow":
                world.pace(name, every=self.n + 1)
            case "dismiss" if name == argument:
                world.despawn(name)

    def count_timed_waits(self, change=0):
        """How many of its scripts are in a wait that would begin again if they restarted."""
        self._timed_waits += change
        return self._timed_waits


def perform(ctx, effect):
    """Have an effect, and return what the hook should."""
    flag, _, effect = effect.rpartition(": ")
    if flag and not getattr(ctx, flag):
        return None
    match effect.split():
        case ["count"]:
            ctx.n = (ctx.n + 1) % 3
        case ["flip", flag]:
            setattr(ctx, flag, not getattr(ctx, flag))
        case ["alarm"]:
            ctx.alarm = True
        case ["spot", suspect]:
            ctx.threats.note(suspect, ctx.n, confidence=(ctx.n + 1) / 3, ttl=1.3 - ctx.n / 2)
        case ["forget", suspect]:
            del ctx.threats[suspect]
        case ["send", event] if ctx.sends_left:
            ctx.sends_left -= 1
            ctx.me.brain.send(event)
        case ["tell" | "mail" | "slow" | "dismiss" as verb, argument] if ctx.sends_left:
            ctx.sends_left -= 1
            ctx.reach_neighbour(verb, argument)
        case ["raise"]:
            if ctx.me.brain.time:  # A start that raises would leave nothing to compare.
                raise Boom
        case ["go" | "push" as command, target]:
            return (Go if command == "go" else Push)(target)
        case [reply]:
            return {"pop": Pop(), "succeed": Succeed(), "fail": Fail("no"), "yes": True}[reply]
    return None


@frozen
class Does:
    """A function for `call`, `do` or `otherwise`."""

    label: str
    effect: str = ""

    def __call__(self, ctx):
        ctx.note(self.label)
        return perform(ctx, self.effect)


@frozen
class Toggle:
    """Flips the flag that the event names."""

    def __call__(self, ctx, event):
        perform(ctx, event)


@define
class Hooks:
    name: str = ""
    effects: tuple[tuple[str, str], ...] = ()
    made_with: int = -1

    def hook(self, ctx, hook, *details):
        ctx.note(hook, self.name, *details)
        return self.effect(ctx, hook)

    def effect(self, ctx, hook):
        effect = dict(self.effects).get(hook)
        return effect and perform(ctx, effect)

    def enter(self, ctx):
        self.hook(ctx, "enter", self.made_with, ctx.tokens.free, ctx.beds.free)

    def exit(self, ctx):
        self.hook(ctx, "exit")

    def suspend(self, ctx):
        self.hook(ctx, "suspend")

    def resume(self, ctx):
        self.hook(ctx, "resume")


@define
class Idle(Hooks, State[Agent]):
    """A state with no `update`."""


@define
class Busy(Hooks, State[Agent]):
    """A state that adds up its time, and logs only the sum, which no frame rate may change."""

    spent: float = 0

    def update(self, ctx, dt):
        self.spent += dt

    def exit(self, ctx):
        self.hook(ctx, "exit", float(self.spent))


@define
class Listening(Hooks, State[Agent]):
    def handle(self, ctx, event):
        return self.hook(ctx, "handle", event) if event in EVENTS else None

    def can_exit(self, ctx):
        return not self.effect(ctx, "veto")


@define
class Ticking(Listening):
    def update(self, ctx, dt):
        return self.hook(ctx, "update", float(dt))


@define
class Routine(Hooks, Script[Agent]):
    """A script that keeps its place in a field, so that it goes on from there when it restarts."""

    restartable = True

    # Each is ("seconds", length), ("on", event), ("on", event, timeout) or ("ticks", length).
    awaits: tuple[tuple[str | float, ...], ...] = ()
    laps: int = 1
    passed: int = 0
    spent: float = 0

    async def run(self, ctx):
        while self.passed < self.laps * len(self.awaits):
            # To come back to an await is a new round, so each has a line of its own.
            if self.passed % len(self.awaits) == 0:
                await self.play(ctx)
            else:
                await self.play(ctx)
        return self.hook(ctx, "end")

    async def play(self, ctx):
        match self.awaits[self.passed % len(self.awaits)]:
            case ("seconds", length):
                result = await timed_wait(ctx, seconds=length)
            case ("on", event, timeout):
                result = await timed_wait(ctx, on=event, timeout=timeout)
            case ("on", event):
                result = await wait(on=event)
            case ("ticks", length):
                while self.spent < length:
                    self.spent += await next_tick()
                result, self.spent = float(self.spent), 0
        self.passed += 1
        self.hook(ctx, "woke", result)


async def timed_wait(ctx, **options):
    ctx.count_timed_waits(+1)
    try:
        return await wait(**options)
    except TimeoutError:
        return "timeout"
    finally:
        ctx.count_timed_waits(-1)


@frozen
class Builds:
    """A function for `make`."""

    name: str

    def __call__(self, ctx):
        ctx.note("make", self.name)
        return Idle(self.name, made_with=ctx.n)


@frozen
class Promise:
    """Gives a future that is done while a flag is up, so asking for it again changes nothing."""

    flag: str

    def __call__(self, ctx):
        return FlagFuture(ctx, self.flag)


@define
class FlagFuture:
    ctx: Agent
    flag: str

    def done(self):
        return getattr(self.ctx, self.flag)

    def result(self):
        return self.flag

    def cancel(self):
        return True


def state_of(cls, name, /, **effects):
    return aikit.named(name, cls(name, tuple(effects.items())))


def script(name, *awaits, laps=1, **effects):
    return aikit.named(name, Routine(name, tuple(effects.items()), awaits=awaits, laps=laps))


def tokens(ctx):
    return ctx.tokens


def beds(ctx):
    return ctx.beds


def is_sure(ctx):
    """It changes as a fact's confidence falls, with no write."""
    return ctx.threats.confidence("wolf") > 0.45


def rule(method, /, *arguments, **options):
    return lambda holder: getattr(holder, method)(*arguments, **options)


def with_rules(form, /, *arguments, rules=(), **options):
    holder = form(*arguments, **options)
    for add_to in rules:
        add_to(holder)
    return holder


def filed(name, member, settle=False):
    """A machine of one member. In a run with reloads, it comes from a file."""
    return aikit.StateMachine(name, member, settle=settle)


HOLDERS = {"machine": aikit.StateMachine, "parallel": aikit.Parallel} | {
    name: getattr(tasks, name) for name in ("sequence", "fallback", "choice", "race", "plan")
}
RULES = ("go", "push", "pop", "react", "defer", "require", "limit", "claim")
STATES = {"idle": Idle, "busy": Busy, "listening": Listening, "ticking": Ticking}

NAMES = {
    **{name: getattr(module, name) for module in (aikit, tasks) for name in module.__all__},
    **{name: aikit.value(Agent, name) for name in (*FLAGS, "n", "alarm", "threats")},
    **{name: partial(with_rules, form) for name, form in HOLDERS.items()},
    **{name: partial(rule, name) for name in RULES},
    **{name: partial(state_of, cls) for name, cls in STATES.items()},
    **{each.__name__: each for each in (Does, Toggle, Builds, Promise)},
    **{each.__name__: each for each in (script, filed, tokens, beds, is_sure)},
}


def build(machine, **names):
    """The real machine for a `Call`, with these names in place of the usual ones."""
    return eval(repr(machine), NAMES | names)
