"""A comparison shows nothing about what the generated runs never do."""

from collections import Counter
from random import Random

import pytest

from aikit.engine.snapshots.snapshot import capture
from tests.model import build
from tests.model.comparing import Judge, compare
from tests.model.maker import Switches
from tests.model.strategies import CASE_BYTES, decode

pytestmark = build.QUIET


def met_while_a_task_runs(case):
    chart, met = case.chart, set()
    tasks = {node.name for node in chart.root.walk() if node.is_task}
    brain, _ = build.start(chart)
    for step in case.script if brain else ():
        seen = build.apply(chart, brain, step)
        if any(each.stage for each in capture(brain).events):
            met.add("an event for a suspended step")
        features = {
            "a stack": len(seen.stack) > 1,
            "regions": len(seen.active) > 1,
            "a token": seen.free != chart.capacities,
            "a claim": seen.held,
            "a future": seen.waiting,
            "an exception": seen.raised,
            "an observer": chart.observed,
        }
        if tasks.intersection(seen.awake):
            met.update(name for name, is_met in features.items() if is_met)
    return met


@pytest.mark.slow
def test_tasks_meet_each_other_feature():
    counts = Counter()
    for seed in range(120):
        case = decode(Random(seed).randbytes(CASE_BYTES), Switches(tasks=True))
        counts.update(met_while_a_task_runs(case))
    assert len(counts) == 8 and min(counts.values()) >= 2, counts


@pytest.mark.slow
def test_the_reference_leaves_few_steps_unjudged(monkeypatch):
    judged, check = Counter(), Judge.check

    def counting(judge, seen, step):
        check(judge, seen, step)
        judged[not judge.left_open] += 1

    monkeypatch.setattr(Judge, "check", counting)
    for seed in range(100):
        compare(decode(Random(seed).randbytes(CASE_BYTES), Switches(tasks=True)))
    assert judged[False] < judged[True] / 50
