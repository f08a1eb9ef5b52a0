"""Rules that never fire or that undo each other, and that such findings are true."""

import math
import random

import numpy as np
import pytest
from attrs import define
from hypothesis import given
from hypothesis import strategies as st

from aikit import (
    ANY,
    Condition,
    Parallel,
    StateMachine,
    Tokens,
    after,
    all_of,
    between,
    chance,
    condition,
    done,
    latch,
    state,
    value,
)
from aikit.conditions.thresholds import Reasoner
from aikit.debug.linting.findings import lint
from aikit.testing import Coverage, conditions, contexts
from tests.debug.linted import Agent, armed, distance, found, hp


class Noise:
    pass


class Shot(Noise):
    pass


coin = condition(lambda ctx: random.random() < 0.5)


@pytest.mark.parametrize(
    ("first", "second", "shadowed"),
    [
        ({}, {"when": armed}, True),
        ({"when": armed}, {"when": armed & (hp > 3)}, True),
        ({"when": armed | (hp < 20)}, {"when": ~(hp >= 10)}, True),
        ({"when": hp < 20}, {"when": hp <= 19.5}, True),
        ({"when": after(1)}, {"when": after(2)}, True),
        ({"on": Noise}, {"on": Shot}, True),
        ({"on": ["x", "y"]}, {"on": "y", "when": armed}, True),
        ({"when": distance < 20}, {"when": distance <= 20}, False),
        ({"when": hp < 20}, {"when": distance < 10}, False),
        ({"when": hp < 20}, {"when": hp < 10, "priority": 1}, False),
        ({"when": hp.eq(np.zeros(2))}, {"when": hp.eq(np.ones(2))}, False),
        ({"when": coin}, {"when": coin}, False),
        ({"cooldown": 1}, {}, False),
        ({}, {"on": "x"}, False),
        ({"on": Shot}, {"on": Noise}, False),
        ({"on": "x"}, {"on": ["x", "y"]}, False),
        ({"on": "x", "where": lambda ctx, event: False}, {"on": "x"}, False),
    ],
)
def test_a_rule_is_shadowed_only_if_an_earlier_one_is_sure_to_fire(first, second, shadowed):
    m = StateMachine("m", "a", "b", "c")
    m.go("a", to="b", **first)
    m.go("a", to="c", **second)
    assert found(m, "shadowed") == ["a"] * shadowed


def toss():
    return random.random() < 0.5


def gap(ctx):
    return math.hypot(ctx.hp, abs(ctx.distance))


@define
class Gambler:
    hp: int

    @property
    def luck(self) -> float:
        return random.random()

    @property
    def share(self) -> float:
        return self.hp / 100


@define
class Near(Condition):
    limit: float

    def evaluate(self, ctx):
        return self.measure(ctx) < self.limit and armed(ctx)

    def measure(self, ctx):
        return gap(ctx)


def counts(ctx):
    ctx.hp += 1
    return ctx.hp % 2


@pytest.mark.parametrize(
    ("when", "is_steady"),
    [
        (lambda ctx: gap(ctx) < 5, True),
        (value(gap) * 2 < 5, True),
        (Near(3), True),
        (value(Gambler, "share") < 0.5, True),
        (latch(on=armed, off=hp > 3), True),
        (lambda ctx: toss(), False),
        (lambda ctx: ctx.dice.throw(), False),
        (eval("lambda ctx: True"), False),
        (counts, False),
        (value(lambda ctx: random.random()) + hp < 0.5, False),
        (value(Gambler, "luck") < 0.5, False),
        (chance(0.5), False),
        (~chance(0.5) & armed, False),
        (latch(on=chance(0.5), off=armed) & chance(0.5), False),
    ],
)
def test_only_a_condition_that_is_read_and_steady_shadows_itself(when, is_steady):
    m = StateMachine("m", "a", "b", "c")
    m.go("a", to="b", when=when)
    m.go("a", to="c", when=when)
    assert found(m, "shadowed") == ["a"] * is_steady


def test_a_readable_term_shadows_though_another_beside_it_is_random():
    m = StateMachine("m", "a", "b", "c")
    m.go("a", to="b", when=coin | (hp < 5))
    m.go("a", to="c", when=hp < 3)
    assert found(m, "shadowed") == ["a"]


def test_latches_that_look_alike_have_a_memory_each():
    m = StateMachine("m", "a", "b", "c")
    m.go("a", to="b", when=latch(on=hp < 5, off=hp > 9))
    m.go("a", to="c", when=latch(on=hp < 5, off=hp > 9))
    assert found(m, "shadowed") == []


@pytest.mark.parametrize(
    ("when", "shadowed"), [(after(1), True), (~after(1), False), (after(between(1, 3)), False)]
)
def test_an_outer_timer_shadows_an_inner_one_only_if_it_is_sure_to_be_ahead(when, shadowed):
    m = StateMachine("m", StateMachine("inner", "x", "y"), "b")
    m.go("inner", to="b", when=when)
    m.go("x", to="y", when=when)
    assert found(m, "shadowed") == ["inner/x"] * shadowed


def test_an_earlier_region_can_change_what_a_later_one_sees():
    def arm(ctx, dt):
        ctx.armed = True

    both = Parallel("both", state("left", update=arm), StateMachine("right", "x", "y"))
    m = StateMachine("m", both, "b")
    m.go(both, to="b", when=armed)
    m.go("x", to="y", when=armed)
    assert found(m, "shadowed") == []
    brain = m.start(Agent())
    brain.tick(1)
    assert brain.is_in("y")


@pytest.mark.parametrize("comes_back", [False, True])
def test_a_rule_that_has_fired_while_settling_gives_way(comes_back):
    m = StateMachine("m", "a", "b", "c", settle=True)
    m.go("a", to="b")
    m.go("a", to="c")
    m.go("b", to="a", on=None if comes_back else "back")
    assert found(m, "shadowed") == ["a"] * (not comes_back)
    brain = m.start(None)
    brain.tick(1)
    assert brain.is_in("c") == comes_back


def test_a_rule_that_tokens_or_a_veto_may_refuse_shadows_nothing():
    limited = StateMachine("m", "a", "b", "c")
    limited.limit("b", lambda ctx: Tokens(1))
    stubborn = StateMachine("m", state("a", can_exit=lambda ctx: False), "b", "c")
    for m in (limited, stubborn):
        m.go("a", to="b")
        m.go("a", to="c", force=True)
        assert found(m, "shadowed") == []


def test_any_rules_and_outer_rules_shadow_unless_their_target_is_there():
    inner = StateMachine("inner", "x", "y")
    inner.go("x", to="y", when=distance < 1)
    inner.go("y", to="x", when=done)
    m = StateMachine("m", "a", "flee", inner, "dead", final=["dead"])
    m.go(ANY, to="flee", when=hp < 20)
    m.go(ANY, to="dead", when=hp <= 0)  # fires from flee
    m.go("flee", to="a", when=hp < 10)  # so does this
    m.go("a", to=inner, when=hp < 10)
    m.go(inner, to="a", when=distance < 2)
    m.go(inner, to="flee", when=done)  # of another source than the inner rule's
    assert found(m, "shadowed") == ["a", "inner/x"]


@pytest.mark.parametrize(("source", "inner_source"), [(ANY, "inner"), (ANY, "x"), ("inner", "x")])
def test_a_rule_that_an_any_rule_may_block_shadows_nothing_that_escapes_it(source, inner_source):
    m = StateMachine("m", StateMachine("inner", "x", "y"), "b")
    m.go(ANY, to="inner", when=armed, priority=int(source is not ANY))
    m.go(source, to="b")
    m.go(inner_source, to="y")
    assert found(m, "shadowed") == []
    brain = m.start(Agent(armed=True))
    brain.tick(1)
    assert brain.state == "y"


LEAVES = hp < 5, hp <= 4, hp > 2.5, hp.eq(3), hp.ne(3), distance < 5, distance >= 3, armed


@pytest.mark.slow
@given(conditions(*LEAVES), conditions(*LEAVES), st.lists(contexts(Agent, *LEAVES), min_size=8))
def test_what_is_proved_is_true(a, b, agents):
    assert Reasoner().implies(a & b, a | b)
    if Reasoner().implies(a, b):
        assert all(b.evaluate(ctx) for ctx in agents if a.evaluate(ctx))


@pytest.mark.parametrize(
    ("there", "back", "options", "overlap"),
    [
        (distance < 5, distance > 3, {}, "3 < distance < 5"),
        (distance <= 5, distance >= 5, {}, "distance is 5"),
        (hp < 5, ~(hp < 3), {}, "3 <= hp <= 4"),
        (armed & (distance < 5), ~armed | (distance > 3), {}, "3 < distance < 5"),
        (distance < 5, distance >= 5, {}, None),
        (hp < 5, hp > 4, {}, None),
        (distance < 5, hp > 3, {}, None),
        (armed & (distance < 5), ~armed & (distance > 3), {}, None),
        ((hp < 1) & (distance < 5), (hp > 1) & (distance > 3), {}, None),
        (distance < 5, (distance > 3) & after(1), {}, None),
        (distance < 5, distance > 3, {"cooldown": 1}, None),
        (distance < 5, distance > 3, {"on": "x"}, None),
    ],
)
@pytest.mark.parametrize("source", ["a", ANY])
@pytest.mark.parametrize("stacked", [False, True])
def test_opposing_thresholds_must_not_overlap(there, back, options, overlap, source, stacked):
    m = StateMachine("m", "a", "b")
    if stacked:
        m.push(source, to="b", when=there)
        m.pop("b", when=back, **options)
    else:
        m.go(source, to="b", when=there)
        m.go("b", to="a", when=back, **options)
    problems = [finding.problem for finding in lint(m) if finding.kind == "overlap"]
    assert [f"while {overlap}," in problem for problem in problems] == [True] * bool(overlap)


def test_an_any_rule_of_higher_priority_holds_the_agent_so_nothing_overlaps():
    m = StateMachine("m", "a", "b")
    m.go(ANY, to="b", when=hp < 30, priority=1)
    m.go("b", to="a", when=hp > 20)
    assert lint(m) == []


@pytest.mark.slow
def test_long_chains_deep_nesting_and_wide_conditions_are_within_reach():
    names = [f"s{i}" for i in range(10_000)]
    deep = "leaf"
    for level in range(98):
        deep = StateMachine(f"level{level}", deep)
    m = StateMachine("m", *names, deep)
    for here, there in zip(names, [*names[1:], "leaf"], strict=True):
        m.go(here, to=there, on="next")
    for _ in range(2):
        m.go("s0", to="s1", when=all_of(*(hp > i for i in range(1000))))
    assert [finding.kind for finding in lint(m)] == ["dead-end", "shadowed"]


def random_machine(rng):
    names = "a", "b", "c", "inner", "x", "y", "end"
    picky = state("c", can_exit=lambda ctx: ctx.armed)
    inner = StateMachine("inner", "x", "y")
    m = StateMachine("m", "a", "b", picky, inner, "end", final=["end"])
    for number in range(rng.randint(4, 14)):
        owner, below = (inner, names[4:6]) if rng.random() < 0.2 else (m, names)
        source, to = rng.choice([*below, ANY, ANY]), rng.choice(below)
        add = rng.choice([owner.go, owner.go, owner.go if to == "end" else owner.push, owner.pop])
        add(
            source,
            **({} if add == owner.pop else {"to": to}),
            when=rng.choice([None, hp < 2, hp < 4, hp > 2, armed]),
            on=rng.choice([None, None, "ping"]),
            priority=rng.randint(0, 1),
            force=rng.random() < 0.3,
            name=f"r{number}",
        )
    return m


def check_against_runs(seed):
    """Return the kinds of finding that were put to the test."""
    rng = random.Random(seed)
    m = random_machine(rng)
    with Coverage(m) as coverage:
        for _ in range(5):
            brain = m.start(ctx := Agent())
            for _ in range(20):
                ctx.hp, ctx.armed = rng.randint(0, 5), rng.random() < 0.5
                brain.send("ping") if rng.random() < 0.4 else brain.tick(1)
    missed_rules = {key.removeprefix("inner: ") for key in coverage.missed_rules}
    findings = lint(m)
    for finding in findings:
        if finding.kind == "unreachable":
            assert finding.place.removeprefix("m/") in coverage.missed_states, (seed, finding)
        elif finding.kind == "shadowed":
            assert finding.problem.split("'")[1] in missed_rules, (seed, finding)
    return {finding.kind for finding in findings}


@pytest.mark.slow
def test_no_run_enters_what_is_unreachable_or_fires_what_is_shadowed():
    assert {"unreachable", "shadowed"} <= set().union(*map(check_against_runs, range(200)))
