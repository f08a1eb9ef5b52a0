"""The rules for durations and rounding that brains, boards and worlds share."""

from math import frexp, inf

from aikit.errors import DefinitionError


def checked_duration(value: float, what: str) -> float:
    """Return `value` as a float, or raise if it cannot be a length of time."""
    try:
        if 0 <= value < inf:
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise DefinitionError(f"{what} is {value!r}. Give a finite number, 0 or more.")


def earliest(duration: float) -> float:
    """Return the least elapsed time that counts as `duration`, allowing for rounding.

    Every timer, cooldown, delay and ttl goes by this. The allowance is a share of the duration, so
    it fits any unit. It covers a `dt` that was rounded to float32, and the rounding of a clock that
    has run for 200 million ticks. It stays under half a tick for timers of up to 5 million ticks.
    """
    return duration * (1 - 1e-7)


def repeated_sum(start: float, step: float, count: int) -> float:
    """Return exactly what `start += step` gives after `count` times, in far fewer operations.

    So a clock that has slept reads the same, to the last bit, as one that was ticked. Between two
    powers of two all floats are equally far apart, so there each addition is rounded alike.
    """
    while count:
        start, count = start + step, count - 1
        rounded = start + step - start
        if count > 2 and start + step + step - (start + step) == rounded:
            room = 2.0 ** frexp(start)[1] - start
            if (jumps := min(count, int(room / rounded) - 2) if rounded else count) > 0:
                start, count = start + jumps * rounded, count - jumps
    return start


def remainder(elapsed: float, period: float) -> float:
    """What is left of `elapsed` after all the whole periods that `earliest` counts in it."""
    return max(elapsed - elapsed // earliest(period) * period, 0.0) if period else 0.0
