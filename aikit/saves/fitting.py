"""Fitting the states of a save into a chart that may have been edited since."""

from collections.abc import Iterator
from itertools import combinations

from attrs import define

from aikit.chart.build import Chart
from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node
from aikit.chart.routes import Planner
from aikit.chart.rules import pushed_member
from aikit.errors import DefinitionError, did_you_mean, list_problems
from aikit.saves.places import SaveError
from aikit.saves.records import Kind, SavedBrain, SavedState
from aikit.saves.renames import Renames


@define
class Fitted:
    """An active node. `saved` is None for one that the save does not have, which starts afresh."""

    node: Node
    awake: bool
    saved: SavedState | None
    pushed_by: str | None = None


def kind_of(node: Node) -> Kind:
    return "state" if node.definition is None else "parallel" if node.parallel else "machine"


def fit_states(saved: SavedBrain, chart: Chart, renames: Renames) -> list[Fitted]:
    """A legal configuration, outermost and bottom first, or an error with every problem."""
    fitter = _Fitter(saved, chart, renames)
    fitted = list(fitter.fit(chart.root, True)) if saved.states and not fitter.problems else []
    if fitter.problems:
        subject = f"the save of brain {saved.name!r}, on machine {chart.root.name!r},"
        raise SaveError(list_problems(subject, fitter.problems))
    return fitted


class _Fitter:
    def __init__(self, saved: SavedBrain, chart: Chart, renames: Renames) -> None:
        self.problems: list[str] = []
        self._chart, self._renames = chart, renames
        self._saved: dict[Node, SavedState] = {}
        self._members: dict[Node | None, dict[Node, None]] = {}
        self._has_awake: set[Node] = set()
        for state in saved.states:
            path = renames.path(state.path)
            if path is not None:
                self._place(state, path)

    def _place(self, state: SavedState, path: str) -> None:
        node = self._chart.nodes.get(path)
        if node is None:
            self.problems.append(
                f"state {path!r} no longer exists.{did_you_mean(path, self._chart.nodes)} "
                f"Map it with renamed={{{state.path!r}: ...}}, to a path or to None."
            )
        elif node in self._saved:
            self.problems.append(f"state {path!r} would be active twice. Map one of them to None.")
        else:
            self._saved[node] = state
            for each in node.lineage:
                self._members.setdefault(each.parent, {})[each] = None
            if state.awake:
                self._has_awake.update(node.lineage)

    def fit(self, node: Node, awake: bool, below: Node | None = None) -> Iterator[Fitted]:
        saved = self._saved.get(node)
        yield Fitted(node, awake, saved, self._requirement(node, saved, below))
        members = list(self._members.get(node, ()))
        if len(members) > 1:
            self._check_members(node, saved, members)
        if not members and node.children:
            yield from self._afresh(node, awake, skip=1)
        elif node.parallel:
            for region in node.children.values():
                yield from (self.fit if region in members else self._afresh)(region, awake)
        else:
            for under, member in zip([None, *members], members, strict=False):
                yield from self.fit(member, awake and member is members[-1], under)

    def _check_members(self, node: Node, saved: SavedState | None, members: list[Node]) -> None:
        names = ", ".join(repr(member.path) for member in members)
        changed = saved is not None and saved.kind != kind_of(node)
        if changed or (node.has_stack and self._has_awake.intersection(members[:-1])):
            how = "regions of" if node.parallel else "one stack in"
            self.problems.append(
                f"{names} were not saved as {how} {node.full_path!r}. "
                "Map all but one to None with renamed={...}."
            )
        elif node.has_stack and any(member.final for member in members[1:]):
            self.problems.append(
                f"the stack {names} has a final state above another. "
                "Map one to None with renamed={...}."
            )

    def _afresh(self, node: Node, awake: bool, skip: int = 0) -> Iterator[Fitted]:
        try:
            entered = Planner(Configuration, {}).enter(node, ())
        except DefinitionError as error:
            self.problems.append(f"{node.full_path!r} has states that the save lacks: {error}")
        else:
            yield from [Fitted(part.node, awake, None) for part, _ in entered.walk()][skip:]

    def _requirement(self, node: Node, saved: SavedState | None, below: Node | None) -> str | None:
        """The requirement that pushed `node`; if it is gone, one that would have, so it pops."""
        if saved is None or saved.pushed_by is None or below is None:
            return None
        moves = [
            (rule.key, move)
            for rule in self._chart.rules.values()
            for move in rule.moves
            if move.is_requirement and pushed_member(move) is node
        ]
        same = self._renames.key(saved.pushed_by, [key for key, _ in moves])
        others = (key for key, move in moves if move.source and below.contains(move.source))
        return same or next(others, None)


def fit_history(saved: SavedBrain, chart: Chart, renames: Renames) -> dict[str, list[str]]:
    """What still makes sense of each record. With none, a machine takes its default entry."""
    history = {}
    for old, leaves in saved.history.items():
        path = renames.path(old)
        machine = None if path is None else chart.nodes.get(path)
        if machine is not None:
            found = (_remembered(machine, renames.path(leaf), chart) for leaf in leaves)
            nodes = list(dict.fromkeys(filter(None, found)))
            if nodes and all(_can_be_awake_together(*pair) for pair in combinations(nodes, 2)):
                history[machine.path] = [node.path for node in nodes]
    return history


def _remembered(machine: Node, path: str | None, chart: Chart) -> Node | None:
    """The deepest node on the way to `path` that history can enter."""
    while path and path not in chart.nodes:
        path = path.rpartition("/")[0]
    if not path or not machine.is_above(chart.nodes[path]):
        return None
    deepest = None
    for node in chart.nodes[path].lineage[len(machine.lineage) :]:
        if node.blueprint.needs_arguments:
            break
        deepest = node
    return deepest


def _can_be_awake_together(one: Node, other: Node) -> bool:
    common = next(node for node in reversed(one.lineage) if node.contains(other))
    return common.parallel and common is not one and common is not other
