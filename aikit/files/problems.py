"""Gathering all that is wrong with a file, each problem with its place."""

import re
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from reprlib import Repr
from typing import TypeAlias

from aikit.errors import DefinitionError, did_you_mean, list_problems

MAX_BYTES = 5_000_000
MAX_LEVELS = 100
MAX_PROBLEMS = 200
_MAX_LISTED = 12

# What the line that a parser stopped at may show, once its quoted text is taken out.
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

KeyPath: TypeAlias = tuple[str | int, ...]


class Faults(DefinitionError):
    """Several things that are wrong at one place. Each argument is a message."""

    def __str__(self) -> str:
        return "\n  ".join(self.args)


class Unreadable(Exception):
    """The rest of the file cannot be read. With no message, the reason is noted already."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


def messages_of(error: DefinitionError) -> tuple[str, ...]:
    return error.args if isinstance(error, Faults) else (str(error),)


def check_levels(levels: int, line: int | None) -> None:
    if levels > MAX_LEVELS:
        raise Unreadable(f"it is nested over {MAX_LEVELS} levels deep. Flatten it.", line)


class Problems:
    """What has been found in one file so far."""

    def __init__(self, file: str) -> None:
        self.lines: dict[KeyPath, int] = {}
        self._file = file
        self._found: dict[tuple[int, str], None] = {}

    def __bool__(self) -> bool:
        return bool(self._found)

    def add(self, path: KeyPath, message: str, line: int | None = None) -> None:
        if len(self._found) >= MAX_PROBLEMS:
            raise Unreadable("there are more. Mend these first.")
        self._note(path, message, line)

    def repeated(self, path: KeyPath, line: int | None = None) -> None:
        first = f", first on line {self.lines[path]}" if line and path in self.lines else ""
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
        if last is not None and str(last):
            self._note((), str(last), last.line)
        in_order = sorted(self._found, key=lambda problem: problem[0] or MAX_BYTES)
        return DefinitionError(list_problems(self._file, [text for _, text in in_order]))

    def _note(self, path: KeyPath, message: str, line: int | None) -> None:
        nearest = (self.lines.get(path[:length]) for length in range(len(path), 0, -1))
        line = line or next(filter(None, nearest), 0)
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
    """The fix for a common slip in a line that did not parse; empty if it shows none."""
    bare = re.sub(r'"(?:[^"\\]|\\.)*+"', '""', line[:1000])
    return next((hint for pattern, hint in _HINTS if re.search(pattern, bare)), "")


def suggestion(name: str, known: Iterable[str], otherwise: str = "") -> str:
    """The nearest names; if none is near, `otherwise` and what there is to choose from."""
    names = list(dict.fromkeys(known))
    more = ", ..." if len(names) > _MAX_LISTED else ""
    choice = f" There is: {', '.join(names[:_MAX_LISTED])}{more}." if names else ""
    return did_you_mean(name[:200], names) or f" {otherwise}".rstrip() + choice
