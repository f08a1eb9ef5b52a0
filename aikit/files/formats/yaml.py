"""YAML as plain data. This module needs the extra `yaml`, so it is imported only for a YAML file.

ruamel's composer reads the structure, and resolves anchors, aliases and merge keys. Each node is
turned into data as soon as it is complete, so that a limit stops the reading where it is passed.
"""

import re
from typing import Any

from attrs import evolve, frozen
from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent, ScalarEvent
from ruamel.yaml.scanner import Scanner

from aikit.files.constants import read_number
from aikit.files.problems import (
    MAX_BYTES,
    KeyPlace,
    Problems,
    Unreadable,
    brief,
    check_levels,
    typing_hint,
)
from aikit.files.syntax import comments_in

_KEY_IS_NOT_TEXT = "a key is not plain text. Put it in quotes."
_MERGE_TAG = "tag:yaml.org,2002:merge"
# A node may have the tag of its own kind. On a scalar, `!!str` does what quotes do.
_OWN_TAGS = {
    "scalar": "tag:yaml.org,2002:str",
    "sequence": "tag:yaml.org,2002:seq",
    "mapping": "tag:yaml.org,2002:map",
}

# The core schema of YAML 1.2. ruamel's own is wider: it also reads dates, `1_000` and `0b1`.
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_OTHER_BASE = re.compile(r"0o[0-7]+|0x[0-9a-fA-F]+")
_REAL = re.compile(r"[-+]?(\.[0-9]+|[0-9]++(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]++,[0-9]+")


def read_yaml(text: str, problems: Problems) -> object:
    """Parse the one YAML document in `text`. Raises `Unreadable` if the reading has to stop."""
    yaml: Any = YAML(typ="safe", pure=True)
    yaml.Scanner, yaml.Composer = (
        _ShallowScanner,
        lambda loader: _DataComposer(loader, text, problems),
    )
    data = None
    try:
        for document in yaml.compose_all(text):
            if data is not None and document.data is not None:
                raise Unreadable("a second document begins. Keep one to a file.", document.line)
            data = data if document.data is None else document.data
    # The parser asserts that it knows the %YAML version, and lets a bad escape raise.
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:
        raise _syntax_error(error, text) from None
    return data


class _ShallowScanner(Scanner):
    def fetch_flow_collection_start(self, *arguments: Any, **options: Any) -> None:
        # The scanner reads up to 1,024 brackets ahead of the composer, in quadratic time.
        check_levels(self.flow_level, self.reader.line + 1)
        super().fetch_flow_collection_start(*arguments, **options)


@frozen
class _Value:
    """A YAML node that has been read to its end, and turned into data."""

    data: Any
    text: str | None  # a scalar as it is written, which is what it means as a key
    is_merge_key: bool
    line: int
    size: int  # about how many bytes it would have with its aliases expanded
    levels: int  # how deep it is nested


class _DataComposer(Composer):
    """Gives a `_Value` for each node, so the node of a list or a mapping holds `_Value`s."""

    def __init__(self, loader: Any, text: str, problems: Problems) -> None:
        super().__init__(loader)
        self._problems, self._place = problems, problems.top
        self._text, self._size = text, 0

    def compose_document(self) -> _Value:
        document: _Value = super().compose_document()
        if document.data is not None:
            self._place = KeyPlace()  # the keys of a further document do not repeat this one's
        return document

    def compose_node(self, parent: Any, index: int | _Value | None) -> _Value:
        """Read one node. `index` is an item's number, a value's key, or else None."""
        event, outer = self.parser.peek_event(), self._place
        line, is_key = event.start_mark.line + 1, index is None and parent is not None
        if isinstance(index, _Value):
            self._place = self._place_of_key(index)
        elif index is not None:
            self._place = outer.child(index, line)
        if isinstance(event, AliasEvent):
            value = self._follow_alias(event.anchor, line)
        elif is_key and not isinstance(event, ScalarEvent):
            raise Unreadable(_KEY_IS_NOT_TEXT, line)
        else:
            value = self._compose(parent, event, line, is_key=is_key)
        self._place = outer
        return value

    def _place_of_key(self, key: _Value) -> KeyPlace:
        if key.text is None:
            raise Unreadable(_KEY_IS_NOT_TEXT, key.line)
        if key.is_merge_key:
            # This place stays out of the tree, where a key that is the text "<<" may stand too.
            return KeyPlace(key.line, self._place, key.text, self._place.level + 1)
        place = self._place.child(key.text, key.line)
        if place.assign():
            self._problems.repeated(place.path, key.line)
        return place

    def _follow_alias(self, anchor: str, line: int) -> _Value:
        value = self.anchors.get(anchor)
        if not isinstance(value, _Value):
            raise Unreadable(
                f"the alias {brief(anchor)} has no complete anchor before it. "
                "Define one, or put the text in quotes.",
                line,
            )
        self.parser.get_event()
        self._count(value.size, value.levels, line)
        return evolve(value, line=line)

    def _compose(self, parent: Any, event: Any, line: int, *, is_key: bool) -> _Value:
        start = self._size
        self._count(len(getattr(event, "value", "")) + (0 if is_key else 1), 0, line)
        self.anchors.pop(event.anchor, None)  # YAML lets an anchor be used again, but ruamel warns
        node = super().compose_node(parent, None)
        text, parts = None, []
        if node.id == "scalar":
            text = node.value
            self._check_comments(event, line)
            data = text if event.style or event.tag else self._plain(text, is_key=is_key)
        elif node.id == "sequence":
            data, parts = [item.data for item in node.value], node.value
        else:
            data, parts = self._mapping(node.value), [item for _, item in node.value]
        is_merge_key = text == "<<" and node.tag == _MERGE_TAG
        if event.tag and event.tag != _OWN_TAGS[node.id] and not is_merge_key:
            fix = "Take it out, and put text in quotes."
            self._problems.add(self._place.path, f"{brief(event.tag)} is a YAML tag. {fix}", line)
        levels = max((part.levels + 1 for part in parts), default=0)
        value = _Value(data, text, is_merge_key, line, self._size - start, levels)
        if self.anchors.get(event.anchor) is node:
            self.anchors[event.anchor] = value
        return value

    def _check_comments(self, event: Any, line: int) -> None:
        """Report a comment in folded text, where it would hide the line that is joined to it."""
        if event.style != "|" and event.start_mark.line < event.end_mark.line:
            written = self._text[event.start_mark.index : event.end_mark.index]
            ends = {each.strip(" \"'") for each in re.findall(r"#.*", written)}
            if any(each.strip(" \"'") not in ends for each in comments_in(event.value)):
                fix = "Write the text after |, which keeps its lines apart."
                self._problems.add(
                    self._place.path, f"a comment runs into the next line. {fix}", line
                )

    def _mapping(self, pairs: list[tuple[_Value, _Value]]) -> dict[str | None, object]:
        table = {key.text: item.data for key, item in pairs if not key.is_merge_key}
        merges = [(key.line, item.data) for key, item in pairs if key.is_merge_key]
        if not merges:
            return table
        path, (line, merged) = (*self._place.path, "<<"), merges[-1]
        if len(merges) > 1:
            self._problems.add(path, "the key is given twice. Merge a list: [*a, *b].", line)
        others = merged if isinstance(merged, list) else [merged]
        if not all(isinstance(other, dict) for other in others):
            self._problems.add(path, "only a mapping can be merged. Name one.", line)
            return table
        # A mapping's own keys win, and then those of the earlier merged mapping.
        return {key: item for each in (*reversed(others), table) for key, item in each.items()}

    def _plain(self, text: str, *, is_key: bool) -> object:
        if _OTHER_BASE.fullmatch(text):
            return int(text, 0)
        if _REAL.fullmatch(text):
            return read_number(text)
        if _NOT_FINITE.fullmatch(text):
            return float(text.replace(".", ""))
        if _DECIMAL_COMMA.fullmatch(text) and not is_key:
            fix = "Write a decimal number with a point, and text in quotes."
            self._problems.add(self._place.path, f"{brief(text)} has a comma. {fix}")
            return float(text.replace(",", "."))
        return _WORDS.get(text, text)

    def _count(self, size: int, levels: int, line: int) -> None:
        check_levels(self._place.level + levels, line)
        self._size += size
        if self._size > MAX_BYTES:
            raise Unreadable(
                f"its aliases expand to over {MAX_BYTES // 1_000_000} MB. Use fewer.", line
            )


def _syntax_error(error: Exception, text: str) -> Unreadable:
    mark = getattr(error, "problem_mark", None)
    cause = getattr(error, "problem", None) or str(error).split("\n")[0]
    if "alias" in str(getattr(error, "context", "")):
        fix = 'Put * in quotes: "*".'
    elif "\\t" in cause:
        fix = "Indent with spaces."
    else:
        # The parser notices a broken key only on the next line, so both lines are looked at.
        near = text.split("\n")[max(mark.line - 1, 0) : mark.line + 1] if mark else []
        usual = "Check the indentation and brackets, and put text that has a colon in quotes."
        fix = next(filter(None, map(typing_hint, reversed(near))), usual)
    return Unreadable(f"not valid YAML: {cause}. {fix}", mark and mark.line + 1)
