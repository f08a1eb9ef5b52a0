"""How to draw a value of an annotated type, with each number and string open to suggestions."""

from __future__ import annotations

import sys
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from inspect import Parameter, isabstract
from itertools import pairwise
from math import floor, nextafter
from types import NoneType, SimpleNamespace
from typing import Any, Literal, NewType, TypeAlias, get_args, get_origin

from attrs import Factory, define, frozen
from hypothesis import note, reject
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument
from typing_extensions import get_protocol_members, is_protocol

from aikit.binding import self_made_class
from aikit.blackboard.sharing import shared_fields
from aikit.conditions.thresholds import is_number
from aikit.errors import UsageError
from aikit.reflection.annotations import type_name
from aikit.reflection.fields import Field, constructor_fields, is_record
from aikit.reflection.forms import alternatives
from aikit.testing.squads import board_keywords, new_board, share

# Takes Hypothesis's `draw`, and the values drawn so far for this context, by path.
Maker: TypeAlias = Callable[[st.DrawFn, dict[str, object]], object]

_FAR = 10**6
_ANYWHERE: dict[type, st.SearchStrategy[Any]] = {
    int: st.integers(-_FAR, _FAR),
    float: st.floats(-_FAR, _FAR),
    str: st.text(max_size=8),
}
_SOURCE = st.sampled_from(["edge"] * 6 + ["far", "other"])
_SLIDE = st.sampled_from([0, -1, 1])
_COLLECTIONS: dict[object, type] = {
    **{cls: cls for cls in (list, tuple, set, frozenset, dict)},
    Sequence: list,
    Mapping: dict,
}


@define(eq=False)
class Scalar:
    """An int, float or str somewhere in the context."""

    path: str
    kind: type
    constants: list[object] = Factory(list)  # what conditions compare it with
    partners: list[str] = Factory(list)  # the fields that they compare it with
    others: Sequence[object] = ()  # every constant, in case one was taken for another field's
    _edges: dict[str, Edges] = Factory(dict)

    def __call__(self, draw: st.DrawFn, drawn: dict[str, object]) -> object:
        source = draw(_SOURCE)
        if source == "far":
            return draw(_ANYWHERE[self.kind])
        near = [drawn[path] for path in self.partners if path in drawn]
        follows = draw(st.booleans()) if near else False
        if follows:
            return Edges(self.kind, near).draw(draw)
        if source not in self._edges:
            constants = self.constants if source == "edge" else self.others
            self._edges[source] = Edges(self.kind, constants)
        return self._edges[source].draw(draw)


class Edges:
    """The values on, beside and between some constants."""

    def __init__(self, kind: type, constants: Sequence[Any]) -> None:
        if kind is str:
            exact: list[Any] = sorted({each for each in constants if isinstance(each, str)})
            ordered: list[Any] = sorted({"", "other", *exact}, key=lambda text: (len(text), text))
        else:
            exact = sorted({kind(each) for each in constants if is_number(each)})
            found = {kind(0), *(x + step for x in exact or [kind(0)] for step in (-1, 0, 1))}
            found.update((a + b) / 2 for a, b in pairwise(exact) if kind is float)
            ordered = sorted(found, key=_oddness)
        # The constants repeat, so that several fields often hit theirs at once.
        self._values = st.sampled_from(ordered + exact * (len(ordered) // (2 * len(exact) or 1)))
        self._thresholds = exact if kind is float else []

    def draw(self, draw: st.DrawFn) -> object:
        value = draw(self._values)
        if not self._thresholds:
            return value
        # A float may slide right up to a threshold. It stays on its own side, so that a failing
        # example can shrink back to the rounder number.
        way = draw(_SLIDE)
        at = bisect_left(self._thresholds, value) - (way < 0)
        if not way or value in self._thresholds or not 0 <= at < len(self._thresholds):
            return value
        return nextafter(self._thresholds[at], value)


def _oddness(number: float) -> tuple[object, ...]:
    return number != round(number, 6), number != floor(number), number < 0, abs(number)


@frozen(repr=False)
class Unfilled:
    """Stands for a service or the like, so that tests which never touch it need not supply it."""

    _path: str
    _type: str

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._refuse()

    def _refuse(self, *arguments: object) -> Any:
        raise UsageError(
            f"contexts() cannot make up {self._path} ({self._type}), and it is in use. "
            f"Give a value or a strategy: contexts(..., {self._path.replace('.', '__')}=...)."
        )

    __bool__ = __call__ = __lt__ = __le__ = __gt__ = __ge__ = __getitem__ = _refuse

    def __repr__(self) -> str:
        return "<unfilled>"


class DrawingPlan:
    """Plans how to draw one context type, and lists the fields that it came across."""

    def __init__(self, overrides: Mapping[str, object], compared: Mapping[str, object]) -> None:
        self.paths: list[str] = []
        self.scalars: list[Scalar] = []
        self._overrides = overrides
        self._compared = compared  # a constant for each path, which tells an untyped field's type
        self._within: list[object] = []

    def record(self, annotation: object, path: str) -> Maker | None:
        """A class built from its constructor's arguments, or a stand-in for a Protocol."""
        cls = get_origin(annotation) or annotation
        if not isinstance(cls, type) or cls in self._within:
            return None
        fields = _fields(annotation, cls)
        if fields is None:
            return None
        self._within.append(cls)
        makers, boards = {}, board_keywords(cls)
        for field in fields:
            hint, below = field.annotation(annotation), f"{path}.{field.name}".removeprefix(".")
            if field.keyword in boards and below not in self._overrides:
                continue
            maker = self._field(hint, below)
            if maker or field.required or is_protocol(cls):
                makers[field.keyword] = maker or _always(Unfilled(below, type_name(hint)))
        shared = {
            name: maker
            for name, (key, _) in shared_fields(cls).items()
            if (maker := self._field(key.type, f"{path}.{name}".removeprefix(".")))
        }
        self._within.pop()
        build = type(cls.__name__, (SimpleNamespace,), {}) if is_protocol(cls) else cls

        def make(draw: st.DrawFn, drawn: dict[str, object]) -> object:
            arguments = {keyword: maker(draw, drawn) for keyword, maker in makers.items()}
            values = {name: maker(draw, drawn) for name, maker in shared.items()}
            board = new_board(cls) if shared_fields(cls) else None
            try:
                ctx = build(**dict.fromkeys(boards, board) | arguments)
            except ValueError:
                reject()  # a validator has ruled these values out
            if board is not None:
                # A key's type is checked, so the placeholder for what cannot be drawn stays out.
                share(ctx, {x: y for x, y in values.items() if type(y) is not Unfilled}, board)
                note(f"shared fields of {cls.__name__}: {values}")
            return ctx

        return make

    def _field(self, annotation: object, path: str) -> Maker | None:
        self.paths.append(path)
        if path in self._overrides:
            given = self._overrides[path]
            maker = _from(given) if isinstance(given, st.SearchStrategy) else _always(given)
        elif made := self_made_class(annotation):
            return lambda draw, drawn: made()
        elif (planned := self._any_of(annotation, path)) is None:
            return None
        else:
            maker = planned

        def make(draw: st.DrawFn, drawn: dict[str, object]) -> object:
            drawn[path] = maker(draw, drawn)
            return drawn[path]

        return make

    def _any_of(self, annotation: object, path: str) -> Maker | None:
        options = sorted(alternatives(annotation), key=lambda option: option is not NoneType)
        makers = [self._one(option, path) for option in options]
        if len(options) == 1:
            return makers[0]
        choice = st.sampled_from(
            [
                maker or _always(Unfilled(path, type_name(option)))
                for maker, option in zip(makers, options, strict=True)
            ]
        )
        return lambda draw, drawn: draw(choice)(draw, drawn)

    def _one(self, option: Any, path: str) -> Maker | None:
        if isinstance(option, NewType):
            return self._any_of(option.__supertype__, path)
        if option is Any or option is object:
            if path not in self._compared:
                return None
            constant = self._compared[path]
            return self._one(float if is_number(constant) else type(constant), path)
        cls, arguments = get_origin(option) or option, get_args(option)
        if cls is Literal:
            return _from(st.sampled_from(arguments))
        if not isinstance(cls, type):
            return None
        if cls in _ANYWHERE:
            self.scalars.append(Scalar(path, cls))
            return self.scalars[-1]
        if cls in _COLLECTIONS:
            return self._collection(_COLLECTIONS[cls], arguments, path)
        is_standard = cls.__module__.partition(".")[0] in sys.stdlib_module_names
        if not issubclass(cls, Enum) and (is_record(cls) or not is_standard):
            return self.record(option, path)
        try:
            strategy = st.from_type(option)
            strategy.validate()
        except InvalidArgument:
            return None
        return _from(strategy)

    def _collection(self, cls: type, arguments: tuple[object, ...], path: str) -> Maker:
        parts = [self._any_of(each, path) for each in arguments if each is not ...]
        makers = [part for part in parts if part]
        if not makers or len(makers) < len(parts):
            return lambda draw, drawn: cls()
        if cls is tuple and ... not in arguments:
            return lambda draw, drawn: tuple(maker(draw, drawn) for maker in makers)

        def make(draw: st.DrawFn, drawn: dict[str, object]) -> object:
            count = draw(st.integers(0, 4))
            rows = [[maker(draw, drawn) for maker in makers] for _ in range(count)]
            return cls(rows if cls is dict else [row[0] for row in rows])

        return make


def _fields(annotation: object, cls: type) -> list[Field] | None:
    """What to draw for a class or a Protocol; None if it cannot be made up."""
    if is_protocol(cls):
        return [Field(x, x) for x in sorted(get_protocol_members(cls)) if not x.startswith("__")]
    fields = []
    for each in constructor_fields(cls).values():
        if each.parameter and each.parameter.kind is not Parameter.POSITIONAL_ONLY:
            fields.append(each)
        elif each.required:
            return None
    # A class that does not say what it takes may be a handle on anything, such as a window.
    needed = [x for x in fields if x.required and x.keyword not in board_keywords(cls)]
    typed = (fields or shared_fields(cls)) and all(
        x.annotation(annotation) is not Any for x in needed
    )
    return fields if is_record(cls) or (typed and not isabstract(cls)) else None


def _always(value: object) -> Maker:
    return lambda draw, drawn: value


def _from(strategy: st.SearchStrategy[object]) -> Maker:
    return lambda draw, drawn: draw(strategy)
