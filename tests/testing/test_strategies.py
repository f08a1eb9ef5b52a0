import subprocess
import sys
from functools import partial
from math import inf, nextafter
from types import SimpleNamespace
from typing import Annotated, Any, Literal, NamedTuple, NewType, Protocol

import numpy as np
import pytest
from attrs import define, field, validators
from hypothesis import find, given, settings
from hypothesis import strategies as st

from aikit import AikitError, DefinitionError, StateMachine, condition, held_for, value
from aikit.conditions.tree import And, Not, Or, walk
from aikit.testing import conditions, contexts
from tests.testing.cast import Guard, HpBelow, Mood, distance, hp, max_hp, mood, order

SIGHT = 4321
CONFIG = SimpleNamespace(hearing=8765)


def sample(strategy, count=300):
    drawn = []

    @settings(max_examples=count, derandomize=True)
    @given(strategy)
    def collect(each):
        drawn.append(each)

    collect()
    return drawn


def below(limit, ctx):
    return ctx.body.hp < limit


def closed_over(limit):
    return lambda ctx: ctx.body.hp < limit


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cond", "threshold"),
    [
        (hp < 7777, 7777),
        (hp >= np.int64(-555), -555),
        (HpBelow(7777), 7777),
        (~(HpBelow(3) | held_for(hp > 7777, 2)), 7777),
        (value(lambda ctx: ctx.body.hp) < 7777, 7777),
        (lambda ctx: ctx.body.hp < 7777, 7777),
        (lambda ctx: ctx.body.hp < SIGHT, SIGHT),
        (lambda ctx: ctx.body.hp < CONFIG.hearing, CONFIG.hearing),
        (closed_over(7777), 7777),
        (partial(below, 7777), 7777),
    ],
)
def test_contexts_land_on_and_beside_a_nested_threshold(cond, threshold):
    seen = {ctx.body.hp for ctx in sample(contexts(Guard, cond), 150)}
    assert {threshold - 1, threshold, threshold + 1} <= seen


def test_floats_land_on_their_neighbours_and_between_close_thresholds():
    strategy = contexts(Guard, distance < 77.25, distance > 77.125, body=None, order=None)
    seen = {ctx.distance for ctx in sample(strategy)}
    assert {77.25, nextafter(77.25, inf), nextafter(77.25, -inf), 77.1875} <= seen


def test_two_values_that_are_compared_meet_at_the_threshold_of_either():
    strategy = contexts(Guard, hp < max_hp, max_hp > 7777)
    gaps = {c.body.max_hp - c.body.hp for c in sample(strategy) if c.body.max_hp > 7000}
    assert {-1, 0, 1} <= gaps


def test_strings_enums_and_none_are_met():
    drawn = sample(contexts(Guard, order.eq("hold the gate"), mood.eq(Mood.ANGRY)))
    assert {None, "", "hold the gate"} <= {ctx.order for ctx in drawn}
    assert {ctx.mood for ctx in drawn} == set(Mood)


def test_a_machine_stands_for_its_conditions_and_stays_editable():
    machine = StateMachine("m", "a", "b")
    machine.go("a", to="b", when=hp < 7777)
    assert 7777 in {ctx.body.hp for ctx in sample(contexts(Guard, machine), 100)}
    machine.go("b", to="a")


@pytest.mark.slow
def test_a_threshold_on_a_property_is_tried_on_the_fields():
    @define
    class Hidden:
        _level: int

        @property
        def level(self) -> int:
            return self._level

    assert 7777 in {ctx.level for ctx in sample(contexts(Hidden, value(Hidden, "level") < 7777))}


def test_overrides_take_values_and_strategies_at_any_depth():
    nav = object()
    drawn = sample(contexts(Guard, hp < 50, nav=nav, body__hp=st.integers(1, 3)), 50)
    assert {ctx.body.hp for ctx in drawn} == {1, 2, 3}
    assert all(ctx.nav is nav for ctx in drawn)


def test_a_misspelt_override_is_refused_with_the_near_name():
    with pytest.raises(DefinitionError, match=r"body__hq: no such field.*'body__hp'"):
        contexts(Guard, body__hq=1)


def test_a_service_that_cannot_be_made_up_says_so_only_when_it_is_used():
    ctx = sample(contexts(Guard), 1)[0]
    with pytest.raises(AikitError, match=r"cannot make up nav\.route.*nav__route=\.\.\."):
        ctx.nav.route()


class HasHp(Protocol):
    hp: int

    @property
    def armed(self) -> bool: ...


def test_a_protocol_gets_a_stand_in():
    drawn = sample(contexts(HasHp, value(HasHp, "hp") < 7777), 50)
    assert {(7777, True), (7777, False)} <= {(ctx.hp, ctx.armed) for ctx in drawn}


class Point(NamedTuple):
    x: float
    y: float


class Plain:
    def __init__(self, size: int):
        self.size = size


class Window:
    def __init__(self):
        raise AssertionError("a class that says nothing of its data must not be built")


Gold = NewType("Gold", int)


@define
class Everything:
    at: Point
    cell: tuple[int, int]
    path: list[Point]
    stock: dict[str, Gold]
    side: Literal["red", "blue"]
    plain: Plain
    window: Window
    grid: np.ndarray
    data: bytes
    loose: Any
    speed: Annotated[float, "m/s"] = field(validator=validators.ge(0))
    leader: "Everything | None" = None


def test_every_kind_of_annotation_is_filled_and_validators_are_respected():
    drawn = sample(contexts(Everything, value(Everything, "loose") < 7777), 100)
    for ctx in drawn:
        assert [type(each) for each in (*ctx.at, *ctx.cell)] == [float, float, int, int]
        assert all(isinstance(point, Point) for point in ctx.path)
        assert all(type(k) is str and type(v) is int for k, v in ctx.stock.items())
        assert (type(ctx.plain.size), type(ctx.data)) == (int, bytes)
        assert ctx.speed >= 0
    assert {ctx.side for ctx in drawn} == {"red", "blue"}
    assert any(ctx.path for ctx in drawn)
    assert 7777 in {ctx.loose for ctx in drawn}


@pytest.mark.parametrize("context", [3, int, Window])
def test_a_type_that_cannot_be_built_is_refused(context):
    with pytest.raises(DefinitionError, match="cannot tell how to build it"):
        contexts(context)


def test_trees_use_every_operator_and_only_the_given_leaves():
    leaves = hp < 1, HpBelow(2), condition(lambda ctx: True)
    terms = [term for tree in sample(conditions(*leaves), 100) for term in walk(tree)]
    assert {type(term) for term in terms if term._parts()} == {And, Or, Not}
    assert {term for term in terms if not term._parts()} == set(leaves)


def test_a_tree_shrinks_to_the_least_that_shows_the_fault():
    a, b = hp < 1, hp < 2
    quiet = settings(derandomize=True, database=None)
    assert find(conditions(a, b), lambda tree: "hp < 2" in str(tree), settings=quiet) == b
    assert find(conditions(a, b), lambda tree: "not" in str(tree), settings=quiet) == ~a


@pytest.mark.parametrize(
    ("leaves", "options"), [((), {}), ((3,), {}), ((hp < 1,), {"max_leaves": 0})]
)
def test_bad_leaves_are_refused(leaves, options):
    with pytest.raises(DefinitionError):
        conditions(*leaves, **options)


@pytest.mark.slow
def test_without_hypothesis_the_import_names_the_extra_and_lint_still_works():
    code = "import sys; sys.modules['hypothesis'] = None; import aikit.debug, aikit.testing"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stderr.endswith('run: pip install ".[testing]"\n')
