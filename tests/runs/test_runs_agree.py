"""The same input at the same times gives the same run, however it is run.

RUN_MACHINES sets the number of machines and RUN_FIRST_SEED the first seed, so a long run can be
made in pieces: `RUN_MACHINES=5000 RUN_FIRST_SEED=15000 pytest tests/runs/test_runs_agree.py`.
"""

import os

import pytest

from tests.runs.comparing import differences, report
from tests.runs.generator import generate

FIRST = int(os.environ.get("RUN_FIRST_SEED", 0))
SEEDS = range(FIRST, FIRST + int(os.environ.get("RUN_MACHINES", 120)))
BATCH = 40


@pytest.mark.slow
@pytest.mark.parametrize("first", SEEDS[::BATCH])
def test_a_generated_machine_runs_alike_in_every_way(first):
    cases = map(generate, range(first, min(first + BATCH, SEEDS.stop)))
    found = [(case, difference) for case in cases for difference in differences(case)]
    if found:
        listed = ", ".join(f"{case.seed} as {difference.way}" for case, difference in found)
        pytest.fail(f"{report(*found[0])}\nAll that differ: {listed}", pytrace=False)
