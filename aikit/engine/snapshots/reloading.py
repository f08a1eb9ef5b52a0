"""Giving a machine new contents, and moving its running brains over to them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from inspect import ismethod
from typing import Any
from weakref import WeakKeyDictionary

from attrs import evolve, frozen

from aikit.chart.blueprint import Blueprint
from aikit.chart.build import build_chart
from aikit.chart.configuration import Configuration
from aikit.chart.definition import Definition, declaration_of, redeclare
from aikit.chart.nodes import Move, Node, Stage
from aikit.chart.plan import ranked, reactions_at
from aikit.chart.routes import Planner
from aikit.chart.variants import Recipe
from aikit.common.supply import Balance
from aikit.engine.brain import lifecycle
from aikit.engine.brain.program import Program, Runnable, program_of
from aikit.engine.brain.runtime import Runtime
from aikit.engine.cached import CONTEXT, Action
from aikit.engine.calls import finish, recover
from aikit.engine.changes.arrivals import arrivals, enter_late
from aikit.engine.changes.commands import move_for
from aikit.engine.changes.hooks import hook, run_actions
from aikit.engine.changes.leases import held_by, release_all, release_tokens
from aikit.engine.changes.perform import attempt, notify, tell_entered
from aikit.engine.changes.transitions import closing
from aikit.engine.clock import time_owed
from aikit.engine.core import (
    Behind,
    Core,
    Request,
    ask,
    instance_of,
    mark_interrupted,
    task_memory,
    tell,
    wake,
)
from aikit.engine.events.keeping import ask_to_offer
from aikit.engine.snapshots.descriptions import steps_of
from aikit.engine.snapshots.fitting import Fitter, Policy
from aikit.engine.snapshots.holdings import Holdings, kept_leases
from aikit.engine.snapshots.namesakes import paths_since
from aikit.engine.snapshots.paths import PathMap
from aikit.engine.snapshots.placement import Placed
from aikit.engine.snapshots.snapshot import Active, capture
from aikit.engine.tasks.forms import form_of
from aikit.engine.trace import Replacing
from aikit.errors import DefinitionError, MissingError, UsageError
from aikit.reflection.signatures import takes


@frozen
class Tuning:
    """The reloader's functions for comparing the old and the new version of a state."""

    is_same: Callable[[Blueprint, Blueprint], bool]
    # Takes the live instance and both versions. Returns the instance to use, and whether it
    # changed.
    retuned: Callable[[Any, Blueprint, Blueprint], tuple[Any, bool]]


def make_reloadable(machine: Runnable[Any]) -> None:
    """Have a machine that has not been used yet keep track of its brains. This freezes it."""
    machine._hosts = WeakKeyDictionary()
    program_of(machine)


def brains_on(machine: Runnable[Any]) -> list[Any]:
    """List the running brains that a reload of this machine would move."""
    programs = _programs_with(machine)
    return [brain for each in programs for brain in each.brains or () if brain._config.running]


def _variants_of(machine: Runnable[Any]) -> dict[Runnable[Any], Recipe]:
    """Return a machine's variants, and theirs. Each comes after all that it is made of."""
    found: dict[Runnable[Any], Recipe] = {}
    for direct, own in list((machine._variants or {}).items()):
        for variant, recipe in {direct: own, **_variants_of(direct)}.items():
            found.pop(variant, None)
            found[variant] = recipe
    return found


def _programs_with(machine: Runnable[Any]) -> list[Program]:
    """List the programs that have the machine, or a variant of it, in their trees."""
    machines = machine, *_variants_of(machine)
    return list(dict.fromkeys(program for each in machines for program in each._hosts or ()))


def note_refusal(machine: Runnable[Any], file: str, reason: str | None) -> None:
    """Record for tools why a machine's file was not reloaded, or with None, clear that."""
    for program in _programs_with(machine):
        if reason is None:
            program.refusals.pop(file, None)
        else:
            program.refusals[file] = reason


def refused_reloads(brain: Core) -> Mapping[str, str] | None:
    """Return a live view of the `note_refusal`s for a brain; None if it cannot be reloaded."""
    program = brain._config.runtime.program
    return None if program.brains is None else program.refusals


def reload(machine: Runnable[Any], new: Definition[Any], tuning: Tuning) -> list[BaseException]:
    """Make `machine` like `new`, while no brain is busy. Return what user code raised on the way.

    If it raises a DefinitionError, nothing has changed.
    """
    brains, variants = brains_on(machine), _variants_of(machine)
    old = {each: declaration_of(each) for each in (machine, *variants)}
    try:
        redeclare(machine, declaration_of(new))
        for variant, recipe in variants.items():
            redeclare(variant, recipe.remake(variant))
        charts = {program: build_chart(program.machine) for program in _programs_with(machine)}
        for brain in brains:
            try:
                lifecycle.check_needs(brain._ctx, charts[brain._config.runtime.program].needs)
            except MissingError as error:
                raise DefinitionError(f"for brain {brain._name!r}, {error}") from None
    except BaseException:
        for each, declaration in old.items():
            redeclare(each, declaration)
        raise
    paths = {e: paths_since(steps_of(e.runtime.chart), charts[e], {}) for e in charts}
    for program, chart in charts.items():
        program.removed.update(program.runtime.chart.nodes.keys() - chart.nodes.keys())
        program.runtime = Runtime(chart, program)
        program.take_charge()
    errors: list[BaseException] = []
    for brain in brains:
        if brain._config.running:  # another's hook may have stopped it
            tell(brain, Replacing("reload"))
            errors += _Migration(brain, tuning, paths[brain._config.runtime.program]).run()
    return errors


class _Migration(Policy):
    """Moves one brain, in one call that always completes."""

    def __init__(self, brain: Core, tuning: Tuning, paths: PathMap) -> None:
        self._brain, self._tuning, self._paths, self._before = brain, tuning, paths, brain._config
        # The active nodes of the old chart, by their new paths.
        self._old = {paths.path(part.node.path): part.node for part, _ in self._before.walk()}
        self._chart = self._before.runtime.program.runtime.chart
        self._retuned: list[Node] = []
        self._errors: list[BaseException] = []

    def raised(self, error: Exception, node: Node) -> None:
        self._errors.append(error)

    def continues(self, entry: Active, node: Node) -> bool:
        return entry.kind == node.kind.name and bool(node.children or self.keeps_state(entry, node))

    def keeps_state(self, entry: Active, node: Node) -> bool:
        return self._tuning.is_same(self._old[entry.path].blueprint, node.blueprint)

    def holdings(self, entry: Active, node: Node, balance: Balance) -> Holdings:
        return kept_leases(self._old[entry.path], entry.tokens, node, balance)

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
        wake(self._brain)
        brain, owed = self._brain, time_owed(self._brain)
        brain._queue = False
        try:
            enter_late(brain)
        except BaseException as error:
            self._errors.append(error)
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
        brain, chart = self._brain, self._chart
        snapshot = self._paths.applied(capture(brain), chart)
        return Fitter(brain, snapshot, chart, self, Counter(held_by(brain))).fit()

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
        fitter.choose_again()
        snapshot, queue = fitter.snapshot(), brain._queue if isinstance(brain._queue, list) else []
        for entry in snapshot.active:
            entry.unentered = False  # A reload runs its hooks at once.
        fitter.put_in_place(snapshot, pending)
        brain._queue = [self._reissued(request) for request in queue if request.kind] or False
        if _outline(brain._config) != _outline(before):
            ask_to_offer(brain)
        new = [each.node for each, _ in fitter.placed if each.enters and not each.entry]
        tell_entered(brain, tuple(new), None)
        for node in self._retuned:
            # A state may have a field or a method of that name for another purpose.
            method = getattr(instance_of(brain, node), "retune", None)
            if ismethod(method) and takes(method, 1):
                self._run([(method, CONTEXT, node, "retune")])
        entered = {each.node for each, _ in fitter.placed if each.enters}
        resumed = {
            each.node
            for each, awake in fitter.placed
            if awake and each.entry and not (each.entry.awake or each.vacant_from)
        }
        for action in arrivals(brain._config, entered, resumed):
            self._run([action])
        if brain._config.active != before.active:
            brain._previous = self._chart.nodes.get(self._paths.path(before.leaf.path) or "")
            self._errors += notify(brain, "go", before, "reload")

    def _leave(self, continued: dict[str | None, Placed]) -> dict[str, object]:
        """Exit what does not carry on, and return the futures and scripts of what does."""
        planner = Planner(self._before.runtime.make, {})
        planner.exit(self._before)
        vacant, new_key = planner.route.partial_exits, self._paths.stage
        for node, _ in planner.route.exited:
            placed = continued.get(self._paths.path(node.path))
            staying = {each.key: each for each in placed.stages} if placed else {}
            gone = [e for e in node.stages if not _carries_on(e, staying.get(new_key(e.key)))]
            self._run(closing(node, gone))
            if (placed is None or placed.enters) and node not in vacant:
                self._run(hook(node, "exit", awake=False))
            if placed is None:
                release_tokens(self._brain, node)
        return {new_key(e.key): held for e, held in task_memory(self._brain).pending.items()}

    def _run(self, actions: Iterable[Action]) -> None:
        if (failure := run_actions(self._brain, actions)) is not None:
            self._errors.append(failure)

    def _reissued(self, request: Request) -> Request:
        """Resolve again, in the new chart, a call that an exit hook queued in the old one."""
        if request.kind == "set_global" and not self._chart.root.blueprint.holds_data:
            return evolve(request, run=bool)
        if request.kind not in ("go", "push"):
            return request
        queued: Any = request.run
        move = next(each for each in queued.args if isinstance(each, Move))
        return evolve(request, run=partial(_ask_again, self._brain, move, request.subject))


def _carries_on(old: Stage, new: Stage | None) -> bool:
    """Whether a stage keeps what it holds. An edit may have taken away just its future."""
    return new is not None and (form_of(new).has_pending() or not form_of(old).has_pending())


def _outline(config: Configuration) -> object:
    """Describe where a brain is, and what listens there, in terms that outlast a reload."""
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
