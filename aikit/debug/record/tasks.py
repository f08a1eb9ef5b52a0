"""Noting how each agent's tasks stand as a frame ends."""

from __future__ import annotations

from collections.abc import Iterable, MutableMapping
from typing import TYPE_CHECKING, Any

from attrs import Factory, define

from aikit.chart.nodes import Node, Stage
from aikit.debug.explain.frames import Pick
from aikit.debug.explain.standing import Row, Standing, rows_of
from aikit.debug.record.window import Frame, packed, unpacked
from aikit.engine.tooling import known_time_left

if TYPE_CHECKING:
    from aikit.debug.record.tracks import Track

_ROW_BYTES = 150  # about, with its text


@define(eq=False)
class TaskNotes:
    """One brain's. Its rows are worked out again only after its trace has had a record."""

    rows: tuple[Row, ...] | None = None
    timed: list[Stage] = Factory(list)
    picks: dict[Node, list[Row]] = Factory(dict)  # each choice's last

    def picked(self, pick: Pick, texts: tuple[object, ...], tick: int) -> None:
        rows: list[Row] = [("pick", pick.choice.path, f"scored at tick {tick}")]
        for option, out, text in zip(pick.choice.children.values(), pick.outs, texts, strict=True):
            is_chosen = option is pick.chosen
            rows.append(
                ("chosen" if is_chosen else "out" if out else "option", option.path, f"{text}")
            )
        self.picks[pick.choice] = rows


def note_standings(
    frame: Frame,
    tracks: Iterable[Track],
    shared: dict[object, Any],
    texts: MutableMapping[Any, Any],
) -> None:
    """Put into the frame, for each group, its agents' rows, and a log of their tags and times."""
    groups: dict[int, tuple[list[tuple[Row, ...]], list[object]]] = {}
    for track in tracks:
        notes, brain = track.tasks, track.brain
        assert notes and brain
        if notes.rows is None:
            rows, notes.timed = rows_of(brain, notes.picks, texts)
            notes.rows = shared.setdefault(rows, rows)
            frame.size += _ROW_BYTES * len(rows) * (notes.rows is rows)
        if notes.rows:
            found, log = groups.get(track.group) or groups.setdefault(track.group, ([], []))
            found.append(notes.rows)
            log.append((track.tag, *[known_time_left(brain, stage) for stage in notes.timed]))
    for group, (found, log) in groups.items():
        frame.tasks[group] = tuple(found), (data := packed(log))
        frame.size += 8 * len(found) + len(data) + _ROW_BYTES


def standings_in(frame: Frame, group: int) -> dict[int, Standing]:
    """By tag."""
    found, log = frame.tasks.get(group, ((), b""))
    pairs = zip(found, unpacked(log), strict=True)
    return {entry[0]: Standing(rows, entry[1:]) for rows, entry in pairs}
