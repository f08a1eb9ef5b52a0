"""Changes of state as `logging` records."""

import logging
from collections.abc import Callable
from typing import Any
from weakref import WeakSet

from aikit.engine.tooling import (
    Brain,
    Change,
    Core,
    Subscriber,
    TraceRecord,
    subscribe,
    unsubscribe,
)
from aikit.errors import WrongTypeError
from aikit.states import label
from aikit.world.api import World
from aikit.world.state import follow, unfollow


def log_changes(
    subject: World | Brain[Any],
    /,
    *,
    logger: logging.Logger | None = None,
    level: int = logging.INFO,
) -> Callable[[], None]:
    """Log each change of a brain, or of all in a world, until the returned function is called.

    `logger` is by default the one called "aikit", and `level` is that of each record. A record
    reads "tick 11, ana: go Attack -> Chase (distance > 1.0)", and has the `Change` as its `change`.
    A world's later brains are logged too. A wrong argument raises `DefinitionError`.
    """
    if not isinstance(subject, World | Brain):
        raise WrongTypeError(f"log_changes({label(subject)}): give a World or a Brain.")
    if not isinstance(level, int):
        raise WrongTypeError(f"log_changes: level is {level!r}. Give one such as logging.DEBUG.")
    if not isinstance(logger, logging.Logger | logging.LoggerAdapter | None):
        raise WrongTypeError(f"log_changes: logger is {logger!r}. Give logging.getLogger(name).")
    log = (logger or logging.getLogger("aikit")).log

    def write(change: Change) -> None:
        if isinstance(subject, World):
            log(level, "tick %d, %s", subject.ticks, change, extra={"change": change})
        else:
            log(level, "%s", change, extra={"change": change})

    return _Log(subject, write).close


class _Log(Subscriber):
    """Logs the changes of one brain, or of every brain of a world, including later ones."""

    def __init__(self, subject: World | Brain[Any], write: Callable[[Change], None]) -> None:
        self._subject, self._write = subject, write
        self._brains: WeakSet[Brain[Any]] = WeakSet()
        if isinstance(subject, World):
            follow(subject, self)
        for brain in subject if isinstance(subject, World) else [subject]:
            self.spawned(brain)

    def told(self, brain: Core, record: TraceRecord) -> None:
        if isinstance(record, Change):
            self._write(record)

    def spawned(self, brain: Brain[Any]) -> None:
        if brain not in self._brains:
            self._brains.add(brain)
            subscribe(brain, self)

    def tick_begins(self, dt: float) -> None: ...
    def tick_ends(self) -> None: ...
    def restore_begins(self) -> None: ...
    def restore_ends(self) -> None: ...

    def close(self) -> None:
        if isinstance(self._subject, World):
            unfollow(self._subject, self)
        for brain in self._brains:
            unsubscribe(brain, self)
