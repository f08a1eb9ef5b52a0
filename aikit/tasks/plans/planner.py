"""One plan's planner, with the cache that all its agents share."""

from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from operator import attrgetter
from typing import Any

from aikit.conditions.tree import Expr
from aikit.reflection.immutability import is_immutable
from aikit.reflection.typecheck import is_hashable
from aikit.tasks.plans.domain import ActionTerms, Domain, PlanFormula, Situation
from aikit.tasks.plans.present import Present
from aikit.tasks.plans.pruning import pruned, relevant
from aikit.tasks.plans.search import SeriesSearch, Solution

CACHE_SIZE = 4096
_MAX_REMAINDERS = 256  # so that one long series cannot push all else out of the cache


class CachingPlanner:
    """Finds the cheapest series for one plan, and caches the answers.

    The cache's key is all that an answer depends on: the situation, the actions that are out, and
    the formulas' inputs. Making the key does all the reading that a search would, so the game's
    functions are called alike whether or not the cache has the answer.
    """

    def __init__(self, goal: Expr[Any], actions: Sequence[ActionTerms], limit: int) -> None:
        self._declared, self._limit = (goal, actions, limit), limit
        self._cache: OrderedDict[object, Solution] = OrderedDict()
        domain = self.domain = Domain(goal, actions)
        # These are what matters for as long as no function turns out to read a predicted path.
        positions, self._paths = relevant(domain, attrgetter("paths"), lambda position: True)
        self._read_paths = domain.path_reader(self._paths)
        self._goal_inputs = [each for term in domain.goal for each in term.inputs]
        # For each action that has inputs: its formulas, and whether each can rule it out alone.
        self._action_inputs: list[tuple[int, list[tuple[PlanFormula, bool]]]] = []
        for position in sorted(positions):
            action = domain.actions[position]
            formulas = [each for each in action.formulas(self._paths) if each.inputs]
            if formulas:
                marked = [(each, each in action.terms and not each.paths) for each in formulas]
                self._action_inputs.append((position, marked))

    def __reduce__(self) -> tuple[Any, ...]:
        return CachingPlanner, self._declared

    def look_at(self, ctx: object) -> Present:
        return Present(self.domain, ctx, self._paths, self._read_paths)

    def is_at_goal(self, present: Present) -> bool:
        return bool(self.domain.is_goal(present.now, present))

    def answer(self, present: Present, out: frozenset[int]) -> Solution:
        """Return the cheapest series without the actions at the positions in `out`."""
        inputs = self._inputs(present, out)
        if inputs is None:
            return self.search(present, out).cheapest()
        try:
            return self._cache[_key(present.now, out, inputs)]
        except (KeyError, TypeError):
            pass
        search = self.search(present, out)
        answer = search.cheapest()
        # What can change inside, as a list or a game's object can, may give another answer later.
        if self.domain.is_cacheable and _can_be_key((present.now, inputs)):
            known = [(present.now, answer), *islice(search.remainders(answer), _MAX_REMAINDERS)]
            self._cache.update((_key(situation, out, inputs), rest) for situation, rest in known)
            with suppress(KeyError):  # Another thread may be making room too.
                while len(self._cache) > CACHE_SIZE:
                    self._cache.popitem(last=False)
        return answer

    def search(self, present: Present, out: frozenset[int]) -> SeriesSearch:
        scope = pruned(self.domain, present, out)
        return SeriesSearch(self.domain, present, scope, self._limit)

    def _inputs(self, present: Present, out: frozenset[int]) -> tuple[object, ...] | None:
        """Read the inputs for the cache's key. Return None if a function reads a predicted path."""
        values = [present.attempt(each.read) for each in self._goal_inputs]
        for position, formulas in self._action_inputs:
            for formula, is_decisive in () if position in out else formulas:
                values += [present.attempt(each.read) for each in formula.inputs]
                if is_decisive and values[-1] is False:
                    break
        return None if present.varying else tuple(values)


def _key(situation: Situation, out: frozenset[int], inputs: tuple[object, ...]) -> object:
    # Equal values of two types may act differently: NumPy's `True + True` is not 2.
    return situation, out, inputs, *map(type, situation + inputs)


def _can_be_key(key: object) -> bool:
    return is_immutable(key, {}) and is_hashable(key)
