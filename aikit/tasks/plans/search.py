"""The search for the cheapest series of actions, and what it says if there is none."""

from collections.abc import Callable, Iterable, Iterator
from heapq import heappop, heappush
from typing import Any

from attrs import frozen

from aikit.errors import WrongTypeError
from aikit.reflection.typecheck import is_hashable
from aikit.tasks.plans.domain import Domain, PlanFormula, Situation, Successor
from aikit.tasks.plans.present import Present
from aikit.tasks.plans.pruning import SearchScope

_EXPANDED = (0,)  # sorts before every entry, so nothing replaces it


@frozen
class Solution:
    """A series and its cost, or the reason why there is none. An empty series reaches the goal.

    A series is a string with a character for each action, whose code is the action's position.
    Strings compare as ties are broken, and are cheap to extend.
    """

    series: str = ""
    cost: int = 0
    reason: str = ""


class SeriesSearch:
    def __init__(self, domain: Domain, present: Present, scope: SearchScope, limit: int) -> None:
        self._domain, self._present, self.scope, self._limit = domain, present, scope, limit
        self._start = tuple([e if at in scope.paths else None for at, e in enumerate(present.now)])

    def cheapest(self) -> Solution:
        domain, present = self._domain, self._present
        if self.scope.hopeless:
            return Solution(
                reason=f"no plan: no action can bring about {_listed(self.scope.hopeless)}"
            )
        expanded: list[Situation] = []
        found = self._uniform_cost(self._start, domain.successors, domain.is_goal, expanded)
        if isinstance(found, Solution):
            return found
        never_held = [
            term
            for term in domain.goal
            if not any(present.attempt(term.read, each) is True for each in expanded)
        ]
        within = f" within the limit of {self._limit:,} situations" * found
        wanted = _listed(never_held or domain.goal)
        together = " at once" * (not never_held and len(domain.goal) > 1)
        return Solution(reason=f"no plan{within}: no series brings about {wanted}{together}")

    def cheapest_with(self, position: int) -> Solution | None:
        """Return the cheapest series that includes this action, or None if none is found."""
        domain, wanted = self._domain, chr(position)

        # A situation gets one more value, which says whether the action has been taken.
        def successors(situation: Situation, *rest: Any) -> list[Successor]:
            found = (
                [] if domain.is_goal(situation, rest[0]) else domain.successors(situation, *rest)
            )
            return [(a, cost, (*e[:-1], e[-1] or a == wanted)) for a, cost, e in found]

        def is_goal(situation: Situation, present: Present) -> bool:
            return bool(situation[-1] and domain.is_goal(situation, present))

        found = self._uniform_cost((*self._start, False), successors, is_goal, [])
        return found if isinstance(found, Solution) else None

    def remainders(self, answer: Solution) -> Iterator[tuple[Situation, Solution]]:
        """Yield each situation on the way to the goal, with the rest of the series from there."""
        situation, left = self._present.now, answer.cost
        for taken, action in enumerate(answer.series[:-1], 1):
            [(_, cost, situation)] = self._domain.successors(
                situation, self._present, {ord(action)}, self.scope.paths
            )
            left -= cost
            yield situation, Solution(answer.series[taken:], left)

    # This is Dijkstra's algorithm on the order (cost, series). Every cost is above 0, so of two
    # equally dear series neither is the start of the other, and the one that sorts first still does
    # when both are extended. So a situation need only remember its best entry.
    def _uniform_cost(
        self,
        start: Situation,
        successors: Callable[..., list[Successor]],
        is_goal: Callable[[Situation, Present], object],
        expanded: list[Situation],
    ) -> Solution | bool:
        """Return a solution, or else whether the limit stopped the search. It fills `expanded`."""
        present, actions, paths = self._present, self.scope.actions, self.scope.paths
        self._check_hashable(start)
        frontier = [(0, "", start)]
        best: dict[Situation, tuple[Any, ...]] = {start: frontier[0]}
        while frontier:
            spent, series, situation = entry = heappop(frontier)
            if best[situation] is not entry:
                continue
            if is_goal(situation, present):
                return Solution(series, spent)
            if len(expanded) == self._limit:
                return True
            best[situation] = _EXPANDED
            expanded.append(situation)
            for action, cost, after in successors(situation, present, actions, paths):
                try:
                    known = best.get(after)
                except TypeError:
                    self._check_hashable(after)
                    raise
                if known is not _EXPANDED:
                    entry = (spent + cost, series + action, after)
                    if known is None or entry < known:
                        best[after] = entry
                        heappush(frontier, entry)
        return False

    def _check_hashable(self, situation: Situation) -> None:
        for path, value in zip(self._domain.paths, situation, strict=False):
            if not is_hashable(value):
                raise WrongTypeError(
                    f"a plan predicts `{path}`, and its value {value!r} cannot be hashed. Use a "
                    "tuple, a frozenset or a frozen class, or predict a property that gives one."
                )


def _listed(terms: Iterable[PlanFormula]) -> str:
    return " and ".join(f"`{each.declared}`" for each in terms)
