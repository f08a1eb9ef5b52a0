"""Rounds of a turn-based world."""

import copy

import pytest

from aikit import Act, StateMachine, World, state
from aikit.blackboard import Facts, Key
from aikit.saves import restore, save

STUN = Key("stun", bool, default=False, ttl=3)
STUNS = Facts("stuns", str, bool, ttl=3)

walker = StateMachine("walker", state("walk", update=lambda ctx, dt: Act("walk")), "dazed")
walker.go("walk", to="dazed", on="zap")


def world_of(names, **options):
    world = World(seed=1, **options)
    world.board.declare(STUN)
    world.board.declare(STUNS)
    for name in names:
        world.spawn(name, walker, None)
    return world


def play(world, rounds, also=lambda brain: None):
    """Who acted in each round."""
    acted = []

    def perform(brain, action):
        acted[-1] += brain.name
        also(brain)

    for _ in range(rounds):
        acted.append("")
        world.turn(perform)
    return acted


def test_speed_is_turns_in_a_round_and_a_brain_counts_its_own():
    world = world_of("abcde")
    for name, speed in zip("abcd", (2, 0.5, 1 / 3, 0), strict=True):
        world.pace(name, speed=speed)
    world.pace("e", every=4)
    assert play(world, 3) == ["aae", "aabe", "aace"]
    assert (world.time, world.ticks, [each.time for each in world]) == (3, 3, [6, 1, 1, 0, 3])


def test_mail_comes_before_the_turns():
    world = world_of("ab")
    world.post("zap", to="a")
    world.post("zap", to="b", delay=2)
    assert play(world, 3) == ["b", "b", ""]


@pytest.mark.parametrize("caster", ["a", "b", "c", "the player"])
@pytest.mark.parametrize("as_fact", [False, True])
@pytest.mark.parametrize("reloads", [False, True])
def test_a_ttl_of_three_costs_three_turns_whoever_moves_first(caster, as_fact, reloads):
    world, stunned = world_of("abc"), []

    def cast():
        if as_fact:
            world.board[STUNS]["b"] = True
        else:
            world.board[STUN] = True

    def also(brain):
        if brain.name == "b":
            stunned.append(world.board[STUN] or "b" in world.board[STUNS])
        if brain.name == caster and world.ticks == 2:
            cast()

    for number in range(8):
        if number == 1 and caster == "the player":
            cast()
        if reloads:
            saved, world = save(world), world_of("abc")
            restore(world, saved)
        play(world, 1, also)
    assert sum(stunned) == 3


def test_an_age_is_whole_rounds():
    world = world_of("ab")
    play(world, 1, lambda brain: world.board.__setitem__(STUN, True))
    play(world, 1)
    assert world.board.age(STUN) == 2


def test_agents_die_and_are_born_inside_perform():
    world = world_of("abc")

    def also(brain):
        if brain.name == "a":
            world.despawn("a")
            world.despawn("b")
            world.spawn("d", walker, None)

    world.pace("a", speed=2)
    assert play(world, 2, also) == ["ac", "cd"]


def test_an_exception_costs_no_other_agent_its_turn():
    world, acted = world_of("abc"), []
    with pytest.raises(ExceptionGroup, match="round 1") as caught:
        world.turn(lambda brain, action: 1 / 0 if brain.name == "a" else acted.append(brain.name))
    assert len(caught.value.exceptions) == 1 and acted == ["b", "c"] and world.time == 1


def test_a_shuffled_world_plays_each_round_in_a_new_order():
    rounds = play(world_of("abcd", shuffle=True), 6)
    assert {"".join(sorted(each)) for each in rounds} == {"abcd"} and len(set(rounds)) > 1


def test_a_game_may_change_between_ticks_and_rounds():
    world = World()
    brain = world.spawn("a", StateMachine("m", "idle"), None)
    for _ in range(3):
        world.tick(0.5)
        world.tick(0.5)
        world.turn(lambda brain, action: None)
    assert brain.time == world.time == 6


def restored(world):
    twin = world_of("ab")
    restore(twin, save(world))
    return twin


@pytest.mark.parametrize("copied", [restored, copy.deepcopy])
def test_a_board_still_counts_whole_rounds_after_a_restore_or_a_copy(copied):
    def cast(brain):
        world.board[STUN] = True
        world.board[STUNS].note("b", True, ttl=0.5)

    world = world_of("ab")
    play(world, 1, cast)
    for each in copied(world), world:
        assert each.board.age(STUN) == 1
        assert "b" in each.board[STUNS] and each.board[STUNS].confidence("b") == 0


def test_a_shorter_stun_from_one_who_moves_earlier_does_not_cut_a_stun_short():
    world, stunned = world_of("abc"), []

    def also(brain):
        if brain.name == "b":
            stunned.append("b" in world.board[STUNS])
        elif ttl := {("c", 1): 3, ("a", 2): 2}.get((brain.name, world.ticks)):
            world.board[STUNS].note("b", True, ttl=ttl)

    play(world, 5, also)
    assert stunned == [False, True, True, True, False]
