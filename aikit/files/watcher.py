"""Hot reload: a machine that follows its file."""

import logging
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from aikit.chart.build import chart_of
from aikit.engine.brain import Brain
from aikit.engine.core import is_in_step
from aikit.engine.runtime import runtime_of
from aikit.engine.steps import check_needs
from aikit.errors import DefinitionError, MissingError, UsageError
from aikit.files.catalog import Catalog
from aikit.files.documents import read_bytes
from aikit.files.loader import checked_path, load
from aikit.files.migration import migrate
from aikit.machine import Machine

C = TypeVar("C")

Contents = dict[Path, bytes | str]


class Watcher(Generic[C]):
    """Loads a machine file, and swaps each good edit into every brain that runs on it.

    A file that is broken at first raises, as with `load_machine`. Later, `on_error` is told once of
    each broken version; by default it logs a warning.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        catalog: Catalog[C],
        *,
        params: Mapping[str, object] | None = None,
        on_error: Callable[[DefinitionError], object] | None = None,
    ) -> None:
        self._path = checked_path(path).absolute()
        self._catalog, self._params = catalog, dict(params or {})
        self._on_error = _warn if on_error is None else on_error
        self._error: DefinitionError | None = None
        self._tried: Contents = {}  # the file and its scripts, as they were at the last load
        self._machine = self._load({})
        self._good = self._polled = self._tried
        self._brains: WeakKeyDictionary[Brain[Any], None] = WeakKeyDictionary()
        self._machine._brains = self._brains
        runtime_of(self._machine)

    @property
    def machine(self) -> Machine[C]:
        """Always the same object, which a reload updates. Start and spawn brains from it."""
        return self._machine

    @property
    def error(self) -> DefinitionError | None:
        """Why the file as last read is not in use; None if it is."""
        return self._error

    def poll(self) -> bool:
        """Call between ticks. Reloads once two polls in a row have read the same edited file.

        Returns whether the machine changed. What hooks raise during a reload costs no brain its
        turn, and is raised at the end as an ExceptionGroup.
        """
        # Sizes and times miss quick edits, and the second look lets a writer finish.
        previous, self._polled = self._polled, {path: read_bytes(path) for path in self._tried}
        if self._polled == self._tried or self._polled != previous:
            return False
        return self._reload(self._polled)

    def reload(self) -> bool:
        """Like `poll`, but read the file now, without waiting for a second look."""
        return self._reload({})

    def __repr__(self) -> str:
        return f"<Watcher of {self._path}{', which is broken' if self._error else ''}>"

    def _load(self, known: Contents) -> Machine[C]:
        tried = self._tried = {}

        def read(path: Path) -> bytes | str:
            return tried.setdefault(path, known[path] if path in known else read_bytes(path))

        return load(self._path, self._catalog, self._params, read)

    def _reload(self, known: Contents) -> bool:
        brains = [brain for brain in self._brains if brain.running]
        for brain in brains:
            if is_in_step(brain):
                raise UsageError(
                    f"{self._path} was reloaded from inside a hook of brain {brain.name!r}. "
                    "Poll the watcher from the game loop, between ticks."
                )
        try:
            new = self._load(known)
            self._check_needs(new, brains)
        except DefinitionError as error:
            is_news = str(error) != str(self._error)
            self._error = error
            if is_news:
                self._on_error(error)
            return False
        self._error = None
        if self._tried == self._good:
            return False
        self._good = self._tried
        self._swap(new, brains)
        return True

    def _check_needs(self, new: Machine[C], brains: list[Brain[Any]]) -> None:
        chart = chart_of(new)
        for brain in brains if chart.needs else ():
            try:
                check_needs(brain.ctx, chart.needs)
            except MissingError as error:
                raise DefinitionError(f"{self._path}: for brain {brain.name!r}, {error}") from None

    def _swap(self, new: Machine[C], brains: list[Brain[Any]]) -> None:
        machine = self._machine
        machine.__class__, machine.__dict__ = type(new), {**vars(new), "_brains": self._brains}
        runtime = runtime_of(machine)
        errors: list[BaseException] = []
        for brain in brains:
            if brain.running and not brain._config.runtime.muted:  # a hook may have stopped it
                migrate(brain, runtime, errors)
        for error in errors:
            if not isinstance(error, Exception):
                raise error
        if errors:
            raise BaseExceptionGroup(f"the reload of {self._path} raised", errors)


def _warn(error: DefinitionError) -> None:
    logging.getLogger("aikit.files").warning("The last good machine stays, because %s", error)
