"""A rule's `make` builds the instance of its target."""

import pytest
from attrs import define

from aikit import DefinitionError, State, StateMachine
from aikit.errors import WrongTypeError
from tests.support import flag, logged, started
from tests.tasks.support import Hit


@define
class Flinch(State):
    strength: float


def test_make_builds_the_target_from_the_event_or_the_context():
    machine = StateMachine("m", "a", Flinch)
    machine.push("a", to=Flinch, on=Hit, make=lambda ctx, hit: Flinch(hit.damage))
    machine.go("a", to=Flinch, when=flag("on"), make=lambda ctx: Flinch(ctx.x))
    brain, _ = started(machine, "on", x=9)
    assert brain.send(Hit(4)) and brain.find(Flinch) == Flinch(4)
    brain.pop()
    brain.tick(1)
    assert brain.find(Flinch) == Flinch(9)


@pytest.mark.parametrize("make", [lambda ctx: None, lambda ctx: Flinch, lambda ctx: 1 / 0])
def test_a_make_that_goes_wrong_changes_nothing(make):
    machine = StateMachine("m", logged("a"), Flinch)
    machine.go("a", to=Flinch, on="x", make=make)
    brain, ctx = started(machine)
    with pytest.raises((DefinitionError, WrongTypeError, ZeroDivisionError)):
        brain.send("x")
    assert (brain.state, ctx.take()) == ("a", "")
