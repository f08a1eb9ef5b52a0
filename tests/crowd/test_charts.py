"""Generated charts run as a crowd and as a world. For more: CROWD_CHARTS=500 pytest -k world"""

import os

import pytest

from tests.crowd.twins import Twins, module_for

# Between them these few have every feature, and many changes.
SEEDS = range(int(os.environ["CROWD_CHARTS"])) if "CROWD_CHARTS" in os.environ else [0, 3, 8]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_crowd_does_what_a_world_does(seed):
    module = module_for(seed)
    print(module.source)
    Twins(module, seed).play(60)
