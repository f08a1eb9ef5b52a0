"""Why there is no plan, and why an action is not in it."""

import gzip
from collections import Counter

from aikit import StateMachine, Tokens, World, value
from aikit.debug import Recorder, why_not
from aikit.tasks import action, fallback, loop, plan, step
from tests.tasks.plans.support import Villager, add_twig, axe, failing, get_wood, shed_open, wood


def lines(report):
    return [line.strip() for line in str(report).splitlines()]


def test_it_gives_the_series_and_what_one_with_each_other_action_would_cost():
    task = get_wood(
        action("whistle", sets={value(Villager, "saws"): None}),
        action("steal", when=~shed_open, sets={wood: 9}),
        action("buy", when=axe, sets={wood: 9}, cost=8),
        action("burn", when=wood > 5, sets={wood: 0}),
    )
    brain = task.start(Villager())
    brain.tick(0.5)
    assert lines(why_not(brain, "gather"))[2:] == [
        "[yes] its plan is fetch axe, chop x2, at a cost of 10",
        "[yes] fetch axe is step 1 of 3",
        "[yes] chop is steps 2, 3 of 3",
        "[no]  gather could start now, but the best series with it is fetch axe, chop, gather, "
        "at a cost of 14",
        "[no]  whistle sets nothing that can bear on the goal",
        "[no]  steal needs `not shed_open`, which no action can bring about",
        "[no]  buy needs `axe` first, but the best series with it is fetch axe, buy, at a cost "
        "of 10, and ties go to what is declared first",
        "[no]  burn needs `wood > 5` first, but no series with it was found",
    ]


def test_it_follows_a_missing_plan_back_to_the_action_that_failed():
    brain = get_wood(goal=axe & (wood > 0), fetch=failing("fetch axe")).start(Villager())
    brain.tick(1)
    assert lines(why_not(brain, "chop"))[2:] == [
        "[no]  no plan: no action can bring about `axe`",
        "[no]  fetch axe has failed, and is out until the plan ends",
        "[no]  chop needs `axe`, which no action can bring about",
        "[no]  gather could start now, but there is no plan",
    ]


def test_the_reason_outlives_the_plan():
    brain = fallback("goals", get_wood(goal=axe), "idle").start(Villager(shed_open=False))
    brain.tick(1)
    assert "no action can bring about `axe`" in why_not(brain, "get wood").summary


def test_it_names_who_holds_an_action_s_token():
    task, saws = get_wood(), Tokens(1)
    task.limit("chop", lambda ctx: ctx.saws)
    ana, bo = (task.start(Villager(axe=True, saws=saws), name=name) for name in ("ana", "bo"))
    ana.tick(0)
    [verdict] = why_not(bo, "chop").verdicts
    assert verdict.status == "tokens"
    assert verdict.reason == "chop might be used, but no token is free for chop (held by ana)"


def test_a_recording_holds_each_pick(tmp_path):
    world = World()
    world.spawn("ana", StateMachine("m", loop(get_wood())), Villager())
    recorder = Recorder(world)
    for _ in range(8):
        world.tick(0.4)
    told = [lines(recorder.why_not("ana", "gather", tick=tick))[2] for tick in (1, 4, 8)]
    assert told == [
        "[yes] its plan is fetch axe, chop x2, at a cost of 10",
        "[yes] at tick 3, its plan is chop x2, at a cost of 8",
        "[no]  its goal holds",
    ]
    recorder.save(tmp_path / "recording")
    assert b"fetch axe, chop x2" in gzip.decompress((tmp_path / "recording").read_bytes())


def test_a_recorder_adds_no_call_of_the_game_s_functions():
    def calls_made(is_recorded):
        calls = Counter()

        def counted(name, read):
            return value(lambda ctx: calls.update([name]) or read(ctx))

        some, open_ = counted("some", wood), counted("open", shed_open)
        task = plan(
            "p",
            wood >= 3,
            action(step("gather", seconds=1, do=add_twig), sets={wood: wood + 1}),
            action("buy", when=axe | (some > 5) | open_.eq(False), sets={wood: 3}, cost=some + 1),
            action("forge", when=open_, sets={axe: True}, cost=9),
        )
        world = World()
        world.spawn("ana", task, Villager())
        recorder = Recorder(world) if is_recorded else None
        world.tick(5)
        return calls, recorder

    assert calls_made(True)[0] == calls_made(False)[0] != {}
