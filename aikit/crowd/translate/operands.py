"""Operands, which stand for values during a translation, and the kinds that only they have."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from math import isfinite
from typing import Any, TypeAlias

from attrs import Factory, define, frozen

from aikit.crowd.storage.kinds import BOOL, Const, Either, Numeric, Struct, ValueKind, tuple_of
from aikit.crowd.storage.table import Column

# A variable of the generated code, or a literal.
Part: TypeAlias = str | bool | int | float


class Untranslatable(Exception):
    """The user's code does what a crowd cannot compile. The message says what, and the fix."""

    place: str | None = None  # the user's file and line, once that is known


class Unreachable(Exception):
    """The path that is being translated has ended in a failure."""


@frozen
class Operand:
    """A value in translated code: its kind, and a variable or a literal for each of its parts."""

    kind: ValueKind
    parts: tuple[Part, ...] = ()

    @property
    def is_constant(self) -> bool:
        return isinstance(self.kind, Const)

    @property
    def value(self) -> Any:
        assert isinstance(self.kind, Const)
        return self.kind.value

    @property
    def code(self) -> str:
        """The code for a number."""
        return text_of(self.parts[0])

    def fields(self) -> dict[str, Operand]:
        assert isinstance(self.kind, Struct)
        return {name: operand(kind, parts) for name, kind, parts in self.kind.split(self.parts)}


@frozen(slots=False)
class InColumns(ValueKind):
    """An object whose fields are columns: the context, a state, or a mutable object in either."""

    record: Struct
    columns: tuple[Column, ...]
    path: str
    seen: int = 0  # how many objects the hook had replaced when it read this one

    def __str__(self) -> str:
        return str(self.record)


@define(eq=False, slots=False)
class Unfinished(ValueKind):
    """An instance whose constructor is running."""

    cls: type
    body: object  # the code that the constructor started in
    fields: dict[str, Operand] = Factory(dict)

    def __str__(self) -> str:
        return f"a {self.cls.__name__}"


@frozen(slots=False)
class Heard(ValueKind):
    """The event that `handle` is given, or an expression of that event and constants.

    Any text may be sent, so `send` works these out in Python, once for all agents.
    """

    function: Callable[..., object] | None = None
    arguments: tuple[Heard | Const, ...] = ()

    def given(self, event: object) -> object:
        if self.function is None:
            return event
        values = (x.given(event) if isinstance(x, Heard) else x.value for x in self.arguments)
        return self.function(*values)

    def __str__(self) -> str:
        return "an event, which `handle` can only test"


@frozen
class Primitive:
    """A function with its own code writer. `write` takes the Unit, and then operands."""

    write: Callable[..., Operand | None]


def constant(value: object) -> Operand:
    return Operand(Const(value))


def operand(kind: ValueKind, parts: Sequence[Part]) -> Operand:
    """Like `Operand`, but a literal number is a constant, and a literal tag picks its option."""
    if parts and not isinstance(parts[0], str):
        if isinstance(kind, Numeric):
            return constant(kind.type(parts[0]))
        if isinstance(kind, Either):
            return operand(*list(kind.split(parts))[int(parts[0])])
    return Operand(kind, tuple(parts))


def boolean(part: Part) -> Operand:
    return operand(BOOL, [part])


def record(cls: type, fields: dict[str, Operand]) -> Operand:
    kind = Struct(cls, tuple(fields), tuple(each.kind for each in fields.values()))
    return Operand(kind, tuple(part for each in fields.values() for part in each.parts))


def packed(items: Iterable[Operand], cls: type = tuple) -> Operand:
    """Make an operand of `items`: a tuple, or a `cls` such as `zip` that only holds them."""
    listed = list(items)
    parts = tuple(part for each in listed for part in each.parts)
    return Operand(tuple_of((each.kind for each in listed), cls), parts)


def class_of(value: Operand) -> type | None:
    """The exact class of an object; None for a number that varies, or an Either."""
    kind: Any = value.kind
    if isinstance(kind, Struct | Unfinished):
        return kind.cls
    if isinstance(kind, InColumns):
        return kind.record.cls
    return type(kind.value) if hasattr(kind, "value") else None


def text_of(part: Part) -> str:
    if isinstance(part, str):
        return part
    text = repr(part)
    if not isfinite(part):
        text = text.replace("inf", "math.inf").replace("nan", "math.nan")
    return f"({text})" if text[0] == "-" else text
