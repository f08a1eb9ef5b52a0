"""What the recorder remembers of one agent's tasks from frame to frame."""

from __future__ import annotations

from attrs import Factory, define

from aikit.chart.nodes import Node, Stage
from aikit.debug.explain.frames import Pick
from aikit.debug.explain.standing import Row


@define(eq=False)
class TaskNotes:
    """One brain's. Its rows are worked out again only after its trace has had a record."""

    rows: tuple[Row, ...] | None = None
    timed: list[Stage] = Factory(list)
    picks: dict[Node, list[Row]] = Factory(dict)  # each choice's last

    def picked(self, pick: Pick, texts: tuple[object, ...], tick: int) -> None:
        heading = f"{'drawn' if pick.is_draw else 'scored'} at tick {tick}"
        if pick.has_summary:
            texts, heading = texts[:-1], f"at tick {tick}, {texts[-1]}"
        rows: list[Row] = [("pick", pick.choice.path, heading)]
        for option, out, text in zip(pick.choice.children.values(), pick.outs, texts, strict=True):
            is_chosen = option is pick.chosen
            rows.append(
                ("chosen" if is_chosen else "out" if out else "option", option.path, f"{text}")
            )
        self.picks[pick.choice] = rows
