"""On generated charts, a run that is interrupted at every step is the run that never was."""

import copy
import pickle

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aikit import Tokens
from aikit.saves import restore, revive, save
from aikit.testing import PROVIDERS
from tests.model import build
from tests.model.spec import Stop
from tests.model.states import Context, state_class
from tests.model.strategies import cases
from tests.saves.support import through_json

# The global states that scripts swap in, which no chart mentions.
TYPES = [state_class("Data_night0"), state_class("Data_night1")]


def carried_over(ctx, make):
    """The context's own fields are the game's to save. Its pools start out full."""
    return make(
        Context,
        quirks=ctx.quirks,
        pools=[Tokens(pool.capacity) for pool in ctx.pools],
        flags=attrs.evolve(ctx.flags),
        trace=[],
        calls_left=0,
    )


def check_interrupted(case, interrupt):
    chart = case.chart
    steady, _ = build.start(chart)
    brain, _ = build.start(chart)
    for index, step in enumerate((*case.script, Stop(), Stop()) if brain else ()):
        brain = interrupt(brain, index)
        build.adopt(brain)
        expected = build.apply(chart, steady, step)
        assert build.apply(chart, brain, step) == expected, f"step {index}: {step}"


@given(cases())
def test_a_revived_brain_continues_exactly_on_any_provider(case):
    machine = build.build(case.chart)

    def interrupt(brain, index):
        data = through_json(save(brain, types=TYPES))
        ctx = carried_over(brain.ctx, PROVIDERS[index % len(PROVIDERS)])
        revived = revive(machine, ctx, data, types=TYPES)
        assert save(revived, types=TYPES) == data
        return revived

    check_interrupted(case, interrupt)


@given(cases())
def test_a_brain_that_is_restored_in_place_repeats_its_run_from_any_step(case):
    brain, _ = build.start(case.chart)
    saves, outcomes = [], []
    for step in case.script if brain else ():
        saves.append((through_json(save(brain, types=TYPES)), attrs.evolve(brain.ctx.flags)))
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


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@given(cases())
def test_a_copied_brain_continues_exactly_whatever_becomes_of_the_original(duplicate, case):
    def interrupt(brain, index):
        if index % 4:
            brain._audience = None  # it is about to be adopted again
            return brain
        twin = duplicate(brain)
        brain.ctx.quirks = {}
        brain.stop()
        return twin

    check_interrupted(case, interrupt)


@given(cases(), st.integers(0, 2))
def test_whatever_is_saved_loads_though_the_pools_have_been_replaced(case, capacity):
    brain, _ = build.start(case.chart)
    for step in case.script if brain else ():
        build.apply(case.chart, brain, step)
        data, pools = through_json(save(brain, types=TYPES)), brain.ctx.pools
        held = [pool._held for pool in pools]
        brain.ctx.pools = [Tokens(capacity) for _ in pools]
        restore(brain, data, types=TYPES)
        assert save(brain, types=TYPES) == data
        assert [pool._held for pool in brain.ctx.pools] == held
        assert [pool._held for pool in pools] == [0, 0]
