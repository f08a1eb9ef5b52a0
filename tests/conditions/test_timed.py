import pytest

from aikit import (
    AikitError,
    Parallel,
    StateMachine,
    after,
    always,
    done,
    held_for,
    is_in,
    latch,
    never,
    value,
)
from tests.support import Probe, flag, started

x = value(Probe, "x")


def leaving(when):
    m = StateMachine("m", "a", "b", "alarm")
    m.go("a", to="b", when=when)
    return m


def ticks_until_it_leaves(brain, dt):
    return next(n for n in range(1, 5000) if brain.tick(dt) or brain.state == "b")


@pytest.mark.parametrize("age", [0, 86_400])
@pytest.mark.parametrize(
    ("seconds", "dt", "ticks"), [(2, 1 / 60, 120), (0.3, 0.1, 3), (60, 1 / 60, 3600)]
)
def test_after_tolerates_float_error_even_in_an_old_brain(age, seconds, dt, ticks):
    brain, _ = started(leaving(after(seconds)), at="b")
    brain.tick(age)
    brain.go("a")
    assert ticks_until_it_leaves(brain, dt) == ticks


@pytest.mark.parametrize("interruption", ["break", "push"])
def test_held_for_starts_again_after(interruption):
    brain, ctx = started(leaving(held_for(x >= 0, 2)))
    brain.tick(1)
    brain.tick(1)
    if interruption == "push":
        assert brain.push("alarm") and brain.pop()
    else:
        ctx.x = -1
        brain.tick(1)
        ctx.x = 0
    assert ticks_until_it_leaves(brain, 1) == 3


def test_sampling_is_never_short_circuited():
    brain, ctx = started(leaving(flag("ask") & held_for(always, 2)))
    for _ in range(3):
        brain.tick(1)
    ctx.flags.add("ask")
    assert ticks_until_it_leaves(brain, 1) == 1


def test_a_latch_keeps_one_memory_across_states():
    close = latch(on=x < 3, off=x > 5)
    m = leaving(close)
    m.go("b", to="a", when=~close)
    brain, ctx = started(m)
    seen = []
    for ctx.x in (4, 2, 4, 5, 6, 4):
        brain.tick(1)
        seen.append(brain.state)
    assert "".join(seen) == "abbbaa"


def test_off_wins_a_tie():
    brain, _ = started(leaving(latch(on=always, off=always)))
    brain.tick(1)
    assert brain.state == "a"


def test_two_brains_have_no_memory_in_common():
    m = StateMachine("m", "a", "b")
    m.go("a", to="b", when=latch(on=flag("on"), off=never) & held_for(flag("on"), 1), cooldown=99)
    (first, _), (second, ctx) = started(m, "on"), started(m)
    assert ticks_until_it_leaves(first, 1) == 2
    second.tick(5)
    ctx.flags.add("on")
    assert ticks_until_it_leaves(second, 1) == 2


def test_is_in_sees_another_region():
    brain, _ = started(
        Parallel("both", leaving(is_in("crouch")), StateMachine("legs", "stand", "crouch"))
    )
    brain.tick(1)
    assert brain.state == "a"
    brain.go("crouch")
    assert ticks_until_it_leaves(brain, 1) == 1


@pytest.mark.parametrize(
    "cond", [after(1), held_for(always, 1), latch(on=always, off=never), is_in("a"), done], ids=str
)
def test_without_a_brain_they_raise(cond):
    with pytest.raises(AikitError, match="needs a brain"):
        (always & cond).evaluate(Probe())
