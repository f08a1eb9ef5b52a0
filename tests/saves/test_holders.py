"""A save loads whatever has become of the tokens and items that its brains hold."""

import copy
import gc
import sys
import weakref
from itertools import count, takewhile
from typing import Any

import pytest
from attrs import Factory, define

from aikit import Fail, Me, Parallel, Pool, State, StateMachine, Tokens, World, after, failed
from aikit.saves import SaveError, Unsaved, restore, revive, save
from aikit.tasks import fallback, retry, sequence, step, wait
from tests.saves.support import saved


@define
class Guard:
    pool: Unsaved[Any]
    log: Unsaved[list[str]] = Factory(list)
    me: Me = Factory(Me)


class Hide(State):
    def update(self, ctx, dt):
        ctx.log.append("hides")

    def exit(self, ctx):
        ctx.log.append("leaves")


def guard(how="claim"):
    machine = StateMachine("guard", Hide, "stand", "flee")
    getattr(machine, how)(Hide, lambda ctx: ctx.pool)
    machine.go(Hide, to="flee", when=failed)
    return machine


def burn(ctx):
    ctx.pool.discard("crate")


def change_squad(ctx):
    ctx.pool = Pool(["crate", "wall"])


def leave_squad(ctx):
    ctx.pool = None


any_loss = pytest.mark.parametrize("lose", [burn, change_squad, leave_squad])


@any_loss
@pytest.mark.parametrize("has_left", [False, True])
def test_an_item_that_was_out_of_reach_at_the_save_is_kept_on_a_quick_load(lose, has_left):
    ana = guard().start(Guard(red := Pool(["crate"])), name="ana")
    lose(ana.ctx)
    data = saved(ana)
    for _ in range(2):
        if has_left:
            ana.go("stand")
        restore(ana, data)
        assert saved(ana) == data
        ana.tick(1)
        assert (ana.state, ana.ctx.me.claimed(red), red.holder("crate")) == (Hide, "crate", "ana")
    ana.stop()
    assert red.free == (lose is not burn)


@any_loss
def test_in_a_new_process_its_holder_fails_at_the_next_tick(lose):
    ana = guard().start(Guard(Pool(["crate"])))
    lose(ana.ctx)
    twin = revive(ana.machine, Guard(blue := Pool(["crate"])), saved(ana))
    again = revive(ana.machine, Guard(blue), saved(twin))
    assert saved(again) == saved(twin) and blue.free == 1
    for each in (copy.deepcopy(twin), twin, again):
        assert (each.state, each.ctx.log) == (Hide, [])
        each.tick(1)
        assert (each.state, each.ctx.log) == ("flee", ["leaves"])


@pytest.mark.parametrize(
    "holder",
    [
        Hide,
        retry(step(Hide, seconds=5), 3),
        sequence("cover", step(Hide, seconds=5), wait(1)),
        StateMachine("cover", Hide),
        Parallel("cover", StateMachine("legs", Hide), sequence("eyes", wait(1))),
    ],
    ids=["state", "wrapped", "sequence", "machine", "regions"],
)
@pytest.mark.parametrize("is_suspended", [False, True])
def test_any_kind_of_holder_fails_so_and_exits_once(holder, is_suspended):
    machine = StateMachine("guard", fallback("react", holder, wait(9, name="run")), "stunned")
    machine.claim(holder, lambda ctx: ctx.pool)
    ana = machine.start(Guard(Pool(["crate"])))
    ana.tick(0.1), burn(ana.ctx)
    if is_suspended:
        ana.push("stunned")
    twin = revive(machine, Guard(Pool()), saved(ana))
    twin = revive(machine, Guard(Pool()), saved(twin))
    twin.tick(0.1), twin.pop(), twin.tick(0.1)
    assert (twin.active, twin.ctx.log) == (("react/run",), ["leaves"])


def join_strangers(ctx):
    ctx.pool = Pool(["wall"])


@pytest.mark.parametrize("lose", [burn, join_strangers])
def test_after_a_loss_since_the_save_a_brain_remembers_what_it_last_saved(lose):
    ana = guard().start(Guard(red := Pool(["crate"])), name="ana")
    older = saved(ana)
    lose(ana.ctx), ana.go("stand")
    restore(ana, older)
    ana.tick(1)
    assert (ana.state, red.holder("crate")) == (Hide, "ana")
    ana.ctx.pool.add("well"), ana.go("stand"), ana.go(Hide), saved(ana)
    restore(ana, older)
    ana.tick(1)
    assert ana.state == "flee"


def test_an_agent_that_is_made_again_fails_if_its_item_has_been_discarded():
    world, machine, red = World(), guard(), Pool(["crate"])
    world.spawn("ana", machine, Guard(red))
    data = saved(world)
    world.despawn("ana"), red.discard("crate")
    restore(world, data, spawn=lambda name: (machine, Guard(red)))
    world.tick(1)
    assert world["ana"].state == "flee"


def test_a_discarded_item_passes_from_a_later_agent_back_to_its_holder():
    world, machine, red = World(), guard(), Pool(["crate"])
    world.spawn("ana", machine, Guard(red))
    data = saved(world)
    world.despawn("ana"), world.spawn("bo", machine, Guard(red)), red.discard("crate")
    restore(world, data, spawn=lambda name: (machine, Guard(red)))
    assert (red.holder("crate"), len(red)) == ("ana", 0)


def test_one_that_has_changed_squad_since_takes_no_item_of_the_same_key_from_its_holder():
    world, machine, red, blue = World(), guard(), Pool([0]), Pool([0])
    ana, _ = world.spawn("ana", machine, Guard(red)), world.spawn("bo", machine, Guard(blue))
    data = saved(world)
    ana.ctx.pool = blue
    restore(world, data)
    assert (red.holder(0), blue.holder(0)) == ("ana", "bo")


def test_pools_that_the_game_has_made_anew_for_a_load_are_the_ones_that_count():
    ana = guard().start(Guard(old := Pool(["crate"])), name="ana")
    data = saved(ana)
    new = ana.ctx.pool = Pool(["crate"])
    restore(ana, data)
    assert (old.holder("crate"), new.holder("crate")) == (None, "ana")


def test_an_item_that_a_brain_outside_the_save_holds_stays_with_that_one():
    machine, red = guard(), Pool(["crate"])
    ana = machine.start(Guard(red), name="ana")
    data = saved(ana)
    ana.go("stand")
    bo = machine.start(Guard(red), name="bo")
    restore(ana, data)
    ana.tick(1)
    assert (ana.state, bo.state, red.holder("crate")) == ("flee", Hide, "bo")


def test_a_pool_that_the_game_forgot_to_fill_is_refused():
    data = saved(guard().start(Guard(Pool(["crate"]))))
    with pytest.raises(SaveError, match=r"'crate' in 'guard/Hide'.* Add it"):
        revive(guard(), Guard(Pool()), data)


def test_so_is_an_item_that_the_brains_former_self_still_holds():
    ana = guard().start(Guard(red := Pool(["crate"])))
    with pytest.raises(SaveError, match="stop that brain first"):
        revive(ana.machine, Guard(red), saved(ana))


def test_a_limit_that_worked_at_the_save_must_work_for_a_brain_with_no_token():
    ana = guard("limit").start(Guard(turns := Tokens(1)))
    data = saved(ana)
    ana.ctx.pool = None
    restore(ana, data)
    assert (ana.state, turns.free) == (Hide, 0)
    ana.go("stand")
    with pytest.raises(SaveError, match=r"'guard/Hide'.*the limit gave None"):
        restore(ana, data)
    assert (ana.state, turns.free) == ("stand", 1)


def test_a_token_of_a_former_squad_comes_from_that_squad_or_not_at_all():
    ana = guard("limit").start(Guard(red := Tokens(1)))
    blue = ana.ctx.pool = Tokens(1)
    data = saved(ana)
    ana.go("stand")
    restore(ana, data)
    twin = revive(ana.machine, Guard(blue), data)
    twin.tick(1)
    assert (ana.state, twin.state, red.free, blue.free) == (Hide, "flee", 0, 1)


def test_a_root_that_loses_its_item_says_why():
    task = sequence("job", wait(5))
    task.claim("wait", lambda ctx: ctx.pool)
    ana = task.start(Guard(Pool(["crate"])))
    ana.tick(1), burn(ana.ctx)
    twin = revive(task, Guard(Pool()), saved(ana))
    twin.tick(1)
    assert twin.outcome == Fail("its token or item did not outlast the save")


def test_a_save_keeps_no_game_alive_whose_items_lead_back_to_it():
    world = World()
    brain = weakref.ref(world.spawn("ana", guard(), Guard(Pool([world], key=lambda _: "crate"))))
    save(world)
    del world
    gc.collect()
    assert brain() is None


def is_cut_short(action, call):
    """Whether the action was still running at that call of a Python function, and got Ctrl-C."""
    calls, tracer = count(1), sys.gettrace()

    def interrupt(*_):
        if next(calls) == call:
            raise KeyboardInterrupt

    sys.settrace(interrupt)
    try:
        action()
    except KeyboardInterrupt:
        pass
    finally:
        sys.settrace(tracer)
    return next(calls) > call


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("how", ["claim", "limit"])
@pytest.mark.parametrize(("during", "stride"), [("ticks", 1), ("a restore", 13)])
def test_a_restore_counts_a_pool_afresh_after_ctrl_c(how, during, stride):
    machine = guard(how)
    machine.go(Hide, to="stand", when=after(1))
    machine.go("stand", to=Hide, when=after(1))

    def attempt(call):
        pool = Pool(["crate", "wall", "well"]) if how == "claim" else Tokens(3)
        world, outsider = World(seed=1), machine.start(Guard(pool), name="outsider")
        for name in ("ana", "bo"):
            world.spawn(name, machine, Guard(pool))
        data = save(world)

        def load():
            restore(world, data, spawn=lambda name: (machine, Guard(pool)))

        def play():
            world.tick(1), world.tick(1), world.despawn("bo")

        if during == "a restore":
            play()
        was_cut_short = is_cut_short(play if during == "ticks" else load, call)
        load()
        assert (call, pool.free, save(world)) == (call, 0, data)
        world.tick(1)
        assert (call, pool.free) == (call, 2)
        world.tick(1), outsider.stop()
        assert (call, pool.free, world.counts()["Hide"]) == (call, 1, 2)
        return was_cut_short

    assert sum(takewhile(bool, map(attempt, count(1, stride)))) > 20
