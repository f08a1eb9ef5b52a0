"""Reading a recording of any format version as one of the present version."""

from typing import Any, TypedDict

from aikit.debug.explain.verdicts import HELD
from aikit.debug.replay.checking import mismatch, wrong_shape
from aikit.debug.replay.document import (
    VERSION,
    AgentData,
    Document,
    FlickerData,
    JsonScalar,
    MarkerData,
    NoteData,
    PathData,
    RuleData,
    TermData,
)


class _Chart1(TypedDict):
    name: str
    states: list[str]
    rules: list[RuleData]


class _Stack1(TypedDict):
    chart: int
    active: list[str]
    states: list[str]
    suspended: list[str]


class _Verdict1(TypedDict):
    rule: int | None
    title: str
    status: str
    reason: str
    terms: list[TermData]
    leads: dict[str, str]


class _Activity1(TypedDict):
    before: int
    after: int
    values: int
    notes: list[NoteData]
    verdicts: list[int]


class _Agent1(TypedDict):
    name: str
    boards: list[int]
    frames: list[int]
    scenes: list[int]
    values: list[JsonScalar]
    path: PathData
    flickers: list[FlickerData]


class _Key1(TypedDict):
    name: str
    frames: list[int]
    times: list[float]
    values: list[JsonScalar]
    writers: list[str]


class _Board1(TypedDict):
    path: str
    keys: list[_Key1]


class _Document1(TypedDict):
    ticks: list[int]
    times: list[float]
    charts: list[_Chart1]
    stacks: list[_Stack1]
    verdicts: list[_Verdict1]
    scenes: list[_Activity1]
    agents: list[_Agent1]
    boards: list[_Board1]
    unit: float
    markers: list[MarkerData]
    walls: list[list[float]]
    problems: list[str]


def bring_up_to_date(data: Any) -> str | None:
    """Make parsed JSON a Document, in place. If it is damaged, return what is wrong with it."""
    if data["version"] == VERSION:
        return wrong_shape(data, Document) or mismatch(data)
    if damage := wrong_shape(data, _Document1):
        return damage
    _add_fields(data)
    if damage := mismatch(data):
        return damage
    for agent in data["agents"]:
        _draw_lane(data, agent)
    return None


def _add_fields(data: Any) -> None:
    """Version 1 read objects only now and then, and knew no order within a frame."""
    data.update(version=VERSION, first=0, unread=list(range(len(data["ticks"]))))
    data["standings"] = []
    for stack in data["stacks"]:
        stack["ended"] = {}
    for chart in data["charts"]:
        chart.update(kinds={}, finals=[])
    for verdict in data["verdicts"]:
        verdict["kind"] = "command" if verdict["rule"] is None else "rule"
        verdict["held"] = verdict["status"] in HELD
    for agent in data["agents"]:
        agent["lane"] = {"starts": [], "stacks": [], "marks": {}}
        agent["bindings"] = [{"frame": 0, "bound": agent.pop("boards"), "wrote": []}]
        agent["tasks"] = {"frames": [], "standings": [], "values": []}
        agent["orders"] = [None] * len(agent["frames"])
    for key in (key for board in data["boards"] for key in board["keys"]):
        # Frame 0 also has what was written before it, and only an expiry is a write by nobody.
        rows = zip(key["frames"], key["values"], key["writers"], strict=False)
        key["kinds"] = [
            "write" if frame and (writer or value is None) else "found"
            for frame, value, writer in rows
        ]
        key["orders"] = [0] * len(key["frames"])
        key["mutable"] = [_may_be_an_object(value) for value in key["values"]]


def _may_be_an_object(value: JsonScalar) -> bool:
    if not isinstance(value, str) or value in ("None", "True", "False"):
        return False
    is_tuple_of_numbers = set(value) <= set("(), -.e0123456789")
    return not (value.startswith(("'", '"')) or is_tuple_of_numbers)


def _draw_lane(document: Document, agent: AgentData) -> None:
    lane, ends = agent["lane"], [*agent["frames"][1:], len(document["ticks"])]
    for frame, end, number in zip(agent["frames"], ends, agent["scenes"], strict=False):
        activity = document["scenes"][number]
        if not lane["stacks"] or activity["after"] != lane["stacks"][-1]:
            lane["starts"].append(frame)
            lane["stacks"].append(activity["after"])
        for kind in dict.fromkeys(note["kind"] for note in activity["notes"]):
            lane["marks"].setdefault(kind, []).extend(range(frame, end))
