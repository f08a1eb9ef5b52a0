"""Generated charts run as a crowd and as a world. For more: CROWD_CHARTS=500 pytest -k world"""

import os

import pytest

from aikit import AikitWarning
from aikit.crowd.changes import scripts
from tests.crowd.twins import Twins, module_for

# Between them these few have every feature, and many changes.
SEEDS = range(int(os.environ["CROWD_CHARTS"])) if "CROWD_CHARTS" in os.environ else [0, 3, 8]


@pytest.mark.slow
@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_crowd_does_what_a_world_does(seed, shuffle):
    module = module_for(seed)
    print(module.source)
    Twins(module, seed, shuffle).play(60)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_so_it_does_when_its_table_of_changes_keeps_overflowing(seed, monkeypatch):
    monkeypatch.setattr(scripts, "MAX_ENTRIES", 0)
    with pytest.warns(AikitWarning, match="plans each new one in Python"):
        Twins(module_for(seed), seed).play(30)
