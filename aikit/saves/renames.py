"""From the names in an older save to those of today."""

import re
from collections.abc import Collection, Mapping

from aikit.errors import WrongTypeError

# The sources in a rule's key, which are sorted by path.
_SOURCES = re.compile(r"\b(go|push|pop|require) (.+?)(?= -> | on | after | @ | \(| #|$)")


class Renames:
    """Maps an old path or name to the new one, or to None for what is to be forgotten."""

    def __init__(self, renamed: Mapping[str, str | None] | None) -> None:
        renamed = {} if renamed is None else renamed
        if not isinstance(renamed, Mapping) or not all(
            isinstance(old, str) and old and (new is None or (isinstance(new, str) and new))
            for old, new in renamed.items()
        ):
            raise WrongTypeError(
                f"renamed is {renamed!r}. Map old paths to new ones, as in "
                "{'combat/Chase': 'combat/Pursue'}."
            )
        self._renamed = dict(renamed)
        paths = "|".join(map(re.escape, sorted(renamed, key=len, reverse=True)))
        self._in_keys = re.compile(rf"(?<![^ ])(?:{paths})(?![^ ,/:])")

    def name(self, old: str) -> str | None:
        return self._renamed.get(old, old)

    def path(self, old: str) -> str | None:
        """What lies below a renamed machine or board moves with it."""
        head = old if self._renamed else ""
        while head:
            if head in self._renamed:
                new = self._renamed[head]
                return None if new is None else new + old[len(head) :]
            head = head.rpartition("/")[0]
        return old

    def key(self, old: str, keys: Collection[str]) -> str | None:
        """Which of `keys` is the rule or timer that was `old`. Keys spell out states' paths."""
        new = (
            self._in_keys.sub(lambda m: self._renamed[m[0]] or m[0], old) if self._renamed else old
        )
        if new != old and new not in keys:
            wanted = _with_sorted_sources(new)
            new = next((key for key in keys if _with_sorted_sources(key) == wanted), old)
        return new if new in keys else None


def _with_sorted_sources(key: str) -> str:
    return _SOURCES.sub(lambda m: f"{m[1]} {', '.join(sorted(m[2].split(', ')))}", key)
