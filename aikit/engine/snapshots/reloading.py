"""Giving a machine new contents, and moving its running brains over to them."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from functools import partial
from inspect import ismethod
from typing import Any
from weakref import WeakKeyDictionary

from attrs import evolve, frozen

from aikit.binding.live import ABSENT
from aikit.chart.blueprint import Blueprint
from aikit.chart.build import build_chart
from aikit.chart.configuration import Configuration
from aikit.chart.definition import Definition, declaration_of, redeclare
from aikit.chart.nodes import Move, Node, Stage
from aikit.chart.plan import ranked, reactions_at
from aikit.chart.routes import Planner
from aikit.common.supply import Balance, Lease
from aikit.engine.brain import lifecycle
from aikit.engine.brain.program import Runnable, program_of
from aikit.engine.brain.runtime import Runtime
from aikit.engine.cached import CONTEXT, Action
from aikit.engine.calls import finish, recover
from aikit.engine.changes.commands import move_for
from aikit.engine.changes.hooks import hook, run_actions
from aikit.engine.changes.leases import claim, held_by, release_all, release_tokens
from aikit.engine.changes.perform import attempt, notify, tell_entered
from aikit.engine.changes.transitions import closing
from aikit.engine.clock import time_owed
from aikit.engine.core import Behind, Core, Request, ask, instance_of, mark_interrupted, task_memory
from aikit.engine.events.keeping import ask_to_offer
from aikit.engine.snapshots.fitting import Fitter, Placed, Policy
from aikit.engine.snapshots.snapshot import Active, capture
from aikit.engine.tasks.forms import form_of
from aikit.engine.trace import Shortage
from aikit.errors import DefinitionError, MissingError, UsageError
from aikit.reflection.signatures import takes


@frozen
class Tuning:
    """What only the reloader knows about two versions of a state, old and new."""

    is_same: Callable[[Blueprint, Blueprint], bool]
    # Takes the live instance first. It gives the one to go on with, and whether it changed.
    retuned: Callable[[Any, Blueprint, Blueprint], tuple[Any, bool]]


def make_reloadable(machine: Runnable[Any]) -> None:
    """Have a machine that has not been used yet keep track of its brains. This freezes it."""
    machine._hosts = WeakKeyDictionary()
    program_of(machine)


def brains_on(machine: Runnable[Any]) -> list[Any]:
    """The running brains that a reload of this machine would move."""
    programs = list(machine._hosts or ())
    return [brain for each in programs for brain in each.brains or () if brain._config.running]


def reload(machine: Runnable[Any], new: Definition[Any], tuning: Tuning) -> list[BaseException]:
    """Make `machine` like `new`, while no brain is busy. Return what user code raised on the way.

    If it raises a DefinitionError, nothing has changed.
    """
    brains, old = brains_on(machine), declaration_of(machine)
    redeclare(machine, declaration_of(new))
    try:
        charts = {program: build_chart(program.machine) for program in machine._hosts or ()}
        for brain in brains:
            try:
                lifecycle.check_needs(brain._ctx, charts[brain._config.runtime.program].needs)
            except MissingError as error:
                raise DefinitionError(f"for brain {brain._name!r}, {error}") from None
    except BaseException:
        redeclare(machine, old)
        raise
    for program, chart in charts.items():
        program.removed.update(program.runtime.chart.nodes.keys() - chart.nodes.keys())
        program.runtime = Runtime(chart, program)
        program.take_charge()
    errors: list[BaseException] = []
    for brain in brains:
        if brain._config.running:  # another's hook may have stopped it
            errors += _Migration(brain, tuning).run()
    return errors


class _Migration(Policy):
    """Moves one brain, in one call that always completes."""

    def __init__(self, brain: Core, tuning: Tuning) -> None:
        self._brain, self._tuning, self._before = brain, tuning, brain._config
        self._old = self._before.runtime.chart.nodes
        self._chart = self._before.runtime.program.runtime.chart
        self._retuned: list[Node] = []
        self._errors: list[BaseException] = []

    def raised(self, error: Exception, node: Node) -> None:
        self._errors.append(error)

    def continues(self, entry: Active, node: Node) -> bool:
        return entry.kind == node.kind.name and bool(node.children or self.keeps_state(entry, node))

    def keeps_state(self, entry: Active, node: Node) -> bool:
        return self._tuning.is_same(self._old[entry.path].blueprint, node.blueprint)

    def tokens(self, entry: Active, node: Node, balance: Balance) -> list[Lease] | Shortage:
        keeps = len(entry.tokens) == len(node.limits) and Counter(entry.tokens) <= +balance
        keeps &= [each.key is not None for each in entry.tokens] == [
            e.is_claim for e in node.limits
        ]
        items = [ABSENT if each.key is None else each.key for each in entry.tokens]
        with suppress(Exception) if keeps else nullcontext():
            found = claim(self._brain, node, balance, items)
            if not (keeps and isinstance(found, Shortage)):
                return found
        balance.subtract(entry.tokens)  # its context leads to a full pool by now, or to none
        return entry.tokens

    def instance(self, entry: Active, node: Node) -> Any:
        versions = entry.instance, self._old[entry.path].blueprint, node.blueprint
        try:
            instance, changed = ask(
                self._brain, node, "taking its new arguments", self._tuning.retuned, *versions
            )
        except Exception as error:
            self._errors.append(error)
            return entry.instance
        self._retuned += [node] if changed else []
        return instance

    def run(self) -> list[BaseException]:
        brain, owed = self._brain, time_owed(self._brain)
        brain._queue = False
        try:
            try:
                fitter = self._fit()
            except (
                KeyboardInterrupt
            ) as interrupt:  # nothing has changed yet, and the edit must land
                self._errors.append(interrupt)
                fitter = self._fit()
            try:
                self._move(fitter)
            except BaseException as error:
                mark_interrupted(brain, error)
                raise
        except BaseException as error:
            self._errors.append(error)
        try:
            if self._errors:
                recover(brain, self._errors[0])
            else:
                finish(brain)
        except BaseException as error:
            self._errors.append(error)
        if owed is not None and brain._config.running:
            brain._queue = Behind(owed)
        return self._errors

    def _fit(self) -> Fitter:
        brain = self._brain
        return Fitter(brain, capture(brain), self._chart, self, Counter(held_by(brain)))

    def _move(self, fitter: Fitter) -> None:
        brain, before = self._brain, self._before
        if fitter.root is None:
            self._errors.append(
                UsageError(
                    f"brain {brain._name!r} was stopped, because the reloaded machine has no "
                    "state that it can enter. Leave it one that needs no token."
                )
            )
            lifecycle.stop(brain)
            return
        fitter.promise_tokens()
        pending = self._leave({each.entry.path: each for each, _ in fitter.placed if each.entry})
        release_all(brain)
        snapshot, queue = fitter.snapshot(), brain._queue if isinstance(brain._queue, list) else []
        fitter.put_in_place(snapshot, pending)
        brain._queue = [self._reissued(request) for request in queue if request.kind] or False
        if _outline(brain._config) != _outline(before):
            ask_to_offer(brain)
        tell_entered(brain, tuple(each.node for each, _ in fitter.placed if not each.entry), None)
        for node in self._retuned:
            # A state may have a field or a method of that name for another purpose.
            method = getattr(instance_of(brain, node), "retune", None)
            if ismethod(method) and takes(method, 1):
                self._run([(method, CONTEXT, node, "retune")])
        self._arrive(fitter.root, True)
        if brain._config.active != before.active:
            brain._previous = self._chart.nodes.get(before.leaf.path)
            self._errors += notify(brain, "go", before, "reload")

    def _leave(self, continued: dict[str, Placed]) -> dict[str, object]:
        """Exit what does not carry on, and return the futures and scripts of what does."""
        planner = Planner(self._before.runtime.make, {})
        planner.exit(self._before)
        vacant = planner.route.partial_exits
        for node, _ in planner.route.exited:
            placed = continued.get(node.path)
            staying = {each.key: each for each in placed.stages} if placed else {}
            self._run(closing(node, [e for e in node.stages if not _carries_on(e, staying)]))
            if (placed is None or placed.enters) and node not in vacant:
                self._call(node, "exit")
            if placed is None:
                release_tokens(self._brain, node)
        return {stage.key: each for stage, each in task_memory(self._brain).pending.items()}

    def _arrive(self, placed: Placed, awake: bool) -> None:
        if placed.enters:
            self._call(placed.node, "enter")
        elif awake and placed.entry and not (placed.entry.awake or placed.vacant_from):
            self._call(placed.node, "resume")
        for member in placed.members:
            on_top = placed.node.parallel or member is placed.members[-1]
            self._arrive(member, awake and on_top)
            # What had to be entered below the top of a stack is suspended at once.
            for each, exposed in () if on_top else reversed(list(member.walk())):
                if each.enters and exposed:
                    self._call(each.node, "suspend")

    def _call(self, node: Node, name: str) -> None:
        self._run(hook(node, name, awake=False))

    def _run(self, actions: Iterable[Action]) -> None:
        if (failure := run_actions(self._brain, actions)) is not None:
            self._errors.append(failure)

    def _reissued(self, request: Request) -> Request:
        """A call from an exit hook was resolved in the old chart, and must run in the new one."""
        if request.kind == "set_global" and not self._chart.root.blueprint.holds_data:
            return evolve(request, run=bool)
        if request.kind not in ("go", "push"):
            return request
        queued: Any = request.run
        move = next(each for each in queued.args if isinstance(each, Move))
        return evolve(request, run=partial(_ask_again, self._brain, move, request.subject))


def _carries_on(old: Stage, staying: dict[str, Stage]) -> bool:
    """Whether a stage keeps what it holds. An edit may have taken away just its future."""
    new = staying.get(old.key)
    return new is not None and (form_of(new).has_pending() or not form_of(old).has_pending())


def _outline(config: Configuration) -> object:
    """Where a brain is, and what listens there, apart from any one chart."""
    return [
        (
            part.node.path,
            [each.kind.events() for each in part.open_stages],
            [m.rule.key for m in (*ranked(part.node), *reactions_at(part.node)) if m.rule],
        )
        for part, awake in config.walk()
        if awake
    ]


def _ask_again(brain: Core, old: Move, target: object) -> None:
    found = None
    with suppress(DefinitionError):  # its target has gone, so it is refused
        found = move_for(
            brain, None, "go" if old.op == "go" else "push", target, old.clear, old.force
        )
    if found:
        attempt(brain, found[0], None, found[1])
