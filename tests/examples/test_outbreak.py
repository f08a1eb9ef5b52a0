from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from attrs import evolve
from matplotlib.image import imread
from scipy.optimize import brentq

from aikit import World
from examples.outbreak.__main__ import main
from examples.outbreak.model import RECOVERY, Walker, walker
from examples.outbreak.sweep import sweep
from examples.outbreak.town import Scenario, days_of, populate, share_infected

SMALL = Scenario(walkers=600, side=10, days=15)


@pytest.mark.parametrize("caution", [0.0, 0.3])
def test_a_well_mixed_outbreak_has_the_final_size_of_the_sir_model(caution):
    scenario = Scenario(
        40_000, side=1, infections=0.4 + caution * 1.5, caution=caution, first_cases=200
    )
    dt = 1 / scenario.ticks_a_day
    days_spreading = dt / (1 - ((1 - RECOVERY) * (1 - caution)) ** dt)
    r0, healthy = scenario.infections * days_spreading, 1 - 200 / 40_000
    final_size = brentq(lambda z: 1 - healthy * np.exp(-r0 * z) - z, 1e-9, 1)
    assert 0.6 < final_size < 0.95
    # Over 30 seeds the standard deviation is below 0.006.
    assert share_infected(scenario) == pytest.approx(final_size, abs=0.015)


def test_the_walkers_do_the_same_as_brains():
    crowd, world, grid = populate(SMALL), World(seed=SMALL.seed), np.zeros((10, 10), np.int32)
    for id, x, y in zip(crowd.ids, crowd["x"].tolist(), crowd["y"].tolist(), strict=True):
        brain = world.spawn(str(id), walker, Walker(grid, crowd["contact", id].item(), 0.2, x, y))
        if id < SMALL.first_cases:
            brain.send("first case")
    *_, counts = days_of(crowd, SMALL)
    for _ in range(crowd.ticks):
        world.tick(1 / SMALL.ticks_a_day)
    assert [brain.ctx.x for brain in world] == crowd["x"].tolist()
    assert [brain.done for brain in world] == crowd.is_in("Recovered").tolist()
    assert grid.sum() == counts["ill/Spreading"] > 0


@pytest.mark.slow
def test_a_sweep_gives_the_same_in_another_process(tmp_path):
    expected = {
        caution: [share_infected(evolve(SMALL, caution=caution, seed=x), tmp_path) for x in (1, 2)]
        for caution in (0.0, 0.9)
    }
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        assert sweep(pool, SMALL, expected, range(1, 3), tmp_path) == expected
    assert min(expected[0.0]) > 2 * max(expected[0.9])


@pytest.mark.slow
@pytest.mark.parametrize(("options", "unit"), [([], "days"), (["--sweep"], "outbreaks")])
def test_the_command_shows_progress_and_draws(options, unit, tmp_path, capsys):
    plot = tmp_path / "outbreak.png"
    main(["--walkers", "2000", "--days", "20", "--plot", str(plot), *options])
    output = capsys.readouterr()
    assert "fell ill" in output.out and unit in output.err
    assert len(np.unique(imread(plot)[..., 0])) > 50


@pytest.mark.parametrize(
    "options", [["--walkers", "0"], ["--plot", "no/such.png"], ["--dask", "x"]]
)
def test_the_command_refuses_bad_options(options, capsys):
    with pytest.raises(SystemExit):
        main(options)
    assert options[0] in capsys.readouterr().err.splitlines()[-1]
