"""How a trace stores a value, since it is read long after the value may have changed."""

from aikit.binding.live import onlooking
from aikit.conditions.showing import Shown, cut, show

# A trace keeps values of these types as they are. It keeps any other value as its text, so each
# `str` in a trace is such a text, and that of a string has quotes.
PLAIN = frozenset({bool, int, float, type(None)})

_ERROR_WIDTH = 300


def kept(value: object) -> object:
    """Return what a trace stores for `value`: a plain number or None, else its text."""
    return value if type(value) in PLAIN else show(value)


def recalled(atom: object) -> object:
    """Turn the result of `kept` into an object that prints as the original value did."""
    return Shown(atom) if type(atom) is str else atom


def described(error: BaseException) -> str:
    """Return an exception's class and message as one short line."""
    try:
        with onlooking():
            line = f"{type(error).__name__}: {error}".removesuffix(": ").partition("\n")[0]
    except Exception:
        return type(error).__name__
    return cut(line, _ERROR_WIDTH)


def show_time(time: object) -> str:
    return time if isinstance(time, str) else f"{time:.6g}"
