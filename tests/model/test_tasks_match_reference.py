"""Generated charts with tasks, run on the engine in each of its ways, beside the reference."""

import os
from contextlib import suppress
from functools import partial
from itertools import product
from unittest.mock import patch

import pytest
from attrs import evolve
from hypothesis import given, settings

from aikit import World
from aikit.common.streams import checked_seed, stream_for
from aikit.engine.tooling import Subscriber, dry_twin, subscribe
from tests.model import build
from tests.model.comparing import Judge, compare, compare_two_brains
from tests.model.invariants import Auditor
from tests.model.reference import Reference
from tests.model.spec import (
    EVENTS,
    Boom,
    Case,
    Chart,
    End,
    Flip,
    Move,
    Node,
    Quirk,
    Rounds,
    SitOut,
    Stop,
    Tick,
    Until,
)
from tests.model.states import SENT, make_context
from tests.model.strategies import cases

pytestmark = build.QUIET

# MODEL_CHARTS sets another number, so that a long run can be split between processes.
CHARTS = int(os.environ.get("MODEL_CHARTS", max(settings().max_examples, 500)))
many, some = settings(max_examples=CHARTS), settings(max_examples=1 + CHARTS // 10)


@pytest.mark.slow
@many
@given(cases(tasks=True))
def test_the_engine_does_what_the_reference_does_and_keeps_its_invariants(case):
    compare(case)


def led(node, by, seconds):
    if by == "sequence":
        return Node(f"around_{node.name}", by, (node, Node(f"Data_after_{node.name}", "Data")))
    wraps = {"step": Until(f"{node.name}_step", seconds=seconds, do=True), "loop": Rounds("loop")}
    return evolve(node, wraps=(wraps[by],)) if by else node


@pytest.mark.parametrize("outer", [None, "step", "sequence", "loop"])
@pytest.mark.parametrize("inner", [None, "step", "sequence", "loop"])
def test_one_region_sends_the_machine_of_another_to_its_end(outer, inner):
    """Too rare to leave to chance. The outer step's time runs out in that same tick."""
    order = Quirk("Data_global", "update", "c", "return", Move("go", ("Data_end",)))
    for failing, is_done, direction in product((True, False), (True, False), (1, -1)):
        own = Node("Data_own", "Data", final=is_done)
        sender = Node("sender", "machine", (own,), global_state=Node("Data_global", "Data"))
        end = Node("Data_end", "Data", final=True, failing=failing)
        other = led(Node("other", "machine", (Node("Data_busy", "Data"), end)), inner, 9)
        root = led(Node("both", "parallel", (sender, other)[::direction]), outer, 0.5)
        compare(Case(Chart(root, quirks=(order,)), (Flip("c"), Tick(2), Flip("c"), Tick(1))))


@pytest.mark.parametrize("inner", [None, "step", "sequence", "loop"])
@pytest.mark.parametrize("seconds", [0.1, 0.7])
def test_something_goes_on_in_a_region_that_has_ended(inner, seconds):
    """Too rare to leave to chance. The other region ends in that same tick."""
    orders = (End(True), Move("go", ("Data_next",)), Move("go", ("Data_other_end",)))
    for order, is_nested, direction in product(orders, (True, False), (1, -1)):
        busy = led(Node("Data_busy", "Data"), inner, seconds)
        end = Node("end", "machine", (busy, Node("Data_next", "Data")), final=True)
        early = Node("early", "machine", (end, Node("Data_other_end", "Data", final=True)))
        region = Node("nest", "parallel", (early,)) if is_nested else early
        both = Node(
            "both", "parallel", (region, led(Node("Data_a", "Data"), "step", 0.3))[::direction]
        )
        quirk = Quirk("Data_busy", "update", "c", "return", order)
        chart = Chart(led(both, "sequence", None), quirks=(quirk,))
        compare(Case(chart, (Tick(1),)))
        compare(Case(chart, (Flip("c"), Tick(1))))


@some
@given(cases(tasks=True))
def test_caches_that_overflow_all_the_time_change_nothing(case):
    with patch.multiple("aikit.engine.brain.runtime", _CACHE_SIZE=12, _CACHE_SIZE_PER_NODE=0):
        compare(case)


@some
@given(cases(tasks=True))
def test_two_brains_of_one_machine_share_their_tokens_and_items_and_nothing_else(case):
    compare_two_brains(case)


class Listener(Subscriber):
    detailed = True


@some
@given(cases(tasks=True))
def test_a_brain_that_is_traced_and_copied_for_dry_runs_behaves_as_a_plain_one(case):
    def meddle(brain, index):
        if index == 0:
            subscribe(brain, Listener())
        if index % 3 == 0 and brain.running:
            twin = dry_twin(brain, Listener())
            with suppress(Boom):
                twin.send(SENT[EVENTS[index % 2]])
                twin.tick(1)
            assert brain.ctx.trace == []

    compare(case, meddle)


def compare_in_a_world(case, every, paces):
    """`paces` has the `every` and the `speed` that the brain gets before some of the steps."""
    chart, world = evolve(case.chart, at=()), World(seed=1)
    reference, auditor = Reference(chart), Auditor(chart)
    judge = Judge(reference)
    reference.stream.counter = stream_for(checked_seed(1, ""), "ana")
    spawn = partial(world.spawn, "ana", build.build(chart), every=every)
    brain, seen = build.start_by(spawn, chart, make_context(chart))
    auditor.check(seen)
    judge.check_start(seen)
    speed = 1
    for index, step in enumerate((*case.script, Stop()) if brain else ()):
        if index in paces:
            every, speed = paces[index]
            world.pace("ana", every=every, speed=speed)
        own = step
        if isinstance(step, Tick):
            own = (SitOut if world._agents["ana"].wait else Tick)(step.dt * speed)
        seen = build.apply(chart, brain, step, partial(build.perform_in, world))
        auditor.check(seen, own)
        judge.check(seen, own)


@some
@given(cases(tasks=True))
def test_a_world_that_runs_a_brains_tick_directly_does_what_the_brain_would(case):
    compare_in_a_world(case, 1, {})


@some
@given(cases(tasks=True))
def test_a_brain_that_sits_ticks_out_gives_its_steps_no_time_from_before_their_entry(case):
    compare_in_a_world(case, 3, {7: (2, 0.5), 15: (1, 1), 23: (4, 2)})
