"""Values that lie at several places of one save, and are written once.

While a save is written, each place gets the very same data object for such a value. At the end,
those data objects move to the save's table of shared values, and references take their places.
"""

from typing import Any

from attrs import define

from aikit.saves.values.expected_types import Expected
from aikit.saves.values.references import SHARED


@define(eq=False)
class Written:
    """A value that has been written, and might be met again."""

    value: object  # held so that no other object gets its `id`
    data: Any
    height: int  # how deeply it is nested inside
    is_mutable: bool
    phase: int
    checked_against: list[Expected]


def holds_mutable(data: Any, repeated: dict[int, Written]) -> bool:
    """Whether the data is, or contains, that of a repeated value which can change."""
    if id(data) in repeated:
        return repeated[id(data)].is_mutable
    items = data.values() if type(data) is dict else data if type(data) is list else ()
    return any(holds_mutable(item, repeated) for item in items)


def move_to_table(save: dict[str, Any], repeated: dict[int, Written]) -> list[Any]:
    """Replace the repeated values by references, and return the table that those index.

    `repeated` goes by the `id` of a data object.
    """
    places: dict[Written, list[tuple[Any, Any]]] = {}
    waiting: list[Any] = [save]
    for container in waiting:
        for key, item in container.items() if type(container) is dict else enumerate(container):
            if type(item) is not dict and type(item) is not list:
                continue
            if (written := repeated.get(id(item))) is None:
                waiting.append(item)
            elif written in places:
                places[written].append((container, key))
            else:
                places[written] = [(container, key)]
                waiting.append(written.data)
    table: list[Any] = []
    for written, found in places.items():
        if len(found) > 1:
            for container, key in found:
                container[key] = {SHARED: len(table)}
            table.append(written.data)
    return table
