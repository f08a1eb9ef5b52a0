"""What a search can leave out: actions that can never start, and what the goal does not need."""

from collections.abc import Callable, Iterable, Set

from attrs import frozen

from aikit.tasks.plans.domain import Domain, PlanFormula
from aikit.tasks.plans.present import Present


@frozen
class SearchScope:
    """The actions and paths to search, by position, and the terms that rule out the rest."""

    actions: Set[int]
    paths: Set[int]
    ruled_out: dict[int, PlanFormula]
    hopeless: list[PlanFormula]  # terms of the goal


def relevant(
    domain: Domain, paths_of: Callable[[PlanFormula], Set[int]], is_usable: Callable[[int], bool]
) -> tuple[set[int], set[int]]:
    """Return the actions and the paths that can affect the goal, by working back from it."""
    actions: set[int] = set()
    paths: set[int] = set()
    formulas = [*domain.goal]
    for formula in formulas:
        for path in sorted(paths_of(formula) - paths):
            paths.add(path)
            for position in filter(is_usable, domain.setters[path]):
                action = domain.actions[position]
                formulas += [] if position in actions else [*action.terms, action.cost]
                formulas.append(action.sets[path])
                actions.add(position)
    return actions, paths


def pruned(domain: Domain, present: Present, out: Set[int]) -> SearchScope:
    """Work out what a search must look at. `out` has the actions that may not be used."""
    ruled_out: dict[int, PlanFormula] = {}

    def is_usable(position: int) -> bool:
        # This is asked first so that no function of an action is called that cannot start anyway.
        for term in () if position in out else domain.actions[position].terms:
            if not present.paths_of(term) and present.attempt(term.read) is False:
                ruled_out[position] = term
                return False
        return position not in out

    def false_for_good(terms: Iterable[PlanFormula], changing: Set[int]) -> list[PlanFormula]:
        fixed = (each for each in terms if changing.isdisjoint(present.paths_of(each)))
        return [each for each in fixed if present.attempt(each.read) is False]

    actions, paths = relevant(domain, present.paths_of, is_usable)
    present.read_paths(paths)
    while True:
        changing = {path for position in actions for path in domain.actions[position].sets}
        for position in actions:
            for term in false_for_good(domain.actions[position].terms, changing)[:1]:
                ruled_out[position] = term
        if actions.isdisjoint(ruled_out):
            break
        actions -= ruled_out.keys()
    actions, paths = relevant(domain, present.paths_of, actions.__contains__)
    return SearchScope(actions, paths, ruled_out, false_for_good(domain.goal, changing))
