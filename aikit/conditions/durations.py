"""Lengths of time, scores and probabilities: numbers that may be computed as the game runs."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import Any, TypeAlias, TypeVar, overload

from attrs import frozen

from aikit.common.clock import checked_duration
from aikit.conditions.coding import Coder
from aikit.conditions.text import as_text
from aikit.conditions.tree import Expr, Needs
from aikit.conditions.values import FunctionValue, Value, read_value, value_code
from aikit.errors import DefinitionError, UsageError
from aikit.reflection.signatures import check_takes

X = TypeVar("X")

# A duration as users give it: a number, a value, or a function of the context.
Duration: TypeAlias = float | Value[Needs[X], Any] | Callable[[X], float]
# A duration, score or probability as aikit stores it: a function has become a `Value`.
Amount: TypeAlias = float | Value[Any, Any]


@frozen(order=False)
class Between(Value[Any, float]):
    low: Amount
    high: Amount

    def __str__(self) -> str:
        return f"between({amount_text(self.low)}, {amount_text(self.high)})"

    def _as_code(self, coder: Coder) -> str:
        ends = ", ".join(value_code(each, coder) for each in (self.low, self.high))
        return f"{coder.helper(share_of_the_way)}({ends}, {coder.random()})"

    def _reader(self) -> Callable[[Any], Any]:
        raise UsageError(f"`{self}` is drawn by a brain. In a hook, use ctx.me.random.uniform().")

    def _read(self, ctx: Any, random: Callable[[], float]) -> float:
        low, high = (read_value(each, ctx, random) for each in (self.low, self.high))
        return share_of_the_way(low, high, random())

    def _draws(self) -> bool:
        return True


@overload
def between(low: float, high: float) -> Value[Needs[object], float]: ...
@overload
def between(low: Duration[X], high: Duration[X]) -> Value[Needs[X], float]: ...
def between(low: Duration[X], high: Duration[X]) -> Value[Needs[X], float]:
    """A duration that is drawn evenly from `low` to `high`, anew each time that its timer starts.

    Use it wherever a duration goes, as in `after(between(1, 3))`. The ends may be values too. It
    draws from the brain's own stream, which `start(seed=)` and `World(seed=)` make repeatable.
    Ends that are negative, not finite or out of order raise `DefinitionError`.
    """
    first, last = as_duration(low, "between(): low"), as_duration(high, "between(): high")
    if isinstance(first, float) and isinstance(last, float) and first > last:
        raise DefinitionError(f"between({low!r}, {high!r}): give the lower end first.")
    return Between(first, last)


def share_of_the_way(low: float, high: float, share: float) -> float:
    return low + (high - low) * share


def as_value(given: object, what: str) -> Value[Any, Any] | None:
    """Return a value as it is, a function of the context as a value, and else None."""
    if isinstance(given, Value):
        return given
    if not callable(given) or isinstance(given, type | Expr):
        return None
    check_takes(given, what, ("ctx",))
    return FunctionValue(given)


def as_duration(given: Any, what: str) -> Amount:
    if isinstance(given, Expr):
        raise DefinitionError(
            f"{what} is the condition `{given}`. Give a length of time; a step waits for a "
            "condition with until=."
        )
    computed = as_value(given, what)
    return checked_duration(given, what) if computed is None else computed


def computed_duration(result: Any, source: Amount) -> float:
    """Check the `result` that `source` gave for a duration. A negative one counts as 0."""
    try:
        # A bool, which was probably meant for `until`, would pass as 0 or 1 s. The check goes by
        # name because NumPy has a bool of its own.
        if -inf < result < inf and not type(result).__name__.startswith("bool"):
            return max(float(result), 0.0)
    except (TypeError, ValueError, OverflowError):
        pass
    raise DefinitionError(f"the duration `{source}` is {result!r}. Make it a finite number.")


def amount_text(amount: Amount) -> str:
    return as_text(amount).removesuffix(".0") if isinstance(amount, float) else as_text(amount)
