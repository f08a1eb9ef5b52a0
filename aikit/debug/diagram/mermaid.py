"""A sketch as Mermaid text.

It is a flowchart, because Mermaid's state diagrams have one kind of arrow and no history.
"""

import re
from collections.abc import Iterator, Sequence

from aikit.debug.diagram.model import COLOURS, INK, Arrow, Kind, Line, Shape, Sketch

_BRACKETS: dict[Kind, str] = {
    "state": "({})",
    "final": "((({})))",
    "start": "(({}))",
    "history": "(({}))",
    "any": "{{{{{}}}}}",
    "resume": "([{}])",
    "note": "[{}]",
    "caption": "[{}]",
}
# With a head and without.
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


def write(sketch: Sketch) -> str:
    lines = ["flowchart TB", *_shape(sketch.root, "  "), *_links(sketch)]
    members: dict[str, list[str]] = {}
    for shape in sketch.root.walk():
        for name in _classes(shape):
            members.setdefault(name, []).append(shape.id)
    for name, ids in members.items():
        lines += [f"  classDef {name} {_STYLES[name]}", f"  class {','.join(ids)} {name}"]
    return "\n".join(lines) + "\n"


def _shape(shape: Shape, indent: str) -> Iterator[str]:
    if shape.inside:
        yield f"{indent}subgraph {shape.id}[{_label(shape.lines)}]"
        yield f"{indent}  direction TB"
        for inner in shape.inside:
            yield from _shape(inner, f"{indent}  ")
        if any(map(_is_outer, shape.inside)):  # see _links
            yield f'{indent}  subgraph {shape.id}_[" "]'
            yield f"{indent}  end"
            yield f"{indent}  style {shape.id}_ fill:none,stroke:none"
        yield f"{indent}end"
    else:
        yield f"{indent}{shape.id}{_BRACKETS[shape.kind].format(_label(shape.lines))}"


def _links(sketch: Sketch) -> list[str]:
    # Mermaid 11 fails on the innermost of three nested boxes if it meets the middle one before the
    # outer. It meets first a box's last subgraph, and then the ends of the links, in order. So an
    # outer box has an empty subgraph after it and at least one link, and links go outermost first.
    linked = {end for arrow in sketch.arrows for end in (arrow.tail, arrow.head)}
    links = [(arrow.tail.depth, _arrow(arrow)) for arrow in sketch.arrows]
    for box in sketch.root.walk():
        if box.parent and box not in linked and _is_outer(box):
            links.append((box.depth, f"  {box.parent.id}_ ~~~ {box.id}"))
    return [text for _, text in sorted(links, key=lambda link: link[0])]


def _is_outer(box: Shape) -> bool:
    """Whether it has two levels of boxes in it."""
    return any(innermost.inside for inner in box.inside for innermost in inner.inside)


def _arrow(arrow: Arrow) -> str:
    link = _LINKS[arrow.line][not arrow.pointed]
    text = f"|{_label(arrow.lines)}|" if arrow.lines else ""
    return f"  {arrow.tail.id} {link}{text} {arrow.head.id}"


def _classes(shape: Shape) -> list[str]:
    status = shape.status or "idle"
    match shape.kind:
        case "state" | "final":
            return [status]
        case "machine":
            return [f"{status}Box"]
        case "region":
            return [f"{status}Box", "region"]
        case "start":
            return ["dot"]
        case "note" | "caption":
            return [shape.kind]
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
