"""Finding the line of each key and item in TOML or JSON text, which their parsers do not give.

This runs before the parser, so it takes any text, and refuses nesting that would exhaust the stack.
"""

import json
import re
from collections import Counter
from contextlib import suppress

from attrs import define

from aikit.files.problems import KeyPlace, Problems, Unreadable, check_levels
from aikit.files.syntax import comments_in

_QUOTED = r'"(?:[^"\\\n]++|\\.)*+"?'
_JSON_TOKEN = re.compile(rf'{_QUOTED}|[\n\[\]{{}}:,]|[^\s\[\]{{}}:,"]++')
_TOML_TOKEN = re.compile(
    r'"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{0,5}'
    r"|'''(?:[^']++|'(?!''))*+'{0,5}"
    rf"|{_QUOTED}|'[^'\n]*+'?|#.*+|[\n\[\]{{}}=,]|[^\s\[\]{{}}=,#\"'.]++"
)


@define
class _Bracket:
    """A list or a table whose closing bracket has not been read yet."""

    place: KeyPlace
    count: int | None = None  # a list's items so far; None for a table


class KeyOutline:
    """Scans a text into the places below `problems.top`, and finds the repeated keys.

    Raises `Unreadable` if the text is nested past the limit.
    """

    def __init__(self, text: str, problems: Problems, *, toml: bool) -> None:
        self._problems, self._top = problems, problems.top
        self._line = 1
        self._open = [_Bracket(self._top)]
        self._keys: list[str] = []  # the parts of the dotted key that is being read
        # The place whose value is being read. It is None while a key or an item is expected.
        self._value: KeyPlace | None = None if toml else self._top
        self._heading = 0  # how many brackets open the TOML heading that is being read
        self._tables: Counter[KeyPlace] = Counter()  # how often each [[heading]] has appeared
        self._repeats: dict[tuple[KeyPlace, int], None] = {}  # each with its line, in order
        for match in (_TOML_TOKEN if toml else _JSON_TOKEN).finditer(text):
            token = match[0]
            at_top = toml and len(self._open) == 1
            if token == "\n":
                if at_top:
                    self._keys, self._value, self._heading = [], None, 0
            elif at_top and self._value is None and token in ("[", "]"):
                self._read_heading(token)
            elif not (toml and token[0] == "#"):
                self._read(token)
            if token.startswith('"""') and any(each[-1] == "\\" for each in _comments(token)):
                raise Unreadable(
                    "a \\ makes the next line part of a comment. Take it out.", self._line
                )
            self._line += token.count("\n")

    def report_repeats(self) -> None:
        """Add a problem for each repeated key, but not for the keys inside a repeated table."""
        reported: set[KeyPlace] = set()
        for place, line in self._repeats:
            if reported.isdisjoint(place.ancestors()):
                self._problems.repeated(place.path, line)
            reported.add(place)

    def _read(self, token: str) -> None:
        inner = self._open[-1]
        if token == ",":
            self._keys, self._value = [], None
        elif token in ("]", "}"):
            if len(self._open) > 1:
                self._value = self._open.pop().place
        elif self._value is None and inner.count is None:
            self._read_key(token, inner.place)
        else:
            opens = token in ("[", "{")
            if self._value is None and inner.count is not None:
                if opens or self._line != inner.place.line:
                    self._value = inner.place.child(inner.count, self._line)
                else:
                    # An item on its list's own line needs no place: a long list stays cheap.
                    check_levels(inner.place.level + 1, self._line)
                    self._value = inner.place
                inner.count += 1
            if opens:
                self._open.append(_Bracket(self._value or self._top, 0 if token == "[" else None))
                self._value = None
                check_levels(len(self._open) - 1, self._line)

    def _read_key(self, token: str, place: KeyPlace) -> None:
        if token in ("=", ":"):
            for key in self._keys:
                place = place.child(key, self._line)
            self._value, self._keys = self._assign(place), []
        else:
            self._keys.append(_unquoted(token))
            check_levels(place.level + len(self._keys), self._line)

    def _read_heading(self, bracket: str) -> None:
        if bracket == "[":
            self._open[0], self._heading = _Bracket(self._top), self._heading + 1
        elif self._keys:
            place = self._top
            for key in self._keys:
                place = self._latest_table(place).child(key, self._line)
            if self._heading > 1:
                self._tables[place] += 1
                place = self._latest_table(place)
            self._open[0], self._keys = _Bracket(self._assign(place)), []

    def _latest_table(self, place: KeyPlace) -> KeyPlace:
        """Return the table that a heading means by `place`: for a list of tables, the last one."""
        count = self._tables[place]
        return place.child(count - 1, self._line) if count else place

    def _assign(self, place: KeyPlace) -> KeyPlace:
        if place.assign():
            self._repeats[place, self._line] = None
        return place


def _comments(long_string: str) -> list[str]:
    return [comment.rstrip() for comment in comments_in(long_string[3:-3])]


def _unquoted(token: str) -> str:
    if token[0] == '"' and "\\" in token:
        with suppress(ValueError):
            return str(json.loads(token))
    return token[1:-1] if token[0] in "\"'" else token
