"""Reasoning about conditions without a context: which implies which, and where two overlap."""

from __future__ import annotations

from collections.abc import Callable
from math import ceil, floor, inf, isfinite
from numbers import Real
from typing import Any

from attrs import frozen

from aikit.conditions.paths import check_path
from aikit.conditions.timed import After, Done, Latch, NeedsBrain
from aikit.conditions.tree import And, Expr, Not, Or, always, never, walk
from aikit.conditions.values import Compare, PathValue, Value

_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
# Proofs take time with the product of two conditions' sizes, so past this none is tried.
_MAX_PAIRS = 2500


@frozen
class Span:
    """An interval of the numbers that `value` may have.

    Each end is a pair, so that ends compare as tuples: the number, and then 0 if that is included,
    1 for an open low end, or -1 for an open high end.
    """

    value: Value[Any, Any]
    low: tuple[float, int] = (-inf, 1)
    high: tuple[float, int] = (inf, -1)

    @property
    def is_empty(self) -> bool:
        """Whether no number lies in it."""
        return self.low > self.high

    def meet(self, other: Span) -> Span:
        """Return the intersection of the two intervals."""
        return Span(self.value, max(self.low, other.low), min(self.high, other.high))

    def __str__(self) -> str:
        (low, open_low), (high, open_high) = self.low, self.high
        if low == high:
            return f"{self.value} is {low}"
        return f"{low} {'<' if open_low else '<='} {self.value} {'<' if open_high else '<='} {high}"


def is_number(thing: object) -> bool:
    """Whether this is a finite number, and not a bool."""
    if isinstance(thing, int):
        return not isinstance(thing, bool) and thing.bit_length() < 1000
    return isinstance(thing, Real) and isfinite(thing)


def same(a: Any, b: Any) -> bool:
    """Whether `a` and `b` have one type and are equal. It is safe on arrays, and never raises."""
    try:
        if a is b or type(a) is not type(b):
            return a is b
        equal = a == b
        if hasattr(a, "shape"):  # An array compares item by item.
            return bool(a.shape == b.shape and equal.all())
        return bool(equal)
    except Exception:
        return False


def span_of(term: Expr[Any]) -> Span | None:
    """Return the interval in which a comparison with a number holds, ignoring NaN, or None."""
    negated = False
    while isinstance(term, Not):
        term, negated = term.term, not negated
    if not isinstance(term, Compare) or not is_number(term.right):
        return None
    number: Any = term.right
    symbol, value = _OPPOSITE[term.symbol] if negated else term.symbol, term.left
    if symbol == "!=":
        return None
    if symbol == "==":
        return Span(value, (number, 0), (number, 0))
    whole = isinstance(value, PathValue) and check_path(value.context, value.path) is int
    if symbol == "<":
        return Span(value, high=(ceil(number) - 1, 0) if whole else (number, -1))
    if symbol == ">":
        return Span(value, low=(floor(number) + 1, 0) if whole else (number, 1))
    if symbol == "<=":
        return Span(value, high=(floor(number) if whole else number, 0))
    return Span(value, low=(ceil(number) if whole else number, 0))


class Reasoner:
    """Compares conditions, and remembers what it has worked out about their terms.

    `is_steady` says whether a condition or a value gives the same answer twice. One that does not
    is never taken to equal itself, and nor is `chance`.
    """

    def __init__(self, is_steady: Callable[[object], bool] = lambda thing: True) -> None:
        self._is_steady = is_steady
        # The term is stored beside its span to keep it alive, so that its id is not reused.
        self._spans: dict[int, tuple[Expr[Any], Span | None]] = {}

    def implies(self, a: Expr[Any], b: Expr[Any]) -> bool:
        """True only if `b` is sure to hold whenever `a` does. False may mean "cannot tell"."""
        return self._are_identical(a, b) if _too_large(a, b) else self._implies(a, b, {})

    def overlap(self, a: Expr[Any], b: Expr[Any]) -> Span | None:
        """Return an interval where both hold, if they bound one value from opposite sides."""
        if _too_large(a, b):
            return None
        pairs = ((x, y) for x in _terms(a, Or) for y in _terms(b, Or))
        return next(filter(None, (self._overlap(x, y) for x, y in pairs)), None)

    def _span(self, term: Expr[Any]) -> Span | None:
        if id(term) not in self._spans:
            self._spans[id(term)] = term, span_of(term)
        return self._spans[id(term)][1]

    def _implies(self, a: Expr[Any], b: Expr[Any], known: dict[tuple[int, int], bool]) -> bool:
        key = id(a), id(b)
        if key not in known:
            known[key] = b is always or a is never or self._prove(a, b, known)
        return known[key]

    def _prove(self, a: Expr[Any], b: Expr[Any], known: dict[tuple[int, int], bool]) -> bool:
        if isinstance(a, Or):
            return all(self._implies(term, b, known) for term in a.terms)
        if isinstance(b, And):
            return all(self._implies(a, term, known) for term in b.terms)
        if isinstance(a, And) and any(self._implies(term, b, known) for term in a.terms):
            return True
        if isinstance(b, Or):
            return any(self._implies(a, term, known) for term in b.terms)
        inner, outer = self._span(a), self._span(b)
        if inner and outer:
            within = outer.low <= inner.low and inner.high <= outer.high
            return within and same(inner.value, outer.value) and self._is_steady(inner.value)
        if isinstance(a, Not) and isinstance(b, Not):
            return self._implies(b.term, a.term, known)
        if isinstance(a, After) and isinstance(b, After):
            if isinstance(a.seconds, float) and isinstance(b.seconds, float):
                return a.seconds >= b.seconds
            return a is b  # Only the very same `after` shares a timer, and so a computed duration.
        if isinstance(a, Done) and isinstance(b, Done):
            return b.outcome in (None, a.outcome)
        return self._are_identical(a, b)

    def _are_identical(self, a: Expr[Any], b: Expr[Any]) -> bool:
        """Whether the two are written alike, and are sure to give the same answer."""
        if not same(a, b):
            return False
        for one, other in zip(walk(a), walk(b), strict=True):
            if isinstance(one, NeedsBrain) and one.draws:
                return False
            # Latches that are written alike still have a memory each, unless they share a name.
            if isinstance(one, Latch) and one is not other and one.name is None:
                return False
        return self._is_steady(a)

    def _overlap(self, a: Expr[Any], b: Expr[Any]) -> Span | None:
        (spans_a, rest_a), (spans_b, rest_b) = self._split(a), self._split(b)
        # If each has a term of its own that is not a threshold, those may exclude each other.
        if not (_all_among(rest_a, rest_b) or _all_among(rest_b, rest_a)):
            return None
        found = None
        for x in spans_a:
            for y in (y for y in spans_b if same(x.value, y.value)):
                if x.meet(y).is_empty:
                    return None
                if (x.low < y.low and x.high < y.high) or (y.low < x.low and y.high < x.high):
                    found = found or x.meet(y)
        return found

    def _split(self, cond: Expr[Any]) -> tuple[list[Span], list[Expr[Any]]]:
        """Split an AND into one interval for each value that it bounds, and its other terms."""
        spans: list[Span] = []
        rest = []
        for term in _terms(cond, And):
            span = self._span(term)
            if span is None:
                rest.append(term)
                continue
            at = next((i for i, other in enumerate(spans) if same(other.value, span.value)), None)
            spans.append(span if at is None else spans.pop(at).meet(span))
        return spans, rest


def _too_large(a: Expr[Any], b: Expr[Any]) -> bool:
    (depth_a, size_a), (depth_b, size_b) = a._extent(), b._extent()
    return size_a * size_b > _MAX_PAIRS or depth_a + depth_b > 50


def _terms(cond: Expr[Any], junction: type[And | Or]) -> tuple[Expr[Any], ...]:
    return cond.terms if isinstance(cond, junction) else (cond,)


def _all_among(terms: list[Expr[Any]], others: list[Expr[Any]]) -> bool:
    return all(any(same(term, other) for other in others) for term in terms)
