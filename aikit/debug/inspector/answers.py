"""Answering a page's question with a document, a small piece of work at a time."""

from collections.abc import Generator, Iterator
from itertools import chain, islice
from typing import Any, TypeAlias

from aikit.debug.inspector.messages import AskAgent, AskLanes, AskMoment, PageQuestion
from aikit.debug.record.boards import RecordedKey
from aikit.debug.record.capture import Capture
from aikit.debug.record.playback import tracks_in
from aikit.debug.replay.export import Exporter
from aikit.debug.replay.page import as_json
from aikit.debug.replay.paths import agent_points
from aikit.debug.replay.tables import Charts

# It pauses at each `next`, and at the end returns the fields of the answer.
Answering: TypeAlias = Generator[None, None, dict[str, Any]]

# These are as much as the page draws.
_MAX_BOARDS, _MAX_KEYS = 20, 200
_MAX_TRAILS = 24
_ITEMS_AT_ONCE = 20
_LANE_FIELDS = ("name", "lives", "lane", "flickers")


class _Encoded(list[str]):
    """Items that are JSON already. As objects, they would keep the garbage collector busy."""


def version_of(capture: Capture) -> str:
    """A value that changes whenever the recorder gains data, so a page can tell it is stale."""
    capture.note_refusals()
    frame = capture.frame
    return f"{frame.number}.{len(frame.records)}.{capture.steps}.{hash(frame.refusals)}"


def answer(question: PageQuestion, capture: Capture, charts: Charts) -> Answering:
    """`charts` are those that the page has been sent."""
    window = capture.window
    if isinstance(question, AskMoment):
        return (yield from _moment(question, capture, charts))
    if isinstance(question, AskLanes) and question.version == version_of(capture):
        return {}
    yield from capture.outlines.sort()
    version = version_of(capture)
    start = min(max(question.since, window.first), window.newest.number)
    exporter = Exporter(capture, range(start, window.newest.number + 1), charts)
    if isinstance(question, AskAgent):
        yield from exporter.add_activities([question.agent])
        yield from exporter.finish()
        return {"document": exporter.document}
    agents = _Encoded()
    for _ in exporter.add_lanes(list(capture.tracks)):
        for agent in exporter.take_agents():
            agents.append(as_json({name: agent.get(name) for name in _LANE_FIELDS}))
        yield None
    if question.version is None:
        exporter.add_walls()
    yield from exporter.finish()
    return {"document": {**exporter.document, "agents": agents}, "version": version}


def _moment(question: AskMoment, capture: Capture, charts: Charts) -> Answering:
    agent, frame, window = question.agent, question.frame, capture.window
    if frame not in window.span:
        return {}
    if frame == window.newest.number:
        capture.refresh()
    exporter, names = Exporter(capture, range(frame, frame + 1), charts), list(capture.tracks)
    keys, is_cut = _keys_of(agent, exporter, capture)
    with_trails, shown = names if len(names) <= _MAX_TRAILS else [agent], window[frame]
    for _ in chain(
        exporter.add_activities([agent]),
        exporter.add_tasks([agent]),
        exporter.add_boards([agent], keys),
        exporter.add_paths(with_trails),
    ):
        yield None
        if frame < window.first:
            return {}
    dots = _Encoded()
    for name in names if with_trails is not names and shown.points else ():
        tracks = tracks_in(capture.tracks.get(name, ()), range(frame, frame + 1))
        if name != agent and (point := agent_points([shown], tracks)):
            dots.append(as_json([name, *point[1:]]))
        yield None
    yield from exporter.finish()
    return {"document": exporter.document, "dots": dots, "cut": is_cut}


def _keys_of(agent: str, exporter: Exporter, capture: Capture) -> tuple[list[RecordedKey], bool]:
    """The keys on an agent's boards, or on any if it has none, and whether some are left out."""
    bindings = exporter.bindings_of(agent)[-1:]
    boards = {board: None for each in bindings for board in (*each.bound, *each.wrote)}
    if bindings and not bindings[0].bound:
        some = islice(capture.boards.keys.values(), _MAX_BOARDS * _MAX_KEYS + 1)
        boards |= {key.board: None for key in some}
    shown = list(boards)[:_MAX_BOARDS]
    keys = [key for board in shown for key in islice(board.keys.values(), _MAX_KEYS)]
    return keys, len(boards) > len(shown) or any(len(board.keys) > _MAX_KEYS for board in shown)


def in_pieces(data: object, depth: int = 0) -> Iterator[str]:
    """JSON in pieces, because no other thread runs while `json` encodes."""
    if isinstance(data, dict) and depth < 2 and data:
        for at, (name, each) in enumerate(data.items()):
            yield f"{',' if at else '{'}{as_json(name)}:"
            yield from in_pieces(each, depth + 1)
        yield "}"
    elif isinstance(data, _Encoded):
        yield f"[{','.join(data)}]"
    elif isinstance(data, list) and data and isinstance(data[0], dict):
        for at in range(0, len(data), _ITEMS_AT_ONCE):
            yield ("," if at else "[") + as_json(data[at : at + _ITEMS_AT_ONCE])[1:-1]
        yield "]"
    else:
        yield as_json(data)
