import math

import numpy as np
import pytest

from aikit import ANY, AikitError, DefinitionError, Go, Parallel, Pop, Push, StateMachine, always
from tests.support import flag, logged, started, states, ticked


def test_a_new_state_first_updates_on_the_next_tick():
    m = StateMachine("m", *states("a b"), global_state=logged("g"))
    m.go("a", to="b", when=flag("go"), do=lambda ctx: ctx.log.append("do"))
    brain, ctx = started(m)
    assert ticked(brain) == "update g, update a"
    ctx.flags.add("go")
    assert ticked(brain) == "update g, exit a, do, enter b"
    assert ticked(brain) == "update g, update b"
    assert (brain.state, brain.previous, brain.time_in_state) == ("b", "a", 1)


@pytest.mark.parametrize(
    ("settle", "trace"),
    [(False, "exit a, enter b"), (True, "exit a, enter b, exit b, enter a, update a")],
)
def test_two_rules_that_always_hold_never_hang(settle, trace):
    m = StateMachine("m", *states("a b"), settle=settle)
    m.go("a", to="b", when=always)
    m.go("b", to="a", when=always)
    assert ticked(started(m)[0]) == trace


@pytest.mark.parametrize(
    ("flags", "winner"), [("high any own", "d"), ("any own", "c"), ("own later", "b")]
)
def test_rules_rank_by_priority_then_any_then_declaration(flags, winner):
    m = StateMachine("m", "a", "b", "c", "d", "e")
    m.go("a", to="b", when=flag("own"))
    m.go("a", to="e", when=flag("later"))
    m.go(ANY, to="c", when=flag("any"))
    m.go("a", to="d", when=flag("high"), priority=1)
    brain, _ = started(m, *flags.split())
    brain.tick(1)
    assert brain.state == winner


def test_an_outer_rule_beats_an_inner_one_whatever_their_priorities():
    inner = StateMachine("inner", "a", "b")
    inner.go("a", to="b", priority=99)
    m = StateMachine("m", inner, "out")
    m.go(inner, to="out")
    brain, _ = started(m)
    brain.tick(1)
    assert brain.state == "out"


def test_an_any_rule_that_is_there_blocks_lesser_rules_but_not_death():
    m = StateMachine("m", *states("flee idle fight dead"), final=["dead"])
    m.go(ANY, to="flee", when=flag("scared"), priority=1)
    m.go(ANY, to="fight", when=always)
    m.go("flee", to="idle", when=always)
    m.go(ANY, to="dead", when=flag("dead"))
    brain, ctx = started(m, "scared")
    assert ticked(brain) == "update flee"
    ctx.flags.add("dead")
    assert ticked(brain) == "exit flee, enter dead"
    assert ticked(brain) == "update dead"
    assert brain.done
    assert not brain.go("idle")


def test_a_cooldown_starts_ready_and_is_shared_by_the_sources():
    m = StateMachine("m", "a", "b", "c")
    m.go(["a", "b"], to="c", cooldown=3)
    m.go("c", to="b")
    brain, _ = started(m)
    assert [brain.tick(1) or brain.state for _ in range(5)] == ["c", "b", "b", "c", "b"]


def test_a_veto_passes_to_the_next_rule_and_force_overrides_it():
    m = StateMachine("m", logged("a", can_exit=lambda ctx: False), *states("b c"))
    m.go("a", to="b")
    m.go("a", to="c", when=flag("must"), force=True)
    brain, ctx = started(m)
    assert ticked(brain) == "update a"
    ctx.flags.add("must")
    assert ticked(brain) == "exit a, enter c"


def test_commands_apply_when_update_returns():
    m = StateMachine(
        "m",
        logged("a", update=lambda ctx, dt: Push("b")),
        logged("b", update=lambda ctx, dt: Pop()),
    )
    brain, _ = started(m)
    assert ticked(brain) == "update a, suspend a, enter b"
    assert ticked(brain) == "update b, exit b, resume a"


def test_a_command_resolves_in_the_nearest_machine_first():
    inner = StateMachine("inner", logged("a", update=lambda ctx, dt: Go("idle")), "idle")
    brain, _ = started(StateMachine("m", inner, "idle"))
    brain.tick(1)
    assert brain.active == ("inner/idle",)


def test_a_global_command_ends_the_tick_only_when_it_applies():
    hunger = logged("g", update=lambda ctx, dt: Push("eat"))
    brain, _ = started(StateMachine("m", *states("work eat"), global_state=hunger))
    assert ticked(brain) == "update g, suspend work, enter eat"
    assert ticked(brain) == "update g, update eat"


def test_a_region_that_was_just_entered_does_not_tick():
    left = StateMachine("left", *states("a"))
    right = StateMachine("right", *states("b c"))
    both = Parallel("both", left, right)
    both.go("a", to="c")
    assert ticked(started(both)[0]) == "exit b, exit a, enter a, enter c"


@pytest.mark.parametrize("dt", [-1, math.nan, math.inf, None, "1"])
def test_a_bad_dt_is_refused_and_changes_nothing(dt):
    brain, ctx = started(StateMachine("m", logged("a")))
    with pytest.raises(DefinitionError, match="brain 'm': dt is"):
        brain.tick(dt)
    assert (brain.time_in_state, ctx.take()) == (0, "")
    assert ticked(brain, 0) == "update a"


def test_a_tick_from_inside_a_hook_is_an_error():
    brain, _ = started(StateMachine("m", logged("a", update=lambda ctx, dt: ctx.brain.tick(1))))
    with pytest.raises(AikitError, match="inside one of its own hooks"):
        brain.tick(1)


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ("b", "returned 'b'. Return Go"),
        (Pop, "returned Pop. Return"),
        (Go("bb"), "Did you mean 'b'"),
    ],
)
def test_an_update_that_returns_a_mistake_is_told_so(returned, message):
    brain, _ = started(StateMachine("m", logged("a", update=lambda ctx, dt: returned), "b"))
    with pytest.raises(DefinitionError, match=message):
        brain.tick(1)
    assert brain.state == "a"


def test_a_command_from_enter_is_not_silently_dropped():
    m = StateMachine("m", logged("a", enter=lambda ctx: Go("b")), "b")
    with pytest.raises(DefinitionError, match="Only update and handle return commands"):
        started(m)


def test_a_float32_dt_does_not_cost_the_clock_its_precision():
    brain, _ = started(StateMachine("m", "a"))
    brain.tick(1e9)
    brain.tick(np.float32(0.5))
    assert brain.time_in_state - 1e9 == 0.5


def test_a_command_from_do_is_not_silently_dropped():
    m = StateMachine("m", "a", "b")
    m.go("a", to="b", do=lambda ctx: Pop())
    with pytest.raises(DefinitionError, match="do returned Pop"):
        started(m)[0].tick(1)


def test_a_dt_that_was_accepted_before_does_not_tick_a_stopped_or_busy_brain():
    dt = 0.5
    m = StateMachine("m", logged("a", update=lambda ctx, dt: ctx.brain.tick(dt)))
    brain, ctx = started(m)
    with pytest.raises(AikitError, match="inside one of its own hooks"):
        brain.tick(dt)
    brain.stop()
    assert (ctx.take(), ticked(brain, dt)) == ("update a, exit a", "")
