"""From a capture to a document that stands alone."""

from collections.abc import Iterable, Mapping
from itertools import chain
from math import floor, isfinite, log10

from aikit.conditions.showing import show
from aikit.debug.record.boards import RecordedBoard
from aikit.debug.record.capture import Capture
from aikit.debug.record.flicker import find_flickers
from aikit.debug.record.playback import agents_of, frames_of
from aikit.debug.replay.document import (
    FORMAT,
    VERSION,
    AgentData,
    BoardData,
    Document,
    KeyData,
    PathData,
    Scalar,
)
from aikit.debug.replay.tables import Tables
from aikit.engine.tooling import Fired
from aikit.live import ABSENT

# A position is kept to at least this many digits of the map's size.
_MAP_DIGITS = 4


def export(capture: Capture, walls: list[list[tuple[float, float]]]) -> Document:
    """Frames are numbered from the first in the window."""
    clock, scenes = list(capture.clock()), Tables()
    ticks = {frame: tick for frame, tick, _ in clock}
    positions = _joined(chunk.positions for chunk in capture.chunks)
    markers = _joined(chunk.markers for chunk in capture.chunks)
    unit = _unit([*positions.values(), *markers.values()])
    bound = {name: places for chunk in capture.chunks for name, places in chunk.places.items()}
    boards = _boards(capture)
    numbers = {place: number for number, place in enumerate(boards)}

    agents = []
    for name in agents_of(capture):
        agent = _agent(capture, name, scenes, ticks)
        agent["path"] = _path(positions.get(name, []), capture.frames.start, unit)
        agent["boards"] = [numbers[each] for each in _chains(bound[name]) if each in numbers]
        # One that left before the window began has nothing to show.
        if any(_was_running(scenes, scene) for scene in set(agent["scenes"])):
            agents.append(agent)
    return {
        "format": FORMAT,
        "version": VERSION,
        "ticks": list(ticks.values()),
        "times": [time for _, _, time in clock],
        "charts": scenes.charts,
        "stacks": scenes.stacks,
        "verdicts": scenes.verdicts,
        "scenes": scenes.scenes,
        "agents": agents,
        "boards": list(boards.values()),
        "unit": unit,
        "markers": [
            {"name": name, "path": _path(points, capture.frames.start, unit)}
            for name, points in markers.items()
        ],
        "walls": [list(chain.from_iterable(wall)) for wall in walls],
        "problems": list(
            dict.fromkeys(text for chunk in capture.chunks for text in chunk.problems)
        ),
    }


def _agent(capture: Capture, name: str, scenes: Tables, ticks: Mapping[int, int]) -> AgentData:
    start = capture.frames.start
    frames: list[int] = []
    numbers: list[int] = []
    seen: list[object] = []
    changes: list[tuple[int, Fired]] = []
    last_number, last_values = -1, None
    for frame, pattern, values in frames_of(capture, name):
        number = scenes.by_pattern.get(pattern)
        if number is None:
            number = scenes.add(pattern, len(values))
        if scenes.changes[number]:
            changes += [(frame, each) for each in scenes.changes[number]]
        if number != last_number or values != last_values:
            frames.append(frame - start)
            numbers.append(number)
            seen += values
            last_number, last_values = number, values
    return {
        "name": name,
        "boards": [],
        "frames": frames,
        "scenes": numbers,
        "values": list(map(_scalar, seen)),
        "path": {"first": 0, "x": [], "y": []},
        "flickers": [
            {"first": span[0] - start, "last": span[-1] - start, "text": str(flicker)}
            for span, flicker in find_flickers(name, changes, ticks)
        ],
    }


def _was_running(scenes: Tables, number: int) -> bool:
    scene = scenes.scenes[number]
    return bool(scenes.stacks[scene["before"]]["active"] or scenes.stacks[scene["after"]]["active"])


def _scalar(value: object) -> Scalar:
    """A number where every reader of JSON would take it exactly, and else its text."""
    if (type(value) is float and isfinite(value)) or (type(value) is int and abs(value) < 2**53):
        return value
    return str(value) if isinstance(value, str) else show(value)


def _boards(capture: Capture) -> dict[RecordedBoard, BoardData]:
    start = capture.frames.start
    found: dict[RecordedBoard, dict[str, KeyData]] = {}
    writes = chain(capture.boards.earlier.values(), *(chunk.writes for chunk in capture.chunks))
    for each in writes:
        keys = found.setdefault(each.place, {})
        key = keys.get(each.key)
        if key is None or each.frame < start:
            key = {"name": each.key, "frames": [], "times": [], "values": [], "writers": []}
            keys[each.key] = key
        key["frames"].append(max(each.frame - start, 0))
        key["times"].append(each.time)
        key["values"].append(None if each.value is ABSENT else _scalar(each.value))
        key["writers"].append(each.writer)
    return {place: {"path": place.path, "keys": [*keys.values()]} for place, keys in found.items()}


def _chains(places: list[RecordedBoard]) -> list[RecordedBoard]:
    """These boards and those above them, nearest first."""
    found = list(places)
    for place in found:
        if place.parent is not None and place.parent not in found:
            found.append(place.parent)
    return found


def _joined(chunks: Iterable[dict[str, list[float]]]) -> dict[str, list[float]]:
    paths: dict[str, list[float]] = {}
    for chunk in chunks:
        for name, points in chunk.items():
            paths.setdefault(name, []).extend(points)
    return paths


def _unit(paths: list[list[float]]) -> float:
    size = 0.0
    for axis in (1, 2):
        ends = [end(points[axis::3]) for points in paths for end in (min, max)]
        size = max(size, max(ends, default=0) - min(ends, default=0))
    return 10.0 ** (floor(log10(min(max(size, 1e-6), 1e300) if size else 1)) - _MAP_DIGITS)


def _path(points: list[float], start: int, unit: float) -> PathData:
    path: PathData = {"first": 0, "x": [], "y": []}
    steps_x, steps_y = path["x"], path["y"]
    due, last_x, last_y = None, 0, 0
    for frame, x, y in zip(points[::3], points[1::3], points[2::3], strict=True):
        if frame < start:
            continue
        if due is None:
            path["first"] = int(frame) - start
        elif frame > due:
            gap = [None] * int(frame - due)
            steps_x += gap
            steps_y += gap
        at_x, at_y = round(x / unit), round(y / unit)
        steps_x.append(at_x - last_x)
        steps_y.append(at_y - last_y)
        due, last_x, last_y = frame + 1, at_x, at_y
    return path
