"""Conditions obey Boolean algebra, whichever way they are evaluated."""

import pytest
from attrs import Factory, define, frozen
from hypothesis import given

from aikit import Condition, StateMachine, always, condition, never, value
from aikit.conditions.tree import And, Not, Or
from aikit.testing import assert_equivalent, assert_exclusive, assert_implies, conditions, contexts


@define
class Agent:
    hp: int
    distance: float
    reach: float
    seen: str | None
    asked: list[object] = Factory(list)


@frozen
class HpBelow(Condition[Agent]):
    threshold: int

    def evaluate(self, ctx):
        return ctx.hp < self.threshold


@condition
def seen(ctx):
    return ctx.seen  # not a bool, on purpose


distance = value(Agent, "distance")
LEAVES = HpBelow(20), seen, distance < 5, distance <= value(Agent, "reach"), always, never
trees, agents = conditions(*LEAVES, max_leaves=5), contexts(Agent, *LEAVES, asked=None)

LAWS = {
    "De Morgan for and": lambda a, b, c: (~(a & b), ~a | ~b),
    "De Morgan for or": lambda a, b, c: (~(a | b), ~a & ~b),
    "double negation": lambda a, b, c: (~~a, a),
    "and associates": lambda a, b, c: ((a & b) & c, a & (b & c)),
    "or associates": lambda a, b, c: ((a | b) | c, a | (b | c)),
    "and distributes": lambda a, b, c: (a & (b | c), (a & b) | (a & c)),
    "or distributes": lambda a, b, c: (a | (b & c), (a | b) & (a | c)),
    "and absorbs": lambda a, b, c: (a & (a | b), a),
    "or absorbs": lambda a, b, c: (a | (a & b), a),
    "excluded middle": lambda a, b, c: (a | ~a, always),
}


def fires(cond, ctx):
    """Whether the engine's generated code takes the condition to hold."""
    machine = StateMachine("m", "before", "after")
    machine.go("before", to="after", when=cond)
    brain = machine.start(ctx)
    brain.tick(0)
    return brain.state == "after"


@pytest.mark.slow
@pytest.mark.parametrize("law", LAWS.values(), ids=LAWS)
@given(a=trees, b=trees, c=trees, ctx=agents)
def test_a_law_holds_for_any_trees(law, a, b, c, ctx):
    left, right = law(a, b, c)
    assert left.evaluate(ctx) is right.evaluate(ctx)


@pytest.mark.parametrize("law", LAWS.values(), ids=LAWS)
def test_a_law_holds_on_every_threshold(law):
    assert_equivalent(*law(*LEAVES[:3]), agents, examples=50)


def test_and_narrows_or_widens_and_not_excludes():
    a, b = LEAVES[:2]
    assert_implies(a & b, a, agents, examples=50)
    assert_implies(a, a | b, agents, examples=50)
    assert_exclusive(b, ~b, agents, examples=50)


@given(trees, agents)
def test_explain_and_the_engine_agree_with_evaluate(cond, ctx):
    assert cond.explain(ctx).holds is cond.evaluate(ctx) is fires(cond, ctx)


@frozen
class Spy(Condition[Agent]):
    number: int

    def evaluate(self, ctx):
        ctx.asked.append(self.number)
        return LEAVES[self.number].evaluate(ctx)


def by_python(cond, ctx):
    if isinstance(cond, Not):
        return not by_python(cond.term, ctx)
    if isinstance(cond, And | Or):
        return (all if isinstance(cond, And) else any)(by_python(t, ctx) for t in cond.terms)
    return cond.evaluate(ctx)


def evaluated_leaves(explanation):
    if not explanation.children and explanation.holds is not None:
        yield explanation.text
    for child in explanation.children:
        yield from evaluated_leaves(child)


@given(conditions(*map(Spy, range(4))), agents)
def test_terms_are_asked_left_to_right_and_only_while_they_matter(cond, ctx):
    def asked_by(evaluate):
        ctx.asked = []
        evaluate(ctx)
        return ctx.asked

    expected = asked_by(lambda ctx: by_python(cond, ctx))
    assert asked_by(cond.evaluate) == expected
    assert asked_by(cond.explain) == expected
    assert asked_by(lambda ctx: fires(cond, ctx)) == expected
    assert list(evaluated_leaves(cond.explain(ctx))) == [str(Spy(n)) for n in expected]
