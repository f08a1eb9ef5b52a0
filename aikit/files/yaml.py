"""YAML as plain data, built from the parser's events so that aliases can be weighed first."""

import re
from collections.abc import Iterator
from typing import Any

from attrs import frozen

from aikit.files.problems import (
    MAX_BYTES,
    KeyPath,
    Problems,
    Unreadable,
    brief,
    check_levels,
    typing_hint,
)

# The core schema of YAML 1.2, in which `on`, `No` and `1:30` are text.
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_WHOLE = re.compile(r"[-+]?[0-9]{1,300}")
_OTHER_BASE = re.compile(r"0o[0-7]{1,300}|0x[0-9a-fA-F]{1,200}")
_REAL = re.compile(r"[-+]?(\.[0-9]+|[0-9]++(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]++,[0-9]+")


def read_yaml(text: str, problems: Problems) -> object:
    try:
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError
    except ImportError:
        raise Unreadable(
            'YAML needs the extra `yaml`. In a clone of aikit, run: pip install ".[yaml]"'
        ) from None
    try:
        return _Reader(YAML(typ="safe", pure=True).parse(text), problems).document()
    # The parser asserts that it knows the %YAML version, and lets a bad escape raise.
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).split("\n")[0]
        if "alias" in str(getattr(error, "context", "")):
            fix = 'Put * in quotes: "*".'
        elif "\\t" in cause:
            fix = "Indent with spaces."
        else:
            # A key that was not recognised is noticed on the next line.
            near = text.split("\n")[max(mark.line - 1, 0) : mark.line + 1] if mark else []
            usual = "Check the indentation and brackets, and put text that has a colon in quotes."
            fix = next(filter(None, map(typing_hint, reversed(near))), usual)
        raise Unreadable(f"not valid YAML: {cause}. {fix}", mark and mark.line + 1) from None


@frozen
class _Anchored:
    data: object
    weight: int
    levels: int


class _Reader:
    def __init__(self, events: Iterator[Any], problems: Problems) -> None:
        self._events, self._problems = events, problems
        self._anchors: dict[str, _Anchored] = {}
        self._weight = 0  # about how many bytes the file would have without aliases
        self._deepest = 0

    def document(self) -> object:
        data = None
        for event in self._events:
            if _kind(event) == "DocumentStart":
                found = self._node(next(self._events), ())
                if data is not None and found is not None:
                    raise Unreadable("a second document begins. Keep one to a file.", _line(event))
                data = data if found is None else found
        return data

    def _node(self, event: Any, path: KeyPath) -> object:
        self._problems.lines.setdefault(path, _line(event))
        if _kind(event) == "Alias":
            return self._alias(event, path)
        weight, deepest, self._deepest = self._weight, self._deepest, 0
        self._count(event, 1 + len(getattr(event, "value", "")), len(path))
        if event.tag is not None and not str(event.tag).endswith(":2002:str"):
            self._problems.add(path, f"{brief(str(event.tag))} is a YAML tag. Put text in quotes.")
        data: object
        if _kind(event) == "Scalar":
            data = event.value if event.style or event.tag else self._plain(event.value, path)
        elif _kind(event) == "SequenceStart":
            data = [self._node(item, (*path, i)) for i, item in enumerate(self._until_end())]
        else:
            data = self._mapping(path)
        if event.anchor:
            levels = self._deepest - len(path)
            self._anchors[event.anchor] = _Anchored(data, self._weight - weight, levels)
        self._deepest = max(deepest, self._deepest)
        return data

    def _mapping(self, path: KeyPath) -> dict[str, object]:
        table: dict[str, object] = {}
        for key in self._until_end():
            if _kind(key) != "Scalar":
                raise Unreadable("a key is not plain text. Put it in quotes.", _line(key))
            self._count(key, len(key.value), len(path))
            if key.value in table:
                self._problems.repeated((*path, key.value), _line(key))
            self._problems.lines.setdefault((*path, key.value), _line(key))
            table[key.value] = self._node(next(self._events), (*path, key.value))
        merged: Any = table.pop("<<", [])
        for other in merged if isinstance(merged, list) else [merged]:
            if isinstance(other, dict):
                table = {**other, **table}
            else:
                self._problems.add((*path, "<<"), "only a mapping can be merged. Name one.")
        return table

    def _alias(self, event: Any, path: KeyPath) -> object:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            raise Unreadable(
                f"the alias {brief(event.anchor)} has no complete anchor before it. "
                "Define one, or put the text in quotes.",
                _line(event),
            )
        self._count(event, anchored.weight, len(path) + anchored.levels)
        return anchored.data

    def _plain(self, text: str, path: KeyPath) -> object:
        if _WHOLE.fullmatch(text):
            return int(text)
        if _OTHER_BASE.fullmatch(text):
            return int(text, 0)
        if _REAL.fullmatch(text):
            return float(text)
        if _NOT_FINITE.fullmatch(text):
            return float(text.replace(".", ""))
        if _DECIMAL_COMMA.fullmatch(text):
            fix = "Write a decimal number with a point, and text in quotes."
            self._problems.add(path, f"{brief(text)} has a comma. {fix}")
            return float(text.replace(",", "."))
        return _WORDS.get(text, text)

    def _until_end(self) -> Iterator[Any]:
        while not _kind(event := next(self._events)).endswith("End"):
            yield event

    def _count(self, event: Any, weight: int, levels: int) -> None:
        check_levels(levels, _line(event))
        self._deepest = max(self._deepest, levels)
        self._weight += weight
        if self._weight > MAX_BYTES:
            raise Unreadable(
                f"its aliases expand to over {MAX_BYTES // 1_000_000} MB. Use fewer.", _line(event)
            )


def _kind(event: object) -> str:
    return type(event).__name__.removesuffix("Event")


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
