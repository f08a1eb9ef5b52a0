"""Where each key and item of a TOML or JSON text stands, which their parsers do not say.

This runs before the parser, so it takes any text, and refuses nesting that would exhaust the stack.
"""

import json
import re
from collections import Counter
from contextlib import suppress

from attrs import define

from aikit.files.problems import KeyPath, Problems, check_levels

_QUOTED = r'"(?:[^"\\\n]++|\\.)*+"?'
_JSON_TOKEN = re.compile(rf'{_QUOTED}|[\n\[\]{{}}:,]|[^\s\[\]{{}}:,"]++')
_TOML_TOKEN = re.compile(
    r'"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{0,5}'
    r"|'''(?:[^']++|'(?!''))*+'{0,5}"
    rf"|{_QUOTED}|'[^'\n]*+'?|#.*+|[\n\[\]{{}}=,]|[^\s\[\]{{}}=,#\"'.]++"
)


@define
class _Bracket:
    path: KeyPath
    count: int | None = None  # a list's items so far; None for a table


class Outline:
    """Fills in `problems.lines`, and notes in `repeats` the keys that stand twice."""

    def __init__(self, text: str, problems: Problems, *, toml: bool) -> None:
        self.repeats: list[tuple[KeyPath, int]] = []
        self._lines = problems.lines
        self._line = 1
        self._open = [_Bracket(())]
        self._keys: list[str] = []
        self._value: KeyPath | None = None if toml else ()  # what is being given, after its key
        self._heading = 0  # how many brackets open the TOML heading that is being read
        self._tables: Counter[KeyPath] = Counter()  # how often each [[heading]] has stood
        self._assigned: set[KeyPath] = set()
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
            self._line += token.count("\n")

    def _read(self, token: str) -> None:
        inner = self._open[-1]
        if token in ("]", "}"):
            if len(self._open) > 1:
                self._value = self._open.pop().path
        elif token == ",":
            self._keys, self._value = [], None
        elif self._value is None and inner.count is None:
            if token in ("=", ":"):
                self._value, self._keys = self._assign((*inner.path, *self._keys)), []
            else:
                self._keys.append(_unquoted(token))
                check_levels(len(inner.path) + len(self._keys), self._line)
        else:
            if self._value is None and inner.count is not None:
                self._value = self._assign((*inner.path, inner.count))
                inner.count += 1
            if token in ("[", "{"):
                self._open.append(_Bracket(self._value or (), 0 if token == "[" else None))
                self._value = None
                check_levels(len(self._open) - 1, self._line)

    def _read_heading(self, bracket: str) -> None:
        if bracket == "[":
            self._open[0], self._heading = _Bracket(()), self._heading + 1
        elif self._keys:
            path: KeyPath = ()
            for key in self._keys:
                path = (*path, self._tables[path] - 1, key) if self._tables[path] else (*path, key)
            if self._heading > 1:
                self._tables[path] += 1
                path = (*path, self._tables[path] - 1)
            self._open[0], self._keys = _Bracket(self._assign(path)), []

    def _assign(self, path: KeyPath) -> KeyPath:
        check_levels(len(path), self._line)
        if path in self._assigned:
            self.repeats.append((path, self._line))
        self._assigned.add(path)
        for length in range(len(path), 0, -1):
            if path[:length] in self._lines:
                break
            self._lines[path[:length]] = self._line
        return path


def _unquoted(token: str) -> str:
    if token[0] == '"' and "\\" in token:
        with suppress(ValueError):
            return str(json.loads(token))
    return token[1:-1] if token[0] in "\"'" else token
