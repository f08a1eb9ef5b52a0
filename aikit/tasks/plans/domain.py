"""A plan's goal and actions, compiled for the search.

A *situation* is a tuple with a value for each predicted path, which is a key of some `sets`. All
else that the declaration reads, be it a function or another path, is a *source*. Each condition,
cost and prediction becomes a `PlanFormula`: Python code over a `situation`, and over the `present`,
which reads the sources. So `(wood < wanted) & ~axe` has the terms

    situation[1] < present.read(0, situation)
    not situation[0]
"""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from fractions import Fraction
from functools import lru_cache
from math import inf
from numbers import Real
from operator import attrgetter
from typing import Any, TypeAlias, cast

from attrs import Factory, define, frozen

from aikit.conditions.coding import Coder
from aikit.conditions.durations import Amount
from aikit.conditions.tree import And, Expr, code_of, parts_of
from aikit.conditions.values import PathValue, Value, value_code
from aikit.errors import DefinitionError
from aikit.reflection.immutability import is_immutable
from aikit.reflection.typecheck import is_hashable
from aikit.tasks.plans.views import path_tree

Situation: TypeAlias = tuple[Any, ...]
Reader: TypeAlias = Callable[[Situation, Any], Any]  # takes a situation and the `Present`
# An action that can be taken: its position as a character, its cost, and the next situation.
Successor: TypeAlias = tuple[str, int, Situation]

# Costs are added as whole numbers of this many to a unit. So 0.1 and 0.2 cost as much as 0.3, and
# the rest of a cheapest series is a cheapest series too, whatever the rounding of floats.
COST_UNIT = 10**30


@frozen(eq=False)
class ActionTerms:
    """What one action was given."""

    when: Expr[Any] | None
    sets: tuple[tuple[PathValue, object], ...]
    cost: Amount


@frozen(eq=False)
class Input:
    """A largest part of a formula that names no predicted path. Its value is in the cache key."""

    read: Reader
    sources: frozenset[int]


@frozen(eq=False)
class PlanFormula:
    declared: object  # a condition, a value or a constant
    code: str
    read: Reader
    paths: frozenset[int]  # the predicted paths that it names
    inputs: tuple[Input, ...]


@frozen(eq=False)
class CompiledAction:
    terms: tuple[PlanFormula, ...]  # those that `&` joins in its `when`
    cost: PlanFormula
    sets: dict[int, PlanFormula]

    def formulas(self, paths: Set[int]) -> list[PlanFormula]:
        """List the action's formulas that matter when only these predicted paths do."""
        return [*self.terms, self.cost, *(e for path, e in self.sets.items() if path in paths)]


class Domain:
    def __init__(self, goal: Expr[Any], actions: Sequence[ActionTerms]) -> None:
        self.paths = [*dict.fromkeys(key.path for each in actions for key, _ in each.sets)]
        self.tree = path_tree(self.paths)
        compiler = self._compiler = _Compiler({path: at for at, path in enumerate(self.paths)})
        self.goal = compiler.terms(goal)
        self.actions = [
            CompiledAction(
                compiler.terms(each.when),
                compiler.formula(each.cost),
                {compiler.places[key.path]: compiler.formula(new) for key, new in each.sets},
            )
            for each in actions
        ]
        self.setters: list[list[int]] = [[] for _ in self.paths]
        for position, action in enumerate(self.actions):
            for path in action.sets:
                self.setters[path].append(position)
        self.sources = compiler.sources
        # An attribute of a predicted value may be a property, or differ between equal values.
        self.is_cacheable = not compiler.looks_inside and is_immutable((*compiler.compared,), {})
        self.is_goal = compiler.reader(_all_of(self.goal))
        # It is given a situation, the present, and the actions and the paths that are searched.
        self.successors: Callable[[Situation, Any, Set[int], Set[int]], list[Successor]]
        self.successors = compiler.function("\n".join(self._successor_lines()))

    def path_reader(self, wanted: Set[int]) -> Callable[[Any], Situation]:
        """Generate a function that reads a context's situation, with None for paths not wanted."""
        codes = [f"ctx.{path}" if at in wanted else "None" for at, path in enumerate(self.paths)]
        return self._compiler.function(f"def run(ctx): return ({', '.join(codes)},)")

    def _successor_lines(self) -> Iterator[str]:
        bind = self._compiler.bind
        yield "def run(situation, present, actions, paths):"
        yield "    found = []"
        for position, action in enumerate(self.actions):
            test, cost = f"{position} in actions and {_all_of(action.terms)}", action.cost.declared
            if isinstance(cost, Value):
                test += f" and (cost := {bind(whole_cost)}({action.cost.code}, {bind(cost)}))"
            yield f"    if {test}:"
            yield "        after = [*situation]"
            for path, new in action.sets.items():
                yield f"        if {path} in paths: after[{path}] = {new.code}"
            units = "cost" if isinstance(cost, Value) else whole_cost(cost, cost)
            yield f"        found.append(({chr(position)!a}, {units}, tuple(after)))"
        yield "    return found"


def whole_cost(cost: object, declared: object) -> int:
    """Convert a cost to the search's units. An infinite one gives 0, for an unusable action."""
    if type(cost) is int and cost > 0:
        return cost * COST_UNIT
    if isinstance(cost, bool) or not isinstance(cost, Real) or not float(cost) > 0:
        raise DefinitionError(f"the cost `{declared}` is {cost!r}. Make it a number above 0.")
    return 0 if cost == inf else _in_units(float(cost))


@lru_cache(maxsize=1024)
def _in_units(cost: float) -> int:
    return max(round(Fraction(repr(cost)) * COST_UNIT), 1)


def _all_of(terms: Iterable[PlanFormula]) -> str:
    return " and ".join(f"({each.code})" for each in terms) or "True"


@define
class _Compiler:
    """Compiles formulas. Constants are bound under made-up names, so no text becomes code."""

    places: dict[str, int]
    sources: list[Callable[[Any], object]] = Factory(list)
    compared: list[object] = Factory(list)  # the constants that the search itself works with
    looks_inside: bool = False  # whether a formula reads an attribute of a predicted value
    _numbers: dict[object, int] = Factory(dict)
    _names: dict[str, Any] = Factory(dict)

    def terms(self, cond: Expr[Any] | None) -> tuple[PlanFormula, ...]:
        terms = () if cond is None else parts_of(cond) if isinstance(cond, And) else (cond,)
        return tuple(map(self.formula, terms))

    def formula(self, declared: object) -> PlanFormula:
        coder = _SituationCoder(self)
        code = coder.code_for(declared)
        inputs = self._inputs(declared, coder, code)
        if coder.paths or not isinstance(declared, Expr | Value):
            self.compared += coder.constants
        return PlanFormula(declared, code, self.reader(code), frozenset(coder.paths), (*inputs,))

    def source(self, key: object, function: Callable[[Any], object]) -> int:
        """Return the number of a source, which is the same wherever that source is named."""
        number = self._numbers.setdefault(key if is_hashable(key) else id(key), len(self.sources))
        if number == len(self.sources):
            self.sources.append(function)
        return number

    def bind(self, thing: object) -> str:
        self._names[name := f"bound_{len(self._names)}"] = thing
        return name

    def reader(self, code: str) -> Reader:
        return self.function(f"def run(situation, present): return {code}")

    def function(self, text: str) -> Callable[..., Any]:
        made: dict[str, Callable[..., Any]] = {}
        exec(compile(text, "<aikit plan>", "exec"), self._names, made)
        return made["run"]

    def _inputs(self, declared: object, coder: "_SituationCoder", code: str) -> Iterator[Input]:
        if not coder.paths:
            if coder.sources or isinstance(declared, Expr):
                yield Input(self.reader(code), frozenset(coder.sources))
        elif isinstance(declared, Expr) and parts_of(declared):
            for part in parts_of(declared):
                inner = _SituationCoder(self)
                yield from self._inputs(part, inner, inner.code_for(part))
        else:
            for number in coder.sources:
                yield Input(self.reader(_source_code(number)), frozenset([number]))


class _SituationCoder:
    """Writes one formula, and notes what it reads.

    It has the methods of a `Coder` that conditions without timed terms need.
    """

    def __init__(self, compiler: _Compiler) -> None:
        self._compiler = compiler
        self._names_an_owner = False
        self.paths: set[int] = set()
        self.sources: list[int] = []
        self.constants: list[object] = []

    def code_for(self, declared: Any) -> str:
        coder, is_condition = cast(Coder, self), isinstance(declared, Expr)
        code = code_of(declared, coder) if is_condition else value_code(declared, coder)
        if self._names_an_owner:
            # Only running it on a view tells if `body.eq(other)` depends on a predicted `body.hp`.
            self.paths, self.sources = set(), []
            code = self.call(declared.evaluate if is_condition else declared)
        return f"(True if {code} else False)" if is_condition else code

    def constant(self, value: object) -> str:
        self.constants.append(value)
        return self._compiler.bind(value)

    def path(self, path: str) -> str:
        steps, places = path.split("."), self._compiler.places
        for length in range(1, len(steps) + 1):
            if (place := places.get(".".join(steps[:length]))) is not None:
                self.paths.add(place)
                self._compiler.looks_inside |= length < len(steps)
                return ".".join([f"situation[{place}]", *steps[length:]])
        self._names_an_owner |= any(each.startswith(f"{path}.") for each in places)
        return self._source(path, attrgetter(path))

    def call(self, function: Callable[[Any], object]) -> str:
        return self._source(function, function)

    def helper(self, function: Callable[..., float]) -> str:
        return self._compiler.bind(function)

    def seen(self, code: str) -> str:
        return code

    def result(self, code: str) -> str:
        return code

    def _source(self, key: object, function: Callable[[Any], object]) -> str:
        self.sources.append(self._compiler.source(key, function))
        return _source_code(self.sources[-1])


def _source_code(number: int) -> str:
    return f"present.read({number}, situation)"
