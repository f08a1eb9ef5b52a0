"""A lock that lets one call into a crowd run at a time, and to its end."""

import threading
from importlib import import_module
from typing import Any

from aikit.errors import UsageError

# The public `signal` module wraps these in conversions as slow as a tick of 3,000 agents.
_signal: Any = import_module("_signal")


class Exclusion:
    """Keeps other threads out, since compiled code holds addresses while it releases the GIL.

    It also puts off Ctrl-C, which would be lost inside a call from compiled code back to Python.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._handler: Any = None
        self._caught: list[tuple[Any, ...]] = []

    def __enter__(self) -> None:
        handler = _signal.getsignal(_signal.SIGINT)
        defers = callable(handler) and threading.current_thread() is threading.main_thread()
        if defers:
            _signal.signal(_signal.SIGINT, self._catch)
        if not self._lock.acquire(blocking=False):
            if defers:
                _signal.signal(_signal.SIGINT, handler)
            raise UsageError(
                "another thread is using this crowd. Wait until its call has returned."
            )
        self._handler = handler if defers else None

    def __exit__(self, *_: object) -> None:
        handler = self._handler
        self._lock.release()
        if handler is not None:
            _signal.signal(_signal.SIGINT, handler)
            caught, self._caught = self._caught, []
            if caught:
                handler(*caught[0])

    def _catch(self, *arguments: Any) -> None:
        self._caught.append(arguments)
