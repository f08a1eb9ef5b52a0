"""The errors that aikit raises, and the wording that they share."""

import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from difflib import SequenceMatcher, get_close_matches
from itertools import islice
from types import FrameType
from typing import Any, TypeVar
from unicodedata import normalize

__all__ = [
    "AikitError",
    "AikitWarning",
    "DefinitionError",
    "MissingError",
    "MissingKeyError",
    "MissingServiceError",
]

E = TypeVar("E", bound="AikitError")

# These limits are there because comparing names is slow, especially long ones.
_NEARLY_AS_GOOD = 0.2  # a suggestion that is further than this behind the best is only noise
_MAX_COMPARED = 500
_MAX_NAME = 200
_MAX_LISTED = 20


class AikitWarning(UserWarning):
    """Something that changes no result but is worth knowing, such as a cache that is read-only.

    To make these errors, as is wise in tests: `warnings.simplefilter("error", AikitWarning)`.
    """


class AikitError(Exception):
    """The base of every error that aikit raises.

    Each is also the builtin error that fits, such as `ValueError` or `LookupError`. An exception
    from your own code is not wrapped: it keeps its class, and gains a note of where it came from.
    """

    # The end of the message, or a function that computes it. See `with_details`.
    _details: Callable[[], str] | str = ""

    def __str__(self) -> str:
        # KeyError's own `__str__` gives a repr, which would escape every line break.
        return Exception.__str__(self) + self._details_text()

    def __reduce__(self) -> str | tuple[Any, ...]:
        self._details_text()
        return super().__reduce__()

    def _details_text(self) -> str:
        if not isinstance(self._details, str):
            self._details = self._details()
        return self._details


class DefinitionError(AikitError, ValueError):
    """A machine, condition, key, registration or argument is wrong as written.

    The message gives the place, the value and the fix, with one line for each problem found.
    """


class MissingError(AikitError, LookupError):
    """Something that was asked for is not there, such as a value for a field in `bind`."""


class MissingServiceError(MissingError):
    """Neither the locator nor any above it has the service. `find` gives None instead."""


class MissingKeyError(MissingError, KeyError):
    """A key has no value and no default, no board declares it, or a world has no such brain."""


class WrongTypeError(DefinitionError, TypeError):
    """A value is not of the type that was declared for it."""


class UsageError(AikitError, RuntimeError):
    """A call came at the wrong time, such as a save in mid-tick or a read of a closed board."""


def with_details(error: E, details: Callable[[], str]) -> E:
    """Give an error the end of its message, which is worked out only if the error is shown.

    Use it for a suggestion wherever a game may catch the error, as with a look-up by name.
    """
    error._details = details
    return error


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest names; empty if none is near.

    Only the first few hundred of `known` are read, so put the likeliest first.
    """
    by_folded: dict[str, list[str]] = {}
    for candidate in dict.fromkeys(islice(known, _MAX_COMPARED)):
        by_folded.setdefault(_folded(candidate), []).append(candidate)
    folded = _folded(name)
    near = [folded] if folded in by_folded else get_close_matches(folded, by_folded, n=3)
    likeness = {match: SequenceMatcher(None, folded, match).ratio() for match in near}
    near = [match for match in near if likeness[match] >= likeness[near[0]] - _NEARLY_AS_GOOD]
    options = [repr(candidate) for match in near for candidate in by_folded[match]]
    return f" Did you mean {' or '.join(options)}?" if options else ""


def _folded(name: str) -> str:
    return normalize("NFKC", name[:_MAX_NAME]).casefold()


def first_few(names: Iterable[str]) -> str:
    """Names for a message, joined by commas. Of a long list only the start is read."""
    shown = list(islice(names, _MAX_LISTED + 1))
    return ", ".join(dict.fromkeys(shown[:_MAX_LISTED])) + " and more" * (len(shown) > _MAX_LISTED)


def list_problems(subject: str, problems: Sequence[str]) -> str:
    """One message for all that is wrong with a subject, a problem to a line."""
    count = "1 problem" if len(problems) == 1 else f"{len(problems)} problems"
    return "\n  ".join([f"{subject} has {count}", *problems])


def add_note(error: BaseException, note: str) -> None:
    """Say where a user's exception came from, unless it is frozen and takes no notes."""
    with suppress(AttributeError):
        error.add_note(note)


def warn(message: str) -> None:
    """Give an `AikitWarning` that points at the nearest line of the user's own code.

    By default Python shows one message once for each line. A caller that may be reached on every
    tick should still remember that it has warned, since this is slow.
    """
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_back is not None and _is_ours(frame):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, AikitWarning, stacklevel=level)


def _is_ours(frame: FrameType) -> bool:
    module = frame.f_globals.get("__name__")
    if module is None:
        return frame.f_code.co_filename.startswith("<")  # code that aikit has generated
    return str(module).partition(".")[0] in ("aikit", "contextlib", "functools")
