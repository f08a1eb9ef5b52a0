"""Hypothesis strategies for conditions and for contexts."""

from typing import Any, TypeVar, cast, get_origin

from hypothesis import currently_in_test_context, note
from hypothesis import strategies as st
from typing_extensions import TypeForm

from aikit.blackboard.sharing import shared_fields
from aikit.chart.definition import Definition
from aikit.conditions.tree import Expr, Not, When, all_of, any_of
from aikit.conditions.values import as_condition
from aikit.errors import DefinitionError, WrongTypeError
from aikit.states import label
from aikit.testing.spaces.space import Sample, Space, conditions_in, describe

C = TypeVar("C")

# The attribute by which a strategy from `contexts` tells the assertions what it stands for.
_SPACE = "aikit_space"


def conditions(*leaves: When[Any], max_leaves: int = 8) -> st.SearchStrategy[Expr[Any]]:
    """Return a Hypothesis strategy for AND, OR and NOT trees over `leaves`.

    A tree has at most `max_leaves` leaves, and shrinks towards the first leaf on its own. With no
    leaves, or one that is no condition, this raises `DefinitionError`.
    """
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
    """Return a Hypothesis strategy that builds contexts of a class from its annotations.

    conditions: the fields land on and beside the thresholds of these. A machine stands for all of
        its own.
    overrides: a strategy or a fixed value for a field. `body__hp` names the field `body.hp`.

    A field that is compared with another lands on and beside that one. For a function or a
    `Condition` object, the thresholds are the numbers and strings in its code, fields, closure and
    globals. A default is always among the values. By its annotation, a field gets:

    - `int`, `float`, `str`: the thresholds, and now and then any value. A number is within a
      million of 0, or is an infinity that a condition compares it with.
    - `bool`, an enum, `Literal`, a union: each option.
    - A record, or a class with a typed `__init__`: one that is built in the same way. A
      `ValueError` from a validator discards the example. A Protocol gets a stand-in.
    - `complex`, pygame's vectors, short tuples of numbers, and fields called `x`, `y` and `z`:
      positions, which often lie level with the one before, or a threshold away.
    - A NumPy array: a position of 2 to 4 numbers, shaped as its default or annotation says, else
      of two floats. A larger default is kept.
    - A container, `Facts`, or a `Pool` of plain items: up to four, with those that `has` seeks.
    - A `shared` attribute: a value of its key's type, on a board that is made for each context.
    - Other standard types: Hypothesis's `from_type`. Anything else, and a Protocol's methods: the
      default, or a placeholder that asks for an override when it is used.

    An unknown field, or a class that cannot be built, raises `DefinitionError`.

    >>> from attrs import define
    >>> from hypothesis import find
    >>> from aikit import value
    >>> @define
    ... class Guard:
    ...     hp: int
    ...     name: str
    >>> dying = value(Guard, "hp").eq(-273)
    >>> find(contexts(Guard, dying, name="Ana"), dying.evaluate)
    Guard(hp=-273, name='Ana')
    """
    space = Space(context, list(conditions_in(conditions)), overrides)
    strategy = space.samples().map(_context_of)
    setattr(strategy, _SPACE, space)
    return cast(st.SearchStrategy[C], strategy)


def source_for(given: Any, conditions: list[Expr[Any]]) -> Space | st.SearchStrategy[Sample]:
    """Turn an assertion's `contexts` into a `Space`, or for a user's own strategy, its samples."""
    if isinstance(given, st.SearchStrategy):
        space: Space | None = vars(given).get(_SPACE)
        return space.knowing(conditions) if space else given.map(lambda ctx: Sample(ctx, {}))
    if isinstance(get_origin(given) or given, type):
        return Space(given, conditions, {})
    raise WrongTypeError(
        f"contexts is {label(given)}. Give a context class, or a strategy such as contexts(Guard)."
    )


def _context_of(sample: Sample) -> object:
    if shared_fields(type(sample.ctx)) and currently_in_test_context():
        note(describe(sample.ctx))
    return sample.ctx
