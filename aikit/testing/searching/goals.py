"""The goals of a search, and the distance of a context from one."""

from collections.abc import Iterable, Sequence
from math import isfinite
from numbers import Real
from typing import Any, TypeAlias

from attrs import frozen

from aikit.conditions.timed import NeedsBrain
from aikit.conditions.tree import Constant, Expr, Junction, Not, parts_of, walk
from aikit.conditions.values import OPERATORS, Compare, Value

# Conditions, each with the outcome that is wanted of it: True, False, or None for "it raises".
Goal: TypeAlias = Sequence[tuple[Expr[Any], bool | None]]

GAVE_UP = "the solver could not settle it within its effort"
# The distance of a strict comparison whose two sides are equal.
_TINY_DISTANCE = 1e-200


@frozen
class Suspects:
    """The goals of which any faulty context must meet one, unless `doubt` says why it need not."""

    goals: Sequence[Goal]
    doubt: str | None = None


@frozen
class TermReading:
    """One term's result. `gap` is its left side minus its right, if it compares numbers."""

    holds: bool | None  # None if it raised
    gap: float | None = None


class Gauge:
    """Evaluates every term of some conditions, with no short circuit, and records the results."""

    def __init__(self, conditions: Iterable[Expr[Any]]) -> None:
        nodes = (node for cond in conditions for node in walk(cond))
        self.terms = {
            id(node): node
            for node in nodes
            if not parts_of(node) and not isinstance(node, Constant | NeedsBrain)
        }
        self._seen: set[tuple[int, bool | None]] = set()

    def read(self, ctx: object) -> dict[int, TermReading]:
        """Evaluate every term in `ctx`, and return the readings by the terms' ids."""
        readings = {key: _reading(term, ctx) for key, term in self.terms.items()}
        self._seen.update((key, reading.holds) for key, reading in readings.items())
        return readings

    def has_seen(self, term: Expr[Any], outcome: bool) -> bool:
        """Whether the term has had this outcome in any context so far."""
        return (id(term), outcome) in self._seen


def distance(goal: Goal, readings: dict[int, TermReading]) -> float:
    """Return 0 if the goal is met, and more as terms are wrong or far from their thresholds.

    The first condition counts double. Else a goal such as "a holds, and a slightly different b does
    not" would be as near with one term of `a` wrong as with none.
    """
    parts = [_distance(cond, bool(outcome), readings) for cond, outcome in goal]
    return sum(parts) + sum(parts[:1])


def in_the_way(goal: Goal, readings: dict[int, TermReading]) -> list[int]:
    """List the ids of the numeric comparisons that keep a context from the goal, nearest first."""
    found: dict[int, float] = {}

    def visit(cond: Expr[Any], wanted: bool) -> None:
        if not (away := _distance(cond, wanted, readings)):
            return
        if isinstance(cond, Junction | Not):
            for part in parts_of(cond):
                visit(part, wanted != isinstance(cond, Not))
        elif id(cond) in readings and readings[id(cond)].gap is not None:
            found[id(cond)] = away

    for cond, outcome in goal:
        visit(cond, bool(outcome))
    return sorted(found, key=found.__getitem__)


def _distance(cond: Expr[Any], wanted: bool, readings: dict[int, TermReading]) -> float:
    if (reading := readings.get(id(cond))) is not None:
        if reading.holds is wanted:
            return 0.0
        return (
            1.0
            if reading.gap is None
            else max(abs(reading.gap) / (abs(reading.gap) + 1), _TINY_DISTANCE)
        )
    if isinstance(cond, Not):
        return _distance(cond.term, not wanted, readings)
    if isinstance(cond, Junction):
        parts = [_distance(term, wanted, readings) for term in cond.terms]
        return min(parts) if wanted is cond.decisive else sum(parts)
    return float(not isinstance(cond, Constant) or cond.holds is not wanted)


def _reading(term: Any, ctx: object) -> TermReading:
    try:
        if not isinstance(term, Compare):
            return TermReading(bool(term.evaluate(ctx)))
        left = term.left(ctx)
        right = term.right(ctx) if isinstance(term.right, Value) else term.right
        holds = bool(OPERATORS[term.symbol](left, right))
    except Exception:
        return TermReading(None)  # A short circuit may keep a real evaluation from getting here.
    return TermReading(holds, _gap(left, right))


def _gap(left: Any, right: Any) -> float | None:
    if not all(type(each) in (int, float) or isinstance(each, Real) for each in (left, right)):
        return None
    try:
        gap = float(left) - float(right)
    except OverflowError:
        return None
    return gap if isfinite(gap) else None
