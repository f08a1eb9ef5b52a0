"""Where a running brain will be in a new version of its machine. No hook runs here."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from attrs import Factory, define

from aikit.chart.build import Chart
from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node, Rule, Target
from aikit.chart.routes import Planner
from aikit.chart.rules import pushed_member
from aikit.engine.checks import pools_of
from aikit.engine.core import Core, blame
from aikit.errors import DefinitionError
from aikit.files.tuning import same_state
from aikit.tokens import Tokens


@define(eq=False)
class Place:
    """A node of the new chart that will be active."""

    node: Node
    pools: list[Tokens]
    old: Node | None = None  # the node that it continues, with its clock
    enters: bool = True  # if it continues, this means that its global state is another
    instance: Any = None  # if it enters
    pushed_by: Rule | None = None
    members: list[Place] = Factory(list)

    def walk(self, awake: bool = True) -> Iterator[tuple[Place, bool]]:
        """Every place, outermost and bottom first, with whether it is awake."""
        yield self, awake
        for member in self.members:
            yield from member.walk(awake and (self.node.parallel or member is self.members[-1]))


def kind_of(node: Node) -> tuple[bool, bool]:
    return node.has_stack, node.parallel


class Placer:
    """Each method gives None for what cannot be active. Users' exceptions go to `errors`."""

    def __init__(self, brain: Core, chart: Chart, errors: list[BaseException]) -> None:
        self._brain, self._chart, self._errors = brain, chart, errors
        held = brain._memory.tokens.values() if brain._memory else ()
        self._held = Counter(pool for pools in held for pool in pools)
        self._claimed: list[Tokens] = []

    def root(self) -> Place | None:
        return self._carry(self._brain._config, self._chart.root)

    def _carry(self, part: Configuration, node: Node) -> Place | None:
        old = part.node
        unchanged = same_state(old.blueprint, node.blueprint)
        if kind_of(old) != kind_of(node) or not (unchanged or node.children):
            return self._enter(node)
        mark = len(self._claimed)
        place = self._place(node, None, enters=not unchanged)
        if place is None:
            return None
        place.old = old
        if node.parallel:
            regions = {region.node.name: region for region in part.members}
            members = [
                self._carry(regions[name], child) if name in regions else self._enter(child)
                for name, child in node.children.items()
            ]
        else:
            members = [*self._stack(part, node)] or ([self._first(node)] if node.children else [])
        return self._filled(place, members, mark)

    def _stack(self, machine: Configuration, node: Node) -> list[Place]:
        left = [part for part in machine.members if part.node.name in node.children]
        # Nothing lies below a final member.
        finals = [at for at, part in enumerate(left) if node.children[part.node.name].final]
        stack: list[Place] = []
        for part in left[finals[-1] if finals else 0 :]:
            member = node.children[part.node.name]
            requirement = None
            if part.pushed_by is not None:
                requirement = self._requirement(part.pushed_by, member, stack)
                if requirement is None:
                    continue  # nothing would ever pop it
            if place := self._carry(part, member):
                place.pushed_by = requirement
                stack.append(place)
        return stack

    def _requirement(self, old: Rule, via: Node, below: list[Place]) -> Rule | None:
        """The new chart's requirement that would have pushed `via` on this stack."""
        goals = [place.node for place, awake in below[-1].walk() if awake] if below else []
        moves = [move for goal in goals for move in goal.moves if move.is_requirement]
        rules = [move.rule for move in moves if move.rule and pushed_member(move) is via]
        return min(rules, key=lambda rule: rule.key != old.key, default=None)

    def _first(self, machine: Node) -> Place | None:
        """The initial member; if that cannot be entered, the first other that is not final."""
        towards = [target for target in machine.initial if target.node is not machine]
        targets = towards or [each for target in machine.initial for each in target.default]
        children = list(machine.children.values())
        initial = machine.child_towards(targets[0].node) if targets else children[0]
        others = (self._enter(each) for each in children if each is not initial and not each.final)
        return self._enter(initial, targets) or next(filter(None, others), None)

    def _enter(self, node: Node, targets: list[Target] | None = None) -> Place | None:
        planner = Planner(Configuration, {})
        try:
            entered = planner.enter(node, targets or ())
        except DefinitionError:
            return None  # it needs arguments
        return self._entered(entered, dict(planner.route.entered))

    def _entered(self, part: Configuration, targets: dict[Node, Target | None]) -> Place | None:
        mark = len(self._claimed)
        place = self._place(part.node, targets[part.node], enters=True)
        return place and self._filled(
            place, [self._entered(m, targets) for m in part.members], mark
        )

    def _filled(self, place: Place, members: list[Place | None], mark: int) -> Place | None:
        place.members = [member for member in members if member]
        if len(place.members) == len(members):
            return place
        del self._claimed[mark:]
        return None

    def _place(self, node: Node, target: Target | None, *, enters: bool) -> Place | None:
        try:
            place = Place(node, pools_of(self._brain, node), enters=enters)
        except Exception as error:
            self._errors.append(error)
            return None
        for pool, count in Counter(place.pools).items():
            spare = max(pool.free - pool._promised, 0) + self._held[pool]
            if self._claimed.count(pool) + count > spare:
                return None
        make = target.make if target and target.given else node.blueprint.make
        if enters and node.blueprint.holds_data and make:
            try:
                place.instance = make()
            except Exception as error:
                blame(error, self._brain, node, "its constructor")
                self._errors.append(error)
                return None
        self._claimed += place.pools
        return place
