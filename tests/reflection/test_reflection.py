"""Reading fields, constructors and signatures, also where there is no bytecode."""

import dataclasses
from functools import partial, update_wrapper
from typing import Any, NamedTuple

import attrs
import pytest

from aikit import DefinitionError, State, StateMachine, named
from aikit.files import Catalog, parse_condition
from aikit.reflection.fields import constructor_fields, declared_fields
from aikit.reflection.layout import layout_of
from aikit.reflection.signatures import check_takes, takes
from aikit.saves import revive, save


@attrs.define
class WithAttrs:
    hp: int
    speed: float = 1.5
    loot: list[str] = attrs.Factory(list)


@dataclasses.dataclass
class WithDataclass:
    hp: int
    speed: float = 1.5
    loot: list[str] = dataclasses.field(default_factory=list)


class WithTuple(NamedTuple):
    hp: int
    speed: float = 1.5
    loot: list[str] = []  # noqa: RUF012


@pytest.mark.parametrize("cls", [WithAttrs, WithDataclass, WithTuple])
def test_every_kind_of_record_reads_alike(cls):
    hp, speed, loot = constructor_fields(cls).values()
    assert [field.name for field in declared_fields(cls)] == ["hp", "speed", "loot"]
    assert [field.annotation(cls) for field in (hp, speed, loot)] == [int, float, list[str]]
    assert (hp.required, hp.make_default, speed.required) == (True, None, False)
    assert (speed.make_default(None), loot.make_default(None)) == (1.5, [])


def test_a_plain_class_has_the_parameters_of_its_constructor():
    class Plain:
        def __init__(self, hp: "int", note, later: "Nowhere" = None, *more): ...  # noqa: F821

    fields = constructor_fields(Plain)
    assert {x: each.annotation(Plain) for x, each in fields.items()} == {
        "hp": int,
        "note": Any,
        "later": Any,
    }
    with pytest.raises(DefinitionError, match=r"Plain\(later\): cannot resolve .*'Nowhere'"):
        fields["later"].annotation(Plain, strict=True)


@pytest.mark.parametrize("slots", [True, False])
@pytest.mark.parametrize("cache_hash", [True, False])
def test_a_built_instance_hashes_and_holds_nothing_else(slots, cache_hash):
    @attrs.frozen(slots=slots, cache_hash=cache_hash)
    class Spot:
        x: int

    built = layout_of(Spot).build({"x": 3}, [])
    assert getattr(built, "__dict__", None) == getattr(Spot(3), "__dict__", None)
    assert hash(built) == hash(Spot(3))


def test_a_function_takes_what_its_signature_allows():
    assert [takes(lambda ctx, event=None: 0, count) for count in range(4)] == [0, 1, 1, 0]
    with pytest.raises(DefinitionError, match=r"where must take \(ctx, event\)"):
        check_takes(lambda ctx: 0, "where", ("ctx", "event"))


class Compiled:
    """Like a function that Nuitka or Cython made: it has a code object with nothing to read."""

    __code__ = (lambda: None).__code__

    def __init__(self, function):
        update_wrapper(self, function)

    def __call__(self, *arguments):
        return self.__wrapped__(*arguments)

    def __get__(self, instance, owner):
        return self if instance is None else partial(self, instance)


class Walk(State):
    def __init__(self):
        self.steps = 0

    def update(self, ctx, dt):
        self.steps += 1


class CompiledWalk(State):
    @Compiled
    def __init__(self):
        self.steps, self.new = 0, [2]


def test_a_save_loads_into_a_compiled_class_that_has_gained_a_field():
    brain = StateMachine("m", Walk).start(None)
    brain.tick(1)
    twin = revive(StateMachine("m", named("Walk", CompiledWalk)), None, save(brain))
    assert vars(twin.find(CompiledWalk)) == {"steps": 1, "new": [2]}


def test_a_file_reads_what_a_compiled_constructor_assigns_but_no_method():
    class Crate:
        @Compiled
        def __init__(self):
            self.weight = 3

        def smash(self): ...

    assert parse_condition("weight == 3", Catalog(Crate)).evaluate(Crate())
    with pytest.raises(DefinitionError, match="cannot use a method"):
        parse_condition("ctx.smash", Catalog(Crate))
