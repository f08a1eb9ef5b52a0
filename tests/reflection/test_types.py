"""Reading annotations, and checking values against them."""

import enum
import io
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, InitVar, dataclass
from typing import (
    Annotated,
    Any,
    ClassVar,
    Final,
    Generic,
    Literal,
    NewType,
    Protocol,
    TextIO,
    TypedDict,
    TypeVar,
)
from unittest.mock import Mock

import numpy as np
import pytest
from typing_extensions import TypeAliasType

from aikit.errors import DefinitionError
from aikit.reflection.annotations import annotation_of, field_names, type_name
from aikit.reflection.typecheck import fits, is_subtype

T = TypeVar("T")
Id = NewType("Id", int)
Number = TypeAliasType("Number", int | float)


class Nav(Protocol):
    size: int

    def route(self): ...


class Grid:
    def __init__(self):
        self.size = 1

    def route(self): ...


class Sizeless:
    def route(self): ...


class Row(TypedDict):
    x: int


class Mood(enum.Enum):
    CALM = 1


@dataclass
class Base(Generic[T]):
    item: T
    items: "list[T] | None"
    broken: "Nowhere"  # noqa: F821
    count: ClassVar[int] = 0
    other: "ClassVar[int]" = 0
    _: KW_ONLY
    seed: InitVar[int] = 0


class Derived(Base[Grid]):
    marked: Annotated[list["Derived"], "extra"]

    @property
    def size(self) -> "float": ...


def test_fields_come_through_the_bases_without_class_variables():
    assert field_names(Derived) == ["item", "items", "broken", "marked"]
    assert field_names(Nav) == ["size"]


def test_one_annotation_resolves_though_another_cannot():
    assert annotation_of(Derived, "item") is Grid
    assert annotation_of(Base[int], "items") == list[int] | None
    assert annotation_of(Derived, "marked") == Annotated[list[Derived], "extra"]
    assert annotation_of(Derived, "size") is float
    with pytest.raises(DefinitionError, match=r"Base.broken: .*'Nowhere'.*top level"):
        annotation_of(Derived, "broken")
    with pytest.raises(DefinitionError, match="Did you mean 'marked'"):
        annotation_of(Derived, "markd")


def test_types_print_as_they_are_written():
    assert type_name(Annotated[dict[str, Grid] | None, 1]) == "dict[str, Grid] | None"
    assert type_name(Callable[[int], None]) == "Callable[[int], None]"
    assert type_name(Literal["a", Mood.CALM]) == "Literal['a', Mood.CALM]"


@pytest.mark.parametrize(
    ("annotation", "good", "bad"),
    [
        (float, [1, 1.5, np.float32(1), np.int8(1)], ["1", None, 1j, np.zeros(2)]),
        (int, [1, np.int64(1)], [1.0, np.float64(1)]),
        (bool, [False, np.True_], ["true", 1]),
        (Grid | None, [None, Grid(), Mock(spec=Grid)], [0, Grid]),
        (list[int], [[], ["shallow"]], [()]),
        (Sequence[int], [(), []], [set()]),
        (Nav, [Grid(), Mock()], [Sizeless(), 42, Grid]),
        (Literal["a", 1], ["a", 1], ["b", True, np.ones(2)]),
        (Annotated[Final[int], "x"], [1], ["1"]),
        (Id, [1], ["1"]),
        (Number, [1.5], ["1"]),
        (Row, [{}], [[]]),
        (Callable[[], int], [len, Grid], [1]),
        (type[Grid], [Grid], [Grid()]),
        (TypeVar("Bound", bound=int), [1], ["1"]),
        (Any, [None, Grid], []),
        (TextIO, [io.StringIO()], []),
    ],
)
def test_values_fit_shallowly(annotation, good, bad):
    assert [fits(each, annotation) for each in good + bad] == [True] * len(good) + [False] * len(
        bad
    )


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        (int, float),
        (Grid, Grid | None),
        (list[int], Sequence[float]),
        (Literal["a"], str),
        (Grid, object),
    ],
)
def test_subtypes_go_one_way(narrow, wide):
    assert is_subtype(narrow, wide)
    assert not is_subtype(wide, narrow)


def test_a_subtype_has_the_arguments_and_the_methods():
    assert not is_subtype(list[int], list[str])
    assert is_subtype(Grid, Nav)
    assert not is_subtype(int, Nav)
