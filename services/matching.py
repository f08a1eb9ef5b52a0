"""Which service fills a field or a parameter, and what to say when there is none."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from aikit.common.scopes import lineage
from aikit.errors import (
    DefinitionError,
    MissingServiceError,
    did_you_mean,
    first_few,
    with_details,
)
from aikit.reflection.annotations import type_name
from aikit.reflection.forms import Unknown, annotated_with
from aikit.reflection.typecheck import is_namesake
from aikit.services.factories import Need
from aikit.services.records import (
    Registration,
    Service,
    chain_text,
    gathered_type,
    services_for,
    services_of,
)

if TYPE_CHECKING:
    from aikit.services.locator import ServiceLocator


def services_in(locator: ServiceLocator, name: str, annotation: object) -> list[Service]:
    """The registered services that go into a field or a parameter of this name and type.

    That is at most one, unless the annotation is `All[T]`.
    """
    if (gathered := gathered_type(annotation)) is not None:
        return services_of_type(locator, gathered)
    wanted = services_for(name, annotation)
    for service in wanted:
        if locator._look_up(service):
            _check_extras(locator, name, annotation, service)
            return [service]
    for service in wanted:
        check_namesake(locator, service, f"{name}: ")
    return []


def services_of_type(locator: ServiceLocator, wanted: object) -> list[Service]:
    """The services of a type in order of registration, a parent's first, less the shadowed."""
    if locator._state == "closed":
        locator._check_open()
    found: dict[Service, None] = {}
    for each in reversed([*lineage(locator)]):
        for service in each._registered:
            found.pop(service, None)
        # An override stays in the place of the service that it stands for.
        found |= dict.fromkeys((*each._registered, *each._overrides))
    for service in found:
        if (successor := Service(wanted, service.name)) not in found:
            _refuse_namesake(service, successor, "")
    return [service for service in found if service.type == wanted]


def services_for_need(locator: ServiceLocator, need: Need, asker: Registration) -> list[Service]:
    """List the services for a factory's parameter. Raise if a required one is missing."""
    name = need.parameter.name
    services = services_in(locator, name, need.annotation)
    if gathered_type(need.annotation) is not None:
        return services
    if not services and need.required:
        wanted = services_for(name, need.annotation) or [Service(need.annotation, None)]
        raise missing(locator, wanted[-1], services_of(locator._building) or [asker.service])
    # A factory never gets its own service: `parent: Node | None = None` keeps its default.
    found = locator._look_up(services[0]) if services and not need.required else None
    return [] if found and found[0] is asker else services


def origin_of(locator: ServiceLocator, name: str, annotation: object) -> str:
    """Which registration fills a field, for `origins`."""
    if (gathered := gathered_type(annotation)) is not None:
        return f"the locator: every {type_name(gathered)}"
    services = services_in(locator, name, annotation) if locator._state != "closed" else []
    found = locator._look_up(services[0]) if services else None
    if not found:
        return "a locator"
    registration, home = found
    whose = "the locator" if home is locator else "a parent of the locator"
    return f"{whose}: {services[0]} ({registration.lifetime})"


def missing(
    locator: ServiceLocator, service: Service, askers: list[Service]
) -> MissingServiceError:
    """The error for a service that is not there. `askers` is the chain of factories that ask."""
    asked = f" (asked for by {chain_text([*askers, service])})" if askers else ""
    for_singleton = any(x.registration.lifetime == "singleton" for x in locator._building[-1:])

    def details() -> str:
        hint = did_you_mean(str(service), (x for x in visible(locator) if x != str(service)))
        text = (
            f"{hint} Registered: {first_few(visible(locator)) or 'nothing'}. "
            "Add it with register() or register_factory()."
        )
        if isinstance(service.type, Unknown):
            text += f" {service} is not defined at run time: import it at the top level."
        if any(str(service) in each._by_text for each in lineage(locator)):
            text += f" The {service} that is registered is another class of the same name."
        if for_singleton:
            text += " A singleton's factory sees only its own locator and those above it."
        return text

    return with_details(MissingServiceError(f"no service {service}{asked}."), details)


def visible(locator: ServiceLocator) -> Iterator[str]:
    """The services that a locator sees, as text, nearest first."""
    for each in lineage(locator):
        yield from map(str, each._registered)
        yield from map(str, each._overrides)


def check_namesake(locator: ServiceLocator, service: Service, lead: str = "") -> None:
    """Raise if a service that was not found is there under another class of the same name."""
    text = str(service)
    for each in lineage(locator):
        if other := each._by_text.get(text):
            _refuse_namesake(other, service, lead)


def _refuse_namesake(registered: Service, wanted: Service, lead: str) -> None:
    if isinstance(wanted.type, Unknown) and str(wanted) == str(registered):
        raise DefinitionError(
            f"{lead}cannot resolve the annotation {type_name(wanted.type)!r}, so cannot "
            f"tell whether the registered {registered} is meant. Import it at the top level, "
            "not in a function or under TYPE_CHECKING."
        )
    if is_namesake(registered.type, wanted.type):
        raise DefinitionError(
            f"{lead}the registered {registered} is another class of that name, as after a reload "
            "of its module. Register the service again, under the class that is asked for."
        )


def _check_extras(locator: ServiceLocator, name: str, annotation: object, found: Service) -> None:
    """Raise for `Annotated[Nav, "air"]` if there is a Nav named "air", and another was found."""
    for extra in annotated_with(annotation):
        is_other_name = isinstance(extra, str) and extra != found.name
        if is_other_name and locator._look_up(Service(found.type, str(extra))):
            raise DefinitionError(
                f"{name}: Annotated[..., {extra!r}] does not pick the service of that name, so "
                f"it would get {found}. Call it {extra}, or give it its value yourself."
            )
