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
from aikit.crowd.storage.origins import PROGRAM
from aikit.crowd.storage.table import WordTable
from aikit.engine.tooling import Active, Brain, Me, Snapshot, revived
from aikit.errors import UsageError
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
    copier = _ArrayCopier(table)
    for name, kind, columns in context.record.split(context.columns):
        values[name] = decode(kind, [cells[column.label] for column in columns], copier.own)
        if isinstance(kind, EveryAgent):
            own = None if kind.lender else population.store[table.by_path[kind.path]]
            values[name] = everyone = np.array(kind.lender._lend(kind.path) if kind.lender else own)
            everyone.flags.writeable = kind.writable
    copier.check_all_copied()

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


class _ArrayCopier:
    """Copies the arrays that hooks write to, the objects that hold those, and nothing else."""

    def __init__(self, table: WordTable) -> None:
        self._origins, self._written = table.origins, table.written_by_name()
        holders = table.origins.holders_of(self._written.values())
        self._to_copy = holders.keys() | table.written_arrays
        members = [each for holder in holders.values() for each in _members_of(holder)]
        self._copies = {id(each): each for each in members if id(each) not in self._to_copy}

    def own(self, shared: object) -> object:
        return deepcopy(shared, self._copies) if id(shared) in self._to_copy else shared

    def check_all_copied(self) -> None:
        for name, array in self._written.items():
            if id(array) not in self._copies or id(PROGRAM) in self._origins.holders_of([array]):
                raise UsageError(
                    f"crowd.brain(): hooks may write to `{name}`, which they reach through a "
                    "global, a closure or a class, so a brain would change the crowd. Give the "
                    "array to Crowd() for a field of the context, or make it read-only."
                )


def _members_of(holder: Any) -> list[object]:
    if isinstance(holder, tuple | list | dict):
        return list(holder.values() if isinstance(holder, dict) else holder)
    return list(layout_of(type(holder)).attributes(holder).values())
