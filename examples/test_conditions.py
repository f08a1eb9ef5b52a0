"""Property tests of a game's own conditions. Run them with `pytest examples/test_conditions.py`."""

import pytest
from attrs import define, frozen
from hypothesis import given

from aikit import Cond, Condition, StateMachine, value
from aikit.testing import (
    assert_equivalent,
    assert_exclusive,
    assert_implies,
    assert_no_flicker,
    conditions,
    contexts,
)


@define
class Archer:
    hp: int
    arrows: int
    distance: float


@frozen
class HpBelow(Condition[Archer]):
    threshold: int

    def evaluate(self, ctx: Archer) -> bool:
        return ctx.hp < self.threshold


arrows, distance = value(Archer, "arrows"), value(Archer, "distance")
wounded, armed, in_range = HpBelow(20), arrows > 0, distance < 12

should_shoot = armed & in_range & ~wounded
should_flee = wounded | (~armed & (distance < 3))


def test_an_archer_never_wants_to_shoot_and_flee_at_once() -> None:
    assert_exclusive(should_shoot, should_flee, Archer)


def test_a_dying_archer_always_flees() -> None:
    assert_implies(HpBelow(5), should_flee, Archer)


def test_a_rewritten_condition_means_the_same() -> None:
    assert_equivalent(should_shoot, ~(wounded | (arrows <= 0) | (distance >= 12)), Archer)


def test_a_slip_of_one_is_found() -> None:
    with pytest.raises(AssertionError, match=r"Archer\(hp=20, arrows=0, distance=0.0\)"):
        assert_equivalent(wounded, value(Archer, "hp") <= 20, Archer)


@given(conditions(wounded, armed, in_range), contexts(Archer, wounded, armed, in_range))
def test_whatever_else_holds_an_empty_quiver_stops_the_shot(
    orders: Cond[Archer], archer: Archer
) -> None:
    if (orders & should_shoot).evaluate(archer):
        assert archer.arrows > 0


def test_the_archer_does_not_tremble_at_the_edge_of_its_range() -> None:
    archer = StateMachine[Archer]("archer", "Approach", "Shoot")
    archer.go("Approach", to="Shoot", when=should_shoot)
    archer.go("Shoot", to="Approach", when=distance > 14)
    assert_no_flicker(archer, Archer)
