"""The frames that a recorder keeps, and the limits on how many.

A frame is one tick, with all that happens before the next. If very much happens without a tick, it
goes on in further frames. A restore or a reload has a frame of its own, so that no frame mixes what
was before with what came after. Frames are numbered from the start of the recording, so their
numbers rise even when a restore sets the ticks back.
"""

import marshal
from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

from attrs import Factory, define

from aikit.debug.record.shelves import ObjectShelf, Shelved

# A list of atoms and tuples, or the same packed. Packed, it is small, and the garbage collector
# has nothing in it to visit, which would stall the game.
Log: TypeAlias = list[Any] | bytes
# Why a frame began: with a tick, as more of the one before, or with a restore or a reload.
Opening: TypeAlias = Literal["tick", "more", "restore", "reload"]

# Later versions look for repeated objects, which takes longer than all the rest.
_MARSHAL_VERSION = 2
# About how many bytes these take, with their places in lists and dicts.
_FRAME_BYTES, _LOG_BYTES, _ITEM_BYTES, _SHELVED_BYTES = 750, 80, 9, 70
_WORTH_SHELVING = 32  # records and notes in one frame
# A shelf keeps the objects of all its frames until the last has gone, so it serves only this many.
_SHELF_FRAMES = 64


@define(eq=False)
class RecordedFrame:
    """The logs of the newest frame are the very lists that the game is adding to."""

    number: int
    tick: int
    time: float
    opening: Opening
    traces: dict[int, Any]  # a Log for each group of agents
    # The entries on the boards: a Log for each group of writers, and one for the rest.
    writes: dict[int, Any] = Factory(dict)
    # These two are lists, or once packed perhaps `Shelved`.
    records: Any = Factory(list)  # the objects that the traces refer to by index
    notes: Any = Factory(list)  # flat: an TrackOutline, what is notable, the configuration before
    tasks: dict[int, Any] = Factory(dict)  # for each group, how they stood as it ended
    all_read: bool = True  # whether every object on the boards had just been read when it began
    points: bytes = b""  # doubles: x and y for each track's number, or NaN
    markers: Log = b""
    problems: tuple[str, ...] = ()  # what the map's functions raised
    refusals: tuple[str, ...] = ()  # why each machine file that is broken was not reloaded
    size: int = _FRAME_BYTES

    @property
    def is_break(self) -> bool:
        """Whether it is a restore's or a reload's."""
        return self.opening in ("restore", "reload")

    def pack(self, shelf: ObjectShelf) -> None:
        """Take the logs out of the lists, which go on to serve the next frame."""
        lists = self.traces
        self.traces = {group: packed(entries) for group, entries in lists.items() if entries}
        for group in self.traces:
            lists[group].clear()
        if self.writes:
            self.writes = {group: packed(entries) for group, entries in self.writes.items()}
        if len(self.records) + len(self.notes) >= _WORTH_SHELVING:
            count = len(shelf)
            self.records, self.notes = Shelved(self.records, shelf), Shelved(self.notes, shelf)
            self.size += _SHELVED_BYTES * (len(shelf) - count)
        items = len(self.records) + 2 * len(self.notes)  # the outlines may hold the notes again
        logs = self.points, self.markers, *self.traces.values(), *self.writes.values()
        self.size += sum(map(len, logs)) + _LOG_BYTES * len(logs) + _ITEM_BYTES * items


def packed(log: Log) -> bytes:
    return marshal.dumps(log, _MARSHAL_VERSION) if log else b""


def unpacked(log: Log) -> list[Any]:
    entries: list[Any] = marshal.loads(log) if log and isinstance(log, bytes) else list(log)
    return entries


class Window:
    """The last `ticks` ticks, or as many of those as fit in `max_bytes`."""

    def __init__(self, frame: RecordedFrame, ticks: int, max_bytes: float) -> None:
        self.newest, self.first = frame, frame.number
        self._max_ticks, self._max_bytes = ticks, max_bytes
        self._frames = {frame.number: frame}
        self._ticks, self._bytes = 1, 0
        self._shelf: ObjectShelf = {}
        self._shelf_since = frame.number
        self._tick_began = frame.number

    @property
    def span(self) -> range:
        return range(self.first, self.newest.number + 1)

    def __getitem__(self, number: int) -> RecordedFrame:
        return self._frames[number]

    def __iter__(self) -> Iterator[RecordedFrame]:
        return iter(self._frames.values())

    def frames_of(self, tick: int | None) -> list[RecordedFrame]:
        """The frames of a tick, up to any restore or reload; none if it is not in the window.

        Of a tick that was played twice, the later time counts. With no tick, they are those of the
        last, or of a restore that has come since.
        """
        latest_first = list(reversed(self._frames.values()))
        if tick is None:
            starts = (f for f in latest_first if f.opening in ("tick", "restore"))
            start: RecordedFrame | None = next(starts, latest_first[-1])
        else:
            own = [frame for frame in latest_first if frame.tick == tick]
            start = next((f for f in own if f.opening == "tick"), own[-1] if own else None)
        found = [start] if start else []
        while found and (frame := self._frames.get(found[-1].number + 1)):
            if frame.opening != "more":
                break
            found.append(frame)
        return found

    def add(self, frame: RecordedFrame) -> list[RecordedFrame]:
        """Pack the newest frame and begin another. Returns those that this pushes out."""
        self.newest.pack(self._shelf)
        self._bytes += self.newest.size
        self.newest = self._frames[frame.number] = frame
        if frame.opening == "tick":
            self._ticks, self._tick_began = self._ticks + 1, frame.number
        # Where the ticks have stopped, frames count in their place.
        is_overlong = frame.number - self._tick_began >= self._max_ticks
        keep_from = frame.number + 1 - self._max_ticks if is_overlong else 0
        dropped = []
        while (
            self._ticks > self._max_ticks or self._bytes > self._max_bytes or self.first < keep_from
        ):
            dropped.append(self._drop_oldest())
        if self._shelf_since < self.first or frame.number - self._shelf_since >= _SHELF_FRAMES:
            self._shelf, self._shelf_since = {}, frame.number
        return dropped

    def _drop_oldest(self) -> RecordedFrame:
        frame = self._frames.pop(self.first)
        self.first += 1
        self._bytes -= frame.size
        self._ticks -= self._frames[self.first].opening == "tick"
        return frame
