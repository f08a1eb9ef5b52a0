"""Each track's changes, events and errors, which can be searched without unpacking any frame.

A frame only lists them, since sorting them by track would slow the game. They are sorted here, when
somebody first asks.
"""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections.abc import Iterator
from typing import TypeAlias

from attrs import Factory, define

from aikit.chart.configuration import Configuration
from aikit.debug.explain.frames import Mark, StepFailed
from aikit.debug.record.window import Window
from aikit.engine.tooling import Failure, Fired, TurnEnded

Notable: TypeAlias = Fired | Failure | StepFailed | Mark | TurnEnded
Note: TypeAlias = tuple[int, Notable, Configuration]  # with its frame, and the configuration after


@define(eq=False)
class TrackOutline:
    """`config` is always the brain's present one. The rest are columns that `Outlines` fills."""

    config: Configuration
    frames: array[int] = Factory(lambda: array("q"))
    notables: list[Notable] = Factory(list)
    befores: list[Configuration] = Factory(list)


class Outlines:
    def __init__(self, window: Window) -> None:
        self._window = window
        self._frame = self._at = 0  # where the first note is that has not been sorted

    def sort(self) -> Iterator[None]:
        """Bring the outlines up to date, with a pause after each frame."""
        window = self._window
        while True:
            if self._frame < window.first:
                self._frame, self._at = window.first, 0
            notes = iter(window[self._frame].notes[self._at :])
            for outline, notable, before in zip(notes, notes, notes, strict=True):
                self._add(outline, notable, before)
                self._at += 3
            if self._frame == window.newest.number:
                return
            self._frame, self._at = self._frame + 1, 0
            yield None

    def config_before(self, outline: TrackOutline, frame: int) -> Configuration:
        self._catch_up()
        return _config_before(outline, bisect_left(outline.frames, frame))

    def notes(
        self, outline: TrackOutline, span: range, *, backwards: bool = False
    ) -> Iterator[Note]:
        """Use them up before the game goes on."""
        self._catch_up()
        places = range(*(bisect_left(outline.frames, end) for end in (span.start, span.stop)))
        for at in reversed(places) if backwards else places:
            yield outline.frames[at], outline.notables[at], _config_before(outline, at + 1)

    def _catch_up(self) -> None:
        newest = self._window.newest
        if self._frame != newest.number or self._at != len(newest.notes):
            for _ in self.sort():
                pass

    def _add(self, outline: TrackOutline, notable: Notable, before: Configuration) -> None:
        frames = outline.frames
        if isinstance(notable, Mark) and notable.kind == "ignored" and frames:
            outline.notables[-1] = notable  # in the place of its event
            return
        if frames and frames[len(frames) // 2] < self._window.first:
            count = len(frames) // 2 + 1
            del frames[:count], outline.notables[:count], outline.befores[:count]
        frames.append(self._frame)
        outline.notables.append(notable)
        outline.befores.append(before)


def _config_before(outline: TrackOutline, at: int) -> Configuration:
    return outline.befores[at] if at < len(outline.befores) else outline.config
