"""Hot reload: a machine that follows its file."""

import logging
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from types import MappingProxyType
from typing import Any, Generic, TypeVar

from aikit.engine.tooling import (
    Tuning,
    brains_on,
    is_busy,
    make_reloadable,
    note_refusal,
    reload,
)
from aikit.errors import DefinitionError, UsageError
from aikit.files.catalog import Catalog
from aikit.files.formats.documents import read_bytes
from aikit.files.loader import checked_path, load
from aikit.files.tuning import retuned, same_state
from aikit.machine import Machine

C = TypeVar("C")

FileContents = dict[Path, bytes | str]


class Watcher(Generic[C]):
    """Loads a machine file, and swaps each good edit into every brain that runs on it.

    Start brains from `watcher.machine`, and call `watcher.poll()` once a frame. `path`, `catalog`
    and `params` are those of `load_machine`, and a file that is broken at first raises as there.

    on_error: a function that gets the `DefinitionError` of each later version that is broken, once.
        The last good machine runs on. By default a warning is logged.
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
        self._catalog, self._overrides = catalog, dict(params or {})
        self._on_error = _warn if on_error is None else on_error
        self._error: DefinitionError | None = None
        self._tried: FileContents = {}  # the file and its scripts, as they were at the last load
        self._machine, self._params = self._load({})
        self._good = self._polled = self._tried
        make_reloadable(self._machine)

    @property
    def machine(self) -> Machine[C]:
        """The machine to start and spawn brains from. A reload updates this same object."""
        return self._machine

    @property
    def params(self) -> Mapping[str, Any]:
        """The parameters in force, read-only: those of the last good file, with any overrides."""
        return MappingProxyType(self._params)

    @property
    def error(self) -> DefinitionError | None:
        """Why the file as last read is not in use; None if it is."""
        return self._error

    def poll(self) -> bool:
        """Reload if two polls in a row have read the same edited file. Call it between ticks.

        Returns whether the machine changed. What hooks raise during a reload costs no brain its
        turn, and is raised at the end as an ExceptionGroup.
        """
        # Contents are compared, as sizes and times miss quick edits. Waiting for a second poll lets
        # a writer finish.
        previous, self._polled = self._polled, {path: read_bytes(path) for path in self._tried}
        if self._polled == self._tried or self._polled != previous:
            return False
        return self._reload(self._polled)

    def reload(self) -> bool:
        """Like `poll`, but load the file now, without waiting for a second poll."""
        return self._reload({})

    def __repr__(self) -> str:
        return f"<Watcher of {self._path}{', which is broken' if self._error else ''}>"

    def _load(self, known: FileContents) -> tuple[Machine[C], dict[str, object]]:
        tried = self._tried = {}

        def read(path: Path) -> bytes | str:
            return tried.setdefault(path, known[path] if path in known else read_bytes(path))

        return load(self._path, self._catalog, self._overrides, read)

    def _reload(self, known: FileContents) -> bool:
        for brain in brains_on(self._machine):
            if is_busy(brain):
                raise UsageError(
                    f"{self._path} was reloaded from inside a hook of brain {brain.name!r}. "
                    "Poll the watcher from the game loop, between ticks."
                )
        tried = self._tried
        try:
            new, params = self._load(known)
            is_edited = self._tried != self._good
            errors = self._swap(new) if is_edited else []
        except DefinitionError as error:
            is_news = str(error) != str(self._error)
            self._error = error
            note_refusal(self._machine, str(self._path), f"not reloaded: {error}")
            if is_news:
                self._on_error(error)
            return False
        except BaseException:
            self._tried = tried  # after Ctrl-C, the next poll sees the edit again
            raise
        self._error, self._good, self._params = None, self._tried, params
        note_refusal(self._machine, str(self._path), None)
        for raised in errors:
            if not isinstance(raised, Exception):
                raise raised
        if errors:
            raise BaseExceptionGroup(f"the reload of {self._path} raised", errors)
        return is_edited

    def _swap(self, new: Machine[C]) -> list[BaseException]:
        try:
            return reload(self._machine, new, Tuning(same_state, retuned))
        except DefinitionError as error:
            raise DefinitionError(f"{self._path}: {error}") from None


def _warn(error: DefinitionError) -> None:
    logging.getLogger("aikit.files").warning("The last good machine stays, because %s", error)
