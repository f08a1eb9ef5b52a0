"""The numbers and text in a file's data, which must mean what they appear to."""

import sys
from math import isinf
from numbers import Real
from typing import Any
from unicodedata import normalize

from attrs import frozen

from aikit.errors import DefinitionError
from aikit.files.problems import MAX_LEVELS, brief

OVERSIZED = "the number is too large for a float", "Give a smaller one, or infinity."


@frozen(repr=False)
class Oversized:
    """A number too large for a float, which is refused once its place in the file is known."""

    def __repr__(self) -> str:
        return "a huge number"


def read_number(text: str) -> float | Oversized:
    """Parse decimal digits as an `int` or a `float`, or as `Oversized`."""
    number = float(text)
    if isinf(number) and "inf" not in text:
        return Oversized()
    digits = text.lstrip("+-").replace("_", "")
    if not digits.isdigit():
        return number
    # Python refuses thousands of digits, even if they are leading zeros.
    return int(digits.lstrip("0") or "0") * (-1 if text[0] == "-" else 1)


def check_size(given: object) -> None:
    """Raise if `given` is a number that no float can hold."""
    if isinstance(given, Oversized) or (isinstance(given, int) and abs(given) > sys.float_info.max):
        raise DefinitionError(". ".join(OVERSIZED))


def check_constant(given: object, level: int = 0) -> None:
    """Raise if a constant is or holds NaN, or a number that is too large."""
    check_size(given)
    if isinstance(given, Real) and given != given:
        raise DefinitionError("NaN is not a number, and equals nothing. Give a number.")
    if isinstance(given, list | tuple | dict) and level <= MAX_LEVELS:
        for item in given.values() if isinstance(given, dict) else given:
            check_constant(item, level + 1)


def composed(given: Any) -> Any:
    """Return a file's data with all text in Unicode's form NFC, as a keyboard types it."""
    if isinstance(given, str):
        return normalize("NFC", given)
    if isinstance(given, list):
        return [composed(item) for item in given]
    if not isinstance(given, dict):
        return given
    table = {}
    for key, item in given.items():
        if composed(key) in table:
            raise DefinitionError(f"the key {brief(key)} is given twice. Keep one.")
        table[composed(key)] = composed(item)
    return table
