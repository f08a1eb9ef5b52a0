"""The attributes of a Python object, read and set directly so that none of its code runs."""

import dataclasses
import dis
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from inspect import isfunction
from types import BuiltinFunctionType, MemberDescriptorType
from typing import Any

import attrs

from aikit.reflection.annotations import field_names

_HEAP_TYPE = 1 << 9  # Py_TPFLAGS_HEAPTYPE
# A cached hash is wrong in another process, and typing's note of `Box[int]()` is no data.
_CACHED_HASH = "_attrs_cached_hash"
_NOT_DATA = (_CACHED_HASH, "__orig_class__")


class Shape:
    """How one class keeps its data."""

    def __init__(self, cls: Any) -> None:
        self.cls = cls
        self.is_tuple = tuple in cls.__mro__ and hasattr(cls, "_fields")
        self.slots = {
            name: slot
            for base in reversed(cls.__mro__)
            for name, slot in vars(base).items()
            if isinstance(slot, MemberDescriptorType)
        }
        # The defaults that are plain values, and for every default a function of the instance.
        self.constants: dict[str, object] = {}
        self.defaults: dict[str, Callable[[Any], object]] = {}
        self.lists_fields = True
        if self.is_tuple:
            self.fields = list(cls._fields)
            self.constants = dict(cls._field_defaults)
        elif attrs.has(cls):
            self.fields = [field.name for field in attrs.fields(cls)]
            self._read_attrs_defaults()
        elif dataclasses.is_dataclass(cls):
            self.fields = [field.name for field in dataclasses.fields(cls)]
            self._read_dataclass_defaults()
        else:
            self.fields = list(dict.fromkeys([*field_names(cls), *_set_by_constructor(cls)]))
            self.lists_fields = False
        for name, value in self.constants.items():
            self.defaults.setdefault(name, partial(_constant, value))

    @property
    def is_transparent(self) -> bool:
        """Whether its attributes are all there is: a base written in C may hide more."""
        if self.is_tuple:
            return not self.cls.__dictoffset__
        return self.cls is not object and all(
            base.__flags__ & _HEAP_TYPE
            and not isinstance(vars(base).get("__new__"), BuiltinFunctionType)
            for base in self.cls.__mro__[:-1]
            if base.__module__ != "typing"
        )

    def can_hold(self, name: str) -> bool:
        return name in self.slots or bool(self.cls.__dictoffset__)

    def attributes(self, instance: Any) -> dict[str, object]:
        if self.is_tuple:
            return dict(zip(self.fields, instance, strict=True))
        found = dict(vars(instance)) if self.cls.__dictoffset__ else {}
        for name, slot in self.slots.items():
            with suppress(AttributeError):
                found[name] = slot.__get__(instance)
        return {name: value for name, value in found.items() if name not in _NOT_DATA}

    def build(self, values: dict[str, object], defaulted: list[str]) -> Any:
        """An instance with these attributes, and the defaults of those named."""
        if self.is_tuple:
            items = {**self.constants, **values}
            return tuple.__new__(self.cls, [items[name] for name in self.fields])
        instance = object.__new__(self.cls)
        if attrs.has(self.cls) and _CACHED_HASH in _names_in(self.cls.__hash__):
            self._set(instance, _CACHED_HASH, None)
        for name, value in values.items():
            self._set(instance, name, value)
        for name in defaulted:
            self._set(instance, name, self.defaults[name](instance))
        return instance

    def _set(self, instance: object, name: str, value: object) -> None:
        if name in self.slots:
            self.slots[name].__set__(instance, value)
        else:
            vars(instance)[name] = value

    def _read_attrs_defaults(self) -> None:
        for field in attrs.fields(self.cls):
            if field.default is not attrs.NOTHING:
                self.defaults[field.name] = partial(_attrs_default, field)
                if field.converter is None and not hasattr(field.default, "takes_self"):
                    self.constants[field.name] = field.default

    def _read_dataclass_defaults(self) -> None:
        for field in dataclasses.fields(self.cls):
            if field.default is not dataclasses.MISSING:
                self.constants[field.name] = field.default
            elif field.default_factory is not dataclasses.MISSING:
                self.defaults[field.name] = partial(_made_by, field.default_factory)


def _constant(value: object, _: object) -> object:
    return value


def _made_by(factory: Callable[[], object], _: object) -> object:
    return factory()


def _attrs_default(field: Any, instance: object) -> object:
    value, convert = field.default, field.converter
    if hasattr(value, "takes_self"):
        value = value.factory(instance) if value.takes_self else value.factory()
    if hasattr(convert, "takes_field"):
        extras = [instance] * convert.takes_self + [field] * convert.takes_field
        return convert.converter(value, *extras)
    return value if convert is None else convert(value)


def _names_in(function: object) -> tuple[str, ...]:
    return function.__code__.co_names if isfunction(function) else ()


def _set_by_constructor(cls: type) -> list[str]:
    """A plain class lists no fields, but what `__init__` assigns tells which a save lacks."""
    constructors = [vars(base).get("__init__") for base in reversed(cls.__mro__)]
    return [
        instruction.argval
        for constructor in filter(isfunction, constructors)
        for instruction in dis.get_instructions(constructor)
        if instruction.opname == "STORE_ATTR"
    ]
