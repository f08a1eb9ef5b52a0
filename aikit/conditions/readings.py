"""Keeping a value for a trace, which is read long after the value may have changed."""

from aikit.conditions.values import show

# Values of these types cannot change, so they are kept as they are.
PLAIN = frozenset({bool, int, float, str, type(None)})


class Shown(str):
    """A value, as the text that it had when it was seen."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def shown(value: object) -> Shown:
    """The text of any value. A broken `__repr__` must not break the game that is traced."""
    try:
        return Shown(show(value))
    except Exception:
        return Shown(f"<{type(value).__name__}>")


def described(error: BaseException) -> str:
    """An exception as one line."""
    try:
        return f"{type(error).__name__}: {error}".removesuffix(": ").split("\n")[0]
    except Exception:
        return type(error).__name__


def show_time(time: object) -> str:
    return time if isinstance(time, Shown) else f"{time:.6g}"
