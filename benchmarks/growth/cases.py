"""Ten times the work must cost about ten times as much, for every public operation.

A case is a function of a size `n`, marked with `@case`. It sets up a game of that size, and
returns the work to time: `n` operations, or one that handles `n` things. It is set up anew for each
round, so the work may use the game up. The first line of its docstring names it in the table.
"""

import gc
from contextlib import suppress
from time import process_time_ns

from aikit import AikitError
from benchmarks.harness import ns, table, times

CASES = []
# Growth of 10x is linear, and 100x quadratic. Caches and noise make up the rest.
SUSPECT = 25


def case(function):
    CASES.append(function)
    return function


def for_each(things, operation):
    things = list(things)

    def work():
        for thing in things:
            operation(thing)

    return work


def failing(operation):
    """For an error that the game catches and never prints."""

    def attempt(thing):
        with suppress(AikitError):
            operation(thing)
            raise AssertionError("it was expected to fail")

    return attempt


def cost(make, n, rounds):
    """The best of some rounds, in nanoseconds. Collections are left out: they are Python's own."""
    best = float("inf")
    for _ in range(rounds):
        work = make(n)
        gc.collect()
        gc.disable()
        began = process_time_ns()
        work()
        best = min(best, process_time_ns() - began)
        gc.enable()
    return max(best, 1)


def report(size):
    large = size.states
    rows = []
    for make in CASES:
        few, many = (cost(make, n, min(size.rounds, 3)) for n in (large // 10, large))
        verdict = "not linear" if many > SUSPECT * few else ""
        rows.append([make.__doc__.splitlines()[0], ns(many / large), times(many, few), verdict])
    table(f"Growth, {large // 10:,} to {large:,}", ["Work", "Each", "Growth", ""], rows)
