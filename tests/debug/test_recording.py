import gzip
import json
import os
import tracemalloc
from itertools import accumulate
from pathlib import Path

import pytest

from aikit import DefinitionError, StateMachine, World, value
from aikit.blackboard import Key
from aikit.debug import Recorder, Recording
from aikit.debug.replay import recording
from aikit.saves import restore, save
from tests.debug.scenario import play, raid
from tests.support import Probe

# Written by the first release from `play`. It must never be written again.
SAMPLE = Path(__file__).with_name("version1.aikit")


def parsed(path):
    return json.loads(gzip.decompress(path.read_bytes()))


@pytest.fixture
def saved(tmp_path):
    def write(recorder):
        recorder.save(tmp_path / "game.aikit")
        Recording.load(tmp_path / "game.aikit")
        return parsed(tmp_path / "game.aikit")

    return write


def activity_at(data, agent, frame):
    """Read an activity as docs/reference/recording-format.md says to."""
    values = iter(agent["values"])
    for start, number in zip(agent["frames"], agent["scenes"], strict=True):
        if start <= frame:
            scene = data["scenes"][number]
            own = [next(values) for _ in range(scene["values"])]
    return scene, own


def test_a_recording_of_version_1_still_opens(tmp_path):
    old = Recording.load(SAMPLE)
    assert (old.agents, old.ticks) == (("ana", "bo"), tuple(range(13)))
    old.write_replay(tmp_path / "old.html")
    assert "<title>old</title>" in (tmp_path / "old.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("version", [2, 3])
def test_a_recording_of_a_later_version_still_opens(version):
    """Each was written from `raid`, and must never be written again. The page's tests read them."""
    recording = Recording.load(SAMPLE.with_name(f"version{version}.aikit"))
    assert (recording.agents, recording.ticks) == (("ana", "bo"), (*range(9), 2))


def test_the_file_holds_the_verdicts_that_the_recorder_gives(saved):
    recorder = play()
    data = saved(recorder)
    for agent in data["agents"]:
        for tick in range(2, 5):
            scene, values = activity_at(data, agent, tick)
            verdicts = [data["verdicts"][number] for number in scene["answers"]]
            (found,) = (each for each in verdicts if "combat/Attack" in each["leads"])
            (wanted,) = recorder.why_not(agent["name"], "Attack", tick=tick).verdicts
            assert found["reason"].format(*values) == wanted.reason
            assert found["terms"][0]["text"].format(*values) == wanted.condition.text


def test_paths_are_steps_with_gaps(saved):
    data = saved(play())
    steps = data["agents"][1]["path"]["x"]
    assert [round(x * data["unit"], 3) for x in accumulate(steps)] == [
        *(6, 6, 6, 4.75, 3.5, 2.25, 1, 0.5, 0.5)
    ]
    assert data["markers"][0]["path"]["x"][2:5] == [0, None, 0]


def test_a_value_written_before_the_window_keeps_its_age_and_its_writer(saved):
    key, world = Key("orders", str), World()
    recorder = Recorder(world, window=5)
    for tick in range(300):
        if tick in (2, 3):
            world.board[key] = f"hold {tick}"
        world.tick(1)
    assert saved(recorder)["boards"][0]["keys"] == [
        {
            "name": "orders",
            "frames": [3],
            "orders": [0],
            "kinds": ["write"],
            "mutable": [False],
            "times": [3],
            "values": ["'hold 3'"],
            "writers": ["the game, through root"],
            "confidences": [],
            "lasts": [],
        }
    ]


def test_an_agent_that_left_before_the_window_is_left_out(saved):
    assert [agent["name"] for agent in saved(play(window=4))["agents"]] == ["ana"]


def test_a_restore_sets_the_ticks_back_and_both_runs_are_kept(saved):
    m = StateMachine("m", "Low", "High")
    m.go("Low", to="High", when=value(Probe, "x") > 9)
    key, world = Key("score", int), World()
    brain = world.spawn("ana", m, Probe())
    recorder = Recorder(world)
    world.board[key] = 1
    world.tick(1)
    checkpoint = save(world)
    world.board[key] = 2
    for brain.ctx.x in (2, 3):
        world.tick(1)
    restore(world, checkpoint)
    brain.ctx.x = 7
    world.tick(1)

    assert recorder.ticks == (0, 1, 2, 3, 2)
    assert "(x is 7)" in str(recorder.why_not("ana", "High", tick=2))
    assert "(x is 3)" in str(recorder.why_not("ana", "High", tick=3))
    (score,) = saved(recorder)["boards"][0]["keys"]
    assert (score["frames"], score["values"], score["times"]) == ([0, 1, 4], [1, 2, 1], [0, 1, 0])


def test_numbers_that_json_lacks_are_kept_as_text(saved):
    m = StateMachine("m", "A", "B")
    m.go("A", to="B", when=value(Probe, "x").eq(0))
    brain = m.start(Probe())
    recorder = Recorder(brain)
    for brain.ctx.x in (float("nan"), float("inf"), 2**64, 0.1 + 0.2):
        brain.tick(1)
    assert saved(recorder)["agents"][0]["values"] == ["nan", "inf", str(2**64), 0.1 + 0.2]


@pytest.mark.parametrize(
    "edit",
    [
        lambda data: data.update(first=5),
        lambda data: data["agents"][0]["lane"]["stacks"].append(0),
        lambda data: data["agents"][0]["lane"]["marks"].update(error=[99]),
        lambda data: data["agents"][0]["bindings"][0]["wrote"].append(9),
        lambda data: data["agents"][0]["orders"].pop(),
        lambda data: data["boards"][0]["keys"][0]["mutable"].pop(),
        lambda data: data["verdicts"][0].update(held=1),
        lambda data: data["agents"][0]["tasks"]["values"].pop(),
        lambda data: data["standings"].pop(),
        lambda data: data["findings"].pop(),
        lambda data: data["scenes"][0]["answers"].append(9999),
        lambda data: data["boards"][0]["keys"][0]["confidences"].append(1),
    ],
)
def test_damage_to_what_later_versions_added_is_refused(tmp_path, saved, edit):
    data = saved(raid())
    edit(data)
    (tmp_path / "file").write_bytes(gzip.compress(json.dumps(data).encode()))
    with pytest.raises(DefinitionError, match="damaged"):
        Recording.load(tmp_path / "file")


def test_the_lanes_of_version_1_are_those_that_the_same_game_gives_today(saved):
    def lanes(data):
        return [
            {**agent["lane"], "stacks": [data["stacks"][n] for n in agent["lane"]["stacks"]]}
            for agent in data["agents"]
        ]

    assert lanes(Recording.load(SAMPLE)._document) == lanes(saved(play()))


def test_frames_keep_their_numbers_as_the_window_moves(saved):
    data = saved(play(window=4))
    assert (data["first"], data["ticks"], data["agents"][0]["frames"][0]) == (9, [9, 10, 11, 12], 9)


def test_a_file_cut_short_anywhere_is_refused(tmp_path):
    whole, file = SAMPLE.read_bytes(), tmp_path / "cut.aikit"
    for size in (*range(2, len(whole), 50), len(whole) - 1):
        file.write_bytes(whole[:size])
        with pytest.raises(DefinitionError, match=r"cut\.aikit: the recording is cut short"):
            Recording.load(file)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not an aikit recording"),
        (b"<html>", "not an aikit recording"),
        (gzip.compress(b"[]"), "not an aikit recording"),
        (gzip.compress(b"{"), "damaged"),
        (gzip.compress(b'{"a":' + b"[" * 100_000), "damaged"),
        (gzip.compress(b" " * 2_000_000) * 1000, "not an aikit recording"),
        (b"\x1f\x8b" + bytes(40), "damaged"),
    ],
    ids=["empty", "a page", "other JSON", "broken JSON", "deep JSON", "huge", "broken gzip"],
)
def test_what_is_no_recording_is_refused(tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(DefinitionError, match=message):
        Recording.load(tmp_path / "file")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda data: data.update(version=4), "format version 4, .* reads 3. Upgrade"),
        (lambda data: data.update(version="1"), "its version is '1'"),
        (lambda data: data.pop("scenes"), r"missing @ \$.scenes"),
        (lambda data: data["agents"][0].update(name=5), r"\$.agents\[0\].name"),
        (lambda data: data["agents"][1]["scenes"].append(999), "'bo' refers to an entry"),
        (lambda data: data["agents"][1]["values"].pop(), "'bo' do not line up"),
        (lambda data: data["times"].pop(), "ticks and times"),
    ],
)
@pytest.mark.parametrize("is_old", [True, False])
def test_a_newer_or_damaged_recording_is_refused_with_the_place(
    tmp_path, saved, edit, message, is_old
):
    data = parsed(SAMPLE) if is_old else saved(play())
    edit(data)
    (tmp_path / "file").write_bytes(gzip.compress(json.dumps(data).encode()))
    with pytest.raises(DefinitionError, match=message):
        Recording.load(tmp_path / "file")


@pytest.mark.slow
def test_a_file_that_unpacks_past_the_limit_is_refused_in_little_memory(tmp_path):
    (tmp_path / "file").write_bytes(gzip.compress(b"{" + b" " * 5_000_000) * 200)
    tracemalloc.start()
    try:
        with pytest.raises(DefinitionError, match=r"unpacks to over 500 MB\. .*max_bytes"):
            Recording.load(tmp_path / "file")
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_save_and_load_have_the_same_limit_to_the_byte(tmp_path, monkeypatch):
    recorder, path = play(), tmp_path / "game.aikit"
    recorder.save(path)
    size = len(gzip.decompress(path.read_bytes()))
    monkeypatch.setattr(recording, "MAX_BYTES", size)
    recorder.save(path)
    assert Recording.load(path, max_bytes=size).ticks == recorder.ticks
    with pytest.raises(DefinitionError, match="unpacks to over"):
        Recording.load(path, max_bytes=size - 1)

    monkeypatch.setattr(recording, "MAX_BYTES", size - 1)
    path.write_text("old")
    with pytest.raises(DefinitionError, match=r"13 ticks of 2 agents .* smaller window"):
        recorder.save(path)
    assert path.read_text() == "old"


@pytest.mark.parametrize("limit", [0, None, "1", True, float("nan")])
def test_a_limit_that_is_no_size_is_refused(limit):
    with pytest.raises(DefinitionError, match="Give a number above 0"):
        Recording.load(SAMPLE, max_bytes=limit)


@pytest.mark.parametrize("write", [Recorder.save, Recorder.write_replay])
def test_a_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch, write):
    def disk_is_full(_):
        raise OSError("no space left")

    (tmp_path / "file").write_text("old")
    monkeypatch.setattr(os, "fsync", disk_is_full)
    with pytest.raises(OSError, match="no space"):
        write(play(), tmp_path / "file")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("file", "old")]
