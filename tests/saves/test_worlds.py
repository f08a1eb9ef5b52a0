import os
import subprocess
import sys
from pathlib import Path

import pytest
from attrs import Factory, evolve, frozen

from aikit import AikitError, Me, State, StateMachine, Tokens, World, state
from aikit.debug import Recorder
from aikit.saves import SaveError, dump, restore, save
from tests.saves import squad
from tests.saves.squad import AMMO, SEEN, TURNS, TYPES, Game, Spot, in_mid_fight
from tests.saves.support import saved, through_json


def future(game):
    """A stretch of play that depends on phases, groups, serials, tokens and waiting messages."""
    game.spawn("flo", every=3, group="red")
    return game.run(40)


@pytest.fixture
def game():
    return in_mid_fight()


@pytest.fixture
def data(game):
    return through_json(save(game.world, types=TYPES))


def test_a_new_world_continues_as_the_old_one_does(game, data):
    new = Game()
    restore(new.world, data, types=TYPES, spawn=new.cast)
    assert new.log == []
    assert (new.world.time, new.world.ticks, new.red[TURNS].free) == (2, 8, 0)
    assert future(new) == future(game)


@pytest.mark.slow
def test_a_new_process_continues_as_the_old_one_does(game, data, tmp_path):
    dump(data, tmp_path / "save.json")
    program = f"""
from aikit.debug import Recorder
from aikit.saves import load, restore
from tests.saves.squad import TYPES, Game
game = Game()
restore(game.world, load({str(tmp_path / "save.json")!r}), types=TYPES, spawn=game.cast)
print(game.run(40))
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", program],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": "7"},
        text=True,
    )
    assert printed.strip() == str(game.run(40))


def test_a_world_goes_back_over_deaths_spawns_and_tokens_that_have_moved(game, data):
    bo, pool = game.world["bo"], game.red[TURNS]
    game.despawn("ana")
    game.despawn("rex")
    flo = game.spawn("flo")
    game.run(2)
    assert (bo.state, pool.free) == (squad.Attack, 0)
    game.log.clear()
    restore(game.world, data, types=TYPES, spawn=game.cast)
    assert (game.log, flo.running, game.world["bo"], game.red[TURNS]) == ([], False, bo, pool)
    assert through_json(save(game.world, types=TYPES)) == data
    assert future(game) == future(in_mid_fight())


@pytest.mark.parametrize("capacity", [1, 5])
def test_a_pool_that_was_replaced_since_comes_back_with_its_holders(game, data, capacity):
    old = game.red[TURNS]
    game.red[TURNS] = Tokens(capacity)
    restore(game.world, data, types=TYPES)
    assert (old.free, game.red[TURNS].capacity, game.red[TURNS].free) == (1, 1, 0)
    assert future(game) == future(in_mid_fight())


def test_a_name_that_now_has_another_machine_is_cast_again(game, data):
    game.despawn("rex")
    impostor = game.world.spawn("rex", StateMachine("cat", "nap"), None)
    with pytest.raises(SaveError, match="on machine 'cat'"):
        restore(game.world, data, types=TYPES)
    restore(game.world, data, types=TYPES, spawn=game.cast)
    assert (impostor.running, game.world["rex"].active) == (False, ("eyes/shut", "Patrol"))


def test_a_missing_agent_needs_a_spawn_that_returns_a_pair(data):
    with pytest.raises(SaveError, match=r"no brain called 'ana', .* Give spawn="):
        restore(Game().world, data, types=TYPES)
    with pytest.raises(AikitError, match=r"Return \(machine, context\)"):
        restore(Game().world, data, types=TYPES, spawn=lambda name: squad.guard)


def last_state(data):
    return data["world"]["agents"][-2]["brain"]["states"][-1]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: last_state(data).update(path="gone"),
        lambda data: last_state(data)["data"].update(waypoint="3"),
        lambda data: data["world"]["messages"][-1].update(event={"$Unknown": {}}),
    ],
)
def test_a_restore_that_fails_late_changes_nothing(game, data, damage):
    def play_on(game):
        game.despawn("cy")
        game.spawn("gil")
        game.red[SEEN] = Spot(7, 7)
        game.run(3)
        return game

    damage(data)
    play_on(game)
    with pytest.raises(SaveError):
        restore(game.world, data, types=TYPES, spawn=game.cast)
    untouched = play_on(in_mid_fight())
    assert save(game.world, types=TYPES) == save(untouched.world, types=TYPES)
    assert future(game) == future(untouched)


def test_a_spawn_that_raises_leaves_no_board_behind(data):
    new = Game()
    before = save(new.world)
    with pytest.raises(KeyError) as caught:
        restore(new.world, data, types=TYPES, spawn=lambda n: new.cast(n) if n == "ana" else {}[n])
    assert "spawn('bo')" in caught.value.__notes__[0]
    assert save(new.world) == before


def test_a_board_made_since_is_closed_unless_a_restored_agent_uses_it():
    world = World()
    world.spawn("ana", machine := StateMachine("m", "a"), None)
    data = saved(world)
    world.despawn("ana")
    unused, used = world.board.child("unused"), world.board.child("used", keys=[AMMO])
    restore(world, data, spawn=lambda name: (machine, used.child(name)))
    assert world["ana"].ctx[AMMO] == 3
    with pytest.raises(AikitError, match="closed"):
        unused[AMMO]


def listener():
    world, heard = World(), []
    machine = StateMachine("m", state("a", handle=lambda ctx, event: heard.append(event)))
    world.spawn("ana", machine, None)
    return world, machine, heard


def test_cancelled_messages_and_those_for_the_dead_stay_undelivered():
    world, machine, heard = listener()
    world.post(object(), to="ana")
    world.despawn("ana")
    world.post("for the next ana", to="ana")
    world.spawn("ana", machine, None)
    world.post(object()).cancel()
    world.post("for all")
    restore(world, saved(world))
    world.tick(1)
    assert heard == ["for the next ana", "for all"]


def test_handles_keep_working_and_those_of_later_messages_do_no_harm():
    world, _, heard = listener()
    first, second = world.post("first", delay=1), world.post("second", delay=1)
    world.post("third", delay=1)
    data = saved(world)
    late = world.post("late")
    second.cancel()
    restore(world, data)
    world.post("new")
    first.cancel(), late.cancel()
    world.tick(1)
    assert heard == ["new", "second", "third"]


def test_an_event_whose_class_no_machine_mentions_is_known_to_the_world_that_it_was_posted_in():
    world, _, heard = listener()
    world.post(noise := squad.Noise(Spot(1, 2)), to="ana")
    restore(world, saved(world))
    world.tick(1)
    assert heard == [evolve(noise)]


@frozen
class Rumour:
    about: object


@frozen
class Shout(squad.Noise):
    pass


def test_a_new_world_finds_the_classes_that_a_hook_can_see_and_the_subclasses_of_those_in_rules():
    def game():
        world, heard = World(), []
        machine = StateMachine("m", state("a", handle=lambda ctx, event: heard.append(event)), "b")
        machine.go("b", to="a", on=squad.Noise)
        world.spawn("ana", machine, None)
        return world, heard

    events = [Rumour(Spot(3, 4)), Shout(Spot(0, 0))]
    (world, _), (later, heard) = game(), game()
    for event in events:
        world.post(event)
    restore(later, saved(world))
    later.tick(1)
    assert heard == events


@pytest.mark.parametrize("hook", ["enter", "update", "handle", "exit"])
@pytest.mark.parametrize("verb", ["save", "restore"])
def test_a_world_is_not_saved_or_restored_from_any_hook(hook, verb):
    def meddle(ctx, *_):
        with pytest.raises(AikitError, match=f"cannot {verb} .* between ticks"):
            save(world) if verb == "save" else restore(world, data)
        refused.append(hook)

    world, refused = World(), []
    data = save(world)
    brain = world.spawn("ana", StateMachine("m", state("a", **{hook: meddle})), None)
    world.tick(1), brain.send("x"), world.despawn("ana")
    assert refused == [hook]


def test_global_states_whose_classes_share_a_name_stay_apart():
    def machine():
        class Mood(State):
            pass

        return StateMachine("m", "a", global_state=Mood)

    world = World()
    brains = [world.spawn(name, machine(), None) for name in ("ana", "bo")]
    classes = [type(brain.find(State)) for brain in brains]
    restore(world, saved(world))
    assert [type(brain.find(State)) for brain in brains] == classes


def test_a_recorder_keeps_following_the_restored_and_the_revived(game, data):
    Recorder(game.world)
    game.despawn("bo")
    restore(game.world, data, types=TYPES, spawn=game.cast)
    assert all(brain._audience and brain._config.runtime.traced for brain in game.world)
    assert future(game) == future(in_mid_fight())


def test_a_watcher_hears_of_revived_brains_alone(game, data):
    class Watcher:
        spawned = (heard := []).append

        def restore_begins(self):
            pass

        restore_ends = restore_begins

    game.despawn("bo")
    game.world._followers = (Watcher(),)
    restore(game.world, data, types=TYPES, spawn=game.cast)
    assert Watcher.heard == [game.world["bo"]]


@frozen
class Imp:
    me: Me = Factory(Me)


@pytest.mark.parametrize("draws", [True, False])
def test_a_life_that_ends_itself_is_counted_if_it_draws_to_the_last(draws):
    world, loot = World(seed=1), []
    dying = state(
        "dying",
        update=lambda ctx, dt: world.despawn("imp"),
        exit=lambda ctx: draws and loot.append(ctx.me.random.random()),
    )
    for _ in range(3):
        world.spawn("imp", StateMachine("imp", dying), Imp())
        world.tick(1)
    assert len(set(loot)) == save(world)["world"].get("lives", {}).get("imp", 0) == 3 * draws
