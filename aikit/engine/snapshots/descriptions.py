"""What steps and claims were declared with, as text that is the same in every process.

An edit may shift a step or a claim to another place. Saves and reloads find it again by this text.
"""

import dis
import re
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import partial
from hashlib import blake2s
from inspect import ismethod
from numbers import Real
from types import CodeType, FunctionType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from aikit.chart.build import Chart
from aikit.chart.definition import Definition, Named, declaration_of, layers_of, name_of
from aikit.chart.kinds import Kind
from aikit.chart.nodes import Node
from aikit.conditions.text import HasText, as_text
from aikit.reflection.immutability import is_frozen
from aikit.reflection.layout import layout_of

_MAX_DEPTH = 8
# Whatever else a function's code holds differs between versions of Python.
_WORDS = {"LOAD_ATTR", "LOAD_METHOD", "LOAD_GLOBAL", "LOAD_DEREF", "LOAD_CONST", "LOAD_SMALL_INT"}


class ListedStep(NamedTuple):
    path: str
    name: str  # without the number that tells it from its namesakes
    digest: str  # of its arguments, and of all that lies inside it


_STEPS: WeakKeyDictionary[Chart, tuple[ListedStep, ...]] = WeakKeyDictionary()
_POOLS: WeakKeyDictionary[Node, tuple[str, ...]] = WeakKeyDictionary()


def steps_of(chart: Chart) -> tuple[ListedStep, ...]:
    """List every step of every task, in document order."""
    if chart not in _STEPS:
        digests: dict[Node, str] = {}
        for node in reversed(chart.nodes.values()) if chart.stages else ():
            parts = [*map(_layer_text, layers_of(node.member))]
            parts += [digests[child] for child in node.children.values()]
            digests[node] = blake2s(ascii(parts).encode(), digest_size=6).hexdigest()
        steps = (node for node in chart.nodes.values() if node.is_step)
        _STEPS[chart] = tuple(ListedStep(e.path, name_of(e.member), digests[e]) for e in steps)
    return _STEPS[chart]


def pools_of(node: Node) -> tuple[str, ...]:
    """Return the text of the expression that gives the pool, for each of the node's limits."""
    if node not in _POOLS:
        _POOLS[node] = tuple(
            str(each.pool) if isinstance(each.pool, HasText) else _text(each.pool)
            for each in node.limits
        )
    return _POOLS[node]


def _layer_text(layer: object) -> str:
    if isinstance(layer, Definition):
        declared = declaration_of(layer)
        given = declared.name, declared.kind.name, declared.kind, declared.global_state
        return _text(given, is_fixed=True)
    return name_of(layer) if isinstance(layer, Named) else _text(layer, is_fixed=True)


def _text(thing: Any, depth: int = 0, *, is_fixed: bool = False) -> str:
    """Describe a value. Unless it `is_fixed`, as a machine's data is, omit what may change."""
    if thing is None or isinstance(thing, str | bytes | bool | Enum | type):
        return as_text(thing)
    if isinstance(thing, Real):
        return str(thing).removesuffix(".0")
    cls, inner = type(thing), partial(_text, depth=depth + 1, is_fixed=is_fixed)
    if depth >= _MAX_DEPTH:
        return as_text(thing) if isinstance(thing, HasText) else cls.__name__
    if isinstance(thing, FunctionType):
        return _function_text(thing, depth + 1)
    if ismethod(thing):
        return _text((thing.__func__, thing.__self__), depth + 1)
    if isinstance(thing, partial):
        return _text((thing.func, thing.args, *thing.keywords.items()), depth + 1)
    if not (is_fixed or is_frozen(cls) or isinstance(thing, frozenset)):
        return cls.__name__
    if isinstance(thing, tuple | list):
        return f"({', '.join(map(inner, thing))})"
    if isinstance(thing, set | frozenset | dict):
        items = thing.items() if isinstance(thing, dict) else thing
        return f"{{{', '.join(sorted(map(inner, items)))}}}"
    if not layout_of(cls).is_transparent:
        return as_text(thing)
    fields = sorted(layout_of(cls).attributes(thing).items())
    if isinstance(thing, Kind):  # Its private fields are no arguments, and may hold a cache.
        fields = [(name, item) for name, item in fields if not name.startswith("_")]
    # A function among a form's arguments may be an object of the game, which goes on changing.
    given = [
        f"{name}={inner(item, is_fixed=is_fixed and not callable(item))}"
        for name, item in fields
        if item is not None
    ]
    return f"{cls.__name__}({', '.join(given)})"


def _function_text(function: FunctionType, depth: int) -> str:
    """Describe a function by its name, or a lambda by what it reads, and by what it captured."""
    is_lambda = function.__name__ == "<lambda>"
    name = ".".join(_words(function.__code__)) if is_lambda else function.__name__
    captured = list(function.__defaults__ or ())
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The variable has no value yet.
            captured.append(cell.cell_contents)
    return name + _text(tuple(captured), depth) if captured else name


def _words(code: CodeType) -> Iterator[str]:
    for each in dis.get_instructions(code):
        if isinstance(each.argval, CodeType):
            yield from _words(each.argval)
        elif each.opname in ("COMPARE_OP", "BINARY_OP"):
            # Only some versions write a test as `bool(<)`, and an index as the operator `[]`.
            yield from re.findall(r"[-+*/%<>=!&|^]+", each.argrepr)
        elif each.opname in _WORDS:
            yield each.argval if isinstance(each.argval, str) else _text(each.argval)
