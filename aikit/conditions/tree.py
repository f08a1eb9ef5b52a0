"""Conditions as expression trees: the base classes, and the AND, OR and NOT that join them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from inspect import isroutine
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeAlias, TypeVar, overload

from attrs import field, frozen

from aikit.conditions.coding import Coder
from aikit.conditions.explanation import Explanation
from aikit.conditions.text import HasText, as_call, as_text
from aikit.errors import DefinitionError, WrongTypeError
from aikit.reflection.signatures import check_takes

C_contra = TypeVar("C_contra", contravariant=True)
R_co = TypeVar("R_co", covariant=True)
T_co = TypeVar("T_co", covariant=True)
X = TypeVar("X")
R1 = TypeVar("R1")
R2 = TypeVar("R2")
R3 = TypeVar("R3")
R4 = TypeVar("R4")
R5 = TypeVar("R5")

MAX_DEPTH = 100
MAX_TERMS = 100_000


class Needs(Protocol[C_contra]):
    """For type checkers: the context that a condition needs. A union of these needs them all."""

    def __call__(self, ctx: C_contra, /) -> bool: ...


class Joinable(HasText, Generic[R_co, T_co]):
    """The base of conditions and values, which gives `&`, `|` and `~` to those of type bool."""

    __slots__ = ()

    def __and__(self: Joinable[R1, bool], other: Joinable[R2, bool], /) -> Expr[R1 | R2]:
        return And.of((self, other))

    def __or__(self: Joinable[R1, bool], other: Joinable[R2, bool], /) -> Expr[R1 | R2]:
        return Or.of((self, other))

    if not TYPE_CHECKING:
        # Reached by `hp > 20 & alerted`, which Python reads as `hp > (20 & alerted)`.
        def __rand__(self, other):
            return And.of((other, self))

        def __ror__(self, other):
            return Or.of((other, self))

    def __invert__(self: Joinable[R1, bool]) -> Expr[R1]:
        negation: Expr[Any] = Not(checked(self))
        return negation

    def _as_term(self) -> Expr[Any]:
        """Return this as a term of an AND, OR or NOT. Raise if it is not a bool."""
        raise NotImplementedError


class Expr(Joinable[R_co, bool]):
    """Any condition. Its type parameter is the union of what its terms need.

    A kind of condition is one subclass. It overrides the private methods here, and the rest of
    aikit reaches those through the functions at the end of this module.
    """

    __slots__ = ()

    if TYPE_CHECKING:
        # To a checker `evaluate` is a union of `Needs`, so a call must satisfy every term.
        @property
        def evaluate(self) -> R_co: ...

    def explain(self, ctx: object, /) -> Explanation:
        """Evaluate once on `ctx`, and return the result with the values that each term saw.

        The result prints as a tree. A timed condition needs a brain, and raises `UsageError`.
        """
        return explain_by(self, lambda leaf: leaf._observe(ctx))

    def __bool__(self) -> bool:
        raise WrongTypeError(
            f"the condition `{self}` has no truth value of its own. Write a & b, a | b and ~a "
            "for and, or and not; (0 < hp) & (hp < 20) for 0 < hp < 20; and "
            "cond.evaluate(ctx) to test it now."
        )

    def __str__(self) -> str:
        return as_call(self)

    def _as_term(self) -> Expr[Any]:
        return self

    def _parts(self) -> tuple[Expr[Any], ...]:
        """The conditions directly inside this one."""
        return ()

    def _extent(self) -> tuple[int, int]:
        """How deep the tree is, and how many terms it has."""
        return 0, 1

    def _observe(self, ctx: Any) -> Explanation:
        """Evaluate a term that is not an AND, OR or NOT."""
        this: Any = self
        return Explanation(bool(this.evaluate(ctx)), str(self))

    def _check_definition(self) -> None:
        """Raise if a rule could not evaluate this term."""

    def _as_code(self, coder: Coder) -> str:
        """Return a Python expression that evaluates this term."""
        this: Any = self
        return coder.call(this.evaluate)

    def _values_seen(self) -> int:
        """How many values `_as_code` passes to `coder.seen`."""
        return 0

    def _with_values(self, seen: Sequence[Any]) -> str:
        """Return the term's text, followed by the values that it read."""
        return str(self)


class Condition(Expr[Needs[C_contra]]):
    """A condition as a strategy object: subclass this and define `evaluate`.

    Use it for a condition that has parameters. Instances compose with `&`, `|` and `~`, and an
    attrs class or a dataclass prints with its fields.

    >>> from attrs import frozen
    >>> @frozen
    ... class Below(Condition[int]):
    ...     limit: int
    ...     def evaluate(self, hp: int) -> bool:
    ...         return hp < self.limit
    >>> print(Below(20) & ~Below(1))
    Below(limit=20) and not Below(limit=1)
    """

    __slots__ = ()

    def evaluate(self, ctx: C_contra, /) -> bool:
        """Whether the condition holds in `ctx`."""
        raise DefinitionError(f"{type(self).__name__} must define evaluate(self, ctx).")

    def _check_definition(self) -> None:
        if type(self).evaluate is Condition.evaluate:
            self.evaluate(None)  # type: ignore[arg-type]
        if not type(self).__module__.startswith("aikit."):
            check_takes(self.evaluate, f"evaluate of {self}", ("ctx",))


Cond: TypeAlias = Expr[Needs[X]]
"""The annotation for any condition on a context, as in `brave: Cond[Guard]`."""
When: TypeAlias = Expr[Needs[X]] | Callable[[X], object]
"""The annotation for what `when=` takes: a condition, or a function of the context."""


def extent_over(parts: Iterable[Expr[Any]]) -> tuple[int, int]:
    """Return the depth and size of a condition made of `parts`. Raise if they are too large."""
    depths, sizes = zip((0, 0), *(part._extent() for part in parts), strict=True)
    return within_limits(max(depths) + 1, sum(sizes))


def within_limits(depth: int, terms: int) -> tuple[int, int]:
    if depth > MAX_DEPTH or terms > MAX_TERMS:
        raise DefinitionError(
            f"a condition is {depth} levels deep and has {terms:,} terms; the limits are "
            f"{MAX_DEPTH} and {MAX_TERMS:,}. Move part of it into a @condition function."
        )
    return depth, terms


def checked(term: object) -> Expr[Any]:
    """Return `term` as a condition, if it is one or a value that is declared `bool`."""
    if isinstance(term, Joinable):
        return term._as_term()
    if isinstance(term, type):
        fix = "Give an instance of it"
    elif isinstance(term, str | property):
        fix = (
            "Compare a value, as in value(Guard, 'hp') < 3; aikit.files.parse_condition reads text"
        )
    elif isroutine(term):
        fix = "Wrap a function in condition()"
    else:
        fix = "Put comparisons in brackets, as in alerted & (hp > 20); use .eq(), .ne() for ==, !="
    raise WrongTypeError(f"{as_text(term)} is not a condition. {fix}.")


@frozen
class Junction(Condition[Any]):
    """An AND or an OR of two or more terms. Nested ones of the same kind are flattened."""

    word: ClassVar[str]
    heading: ClassVar[str]
    decisive: ClassVar[bool]  # the result of a term that makes the rest irrelevant

    terms: tuple[Expr[Any], ...]
    extent: tuple[int, int] = field(eq=False, repr=False)

    @classmethod
    def of(cls, parts: Iterable[object]) -> Expr[Any]:
        terms: list[Expr[Any]] = []
        depth = size = 0
        for part in map(checked, parts):
            part_depth, part_size = part._extent()
            merges = type(part) is cls
            depth, size = max(depth, part_depth + (not merges)), size + part_size
            within_limits(depth, size)
            terms += part._parts() if merges else (part,)
        if not terms:
            return never if cls.decisive else always
        return terms[0] if len(terms) == 1 else cls(tuple(terms), (depth, size))

    def evaluate(self, ctx: Any, /) -> bool:
        for term in self.terms:
            if bool(term.evaluate(ctx)) is self.decisive:
                return self.decisive
        return not self.decisive

    def __str__(self) -> str:
        return f" {self.word} ".join([_bracketed(term) for term in self.terms])

    def _as_code(self, coder: Coder) -> str:
        return "(" + f" {self.word} ".join([code_of(term, coder) for term in self.terms]) + ")"

    def _parts(self) -> tuple[Expr[Any], ...]:
        return self.terms

    def _extent(self) -> tuple[int, int]:
        return self.extent


@frozen
class And(Junction):
    word = "and"
    heading = "all of"
    decisive = False


@frozen
class Or(Junction):
    word = "or"
    heading = "any of"
    decisive = True


@frozen
class Wrapper(Condition[Any]):
    """A condition that contains a fixed number of others, as NOT and `latch` do."""

    extent: tuple[int, int] = field(init=False, eq=False, repr=False)

    def __attrs_post_init__(self) -> None:
        object.__setattr__(self, "extent", extent_over(self._parts()))

    def _extent(self) -> tuple[int, int]:
        return self.extent


@frozen
class Not(Wrapper):
    term: Expr[Any]

    def evaluate(self, ctx: Any, /) -> bool:
        return not self.term.evaluate(ctx)

    def __str__(self) -> str:
        return f"not {_bracketed(self.term)}"

    def _as_code(self, coder: Coder) -> str:
        return f"not {code_of(self.term, coder)}"

    def _parts(self) -> tuple[Expr[Any], ...]:
        return (self.term,)


@frozen
class Constant(Condition[object]):
    holds: bool

    def evaluate(self, ctx: object, /) -> bool:
        return self.holds

    def __str__(self) -> str:
        return "always" if self.holds else "never"

    def _as_code(self, coder: Coder) -> str:
        return "True" if self.holds else "False"


always: Cond[object] = Constant(True)
"""The condition that always holds."""
never: Cond[object] = Constant(False)
"""The condition that never holds."""


def _bracketed(term: Expr[Any]) -> str:
    return f"({term})" if isinstance(term, Junction) else str(term)


class _Joiner(Protocol):
    """The signature of `all_of` and `any_of`: up to five terms may each need something else."""

    @overload
    def __call__(self, a: Joinable[R1, bool], b: Joinable[R2, bool], /) -> Expr[R1 | R2]: ...
    @overload
    def __call__(
        self, a: Joinable[R1, bool], b: Joinable[R2, bool], c: Joinable[R3, bool], /
    ) -> Expr[R1 | R2 | R3]: ...
    @overload
    def __call__(
        self,
        a: Joinable[R1, bool],
        b: Joinable[R2, bool],
        c: Joinable[R3, bool],
        d: Joinable[R4, bool],
        /,
    ) -> Expr[R1 | R2 | R3 | R4]: ...
    @overload
    def __call__(
        self,
        a: Joinable[R1, bool],
        b: Joinable[R2, bool],
        c: Joinable[R3, bool],
        d: Joinable[R4, bool],
        e: Joinable[R5, bool],
        /,
    ) -> Expr[R1 | R2 | R3 | R4 | R5]: ...
    @overload
    def __call__(self, *terms: Joinable[R1, bool]) -> Expr[R1]: ...


def _joiner(function: Callable[..., Expr[Any]]) -> _Joiner:
    return function


@_joiner
def all_of(*terms: Joinable[Any, bool]) -> Expr[Any]:
    """A condition that holds when every term does, like `a & b & ...`. With no terms, always."""
    return And.of(terms)


@_joiner
def any_of(*terms: Joinable[Any, bool]) -> Expr[Any]:
    """A condition that holds when some term does, like `a | b | ...`. With no terms, never."""
    return Or.of(terms)


def walk(cond: Expr[Any]) -> Iterator[Expr[Any]]:
    """Yield every node of the tree, left to right, each after the nodes inside it."""
    for part in cond._parts():
        yield from walk(part)
    yield cond


def parts_of(cond: Expr[Any]) -> tuple[Expr[Any], ...]:
    """The conditions directly inside this one."""
    return cond._parts()


def check_definition(term: Expr[Any]) -> None:
    """Raise a DefinitionError if a rule could not evaluate this term."""
    term._check_definition()


def code_of(cond: Expr[Any], coder: Coder) -> str:
    """A Python expression that is truthy when `cond` holds."""
    code = cond._as_code(coder)
    return code if isinstance(cond, Junction | Not) else coder.result(code)


def leaves_of(cond: Expr[Any]) -> list[tuple[Expr[Any], int]]:
    """List the terms inside all AND, OR and NOT, each with how many values a trace keeps of it."""
    if isinstance(cond, Junction | Not):
        return [leaf for part in cond._parts() for leaf in leaves_of(part)]
    return [(cond, cond._values_seen())]


def with_values(term: Expr[Any], seen: Sequence[object]) -> str:
    """Return a term's text, followed by the values that a trace recorded for it."""
    return term._with_values(seen)


def explain_by(cond: Expr[Any], observe: Callable[[Expr[Any]], Explanation]) -> Explanation:
    """Explain `cond`, asking `observe` about each term that evaluation reaches, in order.

    If `observe` gives a term the result None, all that depends on the term gets None too.
    """
    if isinstance(cond, Not):
        inner = explain_by(cond.term, observe)
        return Explanation(None if inner.holds is None else not inner.holds, "not", (inner,))
    if not isinstance(cond, Junction):
        return observe(cond)
    holds: bool | None = not cond.decisive
    children = []
    for term in cond.terms:
        if holds is cond.decisive:
            children.append(Explanation(None, str(term)))
            continue
        children.append(explain_by(term, observe))
        if children[-1].holds in (None, cond.decisive):
            holds = children[-1].holds
    return Explanation(holds, cond.heading, tuple(children))
