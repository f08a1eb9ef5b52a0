"""Values read from the context, and the comparisons that make conditions of them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar, overload

from attrs import field, frozen
from typing_extensions import TypeForm

from aikit.conditions.coding import Coder
from aikit.conditions.explanation import Explanation
from aikit.conditions.functions import Predicate, function_name, reduce_decorated
from aikit.conditions.paths import check_path
from aikit.conditions.text import HasText, as_text
from aikit.conditions.tree import Condition, Expr, Needs, checked
from aikit.errors import WrongTypeError
from aikit.reflection.signatures import refuse_coroutine
from aikit.states import label

R_co = TypeVar("R_co", covariant=True)
T_co = TypeVar("T_co", covariant=True)
S = TypeVar("S")
T = TypeVar("T")
X = TypeVar("X")

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


class _NotAValue(Protocol):
    """Every object but a Value. With `object`, mypy would pass a value of the wrong context."""

    def __sizeof__(self) -> int: ...


class _Comparer(Generic[R_co]):
    """One of a value's comparisons, bound to it."""

    def __init__(self, left: Value[Any, Any], symbol: str) -> None:
        self._left, self._symbol = left, symbol

    @overload
    def __call__(self, other: Value[S, Any], /) -> Expr[R_co | S]: ...
    @overload
    def __call__(self, other: _NotAValue, /) -> Expr[R_co]: ...
    def __call__(self, other: object, /) -> Expr[Any]:
        if isinstance(other, Expr):
            raise WrongTypeError(
                f"`{self._left} {self._symbol} {other}` compares a value with a condition. "
                "Put each comparison in brackets, as in (hp > 20) & alerted."
            )
        return Compare(self._left, self._symbol, other)


class _Comparison:
    """A method of Value. As a descriptor, all six share the two overloads of _Comparer."""

    def __init__(self, symbol: str) -> None:
        self._symbol = symbol

    def __get__(self, value: Value[S, Any], owner: object = None) -> _Comparer[S]:
        return _Comparer(value, self._symbol)


class Value(HasText, Generic[R_co, T_co]):
    """Something read from the context. Compare it with a constant or another value."""

    __slots__ = ()
    # Makes `numpy_scalar < value` ask the value, as `1 < value` does.
    __array_ufunc__ = None

    if TYPE_CHECKING:
        __sizeof__: None  # type: ignore[assignment]

    __lt__ = _Comparison("<")
    __le__ = _Comparison("<=")
    __gt__ = _Comparison(">")
    __ge__ = _Comparison(">=")
    eq = _Comparison("==")
    ne = _Comparison("!=")

    def __call__(self: Value[Needs[X], T], ctx: X, /) -> T:
        """Read the value."""
        read: Callable[[X], T] = self._reader()
        return refuse_coroutine(read(ctx), "a value")

    def __bool__(self) -> bool:
        raise WrongTypeError(
            f"the value `{self}` has no truth value of its own. Compare it, as in {self} > 0, "
            "and join comparisons with &, | and ~."
        )

    if not TYPE_CHECKING:
        __invert__ = __bool__  # which raises, with the advice to compare it

    def _reader(self) -> Callable[[Any], Any]:
        raise NotImplementedError

    def _as_code(self, coder: Coder) -> str:
        return coder.call(self._reader())


@frozen(order=False)
class PathValue(Value[Any, object]):
    """A checked attribute path."""

    path: str
    context: object = field(eq=False, repr=False)

    def __str__(self) -> str:
        return self.path

    def _reader(self) -> Callable[[Any], Any]:
        return operator.attrgetter(self.path)

    def _as_code(self, coder: Coder) -> str:
        return coder.path(self.path)


@frozen(order=False)
class FunctionValue(Value[Any, Any]):
    function: Callable[[Any], Any]

    def __str__(self) -> str:
        return function_name(self.function)

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_decorated(self, self.function)

    def _reader(self) -> Callable[[Any], Any]:
        return self.function


@overload
def value(function: Callable[[X], T], /) -> Value[Needs[X], T]: ...
@overload
def value(ctx: TypeForm[X], path: str, /) -> Value[Needs[X], object]: ...
def value(source: Any, path: str | None = None, /) -> Value[Any, Any]:
    """Name a quantity of the context, to compare it in conditions.

    Give the context's type and an attribute path such as "body.hp", or decorate a function of the
    context. Compare the result with `<`, `<=`, `>`, `>=`, `.eq()` and `.ne()`. A path that the
    type does not have raises `DefinitionError`.

    >>> from attrs import define
    >>> @define
    ... class Guard:
    ...     hp: int
    >>> print((value(Guard, "hp") < 20).explain(Guard(hp=5)))
    [yes] hp < 20 (hp is 5)
    """
    if path is not None:
        check_path(source, path)
        return PathValue(path, source)
    if not callable(source) or isinstance(source, type):
        raise WrongTypeError(
            f"value({label(source)}): give a function of the context, or a context type and "
            "a path, as in value(Guard, 'body.hp')."
        )
    return FunctionValue(source)


@frozen
class Compare(Condition[Any]):
    left: Value[Any, Any]
    symbol: str
    right: object  # a Value or a constant

    def evaluate(self, ctx: Any, /) -> bool:
        return bool(OPERATORS[self.symbol](*self._operands(ctx)))

    def __str__(self) -> str:
        return f"{self.left} {self.symbol} {as_text(self.right)}"

    def _as_code(self, coder: Coder) -> str:
        left, right = coder.seen(self.left._as_code(coder)), self.right
        if isinstance(right, Value):
            return f"{left} {self.symbol} {coder.seen(right._as_code(coder))}"
        return f"{left} {self.symbol} {coder.constant(right)}"

    def _values_seen(self) -> int:
        return 2 if isinstance(self.right, Value) else 1

    def _with_values(self, seen: Sequence[Any]) -> str:
        text = f"{self.left} is {show(seen[0])}"
        if isinstance(self.right, Value):
            text += f", {self.right} is {show(seen[1])}"
        return f"{self} ({text})"

    def _operands(self, ctx: Any) -> tuple[object, object]:
        right = self.right
        return self.left(ctx), right(ctx) if isinstance(right, Value) else right

    def _observe(self, ctx: Any) -> Explanation:
        operands = self._operands(ctx)
        return Explanation(bool(OPERATORS[self.symbol](*operands)), self._with_values(operands))


@frozen
class Truthy(Condition[Any]):
    """A value used as a condition, as a machine file's `when = "armed"` does."""

    value: Value[Any, Any]

    def evaluate(self, ctx: Any, /) -> bool:
        return bool(self.value(ctx))

    def __str__(self) -> str:
        return str(self.value)

    def _as_code(self, coder: Coder) -> str:
        return coder.seen(self.value._as_code(coder))

    def _values_seen(self) -> int:
        return 1

    def _with_values(self, seen: Sequence[Any]) -> str:
        return f"{self} (it is {show(seen[0])})"

    def _observe(self, ctx: Any) -> Explanation:
        seen = self.value(ctx)
        return Explanation(bool(seen), self._with_values([seen]))


def show(seen: object) -> str:
    """An observed value, short enough for one line. Floats keep the digits that may matter."""
    text = repr(float(seen)) if isinstance(seen, float) else " ".join(label(seen).split("\n"))
    return text if len(text) <= 80 else text[:77] + "..."


def as_condition(when: object) -> Expr[Any]:
    """What `when=` takes: a condition, a value, or a bare function."""
    if isinstance(when, Value):
        return Truthy(when)
    if callable(when) and not isinstance(when, Expr | type):
        return Predicate(when)
    return checked(when)
