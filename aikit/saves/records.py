"""The save format as records, and the strict converter between them and JSON data.

A field of type `Any` holds a user's value, which `writing` and `reading` deal with.
"""

import re
import reprlib
from collections.abc import Callable
from functools import cache, partial
from math import isfinite
from typing import Any, TypeVar, get_origin

import attrs
import cattrs
from attrs import Factory, frozen
from cattrs.cols import list_structure_factory
from cattrs.gen import make_dict_structure_fn

from aikit.errors import did_you_mean, list_problems
from aikit.saves.migrations import upgraded
from aikit.saves.places import SaveError

FORMAT, VERSION = "aikit.save", 3


@frozen
class SavedState:
    path: str
    kind: str
    awake: bool
    clock: float
    pushed_by: str | None = None
    type: str | None = None
    functions: str | None = None
    data: Any = None
    as_configured: list[str] | None = None
    # Since format 2.
    claims: list[str | None] = Factory(list)
    ended: str | None = None
    # Since format 3.
    vacant: bool = False
    pools: list[str] = Factory(list)
    has_global: bool = False
    unentered: bool = False
    out_of_reach: bool = False
    lost: bool = False


@frozen
class SavedEnding:
    succeeded: bool
    origin: str
    reason: str = ""


@frozen
class SavedEvent:
    event: Any
    path: str
    step: str | None = None
    alone: bool = False
    wanted: dict[str, bool] = Factory(dict)  # since format 3


@frozen
class SavedTasks:
    clocks: dict[str, float] = Factory(dict)
    notes: dict[str, dict[str, Any]] = Factory(dict)
    endings: dict[str, SavedEnding] = Factory(dict)
    events: list[SavedEvent] = Factory(list)
    offer_due: bool = False
    owed: float | None = None


NO_TASKS = SavedTasks()


@frozen
class SavedBrain:
    name: str
    machine: str
    time: float
    states: list[SavedState]
    previous: str | None
    history: dict[str, list[str]]
    cooldowns: dict[str, float]
    holding: dict[str, float]
    # Since format 2.
    durations: dict[str, float] = Factory(dict)
    stream: str | None = None
    tasks: SavedTasks = NO_TASKS
    context: dict[str, Any] = Factory(dict)
    # Since format 3.
    links: dict[str, Any] = Factory(dict)
    steps: int | None = None
    claimants: list[str] = Factory(list)


@frozen
class SavedPart:
    type: str
    fields: dict[str, Any] = Factory(dict)
    links: dict[str, Any] = Factory(dict)


@frozen
class SavedTables:
    """The tables that a save's references index. They stand beside its subject, since format 3."""

    parts: list[SavedPart] = Factory(list)
    shared: list[Any] = Factory(list)
    steps: list[list[list[str]]] = Factory(list)


@frozen
class SavedValue:
    key: str
    written: float
    value: Any


@frozen
class SavedBoard:
    path: str
    values: list[SavedValue]
    moved_from: str | None = None


@frozen
class SavedTree:
    time: float
    carry: float
    boards: list[SavedBoard]
    counts_rounds: bool = False


@frozen
class SavedAgent:
    serial: int
    group: str | None
    every: int
    wait: int
    brain: SavedBrain
    speed: float = 1.0  # since format 2


@frozen
class SavedMessage:
    number: int
    due: float
    to: str | None
    group: str | None
    addressee: int | None
    event: Any


@frozen
class SavedPace:
    every: int
    spawned: int


@frozen
class SavedWorld:
    time: float
    ticks: int
    spawned: int
    posted: int
    paces: list[SavedPace]
    blackboard: SavedTree
    agents: list[SavedAgent]
    messages: list[SavedMessage]
    # Since format 2.
    seed: str | None = None
    lives: dict[str, int] = Factory(dict)
    shuffle: bool | None = None  # a save that does not say leaves the world as it was made


@frozen
class SavedArray:
    type: str
    data: str
    labels: list[str] | None = None
    shape: list[int] | None = None  # only a shared array has one


@frozen
class SavedActive:
    path: str
    kind: str
    awake: bool


@frozen
class SavedNode:
    clock: SavedArray
    data: dict[str, SavedArray] = Factory(dict)
    cooldowns: dict[str, SavedArray] = Factory(dict)
    holding: dict[str, SavedArray] = Factory(dict)
    durations: dict[str, SavedArray] = Factory(dict)


@frozen
class SavedCrowd:
    machine: str
    time: float
    ticks: int
    next_id: int
    seed: str
    board_time: float
    board_carry: float
    ids: SavedArray
    times: SavedArray
    streams: SavedArray | None
    fields: dict[str, SavedArray]
    squad: SavedArray | None
    squad_fields: dict[str, SavedArray]
    written: dict[str, SavedArray]
    previous: SavedArray
    configurations: list[list[SavedActive]]
    configuration: SavedArray
    nodes: dict[str, SavedNode]
    shuffle: bool | None = None  # a save that does not say leaves the crowd as it was made
    shared: dict[str, SavedArray] = Factory(dict)


Whole = TypeVar("Whole", SavedBrain, SavedTree, SavedWorld, SavedCrowd)
R = TypeVar("R")

_TABLES = tuple(attrs.fields_dict(SavedTables))
_SUBJECTS: dict[type, str] = {
    SavedBrain: "brain",
    SavedTree: "blackboard",
    SavedWorld: "world",
    SavedCrowd: "crowd",
}
_NOUNS = {
    str: "text",
    bool: "true or false",
    int: "a whole number",
    list: "a list",
    dict: "an object",
}


def to_data(
    record: SavedBrain | SavedTree | SavedWorld | SavedCrowd, tables: SavedTables | None = None
) -> dict[str, Any]:
    content, beside = map(_converter().unstructure, (record, tables or SavedTables()))
    return {"format": FORMAT, "version": VERSION, _SUBJECTS[type(record)]: content, **beside}


def from_data(data: Any, cls: type[Whole]) -> Whole:
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise SaveError(
            f"{reprlib.repr(data)} is not a save. Give what save() returned, or load() read."
        )
    check_version(data)
    subject = _SUBJECTS[cls]
    found = [key for key in data if key not in ("format", "version", *_TABLES)]
    if found != [subject]:
        held = " and ".join(map(repr, found)) or "nothing"
        raise SaveError(f"the save holds {held}, where a {subject}'s holds {subject!r} alone.")
    return _structured(upgraded(subject, data[subject], data["version"]), cls, subject)


def tables_in(data: dict[str, Any]) -> SavedTables:
    """The tables of a save that `from_data` has accepted."""
    return _structured({key: data[key] for key in _TABLES if key in data}, SavedTables, "save")


def _structured(data: object, cls: type[R], name: str) -> R:
    try:
        return _converter().structure(data, cls)
    except (cattrs.BaseValidationError, SaveError) as error:
        problems = cattrs.transform_error(error, name, lambda cause, _: _describe(cause))
        raise SaveError(list_problems("the save", problems)) from None


def counter_text(counter: int | None) -> str | None:
    """Write a stream's counter as text, since many JSON readers round numbers this large."""
    return None if counter is None else f"{counter:016x}"


def counter_in(text: str | None) -> int | None:
    if text is not None and not re.fullmatch("[0-9a-f]{16}", text):
        raise SaveError(f"{reprlib.repr(text)} is not a random stream. The save is damaged.")
    return None if text is None else int(text, 16)


def check_version(data: dict[str, Any]) -> None:
    version = data.get("version")
    if type(version) is not int or version < 1:
        raise SaveError(f"the save's version is {reprlib.repr(version)}. It is damaged.")
    if version > VERSION:
        raise SaveError(
            f"the save is in format {version}, and this release of aikit reads up to format "
            f"{VERSION}. Upgrade aikit."
        )


def _exactly(value: object, cls: type) -> Any:
    if type(value) is not cls:
        raise SaveError(f"{reprlib.repr(value)} is not {_NOUNS[cls]}")
    return value


def _describe(error: BaseException) -> str:
    return "a required key is missing" if isinstance(error, KeyError) else str(error)


def _number(value: Any, _: object) -> float:
    if type(value) not in (int, float) or not isfinite(value):
        raise SaveError(f"{reprlib.repr(value)} is not a finite number")
    return float(value)


def _is_generic(origin: type, annotation: object) -> bool:
    return get_origin(annotation) is origin


@cache
def _converter() -> cattrs.Converter:
    """Make a strict converter. By default cattrs reads "false" as True, and 1.9 as 1."""
    converter = cattrs.Converter(omit_if_default=True)
    for scalar in (str, bool, int):
        converter.register_structure_hook(scalar, _exactly)
    converter.register_structure_hook(float, _number)
    converter.register_unstructure_hook_func(lambda cls: cls is Any, lambda value: value)

    def list_hook(cls: Any) -> Callable[[Any, Any], Any]:
        structure = list_structure_factory(cls, converter)
        return lambda value, _: structure(_exactly(value, list), cls)

    def dict_hook(cls: Any) -> Callable[[Any, Any], Any]:
        structure = converter.gen_structure_mapping(cls)
        return lambda value, _: structure(_exactly(value, dict), cls)

    def record_hook(cls: Any) -> Callable[[Any, Any], Any]:
        structure, names = make_dict_structure_fn(cls, converter), attrs.fields_dict(cls)

        def strictly(value: Any, _: Any) -> Any:
            for key in _exactly(value, dict):
                if key not in names:
                    raise SaveError(f"the key {key!r} is unknown.{did_you_mean(str(key), names)}")
            return structure(value, cls)

        return strictly

    converter.register_structure_hook_factory(partial(_is_generic, list), list_hook)
    converter.register_structure_hook_factory(partial(_is_generic, dict), dict_hook)
    converter.register_structure_hook_factory(attrs.has, record_hook)
    return converter
