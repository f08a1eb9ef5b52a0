"""A crowd's state in a form that refers to no chart or column, only to paths and keys.

It is to a crowd what a snapshot is to a brain: copies, saves and `crowd.brain` all start here.
"""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
from attrs import Factory, define

from aikit.blackboard.inspection import capture as capture_board
from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node
from aikit.crowd.changes.configurations import ShelfKey, joined, shelves
from aikit.crowd.population import Population
from aikit.crowd.storage.cells import label_of, part_names
from aikit.crowd.storage.kinds import Either, ValueKind
from aikit.crowd.storage.placement import Placement
from aikit.crowd.storage.store import Array
from aikit.crowd.storage.table import Column
from aikit.crowd.writing.program import CrowdProgram

# An active node's path and kind, and whether it is awake.
ActiveEntry: TypeAlias = tuple[str, str, bool]


@define
class Cells:
    """Every agent's value for one part of a field. For a tag, `labels` names each number."""

    values: Array
    labels: list[str] | None = None


@define
class NodeContents:
    """One node's data, with an item for each agent in which it is active. NaN means none.

    The root also has what belongs to a brain as a whole: its cooldowns and its latches.
    """

    clock: Array
    data: dict[str, Cells] = Factory(dict)
    cooldowns: dict[str, Array] = Factory(dict)
    holding: dict[str, Array] = Factory(dict)
    durations: dict[str, Array] = Factory(dict)


@define
class CrowdContents:
    machine: str
    time: float
    ticks: int
    next_id: int
    seed: int
    board_time: float
    board_carry: float
    ids: Array
    times: Array
    streams: Array | None
    fields: dict[str, Cells]
    squad: Array | None
    squad_fields: dict[str, Cells]  # with an item for each squad
    written: dict[str, Array]
    previous: Cells
    configurations: list[list[ActiveEntry]]
    configuration: Array  # each agent's index in `configurations`
    nodes: dict[str, NodeContents]
    shuffle: bool


def capture(population: Population, rows: Array | None = None) -> CrowdContents:
    """Copy the state of all agents, or of those in `rows`."""
    program, store = population.program, population.store
    placement, context, table = program.placement, program.context, program.table
    rows = np.arange(store.count) if rows is None else rows
    wholes, index = _configurations(population, rows)
    fields = {
        name: (
            Cells(store[column].copy() if column.per_squad else store[column][rows], labels),
            column,
        )
        for name, column, labels in named_columns(context.record, context.columns)
    }
    board = capture_board(population.board)
    return CrowdContents(
        program.machine.name,
        population.time,
        population.ticks,
        population.next_id,
        population.seed,
        board.time,
        board.carry,
        population.ids[rows],
        population.times_of(rows),
        store[placement.stream][rows] if placement.stream else None,
        {name: cells for name, (cells, column) in fields.items() if not column.per_squad},
        store[table.squad][rows] if table.squad else None,
        {name: cells for name, (cells, column) in fields.items() if column.per_squad},
        {name: store[written_column(program, name)].copy() for name in context.keys},
        Cells(store[placement.previous][rows], [node.path for node in placement.nodes]),
        [[(x.node.path, x.node.kind.name, awake) for x, awake in each.walk()] for each in wholes],
        index,
        {
            node.path: _capture_node(population, node, places, rows, index)
            for node, places in places_of(wholes).items()
        },
        population.shuffle,
    )


def written_column(program: CrowdProgram, name: str) -> Column:
    return program.table.written[program.context.field(name, "").columns[0]]


def named_columns(
    kind: ValueKind, columns: Sequence[Column]
) -> Iterator[tuple[str, Column, list[str] | None]]:
    for (name, part), column in zip(part_names(kind, ""), columns, strict=True):
        yield name, column, [*map(label_of, part.options)] if isinstance(part, Either) else None


def timers_of(placement: Placement, node: Node) -> dict[str, dict[str, Column]]:
    """Return a node's time columns, by the field of `NodeContents` and then by their keys."""
    samplers = [
        *node.holds,
        *(x for x in placement.since if not (node.parent or x.cond.per_source)),
    ]
    cooldowns = {} if node.parent else placement.fired
    timers = [*node.timers, *(each.timer for each in samplers), *cooldowns]
    return {
        "cooldowns": {timer.key: column for timer, column in cooldowns.items()},
        "holding": {sampler.key: placement.since[sampler] for sampler in samplers},
        "durations": {x.key: placement.lengths[x] for x in timers if x in placement.lengths},
    }


def places_of(wholes: Sequence[Configuration]) -> dict[Node, dict[ShelfKey | None, list[int]]]:
    """Map each node and shelf (None if awake) to the indices of `wholes` that have it there."""
    places: dict[Node, dict[ShelfKey | None, list[int]]] = {}
    for index, whole in enumerate(wholes):
        for (part, awake), (_, shelf) in zip(whole.walk(), shelves(whole), strict=True):
            places.setdefault(part.node, {}).setdefault(None if awake else shelf, []).append(index)
    return dict(sorted(places.items(), key=lambda item: item[0].index))


def among(index: Array, wanted: Sequence[int]) -> Array:
    """Return the mask of the items of `index` that are in `wanted`."""
    table = np.zeros(max(int(index.max(initial=0)), *wanted, 0) + 1, bool)
    table[list(wanted)] = True
    found: Array = table[index]
    return found


def column_on(
    population: Population, shelf: ShelfKey | None, node: Node, column: Column
) -> Column | None:
    """Return where `column`'s value is on `shelf`, or None if suspending a node drops it."""
    placement = population.program.placement
    if shelf is None:
        return column
    if column is not placement.clocks[node] and column not in placement.kept_by(node):
        return None
    parked = population.scripts.configurations.parked(shelf, column)
    population.store.number_of(parked)
    return parked


def _configurations(population: Population, rows: Array) -> tuple[list[Configuration], Array]:
    """List the distinct whole configurations in use, and return each agent's index among them."""
    program, known = population.program, population.scripts.configurations
    lanes = {
        x: population.store[column][rows] for x, column in program.placement.configuration.items()
    }
    index = first = np.zeros(len(rows), np.int64)
    for numbers in lanes.values():
        _, first, index = np.unique(index << 32 | numbers, return_index=True, return_inverse=True)
    # A region that was left keeps its last number, so two combinations may mean the same.
    wholes: dict[object, tuple[int, Configuration]] = {}
    renumbered = np.zeros(len(first), np.uint32)
    for at in np.argsort(first):
        parts = {x: known[int(each[first[at]])] for x, each in lanes.items() if each[first[at]]}
        whole = joined(parts[program.chart.root], parts)
        key = tuple(part.node for part, _ in whole.walk())
        renumbered[at] = wholes.setdefault(key, (len(wholes), whole))[0]
    return [whole for _, whole in wholes.values()], renumbered[index]


def _capture_node(
    population: Population,
    node: Node,
    places: dict[ShelfKey | None, list[int]],
    rows: Array,
    index: Array,
) -> NodeContents:
    placement = population.program.placement
    is_active = among(index, [each for some in places.values() for each in some])
    rows, index = rows[is_active], index[is_active]
    masks = {shelf: among(index, some) for shelf, some in places.items()}

    def values_of(column: Column) -> Array:
        values = np.full(len(rows), column.fill, column.dtype)
        for shelf, mask in masks.items():
            if source := column_on(population, shelf, node, column):
                values[mask] = population.store[source][rows[mask]]
        return values

    data = placement.data.get(node)
    named = named_columns(data.record, data.columns) if data else ()
    return NodeContents(
        values_of(placement.clocks[node]) if node.parent else np.zeros(0),
        {name: Cells(values_of(column), labels) for name, column, labels in named},
        **{
            field: {key: values_of(column) for key, column in columns.items()}
            for field, columns in timers_of(placement, node).items()
        },
    )
