"""The errors that aikit raises, and the wording that they share."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from unicodedata import normalize

__all__ = [
    "AikitError",
    "DefinitionError",
    "MissingError",
    "MissingKeyError",
    "MissingServiceError",
]


class AikitError(Exception):
    """The base of every error that aikit raises.

    Each is also the builtin error that fits, such as `ValueError` or `LookupError`. An exception
    from your own code is not wrapped: it keeps its class, and gains a note of where it came from.
    """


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

    # KeyError prints the repr of its message, which would escape every line break.
    __str__ = Exception.__str__


class WrongTypeError(DefinitionError, TypeError):
    """A value is not of the type that was declared for it."""


class UsageError(AikitError, RuntimeError):
    """A call came at the wrong time, such as a save in mid-tick or a read of a closed board."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest names; empty if none is near."""
    by_folded: dict[str, list[str]] = {}
    for candidate in dict.fromkeys(known):
        by_folded.setdefault(normalize("NFKC", candidate).casefold(), []).append(candidate)
    folded = normalize("NFKC", name).casefold()
    near = [folded] if folded in by_folded else get_close_matches(folded, by_folded, n=3)
    options = [repr(candidate) for match in near for candidate in by_folded[match]]
    return f" Did you mean {' or '.join(options)}?" if options else ""


def list_problems(subject: str, problems: Sequence[str]) -> str:
    """One message for all that is wrong with a subject, a problem to a line."""
    count = "1 problem" if len(problems) == 1 else f"{len(problems)} problems"
    return "\n  ".join([f"{subject} has {count}", *problems])


def add_note(error: BaseException, note: str) -> None:
    """Say where a user's exception came from, unless it is frozen and takes no notes."""
    with suppress(AttributeError):
        error.add_note(note)
