"""Finding what wired factories lack, and the circles among them, without running any."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeAlias

from aikit.binding.plans import self_made_class
from aikit.common.scopes import lineage
from aikit.errors import DefinitionError, MissingServiceError, list_problems
from aikit.services.factories import Wired
from aikit.services.matching import service_for_need
from aikit.services.records import Registration, Service, capture_problem, circle_problem

if TYPE_CHECKING:
    from aikit.services.locator import ServiceLocator

# A registration, and the locator that its factory would ask.
Node: TypeAlias = tuple[Registration, "ServiceLocator"]

# A circle or a chain is named by at most this many of its services.
_MAX_NAMED = 100


class Validation:
    """A depth-first search from each service that a locator sees. It does not recurse."""

    def __init__(self, locator: ServiceLocator) -> None:
        self._missing: list[str] = []
        self._wrong: list[str] = []
        # The nodes from the start to here, each with the dependencies that are yet to be followed.
        self._path: list[tuple[Node, Iterator[Node]]] = []
        self._depths: dict[Node, int] = {}
        # For each finished node, the chain by which it is or needs a scoped service, if any.
        self._scoped: dict[Node, list[Service]] = {}
        for each in lineage(locator):
            for service in (*each._registered, *each._overrides):
                self._search(_node(locator, service))

    def raise_problems(self) -> None:
        """Raise one error for all that was found, if anything was."""
        if problems := list(dict.fromkeys(self._missing + self._wrong)):
            error = DefinitionError if self._wrong else MissingServiceError
            raise error(list_problems("the locator", problems))

    def _search(self, start: Node) -> None:
        self._visit(start)
        while self._path:
            node, dependencies = self._path[-1]
            if (following := next(dependencies, None)) is not None:
                self._visit(following)
            else:
                del self._depths[self._path.pop()[0]]
                self._finish(node)

    def _visit(self, node: Node) -> None:
        if node in self._depths:
            circle = self._path[self._depths[node] : self._depths[node] + _MAX_NAMED]
            services = [registration.service for (registration, _), _ in circle]
            self._wrong.append(circle_problem([*services, node[0].service]))
        elif node not in self._scoped:
            self._depths[node] = len(self._path)
            self._path.append((node, self._dependencies(node)))

    def _finish(self, node: Node) -> None:
        service, lifetime = node[0].service, node[0].lifetime
        chains = (self._scoped.get(each) for each in self._dependencies(node))
        chain = next(filter(None, chains), [])[-_MAX_NAMED:]
        if chain and lifetime == "singleton":
            self._wrong.append(capture_problem([service, *chain]))
        if chain and lifetime == "transient":
            self._scoped[node] = [service, *chain]
        else:
            self._scoped[node] = [service] if lifetime == "scoped" else []

    def _dependencies(self, node: Node) -> Iterator[Node]:
        registration, owner = node
        for need in registration.factory.needs if isinstance(registration.factory, Wired) else ():
            if need.is_locator or self_made_class(need.annotation):
                continue
            try:
                if service := service_for_need(owner, need, registration):
                    yield _node(owner, service)
            except MissingServiceError as error:
                self._missing.append(error.args[0])
            except DefinitionError as error:
                self._wrong.append(f"{registration.service}: {error}")


def _node(asker: ServiceLocator, service: Service) -> Node:
    found = asker._look_up(service)
    assert found is not None
    registration, home = found
    return registration, home if registration.lifetime == "singleton" else asker
