"""Reading a recording of any format version as one of the present version.

The fields that an old one lacks are first put in empty, so that it can be checked as a new one is.
They are then worked out from the rest, as far as that tells.
"""

import re
from collections.abc import Callable
from typing import Any, TypedDict

from aikit.debug.explain.verdicts import HELD, rank_of
from aikit.debug.replay.checking import mismatch, wrong_shape
from aikit.debug.replay.document import (
    VERSION,
    AgentData,
    AsidesData,
    ChartData,
    Document,
    FindingsData,
    JsonScalar,
    StackData,
)
from aikit.debug.replay.tables import template

_NO_ASIDES = {"topic": "", "otherwise": "", "scores": ""}
# The tasks of versions 1 and 2 that have steps. The list is closed, as those versions are.
_WITH_STEPS = ("sequence", "fallback", "choice")


class _OldRule(TypedDict):
    sources: list[str]
    leads: dict[str, str]


class _OldChart(TypedDict):
    rules: list[_OldRule]


class _OldVerdict(TypedDict):
    rule: int | None


class _OldDocument(TypedDict):
    """What versions 1 and 2 have, and the present one has not."""

    charts: list[_OldChart]
    verdicts: list[_OldVerdict]


def bring_up_to_date(data: Any) -> str | None:
    """Make parsed JSON a Document, in place. If it is damaged, return what is wrong with it."""
    version, data["version"] = data["version"], VERSION
    if version < 2:
        _add_fields_of_2(data)
    if version < 3:
        _add_fields_of_3(data)
    damage = wrong_shape(data, Document) or mismatch(data)
    if damage or version == VERSION:
        return damage
    if damage := wrong_shape(data, _OldDocument):
        return damage
    if version < 2:
        _work_out_2(data)
    _work_out_3(data)
    return None


def _items(owner: dict[str, Any], name: str) -> list[Any]:
    """A list's items before it has been checked. It has none if it is damaged."""
    found = owner.get(name)
    return found if isinstance(found, list) else []


def _add(owner: dict[str, Any], name: str, fields: Callable[[Any], dict[str, Any]]) -> None:
    for each in _items(owner, name):
        if isinstance(each, dict):
            each.update(fields(each))


def _add_to_keys(data: Any, fields: Callable[[Any], dict[str, Any]]) -> None:
    for board in _items(data, "boards"):
        _add(board if isinstance(board, dict) else {}, "keys", fields)


def _add_fields_of_2(data: Any) -> None:
    """Version 1 read objects only now and then, and knew no order within a frame."""

    def of_agent(agent: Any) -> dict[str, Any]:
        return {
            "lane": {"starts": [], "stacks": [], "marks": {}},
            "bindings": [{"frame": 0, "bound": agent.pop("boards", None), "wrote": []}],
            "tasks": {"frames": [], "standings": [], "values": []},
            "orders": [None] * len(_items(agent, "frames")),
        }

    def of_key(key: Any) -> dict[str, Any]:
        count = len(_items(key, "frames"))
        return {"orders": [0] * count, "kinds": [""] * count, "mutable": [False] * count}

    data.update(first=0, unread=list(range(len(_items(data, "ticks")))), standings=[])
    _add(data, "stacks", lambda _: {"ended": {}})
    _add(data, "charts", lambda _: {"kinds": {}, "finals": []})
    _add(data, "verdicts", lambda _: {"kind": "", "held": False})
    _add(data, "agents", of_agent)
    _add_to_keys(data, of_key)


def _add_fields_of_3(data: Any) -> None:
    nothing: AsidesData = {"texts": {}, "scores": {}, "failures": []}
    asides = [nothing] * len(_items(data, "standings"))
    findings = [{"states": {}, "elsewhere": "", "reached": [], "places": []}]
    data.update(openings={}, refusals=[], asides=asides, findings=findings)
    _add(data, "charts", lambda _: {"dormant": []})
    _add(data, "verdicts", lambda _: {"place": 0, "rank": 0, **_NO_ASIDES})
    _add(data, "scenes", lambda _: {"answers": [], "findings": 0})
    _add(data, "agents", lambda _: {"lives": []})
    _add_to_keys(data, lambda _: {"confidences": [], "lasts": []})


def _work_out_2(data: Any) -> None:
    for verdict in data["verdicts"]:
        verdict["kind"] = "command" if verdict["rule"] is None else "rule"
        verdict["held"] = verdict["status"] in HELD
    for key in (key for board in data["boards"] for key in board["keys"]):
        # Frame 0 also has what was written before it, and only an expiry is a write by nobody.
        rows = zip(key["frames"], key["values"], key["writers"], strict=True)
        key["kinds"] = [
            "write" if frame and (writer or value is None) else "found"
            for frame, value, writer in rows
        ]
        key["mutable"] = [_may_be_an_object(value) for value in key["values"]]
    for agent in data["agents"]:
        _draw_lane(data, agent)


def _work_out_3(data: Any) -> None:
    """Before version 3, the page worded the answers to "why not" by itself."""
    for chart in data["charts"]:
        rules = enumerate(chart["rules"])
        chart["dormant"] = [_dormant(chart, place, rule) for place, rule in rules]
    data["findings"] = []
    for scene in data["scenes"]:
        before, after = data["stacks"][scene["before"]], data["stacks"][scene["after"]]
        chart, numbers = data["charts"][after["chart"]], scene["verdicts"]
        verdicts = [data["verdicts"][number] for number in numbers]
        scene["findings"] = len(data["findings"])
        data["findings"].append(_findings(before, after, verdicts))
        for each in verdicts:
            each["place"] = len(chart["rules"]) if each["rule"] is None else each["rule"]
            each["rank"] = rank_of(each["status"])
            if each["kind"] != "step":
                each["leads"] = _with_steps(chart, each["leads"])
        scene["answers"] = numbers
        scene["verdicts"] = [n for n in numbers if data["verdicts"][n]["kind"] != "step"]
        for note in scene["notes"]:
            # Of a task's notes, only that of a failure ends in a value, which is its reason.
            if note["kind"] == "task" and re.search(r" \{\d+\}$", note["text"]):
                note["kind"] = "failure"
    for agent in data["agents"]:
        for frame, number in zip(agent["frames"], agent["scenes"], strict=True):
            if any(note["kind"] == "failure" for note in data["scenes"][number]["notes"]):
                agent["lane"]["marks"].setdefault("failure", []).append(frame)


def _dormant(chart: ChartData, place: int, rule: Any) -> dict[str, Any]:
    sources = rule["sources"]
    reason = f"{', '.join(sources)} {'are' if len(sources) > 1 else 'is'} not active"
    return {
        "kind": "rule",
        "place": place,
        "rank": rank_of("inactive"),
        "title": rule["title"],
        "status": "inactive",
        "held": False,
        "reason": template(reason),
        "terms": [],
        "leads": _with_steps(chart, rule["leads"]),
        **_NO_ASIDES,
    }


def _with_steps(chart: ChartData, leads: dict[str, str]) -> dict[str, str]:
    found = dict(leads)
    for task in leads:
        if any(kind in _WITH_STEPS for kind in chart["kinds"].get(task, ())):
            for path in chart["states"]:
                if path.startswith(f"{task}/"):
                    found.setdefault(path, f"through {task}")
    return found


def _findings(before: StackData, after: StackData, verdicts: list[Any]) -> FindingsData:
    def awake(stack: StackData) -> list[str]:
        return [path for path in stack["states"] if path not in stack["suspended"]]

    fired = (way for each in verdicts if each["status"] == "fires" for way in each["leads"].items())
    entered = [*awake(after), *(path for path, how in fired if not how.startswith("through"))]
    states = {path: f"entered {path}" for path in entered}
    states |= {path: f"was in {path} already" for path in awake(before)}
    place = template(" + ".join(before["active"]))
    elsewhere = f"was in {place}, not {{0}}" if place else "was stopped"
    places = [each["rule"] for each in verdicts if each["rule"] is not None]
    return {"states": states, "elsewhere": elsewhere, "reached": list(states), "places": places}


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
