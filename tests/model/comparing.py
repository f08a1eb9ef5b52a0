"""Running one case on the engine and on the reference, step by step."""

from attrs import evolve, frozen

from tests.model import build
from tests.model.agent import Unspecified
from tests.model.invariants import Auditor
from tests.model.reference import Reference
from tests.model.spec import Outcome, Stop
from tests.model.states import make_context
from tests.model.supplies import Squad


class Judge:
    """Holds a brain to the reference, up to the first point that the manual leaves open."""

    def __init__(self, reference):
        self.reference = reference
        self.left_open = None

    def check_start(self, seen):
        expected = self.reference.start()
        assert seen == expected, Mismatch("the start", seen, expected)

    def check(self, seen, step):
        if self.left_open:
            return
        try:
            expected = self.reference.apply(step)
        except Unspecified as what:
            self.left_open = str(what)
        else:
            assert seen == expected, Mismatch(step, seen, expected)


@frozen
class Mismatch:
    step: object
    engine: Outcome
    reference: Outcome


def compare(case, meddle=None, machine=None):
    """Return the engine's outcomes. `meddle(brain, index)` is called before each step."""
    chart = case.chart
    judge, auditor = Judge(Reference(chart)), Auditor(chart)
    brain, seen = build.start(chart, machine)
    auditor.check(seen)
    judge.check_start(seen)
    outcomes = [seen]
    for index, step in enumerate((*case.script, Stop(), Stop()) if brain else ()):
        if meddle:
            meddle(brain, index)
        seen = build.apply(chart, brain, step)
        auditor.check(seen, step)
        judge.check(seen, step)
        outcomes.append(seen)
    return outcomes


def compare_two_brains(case):
    """They have one machine and the same pools. The second plays the script backwards."""
    chart = case.chart
    machine, first, squad, pairs = build.build(chart), make_context(chart), Squad(), []
    for ctx in (first, evolve(make_context(chart), pools=first.pools, items=first.items)):
        judge = Judge(Reference(chart, squad))
        brain, seen = build.start(chart, machine, ctx)
        judge.check_start(seen)
        pairs.append((brain, judge))
    for steps in [*zip(case.script, reversed(case.script), strict=True), (Stop(), Stop())]:
        for (brain, judge), step in zip(pairs, steps, strict=True):
            if brain:
                judge.check(build.apply(chart, brain, step), step)
            if judge.left_open:  # The other's tokens are no longer known either.
                return
