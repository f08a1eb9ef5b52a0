"""A diagram in Graphviz's DOT language."""

from collections.abc import Iterator, Sequence
from textwrap import wrap

from aikit.debug.diagram.model import COLOURS, INK, Arrow, Diagram, Figure, FigureKind, Line

_CAPTION_WIDTH = 36
# Older releases of Graphviz refuse a string of more than 16 kB, but join several with `+`.
_STRING_LENGTH = 2000

_GREY = COLOURS[None][1]
_MARK = f'style=solid, color="{_GREY}", fontsize=10, width=0, height=0'
_SHAPES: dict[FigureKind, str] = {
    "state": "",
    "final": "peripheries=2",
    "start": f'shape=point, width=0.14, color="{INK}", fillcolor="{INK}"',
    "fork": f'shape=point, width=0.08, color="{INK}", fillcolor="{INK}"',
    "history": f"shape=circle, margin=0.02, {_MARK}",
    "any": f"shape=hexagon, margin=0.03, {_MARK}",
    "resume": f"shape=ellipse, margin=0.04, {_MARK}",
    "note": f"shape=note, {_MARK}",
    "caption": f"margin=0.05, penwidth=0.3, {_MARK}",
}
_LINES: dict[Line, str] = {
    "go": "",
    "push": "penwidth=2.5",
    "pop": "style=dashed",
    "default": "style=dotted",
}
_HEADER = f"""\
digraph {{
  graph [compound=true, newrank=true, nodesep=0.4, ranksep=0.35, fontname=Helvetica, labeljust=l]
  node [shape=box, style="rounded,filled", fontname=Helvetica, fontsize=12, fontcolor="{INK}"]
  edge [fontname=Helvetica, fontsize=10, color="#4b5563", fontcolor="{INK}", arrowsize=0.8]"""


def write(diagram: Diagram) -> str:
    return "\n".join([_HEADER, *_figure(diagram.root, "  "), *map(_arrow, diagram.arrows), "}\n"])


def _figure(figure: Figure, indent: str) -> Iterator[str]:
    fill, outline = COLOURS[figure.status]
    stroke = f'color="{outline}", penwidth={2.5 if figure.status == "awake" else 1}'
    text = _label(_wrapped(figure.lines) if figure.kind == "caption" else figure.lines)
    if figure.inside:
        style = "rounded,filled,dashed" if figure.kind == "region" else "rounded,filled"
        yield f"{indent}subgraph cluster_{figure.id} {{"
        look = f'style="{style}", fillcolor="{outline}10", {stroke}, margin=14'
        yield f"{indent}  graph [{text}, {look}]"
        for inner in figure.inside:
            yield from _figure(inner, f"{indent}  ")
        yield f"{indent}}}"
    else:
        colours = f'fillcolor="{fill}", {stroke}' if figure.kind in ("state", "final") else ""
        yield f"{indent}{figure.id}{_attributes(text, _SHAPES[figure.kind], colours)}"


def _arrow(arrow: Arrow) -> str:
    # An arrow joins two nodes. For a box it is aimed at a node inside, and cut at the border.
    backwards = _runs_backwards(arrow)
    tail, head = (arrow.head, arrow.tail) if backwards else (arrow.tail, arrow.head)
    attributes = _attributes(
        # The spaces keep the text off the line.
        _label([f" {line} " for line in _wrapped(arrow.lines)]) if arrow.lines else "",
        _LINES[arrow.line],
        "dir=none" if not arrow.pointed else "dir=back" if backwards else "",
        f"ltail=cluster_{tail.id}" if tail.inside else "",
        f"lhead=cluster_{head.id}" if head.inside else "",
    )
    # Aimed at the box's last state, a loop of the box could be mistaken for one of that state.
    start = _way_in(tail) if head.kind == "caption" else _way_out(tail)
    return f"  {start.id} -> {_way_in(head).id}{attributes}"


def _runs_backwards(arrow: Arrow) -> bool:
    """Whether to lay an arrow out from its head.

    Boxes then stack in the order that they were declared in. Otherwise they stretch to lie side
    by side, and captions land inside them, far from their arrows.
    """
    tails, heads = arrow.tail.apart_from(arrow.head), arrow.head.apart_from(arrow.tail)
    if not tails or arrow.tail.kind in ("start", "any", "fork", "history"):
        return False
    return bool(tails[-1].inside or heads[-1].inside) and tails[-1].number > heads[-1].number


def _way_in(figure: Figure) -> Figure:
    """The node that is most likely at the top of a box."""
    while figure.inside:
        figure = next(s for s in figure.inside if s.kind != "note")
    return figure


def _way_out(figure: Figure) -> Figure:
    """The node that is most likely at the bottom of a box."""
    while figure.inside:
        figure = next(
            s for s in reversed(figure.inside) if s.inside or s.kind in ("state", "final")
        )
    return figure


def _attributes(*attributes: str) -> str:
    return f" [{', '.join(filter(None, attributes))}]" if any(attributes) else ""


def _wrapped(lines: Sequence[str]) -> list[str]:
    return [
        part
        for line in lines
        for part in wrap(line, _CAPTION_WIDTH, break_long_words=False, break_on_hyphens=False)
    ]


def _label(lines: Sequence[str]) -> str:
    # Graphviz expands backslash escapes and HTML entities even in a plain string.
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})
    text = "\n".join(lines)
    parts = (text[at : at + _STRING_LENGTH] for at in range(0, len(text) or 1, _STRING_LENGTH))
    return "label=" + " + ".join(f'"{part.translate(escapes)}"' for part in parts)
