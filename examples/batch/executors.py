"""Where a sweep runs: on this computer's cores, or on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib import import_module


@contextmanager
def open_executor(dask: str | None) -> Iterator[Executor]:
    """A pool of processes, or with the address of a scheduler, its workers."""
    with ExitStack() as stack:
        if dask:
            client = stack.enter_context(import_module("distributed").Client(dask))
            yield stack.enter_context(client.get_executor(pure=False))
        else:
            yield stack.enter_context(ProcessPoolExecutor())
