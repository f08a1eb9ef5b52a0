"""Carrying out a change. One that has begun always completes, whatever its hooks raise."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from attrs import frozen

from aikit.chart.configuration import Configuration
from aikit.chart.definition import Op
from aikit.chart.nodes import Move, Node
from aikit.engine.checks import Claims, admit
from aikit.engine.core import Changed, Core, Fired, blame, memory, refuse
from aikit.engine.transitions import BRAIN, CONTEXT, Step, Transition
from aikit.errors import DefinitionError
from aikit.states import Go, Pop, Push

if TYPE_CHECKING:
    from aikit.engine.brain import Brain

Given = Mapping[Node, Any] | None  # the instances that a command brings


@frozen
class Change:
    """What an observer is told. `old` and `new` are `brain.active` before and after."""

    brain: Brain[Any]
    op: Op
    old: tuple[str, ...]
    new: tuple[str, ...]
    cause: str

    def __str__(self) -> str:
        old, new = (" + ".join(paths) for paths in (self.old, self.new))
        return f"{self.brain.name}: {self.op} {old} -> {new} ({self.cause})"


def attempt(brain: Core, move: Move, event: object = None, given: Given = None) -> Changed:
    """Apply `move` unless it is refused."""
    config = brain._config
    transition, after = config.outcomes.get(move) or config.runtime.plan(brain, move)
    if transition is None:
        refuse(brain, move, after)
        return None
    claims = None
    if transition.checked and (claims := admit(brain, move, transition)) is None:
        return None
    return perform(brain, move, transition, after, claims, event, given)


def perform(
    brain: Core,
    move: Move | None,
    transition: Transition,
    after: Configuration,
    claims: Claims | None = None,
    event: object = None,
    given: Given = None,
) -> tuple[Node, ...]:
    """Run a transition that has been admitted. `move` is None for start and stop."""
    # Constructors run first, so that one that raises leaves everything as it was.
    fresh = _construct(brain, transition, given) if transition.fresh else None
    if claims:
        _promise(brain, claims)
    failure = _run(brain, transition.leave, None) if transition.leave else None

    slots, now, before = brain._slots, brain._now, brain._config
    if fresh:
        for slot, instance in fresh:
            slots[slot] = instance
    for slot in transition.clocks:
        slots[slot] = now
    brain._config = after
    if move is not None:
        brain._previous = before.leaf
        if transition.has_effects:
            failure = _take_effect(brain, move, event, failure)
        if brain._tracer is not None:
            brain._tracer.log(Fired(move, before, after))

    if transition.arrive:
        failure = _run(brain, transition.arrive, failure)
    if brain._observers and move is not None:
        raised = notify(brain, move.op, before, move.cause)
        failure = raised[0] if failure is None and raised else failure
    if failure is not None:
        raise failure
    return transition.scopes


def _construct(brain: Core, transition: Transition, given: Given) -> list[tuple[int, Any]]:
    fresh = []
    for node, make in transition.fresh:
        try:
            fresh.append((node.slot, make() if make else (given or {})[node]))
        except BaseException as error:
            blame(error, brain, node, "its constructor")
            raise
    return fresh


def _promise(brain: Core, claims: Claims) -> None:
    memory(brain).promised.update(claims)
    for pools in claims.values():
        for pool in pools:
            pool._promised += 1


def _run(
    brain: Core, steps: tuple[Step, ...], failure: BaseException | None
) -> BaseException | None:
    """Run every step, and return the first exception so far."""
    for call, subject, node, hook in steps:
        try:
            if subject == CONTEXT:
                result = call(brain._ctx)
            elif subject == BRAIN:
                result = call(brain, node)
            else:
                result = getattr(brain._slots[subject], hook)(brain._ctx)
            if result is not None:
                _refuse_command(result, hook)
        except BaseException as error:
            blame(error, brain, node, f"hook {hook}")
            failure = error if failure is None else failure
    return failure


def _refuse_command(result: object, role: str) -> None:
    if isinstance(result, Go | Push | Pop):
        raise DefinitionError(f"{role} returned {result}. Only update and handle return commands.")


def _take_effect(
    brain: Core, move: Move, event: object, failure: BaseException | None
) -> BaseException | None:
    """What a rule does besides changing states."""
    rule, runtime = move.rule, brain._config.runtime
    assert rule and move.source
    if rule.cooldown:
        memory(brain).fired[rule] = brain._now
    if runtime.chart.settle and not rule.on:
        memory(brain).spent.add(rule)
    if rule.do is not None and not runtime.muted:
        try:
            arguments = (brain._ctx, event) if rule.do_takes_event else (brain._ctx,)
            _refuse_command(rule.do(*arguments), "do")
        except BaseException as error:
            blame(error, brain, move.source, f"`do` of the rule `{rule.text}`")
            return error if failure is None else failure
    return failure


def notify(brain: Any, op: Op, before: Configuration, cause: str) -> list[BaseException]:
    """Tell every observer, and return what they raised."""
    change, raised = Change(brain, op, before.active, brain._config.active, cause), []
    for observer in brain._observers:
        try:
            if observer in brain._observers:  # an earlier one may have unsubscribed it
                observer(change)
        except BaseException as error:
            blame(error, brain, brain._config.leaf, "an observer")
            raised.append(error)
    return raised
