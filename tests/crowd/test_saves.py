"""Saves and copies of a crowd."""

import copy
import json
import pickle
from base64 import b64decode, b64encode
from contextlib import suppress
from pathlib import Path

import attrs
import pytest

from aikit import StateMachine, named
from aikit.saves import SaveError, dump, load, restore, save
from tests.crowd import herd
from tests.crowd.herd import Flee, Graze, Mood, Sheep, Vec, empty, in_mid_day, story

# Frozen: every later release must load this file as it is. A new format gets a new file.
SAMPLE = Path(__file__).with_name("format-2.json")


def test_the_frozen_crowd_of_format_2_loads_whole():
    crowd = empty(seed=99)
    restore(crowd, load(SAMPLE))
    assert (crowd.ids.tolist(), crowd.time, crowd.ticks) == ([1, 2, 3, 4, 5], 3.5, 4)
    assert crowd["leader"].tolist() == [None, None, None, None, 0]
    assert (crowd["home", 4], crowd["mood", 3], crowd["threat", 5]) == (
        Vec(1, 2),
        Mood.WARY,
        Vec(5, 5),
    )
    fleeing = crowd.brain(3)
    assert (fleeing.find(Graze), fleeing.find(Flee)) == (Graze(4), Flee(Vec(5, 5)))
    original = in_mid_day()
    for each in (crowd, original):
        each.spawn(1, body__x=0, squad=2)
    assert story(crowd) == story(original)


def through_a_file(crowd, tmp_path):
    dump(save(crowd), tmp_path / "herd.json")
    other = empty(seed=None)
    other.spawn(9, body__x=0, squad=7)
    restore(other, load(tmp_path / "herd.json"))
    return other


@pytest.mark.parametrize(
    "duplicate",
    [through_a_file, lambda x, _: copy.deepcopy(x), lambda x, _: pickle.loads(pickle.dumps(x))],
)
def test_a_duplicate_goes_on_as_the_original_does(duplicate, tmp_path):
    crowd = in_mid_day()
    twin = duplicate(crowd, tmp_path)
    assert save(twin) == save(crowd)
    assert story(twin) == story(crowd)
    assert twin.brain(1).ctx.tally.tolist() == crowd.brain(1).ctx.tally.tolist()


def test_a_restore_runs_no_hook_and_ends_old_views():
    crowd = in_mid_day()
    hunger, before = crowd["hunger"], crowd.brain(1).ctx.tally.tolist()
    restore(crowd, save(crowd))
    assert (crowd.brain(1).ctx.tally.tolist(), hunger.flags.writeable) == (before, False)


def test_an_empty_crowd_is_saved_too():
    crowd = in_mid_day()
    restore(crowd, save(empty()))
    assert (len(crowd), crowd.spawn(1, body__x=0).tolist()) == (0, [0])


@pytest.mark.slow
def test_a_save_follows_renamed_states_and_fields_and_gives_new_fields_their_defaults():
    fields = {x.name: attrs.field(type=x.type, default=x.default) for x in attrs.fields(Sheep)}
    fields["fleeced"], fields["age"] = fields.pop("shorn"), attrs.field(type=int, default=7)
    crowd = empty(herd.build(named("Eat", Graze)), attrs.make_class("Sheep", fields))
    with pytest.raises(SaveError, match="state 'legs/Graze' no longer exists"):
        restore(crowd, save(in_mid_day()))
    with pytest.raises(SaveError, match="field 'shorn' is gone"):
        restore(crowd, save(in_mid_day()), renamed={"legs/Graze": "legs/Eat"})
    assert len(crowd) == 0

    renamed = {"legs/Graze": "legs/Eat", "shorn": "fleeced", "Mood.WARY": "Mood.CALM"}
    restore(crowd, save(in_mid_day()), renamed=renamed | {"legs/Flee": None, "voice": None})
    woken = crowd.brain(3)
    assert (woken.active, woken.find(Graze), woken.time_in_state) == (
        ("legs/Eat", "voice/Quiet"),
        Graze(4),
        3.5,
    )
    assert (woken.ctx.age, woken.ctx.mood) == (7, Mood.CALM)
    assert crowd["fleeced"].tolist() == [False, False, False, True, True]


def test_a_save_of_something_else_is_refused():
    brain = StateMachine("door", "shut").start(None)
    with pytest.raises(SaveError, match="holds 'brain'"):
        restore(empty(), save(brain))
    with pytest.raises(SaveError, match="holds 'crowd'"):
        restore(brain, save(empty()))


def damaged(data):
    """Each way of losing, cutting or overwriting one thing in a save."""
    if isinstance(data, dict) and "type" in data and isinstance(data.get("data"), str):
        content = b64decode(data["data"])
        for wrong in (content[8:], content[1:], b"\xff" * len(content), b"\x7f" * len(content)):
            yield data | {"data": b64encode(wrong).decode()}
        yield from (data | change for change in ({"type": "uint8"}, {"data": "é"}, {"labels": []}))
    elif isinstance(data, dict):
        for key in data:
            yield {other: each for other, each in data.items() if other != key}
            yield from (data | {key: each} for each in damaged(data[key]))
    elif isinstance(data, list):
        for at in range(len(data)):
            yield data[:at] + data[at + 1 :]
            yield from ([*data[:at], each, *data[at + 1 :]] for each in damaged(data[at]))
    else:
        yield from {bool: [not data], str: ["", "legs"]}.get(type(data), [-1, 10**30])


@pytest.mark.slow
def test_a_damaged_save_is_refused_whole_or_gives_a_crowd_that_runs():
    crowd, refusals = in_mid_day(), 0
    intact = json.loads(json.dumps(save(crowd)))
    for data in damaged(intact):
        try:
            restore(crowd, data)
        except SaveError:
            refusals += 1
            continue
        with suppress(ExceptionGroup):
            story(crowd, 1)
            crowd.tick(9)
            crowd.spawn(1, body__x=0)
        restore(crowd, intact)
    assert refusals > 300 and save(crowd) == intact
