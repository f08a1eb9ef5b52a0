"""Very many agents on one machine, compiled by Numba over NumPy columns."""

from importlib.util import find_spec

if not (find_spec("numba") and find_spec("numpy")):
    raise ModuleNotFoundError(
        'aikit.crowd needs Numba. In a clone of aikit, run: pip install ".[crowd]"'
    )

from aikit.common.exports import adopt_exports as _adopt_exports
from aikit.crowd.api import Crowd
from aikit.crowd.storage.context import column

__all__ = ["Crowd", "column"]

_adopt_exports(__name__)
