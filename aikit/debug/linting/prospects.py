"""How each state, machine and task can end, told from its declaration and its hooks' source."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from attrs import evolve

from aikit.chart.build import Chart
from aikit.chart.nodes import Move, Node, Stage
from aikit.chart.prospects import FAILURE, NEVER, SUCCESS, Outcomes, Prospect
from aikit.chart.routes import needs_tokens
from aikit.debug.linting.hookscan import HookScanner, Order
from aikit.debug.linting.sources import UNKNOWN
from aikit.engine.tooling import form_of


class Prospects:
    """Works out how each node can end. `of` has the result, with all the node's wrappers.

    Each form of task works out its own, with this as its `Outlook`.
    """

    def __init__(self, chart: Chart, scanner: HookScanner) -> None:
        self.of: dict[Node, Prospect] = {}
        self._of_stage: dict[Stage, Prospect] = {}
        self._scanner = scanner
        limited = (node for node in chart.nodes.values() if node.limits)
        self._around_limits = {above for node in limited for above in node.lineage}
        for node in reversed(chart.nodes.values()):
            for stage in reversed(node.stages):
                is_task = stage.kind.is_task
                prospect = form_of(stage).prospect(stage, self) if is_task else self._plain(node)
                self._of_stage[stage] = self.of[node] = prospect
            if any(map(self._may_fail_its_goal, node.moves)):
                # A `via` fails its goal only where a rule handles that, so the failure is not
                # evident.
                self.of[node] = evolve(prospect, possible=prospect.possible | FAILURE)

    def steps_of(self, task: Node) -> Iterator[Node]:
        """Yield the steps that a task can get to."""
        needed = form_of(task.stages[-1]).needed_to_go_on()
        for step in task.children.values():
            yield step
            if needed is not None and needed not in self.of_step(step).possible:
                return

    def inside(self, stage: Stage) -> Prospect:
        return self._of_stage[stage.inner]

    def of_member(self, node: Node) -> Prospect:
        return self.of[node]

    def of_step(self, node: Node) -> Prospect:
        """Return how a step can end. Lacking its token, it fails, or refuses its task's entry."""
        assert node.parent
        prospect = self.of[node]
        if not self.may_lack_token(node):
            return prospect
        lacking = Prospect(FAILURE, FAILURE if node.limits else NEVER)
        for stage in reversed(node.stages[:-1]):
            lacking = lacking.mapped(form_of(stage).succeeds_after)
        refuses = node in node.parent.first_members and needs_tokens(node)
        evident = prospect.evident | (NEVER if refuses else lacking.evident)
        return Prospect(prospect.possible | lacking.possible, evident, prospect.is_timed)

    def may_lack_token(self, node: Node) -> bool:
        return node in self._around_limits

    def of_function(self, function: Callable[..., Any]) -> Prospect:
        return _told_by(self._scanner.orders_from(function))

    def of_hooks(self, node: Node) -> Prospect:
        return _told_by(self._scanner.orders_of(node.member))

    def _may_fail_its_goal(self, move: Move) -> bool:
        """Whether the move pushes a `via` that can fail. One not yet analysed is assumed to."""
        if not (move.is_requirement and move.targets):
            return False
        via = self.of.get(move.first_entered)
        return via is None or False in via.possible

    def _plain(self, node: Node) -> Prospect:
        members = list(node.children.values())
        if node.has_stack:
            return Prospect().adding(Outcomes(not each.failing for each in members if each.final))
        if node.parallel:
            regions = [self.of[each] for each in members]
            possible, evident = [x.possible for x in regions], [x.evident for x in regions]
            return Prospect(_together(possible), _together(evident))
        return self.of_hooks(node)


def ends_from_outside(node: Node) -> bool:
    """Whether a step around the node, or the task that it is in, can end it whatever it does."""
    around = [*node.stages[:-1], *filter(None, [node.stages[0].outer])]
    return any(form_of(stage).can_cut_short() for stage in around)


def _told_by(orders: Sequence[Order]) -> Prospect:
    """Turn commands into a prospect. A state that acts can fail, as the game may refuse it."""
    ending = (each for each in orders if each.op in ("succeed", "fail", "act"))
    ends = [(each.op == "succeed", each.target) for each in ending]
    return Prospect(Outcomes(x for x, _ in ends), Outcomes(x for x, y in ends if y is not UNKNOWN))


def _together(regions: list[Outcomes]) -> Outcomes:
    succeeds = SUCCESS if all(True in each for each in regions) else NEVER
    return succeeds | (FAILURE if any(False in each for each in regions) else NEVER)
