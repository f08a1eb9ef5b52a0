"""Dividing work among agents: who takes which slot."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from math import inf, lcm
from numbers import Rational
from typing import Any, TypeVar

from aikit.errors import DefinitionError, WrongTypeError
from aikit.reflection.signatures import check_takes
from aikit.reflection.typecheck import is_hashable, misfit
from aikit.states import label

A = TypeVar("A", bound=Hashable)
S = TypeVar("S", bound=Hashable)


def assign(
    agents: Iterable[A],
    slots: Iterable[S],
    score: Callable[[A, S], float | None],
    *,
    held: Mapping[A, S] | None = None,
    margin: float = 0,
) -> dict[A, S]:
    """Give slots to agents: as many pairs as can be made, and of those ways the best in total.

    Agents and slots are hashable; list a slot twice to have two of it. `score(agent, slot)` is
    asked once for each pair. It gives a finite number, which may be negative, or None to bar the
    pair. A pair that is in `held` scores `margin` more, so that agents do not swap for a trifle.
    The result is in the order of `agents`, and leaves out those that have no slot.

    >>> places = {"ana": 0, "bo": 6, "door": 5, "window": 9}
    >>> assign(["ana", "bo"], ["door", "window"], lambda a, s: -abs(places[a] - places[s]) ** 2)
    {'ana': 'door', 'bo': 'window'}

    Raises `DefinitionError` for an agent that is listed twice, or a score that is no such number.
    """
    team, posts = _listed(agents, "agents"), _listed(slots, "slots")
    for agent in (agent for agent, count in Counter(team).items() if count > 1):
        raise DefinitionError(f"assign: the agent {label(agent)} is listed twice. List it once.")
    check_takes(score, "assign: score", ("agent", "slot"))
    if not isinstance(held, Mapping | None):
        raise WrongTypeError(
            f"assign: held is {misfit(held, Mapping)}. Give a dict of agent to slot."
        )
    if (bonus := _as_ratio(margin)) is None or bonus[0] < 0:
        raise DefinitionError(f"assign: margin is {margin!r}. Give a finite number, 0 or more.")

    def asked(agent: A, slot: S) -> tuple[int, int] | None:
        if (given := score(agent, slot)) is None:
            return None
        if (ratio := _as_ratio(given)) is None:
            raise DefinitionError(
                f"assign: the score of {label(agent)} for {label(slot)} is {given!r}. "
                "Give a finite number, or None to bar the pair."
            )
        return ratio

    rows = [{slot: asked(agent, slot) for slot in dict.fromkeys(posts)} for agent in team]
    # Scores are made whole numbers, so that no small one is lost to rounding beside a large one.
    unit = lcm(bonus[1], *{ratio[1] for row in rows for ratio in row.values() if ratio})
    scores = []
    for agent, row in zip(team, rows, strict=True):
        whole = {slot: ratio[0] * (unit // ratio[1]) for slot, ratio in row.items() if ratio}
        if held and agent in held and held[agent] in whole:
            whole[held[agent]] += bonus[0] * (unit // bonus[1])
        scores.append([whole.get(slot) for slot in posts])
    return {team[row]: posts[column] for row, column in sorted(_best_pairs(scores))}


def _listed(items: Iterable[A], what: str) -> list[A]:
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise WrongTypeError(f"assign: {what} is {items!r}. Give a list.")
    listed = list(items)
    for item in listed:
        if not is_hashable(item):
            raise WrongTypeError(
                f"assign: {misfit(item, object)} among the {what} cannot be hashed. Give a name, "
                "a brain, a tuple or a frozen object."
            )
    return listed


def _as_ratio(number: Any) -> tuple[int, int] | None:
    """The numerator and denominator of a finite number of any type; None for anything else."""
    if type(number) is not float and isinstance(number, Rational):
        return int(number.numerator), int(number.denominator)
    try:
        return None if isinstance(number, str | bytes) else float(number).as_integer_ratio()
    except (TypeError, ValueError, OverflowError):
        return None


def _best_pairs(scores: list[list[int | None]]) -> list[tuple[int, int]]:
    """Return the (row, column) pairs of the largest matching that has the highest total."""
    allowed = [score for row in scores for score in row if score is not None]
    if not allowed:
        return []
    # A barred pair costs more than all allowed ones together, so the fewest possible are chosen.
    top = max(allowed)
    barred = (top - min(allowed)) * len(scores) + 1
    costs = [[barred if score is None else top - score for score in row] for row in scores]
    if len(costs) <= len(costs[0]):
        pairs = _cheapest_pairs(costs)
    else:
        pairs = [
            (row, column) for column, row in _cheapest_pairs([*map(list, zip(*costs, strict=True))])
        ]
    return [(row, column) for row, column in pairs if scores[row][column] is not None]


# The Hungarian method, by shortest augmenting paths. Rows are placed one at a time. Each row and
# each column has a price, such that a pair's cost less its two prices is never negative, and is 0
# for the pairs that are chosen. So Dijkstra's search finds the cheapest way to seat the new row,
# moving other rows along until one reaches a free column. It takes rows * rows * columns steps.
def _cheapest_pairs(costs: list[list[int]]) -> list[tuple[int, int]]:
    """Give each row its own column, at the least total cost. There must be enough columns."""
    width = len(costs[0])
    row_price, column_price = [0] * len(costs), [0] * width
    row_in: dict[int, int] = {}
    column_of: dict[int, int] = {}
    for new in range(len(costs)):
        distance: dict[int, Any] = dict.fromkeys(range(width), inf)  # of the columns not reached
        reached: dict[int, int] = {}
        came_from: dict[int, int] = {}
        row, so_far = new, 0
        while True:
            offset = so_far - row_price[row]
            for column, known in distance.items():
                if (through := offset + costs[row][column] - column_price[column]) < known:
                    distance[column], came_from[column] = through, row
            # Among equals a free column ends the search soonest.
            so_far = min(distance.values())
            nearest = [column for column, known in distance.items() if known == so_far]
            end = next((column for column in nearest if column not in row_in), nearest[0])
            if end not in row_in:
                break
            reached[end], row = distance.pop(end), row_in[end]
        row_price[new] += so_far
        for column, known in reached.items():
            row_price[row_in[column]] += so_far - known
            column_price[column] -= so_far - known
        free: int | None = end
        while free is not None:
            row = row_in[free] = came_from[free]
            column_of[row], free = free, column_of.get(row)
    return list(column_of.items())
