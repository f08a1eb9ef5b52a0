"""Racing contenders in one process, and refusing to report unless they agree."""

import gc
from collections.abc import Callable
from time import process_time_ns

from attrs import frozen


@frozen
class Size:
    guards: int = 1000
    ticks: int = 20  # in one round
    rounds: int = 15
    scale: int = 100_000  # the most agents, keys and messages
    states: int = 10_000
    soak: int = 1_000_000


FULL = Size()
CHECK = Size(guards=10, ticks=60, rounds=2, scale=200, states=400, soak=2000)


@frozen
class Contender:
    run: Callable[[], object]  # one round
    operations: int  # in one round
    result: Callable[[], object]  # the states and data that it has reached


def race(contenders, rounds, *, same_work=True):
    """Nanoseconds per operation for each name: its best round, with the rounds interleaved."""
    best = dict.fromkeys(contenders, float("inf"))
    for contender in contenders.values():
        contender.run()  # warms the caches
    gc.collect()
    # Or each contender's collections would have to walk the objects of all the others.
    gc.freeze()
    for _ in range(rounds):
        for name, contender in contenders.items():
            began = process_time_ns()
            contender.run()
            best[name] = min(best[name], (process_time_ns() - began) / contender.operations)
    gc.unfreeze()
    if same_work:
        results = {name: contender.result() for name, contender in contenders.items()}
        first, expected = next(iter(results.items()))
        wrong = [name for name, result in results.items() if result != expected]
        if wrong:
            raise SystemExit(f"{', '.join(wrong)} did not reach the same result as {first}")
    return best


def table(title, header, rows):
    print(f"\n## {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(row)} |", flush=True)


def ns(time):
    return f"{time:,.0f} ns"


def times(a, b):
    return f"{a / b:.2f}x" if a / b < 5 else f"{a / b:.1f}x" if a / b < 20 else f"{a / b:,.0f}x"
