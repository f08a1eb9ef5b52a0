"""What all tasks share, and those that need few words: `call`, `check` and the loops."""

from __future__ import annotations

import operator
from collections.abc import Callable
from enum import Enum
from typing import Any, TypeAlias, TypeVar

from aikit.chart.definition import Declaration, Member, MemberObject, layers_of, name_of, named
from aikit.chart.kinds import Kind
from aikit.conditions.timed import After, Done, HeldFor
from aikit.conditions.tree import Expr, When, walk
from aikit.conditions.values import as_condition
from aikit.engine.tasks.instants import CallKind, CheckKind
from aikit.engine.tasks.rounds import LoopKind, RepeatKind, RetryKind
from aikit.errors import DefinitionError, WrongTypeError
from aikit.machine import Startable
from aikit.reflection.signatures import check_takes
from aikit.states import State, label

C = TypeVar("C")
X = TypeVar("X")

Step: TypeAlias = Member[X] | State[X]


class Task(Startable[C]):
    """A member that ends, in success or in failure. Each function of `aikit.tasks` makes one.

    Like a machine, a task can be started, spawned and nested, and takes `limit` and `claim`. It has
    no rules of its own. A rule of a machine around it may have one of its steps as a source.
    """


def call(fn: Callable[[X], object], /, *, name: str | None = None) -> Task[X]:
    """A task that calls `fn(ctx)` and takes no time. It succeeds unless `fn` returns `Fail`.

    It goes by the function's name, or by `name`.

    >>> from aikit.tasks import sequence
    >>> brain = sequence("greet", call(lambda ctx: print("hello", ctx))).start("you")
    >>> brain.tick(0)
    hello you
    """
    check_takes(fn, "call()", ("ctx",))
    own = getattr(fn, "__name__", "")
    usable = isinstance(own, str) and own.isidentifier()
    return Task(Declaration(name or (own if usable else "call"), CallKind(fn), ()))


def check(cond: When[X], /, *, name: str = "check") -> Task[X]:
    """A task that takes no time, and succeeds if the condition holds. Otherwise it fails."""
    return Task(Declaration(name, CheckKind(task_condition(cond, "check()", After, HeldFor)), ()))


def loop(task: Step[X], /) -> Task[X]:
    """Run a task again and again, however it ends. The loop goes by the task's name.

    A new round is entered as the last one ends, and gets what is left of the tick. If the last
    round took no time, the new one waits for the next tick, so a loop cannot hang.
    """
    return Task(wrapping(task, LoopKind()))


def repeat(task: Step[X], times: int | None = None) -> Task[X]:
    """Run a task again while it succeeds, for at most `times` rounds. It ends as the last does."""
    return Task(wrapping(task, RepeatKind(_rounds(times, "repeat"))))


def retry(task: Step[X], times: int | None = None) -> Task[X]:
    """Run a task again while it fails, for at most `times` rounds. It ends as the last does."""
    return Task(wrapping(task, RetryKind(_rounds(times, "retry"))))


def wrapping(member: object, kind: Kind) -> Declaration:
    member = as_member(member, f"{kind.name}()")
    return Declaration(name_of(layers_of(member)[0]), kind, (member,))


def as_member(given: Any, place: str) -> object:
    """A step as a member. An instance of a state needs no name of its own here."""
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


def task_condition(given: object, place: str, *refused: type) -> Expr[Any]:
    """A condition for a task, which has no rule's source for some terms to speak of."""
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


def _rounds(times: object, verb: str) -> int | None:
    return None if times is None else whole_number(times, f"{verb}(): times", 1)
