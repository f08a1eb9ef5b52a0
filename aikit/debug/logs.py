"""Changes of state as `logging` records."""

import logging
from collections.abc import Callable
from typing import Any

from aikit.engine.brain import Brain
from aikit.engine.changes import Change
from aikit.errors import WrongTypeError
from aikit.states import label
from aikit.world import World


def log_changes(
    subject: World | Brain[Any],
    /,
    *,
    logger: logging.Logger | None = None,
    level: int = logging.INFO,
) -> Callable[[], None]:
    """Log each change of a brain, or of all in a world, until the returned function is called.

    The logger is "aikit" by default. Each record has the `Change` as its `change`.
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

    if isinstance(subject, World):
        return _Subscriber(subject, write).close
    return subject.observe(write)


class _Subscriber:
    """Observes every brain of a world, those yet to come too."""

    def __init__(self, world: World, observer: Callable[[Change], None]) -> None:
        self._world, self._observer = world, observer
        self._ends: dict[Brain[Any], Callable[[], None]] = {}
        world._followers += (self,)
        for brain in world:
            self.spawned(brain)

    def spawned(self, brain: Brain[Any]) -> None:
        if len(self._ends) > 2 * len(self._world):
            self._ends = {known: end for known, end in self._ends.items() if known.running}
        if brain in self._ends:
            self._ends[brain]()
        self._ends[brain] = brain.observe(self._observer)

    def tick_begins(self, dt: float) -> None: ...
    def tick_ends(self) -> None: ...

    def close(self) -> None:
        self._world._followers = tuple(each for each in self._world._followers if each is not self)
        while self._ends:
            self._ends.popitem()[1]()
