"""The solver's formulas against real evaluation, on generated conditions and contexts."""

import operator
from contextlib import suppress
from enum import Enum, IntEnum, StrEnum
from math import inf, nan
from random import Random
from typing import Literal

import numpy as np
import pytest
import z3
from attrs import define

from aikit import all_of, any_of, value
from aikit.conditions.values import as_condition
from aikit.testing.solving.solver import GaveUpError, Solver
from aikit.testing.spaces.space import Space


class Mood(Enum):
    CALM = 1
    ANGRY = 2


class Rank(IntEnum):
    GRUNT = 0
    BOSS = 3


class Side(StrEnum):
    RED = "red"
    BLUE = "blue"


@define
class Foe:
    hp: int
    speed: float


@define
class Agent:
    hp: int
    ammo: int | None
    gap: float
    heat: float | int
    armed: bool
    mood: Mood
    rank: Rank
    side: Side
    order: str | None
    name: str
    stance: Literal["low", 2, None]
    foe: Foe | None


NUMBERS = ["hp", "ammo", "gap", "heat", "armed", "rank", "foe.hp", "foe.speed"]
PATHS = [*NUMBERS, "mood", "side", "order", "name", "stance"]
FACTORS = [0, 1, 2, -3, 0.1, 0.3, 0.5, 7.0, True, Rank.BOSS]
CONSTANTS = [*FACTORS, 0.6, 2.1, inf, nan, np.int64(2), None, "", "red", "low", *Mood, Side.RED]
COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge, *("eq", "ne") * 2]
CALCULATIONS = [operator.add, operator.sub, operator.mul, operator.truediv]


def quantity(rng, depth):
    if depth == 0:
        return value(Agent, rng.choice(NUMBERS))
    inner = quantity(rng, depth - 1)
    if rng.random() < 0.2:
        return rng.choice([abs, operator.neg])(inner)
    other = quantity(rng, 0) if rng.random() < 0.4 else rng.choice(FACTORS)
    return rng.choice(CALCULATIONS)(*rng.sample([inner, other], 2))


def side(rng):
    return (
        value(Agent, rng.choice(PATHS)) if rng.random() < 0.5 else quantity(rng, rng.randint(1, 2))
    )


def tree(rng, depth):
    if depth:
        joined = rng.choice([all_of, any_of])(tree(rng, depth - 1), tree(rng, rng.randrange(depth)))
        return ~joined if rng.random() < 0.3 else joined
    left, compare = side(rng), rng.choice(COMPARISONS)
    if rng.random() < 0.1:
        return as_condition(left)
    right = side(rng) if rng.random() < 0.3 else rng.choice(CONSTANTS)
    return getattr(left, compare)(right) if isinstance(compare, str) else compare(left, right)


def outcome(cond, ctx):
    try:
        return cond.evaluate(ctx)
    except (TypeError, AttributeError, ZeroDivisionError):
        return None


def random_choices(rng, space):
    options = {int: [0, 1, 2, 3, -7], float: [0.0, 0.1, 0.3, 2.0, 3.0, -0.5, 7.0]}
    options[str] = ["", "red", "low", "m"]
    choices = {}
    # An option that is chosen brings leaves of its own.
    while fresh := [slot for slot in space.build(choices).choices if slot not in choices]:
        for slot in fresh:
            choices[slot] = rng.choice(options.get(getattr(slot[0], "kind", 0), slot[0].likely()))
    return space.build(choices)


def allows(solver, pinned, cond, claimed):
    """None if the solver cannot tell."""
    wish = z3.And(*pinned, solver.formula_for([(cond, claimed)]))
    with solver.temporarily(), suppress(GaveUpError):
        return z3.is_true(solver.model([wish]).eval(wish, True))
    return None


@pytest.mark.slow
def test_the_prover_allows_the_very_float_that_python_computes():
    answers = []
    for seed in range(200):
        rng, space = Random(seed), Space(Agent, [], {})
        number, sample = quantity(rng, rng.randint(1, 3)), random_choices(rng, space)
        if outcome(number.eq(0), sample.ctx) is not None:
            cond, solver = number.eq(number(sample.ctx)), Solver(space, proving=True)
            solver.prepare([cond])
            pinned = solver.translator.variables.keeping(sample.choices)
            answers.append(allows(solver, pinned, cond, True))
    assert False not in answers and answers.count(True) > 80


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [range(start, start + 50) for start in (0, 50, 100)], ids=str)
def test_the_prover_allows_what_a_real_context_does_and_without_rounding_nothing_else(seeds):
    seen = set()
    for seed in seeds:
        rng = Random(seed)
        cond, space = tree(rng, rng.randrange(3)), Space(Agent, [], {})
        solver = Solver(space, proving=True)
        solver.prepare([cond])
        for sample in (random_choices(rng, space) for _ in range(4)):
            pinned, real = (
                solver.translator.variables.keeping(sample.choices),
                outcome(cond, sample.ctx),
            )
            solver.prepare([])
            is_exact = not (solver.rounds or solver.translator.opaque)
            for claimed in (True, False, None) if is_exact else (real,):
                assert allows(solver, pinned, cond, claimed) in (claimed is real, None), seed
            seen.add((real, is_exact))
    assert len(seen) == 6
