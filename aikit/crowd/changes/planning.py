"""Turning a planned route into a script, with hooks and chores in the engine's order.

Compiled code asks a *question*: a move, a visit, "start" or "stop". The route may pass over a
region whose configuration the question did not depend on. The script then *visits* that region,
which has scripts of its own for being left, suspended and resumed.
"""

import struct
from collections.abc import Callable, Iterable
from math import nan
from typing import Any, Literal, TypeAlias

from attrs import Factory, define, evolve, frozen

from aikit.chart.blueprint import Blueprint
from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Move, Node
from aikit.chart.routes import Obstacle, Planner, Route, replaced, scope_of
from aikit.crowd.changes.configurations import (
    Configurations,
    Lanes,
    is_stub,
    joined,
    rooted,
    shelves,
)
from aikit.crowd.compiled import runtime
from aikit.crowd.storage.placement import begins_lane, lane_of
from aikit.crowd.storage.store import ColumnStore
from aikit.crowd.storage.table import Cause, Column
from aikit.crowd.writing.program import CrowdProgram
from aikit.engine.tooling import Chore, NodeAction, actions_of
from aikit.errors import DefinitionError
from aikit.states import HOOKS, State

ChangeScript: TypeAlias = list[tuple[int, ...]]


@frozen
class Visit:
    """A request for one part (`share`) of the work of exiting, suspending or resuming a region."""

    region: Node
    verb: Literal["exit", "discard", "suspend", "resume"]  # "discard" exits one that is suspended
    share: Literal["vetoes", "hooks", "chores"]


ScriptQuery: TypeAlias = Move | Visit | Literal["start", "stop"]


@define
class PlannedMove:
    status: int
    scope: Node | None = None
    vetoes: ChangeScript = Factory(list)
    cooldown: ChangeScript = Factory(list)
    body: ChangeScript = Factory(list)


# A stub goes through the engine as a state with data and every hook, so that each of its actions
# shows where a visit belongs.
_STAND_IN = Blueprint(frozenset(HOOKS), State, make=State)
_VERBS: dict[str | Chore, Any] = {
    Chore.DROP_INSTANCE: "exit",
    Chore.DISCARD: "discard",
    Chore.PARK: "suspend",
    Chore.UNPARK: "resume",
}
_ANY_MOVE = Move("go", None)
_NOTHING_TO_DO = (Chore.DROP_INSTANCE, Chore.DISCARD, Chore.DROP_TIMERS)


def lanes_asked(question: ScriptQuery, root: Node) -> list[Node]:
    """List the lanes whose configurations decide a question's answer, outermost first."""
    if not isinstance(question, Move):
        return [question.region if isinstance(question, Visit) else root]
    ends = [question.source] if question.op == "pop" else [x.node for x in question.targets]
    top = root if question.op == "pop" or question.source is None else lane_of(question.scope)
    below = ends if question.op == "pop" or question.yields else []
    lanes = {x for end in below if end for x in end.lineage if begins_lane(x) and top.contains(x)}
    return sorted({top, *lanes}, key=lambda node: node.index)


class Planning:
    """Answers questions, by asking the engine's planner and writing its route as scripts."""

    def __init__(
        self, program: CrowdProgram, store: ColumnStore, configurations: Configurations
    ) -> None:
        self._program, self._placement = program, program.placement
        self._store, self._configurations = store, configurations
        self._stand_ins: dict[Node, Node] = {}
        self._regions: dict[Node, Node] = {}  # keyed by the stand-in node of each
        self._causes: dict[object, int] = {}
        # These two describe the answer that is being written.
        self._shelves: dict[Node, Any] = {}
        self._asleep: set[Node] = set()

    def answer(
        self, question: ScriptQuery, lanes: Lanes, ask: Callable[[Visit], int]
    ) -> PlannedMove:
        """Answer a question for these lanes. `ask` registers a further one, such as a visit."""
        self._ask = ask
        try:
            return self._answer(question, lanes)
        finally:
            del self._ask  # keeping it would make a reference cycle that holds the crowd's memory

    def _answer(self, question: ScriptQuery, lanes: Lanes) -> PlannedMove:
        planner = Planner(Configuration, {})
        if question == "start":
            after = planner.enter(self._program.chart.root, ())
            return self._change(planner.route, None, None, self._configurations.cut(after))
        before = joined(next(iter(lanes.values())), lanes)
        if question == "stop":
            planner.exit(before)
            return self._change(planner.route, None, before, {})
        if isinstance(question, Visit):
            return PlannedMove(runtime.READY, body=self._visit(question, before))
        assert isinstance(question, Move)
        root = rooted(before)
        scope = scope_of(root, question)
        if isinstance(scope, Obstacle):
            return PlannedMove(
                runtime.THERE if scope is Obstacle.ALREADY_THERE else runtime.REFUSED
            )
        try:
            changed = planner.change(scope, question)
        except DefinitionError as error:
            return PlannedMove(self._cause(question, scope.node, str(error)))
        cut = self._configurations.cut(replaced(before, changed, Configuration))
        answer = self._change(
            planner.route,
            question,
            before,
            {x: lane for x, lane in cut.items() if lane is not lanes.get(x)},
        )
        if self._placement.has_regions:
            answer.body.insert(0, (runtime.MARK, scope.node.index, scope.node.end))
        return evolve(answer, scope=scope.node)

    def _cause(self, move: Move, scope: Node, problem: str) -> int:
        text = f"{scope.full_path}: {move.op} to {', '.join(map(str, move.targets))}: {problem}"
        if text not in self._causes:
            cause = Cause(lambda: DefinitionError(text), (), move.cause, "")
            self._causes[text] = self._program.table.cause(cause)
        return self._causes[text]

    def _actions(self, route: Route, move: Move | None, before: Configuration | None) -> Any:
        stubs = {part.node for part, _ in before.walk() if is_stub(part)} if before else set()

        def seen(node: Node) -> Node:
            return self._stand_in(node) if node in stubs else node

        exited = [(seen(node), awake) for node, awake in route.exited]
        self._shelves = dict(shelves(before)) if before else {}
        self._asleep = {node for node, awake in exited if not awake}
        suspended, resumed = (
            [seen(x) for x in nodes] for nodes in (route.suspended, route.resumed)
        )
        route = Route(exited=exited, suspended=suspended, entered=route.entered, resumed=resumed)
        return actions_of(self._program.runtime, route, move)

    def _stand_in(self, region: Node) -> Node:
        if region not in self._stand_ins:
            stand_in = evolve(region, blueprint=_STAND_IN, holds=[], timers=[], slot=-1)
            self._stand_ins[region], self._regions[stand_in] = stand_in, region
        return self._stand_ins[region]

    def _change(
        self, route: Route, move: Move | None, before: Configuration | None, after: Lanes
    ) -> PlannedMove:
        """Write the scripts of a route. `after` has the new configurations of the changed lanes."""
        vetoers, leave, arrive = self._actions(route, move, before)
        rule = move.rule if move else None
        body = [
            *self._act(rule, "make", runtime.CHECK),
            *self._script(leave),
            *self._install(route, move),
            *self._settle(before if move else None, after),
            *self._act(rule, "cool_down"),
            *self._act(rule, "do"),
            *self._script(arrive),
        ]
        vetoes = self._script(("can_exit", node) for node in vetoers)
        return PlannedMove(
            runtime.READY, None, vetoes, self._act(rule, "is_cooling", runtime.CHECK), body
        )

    def _settle(self, before: Configuration | None, after: Lanes) -> ChangeScript:
        """Write the script that stores the previous state and the lanes' new configurations."""
        previous, number_of = self._placement.previous, self._store.number_of
        cells = [cell for lane in after.values() for cell in self._configurations.cells(lane)]
        stores = [self._store_in(column, value) for column, value in cells]
        if before is None:
            return stores
        if before.node.parent or before.leaf.children:
            return [*self._act(self._program.chart.root, "previous"), *stores]
        if not cells:
            return [self._store_in(previous, before.leaf.index)]
        columns, values = zip(*cells[:2], strict=True)
        rest = number_of(previous), before.leaf.index, _width(previous)
        return [*stores[2:], (runtime.SETTLE, *map(number_of, columns), *values, *rest)]

    def _visit(self, visit: Visit, lane: Configuration) -> ChangeScript:
        planner = Planner(Configuration, {})
        if visit.verb in ("exit", "discard"):
            planner.exit(lane, visit.verb == "exit")
        elif visit.verb == "suspend":
            planner.suspend(lane)
        else:
            planner.resume(lane)
        vetoers, leave, arrive = self._actions(planner.route, _ANY_MOVE, lane)
        if visit.share == "vetoes":
            return self._script(("can_exit", node) for node in vetoers)
        return self._script(
            x for x in (*leave, *arrive) if (x[0] in HOOKS) == (visit.share == "hooks")
        )

    def _script(self, actions: Iterable[NodeAction]) -> ChangeScript:
        return [each for name, node in actions for each in self._action(name, node)]

    def _action(self, name: str | Chore, node: Node) -> ChangeScript:
        placement = self._placement
        if node in self._regions:
            return self._visit_action(name, node)
        if name is Chore.START_TIMERS:
            return self._act(node, "start_entry_timers")
        if name == "exit" and node in self._asleep and node in placement.data:
            swaps = self._swaps(node, placement.data[node].columns)
            return [*swaps, *self._act(node, "exit"), *swaps]
        if isinstance(name, str):
            return self._act(node, name, runtime.CHECK if name == "can_exit" else runtime.ACT)
        if name in (Chore.PARK, Chore.UNPARK):
            clock = placement.clocks[node]
            ends = [self._store.number_of(x) for x in (self._parked(node, clock), clock)]
            flip = runtime.FLIP, *(ends if name is Chore.PARK else ends[::-1])
            return [flip, *self._swaps(node, placement.kept_by(node))]
        if name is Chore.RESET_HOLDS:
            lengths = [placement.lengths[each.timer] for each in node.holds if each.timer]
            return [
                self._store_in(x, nan)
                for x in (*map(placement.since.__getitem__, node.holds), *lengths)
            ]
        if name not in _NOTHING_TO_DO:
            raise NotImplementedError(f"a crowd has no code for the engine's chore {name!r}")
        return []

    def _visit_action(self, name: str | Chore, stand_in: Node) -> ChangeScript:
        region = self._regions[stand_in]
        if name in _VERBS:
            return [(runtime.VISIT, self._ask(Visit(region, _VERBS[name], "chores")))]
        inside = self._placement.nodes[region.index : region.end]
        if not any((node, name) in self._program.actions for node in inside):
            return []
        if name == "can_exit":
            return [(runtime.VISIT, self._ask(Visit(region, "exit", "vetoes")))]
        verb: Any = "discard" if stand_in in self._asleep else name
        return [(runtime.VISIT, self._ask(Visit(region, verb, "hooks")))]

    def _install(self, route: Route, move: Move | None) -> ChangeScript:
        """Write the script that gives each entered state its data and its clock."""
        placement, number_of = self._placement, self._store.number_of
        script: ChangeScript = []
        for node, target in route.entered:
            data = placement.data.get(node)
            if data and move and (move, node) in self._program.staged:
                words = enumerate(data.columns, self._program.staged[move, node])
                script += [(runtime.FETCH, number_of(x), _width(x), word) for word, x in words]
            elif data:
                script += map(
                    self._store_in,
                    data.columns,
                    data.starts.get(target if target and target.given else None, ()),
                )
            script += [self._store_in(placement.lengths[timer], nan) for timer in node.timers]
        clocks = (placement.clocks[node] for node, _ in route.entered if node.parent)
        return [*script, *((runtime.STAMP, number_of(clock)) for clock in clocks)]

    def _act(self, subject: object, name: str, operation: int = runtime.ACT) -> ChangeScript:
        action = self._program.actions.get((subject, name))
        return [] if action is None else [(operation, *action)]

    def _store_in(self, column: Column, value: float) -> tuple[int, ...]:
        bits = struct.unpack("q", struct.pack("d", value))[0] if column.dtype == "f8" else value
        return runtime.STORE, self._store.number_of(column), _width(column), int(bits)

    def _parked(self, node: Node, column: Column) -> Column:
        return self._configurations.parked(self._shelves[node], column)

    def _swaps(self, node: Node, columns: Iterable[Column]) -> ChangeScript:
        number_of = self._store.number_of
        return [
            (runtime.SWAP, number_of(x), _width(x), number_of(self._parked(node, x)))
            for x in columns
        ]


def _width(column: Column) -> int:
    return int(column.dtype[1])
