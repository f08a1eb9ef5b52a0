"""Going through a tape: each agent's turns, and what happened in them as text."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, Literal, TypeAlias

from aikit.chart.configuration import Configuration
from aikit.debug.explain.frames import Mark, Shape, Turn, idle, split
from aikit.debug.record.capture import Reel, Tape
from aikit.engine.core import Fired

Kind: TypeAlias = Literal["change", "event", "write", "error", "life"]

_LIFE = {"spawned": "spawned in", "installed": "restored or reloaded in"}


def agents_of(tape: Tape) -> list[str]:
    return list(dict.fromkeys(name for reel in tape.reels for name in reel.traces))


def frames_of(tape: Tape, agent: str) -> Iterator[tuple[int, Shape, list[Any]]]:
    """The agent's frames in the window, from its first. Each lasts until the next that is given."""
    window = tape.frames
    traces = chain.from_iterable(reel.traces.get(agent, ()) for reel in list(tape.reels))
    due, last = window.stop, None
    for frame, shape, values in split(traces):
        if frame >= window.start:
            if last and due < frame:
                yield due, idle(_ends_in(last)), []
            yield frame, shape, values
        due, last = max(frame + 1, window.start), shape
    if last and due < window.stop:
        yield due, idle(_ends_in(last)), []


def frame_of(reel: Reel, agent: str, wanted: int) -> tuple[Shape, list[Any]] | None:
    """One frame, or None if the agent was not there yet."""
    last = None
    for frame, shape, values in split(reel.traces.get(agent, ())):
        if frame == wanted:
            return shape, values
        if frame < wanted:
            last = shape
    return (idle(_ends_in(last)), []) if last else None


def notes_of(turn: Turn) -> Iterator[tuple[Kind, str]]:
    """What happened, in order."""
    for step in turn.steps:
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


def _ends_in(shape: Shape) -> Configuration:
    last = next(each for each in reversed(shape) if isinstance(each, Fired | Mark | Configuration))
    return (
        last.after if isinstance(last, Fired) else last.config if isinstance(last, Mark) else last
    )
