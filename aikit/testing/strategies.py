"""Hypothesis strategies for conditions and for contexts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar, cast

from hypothesis import strategies as st
from typing_extensions import TypeForm

from aikit.chart.definition import Definition
from aikit.conditions.tree import Expr, Not, When, all_of, any_of
from aikit.conditions.values import as_condition
from aikit.engine.tooling import chart_of
from aikit.errors import DefinitionError, WrongTypeError, did_you_mean
from aikit.reflection.annotations import type_name
from aikit.testing.drawing import DrawingPlan, Scalar
from aikit.testing.hints import Hint, hints_in

C = TypeVar("C")


def conditions(*leaves: When[Any], max_leaves: int = 8) -> st.SearchStrategy[Expr[Any]]:
    """AND, OR and NOT trees over `leaves`. A tree shrinks towards the first leaf on its own."""
    if not leaves:
        raise DefinitionError("conditions() has no leaves. Give the conditions to combine.")
    if not isinstance(max_leaves, int) or max_leaves < 1:
        raise DefinitionError(f"conditions: max_leaves is {max_leaves!r}. Give 1 or more.")

    def grow(trees: st.SearchStrategy[Expr[Any]]) -> st.SearchStrategy[Expr[Any]]:
        terms = st.lists(trees, min_size=2, max_size=3)
        return st.one_of(
            trees.map(Not),
            terms.map(lambda each: all_of(*each)),
            terms.map(lambda each: any_of(*each)),
        )

    ends = st.sampled_from([as_condition(leaf) for leaf in leaves])
    return st.recursive(ends, grow, max_leaves=max_leaves)


def contexts(
    context: TypeForm[C], /, *conditions: When[Any] | Definition[Any], **overrides: object
) -> st.SearchStrategy[C]:
    """Contexts built from the annotations, on and beside the thresholds of `conditions`.

    A machine stands for the conditions of all its rules. An override is a strategy or a fixed
    value for one field; `body__hp` names the field `body.hp`.
    """
    place = f"contexts({type_name(context)})"
    hints = list(hints_in(_flattened(conditions)))
    by_path = {keyword.replace("__", "."): given for keyword, given in overrides.items()}
    compared = {path: (*hint.constants, 0)[0] for hint in hints for path in hint.paths}
    plan = DrawingPlan(by_path, compared)
    make = plan.record(context, "")
    if make is None:
        raise WrongTypeError(
            f"{place}: cannot tell how to build it. Give an attrs class, a dataclass or a "
            "Protocol, or write a strategy with st.builds()."
        )
    for path in sorted(by_path.keys() - set(plan.paths)):
        known = [each.replace(".", "__") for each in plan.paths]
        keyword = path.replace(".", "__")
        fix = did_you_mean(keyword, known) or f" It takes: {', '.join(known)}."
        raise DefinitionError(f"{place}: {keyword}: no such field to override.{fix}")
    _suggest(hints, plan)

    @st.composite
    def drawn_contexts(draw: st.DrawFn) -> C:
        return cast(C, make(draw, {}))

    return drawn_contexts()


def _flattened(sources: Iterable[object]) -> Iterator[Expr[Any]]:
    for source in sources:
        if isinstance(source, Definition):
            rules = chart_of(source).rules.values()
            yield from (rule.when for rule in rules if rule.when is not None)
        else:
            yield as_condition(source)


def _suggest(hints: list[Hint], plan: DrawingPlan) -> None:
    """Give each field the constants and the other fields that are mentioned along with it."""
    scalars: defaultdict[str, list[Scalar]] = defaultdict(list)
    constants = [constant for hint in hints for constant in hint.constants]
    for scalar in plan.scalars:
        scalars[scalar.path].append(scalar)
        scalar.others = constants
    # What is about no field in particular, as with a property, may be about any.
    loose: list[object] = []
    for hint in hints:
        paths = [p for p in plan.paths if p in hint.paths or p.split(".")[-1] in hint.names]
        about = [scalar for path in paths for scalar in scalars[path]]
        if not about and not set(paths) & set(hint.paths):
            loose += hint.constants
        for scalar in about:
            scalar.constants += hint.constants
            scalar.partners += [p for p in paths if p not in (scalar.path, *scalar.partners)]
    # A field must reach its partner's thresholds for the two to meet there.
    own = {path: [c for each in found for c in each.constants] for path, found in scalars.items()}
    for scalar in plan.scalars:
        scalar.constants += [c for path in scalar.partners for c in own.get(path, ())] + loose
