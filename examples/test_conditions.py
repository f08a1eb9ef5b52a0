"""Proofs and searches on a game's own AI. Run them with `pytest examples/test_conditions.py`."""

import pytest
from attrs import define, frozen
from hypothesis import given

from aikit import Cond, Condition, StateMachine, Tokens, World, after, value
from aikit.testing import (
    assert_always,
    assert_equivalent,
    assert_exclusive,
    assert_implies,
    assert_no_flicker,
    assert_reachable,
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
    # This is proved for every archer: it holds whatever `HpBelow` may answer.
    assert_exclusive(should_shoot, should_flee, Archer, prove=True)


def test_a_dying_archer_always_flees() -> None:
    # This depends on the code in `HpBelow`, which the solver cannot read, so it is searched.
    assert_implies(HpBelow(5), should_flee, Archer)


def test_a_rewritten_condition_means_the_same() -> None:
    assert_equivalent(
        should_shoot, ~(wounded | (arrows <= 0) | (distance >= 12)), Archer, prove=True
    )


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
    assert_no_flicker(archer, Archer, prove=True)


@define
class Wolf:
    attackers: Tokens
    distance: float = 20


wolf = StateMachine[Wolf]("wolf", "Roam", "Circle", "Attack")
wolf.go("Roam", to="Circle", on="scent")
wolf.go("Circle", to="Attack", when=value(Wolf, "distance") < 2)
wolf.go("Attack", to="Roam", when=after(1.5))
wolf.limit("Attack", lambda ctx: ctx.attackers)


def pack() -> World:
    world, attackers = World(), Tokens(2)
    for name in ("ash", "birch", "cedar", "dusk"):
        world.spawn(name, wolf, Wolf(attackers))
    return world


def attacking(world: World) -> int:
    return sum(brain.is_in("Attack") for brain in world)


def test_never_more_than_two_attack() -> None:
    assert_always(pack, lambda world: attacking(world) <= 2, events=["scent"], vary=["distance"])


def test_two_can_attack_at_once() -> None:
    story = assert_reachable(
        pack, lambda world: attacking(world) == 2, events=["scent"], vary=["distance"]
    )
    assert len(story) == 5  # Two wolves get the scent and come close, and then the world ticks.
