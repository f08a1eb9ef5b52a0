"""A world skips brains that wait, and nothing but the cost shows it."""

import copy
import enum
import gc
import weakref
from concurrent.futures import Future
from typing import Annotated, Any, NamedTuple
from unittest.mock import MagicMock

import numpy as np
import pytest
from attrs import Factory, define, frozen
from hypothesis import given
from hypothesis import strategies as st

from aikit import (
    Live,
    State,
    StateMachine,
    Tokens,
    World,
    after,
    bind,
    chance,
    held_for,
    state,
    value,
)
from aikit.blackboard import Blackboard, Key, shared
from aikit.common.clock import repeated_sum
from aikit.debug import Recorder, why_awake
from aikit.engine.core import Sleeper
from aikit.saves import Saved, restore, save
from aikit.tasks import Script, call, choice, loop, next_tick, sequence, wait
from aikit.world.roster import Roster

DT = 1 / 60
ALARM = Key("alarm", bool, default=False)
NOISE = Key("noise", float, ttl=0.5)
LOOT = Key("loot", list, factory=list)


@define
class Guard:
    alarm: Annotated[bool, ALARM] = False
    noise: Annotated[float, NOISE] = 0.0
    loot: Annotated[list, LOOT] = Factory(list)
    hp: Saved[int] = 10


alarm, noise = value(Guard, "alarm"), value(Guard, "noise")


def is_asleep(brain):
    return isinstance(brain._queue, Sleeper)


def new_world():
    world = World(seed=1)
    for key in (ALARM, NOISE, LOOT):
        world.board.declare(key)
    return world


def run(world, ticks, dt=DT):
    for _ in range(ticks):
        world.tick(dt)


def watcher(when=alarm, **options):
    machine = StateMachine("guard", "idle", "alert")
    machine.go("idle", to="alert", when=when, **options)
    return machine


def spawn_guard(world, name, machine, board=None, **options):
    return world.spawn(name, machine, bind(Guard, board or world.board), **options)


def with_and_without_sleep(monkeypatch, play):
    with_sleep = play()
    with monkeypatch.context() as patch:
        patch.setattr(Roster, "put_to_sleep", stay_awake)
        return with_sleep, play()


def stay_awake(roster, nap):
    roster._seats[roster._position()].agent.brain._queue = None


@given(
    st.floats(0, 1e6),
    st.sampled_from([DT, 0.1, 0.25, 1e-12, 0.0, 3.0]) | st.floats(0, 10),
    st.integers(0, 3000),
)
def test_a_repeated_sum_is_that_of_a_loop_to_the_last_bit(start, step, count):
    expected = start
    for _ in range(count):
        expected += step
    assert repeated_sum(start, step, count) == expected


@pytest.mark.parametrize(("every", "speed"), [(1, 1), (1, 0.3), (4, 1), (7, 2.5)])
def test_a_sleeper_keeps_the_very_clock_and_ticks_of_a_brain_that_is_awake(
    monkeypatch, every, speed
):
    slept = []

    def play():
        world, log = new_world(), []
        run(world, 13)
        work = call(lambda ctx: log.append((world.ticks, world["a"].time)))
        brain = world.spawn("a", loop(sequence("day", wait(0.71), work)), None, every=every)
        world.pace("a", speed=speed)
        for tick in range(400):
            world.tick(DT)
            slept.append(is_asleep(brain))
            if tick % 37 == 0:
                log.append((brain.time, brain.time_in_state, save(world)))
        return log

    asleep, awake = with_and_without_sleep(monkeypatch, play)
    assert asleep == awake
    assert sum(slept[:400]) > 250 and not any(slept[400:])


def test_a_sleeper_follows_a_frame_rate_that_varies():
    world = new_world()
    world.tick(0.3)
    brain = world.spawn("a", wait(1), None)
    for dt in (0.1, 0.25, 0.05, 0.4):
        world.tick(dt)
    assert is_asleep(brain) and brain.time == pytest.approx(0.8)
    world.tick(0.19)
    assert not brain.done
    world.tick(0.01)
    assert brain.done


def test_a_write_wakes_later_agents_in_this_tick_and_earlier_ones_in_the_next():
    world, machine, times = new_world(), watcher(), []

    def shout(ctx):
        times.extend([world["before"].time, world["after"].time])
        world.board[ALARM] = True

    before = spawn_guard(world, "before", machine)
    world.spawn("crier", sequence("cry", wait(5), call(shout)), None)
    later = spawn_guard(world, "after", machine)
    run(world, 4, dt=1)
    assert all(map(is_asleep, world))
    world.tick(1)
    assert (before.state, later.state, times) == ("idle", "alert", [5, 4])
    world.tick(1)
    assert (before.state, before.time, later.time) == ("alert", 6, 6)


def expire(world, own):
    run(world, 30)


def delete(world, own):
    del world.board[NOISE]


def declare(world, own):
    own.declare(NOISE)


def move(world, own):
    own.move(to=world.board.child("squad", keys=[NOISE]))


@pytest.mark.parametrize("silence", [expire, delete, declare, move])
def test_whatever_changes_what_a_key_reads_as_wakes_its_watchers(silence):
    world = new_world()
    own, world.board[NOISE] = world.board.child("ana"), 1.0
    brain = spawn_guard(world, "ana", watcher(noise < 0.5), own)
    run(world, 3)
    assert is_asleep(brain)
    silence(world, own)
    world.tick(DT)
    assert brain.state == "alert"


@pytest.mark.parametrize(
    ("when", "ticks"),
    [(after(3), 2), (held_for(~alarm, 3), 3), (after(1) & held_for(~alarm, lambda ctx: 4), 4)],
)
def test_the_timers_of_conditions_are_deadlines(when, ticks):
    world = new_world()
    brain = spawn_guard(world, "a", watcher(when))
    run(world, ticks, dt=1)
    assert is_asleep(brain) and brain.state == "idle"
    world.tick(1)
    assert brain.state == "alert"


def test_a_cooldown_is_a_deadline():
    world, fired = new_world(), []
    machine = StateMachine("bell", "hang")
    machine.go("hang", to="hang", when=~alarm, cooldown=5, do=lambda ctx: fired.append(world.time))
    brain = spawn_guard(world, "a", machine)
    run(world, 13, dt=1)
    assert fired == [1, 6, 11] and is_asleep(brain)


def test_a_rule_that_fires_in_every_tick_keeps_firing_though_no_time_passes():
    world, fired = new_world(), []
    machine = StateMachine("bell", "hang")
    machine.go("hang", to="hang", when=~alarm, do=fired.append)
    spawn_guard(world, "a", machine)
    run(world, 5, dt=0)
    assert len(fired) == 5


def test_an_event_a_command_and_a_tick_by_hand_find_the_right_time():
    world, machine = new_world(), StateMachine("door", "shut", "open")
    machine.go("shut", to="open", on="knock")
    doors = [world.spawn(None, machine, None) for _ in range(3)]
    run(world, 5, dt=1)
    doors[0].send("knock")
    doors[1].go("open")
    doors[2].tick(0.5)
    run(world, 2, dt=1)
    assert [each.time_in_state for each in doors] == [2, 2, 7.5]


def test_a_shared_field_lets_a_brain_sleep_only_if_its_board_cannot_be_swapped():
    @frozen
    class Fixed:
        board: object
        alarm = shared(ALARM)

    @define
    class Loose:
        board: object
        alarm = shared(ALARM)

    world = new_world()
    fixed = world.spawn("fixed", watcher(value(Fixed, "alarm")), Fixed(world.board))
    loose = world.spawn("loose", watcher(value(Loose, "alarm")), Loose(world.board))
    run(world, 3)
    assert is_asleep(fixed) and "frozen class" in why_awake(loose)
    world.board[ALARM] = True
    world.tick(DT)
    assert fixed.state == loose.state == "alert"


def test_a_bound_context_sleeps_on_a_machine_that_plain_ones_ran_first():
    world, machine = new_world(), watcher()
    plain = world.spawn("plain", machine, Guard())
    run(world, 3)
    bound = spawn_guard(world, "bound", machine)
    run(world, 2)
    assert is_asleep(bound) and not is_asleep(plain)


class Fidget(Script):
    async def run(self, ctx):
        while True:
            await next_tick()


class Doze(Script):
    async def run(self, ctx):
        await wait(2)
        ctx.hp += 1
        await wait(on="kick")


def test_a_script_sleeps_while_it_waits_for_a_time_or_an_event():
    world = new_world()
    brain = spawn_guard(world, "a", StateMachine("m", Doze))
    world.tick(1)
    assert is_asleep(brain)
    run(world, 2, dt=1)
    assert brain.ctx.hp == 11 and is_asleep(brain)


class Stubborn(State):
    def can_exit(self, ctx):
        return False


def vetoed():
    machine = StateMachine("m", Stubborn, "free")
    machine.go(Stubborn, to="free", when=~alarm)
    return machine


def tokenless():
    machine, none = watcher(~alarm), Tokens(0)
    machine.limit("alert", lambda ctx: none)
    return machine


@pytest.mark.parametrize(
    ("machine", "words"),
    [
        (lambda: StateMachine("m", state("walk", update=lambda c, dt: None)), "m/walk: it has an"),
        (lambda: watcher(value(Guard, "hp") < 3), "the field 'hp', and nothing tells"),
        (lambda: watcher(value(Guard, "loot").has("gem")), "'loot', and its value is not known to"),
        (lambda: watcher(lambda ctx: ctx.alarm), "could read anything"),
        (lambda: watcher(chance(1e-9, per=1)), "draws a number"),
        (lambda: wait(future=lambda ctx: Future()), "polls its future"),
        (lambda: StateMachine("m", Fidget), "m/Fidget: it polls for its next tick"),
        (lambda: loop(call(lambda ctx: None)), "give each round a `wait`"),
        (vetoed, "`go Stubborn -> free` waits for a token, a claim or `can_exit`"),
        (tokenless, "`go idle -> alert` waits for a token"),
        (lambda: choice("c", "rest", every=0), "c: its timer comes due in each tick"),
        (lambda: watcher(alarm & value(Guard, "loot").has(1)), "'loot', which has no value now"),
    ],
)
def test_why_awake_names_what_is_in_the_way(machine, words):
    world = new_world()
    brain = spawn_guard(world, "a", machine())
    run(world, 3)
    assert not is_asleep(brain) and words in why_awake(brain)


def test_a_field_that_is_live_but_not_on_a_board_keeps_a_brain_awake():
    world, flags = new_world(), [False]
    brain = world.spawn("a", watcher(), bind(Guard, alarm=Live(lambda: flags[0])))
    run(world, 3)
    flags[0] = True
    world.tick(DT)
    assert brain.state == "alert"


def test_a_global_state_that_is_swapped_in_gets_its_updates():
    world, ticks = new_world(), []
    brain = world.spawn("a", StateMachine("m", "idle", global_state=state("calm")), None)
    run(world, 2)
    assert is_asleep(brain) and why_awake(brain) is None
    brain.set_global(state("count", update=lambda ctx, dt: ticks.append(dt)))
    run(world, 3)
    assert len(ticks) == 3 and "global state has an `update`" in why_awake(brain)


def test_a_recorder_keeps_brains_awake_until_it_is_closed():
    world = new_world()
    brain = spawn_guard(world, "a", watcher())
    run(world, 2)
    with Recorder(world):
        run(world, 2)
        assert not is_asleep(brain) and "recorder" in why_awake(brain)
    run(world, 2)
    assert is_asleep(brain) and brain.time == world.time


@pytest.mark.parametrize("every", [1, 3])
def test_a_restore_and_a_copy_go_on_from_where_the_sleepers_were(every):
    world = new_world()
    brain = world.spawn("a", wait(12), None, every=every)
    run(world, 5, dt=1)
    saved, twin = save(world), copy.deepcopy(world)
    run(world, 3, dt=1)
    restore(world, saved)
    for each in (world, twin):
        run(each, 6, dt=1)
        assert not each["a"].done
        run(each, 2, dt=1)
        assert each["a"].done
    assert world["a"] is brain


@pytest.mark.slow
def test_sleepers_that_are_despawned_or_woken_again_and_again_leave_nothing_behind():
    world, machine = new_world(), watcher(alarm | after(1e6))
    brains = [spawn_guard(world, None, machine) for _ in range(20)]
    for _ in range(50):
        run(world, 20)
        world.board[ALARM] = False
    world.tick(DT)
    assert all(map(is_asleep, brains)) and len(world._roster._deadlines) < 200
    gone = [weakref.ref(brain) for brain in brains]
    for name in [brain.name for brain in brains]:
        world.despawn(name)
    del brains
    world.tick(DT)
    gc.collect()
    assert not any(each() for each in gone)
    assert world.board._cells["alarm"].watched is None


def test_many_that_sleep_and_wake_among_many_that_do_not_keep_their_order():
    world, log = new_world(), []
    busy = StateMachine("busy", state("work", update=lambda ctx, dt: log.append(ctx)))
    lazy = loop(sequence("lazy", wait(lambda ctx: 2 + ctx % 7), call(log.append)))
    for number in range(400):
        world.spawn(None, lazy if number % 3 == 0 else busy, number)
    for tick in range(1, 20):
        log.clear()
        world.tick(1)
        assert log == [n for n in range(400) if n % 3 or tick % (2 + n % 7) == 0]


def test_why_awake_forgets_a_refusal_in_a_state_that_has_been_left():
    machine = vetoed()
    machine.go("free", to=Stubborn, when=after(50))
    brain = machine.start(Guard())
    brain.tick(1)
    brain.go("free", force=True)
    assert why_awake(brain) is None


SIGHT = Key("sight", Any)


@define
class Scout:
    sight: Annotated[Any, SIGHT]


sight = value(Scout, "sight")


def a_handle():
    alive = set()

    @frozen
    class Entity:
        id: int

        def __bool__(self):
            return self.id in alive

    return Entity(1), sight, lambda: alive.add(1)


def an_enum_with_members():
    class Team(enum.Enum):
        RED = 1

        def __contains__(self, name):
            return name in self.names

    Team.RED.names = []
    return Team.RED, sight.has("ana"), lambda: Team.RED.names.append("ana")


def a_set_with_a_hash():
    class Bag(set):
        def __hash__(self):
            return id(self)

    bag = Bag()
    return bag, sight.has("gem"), lambda: bag.add("gem")


def a_row_of_an_array():
    table = np.zeros(2, [("x", float), ("y", float)])
    return table[0], sight, lambda: table["x"].fill(1)


def a_mock():
    mock = MagicMock()
    return mock, sight.has(1), lambda: mock.__contains__.configure_mock(return_value=True)


def a_property_over_a_field():
    boosts = []

    class Stats(NamedTuple):
        hp: int

    class Boosted(Stats):
        @property
        def hp(self):
            return self[0] + sum(boosts)

    return Boosted(0), value(Scout, "sight.hp") > 1, lambda: boosts.append(5)


@pytest.mark.parametrize(
    "make",
    [
        a_handle,
        an_enum_with_members,
        a_set_with_a_hash,
        a_row_of_an_array,
        a_mock,
        a_property_over_a_field,
    ],
)
def test_a_value_that_only_looks_immutable_keeps_a_brain_awake(make):
    world = new_world()
    world.board.declare(SIGHT)
    world.board[SIGHT], when, change = make()
    brain = world.spawn("a", watcher(when), bind(Scout, world.board))
    run(world, 3)
    assert brain.state == "idle"
    change()
    world.tick(DT)
    assert brain.state == "alert"


@pytest.mark.parametrize("every", [1, 2])
def test_a_sleeper_misses_a_tick_that_ctrl_c_cut_off_before_its_place(every):
    world = new_world()

    def interrupt(ctx, dt):
        if world.ticks == 3:
            raise KeyboardInterrupt

    before = world.spawn("before", wait(99), None, every=every)
    world.spawn("busy", StateMachine("m", state("work", update=interrupt)), None)
    later = world.spawn("after", wait(99), None, every=every)
    run(world, 2, dt=1)
    assert is_asleep(later)
    with pytest.raises(KeyboardInterrupt):
        world.tick(1)
    run(world, 2, dt=1)
    assert (before.time, later.time) == (5, 4)


def test_a_brain_that_is_despawned_and_restarted_in_one_tick_is_ticked_no_more():
    world, rounds = new_world(), []

    def recycle(ctx):
        world.despawn("spare")
        spare.restart()

    world.spawn("keeper", sequence("keep", wait(1), call(recycle)), None)
    spare = world.spawn("spare", loop(sequence("day", wait(2), call(rounds.append))), None)
    run(world, 9, dt=1)
    assert (rounds, spare.time) == ([], 1)


def test_a_board_does_not_keep_the_sleepers_of_a_world_that_has_gone():
    root = Blackboard(keys=[ALARM, NOISE, LOOT])
    world = World(board=root)
    gone = weakref.ref(spawn_guard(world, "a", watcher()))
    run(world, 2)
    assert is_asleep(gone())
    del world
    gc.collect()
    assert gone() is None

    world = World(board=root)
    root[ALARM] = False
    brain = spawn_guard(world, "a", watcher())
    run(world, 2)
    root[ALARM] = True
    world.tick(DT)
    assert brain.state == "alert"


@pytest.mark.parametrize("every", [1, 3])
def test_a_brain_that_is_disturbed_all_the_time_stays_awake_until_that_stops(every):
    world, naps = new_world(), 0
    calm, woken = (spawn_guard(world, name, watcher(), every=every) for name in "ab")
    for _ in range(300):
        world.board[ALARM] = False
        world.tick(1)
        naps += is_asleep(calm)
    assert 8 <= naps <= 11
    world.despawn("a")
    run(world, 128 + every, dt=1)
    assert is_asleep(woken) and woken.time == world.time
    assert not any(world._roster._restless.values())


def test_a_brain_that_cannot_sleep_is_seldom_asked_whether_it_can(monkeypatch):
    asked, put_to_sleep = [], Roster.put_to_sleep
    monkeypatch.setattr(
        Roster, "put_to_sleep", lambda roster, nap: asked.append(put_to_sleep(roster, nap))
    )
    world = new_world()
    brain = spawn_guard(world, "a", watcher(alarm | (value(Guard, "hp") < 3)))
    run(world, 300)
    brain.ctx.hp = 0
    world.tick(DT)
    assert brain.state == "alert" and 8 <= len(asked) <= 12


def test_the_restore_of_one_brain_reaches_another_that_shares_its_frozen_context():
    @frozen
    class Gate:
        is_open: Saved[bool]

    world, machine, shut = new_world(), watcher(value(Gate, "is_open")), Gate(False)
    first, second = (world.spawn(name, machine, shut) for name in "ab")
    run(world, 3)
    restore(first, save(machine.start(Gate(True), name="a")))
    world.tick(DT)
    assert second.state == "alert"
