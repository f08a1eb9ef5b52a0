"""An agent's lane: the states that it shows in each frame, and the frames that have marks."""

from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import TaskMove
from aikit.debug.explain.frames import StepFailed
from aikit.debug.record.outlines import Notable
from aikit.debug.record.playback import MarkKind, kind_of
from aikit.debug.record.tracks import Track
from aikit.debug.replay.document import LaneData
from aikit.engine.tooling import Fired, TurnEnded, form_of


def lane_of(
    tracks: Sequence[Track], span: range, stack_of: Callable[[Configuration], int]
) -> LaneData:
    shown: dict[int, Configuration] = {}
    marks: dict[str, dict[int, None]] = {}
    for track in tracks:
        frames = range(max(track.first, span.start), span.stop)
        shown.pop(frames.start + 1, None)  # a namesake has left as this one came
        shown |= _states(track, frames)
        for kind, frame in _marks(track, frames):
            marks.setdefault(kind, {})[frame] = None
    lane: LaneData = {"starts": [], "stacks": [], "marks": {k: [*marks[k]] for k in marks}}
    for frame, config in shown.items():
        if lane["stacks"][-1:] != [stack := stack_of(config)]:
            lane["starts"].append(frame)
            lane["stacks"].append(stack)
    return lane


def _states(track: Track, frames: range) -> dict[int, Configuration]:
    """By the frame from which they are shown: as it ended, or as its last turn was spent.

    A turn ends by entering the next step, which has done nothing yet. So the states of the turn
    itself stay until the next one, or until a change outside a turn, an error or a restore.
    """
    earlier = track.notes(range(frames.start), backwards=True) if track.has_turns else ()
    start = next((at for at, each, _ in earlier if isinstance(each, TurnEnded)), frames.start)
    before, turned_in = track.config_before(start), None
    shown = {frames.start: before}
    for frame, notable, config in track.notes(range(start, frames.stop)):
        if isinstance(notable, TurnEnded):
            shown.pop(frame + 1, None)
            shown[max(frame, frames.start)], turned_in = notable.spent_in, frame
        elif config is not before or kind_of(notable) in ("error", "life"):
            shown[max(frame + (frame == turned_in), frames.start)] = config
        before = config
    shown.pop(frames.stop, None)
    return shown


def _marks(track: Track, frames: range) -> Iterator[tuple[MarkKind, int]]:
    """In turns, a fallback tries its steps anew each time, so it is no news that some fail."""
    notes = [note for note in track.notes(frames) if not isinstance(note[1], TurnEnded)]
    for (frame, notable, _), following in zip_longest(notes, (note[1] for note in notes[1:])):
        is_failure = isinstance(notable, StepFailed)
        if not (is_failure and track.has_turns and _takes_over(notable, following)):
            yield kind_of(notable), frame


def _takes_over(failure: Notable, following: Notable | None) -> bool:
    """Whether a fallback goes on to its next step, or a loop tells of the same failure again."""
    move = following.move if isinstance(following, Fired) else None
    if isinstance(move, TaskMove) and move.action == "step":
        return form_of(move.at).needed_to_go_on() is False
    return following == failure
