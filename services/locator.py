"""The service locator."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol, Self, TypeVar, cast, overload

from attrs import Factory, define
from typing_extensions import TypeForm

from aikit.binding.live import ABSENT
from aikit.binding.providers import OwnProvider
from aikit.common.scopes import ScopeNode, attach, children_of, detach, lineage, subtree
from aikit.errors import (
    DefinitionError,
    UsageError,
    WrongTypeError,
    first_few,
)
from aikit.reflection.typecheck import is_type
from aikit.services.factories import Need, as_factory
from aikit.services.matching import (
    check_namesake,
    missing,
    origin_of,
    services_for_need,
    services_in,
    services_of_type,
    visible,
)
from aikit.services.records import (
    Built,
    Lifetime,
    Registration,
    Service,
    capture_problem,
    check_factory,
    check_instance,
    checked_service,
    circle_problem,
    clean_up_all,
    gathered_type,
    offered_service,
    services_of,
)
from aikit.services.validation import Validation

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
F = TypeVar("F")

# Factories call each other through get(), so each one takes several frames of Python's stack.
_MAX_CHAIN = 100


class _Wirable(Protocol[T_co]):
    """The type of any factory. A second `Callable` would leave a lambda's parameter untyped."""

    def __call__(
        self, *args: Any, **kwargs: Any
    ) -> T_co | Iterator[T_co] | AbstractContextManager[T_co]: ...


@define(eq=False)
class _Indexes:
    """Indexes that a tree of locators shares, so that a change need not visit every locator."""

    # The locators that have cached answers.
    answered: dict[ServiceLocator, None] = Factory(dict)
    # For each override whose block is running, what has been built from it and is still kept.
    built_from: dict[Registration, dict[Built, None]] = Factory(dict)


class ServiceLocator(ScopeNode, OwnProvider):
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

    `Nav in locator` says whether `Nav` is registered without a name, and builds nothing.
    """

    _copied = (
        "_building",
        "_built",
        "_cached",
        "_counter",
        "_overrides",
        "_registered",
        "_serial",
        "_state",
    )
    __slots__ = (*_copied, "_answered", "_by_text", "_indexes", "_ready")

    def __init__(self, parent: ServiceLocator | None = None) -> None:
        if parent is not None:
            _checked_parent(parent)._check_open()
        self._registered: dict[Service, Registration] = {}
        self._overrides: dict[Service, list[Registration]] = {}
        # All that this locator has built and must clean up, and of those the ones that can be
        # reused.
        self._built: dict[Built, None] = {}
        self._cached: dict[Registration, Built] = {}
        # Cached answers of get(), by the type alone or by (type, name).
        self._ready: dict[object, Any] = {}
        # Cached answers to bind(), by field.
        self._answered: dict[object, Any] = {}
        # What is registered, by its text, to notice another class of the same name.
        self._by_text: dict[str, Service] = {}
        self._indexes: _Indexes = _Indexes() if parent is None else parent._indexes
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
        service = offered_service(type, name)
        check_instance(service, instance, f"register({service}) got")
        self._add(Registration(service, instance))

    # For a lambda's locator to be typed, pyright needs the first of these and mypy the second.
    @overload
    def register_factory(
        self,
        type: TypeForm[T],
        fn: Callable[[ServiceLocator], T | Iterator[T]],
        name: str | None = None,
        lifetime: Lifetime = "singleton",
    ) -> None: ...
    @overload
    def register_factory(
        self,
        type: TypeForm[T],
        fn: Callable[[ServiceLocator], T | Iterator[T]] | _Wirable[T],
        name: str | None = None,
        lifetime: Lifetime = "singleton",
    ) -> None: ...
    def register_factory(
        self,
        type: TypeForm[Any],
        fn: Callable[..., object],
        name: str | None = None,
        lifetime: Lifetime = "singleton",
    ) -> None:
        """Offer a service that `fn`, a class or a function, builds when it is first needed.

        Each annotated parameter of `fn` gets the service that `bind` would give a field of its
        name and type. One with a default keeps that if there is no such service. The locator goes
        to a parameter that is annotated `ServiceLocator`, or to a function's first one if that has
        no annotation and no default.

        >>> from random import Random
        >>> from aikit.services import ServiceLocator
        >>> class Loot:
        ...     def __init__(self, dice: Random, rare: float = 0.1):
        ...         self.dice, self.rare = dice, rare
        >>> services = ServiceLocator()
        >>> services.register_factory(Random, lambda locator: Random(1))
        >>> services.register_factory(Loot, Loot)
        >>> services.get(Loot).dice is services.get(Random)
        True

        `lifetime` says how often `fn` is called. A "singleton" is built once, from this locator; a
        "scoped" service once for each locator that asks; a "transient" one each time. A generator
        yields the service and then cleans up, when the locator that built it closes. Raises
        `DefinitionError` if the type and name are taken here, or `fn` is async or needs an argument
        whose type it does not say.
        """
        service = offered_service(type, name)
        check_factory(service, fn, lifetime)
        self._add(
            Registration(service, None, as_factory(fn, service.type, ServiceLocator), lifetime)
        )

    def validate(self) -> None:
        """Check that each factory that this locator sees can get its annotated parameters.

        Nothing is built. One error lists every missing service, every circle, and every singleton
        that needs a scoped service. It is a `MissingServiceError` if services are only missing,
        and else a `DefinitionError`. What a factory asks the locator for itself is not seen.
        """
        self._check_open()
        Validation(self).raise_problems()

    def get(self, type: TypeForm[T], name: str | None = None) -> T:
        """Return the nearest service of this type and name, building it if need be.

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
            raise missing(self, service, services_of(self._building))
        return cast(T, value)

    def find(self, type: TypeForm[T], name: str | None = None) -> T | None:
        """Like `get`, but return None if it is not registered. A failing factory still raises."""
        if not self._building:
            try:
                return self._ready[type if name is None else (type, name)]  # type: ignore[no-any-return]
            except (KeyError, TypeError):
                pass
        service = checked_service(type, name)
        value = self._resolve(service)
        if value is None:
            check_namesake(self, service)
        return cast("T | None", value)

    def all(self, type: TypeForm[T]) -> tuple[T, ...]:
        """Return every service that is registered under this type, named or not.

        They come in order of registration, a parent's first. One that a nearer locator shadows is
        left out. A field or a factory's parameter that is annotated `All[T]` gets the same.

        >>> from aikit.services import ServiceLocator
        >>> services = ServiceLocator()
        >>> services.register(str, "eyes", name="sight")
        >>> services.register(str, "ears", name="hearing")
        >>> services.all(str)
        ('eyes', 'ears')
        """
        services = services_of_type(self, checked_service(type, None).type)
        return cast("tuple[T, ...]", tuple(map(self._resolve, services)))

    def __contains__(self, type: object) -> bool:
        """Whether `get(type)` would find a registration. Nothing is built."""
        return self._look_up(checked_service(type, None)) is not None

    def child(self) -> ServiceLocator:
        """Make a new scope below this one. This locator keeps it until either is closed."""
        return ServiceLocator(self)

    def override(
        self, type: TypeForm[Any], fake: F, name: str | None = None
    ) -> AbstractContextManager[F]:
        """Answer with `fake` inside a `with` block, here and in children that do not shadow it.

        The block gets `fake` as its value. When it ends, whatever was built from the fake is
        cleaned up and dropped. `name` and the `WrongTypeError` for a fake that does not fit are as
        for `register`.
        """
        service = offered_service(type, name)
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
        clean_up_all(built for locator in reversed(family) for built in locator._give_up_services())

    def __enter__(self) -> Self:
        self._check_open()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def provide(self, name: str, type: object, /) -> object:
        """Answer `bind` with the service of this type and name, else of this type, or `ABSENT`.

        A builtin type such as `int` is found only by name, so that one registered number cannot
        fill every numeric field. `All[T]` gets `all(T)`.
        """
        return self._value_of(type, services_in(self, name, type))

    def __repr__(self) -> str:
        if self._state == "closed":
            return "<closed locator>"
        return f"<locator of {first_few(visible(self)) or 'nothing'}>"

    def __getstate__(self) -> tuple[object, ...]:
        if self._building:
            raise UsageError("a locator cannot be copied from a factory. Copy it after get().")
        return super().__getstate__()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        super().__setstate__(state)
        self._ready, self._answered = {}, {}
        self._by_text = {str(each): each for each in self._registered}
        # Only the root's state lists the family.
        if state[1] is not None:
            indexes = _Indexes()
            for locator in subtree(self):
                locator._indexes = indexes

    def _answers(self) -> dict[object, Any] | None:
        if self._building or self._state != "open" or type(self).provide is not _PROVIDE:
            return None
        self._indexes.answered[self] = None
        return self._answered

    def _version(self) -> int:
        return self._counter[0]

    def _origin_of(self, name: str, annotation: object) -> str:
        return origin_of(self, name, annotation)

    def _supply(self, need: Need) -> object:
        """Return the value for a parameter of the factory that is running, or `ABSENT`."""
        services = services_for_need(self, need, self._building[-1].registration)
        return self._value_of(need.annotation, services)

    def _value_of(self, annotation: object, services: list[Service]) -> object:
        """Build the value of a field or a parameter from the services that were found for it."""
        if gathered_type(annotation) is not None:
            return tuple(map(self._resolve, services))
        return self._resolve(services[0]) if services else ABSENT

    def _unmet(self, need: object) -> str | None:
        if not is_type(need):
            return (
                f"{need!r} is not a service's type, and the context is a locator. "
                "For a key, bind() a context from a board and a locator."
            )
        try:
            service = checked_service(need, None)
            return None if self._look_up(service) else str(missing(self, service, []))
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
        self._by_text[str(registration.service)] = registration.service
        self._forget_answers(everywhere=bool(children_of(self)))

    def _forget_answers(self, *, everywhere: bool) -> None:
        """Drop cached answers, here or in the whole tree."""
        answered = self._indexes.answered
        for locator in list(answered) if everywhere else [self]:
            # New tables, since a bind() that is under way may still write to the old one.
            locator._ready, locator._answered = {}, {}
            answered.pop(locator, None)
        if everywhere:
            answered.clear()  # A dict that is only popped from stays slow to list.
        self._next_serial()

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
        """Return the service, building it if need be, or None if it is not registered."""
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
            self._indexes.answered[self] = None
            self._ready[service.type if service.name is None else service] = value
        return value

    def _build(self, registration: Registration) -> Built:
        self._check_open()
        service, building = registration.service, self._building
        for index, earlier in enumerate(building):
            if earlier.registration is registration and earlier.owner is self:
                raise DefinitionError(circle_problem([*services_of(building[index:]), service]))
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
            for override in built.overrides:
                self._indexes.built_from.get(override, {})[built] = None
        return built

    def _refuse_capture(self, scoped: Service) -> None:
        for index, built in reversed(list(enumerate(self._building))):
            if built.registration.lifetime == "singleton":
                chain = [*services_of(self._building[index:]), scoped]
                raise DefinitionError(capture_problem(chain))

    @contextmanager
    def _overriding(self, override: Registration, fake: F) -> Generator[F, None, None]:
        self._check_open()
        service = override.service
        self._overrides.setdefault(service, []).append(override)
        self._indexes.built_from[override] = {}
        self._forget_answers(everywhere=bool(children_of(self)))
        try:
            yield fake
        finally:
            # They are listed in the order of their completion, and dependants go first.
            doomed = list(reversed(self._indexes.built_from.pop(override)))
            if self._state != "closed":
                self._overrides[service].remove(override)
                if not self._overrides[service]:
                    del self._overrides[service]
                for built in doomed:
                    built.owner._disown(built)
                self._forget_answers(everywhere=bool(doomed or children_of(self)))
                clean_up_all(doomed)

    def _disown(self, built: Built) -> None:
        del self._built[built]
        self._cached.pop(built.registration, None)
        for override in built.overrides:
            self._indexes.built_from.get(override, {}).pop(built, None)

    def _give_up_services(self) -> Iterator[Built]:
        """Yield what was built here, newest first, and then close. The rest can still be got."""
        self._forget_answers(everywhere=False)
        for built in reversed(list(self._built)):
            if built in self._built:
                self._disown(built)
                yield built
        self._state = "closed"
        self._registered.clear()
        self._overrides.clear()
        detach(self, self._serial)


# The original method, to notice when a subclass or a test has replaced it.
_PROVIDE = ServiceLocator.provide


def _checked_parent(parent: object) -> ServiceLocator:
    if not isinstance(parent, ServiceLocator):
        raise WrongTypeError(f"a locator's parent is {parent!r}. Give a ServiceLocator or None.")
    return parent
