"""Conditions that need a brain, which holds their clocks and their memory."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

from attrs import frozen

from aikit.common.clock import checked_duration
from aikit.conditions.tree import Cond, Condition, Expr, When, Wrapper
from aikit.conditions.values import as_condition
from aikit.errors import UsageError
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


@frozen
class After(NeedsBrain):
    seconds: float

    def __str__(self) -> str:
        return f"after({_number(self.seconds)})"


@frozen
class HeldFor(NeedsBrain, Wrapper):
    term: Expr[Any]
    seconds: float

    def __str__(self) -> str:
        return f"held_for({self.term}, {_number(self.seconds)})"

    def _parts(self) -> tuple[Expr[Any], ...]:
        return (self.term,)


@frozen
class Latch(NeedsBrain, Wrapper):
    on: Expr[Any]
    off: Expr[Any]

    def __str__(self) -> str:
        return f"latch(on={self.on}, off={self.off})"

    def _parts(self) -> tuple[Expr[Any], ...]:
        return self.on, self.off


@frozen
class IsIn(NeedsBrain):
    reference: object

    def __str__(self) -> str:
        return f"is_in({label(self.reference)})"


@frozen
class Done(NeedsBrain):
    def __str__(self) -> str:
        return "done"


done: Cond[object] = Done()


def after(seconds: float) -> Cond[object]:
    """Holds once the rule's source has been awake for `seconds` since it was entered."""
    return After(checked_duration(seconds, "the time in after()"))


@overload
def held_for(cond: Expr[R], seconds: float) -> Expr[R]: ...
@overload
def held_for(cond: Callable[[X], object], seconds: float) -> Cond[X]: ...
def held_for(cond: object, seconds: float) -> Expr[Any]:
    """Holds once `cond` has held for `seconds` without a break."""
    return HeldFor(as_condition(cond), checked_duration(seconds, "the time in held_for()"))


@overload
def latch(*, on: Expr[R], off: Expr[S]) -> Expr[R | S]: ...  # type: ignore[overload-overlap]
@overload
def latch(*, on: When[X], off: When[X]) -> Cond[X]: ...
def latch(*, on: object, off: object) -> Expr[Any]:
    """Holds from `on` until `off`. It starts off, and `off` wins a tie."""
    return Latch(as_condition(on), as_condition(off))


def is_in(reference: object, /) -> Cond[object]:
    """Holds while that state or machine is awake."""
    return IsIn(reference)


def _number(seconds: float) -> str:
    return repr(seconds).removesuffix(".0")
