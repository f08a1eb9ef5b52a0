"""`step` and `wait`: a member, with what ends it."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from enum import Enum
from typing import Any, Generic, Protocol, TypedDict, Unpack, overload

from typing_extensions import TypeVar

from aikit.chart.definition import declaration_of
from aikit.chart.matching import checked_events
from aikit.conditions.durations import Duration, as_duration
from aikit.conditions.timed import After
from aikit.conditions.tree import When
from aikit.errors import DefinitionError, UsageError
from aikit.reflection.signatures import check_takes, wants
from aikit.states import State, label
from aikit.tasks.script_form import executing
from aikit.tasks.step_form import StepForm
from aikit.tasks.task import Step, Task, task_condition, wrapping

# A step that reads nothing, such as `wait(1)`, fits any context.
C = TypeVar("C", default=Any)
X = TypeVar("X", default=Any)
E = TypeVar("E")
T_co = TypeVar("T_co", covariant=True, default=Any)

Events = type | str | Enum | Sequence[type | str | Enum]


class Future(Protocol[T_co]):
    """What asyncio's futures and tasks, and those of concurrent.futures, have in common."""

    def done(self) -> bool: ...
    def result(self) -> T_co: ...
    def cancel(self) -> object: ...


class Failing(TypedDict, Generic[X], total=False):
    timeout: Duration[X] | None
    fail_if: When[X] | None
    otherwise: Callable[[X], object] | None


class StepOptions(Failing[X], Generic[X], total=False):
    seconds: Duration[X] | None
    until: When[X] | None
    make: Callable[[X], State[X]] | None


class step(Task[C]):
    """Run a member, under its own name, until it ends or one of these ends it.

    seconds: it succeeds after this long. The member is given exactly this much time in all.
    until: it succeeds once this condition holds.
    on, where: it succeeds at this event, as for a rule. If the event comes while the step is
        suspended and nothing else takes it, it is kept until the step resumes.
    future: `future(ctx)` is called on entry, and gives an asyncio or concurrent.futures future. The
        step succeeds with its result, fails if it raises or is cancelled, and cancels it on exit.
    do: `do(ctx)` runs on success. With `on` or `future` it is `do(ctx, value)`, and runs only if
        that ended the step.
    timeout: it fails after this long.
    fail_if: it fails once this condition holds. If it holds already, the member is not entered.
    otherwise: `otherwise(ctx)` runs on failure, before the member exits. An interruption is no
        failure.
    make: `make(ctx)` builds the instance of the member, which must be a class that has data.

    A bad option raises `DefinitionError` at once.

    >>> brain = step("knock", on="answer", timeout=3).start(None)
    >>> brain.tick(3); brain.outcome
    Fail(reason='it timed out')
    """

    @overload
    def __init__(
        self,
        member: Step[C],
        *,
        do: Callable[[C], object] | None = None,
        **ends: Unpack[StepOptions[C]],
    ) -> None: ...
    @overload
    def __init__(
        self,
        member: Step[C],
        *,
        on: type[E],
        where: Callable[[C, E], object] | None = None,
        do: Callable[[C, E], object] | Callable[[C], object] | None = None,
        **ends: Unpack[StepOptions[C]],
    ) -> None: ...
    @overload
    def __init__(
        self,
        member: Step[C],
        *,
        future: Callable[[C], Future[E]],
        do: Callable[[C, E], object] | Callable[[C], object] | None = None,
        **ends: Unpack[StepOptions[C]],
    ) -> None: ...
    @overload
    def __init__(
        self,
        member: Step[C],
        *,
        on: str | Enum | Sequence[type | str | Enum],
        where: Callable[[C, Any], object] | None = None,
        future: Callable[[C], Future[Any]] | None = None,
        do: Callable[[C, Any], object] | Callable[[C], object] | None = None,
        **ends: Unpack[StepOptions[C]],
    ) -> None: ...
    @overload
    def __init__(
        self,
        member: Step[C],
        *,
        on: type,
        future: Callable[[C], Future[Any]],
        where: Callable[[C, Any], object] | None = None,
        do: Callable[[C, Any], object] | Callable[[C], object] | None = None,
        **ends: Unpack[StepOptions[C]],
    ) -> None: ...
    def __init__(
        self,
        member: Step[C],
        *,
        seconds: Duration[C] | None = None,
        until: When[C] | None = None,
        on: Events | None = None,
        where: Callable[..., object] | None = None,
        future: Callable[[C], Future[Any]] | None = None,
        do: Callable[..., object] | None = None,
        timeout: Duration[C] | None = None,
        fail_if: When[C] | None = None,
        otherwise: Callable[[C], object] | None = None,
        make: Callable[[C], State[C]] | None = None,
    ) -> None:
        place = f"step({label(member)})"
        form = _form(
            place, seconds, until, on, where, future, do, timeout, fail_if, otherwise, make
        )
        super().__init__(wrapping(member, form))


class Wait(Task[C], Generic[C, T_co]):
    """What `wait` gives: a task, which a script can also await for its event or its result."""

    _owns_name = True
    _script: Any = None  # the run that made it, until it is awaited

    def __await__(self) -> Generator[Any, Any, T_co]:
        self._script = None
        result: T_co = yield from awaiting(declaration_of(self).kind, "wait")
        return result

    def __del__(self) -> None:
        if self._script is not None:
            self._script.forgotten = "wait"

    def _inner_member(self) -> object:
        self._script = None  # it is being made a member, so it is not meant to be awaited
        return super()._inner_member()


@overload
def wait(
    seconds: None = None,
    *,
    name: str = "wait",
    on: type[E],
    where: Callable[[X, E], object] | None = None,
    do: Callable[[X, E], object] | Callable[[X], object] | None = None,
    **ends: Unpack[Failing[X]],
) -> Wait[X, E]: ...
@overload
def wait(
    seconds: Duration[X] | None = None,
    *,
    name: str = "wait",
    on: type[E],
    until: When[X] | None = None,
    where: Callable[[X, E], object] | None = None,
    do: Callable[[X, E], object] | Callable[[X], object] | None = None,
    **ends: Unpack[Failing[X]],
) -> Wait[X, E | None]: ...
@overload
def wait(
    seconds: None = None,
    *,
    name: str = "wait",
    future: Callable[[X], Future[E]],
    do: Callable[[X, E], object] | Callable[[X], object] | None = None,
    **ends: Unpack[Failing[X]],
) -> Wait[X, E]: ...
@overload
def wait(
    seconds: Duration[X] | None = None,
    *,
    name: str = "wait",
    future: Callable[[X], Future[E]],
    until: When[X] | None = None,
    do: Callable[[X, E], object] | Callable[[X], object] | None = None,
    **ends: Unpack[Failing[X]],
) -> Wait[X, E | None]: ...
@overload
def wait(
    seconds: Duration[X] | None = None,
    *,
    name: str = "wait",
    until: When[X] | None = None,
    do: Callable[[X], object] | None = None,
    **ends: Unpack[Failing[X]],
) -> Wait[X, None]: ...
@overload
def wait(
    seconds: Duration[X] | None = None,
    *,
    name: str = "wait",
    on: Events,
    until: When[X] | None = None,
    where: Callable[[X, Any], object] | None = None,
    future: Callable[[X], Future[Any]] | None = None,
    do: Callable[[X, Any], object] | Callable[[X], object] | None = None,
    **ends: Unpack[Failing[X]],
) -> Wait[X, Any]: ...
def wait(
    seconds: Duration[X] | None = None,
    *,
    name: str = "wait",
    until: When[X] | None = None,
    on: Events | None = None,
    where: Callable[..., object] | None = None,
    future: Callable[[X], Future[Any]] | None = None,
    do: Callable[..., object] | None = None,
    timeout: Duration[X] | None = None,
    fail_if: When[X] | None = None,
    otherwise: Callable[[X], object] | None = None,
) -> Wait[Any, Any]:
    """Make a `step` of an empty state called `name`. It has the options of `step`, less `make`.

    In a `Script`, await it. That gives the event or the future's result, or else None. Its
    `timeout` raises `TimeoutError` there, and any other failure fails the script.
    """
    script = executing.get()
    if script is not None:
        script.check_awaited()
    if not isinstance(name, str):
        raise DefinitionError(f"wait(): name is {name!r}. Give some text.")
    form = _form("wait()", seconds, until, on, where, future, do, timeout, fail_if, otherwise, None)
    made: Wait[Any, Any] = Wait(wrapping(name, form))
    made._script = script
    return made


def awaiting(kind: object, what: str) -> Generator[Any, Any, Any]:
    """Hand a step to the brain that drives this script, and give back its answer."""
    if executing.get() is None:
        raise UsageError(
            f"{what}() was awaited outside a Script, where no brain drives it. Await it in `run`."
        )
    return (yield kind)


def _form(
    place: str,
    seconds: Any,
    until: Any,
    on: Any,
    where: Any,
    future: Any,
    do: Any,
    timeout: Any,
    fail_if: Any,
    otherwise: Any,
    make: Any,
) -> StepForm:
    try:
        events = () if on is None else checked_events(on)
        if where is not None:
            check_takes(where, "where", ("ctx", "event"))
            if not events:
                raise DefinitionError("`where` filters events, but there is no `on`. Use `until`.")
        for role, function in (("future", future), ("otherwise", otherwise), ("make", make)):
            if function is not None:
                check_takes(function, role, ("ctx",))
        has_value = callable(do) and (bool(events) or future is not None)
        takes_value = has_value and wants(do, 2, events=events)
        if do is not None:
            check_takes(do, "do", ("ctx", "value") if takes_value else ("ctx",))
        return StepForm(
            seconds=None if seconds is None else as_duration(seconds, "seconds"),
            until=None if until is None else task_condition(until, "until", After),
            on=events,
            where=where,
            future=future,
            do=do,
            do_takes_value=takes_value,
            timeout=None if timeout is None else as_duration(timeout, "timeout"),
            fail_if=None if fail_if is None else task_condition(fail_if, "fail_if", After),
            otherwise=otherwise,
            make=make,
        )
    except DefinitionError as error:
        raise type(error)(f"{place}: {error}") from None
