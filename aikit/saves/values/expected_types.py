"""What an annotation allows at one place, and at the places inside it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Literal, get_args, get_origin

from typing_extensions import is_typeddict

from aikit.reflection.annotations import annotation_or_any, type_name
from aikit.reflection.forms import alternatives
from aikit.reflection.typecheck import class_fits, fits, note_class, runtime_class

_CONTAINER_MODULES = ("builtins", "collections", "collections.abc")


class Expected:
    """The types that are allowed at one place: a union of annotations, or with none, anything.

    What is expected of the items and fields inside is worked out when it is first asked for.
    """

    def __init__(self, *annotations: object) -> None:
        self._options = [option for each in annotations or [Any] for option in alternatives(each)]
        self._fitting = {runtime_class(option) for option in self._options}
        self._has_typed_dict = any(map(is_typeddict, self._options))
        self._has_fixed_tuple = any(_length(option) is not None for option in self._options)
        self._inner: dict[object, Expected] = {}
        self.classes = [cls for option in self._options for cls in _mentioned(option)]
        # Python counts a bool as an int, but `true` in a save is a mistake where a number belongs.
        self.counts_bool_as_number = not self._fitting & {bool, object}

    def __str__(self) -> str:
        return " | ".join(map(type_name, self._options))

    def admits(self, value: Any) -> bool:
        """Whether the value itself fits. Its items and fields are checked when they are reached."""
        if type(value) is tuple:
            return any(_length(option) in (None, len(value)) for option in self._for(tuple))
        if type(value) is dict and self._has_typed_dict:
            return any(_has_keys_of(option, value) for option in self._for(dict))
        if type(value) in self._fitting:
            return True
        for option in self._options:
            if fits(value, option):
                note_class(value, option, self._fitting)
                return True
        return False

    def item(self, cls: type, index: int = 0) -> Expected:
        """Return what is expected of an item of a collection, or a key of a mapping."""
        position = index if cls is tuple and self._has_fixed_tuple else 0
        return self._derive(cls, position, lambda option: _item(option, position))

    def value(self, cls: type, key: object) -> Expected:
        """Return what is expected of a mapping's value under `key`."""
        name = key if type(key) is str and self._has_typed_dict else None
        return self._derive(cls, ("value", name), lambda option: _value(option, name))

    def field(self, cls: type, name: str) -> Expected:
        """Return what is expected of an attribute of an instance of `cls`."""
        if (cls, name) not in self._inner:
            alias = next((each for each in self._options if get_origin(each) is cls), cls)
            self._inner[cls, name] = Expected(annotation_or_any(alias, name))
        return self._inner[cls, name]

    def _for(self, cls: type) -> list[object]:
        return [option for option in self._options if class_fits(cls, option)]

    def _derive(self, cls: type, role: object, inner: Callable[[object], object]) -> Expected:
        if (cls, role) not in self._inner:
            self._inner[cls, role] = Expected(*map(inner, self._for(cls)))
        return self._inner[cls, role]


def _mentioned(option: object) -> Iterable[type]:
    if get_origin(option) is Literal:
        return map(type, get_args(option))
    if get_origin(option) is type:
        return [runtime_class(each) for arg in get_args(option) for each in alternatives(arg)]
    return [runtime_class(option)]


def _arguments(option: object) -> tuple[object, ...]:
    return get_args(option) if runtime_class(option).__module__ in _CONTAINER_MODULES else ()


def _length(option: object) -> int | None:
    args = get_args(option)
    return len(args) if get_origin(option) is tuple and args and ... not in args else None


def _has_keys_of(option: Any, value: dict[object, object]) -> bool:
    # A missing key is no fault: under postponed annotations, NotRequired ones count as required.
    return (
        not is_typeddict(option)
        or value.keys() <= option.__required_keys__ | option.__optional_keys__
    )


def _item(option: object, index: int) -> object:
    args = _arguments(option) if get_origin(option) and runtime_class(option) is not object else ()
    if _length(option) is not None:
        return args[min(index, len(args) - 1)]
    return args[0] if args else Any


def _value(option: object, key: str | None) -> object:
    if key is not None and is_typeddict(option):
        return annotation_or_any(option, key)
    args = _arguments(option) if runtime_class(option) is not object else ()
    return args[1] if len(args) == 2 else Any
