"""A pick in words, for `why_not` and the recorder."""

from collections.abc import Mapping, Set
from itertools import groupby

from attrs import frozen

from aikit.chart.nodes import Node
from aikit.engine.trace import Appraisal, Picked, Shortage
from aikit.tasks.plans.domain import COST_UNIT
from aikit.tasks.plans.planner import CachingPlanner
from aikit.tasks.plans.present import Present
from aikit.tasks.plans.search import SeriesSearch, Solution

_PLACES_SHOWN, _RUNS_SHOWN = 5, 20


@frozen
class PlanPick:
    """The result of one pick. Actions are identified by their positions."""

    present: Present
    answer: Solution
    failed: Set[int] = frozenset()
    shortages: Mapping[int, Shortage] = {}


def account_of(
    planner: CachingPlanner,
    plan: Node,
    pick: PlanPick,
    chosen: Node | None,
    *,
    searches: bool = False,
) -> Picked:
    """Describe a pick. With `searches`, also find the cost of a series with each other action.

    Without, it calls none of the game's functions, so a recorder changes nothing.
    """
    actions, answer = [*plan.children.values()], pick.answer
    if not (answer.series or answer.reason):
        unneeded = [Appraisal(e, "unneeded", text="is not needed") for e in actions]
        return Picked(plan, tuple(unneeded), None, "its goal holds", (), 0.0)
    search = planner.search(pick.present, frozenset({*pick.failed, *pick.shortages}))
    found = tuple([_appraisal(planner, pick, search, each, searches) for each in actions])
    if answer.reason:
        return Picked(plan, found, None, answer.reason)
    series = tuple([actions[ord(each)] for each in answer.series])
    summary = f"its plan is {_series_text(plan, answer)}"
    return Picked(plan, found, chosen, summary, series, answer.cost / COST_UNIT)


def _appraisal(
    planner: CachingPlanner, pick: PlanPick, search: SeriesSearch, node: Node, searches: bool
) -> Appraisal:
    position, answer, scope = node.position, pick.answer, search.scope
    if places := [at for at, each in enumerate(answer.series, 1) if ord(each) == position]:
        return Appraisal(node, "", text=f"is {_places_text(places)} of {len(answer.series)}")
    if position in pick.failed:
        return Appraisal(node, "failed", text="has failed, and is out until the plan ends")
    if position in pick.shortages:
        return Appraisal(node, "tokens", detail=pick.shortages[position], text="might be used")
    if position in scope.ruled_out:
        term = scope.ruled_out[position].declared
        return Appraisal(node, "when", text=f"needs `{term}`, which no action can bring about")
    if position not in scope.actions:
        return Appraisal(node, "unneeded", text="sets nothing that can bear on the goal")
    terms = planner.domain.actions[position].terms
    unmet = next((e for e in terms if pick.present.attempt(e.read) is not True), None)
    start = "could start now" if unmet is None else f"needs `{unmet.declared}` first"
    if answer.reason:
        return Appraisal(node, "unneeded", text=f"{start}, but there is no plan")
    if not searches:
        return Appraisal(node, "unneeded", text=f"{start}, but no series with it is cheaper")
    other = search.cheapest_with(position)
    if other is None:
        return Appraisal(node, "unneeded", text=f"{start}, but no series with it was found")
    assert node.parent is not None
    tie = ", and ties go to what is declared first" * (other.cost == answer.cost)
    best = f"the best series with it is {_series_text(node.parent, other)}{tie}"
    return Appraisal(node, "unneeded", text=f"{start}, but {best}")


def _places_text(places: list[int]) -> str:
    return f"step{'s' * (len(places) > 1)} {_listed([*map(str, places)], _PLACES_SHOWN)}"


def _listed(items: list[str], most: int) -> str:
    return ", ".join([*items[:most], *["..."] * (len(items) > most)])


def _series_text(plan: Node, answer: Solution) -> str:
    """Describe a series, as in "fetch axe, chop x2, at a cost of 10"."""
    names = [each.name for each in plan.children.values()]
    runs = [(names[ord(action)], len([*run])) for action, run in groupby(answer.series)]
    listed = _listed([name + f" x{count}" * (count > 1) for name, count in runs], _RUNS_SHOWN)
    return f"{listed}, at a cost of {answer.cost / COST_UNIT:.6g}"
