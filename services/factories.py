"""How a factory is called: with a service for each annotated parameter, or with the locator."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from inspect import Parameter, Signature, getclosurevars, isclass, isfunction, unwrap
from itertools import pairwise
from typing import Any, TypeVar, get_origin

from attrs import frozen

from aikit.binding.live import ABSENT
from aikit.binding.plans import self_made_class
from aikit.errors import WrongTypeError
from aikit.reflection.annotations import (
    UnresolvedError,
    annotation_of_parameter,
    base_as_seen_from,
)
from aikit.reflection.fields import constructor_fields, is_record
from aikit.reflection.forms import Unknown, alternatives
from aikit.reflection.signatures import VARIADIC, accepts, name_of, signature_of


@frozen
class Need:
    """A parameter of a factory, which the locator must fill."""

    parameter: Parameter
    annotation: object
    # Whether it takes the locator itself, and not a service.
    is_locator: bool

    @property
    def required(self) -> bool:
        """Whether it has no default to fall back on."""
        return self.parameter.default is Parameter.empty


class Wired:
    """Wraps a class or function that takes services, so that it takes only the locator."""

    def __init__(self, function: Callable[..., object], locator: type) -> None:
        self.__wrapped__, self._locator = function, locator
        self.needs: list[Need] = []
        for owner, parameter in _parameters(function):
            annotation, required = _annotation(owner, parameter), _is_required(parameter)
            is_bare = required and parameter.annotation is parameter.empty
            is_first = not self.needs and not _is_constructor(function)
            is_locator = _is_locator(annotation, locator) or (is_first and is_bare)
            if required and not is_locator:
                _check_typed(function, parameter, annotation)
            self.needs.append(Need(parameter, annotation, is_locator))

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


def as_factory(function: Any, service_type: object, locator: type) -> Callable[[Any], object]:
    """Turn a user's factory into a function of the locator. `locator` is the locator's class.

    A factory that needs only the locator, as its first argument, is returned as it is.
    """
    # In `register_factory(Store[Map], Store)` the service's type says what the class holds.
    if get_origin(service_type) is function and hasattr(function, "__parameters__"):
        function = service_type
    wired = Wired(function, locator)
    takes_locator = wired.needs and wired.needs[0].is_locator
    has_other_needs = any(need.required or need.is_locator for need in wired.needs[1:])
    if takes_locator and not has_other_needs and accepts(_signature(function), 1):
        return function  # type: ignore[no-any-return]
    return wired


def _parameters(function: Any) -> Iterator[tuple[object, Parameter]]:
    """Each parameter that is yet to be filled, with the class or function that has it."""
    if cls := _class_of(function):
        yield from _constructor_parameters(function, cls)
    elif signature := _signature(function):
        given = function.keywords if isinstance(function, partial) else {}
        for index, each in enumerate(signature.parameters.values()):
            if each.kind not in VARIADIC and each.name not in given:
                yield function, each
            elif index == 0 and each.kind is each.VAR_POSITIONAL and not _is_constructor(function):
                _refuse_opaque_decorator(function, signature)
                yield function, Parameter(each.name, each.POSITIONAL_ONLY)


def _constructor_parameters(function: object, cls: type) -> Iterator[tuple[object, Parameter]]:
    """A constructor's own parameters, and those of the bases to which it passes its arguments."""
    fields = constructor_fields(cls)
    found = {name: (function, x.parameter) for name, x in fields.items() if x.parameter}
    by_keyword = True
    owners = [base for base in cls.__mro__ if isfunction(vars(base).get("__init__"))]
    for passer, base in pairwise(owners):
        signature = signature_of(vars(passer)["__init__"])
        kinds = {each.kind for each in signature.parameters.values()} if signature else set()
        # A constructor that names parameters and also takes `**options` is taken to need only
        # those.
        if Parameter.VAR_POSITIONAL not in kinds and (found or Parameter.VAR_KEYWORD not in kinds):
            break
        by_keyword = by_keyword and Parameter.VAR_KEYWORD in kinds
        for name, field in constructor_fields(base).items():
            if field.parameter:
                found.setdefault(name, (base_as_seen_from(function, base), field.parameter))
    for owner, each in found.values():
        if by_keyword or (owner is function and each.kind is each.KEYWORD_ONLY):
            yield owner, each
        elif each.kind is not each.KEYWORD_ONLY:
            yield owner, each.replace(kind=each.POSITIONAL_ONLY)


def _refuse_opaque_decorator(function: Any, signature: Signature) -> None:
    """Raise for a decorator that hides the parameters of the function inside it."""
    takes_all = [each.kind for each in signature.parameters.values()] == list(VARIADIC)
    function = unwrap(function)
    if takes_all and isfunction(function):
        for inner in filter(isfunction, getclosurevars(function).nonlocals.values()):
            raise WrongTypeError(
                f"the factory {name_of(function)} passes any arguments on, so it does not say what "
                f"{name_of(inner)} needs. Put @functools.wraps on it."
            )


def _check_typed(function: object, parameter: Parameter, annotation: object) -> None:
    """Raise unless the annotation of a parameter that must be filled says what it takes."""
    name = name_of(function).replace("<lambda>", "factory")
    if annotation is Any:
        raise WrongTypeError(
            f"the factory {name} does not say what {parameter.name!r} is. Annotate it with a "
            f"service's type or ServiceLocator, or give a function: `lambda locator: {name}(...)`."
        )
    if any(isinstance(each, TypeVar) for each in alternatives(annotation)):
        raise WrongTypeError(
            f"the factory {name} takes {parameter.name!r} as a type variable. Give the class with "
            f"its type, as in Store[Map], or a function: `lambda locator: {name}(...)`."
        )


def _is_required(parameter: Parameter) -> bool:
    return parameter.default is parameter.empty


def _is_constructor(function: object) -> bool:
    return _class_of(function.func if isinstance(function, partial) else function) is not None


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
    """Return a parameter's annotation, with an `Unknown` for a type that only checkers import."""
    cls = _class_of(function)
    field = constructor_fields(cls).get(parameter.name) if cls and is_record(cls) else None
    try:
        if field is not None:
            return field.annotation(function, strict=True)
        return annotation_of_parameter(function, parameter)
    except UnresolvedError as error:
        if error.guess is None and _is_required(parameter):
            raise
        return error.guess or Any
