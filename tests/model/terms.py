"""A plain-data chart's conditions, durations and steps, as aikit's own objects."""

from functools import partial

from attrs import frozen

import aikit
from aikit import Condition
from tests.model import spec
from tests.model.spec import Boom
from tests.model.states import HEARD, Context, ask, run_function, run_otherwise


@frozen
class Up(Condition[Context]):
    flag: str

    def evaluate(self, ctx):
        return getattr(ctx.flags, self.flag)


def check(test, ctx, event=None):
    kind, flag = test
    if kind == "flag":
        return getattr(ctx.flags, flag)
    if getattr(ctx.flags, flag):
        raise Boom("condition")
    return True


@frozen
class Risky(Condition[Context]):
    flag: str

    def evaluate(self, ctx):
        return check(("risky", self.flag), ctx)


@aikit.condition
def d_is_up(ctx):
    return ctx.flags.d or None


# Each flag is read in a different way, since the engine inlines some and calls others.
FLAG_CONDITIONS = {
    "a": aikit.value(Context, "flags.a") > 0,
    "b": aikit.value(Context, "flags.b").eq(1),
    "c": Up("c"),
    "d": d_is_up,
}


def condition(test, latches=()):
    match test:
        case None:
            return None
        case ("flag", flag):
            return FLAG_CONDITIONS[flag]
        case ("risky", flag):
            return Risky(flag)
        case ("not", inner):
            return ~condition(inner, latches)
        case ("and", left, right):
            return condition(left, latches) & condition(right, latches)
        case ("or", left, right):
            return condition(left, latches) | condition(right, latches)
        case ("in", name):
            return aikit.is_in(name)
        case ("done" | "succeeded" | "failed" as how,):
            return getattr(aikit, how)
        case ("chance", p, per):
            return aikit.chance(p, per=per)
        case ("after", seconds):
            return aikit.after(length(seconds))
        case ("latch", index):
            return latches[index]
        case ("held", inner, seconds):
            return aikit.held_for(condition(inner, latches), length(seconds))
    raise AssertionError(test)


def by_flag(given, ctx):
    number = given.up if getattr(ctx.flags, given.flag) else given.down
    if number is None:
        raise Boom("length")
    return number


def length(given):
    match given:
        case spec.Between(low, high):
            return aikit.between(low, high)
        case spec.ByFlag("a", down, up) if up is not None:
            return down + aikit.value(Context, "flags.a") * (up - down)
        case spec.ByFlag():
            return partial(by_flag, given)
    return given


def one_or_list(items):
    return items if len(items) > 1 else items[0]


def step_options(wrap, latches=()):
    options = {
        "seconds": length(wrap.seconds),
        "timeout": length(wrap.timeout),
        "until": condition(wrap.until, latches),
        "fail_if": condition(wrap.fail_if, latches),
    }
    if wrap.on:
        options["on"] = one_or_list([HEARD[event] for event in wrap.on])
    if wrap.where:
        options["where"] = partial(check, wrap.where)
    if wrap.future:
        options["future"] = partial(ask, wrap.name, wrap.future)
    if wrap.do:
        options["do"] = partial(run_function, "do", wrap.name)
    if wrap.otherwise:
        options["otherwise"] = partial(run_otherwise, wrap.name)
    return options
