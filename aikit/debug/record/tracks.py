"""Following one brain.

All that it does goes into its group's trace, in the frame. What changes its states or is worth a
mark also goes into the frame's `notes`, for its outline.

Besides the ticks and readings that the engine writes, a trace has `(tag, index, ...)` for each
record, where the index is into the frame's `records`. After it come the parts that differ each
time: a step's moment and its event's text, or the values that `parted` gives.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, MutableMapping
from typing import TYPE_CHECKING, Any

from attrs import evolve, frozen

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Move
from aikit.conditions.showing import show
from aikit.debug.explain.frames import Mark, Pick, StepFailed, parted
from aikit.debug.explain.standing import Row, Standing, rows_of, standing_of
from aikit.debug.record.boards import RecordedBoard
from aikit.debug.record.outlines import Notable, Note, TrackOutline
from aikit.debug.record.tasks import TaskNotes
from aikit.debug.record.window import RecordedFrame, packed, unpacked
from aikit.engine.tooling import (
    Brain,
    Core,
    Failure,
    Fired,
    Ignored,
    Noted,
    Offered,
    Replacing,
    Subscriber,
    TraceBuffer,
    TraceRecord,
    TurnEnded,
    configuration_of,
    is_busy,
    known_time_left,
)

if TYPE_CHECKING:
    from aikit.debug.record.capture import Capture

# This many agents write to one list, which stays in the processor's cache, as a list for each would
# not. To read one agent's frame is to unpack its group's. An agent's number gives its group, and
# its tag within that. A moment is this times the count of the frame's entries on the boards.
GROUP = 128
LIFE = frozenset({"spawned", "restored", "reloaded", "restarted", "stopped"})
_MAX_WRITTEN_BOARDS = 20
_ROW_BYTES = 150  # about, with its text


@frozen
class Binding:
    """From `frame` on: the boards that a context reaches, and others that its agent wrote to."""

    frame: int
    bound: tuple[RecordedBoard, ...]
    wrote: tuple[RecordedBoard, ...] = ()


class Track(Subscriber):
    """One brain, from the frame `first` to the frame `last`, which is None while it is followed.

    `team` is its group in the world, and `left` the frame in which it left that.
    """

    __slots__ = (
        *("_capture", "_entries", "_event", "_installs", "bindings", "brain", "first"),
        *("has_turns", "last", "left", "name", "number", "outline", "tag", "tasks", "team"),
    )
    detailed = True

    def __init__(
        self, capture: Capture, brain: Brain[Any], number: int, entries: list[Any]
    ) -> None:
        self._capture, self._entries = capture, entries
        self.brain: Brain[Any] | None = brain
        # A subclass of `str`, such as an enum's, could not be packed.
        self.name = str.__str__(brain.name)
        self.number, self.tag = number, number % GROUP
        self.first: int = capture.frame.number
        self.last: int | None = None
        self.left: int | None = None
        self.team: str | None = None
        self.has_turns = False
        # What it means when a state is next put in. Unannounced, that retires the brain.
        self._installs = "stopped"
        self.bindings = [Binding(self.first, ())]
        self.tasks: TaskNotes | None = None  # only if it has any to note
        self.outline = TrackOutline(configuration_of(brain))
        self._event = Mark("idle", self.outline.config)  # the last that was offered

    @property
    def group(self) -> int:
        return self.number // GROUP

    @property
    def is_busy(self) -> bool:
        return self.brain is not None and is_busy(self.brain)

    def trace_buffer(self) -> TraceBuffer:
        return TraceBuffer(self._entries, self.tag, self._capture.order)

    def told(self, brain: Core, record: TraceRecord) -> None:
        capture = self._capture
        if self.tasks is not None:
            self.tasks.rows = None
        if type(record) is Fired:
            fired = capture.shared.setdefault((record.move, record.before, record.after), record)
            records = capture.frame.records  # changes are common enough to spell out `_log` for
            self._entries.append((self.tag, len(records)))
            records.append(fired)
            self._note(fired, record.after)
        elif isinstance(record, Offered):
            capture.step_begins(self)
            text = show(record.event) + ", offered again" * record.again
            self._event = self.mark(brain, "event", record.listeners, text)
        elif isinstance(record, Replacing):
            self._installs = "restored" if record.by == "restore" else "reloaded"
            capture.brain_is_replaced(self, record.by)
        elif isinstance(record, Noted):
            self._noted(brain, record.kind)
        elif found := parted(record):
            self._remark(capture.share(found[0]), found[1])

    def mark(
        self, brain: Core, kind: str, listeners: frozenset[Move] | None = None, *text: str
    ) -> Mark:
        """Note that something other than a tick begins."""
        capture, config = self._capture, configuration_of(brain)
        mark = self._shared_mark(kind, config, listeners)
        self._log(mark, capture.order.moment, *text)
        if kind == "event" or kind in LIFE:
            self._note(mark, config)
        if not config.running:
            capture.may_have_left(self)
        return mark

    def bind(self, boards: tuple[RecordedBoard, ...], frame: int) -> None:
        if boards != self.bindings[-1].bound:
            self._rebind(evolve(self.bindings[-1], frame=frame, bound=boards))

    def wrote_to(self, board: RecordedBoard, frame: int) -> None:
        now = self.bindings[-1]
        if board not in now.bound and board not in now.wrote:
            self._rebind(Binding(frame, now.bound, (*now.wrote, board)[-_MAX_WRITTEN_BOARDS:]))

    def bindings_from(self, frame: int) -> list[Binding]:
        at = bisect_right(self.bindings, frame, key=lambda binding: binding.frame)
        return self.bindings[max(at - 1, 0) :]

    def config_before(self, frame: int) -> Configuration:
        return self._capture.outlines.config_before(self.outline, frame)

    def standing_in(self, frame: RecordedFrame) -> Standing:
        """How its tasks stood as the frame ended, or for the newest, how they stand now."""
        if frame is self._capture.frame and self.brain is not None:
            return standing_of(self.brain, self.tasks.picks) if self.tasks else Standing()
        return standings_in(frame, self.group).get(self.tag) or Standing()

    def notes(self, span: range, *, backwards: bool = False) -> Iterator[Note]:
        """What is notable in these frames."""
        return self._capture.outlines.notes(self.outline, span, backwards=backwards)

    def _noted(self, brain: Core, kind: str) -> None:
        capture = self._capture
        if kind == "installed":
            kind, self._installs = self._installs, "stopped"
        elif kind not in LIFE:
            capture.step_begins(self)
        self.mark(brain, kind)
        if kind in LIFE and kind != "stopped":
            capture.look_again(self)
        if kind == "restored":
            if self.tasks:
                self.tasks.picks.clear()  # they were made in the run that is now abandoned
            capture.brain_was_restored()

    def _remark(self, record: object, values: tuple[object, ...]) -> None:
        self._log(record, *values)
        if isinstance(record, Failure):
            self._note(record, self.outline.config)
        elif isinstance(record, TurnEnded):
            self.has_turns = True
            self._note(record, self.outline.config)
        elif isinstance(record, Ignored):
            config = self._event.config
            self._note(self._shared_mark("ignored", config, self._event.listeners), config)
        elif isinstance(record, Pick) and self.tasks is not None:
            self.tasks.picked(record, values, self._capture.frame.tick)
        elif isinstance(record, StepFailed):
            self._note(record, self.outline.config)
            if self.tasks is None:
                self._capture.follow_tasks(self)  # a plain state can fail too

    def _log(self, record: object, *parts: object) -> None:
        records = self._capture.frame.records
        self._entries.append((self.tag, len(records), *parts))
        records.append(record)

    def _note(self, notable: Notable, after: Configuration) -> None:
        capture, outline = self._capture, self.outline
        for watcher in capture.watchers:
            watcher.noted(self.name, notable, outline.config, after)
        capture.frame.notes += outline, notable, outline.config
        outline.config = after

    def _shared_mark(
        self, kind: str, config: Configuration, listeners: frozenset[Move] | None
    ) -> Mark:
        shared, key = self._capture.shared, (kind, config, listeners)
        mark: Mark = shared.get(key) or shared.setdefault(key, Mark(*key))
        return mark

    def _rebind(self, binding: Binding) -> None:
        if self.bindings[-1].frame >= binding.frame:
            self.bindings.pop()
        self.bindings.append(binding)
        while len(self.bindings) > 1 and self.bindings[1].frame <= self._capture.window.first:
            del self.bindings[0]


def note_standings(
    frame: RecordedFrame,
    tracks: Iterable[Track],
    shared: dict[object, Any],
    texts: MutableMapping[Any, Any],
    ago: float = 0.0,
) -> None:
    """Put into the frame, for each group, its agents' rows, and a log of their tags and times."""
    groups: dict[int, tuple[list[tuple[Row, ...]], list[object]]] = {}
    for track in tracks:
        notes, brain = track.tasks, track.brain
        assert notes and brain
        if notes.rows is None:
            rows, notes.timed = rows_of(brain, notes.picks, texts)
            notes.rows = shared.setdefault(rows, rows)
            frame.size += _ROW_BYTES * len(rows) * (notes.rows is rows)
        if notes.rows:
            found, log = groups.get(track.group) or groups.setdefault(track.group, ([], []))
            found.append(notes.rows)
            log.append((track.tag, *[known_time_left(brain, stage, ago) for stage in notes.timed]))
    for group, (found, log) in groups.items():
        frame.tasks[group] = tuple(found), (data := packed(log))
        frame.size += 8 * len(found) + len(data) + _ROW_BYTES


def standings_in(frame: RecordedFrame, group: int) -> dict[int, Standing]:
    """By tag."""
    found, log = frame.tasks.get(group, ((), b""))
    pairs = zip(found, unpacked(log), strict=True)
    return {entry[0]: Standing(rows, entry[1:]) for rows, entry in pairs}
