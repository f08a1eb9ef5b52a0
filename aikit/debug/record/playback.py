"""Reading a capture: what each agent did in each frame, and the same as lines of text."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from attrs import evolve

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Move, TaskMove
from aikit.debug.explain.frames import SLOT, Activity, BrainCall, Mark, Pattern, StepFailed, read
from aikit.debug.explain.standing import Standing, missed_topic
from aikit.debug.explain.verdicts import is_live, is_present, short_name, title
from aikit.debug.record.outlines import Notable
from aikit.debug.record.tracks import GROUP, Track
from aikit.debug.record.window import RecordedFrame, Window, unpacked
from aikit.engine.tooling import Failure, Fired

HappeningKind: TypeAlias = Literal["change", "event", "write", "error", "life", "task", "action"]
# A page tells the events that nothing took, the failures and the refused actions from the rest.
MarkKind: TypeAlias = Literal[
    "change", "event", "ignored", "error", "life", "task", "failure", "action", "refused"
]
Missed: TypeAlias = tuple[tuple[str, str], ...]  # as in a `Standing`

_LIFE = {
    "spawned": "spawned in",
    "restarted": "restarted in",
    "restored": "restored in",
    "reloaded": "reloaded in",
}
_VALUE_TYPES = frozenset({int, float, str})


class Trace(NamedTuple):
    """What one agent did in one frame.

    `orders` has, for each step, how many entries the frame's log of the boards had when it began.
    """

    pattern: Pattern
    values: list[Any]
    orders: list[int | None]

    def activity(self) -> Activity:
        return read(self.pattern, self.values)


def tracks_in(tracks: Sequence[Track], span: range) -> Sequence[Track]:
    """Those of one name's tracks that tell of these frames."""
    start = bisect_right(tracks, span.start - 1, key=lambda track: track.first)
    return tracks[max(start - 1, 0) : bisect_right(tracks, span[-1], key=lambda t: t.first)]


def traces(
    frames: Sequence[RecordedFrame], tracks: Iterable[Track]
) -> Iterator[tuple[RecordedFrame, str, Trace]]:
    """Each agent's trace in each of some frames in a row, until one frame after it has left."""
    start = frames[0].number
    due: dict[int, list[tuple[Track, Configuration]]] = defaultdict(list)
    for track in tracks:
        begins = max(track.first, start)
        due[begins].append((track, track.config_before(begins)))
    present: dict[str, dict[Track, Configuration]] = defaultdict(dict)
    for frame in frames:
        for track, config in due.pop(frame.number, ()):
            present[track.name][track] = config
        groups: dict[int, dict[int, list[Any]]] = {}
        for name, configs in list(present.items()):
            decoder = _Decoder(frame)
            for track, config in list(configs.items()):
                if track.last is not None and track.last < frame.number:
                    del configs[track]
                    continue
                group = track.group
                if group not in groups:
                    groups[group] = _by_tag(frame, group)
                config = configs[track] = decoder.add(groups[group].get(track.tag, ()), config)
            if not configs:
                del present[name]
            yield frame, name, decoder.trace(config)


def _by_tag(frame: RecordedFrame, group: int) -> dict[int, list[Any]]:
    found: dict[int, list[Any]] = defaultdict(list)
    for entry in unpacked(frame.traces.get(group, b"")):
        found[entry % GROUP if type(entry) is int else entry[0]].append(entry)
    return found


class _Decoder:
    """Parts a frame's entries into a pattern and its values."""

    __slots__ = ("_opening", "_orders", "_pattern", "_records", "_values")

    def __init__(self, frame: RecordedFrame) -> None:
        self._records, self._opening = frame.records, frame.opening
        self._pattern: list[object] = []
        self._values: list[Any] = []
        self._orders: list[int | None] = []

    def add(self, entries: Iterable[Any], config: Configuration) -> Configuration:
        """Add one track's entries, and return the configuration that they end in."""
        pattern, values, in_step = self._pattern, self._values, False
        if self._opening == "more" and not pattern:
            self._idle(config)
            in_step = True
        for entry in entries:
            if type(entry) is int:
                pattern.append(config)
                self._orders.append(entry // GROUP)
                in_step = True
                continue
            record = None if type(entry[1]) is bytes else self._records[entry[1]]
            if type(record) is Mark:
                config, in_step = record.config, True
                self._orders.append(entry[2] // GROUP)
            elif not in_step:  # the step began in the frame before
                self._idle(config)
                in_step = True
            if record is None:
                seen = entry[2:]
                values += [each for each in seen if type(each) in _VALUE_TYPES]
                pattern.append(
                    (0, entry[1], *[SLOT if type(e) in _VALUE_TYPES else e for e in seen])
                )
            else:
                values += entry[3:] if type(record) is Mark else entry[2:]
                pattern.append(record)
                config = record.after if type(record) is Fired else config
        return config

    def trace(self, config: Configuration) -> Trace:
        if not self._pattern:
            self._idle(config)
        # What the boards held as a restore began belongs to the frame before.
        orders = [None if self._opening == "restore" else each for each in self._orders]
        return Trace(tuple(self._pattern), self._values, orders)

    def _idle(self, config: Configuration) -> None:
        self._pattern.append(Mark("idle" if self._opening == "tick" else "between", config))
        self._orders.append(None)


def activity_in(frames: Sequence[RecordedFrame], tracks: Sequence[Track]) -> Activity | None:
    """All that one agent did in some frames in a row, or None if it was not there yet."""
    found = traces(frames, tracks_in(tracks, range(frames[0].number, frames[-1].number + 1)))
    steps = [step for _, _, trace in found for step in trace.activity().steps]
    return Activity(steps) if steps else None


def standing_in(
    window: Window, frames: Sequence[RecordedFrame], tracks: Sequence[Track]
) -> Standing:
    """How an agent stood as some frames in a row ended, with what it had missed before them."""
    first, last = frames[0].number, frames[-1].number
    for track in tracks_in(tracks, range(last, last + 1))[-1:]:
        if track.last is None or last <= track.last:
            missed = list(missed_events(window, track, first).values())
            return evolve(track.standing_in(frames[-1]), missed=missed[-1] if missed else ())
    return Standing()


def missed_events(window: Window, track: Track, stop: int) -> dict[int, Missed]:
    """The rules whose last event came while their state was suspended, and which still wait.

    It has each frame up to `stop` from which on they are others than before.
    """
    found: dict[int, Missed] = {}
    texts: dict[Move, str] = {}
    asleep: dict[Mark, list[Move]] = {}  # most events are like many others
    for number, notable, config in track.notes(range(window.first, stop)):
        before = texts
        if texts:
            is_reset = isinstance(notable, Mark) and notable.kind in _LIFE
            heard = (notable.listeners or ()) if isinstance(notable, Mark) else ()
            kept = (m for m in texts if not is_reset and m not in heard and is_present(m, config))
            texts = {move: texts[move] for move in kept}
        if isinstance(notable, Mark) and notable.listeners:
            if notable not in asleep:
                present = (move for move in notable.listeners if is_present(move, config))
                asleep[notable] = [m for m in present if m.rule and not is_live(m, config)]
            if asleep[notable]:
                texts = texts | dict(_missed_in(window[number], track, asleep[notable]))
        if texts != before:
            found[number + 1] = tuple(sorted((missed_topic(m), t) for m, t in texts.items()))
    return found


def _missed_in(frame: RecordedFrame, track: Track, moves: list[Move]) -> Iterator[tuple[Move, str]]:
    """An event that is deferred will be offered again, and so is not missed."""
    activity = activity_in([frame], [track])
    for step in activity.steps if activity else ():
        for move in moves if all(each.for_step for each in step.kept) else ():
            if move in (step.listeners or ()):
                yield move, f"it missed {step.text} at tick {frame.tick}, while suspended"


def kind_of(notable: Notable) -> MarkKind:
    if isinstance(notable, Fired):
        return "change" if notable.is_news else "task"
    if isinstance(notable, Failure):
        return "error"
    if not isinstance(notable, Mark):
        return "failure" if isinstance(notable, StepFailed) else "action"
    return (
        "event" if notable.kind == "event" else "ignored" if notable.kind == "ignored" else "life"
    )


def notes_of(activity: Activity) -> Iterator[tuple[MarkKind, str]]:
    """What happened, in order."""
    for step in activity.steps:
        if step.is_ignored:
            yield "ignored", step.text
        elif step.kind == "event":
            yield "event", step.text + _fate_of(step)
        elif step.kind == "stopped":
            yield "life", "stopped"
        elif step.kind in _LIFE:
            yield "life", f"{_LIFE[step.kind]} {' + '.join(step.config.active) or 'no state'}"
        for at, each in enumerate([*step.happened, None]):
            for action in step.actions.get(at, ()):
                text = f"{action.text} {action.refusal}".rstrip()
                yield (
                    "refused" if action.refusal else "action",
                    f"{short_name(action.node)}: {text}",
                )
            for node, text in step.failures.get(at, ()):
                yield "failure", f"{short_name(node)} {text}"
            if isinstance(each, Failure):
                yield "error", f"{each.error} (raised in {each.place})"
            elif each and each.is_news:
                old, new = " + ".join(each.before.active), " + ".join(each.after.active)
                yield "change", f"{each.move.op} {old} -> {new} ({each.move.cause})"
            elif each and isinstance(each.move, TaskMove) and each.move.action == "success":
                yield "task", each.move.cause


def _fate_of(event: BrainCall) -> str:
    """What became of an event besides any change."""
    fates = [f"reaction `{title(move)}`" for move in event.reactions]
    for each in event.kept:
        fates.append(f"{'kept for' if each.for_step else 'deferred by'} {short_name(each.node)}")
    return f" ({'; '.join(fates)})" if fates else ""
