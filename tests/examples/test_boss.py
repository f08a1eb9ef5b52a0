import shutil
from itertools import groupby, pairwise
from pathlib import Path

import pytest

from aikit.files import Watcher
from examples import boss

FILE = Path(boss.__file__).with_suffix(".toml")


def fight(seed):
    """Each change of the boss, as the time and the parts of its new path."""
    arena, brain = boss.build(seed)
    story = []
    brain.observe(lambda change: story.append((brain.time, change.op, change.new[0].split("/"))))
    while not brain.done:
        arena.world.tick(boss.DT)
        assert boss.imps(brain.ctx) <= 2
    return story


@pytest.mark.parametrize("seed", range(5))
def test_it_goes_through_three_phases_and_never_repeats_an_attack(seed):
    paths = [path for _, op, path in fight(seed) if op == "go" and path[0] == "fight"]
    assert [key for key, _ in groupby(path[1] for path in paths)] == ["proud", "angry", "desperate"]
    # Between two attacks the choice is entered anew, and has no option yet.
    picks = [
        (path[1], path[3])
        for before, path in pairwise(paths)
        if before[-1] == "attack" and len(path) > 3
    ]
    assert len(picks) > 10 and all(one != other for one, other in pairwise(picks))


def test_it_summons_only_when_desperate():
    summons = {path[1] for seed in range(3) for *_, path in fight(seed) if "summon" in path}
    assert summons == {"desperate"}


def alone(machine, state, hp):
    """The boss with no hero to disturb it, once it has reached that state."""
    arena, brain = boss.build(0, machine)
    arena.world.despawn("hero")
    arena.distance, brain.ctx.hp = 1, hp
    while brain.active[0].rpartition("/")[2] != state:
        arena.world.tick(boss.DT)
    return arena, brain


def seconds_in_state(arena, brain):
    entered, state = brain.time - brain.time_in_state, brain.state
    while brain.state == state:
        arena.world.tick(0.001)
    return brain.time - entered


@pytest.mark.parametrize(("hp", "windup"), [(300, 0.9), (150, 0.6), (60, 0.5)])
def test_rage_shortens_the_windup(hp, windup):
    assert seconds_in_state(*alone(boss.boss, "windup", hp)) == pytest.approx(windup, abs=0.002)


def test_a_swing_that_ends_during_a_stagger_lands_after_it():
    arena, brain = alone(boss.boss, "Swing", 150)
    before = arena.wounds
    brain.send(boss.Hit(20))
    arena.world.tick(0.7)
    assert (brain.state, arena.wounds) == ("stagger", before)
    arena.world.tick(0.1)
    assert (brain.state, arena.wounds) == (boss.Swing, before + 4)


def test_the_file_is_the_same_boss(capsys):
    boss.main([])
    story = capsys.readouterr().out
    boss.main(["--file", str(FILE)])
    assert capsys.readouterr().out == story and "The hero wins" in story


def test_a_windup_is_retuned_while_it_runs(tmp_path):
    file = Path(shutil.copy(FILE, tmp_path))
    watcher = Watcher(file, boss.catalog)
    arena, brain = alone(watcher.machine, "glare", 300)
    file.write_text(file.read_text().replace("windup = 0.9", "windup = 2"))
    assert watcher.reload() and brain.active == ("fight/proud/attack/glare",)
    while brain.state != "windup":
        arena.world.tick(boss.DT)
    assert seconds_in_state(arena, brain) == pytest.approx(2, abs=0.002)
