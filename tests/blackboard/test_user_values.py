from dataclasses import dataclass

import numpy as np
import pytest

from aikit import DefinitionError
from aikit.blackboard import Blackboard, Key


def test_a_default_that_two_worlds_could_change_for_each_other_is_refused():
    with pytest.raises(DefinitionError, match="Use factory"):
        Key("position", np.ndarray, default=np.zeros(2))


def test_a_frozen_exception_from_an_observer_arrives_as_it_is_after_the_others_have_run():
    @dataclass(frozen=True)
    class Frozen(Exception):
        pass

    def fail(write):
        raise Frozen

    board, key, seen = Blackboard(), Key("k", int), []
    board.observe(key, fail)
    board.observe(key, seen.append)
    with pytest.raises(Frozen):
        board[key] = 1
    assert len(seen) == 1
