"""Running one case on the engine and on the reference, step by step."""

from attrs import evolve

from tests.model import build
from tests.model.invariants import Auditor
from tests.model.reference import Reference
from tests.model.spec import Stop
from tests.model.states import make_context
from tests.model.supplies import Squad


def compare(case, meddle=None, machine=None):
    """Return the engine's outcomes. `meddle(brain, index)` is called before each step."""
    chart = case.chart
    reference, auditor = Reference(chart), Auditor(chart)
    brain, seen = build.start(chart, machine)
    auditor.check(seen)
    assert seen == reference.start()
    outcomes = [seen]
    for index, step in enumerate((*case.script, Stop(), Stop()) if brain else ()):
        if meddle:
            meddle(brain, index)
        seen = build.apply(chart, brain, step)
        auditor.check(seen, step)
        assert seen == reference.apply(step), f"step {index}: {step}"
        outcomes.append(seen)
    return outcomes


def compare_two_brains(case):
    """They have one machine and the same pools. The second plays the script backwards."""
    chart = case.chart
    machine, first, squad, pairs = build.build(chart), make_context(chart), Squad(), []
    for ctx in (first, evolve(make_context(chart), pools=first.pools, items=first.items)):
        reference = Reference(chart, squad)
        brain, seen = build.start(chart, machine, ctx)
        assert seen == reference.start()
        pairs.append((brain, reference))
    for steps in [*zip(case.script, reversed(case.script), strict=True), (Stop(), Stop())]:
        for (brain, reference), step in zip(pairs, steps, strict=True):
            if brain:
                assert build.apply(chart, brain, step) == reference.apply(step)
