"""How each state, machine and task can end, told from its declaration and its hooks' source."""

from collections.abc import Iterator, Sequence
from typing import Any

from attrs import frozen

from aikit.chart.build import Chart
from aikit.chart.nodes import Node, Stage
from aikit.debug.linting.hookscan import HookScanner, Order
from aikit.debug.linting.sources import UNKNOWN

Outcomes = frozenset[bool]  # True for success, and False for failure

_NONE, _SUCCESS, _FAILURE = Outcomes(), Outcomes([True]), Outcomes([False])
_BOTH = _SUCCESS | _FAILURE


@frozen
class Prospect:
    """Every run ends as `possible` allows. `evident` is the part of that which is no guess."""

    possible: Outcomes = _NONE
    evident: Outcomes = _NONE
    is_timed: bool = False  # whether time alone is sure to end it

    def adding(self, evident: Outcomes) -> "Prospect":
        """The same, with more outcomes that are evident."""
        return Prospect(self.possible | evident, self.evident | evident, self.is_timed)


class Prospects:
    """`of` has the prospect of each node as a whole, with all the steps and loops around it."""

    def __init__(self, chart: Chart, scanner: HookScanner) -> None:
        self.of: dict[Node, Prospect] = {}
        self._scanner = scanner
        limited = (node for node in chart.nodes.values() if node.limits)
        self._around_limits = {above for node in limited for above in node.lineage}
        for node in reversed(chart.nodes.values()):
            prospect = self._own(node)
            for stage in reversed(node.stages[:-1]):
                prospect = self._wrapped(stage, prospect)
            self.of[node] = prospect

    def steps_of(self, task: Node) -> Iterator[Node]:
        """The steps that a task can get to."""
        goes_on_after = {"sequence": True, "fallback": False}.get(task.kind.name)
        for step in task.children.values():
            yield step
            if goes_on_after is not None and goes_on_after not in self._as_step(step).possible:
                return

    def _as_step(self, step: Node) -> Prospect:
        """A step that cannot get its token fails, unless it refuses the entry of its sequence."""
        assert step.parent
        prospect = self.of[step]
        if step not in self._around_limits:
            return prospect
        refuses = step.parent.kind.name == "sequence" and step.position == 0
        evident = prospect.evident | (_FAILURE if step.limits and not refuses else _NONE)
        return Prospect(prospect.possible | _FAILURE, evident, prospect.is_timed)

    def _own(self, node: Node) -> Prospect:
        kind: Any = node.kind
        members = list(node.children.values())
        if node.has_stack:
            return Prospect().adding(Outcomes(not each.failing for each in members if each.final))
        if node.parallel:
            regions = [self.of[each] for each in members]
            possible, evident = [x.possible for x in regions], [x.evident for x in regions]
            return Prospect(_together(possible), _together(evident))
        if kind.name in ("sequence", "fallback"):
            steps, goes_on_after = (
                [self._as_step(each) for each in members],
                kind.name == "sequence",
            )
            return Prospect(
                _in_turn([each.possible for each in steps], goes_on_after),
                _in_turn([each.evident for each in steps], goes_on_after),
                all(each.is_timed for each in steps),
            )
        if kind.name == "choice":
            options = [self.of[each] for each in members]
            evident_ends = _NONE.union(*(each.evident for each in options))
            possible_ends = _FAILURE.union(*(each.possible for each in options))
            prospect = Prospect(possible_ends, evident_ends, all(x.is_timed for x in options))
            return prospect.adding(_FAILURE if _can_run_out(node) else _NONE)
        if kind.name == "check":
            return Prospect(_BOTH, _BOTH, is_timed=True)
        if kind.name == "call":
            told = _told_by(self._scanner.orders_from(kind.function))
            return Prospect(told.possible, told.evident, is_timed=True).adding(_SUCCESS)
        told = _told_by(self._scanner.orders_of(node.member))
        # A script also fails by a timeout or an exception, and another kind may do anything.
        return Prospect(_BOTH, told.evident) if kind.is_task else told

    def _wrapped(self, stage: Stage, inner: Prospect) -> Prospect:
        kind: Any = stage.kind
        if kind.name == "step":
            succeeds = kind.on or any(
                x is not None for x in (kind.seconds, kind.until, kind.future)
            )
            fails = any(x is not None for x in (kind.timeout, kind.fail_if, kind.future))
            ends = (_SUCCESS if succeeds else _NONE) | (_FAILURE if fails else _NONE)
            is_timed = inner.is_timed or bool(stage.timers)
            return Prospect(inner.possible | ends, inner.evident | ends, is_timed)
        goes_on_after = {"loop": _BOTH, "repeat": _SUCCESS, "retry": _FAILURE}[kind.name]
        # A round that cannot get its token counts as one that failed.
        possible = inner.possible | (_FAILURE if stage.node in self._around_limits else _NONE)
        if kind.times is not None:
            return Prospect(possible, inner.evident, inner.is_timed)
        return Prospect(possible - goes_on_after, inner.evident - goes_on_after)


def ends_from_outside(node: Node) -> bool:
    """Whether a step around the node, or the choice that it is in, can end it whatever it does."""
    kinds: list[Any] = [stage.kind for stage in node.stages[:-1] if stage.kind.name == "step"]
    is_rescored = node.parent is not None and "every" in node.parent.stages[-1].timers
    has_options = any(stage.sites or stage.timers for stage in node.stages[:-1])
    return is_rescored or has_options or any(each.on or each.future for each in kinds)


def _told_by(orders: Sequence[Order]) -> Prospect:
    ends = [
        (each.op == "succeed", each.target) for each in orders if each.op in ("succeed", "fail")
    ]
    return Prospect(Outcomes(x for x, _ in ends), Outcomes(x for x, y in ends if y is not UNKNOWN))


def _together(regions: list[Outcomes]) -> Outcomes:
    succeeds = _SUCCESS if all(True in each for each in regions) else _NONE
    return succeeds | (_FAILURE if any(False in each for each in regions) else _NONE)


def _in_turn(steps: list[Outcomes], goes_on_after: bool) -> Outcomes:
    ends = _NONE
    for step in steps:
        ends |= step - {goes_on_after}
        if goes_on_after not in step:
            return ends
    return ends | {goes_on_after}


def _can_run_out(choice: Node) -> bool:
    """Whether every option can be out at once. Two `when`s may cover all cases between them."""
    options, sites = choice.children.values(), choice.stages[-1].sites
    return len(sites) <= 1 and all(x in sites or x.cooldown or x.limits for x in options)
