"""Any value as a short text, at a cost that does not grow with the value.

`reprlib` would sort sets and dicts, which compares the user's values, and it prints a record whole
before it cuts the text.
"""

from collections.abc import Collection, Iterable, Mapping
from enum import Enum
from inspect import isroutine, unwrap
from itertools import islice
from types import SimpleNamespace
from typing import Any

from aikit.binding.live import onlooking, unbound_class
from aikit.reflection.fields import declared_fields, per_class
from aikit.reflection.immutability import has_frozen_fields
from aikit.reflection.layout import layout_of
from aikit.states import label

LINE = 80  # the width of a value in a report
_FIELD, _FIELDS = 200, 48  # the room for each field of an object on a board, and how many are shown
_DEPTH = 6
_NUMBERS = frozenset({bool, int, float, complex, type(None)})
_STANDARD = frozenset({"builtins", "collections", "array", "types"})


class Shown(str):
    """The text that a value had when it was read. Its repr adds no quotes."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


_STYLES: tuple[tuple[Any, str], ...] = (
    (Shown, "shown"),
    ((type, Enum), "name"),
    (float, "float"),
    (tuple, "tuple"),
    (list, "list"),
)


def show(seen: object) -> str:
    """Return a value as one short line. Floats keep all their digits. It never raises."""
    with onlooking():
        return cut(Printer().text(seen, LINE), LINE)


def cut(text: str, width: int) -> str:
    """Shorten a text, between two items if it has any, so that no number loses digits."""
    if len(text) <= width:
        return text
    end = text.rfind(", ", width // 2, width - 3)
    return text[: width - 3 if end < 0 else end + 2] + "..."


class Printer:
    """Prints values much as `repr` does, and stops when it runs out of room.

    It calls only a `__repr__` that was written by hand. Afterwards, `may_change` says whether it
    met a mutable object, and `work` counts the characters that it produced before any were cut.
    """

    def __init__(self) -> None:
        self.may_change, self.work = False, 0

    def fields(self, value: object) -> str:
        """Return the longer text of a value on a board, with a length limit for each field."""
        with onlooking():
            return self._fields(value)

    def _fields(self, value: object) -> str:
        cls = type(value)
        try:
            cls, style = _class_and_style(cls)
            if style == "record":
                return self._record(value, cls, _FIELD, 0, share=False)
            if style == "bare":
                self.may_change = True
                held = islice(layout_of(cls).attributes(value).items(), _FIELDS)
                parts = [f"{x}={self.text(each, _FIELD)}" for x, each in held if x[:1] != "_"]
                return f"{cls.__name__}({', '.join(parts)})"
        except Exception:
            return f"<{cls.__name__}>"
        return self.text(value, _FIELD)

    def text(self, value: object, room: int, depth: int = 0) -> str:
        """Return about `room` characters of text. The last item is completed, so it may be more."""
        cls = type(value)
        try:
            if cls in _NUMBERS:
                return repr(value)
            return (
                "..." if depth > _DEPTH else self._text(value, *_class_and_style(cls), room, depth)
            )
        except Exception:
            return f"<{cls.__name__}>"

    def _text(self, value: Any, cls: type, style: str, room: int, depth: int) -> str:
        match style:
            case "own":
                self.may_change = True
            case "record":
                return self._record(value, cls, room, depth, share=True)
            case "tuple":
                return f"({self._items(value, room, depth)}{',' if len(value) == 1 else ''})"
            case "list":
                self.may_change = True
                return f"[{self._items(value, room, depth)}]"
            case "shown":
                return str(value)
            case "name":
                return f"{label(value)}"
            case "float":
                return repr(float(value))  # NumPy's floats print their class
            case "bare":
                return f"{cls.__name__}()"
            case "numpy" if getattr(value, "shape", None):
                self.may_change = True
                return f"array({self._rows(value, room, depth)})"
            case "standard" if text := self._standard(value, cls, room, depth):
                return text
        return self._one_line(repr(value), room)

    def _standard(self, value: Any, cls: type, room: int, depth: int) -> str:
        """Return the text of a standard container or function, and "" for anything else."""
        if issubclass(cls, str | bytes | bytearray):
            self.may_change = self.may_change or issubclass(cls, bytearray)
            return self._one_line(repr(value[: max(room, LINE)]), room)
        if isroutine(value):  # a bound method's repr would include that of its object
            return f"<function {value.__name__}>"
        if issubclass(cls, range | memoryview):
            return ""
        self.may_change = self.may_change or not issubclass(cls, frozenset)
        if issubclass(cls, Mapping):
            pairs = ((self.text(key, room, depth + 1) + ": ", each) for key, each in value.items())
            text = "{" + self._labelled(pairs, room, depth) + "}"
        elif issubclass(cls, set | frozenset):
            text = "{" + self._items(value, room, depth) + "}" if len(value) else ""
        elif issubclass(cls, Collection):
            text = f"[{self._items(value, room, depth)}]"
        elif issubclass(cls, BaseException):
            text = self._items(value.args, room, depth)
        elif issubclass(cls, SimpleNamespace):
            fields = ((f"{name}=", each) for name, each in vars(value).items())
            return f"namespace({self._labelled(fields, room, depth)})"
        else:
            return ""
        return text if text and cls in (dict, set) else f"{cls.__name__}({text})"

    def _record(self, value: object, cls: type, room: int, depth: int, *, share: bool) -> str:
        """Print a record. With `share`, `room` is for all fields together, else for each."""
        self.may_change = self.may_change or not has_frozen_fields(cls) or cls is not type(value)
        parts: list[str] = []
        for name, printer in _printed_fields(cls):
            if room <= 0 or len(parts) == _FIELDS:
                parts.append("...")
                break
            try:
                held = getattr(value, name)
                if printer is True:
                    text = self.text(held, room, depth + 1)
                else:
                    text = self._one_line(printer(held), room)
            except Exception:
                text = "<not read>"
            parts.append(f"{name}={text}")
            self.work += len(parts[-1])
            room -= len(parts[-1]) + 2 if share else 0
        return f"{cls.__name__}({', '.join(parts)})"

    def _rows(self, array: Any, room: int, depth: int) -> str:
        """Print the start of an array. NumPy's own repr would format up to 1,000 numbers."""
        corner = array[(slice(room // 3 + 1),) + (slice(8),) * (array.ndim - 1)]
        if corner.shape[1:] != array.shape[1:] or array.ndim > 3:
            return f"shape={array.shape}"
        return self.text(corner.tolist(), room, depth)

    def _items(self, items: Iterable[object], room: int, depth: int) -> str:
        return self._labelled((("", each) for each in items), room, depth)

    def _labelled(self, items: Iterable[tuple[str, object]], room: int, depth: int) -> str:
        parts = []
        for lead, item in items:
            if room <= 0:
                parts.append("...")
                break
            parts.append(lead + self.text(item, room - len(lead), depth + 1))
            self.work += len(parts[-1])
            room -= len(parts[-1]) + 2
        return ", ".join(parts)

    def _one_line(self, text: str, room: int) -> str:
        self.work += len(text)
        if len(text) <= LINE and type(text) is str and "\n" not in text:
            return text
        width = max(room, LINE)
        return cut(" ".join(text[: width + 1].split("\n")), width)


@per_class
def _class_and_style(cls: Any) -> tuple[Any, str]:
    """Return the class to name for instances of `cls`, and the style to print them in.

    A context from `bind` is named by the user's class. A mock is named by its real class.
    """
    cls = unbound_class(cls)
    for bases, style in _STYLES:
        if issubclass(cls, bases):
            return cls, style
    if _has_generated_repr(cls):
        return cls, "record"
    owner = _owner_of_repr(cls)
    if owner is object:
        return cls, "bare"
    if owner.__module__ in _STANDARD:
        return cls, "standard"
    return cls, "numpy" if owner.__module__ == "numpy" else "own"


def _owner_of_repr(cls: type) -> type:
    return next(base for base in cls.__mro__ if "__repr__" in vars(base))


def _has_generated_repr(cls: Any) -> bool:
    """Whether attrs or dataclasses generated the class's `__repr__`, for all its fields."""
    code = getattr(unwrap(cls.__repr__), "__code__", None)
    if code is None or not declared_fields(cls):
        return False
    is_a_dataclass_method = code.co_filename == "<string>" and "__create_fn__" in code.co_qualname
    is_generated = is_a_dataclass_method or code.co_filename.startswith("<attrs generated")
    return is_generated and len(declared_fields(_owner_of_repr(cls))) == len(declared_fields(cls))


@per_class
def _printed_fields(cls: Any) -> list[tuple[str, Any]]:
    """List the fields in the class's repr, each with its attrs `repr` function, or True."""
    return [(field.name, field.in_repr) for field in declared_fields(cls) if field.in_repr]
