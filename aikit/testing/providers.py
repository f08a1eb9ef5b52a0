"""One set of values, made into a context in each of the three ways."""

from typing import Any, Protocol, TypeVar

from aikit.blackboard import Blackboard, Key
from aikit.blackboard.key import key_in
from aikit.providers import bind, checked_fields
from aikit.reflection.typecheck import alternatives, fits
from aikit.services import ServiceLocator

C = TypeVar("C")


class MakeContext(Protocol):
    """One way to make a context of a class from the values of its fields."""

    def __call__(self, context: type[C], /, **values: object) -> C: ...


def constructor(context: type[C], /, **values: object) -> C:
    """The values are passed to the constructor."""
    return bind(context, **values)


def locator(context: type[C], /, **values: object) -> C:
    """Each value is a service, under its field's type and name."""
    services, rest = ServiceLocator(), dict(values)
    for keyword, annotation in _annotations(context, values).items():
        value = values.get(keyword)
        options: list[Any] = [each for each in alternatives(annotation) if fits(value, each)]
        # None is never a service, and a value that awaits its converter is not of the type yet.
        if value is not None and options:
            services.register(options[0], rest.pop(keyword), name=keyword)
    return bind(context, services, **rest)


def blackboard(context: type[C], /, **values: object) -> C:
    """Each value lies under a key on a squad's board, and its field is live."""
    board, rest, shared = Blackboard("squad"), dict(values), False
    for keyword, annotation in _annotations(context, values).items():
        key = key_in(annotation)
        if keyword in values and fits(values[keyword], annotation):
            key = key or Key(keyword, annotation)
            board[key] = rest.pop(keyword)
        elif key:
            board.declare(key)
        shared = shared or key is not None
    return bind(context, board.child("agent"), **rest) if shared else bind(context, **rest)


PROVIDERS: tuple[MakeContext, ...] = (constructor, locator, blackboard)
"""The three ways to fill a context, for `pytest.mark.parametrize`.

Each is called as `make(Guard, hp=30, nav=nav)`, and has the errors of `bind`. A test that passes
with all of them shows that its states do not care where their context came from.
"""


def _annotations(context: type[Any], values: dict[str, object]) -> dict[str, Any]:
    """Each field's annotation by keyword, once the values have passed `bind`'s own checks."""
    fields = checked_fields(context, values)
    return {keyword: field.annotation(context) for keyword, field in fields.items()}
