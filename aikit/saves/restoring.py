"""What makes a restore all or nothing, in spite of scripts that clean up and of Ctrl-C."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

from aikit.blackboard import Blackboard
from aikit.blackboard.inspection import undone_on_error
from aikit.common.saving import half_restored, refuse_half_restored
from aikit.common.scopes import subtree
from aikit.conditions.readings import described
from aikit.engine.tooling import Brain, drop_pending, has_pending
from aikit.errors import add_note
from aikit.saves.holders import Assignments
from aikit.world.api import World

T = TypeVar("T")


class _Undo(Exception):
    pass


@contextmanager
def restoring(subject: World | Blackboard | Brain[Any]) -> Iterator[list[Exception]]:
    """Guard a restore: if Ctrl-C ends the block, the subject is marked as unfit to save or copy.

    It gives a list for what the old game's clean-up raises, and raises that once it is complete.
    """
    failures: list[Exception] = []
    try:
        yield failures
    except Exception:
        raise  # a restore that is refused changes nothing
    except BaseException:
        half_restored.update(_pieces(subject))
        raise
    if half_restored:
        half_restored.difference_update(_pieces(subject))
    if failures:
        add_note(failures[0], "while the old game was given up; the restore is complete")
        for later in failures[1:]:
            add_note(failures[0], f"another clean-up raised {described(later)}")
        raise failures[0]


def read_over(
    brains: Sequence[Brain[Any]],
    read: Callable[[Assignments], T],
    failures: list[Exception],
    board: Blackboard | None = None,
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
            failures += drop_pending(brain)
    with Assignments().undone_on_error() as fields:
        return read(fields)


def check_whole(subject: World | Blackboard | Brain[Any]) -> None:
    for each in _pieces(subject) if half_restored else ():
        refuse_half_restored(each)


def _pieces(subject: World | Blackboard | Brain[Any]) -> list[object]:
    if isinstance(subject, World):
        return [subject, *subject, *subtree(subject.board)]
    return [*subtree(subject)] if isinstance(subject, Blackboard) else [subject]
