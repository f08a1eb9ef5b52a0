"""A crowd's memory: its columns, and the words that tell compiled code where they are."""

from collections.abc import Mapping
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from aikit.crowd.storage.table import HEADER, Column, WordTable
from aikit.errors import UsageError

Array = NDArray[Any]

STALE_VIEW = (
    "is a view of a crowd's column, which goes stale at that crowd's next spawn or despawn. Give "
    'the context a live one, as in Crowd(..., prey=sheep.column("x")), or give a .copy().'
)
_COLUMNS: WeakValueDictionary[int, Array] = WeakValueDictionary()  # of all crowds, by id


def is_view_of_a_column(value: object) -> bool:
    while value is not None and id(value) not in _COLUMNS:
        value = (
            value.base if hasattr(value, "__array_interface__") and hasattr(value, "base") else None
        )
    return value is not None


class ColumnStore:
    """Owns a crowd's arrays. Compiled code holds only their addresses, so they must live here."""

    def __init__(self, table: WordTable) -> None:
        self.count = self.squads = 0
        self.words = np.zeros(table.size, np.int64)
        self.floats = self.words.view(np.float64)
        self._capacity = 0
        self._arrays: dict[Column, Array] = {}
        self._numbers: dict[Column, int] = {}
        self._pointed_at: dict[str, Array] = {}
        self._shared = list(table.arrays.values())
        self._layouts = [_layout_of(array) for array, _ in self._shared]
        self._table = table
        for column in table.columns:
            self._add(column)
        for address, word in table.adapters.items():
            self.words[word] = address
        self.point("words", self.words)
        self._publish()

    def __getitem__(self, column: Column) -> Array:
        return self._arrays[column][: self.squads if column.per_squad else self.count]

    def number_of(self, column: Column) -> int:
        """Return the number by which scripts refer to a column, adding the column if it is new."""
        if column not in self._numbers:
            self._add(column)
            self._publish()
        return self._numbers[column]

    def set(self, name: str, value: float) -> None:
        _, word, dtype = HEADER[name]
        (self.floats if dtype == "f8" else self.words)[word] = value

    def get(self, name: str) -> int:
        return int(self.words[HEADER[name][1]])

    def point(self, name: str, array: Array) -> None:
        self._pointed_at[name] = array
        self.set(name, array.ctypes.data)

    def describe_shared(self) -> None:
        """Write into the table where the shared arrays, and other crowds' columns, are now."""
        for (array, word), layout in zip(self._shared, self._layouts, strict=True):
            if _layout_of(array) != layout:
                raise UsageError(
                    f"`{self._table.origins.name_of(array)}` now has the dtype {array.dtype} and "
                    f"the shape {array.shape}, and the crowd was compiled for another dtype, "
                    "number of dimensions, order or writeable flag. Change it back."
                )
            self.words[word : word + 1 + 2 * array.ndim] = (
                array.ctypes.data,
                *array.shape,
                *array.strides,
            )
        for column, word in self._table.borrowed.items():
            assert column.lender
            array = column.lender._lend(column.path)
            self.words[word : word + 2] = array.ctypes.data, len(array)

    def append(self, count: int, values: Mapping[Column, Any]) -> None:
        first, total = self.count, self.count + count
        if total > self._capacity:
            capacity = max(total, self._capacity * 3 // 2)
            self._replace({x: _resized(x, self[x], capacity) for x in self._own()}, capacity)
        for column in self._own():
            self._arrays[column][first:total] = values.get(column, column.fill)
        self.count = total
        self.set("count", total)

    def keep(self, mask: Array) -> None:
        """Keep only the rows in `mask`. The columns are new, so an old view keeps its values."""
        count = int(np.count_nonzero(mask))
        capacity = min(self._capacity, count * 3 // 2)
        self._replace({x: _resized(x, self[x][mask], capacity) for x in self._own()}, capacity)
        self.count = count
        self.set("count", count)

    def have_squads(self, squads: int) -> None:
        if squads > self.squads:
            shared = [column for column in self._arrays if column.per_squad]
            grown = {
                x: np.append(self[x], np.full(squads - self.squads, x.fill, x.dtype))
                for x in shared
            }
            self._replace(grown, self._capacity)
            self.squads = squads

    def _own(self) -> list[Column]:
        return [column for column in self._arrays if not column.per_squad]

    def _add(self, column: Column) -> None:
        self._arrays[column] = np.zeros(0 if column.per_squad else self._capacity, column.dtype)
        _COLUMNS[id(self._arrays[column])] = self._arrays[column]
        self._numbers[column] = len(self._numbers)

    def _replace(self, arrays: dict[Column, Array], capacity: int) -> None:
        self._arrays.update(arrays)
        _COLUMNS.update((id(array), array) for array in arrays.values())
        self._capacity = capacity
        self._publish()

    def _publish(self) -> None:
        addresses = [array.ctypes.data for array in self._arrays.values()]
        self.point("directory", np.array(addresses, np.int64))
        for column, address in zip(self._arrays, addresses, strict=True):
            if column.word >= 0:
                self.words[column.word] = address


def _layout_of(array: Array) -> tuple[object, ...]:
    return array.dtype, array.ndim, array.flags.c_contiguous, array.flags.writeable


def _resized(column: Column, values: Array, capacity: int) -> Array:
    array = np.empty(capacity, column.dtype)
    array[: len(values)] = values
    return array
