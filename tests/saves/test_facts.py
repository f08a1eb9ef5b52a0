import json

import pytest
from attrs import define, frozen

from aikit import DefinitionError, StateMachine, World, bind, value
from aikit.blackboard import Blackboard, FactMap, Facts, Key, shared
from aikit.saves import Saved, SaveError, restore, save


@frozen
class Spot:
    x: int


THREATS = Facts("threats", tuple[str, int], Spot, ttl=8.0)
SECRETS = Facts("secrets", str, str, save=False)
WOLF, BEAR = ("wolf", 1), ("bear", 1)


def squad():
    root = Blackboard()
    red = root.child("red", keys=[THREATS, SECRETS])
    return root, red, red.child("ana")


def saved_squad():
    root, red, ana = squad()
    ana[THREATS].note(WOLF, Spot(1), confidence=0.5, ttl=20)
    red[THREATS][BEAR] = Spot(2)
    ana[SECRETS]["password"] = "swordfish"
    root.advance(2)
    ana[THREATS].note(WOLF, Spot(3), confidence=0.9, ttl=1)
    root.advance(2)
    return root, json.loads(json.dumps(save(root)))


def test_each_entry_comes_back_with_its_age_its_confidence_and_its_writer():
    original, data = saved_squad()
    root, _, ana = squad()
    ana[THREATS]["later", 0] = Spot(0)
    restore(root, data)
    assert "('wolf', 1) = Spot(x=3), confidence 0.8, age 2 of 18, by ana" in root.describe()
    assert "swordfish" not in str(data)
    for dt, left in [(0, [WOLF, BEAR]), (4, [WOLF]), (11.9, [WOLF]), (0.1, [])]:
        root.advance(dt)
        original.advance(dt)
        assert (list(ana[THREATS]), save(root)) == (left, save(original))


def test_a_restore_empties_facts_that_the_save_lacks_and_leaves_unsaved_ones():
    root, _, ana = squad()
    data = save(root)
    ana[THREATS][WOLF], ana[SECRETS]["a"] = Spot(1), "b"
    restore(root, data)
    assert (ana[THREATS], ana[SECRETS]) == ({}, {"a": "b"})


def test_one_object_under_two_ids_is_one_again():
    paths = Facts("paths", int, list[int])
    board = Blackboard(keys=[paths])
    board[paths][1] = board[paths][2] = [0, 1, 2]
    restore(board, json.loads(json.dumps(save(board))))
    assert board[paths][1] is board[paths][2] == [0, 1, 2]


def test_a_key_can_be_renamed_or_dropped_but_not_change_its_kind():
    _, data = saved_squad()
    root, enemies = Blackboard(), Facts("enemies", tuple[str, int], Spot)
    red = root.child("red", keys=[enemies])
    restore(root, data, renamed={"threats": "enemies"})
    assert red[enemies] == {WOLF: Spot(3), BEAR: Spot(2)}
    restore(root, data, renamed={"threats": None})
    assert not red[enemies]
    red.declare(plain := Key("threats", dict))
    with pytest.raises(SaveError, match="it is now a Key"):
        restore(root, data)
    red[plain] = {}
    with pytest.raises(SaveError, match="it is now Facts"):
        restore(squad()[0], save(root))


@pytest.mark.parametrize(
    "damage",
    [{"confidence": 2}, {"written": 99}, {"since": 3}, {"ttl": 0}, {"value": 1}, {"id": []}, None],
)
def test_a_damaged_fact_is_refused_and_changes_nothing(damage):
    root, data = saved_squad()
    facts, before = (
        data["blackboard"]["boards"][1]["values"][0]["value"]["$@facts"],
        root.describe(),
    )
    facts[0] |= damage or {"id": facts[1]["id"]}
    with pytest.raises(SaveError, match="key 'threats'"):
        restore(root, data)
    assert root.describe() == before


@define
class Sharing:
    board: Blackboard
    threats = shared(THREATS)


@define
class Holding:
    threats: FactMap[tuple[str, int], Spot]


@pytest.mark.parametrize(
    "make", [Sharing, lambda board: bind(Holding, board), lambda board: Holding(board[THREATS])]
)
def test_a_world_goes_on_from_a_save_whichever_way_its_agents_reach_the_facts(make):
    machine = StateMachine("guard", "hunt", "patrol")
    machine.go("hunt", to="patrol", when=~value(Holding, "threats").has(WOLF))
    world = World()
    brain = world.spawn("ana", machine, make(world.board.child("red", keys=[THREATS])))
    brain.ctx.threats[WOLF] = Spot(1)
    world.tick(5)
    data = save(world)
    for _ in range(2):
        world.tick(2)
        assert brain.state == "hunt"
        world.tick(1)
        assert brain.state == "patrol"
        restore(world, data)
    with pytest.raises(DefinitionError, match="would never expire"):
        world.spawn("bo", machine, make(Blackboard(keys=[THREATS])))


def test_facts_are_saved_with_their_board_and_not_as_a_fields_value():
    @define
    class Marked:
        threats: Saved[FactMap[tuple[str, int], Spot]]

    brain = StateMachine("m", "idle").start(Marked(squad()[2][THREATS]))
    with pytest.raises(SaveError, match="threats"):
        save(brain)
