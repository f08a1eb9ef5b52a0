"""What the game sees of a crowd's columns, and how it picks agents."""

from typing import Any

import numpy as np

from aikit.blackboard.inspection import time_of
from aikit.chart.nodes import Node
from aikit.crowd.population import Population
from aikit.crowd.storage.cells import ContextField, decode, encode_many
from aikit.crowd.storage.kinds import INT, NONE, Const, Either, Numeric
from aikit.crowd.storage.placement import lane_of
from aikit.crowd.storage.store import Array
from aikit.crowd.storage.table import MAX_SQUADS
from aikit.errors import DefinitionError, MissingKeyError, WrongTypeError, first_few
from aikit.reflection.typecheck import misfit


def rows_of(population: Population, who: Any, place: str) -> Array:
    """Return the rows of a mask, of ids or of one id. None means all rows."""
    count = population.store.count
    if who is None:
        return np.arange(count)
    if np.ma.isMaskedArray(who):
        who = who.filled(False) if who.dtype == bool else who.compressed()
    picked = np.asarray(sorted(who) if isinstance(who, set | frozenset) else who)
    if picked.dtype == bool and picked.shape == (count,):
        return np.flatnonzero(picked)
    if picked.dtype == bool:
        raise DefinitionError(
            f"{place}: the mask has the shape {picked.shape}, for {count} agents. A mask lasts "
            "until the next spawn or despawn, so make it again, or keep ids."
        )
    if picked.size and picked.dtype.kind not in "iu":
        raise WrongTypeError(f"{place}: got {misfit(who, object)}. Give a mask of bools, or ids.")
    wanted, ids = picked.astype(np.int64).ravel(), population.ids
    rows: Array = np.searchsorted(ids, wanted)
    is_stale = ids[np.minimum(rows, count - 1)] != wanted if count else np.ones(len(wanted), bool)
    if is_stale.any():
        stale = first_few(map(str, picked.ravel()[is_stale]))
        raise MissingKeyError(
            f"{place}: the crowd has no agent with the id {stale}. Ids are not rows, and those "
            "that were despawned are gone: keep only ids[np.isin(ids, crowd.ids)]."
        )
    return rows


def awake_in(population: Population, node: Node) -> Array:
    """The mask of the agents in which a node is awake."""
    mask = np.ones(population.store.count, bool)
    for end in [*(each for each in node.lineage[:-1] if each.parallel), node]:
        if end.parent and not end.parent.parallel:
            leaf = population.store[population.program.placement.leaf[lane_of(end)]]
            mask &= (
                (leaf >= end.index) & (leaf <= end.end - 1) if end.children else leaf == end.index
            )
    return mask


def read(population: Population, field: ContextField) -> Array:
    """Return a field's values: a view if writing to it is valid, and else a read-only copy."""
    store, kind, squad = population.store, field.kind, population.program.table.squad
    is_shared = field.columns[0].per_squad

    def values_of(column: Any) -> Array:
        return store[column][store[squad]] if squad and is_shared else store[column][:]

    parts = [values_of(column) for column in field.columns]
    is_absent = np.zeros(store.count if field.tags else 0, bool)
    for column, tag in field.tags:
        is_absent |= values_of(column) != tag
    is_view = not (is_shared or field.tags or field.obstacle)
    if isinstance(kind, Numeric):
        array = np.ma.MaskedArray(parts[0], is_absent) if field.tags else parts[0]
    elif (
        isinstance(kind, Either)
        and isinstance(kind.options[0], Numeric)
        and kind.options[1:] == (NONE,)
    ):
        is_none = parts[0].view(bool)
        array = np.ma.MaskedArray(parts[1], is_none | is_absent if field.tags else is_none)
    else:
        array, is_view = _objects(field, parts), False
        array[np.flatnonzero(is_absent)] = None
    return array if is_view else frozen(array)


def frozen(array: Array) -> Array:
    array.flags.writeable = False
    if np.ma.isMaskedArray(array):
        np.ma.getmask(array).flags.writeable = False
    return array


def _objects(field: ContextField, parts: list[Array]) -> Array:
    kind = field.kind
    if (
        isinstance(kind, Either)
        and len(parts) == 1
        and all(isinstance(x, Const) for x in kind.options)
    ):
        members = np.fromiter((decode(each, ()) for each in kind.options), object)
        found: Array = members[parts[0]]
        return found
    rows = zip(*(part.tolist() for part in parts), strict=True)
    return np.fromiter((decode(kind, row) for row in rows), object, len(parts[0]))


def write(
    population: Population, field: ContextField, rows: Array | None, value: object, place: str
) -> None:
    """Assign a field in some rows, or with None in all. Nothing changes if this raises."""
    store, table = population.store, population.program.table
    if field.obstacle:
        raise DefinitionError(f"{place} cannot be assigned: {field.obstacle}.")
    parts = encode_many(field.kind, value, store.count if rows is None else len(rows), place)
    where: Any = slice(None) if rows is None else rows
    if field.columns[0].per_squad:
        assert table.squad
        where = store[table.squad][where]
    if any(np.any(store[column][where] != tag) for column, tag in field.tags):
        whole = field.path.rpartition(".")[0]
        raise DefinitionError(
            f"{place}: {whole} is None for some of these agents. Assign it whole."
        )
    for column, part in zip(field.columns, parts, strict=True):
        store[column][where] = part
    if field.columns[0].per_squad:
        first = population.program.context.field(field.path.partition(".")[0], place).columns[0]
        store[table.written[first]][where] = time_of(population.board)


def checked_squads(value: object, count: int, place: str) -> Array:
    squads: Array = np.asarray(encode_many(INT, value, count, place)[0], np.int64)
    if squads.size and not 0 <= squads.min() <= squads.max() < MAX_SQUADS:
        wrong = squads.min() if squads.min() < 0 else squads.max()
        raise DefinitionError(
            f"{place} is {wrong}. Number the squads from 0, below {MAX_SQUADS:,}."
        )
    return squads
