"""What brains, boards and worlds agree on about time."""

from math import inf

from aikit.errors import DefinitionError

# A board's clock compensates for rounding, so its deadlines need only this fixed allowance.
EPSILON = 1e-9


def checked_duration(value: float, what: str) -> float:
    """Return `value` as a float, or raise if it cannot be a length of time."""
    try:
        if 0 <= value < inf:
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise DefinitionError(f"{what} is {value!r}. Give a finite number, 0 or more.")


def earliest(duration: float) -> float:
    """The least elapsed time that counts as `duration`.

    Sixty steps of 1/60 do not sum to exactly 1, and the error grows with the number of steps,
    so the allowance is a share of the duration.
    """
    return duration * (1 - 1e-8)
