"""Copies of brains in the shapes that real games have."""

import copy
import pickle
from functools import partial
from threading import Lock

import pytest
from attrs import frozen

from aikit import AikitError, Condition, Push, State, StateMachine, World, latch
from tests.support import Probe, logged, started

combat = StateMachine("combat", "Chase")


class Patrol(State):
    def update(self, ctx, dt):
        return Push(combat)


def test_an_unpickled_brain_still_knows_the_machines_that_its_hooks_name():
    twin = pickle.loads(pickle.dumps(StateMachine("guard", Patrol, combat).start(Probe())))
    twin.tick(1)
    assert twin.is_in(combat)


class Game:
    def __init__(self):
        machine, self.world = StateMachine("m", "day", "night"), World()
        machine.go("day", to="night", when=self.is_dark)
        for name in "ab":
            self.world.spawn(name, machine, None)

    def is_dark(self, ctx):
        return self.world.time > 1


def test_a_world_pickles_when_a_rule_leads_back_to_its_brains():
    for world in pickle.loads(pickle.dumps(Game().world)), pickle.loads(pickle.dumps(Game())).world:
        world.tick(2)
        assert [brain.state for brain in world] == ["night", "night"]


def test_a_copy_cannot_be_left_with_a_token_that_is_promised_for_ever():
    pools = []

    def exit(ctx):
        pools.append(copy.deepcopy(ctx.pool))
        copy.deepcopy(ctx.brain)

    m = StateMachine("m", logged("a", exit=exit), "b")
    m.limit("b", lambda ctx: ctx.pool)
    with pytest.raises(AikitError, match="in the middle of a change"):
        started(m)[0].go("b")
    assert started(m, at="b", pool=pools[0])[0].state == "b"


def below(ctx, limit):
    return ctx.x < limit


@frozen
class Sees(Condition):
    kinds: frozenset
    by: object


def test_the_text_by_which_a_save_knows_a_latch_is_the_same_in_every_process():
    cond = latch(on=partial(below, limit=3), off=Sees(frozenset("cab"), Lock()))
    on, off = str(cond).split(", off=")
    assert on == "latch(on=below(limit=3)"
    assert off == "Sees(kinds={'a', 'b', 'c'}, by=<unlocked _thread.lock object>))"
