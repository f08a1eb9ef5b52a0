"""Ctrl-C loses nothing, and never leads to a save that is wrong."""

import itertools
import sys
from contextlib import suppress

import pytest
from attrs import define

from aikit import State, StateMachine, Tokens, UsageError, World, state
from aikit.files import Catalog, Watcher
from aikit.saves import restore, revive, save


def interrupt(*_):
    raise KeyboardInterrupt


def interrupted_at(call, action):
    """Run `action`, with Ctrl-C at the start of that call. Return whether it came to that."""
    count = itertools.count()
    sys.setprofile(lambda frame, event, _: event == "call" and next(count) == call and interrupt())
    try:
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    return False


@define
class Dig(State):
    strokes: int = 0

    def enter(self, pool): ...


def test_wherever_it_lands_a_save_is_sound_or_refused_and_a_restore_mends_the_brain():
    machine = StateMachine("m", Dig, "haul", "rest")
    machine.go(Dig, to="haul")
    machine.push("haul", to="rest")
    machine.go("rest", to=Dig, clear=True)
    machine.limit(Dig, lambda pool: pool), machine.limit("haul", lambda pool: pool)
    warm, outcomes = machine.start(Tokens(1)), set()
    for _ in range(6):
        warm.tick(1)
    for call in itertools.count():
        brain = machine.start(Tokens(1))
        before = save(brain)
        if not interrupted_at(call, lambda brain=brain: [brain.tick(1) for _ in range(3)]):
            break
        try:
            twin = revive(machine, Tokens(1), save(brain))
            assert twin.stack in (("Dig",), ("haul",), ("haul", "rest"))
            assert twin.ctx.free == brain.ctx.free == 0
            outcomes.add("sound")
        except UsageError as error:
            assert "interrupt" in str(error)
            outcomes.add("refused")
        restore(brain, before)
        brain.tick(1)
        assert brain.state == "haul"
    assert outcomes == {"sound", "refused"}


def test_the_rest_of_a_group_and_of_the_mail_get_their_events_once_and_in_order():
    world, heard = World(), []

    def hear(name, event):
        heard.append((name, event))
        if len(heard) == 2:
            interrupt()

    for name in "abc":
        world.spawn(name, StateMachine("m", state("s", handle=hear)), name)
    world.post("first"), world.post("second", to="c")
    with suppress(KeyboardInterrupt):
        world.tick(1)
    restore(world, save(world))
    world.tick(1)
    assert heard == [("a", "first"), ("b", "first"), ("c", "first"), ("c", "second")]


def test_an_edit_that_was_being_loaded_still_lands(tmp_path):
    pending = [interrupt]

    @define
    class Tuned(State):
        level: int

        def __attrs_post_init__(self):
            if self.level == 2 and pending:
                pending.pop()()

    (path := tmp_path / "m.toml").write_text('states = ["Tuned(1)"]')
    watcher = Watcher(path, Catalog(object, Tuned))
    brain = watcher.machine.start(None)
    path.write_text('states = ["Tuned(2)"]')
    with pytest.raises(KeyboardInterrupt):
        watcher.poll(), watcher.poll()
    assert watcher.poll() and brain.find(Tuned).level == 2
