"""Annotations, resolved one at a time, so that a name that nobody needs cannot fail."""

import builtins
import dataclasses
import re
import sys
from collections import ChainMap
from contextlib import suppress
from enum import Enum
from functools import cached_property, partial
from inspect import Parameter, isclass, isroutine, unwrap
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    ForwardRef,
    Literal,
    Self,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from typing_extensions import Format, get_annotations

from aikit.errors import DefinitionError, did_you_mean
from aikit.reflection.forms import Unknown, annotated_with, filled_in, unknown, with_arguments
from aikit.reflection.signatures import signature_of

_NOT_A_FIELD = re.compile(r"\s*(?:\w+\.)?(?:ClassVar|InitVar|KW_ONLY)\b")


class UnresolvedError(DefinitionError):
    """An annotation cannot be evaluated.

    If it only names types that are missing, `guess` is the annotation with an `Unknown` for each.
    """

    guess: object = None
    # The first name that was missing, and the globals in which it was looked for.
    _lacking: tuple[str | None, dict[str, Any]] = (None, {})

    def is_outdated(self) -> bool:
        """Whether the missing name has been defined since, as by a class later in the module."""
        name, names = self._lacking
        return name in names

    def __reduce__(self) -> tuple[Any, ...]:
        return DefinitionError, self.args


def field_names(cls: Any) -> list[str]:
    """The annotated instance attributes of a class and its bases, those of the bases first."""
    owners = reversed(_class_of(cls).__mro__)
    return list(dict.fromkeys(name for owner in owners for name in own_field_names(owner)))


def own_field_names(cls: type) -> list[str]:
    """The instance attributes that this class annotates itself."""
    return [name for name, annotation in _own_annotations(cls).items() if _is_field(annotation)]


def annotation_of(cls: Any, name: str) -> object:
    """The resolved annotation of one attribute, or the return type of a property.

    `Annotated` is kept. Type variables are filled in from `cls` (such as `Holder[int]`) and its
    bases. An attribute that is declared without a type gives `Any`. Raises `DefinitionError` if
    there is no such attribute, or its annotation cannot be resolved.
    """
    plain = _class_of(cls)
    for owner in plain.__mro__:
        written = _own_annotations(owner)
        if name not in written and (getter := _getter(owner, name)):
            written = {name: _returned_by(getter)}
        if name in written:
            found = _resolve(f"{owner.__name__}.{name}", written[name], owner, _names_inside(owner))
            return filled_in(found, {Self: cls, **_type_arguments(cls, owner)})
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
    """The resolved annotation of a parameter of a function or a class; `Any` if it has none.

    A class's type variables are filled in from it (such as `Store[Map]`) and its bases.
    """
    if parameter.annotation is parameter.empty:
        return Any
    place, cls = f"{type_name(function)}({parameter.name})", get_origin(function) or function
    if not isclass(cls):
        return _resolve(place, parameter.annotation, _function_inside(function), {})
    owner = next(base for base in cls.__mro__ if "__init__" in vars(base))
    variables = {each.__name__: each for each in getattr(owner, "__type_params__", ())}
    found = _resolve(place, parameter.annotation, _function_inside(cls), variables)
    return filled_in(found, _type_arguments(function, owner))


def base_as_seen_from(cls: object, base: type) -> object:
    """Return `base` with the type arguments that its subclass or alias `cls` gives it."""
    variables, known = getattr(base, "__parameters__", ()), _type_arguments(cls, base)
    generic: Any = base
    return generic[tuple(known.get(x, x) for x in variables)] if variables and known else base


def annotation_of_result(function: Any) -> object:
    """Return a function's declared result type, or `Any` if it has none that resolves."""
    try:
        inner = _function_inside(function)
        return _resolve("return", _returned_by(inner), inner, {})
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


def _function_inside(function: Any) -> Any:
    """Unwrap a class, a partial or a decorated function to where its annotations were written."""
    if isinstance(function, partial):
        return _function_inside(function.func)
    if isclass(function):
        # The constructor that attrs writes has only a copy of the globals, made with the class.
        code = getattr(function.__init__, "__code__", None)
        is_generated = code is not None and code.co_filename.startswith("<attrs")
        return function if is_generated else unwrap(function.__init__)
    inner = unwrap(function)
    return inner if isroutine(inner) else unwrap(type(inner).__call__)


def _getter(owner: type, name: str) -> object:
    """The function behind a property or a cached property of this very class, if it has one."""
    member = vars(owner).get(name)
    if isinstance(member, property | cached_property):
        return member.fget if isinstance(member, property) else member.func
    # attrs turns a slotted class's cached properties into slots, and serves them by `__getattr__`.
    hook = vars(owner).get("__getattr__")
    signature = hook and signature_of(hook)
    cached = signature and signature.parameters.get("cached_properties")
    return cached.default.get(name) if cached else None


def _returned_by(function: Any) -> object:
    return get_annotations(function, format=Format.FORWARDREF).get("return", Any)


def _names_inside(owner: type) -> dict[str, object]:
    """Return the names, other than globals, that an annotation in this class may use."""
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
        failure = UnresolvedError(
            f"{place}: cannot resolve the annotation {type_name(annotation)!r}: {error}. {fix}"
        )
        failure._lacking = error.name if isinstance(error, NameError) else None, names
        with suppress(Exception):
            guess = _evaluated(annotation, _Names(inside, names, vars(builtins)))
            # A missing `Annotated` extra might be a blackboard key, so no guess is safe then.
            if not any(isinstance(extra, Unknown) for extra in annotated_with(guess)):
                failure.guess = guess
        raise failure from error


class _Names(ChainMap[str, Any]):
    def __missing__(self, key: str) -> object:
        return unknown(key)


def _evaluated(annotation: object, names: _Names) -> object:
    """Evaluate an annotation. `get_type_hints` would cache stand-ins in the user's ForwardRefs."""
    if isinstance(annotation, ForwardRef):
        annotation = annotation.__forward_arg__
    if isinstance(annotation, str):
        return _evaluated(eval(annotation, {}, names), names)
    return with_arguments(annotation, lambda each: _evaluated(each, names))


def _type_arguments(cls: object, owner: type) -> dict[object, object]:
    """Map the type variables of `owner` to the types that its subclass or alias `cls` gives."""
    plain = _class_of(cls)
    known = dict(zip(getattr(plain, "__parameters__", ()), get_args(cls), strict=False))
    if plain is not owner:
        for base in vars(plain).get("__orig_bases__", plain.__bases__):
            if owner in getattr(get_origin(base) or base, "__mro__", ()):
                return _type_arguments(filled_in(base, known), owner)
    return known
