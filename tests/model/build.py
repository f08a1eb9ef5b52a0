"""Builds a real machine from a plain-data chart and drives it, through public names alone."""

from functools import partial

import pytest

import aikit
from aikit import Parallel, StateMachine, tasks
from tests.model import spec
from tests.model.actor import Actor
from tests.model.luck import shown
from tests.model.spec import Boom, End, Outcome
from tests.model.states import (
    HEARD,
    Context,
    make_context,
    make_state,
    make_target,
    observe,
    perform,
    run_function,
    run_make,
)
from tests.model.terms import check, condition, length, one_or_list, step_options

# For tests of charts with tasks. A future that raises is warned of, and a script whose `finally`
# raises can only be reported by the collector, if its brain is dropped without a stop.
QUIET = pytest.mark.filterwarnings(
    "ignore:.*(its future|had pending) raised:aikit.AikitWarning",
    "ignore:.*Actor.run:pytest.PytestUnraisableExceptionWarning",
)
MOVES = ("go", "push", "pop")


def pool_at(index, ctx):
    return ctx.pools[index]


def items_of(ctx):
    return ctx.items


def suits(claim, ctx, item):
    if claim.risky and getattr(ctx.flags, claim.risky):
        raise Boom("claim")
    return item != claim.shuns


def by_alphabet(ctx, item):
    return item


class Builder:
    def __init__(self, chart):
        self.chart = chart
        self.lines = chart.root.lines()
        self.made = {}
        self.latches = [
            aikit.latch(on=condition(on), off=condition(off)) for on, off in chart.latches
        ]

    def member(self, node):
        """The node with all that is around it. `made` has it bare."""
        member = self.made[node.name] = self.bare(node)
        for wrap in reversed(node.wraps):
            if isinstance(wrap, spec.Rounds):
                times = () if wrap.kind == "loop" else (length(wrap.times),)
                member = getattr(tasks, wrap.kind)(member, *times)
            elif isinstance(wrap, spec.Invert):
                member = tasks.invert(member)
            elif wrap.make:
                make = partial(run_make, wrap.name, node.name)
                member = tasks.step(member, make=make, **step_options(wrap, self.latches))
            elif isinstance(member, str):
                member = tasks.wait(name=member, **step_options(wrap, self.latches))
            else:
                member = tasks.step(member, **step_options(wrap, self.latches))
        return member

    def bare(self, node):
        if node.kind == "call":
            return tasks.call(partial(run_function, "call", node.name), name=node.name)
        if node.kind == "check":
            return tasks.check(self.condition(node.test), name=node.name)
        if node.kind == "Script":
            return aikit.named(node.name, Actor(0, node.name))
        if not node.members:
            return make_state(node)
        holder = self.composite(node) if node.kind in spec.COMPOSITES else self.machine(node)
        for member in node.members:
            if member.pool is not None:
                holder.limit(self.made[member.name], partial(pool_at, member.pool))
            if claim := member.claim:
                where = partial(suits, claim) if claim.shuns or claim.risky else None
                best = by_alphabet if claim.picky else None
                holder.claim(member.name, items_of, where=where, best=best)
        return holder

    def composite(self, node):
        if node.kind == "choice":
            how = node.choosing
            options = [self.option(member) for member in node.members]
            settings = {"by": how.by, "no_repeat": how.no_repeat, "margin": how.margin}
            return tasks.choice[Context](node.name, *options, every=length(how.every), **settings)
        if node.kind == "race":
            return tasks.race[Context](node.name, *map(self.member, node.members))
        return getattr(tasks, node.kind)[Context](
            node.name,
            *map(self.member, node.members),
            global_state=node.global_state and make_state(node.global_state),
            restart=node.restart,
        )

    def option(self, node):
        terms = node.option
        when, cooldown = self.condition(terms.when), length(terms.cooldown)
        return tasks.option(self.member(node), length(terms.score), when=when, cooldown=cooldown)

    def machine(self, node):
        members = [self.member(member) for member in node.members]
        options = {"settle": self.chart.settle and node is self.chart.root}
        if node.global_state:
            options["global_state"] = make_state(node.global_state)
        if node.kind == "parallel":
            return Parallel[Context](node.name, *members, **options)
        options["final"] = [self.made[member.name] for member in node.members if member.final]
        options["failing"] = [member.name for member in node.members if member.failing]
        initial = self.target(node.initial, node.name)
        return StateMachine[Context](node.name, *members, initial=initial, **options)

    def reference(self, name, owner):
        """The member itself where it is the owner's own, else its path or its name."""
        if name == self.chart.root.name:
            return name  # a reload moves these rules to another root
        below = self.lines[name][len(self.lines[owner]) :]
        if len(below) <= 1:
            return self.made.get(name, name)
        return "/".join(node.name for node in below) if len(below) == 2 else name

    def target(self, ends, owner):
        return make_target(ends, partial(self.reference, owner=owner))

    def condition(self, test):
        return condition(test, self.latches)

    def add_rule(self, rule):
        sources = [
            aikit.ANY if name == spec.ANY else self.reference(name, rule.owner)
            for name in rule.sources
        ]
        options = {"priority": rule.priority, "force": rule.force} if rule.op in MOVES else {}
        if rule.op != "defer":
            options["cooldown"] = length(rule.cooldown)
            # Rules without an action go unnamed, so both ways to identify a rule are in use.
            options["name"] = rule.name if rule.do else None
        if rule.make:
            options["to"] = self.reference(rule.to[0].state, rule.owner)
            options["make"] = partial(run_make, rule.name, rule.to[0].state)
        elif rule.to:
            options["to"] = self.target(rule.to, rule.owner)
        if rule.when:
            bare = rule.when == ("flag", "c")
            options["when"] = partial(check, rule.when) if bare else self.condition(rule.when)
        if rule.on:
            options["on"] = one_or_list([HEARD[event] for event in rule.on])
        if rule.where:
            options["where"] = partial(check, rule.where)
        if rule.do:
            options["do"] = partial(run_function, "do", rule.name)
        if rule.clear is not None:
            options["clear"] = rule.clear
        getattr(self.made[rule.owner], rule.op)(one_or_list(sources), **options)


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


def adopt(brain, *, observed=True):
    """Let a brain's hooks reach it, and trace its changes. A revived brain needs this too."""
    brain.ctx.brain = brain
    if observed:
        brain.observe(observe)


def start(chart, machine=None, ctx=None):
    """A new brain, or None if the start failed, and what came of starting it."""
    begin = partial((machine or build(chart)).start, at=make_target(chart.at), seed=chart.seed)
    return start_by(begin, chart, ctx or make_context(chart))


def start_by(begin, chart, ctx):
    try:
        brain = begin(ctx)
    except Boom as error:
        return None, outcome(chart, None, ctx, raised=str(error))
    except aikit.AikitError as error:
        return None, outcome(chart, None, ctx, raised=shortage(error))
    adopt(brain, observed=chart.observed)
    return brain, outcome(chart, brain, ctx)


def apply(chart, brain, step, perform=perform):
    """Run one step of a script. The context's trace moves into the outcome."""
    ctx = brain.ctx
    ctx.calls_left = spec.CALLS_PER_STEP
    try:
        result = perform(brain, ctx, step)
    except Boom as error:
        assert any(repr(brain.name) in note for note in error.__notes__)
        return outcome(chart, brain, ctx, raised=str(error))
    except aikit.AikitError as error:
        return outcome(chart, brain, ctx, raised=shortage(error))
    return outcome(chart, brain, ctx, result=result)


def perform_in(world, brain, ctx, step):
    """Like `perform`, for the one brain of a world."""
    if not isinstance(step, spec.Tick):
        return perform(brain, ctx, step)
    try:
        return world.tick(step.dt)
    except ExceptionGroup as group:
        (error,) = group.exceptions
    raise error


def shortage(error):
    """The one error of aikit's own that a valid chart can meet, in a start or a restart."""
    if "token" not in str(error) and "item" not in str(error):
        raise error
    return "no token"


def outcome(chart, brain, ctx, **how):
    trace, ctx.trace = ctx.trace, []
    seen = Outcome(trace=trace, free=tuple(pool.free for pool in ctx.pools), **how)
    seen.held = tuple(item for item in spec.ITEMS if ctx.items.holder(item))
    seen.waiting = len(ctx.futures)
    if brain is not None and brain.running:
        seen.ending = ending(brain.outcome)
        seen.running, seen.done = True, brain.done
        seen.state, seen.previous = declared_name(brain.state), declared_name(brain.previous)
        seen.active, seen.stack = brain.active, brain.stack
        seen.time_in_state = shown(brain.time_in_state)
        seen.awake = tuple(n.name for n in list(chart.root.walk())[1:] if brain.is_in(n.name))
    return seen


def ending(outcome):
    if isinstance(outcome, aikit.Fail):
        return End(False, outcome.reason if outcome.reason.startswith("because") else "")
    return outcome and End(True)


def declared_name(member):
    if member is None or isinstance(member, str):
        return member
    return member.__name__ if isinstance(member, type) else member.name
