"""Conditions as formulas: when each holds, and when evaluating it raises."""

import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from itertools import product
from math import inf
from typing import Any, TypeVar

import z3
from attrs import frozen

from aikit.conditions.functions import Predicate
from aikit.conditions.paths import check_path
from aikit.conditions.thresholds import same
from aikit.conditions.tree import Constant, Expr, Junction, Not
from aikit.conditions.values import (
    OPERATORS,
    Arithmetic,
    Compare,
    FunctionValue,
    PathValue,
    Truthy,
    Value,
)
from aikit.reflection.annotations import annotation_of_result
from aikit.testing.solving.numbers import SOLVABLE, SolverNumber, Term
from aikit.testing.solving.variables import (
    NOT_FINITE,
    Cases,
    OpaqueError,
    Raises,
    Text,
    Variables,
    is_infinite,
    is_plain,
    shape_of,
)
from aikit.testing.spaces.shapes import FARTHEST, Shape

T = TypeVar("T")

_MAX_PAIRS = 50_000  # of the cases of two values, such as the members of two enums


@frozen(eq=False)
class Formula:
    """Z3 terms for when a condition holds, and when it raises (None if it cannot).

    `holds` is meaningless where `raises` is true.
    """

    holds: Term
    raises: Term = None


class Translator:
    """Turns conditions into formulas. A term that it cannot follow becomes a free variable.

    `opaque` lists those terms and values. Equal ones share a variable, and none is taken to raise.
    """

    def __init__(self, root: Shape, context: Term, *, proving: bool) -> None:
        self.variables = Variables(context, proving=proving)
        self.opaque: list[object] = []
        self.atoms: list[Term] = []  # the formula of each term that is no AND, OR or NOT
        self._root, self._context = root, context
        # Each term is stored beside its translation to keep it alive, so that its id is not reused.
        self._done: dict[int, tuple[object, Any]] = {}
        self._free: defaultdict[object, list[tuple[object, Any]]] = defaultdict(list)

    def formula(self, cond: Expr[Any]) -> Formula:
        """Return the formula of a condition, following the short circuits of its evaluation."""
        if id(cond) not in self._done:
            self._done[id(cond)] = cond, self._translate(cond)
        formula: Formula = self._done[id(cond)][1]
        return formula

    def _translate(self, cond: Expr[Any]) -> Formula:
        if isinstance(cond, Constant):
            return Formula(z3.BoolVal(cond.holds, self._context))
        if isinstance(cond, Not):
            inner = self.formula(cond.term)
            return Formula(z3.Not(inner.holds), inner.raises)
        if isinstance(cond, Junction):
            return self._junction(cond)
        try:
            if isinstance(cond, Compare):
                formula = self._comparison(cond)
            elif isinstance(cond, Truthy):
                cases = self._cases(cond.value)
                formula = self._joined([(guard, self._truth(each)) for guard, each in cases])
            else:
                raise OpaqueError
        except OpaqueError:
            formula = self._free_for(cond, bool, lambda: Formula(z3.FreshBool(ctx=self._context)))
        self.atoms.append(formula.holds)
        return formula

    def _junction(self, cond: Junction) -> Formula:
        parts = [self.formula(term) for term in cond.terms]
        raises = None
        for part in reversed(parts):
            if raises is not None:
                raises = z3.And(z3.Not(part.holds) if cond.decisive else part.holds, raises)
            if part.raises is not None:
                raises = part.raises if raises is None else z3.Or(part.raises, raises)
        return Formula((z3.Or if cond.decisive else z3.And)([p.holds for p in parts]), raises)

    def _comparison(self, cond: Compare) -> Formula:
        sides: list[Any] = [cond.left, _without_numpy(cond.right)]
        known: list[Cases | None] = [None, None]
        for at, side in enumerate(sides):
            with suppress(OpaqueError):
                known[at] = self._cases(side)
        left, right = (
            self._like(sides[at], known[1 - at]) if known[at] is None else known[at]
            for at in (0, 1)
        )
        assert left is not None and right is not None
        if len(left) * len(right) > _MAX_PAIRS:
            raise OpaqueError
        return self._joined(
            [
                (self._both(guard, other), self._compare(cond.symbol, a, b))
                for (guard, a), (other, b) in product(left, right)
            ]
        )

    def _like(self, value: object, other: Cases | None) -> Cases:
        """Give an opaque value a free number or text, according to what it is compared with."""
        if not isinstance(value, Value) or other is None:
            raise OpaqueError
        if all(isinstance(each, SolverNumber | int | float) for _, each in other):
            return self._free_for(value, float, self._any_number)
        if all(isinstance(each, Text | str) for _, each in other):
            return self.variables.read(self._free_for(value, str, lambda: shape_of(str)), [])
        raise OpaqueError

    def _any_number(self) -> Cases:
        real = SolverNumber("real", z3.FreshReal(ctx=self._context))
        return self.variables.or_one_of(real, NOT_FINITE)[1]

    def _compare(self, symbol: str, a: Any, b: Any) -> Any:
        """Compare two cases, and return a formula, a bool or `Raises`."""
        if a is Raises or b is Raises:
            return Raises
        if isinstance(a, SolverNumber | Text) or isinstance(b, SolverNumber | Text):
            one, other = self._lifted(a), self._lifted(b)
            if isinstance(one, SolverNumber) and isinstance(other, SolverNumber):
                return self.variables.numbers.compare(symbol, one, other)
            if isinstance(one, Text) and isinstance(other, Text):
                return OPERATORS[symbol](one.term, other.term)
        # What is left gives the same answer for every number, or for every text.
        a, b = (
            0 if isinstance(x, SolverNumber) else "" if isinstance(x, Text) else x for x in (a, b)
        )
        try:
            return bool(OPERATORS[symbol](a, b))
        except TypeError:
            return Raises

    def _truth(self, value: Any) -> Any:
        if isinstance(value, SolverNumber | Text):
            return value.term != 0
        return value if value is Raises else bool(value)

    def _joined(self, cases: Cases) -> Formula:
        raising = [guard for guard, result in cases if result is Raises]
        holding = [
            guard if result is True else self._both(guard, result)
            for guard, result in cases
            if result is not Raises and result is not False
        ]
        holds = holding[0] if len(holding) == 1 else z3.Or(*holding, self._context)
        return Formula(holds, z3.Or(raising) if raising else None)

    def _cases(self, value: object) -> Cases:
        if not isinstance(value, Value):
            if not is_plain(value):
                raise OpaqueError
            return [(self.variables.true, value)]
        if isinstance(value, Arithmetic):
            return self._calculated(value)
        if isinstance(value, PathValue):
            with suppress(OpaqueError):
                return self.variables.read(self._root, value.path.split("."))
            annotation = check_path(value.context, value.path)
        elif isinstance(value, FunctionValue):
            annotation = annotation_of_result(value.function)
        else:
            raise OpaqueError
        return self.variables.read(self._free_for(value, None, lambda: shape_of(annotation)), [])

    def _calculated(self, value: Arithmetic) -> Cases:
        if value.symbol not in SOLVABLE:
            raise OpaqueError
        cases: Cases = []
        for pairs in product(*(self._merged(self._cases(each)) for each in value.operands)):
            guard, operands = self._both(pairs[0][0], pairs[-1][0]), [each for _, each in pairs]
            if any(each is Raises for each in operands):
                results: Cases = [(self.variables.true, Raises)]
            elif any(map(is_infinite, operands)):
                results = self._with_infinity(value.symbol, operands)
            else:
                results = self._with_finite(value.symbol, operands)
            cases += [(self._both(guard, when), result) for when, result in results]
        return cases

    def _with_finite(self, symbol: str, operands: list[SolverNumber]) -> Cases:
        numbers, guard = self.variables.numbers, self.variables.true
        cases: Cases = []
        if symbol == "/" and not operands[1].constant:
            cases.append((operands[1].term == 0, Raises))
            guard = operands[1].term != 0
        result = numbers.calculate(symbol, operands)
        for overflows, infinity in numbers.overflows(result, operands):
            cases.append((self._both(guard, overflows), Raises if infinity is None else infinity))
            guard = self._both(guard, z3.Not(overflows))
        return [*cases, (guard, result)]

    def _with_infinity(self, symbol: str, operands: list[Any]) -> Cases:
        """Calculate with an infinity or NaN, where only a finite operand's sign matters."""
        signs = (
            [(x.term < 0, -1.0), (x.term == 0, 0.0), (x.term > 0, 1.0)]
            if isinstance(x, SolverNumber)
            else [(self.variables.true, x)]
            for x in operands
        )
        cases: Cases = []
        for pairs in product(*signs):
            result: object = Raises
            with suppress(ZeroDivisionError):
                result = Arithmetic.OPERATORS[symbol][0](*(each for _, each in pairs))
            cases.append((self._both(pairs[0][0], pairs[-1][0]), result))
        return cases

    def _merged(self, cases: Cases) -> Cases:
        """Merge an operand's cases by kind (one for all ints, and so on), so that they stay few."""
        groups: defaultdict[object, Cases] = defaultdict(list)
        for guard, value in cases:
            value = Raises if value is None else self._lifted(value)
            if not (value is Raises or isinstance(value, SolverNumber) or is_infinite(value)):
                raise OpaqueError
            name = value.kind if isinstance(value, SolverNumber) else str(value)
            groups[name].append((guard, value))
        merged = []
        for group in groups.values():
            guard, value = group[0]
            if len(group) > 1:
                guard = z3.Or([each for each, _ in group])
            for other_guard, other in group[1:] if isinstance(value, SolverNumber) else ():
                term = z3.If(other_guard, other.term, value.term)
                value = SolverNumber(value.kind, term, reach=max(value.reach, other.reach))
            merged.append((guard, value))
        return merged

    def _lifted(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.variables.text(value)
        is_number = isinstance(value, int | float) and not is_infinite(value)
        return self.variables.numbers.constant(value) if is_number else value

    def _both(self, one: Term, other: Term) -> Term:
        true = self.variables.true
        return (
            other if one is true else one if other is true or other is one else z3.And(one, other)
        )

    def _free_for(self, thing: object, role: object, make: Callable[[], T]) -> T:
        """Return the free variable for an opaque term or value in one role, making it only once."""
        is_function = isinstance(thing, Predicate | FunctionValue)
        name = id(thing.function) if is_function else str(thing)  # type: ignore[attr-defined]
        alike = self._free[role, type(thing), name]
        found: T
        for other, found in alike:
            # A subclass may inherit an equality that overlooks its own attributes.
            if same(thing, other) and same(_attributes(thing), _attributes(other)):
                return found
        found = make()
        alike.append((thing, found))
        self.opaque.append(thing)
        return found


def _attributes(thing: object) -> object:
    return getattr(thing, "__dict__", None)


def _without_numpy(constant: Any) -> object:
    """Convert a NumPy constant to Python's, if it compares as Python's does.

    A narrow float does not, as it rounds the other side. Nor does a huge number, since NumPy
    compares an int with a float as two floats.
    """
    numpy = sys.modules.get("numpy")
    if numpy is None or not isinstance(constant, numpy.integer | numpy.float64):
        return constant
    plain = constant.item()
    return constant if FARTHEST < abs(plain) < inf else plain
