import copy
import json
import os
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

from aikit import AikitError, World
from aikit.blackboard import Blackboard
from aikit.saves import SaveError, dump, load, restore, revive, save
from tests.saves import camp, harbour, squad
from tests.saves.squad import AMMO, NOTES, SEEN, TURNS, TYPES, Game, Spot, in_mid_fight

# Frozen: every later release must load this file as it is. A new format gets a new file.
SAMPLE = Path(__file__).with_name("format-1.json")
SAMPLE_2 = SAMPLE.with_name("format-2.json")


def test_the_frozen_world_of_format_1_loads_whole():
    game = Game()
    world = game.world
    restore(world, load(SAMPLE)["world"], types=TYPES, spawn=game.cast)
    assert [(brain.name, brain.active) for brain in world] == [
        ("ana", ("combat/Attack",)),
        ("bo", ("combat/Chase",)),
        ("cy", ("combat/reload",)),
        ("di", ("Dead",)),
        ("rex", ("eyes/shut", "Patrol")),
        ("ed", ()),
    ]
    assert world["ana"].find(squad.Patrol) == squad.Patrol(2, trail=[Spot(1, 0), Spot(2, 0)])
    assert (game.red[SEEN], game.red.age(SEEN), game.red[TURNS].free) == (Spot(4, 2), 1, 0)
    notes = world.board[NOTES]
    assert {name: notes[name] for name in squad.notes()} == squad.notes()
    assert (notes["radio"].band, notes["dice"].random()) == (7, Random(1).random())
    assert game.boards["bo"][AMMO] is True
    original = in_mid_fight()
    assert (
        save(world, types=TYPES)["world"]["agents"]
        == (save(original.world, types=TYPES)["world"]["agents"])
    )
    assert game.run(40) == original.run(40)


def test_the_frozen_brain_and_board_of_format_1_load():
    sample, game = load(SAMPLE), Game()
    rex = revive(*game.cast("rex"), sample["brain"])
    assert (rex.active, rex.find(squad.Patrol).waypoint) == (("eyes/shut", "Patrol"), 3)
    restore(game.boards["rex"], sample["blackboard"])
    assert (game.boards["rex"][AMMO], game.boards["rex"].age(AMMO)) == (0, 2)


def test_the_frozen_world_of_format_2_loads_whole():
    world, _ = camp.camp()
    restore(world, load(SAMPLE_2))
    ana, bo, cy, _ = world
    assert (ana.active, ana.ctx.logs, ana.ctx.board[camp.WOOD]) == (("day/chop/wait",), [9, 3], 2)
    assert ana.ctx.tents.holder("green") == "bo"
    assert cy.send("found") and bo.send("safe") and bo.state == "day"
    original = camp.at_dusk()
    original["cy"].send("found"), original["bo"].send("safe")
    assert list(camp.play(world, 99)) == list(camp.play(original, 99))


def assert_continues(world, log, sample):
    # The release of format 2 ended a tick's steps region by region, and not in order of time.
    assert sorted(harbour.play(world, log, 90)) == sorted(sample["then"])


@pytest.mark.parametrize("ticks_before", [0, 57])
@pytest.mark.parametrize("name", ["script", "steps", "paced"])
def test_a_frozen_game_of_format_2_continues_as_it_did(name, ticks_before):
    sample, (world, log) = load(SAMPLE.with_name(f"format-2-{name}.json")), harbour.game(name)
    harbour.play(world, log, ticks_before)
    restore(world, sample["save"])
    assert_continues(world, log, sample)


@pytest.mark.parametrize("name", ["steps", "paced"])
def test_so_it_does_after_it_was_saved_again_in_the_present_format(name):
    sample, (first, _) = load(SAMPLE.with_name(f"format-2-{name}.json")), harbour.game(name)
    restore(first, sample["save"])
    world, log = harbour.game(name)
    restore(world, save(first))
    assert_continues(world, log, sample)


def test_the_frozen_game_of_format_3_continues_as_it_did():
    sample, (world, log) = load(SAMPLE.with_name("format-3.json")), harbour.game("paced")
    restore(world, sample["save"])
    assert harbour.play(world, log, 90) == sample["then"]


def places(data, path=()):
    yield path
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield from places(data[key], (*path, key))


def damaged(whole):
    dice = Random(0)
    wrong = [None, True, -1, 1.5, 10**400, "", "combat", [], {}, {"$": None}, "delete"]
    for *steps, last in list(places(whole))[1:]:
        data = parent = copy.deepcopy(whole)
        for step in steps:
            parent = parent[step]
        parent[last] = dice.choice(wrong)
        if parent[last] == "delete":
            del parent[last]
        yield data


@pytest.mark.slow
def test_damage_to_the_parts_of_format_2_is_refused_or_harmless():
    refused = 0
    for data in damaged(load(SAMPLE_2)):
        world, _ = camp.camp()
        before = save(world)
        try:
            restore(world, data)
        except SaveError:
            refused += 1
            assert save(world) == before
        else:
            try:
                for brain in world:
                    brain.send("found"), brain.send("safe")
                list(camp.play(world, 20))
            except* (AttributeError, TypeError) as group:
                assert all("its call" in str(error.__notes__) for error in group.exceptions)
    assert refused > 150


@pytest.mark.slow
def test_damage_anywhere_gives_a_save_error_and_no_change_or_a_world_that_runs():
    whole, refused = load(SAMPLE)["world"], 0
    del whole["world"]["blackboard"]["boards"][0]["values"][0]["value"]["dice"]
    for data in damaged(whole):
        game = Game()
        before = save(game.world)
        try:
            restore(game.world, data, types=TYPES, spawn=game.cast)
        except SaveError:
            refused += 1
            assert (save(game.world), game.red[TURNS].free) == (before, 1)
        else:
            try:
                game.run(8)
            except* (AttributeError, KeyError) as group:
                # The game's own hooks may miss what was deleted; the engine must not.
                assert all(error.__notes__ for error in group.exceptions)
    assert refused > 200


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(version=4), "format 4, and this release .* Upgrade"),
        (lambda d: d.update(version="1"), "version is '1'"),
        (lambda d: d.pop("format"), "is not a save"),
        (lambda d: d["world"].update(ticks=1.9), "1.9 is not a whole number @ world.ticks"),
        (lambda d: d["world"].update(tiks=1), "'tiks' is unknown. Did you mean 'ticks'"),
        (lambda d: d["world"].pop("ticks"), "missing @ world.ticks"),
        (lambda d: d["world"].update(agents=""), "'' is not a list @ world.agents"),
        (lambda d: d["world"].update(time="0", posted=True), "has 2 problems"),
        (lambda d: d["world"]["agents"][0].update(wait=1), "'wait' or 'speed' is out of range"),
        (lambda d: d["world"]["agents"][0].update(group=3), r"3 is not text @ world.agents\[0\]"),
        (
            lambda d: d["world"]["agents"][0]["brain"]["states"][0].update(awake="false"),
            r"'false' is not true or false @ world.agents\[0\].brain.states\[0\].awake",
        ),
    ],
)
def test_the_records_are_read_strictly(change, message):
    data = load(SAMPLE)["world"]
    change(data)
    with pytest.raises(SaveError, match=message):
        restore(World(), data)


def test_a_save_of_one_kind_does_not_load_as_another():
    with pytest.raises(SaveError, match="holds 'world', where a blackboard's"):
        restore(Blackboard(), save(World()))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "cut short or damaged"),
        (json.dumps(save(World())).encode()[:-9], "cut short or damaged"),
        (b"\x80\x04pickle", "cut short or damaged"),
        (b'{"a": NaN}', "NaN is not JSON"),
        (b'{"a": 1, "a": 2}', "'a' is given twice"),
        (b"[]", "not a save"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"format": "aikit.save", "version": 99}', "format 99"),
    ],
    ids=lambda _: "",
)
def test_a_bad_file_is_an_error_that_names_it(tmp_path, content, message):
    (tmp_path / "slot.json").write_bytes(content)
    with pytest.raises(SaveError, match=f"slot.json: .*{message}"):
        load(tmp_path / "slot.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_loads_after_an_editor_changed_its_encoding(tmp_path, encoding):
    (tmp_path / "slot").write_text('{"name": "巡逻"}', encoding=encoding)
    assert load(tmp_path / "slot") == {"name": "巡逻"}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"slots": {1: "sword"}}, r"slot.json, at \['slots'\]: the key 1 would not come back"),
        ({"a": ({None: 1},)}, r"at \['a'\]\[0\]: the key None"),
        ({"a": {"1": "bow", 1: "sword"}}, "the key 1"),
        ({"name": "\ud83d\ude00"}, r"at \['name'\]: .* would come back as"),
        ({"format": "aikit.save", "version": 99}, "format 99"),
    ],
)
def test_dump_refuses_what_load_would_not_give_back(tmp_path, data, message):
    with pytest.raises(SaveError, match=message):
        dump(data, tmp_path / "slot.json")
    assert list(tmp_path.iterdir()) == []


def test_dump_lets_tuples_through_as_lists(tmp_path):
    dump({"at": (1, (2, Spot(3, 4)))}, tmp_path / "slot.json")
    assert load(tmp_path / "slot.json") == {"at": [1, [2, [3, 4]]]}


@pytest.mark.parametrize("failing", ["fsync", "replace"])
def test_a_dump_that_fails_leaves_the_old_file_and_no_other(tmp_path, monkeypatch, failing):
    def fail(*_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "slot.json"
    dump({"old": 1}, path)
    monkeypatch.setattr(os, failing, fail)
    with pytest.raises(OSError, match="No space"):
        dump({"new": 2}, path)
    for bad in ({"new": float("nan")}, {"new": object()}, World()):
        with pytest.raises(AikitError):
            dump(bad, path)
    assert (load(path), list(tmp_path.iterdir())) == ({"old": 1}, [path])


def test_a_dump_keeps_the_mode_of_the_file_and_writes_through_a_link(tmp_path):
    path = link = tmp_path / "slot.json"
    dump({}, path)
    path.chmod(0o600)
    mode = path.stat().st_mode
    with suppress(OSError):  # Windows may not allow links
        (tmp_path / "latest").symlink_to(path)
        link = tmp_path / "latest"
    dump({"new": 1}, str(link))
    assert (load(path), path.stat().st_mode) == ({"new": 1}, mode)


def test_a_missing_folder_is_reported_by_the_path_that_was_given(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"slot\.json"):
        dump({}, tmp_path / "nowhere" / "slot.json")
