"""A diagram as Mermaid text.

It is a flowchart, because Mermaid's state diagrams have one kind of arrow and no history.
"""

import re
from collections.abc import Iterator, Sequence

from aikit.debug.diagram.model import COLOURS, INK, Arrow, Diagram, Figure, FigureKind, Line

_BRACKETS: dict[FigureKind, str] = {
    "state": "({})",
    "final": "((({})))",
    "start": "(({}))",
    "history": "(({}))",
    "any": "{{{{{}}}}}",
    "resume": "([{}])",
    "note": "[{}]",
    "caption": "[{}]",
}
# Each kind of line, with an arrowhead and without.
_LINKS: dict[Line, tuple[str, str]] = {
    "go": ("-->", "---"),
    "push": ("==>", "==="),
    "pop": ("-.->", "-.-"),
    "default": ("-.->", "-.-"),
}

# Whatever has no fill of its own takes the page's text colour, and so reads on a dark page too.
_GREY = COLOURS[None][1]
_STYLES = {
    "dot": f"fill:{_GREY},stroke:{_GREY}",
    "mark": f"fill:none,stroke:{_GREY}",
    "note": "fill:none,stroke:none,font-style:italic",
    "caption": f"fill:none,stroke:{_GREY}60",
    "region": "stroke-dasharray:6 4",
}
for _status, (_fill, _outline) in COLOURS.items():
    _stroke = f"stroke:{_outline},stroke-width:{3 if _status == 'awake' else 1}px"
    _STYLES[_status or "idle"] = f"fill:{_fill},{_stroke},color:{INK}"
    _STYLES[f"{_status or 'idle'}Box"] = f"fill:{_outline}10,{_stroke}"

# Mermaid reads a quoted label as HTML and as Markdown, and searches it for icons, formulas,
# comments and directions. Everything here is written as a character code instead.
_SPECIAL = re.compile(
    r"""
    ["#$%&*;<>@\\`{|}~]
    | (?<![^\W_])_ | _(?![^\W_])            # emphasis, unless within a word
    | (?<=\])[(\[] | (?<=www)\.             # links
    | ^[-+=] | ^\d(?=\d*[.)](?:\s|$)) | \[(?=.?\])  # lists and headings
    | :(?![ ])                              # icons, links and styles
    | (?<=direction)\s | [^\S ]
    """,
    re.VERBOSE,
)


def write(diagram: Diagram) -> str:
    lines = ["flowchart TB", *_figure(diagram.root, "  "), *_links(diagram)]
    members: dict[str, list[str]] = {}
    for figure in diagram.root.walk():
        for name in _classes(figure):
            members.setdefault(name, []).append(figure.id)
    for name, ids in members.items():
        lines += [f"  classDef {name} {_STYLES[name]}", f"  class {','.join(ids)} {name}"]
    return "\n".join(lines) + "\n"


def _figure(figure: Figure, indent: str) -> Iterator[str]:
    if figure.inside:
        yield f"{indent}subgraph {figure.id}[{_label(figure.lines)}]"
        yield f"{indent}  direction TB"
        for inner in figure.inside:
            yield from _figure(inner, f"{indent}  ")
        if any(map(_is_outer, figure.inside)):  # see _links
            yield f'{indent}  subgraph {figure.id}_[" "]'
            yield f"{indent}  end"
            yield f"{indent}  style {figure.id}_ fill:none,stroke:none"
        yield f"{indent}end"
    else:
        yield f"{indent}{figure.id}{_BRACKETS[figure.kind].format(_label(figure.lines))}"


def _links(diagram: Diagram) -> list[str]:
    # Mermaid 11 fails on the innermost of three nested boxes if it meets the middle one before the
    # outer. It meets first a box's last subgraph, and then the ends of the links, in order. So an
    # outer box has an empty subgraph after it and at least one link, and links go outermost first.
    linked = {end for arrow in diagram.arrows for end in (arrow.tail, arrow.head)}
    links = [(arrow.tail.depth, _arrow(arrow)) for arrow in diagram.arrows]
    for box in diagram.root.walk():
        if box.parent and box not in linked and _is_outer(box):
            links.append((box.depth, f"  {box.parent.id}_ ~~~ {box.id}"))
    return [text for _, text in sorted(links, key=lambda link: link[0])]


def _is_outer(box: Figure) -> bool:
    """Whether a box has at least two levels of boxes in it."""
    return any(innermost.inside for inner in box.inside for innermost in inner.inside)


def _arrow(arrow: Arrow) -> str:
    link = _LINKS[arrow.line][not arrow.pointed]
    text = f"|{_label(arrow.lines)}|" if arrow.lines else ""
    return f"  {arrow.tail.id} {link}{text} {arrow.head.id}"


def _classes(figure: Figure) -> list[str]:
    status = figure.status or "idle"
    match figure.kind:
        case "state" | "final":
            return [status]
        case "machine":
            return [f"{status}Box"]
        case "region":
            return [f"{status}Box", "region"]
        case "start":
            return ["dot"]
        case "note" | "caption":
            return [figure.kind]
        case _:
            return ["mark"]


def _label(lines: Sequence[str]) -> str:
    # HTML would shrink a run of spaces to one.
    spaced = (re.sub("(?<= ) ", "\N{NO-BREAK SPACE}", line) for line in lines)
    text = "<br>".join(_SPECIAL.sub(lambda found: f"#{ord(found[0])};", line) for line in spaced)
    # While Mermaid works, these pairs stand in for the two ends of a character code.
    # An invisible word joiner parts them.
    text = text.replace("ﬂ°", "ﬂ#8288;°").replace("¶ß", "¶#8288;ß")
    return f'"{text or " "}"'
