"""What all tasks share: their base class, and the checks on their arguments."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from aikit.chart.definition import Declaration, Member, MemberObject, layers_of, name_of, named
from aikit.chart.kinds import Kind
from aikit.conditions.timed import Done
from aikit.conditions.tree import Expr, walk
from aikit.conditions.values import as_condition
from aikit.errors import DefinitionError, UsageError, WrongTypeError
from aikit.machine import Startable
from aikit.states import State, label

C = TypeVar("C")
X = TypeVar("X")

Step: TypeAlias = Member[X] | State[X]


class Task(Startable[C]):
    """A member that ends, in success or in failure. Each function of `aikit.tasks` makes one.

    Like a machine, a task can be started, spawned and nested, and takes `limit` and `claim`. It has
    no rules of its own. A rule of a machine around it may have one of its steps as a source.
    """

    if not TYPE_CHECKING:  # Type checkers are to go on rejecting the `await`.

        def __await__(self):
            raise UsageError(
                f"the task {self.name!r} cannot be awaited: a script awaits only wait() and "
                "next_tick(). Write its steps as awaits, or put it and the script in a sequence."
            )


def with_steps(
    name: Any, kind: Kind, tasks: Sequence[object], global_state: object = None, noun: str = "steps"
) -> Declaration:
    """Return the declaration of a task that is made of other tasks."""
    place = f"{kind.name}({label(name)})"
    if not isinstance(name, str | Enum):
        raise DefinitionError(
            f"{place}: the first argument is its name. Write {kind.name}('name', ...)."
        )
    if not tasks:
        raise DefinitionError(f"{place} has no {noun}. Give at least one.")
    members = tuple(as_member(each, place) for each in tasks)
    return Declaration(name, kind, members, global_state=global_state)  # type: ignore[arg-type]


def wrapping(member: object, kind: Kind) -> Declaration:
    """Return the declaration of a task that wraps one member, under that member's name."""
    member = as_member(member, f"{kind.name}()")
    return Declaration(name_of(layers_of(member)[0]), kind, (member,))


def as_member(given: Any, place: str) -> object:
    """Check that `given` can be a step, and return it as a member. An instance gets a name."""
    if isinstance(given, State):
        return named(type(given).__name__, given)
    member = layers_of(given)[0]
    if isinstance(member, MemberObject | str | Enum) or (
        isinstance(member, type) and issubclass(member, State)
    ):
        return given
    if isinstance(given, Expr):
        fix = "Wrap a condition in check()."
    elif isinstance(given, list | tuple):
        fix = "Give the steps one by one, or unpack them with *."
    elif callable(given) and not isinstance(given, type):
        fix = "Wrap a function in call()."
    else:
        fix = "Give a state, a machine or a task; option() goes only in a choice."
    raise WrongTypeError(
        f"{place}: {given if isinstance(given, Expr) else label(given)} is not a task. {fix}"
    )


def name_for(function: object, otherwise: str) -> str:
    """Return a function's name for its step, or `otherwise` for a lambda."""
    own = getattr(function, "__name__", "")
    return own if isinstance(own, str) and own.isidentifier() else otherwise


def task_condition(given: object, place: str, *refused: type) -> Expr[Any]:
    """Check a condition for a task, which refuses `done` and the term classes in `refused`."""
    cond = as_condition(given)
    for term in walk(cond):
        if isinstance(term, Done):
            raise DefinitionError(f"{place}: `{term}` speaks of a rule's source. Use it in a rule.")
        if isinstance(term, refused):
            raise DefinitionError(
                f"{place}: `{term}` cannot keep time here. Use a step's `seconds` or `timeout`."
            )
    return cond


def whole_number(given: Any, what: str, least: int) -> int:
    if isinstance(given, bool) or not hasattr(given, "__index__") or given < least:
        raise DefinitionError(f"{what} is {given!r}. Give a whole number, {least} or more.")
    return operator.index(given)
