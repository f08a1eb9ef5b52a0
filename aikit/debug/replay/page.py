"""The replay page: the files in assets/, and a recording packed so that it opens at once.

What every view needs is in one block. Each agent's scenes and each board's writes have a block of
their own, which the page unpacks when they are first shown. Blocks are base64, so no text of the
user's is ever part of the HTML but the title.
"""

import gzip
import json
import re
from base64 import b64encode
from html import escape
from importlib.resources import files

from aikit.debug.replay.document import AgentData, Document

_SCRIPTS = ("data.js", "lanes.js", "map.js", "inspector.js", "main.js")


def packed(data: object) -> bytes:
    text = json.dumps(data, separators=(",", ":"), allow_nan=False, check_circular=False)
    # Higher levels take several times as long on columns of numbers, and save little.
    return gzip.compress(text.encode("ascii"), compresslevel=3, mtime=0)


def page_of(document: Document, title: str) -> str:
    agents, boards = document["agents"], document["boards"]
    blocks: dict[str, object] = {
        "core": {
            **document,
            "agents": [_overview(document, agent) for agent in agents],
            "boards": [board["path"] for board in boards],
        }
    }
    for index, agent in enumerate(agents):
        blocks[f"agent-{index}"] = [agent["frames"], agent["scenes"], agent["values"]]
    for index, board in enumerate(boards):
        blocks[f"board-{index}"] = board["keys"]
    parts = {
        "title": escape(title),
        "style": _asset("replay.css"),
        "script": "\n".join(map(_asset, _SCRIPTS)),
        "data": "\n".join(
            f'<script type="text/plain" id="{name}">{b64encode(packed(data)).decode()}</script>'
            for name, data in blocks.items()
        ),
    }
    return re.sub(
        r"\{\{(title|style|script|data)\}\}", lambda m: parts[m[1]], _asset("replay.html")
    )


def _overview(document: Document, agent: AgentData) -> dict[str, object]:
    """An agent's lane: where each of its stacks begins, and the frames with something to see."""
    scenes = document["scenes"]
    starts: list[int] = []
    stacks: list[int] = []
    marks: dict[str, list[int]] = {"change": [], "event": [], "error": [], "life": []}
    ends = [*agent["frames"][1:], len(document["ticks"])]
    for frame, end, number in zip(agent["frames"], ends, agent["scenes"], strict=False):
        scene = scenes[number]
        if not stacks or scene["after"] != stacks[-1]:
            starts.append(frame)
            stacks.append(scene["after"])
        if scene["notes"]:
            for kind in marks.keys() & {note["kind"] for note in scene["notes"]}:
                marks[kind] += range(frame, end)
    return {
        "name": agent["name"],
        "boards": agent["boards"],
        "path": agent["path"],
        "flickers": agent["flickers"],
        "starts": starts,
        "stacks": stacks,
        "marks": marks,
    }


def _asset(name: str) -> str:
    return (files("aikit.debug.replay") / "assets" / name).read_text(encoding="utf-8")
