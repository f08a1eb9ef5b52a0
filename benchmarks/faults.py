"""How many planted faults the assertions catch, against Hypothesis drawing contexts by itself."""

from functools import partial
from random import Random
from statistics import median
from time import process_time

import numpy as np
from attrs import make_class
from pygame.math import Vector2, Vector3

from aikit import value
from aikit.testing import assert_equivalent, assert_exclusive, contexts
from benchmarks.harness import FULL, table
from benchmarks.planting import planted

STYLES = {
    "paths": ("paths and constants", [2, 10, 100]),
    "arithmetic": ("linear arithmetic", [2, 10, 100]),
    "values": ("opaque values", [2, 6, 10]),
    "functions": ("opaque functions", [2, 6, 10]),
}
DISTANCES = {
    Vector2: Vector2.distance_to,
    Vector3: Vector3.distance_to,
    np.ndarray: lambda a, b: np.linalg.norm(a - b),
    complex: lambda a, b: abs(a - b),
}


def slip(style, terms, seed):
    """One `<` has become `<=`, or the like."""
    fault = planted(seed, terms, style)
    return assert_equivalent, fault.right, fault.wrong, fault.context


def thin_ring(seed):
    """Two ranges overlap by a hundredth, at a distance that no constant in the code gives away."""
    rng, vector = Random(seed), list(DISTANCES)[seed % len(DISTANCES)]
    duel = make_class("Duel", ["me", "foe"])
    duel.__annotations__ = {"me": vector, "foe": vector}
    scale, edge = rng.uniform(0.2, 5), rng.randint(2, 50)
    gap = value(lambda ctx: DISTANCES[vector](ctx.me, ctx.foe) * scale)
    return assert_exclusive, gap < edge, gap > edge - 0.01, duel


def catches(check, a, b, source, examples):
    began = process_time()
    try:
        check(a, b, source, examples=examples)
    except AssertionError as error:
        # A search that only reports an untested term has not found the fault.
        return "not tested in full" not in str(error), process_time() - began
    return False, process_time() - began


def row(title, terms, make, count, examples):
    ours, alone = [], []
    for check, a, b, cls in map(make, range(count)):
        ours.append(catches(check, a, b, cls, examples))
        # The assertions cannot look into a mapped strategy, so they neither solve nor climb.
        alone.append(catches(check, a, b, contexts(cls, a, b).map(lambda ctx: ctx), examples))
    caught = [f"{sum(hit for hit, _ in runs)} of {count}" for runs in (ours, alone)]
    seconds = [time for _, time in ours]
    return [title, str(terms), *caught, f"{median(seconds):.2f} s", f"{max(seconds):.2f} s"]


def report(size):
    count, examples = (20, 500) if size == FULL else (1, 10)
    rows = [
        row(title, terms, partial(slip, style, terms), count, examples)
        for style, (title, sizes) in STYLES.items()
        for terms in (sizes if size == FULL else sizes[:1])
    ]
    rows.append(row("distance between vectors", 1, thin_ring, count, examples))
    header = ["Condition of", "Terms", "Caught", "By drawing alone", "Median time", "Longest"]
    table("Planted faults", header, rows)
