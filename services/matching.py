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
    warn,
    with_details,
)
from aikit.reflection.annotations import type_name
from aikit.reflection.forms import Unknown
from aikit.reflection.typecheck import is_namesake
from aikit.services.factories import Need
from aikit.services.records import Registration, Service, chain_text, services_for, services_of

if TYPE_CHECKING:
    from aikit.services.locator import ServiceLocator


def service_for(locator: ServiceLocator, name: str, annotation: object) -> Service | None:
    """The registered service that fills a field or a parameter of this name and type."""
    wanted = services_for(name, annotation)
    for service in wanted:
        if locator._look_up(service):
            return service
    for service in wanted:
        _check_namesake(locator, name, service)
    return None


def service_for_need(locator: ServiceLocator, need: Need, asker: Registration) -> Service | None:
    """The service for a parameter of a wired factory, or None to leave it at its default."""
    name = need.parameter.name
    service = service_for(locator, name, need.annotation)
    if service is None and need.required:
        wanted = services_for(name, need.annotation) or [Service(need.annotation, None)]
        raise missing(locator, wanted[-1], services_of(locator._building) or [asker.service])
    # A default, as in `parent: Node | None = None`, is the way out of needing oneself.
    found = service and not need.required and locator._look_up(service)
    return None if found and found[0] is asker else service


def origin_of(locator: ServiceLocator, name: str, annotation: object) -> str:
    """Which registration fills a field, for `origins`."""
    service = service_for(locator, name, annotation) if locator._state != "closed" else None
    found = service and locator._look_up(service)
    if not found:
        return "a locator"
    registration, home = found
    whose = "the locator" if home is locator else "a parent of the locator"
    return f"{whose}: {service} ({registration.lifetime})"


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


def _check_namesake(locator: ServiceLocator, name: str, service: Service) -> None:
    """A service that is not found may be there under a class of the same name."""
    for each in lineage(locator):
        other = each._by_text.get(str(service))
        if other and isinstance(service.type, Unknown):
            raise DefinitionError(
                f"{name}: cannot resolve the annotation {type_name(service.type)!r}, so cannot "
                f"tell whether the registered {other} is meant. Import it at the top level, "
                "not in a function or under TYPE_CHECKING."
            )
        if other and is_namesake(other.type, service.type):
            warn(
                f"{name}: the registered {other} is not used, because it is another class of "
                "that name, as after a reload of its module. Register it again."
            )
