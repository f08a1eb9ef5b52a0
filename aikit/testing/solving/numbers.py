"""Python's arithmetic and comparisons, as terms for Z3."""

from fractions import Fraction
from math import frexp, inf, isclose
from sys import float_info
from typing import Any, Literal

import z3
from attrs import frozen

from aikit.conditions.values import OPERATORS, Arithmetic
from aikit.testing.spaces.shapes import FARTHEST

Term = Any  # Z3 has no type annotations.

# The operators of `Arithmetic` that can be translated.
SOLVABLE = ("+", "-", "*", "/", "neg", "abs")

_LARGEST_EXACT_INT = 2**53
_RELATIVE_ERROR = Fraction(1, 2**53)
# More than any error of underflow, and a far shorter number for the solver to work with.
_ABSOLUTE_ERROR = Fraction(1, 2**200)
# An exact result from here on rounds to infinity.
_OVERFLOW = 2**1024 - 2**970
_SAFE_REACH = float_info.max / 2
_LARGEST_DENOMINATOR = 10_000
_MARGIN = Fraction(1, 1000)


@frozen(eq=False)
class SolverNumber:
    """A finite number in a formula. Its kind is "real" if it may be an int or a float.

    `reach` bounds its size in the contexts that a search may try. Only a result that can overflow
    in those is taken to overflow, or `a * 2 - b * 2` could always be NaN.
    """

    kind: Literal["int", "float", "real"]
    term: Term
    constant: int | float | None = None
    exact: Term = None  # for the result of a float operation, what it was before rounding
    reach: float = FARTHEST


class Numbers:
    """Builds Z3 arithmetic. With `rounding` it allows for float error, so that proofs are sound.

    Without it, numbers are the decimals that they were written as. That gives far better examples,
    though each must then be tried for real.
    """

    def __init__(self, context: Term, facts: list[Term], *, rounding: bool) -> None:
        self.rounds = False  # whether any operation so far gives a float
        # For each comparison of a float result, a formula for its sides being too far apart for
        # rounding to matter.
        self.margins: dict[int, Term] = {}
        self._context, self._facts, self._rounding = context, facts, rounding
        self._round = z3.Function("round", z3.RealSort(context), z3.RealSort(context))

    def constant(self, value: int | float) -> SolverNumber:
        """Return the term for a finite constant."""
        reach = float(abs(value))
        if isinstance(value, int):
            return SolverNumber(
                "int", z3.IntVal(int(value), self._context), int(value), reach=reach
            )
        term = self._real(Fraction(float(value) if self._rounding else repr(float(value))))
        return SolverNumber("float", term, float(value), reach=reach)

    def calculate(self, symbol: str, operands: list[SolverNumber]) -> SolverNumber:
        """Apply one of `Arithmetic`'s operators, assuming no division by zero and no overflow."""
        if symbol in ("neg", "abs"):
            (only,) = operands
            term = -only.term if symbol == "neg" else _abs(only.term)
            return SolverNumber(only.kind, term, reach=only.reach)
        function, reach = Arithmetic.OPERATORS[symbol][0], _reach_of(symbol, *operands)
        if all(each.kind == "int" for each in operands):
            if symbol != "/":
                return SolverNumber("int", function(*(each.term for each in operands)), reach=reach)
            exact = function(*(z3.ToReal(each.term) for each in operands))
        else:
            exact = function(*map(self._as_float, operands))
        self.rounds = True
        if not self._rounding:
            return SolverNumber("float", exact, exact=exact)
        rounded = self._rounded(exact)
        scales = operands if symbol == "*" else operands[1:] if symbol == "/" else []
        if any(_is_power_of_two(each.constant) for each in scales):
            # Only the exponent changes, unless the result underflows or a huge int is divided.
            most = _LARGEST_EXACT_INT / abs(operands[1].constant or 1)
            is_safe = [_abs(exact) >= self._real(_ABSOLUTE_ERROR)]
            is_safe += (
                [_abs(exact) <= most] if operands[0].kind == operands[1].kind == "int" else []
            )
            self._facts.append(z3.Implies(z3.And(is_safe), rounded == exact))
        return SolverNumber("float", rounded, exact=exact, reach=reach)

    def overflows(
        self, result: SolverNumber, operands: list[SolverNumber]
    ) -> list[tuple[Term, float | None]]:
        """List each formula for an overflow, with the infinity, or None if it would raise.

        The first formula that holds is the one that counts.
        """
        if not self._rounding or result.exact is None:
            return []
        huge = [each for each in operands if each.kind == "int" and each.reach > _SAFE_REACH]
        found: list[tuple[Term, float | None]]
        found = [(_abs(each.term) >= _OVERFLOW, None) for each in huge]
        if result.reach > _SAFE_REACH:
            found += [(result.exact >= _OVERFLOW, inf), (result.exact <= -_OVERFLOW, -inf)]
        return found

    def compare(self, symbol: str, left: SolverNumber, right: SolverNumber) -> Term:
        """Return a formula for a comparison. Python compares ints with floats exactly."""
        if left.exact is not None or right.exact is not None:
            if self._rounding:
                self._keep_order(left, right)
                self._keep_order(right, left)
            else:
                right = self._snapped(right)
                gap = left.term - right.term
                self.margins[gap.get_id()] = _abs(gap) >= self._real(_MARGIN)
        return OPERATORS[symbol](left.term, right.term)

    def _snapped(self, number: SolverNumber) -> SolverNumber:
        """Replace a threshold such as `10 / 3` by the exact fraction, which a result can equal."""
        if not isinstance(number.constant, float):
            return number
        fraction = Fraction(number.constant).limit_denominator(_LARGEST_DENOMINATOR)
        return (
            SolverNumber("float", self._real(fraction))
            if isclose(fraction, number.constant, rel_tol=1e-12)
            else number
        )

    def _keep_order(self, result: SolverNumber, other: SolverNumber) -> None:
        """Add the fact that rounding never moves a result past a float, or past another result."""
        if result.exact is None or other.kind == "real":
            return
        bounds = [other.term] if other.exact is None else [other.term, other.exact]
        is_float = _abs(other.term) <= _LARGEST_EXACT_INT if other.kind == "int" else True
        for bound in bounds:
            for holds in (OPERATORS["<="], OPERATORS[">="]):
                before = z3.And(holds(result.exact, bound), is_float)
                self._facts.append(z3.Implies(before, holds(result.term, other.term)))

    def _as_float(self, number: SolverNumber) -> Term:
        if number.kind != "int":
            return number.term
        if number.constant is not None:
            return self.constant(float(number.constant)).term
        exact = z3.ToReal(number.term)
        if not self._rounding:
            return exact
        rounded = self._rounded(exact)
        self._facts.append(z3.Implies(_abs(exact) <= _LARGEST_EXACT_INT, rounded == exact))
        return rounded

    def _rounded(self, exact: Term) -> Term:
        rounded = self._round(exact)
        error = _abs(exact) * self._real(_RELATIVE_ERROR) + self._real(_ABSOLUTE_ERROR)
        self._facts += [
            rounded <= exact + error,
            rounded >= exact - error,
            z3.Implies(exact >= 0, rounded >= 0),
            z3.Implies(exact <= 0, rounded <= 0),
        ]
        return rounded

    def _real(self, number: Fraction) -> Term:
        return z3.RealVal(str(number), self._context)


def number_in(value: Term) -> Fraction:
    """Convert a number in a Z3 model to a fraction."""
    if z3.is_int_value(value):
        return Fraction(value.as_long())
    result: Fraction = (value.approx(20) if z3.is_algebraic_value(value) else value).as_fraction()
    return result


def _reach_of(symbol: str, left: SolverNumber, right: SolverNumber) -> float:
    one, other = left.reach, right.reach
    if symbol in ("+", "-"):
        return one + other
    if symbol == "*":
        return max(one, 1) * max(other, 1)
    if right.constant:
        return one / other
    return one if right.kind == "int" else inf


def _abs(term: Term) -> Term:
    return z3.If(term >= 0, term, -term)


def _is_power_of_two(number: float | None) -> bool:
    return number is not None and number == float(number) and abs(frexp(number)[0]) == 0.5
