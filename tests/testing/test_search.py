from typing import Literal

import numpy as np
import pytest
from attrs import Factory, define, make_class
from hypothesis import strategies as st
from numpy.typing import NDArray
from pygame.math import Vector2, Vector3

from aikit import always, value
from aikit.conditions.values import as_condition
from aikit.testing import assert_equivalent, assert_exclusive, assert_implies, contexts
from benchmarks.planting import planted
from tests.testing.cast import Guard, HpBelow, distance, hp
from tests.testing.test_strategies import Point, sample

pytestmark = pytest.mark.filterwarnings("error::aikit.AikitWarning")


def duel(vector):
    cls = make_class("Duel", ["me", "foe"])
    cls.__annotations__ = {"me": vector, "foe": vector}
    return cls


@value
def gap(ctx):
    me, foe = (np.array(each).ravel() for each in (ctx.me, ctx.foe))
    return float(np.linalg.norm(me - foe))


VECTORS = [Vector2, Vector3, complex, np.ndarray, NDArray[np.float32], tuple[float, float], Point]


@pytest.mark.parametrize("vector", VECTORS, ids=str)
def test_a_thin_ring_between_positions_is_found(vector):
    with pytest.raises(AssertionError, match=r"is 39\.99"):
        assert_exclusive(gap / 3 * 7 < 40, gap / 3 * 7 > 39.99, duel(vector), examples=40)


@pytest.mark.slow
@pytest.mark.parametrize("vector", VECTORS, ids=str)
def test_positions_are_drawn_close_together_also_far_from_the_origin(vector):
    drawn = sample(contexts(duel(vector), gap < 4), 200)
    assert sum(3 <= gap(ctx) <= 5 for ctx in drawn) > 10
    assert any(gap(ctx) < 6 and np.abs(np.array(ctx.me)).max() > 100 for ctx in drawn)


def test_an_array_takes_its_form_from_its_default_or_its_annotation():
    @define
    class Arrays:
        cell: np.ndarray[tuple[Literal[3]], np.dtype[np.int32]]
        plain: np.ndarray
        at: np.ndarray = Factory(lambda: np.zeros(4, np.float32))
        grid: np.ndarray = Factory(lambda: np.ones((3, 3)))

    for ctx in sample(contexts(Arrays), 5):
        forms = [(each.shape, each.dtype) for each in (ctx.cell, ctx.plain, ctx.at)]
        assert forms == [((3,), np.int32), ((2,), np.float64), ((4,), np.float32)]
        assert ctx.grid.sum() == 9


def test_the_items_of_a_list_are_steered_too():
    @define
    class Pack:
        weights: list[int]

    load = value(lambda ctx: sum(ctx.weights) * 3)
    with pytest.raises(AssertionError, match="is 12963"):
        assert_exclusive(load > 12960, load < 12966, Pack, examples=40)


@pytest.mark.slow
def test_a_slip_among_opaque_functions_is_found():
    for seed in range(3):
        fault = planted(seed, 8, "functions")
        with pytest.raises(AssertionError, match="is not equivalent"):
            assert_equivalent(fault.right, fault.wrong, fault.context, examples=100)


def test_a_users_own_strategy_is_steered_towards_a_threshold():
    number = value(lambda number: number * 3)
    with pytest.raises(AssertionError, match="does not exclude"):
        assert_exclusive(number > 2_000_000, number < 2_000_100, st.integers(0, 10**7))


def test_a_search_in_which_a_term_never_held_names_it():
    class Handle:
        x = 0.0

    @define
    class Watcher:
        me: Handle = Factory(Handle)

    @value
    def height(ctx):
        return ctx.me.x

    with pytest.raises(AssertionError, match="`height < 4` never failed, `height > 3` never held"):
        assert_exclusive(height < 4, height > 3, Watcher, examples=10)
    assert_exclusive(height < 4, height > 3, contexts(Watcher, me=Handle()), examples=10)


@pytest.mark.parametrize("pin", [7, st.just(7)], ids=str)
@pytest.mark.parametrize("term", [hp > 0, hp * 2 > 0, ~HpBelow(0), lambda ctx: ctx.body.hp > 0])
def test_a_term_that_the_user_pinned_need_not_come_out_both_ways(term, pin):
    def far(ctx):
        return ctx.distance > 5

    assert_implies(
        distance > 6,
        as_condition(term) & as_condition(far),
        contexts(Guard, body__hp=pin),
        examples=20,
    )


def test_a_term_that_provably_has_one_outcome_needs_no_other():
    assert_implies(hp < 3, HpBelow(5) & (abs(hp) >= 0), Guard, examples=20)


def test_a_users_own_strategy_must_exercise_each_term_unless_it_has_one_context():
    number = value(lambda number: number)
    with pytest.raises(AssertionError, match="never held"):
        assert_exclusive(number > 50, number > 3, st.integers(0, 9))
    assert_exclusive(number > 50, number > 3, st.just(9))


def test_a_rare_term_is_sought_out_before_it_counts_as_untested():
    assert_implies(
        HpBelow(3), (value(lambda ctx: ctx.body.hp * 7).eq(7007)) | (hp < 3), Guard, examples=20
    )


def test_the_same_failure_comes_on_every_run():
    def failure():
        with pytest.raises(AssertionError, match="does not imply") as caught:
            assert_implies(
                always, (gap * 1.3 < 17) | (gap * 1.3 > 17.1), duel(Vector2), examples=30
            )
        return str(caught.value)

    assert failure() == failure()
