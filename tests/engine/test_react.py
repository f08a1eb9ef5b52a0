"""`react` runs a function at an event, and changes no state."""

from aikit import ANY, StateMachine
from tests.support import flag, logged, started, states
from tests.tasks.support import Hit


def note(ctx, event):
    ctx.log.append(f"had {getattr(event, 'damage', event)}")


def test_reactions_run_before_their_levels_rules_and_do_not_stop_the_event():
    inner = StateMachine("inner", *states("a"))
    inner.react("a", on="x", do=note)
    machine = StateMachine("m", inner, *states("b"))
    machine.go(inner, to="b", on="x")
    machine.react(ANY, on="x", do=lambda ctx: ctx.log.append("any"))
    brain, ctx = started(machine)
    assert brain.send("x") and ctx.take() == "had x, any, exit a, enter b"


def test_a_reaction_has_a_condition_a_filter_and_a_cooldown():
    machine = StateMachine("m", logged("a"))
    machine.react(
        "a", on=Hit, do=note, when=flag("on"), where=lambda ctx, hit: hit.damage, cooldown=1
    )
    brain, ctx = started(machine)
    assert not brain.send(Hit())
    ctx.flags.add("on")
    assert [brain.send(Hit(damage)) for damage in (0, 1, 2)] == [False, True, False]
    brain.tick(1)
    assert brain.send(Hit(3)) and ctx.take() == "had 1, update a, had 3"
