"""Which columns hold what a brain would: where it is, its clocks, and the data of its states.

A *lane* begins at the root and at each region that has members. Each has a column for its
configuration and one for the node that it ends at. States that cannot be awake together share
their columns, as they share a slot in a brain.
"""

from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from math import nan
from typing import Any

import numpy as np
from attrs import frozen

from aikit.binding.live import ABSENT
from aikit.chart.blueprint import Blueprint, blueprint_of
from aikit.chart.build import Chart
from aikit.chart.nodes import Node, Sampler, Target, Timer
from aikit.crowd.storage.cells import MAX_OPTIONS, STORABLE, encode, kind_for
from aikit.crowd.storage.kinds import UNSET, Const, Struct, ValueKind, one_of, options_of
from aikit.crowd.storage.table import HEADER, Column, WordTable
from aikit.crowd.support import rules_of
from aikit.errors import DefinitionError
from aikit.reflection.annotations import annotation_or_any, type_name
from aikit.reflection.layout import layout_of


@frozen(eq=False)
class StateData:
    record: Struct
    columns: tuple[Column, ...]
    # The parts that the state starts with: for each target that gives an instance, and under None
    # for any other entry.
    starts: dict[Target | None, list[Any]]


def begins_lane(node: Node) -> bool:
    return bool(node.children) and (node.parent is None or node.parent.parallel)


def lane_of(node: Node) -> Node:
    return next(each for each in reversed(node.lineage) if begins_lane(each))


def blueprint_for(node: Node) -> Blueprint:
    """Return a node's blueprint. For the root, that is of its declared global state alone."""
    declared = node.global_state if node.parent is None else None
    return node.blueprint if declared is None else blueprint_of(declared)


class Placement:
    """Assigns a column to each thing that a brain of this chart would keep."""

    def __init__(self, chart: Chart, table: WordTable, *, draws: bool) -> None:
        self.problems: list[str] = []
        self._table, self._shared = table, dict[object, Column]()
        self.nodes = list(chart.nodes.values())
        self.blueprints = {node: blueprint_for(node) for node in self.nodes}
        self.has_regions = any(node.parallel for node in self.nodes)
        index = "u1" if len(self.nodes) <= 256 else "u2"
        lanes = [node for node in self.nodes if begins_lane(node)]
        self.leaf = {node: table.column(f"leaf of {node.name}", index) for node in lanes}
        self.configuration = {node: table.column("configuration", "u4") for node in lanes}
        self.previous = table.column("previous", index)  # 0, the root, stands for none
        self.ids = Column("id", "i8", HEADER["id"][1])
        self.stream = Column("stream", "u8", HEADER["stream"][1]) if draws else None
        table.columns += filter(None, [self.ids, self.stream])

        self.clocks = {x: self._in_slot(x, "entered", "f8", 0) for x in self.nodes if x.parent}
        self.lengths: dict[Timer, Column] = {}
        self.since: dict[Sampler, Column] = {}
        self.fired: dict[Timer, Column] = {}
        self.data: dict[Node, StateData] = {}
        targets = [x for rule in chart.rules.values() for move in rule.moves for x in move.targets]
        targets += [target for node in self.nodes for target in node.initial]
        given: dict[Node, list[Target]] = {}
        for target in dict.fromkeys(each for each in targets if each.given):
            given.setdefault(target.node, []).append(target)
        for node in self.nodes:
            self._place_timers(node)
            if self.blueprints[node].holds_data:
                self._place_data(node, given.get(node, []))
        self._place_the_rest(chart)

    def kept_by(self, node: Node) -> list[Column]:
        """List the columns, besides its clock, whose values a node keeps while it is suspended."""
        data = self.data[node].columns if node in self.data else ()
        return [*data, *(self.lengths[timer] for timer in node.timers)]

    def _in_slot(self, node: Node, label: str, dtype: str, number: int, fill: float = 0) -> Column:
        key = node.slot, label, dtype, number
        if key not in self._shared:
            self._shared[key] = self._table.column(label, dtype, fill)
        return self._shared[key]

    def _place_timers(self, node: Node) -> None:
        for number, timer in enumerate(node.timers):
            self.lengths[timer] = self._in_slot(node, "duration", "f8", number, nan)
        for number, sampler in enumerate(node.holds):
            self.since[sampler] = self._in_slot(node, "held since", "f8", number, nan)
            if sampler.timer:
                self.lengths[sampler.timer] = self._in_slot(node, "to hold", "f8", number, nan)

    def _place_the_rest(self, chart: Chart) -> None:
        for sampler in chart.samplers.values():
            if sampler not in self.since:
                self.since[sampler] = self._table.time_column("latched since")
        for timer in filter(None, (rule.cooldown for rule in rules_of(chart))):
            self.fired[timer] = self._table.time_column("fired")
            if not isinstance(timer.length, float):
                self.lengths[timer] = self._table.time_column("cooldown")

    def _place_data(self, node: Node, targets: list[Target]) -> None:
        blueprint = self.blueprints[node]
        assert blueprint.cls
        makers: dict[Target | None, Callable[[], Any] | None] = {None: blueprint.make}
        makers.update((target, target.make) for target in targets)
        try:
            samples = {
                target: make() if make is blueprint.cls else _with_arrays_locked(make())
                for target, make in makers.items()
                if make
            }
            record = _record_for(blueprint.cls, list(samples.values()))
        except Exception as error:
            reason = (
                error
                if isinstance(error, DefinitionError)
                else f"its constructor raised {error!r}."
            )
            self.problems.append(f"{node.full_path}: {reason}")
            return
        taken: Counter[str] = Counter()
        columns = []
        for dtype in record.dtypes:
            columns.append(self._in_slot(node, "state data", dtype, taken[dtype]))
            taken[dtype] += 1
        starts = {target: _parts_of(record, sample) for target, sample in samples.items()}
        self.data[node] = StateData(record, tuple(columns), starts)


def _with_arrays_locked(configured: object) -> object:
    """Copy a configured state with its arrays read-only, since all agents will share them."""
    copies: dict[int, object] = {}
    configured = deepcopy(configured, copies)
    for each in copies.values():
        if isinstance(each, np.ndarray):
            each.flags.writeable = False
    return configured


def _parts_of(record: Struct, sample: object) -> list[Any]:
    fields = zip(record.names, record.kinds, strict=True)
    return [x for name, kind in fields for x in encode(kind, getattr(sample, name, ABSENT)) or ()]


def _record_for(cls: type, samples: list[Any]) -> Struct:
    layout = layout_of(cls)
    held = [name for sample in samples for name in layout.attributes(sample)]
    # For a plain class the layout also lists what `__init__` assigns to other objects.
    declared = [
        x
        for x in layout.fields
        if layout.is_record or not samples or x in held or annotation_or_any(cls, x) is not Any
    ]
    names = tuple(dict.fromkeys([*declared, *held]))
    return Struct(cls, names, tuple(_kind_of_field(cls, name, samples) for name in names))


def _kind_of_field(cls: type, name: str, samples: list[Any]) -> ValueKind:
    annotation = annotation_or_any(cls, name)
    values = [getattr(sample, name, ABSENT) for sample in samples]
    present = [value for value in values if value is not ABSENT]
    if annotation is Any and present:
        annotation = float if {type(x) for x in present} == {int, float} else type(present[0])
    kind = kind_for(annotation)
    if kind is None and present and len(values) <= MAX_OPTIONS:
        return one_of(map(Const, values))  # a hook can read it, and choose among these
    if kind is None:
        raise DefinitionError(
            f"{name} is {type_name(annotation)}, which a column cannot hold. Make it {STORABLE}."
        )
    for value in present:
        if encode(kind, value) is None:
            raise DefinitionError(f"{name} is {value!r}, and is declared to be {kind}. Change one.")
    return one_of([*options_of(kind), UNSET]) if len(present) < len(values) else kind
