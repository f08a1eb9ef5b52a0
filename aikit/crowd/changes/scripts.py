"""The scripts of changes, and the hash table in which compiled code finds them.

Scripts are written on demand: when compiled code misses in the table, it calls `supply`.
"""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from aikit.crowd.changes.configurations import Configurations, Lanes
from aikit.crowd.changes.planning import (
    ChangeScript,
    PlannedMove,
    Planning,
    ScriptQuery,
    lanes_asked,
)
from aikit.crowd.compiled import runtime
from aikit.crowd.storage.store import ColumnStore
from aikit.crowd.writing.program import CrowdProgram
from aikit.crowd.writing.writer import START
from aikit.errors import warn

MAX_ENTRIES = 200_000


class Scripts:
    def __init__(self, program: CrowdProgram, store: ColumnStore) -> None:
        self.configurations = Configurations(program.placement)
        # Raised later, as `supply` cannot raise through compiled code.
        self._error: Exception | None = None
        self._program, self._store = program, store
        self._planning = Planning(program, store, self.configurations)
        self._has_warned = False
        self._clear()

    def supply(self, record: int, row: int) -> None:
        """Plan the question at `record` for the agent in `row`, and add the answer to the table."""
        question, known = self._questions[record]
        asked = lanes_asked(question, self._program.chart.root)
        lane = self._next_lane(asked, known)
        number = int(self._store[self._program.placement.configuration[lane]][row])
        try:
            lanes = {**known, lane: self.configurations[number]} if number else {}
            if number and self._next_lane(asked, lanes):
                found = self._add_question(question, lanes)
            else:
                found = self._add_answer(self._planning.answer(question, lanes, self._ask))
            self._make_room()
        except Exception as error:
            self._error, found = self._error or error, self._refusal
        self._insert(record << 32 | number, found)

    def keep_within_bounds(self) -> None:
        """Clear the table if it has grown too large. That costs time, and changes no result.

        Call this before a call has changed anything, since a filter may make the warning an error.
        """
        if self._entries <= MAX_ENTRIES:
            return
        self._start_again()
        if not self._has_warned:
            self._has_warned = True
            warn(
                f"{self._program.machine.name}: the crowd has made over {MAX_ENTRIES:,} different "
                "changes, and plans each new one in Python, which is slow. Let fewer states be "
                "pushed over each other."
            )

    def raise_if_planning_failed(self) -> None:
        error, self._error = self._error, None
        if error is not None:
            self._start_again()  # or the table would keep the refusal that stood in for the answer
            raise error

    def _start_again(self) -> None:
        """Forget all scripts, and every configuration that no agent is in."""
        for_lanes = [self._store[x] for x in self._program.placement.configuration.values()]
        used = np.unique(np.concatenate(for_lanes))
        numbers = np.array(self.configurations.renumber(used.tolist()), np.uint32)
        for column in for_lanes:
            column[:] = numbers[np.searchsorted(used, column)]
        self._clear()

    def _clear(self) -> None:
        self._words, self._used = np.zeros(1024, np.int64), START
        self._table, self._entries = np.zeros(2 * 64, np.int64), 0
        self._questions: dict[int, tuple[ScriptQuery, Lanes]] = {}
        self._visits: dict[ScriptQuery, int] = {}
        self._publish()
        first: Sequence[ScriptQuery] = ["start", "stop", *self._program.moves]
        for question in first:
            self._add_question(question, {})
        self._refusal = self._add_answer(PlannedMove(runtime.REFUSED))

    def _ask(self, question: ScriptQuery) -> int:
        if question not in self._visits:
            self._visits[question] = self._add_question(question, {})
        return self._visits[question]

    @staticmethod
    def _next_lane(asked: Sequence[object], known: Lanes) -> Any:
        """Return the first asked lane that is active but whose configuration is not yet known."""
        if len(known) in (0, len(asked)):
            return None if known else asked[0]
        active = {part.node for lane in known.values() for part, _ in lane.walk()}
        return next((lane for lane in asked if lane in active and lane not in known), None)

    def _add_question(self, question: ScriptQuery, known: Lanes) -> int:
        lane = self._next_lane(lanes_asked(question, self._program.chart.root), known)
        column = self._store.number_of(self._program.placement.configuration[lane])
        record = self._add([runtime.ASK, column])
        self._questions[record] = question, known
        return record

    def _add_answer(self, answer: PlannedMove) -> int:
        scope = answer.scope
        checks = [self._add(words_of(x)) if x else 0 for x in (answer.vetoes, answer.cooldown)]
        ends = (scope.index, scope.end) if scope else (0, 0)
        body = self._used + runtime.BODY + 1
        return self._add([answer.status, *ends, *checks, body, *words_of(answer.body)])

    def _add(self, words: list[int]) -> int:
        first, end = self._used, self._used + len(words)
        if end > len(self._words):
            self._words = np.append(self._words, np.zeros(end, np.int64))
            self._publish()
        self._words[first:end], self._used = words, end
        return first

    def _insert(self, key: int, record: int) -> None:
        table, last = self._table, len(self._table) // 2 - 1
        slot = (key * runtime.SPREAD % 2**64 >> 32) & last
        while table[2 * slot]:
            slot = slot + 1 & last
        table[2 * slot], table[2 * slot + 1] = key, record
        self._entries += 1

    def _make_room(self) -> None:
        """Keep the table under a quarter full, so that most keys are found at the first try."""
        if self._entries * 8 >= len(self._table):
            old, self._table = self._table, np.zeros(4 * len(self._table), np.int64)
            self._entries = 0
            for key, record in old.reshape(-1, 2)[old[::2] != 0].tolist():
                self._insert(key, record)
            self._publish()

    def _publish(self) -> None:
        self._store.point("scripts", self._words)
        self._store.point("scripts_at", self._words)
        self._store.point("entries", self._table)
        self._store.set("last_entry", len(self._table) // 2 - 1)


def words_of(script: ChangeScript) -> list[int]:
    """Encode a script as words. A STAMP or FLIP with under three columns is padded by repeats."""
    instructions: ChangeScript = []
    for operation, group in groupby([*script, (runtime.STOP,)], itemgetter(0)):
        run = list(group)
        if operation not in (runtime.STAMP, runtime.FLIP):
            instructions += run
            continue
        threes = ((run[at : at + 3] * 3)[:3] for at in range(0, len(run), 3))
        instructions += [
            (operation, *(x for instruction in three for x in instruction[1:])) for three in threes
        ]
    return [
        word
        for instruction in instructions
        for word in (*instruction, *[0] * (runtime.STRIDE - len(instruction)))
    ]
