"""The points and walls that a game gives for the replay's map."""

from array import array
from collections.abc import Callable, Iterable, Mapping
from math import isfinite, nan
from typing import Any, TypeAlias

from attrs import frozen

from aikit.binding.live import WouldChangeError, onlooking
from aikit.conditions.readings import described
from aikit.conditions.showing import show
from aikit.debug.record.window import RecordedFrame, packed
from aikit.engine.tooling import Brain
from aikit.errors import WrongTypeError

# Anything that yields x and y: a tuple, a pygame vector, a NumPy array.
Point: TypeAlias = Iterable[float]
# A rectangle (x, y, width, height), or the points of a line.
Wall: TypeAlias = Iterable[float] | Iterable[Point]

_PROBLEMS_PER_FRAME = 5


@frozen
class MapLog:
    """The game's functions for the map, and its walls as lines."""

    position: Callable[[Any], Point | None] | None
    markers: Callable[[], Mapping[str, Point | None]] | None
    walls: list[list[tuple[float, float]]]

    def draw(self, frame: RecordedFrame, brains: Mapping[int, Brain[Any]], *, strict: bool) -> None:
        """Put the points into a frame. `brains` goes by the numbers of their tracks.

        A recorder never breaks the game, so unless `strict`, an exception is only noted.
        """
        if self.position is None and self.markers is None:
            return
        problems: dict[str, None] = {}

        def note(function: str, error: Exception) -> None:
            if isinstance(error, WouldChangeError):
                return  # what the game has not made yet is off the map
            if strict:
                raise error
            if len(problems) < _PROBLEMS_PER_FRAME:
                problems[f"{function}: {described(error)}"] = None

        with onlooking(reads_live_fields=True):
            if self.position is not None and brains:
                points = array("d", [nan]) * (2 * max(brains) + 2)
                for at, brain in list(brains.items()):
                    try:
                        if brain.running and (point := self.position(brain.ctx)) is not None:
                            points[2 * at], points[2 * at + 1] = checked_point(point, brain.name)
                    except Exception as error:
                        note("position", error)
                frame.points = points.tobytes()
            markers = []
            try:
                for name, point in self.markers().items() if self.markers else ():
                    if point is not None:
                        markers.append((str.__str__(str(name)), *checked_point(point, name)))
            except Exception as error:
                note("markers", error)
        frame.markers, frame.problems = packed(markers), tuple(problems)


def checked_point(point: Any, owner: str) -> tuple[float, float]:
    try:
        x, y = point
        if isfinite(x) and isfinite(y):
            return float(x), float(y)
    except (TypeError, ValueError):
        pass
    raise WrongTypeError(f"{owner!r} is at {show(point)}. Give two finite numbers, x and y.")


def outline(wall: Any) -> list[tuple[float, float]]:
    """A wall as a line, which is closed if the wall is solid."""
    try:
        parts = list(wall)
        if len(parts) == 4 and not any(hasattr(part, "__iter__") for part in parts):
            x, y, width, height = parts
            parts = [(x, y), (x + width, y), (x + width, y + height), (x, y + height), (x, y)]
        if len(parts) >= 2:
            return [checked_point(part, "a wall") for part in parts]
    except TypeError:
        pass
    raise WrongTypeError(
        f"Recorder: a wall is {show(wall)}. Give (x, y, width, height), or two or more (x, y)."
    )
