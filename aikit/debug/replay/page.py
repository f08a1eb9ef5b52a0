"""The page: the files in assets/, and a recording in blocks, so that it opens at once.

What every view needs is in one block. Each agent's activities and each board's keys have a block of
their own, which the page unpacks when they are first shown. Blocks are base64, so no text of the
user's is ever part of the HTML but the title.
"""

import gzip
import json
import re
from base64 import b64encode
from html import escape
from importlib.resources import files

from aikit.debug.replay.document import Document

_SCRIPTS = (
    *("common.js", "timeline.js", "answers.js", "recording.js", "live.js", "address.js"),
    *("roster.js", "lanes.js", "map.js", "chart.js", "clock.js", "boards.js", "tasks.js"),
    *("details.js", "breakpoints.js", "main.js"),
)
_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False)
_AGENT_COLUMNS = ("frames", "scenes", "orders", "values", "tasks")


def as_json(data: object) -> str:
    return _ENCODER.encode(data)


def packed(data: object) -> bytes:
    # Higher levels take several times as long on columns of numbers, and save little.
    return gzip.compress(as_json(data).encode("ascii"), compresslevel=3, mtime=0)


def page_of(document: Document, title: str) -> str:
    """A page that holds its recording, and may connect to nothing."""
    blocks = (
        f'<script type="text/plain" id="{name}">{b64encode(packed(data)).decode()}</script>'
        for name, data in _blocks(document).items()
    )
    return _page(title, "'none'", "\n".join(blocks))


def live_page(title: str, origin: str) -> str:
    """A page that asks the server at `origin` for what it shows."""
    return _page(title, origin, "")


def _blocks(document: Document) -> dict[str, object]:
    blocks: dict[str, object] = {}
    agents = []
    for index, agent in enumerate(document["agents"]):
        agents.append({name: each for name, each in agent.items() if name not in _AGENT_COLUMNS})
        blocks[f"agents-{index}"] = {name: agent.get(name) for name in _AGENT_COLUMNS}
    for index, board in enumerate(document["boards"]):
        blocks[f"boards-{index}"] = {"keys": board["keys"]}
    boards = [{"path": board["path"]} for board in document["boards"]]
    return {"core": {**document, "agents": agents, "boards": boards}, **blocks}


def _page(title: str, connect: str, data: str) -> str:
    parts = {
        "title": escape(title),
        "connect": connect,
        "style": _asset("replay.css"),
        "script": "\n".join(map(_asset, _SCRIPTS)),
        "data": data,
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda found: parts[found[1]], _asset("replay.html"))


def _asset(name: str) -> str:
    return (files("aikit.debug.replay") / "assets" / name).read_text(encoding="utf-8")
