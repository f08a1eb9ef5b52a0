"""The curves of an outbreak, and its map."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from aikit.crowd import Crowd
from examples.outbreak.model import Walker

COLOURS = {
    "Healthy": "#a9c49a",
    "ill/Spreading": "#d7301f",
    "ill/Isolating": "#f59f00",
    "Recovered": "#3f6fa8",
}
# The ill are few even at a front, and would otherwise be lost in the average of a cell.
WEIGHTS = {"ill/Spreading": 6, "ill/Isolating": 3}


def map_of(crowd: Crowd[Walker], side: int) -> NDArray[np.float64]:
    """An image in which each cell has the mean colour of its walkers."""
    cells = crowd["y"].astype(int) * side + crowd["x"].astype(int)
    # An empty cell has the colour of the healthy.
    total = np.full((side * side, 1), 1e-9)
    colour = total * to_rgb(COLOURS["Healthy"])
    for path, name in COLOURS.items():
        counts = np.bincount(cells[crowd.is_in(path)], minlength=side * side)
        weights = counts[:, np.newaxis] * WEIGHTS.get(path, 1)
        total, colour = total + weights, colour + weights * to_rgb(name)
    image: NDArray[np.float64] = (colour / total).reshape(side, side, 3)
    return image


def draw(
    days: Sequence[Mapping[str, int]], day: int, image: NDArray[np.float64], path: Path
) -> None:
    walkers = sum(days[0].values())
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    curves, town = figure.subplots(1, 2, width_ratios=[1.25, 1])
    for state, colour in COLOURS.items():
        shares = [counts[state] / walkers for counts in days]
        curves.plot(range(1, len(days) + 1), shares, color=colour, linewidth=2)
    curves.axvline(day, color="grey", linestyle=":")
    curves.set(title=f"{walkers:,} walkers", xlabel="day", xlim=(0, len(days)), ylim=(0, 1.02))
    curves.yaxis.set_major_formatter(PercentFormatter(1))
    curves.grid(alpha=0.3)
    town.imshow(image, origin="lower")
    town.set(title=f"The map at the peak, on day {day}", xticks=[], yticks=[])
    keys = [Patch(color=x, label=state.rpartition("/")[2]) for state, x in COLOURS.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    figure.savefig(path)


def draw_sweep(shares: Mapping[float, Sequence[float]], path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    colour = COLOURS["Recovered"]
    axes.plot(list(shares), list(shares.values()), ".", color=colour, alpha=0.4)
    axes.plot(list(shares), [np.mean(each) for each in shares.values()], color=colour)
    axes.set(title="How much does isolating help?", ylim=(0, 1.02))
    axes.set(xlabel="the daily chance that an ill walker isolates", ylabel="walkers who fell ill")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    figure.savefig(path)
