from __future__ import annotations

import copy
import pickle
from dataclasses import InitVar, dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

import pytest
from attrs import define, field

from aikit.binding.providers import ABSENT, Live, bind
from aikit.errors import DefinitionError, MissingError, WrongTypeError

if TYPE_CHECKING:
    from decimal import Decimal

T = TypeVar("T")


class Table:
    def __init__(self, **values):
        self.values, self.asked = values, []

    def provide(self, name, type, /):
        self.asked.append((name, type))
        return self.values.get(name, ABSENT)

    def __repr__(self):
        return f"<table of {', '.join(self.values)}>"


@define
class Guard:
    hp: int
    name: str
    speed: float = 1.0


@define
class Shop:
    hp: int
    price: Decimal


def test_keywords_beat_providers_which_go_in_order_and_beat_defaults():
    first, second = Table(hp=1, name="first"), Table(hp=2, name="second", speed=2.0)
    assert bind(Guard, first, second, hp=0) == Guard(0, "first", 2.0)
    assert first.asked == [("name", str), ("speed", float)]
    assert second.asked == [("speed", float)]


def test_one_error_lists_every_unfilled_field_and_where_it_was_looked_for():
    with pytest.raises(MissingError) as caught:
        bind(Guard, Table(x=1))
    head, hp, name = str(caught.value).splitlines()
    assert head == "bind(Guard) has 2 problems"
    assert "hp: int: not found in the keywords, <table of x>. Pass hp=..." in hp
    assert "name: str" in name


def test_bad_keywords_are_listed_before_any_provider_is_asked():
    table = Table(hp=1, name="a")
    with pytest.raises(DefinitionError, match=r"(?s)Did you mean 'speed'.*hp: got '3' \(str\)"):
        bind(Guard, table, sped=1, hp="3")
    assert table.asked == []


@pytest.mark.parametrize("value", ["3", None, 1.5, ABSENT])
def test_a_wrongly_typed_keyword_is_a_type_error(value):
    with pytest.raises(WrongTypeError, match="hp"):
        bind(Guard, hp=value, name="a")


def test_a_provider_that_gives_the_wrong_type_is_named():
    with pytest.raises(WrongTypeError, match=r"Guard.hp: <table of hp> gave None"):
        bind(Guard, Table(hp=None), name="a")


@pytest.mark.parametrize("context", [int, Guard(1, "a"), None])
def test_a_context_is_an_attrs_class_or_a_dataclass(context):
    with pytest.raises(WrongTypeError, match="dataclass"):
        bind(context)


@pytest.mark.parametrize("provider", [{"hp": 1}, Table, None])
def test_what_cannot_provide_is_refused(provider):
    with pytest.raises(WrongTypeError, match="is not a provider"):
        bind(Guard, provider)


def test_an_annotation_is_resolved_only_when_a_provider_must_see_it():
    assert bind(Shop, Table(hp=1), price=5) == Shop(1, 5)
    with pytest.raises(DefinitionError, match=r"Shop.price: .*TYPE_CHECKING.*pass price="):
        bind(Shop, Table(hp=1))


def test_private_converted_and_keyword_only_fields_go_by_the_constructor():
    @define
    class Odd:
        _secret: int
        level: int = field(converter=int)
        context: str = field(kw_only=True)
        made: list[int] = field(init=False, factory=list)

    ctx = bind(Odd, Table(secret=1, made=[9]), level="2", context="x")
    assert (ctx._secret, ctx.level, ctx.context, ctx.made) == (1, 2, "x", [])
    with pytest.raises(DefinitionError, match="made: no such field"):
        bind(Odd, made=[])


@pytest.mark.parametrize("seed", [4, Live(lambda: 4)])
def test_an_init_var_is_filled_once(seed):
    @dataclass
    class Seeded:
        seed: InitVar[int]
        twice: int = 0

        def __post_init__(self, seed):
            self.twice = seed * 2

    assert bind(Seeded, Table(seed=seed)).twice == 8


def test_a_generic_context_asks_for_its_type_argument():
    @define
    class Holder(Generic[T]):
        item: T

    table = Table(item=1)
    assert bind(Holder[int], table).item == 1
    assert table.asked == [("item", int)]


def test_a_live_field_reads_and_writes_through_but_building_writes_nothing():
    writes = []
    ctx = bind(Guard, Table(hp=Live(lambda: len(writes), writes.append)), name="a")
    assert (ctx.hp, writes) == (0, [])
    ctx.hp = 7
    assert (ctx.hp, writes) == (1, [7])


def test_a_live_field_without_a_setter_is_read_only():
    ctx = bind(Guard, hp=Live(lambda: 3), name="a")
    with pytest.raises(DefinitionError, match=r"Guard\.hp is read-only"):
        ctx.hp = 1


def test_a_live_field_with_no_value_reads_as_its_default_or_raises():
    nothing = Live(lambda: ABSENT)
    ctx = bind(Guard, hp=nothing, speed=nothing, name="a")
    assert ctx.speed == 1.0
    with pytest.raises(MissingError, match=r"Guard\.hp has no value"):
        _ = ctx.hp


def test_absent_stays_a_singleton():
    assert copy.deepcopy(ABSENT) is pickle.loads(pickle.dumps(ABSENT)) is ABSENT
    assert repr(ABSENT) == f"{ABSENT}" == "ABSENT"
