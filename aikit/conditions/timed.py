"""Conditions that need a brain, which holds their clocks and their memory."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar, overload

from attrs import frozen

from aikit.common.clock import checked_duration, earliest
from aikit.conditions.coding import Coder
from aikit.conditions.explanation import Explanation
from aikit.conditions.readings import described, show_time
from aikit.conditions.tree import Cond, Condition, Expr, When, Wrapper, code_of, explain_by
from aikit.conditions.values import as_condition
from aikit.errors import DefinitionError, UsageError
from aikit.states import label

R = TypeVar("R")
S = TypeVar("S")
X = TypeVar("X")


class NeedsBrain(Condition[Any]):
    __slots__ = ()

    def evaluate(self, ctx: Any, /) -> bool:
        raise UsageError(
            f"`{self}` needs a brain, so it cannot be evaluated on a context alone. Use it in "
            "a rule's `when`, outside any @condition function, and tick the brain."
        )


class Sampled(NeedsBrain, Wrapper):
    """A term with a memory: a brain samples it once in each tick, and keeps since when it is on."""

    __slots__ = ()

    # Whether each source of a rule has its own memory, which is lost when the source is left.
    # Otherwise a brain has one for the term, wherever it is used.
    per_source: ClassVar[bool]
    name: str | None

    def sample_code(self, coder: Coder) -> str:
        """An expression for whether the term is on after this sample."""
        raise NotImplementedError


@frozen
class After(NeedsBrain):
    seconds: float

    def __str__(self) -> str:
        return f"after({_number(self.seconds)})"

    def _as_code(self, coder: Coder) -> str:
        return f"{coder.seen(coder.time_awake())} >= {coder.constant(earliest(self.seconds))}"

    def _values_seen(self) -> int:
        return 1

    def _with_values(self, seen: Sequence[Any]) -> str:
        return f"{self} (awake for {show_time(seen[0])})"


@frozen
class HeldFor(Sampled):
    per_source = True

    term: Expr[Any]
    seconds: float
    name: str | None = None

    def __str__(self) -> str:
        return f"held_for({self.term}, {_number(self.seconds)}{_named(self)})"

    def sample_code(self, coder: Coder) -> str:
        return code_of(self.term, coder)

    def _as_code(self, coder: Coder) -> str:
        held, wanted = coder.seen(coder.time_on(self)), coder.constant(earliest(self.seconds))
        return f"({coder.is_on(self)} and {held} >= {wanted})"

    def _values_seen(self) -> int:
        return 1

    def _with_values(self, seen: Sequence[Any]) -> str:
        return str(self) if seen[0] is None else f"{self} (held for {show_time(seen[0])})"

    def _parts(self) -> tuple[Expr[Any], ...]:
        return (self.term,)


@frozen
class Latch(Sampled):
    per_source = False

    on: Expr[Any]
    off: Expr[Any]
    name: str | None = None

    def __str__(self) -> str:
        return f"latch(on={self.on}, off={self.off}{_named(self)})"

    def sample_code(self, coder: Coder) -> str:
        # `&` has no short circuit, so both sides are evaluated and can be explained.
        on, off = code_of(self.on, coder), code_of(self.off, coder)
        return f"bool({on} or {coder.is_on(self)}) & (not {off})"

    def _as_code(self, coder: Coder) -> str:
        return coder.is_on(self)

    def _parts(self) -> tuple[Expr[Any], ...]:
        return self.on, self.off


@frozen
class IsIn(NeedsBrain):
    reference: object

    def __str__(self) -> str:
        return f"is_in({label(self.reference)})"

    def _as_code(self, coder: Coder) -> str:
        return coder.is_awake(self)


@frozen
class Done(NeedsBrain):
    def __str__(self) -> str:
        return "done"

    def _as_code(self, coder: Coder) -> str:
        return coder.is_done()


done: Cond[object] = Done()


def after(seconds: float) -> Cond[object]:
    """A condition that holds once the rule's source has been awake for `seconds`.

    The time counts from the source's entry, and stands still while it is suspended. Under `ANY` it
    is that of the member on top. A negative or non-finite time raises `DefinitionError`.
    """
    return After(checked_duration(seconds, "the time in after()"))


@overload
def held_for(cond: Expr[R], seconds: float, *, name: str | None = None) -> Expr[R]: ...
@overload
def held_for(
    cond: Callable[[X], object], seconds: float, *, name: str | None = None
) -> Cond[X]: ...
def held_for(cond: object, seconds: float, *, name: str | None = None) -> Expr[Any]:
    """A condition that holds once `cond` has held for `seconds` without a break.

    `cond` is sampled on each tick while the rule's source is awake. With a `name`, saves and
    reloads keep its clock though the rule or the condition is edited.
    """
    seconds = checked_duration(seconds, "the time in held_for()")
    return HeldFor(as_condition(cond), seconds, _checked_name(name))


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


def is_in(reference: object, /) -> Cond[object]:
    """A condition that holds while that state or machine is awake, as in another region."""
    return IsIn(reference)


def explain_without_brain(cond: Expr[Any], ctx: object) -> Explanation:
    """Like `cond.explain`, but a term that needs a brain, or that raises, is left open."""

    def observe(term: Expr[Any]) -> Explanation:
        try:
            return (
                Explanation(None, str(term)) if isinstance(term, NeedsBrain) else term._observe(ctx)
            )
        except Exception as error:
            return Explanation(None, f"{term}: {described(error)}")

    return explain_by(cond, observe)


def _number(seconds: float) -> str:
    return repr(seconds).removesuffix(".0")


def _named(term: Sampled) -> str:
    return "" if term.name is None else f", name={term.name!r}"


def _checked_name(name: object) -> str | None:
    if name is None or (isinstance(name, str) and name):
        return name
    raise DefinitionError(f"a condition's name is {name!r}. Give some text.")
