"""A local search, which changes one choice at a time to bring a context nearer to a goal."""

from collections.abc import Iterator
from math import inf, nextafter
from random import Random
from typing import Any

from attrs import frozen

from aikit.testing.searching.goals import Gauge, Goal, TermReading, distance, in_the_way
from aikit.testing.searching.trials import Trials
from aikit.testing.spaces.shapes import FARTHEST, Choices, ScalarLeaf, Slot
from aikit.testing.spaces.space import Space

_TRIES_PER_CHOICE = 8
_COMPARISONS_PER_CHOICE = 3
_SECANT_STEPS = 12
_IDLE_ROUNDS = 2


class _StopClimbError(Exception):
    """Ends a climb, because a fault has been found or the budget is spent."""


@frozen(eq=False)
class _Point:
    choices: Choices
    readings: dict[int, TermReading]
    distance: float


class Climber:
    """A hill climb, which tries each field's likely values and solves for comparisons' edges."""

    def __init__(self, space: Space, gauge: Gauge, trials: Trials) -> None:
        self._space, self._gauge, self._trials = space, gauge, trials
        self._dice = Random(0)
        self._goal: Goal = ()
        self._budget = 0

    def climb(self, start: Choices, goal: Goal, budget: int, *, only_numbers: bool = False) -> int:
        """Climb from `start` towards `goal`, in at most `budget` contexts. Return the budget left.

        It stops at the goal, at a fault, or where no single change helps. With `only_numbers` it
        only solves for numbers, which repairs an example that rounding has spoilt.
        """
        self._goal, self._budget = goal, budget
        try:
            best, idle = self._visit(start), 0
            while best and best.distance and idle < (1 if only_numbers else _IDLE_ROUNDS):
                before = best.distance
                for slot in self._dice.sample(list(best.choices), len(best.choices)):
                    if slot in best.choices and best.distance:
                        best = self._improve(best, slot, only_numbers)
                idle = 0 if best.distance < before * 0.9 else idle + 1
        except _StopClimbError:
            pass
        return self._budget

    def _improve(self, best: _Point, slot: Slot, only_numbers: bool) -> _Point:
        leaf = slot[0]
        if not only_numbers:
            likely = leaf.likely()
            for value in self._dice.sample(likely, min(len(likely), _TRIES_PER_CHOICE)):
                point = self._visit(best.choices | {slot: value})
                # A step that is no worse is taken too, or the climb could not cross level ground.
                if point and point.distance <= best.distance:
                    best = point
        if not isinstance(leaf, ScalarLeaf) or leaf.kind is str:
            return best
        if best.distance and best.choices[slot] not in leaf.unusual:
            for point in self._solutions(best, slot, leaf.kind):
                if point.distance < best.distance:
                    best = point
        return best

    def _solutions(self, start: _Point, slot: Slot, kind: type) -> Iterator[_Point]:
        """Yield the points tried in solving for where this number flips a comparison."""
        probe = self._visit(start.choices | {slot: start.choices[slot] + 1})
        probe = probe or self._visit(start.choices | {slot: start.choices[slot] - 1})
        if probe is None:
            return
        yield probe
        terms = in_the_way(self._goal, start.readings)
        moved = [x for x in terms if probe.readings[x].gap not in (None, start.readings[x].gap)]
        for term in moved[:_COMPARISONS_PER_CHOICE]:
            points = [start, probe, *self._secant(probe, start, slot, term, kind)]
            yield from points[2:]
            nearest = min(points, key=lambda point: abs(point.readings[term].gap or 0))
            for value in _beside(nearest.choices[slot]):
                if point := self._visit(start.choices | {slot: value}):
                    yield point

    def _secant(
        self, older: _Point, newer: _Point, slot: Slot, term: int, kind: type
    ) -> Iterator[_Point]:
        for _ in range(_SECANT_STEPS):
            x0, x1 = older.choices[slot], newer.choices[slot]
            y0, y1 = older.readings[term].gap, newer.readings[term].gap
            if y0 is None or not y1 or y0 == y1:
                return
            root = x1 - y1 * (x1 - x0) / (y1 - y0)
            if not abs(root) < FARTHEST or (root := round(root) if kind is int else root) == x1:
                return
            point = self._visit(newer.choices | {slot: root})
            if point is None or point.readings[term].gap is None:
                return
            yield point
            older, newer = newer, point

    def _visit(self, choices: Choices) -> _Point | None:
        if self._budget <= 0:
            raise _StopClimbError
        self._budget -= 1
        sample = self._space.build(choices)
        if sample is None:
            return None
        readings = self._gauge.read(sample.ctx)
        point = _Point(sample.choices, readings, distance(self._goal, readings))
        if not point.distance and self._trials.shows_fault(sample):
            raise _StopClimbError
        return point


def _beside(number: Any) -> list[Any]:
    """List the neighbours of a number: for a float, the adjacent floats and some further off."""
    if isinstance(number, int):
        return [number - 1, number + 1]
    steps = [way * size for size in (1e-9 * max(abs(number), 1), 0.01) for way in (-1, 1)]
    return [nextafter(number, -inf), nextafter(number, inf), *(number + step for step in steps)]
