"""The code that is being written: its variables, its branches and its failures."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NoReturn, TypeAlias, TypeVar

import numpy as np

from aikit.crowd.storage.kinds import Const, Either, Numeric, Struct, ValueKind, join
from aikit.crowd.storage.origins import is_atom
from aikit.crowd.storage.table import DETAILS, MAX_DETAILS, Cause, WordTable, spare_word
from aikit.crowd.translate.conversions import fit
from aikit.crowd.translate.operands import (
    Operand,
    Part,
    Unreachable,
    Untranslatable,
    operand,
    text_of,
)
from aikit.crowd.translate.statements import Block, Effect, Let, Statements, flattened
from aikit.crowd.translate.tracing import NumpyTrace

Path: TypeAlias = Callable[[], Operand]  # translates one way through a branch

T = TypeVar("T")

_MAX_OPERATIONS = 200_000


class Unit:
    """The state of a translation. `call` translates a call; importing it would make a circle."""

    def __init__(self, table: WordTable, call: Callable[..., Operand]) -> None:
        self.table = table
        self.call = partial(call, self)
        self.body: Statements = []
        self.depth = 0  # of indentation
        self.loops = 0
        self.trace = NumpyTrace()
        self._state = self._doing = ""
        self.places: list[str] = []  # for each call under way its file and line, if it is a user's
        self.replaced: list[str] = []  # the paths of the mutable objects that have been assigned
        self.use_result: Callable[[Operand], object] | None = None  # see `call_then`
        self._variables = self._operations = 0

    def call_then(
        self, use: Callable[[Operand], object], callee: Operand, *values: Operand
    ) -> None:
        """Translate a call, and apply `use` at each `return`, so that a refusal has that line."""
        self.use_result = use
        try:
            result = self.call(callee, *values)
        finally:
            is_unused, self.use_result = self.use_result is not None, None
        if is_unused:
            use(result)

    def begin(self, state: str, doing: str) -> None:
        """Start on another hook or condition."""
        self._state, self._doing, self.replaced, self._operations = state, doing, [], 0

    def problem(self, reason: str, place: str | None) -> str:
        """Format a refusal for the user, with the state and the hook that it is in."""
        return f"{self._state}, {self._doing}: {f'{place}: ' if place else ''}{reason}"

    def doubt(self, reason: str, *values: Operand, only_integers: bool = False) -> None:
        """Refuse this operation later, if a number of NumPy's turns out to reach it."""
        parts = [part for each in values for part in each.parts]
        self.trace.doubt(parts, self.problem(reason, self.place), only_integers=only_integers)

    def assume(self, name: str, holder: object, read: Callable[..., T], *arguments: object) -> T:
        """Read something from Python that may change later, which the crowd will then notice."""
        self.table.assumptions.add(name, self.place, read, *arguments)
        self.table.origins.note(value := read(*arguments), name, holder)
        return value

    def items_of(self, container: Any) -> tuple[Any, ...]:
        """What a loop over a constant container would give."""
        if is_atom(container):
            return tuple(container)
        name = self.table.origins.name_of(container)
        items = self.assume(name, container, tuple, container)
        for at, each in enumerate(items):
            self.table.origins.note(each, f"{name}[{at}]", container)
        return items

    def count_operation(self) -> None:
        self._operations += 1
        if self._operations > _MAX_OPERATIONS:
            raise Untranslatable(
                "with all that it calls, this is too large to compile. Move a part into an @njit "
                "helper."
            )

    @property
    def place(self) -> str:
        return next(filter(None, reversed(self.places)), "")

    def variable(self) -> str:
        self._variables += 1
        return f"v{self._variables}"

    def let(self, code: str, *, is_traced: bool = True) -> str:
        """Assign `code`, which must have no effect, to a new variable, and return its name.

        Pass `is_traced=False` if the result is Python's number even where the operands are NumPy's.
        """
        self.body.append(Let(name := self.variable(), code))
        if is_traced:
            self.trace.flow(name, code)
        return name

    def run(self, code: str) -> str:
        """Assign `code`, which has an effect, to a new variable, and return its name."""
        self.line(f"{(name := self.variable())} = {code}")
        return name

    def line(self, code: str) -> None:
        self.body.append(Effect(code))

    def assign(self, names: Sequence[Part], parts: Sequence[Part]) -> None:
        """Set variables that several paths set. A part may be one of those variables."""
        pairs = [(name, part) for name, part in zip(names, parts, strict=True) if name != part]
        values = [self.let(str(part)) if part in names else text_of(part) for _, part in pairs]
        for (name, _), value in zip(pairs, values, strict=True):
            self.body.append(Let(str(name), value, is_only=False))
            self.trace.flow(name, value)

    @contextmanager
    def inside(self, body: Statements, depth: int | None = None) -> Iterator[Statements]:
        outer = self.body, self.depth
        self.body, self.depth = body, self.depth + 1 if depth is None else depth
        try:
            yield body
        finally:
            self.body, self.depth = outer

    @contextmanager
    def when(self, condition: Part) -> Iterator[None]:
        """The code that is written in here runs only if the condition holds."""
        block = Block(text_of(condition))
        if condition is not False:
            self.body.append(block.body if condition is True else block)
        with self.inside(block.body), suppress(Unreachable):
            yield

    def fail(self, make: Callable[..., object], *values: Operand) -> NoReturn:
        """End this path with the exception that `make(*values)` will return or raise in Python."""
        kinds = tuple(each.kind for each in values)
        details = [
            pair for each in values for pair in zip(each.parts, each.kind.dtypes, strict=True)
        ]
        if len(details) > MAX_DETAILS or not all(map(_can_be_rebuilt, kinds)):
            raise Untranslatable(
                f"an exception can take up to {MAX_DETAILS} numbers with it, and no context, "
                "state or array. Give it less."
            )
        for index, (part, dtype) in enumerate(details):
            self.line(f"{spare_word('detail', DETAILS + index, dtype)} = {text_of(part)}")
        blame = f"state {self._state!r}, {self._doing}"
        self.line(f"return {self.table.cause(Cause(make, kinds, blame, self.place))}")
        raise Unreachable

    def fail_if(self, condition: Part, make: Callable[..., object], *values: Operand) -> None:
        if condition is True:
            self.fail(make, *values)
        if condition is not False:
            with self.when(condition):
                self.fail(make, *values)

    def branch(self, condition: Part, then: Path, otherwise: Path) -> Operand:
        if not isinstance(condition, str):
            return then() if condition else otherwise()
        return self._cases([condition, f"not {condition}"], [then, otherwise])

    def switch(self, index: str, paths: Sequence[Path]) -> Operand:
        """Write a branch that takes `paths[index]`."""
        return self._cases([f"{index} == {each}" for each in range(len(paths))], paths, index)

    def distribute(self, value: Operand, use: Callable[[Operand], Operand]) -> Operand:
        """Translate `use` once for each option of an Either."""
        if not isinstance(value.kind, Either):
            return use(value)
        if not isinstance(value.parts[0], str):
            return use(operand(value.kind, value.parts))
        options = [operand(*each) for each in value.kind.split(value.parts)]
        return self.switch(value.parts[0], [partial(use, each) for each in options])

    def merge(self, arrivals: Sequence[tuple[Statements, Operand]]) -> Operand:
        """Merge the values that several paths give into one operand, adding assignments to each."""
        first = arrivals[0][1]
        if all(value == first for _, value in arrivals):
            return first
        kind = join(value.kind for _, value in arrivals)
        fitted = self._fitted(arrivals, kind)
        shared = [_shared_part(parts) for parts in zip(*fitted, strict=True)]
        names = [self.variable() if part is None else part for part in shared]
        for (body, _), parts in zip(arrivals, fitted, strict=True):
            with self.inside(body):
                self.assign(names, parts)
        return operand(kind, names)

    def _fitted(
        self, arrivals: Sequence[tuple[Statements, Operand]], kind: ValueKind
    ) -> list[Sequence[Part]]:
        fitted: list[Sequence[Part]] = []
        for body, value in arrivals:
            with self.inside(body):
                fitted.append(fit(self, value, kind))
        return fitted

    def _cases(self, conditions: list[str], paths: Sequence[Path], index: str = "") -> Operand:
        bodies: list[Statements] = [[] for _ in paths]
        arrivals = []
        for body, path in zip(bodies, paths, strict=True):
            self.count_operation()
            with self.inside(body), suppress(Unreachable):
                arrivals.append((body, path()))

        if (
            index
            and len(arrivals) == len(paths) > 1
            and (found := self._looked_up(index, arrivals))
        ):
            return found
        if len(arrivals) == 1:
            ((survivor, value),) = arrivals
            pairs = zip(conditions, bodies, strict=True)
            self.body += [
                Block(condition, body) for condition, body in pairs if body is not survivor
            ]
            self.body.append(survivor)
            return value
        self.body.append(_tree(conditions, bodies, index, 0))
        if not arrivals:
            raise Unreachable
        return self.merge(arrivals)

    def _looked_up(
        self, index: str, arrivals: Sequence[tuple[Statements, Operand]]
    ) -> Operand | None:
        """Replace a branch by a table if every path only gives literals. Else return None."""
        if any(_has_code(body, value.parts) for body, value in arrivals):
            return None
        kind = join(value.kind for _, value in arrivals)
        scratch: Statements = []
        fitted = self._fitted([(scratch, value) for _, value in arrivals], kind)
        if any(_has_code(scratch, parts) for parts in fitted):
            return None
        columns = zip(zip(*fitted, strict=True), kind.dtypes, strict=True)
        return operand(kind, [self._picked(index, parts, dtype) for parts, dtype in columns])

    def _picked(self, index: str, literals: Sequence[Part], dtype: str) -> Part:
        if (shared := _shared_part(literals)) is not None:
            return shared
        if dtype == "b1":
            for rare, symbol in ((True, "=="), (False, "!=")):
                if literals.count(rare) == 1:
                    return self.let(f"{index} {symbol} {literals.index(rare)}")
        elif dtype != "f8" and list(literals) == list(range(len(literals))):
            return index
        name = "float64" if dtype == "f8" else "int64"
        item = f"items({self.table.share(np.array(literals, name))[0]}, {name})[{index}]"
        return self.let(f"{item} != 0" if dtype == "b1" else item, is_traced=False)


def _tree(conditions: list[str], bodies: list[Statements], index: str, first: int) -> Statements:
    """Arrange many cases as a binary search, so that the code nests only a few levels deep."""
    if len(bodies) == 1:
        return bodies[0]
    if len(bodies) <= 4:
        return [
            Block(conditions[first], bodies[0], _tree(conditions, bodies[1:], index, first + 1))
        ]
    half = len(bodies) // 2
    low = _tree(conditions, bodies[:half], index, first)
    high = _tree(conditions, bodies[half:], index, first + half)
    return [Block(f"{index} < {first + half}", low, high)]


def _has_code(body: Statements, parts: Sequence[Part]) -> bool:
    return any(isinstance(part, str) for part in parts) or any(True for _ in flattened(body))


def _shared_part(parts: Sequence[Part]) -> Part | None:
    return parts[0] if len(set(map(text_of, parts))) == 1 else None


def _can_be_rebuilt(kind: ValueKind) -> bool:
    if isinstance(kind, Struct | Either):
        return all(map(_can_be_rebuilt, kind.kinds if isinstance(kind, Struct) else kind.options))
    return isinstance(kind, Const | Numeric)
