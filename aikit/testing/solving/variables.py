"""The solver's variables for the choices in a context, and the way back from a model to choices."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import Enum
from itertools import pairwise
from math import inf, isfinite, nan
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
NOT_FINITE = inf, -inf, nan


class OpaqueError(Exception):
    """The solver cannot follow this part, so it becomes a free variable."""


@frozen(eq=False)
class Text:
    """A str that depends on the context. Its term is a number that keeps the order of texts."""

    term: Term


class Raises:
    """Stands in the place of a value whose reading raises."""


# What a value may be, each under its own condition. Exactly one of the conditions holds. A value
# is a `SolverNumber`, a `Text`, `Raises`, or a constant that `is_plain`, such as an infinity.
Cases: TypeAlias = list[tuple[Term, Any]]


class Variables:
    """The Z3 variables for a context's fields, and the facts that constrain them.

    With `proving`, a field that has its own strategy may have any value of its annotation.
    Otherwise it has one of the values that the strategy was seen to give.
    """

    def __init__(self, context: Term, *, proving: bool) -> None:
        self.facts: list[Term] = []  # what holds in every context
        self.numbers = Numbers(context, self.facts, rounding=proving)
        self.true = z3.BoolVal(True, context)
        # Whether the user's code could make a value break its annotation.
        self.trusts_annotations = False
        self._context, self._proving = context, proving
        self._leaves: dict[Leaf, Term] = {}
        self._scalars: dict[ScalarLeaf, Cases] = {}
        # For a scalar that has unusual values: the index of the one that it is, else -1.
        self._unusual: dict[ScalarLeaf, Term] = {}
        self._stand_ins: dict[Drawn, Shape] = {}
        self._texts: dict[str, Term] = {"": z3.RealVal(0, context)}
        self._ordered = 1

    def read(
        self, shape: Shape, names: list[str], within: Sequence[Term] = (), *, altered: bool = False
    ) -> Cases:
        """Return the cases of the attribute path `names` in a shape, which exists `within` these.

        If the user's constructor may have `altered` it, only its annotation is known.
        """
        if isinstance(shape, OneOf):
            index = self._variable(shape)
            return [
                (z3.And(index == at, guard), value)
                for at, option in enumerate(shape.options)
                for guard, value in self.read(
                    option, names, [*within, index == at], altered=altered
                )
            ]
        if isinstance(shape, Drawn):
            return self._read_drawn(shape, names, altered)
        if isinstance(shape, ScalarLeaf) and not names:
            if shape not in self._scalars:
                self._scalars[shape] = self._read_scalar(shape, within, altered and self._proving)
            return self._scalars[shape]
        if isinstance(shape, Constructed) and names and names[0] in shape.attributes:
            part, altered = shape.attributes[names[0]], altered or names[0] in shape.altered
            if altered and isinstance(part, Fixed):
                raise OpaqueError
            self.trusts_annotations |= altered
            return self.read(part, names[1:], within, altered=altered)
        if isinstance(shape, Fixed) and not names and is_plain(shape.value):
            return [(self.true, shape.value)]
        if isinstance(shape, Fixed) and shape.value is None and not hasattr(None, names[0]):
            return [(self.true, Raises)]
        raise OpaqueError

    def or_one_of(self, number: SolverNumber, others: Sequence[float]) -> tuple[Term, Cases]:
        """Return an index variable, and cases: `number` if it is -1, and else one of `others`."""
        index = z3.FreshInt(ctx=self._context)
        self.facts += [index >= -1, index < len(others)]
        return index, [(index == at, each) for at, each in enumerate([number, *others], -1)]

    def text(self, constant: str) -> Text:
        """Return the term for a constant string."""
        if constant not in self._texts:
            self._texts[constant] = z3.FreshReal(ctx=self._context)
        return Text(self._texts[constant])

    def take_facts(self) -> list[Term]:
        """Return the facts that have been added since the last call."""
        if len(self._texts) > self._ordered:
            self._ordered = len(self._texts)
            self.facts += [
                self._texts[a] < self._texts[b] for a, b in pairwise(sorted(self._texts))
            ]
        facts = self.facts[:]
        self.facts.clear()
        return facts

    def choices_in(self, model: Term) -> Choices:
        """Convert a Z3 model to the nearest choices."""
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
        for leaf, index in self._unusual.items():
            if 0 <= (at := int(number_in(model.eval(index, True)))) < len(leaf.unusual):
                choices[leaf, 0] = leaf.unusual[at]
        return choices

    def keeping(self, choices: Choices) -> list[Term]:
        """Return a formula for each variable, which fixes it to its value in `choices`."""
        kept = []
        for leaf, term in self._leaves.items():
            if (leaf, 0) not in choices or isinstance(leaf, Drawn):
                continue
            choice, at = choices[leaf, 0], -1
            if isinstance(leaf, ScalarLeaf) and leaf in self._unusual:
                at = leaf.unusual.index(choice) if choice in leaf.unusual else -1
                kept.append(self._unusual[leaf] == at)
            kept += [term == self._constant(choice)] if at < 0 else []
        return kept

    def scattered(self, dice: Random) -> list[Term]:
        """Return a formula for each number, which confines it to some random range."""
        terms = [term for leaf, term in self._leaves.items() if isinstance(leaf, ScalarLeaf)]
        lows = [dice.randint(-_SCATTER, _SCATTER) // dice.choice((1, 1, 10)) for _ in terms]
        return [
            z3.And(x >= low, x <= low + _SCATTER // 10) for x, low in zip(terms, lows, strict=True)
        ]

    def _read_scalar(self, scalar: ScalarLeaf, within: Sequence[Term], altered: bool) -> Cases:
        variable, kind = self._variable(scalar), scalar.kind
        number = SolverNumber("int" if kind is int else "float", variable, reach=scalar.reach)
        cases: Cases = [(self.true, Text(variable) if kind is str else number)]
        if others := [*scalar.unusual, *((inf, -inf) if altered and kind is float else ())]:
            self._unusual[scalar], cases = self.or_one_of(number, others)
        if not altered:
            self._limit(scalar, variable, [*within, cases[0][0]])
        return cases

    def _read_drawn(self, shape: Drawn, names: list[str], altered: bool) -> Cases:
        self.trusts_annotations = True
        if self._proving:
            if shape not in self._stand_ins:
                self._stand_ins[shape] = shape_of(shape.annotation, shape.likely())
            return self.read(self._stand_ins[shape], names, altered=altered)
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
        """Add a field's validators as facts, which apply only where the field exists."""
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
        """Map a model's numbers to texts. One between two constants is the lower plus spaces."""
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


def shape_of(annotation: object, seen: Sequence[object] | None = None) -> Shape:
    """Return a shape for any value of a type. It is in no context, so its variables are free.

    It also has the values that were `seen`. If none could be, a float may be infinite or NaN.
    """
    plan = DrawingPlan({}, {})
    shape = plan.field(annotation, "", defaults=seen or ())
    if shape is None or isinstance(shape, Drawn):
        raise OpaqueError
    for scalar in plan.scalars if seen is None else ():
        scalar.defaults += NOT_FINITE if scalar.kind is float else ()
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
    special = (f"__{name}__" for name in (*names, "truediv", "rtruediv", "neg", "abs"))
    return all(getattr(type(value), x, None) is getattr(base, x, None) for x in special)


def is_infinite(value: object) -> bool:
    """Whether it is an infinity or NaN."""
    return isinstance(value, float) and not isfinite(value)
