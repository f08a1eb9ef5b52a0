"""The stated limits work, and what lies past them is refused clearly."""

import copy
import pickle
from functools import reduce
from itertools import pairwise
from operator import and_

import pytest

from aikit import (
    DefinitionError,
    Parallel,
    StateMachine,
    World,
    always,
    any_of,
    history,
    named,
    value,
)
from tests.support import Probe, started

x = value(Probe, "x")


def tower(levels, kind=StateMachine):
    machine = StateMachine("core", "a", "b")
    machine.go("a", to="b")
    for level in range(levels - 1):
        machine = kind(f"m{level}", machine, "side")
    return machine


@pytest.mark.slow
def test_ten_thousand_states():
    names = [f"s{i}" for i in range(10_000)]
    m = StateMachine("m", *names)
    for source, target in pairwise(names):
        m.go(source, to=target, when=x >= 0)
    brain, _ = started(m, at="s9900")
    for _ in range(100):
        brain.tick(1)
    assert brain.state == "s9999"


def test_a_thousand_regions_take_one_event():
    region = StateMachine("region", "a", "b")
    region.go("a", to="b", on="go")
    brain, _ = started(Parallel("p", *(named(f"r{i}", region) for i in range(1000))))
    brain.send("go")
    assert brain.active == tuple(f"r{i}/b" for i in range(1000))


def test_a_thousand_terms():
    every = reduce(and_, (x > -i for i in range(1, 1001)))
    m = StateMachine("m", "a", "b")
    m.go("a", to="b", when=every & ~any_of(*(x.eq(i) for i in range(1, 1001))))
    brain, ctx = started(m)
    brain.tick(1)
    assert (brain.state, len(every.explain(ctx).children)) == ("b", 1000)


@pytest.mark.parametrize("kind", [StateMachine, Parallel])
def test_a_hundred_levels(kind):
    m = StateMachine("top", tower(99, kind), "away")
    brain, _ = started(m)
    brain.tick(1)
    assert not brain.send("nothing")
    assert brain.push("away") and brain.pop() and brain.go("away")
    assert brain.go(history("m97", deep=True))
    for twin in (brain, copy.deepcopy(brain), pickle.loads(pickle.dumps(brain))):
        assert (twin.state, twin.stop()) == ("b", True)


def test_past_a_hundred_levels_is_refused():
    with pytest.raises(DefinitionError, match="101 levels deep"):
        tower(101)


def deep_condition(levels):
    cond = x >= 0
    for level in range(levels):
        cond = (x >= 0) & cond if level % 2 else (x < 0) | cond
    return cond


def test_a_condition_a_hundred_levels_deep_at_the_bottom_of_a_hundred_machines():
    cond, m = deep_condition(100), tower(100)
    m.go("a", to="side", when=cond)
    brain, ctx = started(m)
    brain.tick(1)
    assert (brain.active, cond.explain(ctx).holds) == (("side",), True)
    assert str(copy.deepcopy(cond)) == str(pickle.loads(pickle.dumps(cond))) == str(cond)
    assert cond == deep_condition(100)
    with pytest.raises(DefinitionError, match="101 levels deep"):
        deep_condition(101)


def test_what_doubles_at_each_level_is_refused_before_it_is_expanded():
    with pytest.raises(DefinitionError, match="terms; the limits"):
        reduce(lambda c, _: (c & always) | (c & always), range(40), always)
    with pytest.raises(DefinitionError, match="states; the limits"):
        reduce(lambda m, _: StateMachine("m", named("l", m), named("r", m)), range(40), tower(1))


@pytest.mark.slow
def test_a_hundred_thousand_brains():
    m, world = tower(1), World()
    for i in range(100_000):
        world.spawn(str(i), m, None)
    world.tick(1)
    assert sum(brain.state == "b" for brain in world) == 100_000
