"""The service locator."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import NoneType
from typing import Any, NewType, Self, TypeVar, cast

from typing_extensions import TypeForm

from aikit.common.scopes import Scope, attach, detach, lineage, root_of, subtree
from aikit.errors import (
    DefinitionError,
    MissingServiceError,
    UsageError,
    WrongTypeError,
    did_you_mean,
)
from aikit.live import ABSENT
from aikit.reflection.typecheck import alternatives, is_type, runtime_class
from aikit.services.records import (
    Built,
    Lifetime,
    Registration,
    Service,
    check_factory,
    check_instance,
    checked_service,
    clean_up_all,
)

T = TypeVar("T")
F = TypeVar("F")

# Factories call each other through get(), so each one takes several frames of Python's stack.
_MAX_CHAIN = 100
_LISTED = 20


class ServiceLocator(Scope):
    """Finds services by type, and by name where there are several of a type.

    >>> from random import Random
    >>> from aikit.services import ServiceLocator
    >>> services, dice = ServiceLocator(), Random(1)
    >>> services.register(Random, dice)
    >>> services.child().get(Random) is dice
    True

    With `parent`, this makes a child, which sees its parent's services and may shadow them. Used
    in a `with` block, a locator closes at the end. Use a tree of locators from one thread. A deep
    copy or a pickle takes the whole tree with what it has built; clean-ups stay with the original.
    """

    __slots__ = (
        "_building",
        "_built",
        "_cached",
        "_counter",
        "_overrides",
        "_ready",
        "_registered",
        "_serial",
        "_state",
    )
    _copied = __slots__

    def __init__(self, parent: ServiceLocator | None = None) -> None:
        if parent is not None:
            _checked_parent(parent)._check_open()
        self._registered: dict[Service, Registration] = {}
        self._overrides: dict[Service, list[Registration]] = {}
        # What this locator owns: all that must be dropped or cleaned up, and what can be reused.
        self._built: dict[Built, None] = {}
        self._cached: dict[Registration, Built] = {}
        # Past answers of get(), by the type alone or by (type, name).
        self._ready: dict[object, Any] = {}
        self._state = "open"
        # The whole tree shares the factories that are running, outermost first, and one counter.
        self._building: list[Built] = [] if parent is None else parent._building
        self._counter: list[int] = [0] if parent is None else parent._counter
        self._serial = self._next_serial()
        attach(self, parent, self._serial)

    def register(self, type: TypeForm[T], instance: T, name: str | None = None) -> None:
        """Offer a ready instance. It stays yours: the locator never closes it.

        `name` tells several services of one type apart. Raises `DefinitionError` if this locator
        has the type and name already, and `WrongTypeError` if `instance` is not of the type and
        lacks some of its members.
        """
        service = checked_service(type, name)
        check_instance(service, instance, f"register({service}) got")
        self._add(Registration(service, instance))

    def register_factory(
        self,
        type: TypeForm[T],
        fn: Callable[[ServiceLocator], T | Iterator[T]],
        name: str | None = None,
        lifetime: Lifetime = "singleton",
    ) -> None:
        """Offer a service that `fn(locator)` builds when it is first needed.

        A singleton is built once, from this locator; a scoped service once for each locator that
        asks; a transient one each time. A generator yields the service and then cleans up, when
        the locator that it was given closes.
        """
        service = checked_service(type, name)
        check_factory(service, fn, lifetime)
        self._add(Registration(service, None, fn, lifetime))

    def get(self, type: TypeForm[T], name: str | None = None) -> T:
        """The nearest service of this type and name, which is built now if it has to be.

        Raises `MissingServiceError` if there is none, and `DefinitionError` if factories depend
        on each other in a circle.
        """
        # While a factory runs, each look-up is a dependency to record, so the cache is skipped.
        if not self._building:
            try:
                return self._ready[type if name is None else (type, name)]  # type: ignore[no-any-return]
            except (KeyError, TypeError):
                pass
        service = checked_service(type, name)
        value = self._resolve(service)
        if value is None:
            raise MissingServiceError(self._missing(service))
        return cast(T, value)

    def find(self, type: TypeForm[T], name: str | None = None) -> T | None:
        """The service, or None if it is not registered. A factory that fails still raises."""
        if not self._building:
            try:
                return self._ready[type if name is None else (type, name)]  # type: ignore[no-any-return]
            except (KeyError, TypeError):
                pass
        return cast("T | None", self._resolve(checked_service(type, name)))

    def __contains__(self, type: object) -> bool:
        """Whether `get(type)` would find a registration. Nothing is built."""
        return self._look_up(checked_service(type, None)) is not None

    def child(self) -> ServiceLocator:
        """A new scope below this one. This locator keeps it until either is closed."""
        return ServiceLocator(self)

    def override(
        self, type: TypeForm[Any], fake: F, name: str | None = None
    ) -> AbstractContextManager[F]:
        """Answer with `fake` inside a `with` block, here and in children that do not shadow it.

        When the block ends, whatever was built from the fake is cleaned up and dropped.
        """
        service = checked_service(type, name)
        check_instance(service, fake, f"override({service}) got")
        return self._overriding(Registration(service, fake, lifetime="override"), fake)

    def close(self) -> None:
        """Close the children, then clean up what was built here, dependants first.

        Every clean-up runs, and then the first error is raised. Closing again does nothing.
        """
        if self._state != "open":
            return
        family = subtree(self)
        for built in self._building:
            if built.owner in family:
                raise UsageError(
                    f"the locator cannot close while it builds {built.registration.service}. "
                    "Close it after get() has returned."
                )
        for locator in family:
            locator._state = "closing"
        clean_up_all(built for locator in reversed(family) for built in locator._shut())

    def __enter__(self) -> Self:
        self._check_open()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def provide(self, name: str, type: object, /) -> object:
        """For `bind`: the service of this type and name, else of this type alone, else `ABSENT`.

        A builtin type such as `int` is found only by name.
        """
        options = [each for each in alternatives(type) if each is not NoneType and is_type(each)]
        wanted = [Service(each, name) for each in options]
        wanted += [Service(each, None) for each in options if not _is_builtin(each)]
        for service in wanted:
            if (value := self._resolve(service)) is not None:
                return value
        return ABSENT

    def __repr__(self) -> str:
        if self._state == "closed":
            return "<closed locator>"
        return f"<locator of {_listed(self._visible())}>"

    def __getstate__(self) -> tuple[object, ...]:
        if self._building:
            raise UsageError("a locator cannot be copied from a factory. Copy it after get().")
        return super().__getstate__()

    def _unmet(self, need: object) -> str | None:
        if not is_type(need):
            return (
                f"{need!r} is not a service's type, and the context is a locator. "
                "For a key, bind() a context from a board and a locator."
            )
        try:
            service = checked_service(need, None)
            return None if self._look_up(service) else self._missing(service)
        except (WrongTypeError, UsageError) as error:
            return str(error)

    def _check_open(self) -> None:
        if self._state != "open":
            raise UsageError(f"the locator is {self._state}. Close it after its last use.")

    def _next_serial(self) -> int:
        self._counter[0] += 1
        return self._counter[0]

    def _add(self, registration: Registration) -> None:
        self._check_open()
        if registration.service in self._registered:
            raise DefinitionError(
                f"{registration.service} is already registered. Give this one a name=, "
                "register it on a child(), or use override() in a test."
            )
        self._registered[registration.service] = registration
        self._forget_answers()

    def _forget_answers(self) -> None:
        for locator in subtree(self):
            locator._ready.clear()

    def _look_up(self, service: Service) -> tuple[Registration, ServiceLocator] | None:
        """The nearest registration, and the locator that holds it."""
        if self._state == "closed":
            self._check_open()
        for locator in lineage(self):
            if service in locator._overrides:
                return locator._overrides[service][-1], locator
            if service in locator._registered:
                return locator._registered[service], locator
        return None

    def _resolve(self, service: Service) -> object:
        """The service, or None, which no service can be."""
        found = self._look_up(service)
        if found is None:
            return None
        registration, home = found
        if registration.factory is None:
            value = registration.instance
            overrides = {registration} if registration.lifetime == "override" else None
        else:
            if registration.lifetime == "scoped":
                self._refuse_capture(service)
            owner = home if registration.lifetime == "singleton" else self
            built = owner._cached.get(registration)
            if built is None:
                built = owner._build(registration)
                # The factory may have changed what is registered, so this answer is not kept.
                found = None
            value, overrides = built.value, built.overrides
        if self._building and overrides:
            self._building[-1].overrides |= overrides
        if found is not None and self._state == "open":
            self._ready[service.type if service.name is None else service] = value
        return value

    def _build(self, registration: Registration) -> Built:
        self._check_open()
        service, building = registration.service, self._building
        for index, earlier in enumerate(building):
            if earlier.registration is registration and earlier.owner is self:
                raise DefinitionError(
                    f"services depend on each other: {_chain(building[index:], service)}. "
                    "Move what they share into a service of its own."
                )
        if len(building) >= _MAX_CHAIN:
            raise DefinitionError(
                f"more than {_MAX_CHAIN} factories wait on each other, from "
                f"{building[0].registration.service} to {service}. get() the deeper ones first."
            )
        built = Built(registration, self)
        building.append(built)
        try:
            built.run_factory()
        finally:
            building.pop()
        built.serial = self._next_serial()
        if registration.lifetime != "transient":
            self._cached[registration] = built
        if registration.lifetime != "transient" or built.rest is not None:
            self._built[built] = None
        return built

    def _refuse_capture(self, scoped: Service) -> None:
        for index, built in reversed(list(enumerate(self._building))):
            if built.registration.lifetime == "singleton":
                raise DefinitionError(
                    f"the singleton {built.registration.service} would outlive the scoped {scoped}"
                    f" that it asks for ({_chain(self._building[index:], scoped)}). "
                    "Give both the same lifetime."
                )

    @contextmanager
    def _overriding(self, override: Registration, fake: F) -> Generator[F, None, None]:
        self._check_open()
        service = override.service
        self._overrides.setdefault(service, []).append(override)
        self._forget_answers()
        try:
            yield fake
        finally:
            if self._state != "closed":
                self._overrides[service].remove(override)
                if not self._overrides[service]:
                    del self._overrides[service]
                self._forget_answers()
                self._drop_built_from(override)

    def _drop_built_from(self, override: Registration) -> None:
        family = subtree(root_of(self))
        doomed = [built for each in family for built in each._built if override in built.overrides]
        doomed.sort(key=lambda built: built.serial, reverse=True)
        for built in doomed:
            built.owner._disown(built)
        for locator in family:
            locator._ready.clear()
        clean_up_all(doomed)

    def _disown(self, built: Built) -> None:
        del self._built[built]
        self._cached.pop(built.registration, None)

    def _shut(self) -> Iterator[Built]:
        """Give up what was built, newest first. Until its turn, each can still be looked up."""
        self._ready.clear()
        while self._built:
            built = next(reversed(self._built))
            self._disown(built)
            yield built
        self._state = "closed"
        self._registered.clear()
        self._overrides.clear()
        detach(self, self._serial)

    def _visible(self) -> list[str]:
        chain = lineage(self)
        return list({str(x): None for each in chain for x in (*each._registered, *each._overrides)})

    def _missing(self, service: Service) -> str:
        visible = self._visible()
        asked = f" (asked for by {_chain(self._building, service)})" if self._building else ""
        hint = did_you_mean(str(service), [each for each in visible if each != str(service)])
        text = (
            f"no service {service}{asked}.{hint}"
            f" Registered: {_listed(visible)}. Add it with register() or register_factory()."
        )
        if str(service) in visible:
            text += f" The {service} that is registered is another class of the same name."
        if self._building and self._building[-1].registration.lifetime == "singleton":
            text += " A singleton's factory sees only its own locator and those above it."
        return text


def _checked_parent(parent: object) -> ServiceLocator:
    if not isinstance(parent, ServiceLocator):
        raise WrongTypeError(f"a locator's parent is {parent!r}. Give a ServiceLocator or None.")
    return parent


def _is_builtin(annotation: object) -> bool:
    return (
        not isinstance(annotation, NewType) and runtime_class(annotation).__module__ == "builtins"
    )


def _chain(building: list[Built], last: Service) -> str:
    return " -> ".join([*(str(built.registration.service) for built in building), str(last)])


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more or "nothing"
