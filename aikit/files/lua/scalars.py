"""Numbers, text and booleans on their way into Lua and back.

An `IntEnum`, a `StrEnum`, `bytes` or a NumPy number must be one of Lua's own values in a script, or
`==` and `if` would misread it. Such a value carries no class and has no identity. So the class is
restored from where the value is put, and from what the script was given during the same hook.
"""

import re
import sys
from collections.abc import Hashable, Sequence
from contextlib import suppress
from enum import Enum
from typing import Any, TypeAlias

from aikit.files.problems import brief

# A value of Lua's own, as lupa gives it. A string is bytes, since it need not be text.
LuaScalar: TypeAlias = bool | int | float | bytes

SCALARS = frozenset({bool, int, float, bytes})
_LOWEST, _HIGHEST = -(2**63), 2**63 - 1

_TOKEN = re.compile(
    rb"""\s*+(?P<comparison>[=~<>]=|(?<![<>])[<>](?![<>]))?\s*+(?:
        --[^\n]*+
      | "(?P<text>(?:[^"\\\n]|\\.)*+)" | '(?P<other_text>(?:[^'\\\n]|\\.)*+)'
      | (?P<hex>0[xX][0-9a-fA-F]{1,16})
      | (?P<number>(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)
      | (?P<word>\w++)
      | \S | \Z)""",
    re.VERBOSE,
)


class Unfit(Exception):
    """A value cannot pass between Lua and Python. The message has no final full stop."""


class TooWide(Exception):
    """A number or a text that Lua has no value for: over 64 bits, or with lone surrogates."""


def as_scalar(item: Any) -> LuaScalar | None:
    """Convert a number, text or boolean to Lua's form; else return None. Raises `TooWide`."""
    cls = type(item)
    if cls is float or cls is bool or cls is bytes:
        return item  # type: ignore[no-any-return]
    # The base's own methods are called, because a subclass may override them.
    if issubclass(cls, int):
        number = int.__int__(item)
        if not _LOWEST <= number <= _HIGHEST:
            raise TooWide
        return number
    if issubclass(cls, str):
        try:
            return str.encode(item)
        except UnicodeEncodeError:
            raise TooWide from None
    if issubclass(cls, float):
        return float.__float__(item)
    if issubclass(cls, bytes):
        return bytes.__bytes__(item)
    if _is_numpy(cls) and item.dtype.kind in "biuf" and item.itemsize <= 8:
        return as_scalar(item.item())
    return None


def looks_like(item: object, scalar: LuaScalar) -> bool:
    """Whether a script cannot tell the Python value `item` from `scalar`."""
    try:
        own = as_scalar(item)
    except TooWide:
        return False
    return own is not None and identity(own) == identity(scalar)


def identity(scalar: LuaScalar) -> tuple[type, object]:
    """A dict key that tells 1, 1.0 and true apart, and 0.0 from -0.0. NaN equals itself."""
    return type(scalar), scalar.hex() if type(scalar) is float else scalar


def literals_of(source: bytes) -> frozenset[Hashable]:
    """Return the `identity` of each literal in a script, except those only compared with."""
    found: list[LuaScalar] = []
    for token in _TOKEN.finditer(source):
        if token["comparison"] or token["word"] in (b"true", b"false", b"not"):
            found += True, False
        elif digits := token["hex"]:
            found += int(digits, 16), -int(digits, 16)
        elif digits := token["number"]:
            number = int(digits) if digits.isdigit() and len(digits) < 20 else float(digits)
            found += number, -number
        else:
            found += [text for text in token.group("text", "other_text") if text is not None]
    return frozenset(map(identity, found))


class GivenScalars:
    """The scalars that a script was given during one hook, and the Python values behind them."""

    def __init__(self, literals: frozenset[Hashable]) -> None:
        self._literals = literals
        self._originals: dict[Hashable, dict[type, object]] = {}

    def add(self, scalar: LuaScalar, original: object) -> None:
        self._originals.setdefault(identity(scalar), {})[type(original)] = original

    def originals(self, scalar: LuaScalar) -> list[object]:
        """List the Python values that were given as `scalar`: one of each class."""
        return list(self._originals.get(identity(scalar), {}).values())

    def restore(self, scalar: LuaScalar, wanted: Sequence[type], *, is_saved: bool) -> object:
        """Convert a scalar back to Python, for a place that takes the `wanted` classes.

        `is_saved` says that the place is in a state's data. Raises `Unfit` for a string that is
        neither text nor meant as bytes.
        """
        originals, plain = self.originals(scalar), _plain(scalar)
        for original in originals:
            if type(original) in wanted:
                return original
        if type(plain) in wanted and type(plain) is not bytes:
            return plain
        if type(plain) is int and float in wanted:
            return plain
        for cls in wanted:
            if cls is bytes and type(scalar) is bytes:
                return scalar
            if issubclass(cls, Enum) and issubclass(cls, type(plain)):
                with suppress(ValueError):
                    return cls(plain)

        # The place does not decide. The value is a copy of the one that was given, unless the
        # script had another way to come by it.
        if len(originals) == 1 and identity(scalar) not in self._literals:
            cls = type(originals[0])
            # A save refuses NumPy's float64, and takes the float that it is.
            if not (is_saved and issubclass(cls, float) and _is_numpy(cls)):
                return originals[0]
        if type(plain) is bytes and not originals:
            raise Unfit(
                f"the string {brief(plain)} is not utf-8 text. Put it where bytes are declared"
            )
        return plain


def _plain(scalar: LuaScalar) -> object:
    if type(scalar) is bytes:
        with suppress(UnicodeDecodeError):
            return scalar.decode()
    return scalar


def _is_numpy(cls: type) -> bool:
    numpy = sys.modules.get("numpy")  # a game that has NumPy values has imported it
    return numpy is not None and issubclass(cls, numpy.generic)
