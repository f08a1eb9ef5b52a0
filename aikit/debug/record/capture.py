"""Capturing traces as cheaply as can be. They are decoded only when somebody asks.

A frame is one tick, and all that comes before the next. Frames are numbered from the start of the
recording, so their numbers rise even when a restore sets the ticks back.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from attrs import Factory, define

from aikit.blackboard.inspection import boards_of
from aikit.chart.nodes import Move
from aikit.conditions.readings import described
from aikit.conditions.showing import show
from aikit.debug.explain.frames import OUTCOMES, Mark
from aikit.debug.record.boards import BoardLog, RecordedBoard, Written
from aikit.debug.record.maps import Point, checked_point
from aikit.engine.tooling import (
    Brain,
    Core,
    Desk,
    Notebook,
    Noted,
    Offered,
    Record,
    Subscriber,
    configuration_of,
    is_in_step,
    subscribe,
    subscribers_of,
    time_of,
    unsubscribe,
)
from aikit.errors import UsageError
from aikit.world import World
from aikit.world_state import follow, followers_of, unfollow

# The window moves on a chunk at a time, so that a tick has no trimming to do.
_CHUNK_FRAMES = 128


@define
class Chunk:
    """Some frames in a row. Each of its traces begins with a mark, so it can be read alone."""

    first: int
    ticks: list[int] = Factory(list)
    times: list[float] = Factory(list)
    traces: dict[str, list[Any]] = Factory(dict)  # by the agent's name
    places: dict[str, list[RecordedBoard]] = Factory(dict)  # the boards that each agent is bound to
    writes: list[Written] = Factory(list)
    # By name, flat: frame, x, y, frame, x, y...
    positions: dict[str, list[float]] = Factory(dict)
    markers: dict[str, list[float]] = Factory(dict)
    problems: dict[str, int] = Factory(dict)  # with the map, each at its first frame


class Track(Subscriber):
    """Follows one brain. `entries` is its trace in the newest chunk."""

    __slots__ = ("brain", "capture", "entries")
    detailed = True

    def __init__(self, capture: Capture, brain: Brain[Any], entries: list[Any]) -> None:
        self.capture, self.brain, self.entries = capture, brain, entries

    @property
    def is_busy(self) -> bool:
        return is_in_step(self.brain)

    def ticked(self, brain: Core) -> None:
        capture = self.capture
        capture.current = self
        self.entries += configuration_of(brain), capture.frame

    def notebook(self) -> Notebook:
        return Notebook(self.entries, desk=Desk(before_tick=self.ticked))

    def told(self, brain: Core, record: Record) -> None:
        if isinstance(record, OUTCOMES):
            self.entries.append(record)
        elif isinstance(record, Offered):
            self._take_over()
            self.mark("event", record.listeners)
            self.entries.append(show(record.event))
        elif isinstance(record, Noted):
            if record.kind == "installed":
                self.capture.boards.is_stale = True
            elif record.kind != "stopped":
                self._take_over()
            self.mark(record.kind)

    def mark(self, kind: str, listeners: frozenset[Move] | None = None) -> None:
        self.entries += Mark(kind, configuration_of(self.brain), listeners), self.capture.frame

    def load(self, chunk: Chunk, kind: str) -> None:
        name = self.brain.name
        chunk.traces[name] = self.entries
        chunk.places[name] = [
            self.capture.boards.follow(each) for each in boards_of(self.brain.ctx)
        ]
        self.mark(kind)

    def release(self) -> None:
        unsubscribe(self.brain, self)

    def _take_over(self) -> None:
        """One brain's hook may call another brain, which is the writer until it returns."""
        capture = self.capture
        waiting = (*capture.callers, capture.current)
        capture.callers = [each for each in waiting if each and each is not self and each.is_busy]
        capture.current = self


class _LoneTrack(Track):
    """With no world, each tick of the brain is a frame."""

    __slots__ = ()

    def ticked(self, brain: Core) -> None:
        capture = self.capture
        capture.begin_frame(capture.frame + 1, time_of(brain))
        if capture.boards.is_stale:
            capture.boards.catch_up()
        super().ticked(brain)


class Capture:
    """Follows a world or a brain, and keeps at least its last `window` frames."""

    def __init__(
        self,
        subject: World | Brain[Any],
        window: int,
        position: Callable[[Any], Point | None] | None,
        markers: Callable[[], Mapping[str, Point | None]] | None,
    ) -> None:
        self.world = subject if isinstance(subject, World) else None
        brains = list(subject) if isinstance(subject, World) else [subject]
        _check_free(self.world, brains)
        self._subject, self._window = subject, window
        self._position, self._markers = position, markers
        self._has_map = position is not None or markers is not None
        self._tracks: dict[str, Track] = {}
        self.frame = 0
        self.current: Track | None = None
        self.callers: list[Track] = []
        self._chunk = Chunk(0, [self.world.ticks if self.world else 0], [self._now()])
        self._chunk_ends = min(window, _CHUNK_FRAMES)
        self.chunks = deque([self._chunk])
        self.boards = BoardLog(self._chunk.writes, self._stamp)
        # A mistake in the map's functions raises here, before anything is attached.
        for brain in brains:
            self._locate(brain)
        self._locate_markers()

        if self.world:
            self.boards.follow(self.world.board)
            follow(self.world, self)
        for brain in brains:
            self._attach(brain, "idle")

    @property
    def frames(self) -> range:
        """Those in the window."""
        return range(max(0, self.frame + 1 - self._window), self.frame + 1)

    def clock(self) -> Iterator[tuple[int, int, float]]:
        """Each frame in the window, with its tick and its time."""
        first = self.frames.start
        for chunk in self.chunks:
            for frame, (tick, time) in enumerate(
                zip(chunk.ticks, chunk.times, strict=True), chunk.first
            ):
                if frame >= first:
                    yield frame, tick, time

    def close(self) -> None:
        if self.world:
            unfollow(self.world, self)
        for track in self._tracks.values():
            track.release()
        self._tracks, self.current, self.callers = {}, None, []
        self.boards.close()

    def spawned(self, brain: Brain[Any]) -> None:
        if not _is_recorded(brain):
            self._attach(brain, "spawned")

    def tick_begins(self, dt: float) -> None:
        assert self.world
        if self.world.ticks != self._chunk.ticks[-1] + 1:
            self.boards.is_stale = True
        self.begin_frame(self.world.ticks, self.world.time)

    def tick_ends(self) -> None:
        if self.boards.is_stale:
            self.boards.catch_up()

    def begin_frame(self, tick: int, time: float) -> None:
        frame = self.frame = self.frame + 1
        if frame == self._chunk_ends:
            self._begin_chunk()
        chunk = self._chunk
        chunk.ticks.append(tick)
        chunk.times.append(time)
        if self._has_map:
            self._draw_map()

    def _attach(self, brain: Brain[Any], kind: str) -> None:
        if brain.name in self._tracks:
            self._tracks[brain.name].release()
        entries = self._chunk.traces.get(brain.name, [])
        track = self._tracks[brain.name] = (Track if self.world else _LoneTrack)(
            self, brain, entries
        )
        self.current = self.current or track
        subscribe(brain, track)
        track.load(self._chunk, kind)

    def _begin_chunk(self) -> None:
        old, chunk = self._chunk, Chunk(self.frame)
        self._chunk = chunk
        self._chunk_ends += min(self._window, _CHUNK_FRAMES)
        self.chunks.append(chunk)
        while len(self.chunks) > 1 and self.chunks[1].first <= self.frames.start:
            self.boards.forget(self.chunks.popleft().writes)
        self.boards.writes, self.boards.is_stale = chunk.writes, True
        for name, track in list(self._tracks.items()):
            if self.world is None or track.brain in self.world:
                # The engine holds on to the track's list, so the old chunk gets a copy.
                old.traces[name] = track.entries.copy()
                track.entries.clear()
                track.load(chunk, "idle")
            else:
                self._tracks.pop(name).release()

    def _now(self) -> float:
        return self._subject.time if isinstance(self._subject, World) else time_of(self._subject)

    def _stamp(self) -> tuple[int, float, str | None]:
        """The frame, the time, and the agent whose step is under way."""
        acting = (each for each in (self.current, *reversed(self.callers)) if each and each.is_busy)
        track = next(acting, None)
        return self.frame, self._now(), track.brain.name if track else None

    def _draw_map(self) -> None:
        """A recorder never breaks the game, so what these functions raise is only noted."""
        for track in self._tracks.values() if self._position else ():
            try:
                self._locate(track.brain)
            except Exception as error:
                self._chunk.problems.setdefault(f"position: {described(error)}", self.frame)
        try:
            self._locate_markers()
        except Exception as error:
            self._chunk.problems.setdefault(f"markers: {described(error)}", self.frame)

    def _locate(self, brain: Brain[Any]) -> None:
        if self._position is not None and brain.running:
            self._put(self._chunk.positions, brain.name, self._position(brain.ctx))

    def _locate_markers(self) -> None:
        for name, point in self._markers().items() if self._markers else ():
            self._put(self._chunk.markers, str(name), point)

    def _put(self, paths: dict[str, list[float]], name: str, point: Point | None) -> None:
        if point is not None:
            x, y = checked_point(point, name)
            paths.setdefault(name, []).extend((self.frame, x, y))


def _is_recorded(brain: Brain[Any]) -> bool:
    return any(isinstance(each, Track) for each in subscribers_of(brain))


def _check_free(world: World | None, brains: list[Brain[Any]]) -> None:
    if world and any(isinstance(each, Capture) for each in followers_of(world)):
        raise UsageError("the world has a Recorder already. Use that one, or close it first.")
    for brain in brains:
        if _is_recorded(brain):
            raise UsageError(
                f"brain {brain.name!r} has a Recorder already. Use that one, or close it first."
            )
        if is_in_step(brain):
            raise UsageError(
                f"a Recorder cannot start inside a hook of brain {brain.name!r}. "
                "Start it between ticks."
            )
