"""Making all the random numbers in a block of code repeatable."""

import pickle
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from aikit.common.streams import checked_seed, stream_for, unseeded_from


@contextmanager
def watching_luck(seed: int) -> Iterator[Callable[[], bool]]:
    """Like `seeded`, but yield a function that tells whether any random number has been drawn."""
    counter = checked_seed(seed, "seeded()")
    generators: list[tuple[Any, Any, Any]] = [(random.getstate, random.setstate, random.seed)]
    if numpy := sys.modules.get("numpy"):
        generators.append((numpy.random.get_state, numpy.random.set_state, numpy.random.seed))

    def states() -> list[Any]:
        return [get_state() for get_state, _, _ in generators]

    before = states()
    taken: list[None] = []

    def next_stream() -> int:
        taken.append(None)
        return stream_for(counter, str(len(taken)))

    try:
        for _, _, reseed in generators:
            reseed(counter % 2**32)
        fresh = states()
        with unseeded_from(next_stream):
            yield lambda: bool(taken) or pickle.dumps(states()) != pickle.dumps(fresh)
    finally:
        for (_, set_state, _), state in zip(generators, before, strict=True):
            set_state(state)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Inside `with`, brains that were given no seed draw the same numbers on every run.

    So do the functions of `random` and `numpy.random`, whose state is put back afterwards. A brain
    takes its seed at its first draw. Anything but a whole number raises `DefinitionError`.
    The code of a `Story` that needs its luck has such a block.

    >>> from aikit import StateMachine, chance
    >>> coin = StateMachine("coin", "tails", "heads")
    >>> coin.go("tails", to="heads", on="toss", when=chance(0.5))
    >>> def tosses():
    ...     with seeded(7):
    ...         return [coin.start(None).send("toss") for _ in range(20)]
    >>> tosses() == tosses()
    True
    """
    with watching_luck(seed):
        yield
