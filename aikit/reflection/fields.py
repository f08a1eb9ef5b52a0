"""The fields that a class declares, with their defaults, and what its constructor takes.

A *record* is a class that lists its fields: an attrs class, a dataclass or a named tuple.
"""

import dataclasses
from collections.abc import Callable
from functools import lru_cache, partial
from inspect import Parameter, ismemberdescriptor
from itertools import takewhile
from typing import Any, TypeVar

import attrs
from attrs import evolve, frozen

from aikit.errors import DefinitionError
from aikit.reflection.annotations import annotation_of, annotation_of_parameter, field_names
from aikit.reflection.signatures import VARIADIC, signature_of

T = TypeVar("T")

# The type stubs of attrs declare this class as a function, which `isinstance` would not take.
_FACTORY: Any = attrs.Factory


@frozen(eq=False)
class Field:
    """A field of a record, or a parameter of a constructor, or both."""

    name: str
    # What the constructor calls it: attrs takes `_nav` as `nav`.
    keyword: str
    in_repr: bool = True
    in_init: bool = True
    # Makes the default, if there is one. It takes the instance, as an attrs factory may.
    make_default: Callable[[object], object] | None = None
    # Whether the default is one plain value, with no factory or converter behind it.
    is_constant: bool = False
    # A field with a converter takes other types than the one that it is annotated with.
    converted: bool = False
    # False for a parameter that cannot be an attribute, such as an InitVar.
    stored: bool = True
    # Only `constructor_fields` fills this in.
    parameter: Parameter | None = None
    validated: bool = False
    factory: Callable[..., object] | None = None  # the function that makes its default, if any

    @property
    def required(self) -> bool:
        """Whether the constructor requires an argument for this field."""
        return self.parameter is not None and self.parameter.default is Parameter.empty

    def annotation(self, cls: Any, *, strict: bool = False) -> object:
        """Return the field's annotation in `cls`, or else in the constructor of `cls`.

        One that cannot be resolved gives `Any`, or with `strict` raises `DefinitionError`.
        """
        try:
            return _resolved(self, cls)
        except DefinitionError:
            if strict:
                raise
            return Any


def per_class(read: Callable[[Any], T]) -> Callable[[Any], T]:
    """Cache a function of a class. The cache is bounded, since tests make many classes."""
    return lru_cache(maxsize=1024)(read)


def is_record(cls: type) -> bool:
    """Whether it is an attrs class, a dataclass or a named tuple."""
    return attrs.has(cls) or dataclasses.is_dataclass(cls) or hasattr(cls, "_field_defaults")


def undecorated(cls: type) -> list[type]:
    """List the class and its bases, up to and without the first that was decorated as a record."""
    marks = {"__attrs_attrs__", "__dataclass_fields__", "_field_defaults"}
    return list(takewhile(lambda base: marks.isdisjoint(vars(base)), cls.__mro__[:-1]))


@per_class
def declared_fields(cls: Any) -> list[Field]:
    """A record's fields, in the order of their declaration. Any other class has none."""
    if attrs.has(cls):
        return [_field(each, each.alias) for each in attrs.fields(cls)]
    if dataclasses.is_dataclass(cls):
        return [_field(each, each.name) for each in dataclasses.fields(cls)]
    if not is_record(cls):
        return []
    defaults = {x: partial(_default, value, None) for x, value in cls._field_defaults.items()}
    return [Field(x, x, True, True, defaults.get(x), x in defaults) for x in cls._fields]


@per_class
def constructor_fields(cls: Any) -> dict[str, Field]:
    """Map each keyword to its field: the constructor's parameters, then `init=False` fields."""
    declared = {field.keyword: field for field in declared_fields(cls)}
    fields = {}
    # A metaclass or `__new__` may take anything and pass it on, so `__init__` is asked first.
    for each in _named_parameters(partial(cls.__init__, None)) or _named_parameters(cls):
        field = declared.pop(each.name, None) or _undeclared(cls, each)
        fields[each.name] = evolve(field, in_init=True, parameter=each)
    return fields | {keyword: field for keyword, field in declared.items() if not field.in_init}


@lru_cache(maxsize=4096)
def _resolved(field: Field, cls: Any) -> object:
    if field.parameter is not None and field.name not in field_names(cls):
        found: Any = annotation_of_parameter(cls, field.parameter)
    else:
        found = annotation_of(cls, field.name)
    return found.type if type(found) is dataclasses.InitVar else found


def _named_parameters(function: Callable[..., object]) -> list[Parameter]:
    signature = signature_of(function)
    parameters = signature.parameters.values() if signature else ()
    return [each for each in parameters if each.kind not in VARIADIC]


def _undeclared(cls: type, parameter: Parameter) -> Field:
    """Describe a constructor's parameter that is not a declared field, but may be stored."""
    name, default = parameter.name, parameter.default
    is_init_var = name in getattr(cls, "__dataclass_fields__", ())
    member = getattr(cls, name, None)
    stored = not is_init_var and (ismemberdescriptor(member) or not hasattr(member, "__get__"))
    make_default = None if default is parameter.empty else partial(_default, default, None)
    return Field(name, name, make_default=make_default, stored=stored)


def _field(declared: Any, keyword: str) -> Field:
    """Read a field of attrs or of dataclasses, which name most things alike."""
    default, converted = declared.default, getattr(declared, "converter", None) is not None
    if getattr(declared, "default_factory", dataclasses.MISSING) is not dataclasses.MISSING:
        default = attrs.Factory(declared.default_factory)
    if type(default).__module__ == "pydantic.fields":
        make = partial(default.get_default, call_default_factory=True)
        default = attrs.NOTHING if default.is_required() else attrs.Factory(make)
    field = Field(declared.name, keyword, declared.repr, declared.init, converted=converted)
    validated = getattr(declared, "validator", None) is not None
    factory = default.factory if isinstance(default, _FACTORY) else None
    field = evolve(field, validated=validated, factory=factory)
    if default is attrs.NOTHING or default is dataclasses.MISSING:
        return field
    is_constant = not converted and not isinstance(default, _FACTORY)
    return evolve(field, make_default=partial(_default, default, declared), is_constant=is_constant)


def _default(value: Any, declared: object, instance: object) -> object:
    if isinstance(value, _FACTORY):
        value = value.factory(instance) if value.takes_self else value.factory()
    convert: Any = getattr(declared, "converter", None)
    if hasattr(convert, "takes_field"):
        extras = [instance] * convert.takes_self + [declared] * convert.takes_field
        return convert.converter(value, *extras)
    return value if convert is None else convert(value)
