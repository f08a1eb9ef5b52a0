"""Recording a world or a brain, to ask about it afterwards."""

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any, Self

from attrs import frozen

from aikit.debug.explain.frames import read
from aikit.debug.explain.reports import WhyNot, report
from aikit.debug.record.capture import Capture
from aikit.debug.record.flicker import REPEATS, WITHIN, Flicker, find_flickers
from aikit.debug.record.maps import Point, Wall, outline
from aikit.debug.record.playback import Kind, agents_of, frame_of, frames_of, notes_of
from aikit.debug.replay.export import export
from aikit.debug.replay.recording import Recording
from aikit.engine.tooling import Brain, Fired
from aikit.errors import DefinitionError, MissingError, WrongTypeError, did_you_mean
from aikit.states import label
from aikit.world import World


@frozen
class Happening:
    """One line of a recording's history. `agent` is None for what no agent did."""

    tick: int
    time: float
    agent: str | None
    kind: Kind
    text: str

    def __str__(self) -> str:
        who = "" if self.agent is None else f", {self.agent}"
        return f"tick {self.tick}{who}, {self.kind}: {self.text}"


class Recorder:
    """Keeps the last `window` ticks of a world or a brain, from now until it is closed.

    It changes no behaviour, and evaluates nothing a second time. For the replay's map,
    `position(ctx)` gives an agent's (x, y) or None, `markers()` gives the points of other things
    by name, and each of `walls` is (x, y, width, height) or a line of points.
    """

    def __init__(
        self,
        subject: World | Brain[Any],
        /,
        *,
        window: int = 3600,
        position: Callable[[Any], Point | None] | None = None,
        markers: Callable[[], Mapping[str, Point | None]] | None = None,
        walls: Iterable[Wall] = (),
    ) -> None:
        if not isinstance(subject, World | Brain):
            raise WrongTypeError(f"Recorder({label(subject)}): give a World or a Brain.")
        _check_count(window, "Recorder: window", 1)
        for name, function in (("position", position), ("markers", markers)):
            if function is not None and not callable(function):
                raise WrongTypeError(f"Recorder: {name} is {label(function)}. Give a function.")
        self._walls = [outline(wall) for wall in walls]
        self._capture = Capture(subject, window, position, markers)

    @property
    def ticks(self) -> tuple[int, ...]:
        """The ticks in the window, oldest first: a world's own, or a brain's counted from 0."""
        return tuple(tick for _, tick, _ in self._capture.clock())

    @property
    def agents(self) -> tuple[str, ...]:
        """The names of the brains that it has a record of."""
        return tuple(agents_of(self._capture))

    def why_not(
        self, agent: str | Brain[Any], target: object, /, *, tick: int | None = None
    ) -> WhyNot:
        """What became of each rule that leads to `target` in that tick; by default, the last.

        A tick includes the events and calls that came before the next one. Of a tick that was
        played twice, because of a restore, the later time counts.
        """
        name, capture = self._name(agent), self._capture
        frames = {number: frame for frame, number, _ in capture.clock()}
        tick = capture.chunks[-1].ticks[-1] if tick is None else tick
        if not isinstance(tick, int) or tick not in frames:
            raise MissingError(
                f"the recorder has no tick {tick!r}. It holds {min(frames)} to {max(frames)}; "
                "a larger window keeps more."
            )
        chunk = next(chunk for chunk in reversed(capture.chunks) if chunk.first <= frames[tick])
        found = frame_of(chunk, name, frames[tick])
        if found is None:
            raise MissingError(f"{name!r} was not in the world at tick {tick}. Ask about another.")
        return report(name, read(*found).as_ticked(), target, tick=tick)

    def history(self, agent: str | Brain[Any] | None = None, /) -> list[Happening]:
        """The changes, events, writes and errors in the window, of one agent or of all.

        They are in order of ticks. Within one, they go by agent, and writes come last.
        """
        capture, only = self._capture, None if agent is None else self._name(agent)
        found: list[tuple[int, str | None, Kind, str]] = []
        for name in agents_of(capture) if only is None else [only]:
            quiet = set()
            for frame, pattern, values in frames_of(capture, name):
                if pattern not in quiet:
                    notes = [(frame, name, *note) for note in notes_of(read(pattern, values))]
                    found += notes
                    if not notes:
                        quiet.add(pattern)
        for chunk in capture.chunks:
            found += [(w.frame, w.agent, "write", str(w)) for w in chunk.writes if not w.found]
            found += [(frame, None, "error", text) for text, frame in chunk.problems.items()]
        clock = {frame: (tick, time) for frame, tick, time in capture.clock()}
        return [
            Happening(*clock[frame], name, kind, text)
            for frame, name, kind, text in sorted(found, key=lambda item: item[0])
            if frame in clock and only in (None, name)
        ]

    def flickers(self, *, repeats: int = REPEATS, within: int = WITHIN) -> list[Flicker]:
        """Where an agent made one change of state `repeats` times in `within` ticks."""
        _check_count(repeats, "flickers: repeats", 2)
        _check_count(within, "flickers: within", 1)
        capture = self._capture
        ticks = {frame: tick for frame, tick, _ in capture.clock()}
        found = []
        for name in agents_of(capture):
            frames = frames_of(capture, name)
            changes = [
                (f, each) for f, pattern, _ in frames for each in pattern if type(each) is Fired
            ]
            found += [each for _, each in find_flickers(name, changes, ticks, repeats, within)]
        return found

    def save(self, path: str | PathLike[str], /) -> None:
        """Write the window to a file that `Recording.load` and `aikit replay` read."""
        Recording(export(self._capture, self._walls))._save(path)

    def write_replay(self, path: str | PathLike[str], /, *, title: str | None = None) -> None:
        """Write the window as one HTML page that works offline."""
        Recording(export(self._capture, self._walls)).write_replay(path, title=title)

    def close(self) -> None:
        """Stop recording, and with that all its cost. What it holds can still be read."""
        self._capture.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Recorder: {len(self._capture.frames)} ticks of {len(self.agents)} agents>"

    def _name(self, agent: object) -> str:
        name, known = agent.name if isinstance(agent, Brain) else agent, self.agents
        if not isinstance(name, str) or name not in known:
            fix = did_you_mean(str(name), known) or " `agents` lists those that it has."
            raise MissingError(f"the recorder has no agent called {label(name)}.{fix}")
        return name


def _check_count(value: object, what: str, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise DefinitionError(f"{what} is {value!r}. Give a whole number, {least} or more.")
