"""One set of values, made into a context in each of the three ways."""

from collections.abc import Iterator
from typing import Any, Protocol, TypeVar

from aikit.blackboard import Blackboard, Key
from aikit.providers import _check_given, _checked_class, _fields, _if_resolved, bind
from aikit.reflection.annotations import type_name
from aikit.reflection.typecheck import alternatives, annotated_with, fits
from aikit.services import ServiceLocator

C = TypeVar("C")


class MakeContext(Protocol):
    def __call__(self, context: type[C], /, **values: object) -> C: ...


def constructor(context: type[C], /, **values: object) -> C:
    """The values are passed to the constructor."""
    return bind(context, **values)


def locator(context: type[C], /, **values: object) -> C:
    """Each value is a service, under its field's type and name."""
    services, rest = ServiceLocator(), dict(values)
    for keyword, annotation in _annotations(context, values):
        value = values.get(keyword)
        options: list[Any] = [each for each in alternatives(annotation) if fits(value, each)]
        # None is never a service, and a value that awaits its converter is not of the type yet.
        if value is not None and options:
            services.register(options[0], rest.pop(keyword), name=keyword)
    return bind(context, services, **rest)


def blackboard(context: type[C], /, **values: object) -> C:
    """Each value lies under a key on a squad's board, and its field is live."""
    board, rest, shared = Blackboard("squad"), dict(values), False
    for keyword, annotation in _annotations(context, values):
        key = next((each for each in annotated_with(annotation) if isinstance(each, Key)), None)
        if keyword in values and fits(values[keyword], annotation):
            key = key or Key(keyword, annotation)
            board[key] = rest.pop(keyword)
        elif key:
            board.declare(key)
        shared = shared or key is not None
    return bind(context, board.child("agent"), **rest) if shared else bind(context, **rest)


PROVIDERS: tuple[MakeContext, ...] = (constructor, locator, blackboard)
"""For `pytest.mark.parametrize`. Each is called as `make(Guard, hp=30, nav=nav)`."""


def _annotations(context: type[Any], values: dict[str, object]) -> Iterator[tuple[str, Any]]:
    """Each field's keyword and annotation, once the values have passed `bind`'s own checks."""
    fields = _fields(_checked_class(context))
    _check_given(context, f"bind({type_name(context)})", fields, values)
    return ((keyword, _if_resolved(context, field)) for keyword, field in fields.items())
