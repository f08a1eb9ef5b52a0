"""On generated charts, a run that is interrupted at every step is the run that never was."""

import copy
import pickle
from functools import partial

import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aikit import Pool, Tokens, World
from aikit.saves import restore, revive, save
from aikit.testing import PROVIDERS
from tests.model import build
from tests.model.invariants import Auditor
from tests.model.spec import ITEMS, Stock, Stop, Tick
from tests.model.states import Bang, Context, Noise, Signal, make_context, state_class
from tests.model.strategies import cases
from tests.saves.support import through_json

# The global states that scripts swap in, which no chart mentions, and the events.
TYPES = [state_class("Data_night0"), state_class("Data_night1"), Noise, Bang, Signal]
DUPLICATES = [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]

pytestmark = build.QUIET
some = settings(max_examples=settings().max_examples // 4)


def repeatable(case):
    """A restore asks for futures anew, so asking must do nothing more. Saves hold no items."""
    quirks = tuple(quirk for quirk in case.chart.quirks if quirk.hook != "ask")
    script = tuple(step for step in case.script if not isinstance(step, Stock))
    return attrs.evolve(case, chart=attrs.evolve(case.chart, quirks=quirks), script=script)


def but_for_futures(seen):
    return attrs.evolve(seen, trace=[each for each in seen.trace if each[0] != "ask"], waiting=0)


# A script is the one thing that does not save exactly.
with_tasks = cases(tasks=True, scripts=False).map(repeatable)


def carried_over(ctx, make):
    """The context's own fields are the game's to save. Its pools start out full."""
    return make(
        Context,
        quirks=ctx.quirks,
        pools=[Tokens(pool.capacity) for pool in ctx.pools],
        flags=attrs.evolve(ctx.flags),
        trace=[],
        calls_left=0,
        items=Pool(ITEMS),
    )


def check_interrupted(case, interrupt):
    chart = case.chart
    steady, _ = build.start(chart)
    brain, _ = build.start(chart)
    for index, step in enumerate((*case.script, Stop(), Stop()) if brain else ()):
        brain = interrupt(brain, index)
        build.adopt(brain, observed=chart.observed and brain.running)
        if steady.running and not steady._audience:  # a restart after a stop has no observer
            brain._audience = None
        expected, seen = (but_for_futures(build.apply(chart, e, step)) for e in (steady, brain))
        assert seen == expected, f"step {index}: {step}"


def check_revived(case):
    machine = build.build(case.chart)

    def interrupt(brain, index):
        data = through_json(save(brain, types=TYPES, only_marked=True))
        ctx = carried_over(brain.ctx, PROVIDERS[index % len(PROVIDERS)])
        revived = revive(machine, ctx, data, types=TYPES)
        assert save(revived, types=TYPES, only_marked=True) == data
        return revived

    check_interrupted(case, interrupt)


@pytest.mark.slow
@given(cases())
def test_a_revived_brain_continues_exactly_on_any_provider(case):
    check_revived(case)


@pytest.mark.slow
@given(with_tasks)
def test_so_do_its_tasks_with_their_draws_claims_and_kept_events(case):
    check_revived(case)


@pytest.mark.slow
@given(cases())
def test_a_brain_that_is_restored_in_place_repeats_its_run_from_any_step(case):
    brain, _ = build.start(case.chart)
    saves, outcomes = [], []
    for step in case.script if brain else ():
        saves.append(
            (
                through_json(save(brain, types=TYPES, only_marked=True)),
                attrs.evolve(brain.ctx.flags),
            )
        )
        outcomes.append(build.apply(case.chart, brain, step))
    for index in range(0, len(saves), 5):
        data, brain.ctx.flags = saves[index]
        was_stopped = not brain.running
        restore(brain, data, types=TYPES)
        if was_stopped:
            build.adopt(brain)  # stopping dropped its observer
        assert brain.ctx.trace == []
        repeated = [build.apply(case.chart, brain, step) for step in case.script[index:]]
        assert repeated == outcomes[index:]


@pytest.mark.slow
@some
@given(cases(tasks=True).map(repeatable))
def test_a_restore_in_place_closes_every_script_and_cancels_every_future(case):
    brain, seen = build.start(case.chart)
    auditor = Auditor(case.chart)
    auditor.check(seen)
    for step in (*case.script, Stop()) if brain else ():
        restore(brain, through_json(save(brain, types=TYPES, only_marked=True)), types=TYPES)
        assert not brain.ctx.futures
        assert [each[:2] for each in sorted(brain.ctx.trace)] == [
            ("finally", name) for name in sorted(auditor.scripts)
        ]
        auditor.check(build.apply(case.chart, brain, step), step)


def check_copied(duplicate, case):
    def interrupt(brain, index):
        if index % 4 != len(case.script) % 4:
            brain._audience = None  # it is about to be adopted again
            return brain
        twin = duplicate(brain)
        brain.ctx.quirks = {}
        brain.stop()
        return twin

    check_interrupted(case, interrupt)


@pytest.mark.slow
@pytest.mark.parametrize("duplicate", DUPLICATES)
@given(cases())
def test_a_copied_brain_continues_exactly_whatever_becomes_of_the_original(duplicate, case):
    check_copied(duplicate, case)


@pytest.mark.slow
@some
@given(st.sampled_from(DUPLICATES), with_tasks)
def test_so_does_one_with_tasks(duplicate, case):
    check_copied(duplicate, case)


def check_paced(case):
    chart = attrs.evolve(case.chart, at=(), observed=False)
    machine, steady, world = build.build(chart), World(seed=1), World(seed=1)
    for each in (steady, world):
        build.start_by(partial(each.spawn, "ana", machine, every=3), chart, make_context(chart))
    for index, step in enumerate(case.script if "ana" in world else ()):
        for each in (steady, world) if index % 8 == 7 else ():
            each.pace("ana", every=(2, 1, 4)[index // 8], speed=(0.5, 1, 2)[index // 8])
        if index % 5 < 2:
            world = DUPLICATES[index % 5](world)
        else:
            data = through_json(save(world, types=TYPES, only_marked=True))
            # A tick in between shows whatever the restore fails to take back.
            flags = attrs.evolve(world["ana"].ctx.flags)
            build.apply(chart, world["ana"], Tick(1), partial(build.perform_in, world))
            restore(world, data, types=TYPES)
            world["ana"].ctx.flags = flags
        world["ana"].ctx.brain = world["ana"]
        expected, seen = (
            but_for_futures(build.apply(chart, each["ana"], step, partial(build.perform_in, each)))
            for each in (steady, world)
        )
        assert seen == expected, f"step {index}: {step}"


@pytest.mark.slow
@some
@given(with_tasks)
def test_a_world_continues_exactly_though_its_brain_sits_ticks_out(case):
    check_paced(case)


@pytest.mark.slow
@given(cases(), st.integers(0, 2))
def test_whatever_is_saved_loads_though_the_pools_have_been_replaced(case, capacity):
    brain, _ = build.start(case.chart)
    for step in case.script if brain else ():
        build.apply(case.chart, brain, step)
        data, pools = through_json(save(brain, types=TYPES, only_marked=True)), brain.ctx.pools
        held = [pool._held for pool in pools]
        brain.ctx.pools = [Tokens(capacity) for _ in pools]
        restore(brain, data, types=TYPES)
        assert save(brain, types=TYPES, only_marked=True) == data
        assert [pool._held for pool in brain.ctx.pools] == held
        assert [pool._held for pool in pools] == [0, 0]
