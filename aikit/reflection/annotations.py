"""Annotations, resolved one at a time, so that a name that nobody needs cannot fail."""

import dataclasses
import re
import sys
from enum import Enum
from functools import cached_property
from inspect import Parameter, isclass, unwrap
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    ForwardRef,
    Literal,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from typing_extensions import Format, get_annotations

from aikit.errors import DefinitionError, did_you_mean

_NOT_A_FIELD = re.compile(r"\s*(?:\w+\.)?(?:ClassVar|InitVar|KW_ONLY)\b")


def field_names(cls: Any) -> list[str]:
    """The annotated instance attributes of a class and its bases, those of the bases first."""
    names = {
        name: None
        for owner in reversed(_class_of(cls).__mro__)
        for name, annotation in _own_annotations(owner).items()
        if _is_field(annotation)
    }
    return list(names)


def annotation_of(cls: Any, name: str) -> object:
    """The resolved annotation of one attribute, or the return type of a property.

    `Annotated` is kept. Type variables are filled in from `cls` (such as `Holder[int]`) and its
    bases. An attribute that is declared without a type gives `Any`. Raises `DefinitionError` if
    there is no such attribute, or its annotation cannot be resolved.
    """
    plain = _class_of(cls)
    for owner in plain.__mro__:
        written, member = _own_annotations(owner), vars(owner).get(name)
        if name not in written and isinstance(member, property | cached_property):
            getter = member.fget if isinstance(member, property) else member.func
            written = {name: _returned_by(getter) if getter else Any}
        if name in written:
            found = _resolve(f"{owner.__name__}.{name}", written[name], owner, _names_inside(owner))
            return _filled_in(found, _type_arguments(cls, owner))
    raise DefinitionError(
        f"{plain.__name__} has no annotated attribute {name!r}."
        f"{did_you_mean(name, field_names(plain))}"
    )


def annotation_or_any(cls: object, name: str) -> object:
    """Like `annotation_of`, but `Any` if there is none, or it names what only checkers import."""
    try:
        return annotation_of(cls, name)
    except DefinitionError:
        return Any


def annotation_of_parameter(function: Any, parameter: Parameter) -> object:
    """The resolved annotation of a parameter of a function or a class; `Any` if it has none."""
    if parameter.annotation is parameter.empty:
        return Any
    owner = unwrap(function.__init__ if isclass(function) else function)
    return _resolve(f"{type_name(function)}({parameter.name})", parameter.annotation, owner, {})


def annotation_of_result(function: Any) -> object:
    """What a function is declared to return; `Any` if it does not say, or that is unresolvable."""
    try:
        return _resolve("return", _returned_by(function), unwrap(function), {})
    except (DefinitionError, TypeError):
        return Any


def type_name(annotation: object) -> str:
    """An annotation as one would write it, without module names: `list[Vec] | None`."""
    origin, args = get_origin(annotation), get_args(annotation)
    if annotation is None or annotation is NoneType:
        return "None"
    if annotation is Ellipsis:
        return "..."
    if isinstance(annotation, str):
        return annotation
    if isinstance(annotation, ForwardRef):
        return annotation.__forward_arg__
    if isinstance(annotation, list):
        return f"[{', '.join(map(type_name, annotation))}]"
    if origin is Annotated:
        return type_name(args[0])
    if origin is Union or origin is UnionType:
        return " | ".join(map(type_name, args))
    if origin is Literal:
        options = (str(arg) if isinstance(arg, Enum) else repr(arg) for arg in args)
        return f"Literal[{', '.join(options)}]"
    if origin is not None and args:
        return f"{type_name(origin)}[{', '.join(map(type_name, args))}]"
    name = getattr(annotation, "__name__", None)
    return name if isinstance(name, str) else repr(annotation)


def _class_of(cls: object) -> type:
    plain = get_origin(cls) or cls
    if not isinstance(plain, type):
        raise DefinitionError(f"{cls!r} is not a class, so it has no fields. Give a class.")
    return plain


def _own_annotations(owner: type) -> dict[str, object]:
    written: dict[str, object] = dict(get_annotations(owner, format=Format.FORWARDREF))
    # attrs also takes fields that have no annotation: `hp = field(type=int)`.
    for field in vars(owner).get("__attrs_attrs__", ()):
        if not field.inherited:
            written.setdefault(field.name, Any if field.type is None else field.type)
    return written


def _is_field(annotation: object) -> bool:
    if isinstance(annotation, ForwardRef):
        annotation = annotation.__forward_arg__
    if isinstance(annotation, str):
        return not _NOT_A_FIELD.match(annotation)
    markers: tuple[object, ...] = (ClassVar, dataclasses.KW_ONLY, dataclasses.InitVar)
    head = get_origin(annotation) or annotation
    return not isinstance(head, dataclasses.InitVar) and all(head is not m for m in markers)


def _returned_by(function: Any) -> object:
    return get_annotations(function, format=Format.FORWARDREF).get("return", Any)


def _names_inside(owner: type) -> dict[str, object]:
    """What an annotation in this class may name, beside the globals of its module."""
    attributes = _own_annotations(owner)
    # A field or method called `list` must not hide the type of that name.
    nested = {
        key: member
        for key, member in vars(owner).items()
        if key not in attributes and not hasattr(type(member), "__get__")
    }
    parameters = {each.__name__: each for each in getattr(owner, "__type_params__", ())}
    return {owner.__name__: owner, **nested, **parameters}


def _resolve(place: str, annotation: object, owner: object, inside: dict[str, object]) -> object:
    """Evaluate an annotation that was written in `owner`, a class or a function."""
    module = getattr(owner, "__module__", "")
    names = getattr(owner, "__globals__", None) or getattr(sys.modules.get(module), "__dict__", {})
    holder = type("holder", (), {"__annotations__": {"it": annotation}})
    try:
        return get_type_hints(holder, names, inside, include_extras=True)["it"]
    except Exception as error:
        fix = (
            f"Define or import it at the top level of {module}, "
            "not in a function or under TYPE_CHECKING."
            if isinstance(error, NameError)
            else "Write a type that Python can evaluate at run time."
        )
        raise DefinitionError(
            f"{place}: cannot resolve the annotation {type_name(annotation)!r}: {error}. {fix}"
        ) from error


def _type_arguments(cls: object, owner: type) -> dict[object, object]:
    """What the type variables of `owner` stand for, seen from its subclass or alias `cls`."""
    plain = _class_of(cls)
    known = dict(zip(getattr(plain, "__parameters__", ()), get_args(cls), strict=False))
    if plain is not owner:
        for base in vars(plain).get("__orig_bases__", plain.__bases__):
            if owner in getattr(get_origin(base) or base, "__mro__", ()):
                return _type_arguments(_filled_in(base, known), owner)
    return known


def _filled_in(annotation: Any, known: dict[object, object]) -> object:
    if isinstance(annotation, TypeVar):
        return known.get(annotation, annotation)
    parameters = getattr(annotation, "__parameters__", ()) if get_origin(annotation) else ()
    if known and parameters and all(isinstance(each, TypeVar) for each in parameters):
        return annotation[tuple(known.get(each, each) for each in parameters)]
    return annotation
