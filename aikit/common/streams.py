"""The random numbers of brains: splitmix64, whose whole state is one counter.

A draw is a function of the counter alone, so a save holds one number, and a crowd can compute the
same draws in compiled code. Saves hold these counters, so the arithmetic must never change.
"""

import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from hashlib import blake2b
from os import urandom
from typing import Any, TypeVar

from aikit.errors import WrongTypeError

T = TypeVar("T")

MASK = 2**64 - 1
GAMMA = 0x9E3779B97F4A7C15  # what each draw adds to the counter

_SOURCE: ContextVar[Callable[[], int] | None] = ContextVar("unseeded", default=None)


def mix(counter: int) -> int:
    """Return 64 random bits for one value of the counter."""
    counter = (counter ^ counter >> 30) * 0xBF58476D1CE4E5B9 & MASK
    counter = (counter ^ counter >> 27) * 0x94D049BB133111EB & MASK
    return counter ^ counter >> 31


def checked_seed(seed: Any, place: str) -> int:
    """Check a user's seed, and return the counter that its stream starts from."""
    try:
        number = operator.index(seed)
    except TypeError:
        raise WrongTypeError(f"{place}: the seed is {seed!r}. Give a whole number.") from None
    return mix((number if 0 <= number <= MASK else _hashed(hex(number))) + GAMMA & MASK)


def stream_for(seed: int, name: str, life: int = 0) -> int:
    """Return the first counter of a world's brain. `life` counts earlier brains of that name."""
    is_number = name.isascii() and name.isdigit() and len(name) < 19 and str(int(name)) == name
    return int(stream_for_number(seed, int(name) if is_number else _hashed(name), life))


def stream_for_number(seed: int, number: Any, life: int = 0) -> Any:
    """Like `stream_for`, for a name that is a number. A crowd passes an array of uint64."""
    return mix(mix(seed + (number + 1) * GAMMA & MASK) + (life * GAMMA & MASK) & MASK)


def stream_for_order(seed: int, tick: int) -> int:
    """Return the first counter of the stream that orders the agents in a shuffled tick.

    It follows from the seed and the number of the tick, so a save needs nothing more to go on.
    """
    return int(stream_for_number(seed, -1, tick))  # no brain has the number -1


def shuffled(items: Iterable[T], counter: int) -> list[T]:
    """The items in a random order, by the inside-out form of the Fisher-Yates shuffle."""
    order: list[T] = []
    for item in items:
        counter = counter + GAMMA & MASK
        order.append(item)
        other = int((mix(counter) >> 11) * 2.0**-53 * len(order))
        order[-1], order[other] = order[other], item
    return order


def unseeded() -> int:
    """Return the first counter of a brain that was given no seed."""
    source = _SOURCE.get()
    return int.from_bytes(urandom(8)) if source is None else source()


@contextmanager
def unseeded_from(source: Callable[[], int]) -> Iterator[None]:
    """Inside the block, `unseeded` asks `source`, so that a test is repeatable."""
    token = _SOURCE.set(source)
    try:
        yield
    finally:
        _SOURCE.reset(token)


def _hashed(text: str) -> int:
    digest = blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little")
