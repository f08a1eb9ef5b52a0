import gzip
import json

from attrs import define

from aikit import StateMachine, World, state
from aikit.blackboard import Blackboard, Facts, shared
from aikit.blackboard.inspection import capture, install
from aikit.debug import Recorder

THREATS = Facts("threats", str, int, ttl=2.0)


@define
class Scout:
    board: Blackboard
    threats = shared(THREATS)


def look(ctx):
    ctx.threats["player"] = 7


def rows(recorder, tmp_path):
    recorder.save(path := tmp_path / "recording")
    document = json.loads(gzip.decompress(path.read_bytes()))
    keys = [key for board in document["boards"] for key in board["keys"]]
    return {
        key["name"]: list(
            zip(key["kinds"], key["values"], key["times"], key["writers"], strict=True)
        )
        for key in keys
    }


def test_each_fact_has_a_history_of_its_own_with_times_and_writers(tmp_path):
    world = World()
    red = world.board.child("red", keys=[THREATS])
    machine = StateMachine("scout", "walk", state("look", enter=look))
    machine.go("walk", to="look")
    world.spawn("ana", machine, Scout(red))
    red[THREATS]["dog"] = 3
    with Recorder(world) as recorder:
        for _ in range(3):
            world.tick(1)
    assert rows(recorder, tmp_path) == {
        "threats['dog']": [("found", 3, 0, ""), ("write", None, 2, "")],
        "threats['player']": [("write", 7, 1, "ana"), ("write", None, 3, "")],
    }
    assert "threats['player'] on root/red = 7, by ana" in "".join(map(str, recorder.history()))


def test_a_restore_shows_which_facts_came_back_and_which_went(tmp_path):
    world = World()
    world.board[THREATS] = {"dog": 3}
    contents = capture(world.board)
    with Recorder(world) as recorder:
        world.board[THREATS] = {"cat": 4}
        install(world.board, contents)
        world.tick(1)
    last = {name: history[-1][:2] for name, history in rows(recorder, tmp_path).items()}
    assert last == {"threats['dog']": ("found", 3), "threats['cat']": ("found", None)}
