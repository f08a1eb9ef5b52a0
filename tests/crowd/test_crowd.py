"""A crowd as the game uses it."""

import gc
import signal
import threading
import weakref
from contextlib import contextmanager
from enum import Enum
from warnings import catch_warnings

import numpy as np
import pytest

from aikit import (
    AikitWarning,
    DefinitionError,
    MissingError,
    MissingKeyError,
    UsageError,
    WrongTypeError,
)
from aikit.crowd.changes import planning, scripts
from aikit.debug import why_not
from aikit.saves import save
from tests.crowd.herd import Body, Call, Flee, Graze, Mood, Vec, empty, in_mid_day, sheep, story


@pytest.fixture
def crowd():
    crowd = empty()
    crowd.spawn(4, body__x=np.arange(4), hunger=5, squad=[0, 0, 1, 1])
    return crowd


@contextmanager
def refused(crowd, error, match):
    before = save(crowd)
    with pytest.raises(error, match=match):
        yield
    assert save(crowd) == before


def test_ids_count_from_zero_and_are_never_reused(crowd):
    crowd.despawn([3, 1, 3])
    assert crowd.spawn(2, body=Body(9.0)).tolist() == [4, 5]
    assert (crowd.ids.tolist(), crowd["body.x"].tolist()) == ([0, 2, 4, 5], [0, 2, 9, 9])
    assert (crowd.rows([5, 2]).tolist(), crowd.rows(4), len(crowd)) == ([3, 1], 2, 4)
    assert crowd.brain(0).ctx.tally.tolist() == [6, 2]


def test_an_empty_crowd_does_everything():
    crowd = empty()
    crowd.tick(1)
    crowd.despawn(crowd.spawn(0, body__x=[]))
    assert (crowd.send("noise").size, crowd["mood"].size, sum(crowd.counts().values())) == (0, 0, 0)
    assert (crowd.time, crowd.ticks, bool(crowd)) == (1, 1, True)


def test_a_view_is_written_through_until_the_next_spawn_or_despawn(crowd):
    hunger, ids = crowd["hunger"], crowd.ids
    crowd["hunger"] -= 1
    hunger[crowd["body.x"] > 1] = 0
    crowd.tick(1)
    assert hunger.tolist() == [3, 3, -1, -1]
    crowd.despawn(hunger > 0)
    assert (ids.tolist(), crowd.ids.tolist()) == ([0, 1, 2, 3], [2, 3])
    with pytest.raises(ValueError, match="read-only"):
        hunger[0] = 1


def test_a_number_that_may_be_none_is_a_masked_array(crowd):
    crowd["leader"][1] = 3
    crowd["leader", [2, 3]] = np.array([0, 1])
    crowd["leader"][3] = np.ma.masked
    assert crowd["leader"].tolist() == [crowd.brain(x).ctx.leader for x in range(4)]
    assert crowd["leader"].tolist() == [None, 3, 0, None]
    crowd["leader"] += 1
    crowd["leader", 1] = None
    assert crowd["leader"].tolist() == [None, None, 1, None]


def test_enums_and_values_are_read_as_objects_and_assigned_whole(crowd):
    crowd["mood", crowd["body.x"] > 1] = Mood.WARY
    crowd["home"] = [Vec(1, 2), None, None, Vec(3, 4)]
    crowd["home.y", 3] = 9
    assert (crowd["mood"] == Mood.WARY).tolist() == [False, False, True, True]
    assert crowd["home"].tolist() == [Vec(1, 2), None, None, Vec(3, 9)]
    assert crowd["home.x"].tolist() == [1, None, None, 3]
    for path in ("mood", "home", "home.x", "threat"):
        with pytest.raises(ValueError, match="read-only"):
            crowd[path][0] = crowd[path][3]


def test_column_gives_a_hook_every_agents_present_value_as_the_crowd_grows(crowd):
    crowd.spawn(1000, body__x=100.0)
    crowd["leader", [0, 1]] = [1003, 0]
    crowd.tick(1)
    assert crowd["body.x"][:3].tolist() == [50, 25.5, 2]


def test_a_squad_shares_a_key_until_it_expires(crowd):
    crowd["threat", 0] = Vec(0.5, 0)
    crowd["squad", 2] = 0
    crowd.tick(1)
    assert crowd.is_in(Flee).tolist() == [True, True, True, False]
    assert (crowd["threat.x"].tolist(), crowd["squad"].tolist()) == (
        [0.5] * 3 + [None],
        [0, 0, 0, 1],
    )
    crowd.tick(1)
    assert crowd["threat"].tolist() == [None] * 4


def test_send_returns_who_took_the_event(crowd):
    assert crowd.send("noise", to=crowd["body.x"] < 1).tolist() == [True, False, False, False]
    assert crowd.send("noise", to=[1, 0]).tolist() == [False, True, False, False]
    assert crowd.send(Call.HOME).all() and not crowd.send("unheard of").any()
    assert {path: count for path, count in crowd.counts().items() if count} == {
        "legs/Rest": 4,
        "voice/Quiet": 2,
        "voice/Bleat": 2,
    }
    assert crowd.is_in("voice").all() and crowd.is_in(sheep).all()


def test_an_event_that_nearly_matches_is_refused_as_by_a_brain(crowd):
    namesake = Enum("Call", "HOME", module=Call.__module__)
    with pytest.raises(DefinitionError, match="another Call"):
        crowd.send(namesake.HOME)


def test_a_brain_that_is_copied_out_explains_itself_and_goes_on_alike():
    crowd = in_mid_day()
    hero = crowd.brain(3)
    assert (hero.name, hero.ctx.me.brain, hero.find(Graze).bites) == ("3", hero, 4)
    assert "awake for 0 of" in str(why_not(hero, Graze))
    hero.tick(1)
    assert crowd["body.x", 3] == 3
    crowd.tick(1)
    assert crowd["body.x", 3] == hero.ctx.body.x != 3


def test_the_same_seed_gives_the_same_run_and_no_seed_another():
    def flight(seed):
        crowd = empty(seed=seed)
        crowd.spawn(3, body__x=0)
        crowd["threat"] = Vec(1, 1)
        return story(crowd, 3)

    assert flight(1) == flight(1) != flight(2)
    assert flight(None) != flight(None)


def test_exceptions_cost_no_other_agent_its_turn_and_ten_are_raised(crowd):
    crowd.spawn(30, body__x=0, leader=99)
    with pytest.raises(ExceptionGroup, match="tick 1 of the crowd raised for 30 agents") as caught:
        crowd.tick(1)
    first = caught.value.exceptions[0]
    assert [type(each) for each in caught.value.exceptions] == [IndexError] * 10
    assert str(first) == "index 99 is out of range for a length of 34"
    assert first.__notes__[0].startswith(
        "in agent 4, state 'sheep/legs/Graze', hook update (herd.py:"
    )
    assert crowd["hunger"].tolist() == [4] * 4 + [-1] * 30


def test_an_agent_whose_entry_raises_is_stopped_and_left_out(crowd):
    with pytest.raises(ExceptionGroup, match="spawning raised") as caught:
        crowd.spawn(3, body__x=0, body__legs=[4, 0, 4])
    assert "in agent 5," in caught.value.exceptions[0].__notes__[0]
    assert (crowd.ids[4:].tolist(), crowd.brain(0).ctx.tally.tolist()) == ([4, 6], [6, 1])


BAD_SPAWNS = [
    ({"body__x": 0, "hungry": 1}, DefinitionError, "no field 'hungry'. Did you mean 'hunger'"),
    ({"body__xx": 0}, DefinitionError, "Body has no field 'xx'"),
    ({"body__x": 0, "hunger__x": 0}, DefinitionError, "hunger is a float, and has no field"),
    ({}, MissingError, "body has no default"),
    ({"body__legs": 2}, MissingError, "body__x has no default"),
    ({"body__x": np.zeros(3)}, DefinitionError, r"the shape \(3,\), for 2 agents"),
    ({"body__x": np.zeros((2, 2))}, DefinitionError, r"the shape \(2, 2\)"),
    ({"body__x": [1.0]}, DefinitionError, "1 items, for 2 agents"),
    ({"body__x": "1"}, WrongTypeError, r"body.x is '1' \(str\). Give a float"),
    ({"body__x": [1, None]}, WrongTypeError, "body.x is None"),
    ({"body__x": np.ma.array([1, 2], mask=[0, 1])}, WrongTypeError, "body.x is None"),
    ({"body__x": 10**400}, WrongTypeError, "Give a float"),
    ({"body__x": 0, "body__legs": np.ones(2)}, WrongTypeError, "an array of float64"),
    ({"body__x": 0, "body__legs": 2**63}, WrongTypeError, "Give an int"),
    ({"body__x": 0, "shorn": 1}, WrongTypeError, "Give a bool"),
    ({"body__x": 0, "mood": "calm"}, WrongTypeError, "Give a Mood"),
    ({"body__x": 0, "home": Vec("a")}, WrongTypeError, "fields of their declared types"),
    ({"body__x": 0, "squad": [0, -1]}, DefinitionError, "squad is -1"),
    ({"body__x": 0, "squad": 10**12}, DefinitionError, "Number the squads from 0"),
    ({"body__x": 0, "threat": None}, DefinitionError, "shared by a squad"),
    ({"body__x": 0, "tally": np.zeros(2)}, DefinitionError, "the same for all agents"),
]


@pytest.mark.parametrize(("given", "error", "message"), BAD_SPAWNS)
def test_a_bad_spawn_changes_nothing(crowd, given, error, message):
    with refused(crowd, error, message):
        crowd.spawn(2, **given)


BAD_CALLS = [
    ("crowd.spawn(-1)", DefinitionError, "the number of agents"),
    ("crowd.spawn(2.0)", DefinitionError, "the number of agents"),
    ("crowd.despawn([0, 1, 7])", MissingKeyError, "no agent with the id 1, 7"),
    ("crowd.despawn(-1)", MissingKeyError, "no agent with the id -1"),
    ("crowd.despawn(np.ones(4, bool))", DefinitionError, r"the shape \(4,\), for 3 agents"),
    ("crowd.despawn([0.0])", WrongTypeError, "a mask of bools, or ids"),
    ("crowd.despawn(None)", WrongTypeError, "For all, give crowd.ids"),
    ("crowd.send('noise', to=[0, 1])", MissingKeyError, "the id 1"),
    ("crowd.send(Vec())", WrongTypeError, "does not run class events"),
    ("crowd.rows([1])", MissingKeyError, "the id 1"),
    ("crowd.brain(1)", MissingKeyError, "the id 1"),
    ("crowd.brain('0')", WrongTypeError, "give one id"),
    ("crowd.tick(float('nan'))", DefinitionError, "dt is nan"),
    ("crowd.is_in('Fly')", DefinitionError, "no such state"),
    ("crowd['hungry']", DefinitionError, "Did you mean 'hunger'"),
    ("crowd[0]", WrongTypeError, "give a field"),
    ("list(crowd)", WrongTypeError, "Use crowd.ids"),
    ("crowd['tally']", DefinitionError, "no column"),
    ("crowd['hunger'] = np.zeros(4)", DefinitionError, "for 3 agents"),
    ("crowd['body.legs'] = crowd['hunger'] / 2", WrongTypeError, "an array of float64"),
    ("crowd['home'] = [Vec(), Vec(), 3]", WrongTypeError, "Give a Vec or None"),
    ("crowd['home.x'] = 1", DefinitionError, "home is None for some"),
    ("crowd['squad'] = -1", DefinitionError, "Number the squads"),
]


@pytest.mark.parametrize(("code", "error", "message"), BAD_CALLS)
def test_a_bad_call_changes_nothing(crowd, code, error, message):
    crowd.despawn(1)
    with refused(crowd, error, message):
        exec(code)


def test_a_shared_array_that_changes_its_type_is_refused():
    crowd = empty(tally=(tally := np.zeros(2, np.int64)))
    tally.resize((1, 2), refcheck=False)
    with refused(crowd, UsageError, "compiled for another dtype"):
        crowd.tick(1)


@contextmanager
def while_planning(monkeypatch, action):
    """Planning is the one time that Python runs in the middle of a tick."""
    answer = planning.Planning.answer

    def answer_after_action(*arguments):
        action()
        return answer(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(planning.Planning, "answer", answer_after_action)
        yield


def test_another_thread_cannot_change_a_crowd_in_mid_tick(crowd, monkeypatch):
    errors = []

    def spawn():
        with pytest.raises(UsageError, match="another thread") as caught:
            crowd.spawn(10_000, body__x=0)
        errors.append(caught)

    def in_a_thread():
        (thread := threading.Thread(target=spawn)).start()
        thread.join()

    crowd["threat"] = Vec(1, 1)
    with while_planning(monkeypatch, in_a_thread):
        crowd.tick(1)
    assert errors and crowd.is_in(Flee).tolist() == [True] * 4


def test_ctrl_c_waits_for_the_end_of_the_tick(crowd, monkeypatch):
    crowd["threat"] = Vec(1, 1)
    interrupting = while_planning(monkeypatch, lambda: signal.raise_signal(signal.SIGINT))
    old = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with interrupting, pytest.raises(KeyboardInterrupt):
            crowd.tick(1)
    finally:
        assert signal.signal(signal.SIGINT, old) is signal.default_int_handler
    assert crowd.is_in(Flee).all()


def test_an_error_in_planning_is_raised_and_the_change_is_made_later(crowd, monkeypatch):
    def run_out():
        raise MemoryError

    crowd["threat"] = Vec(1, 1)
    with while_planning(monkeypatch, run_out), pytest.raises(MemoryError):
        crowd.tick(0.5)
    crowd.tick(0.5)
    assert crowd.is_in(Flee).all()


def test_the_table_of_changes_starts_again_at_its_bound(monkeypatch):
    expected = story(in_mid_day())
    monkeypatch.setattr(scripts, "MAX_ENTRIES", 2)
    with pytest.warns(AikitWarning, match="plans each new one in Python") as warnings:
        assert story(in_mid_day()) == expected
    assert len(warnings) == 1


def test_a_tick_changes_nothing_if_that_warning_is_made_an_error(monkeypatch):
    expected, crowd = story(in_mid_day()), in_mid_day()
    monkeypatch.setattr(scripts, "MAX_ENTRIES", 2)
    with catch_warnings(action="error"):
        with pytest.raises(AikitWarning):
            crowd.tick(0.5)
        assert story(crowd) == expected


def test_a_crowd_frees_its_columns_without_the_collector():
    crowd = in_mid_day()
    column = weakref.ref(crowd["hunger"].base)
    gc.disable()
    try:
        del crowd
        assert column() is None
    finally:
        gc.enable()
