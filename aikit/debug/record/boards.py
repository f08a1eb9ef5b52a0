"""Following blackboards: every write, with the agent and the board that made it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from math import isclose
from typing import Any

from attrs import Factory, define, evolve

from aikit.blackboard import Blackboard, Write
from aikit.blackboard.inspection import entries, is_closed, path_of, tap, time_of
from aikit.common.scopes import lineage, parent_of, root_of, subtree
from aikit.conditions.readings import kept, recalled
from aikit.conditions.showing import show
from aikit.live import ABSENT


@define(eq=False)
class RecordedBoard:
    """A board as a recording knows it, which outlasts the board's closing."""

    path: str
    parent: RecordedBoard | None
    latest: dict[str, Written] = Factory(dict)  # by key, while it has a value


@define(eq=False)
class Written:
    frame: int
    time: float
    place: RecordedBoard
    key: str
    value: object  # a plain value, Shown, or ABSENT
    agent: str | None = None
    through: RecordedBoard | None = None  # None for an expiry, and for a value that was found there
    found: bool = False  # whether it was read off the board, with no write seen

    @property
    def writer(self) -> str:
        if self.agent is not None:
            return self.agent
        return f"the game, through {self.through.path}" if self.through else ""

    def __str__(self) -> str:
        subject, by = f"{self.key} on {self.place.path}", f" by {self.writer}" * bool(self.writer)
        if self.value is not ABSENT:
            return f"{subject} = {show(self.value)}{by and ','}{by}"
        return f"{subject} {'deleted' if by else 'gone' if self.found else 'expired'}{by}"


class BoardLog:
    """`earlier` holds what was on the boards before the oldest of the writes that are kept."""

    def __init__(
        self, writes: list[Written], stamp: Callable[[], tuple[int, float, str | None]]
    ) -> None:
        self.writes, self._stamp = writes, stamp
        self.earlier: dict[tuple[RecordedBoard, str], Written] = {}
        # A restore, a board's closing and a change in place all pass the taps by.
        self.is_stale = False
        self._places: dict[Blackboard, RecordedBoard] = {}
        self._untaps: dict[Blackboard, Callable[[], None]] = {}

    def follow(self, board: Blackboard) -> RecordedBoard:
        """Follow the whole tree of `board`."""
        root = root_of(board)
        if root not in self._untaps and not is_closed(root):
            self._untaps[root] = tap(root, self._hear, moved=self._moved)
            self._read(root)
        return self._place(board)

    def catch_up(self) -> None:
        self.is_stale = False
        frame, time, _ = self._stamp()
        for board in [board for board in self._places if is_closed(board)]:
            place = self._places.pop(board)
            for key in list(place.latest):
                self._add(Written(frame, time, place, key, ABSENT, found=True))
            if board in self._untaps:
                self._untaps.pop(board)()
        for root in self._untaps:
            self._read(root)

    def forget(self, writes: Iterable[Written]) -> None:
        for each in writes:
            if each.value is ABSENT:
                self.earlier.pop((each.place, each.key), None)
            else:
                self.earlier[each.place, each.key] = each

    def close(self) -> None:
        for untap in self._untaps.values():
            untap()
        self._untaps, self._places = {}, {}

    def _hear(self, home: Blackboard, write: Write[Any]) -> None:
        frame, time, agent = self._stamp()
        agent, through = (
            (agent, self._place(write.writer)) if write.writer is not None else (None, None)
        )
        place, value = self._place(home), _kept(write.new)
        self._add(Written(frame, time, place, write.key.name, value, agent, through))

    def _moved(self, board: Blackboard) -> None:
        """A board stays the same one when it moves, so its past is shown under its new path."""
        for each in subtree(board):
            if (place := self._places.get(each)) and (parent := parent_of(each)):
                place.path, place.parent = path_of(each), self._place(parent)

    def _read(self, root: Blackboard) -> None:
        """Note each value or age that is not what the writes so far have left."""
        frame, time, _ = self._stamp()
        for board in subtree(root):
            for entry in entries(board):
                place, value = self._place(board), _kept(entry.value)
                known = place.latest.get(entry.key.name)
                since = time if entry.written is None else time - (time_of(board) - entry.written)
                if repr(value) != repr(known.value if known else ABSENT):
                    self._add(Written(frame, since, place, entry.key.name, value, found=True))
                elif known and not isclose(known.time, since, abs_tol=1e-6):
                    self._add(evolve(known, frame=frame, time=since, found=True))

    def _add(self, written: Written) -> None:
        self.writes.append(written)
        if written.value is ABSENT:
            written.place.latest.pop(written.key, None)
        else:
            written.place.latest[written.key] = written

    def _place(self, board: Blackboard) -> RecordedBoard:
        if board not in self._places:
            parent = None
            for each in reversed([*lineage(board)]):
                if each not in self._places:
                    self._places[each] = RecordedBoard(path_of(each), parent)
                parent = self._places[each]
        return self._places[board]


def _kept(value: object) -> object:
    return value if value is ABSENT else recalled(kept(value))
