from collections import Counter

import pytest

from aikit import AikitError, MissingError, StateMachine, World, after, state
from aikit.blackboard import Key
from tests.support import fail


def listener(log, name, **extras):
    def update(ctx, dt):
        log.append(f"{name} {dt:g}")
        extras.get("update", id)(ctx)

    def handle(ctx, event):
        log.append(f"{name} hears {event}")

    return StateMachine("m", state("a", update=update, handle=handle, exit=extras.get("exit")))


def populated(names, **options):
    world, log = World(), []
    for name in names:
        world.spawn(name, listener(log, name), world, **options)
    return world, log


def heard(log):
    return [line for line in log if "hears" in line]


def test_a_tick_advances_the_board_then_delivers_then_ticks_in_spawn_order():
    world, log = populated("ba")
    key = Key("k", int, ttl=1)
    world.board[key] = 1
    world.board.observe(key, lambda write: log.append("expired"))
    world.post("late", to="a", delay=0.9)
    world.post("first", delay=0.5)
    world.post("second", to="b", delay=0.5)
    world.tick(1)
    assert (
        ", ".join(log)
        == "expired, b hears first, a hears first, b hears second, a hears late, b 1, a 1"
    )
    assert (world.time, world.ticks, [brain.name for brain in world]) == (1, 1, ["b", "a"])


def test_a_delay_tolerates_float_error_and_a_group_limits_the_audience():
    world, log = populated("a")
    world.spawn("b", listener(log, "b"), None, group="red")
    world.post("now", group="red", delay=2)
    while not heard(log):
        world.tick(1 / 60)
    assert (world.ticks, heard(log)) == (120, ["b hears now"])


def test_what_is_posted_or_spawned_in_a_tick_waits_for_the_next():
    world, log = World(), []

    def once(world):
        if "new" not in world:
            world.spawn("new", listener(log, "new"), None)
            world.post("hello", to="new")

    world.spawn("a", listener(log, "a", update=once), world)
    world.tick(1)
    assert log == ["a 1"]
    world.tick(2)
    assert log == ["a 1", "new hears hello", "a 2", "new 2"]


def test_events_that_were_cancelled_or_whose_brain_has_gone_are_dropped():
    world, log = populated("ab")
    world.post("for the old a", to="a")
    world.post("for nobody", to="nobody")
    world.post("kept", to="b")
    for _ in range(1000):
        world.post("cancelled", delay=99).cancel()
    assert len(world._mailbox.heap) < 10
    old = world["a"]
    world.despawn("a")
    world.spawn("a", listener(log, "a"), None)
    world.tick(100)
    assert (heard(log), old.running, old in world) == (["b hears kept"], False, False)


def test_a_brain_despawned_in_a_tick_is_stopped_and_gets_no_turn():
    world, log = World(), []
    world.spawn("a", listener(log, "a", update=lambda ctx: [world.despawn(n) for n in "ab"]), None)
    world.spawn("b", listener(log, "b", exit=lambda ctx: log.append("b exits")), None)
    world.tick(1)
    assert (log, len(world)) == (["a 1", "b exits"], 0)


def test_every_spreads_brains_evenly_and_loses_no_time():
    world, log = populated("abcdefgh", every=4)
    for _ in range(8):
        before = len(log)
        world.tick(1)
        assert len(log) - before == 2
    assert [line for line in log if line[0] in "ad"] == ["a 1", "d 4", "a 4", "d 4"]
    assert set(Counter(line[0] for line in log).values()) == {2}


def test_one_brains_exception_costs_the_others_nothing():
    world, log = World(), []
    world.spawn("a", listener(log, "a", update=fail), None)
    world.spawn("b", listener(log, "b", update=lambda ctx: world.tick(1)), None)
    world.spawn("c", listener(log, "c"), None)
    with pytest.raises(ExceptionGroup) as caught:
        world.tick(1)
    first, second = caught.value.exceptions
    assert (type(first), "inside its own tick" in str(second)) == (KeyError, True)
    assert log == ["a 1", "b 1", "c 1"]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda world, m: world.spawn("ana", m, None),
        lambda world, m: world.spawn("bo", m, None, every=0),
        lambda world, m: world.spawn("bo", "machine", None),
        lambda world, m: world.post("e", delay=-1),
        lambda world, m: world.post("e", to="ana", group="red"),
        lambda world, m: world.post("e", to=world["ana"]),
        lambda world, m: world.tick(float("nan")),
    ],
)
def test_a_mistake_leaves_the_world_as_it_was(mistake):
    world, log = populated(["ana"])
    with pytest.raises(AikitError):
        mistake(world, listener(log, "other"))
    world.tick(1)
    assert (log, world.time) == (["ana 1"], 1)


def test_an_unknown_name_offers_the_nearest():
    with pytest.raises(MissingError, match="Did you mean 'ana'"):
        populated(["ana"])[0]["anna"]


@pytest.mark.parametrize("gap", [1, 2, 3, 4])
def test_every_spreads_brains_that_are_spawned_over_time(gap):
    world, log = World(), []
    for name in "abcdefgh":
        world.spawn(name, listener(log, name), None, every=4)
        for _ in range(gap):
            world.tick(1)
    for _ in range(4):
        log.clear()
        world.tick(1)
        assert len(log) == 2


def test_with_every_a_state_is_timed_from_the_event_that_entered_it():
    m, world = StateMachine("m", "up", "stunned"), World()
    m.go("up", to="stunned", on="hit")
    m.go("stunned", to="up", when=after(9))
    brain = world.spawn("a", m, None, every=10)
    world.post("hit", delay=11)
    for _ in range(11):
        world.tick(1)
    assert (brain.state, brain.time_in_state) == ("stunned", 1)


def test_a_brain_may_despawn_itself_as_it_starts():
    world, exits = World(), []
    spark = state("flash", enter=lambda ctx: world.despawn("spark"), exit=exits.append)
    brain = world.spawn("spark", StateMachine("m", spark), "ctx")
    assert (brain.running, len(world), exits) == (False, 0, ["ctx"])


@pytest.mark.parametrize("every", [2, 3, 7])
def test_paced_agents_stay_evenly_spread_whoever_comes_and_goes(every):
    world, updates = World(), []
    machine = StateMachine("m", state("a", update=lambda ctx, dt: updates.append(world.ticks)))
    for number in range(10 * every):
        for name in (str(number), *"abcdef"[: every - 1]):
            world.spawn(name, machine, None, every=every)
        for name in "abcdef":
            world.despawn(name)
    for _ in range(every):
        world.tick(1)
    assert all(9 <= updates.count(tick + 1) <= 11 for tick in range(every))


def test_a_group_lists_its_brains_in_spawn_order():
    world, machine = World(), StateMachine("m", "idle")
    for name, group in [("cy", "red"), ("bo", "blue"), ("ana", "red"), ("di", "red")]:
        world.spawn(name, machine, None, group=group)
    world.despawn("cy")
    world.spawn("cy", machine, None, group="red")
    assert world.group("red") == [world["ana"], world["di"], world["cy"]]
    assert world.group("green") == []
    with pytest.raises(ValueError, match="name as text"):
        world.group(None)


def test_a_brain_in_place_of_its_name_is_explained():
    world = World()
    with pytest.raises(KeyError, match="Give the world its name"):
        world.pace(world.spawn("ana", StateMachine("m", "idle"), None), speed=2)


def test_spawn_makes_up_names_that_are_not_used_twice():
    world, machine = World(), StateMachine("rat", "a")
    first = world.spawn(None, machine, None).name
    world.despawn(first)
    assert len({first, *(world.spawn(None, machine, None).name for _ in range(3))}) == 4
