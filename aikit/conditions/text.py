"""Constants and strategy objects as the text that a machine file would have for them.

Saves identify latches by this text, so it holds no address and follows no hash order.
"""

import re
from enum import Enum
from functools import partial
from inspect import isroutine
from reprlib import recursive_repr
from typing import Any

from aikit.reflection.fields import declared_fields, is_record
from aikit.states import label


class HasText:
    """The base of conditions and values, for which `as_text` uses `str` and not `repr`."""

    __slots__ = ()


@recursive_repr()
def as_text(thing: Any) -> str:
    """Like repr, but enum members, classes, conditions and values go by name, at any depth."""
    if isinstance(thing, HasText):
        return str(thing)
    if isinstance(thing, type | Enum):
        return label(thing)
    if isinstance(thing, float):
        return repr(float(thing))  # NumPy's floats print their class
    if type(thing) is dict:
        return "{" + ", ".join(f"{as_text(key)}: {as_text(thing[key])}" for key in thing) + "}"
    if type(thing) is list:
        return f"[{', '.join(map(as_text, thing))}]"
    if type(thing) is tuple:
        return f"({', '.join(map(as_text, thing))}{',' if len(thing) == 1 else ''})"
    if type(thing) in (set, frozenset) and thing:
        return "{" + ", ".join(sorted(map(as_text, thing))) + "}"
    if isinstance(thing, partial):
        keywords = [f"{name}={as_text(item)}" for name, item in thing.keywords.items()]
        return f"{as_text(thing.func)}({', '.join([*map(as_text, thing.args), *keywords])})"
    if isroutine(thing):
        return str(getattr(thing, "__name__", None) or label(thing))
    return as_call(thing)


def as_call(thing: Any) -> str:
    """Return the constructor call for a record, without the fields that its repr hides."""
    cls = type(thing)
    if not is_record(cls) or isinstance(thing, tuple):
        return re.sub(r" at 0x[0-9a-fA-F]+", "", label(thing))
    fields = [field for field in declared_fields(cls) if field.in_init and field.in_repr]
    arguments = [f"{field.keyword}={as_text(getattr(thing, field.name))}" for field in fields]
    return f"{cls.__name__}({', '.join(arguments)})"
