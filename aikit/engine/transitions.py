"""A route, made ready to run: only the hooks and the bookkeeping that it really needs."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

from attrs import define

from aikit.chart.configuration import Record
from aikit.chart.nodes import Move, Node, Target
from aikit.chart.routes import Obstacle, Route
from aikit.engine.core import CachedConfiguration, Core, memory
from aikit.engine.hooks import Action, chore, hook
from aikit.engine.leases import release_tokens, take_tokens
from aikit.engine.timers import drop_entry_timers, start_entry_timers


@define
class Transition:
    scopes: tuple[Node, ...]  # the machine that changes, as a `Changed`
    entered: tuple[Node, ...]
    vetoers: tuple[Node, ...]
    limited: tuple[Node, ...]  # entered, and in need of tokens
    releasing: tuple[Node, ...]
    checked: bool  # whether anything above could refuse it
    fresh: tuple[tuple[Node, Callable[[], Any] | None], ...]  # None: the command brings it
    leave: tuple[Action, ...]
    clocks: tuple[int, ...]
    arrive: tuple[Action, ...]
    has_effects: bool  # whether its rule has a `do`, or must be remembered as fired


# A transition with the configuration that it leads to; or None, with what is in the way.
Outcome: TypeAlias = tuple[Transition, CachedConfiguration] | tuple[None, Obstacle]


@define
class _Unbuilt:
    """Stands in for a state that a muted transition enters, as its constructor may have effects."""

    make: Any

    def can_exit(self, ctx: object) -> object:
        return self.make().can_exit(ctx)


def write_transition(
    route: Route, scope: Node, move: Move | None, *, settle: bool, muted: bool
) -> Transition:
    """`move` is None for start and stop. A muted transition keeps the books and calls no hook."""
    rule = move.rule if move else None
    leaving = [node for node, awake in route.exited if awake] + route.suspended
    asked = [] if move is None or move.force else leaving
    vetoers = tuple(node for node in asked if "can_exit" in node.blueprint.hooks)
    limited = tuple(node for node, _ in route.entered if node.limits)
    leave, arrive = [*_leave(route), *_books(route, move, settle)], list(_arrive(route))
    return Transition(
        scopes=(scope,),
        entered=tuple(node for node, _ in route.entered),
        vetoers=vetoers,
        limited=limited,
        releasing=tuple(node for node, _ in route.exited if node.limits),
        checked=bool(vetoers or limited),
        fresh=tuple(
            (node, partial(_Unbuilt, _maker(node, target)) if muted else _maker(node, target))
            for node, target in route.entered
            if node.blueprint.holds_data
        ),
        leave=tuple(action for action in leave if not (muted and action[3])),
        clocks=tuple(node.slot + 1 for node, _ in route.entered),
        arrive=tuple(action for action in arrive if not (muted and action[3])),
        has_effects=rule is not None and bool(settle or rule.cooldown or rule.do is not None),
    )


def _maker(node: Node, target: Target | None) -> Callable[[], Any] | None:
    return target.make if target and target.given else node.blueprint.make


def _leave(route: Route) -> Iterator[Action]:
    for node, awake in route.exited:
        yield from hook(node, "exit", awake=awake)
        if node.limits:
            yield chore(release_tokens, node)
    for node in route.suspended:
        yield from hook(node, "suspend")


def _books(route: Route, move: Move | None, settle: bool) -> Iterator[Action]:
    """The bookkeeping. It runs after all exit hooks, so that user code never sees it half done."""
    reused = {node.slot for node, _ in route.entered if node.blueprint.holds_data}
    for node, awake in route.exited:
        if not awake:
            yield chore(_discard, node)
        elif node.blueprint.holds_data and node.slot not in reused:
            yield chore(_vacate, node)
        if node.holds:
            yield chore(_reset_holds, node)
        if node.timers:
            yield chore(drop_entry_timers, node)
        if settle and node.children and "update" in node.blueprint.hooks:
            yield chore(_forget_update, node)
    for node in route.suspended:
        yield chore(_park, node)
        if node.holds:
            yield chore(_reset_holds, node)
    for node in route.resumed:
        yield chore(_unpark, node)
    if move is not None:
        for node, record in route.records.items():
            yield chore(partial(_keep_history, record), node)


def _arrive(route: Route) -> Iterator[Action]:
    for node, _ in route.entered:
        if node.limits:
            yield chore(take_tokens, node)
        yield from hook(node, "enter")
        if node.timers:
            yield chore(start_entry_timers, node)
    for node in route.resumed:
        yield from hook(node, "resume")


def _vacate(brain: Core, node: Node) -> None:
    brain._slots[node.slot] = None


def _park(brain: Core, node: Node) -> None:
    slots, slot = brain._slots, node.slot
    (brain._memory or memory(brain)).parked[node] = slots[slot], brain._now - slots[slot + 1]
    slots[slot] = None


def _unpark(brain: Core, node: Node) -> None:
    slots, slot = brain._slots, node.slot
    slots[slot], elapsed = (brain._memory or memory(brain)).parked.pop(node)
    slots[slot + 1] = brain._now - elapsed


def _discard(brain: Core, node: Node) -> None:
    del memory(brain).parked[node]


def _reset_holds(brain: Core, node: Node) -> None:
    kept = memory(brain)
    for sampler in node.holds:
        kept.since.pop(sampler, None)
        if sampler.timer:
            kept.drawn.pop(sampler.timer, None)
        kept.sampled.discard(sampler)


def _forget_update(brain: Core, node: Node) -> None:
    memory(brain).updated.discard(node)


def _keep_history(record: Record, brain: Core, node: Node) -> None:
    if record:
        (brain._memory or memory(brain)).history[node] = record
    elif brain._memory:
        brain._memory.history.pop(node, None)
