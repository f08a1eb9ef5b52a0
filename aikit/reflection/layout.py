"""The attributes of an instance: which there are, and how to read and set them directly."""

import dis
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from inspect import isdatadescriptor
from keyword import iskeyword
from types import BuiltinFunctionType, CodeType, FunctionType, MemberDescriptorType
from typing import Any
from unicodedata import normalize

import attrs

from aikit.reflection.annotations import field_names, own_field_names
from aikit.reflection.fields import declared_fields, is_record, per_class, undecorated
from aikit.reflection.signatures import signature_of

_HEAP_TYPE = 1 << 9  # Py_TPFLAGS_HEAPTYPE
_CACHED_HASH = "_attrs_cached_hash"
# A cached hash is wrong in another process, and typing's note of `Box[int]()` is not data.
_NOT_DATA = (_CACHED_HASH, "__orig_class__")
_CONSTRUCTORS = ("__init__", "__post_init__", "__attrs_post_init__")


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
        for base in reversed(cls.__mro__[:-1]):
            for constructor in _CONSTRUCTORS:
                self.readable |= dict.fromkeys(_assigned_by(vars(base).get(constructor)))
            for name, member in vars(base).items():
                if isinstance(member, MemberDescriptorType):
                    self.slots[name] = member
                self.readable[name] = None
                if _is_method(member):
                    del self.readable[name]

        declared = declared_fields(cls)
        self.declared = [field.name for field in declared]
        self.defaults = {field.name: field.make_default for field in declared if field.make_default}
        self.constants = {f.name: self.defaults[f.name](None) for f in declared if f.is_constant}
        # A subclass of a record that has no decorator of its own adds fields as a plain class does.
        plain = undecorated(cls)[::-1] if self.is_record else cls.__mro__[-2::-1]
        self._constructors = [vars(base).get("__init__") for base in plain]
        annotated = [name for base in plain for name in own_field_names(base)]
        assigned = [name for each in self._constructors for name in _assigned_by(each)]
        added = () if self.is_tuple else (*annotated, *assigned)
        self.fields = list(dict.fromkeys([*self.declared, *added]))
        self.may_have_more = any(map(_is_compiled, self._constructors))

    def may_be_field(self, name: str) -> bool:
        """Whether a constructor may assign this name, also through another name for `self`."""
        stored = (x for each in self._constructors for x in _assigned_by(each, to_any=True))
        return self.may_have_more or name in stored

    def may_have(self, name: str) -> bool:
        """Whether the class declares this attribute, or one of its methods may assign it."""
        if name in self.readable or name in dir(self.cls):
            return True
        members = [member for base in self.cls.__mro__[:-1] for member in vars(base).values()]
        assigned = (_is_compiled(each) or name in _assigned_by(each) for each in members)
        return self.can_hold(name) and any(assigned)

    @cached_property
    def is_open(self) -> bool:
        """Whether any attribute name must be allowed: the class has `__getattr__`, or no fields."""
        is_silent = bool(self.cls.__dictoffset__) and not field_names(self.cls)
        return is_silent or _makes_up_attributes(self.cls)

    @cached_property
    def is_transparent(self) -> bool:
        """Whether an instance's attributes are all its data. A base written in C may hide more."""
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
        """Return the instance's stored attributes by name. No property or `__getattr__` runs."""
        if self.is_tuple:
            return dict(zip(self.fields, instance, strict=True))
        found = dict(vars(instance)) if self.cls.__dictoffset__ else {}
        for name, slot in self.slots.items():
            with suppress(AttributeError):
                found[name] = slot.__get__(instance)
        return {name: value for name, value in found.items() if name not in _NOT_DATA}

    def build(self, values: dict[str, object], defaulted: list[str]) -> Any:
        """Make an instance with these attributes, and defaults for the names in `defaulted`.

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


def is_attribute_name(name: object) -> bool:
    """Whether `x.name` in source text reads this very attribute, so that it is safe to write."""
    if not isinstance(name, str) or not name.isidentifier() or iskeyword(name):
        return False
    # The compiler normalises identifiers, and would read another attribute than getattr does.
    return normalize("NFKC", name) == name


def _is_method(member: object) -> bool:
    is_data = isdatadescriptor(member) or isinstance(member, cached_property)
    return not is_data and (callable(member) or hasattr(member, "__get__"))


def _caches_its_hash(blank: object) -> bool:
    """Whether an attrs class has `cache_hash=True`: hashing a blank one then misses the cache."""
    try:
        hash(blank)
    except Exception as error:
        return isinstance(error, AttributeError) and error.name == _CACHED_HASH
    return False


def _makes_up_attributes(cls: Any) -> bool:
    """Whether it has a `__getattr__`, other than one that attrs or pydantic has added."""
    hook = getattr(cls, "__getattr__", None)
    if getattr(hook, "__module__", None) == "pydantic.main":
        return bool(cls.model_config.get("extra") == "allow" or cls.__private_attributes__)
    # attrs adds a `__getattr__` for a slotted class's cached properties, which wraps the user's.
    signature = hook and signature_of(hook)
    if signature and (own := signature.parameters.get("original_getattr")):
        return own.default is not None or any(map(_makes_up_attributes, cls.__bases__))
    return hook is not None


def _is_compiled(function: Any) -> bool:
    return hasattr(type(function), "__code__") and type(function) is not FunctionType


def _assigned_by(method: Any, *, to_any: bool = False) -> list[str]:
    """List the attributes that a method assigns on `self`, or with `to_any` on any object."""
    if type(method) is not FunctionType:
        return []
    return [
        *_stores(method.__code__, to_any),
        *_assigned_by(getattr(method, "__wrapped__", None), to_any=to_any),
    ]


def _stores(code: CodeType, to_any: bool) -> Iterator[str]:
    on_top: object = None
    for each in dis.get_instructions(code):
        if each.opname == "STORE_ATTR" and (to_any or code.co_varnames[:1] == (on_top,)):
            yield each.argval
        if each.opname != "EXTENDED_ARG":
            is_load = "LOAD_FAST" in each.opname or each.opname == "LOAD_DEREF"
            # From 3.13, one instruction may load two variables.
            loaded = each.argval[-1] if is_load and type(each.argval) is tuple else each.argval
            on_top = loaded if is_load else None
