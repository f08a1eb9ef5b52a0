"""How `aikit.saves` saves a crowd without importing it, which would load Numba in every game."""

from collections.abc import Mapping
from typing import Any


class SavesItself:
    __slots__ = ()

    def _saved(self) -> dict[str, Any]:
        raise NotImplementedError

    def _restore(self, data: dict[str, Any], renamed: Mapping[str, str | None] | None) -> None:
        raise NotImplementedError


def save_of(subject: SavesItself) -> dict[str, Any]:
    return subject._saved()


def restore_into(
    subject: SavesItself, data: dict[str, Any], renamed: Mapping[str, str | None] | None
) -> None:
    subject._restore(data, renamed)
