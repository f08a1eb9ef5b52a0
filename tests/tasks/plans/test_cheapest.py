"""Generated domains, planned by aikit and by a plain uniform-cost search over real copies."""

import heapq
import operator
import random
from fractions import Fraction
from functools import reduce
from types import SimpleNamespace

import pytest

from aikit import value
from aikit.tasks.plans import planner as planning
from aikit.tasks.plans.domain import COST_UNIT, ActionTerms
from aikit.tasks.plans.planner import CachingPlanner
from aikit.tasks.plans.pruning import SearchScope

SET, FIXED = "abcde", "xy"
PATHS = {name: value(SimpleNamespace, name) for name in SET + FIXED}
DOMAINS = 80


def some_value(rng, functions):
    name = rng.choice(SET + FIXED)
    if rng.random() < 0.15 and (functions or name in FIXED):
        return value(lambda ctx: getattr(ctx, name))
    return PATHS[name]


def some_term(rng, functions):
    if rng.random() < 0.15:
        return ~some_term(rng, functions) | some_term(rng, functions)
    left = some_value(rng, functions)
    right = some_value(rng, functions) if rng.random() < 0.2 else rng.randrange(3)
    return rng.choice([left.eq, left.ne, left.__ge__, left.__le__])(right)


def some_condition(rng, functions, most):
    terms = [some_term(rng, functions) for _ in range(rng.randint(1, most))]
    return reduce(operator.and_, terms)


def some_action(rng, functions):
    def new_value():
        copied = some_value(rng, functions)
        return rng.choice([rng.randrange(3), rng.randrange(3), copied, 2 - copied])

    sets = tuple((PATHS[name], new_value()) for name in rng.sample(SET, rng.randint(1, 2)))
    cost = rng.choice([1.0, 1.0, 2.0, 0.1, 0.2, 0.3, some_value(rng, functions) + 1])
    return ActionTerms(
        some_condition(rng, functions, 2) if rng.random() < 0.9 else None, sets, cost
    )


def read(given, ctx):
    return given(ctx) if callable(given) else given


def applied(terms, ctx):
    return SimpleNamespace(**vars(ctx) | {key.path: read(new, ctx) for key, new in terms.sets})


def cheapest(goal, actions, ctx, out):
    frontier, seen = [(Fraction(0), (), ctx)], set()
    while frontier:
        cost, series, ctx = heapq.heappop(frontier)
        if goal.evaluate(ctx):
            return series, cost
        if (key := tuple(vars(ctx).values())) not in seen:
            seen.add(key)
            for at, terms in enumerate(actions):
                if at not in out and (terms.when is None or terms.when.evaluate(ctx)):
                    more = Fraction(str(read(terms.cost, ctx)))
                    heapq.heappush(frontier, (cost + more, (*series, at), applied(terms, ctx)))
    return None


def as_found(answer):
    found = tuple(map(ord, answer.series)), Fraction(answer.cost, COST_UNIT)
    return None if answer.reason else found


def unpruned(domain, present, out):
    paths = set(range(len(domain.paths)))
    present.read_paths(paths)
    return SearchScope(set(range(len(domain.actions))) - out, paths, {}, [])


def walks(seed, limit):
    """A planner's answers in several situations, each followed along its series."""
    rng = random.Random(seed)
    functions = seed % 3 == 0
    goal = some_condition(rng, functions, 4)
    actions = [some_action(rng, functions) for _ in range(rng.randint(4, 12))]
    planner = CachingPlanner(goal, actions, limit)
    for _ in range(6):
        ctx = SimpleNamespace(**{name: rng.randrange(3) for name in PATHS})
        while not planner.is_at_goal(present := planner.look_at(ctx)):
            out = frozenset(rng.sample(range(len(actions)), rng.random() < 0.2))
            answer = planner.answer(present, out)
            yield answer, (goal, actions, ctx, out)
            if answer.reason:
                break
            ctx = applied(actions[ord(answer.series[0])], ctx)
            if rng.random() < 0.2:
                setattr(ctx, rng.choice(SET + FIXED), rng.randrange(3))


def answers(limit):
    return [answer for seed in range(DOMAINS) for answer, _ in walks(seed, limit(seed))]


@pytest.mark.slow
def test_each_answer_is_the_cheapest_series_and_the_first_of_equals():
    lengths = set()
    for seed in range(DOMAINS):
        for answer, question in walks(seed, 2000):
            assert as_found(answer) == cheapest(*question), f"seed {seed}"
            lengths.add(len(answer.series))
    assert lengths >= {0, 1, 2, 3, 4}


@pytest.mark.slow
@pytest.mark.parametrize(("prunes", "caches"), [(True, False), (False, True), (False, False)])
def test_the_series_are_the_same_without_pruning_or_the_cache(monkeypatch, prunes, caches):
    expected = [*map(as_found, answers(lambda seed: 2000))]
    if not prunes:
        monkeypatch.setattr(planning, "pruned", unpruned)
    if not caches:
        monkeypatch.setattr(planning, "CACHE_SIZE", 0)
    assert [*map(as_found, answers(lambda seed: 2000))] == expected


@pytest.mark.slow
def test_the_cache_changes_no_answer_at_the_limit_either(monkeypatch):
    searches = []
    search = CachingPlanner.search
    monkeypatch.setattr(
        CachingPlanner, "search", lambda *given: searches.append(1) or search(*given)
    )
    cached = answers(lambda seed: 2 + seed % 9)
    assert len(cached) - len(searches) > 20
    monkeypatch.setattr(planning, "CACHE_SIZE", 0)
    assert answers(lambda seed: 2 + seed % 9) == cached
    assert any("limit" in each.reason for each in cached)


def test_the_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(planning, "CACHE_SIZE", 10)
    count = PATHS["a"]
    planner = CachingPlanner(count >= 40, [ActionTerms(None, ((count, count + 1),), 1.0)], 2000)
    for start in (0, 39, -30):
        answer = planner.answer(planner.look_at(SimpleNamespace(a=start)), frozenset())
        assert len(answer.series) == 40 - start
        assert len(planner._cache) <= 10
