"""How a factory is called: with the locator, or with a service for each annotated parameter."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from functools import partial
from inspect import Parameter, Signature, isclass
from typing import Any, get_origin

from attrs import frozen

from aikit.binding.live import ABSENT
from aikit.binding.plans import self_made_class
from aikit.errors import WrongTypeError, warn
from aikit.reflection.annotations import UnresolvedError, annotation_of_parameter, type_name
from aikit.reflection.fields import constructor_fields, is_record
from aikit.reflection.forms import Unknown, alternatives
from aikit.reflection.signatures import (
    VARIADIC,
    accepts,
    leaves_room,
    name_of,
    parameter_at,
    signature_of,
)
from aikit.reflection.typecheck import class_fits, classes_of

_LOCATOR_NAME = re.compile(r"_+|.*locator.*|services|container|scope|loc|sl", re.IGNORECASE)


@frozen
class Need:
    """A parameter of a wired factory."""

    parameter: Parameter
    annotation: object
    # Whether it takes the locator itself, and not a service.
    is_locator: bool

    @property
    def required(self) -> bool:
        """Whether it has no default to fall back on."""
        return self.parameter.default is Parameter.empty


class Wired:
    """Makes a class or function whose parameters are services into a function of the locator."""

    def __init__(self, function: Callable[..., object], locator: type) -> None:
        self.__wrapped__, self._locator = function, locator
        signature = _signature(function)
        parameters = [*signature.parameters.values()] if signature else []
        if cls := _class_of(function):
            parameters = [x.parameter for x in constructor_fields(cls).values() if x.parameter]
        given = function.keywords if isinstance(function, partial) else {}
        self.needs: list[Need] = []
        for each in parameters:
            if each.kind in VARIADIC or each.name in given:
                continue
            annotation, required = _annotation(function, each), each.default is each.empty
            is_locator = _is_locator(annotation, locator)
            if annotation is Any and required and not _LOCATOR_NAME.fullmatch(each.name):
                name = name_of(function).replace("<lambda>", "factory")
                raise WrongTypeError(
                    f"the factory {name} does not say what {each.name!r} is. Annotate it with a "
                    f"service's type, or give a function of the locator: `lambda _: {name}(...)`."
                )
            self.needs.append(
                Need(each, annotation, is_locator or (annotation is Any and required))
            )

    def __call__(self, locator: Any) -> object:
        arguments, keywords = [], {}
        for need in self.needs:
            made = self_made_class(need.annotation)
            value = locator if need.is_locator else made() if made else locator._supply(need)
            if need.parameter.kind is Parameter.POSITIONAL_ONLY:
                arguments.append(need.parameter.default if value is ABSENT else value)
            elif value is not ABSENT:
                keywords[need.parameter.name] = value
        return self.__wrapped__(*arguments, **keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        return Wired, (self.__wrapped__, self._locator)


def as_factory(function: Callable[..., object], locator: type) -> Callable[[Any], object]:
    """`function` itself if it takes the locator, whose class is given, and else a `Wired`."""
    return function if _takes_the_locator(function, locator) else Wired(function, locator)


def _takes_the_locator(function: Callable[..., object], locator: type) -> bool:
    cls = _class_of(function)
    first = parameter_at(cls or function, 0)
    if first is None or not accepts(_signature(cls or function), 1):
        return False
    # A class of the standard library, such as Random, has never heard of a locator.
    is_standard = cls and cls.__module__.partition(".")[0] in sys.stdlib_module_names
    if is_standard and (first.default is not first.empty or first.kind in VARIADIC):
        return False
    if first.kind is first.VAR_POSITIONAL:
        return True
    try:
        annotation = _annotation(function, first)
    except UnresolvedError:
        annotation = Any
    if classes_of(annotation):
        return class_fits(locator, annotation) or _is_locator(annotation, locator)
    if _LOCATOR_NAME.fullmatch(first.name) or _is_locator(annotation, locator):
        return True
    if not leaves_room(first):
        return False
    is_unresolved = any(isinstance(each, Unknown) for each in alternatives(annotation))
    if is_unresolved or (cls and first.default is not first.empty):
        cause = (
            f"its annotation {type_name(annotation)!r} cannot be resolved at run time"
            if is_unresolved
            else "it has no annotation"
        )
        warn(
            f"the factory {name_of(function)} is given the locator as {first.name!r}, because "
            f"{cause}. Annotate it as ServiceLocator if that is meant, and else with a type that "
            "is imported at the top level."
        )
    return True


def _class_of(function: object) -> type | None:
    cls = get_origin(function) or function
    return cls if isclass(cls) else None


def _signature(function: Callable[..., object]) -> Signature | None:
    """A decorator's own signature if it names its parameters, else that of the function inside."""
    own = signature_of(function, follow_wrapped=False)
    passes_on = own is None or any(each.kind in VARIADIC for each in own.parameters.values())
    return signature_of(function) if passes_on else own


def _is_locator(annotation: object, locator: type) -> bool:
    return any(
        each.__name__ == locator.__name__
        if isinstance(each, Unknown)
        else issubclass(each, locator)
        for each in alternatives(annotation)
        if isinstance(each, type)
    )


def _annotation(function: Any, parameter: Parameter) -> object:
    """What a parameter takes. A type that only checkers import is an `Unknown`."""
    cls = _class_of(function)
    field = constructor_fields(cls).get(parameter.name) if cls and is_record(cls) else None
    try:
        if field is not None:
            return field.annotation(function, strict=True)
        return annotation_of_parameter(cls or function, parameter)
    except UnresolvedError as error:
        if error.guess is None and parameter.default is parameter.empty:
            raise
        return error.guess or Any
