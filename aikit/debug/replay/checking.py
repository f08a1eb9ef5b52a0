"""Whether parsed JSON is a whole recording."""

from collections.abc import Iterable, Iterator
from functools import partial
from operator import eq
from types import GenericAlias
from typing import Any

from cattrs import BaseValidationError, Converter, transform_error

from aikit.debug.replay.document import AgentData, Document, JsonScalar

_NONE = type(None)
_SCALARS: dict[object, set[type]] = {
    str: {str},
    int: {int},
    bool: {bool},
    float: {int, float},
    str | None: {str, _NONE},
    int | None: {int, _NONE},
    float | None: {int, float, _NONE},
    bool | None: {bool, _NONE},
    JsonScalar: {int, float, str, _NONE},
}


def wrong_shape(data: object, shape: Any) -> str | None:
    """The first field that is missing or of the wrong type, if there is one."""
    try:
        _converter().structure(data, shape)
    except BaseValidationError as error:
        return transform_error(error)[0]
    return None


def mismatch(document: Document) -> str | None:
    """The first index or column that does not fit the rest, if there is one."""
    return next(_mismatches(document), None)


def _converter() -> Converter:
    """It checks and never coerces, and takes a column of a million values in one pass."""
    converter = Converter()
    for hint, allowed in _SCALARS.items():
        converter.register_structure_hook(hint, partial(_one, allowed))
        is_column = partial(eq, GenericAlias(list, hint))
        converter.register_structure_hook_func(is_column, partial(_column, allowed))
    return converter


def _one(allowed: set[type], value: object, _: object) -> object:
    if type(value) not in allowed:
        raise ValueError
    return value


def _column(allowed: set[type], values: object, _: object) -> object:
    if type(values) is not list or not set(map(type, values)) <= allowed:
        raise ValueError
    return values


def _mismatches(document: Document) -> Iterator[str]:
    if not document["ticks"] or len(document["ticks"]) != len(document["times"]):
        yield "ticks and times do not pair up"
    stacks, verdicts = range(len(document["stacks"])), range(len(document["verdicts"]))
    charts = range(len(document["charts"]))
    yield from _within("a stack", (stack["chart"] for stack in document["stacks"]), charts)
    for activity in document["scenes"]:
        yield from _within("a scene", (activity["before"], activity["after"]), stacks)
        yield from _within("a scene", activity["verdicts"] + activity["answers"], verdicts)
        yield from _within("a scene", [activity["findings"]], range(len(document["findings"])))
    if len(document["asides"]) != len(document["standings"]):
        yield "standings and asides do not pair up"
    for agent in document["agents"]:
        yield from _agent_mismatches(document, agent)
    for board in document["boards"]:
        for key in board["keys"]:
            names = ["frames", "orders", "kinds", "times", "values", "mutable", "writers"]
            columns: Any = key
            names += ("confidences", "lasts") * bool(key["confidences"] or key["lasts"])
            if len({len(columns[name]) for name in names}) > 1:
                yield f"the columns of key {key['name']!r} do not line up"


def _agent_mismatches(document: Document, agent: AgentData) -> Iterator[str]:
    who, activities, lane = f"agent {agent['name']!r}", document["scenes"], agent["lane"]
    tasks, standings = agent["tasks"], document["standings"]
    frames = range(document["first"], document["first"] + len(document["ticks"]))
    for column in (agent["frames"], tasks["frames"], lane["starts"], *lane["marks"].values()):
        yield from _within(who, column, frames)
    yield from _within(who, agent["scenes"], range(len(activities)))
    yield from _within(who, lane["stacks"], range(len(document["stacks"])))
    for binding in agent["bindings"]:
        yield from _within(who, binding["bound"] + binding["wrote"], range(len(document["boards"])))
    yield from _within(who, tasks["standings"], range(len(standings)))
    timers = {n: sum(row["kind"] == "timer" for row in standings[n]) for n in {*tasks["standings"]}}
    values = sum(activities[number]["values"] for number in agent["scenes"])
    if not (
        len(agent["frames"]) == len(agent["scenes"]) == len(agent["orders"])
        and len(lane["starts"]) == len(lane["stacks"])
        and len(tasks["frames"]) == len(tasks["standings"])
        and sum(timers[number] for number in tasks["standings"]) == len(tasks["values"])
        and values == len(agent["values"])
    ):
        yield f"the columns of {who} do not line up"


def _within(what: str, indices: Iterable[int], allowed: range) -> Iterator[str]:
    if not all(index in allowed for index in set(indices)):
        yield f"{what} refers to an entry that is not there"
