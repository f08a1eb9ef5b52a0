"""Builds a real machine from a plain-data chart and drives it, through public names alone."""

from functools import partial

from attrs import frozen

import aikit
from aikit import Condition, Parallel, StateMachine
from tests.model import spec
from tests.model.spec import Boom, Outcome
from tests.model.states import (
    HEARD,
    Context,
    make_context,
    make_state,
    make_target,
    observe,
    perform,
    run_do,
)

# Conditions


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


def pool_at(index, ctx):
    return ctx.pools[index]


class Builder:
    def __init__(self, chart):
        self.chart = chart
        self.lines = chart.root.lines()
        self.made = {}
        self.latches = [
            aikit.latch(on=self.condition(on), off=self.condition(off)) for on, off in chart.latches
        ]

    def member(self, node):
        self.made[node.name] = self.machine(node) if node.members else make_state(node)
        return self.made[node.name]

    def machine(self, node):
        members = [self.member(member) for member in node.members]
        options = {"settle": self.chart.settle and node is self.chart.root}
        if node.global_state:
            options["global_state"] = make_state(node.global_state)
        if node.kind == "parallel":
            machine = Parallel[Context](node.name, *members, **options)
        else:
            final = [self.made[member.name] for member in node.members if member.final]
            initial = self.target(node.initial, node.name)
            machine = StateMachine[Context](
                node.name, *members, initial=initial, final=final, **options
            )
        for member in node.members:
            if member.pool is not None:
                machine.limit(self.made[member.name], partial(pool_at, member.pool))
        return machine

    def reference(self, name, owner):
        """The member itself where it is the owner's own, else its path or its name."""
        below = self.lines[name][len(self.lines[owner]) :]
        if len(below) <= 1:
            return self.made.get(name, name)
        return "/".join(node.name for node in below) if len(below) == 2 else name

    def target(self, ends, owner):
        return make_target(ends, partial(self.reference, owner=owner))

    def condition(self, test):
        match test:
            case ("flag", flag):
                return FLAG_CONDITIONS[flag]
            case ("risky", flag):
                return Risky(flag)
            case ("not", inner):
                return ~self.condition(inner)
            case ("and", left, right):
                return self.condition(left) & self.condition(right)
            case ("or", left, right):
                return self.condition(left) | self.condition(right)
            case ("in", name):
                return aikit.is_in(name)
            case ("done",):
                return aikit.done
            case ("after", seconds):
                return aikit.after(seconds)
            case ("latch", index):
                return self.latches[index]
            case ("held", inner, seconds):
                return aikit.held_for(self.condition(inner), seconds)
        raise AssertionError(test)

    def add_rule(self, rule):
        sources = [
            aikit.ANY if name == spec.ANY else self.reference(name, rule.owner)
            for name in rule.sources
        ]
        options = {"priority": rule.priority, "cooldown": rule.cooldown, "force": rule.force}
        if rule.to:
            options["to"] = self.target(rule.to, rule.owner)
        if rule.when:
            bare = rule.when == ("flag", "c")
            options["when"] = partial(check, rule.when) if bare else self.condition(rule.when)
        if rule.on:
            options["on"] = one_or_list([HEARD[event] for event in rule.on])
        if rule.where:
            options["where"] = partial(check, rule.where)
        if rule.do:
            options["do"] = partial(run_do, rule.name)
        if rule.clear is not None:
            options["clear"] = rule.clear
        # Rules without an action go unnamed, so both ways to identify a rule are in use.
        name = rule.name if rule.do else None
        getattr(self.made[rule.owner], rule.op)(one_or_list(sources), name=name, **options)


def one_or_list(items):
    return items if len(items) > 1 else items[0]


def build(chart):
    builder = Builder(chart)
    machine = builder.member(chart.root)
    for rule in chart.rules:
        builder.add_rule(rule)
    for need in chart.requirements:
        goal, via = (builder.reference(name, need.owner) for name in (need.goal, need.via))
        builder.made[need.owner].require(goal, builder.condition(need.when), via=via)
    return machine


# Driving a brain


def adopt(brain):
    """Let a brain's hooks reach it, and trace its changes. A revived brain needs this too."""
    brain.ctx.brain = brain
    brain.observe(observe)


def start(chart, machine=None, ctx=None):
    """A new brain, or None if the start failed, and what came of starting it."""
    machine = machine or build(chart)
    ctx = ctx or make_context(chart)
    try:
        brain = machine.start(ctx, at=make_target(chart.at))
    except Boom as error:
        return None, outcome(chart, None, ctx, raised=str(error))
    except aikit.AikitError as error:
        if "token" not in str(error):
            raise
        return None, outcome(chart, None, ctx, raised="no token")
    adopt(brain)
    return brain, outcome(chart, brain, ctx)


def apply(chart, brain, step):
    """Run one step of a script. The context's trace moves into the outcome."""
    ctx = brain.ctx
    ctx.calls_left = spec.CALLS_PER_STEP
    try:
        result = perform(brain, ctx, step)
    except Boom as error:
        assert any(repr(brain.name) in note for note in error.__notes__)
        return outcome(chart, brain, ctx, raised=str(error))
    return outcome(chart, brain, ctx, result=result)


def outcome(chart, brain, ctx, **how):
    trace, ctx.trace = ctx.trace, []
    seen = Outcome(trace=trace, free=tuple(pool.free for pool in ctx.pools), **how)
    if brain is not None and brain.running:
        seen.running, seen.done = True, brain.done
        seen.state, seen.previous = declared_name(brain.state), declared_name(brain.previous)
        seen.active, seen.stack, seen.time_in_state = brain.active, brain.stack, brain.time_in_state
        seen.awake = tuple(n.name for n in list(chart.root.walk())[1:] if brain.is_in(n.name))
    return seen


def declared_name(member):
    if member is None or isinstance(member, str):
        return member
    return member.__name__ if isinstance(member, type) else member.name
