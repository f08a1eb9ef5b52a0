"""Run wolves that eat sheep that eat grass, and plot both populations."""

import argparse
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.wolves", description=__doc__)
    parser.add_argument("--side", type=int, default=400, help="of the square map, in cells")
    parser.add_argument("--days", type=int, default=600)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--plot", type=Path, default=Path("wolves.png"), metavar="FILE")
    options = parser.parse_args(arguments)
    for name, least in (("side", 1), ("days", 1), ("seed", 0)):
        if getattr(options, name) < least:
            parser.error(f"--{name} is {getattr(options, name)}. Give {least} or more.")
    if not options.plot.parent.is_dir():
        parser.error(f"--plot: the folder {options.plot.parent} does not exist.")
    if not all(map(find_spec, ("numba", "matplotlib", "tqdm"))):
        parser.error('this example needs two extras: pip install -e ".[crowd,examples]"')

    sheep, wolves = run(options.side, options.days, options.seed)
    draw(sheep, wolves, options.plot)
    print(f"{sheep[-1]:,} sheep and {wolves[-1]:,} wolves are left. The plot is in {options.plot}.")


def run(side: int, days: int, seed: int) -> tuple[list[int], list[int]]:
    """How many sheep and how many wolves there are on each day."""
    from tqdm import trange

    from examples.wolves.pasture import Pasture

    pasture = Pasture(side, seed)
    sheep, wolves = [len(pasture.sheep)], [len(pasture.wolves)]
    for _ in (progress := trange(days, unit=" days")):
        pasture.pass_a_day()
        sheep.append(len(pasture.sheep))
        wolves.append(len(pasture.wolves))
        progress.set_postfix(sheep=sheep[-1], wolves=wolves[-1], refresh=False)
    return sheep, wolves


def draw(sheep: Sequence[int], wolves: Sequence[int], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 4.4), layout="constrained")
    curves, cycle = figure.subplots(1, 2, width_ratios=[1.8, 1])
    curves.plot(sheep, label="sheep", color="#3f6fa8", linewidth=2)
    curves.plot(wolves, label="wolves", color="#d7301f", linewidth=2)
    curves.set(title="Wolves and sheep", xlabel="day", ylabel="animals", xlim=(0, len(sheep) - 1))
    curves.set_ylim(bottom=0)
    curves.legend(frameon=False)
    cycle.plot(sheep, wolves, color="#555555")
    cycle.annotate("day 0", (sheep[0], wolves[0]), xytext=(-10, -14), textcoords="offset points")
    cycle.set(title="One against the other", xlabel="sheep", ylabel="wolves")
    for axes in (curves, cycle):
        axes.grid(alpha=0.3)
    figure.savefig(path)


if __name__ == "__main__":
    main()
