"""The attributes of an instance: which there are, and how to read and set them directly."""

import dis
from contextlib import suppress
from functools import cached_property
from inspect import isdatadescriptor
from types import BuiltinFunctionType, FunctionType, MemberDescriptorType
from typing import Any

import attrs

from aikit.reflection.annotations import field_names
from aikit.reflection.fields import declared_fields, is_record, per_class

_HEAP_TYPE = 1 << 9  # Py_TPFLAGS_HEAPTYPE
_CACHED_HASH = "_attrs_cached_hash"
# A cached hash is wrong in another process, and typing's note of `Box[int]()` is not data.
_NOT_DATA = (_CACHED_HASH, "__orig_class__")


class Layout:
    """How the instances of one class keep their data. Get one from `layout_of`.

    A plain class lists no fields, so the bytecode of `__init__` is read for what it assigns. That
    is only a hint: a compiler such as Nuitka leaves no bytecode. `may_have_more` is then true,
    and callers must accept attributes that are not listed here.
    """

    def __init__(self, cls: Any) -> None:
        self.cls = cls
        self.is_record = is_record(cls)
        self.is_tuple = self.is_record and issubclass(cls, tuple)
        self.slots: dict[str, MemberDescriptorType] = {}
        # The names that give data: fields, properties, slots and constants, but no method.
        self.readable = dict.fromkeys(field_names(cls))
        self.may_have_more = False
        assigned: list[str] = []
        for namespace in map(vars, reversed(cls.__mro__[:-1])):
            constructor = namespace.get("__init__")
            if type(constructor) is FunctionType:
                own = _assigned_by(constructor)
                assigned += own
                self.readable |= dict.fromkeys(own)
            elif hasattr(constructor, "__code__"):
                self.may_have_more = not self.is_record
            for name, member in namespace.items():
                if isinstance(member, MemberDescriptorType):
                    self.slots[name] = member
                self.readable[name] = None
                if _is_method(member):
                    del self.readable[name]
        declared = declared_fields(cls)
        self.defaults = {field.name: field.make_default for field in declared if field.make_default}
        self.constants = {f.name: self.defaults[f.name](None) for f in declared if f.is_constant}
        plain = () if self.is_record else [*field_names(cls), *assigned]
        self.fields = list(dict.fromkeys([*(field.name for field in declared), *plain]))

    @cached_property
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
        """Whether an instance has room for an attribute of this name."""
        return name in self.slots or bool(self.cls.__dictoffset__)

    def attributes(self, instance: Any) -> dict[str, object]:
        """What the instance holds. No property or `__getattr__` runs."""
        if self.is_tuple:
            return dict(zip(self.fields, instance, strict=True))
        found = dict(vars(instance)) if self.cls.__dictoffset__ else {}
        for name, slot in self.slots.items():
            with suppress(AttributeError):
                found[name] = slot.__get__(instance)
        return {name: value for name, value in found.items() if name not in _NOT_DATA}

    def build(self, values: dict[str, object], defaulted: list[str]) -> Any:
        """An instance with these attributes, and the defaults of those named in `defaulted`.

        No constructor, validator or `__setattr__` runs.
        """
        if self.is_tuple:
            items = {**self.constants, **values}
            return tuple.__new__(self.cls, [items[name] for name in self.fields])
        instance = object.__new__(self.cls)
        if attrs.has(self.cls) and _caches_its_hash(instance):
            self._set(instance, _CACHED_HASH, None)
        for name, value in values.items():
            self._set(instance, name, value)
        for name in defaulted:
            self._set(instance, name, self.defaults[name](instance))
        return instance

    def overwrite(self, instance: object, values: dict[str, object]) -> None:
        """Give an instance just these attributes. No converter or `__setattr__` runs."""
        for name in self.attributes(instance).keys() - values.keys():
            object.__delattr__(instance, name)
        for name, value in values.items():
            self._set(instance, name, value)

    def _set(self, instance: object, name: str, value: object) -> None:
        if name in self.slots:
            self.slots[name].__set__(instance, value)
        else:
            vars(instance)[name] = value


layout_of = per_class(Layout)


def _is_method(member: object) -> bool:
    is_data = isdatadescriptor(member) or isinstance(member, cached_property)
    return not is_data and (callable(member) or hasattr(member, "__get__"))


def _caches_its_hash(blank: object) -> bool:
    """With `cache_hash=True`, the first thing that attrs' `__hash__` reads is its cache."""
    try:
        hash(blank)
    except Exception as error:
        return isinstance(error, AttributeError) and error.name == _CACHED_HASH
    return False


def _assigned_by(constructor: FunctionType) -> list[str]:
    instructions = dis.get_instructions(constructor)
    return [each.argval for each in instructions if each.opname == "STORE_ATTR"]
