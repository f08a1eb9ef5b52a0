"""The agents of a crowd, and the calls into compiled code that spawn, tick and stop them."""

import ctypes
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from aikit.blackboard import Blackboard
from aikit.blackboard.inspection import time_of
from aikit.common.clock import earliest
from aikit.common.streams import stream_for_number, stream_for_order
from aikit.crowd.changes.scripts import Scripts
from aikit.crowd.compiled import runtime
from aikit.crowd.compiled.native import EntryPoint
from aikit.crowd.storage.cells import decode
from aikit.crowd.storage.kinds import tuple_of
from aikit.crowd.storage.store import Array, ColumnStore
from aikit.crowd.storage.table import MAX_REPORTED, Column
from aikit.crowd.writing.program import CrowdProgram
from aikit.crowd.writing.writer import START, STOP
from aikit.errors import add_note

Failures = ExceptionGroup[Exception] | None


class Population:
    """A crowd's agents. Arguments are already checked; the methods raise what hooks raise."""

    def __init__(
        self, program: CrowdProgram, addresses: Mapping[str, int], seed: int, shuffle: bool
    ) -> None:
        self.program, self.addresses, self.seed, self.shuffle = program, addresses, seed, shuffle
        self.store = store = ColumnStore(program.table)
        self.scripts = Scripts(program, store)
        self.time, self.ticks, self.next_id = 0.0, 0, 0
        self.board = Blackboard()  # it holds nothing, and is the clock by which keys expire
        # The first row and the time of each cohort: the agents spawned between the same two ticks.
        self.starts: Array = np.zeros(0, np.int64)
        self.times: Array = np.zeros(0)
        self._log = np.zeros((MAX_REPORTED, runtime.LOG_WORDS), np.int64)
        self._entries = {name: EntryPoint(addresses[name]) for name in ("tick", "visit", "shuffle")}
        self._result, self._table = ctypes.byref(ctypes.c_int64()), store.get("words")
        self._planner = EntryPoint(partial(_supply, self.scripts))
        store.set("planner", ctypes.c_void_p.from_buffer(self._planner).value or 0)
        for name, word in program.table.functions.items():
            store.words[word] = addresses[name]
        store.point("failed", self._log)
        for name in ("stack", "changed", "chosen"):
            store.point(name, np.zeros(3 * len(program.placement.nodes), np.int64))

    @property
    def ids(self) -> Array:
        return self.store[self.program.placement.ids]

    def times_of(self, rows: Array) -> Array:
        times: Array = self.times[np.searchsorted(self.starts, rows, side="right") - 1]
        return times

    def spawn(self, count: int, values: dict[Column, Any]) -> Array:
        store, placement = self.store, self.program.placement
        first, ids = store.count, np.arange(self.next_id, self.next_id + count, dtype=np.int64)
        values[placement.ids] = ids
        if placement.stream:
            values[placement.stream] = stream_for_number(self.seed, ids.astype(np.uint64))
        store.append(count, values)
        self.next_id += count
        if count and (not len(self.times) or self.times[-1] != 0):
            self.set_cohorts(np.append(self.starts, first), np.append(self.times, 0.0))
        else:
            self.set_cohorts(self.starts, self.times)
        rows = np.arange(first, store.count)
        results, group = self._visit("attempt", START, rows, "spawning")
        if group:
            # As in a world, an agent that could not start is stopped, and is not there.
            with suppress(ExceptionGroup):
                self.despawn(rows[results < 0])
            raise group
        return ids

    def despawn(self, rows: Array) -> None:
        _, group = self._visit("attempt", STOP, rows, "despawning")
        kept = np.ones(self.store.count, bool)
        kept[rows] = False
        self.store.keep(kept)
        starts = self.starts - np.searchsorted(np.sort(rows), self.starts)
        has_agents = starts < np.append(starts[1:], self.store.count)
        self.set_cohorts(starts[has_agents], self.times[has_agents])
        if group:
            raise group

    def send(self, event: object, rows: Array) -> Array:
        """Send an event to these rows, and return the mask of those that took it."""
        if "hear" not in self.addresses:
            return np.zeros(len(rows), bool)
        for word, test in self.program.table.event_tests.values():
            self.store.words[word] = test(event)
        results, group = self._visit("hear", 0, rows, f"sending {event!r}")
        if group:
            raise group
        taken: Array = results == runtime.CHANGED
        return taken

    def tick(self, dt: float) -> None:
        self.ticks += 1
        self.time += dt
        self.times += dt
        self.store.set("dt", dt)
        if self.program.context.keys:
            self.advance_board(dt)
        if self.program.sampled:
            self.store.words[self.program.sampled] = -1
        if self.shuffle:
            _, group = self._visit("tick_agent", 0, self._shuffled_rows(), "")
        else:
            group = self._run("tick", 0, "")
        if group:
            raise group

    def set_cohorts(self, starts: Array, times: Array) -> None:
        self.starts, self.times = starts, times
        self.store.set("cohorts", len(starts))
        self.store.point("starts", np.append(starts, self.store.count))
        self.store.point("times", times)

    def advance_board(self, dt: float) -> None:
        self.board.advance(dt)
        context, now = self.program.context, time_of(self.board)
        self.store.set("board_time", now)
        for name, key in context.keys.items():
            if key.ttl is not None:
                columns = context.field(name, "").columns
                written = self.program.table.written[columns[0]]
                expired = np.flatnonzero(self.store[written] + earliest(key.ttl) <= now)
                for column in (*columns, written) if len(expired) else ():
                    self.store[column][expired] = column.fill

    def _shuffled_rows(self) -> Array:
        rows = np.zeros(self.store.count, np.int64)
        self.store.set("rows", rows.ctypes.data)
        self._run("shuffle", stream_for_order(self.seed, self.ticks), "")
        return rows

    def _visit(self, task: str, number: int, rows: Array, doing: str) -> tuple[Array, Failures]:
        store, results = self.store, np.zeros(len(rows), np.int8)
        rows, times = np.ascontiguousarray(rows, np.int64), self.times_of(rows)
        for name, array in (("rows", rows), ("row_times", times), ("results", results)):
            store.set(name, array.ctypes.data)
        store.set("visits", len(rows))
        store.set("task", self.addresses[task])
        return results, self._run("visit", number, doing)

    def _run(self, name: str, number: int, doing: str) -> Failures:
        self.store.set("failures", 0)
        self._entries[name](self._result, self._result, self._table, 0, number)
        self.scripts.raise_if_planning_failed()
        if not (total := self.store.get("failures")):
            return None
        errors = [self._exception(words) for words in self._log[:total]]
        more = f" for {total:,} agents, of which these are the first" if total > len(errors) else ""
        return ExceptionGroup(f"{doing or f'tick {self.ticks} of the crowd'} raised{more}", errors)

    def _exception(self, words: Array) -> Exception:
        cause = self.program.table.causes[-2 - words[1]]
        arguments = tuple_of(cause.kinds)
        details = words[2:], words[2:].view(np.float64)
        parts = [details[dtype == "f8"][at].item() for at, dtype in enumerate(arguments.dtypes)]
        error: object
        try:
            error = cause.make(*decode(arguments, parts))
        except Exception as raised:
            error = raised.with_traceback(None)
        if not isinstance(error, Exception):
            error = ArithmeticError(f"a result is out of range for {decode(arguments, parts)}")
        place = f" ({cause.place})" if cause.place else ""
        add_note(error, f"in agent {self.ids[words[0]]}, {cause.blame}{place}")
        return error


def _supply(
    scripts: Scripts, result: int, exception: int, table: int, row: int, record: int
) -> int:
    scripts.supply(record, row)
    return 0
