"""What the validators of attrs say about a field's values."""

from collections.abc import Iterator
from typing import Any

import attrs
from attrs import validators

from aikit.conditions.thresholds import is_number

# attrs does not name these classes in public, so each is taken from an instance.
_BOUND: Any = type(validators.ge(0))
_AMONG: Any = type(validators.in_(()))
_GROUPS: Any = type(validators.and_()), type(validators.optional(validators.ge(0)))


def limits_of(cls: type, name: str, kind: type) -> list[tuple[str, Any]]:
    """List what validators require of a field's values of one kind, such as (">=", 0).

    Any other validator is only met when a context is built.
    """
    field = attrs.fields_dict(cls).get(name) if attrs.has(cls) else None
    if field is None or field.converter is not None:
        return []
    return list(_read(field.validator, kind))


def _read(validator: Any, kind: type) -> Iterator[tuple[str, Any]]:
    if isinstance(validator, _GROUPS):
        (inner,) = attrs.astuple(validator, recurse=False)
        for each in inner if isinstance(inner, list | tuple) else [inner]:
            yield from _read(each, kind)
    elif type(validator) is _BOUND and kind is not str and is_number(validator.bound):
        yield validator.compare_op, validator.bound
    elif type(validator) is _AMONG:
        options = validator.options
        if isinstance(options, range) and options.step == 1 and kind is int:
            yield from ((">=", options.start), ("<", options.stop))
        elif isinstance(options, list | tuple | set | frozenset):
            yield "in", tuple(options)
