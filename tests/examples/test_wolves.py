import numpy as np
import pytest
from matplotlib.image import imread

from examples.wolves.__main__ import main, run
from examples.wolves.model import SHEEP_ENERGY
from examples.wolves.neighbours import chain, within
from examples.wolves.pasture import Pasture


@pytest.mark.parametrize("radius", [0.3, 1.7, 9.0])
def test_the_search_finds_what_comparing_with_every_point_does(radius):
    points = np.random.default_rng(1).uniform(0, 6, (2, 200))
    first, following, found = np.zeros((6, 6), int), np.zeros(200, int), np.zeros(200, int)
    chain(*points, first, following)
    for centre in points.T[:30]:
        gaps = abs(points.T - centre)
        expected = np.flatnonzero(np.hypot(*np.minimum(gaps, 6 - gaps).T) <= radius)
        count = within(radius, *centre, *points, first, following, found)
        assert sorted(found[:count]) == expected.tolist()


@pytest.mark.slow
def test_two_wolves_do_not_eat_one_sheep():
    pasture = Pasture(side=1, seed=1)
    pasture.add(pasture.sheep, 3, x=[0.2, 0.5, 0.8], y=0.5, energy=9)
    hunters = pasture.add(pasture.wolves, 50, x=0.5, y=0.5, energy=2)
    pasture.pass_a_day()
    assert np.count_nonzero(pasture.wolves["energy", hunters] > SHEEP_ENERGY) == 3
    assert len(pasture.sheep) == 0


@pytest.mark.slow
def test_both_species_last_and_the_wolves_peak_after_the_sheep():
    sheep, wolves = map(np.array, run(side=120, days=220, seed=1))
    assert min(sheep) > 100 and min(wolves) > 100
    assert wolves.argmin() < sheep.argmax() < wolves.argmax()


@pytest.mark.slow
def test_the_command_shows_progress_and_draws(tmp_path, capsys):
    main(["--side", "30", "--days", "20", "--plot", str(tmp_path / "wolves.png")])
    output = capsys.readouterr()
    assert "wolves are left" in output.out and "20/20" in output.err
    assert len(np.unique(imread(tmp_path / "wolves.png")[..., 0])) > 50


@pytest.mark.parametrize("options", [["--side", "0"], ["--plot", "no/such.png"]])
def test_the_command_refuses_bad_options(options, capsys):
    with pytest.raises(SystemExit):
        main(options)
    assert options[0] in capsys.readouterr().err.splitlines()[-1]
