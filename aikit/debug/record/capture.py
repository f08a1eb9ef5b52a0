"""Capturing traces as cheaply as can be. They are decoded only when somebody asks.

A frame is one tick, and all that comes before the next. Frames are numbered from the start of the
recording, so their numbers rise even when a restore sets the ticks back.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from typing import Any

from attrs import Factory, define

from aikit.blackboard.inspection import boards_of
from aikit.conditions.readings import described, shown
from aikit.debug.explain.frames import Mark
from aikit.debug.record.boards import BoardLog, RecordedBoard, Written
from aikit.debug.record.maps import Point, checked_point
from aikit.engine.brain import Brain
from aikit.engine.core import Core, is_in_step
from aikit.engine.events import event_key
from aikit.errors import UsageError
from aikit.world import World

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


class Track:
    """The tracer of one brain."""

    __slots__ = ("brain", "capture", "log")

    log: Callable[[object], None]

    def __init__(self, capture: Capture, brain: Brain[Any]) -> None:
        self.capture, self.brain = capture, brain

    @property
    def is_busy(self) -> bool:
        return is_in_step(self.brain)

    def tick(self, brain: Core, dt: float) -> None:
        capture, log = self.capture, self.log
        capture.current = self
        log(brain._config)
        log(capture.frame)

    def event(self, brain: Core, event: object) -> None:
        key = event_key(event) if isinstance(event, str | Enum) else None
        self._take_over()
        self.mark("event", (type(event), key))
        self.log(shown(event))

    def note(self, brain: Core, kind: str) -> None:
        if kind == "installed":
            self.capture.boards.is_stale = True
        elif kind != "stopped":
            self._take_over()
        self.mark(kind)

    def mark(self, kind: str, event: tuple[type, object] | None = None) -> None:
        self.log(Mark(kind, self.brain._config, event))
        self.log(self.capture.frame)

    def load(self, chunk: Chunk, kind: str) -> None:
        name = self.brain.name
        self.log = chunk.traces.setdefault(name, []).append
        chunk.places[name] = [
            self.capture.boards.follow(each) for each in boards_of(self.brain.ctx)
        ]
        self.mark(kind)

    def release(self) -> None:
        brain = self.brain
        if self.is_busy:
            brain._tracer = _Departure()
        else:
            _untrace(brain)

    def _take_over(self) -> None:
        """One brain's hook may call another brain, which is the writer until it returns."""
        capture = self.capture
        waiting = (*capture.callers, capture.current)
        capture.callers = [each for each in waiting if each and each is not self and each.is_busy]
        capture.current = self


class _LoneTrack(Track):
    """With no world, each tick of the brain is a frame."""

    __slots__ = ()

    def tick(self, brain: Core, dt: float) -> None:
        capture = self.capture
        capture.begin_frame(capture.frame + 1, brain._now)
        if capture.boards.is_stale:
            capture.boards.catch_up()
        log = self.log
        log(brain._config)
        log(capture.frame)


class _Departure:
    """Traced code needs a tracer until its step ends. This one leaves at the next tick."""

    def __init__(self) -> None:
        self.log: Callable[[object], None] = deque[object](maxlen=0).append

    def tick(self, brain: Core, dt: float) -> None:
        _untrace(brain)

    def event(self, brain: Core, event: object) -> None: ...
    def note(self, brain: Core, kind: str) -> None: ...


def _untrace(brain: Core) -> None:
    brain._tracer = None
    brain._config = brain._config.runtime.variant().adopt(brain._config)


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
            self.world._followers += (self,)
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
            self.world._followers = tuple(
                each for each in self.world._followers if each is not self
            )
        for track in self._tracks.values():
            track.release()
        self._tracks, self.current, self.callers = {}, None, []
        self.boards.close()

    def spawned(self, brain: Brain[Any]) -> None:
        if not isinstance(brain._tracer, Track):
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
        track = self._tracks[brain.name] = (Track if self.world else _LoneTrack)(self, brain)
        self.current = self.current or track
        brain._tracer = track
        brain._config = brain._config.runtime.variant(traced=True).adopt(brain._config)
        track.load(self._chunk, kind)

    def _begin_chunk(self) -> None:
        chunk = self._chunk = Chunk(self.frame)
        self._chunk_ends += min(self._window, _CHUNK_FRAMES)
        self.chunks.append(chunk)
        while len(self.chunks) > 1 and self.chunks[1].first <= self.frames.start:
            self.boards.forget(self.chunks.popleft().writes)
        self.boards.writes, self.boards.is_stale = chunk.writes, True
        for name, track in list(self._tracks.items()):
            if self.world is None or track.brain in self.world:
                track.load(chunk, "idle")
            else:
                self._tracks.pop(name).release()

    def _now(self) -> float:
        return self._subject.time if isinstance(self._subject, World) else self._subject._now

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
        if self._position is not None and brain._config.members:
            self._put(self._chunk.positions, brain._name, self._position(brain._ctx))

    def _locate_markers(self) -> None:
        for name, point in self._markers().items() if self._markers else ():
            self._put(self._chunk.markers, str(name), point)

    def _put(self, paths: dict[str, list[float]], name: str, point: Point | None) -> None:
        if point is not None:
            x, y = checked_point(point, name)
            paths.setdefault(name, []).extend((self.frame, x, y))


def _check_free(world: World | None, brains: list[Brain[Any]]) -> None:
    if world and any(isinstance(each, Capture) for each in world._followers):
        raise UsageError("the world has a Recorder already. Use that one, or close it first.")
    for brain in brains:
        if isinstance(brain._tracer, Track):
            raise UsageError(
                f"brain {brain.name!r} has a Recorder already. Use that one, or close it first."
            )
        if is_in_step(brain):
            raise UsageError(
                f"a Recorder cannot start inside a hook of brain {brain.name!r}. "
                "Start it between ticks."
            )
