"""No run of a generated chart contradicts what lint says of it."""

import os
from collections import Counter
from random import Random
from unittest.mock import patch

import pytest

from aikit.chart.definition import name_of
from aikit.debug import lint
from aikit.debug.linting.hookscan import HookScanner, Order
from aikit.engine.tooling import Fired, Subscriber, chart_of, subscribe
from aikit.testing import Coverage
from tests.model import build, spec
from tests.model.maker import Switches
from tests.model.states import make_target
from tests.model.strategies import CASE_BYTES, decode

CHARTS = int(os.environ.get("LINT_CHARTS", 200))


def lint_knowing_the_quirks(machine, chart, calls):
    """These hooks look their commands up as they run, so lint could not read them by itself."""

    def orders(moves):
        for move in moves:
            yield Order(move.op, make_target(move.to))

    def orders_of(scanner, member):
        own = (quirk for quirk in chart.quirks if member and quirk.owner == name_of(member))
        return [*orders(q.what for q in own if q.act == "return" and type(q.what) is spec.Move)]

    with patch.multiple(HookScanner, orders_of=orders_of, calls_on_brains=lambda _: orders(calls)):
        return lint(machine, entries=[make_target(chart.at)] if chart.at else [])


class Moves(Subscriber):
    detailed = True

    def __init__(self):
        self.fired = []

    def told(self, brain, record):
        if isinstance(record, Fired):
            self.fired.append(record)


def scripts(case, rng):
    """The case's own script, and longer shuffles of it. Most have no calls that change state."""
    steps = [step for step in case.script if not isinstance(step, spec.Stop)]
    if rng.random() < 0.8:
        steps = [step for step in steps if not isinstance(step, spec.Move)]
    pool = [*steps, *map(spec.Flip, spec.FLAGS), *map(spec.Send, spec.EVENTS), *[spec.Tick(1)] * 6]
    return [steps, *(rng.choices(pool, k=50) for _ in range(3))]


def contradicts(finding, node, fired):
    if finding.kind == "shadowed":
        rule = fired.move.rule
        if rule is None:
            return False
        text = rule.text if rule.when is None else f"{rule.text} when {rule.when}"
        # Two rules that are written alike cannot be told apart, and one of them may fire.
        twins = [each for each in fired.move.source.moves if each.rule.text == rule.text]
        twins += [each for each in fired.move.source.any_moves if each.rule.text == rule.text]
        quoted = f"`{text}`" if rule.name is None else f"{rule.name!r} ("
        return finding.problem.startswith(quoted) and len(twins) == 1
    was = fired.before.awake(node)
    if was is None or fired.move.cause.startswith("brain."):
        return False
    if finding.kind == "dead-end":
        return (was.done or not node.children) and not fired.after.awake(node)
    if finding.kind == "never-pops":
        is_resumed = fired.after.awake(node.parent) and not fired.after.awake(node)
        # A requirement's pop ends only its own push, which the finding is not about.
        return fired.move.op == "pop" and bool(is_resumed) and not fired.move.releases
    return False


def check(seed):
    """Return the kinds of the findings that were put to the test."""
    rng = Random(seed)
    case = decode(rng.randbytes(CASE_BYTES), Switches())
    chart, runs, moves = case.chart, scripts(case, rng), Moves()
    machine = build.build(chart)
    steps = [*runs[0], *(quirk.what for quirk in chart.quirks if quirk.act == "perform")]
    findings = lint_knowing_the_quirks(machine, chart, [s for s in steps if type(s) is spec.Move])
    with Coverage(machine) as coverage:
        for script in runs if findings else ():
            brain, _ = build.start(chart, machine)
            if brain:
                subscribe(brain, moves)
                for step in script:
                    build.apply(chart, brain, step)
    nodes = {node.full_path: node for node in chart_of(machine).nodes.values()}
    for finding in findings:
        node = nodes[finding.place]
        assert finding.kind != "unreachable" or node.path in coverage.missed_states, (seed, finding)
        assert not any(contradicts(finding, node, each) for each in moves.fired), (seed, finding)
    return {finding.kind for finding in findings}


@pytest.mark.slow
def test_no_run_enters_the_unreachable_fires_the_shadowed_or_leaves_a_dead_end():
    tested = Counter(kind for seed in range(CHARTS) for kind in check(seed))
    assert all(tested[kind] >= 2 for kind in ("unreachable", "shadowed", "dead-end", "never-pops"))
