"""Many outbreaks on any Executor. Each worker compiles the machine once."""

from collections.abc import Iterable
from concurrent.futures import Executor, as_completed
from pathlib import Path

from attrs import evolve
from tqdm import tqdm

from examples.outbreak.town import Scenario, share_infected


def sweep(
    executor: Executor,
    scenario: Scenario,
    cautions: Iterable[float],
    seeds: range,
    cache: Path | None = None,
) -> dict[float, list[float]]:
    """For each caution, the share who fell ill with each seed."""
    tasks = {
        caution: [
            executor.submit(share_infected, evolve(scenario, caution=caution, seed=seed), cache)
            for seed in seeds
        ]
        for caution in cautions
    }
    waiting = [task for some in tasks.values() for task in some]
    for task in tqdm(as_completed(waiting), total=len(waiting), unit=" outbreaks"):
        task.result()
    return {caution: [task.result() for task in some] for caution, some in tasks.items()}
