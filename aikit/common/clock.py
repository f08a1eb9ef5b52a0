"""The rules for durations and rounding that brains, boards and worlds share."""

from math import inf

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


def remainder(elapsed: float, period: float) -> float:
    """What is left of `elapsed` after all the whole periods that `earliest` counts in it."""
    return max(elapsed - elapsed // earliest(period) * period, 0.0) if period else 0.0
