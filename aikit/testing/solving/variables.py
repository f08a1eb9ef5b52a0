"""The solver's variables for the choices in a context, and the way back from a model to choices."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import Enum
from itertools import pairwise
from math import isfinite
from operator import attrgetter
from random import Random
from types import NoneType
from typing import Any, TypeAlias

import z3
from attrs import frozen

from aikit.conditions.thresholds import is_number
from aikit.conditions.values import OPERATORS
from aikit.testing.solving.numbers import Numbers, SolverNumber, Term, number_in
from aikit.testing.spaces.drawing import DrawingPlan
from aikit.testing.spaces.shapes import (
    Choices,
    Constructed,
    Drawn,
    Fixed,
    Leaf,
    OneOf,
    ScalarLeaf,
    Shape,
)

_SCATTER = 300


class OpaqueError(Exception):
    """The solver cannot follow this part, so it becomes a free variable."""


@frozen(eq=False)
class Text:
    """A str that depends on the context. Its term is a number that keeps the order of texts."""

    term: Term


class Raises:
    """Stands in the place of a value whose reading raises."""


# What a value may be, each under its own condition. Exactly one of the conditions holds. A value
# is a `SolverNumber`, a `Text`, `Raises`, or a constant that `is_plain`.
Cases: TypeAlias = list[tuple[Term, Any]]


class Variables:
    """With `proving`, a field that has its own strategy may have any value of its annotation.

    Otherwise it has one of the values that the strategy was seen to give.
    """

    def __init__(self, context: Term, *, proving: bool) -> None:
        self.facts: list[Term] = []  # what holds in every context
        self.numbers = Numbers(context, self.facts, rounding=proving)
        self.true = z3.BoolVal(True, context)
        self.trusts_annotations = False  # whether code of the user's could make one untrue
        self._context, self._proving = context, proving
        self._leaves: dict[Leaf, Term] = {}
        self._limited: set[ScalarLeaf] = set()
        self._stand_ins: dict[Drawn, Shape] = {}
        self._texts: dict[str, Term] = {"": z3.RealVal(0, context)}
        self._ordered = 1

    def read(self, shape: Shape, names: list[str], within: Sequence[Term] = ()) -> Cases:
        """The value at an attribute path below a shape, which is there if all of `within` hold."""
        if isinstance(shape, OneOf):
            index = self._variable(shape)
            return [
                (z3.And(index == at, guard), value)
                for at, option in enumerate(shape.options)
                for guard, value in self.read(option, names, [*within, index == at])
            ]
        if isinstance(shape, Drawn):
            return self._read_drawn(shape, names)
        if isinstance(shape, ScalarLeaf) and not names:
            variable = self._variable(shape)
            self._limit(shape, variable, within)
            kind: Any = shape.kind.__name__
            return [
                (self.true, Text(variable) if shape.kind is str else SolverNumber(kind, variable))
            ]
        if isinstance(shape, Constructed) and names and names[0] in shape.attributes:
            part = shape.attributes[names[0]]
            if shape.runs_own_code and isinstance(part, Fixed):
                raise OpaqueError
            self.trusts_annotations |= shape.runs_own_code
            return self.read(part, names[1:], within)
        if isinstance(shape, Fixed) and not names and is_plain(shape.value):
            return [(self.true, shape.value)]
        if isinstance(shape, Fixed) and shape.value is None and not hasattr(None, names[0]):
            return [(self.true, Raises)]
        raise OpaqueError

    def text(self, constant: str) -> Text:
        """The term for a constant."""
        if constant not in self._texts:
            self._texts[constant] = z3.FreshReal(ctx=self._context)
        return Text(self._texts[constant])

    def take_facts(self) -> list[Term]:
        """The facts that have been added since the last call."""
        if len(self._texts) > self._ordered:
            self._ordered = len(self._texts)
            self.facts += [
                self._texts[a] < self._texts[b] for a, b in pairwise(sorted(self._texts))
            ]
        facts = self.facts[:]
        self.facts.clear()
        return facts

    def choices_in(self, model: Term) -> Choices:
        """The choices that come nearest to a model."""
        values = {leaf: number_in(model.eval(term, True)) for leaf, term in self._leaves.items()}
        is_text = {leaf: isinstance(leaf, ScalarLeaf) and leaf.kind is str for leaf in values}
        texts = self._texts_for(model, (values[leaf] for leaf in values if is_text[leaf]))
        choices: Choices = {}
        for leaf, value in values.items():
            if isinstance(leaf, Drawn):
                choices[leaf, 0] = leaf.likely()[int(value)]
            elif is_text[leaf]:
                choices[leaf, 0] = texts[value]
            elif abs(value) < 1e300:
                choices[leaf, 0] = leaf.kind(value) if isinstance(leaf, ScalarLeaf) else int(value)
        return choices

    def keeping(self, choices: Choices) -> list[Term]:
        """For each variable, that it has the value which it has in these choices."""
        return [
            term == self._constant(choices[leaf, 0])
            for leaf, term in self._leaves.items()
            if (leaf, 0) in choices and not isinstance(leaf, Drawn)
        ]

    def scattered(self, dice: Random) -> list[Term]:
        """For each number, that it lies in some random range."""
        terms = [term for leaf, term in self._leaves.items() if isinstance(leaf, ScalarLeaf)]
        lows = [dice.randint(-_SCATTER, _SCATTER) // dice.choice((1, 1, 10)) for _ in terms]
        return [
            z3.And(x >= low, x <= low + _SCATTER // 10) for x, low in zip(terms, lows, strict=True)
        ]

    def _read_drawn(self, shape: Drawn, names: list[str]) -> Cases:
        self.trusts_annotations = True
        if self._proving:
            if shape not in self._stand_ins:
                self._stand_ins[shape] = shape_of(shape.annotation)
            return self.read(self._stand_ins[shape], names)
        index, cases = self._variable(shape), []
        for at, sample in enumerate(shape.likely()):
            try:
                value = attrgetter(".".join(names))(sample) if names else sample
            except Exception:
                value = Raises
            if value is not Raises and not is_plain(value):
                raise OpaqueError
            cases.append((index == at, value))
        return cases

    def _variable(self, leaf: Leaf) -> Term:
        if leaf in self._leaves:
            return self._leaves[leaf]
        is_whole = not isinstance(leaf, ScalarLeaf) or leaf.kind is int
        term = self._leaves[leaf] = (z3.FreshInt if is_whole else z3.FreshReal)(ctx=self._context)
        if not isinstance(leaf, ScalarLeaf):
            self.facts += [term >= 0, term < len(leaf.likely())]
        elif leaf.kind is str:
            self.facts.append(term >= 0)
        return term

    def _limit(self, scalar: ScalarLeaf, term: Term, within: Sequence[Term]) -> None:
        """Add what validators say. They say nothing of an option of a union that is not taken."""
        if scalar in self._limited:
            return
        self._limited.add(scalar)
        for symbol, limit in scalar.limits:
            options = limit if symbol == "in" else [limit]
            if all(map(is_plain, options)):
                compare = OPERATORS["==" if symbol == "in" else symbol]
                fitting = [
                    x
                    for x in options
                    if (isinstance(x, str) if scalar.kind is str else is_finite(x))
                ]
                holds = z3.Or(*(compare(term, self._constant(x)) for x in fitting), self._context)
                self.facts.append(z3.Implies(z3.And(*within, self._context), holds))

    def _constant(self, value: Any) -> Term:
        return (self.text(value) if isinstance(value, str) else self.numbers.constant(value)).term

    def _texts_for(self, model: Term, numbers: Iterable[Any]) -> dict[Any, str]:
        """A text for each number. One between two constants is the lower with spaces added."""
        texts = {number_in(model.eval(term, True)): text for text, term in self._texts.items()}
        used: Counter[str] = Counter()
        below = ""
        for number in sorted({*numbers, *texts}):
            if number in texts:
                below = texts[number]
            else:
                used[below] += 1
                texts[number] = below + " " * used[below]
        return texts


def shape_of(annotation: object) -> Shape:
    """A shape for any value of a type. It belongs to no context, so its variables are free."""
    shape = DrawingPlan({}, {}).any_of(annotation, "")
    if shape is None or isinstance(shape, Drawn):
        raise OpaqueError
    return shape


def is_finite(value: object) -> bool:
    """Whether it is a bool, or an int or a float that the solver can take."""
    return isinstance(value, bool) or (isinstance(value, int | float) and is_number(value))


def is_plain(value: object) -> bool:
    """Whether it is None, an enum member, a number or a text, with the usual operators."""
    base = next((cls for cls in (int, float, str, Enum, NoneType) if isinstance(value, cls)), None)
    if base is None or (isinstance(value, int) and not is_finite(value)):
        return False
    names = ("eq", "ne", "lt", "le", "gt", "ge", "add", "radd", "sub", "rsub", "mul", "rmul")
    special = (f"__{name}__" for name in (*names, "truediv", "rtruediv"))
    return all(getattr(type(value), x, None) is getattr(base, x, None) for x in special)


def is_infinite(value: object) -> bool:
    """Whether it is an infinity or NaN."""
    return isinstance(value, float) and not isfinite(value)
