"""The text that reports and traces keep of a value."""

import marshal
from array import array
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass
from dataclasses import field as dataclass_field
from enum import Enum, StrEnum
from types import MappingProxyType, SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
from attrs import define, field, frozen

from aikit import Tokens
from aikit.conditions.readings import described, kept
from aikit.conditions.showing import Printer, show
from tests.support import fail


class Mood(Enum):
    CALM = 1


class Team(StrEnum):
    RED = "red"


@frozen
class Point:
    x: float
    y: float = 0.5


@define
class Login:
    name: object
    password: str = field(default="hunter2", repr=lambda _: "***")
    cache: object = field(default=None, repr=False)


@dataclass
class Bag:
    items: object
    hidden: int = dataclass_field(default=0, repr=False)


class Plain:
    def __init__(self):
        self.hp, self._secret = 3, 4


class Text(str):
    def __repr__(self):
        return self


@pytest.mark.parametrize(
    "value",
    [
        *(0.1 + 0.2, -3, None, "a\nb", b"x", range(9), (1,), [1, (2, "3")], {1: [2]}, {1}, set()),
        *(frozenset({1}), deque([1, 2]), Counter("aab"), SimpleNamespace(a=1), KeyError("k")),
        *(Point(1.5), Login("ana"), Bag([Point(1)]), Tokens(2), np.int64(3), MagicMock(spec=dict)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_small_value_reads_as_its_repr(value):
    assert show(value) == repr(value)


def test_classes_enums_and_numpy_go_by_plain_names():
    values = [Point, {"m": Mood.CALM}, Plain(), np.float64(2), np.array([[1, 2], [3, 4]])]
    assert show(values) == "[Point, {'m': Mood.CALM}, Plain(), 2.0, array([[1, 2], [3, 4]])]"


@pytest.mark.parametrize(
    "wrap",
    [
        *(list, tuple, set, frozenset, deque, dict.fromkeys, OrderedDict.fromkeys, Bag, Login),
        lambda items: defaultdict(list, a=items),
        lambda items: MappingProxyType({"path": items}),
        lambda items: dict.fromkeys(items).keys(),
        lambda items: SimpleNamespace(path=items),
        lambda items: ValueError(items),
        lambda items: [[[items] * 50] * 50] * 50,
        lambda items: np.array(items),
        lambda items: items.append,
    ],
)
def test_only_the_start_of_a_long_value_is_printed(wrap):
    printed = []

    class Step:
        def __repr__(self):
            printed.append(self)
            return "Step()"

    value = wrap([Step() for _ in range(1000)])
    assert len(show(value)) <= 80 and len(Printer().fields(value)) < 300
    assert len(printed) < 50


@pytest.mark.parametrize(
    "value", ["x" * 10**6, bytearray(10**6), array("b", bytes(10**6))], ids=type
)
def test_only_the_start_of_a_long_text_is_copied(value):
    printer = Printer()
    assert len(printer.text(value, 80)) < 100 and printer.work < 400


def test_a_text_is_cut_between_items_so_that_no_number_loses_digits():
    assert show([1 / 3] * 9) == "[" + "0.3333333333333333, " * 3 + "..."


def test_what_cannot_be_printed_is_named():
    class Broken:
        __repr__ = fail

    loop = []
    loop.append(loop)
    assert [show(each) for each in ([1, Broken()], 10**5000, object.__new__(Point))] == [
        "[1, <Broken>]",
        "<int>",
        "Point(x=<not read>, y=<not read>)",
    ]
    assert show(loop) == "[[[[[[[...]]]]]]]"
    assert len(described(ValueError("x" * 10**6))) == 300


def test_each_field_of_an_object_on_a_board_has_its_own_room():
    assert Printer().fields(Login(list(range(999)))).endswith(", ...], password=***)")
    assert Printer().fields(Plain()) == "Plain(hp=3)"


@pytest.mark.parametrize(
    ("value", "may_change"),
    [
        *[(each, False) for each in ("a", (1, Point(2)), Mood.CALM, frozenset({1}))],
        *[(each, True) for each in ([], {}, (1, []), Point([]), Bag(1), Plain(), Tokens(1))],
    ],
)
def test_it_tells_what_can_change_in_place(value, may_change):
    printer = Printer()
    printer.fields(value)
    assert printer.may_change is may_change


@pytest.mark.parametrize("value", [Team.RED, Text("x"), np.float32(1), np.str_("a"), Point, True])
def test_whatever_is_kept_can_be_packed(value):
    assert marshal.loads(marshal.dumps(kept(value))) == kept(value)
