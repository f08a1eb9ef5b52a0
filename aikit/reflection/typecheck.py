"""Shallow run-time type checks: `list[int]` asks for a list and never looks inside it."""

import sys
import typing
from dataclasses import InitVar
from functools import lru_cache
from inspect import getattr_static, isfunction
from numbers import Complex, Integral, Real
from reprlib import Repr
from types import NoneType, UnionType
from typing import Annotated, Any, Final, Literal, NewType, TypeVar, Union, get_args, get_origin

from typing_extensions import TypeAliasType, get_protocol_members, is_protocol, is_typeddict

from aikit.reflection.annotations import field_names

# NumPy registers its numbers with these, and `int` passes for `float` as it does for checkers.
_NUMBERS: dict[object, type] = {int: Integral, float: Real, complex: Complex}
_ALIASES = (TypeAliasType, getattr(typing, "TypeAliasType", TypeAliasType))
_FILES = (typing.IO, typing.TextIO, typing.BinaryIO)


def fits(value: object, annotation: object) -> bool:
    """Whether `value` may stand where `annotation` is declared. What cannot be checked passes."""
    if type(value) is annotation:
        return True
    return any(_fits_one(value, option) for option in alternatives(annotation))


def class_fits(cls: type, annotation: object) -> bool:
    """Whether every instance of `cls` fits, so that a caller may remember the class."""
    return any(_class_fits_one(cls, option) for option in alternatives(annotation))


def stands_in(value: object, annotation: object) -> bool:
    """Whether `value` fits, or has all the public members of a class, as a fake would."""
    if fits(value, annotation):
        return True
    return not isinstance(value, type) and any(
        _members(cls) and not missing_members(value, cls)
        for cls in map(runtime_class, alternatives(annotation))
        if cls.__module__ != "builtins"
    )


def is_subtype(narrow: object, wide: object) -> bool:
    """Whether every value of `narrow` is one of `wide`. What cannot be told passes."""
    return all(
        any(_is_subtype_one(option, other) for other in alternatives(wide))
        for option in alternatives(narrow)
    )


def is_type(annotation: object) -> bool:
    """Whether this is a type at run time, and not a value or a name in quotes."""
    return all(
        isinstance(option, type | NewType | TypeVar)
        or get_origin(option) is not None
        or option is typing.LiteralString
        for option in alternatives(annotation)
    )


def alternatives(annotation: object) -> list[object]:
    """The members of a union, or the one type, without `Annotated`, `Final` and aliases."""
    origin, args = get_origin(annotation), get_args(annotation)
    if origin is Annotated or origin is Final:
        return alternatives(args[0])
    if origin is Union or origin is UnionType:
        return [option for arg in args for option in alternatives(arg)]
    if isinstance(annotation, _ALIASES):
        return alternatives(annotation.__value__)
    if isinstance(annotation, InitVar):
        return alternatives(annotation.type)
    return [NoneType if annotation is None else annotation]


def annotated_with(annotation: object) -> list[object]:
    """The extras of `Annotated`, also where it is inside a union, `Final` or an alias."""
    origin, args = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return [*annotated_with(args[0]), *args[1:]]
    if origin is Union or origin is UnionType or origin is Final:
        return [extra for arg in args for extra in annotated_with(arg)]
    return annotated_with(annotation.__value__) if isinstance(annotation, _ALIASES) else []


def missing_members(value: object, wanted: type) -> list[str]:
    """The members of a Protocol, or the public ones of a class, that `value` lacks."""
    cls: type = type(value)
    return [name for name in _not_on_class(cls, wanted) if not hasattr(value, name)]


def misfit(value: object, annotation: object, *, fakes: bool = False) -> str:
    """Describe a value that does not fit, for a message: `'true' (str)`.

    It adds the members that the value lacks, for a Protocol, or with `fakes` for any user's class.
    """
    short = Repr()
    short.maxstring = short.maxother = 60
    if isinstance(value, type):
        return f"the class {value.__name__} itself"
    text = "None" if value is None else f"{short.repr(value)} ({type(value).__name__})"
    for option in alternatives(annotation):
        cls = runtime_class(option)
        by_members = is_protocol(cls) or (fakes and cls.__module__ != "builtins")
        if by_members and (lacks := missing_members(value, cls)):
            return f"{text}, which lacks {', '.join(lacks)}"
    return text


def runtime_class(option: object) -> type:
    """The class behind one alternative: `list` for `list[int]`, `object` if there is none."""
    while isinstance(option, NewType):
        option = option.__supertype__
    cls = get_origin(option) or option
    if is_typeddict(cls):
        return dict
    if cls is typing.LiteralString:
        return str
    # No real file inherits from typing's IO classes.
    return cls if isinstance(cls, type) and cls is not Any and cls not in _FILES else object


def classes_of(annotation: object) -> list[type]:
    """The classes that a value so annotated may have, less None; none if any is unknown."""
    options = [get_origin(each) or each for each in alternatives(annotation)]
    classes = [cls for cls in options if isinstance(cls, type) and cls not in (Any, object)]
    return [cls for cls in classes if cls is not NoneType] if len(classes) == len(options) else []


def _stands_for(option: object) -> tuple[object, ...]:
    """The types behind a type variable or a generic alias, else nothing."""
    if isinstance(option, TypeVar):
        return option.__constraints__ or (option.__bound__ or object,)
    origin = get_origin(option)
    return (origin.__value__,) if isinstance(origin, _ALIASES) else ()


def _fits_one(value: object, option: object) -> bool:
    if _class_fits_one(type(value), option):
        return True
    if behind := _stands_for(option):
        return any(fits(value, each) for each in behind)
    if get_origin(option) is Literal:
        return any(type(value) is type(each) and value == each for each in get_args(option))
    cls = runtime_class(option)
    if is_protocol(cls):
        # A class has its instances' methods, but passing one is a forgotten call.
        forgotten_call = isinstance(value, type) and _has_instance_method(value, cls)
        return not forgotten_call and not missing_members(value, cls)
    # Mocks and proxies claim a class through `__class__`.
    return isinstance(value, cls)


def _class_fits_one(cls: type, option: object) -> bool:
    if behind := _stands_for(option):
        return any(class_fits(cls, each) for each in behind)
    if get_origin(option) is Literal:
        return cls is NoneType and None in get_args(option)
    wanted = runtime_class(option)
    if is_protocol(wanted):
        return not _not_on_class(cls, wanted)
    if wanted is bool and cls is getattr(sys.modules.get("numpy"), "bool_", None):
        return True
    return issubclass(cls, _NUMBERS.get(wanted, wanted))


def _is_subtype_one(narrow: object, wide: object) -> bool:
    if narrow == wide or narrow is Any or _stands_for(narrow) or _stands_for(wide):
        return True
    if get_origin(narrow) is Literal:
        return all(fits(each, wide) for each in get_args(narrow))
    cls, wanted = runtime_class(narrow), runtime_class(wide)
    if is_protocol(wanted):
        # Only methods must be on the class: __init__ may set the rest.
        return not any(callable(getattr(wanted, x, None)) for x in _not_on_class(cls, wanted))
    if not _class_fits_one(cls, wide):
        return False
    ours, theirs = get_args(narrow), get_args(wide)
    if len(ours) != len(theirs) or not all(map(is_type, ours + theirs)):
        return True
    return all(map(is_subtype, ours, theirs))


def _has_instance_method(cls: type, protocol: type) -> bool:
    members = get_protocol_members(protocol) - {"__call__"}
    return any(isfunction(getattr_static(cls, name, None)) for name in members)


@lru_cache(maxsize=1024)
def _members(wanted: type) -> frozenset[str]:
    if is_protocol(wanted):
        return get_protocol_members(wanted)
    return frozenset(x for x in (*dir(wanted), *field_names(wanted)) if not x.startswith("_"))


@lru_cache(maxsize=1024)
def _not_on_class(cls: type, wanted: type) -> tuple[str, ...]:
    """The members that only an instance could supply. Listing a Protocol's members is slow."""
    on_class = {name for base in cls.__mro__ for name in vars(base)}
    return tuple(sorted(_members(wanted) - on_class))
