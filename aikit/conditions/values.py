"""Values read from the context, and the comparisons that make conditions of them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from inspect import isroutine
from numbers import Number
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeVar, overload

from attrs import field, frozen
from typing_extensions import TypeForm

from aikit.conditions.coding import Coder
from aikit.conditions.explanation import Explanation
from aikit.conditions.functions import Predicate, function_name, reduce_decorated
from aikit.conditions.paths import check_path
from aikit.conditions.showing import show
from aikit.conditions.text import as_text
from aikit.conditions.tree import Condition, Expr, Joinable, Needs, checked, within_limits
from aikit.errors import WrongTypeError
from aikit.reflection.annotations import annotation_of_result, type_name
from aikit.reflection.forms import alternatives
from aikit.reflection.signatures import refuse_coroutine
from aikit.reflection.typecheck import classes_of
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
    """The type of every object but a Value. Given `object`, mypy would accept a wrong context."""

    def __sizeof__(self) -> int: ...


class _Comparer(Generic[R_co]):
    """A comparison operator that is bound to its left side, such as `hp.eq`."""

    def __init__(self, left: Value[Any, Any], symbol: str) -> None:
        self._left, self._symbol = left, symbol

    @overload
    def __call__(self, other: Value[S, Any], /) -> Expr[R_co | S]: ...
    @overload
    def __call__(self, other: _NotAValue | None, /) -> Expr[R_co]: ...
    def __call__(self, other: object, /) -> Expr[Any]:
        if isinstance(other, Expr):
            raise WrongTypeError(
                f"`{self._left} {self._symbol} {other}` compares a value with a condition. "
                "Put each comparison in brackets, as in (hp > 20) & alerted."
            )
        for side in (self._left, other):
            if isinstance(side, Value) and side._draws():
                raise WrongTypeError(
                    f"`{side}` is a duration, and cannot be compared. Use chance()."
                )
        return Compare(self._left, self._symbol, other)


class _Comparison:
    """A comparison method of `Value`. It is a descriptor so that all six share two overloads."""

    def __init__(self, symbol: str) -> None:
        self._symbol = symbol

    def __get__(self, value: Value[S, Any], owner: object = None) -> _Comparer[S]:
        return _Comparer(value, self._symbol)


class _Calculator(Generic[R_co]):
    """An arithmetic operator that is bound to one operand, such as `hp.__add__`."""

    def __init__(self, own: Value[Any, Any], symbol: str, *, on_the_right: bool) -> None:
        self._own, self._symbol, self._on_the_right = own, symbol, on_the_right

    @overload
    def __call__(self, other: Value[S, Any], /) -> Value[R_co | S, Any]: ...
    @overload
    def __call__(self, other: _NotAValue, /) -> Value[R_co, Any]: ...
    def __call__(self, other: object, /) -> Value[Any, Any]:
        operands = (other, self._own) if self._on_the_right else (self._own, other)
        if isinstance(other, Expr) or isroutine(other):
            raise WrongTypeError(
                f"`{f' {self._symbol} '.join(map(as_text, operands))}`: `{as_text(other)}` is "
                "neither a value nor a constant. Make a function into one with @value."
            )
        return Arithmetic(self._symbol, operands)


class _Calculation:
    """An arithmetic method of `Value`, as a descriptor for the same reason as `_Comparison`."""

    def __init__(self, symbol: str, *, on_the_right: bool = False) -> None:
        self._symbol, self._on_the_right = symbol, on_the_right

    def __get__(self, value: Value[S, Any], owner: object = None) -> _Calculator[S]:
        return _Calculator(value, self._symbol, on_the_right=self._on_the_right)


class Value(Joinable[R_co, T_co]):
    """Something read from the context. Compare it, or calculate with it."""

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
    __add__ = _Calculation("+")
    __sub__ = _Calculation("-")
    __mul__ = _Calculation("*")
    __truediv__ = _Calculation("/")
    __pow__ = _Calculation("**")
    __radd__ = _Calculation("+", on_the_right=True)
    __rsub__ = _Calculation("-", on_the_right=True)
    __rmul__ = _Calculation("*", on_the_right=True)
    __rtruediv__ = _Calculation("/", on_the_right=True)
    __rpow__ = _Calculation("**", on_the_right=True)

    def __neg__(self) -> Value[R_co, Any]:
        return Arithmetic("neg", (self,))

    def __abs__(self) -> Value[R_co, Any]:
        return Arithmetic("abs", (self,))

    @overload
    def has(self, item: Value[S, Any], /) -> Expr[R_co | S]: ...
    @overload
    def has(self, item: _NotAValue | None, /) -> Expr[R_co]: ...
    def has(self, item: object, /) -> Expr[Any]:
        """The condition `item in value`, for a constant or another value.

        Raises `WrongTypeError` if this value is declared as something that holds no items.
        """
        if isinstance(item, Expr) or draws(item) or draws(self):
            raise WrongTypeError(
                f"`{as_text(item)} in {self}`: has() takes a constant or a value of the context."
            )
        classes = classes_of(self._annotation())
        if classes and all(issubclass(cls, Number) for cls in classes):
            raise WrongTypeError(
                f"`{as_text(item)} in {self}`: {self} is {type_name(self._annotation())}, which "
                "holds no items. Compare it with .eq()."
            )
        return Has(self, item)

    def __call__(self: Value[Needs[X], T], ctx: X, /) -> T:
        """Read the value."""
        read: Callable[[X], T] = self._reader()
        return refuse_coroutine(read(ctx), "a value")

    def __bool__(self) -> bool:
        raise WrongTypeError(
            f"the value `{self}` has no truth value of its own. Compare it, as in {self} > 0, "
            "and join comparisons and bool values with &, | and ~."
        )

    if not TYPE_CHECKING:

        def __contains__(self, item):
            raise WrongTypeError(
                f"`in` cannot make a condition. Write {self}.has({as_text(item)})."
            )

    def _as_term(self) -> Expr[Any]:
        if alternatives(self._annotation()) != [bool]:
            raise WrongTypeError(
                f"the value `{self}` is not declared as bool, so it has no truth value of its own. "
                "Compare a value first, in brackets, as in armed.eq(True) & (hp > 20)."
            )
        return Truthy(self)

    def _annotation(self) -> object:
        """Return the declared type of the value, or `Any`."""
        return Any

    def _reader(self) -> Callable[[Any], Any]:
        raise NotImplementedError

    def _as_code(self, coder: Coder) -> str:
        return coder.call(self._reader())

    def _read(self, ctx: Any, random: Callable[[], float]) -> Any:
        return refuse_coroutine(self._reader()(ctx), "a value")

    def _draws(self) -> bool:
        """Whether reading the value uses one of the brain's random numbers."""
        return False

    def _extent(self) -> tuple[int, int]:
        return 0, 1


@frozen(order=False)
class PathValue(Value[Any, Any]):
    """A value that is read by an attribute path of the context, such as "body.hp"."""

    path: str
    context: object = field(eq=False, repr=False)

    def __str__(self) -> str:
        return self.path

    def _annotation(self) -> object:
        return check_path(self.context, self.path)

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

    def _annotation(self) -> object:
        return annotation_of_result(self.function)

    def _reader(self) -> Callable[[Any], Any]:
        return self.function


@frozen(order=False)
class Arithmetic(Value[Any, Any]):
    """An operator on values and constants."""

    # For each operator: its function, its template for text and code, and its precedence.
    OPERATORS: ClassVar[dict[str, tuple[Callable[..., Any], str, int]]] = {
        "+": (operator.add, "{} + {}", 1),
        "-": (operator.sub, "{} - {}", 1),
        "*": (operator.mul, "{} * {}", 2),
        "/": (operator.truediv, "{} / {}", 2),
        "neg": (operator.neg, "-{}", 3),
        # The operator itself could give a complex number, or an int that takes hours to work out.
        "**": (math.pow, "{} ** {}", 4),
        "abs": (abs, "abs({})", 5),
        "min": (min, "min({}, {})", 5),
        "max": (max, "max({}, {})", 5),
    }

    symbol: str
    operands: tuple[object, ...]
    extent: tuple[int, int] = field(init=False, eq=False, repr=False)

    def __attrs_post_init__(self) -> None:
        depths, sizes = zip(
            *(e._extent() for e in self.operands if isinstance(e, Value)), strict=True
        )
        object.__setattr__(self, "extent", within_limits(max(depths) + 1, sum(sizes)))

    def __str__(self) -> str:
        return self._format(as_text)

    def _as_code(self, coder: Coder) -> str:
        if self.symbol in ("**", "min", "max"):
            operands = ", ".join(value_code(each, coder) for each in self.operands)
            return f"{coder.helper(self.OPERATORS[self.symbol][0])}({operands})"
        return self._format(lambda operand: value_code(operand, coder))

    def _format(self, write: Callable[[object], str]) -> str:
        """Format the operation with only the brackets that its order of evaluation needs."""
        _, form, binding = self.OPERATORS[self.symbol]
        parts = []
        for index, each in enumerate(self.operands):
            text = write(each)
            inner = 3 if text.startswith("-") else 5
            inner = self.OPERATORS[each.symbol][2] if isinstance(each, Arithmetic) else inner
            # Only a power groups from the right.
            is_loose = binding < 5 and inner < binding + (not index if binding == 4 else index)
            parts.append(f"({text})" if is_loose else text)
        return form.format(*parts)

    def _reader(self) -> Callable[[Any], Any]:
        return self._calculate

    def _calculate(self, ctx: Any) -> Any:
        operands = [each(ctx) if isinstance(each, Value) else each for each in self.operands]
        return self.OPERATORS[self.symbol][0](*operands)

    def _read(self, ctx: Any, random: Callable[[], float]) -> Any:
        operands = [read_value(each, ctx, random) for each in self.operands]
        return self.OPERATORS[self.symbol][0](*operands)

    def _draws(self) -> bool:
        return any(map(draws, self.operands))

    def _extent(self) -> tuple[int, int]:
        return self.extent


def value_code(operand: object, coder: Coder) -> str:
    """A Python expression for a value or a constant."""
    return operand._as_code(coder) if isinstance(operand, Value) else coder.constant(operand)


def read_value(operand: object, ctx: object, random: Callable[[], float]) -> Any:
    """Read a value from `ctx`, or return a constant. `random` serves any `between` in it."""
    return operand._read(ctx, random) if isinstance(operand, Value) else operand


def draws(operand: object) -> bool:
    """Whether `operand` is a value that uses the brain's random numbers."""
    return isinstance(operand, Value) and operand._draws()


@overload
def value(function: Callable[[X], T], /) -> Value[Needs[X], T]: ...
@overload
def value(ctx: TypeForm[X], path: str, /) -> Value[Needs[X], Any]: ...
def value(source: Any, path: str | None = None, /) -> Value[Any, Any]:
    """Name a quantity of the context, to compare it in conditions.

    Give the context's type and an attribute path such as "body.hp", or decorate a function of the
    context. Compare the result with `<`, `<=`, `>`, `>=`, `.eq()` and `.ne()`, and calculate with
    `+`, `-`, `*`, `/`, `**` and `abs()`. `.has(item)` tests for an item. A value that is declared
    `bool` joins with `&`, `|` and `~`. A path that the type does not have raises `DefinitionError`.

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

    def _extent(self) -> tuple[int, int]:
        return _extent_of_sides(self.left, self.right)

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
class Has(Condition[Any]):
    """`item in container`."""

    container: Value[Any, Any]
    item: object  # a Value or a constant

    def evaluate(self, ctx: Any, /) -> bool:
        item, container = self._operands(ctx)
        return item in container

    def __str__(self) -> str:
        return f"{as_text(self.item)} in {self.container}"

    def _as_code(self, coder: Coder) -> str:
        item = value_code(self.item, coder)
        item = coder.seen(item) if isinstance(self.item, Value) else item
        return f"{item} in {coder.seen(self.container._as_code(coder))}"

    def _extent(self) -> tuple[int, int]:
        return _extent_of_sides(self.item, self.container)

    def _values_seen(self) -> int:
        return 2 if isinstance(self.item, Value) else 1

    def _with_values(self, seen: Sequence[Any]) -> str:
        values = [each for each in (self.item, self.container) if isinstance(each, Value)]
        parts = [f"{each} is {show(read)}" for each, read in zip(values, seen, strict=True)]
        return f"{self} ({', '.join(parts)})"

    def _operands(self, ctx: Any) -> tuple[object, Any]:
        return self.item(ctx) if isinstance(self.item, Value) else self.item, self.container(ctx)

    def _observe(self, ctx: Any) -> Explanation:
        item, container = operands = self._operands(ctx)
        return Explanation(item in container, self._with_values(operands[-self._values_seen() :]))


def _extent_of_sides(*sides: object) -> tuple[int, int]:
    extents = [each._extent() for each in sides if isinstance(each, Value)]
    return max(depth for depth, _ in extents), max(size for _, size in extents)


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


def as_condition(when: object) -> Expr[Any]:
    """Turn what `when=` takes (a condition, a value or a function) into a condition."""
    if isinstance(when, Value) and not when._draws():
        return Truthy(when)
    if callable(when) and not isinstance(when, Expr | Value | type):
        return Predicate(when)
    return checked(when)
