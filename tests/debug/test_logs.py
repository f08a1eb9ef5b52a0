import logging

import pytest

from aikit import DefinitionError, StateMachine, World
from aikit.debug import log_changes


def machine():
    m = StateMachine("m", "A", "B")
    m.go("A", to="B", name="restless")
    return m


def test_a_brain_s_changes_are_logged_with_their_causes(caplog):
    brain = machine().start(None)
    log_changes(brain, logger=logging.getLogger("game.ai"), level=logging.WARNING)
    brain.tick(1)
    assert caplog.record_tuples == [("game.ai", logging.WARNING, "m: go A -> B (restless)")]
    assert caplog.records[0].change.new == ("B",)


def test_a_world_s_later_brains_are_logged_too_until_it_is_stopped(caplog):
    caplog.set_level(logging.INFO, "aikit")
    world = World()
    world.spawn("ana", machine(), None)
    stop = log_changes(world)
    world.spawn("bo", machine(), None)
    world.tick(1)
    stop()
    world["ana"].go("A")
    world.spawn("cy", machine(), None)
    world.tick(1)
    assert caplog.messages == [f"tick 1, {name}: go A -> B (restless)" for name in ("ana", "bo")]


@pytest.mark.parametrize("options", [{"level": "INFO"}, {"logger": "game"}])
def test_wrong_options_are_refused_before_the_first_change(options):
    with pytest.raises(DefinitionError, match="log_changes"):
        log_changes(World(), **options)
