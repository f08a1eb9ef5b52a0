"""Tasks made of others: `sequence`, `fallback` and `choice`."""

from __future__ import annotations

from enum import Enum
from math import inf
from numbers import Real
from typing import Any, Generic, Literal, TypeVar

from aikit.chart.definition import Declaration, GlobalState
from aikit.chart.kinds import Kind
from aikit.common.clock import checked_duration
from aikit.conditions.durations import Duration, as_duration, as_value
from aikit.conditions.tree import When
from aikit.engine.tasks.choices import ChoiceKind, Terms
from aikit.engine.tasks.series import FallbackKind, SequenceKind
from aikit.errors import DefinitionError
from aikit.states import label
from aikit.tasks.members import Step, Task, as_member, task_condition, whole_number

C = TypeVar("C")
C_contra = TypeVar("C_contra", contravariant=True)


class sequence(Task[C]):
    """Run tasks in order. It fails as soon as one does, and else succeeds with the last.

    tasks: states, machines or other tasks. Two of one name become `wait` and `wait 2`.
    global_state: a state that is active around the steps, and can hold data that they share.
    restart: whether to begin again after a suspension, and not carry on where it was.

    >>> from aikit.tasks import step
    >>> slam = sequence("slam", step("windup", seconds=0.6), step("strike", seconds=0.1))
    >>> brain = slam.start(None)
    >>> brain.tick(0.65); brain.state
    'strike'
    >>> brain.tick(0.05); brain.outcome
    Succeed()
    """

    def __init__(
        self,
        name: str,
        *tasks: Step[C],
        global_state: GlobalState[C] | None = None,
        restart: bool = False,
    ) -> None:
        super().__init__(_declare(name, SequenceKind(bool(restart)), tasks, global_state))


class fallback(Task[C]):
    """Try tasks in order. It succeeds as soon as one does, and else fails with the last.

    Behaviour trees call this a selector. The options are those of `sequence`.
    """

    def __init__(
        self,
        name: str,
        *tasks: Step[C],
        global_state: GlobalState[C] | None = None,
        restart: bool = False,
    ) -> None:
        super().__init__(_declare(name, FallbackKind(bool(restart)), tasks, global_state))


class option(Generic[C_contra]):
    """One task that a `choice` may pick.

    score: a number, a value or a function of the context. With 0 or less, the option is out.
    when: a condition, without which it is out.
    cooldown: how long it is out after it has exited.

    It is also out while it cannot get a token or an item that it needs.
    """

    __slots__ = ("_task", "_terms")

    def __init__(
        self,
        task: Step[C_contra],
        score: Duration[C_contra] = 1,
        *,
        when: When[C_contra] | None = None,
        cooldown: Duration[C_contra] | None = None,
    ) -> None:
        self._task = as_member(task, "option()")
        place = f"option({label(self._task)})"
        computed = as_value(score, f"{place}: the score")
        if computed is None and not (isinstance(score, Real) and -inf < score < inf):
            raise DefinitionError(
                f"{place}: the score is {score!r}. Give a finite number, a value or a function."
            )
        self._terms = Terms(
            float(score) if computed is None else computed,
            None if when is None else task_condition(when, place),
            None if cooldown is None else as_duration(cooldown, f"{place}: cooldown"),
        )

    def __repr__(self) -> str:
        return f"option({label(self._task)})"


class choice(Task[C]):
    """Pick one option, run it, and end as it does. With no option left, it fails.

    options: each is an `option(...)`, or a bare task, which has the score 1.
    by: "score" takes the highest, and the first of equals. "weight" draws in proportion.
    no_repeat: how many of the last picks are out, as long as another option is left.
    every: how often to score again while an option runs, and switch if another is better.
    margin: by how much the other must be better.

    >>> snack = choice[int]("snack", option("apple", 2), option("cake", lambda hunger: hunger))
    >>> brain = snack.start(5)
    >>> brain.tick(0); brain.state
    'cake'
    """

    def __init__(
        self,
        name: str,
        *options: option[C] | Step[C],
        by: Literal["score", "weight"] = "score",
        no_repeat: int = 0,
        every: Duration[C] | None = None,
        margin: float = 0,
    ) -> None:
        place = f"choice({label(name)})"
        if by not in ("score", "weight"):
            raise DefinitionError(f"{place}: by is {by!r}. Give 'score' or 'weight'.")
        if margin and every is None:
            raise DefinitionError(
                f"{place}: a margin only counts when it scores again. Give `every` too."
            )
        given = [each if isinstance(each, option) else option(each) for each in options]
        kind = ChoiceKind(
            tuple(each._terms for each in given),
            by == "weight",
            whole_number(no_repeat, f"{place}: no_repeat", 0),
            None if every is None else as_duration(every, f"{place}: every"),
            checked_duration(margin, f"{place}: margin"),
        )
        super().__init__(_declare(name, kind, tuple(each._task for each in given), None))


def _declare(name: Any, kind: Kind, tasks: tuple[object, ...], global_state: object) -> Declaration:
    place = f"{kind.name}({label(name)})"
    if not isinstance(name, str | Enum):
        raise DefinitionError(
            f"{place}: the first argument is its name. Write {kind.name}('name', ...)."
        )
    if not tasks:
        noun = "options" if isinstance(kind, ChoiceKind) else "steps"
        raise DefinitionError(f"{place} has no {noun}. Give at least one.")
    members = tuple(as_member(each, place) for each in tasks)
    return Declaration(name, kind, members, global_state=global_state)  # type: ignore[arg-type]
