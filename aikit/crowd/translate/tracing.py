"""Finding the operations whose result would depend on whether a number is NumPy's.

In a brain, a field that is given an item of an array holds a NumPy number, whatever its annotation
says. Comparing that gives a NumPy bool, and two of those add up to True where Python's give 2. A
crowd holds all such numbers as Python's. So it notes where each number flows, and once every hook
has been translated, it refuses the doubtful operations that a NumPy number can reach.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from attrs import frozen

from aikit.crowd.translate.statements import variables_in


@frozen
class _Doubt:
    variables: tuple[object, ...]
    problem: str
    only_integers: bool


class NumpyTrace:
    """A graph of how numbers flow among variables (by name) and columns."""

    def __init__(self) -> None:
        self.bool_fields: set[object] = set()  # the variables that were loaded from a bool field
        self._sources: dict[object, set[object]] = {}
        self._mixed: dict[object, tuple[type, str]] = {}
        self._doubts: list[_Doubt] = []

    def flow(self, target: object, source: object) -> None:
        """Record that `target` gets its value from a column, or from the variables in some code."""
        sources = variables_in(source) if isinstance(source, str) else [source]
        self._sources.setdefault(target, set()).update(sources)

    def mix(self, variable: str, cls: type, place: str) -> None:
        """Record that `variable` holds, as a Python number, what in a brain is NumPy's `cls`."""
        self._mixed[variable] = cls, place

    def doubt(self, parts: Iterable[object], problem: str, *, only_integers: bool = False) -> None:
        """Record a `problem` to report if a NumPy number (or integer) reaches any of `parts`."""
        variables = tuple(each for each in parts if isinstance(each, str))
        self._doubts.append(_Doubt(variables, problem, only_integers))

    def problems(self) -> Iterator[str]:
        for doubt in self._doubts if self._mixed else ():
            for cls, place in self._reaching(doubt.variables):
                if cls is np.int64 or not doubt.only_integers:
                    yield f"{doubt.problem} The NumPy number comes from {place or 'a hook'}."
                    break

    def _reaching(self, variables: Iterable[object]) -> list[tuple[type, str]]:
        seen, waiting = set(variables), list(variables)
        while waiting:
            if (each := waiting.pop()) not in self._mixed:
                new = self._sources.get(each, set()) - seen
                seen |= new
                waiting += new
        return [origin for variable, origin in self._mixed.items() if variable in seen]
