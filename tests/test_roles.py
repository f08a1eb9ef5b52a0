from collections import Counter
from fractions import Fraction
from math import inf, nan
from random import Random

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from aikit import DefinitionError, assign


def by_scipy(table):
    """How many pairs can be made, and the best total of those ways."""
    costs = np.array([[1e6 if score is None else -score for score in row] for row in table])
    chosen = [table[row][column] for row, column in zip(*linear_sum_assignment(costs), strict=True)]
    made = [score for score in chosen if score is not None]
    return len(made), pytest.approx(sum(made), abs=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_it_makes_as_many_pairs_and_as_high_a_total_as_scipy(seed):
    dice = Random(seed)
    for _ in range(100):
        agents = range(dice.randint(1, 12))
        slots = dice.choices(range(15), k=dice.randint(1, 12))
        barred, margin = dice.choice([0, 0.3, 0.8]), dice.choice([0, 1, 2.5])
        draw = dice.choice([lambda: dice.randint(-2, 2), lambda: dice.uniform(-50, 50)])
        scores = {
            (a, s): None if dice.random() < barred else draw() for a in agents for s in range(15)
        }
        held = {agent: dice.randrange(15) for agent in agents if dice.random() < 0.5}
        worth = {
            (a, s): score if score is None else score + margin * (held.get(a) == s)
            for (a, s), score in scores.items()
        }
        got = assign(agents, slots, lambda *pair, x=scores: x[pair], held=held, margin=margin)
        assert Counter(got.values()) <= Counter(slots)
        assert list(got) == sorted(got)
        total = sum(worth[pair] for pair in got.items())
        assert (len(got), total) == by_scipy([[worth[a, s] for s in slots] for a in agents])


def lookup(table):
    return lambda agent, slot: table.get((agent, slot))


def test_more_pairs_beat_a_higher_total():
    scores = lookup({("ana", "door"): 100, ("ana", "roof"): -5, ("bo", "door"): -5})
    assert assign(["ana", "bo", "cy"], ["door", "roof"], scores) == {"ana": "roof", "bo": "door"}


def test_a_small_score_counts_beside_a_huge_one():
    table = {(0, 0): 1e300, (1, 1): 1e-300, (1, 2): 2e-300, (2, 3): np.float32(1), (2, 4): 10**400}
    assert assign(range(3), range(5), lookup(table)) == {0: 0, 1: 2, 2: 4}
    assert assign([0], [0, 1], lookup({(0, 0): Fraction(1, 3), (0, 1): 0.3})) == {0: 0}


def test_a_held_slot_is_given_up_only_for_more_than_the_margin():
    scores, held = lookup({("ana", "door"): 1, ("ana", "roof"): 3}), {"ana": "door", "gone": "x"}
    assert assign(["ana"], ["door", "roof"], scores, held=held, margin=2.1) == {"ana": "door"}
    assert assign(["ana"], ["door", "roof"], scores, held=held, margin=1.9) == {"ana": "roof"}


def test_equals_go_in_order_and_each_pair_is_scored_once():
    asked = []
    got = assign(iter("abc"), [None, None], lambda *pair: asked.append(pair) or 0)
    assert (got, asked) == ({"a": None, "b": None}, [("a", None), ("b", None), ("c", None)])


def test_with_nobody_or_nothing_there_are_no_pairs():
    assert assign([], [1], max) == assign([1], [], max) == assign([1], [1], lookup({})) == {}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"agents": [1, 1]}, "listed twice"),
        ({"agents": "ana"}, "Give a list"),
        ({"slots": [[1, 2]]}, "cannot be hashed"),
        ({"score": lambda agent: 1}, r"must take \(agent, slot\)"),
        *(({"score": lambda a, s, x=x: x}, "score of 1 for 2") for x in (nan, -inf, "3", [])),
        ({"held": [1]}, "held is"),
        *(({"margin": margin}, "margin is") for margin in (-1, nan, None)),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises(DefinitionError, match=message):
        assign(**{"agents": [1], "slots": [2], "score": max} | changes)
