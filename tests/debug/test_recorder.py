import copy
import gc
import weakref

import pytest

from aikit import (
    AikitError,
    DefinitionError,
    Go,
    MissingError,
    Parallel,
    StateMachine,
    World,
    state,
    value,
)
from aikit.blackboard import Blackboard, Key
from aikit.debug import Recorder
from aikit.engine.tooling import Tuning, make_reloadable, reload
from aikit.files import Catalog, Watcher
from aikit.saves import restore, save
from aikit.tasks import choice, option, wait
from tests.support import Probe, fail, flag, started

x = value(Probe, "x")
ALARM = Key("alarm", int, ttl=2)


def climber(limit=2):
    m = StateMachine("m", "Low", "High")
    m.go("Low", to="High", when=x > limit)
    m.go("High", to="Low", on="drop")
    return m


def lines(recorder, *agent):
    return [str(each) for each in recorder.history(*agent)]


def run(subject, ticks):
    for _ in range(ticks):
        subject.tick(1)


def test_a_past_tick_is_explained_with_the_values_that_it_saw():
    brain, ctx = started(climber())
    recorder = Recorder(brain)
    for ctx.x in (1, 2, 3, 4):
        brain.tick(1)
    assert str(recorder.why_not(brain, "High", tick=2)).splitlines() == [
        "At tick 2, m was in Low, not High.",
        "  go Low -> High: its condition does not hold",
        "    [no]  x > 2 (x is 2)",
    ]
    assert recorder.why_not("m", "High", tick=3).summary == "At tick 3, m entered High."
    assert recorder.why_not("m", "High").summary == "At tick 4, m was in High already."


def test_a_mutable_value_is_kept_as_it_was_and_a_broken_repr_breaks_nothing():
    class Broken:
        __repr__ = fail

    m = StateMachine("m", "A", "B")
    m.go("A", to="B", when=x.eq(0))
    brain, ctx = started(m, x=[1])
    recorder = Recorder(brain)
    brain.tick(1)
    ctx.x.append(2)
    ctx.x = Broken()
    brain.tick(1)
    seen = [recorder.why_not(brain, "B", tick=n).verdicts[0].condition.text for n in (1, 2)]
    assert seen == ["x == 0 (x is [1])", "x == 0 (x is <Broken>)"]


def test_events_and_calls_between_ticks_belong_to_the_tick_before():
    world = World()
    brain = world.spawn("ana", climber(), Probe())
    recorder = Recorder(world)
    world.tick(1)
    brain.go("High")
    world.post("drop")
    world.tick(1)
    assert lines(recorder) == [
        "tick 1, ana, change: go Low -> High (brain.go())",
        "tick 2, ana, event: 'drop'",
        "tick 2, ana, change: go High -> Low (on 'drop')",
    ]
    assert recorder.why_not("ana", "High", tick=1).verdicts[0].rule == "brain.go() -> High"


def test_an_event_rule_says_who_took_its_event_or_turned_it_down():
    inner = StateMachine("inner", state("A", handle=lambda ctx, event: event == "own"), "B")
    inner.go("A", to="B", on="both")
    m = StateMachine("m", inner, "C")
    m.go(inner, to="C", on=["own", "both", "picky"], where=lambda ctx, event: event != "picky")
    brain, _ = started(m)
    recorder, reasons = Recorder(brain), []
    for event in ("own", "picky", "other", "both"):
        brain.tick(1)
        brain.send(event)
        reasons.append(recorder.why_not(brain, "C").verdicts[0].reason)
    assert reasons == [
        "a state's handle takes 'own' first",
        "its `where` turned the event down",
        "it is waiting for the event 'own' or 'both' or 'picky'",
        "`go inner/A -> inner/B on 'both'` takes 'both' first",
    ]


def test_a_refused_command_is_reported():
    m = StateMachine("m", state("A", update=lambda *_: Go("B"), can_exit=lambda _: False), "B")
    brain, _ = started(m)
    recorder = Recorder(brain)
    brain.tick(1)
    (verdict,) = recorder.why_not(brain, "B").verdicts
    assert str(verdict) == "A returned Go -> B: can_exit of A refuses"


def test_an_agent_that_sits_a_tick_out_says_so():
    world = World()
    world.spawn("ana", climber(), Probe(), every=3)
    recorder = Recorder(world)
    run(world, 4)
    statuses = [recorder.why_not("ana", "High", tick=n).verdicts[0].status for n in (1, 2, 3, 4)]
    assert statuses == ["false", "unticked", "unticked", "false"]


def test_agents_come_and_go():
    world = World()
    recorder = Recorder(world)
    world.tick(1)
    world.spawn("ana", climber(), Probe(x=5))
    world.tick(1)
    world.despawn("ana")
    run(world, 2)
    world.spawn("ana", climber(), Probe())
    assert lines(recorder, "ana") == [
        "tick 1, ana, life: spawned in Low",
        "tick 2, ana, change: go Low -> High (x > 2)",
        "tick 2, ana, life: stopped",
        "tick 4, ana, life: spawned in Low",
    ]
    assert recorder.why_not("ana", "High", tick=3).summary == "At tick 3, ana was stopped."
    with pytest.raises(MissingError, match="'ana' was not in the world at tick 0"):
        recorder.why_not("ana", "High", tick=0)


def test_an_agent_may_replace_itself_from_its_own_hook():
    world = World()

    def respawn(ctx, dt):
        world.despawn("ana")
        world.spawn("ana", climber(), Probe(x=5))

    world.spawn("ana", StateMachine("old", state("A", update=respawn)), Probe())
    recorder = Recorder(world)
    run(world, 2)
    assert recorder.why_not("ana", "High").enters


def test_a_write_names_the_agent_that_made_it_even_through_a_shared_board():
    world = World()
    board = world.board.child("red", keys=[ALARM])

    def shout(ctx, dt):
        if world.ticks == 1:
            world["bo"].send("hear")
            board[ALARM] = 2

    def hear(ctx, event):
        board[ALARM] = 1

    world.spawn("ana", StateMachine("m", state("A", update=shout)), Probe())
    world.spawn("bo", StateMachine("m", state("A", handle=hear)), Probe())
    recorder = Recorder(world)
    run(world, 3)
    board[ALARM] = 3
    del board[ALARM]
    assert [line for line in lines(recorder) if "write" in line] == [
        "tick 1, bo, write: alarm on root/red = 1, by bo",
        "tick 1, ana, write: alarm on root/red = 2, by ana",
        "tick 3, write: alarm on root/red expired",
        "tick 3, write: alarm on root/red = 3, by the game, through root/red",
        "tick 3, write: alarm on root/red deleted by the game, through root/red",
    ]


def test_a_lone_brain_s_board_is_followed():
    board = Blackboard()
    m = StateMachine("m", "A", state("B", enter=lambda ctx: ctx.__setitem__(ALARM, 7)))
    brain = m.start(board)
    recorder = Recorder(brain)
    brain.go("B")
    assert lines(recorder)[-1] == "tick 0, m, write: alarm on root = 7, by m"


def test_an_exception_is_recorded_and_still_raised():
    world = World()
    world.spawn("ana", StateMachine("m", state("A", update=fail)), Probe())
    recorder = Recorder(world)
    with pytest.raises(ExceptionGroup):
        world.tick(1)
    assert lines(recorder) == ["tick 1, ana, error: KeyError: 'boom' (raised in A, hook update)"]


def test_a_brain_that_moves_to_another_chart_stays_recorded():
    make_reloadable(machine := climber(limit=9))
    brain, ctx = started(machine, x=5)
    recorder = Recorder(brain)
    brain.tick(1)
    reload(
        machine,
        climber(limit=7),
        Tuning(lambda old, new: True, lambda live, old, new: (live, False)),
    )
    brain.tick(1)
    seen = recorder.why_not(brain, "High").verdicts[0].condition.text
    assert (seen, ctx.x) == ("x > 7 (x is 5)", 5)
    assert lines(recorder) == ["tick 1, m, life: reloaded in Low"]


@pytest.mark.parametrize("window", [1, 2, 50, 300])
def test_the_window_is_exact_and_older_ticks_are_refused(window):
    brain, ctx = started(climber(limit=9999))
    recorder = Recorder(brain, window=window)
    for ctx.x in range(1, 701):
        brain.tick(1)
    first = 701 - window
    assert recorder.ticks == tuple(range(first, 701))
    assert f"(x is {first})" in str(recorder.why_not(brain, "High", tick=first))
    with pytest.raises(MissingError, match=f"no tick {first - 1}. It holds {first} to 700"):
        recorder.why_not(brain, "High", tick=first - 1)


def test_what_has_left_the_window_is_let_go():
    world, m = World(), climber()
    recorder, gone = Recorder(world, window=10), []
    for number in range(500):
        name = f"agent {number}"
        board = world.board.child(name, keys=[ALARM])
        board[ALARM] = number
        gone += [weakref.ref(world.spawn(name, m, Probe())), weakref.ref(board)]
        world.tick(0)
        world.despawn(name)
        board.close()
    gc.collect()
    assert sum(ref() is not None for ref in gone) <= 2 * 11
    assert len(recorder.agents) <= 21
    assert len(recorder._capture.boards.keys) <= 11


def test_closing_returns_to_the_plain_code_and_keeps_the_record():
    world = World()
    brain = world.spawn("ana", climber(), Probe(x=5))
    with Recorder(world) as recorder:
        world.tick(1)
    world.tick(1)
    world.board[ALARM] = 1
    recorder.close()
    assert (brain._audience, brain._config.runtime.traced) == (None, False)
    assert (world._followers, world.board._tree.taps) == ((), {})
    assert lines(recorder) == ["tick 1, ana, change: go Low -> High (x > 2)"]


def test_it_may_be_closed_from_a_hook():
    left, right = StateMachine("left", "A", "B"), StateMachine("right", "C", "D")
    left.go("A", to="B")
    right.go("C", to="D", when=x < 1)
    brain, _ = started(Parallel("m", left, right))
    recorder = Recorder(brain)
    brain.observe(lambda change: recorder.close())
    run(brain, 2)
    assert brain.active == ("left/B", "right/D")
    assert (brain._audience.subscribers, brain._config.runtime.traced) == ((), False)


def test_a_second_recorder_is_refused_until_the_first_is_closed():
    world = World()
    brain = world.spawn("ana", climber(), Probe())
    for first, second in ((world, world), (world, brain), (brain, world), (brain, brain)):
        with Recorder(first), pytest.raises(AikitError, match="has a Recorder already"):
            Recorder(second)


def test_it_cannot_start_inside_a_hook():
    brain, _ = started(climber(), x=5)
    brain.observe(lambda change: Recorder(brain))
    with pytest.raises(AikitError, match="Start it between ticks"):
        brain.tick(1)


def test_a_copy_is_not_recorded():
    world = World()
    world.spawn("ana", climber(), Probe(x=5))
    recorder = Recorder(world)
    twin = copy.deepcopy(world)
    twin.tick(1)
    assert (twin["ana"].active, recorder.history()) == (("High",), [])


def test_flickers_are_found_and_calm_changes_are_not():
    m = StateMachine("m", "Chase", "Attack")
    m.go("Chase", to="Attack", when=x < 2)
    m.go("Attack", to="Chase", when=x > 1)
    world = World()
    shaky, calm = world.spawn("shaky", m, Probe(x=5)), world.spawn("calm", m, Probe(x=5))
    recorder = Recorder(world)
    for tick in range(1, 201):
        shaky.ctx.x = 1.5 if 11 <= tick <= 20 else 5
        calm.ctx.x = 0 if tick // 20 % 2 else 5
        world.tick(1)
    assert [str(each) for each in recorder.flickers()] == [
        "shaky flickers between Chase and Attack: 10 changes in ticks 11 to 20 (x < 2; x > 1)"
    ]
    assert [each.agent for each in recorder.flickers(within=100)] == ["shaky", "calm"]
    assert recorder.flickers(repeats=6) == []


def test_a_flicker_in_one_region_leaves_the_other_out():
    left = StateMachine("left", "A", "B", "C")
    for source, target in ("AB", "BC", "CA"):
        left.go(source, to=target)
    right = StateMachine("right", "D", "E")
    right.go("D", to="E", when=flag("a"))
    brain, ctx = started(Parallel("m", left, right))
    recorder = Recorder(brain)
    run(brain, 4)
    ctx.flags.add("a")
    run(brain, 5)
    (flicker,) = recorder.flickers()
    assert (flicker.states, flicker.changes) == (("left/A", "left/B", "left/C"), 9)


def test_a_position_that_raises_later_is_noted_and_the_game_goes_on():
    brain, ctx = started(climber())
    recorder = Recorder(brain, position=lambda ctx: (1 / (1 - ctx.x), 0))
    ctx.x = 1
    run(brain, 2)
    assert lines(recorder) == ["tick 1, error: position: ZeroDivisionError: division by zero"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 0}, "window is 0"),
        ({"max_bytes": 0}, "max_bytes is 0"),
        ({"max_bytes": "1 GB"}, "max_bytes is '1 GB'"),
        ({"window": 2.5}, "window is 2.5"),
        ({"position": "body.at"}, "position is 'body.at'. Give a function"),
        ({"position": lambda ctx: 3}, "'m' is at 3. Give two finite numbers"),
        ({"markers": lambda: {"player": (1, 2, 3)}}, "'player' is at"),
        ({"walls": [(1, 2)]}, r"a wall is \(1, 2\)"),
    ],
)
def test_wrong_options_are_refused_and_leave_the_brain_alone(options, message):
    brain, _ = started(climber())
    with pytest.raises(DefinitionError, match=message):
        Recorder(brain, **options)
    assert brain._audience is None


def test_an_unknown_agent_gets_a_suggestion():
    world = World()
    world.spawn("guard3", climber(), Probe())
    with pytest.raises(MissingError, match="Did you mean 'guard3'"):
        Recorder(world).why_not("gaurd3", "High")


def test_the_tick_before_a_reload_is_explained_by_the_machine_that_ran_it(tmp_path):
    path = tmp_path / "m.toml"
    path.write_text('states = ["a", "b"]\nrules = [{ from = "a", go = "b", when = "x > 5" }]')
    watcher = Watcher(path, Catalog(Probe, "a", "b"))
    brain, _ = started(watcher.machine, x=3)
    recorder = Recorder(brain)
    brain.tick(1)
    path.write_text('states = ["a"]')
    assert watcher.reload()
    assert "x > 5 (x is 3)" in str(recorder.why_not(brain, "b", tick=1))


def test_no_report_mixes_a_tick_with_the_restore_that_followed_it():
    m = StateMachine("m", "Cook", "Away", "Serve")
    m.go("Cook", to="Serve", on="ready")
    world = World()
    brain, recorder = world.spawn("ana", m, None), Recorder(world)
    world.tick(1)
    checkpoint = save(world)
    brain.push("Away")
    world.tick(1)
    brain.send("ready")
    world.tick(1)
    restore(world, checkpoint)
    assert recorder.why_not(brain, "Serve").summary == "At tick 1, ana was in Cook, not Serve."
    assert "it missed 'ready' at tick 2" in str(recorder.why_not(brain, "Serve", tick=3))
    assert recorder.why_not(brain, "Away", tick=1).enters
    world.tick(1)
    assert "missed" not in str(recorder.why_not(brain, "Serve"))
    assert lines(recorder)[-1] == "tick 1, ana, life: restored in Cook"


def test_a_restore_of_a_lone_brain_has_its_own_time_and_forgets_the_abandoned_scores():
    brain = choice("c", option(wait(9, name="a"), 2), "b").start(None)
    recorder = Recorder(brain)
    checkpoint = save(brain)
    brain.tick(1), brain.tick(1)
    later = save(brain)
    assert "scored at tick 1" in str(recorder.why_not(brain, "b"))
    restore(brain, checkpoint)
    restore(brain, later)
    assert [each.time for each in recorder.history() if each.kind == "life"] == [0, 2]
    assert "scored" not in str(recorder.why_not(brain, "b"))
    assert recorder.ticks == (0, 1, 2)


def test_restores_without_end_stay_within_the_window():
    world = World()
    world.spawn("ana", climber(), None)
    recorder, checkpoint = Recorder(world, window=5), save(world)
    for _ in range(50):
        restore(world, checkpoint)
    assert len(recorder.history()) == 5


def test_the_history_tells_once_of_a_file_that_failed_to_reload(tmp_path):
    (path := tmp_path / "m.toml").write_text('states = ["a"]')
    watcher = Watcher(path, Catalog(Probe, "a"))
    brain, _ = started(watcher.machine)
    path.write_text('states = ["b"]')
    assert not watcher.reload()
    recorder = Recorder(brain)
    run(brain, 3)
    (line,) = lines(recorder)
    assert line.startswith("tick 0, error: not reloaded: ") and "m.toml" in line
