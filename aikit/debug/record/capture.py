"""Following a world or a brain as cheaply as can be. Nothing is decoded until somebody asks."""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Mapping
from heapq import heappop, heappush
from typing import Any, Protocol, TypeVar
from weakref import WeakKeyDictionary

from aikit.blackboard.sharing import shared_fields
from aikit.chart.configuration import Configuration
from aikit.debug.explain.standing import has_tasks
from aikit.debug.record.boards import BoardLog, RecordedBoard
from aikit.debug.record.maps import MapLog
from aikit.debug.record.outlines import Notable, Outlines
from aikit.debug.record.tasks import TaskNotes
from aikit.debug.record.tracks import GROUP, Track, note_standings
from aikit.debug.record.window import Opening, RecordedFrame, Window
from aikit.engine.tooling import (
    Brain,
    Core,
    TickOrder,
    chart_in,
    configuration_of,
    endings_of,
    is_busy,
    is_in_turn,
    refused_reloads,
    subscribe,
    subscribers_of,
    time_of,
    unsubscribe,
)
from aikit.errors import UsageError
from aikit.world.api import World
from aikit.world.state import follow, followers_of, group_of, unfollow

T = TypeVar("T")

# With no tick, a frame ends after this many events, calls and writes; in a large world, after so
# many for each agent.
_UNTIMED, _UNTIMED_PER_AGENT = 100, 10
_ROUND_FRAMES = 64  # a stopped brain is looked for in the world once in this many frames
_BINDINGS_PER_FRAME = 8
_MAX_SHARED = 20_000
_TRACK_BYTES, _RECORD_BYTES = 1000, 400  # about


class CaptureWatcher(Protocol):
    """Hears of things as they are recorded. It must not raise."""

    def noted(
        self, agent: str, notable: Notable, before: Configuration, after: Configuration
    ) -> None: ...

    def wrote(self, agent: str | None, board: str, key: str) -> None: ...


class Capture:
    """Fills a window with frames. `tracks` has each name's tracks in the window, oldest first."""

    def __init__(
        self, subject: World | Brain[Any], window: int, max_bytes: float, map_log: MapLog
    ) -> None:
        self.world = subject if isinstance(subject, World) else None
        brains = list(subject) if isinstance(subject, World) else [subject]
        _check_free(self.world, brains)
        self._subject, self.map = subject, map_log
        self._lists: dict[int, list[Any]] = {}  # the newest frame's trace of each group
        self.frame = RecordedFrame(
            0, self.world.ticks if self.world else 0, self.now(), "tick", self._lists
        )
        # A mistake in the map's functions raises here, before anything is attached.
        map_log.draw(self.frame, dict(enumerate(brains)), strict=True)
        self.window = Window(self.frame, window, max_bytes)
        self.outlines, self.boards = Outlines(self.window), BoardLog(self)
        self.order = TickOrder(before_tick=self._brain_ticks)
        self.watchers: tuple[CaptureWatcher, ...] = ()
        self.is_closed = False
        self.steps = 0  # how many have begun outside the world's ticks, with the writes there
        self._ticks = self._calls = 0  # how many have begun, and how many events and calls
        # Equal records are one object, so that the garbage collector has few to visit.
        self.shared: dict[object, Any] = {}
        self._shared_since = 0
        self._facts: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()  # about charts and stages

        self.tracks: dict[str, list[Track]] = {}
        self._followed: dict[Core | None, Track] = {}
        self._brains: dict[int, Brain[Any]] = {}  # by the numbers of their tracks
        self._free_numbers: list[int] = []  # a heap, to keep the groups few and full
        self._with_boards: OrderedDict[Track, None] = OrderedDict()
        self._with_tasks: dict[Track, None] = {}
        self._leaving: dict[Track, None] = {}
        self._stopped: OrderedDict[Track, None] = OrderedDict()  # but still in the world
        self._gone: deque[Track] = deque()
        self._callers: list[Track] = []
        self._in_tick, self._is_restoring, self._untimed = False, False, 0
        # The time as the last tick or turn ended. That of the next tick is added before it begins.
        self._rested_at = self.now()
        self._reloaded: set[Track] = set()  # in the newest frame
        # What the engine keeps up to date for each machine that may be reloaded, by its id.
        self._refusals: dict[int, Mapping[str, str]] = {}

        if self.world:
            self.boards.follow_for_good(self.world.board)
            follow(self.world, self)
        for brain in brains:
            self._attach(brain)
        self.note_refusals()

    def now(self) -> float:
        return self._subject.time if isinstance(self._subject, World) else time_of(self._subject)

    def progress(self) -> object:
        """A value that changes with each tick, or in a game that has had none, with each call."""
        if self.is_closed:
            return self.world.ticks if self.world else self.now()
        return self._ticks, 0 if self._ticks else self._calls

    def frame_of_leaving(self, track: Track) -> int | None:
        """The frame in which a brain was seen to have left the world, if it has."""
        has_left = self.world and track.brain and track.brain not in self.world
        return self.frame.number if has_left else track.left

    def note_refusals(self) -> None:
        """Put into the newest frame which machine files are broken now."""
        if self._refusals and not self.is_closed:
            texts = {text: None for each in self._refusals.values() for text in each.values()}
            self.frame.refusals = tuple(texts)

    def share(self, record: T) -> T:
        count = len(self.shared)
        shared: T = self.shared.setdefault(record, record)
        self.frame.size += _RECORD_BYTES * (len(self.shared) - count)
        return shared

    def refresh(self) -> None:
        """Bring the newest frame up to date, before it is read."""
        self.note_refusals()
        if not self.is_closed:
            self.boards.catch_up(self.now(), is_last=False)

    def close(self) -> None:
        self.refresh()
        note_standings(self.frame, self._with_tasks, self.shared, self._facts)
        self._with_tasks = {}
        if self.world:
            unfollow(self.world, self)
        for track in self._followed.values():
            assert track.brain
            track.left = self.frame_of_leaving(track)
            unsubscribe(track.brain, track)
            track.brain = None
        self._followed, self._brains, self._callers, self.is_closed = {}, {}, [], True
        self.order.before_tick = self.order.current = None
        self.boards.close()

    # What the world, the tracks and the boards report

    def spawned(self, brain: Brain[Any]) -> None:
        if not _is_recorded(brain):
            self._count_untimed(is_between_steps=self._acting() is None)
            self._attach(brain).mark(brain, "spawned")

    def tick_begins(self, dt: float) -> None:
        self._in_tick, self.order.before_tick = True, None
        self._begin_frame("tick")

    def tick_ends(self) -> None:
        self._in_tick, self.order.before_tick = False, self._brain_ticks
        self._rested_at = self.now()

    def restore_begins(self) -> None:
        """The boards and the contexts have been restored, and the brains come next."""
        self._begin_frame("restore")
        self._is_restoring = True

    def restore_ends(self) -> None:
        self._is_restoring = False
        self.frame.time = self._rested_at = self.now()
        self.frame.tick = self.world.ticks if self.world else self.frame.tick
        self.refresh()
        self.map.draw(self.frame, self._brains, strict=False)
        self.steps += 1

    def brain_is_replaced(self, track: Track, by: Opening) -> None:
        """One brain is about to be restored or reloaded. Inside a step, that gets no frame."""
        is_free = not (self._in_tick or self._is_restoring or self._acting())
        if is_free and (by == "restore" or self.frame.opening != by or track in self._reloaded):
            self._begin_frame(by)
        self._reloaded.add(track)
        if is_free:
            self.order.current = track.brain  # so that what its hooks write is its own

    def brain_was_restored(self) -> None:
        if self.frame.opening == "restore" and not self._is_restoring:
            self.restore_ends()

    def step_begins(self, track: Track) -> None:
        """One brain's hook may call another brain, which is the writer until it returns."""
        current = self._followed.get(self.order.current)
        if self._callers or (current is not track and current and current.is_busy):
            waiting = (*self._callers, current)
            self._callers = [
                each for each in waiting if each and each is not track and each.is_busy
            ]
        self.order.current = track.brain
        self._calls += 1
        self._count_untimed(is_between_steps=not self._callers)

    def may_have_left(self, track: Track) -> None:
        self._leaving[track] = None

    def look_again(self, track: Track) -> None:
        """The brain is new, or may have another chart or another context."""
        assert track.brain
        chart = chart_in(configuration_of(track.brain))
        if chart.root not in self._facts:
            self._facts[chart.root] = has_tasks(chart)
        if track.tasks or self._facts[chart.root] or endings_of(track.brain):
            self.follow_tasks(track)
        if (refusals := refused_reloads(track.brain)) is not None:
            self._refusals[id(refusals)] = refusals
        self._bind(track)
        if track.bindings[-1].bound or shared_fields(type(track.brain.ctx)):
            self._with_boards[track] = None

    def follow_tasks(self, track: Track) -> None:
        track.tasks, self._with_tasks[track] = TaskNotes(), None

    def before_write(self, board: RecordedBoard, key: str, *, by_someone: bool) -> Track | None:
        """Returns the track whose step makes the write, if one does."""
        track = self._acting()
        self._count_untimed(is_between_steps=track is None)
        if not by_someone:
            return None
        if track:
            track.wrote_to(board, self.frame.number)
        for watcher in self.watchers:
            watcher.wrote(track.name if track else None, board.path, key)
        return track

    def next_order(self) -> int:
        """The place of a new entry on the boards among those of this frame."""
        self.order.moment += GROUP
        return self.order.moment // GROUP - 1

    def _brain_ticks(self, brain: Core) -> None:
        """A tick that no world gives. For a lone brain, it begins a frame."""
        if self.world is None:
            self._begin_frame("tick")
            self._rested_at = self.now() + (1.0 if is_in_turn(brain) else 0.0)
        elif track := self._followed.get(brain):
            self.step_begins(track)

    def _acting(self) -> Track | None:
        current = self._followed.get(self.order.current)
        if current and current.is_busy:
            return current
        return next((each for each in reversed(self._callers) if each.is_busy), None)

    def _count_untimed(self, *, is_between_steps: bool) -> None:
        if self._in_tick or self._is_restoring:
            return
        self.steps += 1
        limit = max(_UNTIMED, _UNTIMED_PER_AGENT * len(self.world or ()))
        if is_between_steps and (self._untimed >= limit or self.frame.is_break):
            self._begin_frame("more")
        self._untimed += 1

    # Moving on

    def _begin_frame(self, opening: Opening) -> None:
        old, self._untimed, self._is_restoring = self.frame, 0, False
        # By the time that a restore is told of, the boards hold what belongs to the new frame.
        boards_time = self._rested_at if self.world else self.now()
        all_read = opening == "restore" or self.boards.catch_up(boards_time, is_last=True)
        if self._with_tasks:
            # A lone brain's clock has advanced by the time that its tick is told of.
            ago = self.now() - self._rested_at if self.world is None and opening == "tick" else 0.0
            note_standings(old, self._with_tasks, self.shared, self._facts, ago)
        tick, time = old.tick, old.time
        if opening == "tick":
            tick, time = self.world.ticks if self.world else tick + 1, self.now()
            self._ticks += 1
        frame = RecordedFrame(old.number + 1, tick, time, opening, self._lists)
        if self._reloaded:
            self._reloaded = set()
        frame.all_read, self.frame, self.order.moment = all_read, frame, 0
        for dropped in self.window.add(frame):
            if dropped.writes:
                self.boards.forget(dropped)
        if len(self.shared) > _MAX_SHARED or self._shared_since < self.window.first:
            self.shared, self._shared_since = {}, frame.number
        if self._leaving or self._stopped or self._gone:
            self._let_go()
        if opening != "restore" and (self._with_boards or self.boards.moved):
            self._follow_bindings()
        if self._refusals:
            self.note_refusals()
        if opening != "restore":
            self.map.draw(frame, self._brains, strict=False)

    def _let_go(self) -> None:
        """Of the brains that have left the world, and of the tracks that have left the window."""
        leaving, self._leaving, first = self._leaving, {}, self.window.first
        # A brain that had stopped already leaves without a word.
        for _ in range(-(-len(self._stopped) // _ROUND_FRAMES)):
            leaving[self._stopped.popitem(last=False)[0]] = None
        for track in leaving:
            if self.world is None or track.brain is None:
                continue
            if track.brain not in self.world:
                self._detach(track)
            elif not track.brain.running:
                self._stopped[track] = None
        while self._gone and (self._gone[0].last or 0) < first:
            track = self._gone.popleft()
            self.tracks[track.name].remove(track)
            if not self.tracks[track.name]:
                del self.tracks[track.name]

    def _follow_bindings(self) -> None:
        """Nothing tells when a context is given another board, so a few are looked at each time."""
        tracks, moved, self.boards.moved = self._with_boards, self.boards.moved, set()
        due = [t for t in tracks if not moved.isdisjoint(t.bindings[-1].bound)] if moved else []
        for _ in range(min(len(tracks), _BINDINGS_PER_FRAME)):
            due.append(next(iter(tracks)))
            tracks.move_to_end(due[-1])
        for track in due:
            self._bind(track)

    def _bind(self, track: Track) -> None:
        assert track.brain
        track.bind(self.boards.follow(track, track.brain.ctx), self.frame.number)

    def _attach(self, brain: Brain[Any]) -> Track:
        number = heappop(self._free_numbers) if self._free_numbers else len(self._brains)
        track = Track(self, brain, number, self._lists.setdefault(number // GROUP, []))
        track.team = group_of(self.world, brain.name) if self.world else None
        self._followed[brain], self._brains[number] = track, brain
        namesakes = self.tracks.setdefault(track.name, [])
        if namesakes:
            self._leaving[namesakes[-1]] = None
        namesakes.append(track)
        if not brain.running:
            self._leaving[track] = None
        self.frame.size += _TRACK_BYTES
        subscribe(brain, track)
        self.look_again(track)
        return track

    def _detach(self, track: Track) -> None:
        """Call this as a frame begins, so that no two tracks have one number in the same frame."""
        assert track.brain
        unsubscribe(track.brain, track)
        del self._followed[track.brain], self._brains[track.number]
        if self.order.current is track.brain:
            self.order.current = None
        track.brain, track.last = None, self.frame.number - 1
        track.left = track.last
        heappush(self._free_numbers, track.number)
        self._with_boards.pop(track, None)
        self._with_tasks.pop(track, None)
        self.boards.unfollow(track)
        self._gone.append(track)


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
        if is_busy(brain):
            raise UsageError(
                f"a Recorder cannot start inside a hook of brain {brain.name!r}. "
                "Start it between ticks."
            )
