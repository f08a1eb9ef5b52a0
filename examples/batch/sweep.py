"""Running the worlds on any Executor, and plotting what came of them."""

from collections.abc import Mapping
from concurrent.futures import Executor, as_completed
from pathlib import Path
from statistics import mean

from matplotlib.figure import Figure
from tqdm import tqdm

from aikit import Machine
from examples.batch.skirmish import Guard, Outcome, fight

WORLDS_PER_TASK = 25  # one world is too little work to be worth a trip to a worker

Results = dict[int, list[Outcome]]


def fight_all(machine: Machine[Guard], seeds: range) -> list[Outcome]:
    return [fight(machine, seed) for seed in seeds]


def sweep(executor: Executor, machines: Mapping[int, Machine[Guard]], seeds: range) -> Results:
    """Each machine's outcomes, in the order of the seeds. The machines travel by pickle."""
    batches = [seeds[i : i + WORLDS_PER_TASK] for i in range(0, len(seeds), WORLDS_PER_TASK)]
    tasks = {
        setting: [executor.submit(fight_all, machine, batch) for batch in batches]
        for setting, machine in machines.items()
    }
    with tqdm(total=len(machines) * len(seeds), unit=" worlds") as progress:
        for task in as_completed([task for some in tasks.values() for task in some]):
            progress.update(len(task.result()))
    return {setting: [o for task in some for o in task.result()] for setting, some in tasks.items()}


def summarise(outcomes: list[Outcome]) -> tuple[float, float]:
    """The share of fights won, and of guards who lived."""
    return mean(o.won for o in outcomes), mean(o.survivors / 3 for o in outcomes)


def plot(results: Results, path: Path) -> None:
    won, lived = zip(*map(summarise, results.values()), strict=True)
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(list(results), won, "o-", label="fights won")
    axes.plot(list(results), lived, "s-", label="guards who lived")
    axes.set(
        title="When should a guard fall back?", xlabel="flee_hp", ylabel="share", ylim=(0, 1.05)
    )
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path)
