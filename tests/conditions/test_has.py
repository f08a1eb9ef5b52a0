"""`has`, and values that join as conditions because they are declared bool."""

import pickle
from itertools import product
from typing import Annotated

import pytest
from attrs import Factory, define

from aikit import DefinitionError, StateMachine, all_of, any_of, between, held_for, value
from aikit.blackboard import Blackboard, Facts, Key, shared
from aikit.debug import Recorder, lint, to_mermaid, why_not

THREATS, ALARM = Facts("threats", str, int, ttl=2), Key("alarm", bool, default=False)


@define
class Guard:
    armed: bool = False
    awake: Annotated[bool, "marked"] = False
    hp: int = 5
    unsure: bool | None = None
    target: str = "player"
    bag: list[str] = Factory(list)
    board: Blackboard = Factory(lambda: Blackboard(keys=[THREATS, ALARM]))
    threats = shared(THREATS)
    alarm = shared(ALARM)


armed, awake, hp = value(Guard, "armed"), value(Guard, "awake"), value(Guard, "hp")
bag, target, threats = value(Guard, "bag"), value(Guard, "target"), value(Guard, "threats")


@value
def hurt(ctx) -> bool:
    return ctx.hp < 3


def hunter(when):
    machine = StateMachine("guard", "patrol", "hunt")
    machine.go("patrol", to="hunt", when=when)
    machine.go("hunt", to="patrol", when=~when)
    return machine


def test_bool_values_join_with_each_other_and_with_conditions():
    cond = armed & ~awake | hurt & (hp > 1) | ~value(Guard, "alarm") & awake & armed
    assert str(armed & ~awake | hurt) == "(armed and not awake) or hurt"
    assert (all_of(armed, hurt), any_of(armed, hurt)) == (armed & hurt, armed | hurt)
    for a, b, points in product([False, True], [False, True], [0, 2, 5]):
        ctx, expected = Guard(a, b, points), a or points == 2
        brain = hunter(cond).start(ctx)
        brain.tick(1)
        assert cond.evaluate(ctx) == cond.explain(ctx).holds == (brain.state == "hunt") == expected


@pytest.mark.parametrize("other", [hp, value(Guard, "unsure"), value(lambda ctx: True), hp + 1])
def test_a_value_that_is_not_declared_bool_does_not_join(other):
    for join in (lambda: ~other, lambda: armed & other, lambda: other | armed):
        with pytest.raises(DefinitionError, match="not declared as bool"):
            join()


def test_a_comparison_without_its_brackets_is_still_refused():
    with pytest.raises(DefinitionError, match="brackets"):
        _ = hp > 20 & armed
    with pytest.raises(DefinitionError, match="brackets"):
        _ = armed & hp > 20


def test_has_prints_and_explains_itself():
    ctx = Guard(bag=["key"])
    ctx.threats["player"] = 3
    assert str(bag.has("key").explain(ctx)) == "[yes] 'key' in bag (bag is ['key'])"
    assert str(threats.has(target).explain(ctx)) == (
        "[yes] target in threats (target is 'player', threats is {'player': 3})"
    )
    assert not bag.has(target).evaluate(ctx)
    assert pickle.loads(pickle.dumps(bag.has(target) & armed)) == bag.has(target) & armed


@pytest.mark.parametrize("item", ["player", target])
@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_rule_follows_a_fact_as_it_comes_and_goes(item, is_recorded):
    brain = hunter(threats.has(item)).start(Guard())
    recorder = Recorder(brain) if is_recorded else None
    brain.ctx.threats["dog"] = 1
    brain.tick(1)
    assert "threats is {'dog': 1})" in str(why_not(brain, "hunt"))
    brain.ctx.threats["player"] = 3
    brain.tick(1)
    assert brain.state == "hunt"
    brain.ctx.board.advance(2)
    brain.tick(1)
    assert brain.state == "patrol"
    if recorder:
        recorder.close()


def test_diagrams_and_lint_see_both():
    machine = hunter(threats.has("player") & armed)
    machine.go("patrol", to="hunt", when=threats.has("player") & armed & awake)
    assert "in threats and armed" in to_mermaid(machine)
    assert any("awake" in str(finding) for finding in lint(machine))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: hp.has(1), "holds no items"),
        (lambda: bag.has(held_for(armed, 1)), "takes a constant or a value"),
        (lambda: bag.has(between(1, 2)), "takes a constant or a value"),
        (lambda: "key" in bag, r"Write bag.has\('key'\)"),
    ],
)
def test_has_refuses_what_could_never_work(make, message):
    with pytest.raises(DefinitionError, match=message):
        make()
