"""When a plan picks, what it starts, and how it ends."""

import copy
import pickle

import pytest

from aikit import Fail, StateMachine, Succeed, Tokens, World, state
from aikit.debug import why_awake
from aikit.saves import restore, save
from aikit.tasks import act, action, fallback, loop, plan, sequence, step, wait
from tests.tasks.plans.support import (
    Villager,
    add_logs,
    axe,
    failing,
    finished,
    first_pick,
    get_wood,
    noting,
    wood,
)


@pytest.mark.parametrize("dt", [0.1, 0.7, 1, 5])
def test_it_takes_the_cheapest_series_at_any_frame_rate(dt):
    brain = finished(get_wood(), Villager(), dt)
    assert (brain.outcome, brain.ctx.log) == (Succeed(), ["fetch axe", "chop", "chop"])
    assert 3 - 1e-9 <= brain.time < 3 + dt


def test_it_picks_on_its_first_tick_and_succeeds_there_if_the_goal_holds():
    brain = get_wood().start(Villager())
    assert brain.state == "get wood"
    brain.ctx.wood = 3
    brain.tick(0)
    assert (brain.outcome, brain.ctx.log) == (Succeed(), [])


def test_it_picks_again_only_when_an_action_ends():
    brain = get_wood().start(Villager())
    brain.tick(0.5)
    brain.ctx.wood = 3
    brain.tick(0.25)
    assert (brain.state, brain.outcome) == ("fetch axe", None)
    brain.tick(0.25)
    assert brain.outcome == Succeed()


def test_a_search_writes_nothing():
    ctx = Villager()
    assert first_pick(get_wood(), ctx) == "fetch axe"
    assert (ctx.axe, ctx.wood) == (False, 0)


def test_the_next_pick_sees_what_an_exit_hook_did():
    chop = step(state("chop", exit=add_logs), seconds=1)
    brain = finished(plan("p", wood >= 2, action(chop, sets={wood: wood + 2})), Villager())
    assert brain.ctx.log == ["chop"]


def test_an_action_that_failed_is_out_until_the_plan_ends():
    brain = loop(get_wood(fetch=failing("fetch axe"))).start(Villager())
    brain.tick(3)
    assert brain.ctx.log == ["fetch axe", "gather", "gather", "gather"]
    brain.ctx.wood = 0
    brain.tick(0)
    assert brain.ctx.log[4:] == ["fetch axe"]


def test_an_action_that_is_refused_by_its_guard_has_failed():
    guarded = step("fetch axe", fail_if=wood.eq(0))
    assert first_pick(get_wood(fetch=guarded), Villager()) == "gather"


@pytest.mark.parametrize("settle", [False, True])
def test_an_action_that_takes_no_time_and_changes_nothing_runs_once_in_a_tick(settle):
    task = plan("p", axe, action(noting("miss"), sets={axe: True}))
    brain = StateMachine("m", task, settle=settle).start(Villager())
    for dt in (0, 1, 0):
        brain.tick(dt)
    assert brain.ctx.log == ["miss"] * 3


def test_two_instant_actions_that_undo_each_other_do_not_hang():
    def toggle(ctx):
        ctx.axe = not ctx.axe

    task = plan(
        "p",
        wood > 0,
        action(wait(0, name="take", do=toggle), sets={axe: True}),
        action(wait(0, name="swing", do=toggle), when=axe, sets={wood: 1}),
    )
    brain = task.start(Villager())
    brain.tick(1)
    assert (brain.state, brain.outcome) == ("p", None)


def test_a_very_short_action_runs_a_bounded_number_of_times_in_a_tick():
    short = wait(1e-5, do=lambda ctx: ctx.log.append("shot"))
    brain = plan("p", axe, action(short, sets={axe: True})).start(Villager())
    brain.tick(1)
    assert len(brain.ctx.log) == 1000


def test_an_event_that_ends_an_action_starts_the_next_at_once():
    task = plan("p", wood >= 4, action(wait(on="felled", do=add_logs), sets={wood: wood + 2}))
    brain = task.start(Villager())
    brain.tick(0)
    brain.send("felled")
    assert brain.state == "wait"
    brain.send("felled")
    assert brain.outcome == Succeed()


def test_an_action_without_its_token_is_out_of_that_pick_only():
    task, saws = get_wood(goal=wood >= 5), Tokens(1)
    task.limit("chop", lambda ctx: ctx.saws)
    ana = task.start(Villager(axe=True, wood=3, saws=saws))
    bo = task.start(Villager(axe=True, saws=saws))
    for dt in (0, 1):
        ana.tick(dt)
        bo.tick(dt)
    assert (ana.outcome, bo.ctx.log, bo.state) == (Succeed(), ["gather"], "chop")
    bo.tick(1)
    assert (bo.state, saws.free) == ("chop", 0)


def test_a_claim_ends_with_its_action_and_one_on_the_plan_lasts():
    inner = get_wood()
    inner.claim("fetch axe", lambda ctx: ctx.trees)
    task = sequence("work", inner)
    task.claim("get wood", lambda ctx: ctx.trees)
    brain = task.start(Villager())
    brain.tick(0.5)
    assert brain.ctx.trees.free == 0
    brain.tick(1)
    assert (brain.state, brain.ctx.trees.free) == ("chop", 1)


def test_a_guard_around_a_plan_is_asked_between_its_actions():
    brain = finished(step(get_wood(), fail_if=axe), Villager(), dt=10)
    assert (brain.outcome, brain.ctx.log) == (Fail("axe held"), ["fetch axe"])


def test_a_fallback_tries_goals_in_order():
    hopeless = plan("rich", wood > 9, action("sigh", sets={axe: True}))
    assert first_pick(fallback("goals", hopeless, get_wood()), Villager()) == "fetch axe"


def test_a_plan_can_be_an_action_of_another():
    task = plan("fire", axe & (wood >= 3), action(get_wood(), sets={wood: 3, axe: True}))
    assert finished(task, Villager()).ctx.log == ["fetch axe", "chop", "chop"]


def test_an_agent_with_no_plan_goes_on_once_a_way_opens():
    brain = loop(get_wood(goal=axe)).start(Villager(shed_open=False))
    for _ in range(3):
        brain.tick(1)
    brain.ctx.shed_open = True
    brain.tick(1)
    assert brain.ctx.log == ["fetch axe"]


def test_in_a_turn_a_refused_action_is_out_and_the_next_best_is_taken_at_once():
    def perform(brain, deed):
        if deed == "door":
            return Fail("locked")
        brain.ctx.wood += 1
        return None

    ways = [
        action(act(lambda ctx, way=way: way, way), sets={wood: wood + 1}, cost=cost)
        for way, cost in (("door", 1), ("window", 2))
    ]
    brain = plan("p", wood >= 2, *ways).start(Villager())
    assert [brain.turn(perform) for _ in range(3)] == ["window", "window", None]
    assert brain.outcome == Succeed()


def test_a_brain_may_sleep_through_an_action_but_not_while_a_pick_is_waiting():
    world = World()
    working = world.spawn("ana", get_wood(), Villager())
    missing = world.spawn(
        "bo", plan("p", axe, action(noting("miss"), sets={axe: True})), Villager()
    )
    for _ in range(5):
        world.tick(0.1)
    assert not why_awake(working) and why_awake(missing)
    for _ in range(25):
        world.tick(0.1)
    assert (working.outcome, len(missing.ctx.log)) == (Succeed(), 30)


def test_a_suspended_plan_carries_on_with_its_action():
    machine = StateMachine("m", get_wood(), "flee")
    brain = machine.start(Villager())
    brain.tick(0.5)
    brain.push("flee")
    brain.tick(9)
    brain.pop()
    brain.tick(0.5)
    assert (brain.ctx.log, brain.state) == (["fetch axe"], "chop")


def test_a_save_and_a_copy_hold_the_running_action_and_the_failed_ones():
    task = get_wood(fetch=failing("fetch axe"))
    brain = task.start(Villager())
    brain.tick(0.5)
    restored = task.start(Villager())
    restore(restored, save(brain))
    for twin in (restored, copy.deepcopy(brain)):
        twin.ctx.log.clear()
        twin.tick(2.5)
        assert (twin.outcome, twin.ctx.log) == (Succeed(), ["gather"] * 3)


def test_a_plan_can_be_pickled():
    task = get_wood()
    finished(task, Villager())
    twin = pickle.loads(pickle.dumps(task))
    assert finished(twin, Villager()).ctx.log == ["fetch axe", "chop", "chop"]


def test_a_variant_replaces_an_action_s_task_and_keeps_its_terms():
    machine = StateMachine("m", get_wood())
    clumsy = machine.variant("clumsy", replace={"fetch axe": step(failing("drop axe"))})
    brain = clumsy.start(Villager())
    brain.tick(0)
    assert (brain.ctx.log, brain.state) == (["drop axe"], "gather")


def test_a_pick_that_raises_is_made_again_in_the_next_tick():
    task = get_wood(action("buy", sets={wood: 3}, cost=lambda ctx: 1 / len(ctx.log)))
    brain = task.start(Villager())
    with pytest.raises(ZeroDivisionError) as raised:
        brain.tick(0)
    assert "state 'get wood', its search" in raised.value.__notes__[0]
    brain.ctx.log.append("coin")
    brain.tick(0)
    assert brain.state == "buy"
