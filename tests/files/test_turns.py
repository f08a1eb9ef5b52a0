"""Machine files and Lua states that take turns."""

import pytest
from attrs import Factory, define, frozen

from aikit import DefinitionError, Fail, StateMachine
from aikit.files import Catalog, ScriptError, Watcher
from aikit.saves import revive, save
from aikit.tasks import act, fallback, loop

ORC = """
name = "orc"
states = ["hunt"]

[tasks]
hunt = "loop(fallback(act(walk), sequence(act(knock, name='rap'), wait(2))))"
"""


@frozen
class Move:
    to: int


@define
class Orc:
    steps: list = Factory(list)

    def move(self, to):
        return Move(to)


def walk(ctx):
    return "walk"


def knock(ctx):
    return "knock"


def shut_door(brain, action):
    return Fail("shut") if action == "walk" else None


def test_a_file_has_acts_and_a_reload_keeps_the_count_of_turns(tmp_path):
    path = tmp_path / "orc.toml"
    path.write_text(ORC)
    watcher = Watcher(path, Catalog(Orc, walk=walk, knock=knock))
    brain = watcher.machine.start(Orc())
    assert "hunt/sequence/rap" in watcher.machine.paths
    assert [brain.turn(shut_door) for _ in range(5)] == ["knock", None, None, "knock", None]
    path.write_text(ORC.replace("wait(2)", "wait(3)"))
    assert watcher.reload()
    assert [brain.turn(shut_door) for _ in range(3)] == [None, None, "knock"]


@pytest.mark.parametrize(
    ("code", "action"),
    [
        ('"walk"', "walk"),
        ("dt", 1),
        ('{verb = "move", to = {1, 2}}', {"verb": "move", "to": [1, 2]}),
        ("ctx.move(3)", Move(3)),
    ],
)
def test_a_lua_state_hands_over_its_action_as_a_python_value(script, code, action):
    actor = script(f"function update(self, ctx, dt) return Act({code}) end")
    assert StateMachine("orc", actor).start(Orc()).turn(lambda brain, action: None) == action


def test_a_lua_state_is_refused_and_saved_like_any_other(script):
    actor = script(
        """
        function update(self, ctx, dt)
            self.turns = (self.turns or 0) + 1
            return Act(self.turns < 3 and "creep" or "walk")
        end
        """
    )
    machine = loop(fallback("hunt", actor, act(knock)))
    brain = machine.start(None)
    assert brain.turn(shut_door) == "creep"
    for each in revive(machine, None, save(brain)), brain:
        assert [each.turn(shut_door) for _ in range(3)] == ["creep", "knock", "creep"]


@pytest.mark.parametrize("code", ["Act()", "Act(function() end)", "Act({f = function() end})"])
def test_a_lua_action_is_neither_nil_nor_code(script, code):
    brain = StateMachine("orc", script(f"function update() return {code} end")).start(None)
    with pytest.raises(ScriptError, match=r"flee\.lua:1"):
        brain.turn(shut_door)


def test_a_lua_action_outside_a_turn_is_an_error(script):
    brain = StateMachine("orc", script("function update() return Act(1) end")).start(None)
    with pytest.raises(DefinitionError, match=r"Call brain\.turn"):
        brain.tick(1)
