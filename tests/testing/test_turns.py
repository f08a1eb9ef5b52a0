"""Stories and proofs for machines that take turns."""

import pytest
from attrs import define

from aikit import Act, DefinitionError, Fail, StateMachine, World, after, always, state, value
from aikit.tasks import act, fallback, loop
from aikit.testing import assert_always, assert_no_flicker, assert_reachable


@define
class Orc:
    x: int = 0
    has_key: bool = False


def walk(ctx):
    return "walk"


def knock(ctx):
    return "knock"


def perform(brain, action):
    if action == "walk" and brain.ctx.x == 1 and not brain.ctx.has_key:
        return Fail("locked")
    brain.ctx.x += action == "walk"
    return None


hunt = loop(fallback("hunt", act(walk), act(knock)))
orc = StateMachine("orc", "asleep", "yawning", hunt)
orc.go("asleep", to="yawning", on="noise")
orc.go("yawning", to=hunt, when=after(40))


def an_orc():
    return orc.start(Orc())


def a_lair():
    world = World()
    world.spawn("grok", orc, Orc())
    return world


def test_a_story_counts_turns_and_tells_of_each_action():
    story = assert_reachable(an_orc, "knock", events=["noise"], perform=perform)
    assert story.steps == ("send 'noise'", "take 42 turns")
    assert "orc: 'walk'\n" in str(story) and "orc: 'walk' is refused (locked)\n" in str(story)
    assert story.play().ctx.x == 1


def test_the_code_of_a_story_plays_the_same_rounds():
    def stays_outside(world):
        return world["grok"].ctx.x < 2

    with pytest.raises(AssertionError, match="set has_key of grok to True") as caught:
        assert_always(a_lair, stays_outside, events=["noise"], vary=["has_key"], perform=perform)
    code = str(caught.value).partition("As a test:\n\n")[2]
    assert "world.turn(perform)" in code
    names = {"a_lair": a_lair, "perform": perform, "stays_outside": stays_outside}
    exec(code, names)
    with pytest.raises(AssertionError):
        names["test_story"]()
    assert_always(a_lair, stays_outside, events=["noise"], perform=perform, examples=10)


def test_actions_alone_test_a_machine_only_if_it_has_nowhere_else_to_go():
    pacer = StateMachine("orc", loop(act(walk)))
    assert_always(lambda: pacer.start(Orc()), lambda x: x.ctx.x < 2, perform=perform, examples=2)
    restless = StateMachine("orc", state("pace", update=lambda ctx, dt: Act("knock")), "flee")
    restless.go("pace", to="flee", on="fire")
    with pytest.raises(AssertionError, match="was not tested"):
        assert_always(lambda: restless.start(Orc()), always, perform=perform, examples=2)


def test_a_missing_or_wrong_perform_is_named():
    with pytest.raises(DefinitionError, match="as perform="):
        assert_reachable(an_orc, "knock")
    with pytest.raises(DefinitionError, match=r"perform must take \(brain, action\)"):
        assert_reachable(an_orc, "knock", perform=lambda action: None)


def test_flicker_is_found_that_only_turns_have():
    def machine(last):
        has_key = value(Orc, "has_key")
        made = StateMachine("orc", "a", "b", last)
        made.go("a", to="a", when=has_key)
        made.go("a", to="b", when=has_key)
        made.go("b", to="a", when=has_key)
        return made

    assert_no_flicker(machine("rest"), Orc, prove=True)
    with pytest.raises(AssertionError, match="keeps changing state"):
        assert_no_flicker(machine(act(walk)), Orc)
    brain, changes = machine(act(walk)).start(Orc(has_key=True)), []
    brain.observe(lambda change: changes.append(change.new))
    for _ in range(3):
        brain.turn(perform)
    assert changes.count(("b",)) == 3


def test_a_steady_machine_is_proved_unless_a_state_returns_its_action():
    def machine(first):
        made = StateMachine("orc", first, loop(act(knock)))
        made.go("walk", to="knock", when=value(Orc, "x") > 3)
        made.go("knock", to="walk", when=value(Orc, "x") < 2)
        return made

    assert_no_flicker(machine(loop(act(walk))), Orc, prove=True)
    with pytest.raises(AssertionError, match="not proved"):
        assert_no_flicker(machine(state("walk", update=lambda c, dt: Act(1))), Orc, prove=True)
