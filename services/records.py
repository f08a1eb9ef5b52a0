"""What a locator keeps: registrations, and the services built from them."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager
from enum import Enum
from functools import partial
from inspect import isgeneratorfunction
from types import GeneratorType, NoneType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    NewType,
    TypeAlias,
    TypeVar,
    get_args,
    get_origin,
)

from attrs import Factory, define

from aikit.common.scopes import raise_first
from aikit.errors import DefinitionError, WrongTypeError, add_note, did_you_mean
from aikit.reflection.annotations import type_name
from aikit.reflection.forms import Unknown, alternatives, annotated_with, canonical
from aikit.reflection.signatures import is_async
from aikit.reflection.typecheck import (
    fits,
    is_type,
    made_for,
    misfit,
    remembered,
    runtime_class,
    stands_in,
)

Lifetime = Literal["singleton", "scoped", "transient"]
T = TypeVar("T")


class _Marker(Enum):
    ALL = "All"


All: TypeAlias = Annotated[tuple[T, ...], _Marker.ALL]
"""The annotation for a field or a factory's parameter that gets `services.all(T)`.

To a type checker, `All[Sense]` is `tuple[Sense, ...]`.
"""


class Service(NamedTuple):
    """The type and name that identify a service. A tuple, since each look-up hashes it."""

    type: object
    name: str | None

    def __str__(self) -> str:
        return type_name(self.type) + ("" if self.name is None else f" named {self.name!r}")


@define(eq=False)
class Registration:
    """An instance, or a factory with its lifetime."""

    service: Service
    instance: object = None
    factory: Callable[[Any], object] | None = None
    lifetime: Lifetime | Literal["instance", "override"] = "instance"


@define(eq=False)
class Built:
    """A factory's result. It exists from the moment that the factory is called."""

    registration: Registration
    # The locator that the factory gets, and that runs the clean-up.
    owner: Any
    value: object = None
    # The overrides that it was built from, however indirectly.
    overrides: set[Registration] = Factory(lambda: set[Registration]())
    # Numbered when the factory returns, so a service has a higher one than those it asked for.
    serial: int = 0
    rest: Generator[object, None, object] | None = None

    def run_factory(self) -> None:
        """Set `value`. A generator is run up to its yield, and the rest is kept for later."""
        service, factory = self.registration.service, self.registration.factory
        assert factory is not None
        result: Any = made_for(service.type, factory(self.owner), f"the factory of {service}")
        is_manager = isinstance(result, AbstractContextManager)
        if is_manager and _yields(factory) and not stands_in(result, service.type):
            result = _entered(result)
        if type(result) is GeneratorType and (_yields(factory) or not fits(result, service.type)):
            self.rest = result
            try:
                result = next(result)
            except StopIteration:
                raise DefinitionError(
                    f"the factory of {service} ended without a yield. Yield the service once."
                ) from None
        try:
            check_instance(service, result, f"the factory of {service} gave")
        except WrongTypeError:
            self.clean_up()
            raise
        self.value = result

    def clean_up(self) -> None:
        """Run what follows the factory's yield, once."""
        rest, self.rest = self.rest, None
        if rest is None:
            return
        for _ in rest:
            rest.close()
            raise DefinitionError(
                f"the factory of {self.registration.service} yields twice. Yield the service once."
            )

    def __getstate__(self) -> tuple[object, ...]:
        # A running generator cannot be copied, and what it cleans up is the original's.
        return self.registration, self.owner, self.value, self.overrides, self.serial

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.registration, self.owner, self.value, self.overrides, self.serial = state
        self.rest = None


def _yields(factory: object) -> bool:
    """Whether a factory is a generator function, also behind decorators and partials."""
    inner = factory.func if isinstance(factory, partial) else getattr(factory, "__wrapped__", None)
    return isgeneratorfunction(factory) or (inner is not None and _yields(inner))


def _entered(manager: AbstractContextManager[object]) -> Generator[object, None, None]:
    """Turn the context manager that a `@contextmanager` factory gave back into a generator."""
    with manager as service:
        yield service


def clean_up_all(doomed: Iterable[Built]) -> None:
    """Run every clean-up, whatever any of them raises; then raise the first error."""
    errors: list[BaseException] = []
    for built in doomed:
        try:
            built.clean_up()
        except BaseException as error:
            add_note(error, f"in the clean-up of {built.registration.service}")
            errors.append(error)
    raise_first(errors, "clean-up")


def checked_service(annotation: object, name: object) -> Service:
    """The service that a user's type and name mean, or `WrongTypeError`."""
    options = alternatives(annotation)
    if len(options) != 1 or options[0] is NoneType or not is_type(options[0]):
        shown = type_name(annotation) if is_type(annotation) else repr(annotation)
        raise WrongTypeError(
            f"{shown} cannot be a service's type. Give one class or Protocol; "
            "use name= to tell services of a type apart, and find() for an optional one."
        )
    if name is not None and not isinstance(name, str):
        raise WrongTypeError(f"the name of {type_name(annotation)} is {name!r}. Give text or None.")
    # Text looks like a name, which would be ignored. Other extras say nothing of the service.
    _refuse_extras(annotation, [x for x in annotated_with(annotation) if isinstance(x, str)])
    return Service(canonical(options[0]), name)


def offered_service(annotation: object, name: object) -> Service:
    """Like `checked_service`, for a registration, which may have no `Annotated` extras at all."""
    _refuse_extras(annotation, annotated_with(annotation))
    return checked_service(annotation, name)


def _refuse_extras(annotation: object, extras: list[object]) -> None:
    if extras:
        raise WrongTypeError(
            f"Annotated[{type_name(annotation)}, {extras[0]!r}] cannot be a service's type. Give "
            f"{type_name(annotation)}, and use name= to tell services of one type apart."
        )


@remembered
def gathered_type(annotation: object) -> object | None:
    """The `T` of an annotation `All[T]`, in its one spelling; None for any other annotation."""
    if not any(extra is _Marker.ALL for extra in annotated_with(annotation)):
        return None
    [gathered] = [each for each in alternatives(annotation) if get_origin(each) is tuple]
    if isinstance(wanted := get_args(gathered)[0], TypeVar):
        raise WrongTypeError("All does not say of what. Give a service's type, as in All[Sense].")
    return checked_service(wanted, None).type


@remembered
def services_for(name: str, annotation: object) -> list[Service]:
    """List the services that could fill a field, best first. A builtin type needs the name."""
    types = [canonical(x) for x in alternatives(annotation) if x is not NoneType and is_type(x)]
    unnamed = [
        each
        for each in types
        if isinstance(each, NewType | Unknown) or runtime_class(each).__module__ != "builtins"
    ]
    return [*(Service(each, name) for each in types), *(Service(each, None) for each in unnamed)]


def services_of(building: Iterable[Built]) -> list[Service]:
    """List the services that these running factories are building."""
    return [built.registration.service for built in building]


def chain_text(services: Iterable[Service]) -> str:
    """Format a chain of services, of which each asks for the next, as `A -> B`."""
    return " -> ".join(map(str, services))


def circle_problem(chain: Sequence[Service]) -> str:
    """Return the message for services that depend on each other in a circle."""
    return (
        f"services depend on each other: {chain_text(chain)}. "
        "Move what they share into a service of its own."
    )


def capture_problem(chain: Sequence[Service]) -> str:
    """Return the message for a singleton that depends on a scoped service."""
    return (
        f"the singleton {chain[0]} would outlive the scoped {chain[-1]} that it asks for "
        f"({chain_text(chain)}). Give both the same lifetime."
    )


def check_instance(service: Service, value: object, lead: str) -> None:
    """Raise unless `value` can be this service. `lead` begins the message."""
    if value is None or not stands_in(value, service.type):
        described = misfit(value, service.type, fakes=value is not None)
        raise WrongTypeError(f"{lead} {described}. Give an instance of {type_name(service.type)}.")


def check_factory(service: Service, factory: object, lifetime: object) -> None:
    """Raise unless these are a factory and a lifetime that a locator can use."""
    lifetimes = get_args(Lifetime)
    if lifetime not in lifetimes:
        raise DefinitionError(
            f"{service}: there is no lifetime {lifetime!r}.{did_you_mean(str(lifetime), lifetimes)}"
            " Give 'singleton', 'scoped' or 'transient'."
        )
    if not callable(factory):
        raise WrongTypeError(
            f"{service}: the factory {factory!r} cannot be called. Use register() for an instance."
        )
    if is_async(factory):
        raise WrongTypeError(f"{service}: the factory is async. Give a plain function.")
