"""From a capture to a document that stands alone: all of it for a file, or a part for a page."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from math import isfinite
from typing import TypeAlias

from attrs import evolve

from aikit.conditions.showing import show
from aikit.debug.explain.standing import Standing
from aikit.debug.record.boards import NO_VALUE, Logs, RecordedBoard, RecordedKey
from aikit.debug.record.capture import Capture
from aikit.debug.record.flicker import REPEATS, find_flickers
from aikit.debug.record.playback import Missed, missed_events, traces, tracks_in
from aikit.debug.record.tracks import Binding, Track, standings_in
from aikit.debug.record.window import RecordedFrame
from aikit.debug.replay.document import (
    FORMAT,
    VERSION,
    AgentData,
    Document,
    JsonScalar,
    KeyData,
    StretchData,
)
from aikit.debug.replay.lanes import lane_of
from aikit.debug.replay.paths import agent_points, marker_points, path_of, unit_for
from aikit.debug.replay.tables import Charts, Tables
from aikit.engine.tooling import Fired

# Work that is done a small piece at each `next`, so that a running game can go on in between.
Work: TypeAlias = Iterator[None]

_MAX_PROBLEMS, _LEAD_FRAMES = 20, 60


def export(capture: Capture) -> Document:
    """The whole window."""
    capture.refresh()
    exporter, names = Exporter(capture, capture.window.span, Charts()), list(capture.tracks)
    keys = list(capture.boards.keys.values())
    for _ in chain(
        exporter.add_lanes(names),
        exporter.add_activities(names),
        exporter.add_tasks(names),
        exporter.add_boards(names, keys),
        exporter.add_paths(names),
        exporter.finish(),
    ):
        pass
    exporter.add_walls()
    return exporter.document


class Exporter:
    """Makes a document of some frames in the window. It has only the parts that are added."""

    def __init__(self, capture: Capture, span: range, charts: Charts) -> None:
        self._capture, self._span, self._tables = capture, span, Tables(charts)
        # The frames before the span are for trails, and for flicker that began in them.
        lead = min(span.start - capture.window.first, _LEAD_FRAMES)
        self._held = [capture.window[n] for n in range(span.start - lead, span.stop)]
        self._frames = self._held[lead:]
        self._agents: dict[str, AgentData] = {}
        self.document: Document = {
            "format": FORMAT,
            "version": VERSION,
            "first": span.start,
            "ticks": [frame.tick for frame in self._frames],
            "times": [frame.time for frame in self._frames],
            "openings": _openings(self._frames),
            "unread": [frame.number for frame in self._frames if not frame.all_read],
            "charts": [],
            "stacks": self._tables.stacks,
            "verdicts": self._tables.verdicts,
            "findings": self._tables.findings,
            "scenes": self._tables.activities,
            "standings": self._tables.standings,
            "asides": self._tables.asides,
            "agents": [],
            "boards": [],
            "unit": 1.0,
            "markers": [],
            "walls": [],
            "problems": [],
            "refusals": _refusals(self._frames),
        }

    def finish(self) -> Work:
        """Complete `document`, once all its parts are added."""
        problems = {text: None for frame in self._frames for text in frame.problems}
        self.document["problems"] = list(problems)[:_MAX_PROBLEMS]
        self.document["agents"] = list(self._agents.values())
        yield from self._tables.charts.describe_new(self.document["charts"])

    def take_agents(self) -> list[AgentData]:
        """Those that have been added so far, which the document will then be without."""
        agents, self._agents = self._agents, {}
        return list(agents.values())

    def add_walls(self) -> None:
        self.document["walls"] = [[*chain.from_iterable(wall)] for wall in self._capture.map.walls]

    def add_lanes(self, names: Iterable[str]) -> Work:
        ticks = {frame.number: frame.tick for frame in self._held}
        for name in names:
            if tracks := self._tracks(name):
                agent = self._agent(name)
                agent["lane"] = lane_of(tracks, self._span, self._tables.stack)
                agent["lives"] = [
                    {"first": t.first, "left": self._capture.frame_of_leaving(t), "group": t.team}
                    for t in self._capture.tracks[name]
                ]
                if agent["lane"]["marks"].get("change"):
                    agent["flickers"] = self._flickers(name, tracks, ticks)
            yield None

    def add_activities(self, names: Iterable[str]) -> Work:
        tracks = [track for name in names for track in self._tracks(name)]
        last: dict[str, object] = {}
        for frame, name, trace in traces(self._frames, tracks):
            known = self._tables.activity(trace)
            row = known.number, trace.orders[known.main_step], trace.values
            if row != last.get(name):
                agent, last[name] = self._agent(name), row
                agent["frames"].append(frame.number)
                agent["scenes"].append(row[0])
                agent["orders"].append(row[1])
                agent["values"] += map(_scalar, trace.values)
            yield None

    def add_tasks(self, names: Iterable[str]) -> Work:
        """How these agents stood as each frame ended."""
        window, due = self._capture.window, dict[int, list[Track]]()
        missed: dict[int, dict[Track, Missed]] = {}  # by the frame from which it holds
        for tracks in map(self._tracks, names):
            found = {track: missed_events(window, track, self._span[-1]) for track in tracks}
            for track in tracks if any(each.tasks or found[each] for each in tracks) else ():
                due.setdefault(max(track.first, self._span.start), []).append(track)
                for number, texts in found[track].items():
                    missed.setdefault(max(number, self._span.start), {})[track] = texts
            yield None
        present: dict[str, Track] = {}
        still_missed: dict[Track, Missed] = {}
        last: dict[str, Standing] = {}
        for frame in self._frames if due else ():
            present |= {track.name: track for track in due.pop(frame.number, ())}
            still_missed |= missed.get(frame.number, {})
            groups: dict[int, dict[int, Standing]] = {}
            for name, track in list(present.items()):
                if track.last is not None and track.last < frame.number:
                    standing = Standing()
                    del present[name]
                elif frame is self._capture.frame:
                    standing = track.standing_in(frame)
                else:
                    if track.group not in groups:
                        groups[track.group] = standings_in(frame, track.group)
                    standing = groups[track.group].get(track.tag) or Standing()
                if still_missed.get(track):
                    standing = evolve(standing, missed=still_missed[track])
                if standing != last.get(name, Standing()):
                    tasks, last[name] = self._agent(name)["tasks"], standing
                    root = track.outline.config.node.name
                    tasks["frames"].append(frame.number)
                    tasks["standings"].append(self._tables.standing(standing, root))
                    tasks["values"] += standing.lefts
                yield None

    def bindings_of(self, name: str) -> list[Binding]:
        found = (track.bindings_from(self._span.start) for track in self._tracks(name))
        return [each for each in chain.from_iterable(found) if each.frame < self._span.stop]

    def add_boards(self, names: Iterable[str], keys: Iterable[RecordedKey]) -> Work:
        """These keys, and which of their boards each of these agents has."""
        boards, numbers = self.document["boards"], dict[RecordedBoard, int]()

        def number_of(board: RecordedBoard) -> int:
            if board not in numbers:
                numbers[board] = len(boards)
                boards.append({"path": board.path, "keys": []})
            return numbers[board]

        logs: Logs = {}
        for key in keys:
            if (data := self._key(key, logs))["frames"]:
                boards[number_of(key.board)]["keys"].append(data)
            yield None
        for name in names:
            for each in self.bindings_of(name):
                bound, wrote = ([*map(number_of, part)] for part in (each.bound, each.wrote))
                binding = {"frame": each.frame, "bound": bound, "wrote": wrote}
                self._agent(name)["bindings"].append(binding)  # type: ignore[arg-type]

    def add_paths(self, names: Iterable[str]) -> Work:
        """The points of these agents and of the markers. They begin early enough for a trail."""
        if not any(frame.points or frame.markers for frame in self._held):
            return
        paths = {}
        for name in names:
            if tracks := self._tracks(name):
                paths[name] = agent_points(self._held, tracks)
            yield None
        markers = marker_points(self._held)
        unit = self.document["unit"] = unit_for([*paths.values(), *markers.values()])
        for name, points in paths.items():
            self._agent(name)["path"] = path_of(points, unit)
            yield None
        for name, points in markers.items():
            self.document["markers"].append({"name": name, "path": path_of(points, unit)})
            yield None

    def _tracks(self, name: str) -> Sequence[Track]:
        return tracks_in(self._capture.tracks.get(name, ()), self._span)

    def _agent(self, name: str) -> AgentData:
        if name not in self._agents:
            self._agents[name] = {
                "name": name,
                "lives": [],
                "lane": {"starts": [], "stacks": [], "marks": {}},
                "bindings": [],
                "frames": [],
                "scenes": [],
                "orders": [],
                "values": [],
                "tasks": {"frames": [], "standings": [], "values": []},
                "path": {"first": 0, "x": [], "y": []},
                "flickers": [],
            }
        return self._agents[name]

    def _flickers(
        self, name: str, tracks: Sequence[Track], ticks: dict[int, int]
    ) -> list[StretchData]:
        span = range(self._held[0].number, self._span.stop)
        notables = (each for track in tracks for each in track.notes(span))
        changes = [(frame, each) for frame, each, _ in notables if isinstance(each, Fired)]
        found = find_flickers(name, changes, ticks) if len(changes) >= REPEATS else ()
        return [{"first": at[0], "last": at[-1], "text": str(flicker)} for at, flicker in found]

    def _key(self, key: RecordedKey, logs: Logs) -> KeyData:
        rows = self._capture.boards.history(key, self._span, logs)
        entries = [entry for _, entry in rows]
        facts = entries if any(entry.confidence is not None for entry in entries) else []
        return {
            "name": key.name,
            "frames": [frame for frame, _ in rows],
            "orders": [entry.order for entry in entries],
            "kinds": [entry.kind for entry in entries],
            "times": [entry.time for entry in entries],
            "values": [None if e.value is NO_VALUE else _scalar(e.value) for e in entries],
            "mutable": [entry.may_change for entry in entries],
            "writers": [entry.writer for entry in entries],
            "confidences": [entry.confidence for entry in facts],
            "lasts": [entry.lasts for entry in facts],
        }


def _openings(frames: Sequence[RecordedFrame]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for frame in frames:
        if frame.opening != "tick":
            found.setdefault(frame.opening, []).append(frame.number)
    return found


def _refusals(frames: Sequence[RecordedFrame]) -> list[StretchData]:
    found: list[StretchData] = []
    latest: dict[str, StretchData] = {}
    for frame in frames:
        for text in frame.refusals:
            if text not in latest or latest[text]["last"] < frame.number - 1:
                latest[text] = {"first": frame.number, "last": frame.number, "text": text}
                found.append(latest[text])
            latest[text]["last"] = frame.number
    return found


def _scalar(value: object) -> JsonScalar:
    """A number where every reader of JSON would take it exactly, and else its text."""
    if (type(value) is float and isfinite(value)) or (type(value) is int and abs(value) < 2**53):
        return value
    return value if isinstance(value, str) else show(value)
