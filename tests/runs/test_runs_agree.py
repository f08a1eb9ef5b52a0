"""The same input at the same times gives the same run, however it is run.

RUN_MACHINES sets the number of machines and RUN_FIRST_SEED the first seed, so a long run can be
made in pieces. With RUN_WAYS, each machine is run in only that many ways, chosen by its seed. A
fault mostly shows in several, so that finds more in the same time.
"""

import os

import pytest

from tests.runs.comparing import differences, report
from tests.runs.generator import generate
from tests.runs.ways import WAYS, some_ways

FIRST = int(os.environ.get("RUN_FIRST_SEED", 0))
SEEDS = range(FIRST, FIRST + int(os.environ.get("RUN_MACHINES", 120)))
WAYS_EACH = int(os.environ.get("RUN_WAYS", len(WAYS)))
BATCH = 40


@pytest.mark.slow
@pytest.mark.parametrize("first", SEEDS[::BATCH])
def test_a_generated_machine_runs_alike_in_every_way(first):
    cases = map(generate, range(first, min(first + BATCH, SEEDS.stop)))
    found = [(x, each) for x in cases for each in differences(x, some_ways(x, WAYS_EACH))]
    if found:
        listed = ", ".join(f"{case.seed} as {difference.way}" for case, difference in found)
        pytest.fail(f"{report(*found[0])}\nAll that differ: {listed}", pytrace=False)
