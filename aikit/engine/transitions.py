"""A route, made ready to run: only the hooks and the bookkeeping that it really needs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from attrs import define

from aikit.chart.configuration import Record
from aikit.chart.nodes import Move, Node, Sampler, Stage, Target, TaskMove
from aikit.chart.routes import Obstacle, Route
from aikit.engine.core import CachedConfiguration, Core, memory, task_memory
from aikit.engine.hooks import Action, chore, hook
from aikit.engine.leases import release_tokens, take_tokens
from aikit.engine.tasks.base import close_stage, open_stage, task_of
from aikit.engine.timers import drop_entry_timers, start_cooldown, start_entry_timers

if TYPE_CHECKING:
    from aikit.engine.runtime import Runtime


@define
class Transition:
    scopes: tuple[Node, ...]  # the machine that changes, as a `Changed`
    entered: tuple[Node, ...]
    exited: tuple[Node, ...]
    vetoers: tuple[Node, ...]
    limited: tuple[Node, ...]  # entered, and in need of tokens
    releasing: tuple[Node, ...]
    checked: bool  # whether anything above could refuse it
    fresh: tuple[tuple[Node, Callable[[], Any] | None], ...]  # None: the command brings it
    leave: tuple[Action, ...]
    clocks: tuple[int, ...]
    arrive: tuple[Action, ...]
    has_effects: bool  # whether its rule has a `do`, or must be remembered as fired
    is_news: bool  # whether observers hear of it: an end in place and an idle loop's round are not


# A transition with the configuration that it leads to; or None, with what is in the way.
Outcome: TypeAlias = tuple[Transition, CachedConfiguration] | tuple[None, Obstacle]


@define
class _Unbuilt:
    """Stands in for a state that a muted transition enters, as its constructor may have effects."""

    make: Any

    def can_exit(self, ctx: object) -> object:
        return self.make is None or self.make().can_exit(ctx)


def write_transition(
    route: Route, scope: Node, move: Move | None, runtime: Runtime, first: Sequence[Action] = ()
) -> Transition:
    """`move` is None for start and stop. A muted transition keeps the books and calls no hook."""
    rule, settle, muted = move.rule if move else None, runtime.chart.settle, runtime.muted
    leaving = [node for node, awake in route.exited if awake] + route.suspended
    asked = [] if move is None or move.force else leaving
    vetoers = tuple(node for node in asked if "can_exit" in node.blueprint.hooks)
    entered = [node for node, _ in route.entered if _is_whole(route, node)]
    limited = tuple(node for node in entered if node.limits)
    leave = [*first, *_leave(route), *_books(route, move, settle)]
    arrive = list(_arrive(route, clips=runtime.clips))
    is_idle = len(route.exited) == 1 and scope.kind.has_steps and route.round_of is not None
    return Transition(
        scopes=(scope,),
        entered=tuple(node for node, _ in route.entered),
        exited=tuple(node for node, _ in route.exited),
        vetoers=vetoers,
        limited=limited,
        releasing=tuple(n for n, _ in route.exited if n.limits and _is_whole(route, n)),
        checked=bool(vetoers or limited),
        fresh=tuple(
            (node, partial(_Unbuilt, _maker(node, target)) if muted else _maker(node, target))
            for node, target in route.entered
            if node.blueprint.holds_data
        ),
        leave=tuple(action for action in leave if not (muted and action[3])),
        clocks=tuple(node.slot + 1 for node in entered),
        arrive=tuple(action for action in arrive if not (muted and action[3])),
        has_effects=rule is not None and bool(settle or rule.cooldown or rule.do is not None),
        is_news=not isinstance(move, TaskMove)
        or (bool(route.exited or route.entered) and not is_idle),
    )


def closing(node: Node, stages: Sequence[Stage]) -> Iterator[Action]:
    """The actions that give up what these stages of a node have pending, innermost first."""
    for stage in reversed(stages):
        if task_of(stage).keeps_progress():
            yield chore(partial(close_stage, stage), node)


def _is_whole(route: Route, node: Node) -> bool:
    """False for the node of a loop's new round, which keeps its clock, its tokens and its loop."""
    return route.round_of is None or route.round_of.node is not node


def _stages(route: Route, node: Node) -> Sequence[Stage]:
    """Those that the route exits or enters."""
    return (
        node.stages[route.round_of.depth :]
        if route.round_of and route.round_of.node is node
        else node.stages
    )


def _maker(node: Node, target: Target | None) -> Callable[[], Any] | None:
    return target.make if target and target.given else node.blueprint.make


def _leave(route: Route) -> Iterator[Action]:
    for node, awake in route.exited:
        yield from closing(node, _stages(route, node))
        yield from hook(node, "exit", awake=awake)
        if node.limits and _is_whole(route, node):
            yield chore(release_tokens, node)
    for node in route.suspended:
        yield from hook(node, "suspend")


def _books(route: Route, move: Move | None, settle: bool) -> Iterator[Action]:
    """The bookkeeping. It runs after all exit hooks, so that user code never sees it half done."""
    reused = {node.slot for node, _ in route.entered if node.blueprint.holds_data}
    for node, awake in route.exited:
        is_whole = _is_whole(route, node)
        if not awake:
            yield chore(_discard, node)
        elif node.blueprint.holds_data and node.slot not in reused:
            yield chore(_vacate, node)
        outermost = -1 if is_whole else _stages(route, node)[0].depth
        if holds := [sampler for sampler in node.holds if sampler.depth >= outermost]:
            yield chore(partial(_reset_holds, holds), node)
        if node.timers and is_whole:
            yield chore(drop_entry_timers, node)
        if node.cooldown and is_whole and move is not None:
            yield chore(_cool_down, node)
        if settle and node.children and "update" in node.blueprint.hooks:
            yield chore(_forget_update, node)
    for node in route.suspended:
        yield chore(_park, node)
        if node.holds:
            yield chore(partial(_reset_holds, node.holds), node)
        if node.kind.is_task:
            yield chore(_pause, node)
    for node in route.resumed:
        yield chore(_unpark, node)
    if move is not None:
        for node, record in route.records.items():
            yield chore(partial(_keep_history, record), node)


def _arrive(route: Route, *, clips: bool) -> Iterator[Action]:
    # A route has both only where a task that restarts is resumed, and then enters its first step.
    for node in route.resumed:
        if clips and node.is_task:
            yield chore(partial(_wake, node.stages), node)
        yield from hook(node, "resume")
    for node, _ in route.entered:
        is_whole, stages = _is_whole(route, node), _stages(route, node)
        if clips and node.is_task:
            yield chore(partial(_wake, stages), node)
        if node.limits and is_whole:
            yield chore(take_tokens, node)
        yield from hook(node, "enter")
        if node.timers and is_whole:
            yield chore(start_entry_timers, node)
        for stage in stages:
            if task_of(stage).keeps_progress():
                yield chore(partial(open_stage, stage), node)


def _wake(stages: Sequence[Stage], brain: Core, node: Node) -> None:
    task_memory(brain).woke.update(dict.fromkeys(stages, brain._now))


def _pause(brain: Core, node: Node) -> None:
    task_of(node.stages[-1]).pause(brain, node.stages[-1])


def _cool_down(brain: Core, node: Node) -> None:
    assert node.cooldown
    start_cooldown(brain, node.cooldown)


def _vacate(brain: Core, node: Node) -> None:
    brain._slots[node.slot] = None


def _park(brain: Core, node: Node) -> None:
    slots, slot = brain._slots, node.slot
    # A step may push from a moment in the tick that is earlier than another region's entry.
    elapsed = brain._now - slots[slot + 1]
    (brain._memory or memory(brain)).parked[node] = slots[slot], elapsed if elapsed > 0 else 0.0
    slots[slot] = None


def _unpark(brain: Core, node: Node) -> None:
    slots, slot = brain._slots, node.slot
    slots[slot], elapsed = (brain._memory or memory(brain)).parked.pop(node)
    slots[slot + 1] = brain._now - elapsed


def _discard(brain: Core, node: Node) -> None:
    del memory(brain).parked[node]


def _reset_holds(holds: Sequence[Sampler], brain: Core, node: Node) -> None:
    kept = memory(brain)
    for sampler in holds:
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
