"""What a locator keeps: registrations, and the services built from them."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable
from inspect import isasyncgenfunction, iscoroutinefunction, isgeneratorfunction
from types import GeneratorType, NoneType
from typing import Any, Literal, NamedTuple, get_args

from attrs import Factory, define

from aikit.common.scopes import raise_first
from aikit.errors import DefinitionError, WrongTypeError, add_note, did_you_mean
from aikit.reflection.annotations import type_name
from aikit.reflection.signatures import accepts, signature_of
from aikit.reflection.typecheck import alternatives, fits, is_type, misfit, stands_in

Lifetime = Literal["singleton", "scoped", "transient"]


class Service(NamedTuple):
    """What is asked for. A tuple, because it is hashed at each look-up."""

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
        result: Any = factory(self.owner)
        if type(result) is GeneratorType and (
            isgeneratorfunction(factory) or not fits(result, service.type)
        ):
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
    return Service(options[0], name)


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
    if iscoroutinefunction(factory) or isasyncgenfunction(factory):
        raise WrongTypeError(f"{service}: the factory is async. Give a plain function.")
    if not accepts(signature_of(factory), 1):
        name = getattr(factory, "__name__", "factory").replace("<lambda>", "factory")
        raise WrongTypeError(
            f"{service}: a factory takes one argument, the locator. Try `lambda _: {name}(...)`."
        )
