from typing import Annotated

import pytest
from attrs import define, frozen
from hypothesis import find

from aikit import StateMachine, World, value
from aikit.blackboard import Blackboard, FactMap, Facts, shared
from aikit.testing import (
    PROVIDERS,
    assert_equivalent,
    assert_exclusive,
    assert_implies,
    assert_no_flicker,
    assert_reachable,
    contexts,
)


@frozen
class Wolf:
    number: int


THREATS = Facts("threats", str, int, ttl=7.5)


@define
class Sharing:
    board: Blackboard
    armed: bool = False
    threats = shared(THREATS)


@define
class Holding:
    threats: FactMap[str, int]
    armed: bool = False


@define
class Marked:
    threats: Annotated[FactMap[str, int], THREATS]
    armed: bool = False


each_style = pytest.mark.parametrize("context", [Sharing, Holding, Marked])
armed, threats = value(Holding, "armed"), value(Holding, "threats")
player, dog = threats.has("player"), threats.has("dog")


@each_style
def test_drawn_facts_hold_what_conditions_look_for(context):
    ctx = find(contexts(context, player, dog), (player & ~dog).evaluate)
    assert ctx.threats.best().id == "player"


def test_so_does_any_collection_whatever_its_items():
    @define
    class Hunter:
        prey: frozenset[Wolf]

    wanted = value(Hunter, "prey").has(Wolf(123_456))
    assert find(contexts(Hunter, wanted), wanted.evaluate).prey == {Wolf(123_456)}


@pytest.mark.slow
@each_style
def test_true_claims_are_proved_and_false_ones_get_a_counterexample(context):
    assert_equivalent(~(armed & player), ~armed | ~player, context, prove=True)
    with pytest.raises(AssertionError, match="'player': "):
        assert_implies(player, dog, context)
    with pytest.raises(AssertionError, match="'dog': "):
        assert_exclusive(player & armed, dog, context, prove=True)


@pytest.mark.slow
@each_style
def test_flicker_over_facts_is_found(context):
    def machine(calm):
        guard = StateMachine("guard", "patrol", "hunt")
        guard.go("patrol", to="hunt", when=player & armed)
        guard.go("hunt", to="patrol", when=calm)
        return guard

    assert_no_flicker(machine(~player), context, prove=True)
    with pytest.raises(AssertionError, match="'player': "):
        assert_no_flicker(machine(~dog), context)


@each_style
@pytest.mark.parametrize("make", PROVIDERS)
def test_each_provider_takes_facts_as_a_dict(make, context):
    ctx = make(context, threats={"player": 3})
    ctx.threats.note("dog", 1, confidence=0.5)
    assert (ctx.threats, ctx.threats.best().id) == ({"player": 3, "dog": 1}, "player")


def test_a_story_varies_facts_and_waits_for_them_to_expire():
    guard = StateMachine("guard", "patrol", "hunt", "search")
    guard.go("patrol", to="hunt", when=player)
    guard.go("hunt", to="search", when=~player)

    def make(**seen):
        world = World()
        world.board[THREATS] = seen
        world.spawn("ana", guard, Sharing(world.board))
        return world

    def searches(world):
        return world["ana"].state == "search"

    assert "player" in str(assert_reachable(make, searches, vary=[THREATS]))
    assert "7.5" in str(assert_reachable(lambda: make(player=1), searches))
