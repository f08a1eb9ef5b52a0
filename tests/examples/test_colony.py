import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from aikit.saves import restore, save
from examples import colony
from tests.world.test_sleep import is_asleep


def villagers(world):
    return [brain for brain in world if brain.machine is colony.villager]


@pytest.mark.slow
def test_everyone_eats_sleeps_and_farms_and_no_place_is_shared():
    world, planner = colony.build(1)
    done = set()
    for _ in range(1500):
        colony.play(world, planner, 1)
        done |= {(brain.name, brain.state) for brain in villagers(world)}
        places = [brain.ctx.at for brain in villagers(world) if brain.state in ("snore", "reap")]
        assert len(places) == len(set(places)) and world.board[colony.FOOD] >= 0
    counts = Counter(state for _, state in done)
    assert [counts[state] for state in ("plan", "walk", "chew", "snore", "flee")] == [30] * 5
    assert counts["reap"] > 20


def test_villagers_who_wait_are_skipped():
    world, planner = colony.build(1)
    asleep, waiting = Counter(), Counter()
    for _ in range(600):
        colony.play(world, planner, 1)
        for brain in villagers(world):
            waiting[brain.state] += 1
            asleep[brain.state] += is_asleep(brain)
    assert all(asleep[state] > 0.7 * waiting[state] > 0 for state in ("chew", "snore", "reap"))
    assert not asleep["plan"]


def test_after_a_raid_a_villager_plans_again_and_has_kept_its_field():
    world, planner = colony.build(1)
    while not world.board[colony.RAID]:
        farmers = {
            b: b.ctx.at for b in villagers(world) if b.state == "reap" and b.time_in_state < 5
        }
        colony.play(world, planner, 1)
    while world.board[colony.RAID]:
        colony.play(world, planner, 1)
    assert farmers
    for brain, field in farmers.items():
        assert brain.active == ("day/farm/plan",) and brain.ctx.at != field
        assert brain.ctx.fields.holder(field) == brain.name


@pytest.mark.slow
def test_a_save_at_any_tick_carries_on_exactly():
    world, planner = colony.build(2)
    states = set()
    for _ in range(60):
        states |= {brain.state for brain in villagers(world)}
        twin, its_planner = colony.build(99)
        restore(twin, save(world))
        colony.play(world, planner, 7)
        colony.play(twin, its_planner, 7)
        assert save(twin) == save(world)
    assert states >= {"plan", "walk", "flee", "snore"}


@pytest.mark.slow
def test_a_restore_into_the_running_colony_repeats_what_followed_the_save():
    world, planner = colony.build(2)
    for _ in range(8):
        data = save(world)
        colony.play(world, planner, 45)
        later = save(world)
        restore(world, data)
        colony.play(world, planner, 45)
        assert save(world) == later


@pytest.mark.slow
def test_it_carries_on_in_a_new_process(tmp_path, capsys):
    whole, half, rest = (str(tmp_path / name) for name in ("whole", "half", "rest"))
    colony.main(["--seconds", "60", "--save", whole])
    story = capsys.readouterr().out
    colony.main(["--seconds", "0.3", "--save", half])
    assert '/plan"' in Path(half).read_text()
    command = ["-m", "examples.colony", "--load", half, "--seconds", "59.7", "--save", rest]
    root = Path(colony.__file__).parents[1]
    assert subprocess.check_output([sys.executable, *command], cwd=root, text=True) == story
    assert Path(rest).read_text() == Path(whole).read_text()
