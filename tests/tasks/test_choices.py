from collections import Counter
from itertools import pairwise
from math import nan

import pytest

from aikit import DefinitionError, Fail, StateMachine, Succeed, Tokens, state, value
from aikit.saves import restore, save
from aikit.tasks import choice, loop, option, wait
from tests.support import flag, logged, ticked
from tests.tasks.support import Stage, begun, loses, run, say, timed, wins

x = value(Stage, "x")


def picks(task, count, **options):
    brain, _ = begun(loop(task), **options)
    return run(brain, count, 1).split(", ")


def test_it_picks_in_its_first_tick_and_gives_the_option_that_time():
    brain, ctx = begun(choice("c", option("a", 1), option(timed("b"), x), option("z", 2)), x=2)
    assert brain.state == "c"
    brain.tick(0.5)
    assert ctx.times == {"b": 0.5}


def test_it_ends_as_its_option_does_and_tries_no_other():
    brain, _ = begun(choice("c", option(loses("a"), 2), say("b")))
    assert ticked(brain) == "enter a, update a, exit a" and brain.outcome == Fail("a lost")


def test_with_no_option_left_it_fails():
    task = choice("c", option("a", 0), option("b", -1), option("c2", when=flag("no")), "d")
    task.limit("d", lambda ctx: ctx.pool)
    brain, _ = begun(task, pool=Tokens(0))
    brain.tick(1)
    assert brain.outcome == Fail("no option is left")


def test_weights_draw_in_proportion():
    task = choice("c", option(say("a"), 3), option(say("b"), x), option(say("z"), 0), by="weight")
    counts = Counter(picks(task, 4000, x=1))
    assert counts.keys() == {"a", "b"} and 2900 < counts["a"] < 3100


def test_no_repeat_bars_the_last_picks():
    task = choice("c", option(say("a"), 9), say("b"), say("z"), by="weight", no_repeat=1)
    assert all(one != other for one, other in pairwise(picks(task, 200)))
    task = choice("c", option(say("a"), 3), option(say("b"), 2), say("z"), no_repeat=2)
    assert picks(task, 6) == ["a", "b", "z"] * 2


def test_the_oldest_picks_are_forgotten_until_one_option_is_left():
    assert picks(choice("c", option(say("a"), 2), say("b"), no_repeat=5), 5) == [*"ababa"]


def test_a_cooldown_runs_from_the_exit_and_outlives_the_choice():
    big = option(logged("big", handle=lambda ctx, event: Succeed()), 2, cooldown=3)
    machine = StateMachine("m", choice("c", big, "small"))
    machine.go("c", to="c", on="again")
    brain, _ = begun(machine)
    run(brain, 5, 1)
    brain.send("finish")
    states = []
    for _ in range(4):
        brain.send("again")
        brain.tick(1)
        states.append(brain.state)
    assert states == ["small", "small", "small", "big"]


def rescoring(**options):
    return choice("c", option(logged("a", **options), 2), option(logged("b"), x), every=1, margin=1)


def test_every_switches_only_to_what_is_better_by_the_margin():
    brain, ctx = begun(rescoring())
    brain.tick(0)
    ctx.x = 3
    run(brain, 4, 0.5)
    assert brain.state == "a"
    ctx.x = 3.5
    assert ticked(brain, 0.5) == "update a"
    assert ticked(brain, 0.5) == "update a, exit a, enter b, update b"


def test_a_switch_asks_can_exit():
    brain, ctx = begun(rescoring(can_exit=lambda ctx: "free" in ctx.flags))
    brain.tick(0)
    ctx.x = 9
    run(brain, 3, 1)
    assert brain.state == "a"
    ctx.flags.add("free")
    brain.tick(1)
    assert brain.state == "b"


def test_the_running_option_is_exempt_from_its_own_token_and_no_repeat():
    task = choice("c", option(state("a"), 2, cooldown=9), "b", every=1, no_repeat=1)
    task.limit("a", lambda ctx: ctx.pool)
    brain, _ = begun(task)
    run(brain, 3, 1)
    assert brain.state == "a"


def test_a_running_option_that_is_out_gives_way():
    brain, ctx = begun(choice("c", option("a", 5, when=flag("ok")), wait(), every=1), "ok")
    brain.tick(1)
    ctx.flags.clear()
    brain.tick(1)
    assert brain.state == "wait"


@pytest.mark.parametrize("score", [nan, "high", None])
def test_a_score_that_is_no_number_raises_and_the_choice_tries_again(score):
    brain, ctx = begun(choice("c", option("a", lambda ctx: ctx.x)), x=score)
    with pytest.raises(DefinitionError, match="Make it a finite number"):
        brain.tick(1)
    ctx.x = 1
    brain.tick(1)
    assert brain.state == "a"


@pytest.mark.parametrize("every", [1, 2, 3, 7])
def test_every_keeps_its_beat_after_a_tick_that_spans_several_periods(every):
    """Times are in tenths, so that whole numbers say when it is due."""
    for long in range(1, 40):
        scored = []
        task = choice(
            "c", option("a", lambda ctx, log=scored: log.append(1) or 1), every=every / 10
        )
        brain, _ = begun(task)
        brain.tick(0)
        now = 0
        for dt in (long, 0, 1, 1, long, 1, 1, 1):
            scored.clear()
            brain.tick(dt / 10)
            assert len(scored) == (now + dt) // every - now // every, (long, now)
            now += dt


def test_an_every_that_raised_is_read_again_in_the_next_tick():
    task = choice("c", option("a", when=flag("ok")), option("b", 0.5), every=x)
    brain, ctx = begun(task, "ok", x=10)
    brain.tick(1)
    ctx.x, ctx.flags = nan, set()
    with pytest.raises(DefinitionError, match="nan"):
        brain.tick(9)
    ctx.x = 1
    brain.tick(1)
    assert brain.state == "b"


def picks_of(task, ticks, *flags):
    brain, _ = begun(task, *flags)
    return "".join(each[-1] for each in run(brain, ticks, 1).split(", ") if "update" in each)


def test_a_failed_option_is_out_until_another_has_succeeded():
    day = choice("c", option(loses("a"), 3), option(loses("b"), 2), option(wins("c"), 1))
    assert picks_of(loop(day), 6) == "abcabc"


def test_when_all_have_failed_the_oldest_failure_is_forgotten_first():
    day = choice("c", option(loses("a"), 1), option(loses("b"), 3), option(loses("c"), 2))
    assert picks_of(loop(day), 7) == "bcabcab"


def test_a_failed_option_that_has_a_cooldown_is_out_only_for_that():
    day = choice("c", option(loses("a"), 2, cooldown=0), option(wins("b"), 1))
    assert picks_of(loop(day), 3) == "aaa"


def test_failures_outlive_the_exit_and_a_save_but_not_an_interruption():
    m = StateMachine("m", choice("c", option(loses("a"), 2), option("b", 1)), "away")
    brain, ctx = begun(m)

    def visit():
        brain.go("away"), brain.go("c")
        restore(brain, save(brain))
        ctx.take()
        return "update a" in run(brain, 1, 1)

    assert [visit() for _ in range(4)] == [True, False, True, False]


def test_scoring_again_forgets_the_failures():
    day = choice("c", option(loses("a"), 2), option(logged("b"), 1), every=2)
    assert picks_of(loop(day), 3) == "abba"
