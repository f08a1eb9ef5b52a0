"""Ctrl-C in a restore leaves no mixture that can be saved or copied."""

import pickle
from copy import deepcopy

import pytest

from aikit import StateMachine, UsageError, World
from aikit.blackboard import Key
from aikit.saves import Hook, SaveError, restore, save
from tests.saves.squad import Radio

RADIO = Key("radio", Radio)


def interrupt(_):
    raise KeyboardInterrupt


def test_nothing_that_the_restore_reached_is_saved_or_copied_until_a_restore_completes():
    world, types = World(), [Hook(Radio, lambda radio: radio.band, Radio)]
    ana, red = world.spawn("ana", StateMachine("m", "idle"), None), world.board.child("red")
    world.board[RADIO] = Radio(1)
    data = save(world, types=types)
    with pytest.raises(KeyboardInterrupt):
        restore(world, data, types=[Hook(Radio, str, interrupt)])
    with pytest.raises(SaveError):
        restore(world, data)
    for subject in (world, ana, red):
        with pytest.raises(UsageError, match="was interrupted"):
            save(subject, types=types)
        for duplicate in (deepcopy, pickle.dumps):
            with pytest.raises(UsageError, match="was interrupted"):
                duplicate(subject)
    restore(world, data, types=types)
    assert save(world, types=types) == data and save(ana) and save(red)
    assert save(deepcopy(world), types=types) == data
