"""What must hold of why_not and the recorder on any chart."""

from collections import Counter

import pytest
from attr import asdict  # unlike that of `attrs`, it takes a named tuple in a dict
from attrs import evolve
from hypothesis import given

from aikit.debug import Recorder, Recording, why_not
from aikit.debug.explain.verdicts import title
from aikit.engine.snapshots.snapshot import capture
from aikit.engine.tooling import Fired
from tests.model import build
from tests.model.spec import Restart, Stop, Tick
from tests.model.strategies import cases

pytestmark = build.QUIET
with_tasks = cases(tasks=True).map(lambda x: evolve(x, chart=evolve(x.chart, observed=True)))


def paths(brain):
    return list(brain._config.runtime.chart.nodes)[1:]


def inner_state(brain):
    pools = [(pool.free, pool._promised, [*pool._holders.items()]) for pool in brain.ctx.pools]
    return repr(asdict(capture(brain))), pools, list(brain.ctx.trace), repr(brain.ctx.flags)


def tick_zero(chart, brain):
    """Tick for real. Return the rules that fired, the states woken, and the recorder."""
    with Recorder(brain) as recorder:
        seen = build.apply(chart, brain, Tick(0))
    changes = [each for each in recorder._capture.frame.records if type(each) is Fired]
    assert len(changes) == sum(entry[0] == "change" for entry in seen.trace)
    woken = {
        part.node.path
        for change in changes
        for part, awake in change.after.walk()
        if awake and not change.before.awake(part.node)
    }
    return {title(change.move) for change in changes}, woken, recorder


def rule_of(verdict):
    for how in ("by default entry", "by history", "by resuming it"):
        if verdict.rule.endswith(f" ({how})"):
            return verdict.rule.removesuffix(f" ({how})")
    return verdict.rule


@pytest.mark.slow
@given(cases(raising=False, commands=False, sending=False))
def test_why_not_says_that_a_rule_fires_exactly_when_an_immediate_tick_fires_it(case):
    brain, _ = build.start(case.chart)
    for step in case.script[:6] if brain else ():
        build.apply(case.chart, brain, step)
        if not brain.running:
            break
        reports = {path: why_not(brain, path) for path in paths(brain)}
        fired, woken, recorder = tick_zero(case.chart, brain)
        verdicts = [verdict for report in reports.values() for verdict in report.verdicts]
        assert {rule_of(verdict) for verdict in verdicts if verdict.fires} == fired
        for path, report in reports.items():
            assert report.active or report.enters == (path in woken)
            if not report.enters:
                continue
            past = recorder.why_not(brain, path, tick=1)
            assert [(v.rule, v.fires) for v in past.verdicts if v.fires] == [
                (v.rule, v.fires) for v in report.verdicts if v.fires
            ]


@pytest.mark.slow
@given(cases() | with_tasks)
def test_why_not_changes_nothing_and_never_raises(case):
    brain, _ = build.start(case.chart)
    for step in (*case.script[:6], Stop()) if brain else ():
        build.apply(case.chart, brain, step)
        before = inner_state(brain)
        for path in paths(brain)[:4]:
            assert str(why_not(brain, path))
        assert inner_state(brain) == before


class CountedFlags:
    """Counts each read, and so each evaluation of a term."""

    def __init__(self):
        vars(self).update(values=dict.fromkeys("abcd", 0), reads=Counter())

    def __getattr__(self, name):
        if name not in self.values:
            raise AttributeError(name)
        self.reads[name] += 1
        return self.values[name]

    def __setattr__(self, name, value):
        self.values[name] = value


def counted_brain(chart):
    ctx = build.make_context(chart)
    ctx.flags = CountedFlags()
    return build.start(chart, ctx=ctx)[0]


@pytest.mark.slow
@given(cases() | with_tasks)
def test_recording_changes_no_behaviour_and_evaluates_nothing_twice(tmp_path_factory, case):
    plain, recorded = counted_brain(case.chart), counted_brain(case.chart)
    if plain is None or not plain.running:
        return
    recorder, changes = Recorder(recorded), 0
    for step in (*case.script, Stop()):
        if isinstance(step, Restart) and not recorded.running:
            break  # the stop has removed the observer that counts the changes
        seen = build.apply(case.chart, recorded, step)
        assert seen == build.apply(case.chart, plain, step)
        changes += sum(entry[0] == "change" for entry in seen.trace)

    # Observers hear of a restart as a change, and a history lists it with spawns and stops.
    lines = recorder.history()
    assert sum(x.kind == "change" or x.text.startswith("restarted") for x in lines) == changes
    for tick in recorder.ticks[1:3]:
        for path in paths(recorded)[:3]:
            assert str(recorder.why_not(recorded, path, tick=tick))
    file = tmp_path_factory.getbasetemp() / "generated.aikit"
    recorder.save(file)
    assert Recording.load(file).ticks == recorder.ticks
    assert recorded.ctx.flags.reads == plain.ctx.flags.reads
