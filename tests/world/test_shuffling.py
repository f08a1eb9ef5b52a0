"""A world that ticks its brains in a random order, and the count of its brains by state."""

import copy
from collections import Counter

import pytest

from aikit import Parallel, StateMachine, World, state
from aikit.saves import SaveError, restore, save

TICKED = []


def sign(name):
    return StateMachine("signer", state("signing", update=lambda ctx, dt: TICKED.append(name)))


def signers(names="abcde", **options):
    world = World(**options)
    for name in names:
        world.spawn(name, sign(name), None)
    return world


def orders(world, ticks):
    found = []
    for _ in range(ticks):
        TICKED.clear()
        world.tick(1)
        found.append("".join(TICKED))
    return found


def test_every_order_is_about_as_likely_as_any_other():
    seen = Counter(orders(signers("abc", seed=1, shuffle=True), 1200))
    assert sorted(seen) == ["abc", "acb", "bac", "bca", "cab", "cba"]
    assert all(150 < count < 250 for count in seen.values())


def test_the_orders_follow_the_seed():
    first, again, other = (orders(signers(seed=seed, shuffle=True), 5) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("seed", [1, None])
def test_a_save_and_a_copy_go_on_in_the_same_orders(seed):
    world, restored = signers(seed=seed, shuffle=True), signers()
    world.tick(1)
    restore(restored, save(world))
    twin = copy.deepcopy(world)
    assert orders(world, 5) == orders(restored, 5) == orders(twin, 5) != ["abcde"] * 5


def test_the_save_of_a_world_in_order_ends_the_shuffling():
    world = signers(shuffle=True)
    restore(world, save(signers()))
    assert orders(world, 5) == ["abcde"] * 5


def test_a_shuffled_save_without_its_seed_is_damaged():
    data = save(signers(shuffle=True))
    del data["world"]["seed"]
    with pytest.raises(SaveError, match="a shuffled world has no seed"):
        restore(signers(), data)


def test_a_paced_brain_keeps_its_pace_in_a_shuffled_world():
    world = signers(seed=1, shuffle=True)
    world.pace("c", every=3)
    assert Counter("".join(orders(world, 9))) == {"a": 9, "b": 9, "c": 3, "d": 9, "e": 9}


def test_counts_has_each_leaf_and_leaves_out_what_is_suspended_or_stopped():
    body = Parallel("body", StateMachine("legs", "stand", "walk"), StateMachine("arms", "hang"))
    person = StateMachine("person", body, "faint")
    world = World()
    _, walker, fainter, gone = (world.spawn(None, person, None) for _ in range(4))
    walker.go("walk"), fainter.push("faint"), gone.stop()
    expected = {"body/legs/stand": 1, "body/legs/walk": 1, "body/arms/hang": 2, "faint": 1}
    assert world.counts() == expected


def test_counts_of_a_group_and_of_a_species_that_has_died_out():
    world, animal = World(), StateMachine("animal", "roam", "rest")
    for group in ("wolves", "sheep", "sheep"):
        world.spawn(None, animal, None, group=group)
    assert world.counts() == {"roam": 3, "rest": 0}
    assert world.counts(group="sheep") == {"roam": 2, "rest": 0}
    assert world.counts(group="bears")["roam"] == 0
