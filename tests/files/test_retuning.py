"""A reload gives a live state what a fresh one would get."""

import math
from functools import cached_property

import numpy as np
import pytest
from attrs import define, field, frozen

from aikit import DefinitionError, State, StateMachine, Tokens, held_for, latch, never
from aikit.files import Catalog, Watcher


@pytest.fixture
def watch(tmp_path):
    path = tmp_path / "inner.toml"

    def start(text, *catalog):
        path.write_text(text)
        watcher = Watcher(path, Catalog(*catalog))
        return watcher, lambda text: path.write_text(text) and watcher.reload()

    return start


@pytest.mark.parametrize("kind", [define, frozen, define(slots=False)])
def test_converters_run_once_validators_together_and_caches_are_dropped(watch, kind):
    @kind
    class Sweep(State):
        low: float = field(converter=math.radians)
        high: float = field(converter=math.radians)
        weights: list = field(converter=np.array, eq=False)

        @low.validator
        def _in_order(self, _, low):
            assert low < self.high

        @cached_property
        def width(self):
            return self.high - self.low

    watcher, edit = watch('states = ["Sweep(0, 90, [1, 2])"]', object, Sweep)
    brain = watcher.machine.start(None)
    assert brain.find(Sweep).width == math.pi / 2
    edit('states = ["Sweep(180, 360, [3, 4])"]')
    live = brain.find(Sweep)
    assert (live, live.width, list(live.weights)) == (Sweep(180, 360, []), math.pi, [3, 4])


def test_a_state_is_told_just_when_its_arguments_change(watch):
    @define
    class Watch(State):
        reach: int

        def retune(self, log):
            log.append(self.reach)

    watcher, edit = watch('states = ["Watch(1)"]', object, Watch)
    brain = watcher.machine.start([])
    edit('states = ["Watch(1)"]  # only a comment')
    edit('states = ["Watch(2)"]')
    assert brain.ctx == [2]


def test_a_reload_reaches_a_machine_inside_another_unless_it_would_break_that(watch):
    watcher, edit = watch('states = ["a", "b"]\nempty = ["a", "b"]', object)
    outer = StateMachine("outer", watcher.machine, "away")
    outer.go("b", to="away", on="leave")
    alone, nested = watcher.machine.start(None), outer.start(None)
    assert edit('states = ["c", "b"]\nempty = ["c", "b"]')
    assert (alone.active, nested.active, nested.is_in("a")) == (("c",), ("inner/c",), False)
    assert not edit('states = ["d"]\nempty = ["d"]')
    assert "go('b', to='away'): no such state" in str(watcher.error)
    assert (alone.state, watcher.machine.paths) == ("c", ("c", "b"))


@define
class Miner:
    load: int = 0
    seam: Tokens | None = None


def test_a_named_latch_or_hold_keeps_its_memory_through_tuning(watch):
    text = """states = ["a", "b"]\nempty = ["a", "b"]\n[[rules]]\nfrom = "a"\ngo = "b"
when = "held_for(latch(on=load > %d, off=load < 0, name='full'), %d, name='sure')" """
    watcher, edit = watch(text % (5, 9), Miner)
    brain = watcher.machine.start(Miner(load=6))
    brain.tick(1), brain.tick(1)
    edit(text % (7, 2))
    brain.tick(1)
    assert brain.state == "b"


def test_two_conditions_cannot_share_a_name():
    machine = StateMachine("m", "a", "b")
    machine.go(
        "a",
        to="b",
        when=latch(on=never, off=never, name="x") | latch(on=~never, off=never, name="x"),
    )
    with pytest.raises(DefinitionError, match="two conditions are called 'x'"):
        machine.start(None)
    with pytest.raises(DefinitionError, match="name is 3"):
        held_for(never, 1, name=3)


@pytest.mark.parametrize("seam", [None, Tokens(0)])
def test_a_holder_whose_context_has_moved_on_keeps_its_token(watch, seam):
    text = 'states = ["dig", "rest"]\nempty = ["dig", "rest"]\n'
    text += 'rules = [{limit = "dig", tokens = "seam"}]'
    watcher, edit = watch(text, Miner)
    brain = watcher.machine.start(Miner(seam=(first := Tokens(1))))
    brain.ctx.seam = seam
    assert edit(text + "  # edited")
    assert (brain.state, first.free) == ("dig", 0)
    brain.stop()
    assert first.free == 1
