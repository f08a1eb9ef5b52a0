"""The event classes that a machine can take though none of its rules names them."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from inspect import unwrap
from types import ModuleType
from typing import Any

from aikit.chart.blueprint import kind_of_state
from aikit.chart.build import Chart
from aikit.reflection.fields import is_record
from aikit.states import hook_in


def event_classes(chart: Chart) -> Iterator[type]:
    """Yield the subclasses of rules' events, and the records and enums that `handle` can see.

    A hook must name a class to test an event for it, so this finds the class in a new process too.
    Nothing is imported.
    """
    named = [on for on in chart.events if isinstance(on, type)]
    pending = [cls for cls in named if cls is not object]
    while pending:
        # attrs replaces a class by a slotted copy, and the discarded one may still be listed.
        listed: list[type] = type.__subclasses__(pending.pop())
        below = {(cls.__module__, cls.__qualname__): cls for cls in listed}
        pending += below.values()
        yield from below.values()

    functions: list[Any] = [rule.where for rule in chart.rules.values() if object in rule.on]
    for blueprint in (node.blueprint for node in chart.nodes.values()):
        if "handle" in blueprint.hooks:
            cls = blueprint.cls
            functions.append(hook_in(cls, "handle") if cls else blueprint.shared.handle)
        if blueprint.cls and kind_of_state(blueprint.cls).is_task:
            functions.append(getattr(blueprint.cls, "run", None))
    functions.append(getattr(chart.root.global_state, "handle", None))
    seen: set[int] = set()
    for function in functions:
        for thing in _visible_to(unwrap(getattr(function, "func", function)), seen):
            if isinstance(thing, type) and (is_record(thing) or issubclass(thing, Enum)):
                yield thing


def _visible_to(function: object, seen: set[int]) -> Iterator[object]:
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):  # a cell that is still empty
            yield cell.cell_contents
    names = getattr(function, "__globals__", {})
    if id(names) not in seen:
        seen.add(id(names))
        for thing in list(names.values()):
            if not isinstance(thing, ModuleType):
                yield thing
            elif thing.__name__.partition(".")[0] not in (*sys.stdlib_module_names, "aikit"):
                yield from list(vars(thing).values())  # as in `events.Noise`
