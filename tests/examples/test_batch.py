from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
from distributed import Client, LocalCluster

from examples.batch.__main__ import main
from examples.batch.skirmish import fight, from_file, from_python
from examples.batch.sweep import sweep

SEEDS = range(30)


@pytest.fixture(scope="module")
def cluster():
    # Even with no dashboard, the scheduler serves a health page: keep that on loopback too.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        host="127.0.0.1",
        n_workers=1,
        threads_per_worker=2,
        dashboard_address=None,
        scheduler_kwargs=scheduler,
    ) as cluster:
        yield cluster


@pytest.mark.slow
@pytest.mark.parametrize("build", [from_python, from_file])
def test_a_process_pool_and_a_dask_cluster_give_what_one_process_does(build, cluster):
    machines = {flee_hp: build(flee_hp) for flee_hp in (0, 40)}
    expected = {hp: [fight(from_python(hp), seed) for seed in SEEDS] for hp in machines}
    assert expected[0] != expected[40]
    fight(machines[0], seed=0)  # one that has run, and so has generated code, travels too

    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        assert sweep(pool, machines, SEEDS) == expected
    with Client(cluster) as client:
        assert sweep(client.get_executor(pure=False), machines, SEEDS) == expected


@pytest.mark.slow
def test_the_command_shows_progress_prints_a_table_and_plots(cluster, tmp_path, capsys):
    plot = tmp_path / "sweep.png"
    main(["--seeds", "3", "--plot", str(plot), "--dask", cluster.scheduler_address])
    on_dask = capsys.readouterr()
    assert "30/30" in on_dask.err
    assert plot.read_bytes().startswith(b"\x89PNG")
    main(["--seeds", "3", "--plot", str(plot), "--python"])
    assert capsys.readouterr().out == on_dask.out
