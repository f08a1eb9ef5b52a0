"""The shape of a context: a tree whose leaves are the choices that make one.

Hypothesis, the solver and the climb each make those choices in their own way. All of them then
build the context through the same tree, so each finds only contexts that the others could.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from math import inf, isnan
from sys import float_info
from typing import Any, TypeAlias

from attrs import Factory, define, frozen
from hypothesis import strategies as st

from aikit.conditions.thresholds import is_number
from aikit.conditions.values import OPERATORS
from aikit.errors import UsageError
from aikit.testing.running import some_values
from aikit.testing.spaces.edges import Edges

# Identifies one choice: a leaf, and how often it was asked before, as a list's items share leaves.
Slot: TypeAlias = tuple["Leaf", int]
Choices: TypeAlias = dict[Slot, Any]

_FAR = 10**6
ANYWHERE: dict[type, st.SearchStrategy[Any]] = {
    int: st.integers(-_FAR, _FAR),
    float: st.floats(-_FAR, _FAR),
    str: st.text(max_size=8),
}
_SOURCE = st.sampled_from(["edge"] * 6 + ["far", "other"])
_UNUSUAL_TURN = st.sampled_from([False] * 4 + [True])
# No search goes further from 0 than this, unless a constant or a default leads it there.
FARTHEST = 1e15
_SAMPLES, _MAX_EDGES = 200, 20


class RejectedError(Exception):
    """A validator has ruled these choices out."""


class Chooser:
    """Makes the choices for one context: those `given`, and the rest by `draw` or the plainest.

    With `keeps_defaults`, a field that has a default is left to it.
    """

    def __init__(
        self,
        given: Mapping[Slot, Any],
        draw: st.DrawFn | None = None,
        *,
        keeps_defaults: bool = False,
    ) -> None:
        self.keeps_defaults = keeps_defaults
        self.choices: Choices = {}
        self.fields: dict[str, object] = {}  # what has been made so far, by path
        self.coordinates: dict[object, Any] = {}  # the latest number on each axis
        self._given, self._draw = given, draw
        self._asked: dict[Leaf, int] = {}

    def choose(self, leaf: Leaf) -> Any:
        """Make the choice at a leaf, and record it in `choices`."""
        slot = leaf, self._asked.get(leaf, 0)
        self._asked[leaf] = slot[1] + 1
        if slot in self._given:
            choice = self._given[slot]
        else:
            choice = leaf.plainest if self._draw is None else leaf.draw(self._draw, self)
        self.choices[slot] = choice
        return choice


class Shape:
    """How to make the value at one place in a context."""

    def make(self, chooser: Chooser) -> Any:
        """Make the value. Raises `RejectedError` if a validator refuses it."""
        raise NotImplementedError


class Leaf(Shape):
    """A shape that is a single choice."""

    @property
    def plainest(self) -> Any:
        """The simplest choice, which is used when nothing depends on it."""
        raise NotImplementedError

    def draw(self, draw: st.DrawFn, chooser: Chooser) -> Any:
        """Let Hypothesis choose."""
        raise NotImplementedError

    def likely(self) -> Sequence[Any]:
        """The choices that are most worth a try, the plainest first."""
        raise NotImplementedError

    def make(self, chooser: Chooser) -> Any:
        return chooser.choose(self)


@define(eq=False, slots=False)
class ScalarLeaf(Leaf):
    """An int, a float or a str."""

    path: str
    kind: type
    axis: object = None  # such as "x", if it is a coordinate of a position
    limits: list[tuple[str, Any]] = Factory(list)  # from validators, as in (">=", 0) or ("in", ...)
    constants: list[object] = Factory(list)  # what conditions compare it with
    partners: list[str] = Factory(list)  # the fields that they compare it with
    # The edges of all constants, in case one was matched to the wrong field.
    others: Edges | None = None
    defaults: list[int | float] = Factory(list)
    infinities: list[float] = Factory(list)  # those that conditions compare it with

    @cached_property
    def plainest(self) -> Any:
        return next(iter(self.likely()), self.kind())

    def likely(self) -> Sequence[Any]:
        return self._likely

    @cached_property
    def unusual(self) -> list[float]:
        """The values that it may have besides finite numbers of its kind, such as an infinity."""
        odd = [x for x in self.defaults if not is_number(x) or (self.kind is int and x % 1)]
        if self.kind is float:
            odd += [*self.infinities, *(x for x in self._bounds if x in (inf, -inf))]
        # Each is known by its text, since NaN does not equal itself.
        return list({str(x): x for x in odd if isinstance(x, float) and self.allows(x)}.values())

    @cached_property
    def reach(self) -> float:
        """How far from 0 a search may take it, while it is finite."""
        known = [*self._edges.values, *(self.others.values if self.others else ()), *self.defaults]
        sizes = (abs(each) for each in known if not isinstance(each, str) and abs(each) < inf)
        return float(min(max([FARTHEST, *sizes]), float_info.max))

    def allows(self, value: object) -> bool:
        """Whether `value` passes the validators that `limits` describes."""
        return all(
            value in limit if symbol == "in" else OPERATORS[symbol](value, limit)
            for symbol, limit in self.limits
        )

    def draw(self, draw: st.DrawFn, chooser: Chooser) -> Any:
        if len(self.unusual) > 0 and draw(_UNUSUAL_TURN):
            return draw(st.sampled_from(self.unusual))
        value = self._unchecked(draw, chooser)
        if not self.allows(value) and self.likely():
            value = draw(st.sampled_from(self.likely()))
        if self.axis is not None and is_number(value):
            chooser.coordinates[self.axis] = value
        return value

    def _unchecked(self, draw: st.DrawFn, chooser: Chooser) -> Any:
        source = draw(_SOURCE)
        if source == "far":
            return draw(ANYWHERE[self.kind])
        if self.axis in chooser.coordinates and draw(st.booleans()):
            # Keep positions close: this coordinate is a threshold away from the last, or equal to
            # it.
            offset = self._edges.draw(draw) if draw(st.booleans()) else 0
            return self.kind(chooser.coordinates[self.axis] + offset)
        others = (chooser.fields[path] for path in self.partners if path in chooser.fields)
        near = [each for each in others if is_number(each) or isinstance(each, str)]
        if len(near) > 0 and draw(st.booleans()):
            return Edges(self.kind, near).draw(draw)
        return (self.others if source == "other" and self.others else self._edges).draw(draw)

    @property
    def _bounds(self) -> list[Any]:
        return [x for sign, limit in self.limits for x in (limit if sign == "in" else [limit])]

    @cached_property
    def _edges(self) -> Edges:
        return Edges(self.kind, [*self.constants, *self._bounds])

    @cached_property
    def _likely(self) -> list[Any]:
        return [*filter(self.allows, self._edges.values), *self.unusual]


@frozen(eq=False)
class OneOf(Leaf):
    """A union, an enum, a bool or a `Literal`. Its choice is the index of an option."""

    options: Sequence[Shape]

    @property
    def plainest(self) -> int:
        return 0

    def likely(self) -> Sequence[int]:
        return range(len(self.options))

    def draw(self, draw: st.DrawFn, chooser: Chooser) -> int:
        return draw(st.sampled_from(self.likely()))

    def make(self, chooser: Chooser) -> Any:
        return self.options[chooser.choose(self)].make(chooser)


@define(eq=False, slots=False)
class Drawn(Leaf):
    """A value from a Hypothesis strategy. `annotation` is the type that it should have."""

    strategy: st.SearchStrategy[Any]
    annotation: object
    constants: list[object] = Factory(list)  # what conditions compare it with

    @cached_property
    def plainest(self) -> Any:
        for value in some_values(self.strategy, 1):
            return value
        raise RejectedError

    def likely(self) -> Sequence[Any]:
        return self._samples

    def draw(self, draw: st.DrawFn, chooser: Chooser) -> Any:
        return draw(self.strategy)

    @cached_property
    def _samples(self) -> list[Any]:
        found = some_values(self.strategy, _SAMPLES)
        if len(found) < _SAMPLES or not all(type(each) in (int, float) for each in found):
            return found
        # Hypothesis turns such a filter into bounds, so it tells at once if the strategy has that
        # number.
        edges = Edges(type(found[0]), self.constants).values[:_MAX_EDGES]
        tests: list[Callable[[Any], bool]] = []
        if any(type(each) is float for each in found):
            edges, tests = [*edges, inf, -inf], [isnan]
        tests += [partial(operator.eq, x) for x in edges if x not in found]
        narrowed = map(self.strategy.filter, tests)
        return found + [value for each in narrowed for value in some_values(each, 1)]


@frozen(eq=False)
class Fixed(Shape):
    """The same object in every context."""

    value: object

    def make(self, chooser: Chooser) -> Any:
        return self.value


@frozen(eq=False)
class Constructed(Shape):
    """An object that `build` makes from its parts, which it takes by name.

    `attributes` has the parts that can be read back from the object, under their names there.
    """

    build: Callable[[dict[str, Any]], object]
    parts: dict[str, Shape] = Factory(dict)
    attributes: dict[str, Shape] = Factory(dict)
    paths: dict[str, str] = Factory(dict)  # of the parts that are fields of the context
    altered: set[str] = Factory(set)  # the attributes that may not be what their parts were
    optional: set[str] = Factory(set)  # the parts that have a default, and no override

    def make(self, chooser: Chooser) -> Any:
        made = {}
        for name, part in self.parts.items():
            if chooser.keeps_defaults and name in self.optional:
                continue
            made[name] = chooser.fields[self.paths.get(name, "")] = part.make(chooser)
        try:
            return self.build(made)
        except (ValueError, OverflowError) as error:  # The second is from `int(inf)`.
            raise RejectedError from error


@frozen(eq=False)
class Collection(Shape):
    """A list, a set, a dict or a tuple of any length. An item of a dict has two parts."""

    cls: type
    item: Sequence[Shape]
    count: OneOf = Factory(lambda: OneOf([Fixed(count) for count in range(5)]))

    def make(self, chooser: Chooser) -> Any:
        rows = [[part.make(chooser) for part in self.item] for _ in range(self.count.make(chooser))]
        return self.cls(rows if self.cls is dict else [row[0] for row in rows])


@frozen(repr=False)
class Unfilled:
    """A placeholder for a field that cannot be drawn, such as a service. Using it raises."""

    _path: str
    _type: str

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._refuse()

    def _refuse(self, *arguments: object) -> Any:
        raise UsageError(
            f"contexts() cannot make up {self._path} ({self._type}), and it is in use. "
            f"Give a value or a strategy: contexts(..., {self._path.replace('.', '__')}=...)."
        )

    __bool__ = __call__ = __lt__ = __le__ = __gt__ = __ge__ = __getitem__ = _refuse

    def __repr__(self) -> str:
        return "<unfilled>"
