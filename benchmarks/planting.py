"""Pairs of conditions that differ in one term, each with a context that shows the difference.

That context is chosen first, and the conditions are grown around it. So every planted fault is a
real one, and whoever fails to find it has missed it.
"""

import operator
from enum import Enum
from random import Random

from attrs import frozen, make_class

from aikit import all_of, any_of, condition, value

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
SLIPS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
WORDS = ["hold", "charge", "flee", "wait"]
Mood = Enum("Mood", ["CALM", "WARY", "ANGRY"])
KINDS = [int, float, int, float, int, float, bool, Mood, str, int | None]


@frozen
class Planted:
    context: type
    right: object
    wrong: object
    witness: object


class Planter:
    """`style` is "paths", "arithmetic", "values" (opaque numbers) or "functions" (opaque tests)."""

    def __init__(self, seed, terms, style):
        self.rng, self.terms, self.style = Random(seed), terms, style
        kinds = {f"f{i}": KINDS[i % len(KINDS)] for i in range(max(terms * 2 // 3, min(terms, 10)))}
        self.cls = make_class("Stats", list(kinds))
        self.cls.__annotations__ = kinds
        self.witness = self.cls(*map(self.any_value, kinds.values()))
        self.numbers = [name for name, kind in kinds.items() if kind in (int, float)]
        self.others = [name for name in kinds if name not in self.numbers]

    def plant(self):
        right, wrong = self.pair(self.terms)
        assert right.evaluate(self.witness) != wrong.evaluate(self.witness)
        return Planted(self.cls, right, wrong, self.witness)

    def any_value(self, kind):
        rng = self.rng
        if kind in (int, float):
            return rng.randint(-200, 200) if kind is int else rng.randint(-2000, 2000) / 10
        options = {bool: [False, True], Mood: list(Mood), str: WORDS}
        return rng.choice(options.get(kind, [None, 3, 40]))

    def pair(self, size):
        """Two trees that differ in one term, which decides them both in the witness."""
        if size == 1:
            return self.slip()
        join, neutral = self.rng.choice([(all_of, True), (any_of, False)])
        first, *sizes = self.split(size)
        others = [self.tree(each, neutral) for each in sizes]
        at, negate = self.rng.randint(0, len(others)), self.rng.random() < 0.2
        trees = [join(*others[:at], each, *others[at:]) for each in self.pair(first)]
        return [~each for each in trees] if negate else trees

    def tree(self, size, outcome):
        """A tree with that outcome in the witness."""
        if size == 1:
            return self.term(outcome)
        join, decisive = self.rng.choice([(all_of, False), (any_of, True)])
        first, *sizes = self.split(size)
        rest = [self.rng.random() < 0.5 if outcome is decisive else outcome for _ in sizes]
        return join(self.tree(first, outcome), *map(self.tree, sizes, rest))

    def split(self, size):
        cuts = sorted(self.rng.sample(range(1, size), self.rng.randint(1, min(size - 1, 7))))
        return [b - a for a, b in zip([0, *cuts], [*cuts, size], strict=True)]

    def quantity(self):
        rng = self.rng
        total = value(self.cls, rng.choice(self.numbers))
        for _ in range(rng.randint(0, 2) if self.style in ("arithmetic", "values") else 0):
            other = value(self.cls, rng.choice(self.numbers))
            part = rng.choice([other, other * rng.choice([2, 0.5, 0.3]), other / 7, abs(other)])
            total = total + part if rng.random() < 0.5 else total - part
        return value(lambda ctx: total(ctx)) if self.style == "values" else total

    def compared(self, quantity, symbol, threshold):
        compare = COMPARISONS[symbol]
        if self.style != "functions":
            return compare(quantity, threshold)
        # The source is what a user would write, since the search reads hints from it.
        return condition(eval(f"lambda ctx: ctx.{quantity} {symbol} {threshold!r}"))

    def term(self, outcome):
        rng = self.rng
        if self.others and self.style != "functions" and rng.random() < 0.25:
            name = rng.choice(self.others)
            term = value(self.cls, name).eq(self.any_value(self.cls.__annotations__[name]))
        else:
            quantity = self.quantity()
            threshold = round(quantity(self.witness)) + rng.choice([-1, 1]) * rng.randint(1, 20)
            term = self.compared(quantity, rng.choice(list(COMPARISONS)), threshold)
        return term if term.evaluate(self.witness) is outcome else ~term

    def slip(self):
        """A comparison, and the same with `<` for `<=` or the like."""
        quantity, symbol = self.quantity(), self.rng.choice(list(COMPARISONS))
        threshold = quantity(self.witness)
        return [self.compared(quantity, each, threshold) for each in (symbol, SLIPS[symbol])]


def planted(seed, terms, style):
    return Planter(seed, terms, style).plant()
