"""Giving up a game's scripts and futures before a save takes its place."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

from aikit.blackboard import Blackboard
from aikit.blackboard.inspection import undone_on_error
from aikit.engine.tooling import Brain, drop_pending, has_pending
from aikit.saves.holders import Assignments

T = TypeVar("T")


class _Undo(Exception):
    pass


def read_over(
    brains: Sequence[Brain[Any]], read: Callable[[Assignments], T], board: Blackboard | None = None
) -> T:
    """Run `read`, which assigns saved values, once the brains have nothing pending.

    A script's `finally` must act on the game that is being left, and only if the save fits. So
    where anything is pending, the save is first read on trial, and that is undone.
    """
    if any(map(has_pending, brains)):
        with suppress(_Undo), ExitStack() as undo:
            if board is not None:
                undo.enter_context(undone_on_error(board))
            read(undo.enter_context(Assignments().undone_on_error()))
            raise _Undo
        for brain in brains:
            drop_pending(brain)
    with Assignments().undone_on_error() as fields:
        return read(fields)
