"""A script is saved or copied only if it may restart, and it then misses no event."""

import copy
import pickle

import pytest
from attrs import Factory, define, frozen

from aikit import Fail, Go, StateMachine, Succeed, UsageError, World, after
from aikit.debug import why_not
from aikit.files import Catalog, Watcher
from aikit.saves import Saved, SaveError, restore, revive, save
from aikit.tasks import Script, sequence, step, wait
from tests.saves.support import saved


@define
class Hero:
    log: Saved[list[str]] = Factory(list)
    mood: Saved[str] = "calm"


class Reward(Script):
    async def run(self, ctx):
        ctx.log.append("paid")
        await wait(10)


class Listen(Script):
    restartable = True

    async def run(self, ctx):
        if ctx.mood == "bored":
            return Go("idle")
        if ctx.mood == "sick":
            raise LookupError("no cure")
        ctx.log.append(await wait(on="order", timeout=5))
        return None


class Nap(Script):
    restartable = True

    async def run(self, ctx):
        await wait(2)
        ctx.log.append("awake")


def in_place(brain):
    restore(brain, saved(brain))
    return brain


def anew(brain):
    return revive(brain.machine, Hero(), saved(brain))


def pickled(brain):
    return pickle.loads(pickle.dumps(brain))


def twice(brain):
    return anew(copy.deepcopy(brain))


every_road = pytest.mark.parametrize("road", [in_place, anew, copy.deepcopy, pickled, twice])


def hero(script):
    machine = StateMachine("hero", script, step("stunned", seconds=3), "idle")
    machine.push(script, to="stunned", on="hit")
    machine.pop("stunned", on="well")
    machine.pop("stunned", when=after(4))
    brain = machine.start(Hero())
    brain.tick(1)
    return brain


def test_a_machine_with_a_script_is_refused_at_its_first_save():
    world = World()
    brain = world.spawn("ana", StateMachine("hero", "idle", sequence("quest", Reward)), Hero())
    for subject in (brain, world):
        with pytest.raises(SaveError, match=r"'hero/quest/Reward'.* `restartable = True`"):
            save(subject, only_marked=True)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickled])
def test_a_copy_is_refused_only_while_the_script_runs(duplicate):
    brain = hero(Reward)
    for event in ("nothing", "hit"):
        brain.send(event)
        with pytest.raises(UsageError, match="restartable = True"):
            duplicate(brain)
    brain.go("idle", clear=True)
    assert duplicate(brain).state == "idle"


def test_the_running_instance_has_the_last_word():
    class Careful(Listen):
        restartable = False

    brain = sequence("duty", step(Listen, make=lambda ctx: Careful())).start(Hero())
    brain.tick(1)
    with pytest.raises(SaveError, match="script Careful"):
        save(brain, types=[Careful])


@every_road
def test_it_hears_the_first_event(road):
    brain = road(hero(Listen))
    assert brain.send("order") and brain.ctx.log == ["order"]


@every_road
@pytest.mark.parametrize("order_comes", ["before", "after"])
def test_a_suspended_one_keeps_its_event(road, order_comes):
    brain = hero(Listen)
    brain.send("hit")
    if order_comes == "before":
        brain.send("order")
    brain = road(brain)
    if order_comes == "after":
        assert brain.send("order")
    brain.send("well")
    assert brain.ctx.log == ["order"]


@every_road
def test_its_wait_counts_from_the_restore_and_only_while_it_is_awake(road):
    brain = hero(Nap)
    brain.send("hit"), brain.tick(1)
    brain = road(brain)
    brain.tick(1), brain.send("nothing"), brain.tick(1), brain.send("well"), brain.tick(1.9)
    assert brain.ctx.log == []
    brain = road(brain)
    brain.tick(1.9)
    assert brain.ctx.log == []
    brain.tick(0.1)
    assert brain.ctx.log == ["awake"]


@every_road
def test_one_that_had_not_begun_still_waits_for_its_tick(road):
    brain = road(sequence("duty", Listen).start(Hero()))
    assert not brain.send("order")


def test_one_that_ends_at_its_restart_does_so_in_the_next_tick():
    brain = hero(Listen)
    brain.ctx.mood = "bored"
    assert not in_place(brain).send("order") and brain.state is Listen
    brain.tick(0)
    assert brain.state == "idle"


def test_what_a_restart_raises_reaches_the_caller_and_fails_the_script():
    brain = sequence("duty", Listen).start(Hero())
    brain.tick(1)
    brain.ctx.mood = "sick"
    in_place(brain).send("order")
    with pytest.raises(LookupError, match="no cure"):
        brain.tick(1)
    brain.tick(1)
    assert isinstance(brain.outcome, Fail)


def test_neither_a_restore_nor_a_question_runs_it():
    brain = hero(Listen)
    brain.ctx.mood = "sick"
    str(why_not(in_place(brain), "idle"))
    assert brain.stop()


def test_a_clean_up_that_raises_does_so_once_the_restore_is_complete():
    class Messy(Script):
        restartable = True

        async def run(self, ctx):
            try:
                await wait(9)
            finally:
                raise LookupError(ctx.mood)

    world, machine = World(), StateMachine("m", "idle", Messy)
    brains = [world.spawn(name, machine, Hero(mood=name)) for name in ("ana", "bo")]
    data = save(world)
    for brain in brains:
        brain.go(Messy), brain.tick(1)
    with pytest.raises(LookupError, match="ana") as raised:
        restore(world, data)
    assert "LookupError: bo" in str(raised.value.__notes__) and save(world) == data


def test_a_reload_retunes_a_frozen_script_where_it_stands(tmp_path):
    @frozen
    class Say(Script):
        word: str

        async def run(self, ctx):
            await wait(2)
            ctx.log.append(self.word)

    file = tmp_path / "hero.toml"
    file.write_text("""states = ["Say(word='old')"]""")
    watcher = Watcher(file, Catalog(Hero, Say))
    brain = sequence("once", step(watcher.machine, seconds=2)).start(Hero())
    brain.tick(1)
    file.write_text("""states = ["Say(word='new')"]""")
    assert watcher.reload()
    brain.tick(1)
    assert (brain.ctx.log, brain.outcome) == (["new"], Succeed())
