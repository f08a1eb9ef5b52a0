"""`plan` and `action`, and the checks on what they are given."""

from __future__ import annotations

from collections.abc import Mapping
from inspect import isroutine
from math import inf
from numbers import Real
from typing import Any, Generic, TypeVar

from aikit.conditions.durations import Amount, Duration, as_value
from aikit.conditions.text import as_text
from aikit.conditions.timed import NeedsBrain
from aikit.conditions.tree import Expr, Needs, When, check_definition, walk
from aikit.conditions.values import PathValue, Value, as_condition, draws
from aikit.errors import DefinitionError, WrongTypeError
from aikit.reflection.typecheck import is_hashable
from aikit.states import label
from aikit.tasks.plans.domain import ActionTerms
from aikit.tasks.plans.form import DEFAULT_LIMIT, PlanForm
from aikit.tasks.task import Step, Task, as_member, whole_number, with_steps

C = TypeVar("C")
C_contra = TypeVar("C_contra", contravariant=True)


class action(Generic[C_contra]):
    """One task that a `plan` may use, with what it needs and what it is expected to do.

    when: a condition, without which it cannot start.
    sets: for some paths of the context, what they will be once it has succeeded: a constant, or a
        value that is read as things were before. This only predicts, and the task does the work.
    cost: a number above 0, a value or a function of the context.

    All three are judged on the values that the earlier actions of a series predict.
    """

    __slots__ = ("_task", "_terms")

    def __init__(
        self,
        task: Step[C_contra],
        *,
        when: When[C_contra] | None = None,
        sets: Mapping[Value[Needs[C_contra], Any], object],
        cost: Duration[C_contra] = 1,
    ) -> None:
        self._task = as_member(task, "action()")
        place = f"action({label(self._task)})"
        if not isinstance(sets, Mapping) or not sets:
            raise DefinitionError(
                f"{place}: sets is {as_text(sets)}, so no plan would use it. Give a dict of what "
                "it brings about, as in sets={value(Guard, 'armed'): True}."
            )
        self._terms = ActionTerms(
            None if when is None else _predictable(when, place),
            tuple([_prediction(path, new, place) for path, new in sets.items()]),
            _cost(cost, place),
        )

    def __repr__(self) -> str:
        return f"action({label(self._task)})"


class plan(Task[C]):
    """Reach a goal by the cheapest series of actions, and plan again whenever one ends.

    name: what paths and errors call the plan.
    goal: a condition on the context.
    actions: each is an `action(...)`.
    limit: the most situations that one search looks at.

    It succeeds if `goal` holds at its first tick, or after an action. It fails if no series reaches
    the goal, or none is found within `limit`. Of equally cheap series it takes the one whose first
    differing action was given first. An action that has failed is out until the plan ends, and one
    that lacks a token or an item is out of that pick.

    >>> from attrs import define
    >>> from aikit import value
    >>> @define
    ... class Cook:
    ...     fire: bool = False
    ...     fed: bool = False
    >>> fire, fed = value(Cook, "fire"), value(Cook, "fed")
    >>> eat = plan[Cook](
    ...     "eat", fed,
    ...     action("roast", when=fire, sets={fed: True}),
    ...     action("light fire", sets={fire: True}),
    ...     action("forage", sets={fed: True}, cost=5),
    ... )
    >>> brain = eat.start(Cook())
    >>> brain.tick(0); brain.state
    'light fire'
    """

    def __init__(
        self, name: str, goal: When[C], *actions: action[C], limit: int = DEFAULT_LIMIT
    ) -> None:
        place = f"plan({label(name)})"
        if isinstance(goal, action):
            raise DefinitionError(f"{place} has no goal. Write plan('name', goal, action(...)).")
        for each in actions:
            if not isinstance(each, action):
                raise WrongTypeError(
                    f"{place}: {label(each)} is not an action. Write action(task, sets={{...}})."
                )
        terms = tuple(each._terms for each in actions)
        _check_apart({key.path for each in terms for key, _ in each.sets}, place)
        if not actions:
            raise DefinitionError(f"{place} has no actions. Give at least one.")
        form = PlanForm(_predictable(goal, place), terms, whole_number(limit, f"{place}: limit", 1))
        super().__init__(with_steps(name, form, [each._task for each in actions]))


def _predictable(given: object, place: str) -> Expr[Any]:
    cond = as_condition(given)
    for term in walk(cond):
        if isinstance(term, NeedsBrain):
            raise DefinitionError(
                f"{place}: a plan cannot predict `{term}`. Use it in a rule or a `fail_if`, or "
                "keep its result in the context."
            )
        check_definition(term)
    return cond


def _prediction(path: object, new: object, place: str) -> tuple[PathValue, object]:
    if not isinstance(path, PathValue):
        raise WrongTypeError(
            f"{place}: sets has the key {as_text(path)}. Give a path, as in value(Guard, 'armed'). "
            "To predict what a function gives, make that a property."
        )
    if isinstance(new, Expr):
        return path, _predictable(new, place)
    if isroutine(new):
        return path, as_value(new, f"{place}: the value for `{path}`")
    if draws(new):
        raise DefinitionError(f"{place}: a plan cannot predict `{new}`. Give the likeliest value.")
    if not isinstance(new, Value) and not is_hashable(new):
        raise WrongTypeError(
            f"{place}: sets gives `{path}` the value {as_text(new)}, which cannot be hashed. "
            "Use a tuple, a frozenset or a frozen class."
        )
    return path, new


def _cost(given: object, place: str) -> Amount:
    computed = as_value(given, f"{place}: the cost")
    if computed is not None and not draws(computed):
        return computed
    if isinstance(given, bool) or not (isinstance(given, Real) and 0 < float(given) < inf):
        raise DefinitionError(
            f"{place}: the cost is {as_text(given)}. Give a finite number above 0, or a value or a "
            "function that draws nothing."
        )
    return float(given)


def _check_apart(paths: set[str], place: str) -> None:
    for path in sorted(paths):
        owner = path
        while owner := owner.rpartition(".")[0]:
            if owner in paths:
                raise DefinitionError(
                    f"{place}: its actions set both `{owner}` and `{path}`, which lies inside it. "
                    "Predict only one of them."
                )
