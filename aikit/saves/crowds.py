"""One crowd, to a record and back. Only a crowd imports this, as it needs NumPy."""

import re
from base64 import b64decode, b64encode
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from attrs import evolve

from aikit.chart.build import Chart
from aikit.crowd.copies.contents import Cells, CrowdContents, NodeContents, capture
from aikit.crowd.copies.installing import MisfitError, installed
from aikit.crowd.population import Population
from aikit.crowd.storage.kinds import NUMPY_TYPES
from aikit.crowd.storage.store import Array
from aikit.errors import did_you_mean
from aikit.saves.places import SaveError
from aikit.saves.records import (
    SavedActive,
    SavedArray,
    SavedCrowd,
    SavedNode,
    counter_in,
    counter_text,
    from_data,
    to_data,
)
from aikit.saves.renames import Renames

_TYPES = ("uint64", *(np.dtype(each).name for each in NUMPY_TYPES))


def write_crowd(population: Population) -> dict[str, Any]:
    arrays = population.program.table.written_by_name()
    shared = {name: evolve(_written(x), shape=list(x.shape)) for name, x in arrays.items()}
    return to_data(evolve(_record_of(capture(population)), shared=shared))


def read_crowd(
    data: dict[str, Any], like: Population, renamed: Mapping[str, str | None] | None
) -> Population:
    """Return a new population in the saved state, with the program of `like`.

    The shared arrays that are in the save are overwritten, once nothing more can be refused.
    """
    saved, renames = from_data(data, SavedCrowd), Renames(renamed)
    shuffle = like.shuffle if saved.shuffle is None else saved.shuffle
    shared = _shared_arrays(saved, like.program.table.written_by_name(), renames)
    try:
        population = installed(like, _contents_of(saved, like.program.chart, renames, shuffle))
    except MisfitError as error:
        raise SaveError(str(error)) from None
    for array, values in shared:
        array[...] = values
    return population


def _shared_arrays(
    saved: SavedCrowd, arrays: Mapping[str, Array], renames: Renames
) -> list[tuple[Array, Array]]:
    """Each array that the save holds, with its saved values."""
    pairs = []
    for old, each in saved.shared.items():
        if (name := renames.name(old)) is None:
            continue
        if name not in arrays:
            raise SaveError(
                f"the save holds the shared array {name!r}, and no hook writes to one of that "
                f"name.{did_you_mean(name, arrays)} Map it with renamed={{...}}, to a name or None."
            )
        array, values = arrays[name], _read(each)
        fits = each.shape == list(array.shape) and values.size == array.size
        if not (fits and np.can_cast(values.dtype, array.dtype) and array.flags.writeable):
            raise SaveError(
                f"the shared array {name!r} was saved as {values.size} items of {each.type}, in "
                f"the shape {each.shape}. Give the crowd a writable array like that, or map it to "
                "None with renamed={...}."
            )
        pairs.append((array, values.reshape(array.shape)))
    return pairs


def _record_of(contents: CrowdContents) -> SavedCrowd:
    nodes = {
        path: SavedNode(
            _written(node.clock),
            _all_written(node.data),
            *map(_all_written, [node.cooldowns, node.holding, node.durations]),
        )
        for path, node in contents.nodes.items()
    }
    return SavedCrowd(
        contents.machine,
        contents.time,
        contents.ticks,
        contents.next_id,
        counter_text(contents.seed) or "",
        contents.board_time,
        contents.board_carry,
        _written(contents.ids),
        _written(contents.times),
        None if contents.streams is None else _written(contents.streams),
        _all_written(contents.fields),
        None if contents.squad is None else _written(contents.squad),
        _all_written(contents.squad_fields),
        _all_written(contents.written),
        _written(contents.previous),
        [[SavedActive(*entry) for entry in entries] for entries in contents.configurations],
        _written(contents.configuration),
        nodes,
        contents.shuffle,
    )


def _contents_of(saved: SavedCrowd, chart: Chart, renames: Renames, shuffle: bool) -> CrowdContents:
    def by_key(arrays: Mapping[str, SavedArray], keys: Collection[str]) -> dict[str, Array]:
        return {new: _read(x) for old, x in arrays.items() if (new := renames.key(old, keys))}

    nodes = {
        path: NodeContents(
            _read(node.clock),
            _fields(node.data, renames),
            by_key(node.cooldowns, chart.timers),
            by_key(node.holding, chart.samplers),
            by_key(node.durations, chart.timers),
        )
        for old, node in saved.nodes.items()
        if (path := renames.path(old)) is not None
    }
    configurations = [
        [(path, x.kind, x.awake) for x in entries if (path := renames.path(x.path)) is not None]
        for entries in saved.configurations
    ]
    previous = [renames.path(path) or "" for path in saved.previous.labels or ()]
    return CrowdContents(
        saved.machine,
        saved.time,
        saved.ticks,
        saved.next_id,
        counter_in(saved.seed) or 0,
        saved.board_time,
        saved.board_carry,
        _read(saved.ids),
        _read(saved.times),
        None if saved.streams is None else _read(saved.streams),
        _fields(saved.fields, renames),
        None if saved.squad is None else _read(saved.squad),
        _fields(saved.squad_fields, renames),
        {name: cells.values for name, cells in _fields(saved.written, renames).items()},
        Cells(_read(saved.previous), previous),
        configurations,
        _read(saved.configuration),
        nodes,
        shuffle,
    )


def _written(cells: Cells | Array) -> SavedArray:
    values, labels = (cells.values, cells.labels) if isinstance(cells, Cells) else (cells, None)
    content = values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()
    return SavedArray(values.dtype.name, b64encode(content).decode(), labels)


def _all_written(arrays: Mapping[str, Cells | Array]) -> dict[str, SavedArray]:
    return {name: _written(each) for name, each in arrays.items()}


def _read(saved: SavedArray) -> Array:
    if saved.type not in _TYPES:
        raise SaveError(f"an array is of the type {saved.type[:40]!r}. The save is damaged.")
    stored = np.dtype("uint8" if saved.type == "bool" else saved.type).newbyteorder("<")
    try:
        return np.frombuffer(b64decode(saved.data, validate=True), stored).astype(saved.type)
    except ValueError as error:
        raise SaveError(f"an array cannot be read: {error}. The save is damaged.") from None


def _fields(arrays: Mapping[str, SavedArray], renames: Renames) -> dict[str, Cells]:
    """Read the saved fields under their new names. What is inside a renamed field moves with it."""
    fields = {}
    for old, saved in arrays.items():
        heads = [old, *(old[: mark.start()] for mark in [*re.finditer("[.?:]", old)][::-1])]
        head = next((each for each in heads if renames.name(each) != each), old)
        if (new := renames.name(head)) is not None:
            labels = saved.labels and [renames.name(each) or each for each in saved.labels]
            fields[new + old[len(head) :]] = Cells(_read(saved), labels)
    return fields
