"""`variant` copies a machine, with members added or replaced."""

import pytest
from attrs import define

from aikit import (
    DefinitionError,
    Go,
    State,
    StateMachine,
    is_in,
    named,
)
from aikit.debug import to_mermaid
from aikit.tasks import choice, loop, option, repeat, sequence, step, wait
from tests.support import started


class Punch(State):
    pass


@define
class Slam(State):
    force: int = 1


class Chase(State):
    def update(self, ctx, dt):
        return Go(Punch)


def grunt():
    combat = StateMachine("combat", Chase, Punch)
    machine = StateMachine("grunt", "idle", combat)
    machine.go("idle", to=combat, on="seen")
    machine.go(combat, to="idle", when=is_in(Punch))
    machine.limit(Punch, lambda ctx: ctx.pool)
    return machine


@pytest.mark.parametrize("old", [Punch, "Punch", "combat/Punch"])
def test_rules_commands_conditions_and_limits_reach_a_replacement(old):
    original = grunt()
    started(original)
    brain, ctx = started(original.variant("boss", replace={old: Slam(3)}))
    brain.send("seen")
    brain.tick(1)
    assert (brain.active, brain.find(Slam), ctx.pool.free) == (("combat/Slam",), Slam(3), 0)
    brain.tick(1)
    assert brain.state == "idle" and "combat/Punch" in original.paths


def test_a_variants_rules_are_its_own():
    original = grunt()
    boss = original.variant("boss", add=["enraged"])
    boss.go(Chase, to="enraged", on="hit")
    for machine, expected in [(boss, "enraged"), (original, Chase)]:
        brain, _ = started(machine, at=Chase)
        brain.send("hit")
        assert (brain.name, brain.state) == (machine.name, expected)


def test_a_replaced_step_keeps_its_time_and_its_score():
    fight = choice("fight", "idle", option(sequence("s", step(Punch, seconds=1), wait()), 2))
    brain, _ = started(StateMachine("m", fight).variant("boss", replace={Punch: Slam}))
    brain.tick(0.5)
    assert brain.state is Slam
    brain.tick(0.5)
    assert brain.state == "wait"


@pytest.mark.parametrize(
    ("member", "old", "new", "meant"),
    [
        (step(Punch, seconds=1), "Punch", Slam, step(Slam, seconds=1)),
        (step("aim", seconds=1), "s/aim", Slam, step(Slam, seconds=1)),
        (step(Punch, seconds=1), Punch, step(Slam, seconds=3), step(Slam, seconds=3)),
        (wait(1, name="dig"), "dig", wait(3, name="dig"), wait(3, name="dig")),
        (wait(1, name="dig"), "dig", Slam, Slam),
        (loop(step(Punch, seconds=1)), "Punch", wait(3), loop(wait(3))),
        (loop(step(Punch, seconds=1)), Punch, repeat(Slam, 2), repeat(Slam, 2)),
        (named("hit", step(Punch, seconds=1)), "hit", Slam, Slam),
    ],
)
def test_a_step_or_a_loop_stays_unless_the_replacement_brings_its_own(member, old, new, meant):
    variant = StateMachine("m", sequence("s", member)).variant("m", replace={old: new})
    assert to_mermaid(variant) == to_mermaid(StateMachine("m", sequence("s", meant)))


def test_a_variant_refuses_what_the_original_lacks():
    with pytest.raises(DefinitionError, match=r"variant.*Punc.*Did you mean"):
        grunt().variant("boss", replace={"Punc": Slam})
