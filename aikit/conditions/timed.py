"""Conditions that need a brain, which holds their clocks and their memory."""

from collections.abc import Callable, Sequence
from math import pow
from numbers import Real
from typing import Any, ClassVar, TypeVar, overload

from attrs import frozen

from aikit.common.clock import checked_duration, earliest
from aikit.conditions.coding import Coder
from aikit.conditions.durations import Amount, Duration, amount_text, as_duration, as_value
from aikit.conditions.explanation import Explanation
from aikit.conditions.readings import described, show_time
from aikit.conditions.showing import show
from aikit.conditions.tree import Cond, Condition, Expr, When, Wrapper, code_of, explain_by
from aikit.conditions.values import Value, as_condition, draws, value_code
from aikit.errors import DefinitionError, UsageError
from aikit.states import label

R = TypeVar("R")
S = TypeVar("S")
X = TypeVar("X")


class NeedsBrain(Condition[Any]):
    """A term that reads more than the context. Its properties say what a chart must set up."""

    __slots__ = ()

    @property
    def computed_length(self) -> Value[Any, Any] | None:
        """The term's duration, if that is a value to be read when its timer starts."""
        seconds = getattr(self, "seconds", None)
        return seconds if isinstance(seconds, Value) else None

    @property
    def draws(self) -> bool:
        """Whether the term uses the brain's random numbers."""
        return draws(self.computed_length)

    @property
    def needs_dt(self) -> bool:
        """Whether the term depends on `dt`, and so must be evaluated on every tick."""
        return False

    def evaluate(self, ctx: Any, /) -> bool:
        raise UsageError(
            f"`{self}` needs a brain, so it cannot be evaluated on a context alone. Use it in "
            "a rule's `when`, outside any @condition function, and tick the brain."
        )


class Sampled(NeedsBrain, Wrapper):
    """A term with a memory: each tick samples it, and the brain notes when it came on."""

    __slots__ = ()

    # Whether each source of a rule has its own memory, which is lost when the source is left.
    # Otherwise a brain has one for the term, wherever it is used.
    per_source: ClassVar[bool]
    name: str | None

    def sample_code(self, coder: Coder) -> str:
        """Return a Python expression for whether the term is on after this sample."""
        raise NotImplementedError


@frozen
class After(NeedsBrain):
    seconds: Amount

    def __str__(self) -> str:
        return f"after({amount_text(self.seconds)})"

    def _as_code(self, coder: Coder) -> str:
        return _time_is_up_code(self, coder.time_awake(), coder)

    def _values_seen(self) -> int:
        return 1 if self.computed_length is None else 2

    def _with_values(self, seen: Sequence[Any]) -> str:
        return f"{self} (awake for {' of '.join(map(show_time, seen))})"


@frozen
class HeldFor(Sampled):
    per_source = True

    term: Expr[Any]
    seconds: Amount
    name: str | None = None

    def __str__(self) -> str:
        return f"held_for({self.term}, {amount_text(self.seconds)}{_name_argument(self)})"

    def sample_code(self, coder: Coder) -> str:
        return code_of(self.term, coder)

    def _as_code(self, coder: Coder) -> str:
        return f"({coder.is_on(self)} and {_time_is_up_code(self, coder.time_on(self), coder)})"

    def _values_seen(self) -> int:
        return 1 if self.computed_length is None else 2

    def _with_values(self, seen: Sequence[Any]) -> str:
        if seen[0] is None:
            return str(self)
        return f"{self} (held for {' of '.join(map(show_time, seen))})"

    def _parts(self) -> tuple[Expr[Any], ...]:
        return (self.term,)


@frozen
class Latch(Sampled):
    per_source = False

    on: Expr[Any]
    off: Expr[Any]
    name: str | None = None

    def __str__(self) -> str:
        return f"latch(on={self.on}, off={self.off}{_name_argument(self)})"

    def sample_code(self, coder: Coder) -> str:
        # `&` has no short circuit, so both sides are evaluated and can be explained.
        on, off = code_of(self.on, coder), code_of(self.off, coder)
        return f"bool({on} or {coder.is_on(self)}) & (not {off})"

    def _as_code(self, coder: Coder) -> str:
        return coder.is_on(self)

    def _parts(self) -> tuple[Expr[Any], ...]:
        return self.on, self.off


@frozen
class Chance(NeedsBrain):
    p: Amount
    per: float | None

    def __str__(self) -> str:
        per = "" if self.per is None else f", per={amount_text(self.per)}"
        return f"chance({amount_text(self.p)}{per})"

    @property
    def draws(self) -> bool:
        return True

    @property
    def needs_dt(self) -> bool:
        return self.per is not None

    def _as_code(self, coder: Coder) -> str:
        p = value_code(self.p, coder)
        if isinstance(self.p, Value):
            p = f"{coder.helper(probability)}({coder.seen(p)})"
        if self.per is not None:
            periods = f"{coder.dt()} / {coder.constant(self.per)}"
            p = f"{coder.helper(probability_within)}({p}, {periods})"
        return f"{p} > {coder.random()}"

    def _values_seen(self) -> int:
        return int(isinstance(self.p, Value))

    def _with_values(self, seen: Sequence[Any]) -> str:
        return f"{self} ({self.p} is {show(seen[0])})" if seen else str(self)


def probability(p: float) -> float:
    """Clamp a computed probability to the range from 0 to 1. NaN is an error."""
    if p != p:
        raise DefinitionError("the probability in chance() is NaN. Make it a number from 0 to 1.")
    return min(max(p, 0.0), 1.0)


def probability_within(p: float, periods: float) -> float:
    """The chance of at least one success in that many periods, if it is `p` in one."""
    return 1.0 - pow(1.0 - p, periods)


@frozen
class IsIn(NeedsBrain):
    reference: object

    def __str__(self) -> str:
        return f"is_in({label(self.reference)})"

    def _as_code(self, coder: Coder) -> str:
        return coder.is_awake(self)


@frozen
class Done(NeedsBrain):
    outcome: bool | None = None

    def __str__(self) -> str:
        return {None: "done", True: "succeeded", False: "failed"}[self.outcome]

    def _as_code(self, coder: Coder) -> str:
        return coder.is_done(self.outcome)


done: Cond[object] = Done()
"""A condition that holds once the rule's source has ended, in success or in failure."""
succeeded: Cond[object] = Done(True)
"""A condition that holds once the rule's source has ended in success."""
failed: Cond[object] = Done(False)
"""A condition that holds once the rule's source has ended in failure."""


@overload
def after(seconds: float) -> Cond[object]: ...
@overload
def after(seconds: Value[R, Any]) -> Expr[R]: ...
@overload
def after(seconds: Callable[[X], float]) -> Cond[X]: ...
def after(seconds: object) -> Expr[Any]:
    """A condition that holds once the rule's source has been awake for `seconds`.

    The time counts from the source's entry, and stands still while it is suspended. Under `ANY` it
    is that of the member on top. `seconds` may be a value, a function or a `between`,
    which is read once, at the entry. A negative or non-finite number raises `DefinitionError`.
    """
    return After(as_duration(seconds, "the time in after()"))


@overload
def held_for(cond: Expr[R], seconds: float, *, name: str | None = None) -> Expr[R]: ...  # type: ignore[overload-overlap]
@overload
def held_for(cond: Expr[R], seconds: Value[S, Any], *, name: str | None = None) -> Expr[R | S]: ...  # type: ignore[overload-overlap]
@overload
def held_for(cond: When[X], seconds: Duration[X], *, name: str | None = None) -> Cond[X]: ...
def held_for(cond: object, seconds: object, *, name: str | None = None) -> Expr[Any]:
    """A condition that holds once `cond` has held for `seconds` without a break.

    `cond` is sampled on each tick while the rule's source is awake. `seconds` is any duration, read
    when `cond` begins to hold. With a `name`, saves and reloads keep its clock though it is edited.
    """
    length = as_duration(seconds, "the time in held_for()")
    return HeldFor(as_condition(cond), length, _checked_name(name))


@overload
def latch(*, on: Expr[R], off: Expr[S], name: str | None = None) -> Expr[R | S]: ...  # type: ignore[overload-overlap]
@overload
def latch(*, on: When[X], off: When[X], name: str | None = None) -> Cond[X]: ...
def latch(*, on: object, off: object, name: str | None = None) -> Expr[Any]:
    """A condition that holds from when `on` holds until `off` does, to give a threshold some slack.

    It starts off, and `off` wins a tie. It is sampled on each tick while a state whose rule uses it
    is awake. With a `name`, saves and reloads keep its memory though its conditions are edited.
    """
    return Latch(as_condition(on), as_condition(off), _checked_name(name))


@overload
def chance(p: float, *, per: float | None = None) -> Cond[object]: ...
@overload
def chance(p: Value[R, Any], *, per: float | None = None) -> Expr[R]: ...
@overload
def chance(p: Callable[[X], float], *, per: float | None = None) -> Cond[X]: ...
def chance(p: Any, *, per: float | None = None) -> Expr[Any]:
    """A condition that holds with probability `p`, which may be a value or a function.

    Without `per`, that is each time that it is asked, which suits a rule with `on`. A polled rule
    is asked on every tick, so give `per`: `chance(0.2, per=1)` holds with probability 0.2 in any
    second, at any frame rate. It draws from the brain's own stream. A number outside 0 to 1
    raises `DefinitionError`.
    """
    if per is not None and (per := checked_duration(per, "chance(): per")) == 0:
        raise DefinitionError("chance(): per is 0. Give a longer time, or leave it out.")
    if (computed := as_value(p, "the probability in chance()")) is not None:
        return Chance(computed, per)
    if not isinstance(p, Real) or not 0 <= float(p) <= 1:
        raise DefinitionError(f"chance({p!r}): give a probability from 0 to 1, such as 0.25.")
    return Chance(float(p), per)


def is_in(reference: object, /) -> Cond[object]:
    """A condition that holds while a state or a machine is awake, as in another region.

    `reference` is a member, its name or its path. It is looked for in the rule's own machine, and
    then in those around it. If there is none, the first `start` raises `DefinitionError`.
    """
    return IsIn(reference)


def explain_without_brain(cond: Expr[Any], ctx: object) -> Explanation:
    """Like `cond.explain`, but a term that needs a brain, or raises, gets the result None."""

    def observe(term: Expr[Any]) -> Explanation:
        try:
            return (
                Explanation(None, str(term)) if isinstance(term, NeedsBrain) else term._observe(ctx)
            )
        except Exception as error:
            return Explanation(None, f"{term}: {described(error)}")

    return explain_by(cond, observe)


def _time_is_up_code(term: After | HeldFor, elapsed: str, coder: Coder) -> str:
    elapsed = coder.seen(elapsed)
    if isinstance(term.seconds, Value):
        return f"{elapsed} >= {coder.helper(earliest)}({coder.seen(coder.length(term))})"
    return f"{elapsed} >= {coder.constant(earliest(term.seconds))}"


def _name_argument(term: Sampled) -> str:
    return "" if term.name is None else f", name={term.name!r}"


def _checked_name(name: object) -> str | None:
    if name is None or (isinstance(name, str) and name):
        return name
    raise DefinitionError(f"a condition's name is {name!r}. Give some text.")
