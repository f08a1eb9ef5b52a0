"""The map's points as columns of small whole numbers, which pack well."""

from array import array
from collections.abc import Sequence
from math import floor, isnan, log10

from aikit.debug.record.tracks import Track
from aikit.debug.record.window import RecordedFrame, unpacked
from aikit.debug.replay.document import PathData

Points = list[float]  # flat: frame, x, y, frame, x, y...

# A position is kept to at least this many digits of the map's size.
_MAP_DIGITS = 4


def agent_points(frames: Sequence[RecordedFrame], tracks: Sequence[Track]) -> Points:
    """Where one name's tracks were in some frames in a row."""
    points: Points = []
    start = frames[0].number
    for track in tracks:
        stop = None if track.last is None else max(track.last + 1 - start, 0)
        at = 16 * track.number
        for frame in frames[max(track.first - start, 0) : stop]:
            point = array("d", frame.points[at : at + 16])
            if point and not isnan(point[0]):
                points += frame.number, *point
    return points


def marker_points(frames: Sequence[RecordedFrame]) -> dict[str, Points]:
    found: dict[str, Points] = {}
    for frame in frames:
        for name, point in {name: point for name, *point in unpacked(frame.markers)}.items():
            found.setdefault(name, []).extend((frame.number, *point))
    return found


def unit_for(paths: Sequence[Points]) -> float:
    size = 0.0
    for axis in (1, 2):
        ends = [end(points[axis::3]) for points in paths if points for end in (min, max)]
        size = max(size, max(ends, default=0) - min(ends, default=0))
    return 10.0 ** (floor(log10(min(max(size, 1e-6), 1e300) if size else 1)) - _MAP_DIGITS)


def path_of(points: Points, unit: float) -> PathData:
    path: PathData = {"first": int(points[0]) if points else 0, "x": [], "y": []}
    steps_x, steps_y = path["x"], path["y"]
    due, last_x, last_y = float(path["first"]), 0, 0
    for frame, x, y in zip(points[::3], points[1::3], points[2::3], strict=True):
        if frame > due:
            gap = [None] * int(frame - due)
            steps_x += gap
            steps_y += gap
        at_x, at_y = round(x / unit), round(y / unit)
        steps_x.append(at_x - last_x)
        steps_y.append(at_y - last_y)
        due, last_x, last_y = frame + 1, at_x, at_y
    return path
