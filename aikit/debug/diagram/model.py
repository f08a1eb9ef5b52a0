"""What a diagram shows, before it is put in any format: figures, boxes of figures, and arrows."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, TypeAlias

from attrs import Factory, define, frozen

from aikit.chart.build import Chart
from aikit.chart.definition import name_of
from aikit.chart.nodes import Move, Node, Rule, Target
from aikit.conditions.durations import amount_text
from aikit.engine.tooling import form_of
from aikit.states import State, label

FigureKind: TypeAlias = Literal[
    "state", "final", "machine", "region", "start", "fork", "history", "any", "resume", "note",
    "caption",
]  # fmt: skip
Line: TypeAlias = Literal["go", "push", "pop", "default"]
Highlight: TypeAlias = Literal["awake", "suspended"]

_LINES: dict[str, Line] = {"go": "go", "push": "push", "pop": "pop"}

# Shared by the formats, as (fill, outline). A box is tinted with its outline's colour.
COLOURS: dict[Highlight | None, tuple[str, str]] = {
    None: ("#f3f4f6", "#6b7280"),
    "awake": ("#fde68a", "#d97706"),
    "suspended": ("#dbeafe", "#3b82f6"),
}
INK = "#111827"

# What has no glyph, or is not allowed in the SVG that both formats end up as.
_UNDRAWABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


@define(eq=False)
class Figure:
    """A state or a mark, or a box around others. Its id is made up, so no name is ever syntax."""

    number: int
    kind: FigureKind
    lines: Sequence[str]
    parent: Figure | None
    name: str = ""
    status: Highlight | None = None
    inside: list[Figure] = Factory(list)

    @property
    def id(self) -> str:
        return f"n{self.number}"

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 0

    def contains(self, other: Figure | None) -> bool:
        while other and other is not self:
            other = other.parent
        return other is self

    def apart_from(self, other: Figure) -> list[Figure]:
        """List this figure and its boxes, innermost first, until one contains `other`."""
        if self.contains(other) or not self.parent:
            return []
        return [self, *self.parent.apart_from(other)]

    def path_from(self, box: Figure) -> str:
        parent = self.parent
        if parent is None or parent is box or parent.parent is None:
            return self.name
        return f"{parent.path_from(box)}/{self.name}"

    def walk(self) -> Iterator[Figure]:
        yield self
        for figure in self.inside:
            yield from figure.walk()


@frozen
class Arrow:
    tail: Figure
    head: Figure
    line: Line = "go"
    lines: Sequence[str] = ()

    @property
    def pointed(self) -> bool:
        """Whether it has a head, which an arrow into a fork or a caption does not."""
        return self.head.kind not in ("fork", "caption")


class Diagram:
    """The diagram of a chart.

    `notes` replace the root's own notes, if given. `crossing` is whether arrows may cross the
    border of a box.
    """

    def __init__(
        self,
        chart: Chart,
        statuses: Mapping[Node, Highlight],
        notes: Sequence[str] | None,
        *,
        crossing: bool,
    ) -> None:
        self._crossing = crossing
        self.arrows: list[Arrow] = []
        self._count = 0
        self._figures: dict[Node, Figure] = {}
        self._marks: dict[object, Figure] = {}
        self._looped: set[Figure] = set()

        starts: dict[Node, Figure] = {}
        for node in chart.nodes.values():
            own_notes = notes if node is chart.root and notes is not None else _notes(node)
            own_notes = [*_task_notes(node), *own_notes]
            self._add_node(node, statuses.get(node), own_notes)
            if node.children and not node.parallel:
                starts[node] = self._add("start", (), self._figures[node])
        self.root = self._figures[chart.root]
        for node, start in starts.items():
            if node.kind.has_steps:
                self._add_steps(node, start)
                continue
            targets = node.initial or node.default_targets
            self._connect(start, [*map(self._end, targets)], "go", ())

        releases = {rule.moves[0].releases: rule for rule in chart.rules.values()}
        for rule in chart.rules.values():
            for move in rule.moves:
                if move.is_requirement:
                    self._add_move(move, "push", [f"require [{releases[rule].when}]"])
                elif not move.releases:
                    self._add_move(move, _LINES[rule.op], _caption(rule, move))

    def _add(self, kind: FigureKind, lines: Sequence[str], parent: Figure | None) -> Figure:
        figure = Figure(self._count, kind, [*map(_drawable, lines)], parent)
        self._count += 1
        if parent:
            parent.inside.append(figure)
        return figure

    def _mark(self, key: object, kind: FigureKind, text: str, parent: Figure | None) -> Figure:
        if (kind, key) not in self._marks:
            self._marks[kind, key] = self._add(kind, [text], parent)
            self._marks[kind, key].name = text
        return self._marks[kind, key]

    def _add_node(self, node: Node, status: Highlight | None, notes: Sequence[str]) -> None:
        parent = self._figures[node.parent] if node.parent else None
        is_buried = status == "suspended" and not (parent and parent.status == "suspended")
        tags = [node.kind.name] * node.parallel + ["failing"] * node.failing
        tags += ["suspended"] * is_buried
        if node.children:
            tags += ["final"] * node.final
            title = shown(node.name) + (f" ({', '.join(tags)})" if tags else "")
            is_region = node.parent and node.parent.parallel
            figure = self._add("region" if is_region else "machine", [title], parent)
            if notes:
                self._add("note", notes, figure)
        else:
            lines = [shown(node.name), *(f"({tag})" for tag in [*notes, *tags])]
            figure = self._add("final" if node.final else "state", lines, parent)
        figure.name, figure.status = shown(node.name), status
        self._figures[node] = figure

    def _add_steps(self, task: Node, start: Figure) -> None:
        for before, step, lines in form_of(task.stages[-1]).ways(task):
            tail = start if before is None else self._figures[before]
            self._connect(tail, [self._figures[step]], "go", lines)

    def _end(self, target: Target) -> Figure:
        box = self._figures[target.node]
        if not target.history:
            return box
        key = _history_key(target)
        is_new = ("history", key) not in self._marks
        mark = self._mark(key, "history", "H*" if target.deep else "H", box)
        if is_new and target.default:
            self._connect(mark, [*map(self._end, target.default)], "default", ["default"])
        return mark

    def _add_move(self, move: Move, line: Line, lines: Sequence[str]) -> None:
        assert move.source
        tail = self._figures[move.source]
        if move.from_any:
            tail = self._mark(move.source, "any", "ANY", tail)
        # What a pop uncovers is known only as the brain runs, so it ends at a mark.
        heads = [*map(self._end, move.targets)] or [
            self._mark(tail, "resume", "resume", tail.parent)
        ]
        self._connect(tail, heads, line, lines)

    def _connect(self, tail: Figure, heads: list[Figure], line: Line, lines: Sequence[str]) -> None:
        if not self._crossing:
            self._connect_neighbours(tail, heads, line, lines)
        elif len(heads) == 1:
            self._join(tail, heads[0], line, lines)
        else:
            parallel = _box_around(heads)
            around = _box_around([tail, parallel])
            is_an_end = around is tail or around is parallel
            fork = self._add("fork", (), (around.parent or around) if is_an_end else around)
            self._join(tail, fork, line, lines)
            for head in heads:
                self._join(fork, head, line, ())

    def _connect_neighbours(
        self, tail: Figure, heads: list[Figure], line: Line, lines: Sequence[str]
    ) -> None:
        """Join the outermost boxes around the ends, and say in words which ends are meant."""
        head = _box_around(heads)
        outer_tail, outer_head = tail.apart_from(head)[-1:], head.apart_from(tail)[-1:]
        if outer_tail and outer_head:
            start, end = outer_tail[0], outer_head[0]
        else:
            around = _box_around([tail, head])
            start = end = around if around.parent else outer_tail[0]
        ends = [
            f"{word} {', '.join(figure.path_from(box) for figure in figures)}"
            for word, figures, box in (("from", [tail], start), ("to", heads, end))
            if figures != [box]
        ]
        self._join(start, end, line, [*lines, *ends])

    def _join(self, tail: Figure, head: Figure, line: Line, lines: Sequence[str]) -> None:
        outer = tail if tail.contains(head) else head if head.contains(tail) else None
        if outer and self._crossing and not outer.inside and outer not in self._looped:
            self._looped.add(outer)
            outer = None
        if outer is None:
            self.arrows.append(Arrow(tail, head, line, [*map(_drawable, lines)]))
            return
        # Neither format can join a box to itself or to its contents, and both draw a state's
        # loops over each other. Such an arrow goes out to its caption, and from there back in.
        caption = self._add("caption", lines or ["always"], outer.parent)
        self.arrows += [Arrow(tail, caption, line), Arrow(caption, head, line)]


def _box_around(figures: Sequence[Figure]) -> Figure:
    """The innermost figure that is, or contains, each of these."""
    box = figures[0]
    while box.parent and not all(map(box.contains, figures)):
        box = box.parent
    return box


def shown(name: str) -> str:
    """Return a name as it is, or as its repr if some of its characters would be invisible."""
    return repr(name) if _UNDRAWABLE.search(name) or name != name.strip() else name


def global_note(state: object) -> str:
    return f"global state: {shown(name_of(type(state) if isinstance(state, State) else state))}"


def _drawable(text: str) -> str:
    return _UNDRAWABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def _history_key(target: Target) -> object:
    return target.node, target.history, target.deep, tuple(map(_history_key, target.default))


def _notes(node: Node) -> list[str]:
    kinds = {limit.is_claim for limit in node.limits}
    notes = ["needs a token"] * (False in kinds) + ["claims an item"] * (True in kinds)
    if node.global_state is not None:
        notes.append(global_note(node.global_state))
    return notes


def _task_notes(node: Node) -> list[str]:
    notes = [text for stage in node.stages for text in stage.kind.options_text()]
    for move in node.reactions:
        assert move.rule
        notes.append(" ".join([*["ANY"] * move.from_any, *_caption(move.rule, move)]))
    return notes


def _caption(rule: Rule, move: Move) -> list[str]:
    events = " or ".join(shown(on) if type(on) is str else label(on) for on in rule.on)
    heading = [
        rule.name and f"{shown(rule.name)}:",
        rule.op != "go" and rule.op,
        events and f"on {events}",
        rule.where is not None and f"where {_function_name(rule.where)}",
    ]
    options = [
        rule.priority and f"priority {rule.priority}",
        rule.cooldown and f"cooldown {amount_text(rule.cooldown.length)}",
        move.force and "force",
        rule.op == "go" and move.clear != move.from_any and f"clear={move.clear}",
    ]
    lines = [
        " ".join(part for part in heading if part),
        rule.when is not None and f"[{rule.when}]",
        rule.do is not None and f"/ {_function_name(rule.do)}",
        rule.make is not None and f"make {_function_name(rule.make)}",
        ", ".join(option for option in options if option),
    ]
    return [line for line in lines if line]


def _function_name(function: object) -> str:
    function = getattr(function, "func", function)  # a partial
    return str(getattr(function, "__name__", type(function).__name__)).replace("<lambda>", "lambda")
