"""Mistakes in `make`, `defer` and `react` are refused when the chart is built."""

import pytest
from attrs import define

from aikit import DefinitionError, State, StateMachine


@define
class Flinch(State):
    strength: float


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda m: m.go("a", to=Flinch, make=lambda ctx, event: Flinch(1)), "make"),
        (lambda m: m.go("a", to=Flinch(1), on="x", make=lambda ctx: Flinch(1)), "make"),
        (lambda m: m.go(Flinch, to="a", on="x", make=lambda ctx: Flinch(1)), "make"),
        (lambda m: m.defer("a", on=[]), "on"),
        (lambda m: m.react("a", on="x", do=None), "do"),
        (lambda m: m.react("nowhere", on="x", do=print), "nowhere"),
    ],
)
def test_mistakes_are_refused_at_the_start(add, message):
    machine = StateMachine("m", "a", Flinch)
    add(machine)
    with pytest.raises(DefinitionError, match=message):
        machine.start(None)
