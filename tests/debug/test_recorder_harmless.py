"""A recorder never changes a game or raises into it, and keeps only so much."""

import gc
import gzip
import json
import tracemalloc
import weakref
from dataclasses import dataclass
from itertools import count

import pytest
from attrs import define
from hypothesis import given
from hypothesis import strategies as st

from aikit import Live, Parallel, StateMachine, World, bind, held_for, state, value
from aikit.blackboard import Blackboard, Key, shared
from aikit.debug import Recorder
from aikit.saves import restore, save
from aikit.tasks import choice, option
from aikit.testing import conditions
from tests.debug.test_recorder import climber, lines, run, x
from tests.support import Probe, fail, flag, started

MOOD = Key("mood", int, default=0)
NOTE = Key("note", object)


@define
class Guard:
    mood: int


@dataclass
class Report:
    about: object


class Rumour:
    def __init__(self, about):
        self.about = about

    def __repr__(self):
        return f"Rumour({self.about.mood}, {self.about!r})"


def document(recorder, tmp_path):
    recorder.save(tmp_path / "game.aikit")
    return json.loads(gzip.decompress((tmp_path / "game.aikit").read_bytes()))


def column(data, key, *names):
    (found,) = (each for board in data["boards"] for each in board["keys"] if each["name"] == key)
    return list(zip(*(found[name] for name in names), strict=True))


def by_factory(world, draw):
    return bind(Guard, world.board.child("ana", keys=[Key("mood", int, factory=draw, ttl=1)]))


@pytest.mark.parametrize("context", [by_factory, lambda _, draw: bind(Guard, mood=Live(draw))])
@pytest.mark.parametrize("wrap", [lambda ctx: ctx, lambda ctx: {"by": [ctx]}, Report, Rumour])
def test_printing_a_context_runs_no_factory_and_no_getter(context, wrap):
    def play(is_recorded):
        draws, world = count(), World()
        ctx = context(world, draws.__next__)
        thing = wrap(ctx)

        def raises(ctx, dt):
            raise KeyError(thing)

        m = StateMachine("m", state("A", update=raises), "B")
        m.go("A", to="B", when=value(lambda ctx: thing).eq(0))
        world.spawn("ana", m, ctx)
        recorder = Recorder(world) if is_recorded else None
        world.board[NOTE] = thing
        world.post(thing)
        for _ in range(2):
            with pytest.raises(ExceptionGroup):
                world.tick(1)
        assert not recorder or {"event", "write", "error"} == {x.kind for x in recorder.history()}
        return next(draws)

    assert play(True) == play(False)


def test_a_value_that_is_not_read_says_so():
    brain = StateMachine("m", "A").start(bind(Guard, mood=Live(lambda: 1)))
    with Recorder(brain) as recorder:
        brain.send(Report(brain.ctx))
    assert recorder.history()[0].text == "Report(about=Guard(mood=<not read>)) (nothing took it)"
    assert brain.ctx.mood == 1


def test_a_position_runs_no_factory_but_may_read_a_live_field(tmp_path):
    draws, world, m = count(), World(), StateMachine("m", "A")
    world.spawn("made", m, by_factory(world, draws.__next__))
    world.spawn("live", m, bind(Guard, mood=Live(lambda: 3)))
    world.tick(2)
    before = next(draws)
    with Recorder(world, position=lambda ctx: (ctx.mood, 0)) as recorder:
        world.tick(1)
    assert (next(draws), recorder.history()) == (before + 1, [])
    assert [len(each["path"]["x"]) for each in document(recorder, tmp_path)["agents"]] == [0, 2]


def test_a_board_that_a_context_cannot_give_breaks_nothing():
    class Sprite:
        mood = shared(MOOD)
        board = property(fail)

    world = World()
    with Recorder(world) as recorder:
        world.spawn("ana", StateMachine("m", "A"), Sprite())
        world.tick(1)
    assert recorder.agents == ("ana",)


def test_a_number_too_long_to_print_breaks_nothing(tmp_path):
    world = World()
    world.spawn("ana", climber(), Probe(x=-(10**5000)))
    with Recorder(world) as recorder:
        world.board[MOOD] = 10**5000
        run(world, 2)
    assert "x is <int>" in str(recorder.why_not("ana", "High"))
    assert column(document(recorder, tmp_path), "mood", "values") == [("<int>",)]


TERMS = x > 1, x.eq(None), value(Probe, "flags").ne(set()), value(Probe, "x") < x, flag("a")


@given(
    conditions(*TERMS[:1], *TERMS[2:]), conditions(*TERMS[1:3]), st.integers(0, 2), st.booleans()
)
def test_a_recorded_condition_reads_as_the_same_one_explained(first, second, number, is_set):
    m = StateMachine("m", "A", "B", "C")
    m.go("A", to="B", when=first)
    m.go("A", to="C", when=second)
    brain, ctx = started(m, *["a"] * is_set, x=number)
    with Recorder(brain) as recorder:
        brain.tick(1)
    found = [recorder.why_not(brain, target).verdicts[0].condition for target in "BC"]
    assert found == [first.explain(ctx), None if first.evaluate(ctx) else second.explain(ctx)]


def test_a_comparison_that_raises_is_no_condition_that_failed():
    brain, _ = started(climber(), x=None)
    with Recorder(brain) as recorder, pytest.raises(TypeError):
        brain.tick(1)
    (verdict,) = recorder.why_not(brain, "High").verdicts
    assert (verdict.status, verdict.condition) == ("error", None)


def test_a_term_that_two_levels_sample_shows_each_one_s_sample():
    def bump(ctx, dt):
        ctx.x += 1

    term = held_for(x > 9, 1)
    inner = StateMachine("inner", "A", "B", global_state=state("bump", update=bump))
    inner.go("A", to="B", when=term)
    m = StateMachine("m", inner, "C")
    m.go(inner, to="C", when=term)
    brain, _ = started(m)
    with Recorder(brain) as recorder:
        brain.tick(1)
    seen = [recorder.why_not(brain, each).verdicts[0].condition.children[0].text for each in "CB"]
    assert seen == ["x > 9 (x is 0)", "x > 9 (x is 1)"]


def test_agents_that_call_each_other_keep_their_own_readings_in_any_group():
    world = World()

    def poke(ctx, dt):
        world[str((ctx.x + 130) % 300)].send("poke")

    left = StateMachine("left", state("A", update=poke), "B")
    left.go("A", to="B", when=x < 0)
    right = StateMachine("right", "C", "D")
    right.go("C", to="D", on="poke", when=x > 999)
    m = Parallel("m", left, right)
    for number in range(300):
        world.spawn(str(number), m, Probe(x=number))
    with Recorder(world) as recorder:
        run(world, 2)
    for number in range(0, 300, 7):
        for target in "BD":
            (verdict,) = recorder.why_not(str(number), target, tick=1).verdicts
            assert verdict.condition.text.endswith(f"(x is {number})")


def cook():
    m = StateMachine("m", "cook", "away", "serve", "idle")
    m.go("cook", to="serve", on="ready")
    m.push("cook", to="away", on="call")
    m.pop("away", when=x > 0)
    m.go("idle", to="cook")
    return m


def test_why_not_tells_of_an_event_that_a_suspended_state_missed():
    brain, ctx = started(cook())
    recorder = Recorder(brain)
    brain.send("call")
    brain.tick(1)
    brain.send("ready")
    brain.tick(1)
    ctx.x = 1
    run(brain, 2)
    brain.send("ready")
    earlier = "; it missed 'ready' at tick 1, while suspended"
    assert [recorder.why_not(brain, "serve", tick=n).verdicts[0].reason for n in (1, 2, 3, 4)] == [
        "it misses 'ready', because cook is suspended under away",
        f"cook is suspended under away{earlier}",
        f"it is waiting for the event 'ready'{earlier}",
        "it fires",
    ]
    assert lines(recorder)[2] == "tick 1, m, event: 'ready' (nothing took it)"


@pytest.mark.parametrize(
    ("at", "status", "reason"),
    [
        ("cook", "suspended", "cook is suspended under away"),
        ("idle", "inactive", "cook is not active"),
    ],
)
def test_an_event_is_missed_though_the_state_wakes_in_that_very_tick(at, status, reason):
    world = World()
    brain = world.spawn("ana", cook(), Probe(x=1))
    brain.go(at)
    brain.send("call")
    recorder = Recorder(world)
    world.post("ready")
    run(world, 2)
    (verdict,) = recorder.why_not("ana", "serve", tick=1).verdicts
    assert (verdict.status, verdict.reason) == (status, f"it misses 'ready', because {reason}")
    assert ("missed" in str(recorder.why_not("ana", "serve"))) == (status == "suspended")


def test_only_an_event_that_nothing_took_is_marked():
    m = StateMachine("m", state("A", handle=lambda ctx, event: event == "mine"), "B")
    m.go("A", to="B", on="picky", when=x > 5)
    brain, _ = started(m)
    with Recorder(brain) as recorder:
        taken = [brain.send(event) for event in ("mine", "picky", "other", "mine")]
    assert [not each.text.endswith("(nothing took it)") for each in recorder.history()] == taken


@pytest.mark.parametrize("window", [10, 3600])
def test_the_own_trees_of_agents_that_have_gone_are_let_go(window):
    m, world, boards = StateMachine("m", "A"), World(), []
    with Recorder(world, window=window) as recorder:
        for number in range(300):
            board = Blackboard(keys=[MOOD, NOTE])
            board[NOTE] = [board]
            boards.append(weakref.ref(board))
            brain = world.spawn("ana", m, bind(Guard, board))
            if number % 2:
                brain.stop()
            world.tick(1)
            world.despawn("ana")
        gc.collect()
        assert sum(ref() is not None for ref in boards) <= min(window, 64) + 3
        assert len(recorder._capture.boards.keys) <= 2 * window + 3


def test_a_brain_that_had_stopped_is_let_go_when_it_is_despawned():
    world = World()
    brain = weakref.ref(world.spawn("ana", climber(), Probe()))
    with Recorder(world):
        world["ana"].stop()
        run(world, 3)
        world.despawn("ana")
        run(world, 2)
        gc.collect()
        assert brain() is None


@pytest.mark.parametrize("act", ["send", "go", "tick", "write", "spawn"])
def test_the_window_moves_on_without_ticks(act):
    world = World()
    brain = world.spawn("ana", climber(), Probe())
    acts = {
        "send": lambda n: brain.send(n),
        "go": lambda n: brain.go("High" if n % 2 else "Low"),
        "tick": lambda n: brain.tick(1),
        "write": lambda n: world.board.__setitem__(MOOD, n),
        "spawn": lambda n: (world.spawn(str(n), brain_machine, None), world.despawn(str(n))),
    }
    brain_machine = StateMachine("m", "A")
    with Recorder(brain if act in ("send", "go") else world, window=3) as recorder:
        for number in range(3000):
            acts[act](number)
    frames = list(recorder._capture.window)
    assert (len(frames), recorder.ticks) == (3, (0,))
    assert frames[-1].number < 200 and len(recorder.history()) < 1000
    assert act != "send" or recorder.history()[-1].text.startswith("2999")


def test_a_tick_with_very_many_events_is_still_one_tick():
    brain, _ = started(climber())
    recorder = Recorder(brain, window=5)
    for _ in range(9):
        brain.tick(1)
        for number in range(250):
            brain.send(number)
    assert (recorder.ticks, len(recorder.history())) == ((5, 6, 7, 8, 9), 5 * 250)
    assert recorder.why_not(brain, "High", tick=5).verdicts[0].status == "false"


@pytest.mark.slow
@pytest.mark.parametrize("heavy", ["readings", "writes", "events", "points", "spawns", "scores"])
def test_the_window_has_a_limit_in_bytes(heavy):
    world, m, limit = World(), climber(999), 200_000
    for number in range(20):
        world.spawn(str(number), m, Probe(x=0.5))
    if heavy == "scores":
        world.spawn("fickle", choice("c", option("A", lambda ctx: world.ticks), every=0), None)
    position = (lambda ctx: (1, 2)) if heavy == "points" else None
    with Recorder(world, max_bytes=limit, position=position) as recorder:
        world.tick(1)
        tracemalloc.start()
        for tick in range(500):
            if heavy == "writes":
                world.board[NOTE] = [tick] * 99
            elif heavy == "events":
                world.post(f"noise {tick}")
            elif heavy == "spawns":
                world.despawn(f"extra {tick - 1}")
                world.spawn(f"extra {tick}", m, Probe())
            world.tick(1)
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert limit / 2 < held < limit * 1.3
    assert 10 < len(recorder.ticks) < 300 and recorder.ticks[-1] == 501
    assert "(x is 0.5)" in str(recorder.why_not("7", "High", tick=recorder.ticks[0]))


def test_with_too_few_bytes_for_one_tick_the_newest_is_still_kept():
    brain, _ = started(climber())
    recorder = Recorder(brain, max_bytes=1)
    run(brain, 3)
    assert (recorder.ticks, recorder.why_not(brain, "High").verdicts[0].status) == ((3,), "false")


@pytest.mark.slow
def test_a_full_window_gives_the_garbage_collector_little_to_visit():
    world, m = World(), StateMachine("m", "A", "B")
    m.go("A", to="B", when=x > 0)
    m.go("B", to="A", when=x > 0)
    for number in range(200):
        world.spawn(str(number), m, Probe(x=1.5))
    with Recorder(world):
        run(world, 3)
        gc.collect()
        objects, references = len(gc.get_objects()), len(gc.get_referents(*gc.get_objects()))
        run(world, 100)
        gc.collect()
        assert len(gc.get_objects()) - objects < 10 * 100
        # Every agent has changed state in every tick.
        assert len(gc.get_referents(*gc.get_objects())) - references < 200 * 100 / 4


def test_busy_frames_read_the_same_once_they_are_shelved(tmp_path, monkeypatch):
    def recorded():
        world, m = World(), StateMachine("m", "A", "B")
        m.go("A", to="B", when=x > 0)
        m.go("B", to="A", on="back")
        with Recorder(world, window=70) as recorder:
            for tick in range(200):
                world.despawn(str(tick - 20))
                world.spawn(str(tick), m, Probe(x=tick % 7))
                world.post("back" if tick % 3 else f"noise {tick}")
                world.tick(1)
        kinds = {type(frame.notes).__name__ for frame in recorder._capture.window}
        return kinds, (recorder.history(), document(recorder, tmp_path))

    kinds, shelved = recorded()
    assert "Shelved" in kinds
    monkeypatch.setattr("aikit.debug.record.window._WORTH_SHELVING", 10**9)
    assert recorded() == ({"list"}, shelved)


def test_an_object_that_changes_in_place_is_read_at_the_end_of_each_tick(tmp_path):
    world, loot = World(), []
    world.board[NOTE] = loot
    with Recorder(world) as recorder:
        for tick in range(1, 5):
            world.tick(1)
            loot += [tick] * (tick % 2 == 0)
    data = document(recorder, tmp_path)
    assert column(data, "note", "frames", "kinds", "values") == [
        (0, "found", "[]"),
        (2, "changed", "[2]"),
        (4, "changed", "[2, 4]"),
    ]
    assert (data["unread"], recorder.history()) == ([], [])


def test_of_very_many_objects_a_few_are_read_in_each_tick_and_the_file_says_which(tmp_path):
    printed = []

    class Body:
        def __repr__(self):
            printed.append(self)
            return "Body"

    world = World()
    for number in range(600):
        world.board[Key(str(number), Body)] = Body()
    recorder = Recorder(world)
    printed.clear()
    run(world, 12)
    assert 600 == len(set(printed)) <= len(printed) < 12 * 70
    data = document(recorder, tmp_path)
    assert data["unread"] == list(range(1, 13))
    assert column(data, "300", "frames", "kinds") == [(0, "found"), (5, "read")]


def test_a_board_that_is_restored_or_closed_is_known_at_once(tmp_path):
    world = World()
    board = world.board.child("red", keys=[MOOD])
    board[MOOD] = 1
    checkpoint, recorder = save(board), Recorder(world)
    for act in (
        lambda: board.__setitem__(MOOD, 2),
        lambda: restore(board, checkpoint),
        board.close,
    ):
        world.tick(1)
        act()
    assert column(document(recorder, tmp_path), "mood", "frames", "values") == [
        *((0, 1), (1, 2), (2, 1), (3, None))
    ]


@pytest.mark.parametrize("by_moving", [True, False])
def test_an_agent_has_the_boards_of_the_squad_that_it_was_in(tmp_path, by_moving):
    class Sprite:
        mood = shared(MOOD)

    world, ctx = World(), Sprite()
    red, blue = (world.board.child(name, keys=[MOOD]) for name in ("red", "blue"))
    ctx.board = red.child("ana")
    world.spawn("ana", StateMachine("m", "A"), ctx)
    with Recorder(world) as recorder:
        run(world, 2)
        if by_moving:
            ctx.board.move(to=blue)
        else:
            ctx.board = blue.child("ana")
        run(world, 2)
    data = document(recorder, tmp_path)
    assert [
        (each["frame"], data["boards"][each["bound"][1]]["path"])
        for each in data["agents"][0]["bindings"]
    ] == [(0, "root/red"), (3, "root/blue")]
