"""The states that generated charts are made of, and the context that they run on.

The classes are the same for every chart: they look their quirks up in the context, which holds all
that a hook reads or writes. Everything here is found by name, so it all pickles.
"""

import enum
from concurrent.futures import CancelledError
from functools import cache, partial

from attrs import Factory, define, field, frozen, make_class

import aikit
from aikit import Fail, Go, Pool, Pop, Push, State, Succeed, Tokens
from tests.model import spec
from tests.model.luck import shown
from tests.model.spec import Boom, End, Flip, Move, Restart, Send, SetGlobal, Stock, Stop, Tick


class Signal(enum.Enum):
    ALARM = 1


@frozen
class Noise:
    pass


@frozen
class Bang(Noise):
    pass


Place = enum.Enum("Place", [f"Enum{index}" for index in range(32)], module=__name__)

SENT = {"ping": "ping", "pong": "pong", "ALARM": Signal.ALARM, "Noise": Noise(), "Bang": Bang()}
HEARD = SENT | {"Noise": Noise, "Bang": Bang}
EVENT_NAMES = {event: name for name, event in SENT.items()}


@define
class Flags:
    a: int = 0
    b: int = 0
    c: int = 0
    d: int = 0


@define
class Context:
    quirks: dict[tuple[str, str], list[spec.Quirk]]
    pools: list[Tokens]
    flags: Flags = Factory(Flags)
    trace: list[tuple] = Factory(list)
    calls_left: int = 0
    brain: object = field(default=None, repr=False, eq=False)
    items: Pool[str] = Factory(lambda: Pool(spec.ITEMS))
    programs: dict[str, spec.Program] = Factory(dict)
    futures: list["FakeFuture"] = Factory(list)  # those that are neither done nor cancelled


@define(eq=False)
class FakeFuture:
    promise: spec.Promise
    ctx: Context = field(repr=False)

    def done(self):
        is_done = bool(getattr(self.ctx.flags, self.promise.flag))
        if is_done:
            self.cancel()
        return is_done

    def result(self):
        assert self.done(), "this would block the game"
        if self.promise.ends_in == "result":
            return "result"
        raise CancelledError if self.promise.ends_in == "cancelled" else Boom("future")

    def cancel(self):
        if self in self.ctx.futures:
            self.ctx.futures.remove(self)


def make_context(chart):
    quirks = {}
    for quirk in chart.quirks:
        quirks.setdefault((quirk.owner, quirk.hook), []).append(quirk)
    programs = {node.name: node.program for node in chart.root.walk() if node.program}
    return Context(quirks, [Tokens(capacity) for capacity in chart.capacities], programs=programs)


# Hooks


class Hang(BaseException):
    """One step has run more hooks than any bound of the engine's allows."""


def act(ctx, owner, hook):
    if len(ctx.trace) > 200_000:
        raise Hang
    for quirk in ctx.quirks.get((owner, hook), ()):
        if quirk.flag and not getattr(ctx.flags, quirk.flag):
            continue
        if quirk.act == "raise":
            raise Boom(f"{owner}.{hook}")
        if quirk.act == "return":
            return reply(quirk.what)
        if isinstance(quirk.what, Flip):
            perform(ctx.brain, ctx, quirk.what)
        elif ctx.calls_left:
            ctx.calls_left -= 1
            assert not perform(ctx.brain, ctx, quirk.what), "a call in mid-step is only queued"
    return None


def run_hook(hook, name, count, ctx, *details):
    if hook == "can_exit":
        return act(ctx, name, hook) is not False
    if hook == "handle":
        details = (EVENT_NAMES[details[0]],)
    if hook == "update":
        details = (shown(details[0]),)
    ctx.trace.append((hook, name, count, *details))
    return act(ctx, name, hook)


def run_function(hook, name, ctx, value=None):
    """Any function of the chart's that is no hook of a state."""
    ctx.trace.append((hook, name, EVENT_NAMES.get(value, value)))
    return act(ctx, name, hook)


def run_otherwise(name, ctx):
    run_function("otherwise", name, ctx)


def run_make(name, state, ctx, event=None):
    run_function("make", name, ctx, event)
    return state_class(state)(spec.INSTANCE_COUNT)


def ask(name, promise, ctx):
    run_function("ask", name, ctx)
    ctx.futures.append(FakeFuture(promise, ctx))
    return ctx.futures[-1]


def observe(change):
    ctx = change.brain.ctx
    ctx.trace.append(("change", change.op, change.old, change.new))
    act(ctx, "observer", "change")


def method(hook):
    def call(self, ctx, *details):
        if hook == "update" and hasattr(self, "count"):
            self.count += 1
        name = getattr(self, "label", type(self).__name__)
        return run_hook(hook, name, getattr(self, "count", None), ctx, *details)

    return call


def refuse_bare(self):
    if not self.count:
        raise Boom("constructor")


@cache
def state_class(name):
    """The class of this name, which begins with its style: Data3, Light0_global."""
    (kind,) = (kind for kind in spec.STYLES if name.startswith(kind))
    body = {hook: method(hook) for hook in spec.STYLES[kind].hooks} | {"__module__": __name__}
    if kind == "Light":
        return type(name, (State,), body | {"__slots__": ()})
    fields = {"count": field(type=int) if kind == "Needy" else field(default=0, type=int)}
    if kind == "Named":
        fields["label"] = field(default="", type=str)
    if kind == "Brittle":
        body["__attrs_post_init__"] = refuse_bare
    made = make_class(name, fields, bases=(State,), class_body=body, slots=True)
    made.__module__ = __name__
    return made


def __getattr__(name):
    """Lets pickle find the classes that `state_class` makes."""
    if name.startswith(tuple(spec.STYLES)):
        return state_class(name)
    raise AttributeError(name)


def make_state(node):
    match node.kind:
        case "Text":
            return node.name
        case "Enum":
            return Place[node.name]
        case "Named":
            configured = state_class("Named")(spec.STYLES["Named"].count, node.name)
            return aikit.named(node.name, configured)
        case "Functions":
            return function_state(node.name)
    return state_class(node.name)


@cache
def function_state(name):
    """It is made once, as a catalog's is, or a reload would take it for another state."""
    hooks = {hook: partial(run_hook, hook, name, None) for hook in spec.ALL_HOOKS}
    return aikit.state[Context](name, **hooks)


# Commands, and calls on a brain


def make_target(ends, reference=str):
    def make(end):
        if isinstance(end, spec.History):
            return aikit.history(reference(end.machine), deep=end.deep, default=end.default)
        if isinstance(end, spec.Instance):
            return state_class(end.state)(spec.INSTANCE_COUNT)
        return reference(end)

    made = tuple(map(make, ends))
    return made if len(made) > 1 else next(iter(made), None)


def move_arguments(move):
    options = {"force": move.force} | ({} if move.clear is None else {"clear": move.clear})
    return [make_target(move.to)] if move.to else [], options


def reply(what):
    if isinstance(what, End):
        return Succeed() if what.succeeded else Fail(what.reason)
    return command(what) if isinstance(what, Move) else what


def command(move):
    targets, options = move_arguments(move)
    return {"go": Go, "push": Push, "pop": Pop}[move.op](*targets, **options)


def perform(brain, ctx, step):
    match step:
        case Tick(dt):
            brain.tick(dt)
        case Flip(flag):
            setattr(ctx.flags, flag, 1 - getattr(ctx.flags, flag))
        case Send(event):
            return brain.send(SENT[event])
        case Move(op):
            targets, options = move_arguments(step)
            return getattr(brain, op)(*targets, **options)
        case SetGlobal(state):
            brain.set_global(make_state(state))
        case Stop():
            brain.stop()
        case Restart():
            return brain.restart()
        case Stock(item, add):
            (ctx.items.add if add else ctx.items.discard)(item)
    return None
