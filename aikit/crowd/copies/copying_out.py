"""One agent of a crowd as an ordinary brain."""

from copy import deepcopy
from math import isnan
from typing import Any

import numpy as np

from aikit.binding.live import ABSENT
from aikit.blackboard import Blackboard
from aikit.blackboard.inspection import Contents as BoardContents
from aikit.blackboard.inspection import Entry
from aikit.blackboard.inspection import install as install_board
from aikit.chart.nodes import Node
from aikit.crowd.copies.contents import CrowdContents, NodeContents, capture
from aikit.crowd.population import Population
from aikit.crowd.storage.cells import decode
from aikit.crowd.storage.kinds import EveryAgent
from aikit.engine.tooling import Active, Brain, Me, Snapshot, revived
from aikit.reflection.fields import declared_fields
from aikit.reflection.layout import layout_of


def brain_of(population: Population, row: int) -> Brain[Any]:
    program, contents = population.program, capture(population, np.array([row]))
    nodes = contents.nodes
    active = [
        Active(
            path,
            kind,
            awake,
            _instance(population, program.chart.nodes[path], nodes[path]),
            float(nodes[path].clock[0]) if path else 0.0,
        )
        for path, kind, awake in contents.configurations[0]
    ]

    def times(field: str) -> dict[str, float]:
        items = (item for node in nodes.values() for item in getattr(node, field).items())
        return {key: float(values[0]) for key, values in items if not isnan(values[0])}

    snapshot = Snapshot(
        now=float(contents.times[0]),
        active=active,
        previous=program.placement.nodes[contents.previous.values[0]].path or None,
        fired=times("cooldowns"),
        since=times("holding"),
        drawn=times("durations"),
        stream=None if contents.streams is None else int(contents.streams[0]),
    )
    return revived(program.machine, _context(population, contents), str(contents.ids[0]), snapshot)


def _instance(population: Population, node: Node, contents: NodeContents) -> object:
    data = population.program.placement.data.get(node)
    if data is not None:
        return deepcopy(decode(data.record, [cells.values[0] for cells in contents.data.values()]))
    make = node.blueprint.make
    return make() if make and node.blueprint.holds_data else None


def _context(population: Population, contents: CrowdContents) -> object:
    context, table = population.program.context, population.program.table
    squad = 0 if contents.squad is None else contents.squad[0]
    cells = {name: each.values[0] for name, each in contents.fields.items()}
    cells.update((name, each.values[squad]) for name, each in contents.squad_fields.items())
    values: dict[str, object] = {}
    for name, kind, columns in context.record.split(context.columns):
        values[name] = decode(kind, [cells[column.label] for column in columns])
        if isinstance(kind, EveryAgent):
            values[name] = everyone = population.store[table.by_path[kind.path]].copy()
            everyone.flags.writeable = False

    board = Blackboard("squad", keys=context.squad_keys)
    written = {name: float(times[squad]) for name, times in contents.written.items()}
    entries = [
        Entry(board, context.keys[x], values[x], at) for x, at in written.items() if not isnan(at)
    ]
    install_board(board, BoardContents(contents.board_time, contents.board_carry, entries))
    values.update(dict.fromkeys(context.boards, board))
    values.update({context.me: Me()} if context.me else {})
    cls = context.record.cls
    fields = (field.name for field in declared_fields(cls))
    return layout_of(cls).build({x: values[x] for x in fields if values[x] is not ABSENT}, [])
