"""Moving one running brain to a new version of its machine, as one step that always completes."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from attrs import evolve

from aikit.chart.build import Chart
from aikit.chart.nodes import Move, Node
from aikit.chart.routes import Planner
from aikit.engine import steps
from aikit.engine.changes import attempt, notify
from aikit.engine.commands import move_for
from aikit.engine.core import Core, Request, blame, instance_of, memory
from aikit.engine.runtime import Runtime
from aikit.engine.snapshot import Active, Snapshot, capture, install
from aikit.engine.transitions import release_tokens
from aikit.errors import DefinitionError, UsageError
from aikit.files.placing import Place, Placer, kind_of
from aikit.files.tuning import retuned


def migrate(brain: Core, runtime: Runtime, errors: list[BaseException]) -> None:
    """Put a brain that is between steps on `runtime`. What user code raises goes to `errors`."""
    before = len(errors)
    brain._queue = False
    try:
        root = Placer(brain, runtime.chart, errors).root()
        if root is None:
            errors.append(
                UsageError(
                    f"brain {brain._name!r} was stopped, because the reloaded machine has no "
                    "state that it can enter. Leave it one that needs no token."
                )
            )
            steps.stop(brain)
        else:
            _Migration(brain, runtime, root, errors).run()
        if len(errors) == before:
            return steps.finish(brain)
    except BaseException as error:
        errors.append(error)
    return steps.abandon(brain)


class _Migration:
    def __init__(
        self, brain: Core, runtime: Runtime, root: Place, errors: list[BaseException]
    ) -> None:
        self._brain, self._root, self._errors = brain, root, errors
        self._before = brain._config
        self._runtime = runtime.variant(traced=self._before.runtime.traced)
        self._places = list(root.walk())
        self._was_awake = {part.node for part, awake in self._before.walk() if awake}

    def run(self) -> None:
        brain, old = self._brain, capture(self._brain)
        # Exit hooks may let other brains move, and those must not take what this one counts on.
        for place, _ in self._places:
            for pool in place.pools:
                pool._promised += 1
        self._leave()
        for place, _ in self._places:
            for pool in place.pools:
                pool._promised -= 1
                pool._take((brain._name, place.node.path))
        queue = brain._queue
        install(brain, self._runtime, self._snapshot(old))
        brain._queue = [self._reissued(request) for request in queue or ()] or False
        self._arrive(self._root, True)
        if brain._config.active != self._before.active:
            brain._previous = self._runtime.chart.nodes.get(self._before.leaf.path)
            self._errors += notify(self._brain, "go", self._before, "reload")

    def _leave(self) -> None:
        planner = Planner(self._before.runtime.make, {})
        planner.exit(self._before)
        kept = {place.old for place, _ in self._places if not place.enters}
        continued = {place.old for place, _ in self._places}
        for node, _ in planner.route.exited:
            if node not in kept:
                self._call(node, "exit")
            if node not in continued:
                release_tokens(self._brain, node)
        for node in list(memory(self._brain).tokens):
            release_tokens(self._brain, node)

    def _snapshot(self, old: Snapshot) -> Snapshot:
        chart, now = self._runtime.chart, old.now
        entries = {entry.path: entry for entry in old.active}
        active, unbroken = [], set()
        for place, awake in self._places:
            node, instance, clock = place.node, place.instance, now if awake else 0.0
            if place.old is not None:
                entry = entries[node.path]
                same_clock = awake == (place.old in self._was_awake)
                clock = entry.clock if same_clock else now - entry.clock
                if not place.enters:
                    instance = self._retuned(entry.instance, place.old, node)
                if awake and same_clock:
                    unbroken.add(node)
            key = place.pushed_by.key if place.pushed_by else None
            active.append(Active(node.path, instance, clock, key, place.pools))
        broken = {s.key for n in chart.nodes.values() if n not in unbroken for s in n.holds}
        return evolve(
            old,
            active=active,
            history=dict(_history(old.history, self._before.runtime.chart, chart)),
            since={key: time for key, time in old.since.items() if key not in broken},
        )

    def _retuned(self, instance: object, old: Node, new: Node) -> object:
        try:
            return retuned(instance, old.blueprint, new.blueprint)
        except Exception as error:
            blame(error, self._brain, new, "taking its new arguments")
            self._errors.append(error)
            return instance

    def _arrive(self, place: Place, awake: bool) -> None:
        if place.enters:
            self._call(place.node, "enter")
        elif awake and place.old not in self._was_awake:
            self._call(place.node, "resume")
        for member in place.members:
            on_top = place.node.parallel or member is place.members[-1]
            self._arrive(member, awake and on_top)
            if not on_top:
                # What had to be entered below the top of a stack is suspended at once.
                for each, exposed in reversed(list(member.walk())):
                    if each.enters and exposed:
                        self._call(each.node, "suspend")

    def _call(self, node: Node, hook: str) -> None:
        if hook in node.blueprint.hooks:
            try:
                getattr(instance_of(self._brain, node), hook)(self._brain._ctx)
            except BaseException as error:
                blame(error, self._brain, node, f"hook {hook}")
                self._errors.append(error)

    def _reissued(self, request: Request) -> Request:
        """A call from an exit hook was resolved in the old chart, and must run in the new one."""
        if request.kind == "set_global" and not self._root.node.blueprint.holds_data:
            return evolve(request, run=bool)
        if request.kind not in ("go", "push"):
            return request
        queued: Any = request.run
        move = next(each for each in queued.args if isinstance(each, Move))
        return evolve(request, run=partial(_ask_again, self._brain, move, request.subject))


def _ask_again(brain: Core, old: Move, target: object) -> None:
    found = None
    with suppress(DefinitionError):  # its target has gone, so it is refused
        found = move_for(brain, None, old.op, target, old.clear, old.force)
    if found:
        attempt(brain, found[0], None, found[1])


def _history(
    records: dict[str, list[str]], old: Chart, new: Chart
) -> Iterator[tuple[str, list[str]]]:
    """Each record, as far down as its states still exist."""
    for path, leaves in records.items():
        machine = new.nodes.get(path)
        if machine is not None:
            ends = dict.fromkeys(
                _follow(old.nodes[path], old.nodes[leaf], machine) for leaf in leaves
            )
            kept = [e for e in ends if e is not machine and not any(map(e.is_above, ends))]
            if kept:
                yield path, [node.path for node in kept]


def _follow(old: Node, leaf: Node, new: Node) -> Node:
    for step in leaf.lineage[len(old.lineage) :]:
        child = new.children.get(step.name)
        if kind_of(old) != kind_of(new) or child is None or child.blueprint.needs_arguments:
            break
        old, new = step, child
    return new
