"""`variant`, `restart`, `pace` and the read-only additions."""

import pytest
from attrs import define

from aikit import (
    DefinitionError,
    Go,
    State,
    StateMachine,
    Tokens,
    UsageError,
    World,
    history,
    is_in,
    named,
)
from aikit.debug import to_mermaid
from aikit.saves import restore, save
from aikit.tasks import choice, loop, option, repeat, sequence, step, wait
from tests.support import Probe, logged, started, states
from tests.tasks.support import Stage, timed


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


def test_a_brain_in_place_of_its_name_is_explained():
    world = World()
    with pytest.raises(KeyError, match="Give the world its name"):
        world.pace(world.spawn("ana", StateMachine("m", "idle"), None), speed=2)


def test_a_variant_refuses_what_the_original_lacks():
    with pytest.raises(DefinitionError, match=r"variant.*Punc.*Did you mean"):
        grunt().variant("boss", replace={"Punc": Slam})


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


def paced(**options):
    world, ctx = World(), Stage()
    world.spawn("a", StateMachine("m", timed("a")), ctx, **options)
    return world, ctx


def test_pace_slows_an_agent_and_is_saved():
    (world, _), (other, ctx) = paced(), paced()
    world.pace("a", speed=0.25)
    restore(other, save(world))
    other.tick(2)
    assert ctx.times == {"a": 0.5} and other["a"].time == 0.5


def test_a_change_of_pace_loses_no_time():
    world, ctx = paced(every=3)
    for every in (4, 1, 2, 1):
        world.pace("a", every=every)
        for _ in range(3):
            world.tick(0.25)
    assert ctx.times == {"a": 3}


@pytest.mark.parametrize("options", [{"speed": -1}, {"every": "1"}, {"every": 9, "speed": "x"}])
def test_a_bad_pace_changes_nothing(options):
    world, ctx = paced()
    with pytest.raises(DefinitionError):
        world.pace("a", **options)
    world.tick(0.25)
    assert ctx.times == {"a": 0.25}


def test_spawn_makes_up_names_that_are_not_used_twice():
    world, machine = World(), StateMachine("rat", "a")
    first = world.spawn(None, machine, None).name
    world.despawn(first)
    assert len({first, *(world.spawn(None, machine, None).name for _ in range(3))}) == 4


def test_a_change_names_its_rule_and_event():
    machine = StateMachine("m", "a", "b")
    machine.go("a", to="b", on="knock", name="answer")
    brain, _ = started(machine)
    changes = []
    brain.observe(changes.append)
    brain.send("knock")
    brain.go("a")
    assert [(each.rule, each.event) for each in changes] == [("answer", "knock"), (None, None)]
    assert brain.machine is machine
