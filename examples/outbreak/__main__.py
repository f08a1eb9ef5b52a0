"""Run an epidemic among walkers who isolate and recover, and draw its curves and its map."""

import argparse
from importlib.util import find_spec
from math import isqrt
from pathlib import Path
from statistics import mean

from examples.batch.executors import open_executor

WALKERS_TO_A_CELL = 6


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.outbreak", description=__doc__)
    parser.add_argument("--walkers", type=int, help="1,000,000, or in a sweep 50,000")
    parser.add_argument("--days", type=int, default=120)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--plot", type=Path, default=Path("outbreak.png"), metavar="FILE")
    parser.add_argument("--cache", type=Path, metavar="FOLDER", help="keep the compiled code here")
    parser.add_argument("--sweep", action="store_true", help="try many degrees of caution")
    parser.add_argument("--dask", metavar="ADDRESS", help="a Dask scheduler for the sweep")
    options = parser.parse_args(arguments)
    if options.walkers is None:
        options.walkers = 50_000 if options.sweep else 1_000_000
    for name, least in (("walkers", 1), ("days", 1), ("seed", 0)):
        if getattr(options, name) < least:
            parser.error(f"--{name} is {getattr(options, name)}. Give {least} or more.")
    if not options.plot.parent.is_dir():
        parser.error(f"--plot: the folder {options.plot.parent} does not exist.")
    if not all(map(find_spec, ("numba", "matplotlib", "tqdm"))):
        parser.error('this example needs two extras: pip install -e ".[crowd,examples]"')
    if options.dask and not (options.sweep and find_spec("distributed")):
        parser.error("--dask is for --sweep, and needs Dask: pip install distributed")

    (run_sweep if options.sweep else run_one)(options)
    print(f"The picture is in {options.plot}.")


def run_one(options: argparse.Namespace) -> None:
    from tqdm import tqdm

    from examples.outbreak.pictures import draw, map_of
    from examples.outbreak.town import Scenario, days_of, populate

    scenario = Scenario(options.walkers, side_for(options), days=options.days, seed=options.seed)
    crowd, days = populate(scenario, options.cache), []
    most_ill, worst_day, image = 0, 0, map_of(crowd, scenario.side)
    for counts in tqdm(days_of(crowd, scenario), total=scenario.days, unit=" days"):
        days.append(counts)
        ill = counts["ill/Spreading"] + counts["ill/Isolating"]
        if ill > most_ill:
            most_ill, worst_day, image = ill, len(days), map_of(crowd, scenario.side)
    draw(days, worst_day, image, options.plot)
    fell_ill = scenario.walkers - days[-1]["Healthy"]
    print(
        f"{fell_ill:,} of {scenario.walkers:,} fell ill; on day {worst_day}, {most_ill:,} at once."
    )


def run_sweep(options: argparse.Namespace) -> None:
    from examples.outbreak.pictures import draw_sweep
    from examples.outbreak.sweep import sweep
    from examples.outbreak.town import Scenario

    scenario = Scenario(options.walkers, side_for(options), days=options.days)
    cautions, seeds = [each / 10 for each in range(7)], range(options.seed, options.seed + 4)
    with open_executor(options.dask) as executor:
        shares = sweep(executor, scenario, cautions, seeds, options.cache)
    print("caution  fell ill")
    for caution, each in shares.items():
        print(f"{caution:7}  {mean(each):8.0%}")
    draw_sweep(shares, options.plot)


def side_for(options: argparse.Namespace) -> int:
    return max(isqrt(options.walkers // WALKERS_TO_A_CELL), 1)


if __name__ == "__main__":
    main()
