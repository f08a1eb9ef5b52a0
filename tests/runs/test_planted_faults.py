"""Each way of running finds a fault that is planted for it, and reports it in a few lines."""

import pytest

from aikit import Brain, World
from aikit.debug import Recorder
from aikit.engine.brain import lifecycle
from aikit.engine.snapshots import snapshot
from aikit.files import Watcher
from aikit.world.roster import Roster
from tests.runs import ways
from tests.runs.comparing import differences, report
from tests.runs.generator import generate


def also(monkeypatch, owner, name, mischief):
    """Let a function do some mischief with its arguments, after its work."""
    original = getattr(owner, name)

    def faulty(*arguments, **options):
        result = original(*arguments, **options)
        mischief(*arguments)
        return result

    monkeypatch.setattr(owner, name, faulty)


def draw(brain, *_):
    brain.ctx.me.random.random()


def an_observer_draws_a_number(monkeypatch):
    also(monkeypatch, Brain, "observe", draw)


def a_recorder_draws_a_number(monkeypatch):
    also(monkeypatch, Recorder, "__init__", lambda _, world: draw(world["ana"]))


def a_question_runs_a_real_tick(monkeypatch):
    also(monkeypatch, ways, "why_not", lambda brain, _: brain.tick(0))


def a_save_leaves_out_kept_events(monkeypatch):
    def without_events(data):
        if isinstance(data, dict):
            return {k: [] if k == "events" else without_events(v) for k, v in data.items()}
        return list(map(without_events, data)) if isinstance(data, list) else data

    saved = ways.saved
    monkeypatch.setattr(ways, "saved", lambda world: without_events(saved(world)))


def a_copy_shares_its_stream(monkeypatch):
    also(monkeypatch, ways.Copied, "interrupt", lambda _, game, __: draw(game.world["ana"]))


def a_pickle_moves_the_stream_on(monkeypatch):
    also(monkeypatch, ways.Pickled, "interrupt", lambda _, game, __: draw(game.world["ana"]))


def a_reload_restarts_its_brains(monkeypatch):
    brains = []
    also(monkeypatch, World, "spawn", lambda world, name, *_: brains.append(world[name]))
    also(monkeypatch, Watcher, "reload", lambda _: brains[-1].restart())


def time_is_counted_in_whole_milliseconds(monkeypatch):
    tick = World.tick
    monkeypatch.setattr(World, "tick", lambda world, dt: tick(world, round(dt, 3)))


def owed_time_is_lost_at_an_event(monkeypatch):
    monkeypatch.setattr(lifecycle, "could_take", lambda brain, event: False)


def a_restore_forgets_what_tasks_have_noted(monkeypatch):
    also(monkeypatch, snapshot, "_capture_tasks", lambda _, taken: taken.notes.clear())


def with_naps_changed(monkeypatch, change):
    put_to_sleep = Roster.put_to_sleep
    monkeypatch.setattr(Roster, "put_to_sleep", lambda self, nap: put_to_sleep(self, change(*nap)))


def no_board_wakes_a_sleeper(monkeypatch):
    with_naps_changed(monkeypatch, lambda now, until, sources: (now, until, ()))


def a_sleeper_wakes_late(monkeypatch):
    with_naps_changed(monkeypatch, lambda now, until, sources: (now, until + 0.01, sources))


def a_sleeper_that_another_wakes_waits_for_the_next_tick(monkeypatch):
    count = Roster.count_skipped_ticks

    def faulty(roster, seat):
        return count(roster, seat) and roster._walk is None

    monkeypatch.setattr(Roster, "count_skipped_ticks", faulty)


FAULTS = [
    (an_observer_draws_a_number, ways.Observed()),
    (a_recorder_draws_a_number, ways.Recorded()),
    (a_question_runs_a_real_tick, ways.Questioned()),
    (a_save_leaves_out_kept_events, ways.RestoredInPlace()),
    (a_save_leaves_out_kept_events, ways.RestoredAfresh()),
    (a_copy_shares_its_stream, ways.Copied()),
    (a_pickle_moves_the_stream_on, ways.Pickled()),
    (a_reload_restarts_its_brains, ways.Reloaded()),
    (time_is_counted_in_whole_milliseconds, ways.AtRate(144)),
    (time_is_counted_in_whole_milliseconds, ways.Stuttering()),
    (owed_time_is_lost_at_an_event, ways.Paced(60, every=7)),
    (a_restore_forgets_what_tasks_have_noted, ways.RestoredAfresh()),
    (no_board_wakes_a_sleeper, ways.Sleepless()),
    (a_sleeper_wakes_late, ways.Sleepless()),
    (a_sleeper_that_another_wakes_waits_for_the_next_tick, ways.Sleepless()),
]


def first_found(way):
    cases = map(generate, range(300))
    return next((case, found) for case in cases for found in differences(case, [way]))


@pytest.mark.slow
@pytest.mark.parametrize(("plant", "way"), FAULTS, ids=lambda x: getattr(x, "__name__", str(x)))
def test_a_planted_fault_shows_as_a_difference(monkeypatch, plant, way):
    with monkeypatch.context() as patch:
        plant(patch)
        case, found = first_found(way)
    assert found.way is way and found.kind in way.compared, found.details
    assert list(differences(case, [way])) == []


@pytest.mark.slow
def test_a_difference_is_reported_with_a_small_case(monkeypatch):
    an_observer_draws_a_number(monkeypatch)
    case, found = first_found(ways.Observed())
    heading, *lines = report(case, found).splitlines()
    machine = "".join(lines[: [line.startswith("inputs") for line in lines].index(True)])
    assert heading.startswith(f"Seed {case.seed} differs when run as Observed")
    assert len(machine) < min(300, len(repr(case.machine)) / 2)
    assert "between" in machine or "chance" in machine or "weight" in machine
    assert any(line.startswith("  other:") for line in lines)
