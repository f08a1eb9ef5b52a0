"""What a state may rely on, whoever filled its context."""

import copy
import dataclasses
import pickle
from functools import partial
from typing import Protocol

import attrs
import numpy as np
import pytest

from aikit.binding.providers import bind
from aikit.blackboard import Blackboard, Key
from aikit.errors import MissingError
from aikit.reflection.annotations import annotation_of
from aikit.services import ServiceLocator


class Nav(Protocol):
    def route(self): ...


@attrs.define
class Grid:
    size: int = 3

    def route(self):
        return self.size


class Fields:
    def describe(self):
        return f"{self.hp} hp"


def shape(name, decorate):
    body = {"__annotations__": {"nav": Nav, "hp": int, "note": object}, "note": "unset"}
    base = (Fields,) if "Dict" in name else ()
    body |= {"__module__": __name__, "describe": Fields.describe}
    globals()[name] = decorate(type(name, base, body))
    return globals()[name]


MUTABLE = [
    shape("AttrsSlots", attrs.define),
    shape("AttrsDict", attrs.define(slots=False)),
    shape("DataSlots", dataclasses.dataclass(slots=True)),
    shape("DataDict", dataclasses.dataclass),
]
FROZEN = [
    shape("FrozenAttrsSlots", attrs.frozen),
    shape("FrozenAttrsDict", attrs.frozen(slots=False)),
    shape("FrozenDataSlots", dataclasses.dataclass(frozen=True, slots=True)),
    shape("FrozenDataDict", dataclasses.dataclass(frozen=True)),
]


def by_constructor(cls, **values):
    return bind(cls, **values)


def by_locator(cls, **values):
    locator = ServiceLocator()
    for name, value in values.items():
        if value is not None:
            locator.register(annotation_of(cls, name), value, name=name)
    # None is never a service.
    return bind(cls, locator, **{name: None for name, value in values.items() if value is None})


def by_blackboard(cls, **values):
    board = Blackboard()
    for name, value in values.items():
        board.declare(key := Key(name, annotation_of(cls, name)))
        board[key] = value
    return bind(cls, board.child("agent"))


def by_wired_factory(cls, **values):
    locator = ServiceLocator()
    for name, value in values.items():
        if value is not None:
            locator.register(annotation_of(cls, name), value, name=name)
    nones = {name: None for name, value in values.items() if value is None}
    locator.register_factory(cls, partial(cls, **nones))
    return locator.get(cls)


def by_moved_board(cls, **values):
    root = Blackboard()
    keys = [Key(name, annotation_of(cls, name)) for name in values]
    board, blue = root.child("red", keys=keys).child("agent"), root.child("blue", keys=keys)
    ctx = bind(cls, board)
    board.move(to=blue)
    for key in keys:
        blue[key] = values[key.name]
    return ctx


@pytest.fixture(
    params=[by_constructor, by_locator, by_wired_factory, by_blackboard, by_moved_board]
)
def make(request):
    return request.param


@pytest.fixture(params=MUTABLE + FROZEN)
def cls(request):
    return request.param


def test_fields_hold_the_very_values_and_defaults_fill_the_rest(make, cls):
    nav = Grid()
    ctx = make(cls, nav=nav, hp=7)
    assert isinstance(ctx, cls)
    assert ctx.nav is nav
    assert (ctx.hp, ctx.note, ctx.describe()) == (7, "unset", "7 hp")


@pytest.mark.parametrize("value", [None, 0, False, [], "", np.zeros(3)], ids=repr)
def test_falsy_values_and_arrays_are_values(make, value):
    assert make(MUTABLE[0], nav=Grid(), hp=0, note=value).note is value


def test_it_prints_and_compares_as_a_plain_one(make, cls):
    ctx, plain = make(cls, nav=Grid(), hp=7), cls(Grid(), 7)
    assert repr(ctx) == repr(plain)
    assert ctx == plain
    assert plain == ctx
    assert ctx == make(cls, nav=Grid(), hp=7)
    assert ctx != cls(Grid(), 8)
    assert cls(Grid(), 8) != ctx
    assert ctx != "something else"


@pytest.mark.parametrize("cls", MUTABLE)
def test_a_write_is_read_back(make, cls):
    ctx = make(cls, nav=Grid(), hp=7)
    ctx.hp -= 2
    ctx.note = "hurt"
    assert (ctx.hp, ctx.note) == (5, "hurt")


@pytest.mark.parametrize("cls", FROZEN)
def test_a_frozen_context_refuses_writes(make, cls):
    ctx = make(cls, nav=Grid(), hp=7)
    with pytest.raises(AttributeError):
        ctx.hp = 1
    assert ctx.hp == 7


def test_copy_and_evolve_give_plain_snapshots(make, cls):
    ctx = make(cls, nav=Grid(), hp=7, note="x")
    evolve = attrs.evolve if attrs.has(cls) else dataclasses.replace
    shallow, changed = copy.copy(ctx), evolve(ctx, hp=1)
    assert type(shallow) is type(changed) is cls
    assert shallow.nav is ctx.nav
    assert (shallow, changed, ctx.hp) == (cls(Grid(), 7, "x"), cls(Grid(), 1, "x"), 7)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_deep_copy_is_equal_and_independent(make, cls, clone):
    ctx = make(cls, nav=Grid(), hp=7)
    twin = clone(ctx)
    assert twin == ctx
    twin.nav.size = 9
    object.__setattr__(twin, "hp", 1)
    assert (ctx.nav.size, ctx.hp, twin.hp) == (3, 7, 1)


def test_it_turns_into_a_dict(make, cls):
    asdict = attrs.asdict if attrs.has(cls) else dataclasses.asdict
    assert asdict(make(cls, nav=Grid(), hp=7)) == asdict(cls(Grid(), 7))


def test_an_unfilled_field_is_named(make, cls):
    message = r"1 problem\n  nav: Nav: not found in the keywords"
    with pytest.raises(
        MissingError, match="no service Nav" if make is by_wired_factory else message
    ):
        make(cls, hp=7)
