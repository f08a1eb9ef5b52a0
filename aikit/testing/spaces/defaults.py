"""A context's own defaults, which a proof must cover even where they break an annotation."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from functools import partial
from typing import Any

from aikit.binding.live import ABSENT
from aikit.blackboard import Key
from aikit.conditions.thresholds import same
from aikit.reflection.typecheck import fits
from aikit.testing.spaces.shapes import Drawn, Fixed, OneOf, ScalarLeaf, Shape, Unfilled
from aikit.testing.spaces.vectors import AXES


def made_by_default(make: Callable[[], object] | None) -> list[object]:
    """Return `[make()]`, or `[]` if there is no `make` or it raises."""
    with suppress(Exception):
        return [] if make is None else [make()]
    return []


def default_of_key(key: Key[Any]) -> list[object]:
    """Return a key's default in a list, or `[]` if reading the unset key would raise."""
    return made_by_default(key.factory) if key.default is ABSENT else [key.default]


def attributes_of(objects: Iterable[object], name: str) -> list[object]:
    """That attribute of each object that has it."""
    return [found for each in objects for found in made_by_default(partial(getattr, each, name))]


def numbers_in(values: Iterable[Any], depth: int = 3) -> Iterator[int | float]:
    """The numbers among the values, and inside their positions and collections."""
    for value in values:
        if isinstance(value, int | float):
            yield value
        elif depth:
            yield from numbers_in(_items_of(value), depth - 1)


def admitting(shape: Shape, values: Sequence[object]) -> Shape:
    """Add an option to `shape` for each value that it lacks, as for `hp: int = None`."""
    for value in values:
        if not _has(shape, value):
            options = shape.options if isinstance(shape, OneOf) else [shape]
            shape = OneOf([*options, Fixed(value)])
    return shape


def _has(shape: Shape, value: object) -> bool:
    if isinstance(shape, OneOf):
        return any(_has(option, value) for option in shape.options)
    if isinstance(shape, Fixed):
        return same(shape.value, value) or (
            isinstance(shape.value, Unfilled) and not _is_atom(value)
        )
    if isinstance(shape, ScalarLeaf):
        return isinstance(value, str if shape.kind is str else int | float)
    return fits(value, shape.annotation) if isinstance(shape, Drawn) else not _is_atom(value)


def _is_atom(value: object) -> bool:
    return value is None or isinstance(value, int | float | str | Enum)


def _items_of(value: Any) -> Iterable[object]:
    if isinstance(value, complex):
        return value.real, value.imag
    if isinstance(value, Mapping):
        return [*value.keys(), *value.values()]
    if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.ndarray):
        items: list[object] = value.ravel()[: len(AXES)].tolist()
        return items
    is_vector = type(value).__module__ == "pygame.math"
    return value if is_vector or isinstance(value, list | tuple | set | frozenset) else ()
