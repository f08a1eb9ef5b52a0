"""What a recording file holds: plain JSON, in which tables refer to each other by index.

docs/replay.md describes it. A released version of it never changes.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from operator import eq
from types import GenericAlias
from typing import TypeAlias, TypedDict

from cattrs import BaseValidationError, Converter, transform_error

FORMAT, VERSION = "aikit-recording", 1

Scalar: TypeAlias = float | str | None


class RuleData(TypedDict):
    title: str
    sources: list[str]
    when: str
    leads: dict[str, str]  # the states that it enters, each with how


class ChartData(TypedDict):
    name: str
    states: list[str]
    rules: list[RuleData]


class StackData(TypedDict):
    chart: int
    active: list[str]
    states: list[str]  # all that are active, outermost and bottom first
    suspended: list[str]


class TermData(TypedDict):
    depth: int
    holds: bool | None
    text: str


class VerdictData(TypedDict):
    rule: int | None  # None for a command
    title: str
    status: str
    reason: str
    terms: list[TermData]
    leads: dict[str, str]


class NoteData(TypedDict):
    kind: str
    text: str


class SceneData(TypedDict):
    """What an agent did in one frame. In a reason, a term or a note, {0} stands for a value."""

    before: int
    after: int
    values: int
    notes: list[NoteData]
    verdicts: list[int]


class PathData(TypedDict):
    """From `first` on, each frame's step from the last point, in units; None while off the map."""

    first: int
    x: list[int | None]
    y: list[int | None]


class FlickerData(TypedDict):
    first: int
    last: int
    text: str


class AgentData(TypedDict):
    """Each of `scenes` lasts from its frame until the next, and takes its share of `values`."""

    name: str
    boards: list[int]
    frames: list[int]
    scenes: list[int]
    values: list[Scalar]
    path: PathData
    flickers: list[FlickerData]


class KeyData(TypedDict):
    """The writes to one key. A value of None is a deletion or an expiry."""

    name: str
    frames: list[int]
    times: list[float]
    values: list[Scalar]
    writers: list[str]


class BoardData(TypedDict):
    path: str
    keys: list[KeyData]


class MarkerData(TypedDict):
    name: str
    path: PathData


class Document(TypedDict):
    format: str
    version: int
    ticks: list[int]
    times: list[float]
    charts: list[ChartData]
    stacks: list[StackData]
    verdicts: list[VerdictData]
    scenes: list[SceneData]
    agents: list[AgentData]
    boards: list[BoardData]
    unit: float
    markers: list[MarkerData]
    walls: list[list[float]]  # each flat: x, y, x, y...
    problems: list[str]


_NONE = type(None)
_SCALARS: dict[object, set[type]] = {
    str: {str},
    int: {int},
    float: {int, float},
    int | None: {int, _NONE},
    bool | None: {bool, _NONE},
    Scalar: {int, float, str, _NONE},
}


def first_problem(data: object) -> str | None:
    """What keeps parsed JSON from being a Document, if anything does."""
    try:
        document = _converter().structure(data, Document)
    except BaseValidationError as error:
        return transform_error(error)[0]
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
    def within(what: str, indices: Iterable[int], size: int) -> Iterator[str]:
        if not all(0 <= index < size for index in set(indices)):
            yield f"{what} refers to an entry that is not there"

    frames, scenes = len(document["ticks"]), document["scenes"]
    if not frames or frames != len(document["times"]):
        yield "ticks and times do not pair up"
    yield from within("a stack", (s["chart"] for s in document["stacks"]), len(document["charts"]))
    for scene in scenes:
        yield from within("a scene", (scene["before"], scene["after"]), len(document["stacks"]))
        yield from within("a scene", scene["verdicts"], len(document["verdicts"]))
    for agent in document["agents"]:
        who = f"agent {agent['name']!r}"
        yield from within(who, agent["frames"], frames)
        yield from within(who, agent["scenes"], len(scenes))
        yield from within(who, agent["boards"], len(document["boards"]))
        values = sum(scenes[scene]["values"] for scene in agent["scenes"])
        if len(agent["frames"]) != len(agent["scenes"]) or values != len(agent["values"]):
            yield f"the columns of {who} do not line up"
    for board in document["boards"]:
        for key in board["keys"]:
            size = len(key["frames"])
            if not size == len(key["times"]) == len(key["values"]) == len(key["writers"]):
                yield f"the columns of key {key['name']!r} do not line up"
