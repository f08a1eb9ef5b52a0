"""What `aikit.saves` shares with the things that it saves, which must not import it."""

from collections.abc import Mapping
from typing import Any
from weakref import WeakSet

from aikit.errors import UsageError

# The worlds, brains and boards that Ctrl-C has left as a mixture of two games.
half_restored: WeakSet[object] = WeakSet()


def refuse_half_restored(piece: object) -> None:
    if half_restored and piece in half_restored:
        raise UsageError(
            f"a restore of {piece!r} was interrupted, as by Ctrl-C, and left a mixture of two "
            "games. Restore a save before you save or copy it."
        )


class SavesItself:
    """A crowd, which saves do not import, since that would load Numba in every game."""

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
