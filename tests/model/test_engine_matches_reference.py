import copy
import os
from unittest.mock import patch

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.model import build
from tests.model.comparing import Judge, compare, compare_two_brains
from tests.model.reference import Reference
from tests.model.spec import Case, Chart, Move, Node, Rule, Send, Stop, Tick
from tests.model.strategies import cases

# Most rules meet in only a few charts of a thousand, so even the quick profile needs many.
# MODEL_CHARTS sets another number, so that a long run can be split between processes.
CHARTS = int(os.environ.get("MODEL_CHARTS", max(settings().max_examples, 400)))
many, some = settings(max_examples=CHARTS), settings(max_examples=1 + CHARTS // 20)


def two_regions_pop_by_one_rule_with_a_cooldown():
    """Too rare to leave to chance: only a pop can make two changes that do not conflict."""
    regions = tuple(
        Node(f"machine{i}", "machine", (Node(f"Data{i}_0", "Data"), Node(f"Data{i}_1", "Data")))
        for i in (1, 2)
    )
    rule = Rule("pop", "root", "pop", ("Data1_1", "Data2_1"), on=("ping",), cooldown=1)
    chart = Chart(Node("root", "machine", (Node("both", "parallel", regions),)), (rule,))
    pushes = (Move("push", (source,)) for source in rule.sources)
    return Case(chart, (*pushes, Send("ping"), Tick(1), Send("ping")))


@pytest.mark.slow
@many
@example(two_regions_pop_by_one_rule_with_a_cooldown())
@given(cases())
def test_the_engine_does_what_the_reference_does_and_keeps_its_invariants(case):
    compare(case)


@pytest.mark.slow
@some
@given(cases())
def test_caches_that_overflow_all_the_time_change_nothing(case):
    with patch.multiple("aikit.engine.brain.runtime", _CACHE_SIZE=12, _CACHE_SIZE_PER_NODE=0):
        compare(case)


@some
@given(cases(raising=False, commands=False, sending=False))
def test_a_chart_without_those_quirks_only_vetoes_and_handles(case):
    assert all(isinstance(quirk.what, bool) for quirk in case.chart.quirks)
    assert all(seen.raised in (None, "no token") for seen in compare(case))


@some
@given(cases())
def test_two_brains_of_one_machine_share_their_tokens_and_nothing_else(case):
    compare_two_brains(case)


@some
@given(cases(), st.integers(1, 4))
def test_a_deep_copy_goes_on_as_its_original_would(case, every):
    chart = case.chart
    judge = Judge(Reference(chart))
    brain, seen = build.start(chart)
    judge.check_start(seen)
    for index, step in enumerate(case.script if brain else ()):
        if index % every == 0:
            original, brain = brain, copy.deepcopy(brain)
            build.adopt(brain)
            build.apply(chart, original, Stop())
        judge.check(build.apply(chart, brain, step), step)
