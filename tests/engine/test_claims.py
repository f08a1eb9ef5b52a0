import pickle
from copy import deepcopy
from enum import Enum

import numpy as np
import pytest
from attrs import define
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from aikit import DefinitionError, MissingError, Pool, StateMachine, Tokens, World, state
from aikit.engine.tooling import configuration_of
from aikit.errors import WrongTypeError
from aikit.saves import SaveError, restore, save
from aikit.tasks import choice, loop, option, sequence, wait
from tests.tasks.support import Stage


def beds(ctx):
    return ctx.beds


def lie_down(ctx):
    ctx.log.append(ctx.me.claimed(ctx.beds))


def sleeper(**options):
    machine = StateMachine("m", "up", state("sleep", enter=lie_down, exit=lie_down), "startled")
    machine.claim("sleep", beds, **options)
    return machine


def village(pool, names="ab", machine=None):
    world, machine = World(seed=1), machine or sleeper()
    return world, *(world.spawn(name, machine, Stage(beds=pool)) for name in names)


def test_an_item_is_held_from_entry_to_exit_also_while_suspended():
    pool = Pool(["attic"])
    _, a, b = village(pool)
    assert a.go("sleep") and a.push("startled") and not b.go("sleep")
    assert (pool.holder("attic"), pool.free) == ("a", 0)
    a.go("up")
    assert a.ctx.log == ["attic", "attic"] and b.go("sleep")
    with pytest.raises(MissingError, match="holds no item"):
        a.ctx.me.claimed(pool)


def test_where_filters_and_best_ranks():
    machine = sleeper(where=lambda ctx, bed: bed % 2, best=lambda ctx, bed: -abs(bed - 6))
    _, *brains = village(Pool(range(8)), "abcde", machine)
    assert [each.go("sleep") and each.ctx.log[0] for each in brains] == [5, 7, 3, 1, False]


def test_a_discarded_item_stays_with_its_holder_and_is_then_gone():
    pool = Pool(["attic"])
    _, a, b = village(pool)
    a.go("sleep")
    pool.discard("attic")
    assert a.ctx.me.claimed(pool) == "attic" and a.go("up") and not b.go("sleep")
    pool.add("barn")
    assert b.go("sleep") and b.ctx.log == ["barn"]


@define
class Bed:
    name: str


class Floor(Enum):
    TOP = 1


def test_items_are_told_apart_by_key():
    pool = Pool([Bed("attic"), Bed("barn")], key=lambda bed: bed.name)
    _, a, _ = village(pool)
    a.go("sleep")
    assert (pool.holder(Bed("attic")), pool.holder(Bed("barn"))) == ("a", None)
    assert Pool([1, 1.0, np.int64(1), "1", (1, Floor.TOP), Floor.TOP]).free == 4
    with pytest.raises(WrongTypeError, match="Give key="):
        Pool([Bed("attic")])
    with pytest.raises(DefinitionError, match="two items"):
        pool.add(Bed("barn"))
    assert pool.free == 1


def test_a_restore_gives_each_its_own_item_back():
    world, a, b = village(Pool(["attic", "barn"]))
    b.go("sleep")
    a.go("sleep")
    pool = Pool(["attic", "barn"])
    other, a, b = village(pool)
    a.go("sleep")
    restore(other, save(world))
    assert (pool.holder("attic"), a.ctx.me.claimed(pool)) == ("b", "barn")


def test_a_saved_item_that_has_gone_is_refused_and_nothing_changes():
    world, a, b = village(Pool(["attic", "barn"]))
    a.go("sleep")
    b.go("sleep")
    pool = Pool(["attic"])
    other, a, b = village(pool)
    b.go("sleep")
    with pytest.raises(SaveError, match="barn"):
        restore(other, save(world))
    assert (a.state, b.state, pool.holder("attic")) == ("up", "sleep", "b")


@pytest.mark.parametrize("copy", [deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_of_a_world_has_its_own_pool(copy):
    machine = StateMachine("m", "up", "sleep")
    machine.claim("sleep", beds)
    world, a, _ = village(Pool(["attic"]), machine=machine)
    a.go("sleep")
    twin = copy(world)
    assert not twin["b"].go("sleep") and twin["a"].go("up") and twin["b"].go("sleep")
    assert a.ctx.beds.holder("attic") == "a"


def test_holders_keep_their_tokens_when_the_capacity_shrinks():
    machine, tokens = StateMachine("m", "idle", "attack"), Tokens(2)
    machine.limit("attack", lambda ctx: ctx)
    a, b, c = (machine.start(tokens) for _ in range(3))
    assert a.go("attack") and b.go("attack")
    tokens.capacity = 1
    assert tokens.free == 0 and a.go("idle") and not c.go("attack")
    assert b.go("idle") and c.go("attack")
    with pytest.raises(DefinitionError):
        tokens.capacity = -1


def villager():
    errand = sequence("errand", wait(1, name="walk"), wait(1, name="nap"))
    day = choice("day", option(errand, 2), wait(1, name="idle"), by="weight", every=1)
    machine = StateMachine("m", loop(day), "sleep", "hide")
    machine.claim("nap", beds, best=lambda ctx, bed: bed)
    machine.claim("sleep", beds)
    machine.claim("hide", beds, where=lambda ctx, bed: bed > 0)
    return machine


names, items = st.sampled_from("abcd"), st.integers(0, 2)


class Village(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.pool, self.offered = Pool([0, 1]), {0, 1}
        self.world, *self.brains = village(self.pool, "abcd", villager())
        self.saved = save(self.world)

    @rule(
        name=names,
        verb=st.sampled_from(["go", "push"]),
        to=st.sampled_from(["day", "sleep", "hide"]),
    )
    def change(self, name, verb, to):
        getattr(self.world[name], verb)(to)

    @rule(name=names, verb=st.sampled_from(["pop", "restart"]))
    def leave(self, name, verb):
        getattr(self.world[name], verb)()

    @rule(dt=st.sampled_from([0, 0.5, 1, 3]))
    def tick(self, dt):
        self.world.tick(dt)

    @rule(item=items, verb=st.sampled_from(["add", "discard"]))
    def stock(self, item, verb):
        getattr(self.pool, verb)(item)
        getattr(self.offered, verb)(item)

    @rule()
    def quick_save(self):
        self.saved = save(self.world)

    @rule()
    def quick_load(self):
        restore(self.world, self.saved)

    @invariant()
    def each_claiming_state_has_an_item_of_its_own(self):
        holders = {item: name for item in range(3) if (name := self.pool.holder(item))}
        claiming = [
            brain.name
            for brain in self.brains
            for part, _ in configuration_of(brain).walk()
            if part.node.name in ("nap", "sleep", "hide") and not part.ended
        ]
        assert sorted(holders.values()) == claiming
        assert self.pool.free == len(self.offered - holders.keys())

    def teardown(self):
        for name in "abcd":
            self.world.despawn(name)
        assert self.pool.free == len(self.offered)


TestVillage = Village.TestCase
