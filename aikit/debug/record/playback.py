"""Going through a capture: each agent's activity, and what happened in them as text."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, Literal, TypeAlias

from aikit.chart.configuration import Configuration
from aikit.debug.explain.frames import Activity, Mark, Pattern, idle, split
from aikit.debug.record.capture import Capture, Chunk
from aikit.engine.tooling import Fired

Kind: TypeAlias = Literal["change", "event", "write", "error", "life"]

_LIFE = {"spawned": "spawned in", "installed": "restored or reloaded in"}


def agents_of(capture: Capture) -> list[str]:
    return list(dict.fromkeys(name for chunk in capture.chunks for name in chunk.traces))


def frames_of(capture: Capture, agent: str) -> Iterator[tuple[int, Pattern, list[Any]]]:
    """The agent's frames in the window, from its first. Each lasts until the next that is given."""
    window = capture.frames
    traces = chain.from_iterable(chunk.traces.get(agent, ()) for chunk in list(capture.chunks))
    due, last = window.stop, None
    for frame, pattern, values in split(traces):
        if frame >= window.start:
            if last and due < frame:
                yield due, idle(_ends_in(last)), []
            yield frame, pattern, values
        due, last = max(frame + 1, window.start), pattern
    if last and due < window.stop:
        yield due, idle(_ends_in(last)), []


def frame_of(chunk: Chunk, agent: str, wanted: int) -> tuple[Pattern, list[Any]] | None:
    """One frame, or None if the agent was not there yet."""
    last = None
    for frame, pattern, values in split(chunk.traces.get(agent, ())):
        if frame == wanted:
            return pattern, values
        if frame < wanted:
            last = pattern
    return (idle(_ends_in(last)), []) if last else None


def notes_of(activity: Activity) -> Iterator[tuple[Kind, str]]:
    """What happened, in order."""
    for step in activity.steps:
        if step.kind == "event":
            yield "event", step.text
        elif step.kind == "stopped":
            yield "life", "stopped"
        elif step.kind in _LIFE:
            yield "life", f"{_LIFE[step.kind]} {' + '.join(step.config.active) or 'no state'}"
        for each in step.happened:
            if isinstance(each, Fired):
                old, new = " + ".join(each.before.active), " + ".join(each.after.active)
                yield "change", f"{each.move.op} {old} -> {new} ({each.move.cause})"
            else:
                yield "error", f"{each.error} (raised in {each.place})"


def _ends_in(pattern: Pattern) -> Configuration:
    last = next(
        each for each in reversed(pattern) if isinstance(each, Fired | Mark | Configuration)
    )
    return (
        last.after if isinstance(last, Fired) else last.config if isinstance(last, Mark) else last
    )
