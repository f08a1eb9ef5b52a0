"""A claim that is reported as proved holds on the defaults, and on drawn contexts."""

import operator
from dataclasses import dataclass
from math import inf, nan
from random import Random
from sys import float_info
from typing import NamedTuple

import numpy as np
import pytest
from attrs import Factory, define, field, frozen, make_class, validators
from hypothesis import strategies as st
from pygame.math import Vector2

from aikit import Condition, always, never, value
from aikit.blackboard import Blackboard, Key, shared
from aikit.testing import assert_equivalent, assert_implies, contexts
from tests.testing.test_strategies import sample

DEFAULTS = {
    float: [0.0, 2.5, inf, inf, -inf, nan, float_info.max],
    int: [0, 3, inf, 0.5, None],
}
CONSTANTS = [0, 1, -2, 0.5, 1e308, inf, -inf]
CALCULATIONS = [operator.add, operator.sub, operator.mul, operator.truediv]
OPPOSITES = [(operator.lt, operator.ge), (operator.le, operator.gt)]


def is_proved(a, b, source):
    try:
        assert_equivalent(a, b, source, examples=1, prove=True)
    except (AssertionError, ArithmeticError, TypeError):
        return False
    return True


def random_class(rng):
    kinds = {"a": float, "b": float, "n": int}
    fields = {x: field(default=rng.choice(DEFAULTS[kind])) for x, kind in kinds.items()}
    cls = make_class("Sensed", fields)
    cls.__annotations__ = kinds
    return cls


def random_number(rng, cls, depth):
    if depth == 0:
        return value(cls, rng.choice("aabn"))
    inner = random_number(rng, cls, depth - 1)
    if rng.random() < 0.2:
        return rng.choice([abs, operator.neg])(inner)
    other = rng.choice([inner, random_number(rng, cls, 0), rng.choice(CONSTANTS)])
    return rng.choice(CALCULATIONS)(*rng.sample([inner, other], 2))


def random_claim(rng, cls):
    """Two conditions that agree on most finite numbers, so that many claims are proved."""
    number, limit = random_number(rng, cls, rng.randrange(3)), rng.choice(CONSTANTS)
    compare, opposite = rng.choice(OPPOSITES)
    return rng.choice(
        [
            (compare(number, limit), ~opposite(number, limit)),
            (compare(number, limit), compare(-limit, -number) if limit else never),
            (compare(number, limit), opposite(-number, -limit) | number.eq(limit)),
            (number < inf, always),
            (number.eq(number), always),
            ((number - number).eq(0), always),
        ]
    )


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [range(x, x + 50) for x in (0, 50, 100)], ids=str)
def test_what_is_proved_holds_on_the_defaults_and_on_drawn_contexts(seeds):
    proved = infinite = 0
    for seed in seeds:
        rng = Random(seed)
        cls = random_class(rng)
        a, b = random_claim(rng, cls)
        if is_proved(a, b, cls):
            proved += 1
            for ctx in [cls(), *sample(contexts(cls, a, b), 40)]:
                assert a.evaluate(ctx) == b.evaluate(ctx), (seed, str(a), str(b), ctx)
                infinite += inf in (abs(ctx.a), abs(ctx.b))
    assert 5 < proved < 45 and infinite > 20


@define
class Sight:
    distance: float = inf


class Memo(NamedTuple):
    distance: float = inf


@dataclass
class Eye:
    distance: float = 0.0


@define
class Nested:
    eye: Eye = Factory(lambda: Eye(inf))


@define
class Placed:
    spot: Vector2 = Factory(lambda: Vector2(inf, 0))


@define
class Shared:
    board: Blackboard
    distance = shared(Key("distance", float, default=inf))


class Plain:
    def __init__(self, distance: float = inf):
        self.distance = distance


@define
class Listed:
    distance: float = field(validator=validators.in_([1.0, inf]))


@pytest.mark.parametrize(
    ("cls", "path"),
    [
        *((cls, "distance") for cls in (Sight, Memo, Shared, Plain, Listed)),
        (Nested, "eye.distance"),
        (Placed, "spot.x"),
    ],
)
def test_a_field_may_be_infinite_where_its_default_is(cls, path):
    distance = value(cls, path)
    with pytest.raises(AssertionError, match=r"(?s)not equivalent.* is nan"):
        assert_equivalent((distance - distance).eq(0), always, cls, prove=True)
    assert_equivalent(distance < 5, ~(distance >= 5), cls, examples=5, prove=True)


def test_a_field_may_be_infinite_where_a_constant_that_it_meets_is():
    distance = value(Eye, "distance")
    assert_equivalent((distance - distance).eq(0), always, Eye, prove=True)
    for cond, shown in [(distance < inf, "=inf"), (-distance < inf, "=-inf")]:
        with pytest.raises(AssertionError, match=shown):
            assert_equivalent(cond, always, Eye)


def test_only_the_infinity_that_a_field_can_have_is_drawn():
    drawn = {ctx.distance for ctx in sample(contexts(Sight), 50)}
    assert inf in drawn and -inf not in drawn and len(drawn) > 5


def test_an_infinite_default_is_combined_with_other_values_of_other_fields():
    @define
    class Archer:
        arrows: int = inf
        hp: int = 100

    arrows, hp = value(Archer, "arrows"), value(Archer, "hp")
    with pytest.raises(AssertionError, match="arrows=inf, hp=4711"):
        assert_implies(hp.eq(4711), arrows - 1 < arrows, Archer)


@pytest.mark.parametrize("annotations", [{"target": str}, {}], ids=["typed", "untyped"])
def test_a_default_of_none_counts_though_the_annotation_lacks_it(annotations):
    cls = make_class("Hunter", {"target": field(default=None)})
    cls.__annotations__ = annotations
    with pytest.raises(AssertionError, match="target=None"):
        assert_equivalent(value(cls, "target").eq(None), never, cls)


def test_an_untyped_field_has_each_type_that_it_is_compared_with():
    cls = make_class("Hunter", ["order"])
    order = value(cls, "order")
    for cond in (order.eq(None), order.eq("hold"), order.eq(3)):
        with pytest.raises(AssertionError, match="does not imply"):
            assert_implies(cond, order.eq("flee") & order.eq(4), cls)


def test_a_strategy_that_gives_infinities_is_not_taken_to_be_finite():
    distance = value(Eye, "distance")
    rare = distance.eq(distance * 2) & (distance > 1)
    assert not is_proved(rare, never, contexts(Eye, distance=st.floats(min_value=0)))
    assert is_proved((distance - distance).eq(0), always, contexts(Eye, distance=st.floats(0, 100)))


@pytest.mark.parametrize("odd", [inf, nan])
def test_a_function_may_return_what_is_not_finite(odd):
    def typed(ctx) -> float:
        return odd if hash(ctx.distance) == 987654321 else 0.0

    for gap in (value(typed), value(lambda ctx: typed(ctx))):
        assert not is_proved((gap < 5) | (gap > 4) & (gap < inf), always, Eye)
        assert is_proved((gap < 4) & (gap > 5), never, Eye)


def test_a_calculation_that_overflows_on_ordinary_numbers_is_followed():
    distance = value(Eye, "distance")
    for number in (distance * 1e308, 1 / distance):
        assert not is_proved(distance.eq(0) | (number - number).eq(0), always, Eye)
    assert is_proved((distance * 3 - distance * 3).eq(0), always, Eye)


def test_an_int_that_a_constant_leads_past_the_floats_may_raise():
    hp = value(Doubling, "hp")
    assert not is_proved(1e308 - (hp + hp) <= 0.5, ~(1e308 - (hp + hp) > 0.5), Doubling)


@frozen
class Cursed:
    luck: int = 0
    hp: int = field(default=1, validator=validators.ge(0))
    gap: float = 0.0
    eye: Eye = Factory(Eye)

    def __attrs_post_init__(self):
        if self.luck % 100_003 == 99_991:
            for name, spoilt in (("hp", -1), ("gap", inf), ("eye", Eye(9.0))):
                object.__setattr__(self, name, spoilt)


@dataclass(init=False)
class Doubling:
    hp: int

    def __init__(self, hp: int, luck: int):
        self.hp = hp * 2 if luck % 100_003 == 99_991 else hp


@pytest.mark.parametrize(
    ("cond", "source"),
    [
        (value(Cursed, "hp") >= 0, Cursed),
        ((value(Cursed, "gap") * 0).eq(0), Cursed),
        (value(Cursed, "eye.distance") < 2, contexts(Cursed, eye__distance=1.0)),
        (value(Doubling, "hp").eq(5), contexts(Doubling, hp=5)),
    ],
    ids=["validator", "finite", "nested override", "own __init__"],
)
def test_a_constructor_of_the_users_is_not_taken_to_store_its_arguments(cond, source):
    assert not is_proved(cond, always, source)


def test_the_defaults_are_tried_where_a_function_breaks_its_annotation():
    @define
    class Quiver:
        size: int = 987654

    @value
    def arrows(ctx) -> int:
        return inf if hash(ctx.size) % 1_000_003 == int("987654") else 0

    with pytest.raises(AssertionError, match="size=987654"):
        assert_equivalent(arrows < inf, always, Quiver, examples=5, prove=True)


def test_objects_that_only_inherit_their_equality_are_different_terms():
    @frozen
    class Base(Condition):
        def evaluate(self, ctx):
            return hash(ctx.distance) == self.limit * 987654321

    class Near(Base):
        def __init__(self, limit):
            object.__setattr__(self, "limit", limit)

    assert not is_proved(Near(1), Near(2), Eye)
    assert is_proved(Near(1), Near(1), Eye)


def test_a_huge_numpy_constant_compares_as_numpy_has_it():
    count = value(Cursed, "luck")
    assert count.eq(np.float64(2**53)).evaluate(Cursed(2**53 + 1))
    assert not is_proved(count.eq(np.float64(2**53)), count.eq(2**53), Cursed)
