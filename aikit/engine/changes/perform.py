"""Carrying out a change. One that has begun always completes, whatever its hooks raise."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from aikit.chart.configuration import Configuration
from aikit.chart.matching import as_named
from aikit.chart.nodes import Move, Node
from aikit.engine.agenda import Agenda
from aikit.engine.cached import BRAIN, Action, CachedConfiguration, Changed, Transition
from aikit.engine.changes.checks import admit
from aikit.engine.changes.hooks import refuse_result, run_actions
from aikit.engine.changes.leases import Claims, break_promise, promise
from aikit.engine.core import Core, ask, blame, instance_of, mark_interrupted, memory, refuse, tell
from aikit.engine.timers import start_cooldown
from aikit.engine.trace import Entered, Fired
from aikit.errors import WrongTypeError
from aikit.reflection.signatures import refuse_coroutine
from aikit.states import label

Given = Mapping[Node, Any] | None  # the instances that a command brings


def attempt(brain: Core, move: Move, event: object = None, given: Given = None) -> Changed:
    """Apply `move` unless it is refused."""
    config = brain._config
    after: Any  # a checker cannot tell from `transition` which kind of Outcome this is
    transition, after = config.outcomes.get(move) or config.runtime.plan(brain, move)
    if transition is None:
        refuse(brain, move, after)
        return None
    claims = None
    if transition.checked and (claims := admit(brain, move, transition)) is None:
        memory(brain).held_back = move
        return None
    return perform(brain, move, transition, after, claims, event, given)


def perform(
    brain: Core,
    move: Move | None,
    transition: Transition,
    after: CachedConfiguration,
    claims: Claims | None = None,
    event: object = None,
    given: Given = None,
    fresh: list[tuple[int, Any]] | None = None,
) -> tuple[Node, ...]:
    """Run a transition that has been admitted. `move` is None for start and stop.

    A caller that has called `prepare` itself gives the result as `fresh`.
    """
    if fresh is None and (claims or transition.fresh):
        fresh = prepare(brain, move, transition, claims, event, given)
    try:
        leave = transition.leave
        if brain._agenda is not None:
            if brain._agenda.pays_updates:
                leave = (*_last_updates(brain, brain._agenda, transition), *leave)
            brain._agenda.note_change(transition.left, transition.woken, brain._now)
        failure = run_actions(brain, leave) if leave else None

        slots, now, before = brain._slots, brain._now, brain._config
        if fresh:
            for slot, instance in fresh:
                slots[slot] = instance
        for slot in transition.clocks:
            slots[slot] = now
        brain._config = after
        if move is not None:
            if transition.is_news:
                brain._previous = before.leaf
            if transition.has_effects:
                failure = take_effect(brain, move, event, failure)
            if brain._audience is not None and brain._audience.detailed:
                tell(brain, Fired(move, before, after, transition.is_news))
        if after.runtime.subscribers:
            tell_entered(brain, transition.entered, move)
        if transition.arrive:
            failure = run_actions(brain, transition.arrive, failure)
    except BaseException as error:
        mark_interrupted(brain, error)
        raise
    if (
        brain._audience is not None
        and brain._audience.wants_changes
        and move is not None
        and transition.is_news
    ):
        raised = notify(brain, move.op, before, move.cause, move.rule and move.rule.key, event)
        failure = raised[0] if failure is None and raised else failure
    if failure is not None:
        raise failure
    return transition.scopes


def _last_updates(brain: Core, agenda: Agenda, transition: Transition) -> Iterator[Action]:
    """The updates that the exited states are owed. It is too late for them to give commands."""

    def update(dt: float, brain: Core, node: Node) -> None:
        instance_of(brain, node).update(brain._ctx, dt)

    for stage, is_region, dt in agenda.time_owed(transition.left, brain._now):
        parts = [brain._config.at(stage.node)]
        while parts:
            part = parts.pop(0)
            if part.ended is None and "update" in part.node.blueprint.hooks:
                yield partial(update, dt), BRAIN, part.node, "update"
            parts[:0] = part.live_members if is_region else ()


def prepare(
    brain: Core,
    move: Move | None,
    transition: Transition,
    claims: Claims | None = None,
    event: object = None,
    given: Given = None,
) -> list[tuple[int, Any]]:
    """Reserve a change's tokens, and build its states. If that raises, nothing has changed."""
    fresh = []
    try:
        if claims:
            promise(brain, claims)
        if transition.fresh and move is not None and move.rule and move.rule.make is not None:
            given = _call_make(brain, move, event)
        for node, make in transition.fresh:
            try:
                fresh.append((node.slot, make() if make else (given or {})[node]))
            except BaseException as error:
                blame(error, brain, node, "its constructor")
                raise
    except BaseException:
        for node in claims or ():
            break_promise(brain, node)
        raise
    return fresh


def _call_make(brain: Core, move: Move, event: object) -> Given:
    """Call a rule's `make` to build its target's instance. A dry run skips it."""
    rule, node = move.rule, move.targets[0].node
    assert rule and rule.make and node.blueprint.cls
    if brain._config.runtime.muted:
        return None
    arguments = (brain._ctx, as_named(rule.on, event)) if rule.make_takes_event else (brain._ctx,)
    made = ask(brain, node, f"`make` of the rule `{rule.text}`", rule.make, *arguments)
    if not isinstance(made, node.blueprint.cls):
        raise WrongTypeError(
            f"{node.full_path}: `make` of the rule `{rule.text}` gave {label(made)}. "
            f"Make it return a {node.blueprint.cls.__name__}."
        )
    return {node: made}


def take_effect(
    brain: Core, move: Move, event: object, failure: BaseException | None
) -> BaseException | None:
    """Do what a rule does besides changing states: start its cooldown, and run its `do`."""
    rule, runtime = move.rule, brain._config.runtime
    assert rule and move.source
    if rule.cooldown:
        try:
            start_cooldown(brain, rule.cooldown)
        except Exception as error:
            failure = error if failure is None else failure
    if runtime.chart.settle and not rule.on:
        memory(brain).spent.add(rule)
    if rule.do is not None and not runtime.muted:
        try:
            if rule.do_takes_event:
                result = rule.do(brain._ctx, as_named(rule.on, event))
            else:
                result = rule.do(brain._ctx)
            if result is not None:
                refuse_result(result, "do")
        except BaseException as error:
            blame(error, brain, move.source, f"`do` of the rule `{rule.text}`")
            return error if failure is None else failure
    return failure


def tell_entered(brain: Core, nodes: tuple[Node, ...], move: Move | None) -> None:
    """Tell the subscribers of the whole machine that these nodes were entered."""
    for subscriber in tuple(brain._config.runtime.subscribers):
        subscriber.told(brain, Entered(nodes, move))


def notify(
    brain: Core, op: Any, before: Configuration, cause: str, rule: Any = None, event: object = None
) -> list[BaseException]:
    """Tell every subscriber and observer of a change, and return what the observers raised."""
    change, raised = brain._describe_change(op, before, cause, rule, event), []
    tell(brain, change)
    for observer in brain._audience.observers if brain._audience else ():
        try:
            # An earlier observer may have unsubscribed this one.
            if brain._audience and observer in brain._audience.observers:
                refuse_coroutine(observer(change), "an observer")
        except BaseException as error:
            blame(error, brain, brain._config.leaf, "an observer")
            raised.append(error)
    return raised
