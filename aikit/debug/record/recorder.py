"""Recording a world or a brain, to ask about it afterwards."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from numbers import Integral, Real
from os import PathLike
from typing import Any, Self

from attrs import frozen

from aikit.debug.explain.reports import WhyNot, report
from aikit.debug.record.boards import writes_in
from aikit.debug.record.capture import Capture
from aikit.debug.record.flicker import REPEATS, WITHIN, Flicker, find_flickers
from aikit.debug.record.maps import MapLog, Point, Wall, outline
from aikit.debug.record.playback import (
    HappeningKind,
    activity_in,
    notes_of,
    standing_in,
    traces,
    tracks_in,
)
from aikit.debug.replay.export import export
from aikit.debug.replay.recording import Recording
from aikit.engine.tooling import Brain, Fired
from aikit.errors import DefinitionError, MissingError, WrongTypeError, did_you_mean
from aikit.states import label
from aikit.world.api import World


@frozen
class Happening:
    """One line of `Recorder.history`. It prints as that line.

    `tick` and `time` say when. `agent` is a brain's name, or None for what no agent did. `kind` is
    "change", "event", "write", "error", "life" for a spawn, stop, restart, restore or reload,
    "task" for a failure, and for a success that changes no state, or "action" for what a turn
    handed to `perform`. `text` is for people; that of an event ends in "(nothing took it)" if no
    rule or state did.
    """

    tick: int
    time: float
    agent: str | None
    kind: HappeningKind
    text: str

    def __str__(self) -> str:
        who = "" if self.agent is None else f", {self.agent}"
        return f"tick {self.tick}{who}, {self.kind}: {self.text}"


class Recorder:
    """Keeps the recent past of a world or a brain, from now until it is closed.

    It changes no behaviour, and evaluates no condition a second time.

    - `window` is how many ticks it keeps. It keeps fewer if they take more than `max_bytes`.
    - `position(ctx)` gives an agent's (x, y) on the replay's map, or None to leave it off.
    - `markers()` gives the points of other things on the map, by name.
    - `walls` has rectangles (x, y, width, height) and lines of points.

    A field that it could only read by running a key's factory or a `Live` getter shows as
    `<not read>`, and a value whose `__repr__` raises shows as its class.

    A wrong option raises `DefinitionError`. A subject that has a recorder already, or a brain that
    is in the middle of a step, raises `UsageError`.

    >>> from aikit import StateMachine, after
    >>> light = StateMachine("light", "red", "green")
    >>> light.go("red", to="green", when=after(30))
    >>> brain = light.start(None)
    >>> with Recorder(brain) as recorder:
    ...     brain.tick(20); brain.tick(20)
    >>> print(*recorder.history())
    tick 2, light, change: go red -> green (after(30))
    >>> print(recorder.why_not(brain, "green", tick=1).verdicts[0].condition)
    [no]  after(30) (awake for 20)
    """

    def __init__(
        self,
        subject: World | Brain[Any],
        /,
        *,
        window: int = 3600,
        max_bytes: int = 400_000_000,
        position: Callable[[Any], Point | None] | None = None,
        markers: Callable[[], Mapping[str, Point | None]] | None = None,
        walls: Iterable[Wall] = (),
    ) -> None:
        if not isinstance(subject, World | Brain):
            raise WrongTypeError(f"Recorder({label(subject)}): give a World or a Brain.")
        _check_count(window, "Recorder: window", 1)
        _check_size(max_bytes)
        for name, function in (("position", position), ("markers", markers)):
            if function is not None and not callable(function):
                raise WrongTypeError(f"Recorder: {name} is {label(function)}. Give a function.")
        map_log = MapLog(position, markers, [outline(wall) for wall in walls])
        self._capture = Capture(subject, int(window), max_bytes, map_log)

    @property
    def ticks(self) -> tuple[int, ...]:
        """The ticks in the window, oldest first: a world's own, or a brain's counted from 0.

        After a restore, a tick that was played twice is listed twice.
        """
        window = self._capture.window
        return tuple(f.tick for f in window if f.opening == "tick" or f.number == window.first)

    @property
    def agents(self) -> tuple[str, ...]:
        """The names of the brains that it has a record of, also of those that have left."""
        return tuple(self._capture.tracks)

    def why_not(
        self, agent: str | Brain[Any], target: object, /, *, tick: int | None = None
    ) -> WhyNot:
        """What became of each rule that leads to `target` in a tick; by default, the last.

        `agent` is a brain or its name. A tick includes the events and calls that came before the
        next one, up to any restore or reload. Of a tick that was played twice, because of a
        restore, the later time counts. Just after a restore, the default is the restored moment.

        Raises `MissingError` for an agent or a tick that it does not have, and `DefinitionError`
        for an unknown target.
        """
        name, window = self._name(agent), self._capture.window
        is_known = tick is None or hasattr(tick, "__index__")
        frames = window.frames_of(tick) if is_known else []
        if not frames:
            raise MissingError(
                f"the recorder has no tick {tick!r}. It holds {min(self.ticks)} to "
                f"{max(self.ticks)}; a larger window and max_bytes keep more."
            )
        tracks, tick = self._capture.tracks[name], frames[0].tick
        activity = activity_in(frames, tracks)
        if activity is None:
            raise MissingError(f"{name!r} was not in the world at tick {tick}. Ask about another.")
        standing = standing_in(window, frames, tracks)
        return report(name, activity.as_ticked(), target, standing, tick=tick)

    def history(self, agent: str | Brain[Any] | None = None, /) -> list[Happening]:
        """The changes, events, writes and errors in the window, of one agent or of all.

        They are in order of ticks. Within one, they go by agent, and writes come last. An agent
        that it does not have raises `MissingError`.
        """
        only = None if agent is None else self._name(agent)
        self._capture.note_refusals()
        return list(_history(self._capture, only))

    def flickers(self, *, repeats: int = REPEATS, within: int = WITHIN) -> list[Flicker]:
        """Each stretch in which an agent made the same change `repeats` times in `within` ticks.

        Re-entering a state does not count, nor do a task's steps. `repeats` below 2 or
        `within` below 1 raises `DefinitionError`.
        """
        _check_count(repeats, "flickers: repeats", 2)
        _check_count(within, "flickers: within", 1)
        window = self._capture.window
        ticks = {frame.number: frame.tick for frame in window}
        found = []
        for name, tracks in self._capture.tracks.items():
            notables = (each for track in tracks for each in track.notes(window.span))
            changes = [(frame, each) for frame, each, _ in notables if isinstance(each, Fired)]
            found += [each for _, each in find_flickers(name, changes, ticks, repeats, within)]
        return found

    def save(self, path: str | PathLike[str], /) -> None:
        """Write the window to a file that `Recording.load` and `aikit replay` read.

        An existing file is replaced whole, or not at all. Raises `OSError` if it cannot be written,
        and `DefinitionError` if the recording would unpack to over 500 MB.
        """
        Recording(export(self._capture))._save(path)

    def write_replay(self, path: str | PathLike[str], /, *, title: str | None = None) -> None:
        """Write the window as one HTML page that works offline.

        `title` heads the page, and is by default the file's name without its suffix. An existing
        file is replaced whole, or not at all. Raises `OSError` if it cannot be written. The size
        follows the numbers that change from tick to tick, which are kept exactly.
        """
        Recording(export(self._capture)).write_replay(path, title=title)

    def close(self) -> None:
        """Stop recording, and with that all its cost. What it holds can still be read."""
        self._capture.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Recorder: {len(self.ticks)} ticks of {len(self.agents)} agents>"

    def _name(self, agent: object) -> str:
        name, known = agent.name if isinstance(agent, Brain) else agent, self._capture.tracks
        if not isinstance(name, str) or name not in known:
            fix = did_you_mean(str(name), known) or " `agents` lists those that it has."
            raise MissingError(f"the recorder has no agent called {label(name)}.{fix}")
        return name


def _history(capture: Capture, only: str | None) -> Iterator[Happening]:
    window = capture.window
    names = capture.tracks if only is None else [only]
    busy: dict[int, dict[str, None]] = {}  # by frame, the agents that have something to tell
    for name in names:
        for track in capture.tracks[name]:
            for number, _, _ in track.notes(window.span):
                busy.setdefault(number, {})[name] = None
    groups = None if only is None else {track.group for track in capture.tracks[only]}
    problems: tuple[str, ...] = ()
    for frame in window:
        line, span = (
            partial(Happening, frame.tick, frame.time),
            range(frame.number, frame.number + 1),
        )
        tracks = (
            t for name in busy.get(frame.number, ()) for t in tracks_in(capture.tracks[name], span)
        )
        for _, name, trace in traces([frame], tracks):
            for kind, text in notes_of(trace.activity()):
                if kind == "ignored":
                    yield line(name, "event", f"{text} (nothing took it)")
                elif kind == "failure":
                    yield line(name, "task", text)
                else:
                    yield line(name, "action" if kind == "refused" else kind, text)
        for entry in writes_in(frame, groups or frame.writes, only):
            yield line(entry.agent, "write", capture.boards.keys[entry.key].describe(entry))
        # A problem with the map or with a machine file is told where it begins.
        now = (*frame.problems, *frame.refusals) if only is None else ()
        yield from (line(None, "error", text) for text in now if text not in problems)
        problems = now


def capture_of(recorder: Recorder) -> Capture:
    return recorder._capture


def _check_size(size: Any) -> None:
    if isinstance(size, bool) or not isinstance(size, Real) or not float(size) > 0:
        raise DefinitionError(f"Recorder: max_bytes is {size!r}. Give a number above 0.")


def _check_count(value: object, what: str, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise DefinitionError(f"{what} is {value!r}. Give a whole number, {least} or more.")
