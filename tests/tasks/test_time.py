"""Time is spent once."""

from copy import deepcopy

import pytest

from aikit import Fail, Parallel, StateMachine, Succeed, World, after, between, held_for, value
from aikit.tasks import call, check, loop, repeat, retry, sequence, step, wait
from tests.support import flag, logged, ticked
from tests.tasks.support import Hit, Stage, begun, loses, run, say, timed, wins


@pytest.mark.parametrize("fps", [1, 7, 20, 60, 144, 1000])
def test_a_cycle_of_one_second_runs_sixty_times_a_minute(fps):
    cycle = sequence(
        "attack",
        step(timed("windup"), seconds=0.6),
        step(timed("strike"), seconds=0.05),
        step(timed("recover"), seconds=0.35),
        say("hit"),
    )
    brain, ctx = begun(loop(cycle))
    assert run(brain, 60 * fps, 1 / fps).count("hit") == 60
    assert ctx.times == pytest.approx({"windup": 36, "strike": 3, "recover": 21})


def test_what_is_left_depends_on_how_the_step_ended():
    def given_to_next(first, *flags):
        brain, ctx = begun(sequence("s", first, timed("next")), *flags)
        brain.tick(1)
        return ctx.times["next"]

    assert given_to_next(wait(0.25)) == 0.75
    assert given_to_next(wins("a")) == 0
    assert given_to_next(wait(until=flag("go")), "go") == 1
    assert given_to_next(check(flag("go")), "go") == given_to_next(say("hi")) == 1


def test_a_step_checks_fail_if_then_until_and_then_updates():
    task = step(logged("a"), fail_if=flag("bad"), until=flag("good"))
    for flags, outcome, log in [
        (["bad", "good"], Fail("bad held"), ""),
        (["good"], Succeed(), "exit a"),
        ([], None, "update a"),
    ]:
        brain, _ = begun(task, *flags)
        assert (ticked(brain), brain.outcome) == (log, outcome)


def test_a_nested_machines_timers_run_from_the_moment_its_step_began():
    inner = StateMachine("inner", "a", "b")
    inner.go("a", to="b", when=after(1))
    brain, _ = begun(sequence("s", wait(0.75), inner))
    brain.tick(1)
    assert brain.time_in_state == 0.25
    brain.tick(0.5)
    assert brain.state == "a"
    brain.tick(0.25)
    assert brain.state == "b"


def test_a_nested_machines_timers_stop_when_its_step_ends():
    inner = StateMachine("inner", "a", logged("b"))
    inner.go("a", to="b", when=after(0.75))
    brain, _ = begun(sequence("s", step(inner, seconds=0.5), "rest"))
    assert ticked(brain) == "" and brain.state == "rest"


def test_held_for_counts_only_the_steps_own_time():
    brain, _ = begun(sequence("s", wait(0.75), wait(until=held_for(flag("on"), 1))), "on")
    run(brain, 3, 0.5)
    assert not brain.done
    run(brain, 2, 0.5)
    assert brain.done


def test_a_global_state_updates_last_with_the_time_that_the_steps_used():
    brain, ctx = begun(sequence("s", wait(0.25), wait(1), global_state=timed("g")))
    run(brain, 3, 1)
    assert ctx.times == {"g": 1.25}
    brain, ctx = begun(sequence("s", logged("a"), global_state=logged("g")))
    assert ticked(brain) == "update a, update g"


@pytest.mark.parametrize("early", range(4, 8))
def test_a_step_gets_no_time_from_before_its_entry_under_every(early):
    machine = StateMachine("m", "idle", step(timed("work"), seconds=5))
    machine.go("idle", to="work", on="go")
    world, ctx = World(), Stage()
    brain = world.spawn("a", machine, ctx, every=4)
    for tick in range(16):
        if tick == early:
            brain.send("go")
        world.tick(0.25)
    assert ctx.times["work"] == (13 - early) * 0.25  # its last turn was the 13th tick


def test_a_duration_is_read_once_when_its_step_begins():
    brain, ctx = begun(loop(sequence("s", wait(value(Stage, "x") / 2), say("done"))), x=4)
    ctx.x = 2
    assert [ticked(brain) for _ in range(4)] == ["", "done", "done", "done"]


def test_drawn_durations_follow_the_seed():
    task = loop(sequence("s", wait(between(1, 3)), say("x")))

    def beats(seed):
        brain, _ = begun(task, seed=seed)
        return [ticked(brain, 0.25) for _ in range(200)]

    assert beats(1) == beats(1) != beats(2)
    assert 20 <= beats(1).count("x") <= 30


def test_a_loop_that_takes_no_time_does_one_round_a_tick():
    brain, _ = begun(loop(say("x")))
    assert [ticked(brain, dt) for dt in (1, 0, 5)] == ["x"] * 3


def test_a_loop_does_a_thousand_rounds_in_a_tick_at_most():
    brain, _ = begun(loop(sequence("s", wait(1e-6), say("x"))))
    assert ticked(brain).count("x") == 1000


def test_a_new_round_is_entered_as_the_last_ends():
    brain, _ = begun(loop(wins("a")))
    assert ticked(brain) == "update a, exit a, enter a"


@pytest.mark.parametrize(
    ("task", "updates", "outcome"),
    [
        (repeat(wins("a"), 3), 3, Succeed()),
        (repeat(loses("a"), 3), 1, Fail("a lost")),
        (retry(loses("a"), 3), 3, Fail("a lost")),
        (retry(wins("a"), 3), 1, Succeed()),
        (repeat(repeat(wins("a"), 2), 3), 6, Succeed()),
        (loop(loses("a")), 9, None),
        (repeat(wins("a")), 9, None),
        (step(loop(wins("a")), seconds=4), 4, Succeed()),
    ],
)
def test_rounds(task, updates, outcome):
    brain, _ = begun(task)
    assert (run(brain, 9, 1).count("update"), brain.outcome) == (updates, outcome)


def test_nothing_that_takes_no_time_runs_in_start_or_in_a_rules_entry():
    machine = StateMachine("m", sequence("s", say("x"), "rest"))
    machine.go("s", to="s", on="again")
    ctx = Stage()
    brain = machine.start(ctx)
    assert ctx.take() == "" and ticked(brain) == "x"
    brain.send("again")
    assert ctx.take() == ""


def test_three_events_in_one_frame_count_three_times():
    hits = []
    brain, _ = begun(loop(sequence("s", wait(on=Hit), call(hits.append))))
    assert all(brain.send(Hit()) for _ in range(3)) and len(hits) == 3


def test_nested_loops_do_not_multiply_what_an_event_runs_at_once():
    calls = []
    task = step(call(lambda ctx: calls.append(ctx) or Fail()), on=Hit)
    for _ in range(12):
        task = retry(task, 2)
    brain, _ = begun(loop(task))
    brain.send(Hit())
    assert len(calls) == 1


def test_seconds_win_a_tie_with_the_timeout():
    for timeout, outcome in [(1, Succeed()), (0.5, Fail("it timed out"))]:
        brain, _ = begun(wait(1, timeout=timeout))
        brain.tick(2)
        assert brain.outcome == outcome


def test_a_steps_conditions_see_no_time_from_after_its_end():
    brain, _ = begun(wait(1.5, fail_if=held_for(flag("bad"), 1)), "bad")
    run(brain, 2, 1)  # it is first seen to hold at 1, so it would have held for long enough at 2
    assert brain.outcome == Succeed()


def test_what_follows_regions_gets_what_the_last_of_them_left():
    inner = StateMachine("inner", "a", "b")
    inner.go("a", to="b")
    regions = Parallel("p", sequence("early", step(inner, seconds=0.25)), wait(0.5))
    brain, ctx = begun(sequence("s", regions, timed("next")))
    brain.tick(1)
    assert ctx.times == {"next": 0.5}


def test_a_region_that_ended_earlier_takes_no_time_from_what_follows():
    early = StateMachine("early", "a", timed("rest"), final=["rest"])
    early.go("a", to="rest")
    regions = Parallel("p", early, step(timed("work"), seconds=1.25), global_state=timed("watch"))
    brain, ctx = begun(sequence("s", regions, timed("next")))
    brain.tick(1), brain.tick(1)
    assert ctx.times == {"watch": 2, "rest": 0.25, "work": 1.25, "next": 0.75}


def busy_machine():
    machine = StateMachine("rest", "sit", "lie")
    machine.go("sit", to="lie")
    return machine


@pytest.mark.parametrize("rest", [lambda: wait(0.75, name="rest"), busy_machine])
def test_what_goes_on_in_a_final_state_does_not_move_its_regions_end(rest):
    early = StateMachine("early", rest(), final=["rest"])
    brain, ctx = begun(sequence("s", Parallel("p", early, wait(0.25)), timed("next")))
    brain.tick(1)
    assert ctx.times == {"next": 0.75}


def test_a_copy_of_a_paced_brain_gives_a_step_no_time_from_before_its_entry():
    machine = StateMachine("m", "idle", step(timed("work"), seconds=9))
    world = World()
    world.spawn("ana", machine, Stage(), every=4)
    world.tick(1), world.tick(1), world.tick(1)
    world = deepcopy(world)
    world["ana"].go("work")
    world.tick(1), world.tick(1)
    assert world["ana"].ctx.times == {"work": 2}
