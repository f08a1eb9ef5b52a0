"""What the recipes promise beyond running, checked on their very text."""

import gc
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from mesa.agent import AgentSet

from aikit import StateMachine, state
from aikit.saves import load

PAGE = (Path(__file__).parent.parent / "docs/reference/recipes.md").read_text(encoding="utf-8")


def recipe(heading):
    """The page's opening example, and then the first one under the heading."""
    starts = [0, PAGE.index(f"\n## {heading}")]
    return "".join(re.search(r"```python\n(.*?)```", PAGE[at:], re.DOTALL)[1] for at in starts)


# The second of three agents waits in the middle of its third update, until it reads a line.
GAME = """
import sys
from aikit import State

@define
class Count(State):
    begun: int = 0
    ended: int = 0

    def update(self, name, dt):
        self.begun += 1
        if (name, self.begun) == ("bo", 3):
            print("in a tick", flush=True)
            sys.stdin.readline()
        self.ended += 1

world, machine = World(), StateMachine("m", Count)
for name in ("ana", "bo", "cy"):
    world.spawn(name, machine, name)
if sys.argv[1] == "play":
    before = signal.getsignal(signal.SIGINT)
    play(world, "exit.json")
    assert signal.getsignal(signal.SIGINT) is before
else:
    from aikit.saves import load, restore
    restore(world, load("exit.json"))
    print([(brain.find(Count).begun, brain.find(Count).ended) for brain in world])
"""

needs_signals = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


@pytest.fixture
def game(tmp_path):
    """The recipe in a process of its own, once that is in the middle of a tick."""
    (tmp_path / "game.py").write_text(recipe("Ctrl-C") + GAME, encoding="utf-8")
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "game.py", "play"]
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "in a tick\n", process.stderr.read()
            yield process
        finally:
            process.kill()


@pytest.mark.slow
@needs_signals
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_lets_the_tick_end_and_then_saves(game, tmp_path, number):
    game.send_signal(number)
    assert game.communicate("\n", timeout=60) == ("", "") and game.returncode == 0
    command = [sys.executable, "game.py", "show"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == f"{[(3, 3)] * 3}\n"


@pytest.mark.slow
@needs_signals
def test_a_second_signal_leaves_a_stuck_tick_and_keeps_the_old_save(game, tmp_path):
    (tmp_path / "exit.json").write_text('{"old": true}')
    # Signals that come close together may count as one, so it is asked until it leaves.
    for _ in range(60):
        game.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            game.wait(timeout=0.5)
            break
    assert game.returncode and "KeyboardInterrupt" in game.stderr.read()
    assert load(tmp_path / "exit.json") == {"old": True}


@pytest.mark.parametrize(("stops", "turns"), [(True, 1), (False, 5)])
def test_a_removed_mesa_agent_acts_no_more_if_its_brain_is_stopped(stops, turns):
    page, acted = {"__name__": __name__}, []
    exec(recipe("Mesa"), page)

    def remove_the_others(agent, dt):
        acted.append(agent.unique_id)
        for other in list(agent.model.agents):
            if other is not agent:
                other.remove()

    page["villager"] = StateMachine("m", state("fight", update=remove_the_others))
    if not stops:
        del page["Villager"].remove
    model = page["mesa"].Model()
    page["Villager"].create_agents(model, 5)
    squad = AgentSet(model.agents, random=model.random)
    gc.disable()  # a collection would free the removed agents, and hide the fault
    try:
        squad.shuffle_do("step")
    finally:
        gc.enable()
    assert len(acted) == turns
