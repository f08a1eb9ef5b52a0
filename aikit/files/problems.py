"""Gathering all that is wrong with a file, each problem with its place."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import tee
from reprlib import Repr
from typing import TypeAlias

from attrs import define

from aikit.errors import DefinitionError, did_you_mean, first_few, list_problems

MAX_BYTES = 5_000_000
MAX_LEVELS = 100
MAX_PROBLEMS = 200

# Common slips, each with its fix. They are looked for in the line at which a parser stopped,
# outside its quoted text.
_HINTS = (
    (r"^```", "Take out the Markdown fence."),
    (r"^(<{7}|={7}|>{7})", "Finish the merge."),
    (r"[=:]\s*[-+]?\d+,\d", "Write a decimal number with a point, and no thousands separator."),
    (r"[“”‘’„]", "Use straight quotes."),
    (r"[^\S \t\n]|[\u200b\ufeff]", "The line has an unusual or invisible space. Type it again."),
    (r'(=|":)\s*(True|False|TRUE|FALSE)\b', "Write true and false in lower case."),
    (r"//|/\*", "Take the comment out: JSON has none, and elsewhere they begin with #."),
    (r"[^\x00-\x7f].*=", "Put a key in quotes unless it is all ASCII letters, digits, _ and -."),
)

# The keys and item numbers that lead from the top of a file to a value.
KeyPath: TypeAlias = tuple[str | int, ...]


class Faults(DefinitionError):
    """Several things that are wrong at one place. Each argument is a message."""

    def __str__(self) -> str:
        return "\n  ".join(self.args)


class Unreadable(Exception):
    """Stops the reading of a file. The message is empty if `Problems` has the reason already."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line

    def located(self, path: object) -> str:
        """Return the message with the file and line in front, as Lua's errors have them."""
        return f"{path}:{self.line}: {self}" if self.line else f"{path}: {self}"


def messages_of(error: DefinitionError) -> tuple[str, ...]:
    """One message for each problem that an error stands for."""
    return error.args if isinstance(error, Faults) else (str(error),)


def check_levels(levels: int, line: int | None) -> None:
    """Raise `Unreadable` if data that is nested this deep is past the limit."""
    if levels > MAX_LEVELS:
        raise Unreadable(f"it is nested over {MAX_LEVELS} levels deep. Flatten it.", line)


@define(eq=False, weakref_slot=False)
class KeyPlace:
    """A key or an item in a file, with the line on which it first stands. `KeyPlace()` is the top.

    Places form a tree, so that a deep one takes no more memory than any other.
    """

    line: int = 0
    parent: KeyPlace | None = None
    step: str | int = ""  # the key or the item's number in the parent
    level: int = 0
    _children: dict[str | int, KeyPlace] | None = None
    _is_assigned: bool = False

    @property
    def path(self) -> KeyPath:
        """The steps from the top to this place."""
        return (*self.parent.path, self.step) if self.parent else ()

    def ancestors(self) -> Iterator[KeyPlace]:
        """The places around this one, innermost first."""
        place = self.parent
        while place:
            yield place
            place = place.parent

    def child(self, step: str | int, line: int) -> KeyPlace:
        """Return the place one step down. If it is new, it is recorded as being on `line`."""
        if self._children is None:
            self._children = {}
        if step not in self._children:
            check_levels(self.level + 1, line)
            self._children[step] = KeyPlace(line, self, step, self.level + 1)
        return self._children[step]

    def nearest(self, path: KeyPath) -> KeyPlace:
        """Return the place at `path`, or else the deepest place on the way to it."""
        place = self
        for step in path:
            if place._children is None or step not in place._children:
                break
            place = place._children[step]
        return place

    def assign(self) -> bool:
        """Record that the file gives this place a value, and return whether it did so before."""
        was_assigned, self._is_assigned = self._is_assigned, True
        return was_assigned


class Problems:
    """The problems that have been found in one file so far. It is true if there are any.

    The file's reader fills in the places below `top`, from which each problem gets its line.
    """

    def __init__(self, file: str) -> None:
        self.top = KeyPlace()
        self._file = file
        self._found: dict[tuple[int, str], None] = {}

    def __bool__(self) -> bool:
        return bool(self._found)

    def line_of(self, path: KeyPath) -> int:
        """The line of `path`, or of the nearest thing around it; 0 for the file as a whole."""
        return self.top.nearest(path).line

    def add(self, path: KeyPath, message: str, line: int | None = None) -> None:
        """Note a problem, by default on the line of `path`. Raises `Unreadable` past the limit."""
        if len(self._found) >= MAX_PROBLEMS:
            raise Unreadable("there are more. Mend these first.")
        self._note(path, message, line)

    def repeated(self, path: KeyPath, line: int | None = None) -> None:
        """Note that the key at `path` is given again, on `line` if that is known."""
        first = f", first on line {self.line_of(path)}" if line else ""
        self.add(path, f"the key is given twice{first}. Keep one.", line)

    @contextmanager
    def at(self, path: KeyPath) -> Generator[None]:
        """Note a DefinitionError of the block as a problem at `path`, and carry on."""
        try:
            yield
        except DefinitionError as error:
            for message in messages_of(error):
                self.add(path, message)

    def error(self, last: Unreadable | None = None) -> DefinitionError:
        """Return one error that lists the problems by line. `last` is what stopped the reading."""
        if last is not None and str(last):
            self._note((), str(last), last.line)
        # A problem that has no line comes last.
        in_order = sorted(self._found, key=lambda problem: problem[0] or MAX_BYTES)
        return DefinitionError(list_problems(self._file, [text for _, text in in_order]))

    def _note(self, path: KeyPath, message: str, line: int | None) -> None:
        line = line or self.line_of(path)
        place = ", ".join(filter(None, [f"line {line}" if line else "", _spelt(path)]))
        self._found[line, f"{place}: {message}" if place else message] = None


def _spelt(path: KeyPath) -> str:
    return "".join(
        f"[{step}]" if isinstance(step, int) else f".{step if step.isidentifier() else brief(step)}"
        for step in path
    ).removeprefix(".")


def brief(thing: object) -> str:
    """A repr that stays short, whatever the file holds."""
    short = Repr()
    short.maxstring = short.maxother = 70
    short.maxlevel = 3
    return short.repr(thing)


def typing_hint(line: str) -> str:
    """Return the fix for a common slip in a line that did not parse, or "" if none shows."""
    bare = re.sub(r'"(?:[^"\\]|\\.)*+"', '""', line[:1000])
    return next((hint for pattern, hint in _HINTS if re.search(pattern, bare)), "")


def suggestion(name: str, known: Iterable[str], otherwise: str = "") -> str:
    """Return a sentence with the nearest names, or else `otherwise` and a list of the known."""
    compared, listed = tee(known)  # only the start of a long list is read
    choice = f" There is: {names}." if (names := first_few(listed)) else ""
    return did_you_mean(name, compared) or f" {otherwise}".rstrip() + choice
