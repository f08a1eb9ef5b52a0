"""Making a population from `CrowdContents`, which may be damaged, or from an edited machine.

Compiled code trusts its columns, so every number that it would use as an index is checked here.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from aikit.blackboard.inspection import Contents as BoardContents
from aikit.blackboard.inspection import install as install_board
from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node
from aikit.common.streams import stream_for_number
from aikit.crowd.copies.contents import (
    Cells,
    CrowdContents,
    NodeContents,
    among,
    column_on,
    named_columns,
    places_of,
    timers_of,
    written_column,
)
from aikit.crowd.population import Population
from aikit.crowd.spawning import default_parts
from aikit.crowd.storage.store import Array
from aikit.crowd.storage.table import MAX_SQUADS, Column
from aikit.engine.tooling import Active, Fitter, Policy, Snapshot, unstarted
from aikit.errors import DefinitionError, did_you_mean, list_problems


class MisfitError(DefinitionError):
    """CrowdContents do not fit a crowd."""


def installed(like: Population, contents: CrowdContents) -> Population:
    """Make a population from `contents`, with the program of `like`. Raises `MisfitError`."""
    return _Installer(like, contents).population()


class _RefusingMisfits(Policy):
    def __init__(self, problems: dict[str, None]) -> None:
        self._problems = problems

    def misfit(self, problem: str) -> None:
        self._problems[problem] = None


class _Installer:
    def __init__(self, like: Population, contents: CrowdContents) -> None:
        self._program, self._placement, self._saved = like.program, like.program.placement, contents
        self._new = Population(like.program, like.addresses, contents.seed, contents.shuffle)
        self._count = len(contents.ids)
        self._problems: dict[str, None] = {}
        # For a path and whether it is awake, the indices of the saved configurations that have it
        # so.
        self._saved_with: dict[tuple[str, bool], list[int]] = {}
        for at, entries in enumerate(contents.configurations):
            for path, _, awake in entries:
                self._saved_with.setdefault((path, awake), []).append(at)

    def population(self) -> Population:
        saved, new = self._saved, self._new
        self._check_agents()
        wholes = [self._fitted(entries) for entries in saved.configurations]
        self._raise_problems()
        new.time, new.ticks, new.next_id = saved.time, saved.ticks, saved.next_id
        install_board(new.board, BoardContents(saved.board_time, saved.board_carry, []))
        new.store.set("board_time", saved.board_time)
        new.store.append(self._count, self._columns(wholes))
        starts = np.flatnonzero(np.diff(saved.times, prepend=-1.0))
        new.set_cohorts(starts, saved.times[starts].astype(float))
        self._install_squads()
        for node, places in places_of(wholes).items():
            self._install_node(node, places)
        self._raise_problems()
        return new

    def _raise_problems(self) -> None:
        if self._problems:
            subject = (
                f"the crowd of {self._saved.machine!r}, on machine {self._program.machine.name!r},"
            )
            raise MisfitError(list_problems(subject, list(self._problems)[:20]))

    def _require(self, holds: Any, what: str) -> None:
        if not np.all(holds):
            raise MisfitError(f"{what}. It is damaged.")

    def _checked(self, values: Array, count: int, kinds: str, what: str) -> Array:
        self._require(len(values) == count, f"{what} has {len(values)} items, and not {count}")
        self._require(values.dtype.kind in kinds, f"{what} is an array of {values.dtype}")
        return values

    def _check_agents(self) -> None:
        saved, count = self._saved, self._count
        self._require(0 <= saved.next_id < 2**62, "its next id is out of range")
        ids = self._checked(saved.ids, count, "i", "the array of ids")
        self._require(
            np.diff(ids, prepend=-1, append=saved.next_id) > 0, "the ids are out of order"
        )
        times = self._checked(saved.times, count, "f", "the array of times")
        self._require(np.isfinite(times) & (times >= 0), "an agent's time is not a time")
        self._require(min(saved.time, saved.ticks, saved.board_time) >= 0, "its time is negative")
        index = self._checked(saved.configuration, count, "u", "the array of configurations")
        self._require(index < len(saved.configurations), "an agent has no configuration")

    def _fitted(self, entries: Sequence[tuple[str, str, bool]]) -> Configuration:
        self._require(len(entries), "an agent is in no state")
        program = self._program
        snapshot = Snapshot(
            0.0, [Active(path, kind, awake, None, 0.0) for path, kind, awake in entries]
        )
        brain = unstarted(program.machine, None, "")
        root: Any = (
            Fitter(brain, snapshot, program.chart, _RefusingMisfits(self._problems), Counter())
            .fit()
            .root
        )

        def configuration(placed: Any) -> Configuration:
            return Configuration(placed.node, tuple(map(configuration, placed.members)))

        return configuration(root) if root else Configuration(program.chart.root)

    def _columns(self, wholes: list[Configuration]) -> dict[Column, Any]:
        saved, placement, context = self._saved, self._placement, self._program.context
        own = [
            each for each in named_columns(context.record, context.columns) if not each[1].per_squad
        ]
        values = self._parts(own, saved.fields, self._count, default_parts(context), "field")
        values[placement.ids] = saved.ids
        if placement.stream and saved.streams is not None:
            values[placement.stream] = self._checked(
                saved.streams, self._count, "u", "the array of streams"
            )
        elif placement.stream:
            values[placement.stream] = stream_for_number(saved.seed, saved.ids.astype(np.uint64))
        nodes = self._program.chart.nodes
        indices = [nodes[x].index if x in nodes else 0 for x in saved.previous.labels or ()]
        values[placement.previous] = self._translated(
            saved.previous, indices, self._count, "previous"
        )
        known = self._new.scripts.configurations
        tables: dict[Column, Array] = {}
        for at, whole in enumerate(wholes):
            for lane in known.cut(whole).values():
                for column, value in known.cells(lane):
                    if column not in tables:
                        tables[column] = np.zeros(len(wholes), column.dtype)
                    tables[column][at] = value
        return values | {column: table[saved.configuration] for column, table in tables.items()}

    def _translated(self, cells: Cells, numbers: list[int], count: int, what: str) -> Array:
        tags = self._checked(cells.values, count, "u", what)
        self._require(tags < len(numbers), f"{what} has a number with no label")
        found: Array = np.array(numbers, np.int64)[tags]
        return found

    def _parts(
        self,
        wanted: Sequence[tuple[str, Column, list[str] | None]],
        saved: Mapping[str, Cells],
        count: int,
        defaults: Mapping[Column, Any],
        what: str,
    ) -> dict[Column, Any]:
        """Match saved values to the `wanted` columns. A field that is new takes its default."""
        names = [name for name, _, _ in wanted]
        for name in saved:
            if name not in names:
                fix = did_you_mean(name.rstrip("?"), (each.rstrip("?") for each in names))
                self._problems[
                    f"{what} {name.rstrip('?')!r} is gone, or has another type.{fix} Map it with "
                    "renamed={...}, to a name or to None."
                ] = None
        values: dict[Column, Any] = {}
        for name, column, labels in wanted:
            place = f"{what} {name.rstrip('?')!r}"
            if name in saved:
                values[column] = self._converted(saved[name], column, labels, count, place)
            elif any(_is_within(each, name.rstrip("?")) for each in saved):
                self._problems[
                    f"{place} has another type now. Map it to None with renamed={{...}}."
                ] = None
            elif column in defaults:
                values[column] = defaults[column]
            elif count:
                self._problems[f"{place} is not in the save. Give it a plain default."] = None
        return values

    def _converted(
        self, cells: Cells, column: Column, labels: list[str] | None, count: int, place: str
    ) -> Any:
        if labels is None:
            self._checked(cells.values, count, "biuf", place)
            if np.can_cast(cells.values.dtype, column.dtype):
                return cells.values
            self._problems[
                f"{place} was saved as {cells.values.dtype}. Give it back that type."
            ] = None
            return 0
        old = cells.labels or []
        numbers = [
            at if old == labels else labels.index(x) if x in labels else -1
            for at, x in enumerate(old)
        ]
        tags = self._translated(cells, numbers, count, place)
        for lost in np.unique(cells.values[tags < 0]):
            self._problems[f"{place} cannot hold {old[lost]} now. Map it with renamed={{...}}."] = (
                None
            )
        return np.maximum(tags, 0)

    def _install_squads(self) -> None:
        saved, program, store = self._saved, self._program, self._new.store
        squads = max((len(each) for each in saved.written.values()), default=1)
        if program.table.squad and saved.squad is not None:
            members = self._checked(saved.squad, self._count, "u", "the array of squads")
            self._require(
                squads <= MAX_SQUADS and np.all(members < squads), "an agent has no squad"
            )
            store[program.table.squad][:] = members
        store.have_squads(squads if program.table.squad else 0)
        context = program.context
        shared = [
            each for each in named_columns(context.record, context.columns) if each[1].per_squad
        ]
        defaults = {column: column.fill for _, column, _ in shared}
        for column, values in self._parts(
            shared, saved.squad_fields, squads, defaults, "key"
        ).items():
            store[column][:] = values
        for name in context.keys.keys() & saved.written.keys():
            written = self._checked(saved.written[name], squads, "f", f"when {name!r} was written")
            self._require(~(written > saved.board_time), f"{name!r} was written in the future")
            store[written_column(program, name)][:] = written

    def _install_node(self, node: Node, places: dict[Any, list[int]]) -> None:
        saved, placement = self._saved, self._placement
        was_awake = among(saved.configuration, self._saved_with.get((node.path, True), ()))
        was_active = was_awake | among(
            saved.configuration, self._saved_with.get((node.path, False), ())
        )
        count, place = int(np.count_nonzero(was_active)), f"state {node.full_path!r}"
        self._require(node.path in saved.nodes or not count, f"{place} has no arrays")
        old = saved.nodes.get(node.path, NodeContents(np.zeros(0)))

        data = placement.data.get(node)
        start = dict(zip(data.columns, data.starts.get(None, ()), strict=False)) if data else {}
        named = list(named_columns(data.record, data.columns)) if data else []
        values = self._parts(named, old.data, count, start, f"{place}: field") if count else {}
        for field, columns in timers_of(placement, node).items():
            for key in columns.keys() & getattr(old, field).keys():
                times = self._checked(getattr(old, field)[key], count, "f", f"the timer {key!r}")
                is_wrong = times < 0 if field == "durations" else times > saved.times[was_active]
                self._require(~is_wrong & ~np.isinf(times), f"the timer {key!r} is out of range")
                values[columns[key]] = times
            start.update((column, column.fill) for column in columns.values())
        if node.parent:
            clock = self._checked(old.clock, count, "f", f"the clock of {place}")
            self._require(
                np.isfinite(clock) & (clock <= saved.times[was_active]),
                f"the clock of {place} is out of range",
            )
            values[placement.clocks[node]] = clock

        for shelf, indices in places.items():
            here = among(saved.configuration, indices)
            carried = here[was_active]
            for column in {
                **start,
                **values,
                **({placement.clocks[node]: 0} if node.parent else {}),
            }:
                if target := column_on(self._new, shelf, node, column):
                    array = self._new.store[target]
                    array[here] = start.get(column, 0)
                    if column in values:
                        array[here & was_active] = np.broadcast_to(values[column], count)[carried]
            if node.parent and (
                target := column_on(self._new, shelf, node, placement.clocks[node])
            ):
                # A new state counts as suspended for no time. A clock holds a start time while its
                # state is awake, and an elapsed time while it is suspended.
                flips = here & (was_awake != (shelf is None))
                self._new.store[target][flips] = saved.times[flips] - self._new.store[target][flips]


def _is_within(name: str, field: str) -> bool:
    return name == field or name.startswith((f"{field}.", f"{field}?", f"{field}:"))
