"""A route, made ready to run: only the hooks and the bookkeeping that it really needs."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

from attrs import define

from aikit.chart.configuration import Record
from aikit.chart.nodes import Move, Node, Sampler, Stage, Target, TaskMove
from aikit.chart.routes import PartialExit, Route
from aikit.engine.cached import BRANCH, Action, BaseRuntime, Chore, Transition
from aikit.engine.changes.hooks import chore, hook
from aikit.engine.changes.leases import release_tokens, take_tokens
from aikit.engine.changes.perform import tell_entered
from aikit.engine.core import Core, memory, task_memory
from aikit.engine.events.keeping import ask_to_offer
from aikit.engine.tasks.endings import follow_up_machines
from aikit.engine.tasks.forms import form_of
from aikit.engine.tasks.gates import Gate
from aikit.engine.tasks.timing import pause_clocks, resume_clocks
from aikit.engine.timers import drop_entry_timers, start_cooldown, start_entry_timers


@define
class _Unbuilt:
    """Stands in for a state that a muted transition enters, as its constructor may have effects."""

    make: Any

    def can_exit(self, ctx: object) -> object:
        return self.make is None or self.make().can_exit(ctx)


def write_transition(
    route: Route, scope: Node, move: Move | None, runtime: BaseRuntime
) -> Transition:
    """Turn a route into actions. `move` is None for start and stop; a muted one calls no hook."""
    return _TransitionWriter(route, scope, move, runtime).write()


def closing(node: Node, stages: Sequence[Stage]) -> Iterator[Action]:
    """Yield the actions that drop what these stages of a node hold, innermost first."""
    for stage in reversed(stages):
        has_drawn = any(not isinstance(each.length, float) for each in stage.timers.values())
        if has_drawn or stage.has_notes or stage.kind.events() or form_of(stage).has_pending():
            yield chore(Chore.CLOSE_STAGE, partial(_close_stage, stage), node)


class _TransitionWriter:
    def __init__(self, route: Route, scope: Node, move: Move | None, runtime: BaseRuntime) -> None:
        self._route, self._scope, self._move, self._runtime = route, scope, move, runtime
        self._settle = runtime.chart.settle
        self._targets = dict(route.entered)
        self._behind_gates: set[Node] = set()

    def write(self) -> Transition:
        route, move, scope = self._route, self._move, self._scope
        rule = move.rule if move else None
        leave = self._without_muted_hooks([*self._leave(), *self._bookkeeping()])
        arrive = self._without_muted_hooks(
            [*self._resume(), *self._entries([*self._targets]), *self._last()]
        )
        limited = tuple(node for node in self._targets if node.limits and self._is_new(node))
        vetoers = self._vetoers()
        return Transition(
            scopes=(scope,),
            entered=tuple(node for node in self._targets if node not in self._behind_gates),
            exited=tuple(node for node, _ in route.exited),
            vetoers=vetoers,
            limited=limited,
            releasing=tuple(node for node, _ in route.exited if self._returns_tokens(node)),
            checked=bool(vetoers or limited),
            fresh=tuple(self._fresh()),
            leave=leave,
            clocks=tuple(self._clocks()),
            arrive=arrive,
            has_effects=rule is not None
            and bool(self._settle or rule.cooldown or rule.do is not None),
            is_news=self._is_news(),
            is_gated=bool(self._behind_gates),
            has_exit_code=self._has_exit_code(),
            left=self._left(),
            woken=self._woken(),
        )

    # What the route says of one node

    def _exit_of(self, node: Node) -> PartialExit:
        return self._route.partial_exits.get(node) or PartialExit(node.stages, True, False)

    def _returns_tokens(self, node: Node) -> bool:
        """Whether the node releases its tokens. A loop keeps them from round to round."""
        return bool(node.limits) and node.stages[0] in self._exit_of(node).stages

    def _is_new(self, node: Node) -> bool:
        """Whether the node is really entered, and not just in a new round of its loop."""
        return self._route.round_of is None or self._route.round_of.node is not node

    def _entered_stages(self, node: Node) -> tuple[Stage, ...]:
        round_of = self._route.round_of
        return node.stages[round_of.depth :] if round_of and round_of.node is node else node.stages

    def _may_lose_item(self, node: Node) -> bool:
        """Whether user code runs between the promise of an item and the node's entry."""
        if not (self._is_new(node) and any(limit.is_claim for limit in node.limits)):
            return False
        route, move = self._route, self._move
        is_first = node is route.entered[0][0] and not (route.suspended or route.resumed)
        has_do = move is not None and move.rule is not None and move.rule.do is not None
        builds = any(each.blueprint.holds_data for each in self._targets)
        return move is None or has_do or builds or not is_first or self._has_exit_code()

    def _is_made_at_its_gate(self, node: Node) -> bool:
        target = self._targets[node]
        return node.maker is not None and not (target and target.given)

    # What the transition says of itself

    def _without_muted_hooks(self, actions: Sequence[Action]) -> tuple[Action, ...]:
        muted = self._runtime.muted
        return tuple(each for each in actions if not (muted and isinstance(each[3], str)))

    def _vetoers(self) -> tuple[Node, ...]:
        if self._move is None or self._move.force:
            return ()
        route = self._route
        leaving = [node for node, awake in route.exited if awake and self._exit_of(node).has_member]
        leaving += [node for node in route.suspended if node not in route.vacant]
        return tuple(node for node in leaving if "can_exit" in node.blueprint.hooks)

    def _fresh(self) -> Iterator[tuple[Node, Callable[[], Any] | None]]:
        for node, target in self._targets.items():
            if node.blueprint.holds_data and self._runtime.muted:
                yield node, partial(_Unbuilt, _maker(node, target))
            elif node.blueprint.holds_data and not self._is_made_at_its_gate(node):
                yield node, _maker(node, target)

    def _clocks(self) -> Iterator[int]:
        if self._route.round_of is not None and self._route.round_of.outer is not None:
            yield self._route.round_of.outer.slot  # A loop's clock is that of its round.
        for node in self._targets:
            if self._is_new(node):
                yield node.slot + 1
            yield from (stage.slot for stage in self._entered_stages(node) if stage.keeps_time)

    def _is_news(self) -> bool:
        route = self._route
        if not isinstance(self._move, TaskMove):
            return True
        if route.round_of is not None:
            return len(route.exited) > 1 or not self._scope.kind.has_steps
        return bool(route.entered) or any(node is not self._scope for node, _ in route.exited)

    def _has_exit_code(self) -> bool:
        for node, _ in self._route.exited:
            stages, has_member, _ = self._exit_of(node)
            has_hook = has_member and "exit" in node.blueprint.hooks
            if has_hook or any(form_of(stage).has_pending() for stage in stages):
                return True
        return False

    def _left(self) -> range:
        move = self._move
        if move is None:
            return self._scope.stages[0].span
        if not isinstance(move, TaskMove):
            return self._scope.stages[-1].span[:-1]
        return move.at.span[:-1] if move.action in ("step", "round") else move.at.span

    def _woken(self) -> tuple[Stage, ...]:
        if self._move is None or isinstance(self._move, TaskMove):
            return ()
        tasks: list[Node] = []
        for node in (*self._route.resumed, *self._targets):
            if node.is_task and not any(each.contains(node) for each in tasks[-1:]):
                tasks.append(node)
        return tuple(node.stages[0] for node in tasks if not node.is_step)

    # The actions

    def _leave(self) -> Iterator[Action]:
        if self._move is not None and self._runtime.keeps_events:
            yield chore(Chore.OTHER, ask_to_offer, self._scope)
        for node, awake in self._route.exited:
            stages, has_member, _ = self._exit_of(node)
            yield from closing(node, stages)
            yield from hook(node, "exit", awake=awake) if has_member else ()
            if self._returns_tokens(node):
                yield chore(Chore.TOKENS, release_tokens, node)
        for node in self._route.suspended:
            yield from () if node in self._route.vacant else hook(node, "suspend")

    def _bookkeeping(self) -> Iterator[Action]:
        """Yield the bookkeeping. It follows the exit hooks, so none sees it half done."""
        route = self._route
        reused = {node.slot for node, _ in self._fresh()}
        for node, awake in route.exited:
            stages, _, stays = self._exit_of(node)
            if not awake:
                yield chore(Chore.DISCARD, _discard, node)
            elif node.blueprint.holds_data and node.slot not in reused:
                yield chore(Chore.DROP_INSTANCE, _drop_instance, node)
            depths = {stage.depth for stage in stages}
            if holds := [each for each in node.holds if not stays or each.depth in depths]:
                yield chore(Chore.RESET_HOLDS, partial(_reset_holds, holds), node)
            if node.timers and not stays:
                yield chore(Chore.DROP_TIMERS, drop_entry_timers, node)
            if node.cooldown and not stays and self._move is not None:
                yield chore(Chore.OTHER, _cool_down, node)
            if self._settle and node.children and "update" in node.blueprint.hooks:
                yield chore(Chore.OTHER, _forget_update, node)
        for node in route.suspended:
            if node.is_task:
                stages = route.vacant.get(node, node.stages)
                yield chore(Chore.OTHER, partial(pause_clocks, stages), node)
            yield chore(Chore.PARK, _park, node)
            if node.holds:
                yield chore(Chore.RESET_HOLDS, partial(_reset_holds, node.holds), node)
        for node in route.resumed:
            yield chore(Chore.UNPARK, _unpark, node)
            if node.is_task:
                stages = route.vacant.get(node, node.stages)
                yield chore(Chore.OTHER, partial(resume_clocks, stages), node)
        for node, record in route.records.items() if self._move is not None else ():
            yield chore(Chore.KEEP_HISTORY, partial(_keep_history, record), node)

    def _resume(self) -> Iterator[Action]:
        # A route both resumes and enters only where a task that restarts enters its first step.
        for node in self._route.resumed:
            yield from () if node in self._route.vacant else hook(node, "resume")

    def _entries(self, nodes: Sequence[Node]) -> Iterator[Action]:
        """Yield the actions that enter these nodes, which are in document order."""
        at = 0
        while at < len(nodes):
            node = nodes[at]
            gated = tuple(each for each in self._entered_stages(node) if form_of(each).has_gate())
            makes = self._is_made_at_its_gate(node) and not self._runtime.muted
            if gated or makes or self._may_lose_item(node):
                inside = tuple(takewhile(node.contains, nodes[at:]))
                yield self._gate(inside, gated, makes).choose_actions, BRANCH, node, Chore.OTHER
                at += len(inside)
            else:
                yield from self._entry(node, None)
                at += 1

    def _gate(self, nodes: tuple[Node, ...], gated: tuple[Stage, ...], makes: bool) -> Gate:
        node = nodes[0]
        inner = [*self._entries(nodes[1:])]
        told = tuple(each for each in nodes if each not in self._behind_gates)
        self._behind_gates.update(nodes)
        telling = chore(Chore.OTHER, partial(_tell_entered, told, self._move), node)
        entry = self._without_muted_hooks([telling, *self._entry(node, None), *inner])
        partial_entries = {
            stage: tuple(self._entry(node, stage)) for stage in (*gated, node.stages[-1])
        }
        return Gate(gated, makes, self._may_lose_item(node), nodes, entry, partial_entries)

    def _entry(self, node: Node, refusing: Stage | None) -> Iterator[Action]:
        """Yield the actions that enter one node, or only its stages around a `refusing` one."""
        stages = [s for s in self._entered_stages(node) if not refusing or s.depth < refusing.depth]
        if node.limits and node.stages[0] in stages:
            yield chore(Chore.TOKENS, take_tokens, node)
        yield from () if refusing else hook(node, "enter")
        if node.timers and self._is_new(node):
            yield chore(Chore.START_TIMERS, start_entry_timers, node)
        for stage in stages:
            if form_of(stage).has_entry_work():
                yield chore(Chore.OTHER, partial(_open_stage, stage), node)

    def _last(self) -> Iterator[Action]:
        move, scope = self._move, self._scope
        if move is None or not self._runtime.chart.stages:
            return
        if self._settle and not isinstance(move, TaskMove):
            for node in (*self._route.resumed, *self._targets):
                yield from [chore(Chore.OTHER, _note_woken, node)] if node.is_task else ()
        if isinstance(move, TaskMove):
            has_ended = move.action in ("success", "failure") and move.at.outer is None
        else:
            has_ended = any(node.final and node.parent is scope for node in self._targets)
        if has_ended:
            yield chore(Chore.OTHER, follow_up_machines, scope)


def _maker(node: Node, target: Target | None) -> Callable[[], Any] | None:
    return target.make if target and target.given else node.blueprint.make


def _open_stage(stage: Stage, brain: Core, node: Node) -> None:
    form_of(stage).open(brain, stage)


def _close_stage(stage: Stage, brain: Core, node: Node) -> None:
    tasks, form = task_memory(brain), form_of(stage)
    for timer in stage.timers.values():
        memory(brain).drawn.pop(timer, None)
    if tasks.events:
        tasks.events.forget_those_for(stage)
    notes = tasks.notes.pop(stage, None)
    if notes and (lasting := {name: notes[name] for name in form.lasting_notes if name in notes}):
        tasks.notes[stage] = lasting
    if stage in tasks.pending:
        form.give_up(brain, stage, tasks.pending.pop(stage))


def _tell_entered(nodes: tuple[Node, ...], move: Move | None, brain: Core, node: Node) -> None:
    tell_entered(brain, nodes, move)


def _note_woken(brain: Core, node: Node) -> None:
    memory(brain).woken.add(node)


def _cool_down(brain: Core, node: Node) -> None:
    assert node.cooldown
    start_cooldown(brain, node.cooldown)


def _drop_instance(brain: Core, node: Node) -> None:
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
    kept = memory(brain)
    del kept.parked[node]
    for stage in node.stages if kept.tasks else ():
        task_memory(brain).paused.pop(stage, None)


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
