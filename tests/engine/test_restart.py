"""`brain.restart` begins again, with or without a new context."""

import pytest

from aikit import (
    StateMachine,
    Tokens,
    UsageError,
    history,
)
from tests.support import Probe, logged, started, states
from tests.tasks.support import Stage


def test_restart_exits_all_and_forgets():
    inner = StateMachine("inner", *states("a b"))
    machine = StateMachine("m", *states("idle"), inner)
    machine.go("idle", to=history(inner), on="back", cooldown=9)
    brain, ctx = started(machine)
    brain.send("back")
    brain.go("b")
    brain.push("idle")
    ctx.take()
    assert brain.restart() and ctx.take() == "exit idle, exit b, enter idle"
    assert brain.send("back") and brain.state == "a"


@pytest.mark.parametrize("end", [lambda brain: brain.stop(), lambda brain: brain.go("dead")])
def test_restart_works_when_done_or_stopped_and_takes_a_new_context(end):
    brain, _ = started(StateMachine("m", logged("a"), "dead", final=["dead"]))
    end(brain)
    fresh = Stage()
    assert brain.restart(ctx=fresh) and brain.running and not brain.done
    assert fresh.take() == "enter a" and fresh.me.brain is brain


def test_a_restart_from_a_hook_waits_for_the_step():
    brain, ctx = started(
        StateMachine("m", logged("a", update=lambda c, dt: c.brain.restart() or None))
    )
    brain.tick(1)
    assert ctx.take() == "update a, exit a, enter a"


def test_a_restart_that_lacks_a_token_changes_nothing():
    machine = StateMachine("m", *states("a b"))
    machine.limit("a", lambda ctx: ctx.pool)
    brain, ctx = started(machine)
    assert brain.restart()
    ctx.take()
    with pytest.raises(UsageError, match="token"):
        brain.restart(ctx=Probe(pool=Tokens(0)))
    assert (brain.ctx, ctx.take(), ctx.pool.free) == (ctx, "", 0)
