"""Decorated conditions and values reach other processes, also from a script or a notebook."""

import pickle
import subprocess
import sys

import cloudpickle
import pytest

from aikit import condition, value

SCRIPT = """
import pickle, sys, cloudpickle
from aikit import StateMachine, condition, held_for, value

LIMIT = 5

@value
def half(hp):
    return hp / 2

@condition
def low(hp):
    return half(hp) < LIMIT

@condition
def even(hp):
    return hp == 0 or not even(hp - 1)

class Rules:
    @condition
    def dead(hp):
        return hp <= 0

machine = StateMachine("m", "fight", "flee")
machine.go("fight", to="flee", when=held_for(low, 1) & (half > 1))
things = half, low, even, Rules.dead, machine, machine.start(4)
sent = cloudpickle.dumps(things)
assert all(pickle.loads(pickle.dumps(each)) is each for each in things[:4])
assert len(cloudpickle.dumps(things)) == len(sent)
sys.stdout.buffer.write(sent)
"""


@condition
def hurt(hp):
    return hp < 20


@value
def doubled(hp):
    return 2 * hp


@pytest.mark.slow
def test_what_a_script_defines_is_sent_whole_by_cloudpickle():
    sent = subprocess.check_output([sys.executable, "-c", SCRIPT])
    half, low, even, dead, machine, brain = pickle.loads(sent)
    assert (half(3), low(9), low(10), even(4), dead(0)) == (1.5, True, False, True, True)
    assert str(low & (half > 1)) == "low and half > 1"
    for each in brain, machine.start(4):
        each.tick(1)
        each.tick(1)
        assert each.state == "flee"
    assert pickle.loads(cloudpickle.dumps(low))(9)


@pytest.mark.parametrize("pickler", [pickle, cloudpickle])
@pytest.mark.parametrize("thing", [hurt, doubled])
def test_what_a_module_defines_goes_by_name(pickler, thing):
    assert pickle.loads(pickler.dumps(thing)) is thing


def test_a_module_that_is_registered_by_value_is_sent_whole():
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    try:
        twin = pickle.loads(cloudpickle.dumps(hurt))
    finally:
        cloudpickle.unregister_pickle_by_value(sys.modules[__name__])
    assert twin.function is not hurt.function and twin(19) and not twin(20)
