"""A crowd matches text and enum members as a brain does."""

from enum import StrEnum

import pytest
from attrs import define

from aikit import StateMachine
from aikit.crowd import Crowd


class Call(StrEnum):
    HALT = "halt"
    MARCH = "march"


@define
class Soldier:
    heard_member: bool = False


def note(ctx, event):
    ctx.heard_member = event is Call.HALT


@pytest.mark.slow
def test_text_and_its_member_stand_for_each_other():
    machine = StateMachine("m", "a", "b", "c", "d")
    machine.go("a", to="b", on=Call.HALT, do=note)
    machine.go("b", to="c", on="march")
    machine.go("c", to="d", on=Call)
    brain, crowd = machine.start(Soldier()), Crowd(machine, Soldier)
    crowd.spawn(1)
    for event in ("halt", Call.MARCH, "march"):
        assert brain.send(event) and crowd.send(event).all()
        assert crowd.is_in(brain.state).all()
    assert brain.ctx.heard_member and crowd["heard_member"].all()
