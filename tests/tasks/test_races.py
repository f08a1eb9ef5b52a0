import pytest

from aikit import Fail, Parallel, StateMachine, Succeed, after
from aikit.tasks import call, loop, race, sequence, step, wait
from tests.support import logged
from tests.tasks.support import begun, loses, run, say, timed


def test_it_ends_as_the_first_to_end_does_and_exits_the_others():
    brain, _ = begun(race("r", step(logged("a"), seconds=9), loses("b")))
    assert run(brain, 1, 1) == "update a, update b, exit b, exit a"
    assert brain.outcome == Fail("b lost")


@pytest.mark.parametrize("fps", [1, 7, 60])
def test_the_earliest_end_wins_at_any_frame_rate(fps):
    racers = step(timed("slow"), timeout=0.7), step(timed("fast"), seconds=0.3), timed("idle")
    brain, ctx = begun(sequence("s", race("r", *racers), timed("next")))
    run(brain, fps, 1 / fps)
    assert ctx.times == pytest.approx({"slow": 0.3, "fast": 0.3, "idle": 0.3, "next": 0.7})


@pytest.mark.parametrize("end", ["timer", "event", "call"])
def test_the_racer_that_is_listed_earlier_wins_a_tie(end):
    def racer(name):
        def note(ctx):
            ctx.log.append(name)

        options = {"seconds": 1} if end == "timer" else {"on": "go"}
        return call(note, name=name) if end == "call" else wait(name=name, do=note, **options)

    brain, _ = begun(race("r", racer("a"), racer("b")))
    brain.send("go")
    assert (run(brain, 1, 1), brain.outcome) == ("a", Succeed())


def test_a_racer_that_lost_runs_no_otherwise():
    lost = wait(timeout=2, otherwise=lambda ctx: ctx.log.append("otherwise"))
    brain, _ = begun(race("r", lost, wait(1)))
    assert (run(brain, 1, 5), brain.outcome) == ("", Succeed())


def test_a_racer_whose_guard_holds_loses_the_race_for_all():
    brain, _ = begun(race("r", wait(1), step("a", fail_if=lambda ctx: True)))
    brain.tick(0)
    assert isinstance(brain.outcome, Fail)


def test_a_suspended_race_stands_still():
    m = StateMachine("m", sequence("s", race("r", wait(2), wait(3)), say("won")), "stunned")
    m.push("s", to="stunned", on="hit")
    m.pop("stunned", when=after(5))
    brain, _ = begun(m)
    brain.tick(1), brain.send("hit")
    assert [run(brain, 1, dt) for dt in (5, 0.5, 0.5)] == ["", "", "won"]


def test_a_race_in_a_loop_starts_all_its_racers_again():
    brain, _ = begun(loop(race("r", sequence("s", wait(1), say("a")), wait(1.5, do=pytest.fail))))
    assert run(brain, 1, 3.5) == "a, a, a"


def test_a_race_needs_the_tokens_of_all_its_racers_and_returns_them():
    def limited():
        task = race("r", wait(1), "a")
        task.limit("a", lambda ctx: ctx.pool)
        return task

    holder, ctx = begun(limited())
    late, _ = begun(sequence("s", wait(0), limited()), pool=ctx.pool)
    late.tick(0), holder.tick(1)
    assert (late.outcome, ctx.pool.free) == (Fail("no token or item is free"), 1)


@pytest.mark.parametrize("fps", [1, 10])
def test_regions_end_their_steps_in_order_of_time(fps):
    def region(name, seconds):
        return loop(sequence(name, wait(seconds), say(name)))

    brain, _ = begun(Parallel("p", region("a", 0.4), region("b", 0.25)))
    assert run(brain, fps, 1 / fps) == "b, a, b, b, a, b"


@pytest.mark.parametrize("as_region", [False, True])
def test_a_step_that_is_a_region_or_the_root_exits_its_member_when_it_ends(as_region):
    flash = step(logged("flash"), seconds=1)
    top = Parallel("p", flash, "walk") if as_region else flash
    top.limit("flash", lambda ctx: ctx.pool)
    brain, ctx = begun(top)
    assert (ctx.pool.free, run(brain, 2, 1), ctx.pool.free) == (0, "update flash, exit flash", 1)
    brain.stop()
    assert ctx.take() == ""
