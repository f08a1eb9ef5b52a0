"""Reading a file's tables key by key. A wrong value is reported, and reads as absent."""

from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches
from typing import Any, TypeVar
from unicodedata import normalize

from aikit.errors import DefinitionError
from aikit.files.constants import check_size
from aikit.files.problems import KeyPath, Problems, brief, suggestion

T = TypeVar("T")

# Advice for the names that other libraries, and the Python builder, have for our keys.
_HABITS = {
    **dict.fromkeys(("to", "target", "dest"), "Name the target with `go` or `push`."),
    **dict.fromkeys(("guard", "if", "cond", "condition", "conditions"), "Use `when`."),
    **dict.fromkeys(("event", "trigger"), "Use `on`."),
    "source": "Use `from`.",
    "action": "Use `do`.",
    "transitions": "Use `rules`.",
}


def text(given: object) -> str:
    """Check that `given` is text, and return it stripped and in Unicode's form NFC."""
    if given is None:
        raise DefinitionError("it has no value. Give one, or leave it out.")
    if not isinstance(given, str):
        fix = "Give text" if isinstance(given, list | dict) else "Put it in quotes"
        raise DefinitionError(f"{brief(given)} is not text. {fix}.")
    if not given.strip():
        raise DefinitionError("the text is empty. Fill it in, or leave it out.")
    return normalize("NFC", given.strip())


class FileTable:
    def __init__(self, data: object, path: KeyPath, problems: Problems) -> None:
        self.path, self.problems = path, problems
        self.is_table = isinstance(data, dict)
        self._data: dict[str, Any] = {}
        if not isinstance(data, dict):
            problems.add(path, f"{brief(data)} is not a table. Give keys with their values.")
            return
        for written, item in data.items():
            key = normalize("NFC", written.strip())
            if key in self._data:
                problems.repeated((*path, written))
            self._data[key] = item

    def __contains__(self, key: str) -> bool:
        return key in self._data

    def __iter__(self) -> Iterator[str]:
        return iter(self._data)

    def allow(self, keys: Iterable[str], advice: Callable[[str], str] = lambda key: "") -> bool:
        """Report each key that is not among `keys`, and return whether there was none."""
        known = list(keys)
        strangers = [key for key in self._data if key not in known]
        for key in strangers:
            if key.isdigit():
                fix = " If it follows a decimal comma, write a point."
            elif said := advice(key):
                fix = f" {said}"
            elif (near := get_close_matches(key, [*known, *_HABITS], n=1)) and near[0] in _HABITS:
                fix = f" {_HABITS[near[0]]}"
            else:
                fix = suggestion(key, known)
            self.problems.add((*self.path, key), f"no such key.{fix}")
        return not strangers

    def get(self, key: str, read: Callable[[Any], T]) -> T | None:
        if key in self._data:
            with self.problems.at((*self.path, key)):
                check_size(self._data[key])
                return read(self._data[key])
        return None

    def has_table(self, key: str) -> bool:
        return isinstance(self._data.get(key), dict)

    def table(self, key: str) -> "FileTable":
        return FileTable(self._data.get(key, {}), (*self.path, key), self.problems)

    def items(self, key: str) -> list[tuple[KeyPath, object]]:
        """List the items under a key, each with its path. A single item counts as a list of one."""
        given = self._data.get(key, [])
        if not isinstance(given, list):
            return [((*self.path, key), given)]
        return [((*self.path, key, index), item) for index, item in enumerate(given)]

    def each(self, key: str, read: Callable[[Any], T]) -> list[T]:
        """Read each item under a key. One that cannot be read is reported, and left out."""
        found = []
        for path, item in self.items(key):
            with self.problems.at(path):
                found.append(read(item))
        return found
