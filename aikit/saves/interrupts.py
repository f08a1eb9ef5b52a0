"""Remembering what Ctrl-C has left half restored, so that the mixture is never saved."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet

from aikit.blackboard import Blackboard
from aikit.common.scopes import subtree
from aikit.engine.tooling import Brain
from aikit.errors import UsageError
from aikit.world.api import World

_half_restored: WeakSet[object] = WeakSet()


@contextmanager
def restoring(subject: World | Blackboard | Brain[Any]) -> Iterator[None]:
    """A block that restores the subject. If Ctrl-C ends it, the subject cannot be saved."""
    try:
        yield
    except Exception:
        raise  # a restore that is refused changes nothing
    except BaseException:
        _half_restored.update(_pieces(subject))
        raise
    if _half_restored:
        _half_restored.difference_update(_pieces(subject))


def is_half_restored(subject: object) -> bool:
    return subject in _half_restored


def check_whole(subject: World | Blackboard | Brain[Any]) -> None:
    for each in _pieces(subject) if _half_restored else ():
        if each in _half_restored:
            raise UsageError(
                f"a restore of {each!r} was interrupted, as by Ctrl-C, and left a mixture of two "
                "games. Restore a save before you save again."
            )


def _pieces(subject: World | Blackboard | Brain[Any]) -> list[object]:
    if isinstance(subject, World):
        return [subject, *subject, *subtree(subject.board)]
    return [*subtree(subject)] if isinstance(subject, Blackboard) else [subject]
