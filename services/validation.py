"""Finding missing services and circular dependencies, without running any factory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeAlias

from aikit.binding.plans import self_made_class
from aikit.common.scopes import lineage
from aikit.errors import DefinitionError, MissingServiceError, list_problems
from aikit.services.factories import Wired
from aikit.services.matching import services_for_need
from aikit.services.records import Registration, Service, capture_problem, circle_problem

if TYPE_CHECKING:
    from aikit.services.locator import ServiceLocator

# A registration, and the locator that its factory would ask.
Vertex: TypeAlias = tuple[Registration, "ServiceLocator"]

# A circle or a chain is named by at most this many of its services.
_MAX_NAMED = 100


class Validation:
    """A depth-first search from each service that a locator sees. It does not recurse."""

    def __init__(self, locator: ServiceLocator) -> None:
        self._missing: list[str] = []
        self._wrong: list[str] = []
        # The way from the start to here, each vertex with the dependencies yet to be followed.
        self._path: list[tuple[Vertex, Iterator[Vertex]]] = []
        self._depths: dict[Vertex, int] = {}
        # For each finished vertex, the chain by which it is or needs a scoped service, if any.
        self._scoped: dict[Vertex, list[Service]] = {}
        for each in lineage(locator):
            for service in (*each._registered, *each._overrides):
                self._search(_vertex(locator, service))

    def raise_problems(self) -> None:
        """Raise one error for all that was found, if anything was."""
        if problems := list(dict.fromkeys(self._missing + self._wrong)):
            error = DefinitionError if self._wrong else MissingServiceError
            raise error(list_problems("the locator", problems))

    def _search(self, start: Vertex) -> None:
        self._visit(start)
        while self._path:
            vertex, dependencies = self._path[-1]
            if (following := next(dependencies, None)) is not None:
                self._visit(following)
            else:
                del self._depths[self._path.pop()[0]]
                self._finish(vertex)

    def _visit(self, vertex: Vertex) -> None:
        if vertex in self._depths:
            circle = self._path[self._depths[vertex] : self._depths[vertex] + _MAX_NAMED]
            services = [registration.service for (registration, _), _ in circle]
            self._wrong.append(circle_problem([*services, vertex[0].service]))
        elif vertex not in self._scoped:
            self._depths[vertex] = len(self._path)
            self._path.append((vertex, self._dependencies(vertex)))

    def _finish(self, vertex: Vertex) -> None:
        service, lifetime = vertex[0].service, vertex[0].lifetime
        chains = (self._scoped.get(each) for each in self._dependencies(vertex))
        chain = next(filter(None, chains), [])[-_MAX_NAMED:]
        if chain and lifetime == "singleton":
            self._wrong.append(capture_problem([service, *chain]))
        if chain and lifetime == "transient":
            self._scoped[vertex] = [service, *chain]
        else:
            self._scoped[vertex] = [service] if lifetime == "scoped" else []

    def _dependencies(self, vertex: Vertex) -> Iterator[Vertex]:
        registration, owner = vertex
        for need in registration.factory.needs if isinstance(registration.factory, Wired) else ():
            if need.is_locator or self_made_class(need.annotation):
                continue
            try:
                for service in services_for_need(owner, need, registration):
                    yield _vertex(owner, service)
            except MissingServiceError as error:
                self._missing.append(error.args[0])
            except DefinitionError as error:
                self._wrong.append(f"{registration.service}: {error}")


def _vertex(asker: ServiceLocator, service: Service) -> Vertex:
    found = asker._look_up(service)
    assert found is not None
    registration, home = found
    return registration, home if registration.lifetime == "singleton" else asker
