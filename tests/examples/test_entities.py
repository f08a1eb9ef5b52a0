import esper
import pytest

from examples import entities

TRACE = """\
entity 1: wakes
entity 2: wakes
entity 1: stops at 1, steps=1
entity 1: go Walk -> Rest (Walk returned Go)
entity 1: go Rest -> Idle (after(1))
entity 1: go Idle -> Walk (brain.go())
entity 1: was in Idle
entity 2: stops at 3, steps=3
entity 2: is destroyed
entity 1: stops at -1, steps=2
entity 1: go Walk -> Rest (Walk returned Go)
entity 1: is destroyed
"""


@pytest.fixture(autouse=True)
def own_esper_world():
    """esper's world is global, and the manual's recipe leaves a processor in another."""
    esper.switch_world("entities")


def test_entities_walk_on_command_and_are_destroyed_through_the_global_state(capsys):
    entities.main()
    assert capsys.readouterr().out == TRACE


def test_every_entity_shares_one_instance_of_a_state():
    esper.clear_database()
    for _ in range(2):
        entities.move(esper.create_entity(entities.Position(0)), 5)
    first, second = (brain.find(entities.Walk) for _, brain in esper.get_component(entities.Brain))
    esper.clear_database()
    assert first is second is not None
