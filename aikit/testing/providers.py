"""One set of values, made into a context in each of the three ways."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, TypeVar, get_origin

from aikit.binding.plans import plan_for, self_made_class
from aikit.binding.providers import bind
from aikit.blackboard import Blackboard, FactMap, Key
from aikit.blackboard.key import key_in
from aikit.blackboard.sharing import shared_fields
from aikit.reflection.fields import constructor_fields, is_record
from aikit.reflection.forms import alternatives
from aikit.reflection.typecheck import fits, runtime_class
from aikit.services import ServiceLocator
from aikit.services.records import gathered_type
from aikit.testing.spaces.squads import board_keywords, new_board, new_facts, share

C = TypeVar("C")


class MakeContext(Protocol):
    """One way to make a context of a class from the values of its fields."""

    def __call__(self, context: type[C], /, **values: object) -> C: ...


def constructor(context: type[C], /, **values: object) -> C:
    """Make a context by passing the values to its constructor."""
    return _make_context(context, values, _by_keywords, new_board)


def locator(context: type[C], /, **values: object) -> C:
    """Make a context from a locator that has each value under its field's type and name."""
    return _make_context(context, values, _by_locator, new_board)


def blackboard(context: type[C], /, **values: object) -> C:
    """Make a context whose fields are live, with each value under a key on a squad's board."""
    return _make_context(context, values, _by_board, lambda cls: new_board(cls).child("agent"))


PROVIDERS: tuple[MakeContext, ...] = (constructor, locator, blackboard)
"""The three ways to fill a context, for `pytest.mark.parametrize`.

Each is called as `make(Guard, hp=30, nav=nav)`, and has the errors of `bind`. A test that passes
with all of them shows that its states do not care where their context came from.

A `shared` field is given like any other, and its board is made unless you give one. Facts are
given as a dict. A class that `bind` cannot build is called directly, or by the locator as a
factory. None, which is never a service, bypasses the locator.
"""


def _make_context(
    context: type[C],
    values: dict[str, object],
    build: Callable[[Any, dict[str, object]], C],
    make_board: Callable[[type], Blackboard],
) -> C:
    """Make a context: put the values of `shared` fields on a board, and pass `build` the rest."""
    cls = get_origin(context) or context
    for keyword, field in constructor_fields(cls).items() if isinstance(cls, type) else ():
        wanted = alternatives(field.annotation(context))[0]
        if runtime_class(wanted) is FactMap and isinstance(given := values.get(keyword), dict):
            values[keyword] = new_facts(wanted, given)
    if not isinstance(cls, type) or not shared_fields(cls):
        return build(context, values)
    board = make_board(cls)
    for_board = {name: values.pop(name) for name in shared_fields(cls) if name in values}
    ctx = build(context, dict.fromkeys(board_keywords(cls), board) | values)
    share(ctx, for_board, board)
    return ctx


def _by_keywords(context: Any, values: dict[str, object]) -> Any:
    if not _is_plain(context):
        return bind(context, **values)
    annotations = _annotations(context, values)
    made = {x: cls for x, each in annotations.items() if (cls := self_made_class(each))}
    return context(**{x: cls() for x, cls in made.items() if x not in values}, **values)


def _by_locator(context: Any, values: dict[str, object]) -> Any:
    services, rest = ServiceLocator(), dict(values)
    for keyword, annotation in _annotations(context, values).items():
        value = values.get(keyword)
        options: list[Any] = [each for each in alternatives(annotation) if fits(value, each)]
        # None is never a service, and a value that awaits its converter is not of the type yet.
        is_typed = annotation is not Any or not _is_plain(context)
        if gathered_type(annotation) is not None:
            continue  # Its services would be gathered into every other `All` of their type too.
        if value is not None and options and is_typed and not self_made_class(annotation):
            services.register(options[0], rest.pop(keyword), name=keyword)
    if not _is_plain(context):
        return bind(context, services, **rest)
    services.register_factory(context, partial(context, **rest))
    return services.get(context)


def _by_board(context: Any, values: dict[str, object]) -> Any:
    if _is_plain(context):
        return _by_keywords(context, values)
    board, rest, shared = Blackboard("squad"), dict(values), False
    for keyword, annotation in _annotations(context, values).items():
        key = key_in(annotation)
        is_own = self_made_class(annotation) is not None
        if keyword in values and fits(values[keyword], annotation) and not is_own:
            key = key or Key(keyword, annotation)
            board.declare(key)
            board[key] = rest.pop(keyword)
        elif key:
            board.declare(key)
        shared = shared or key is not None
    return bind(context, board.child("agent"), **rest) if shared else bind(context, **rest)


def _is_plain(context: object) -> bool:
    """Whether `context` is an ordinary class, which `bind` cannot build."""
    return isinstance(context, type) and not is_record(context)


def _annotations(context: Any, values: dict[str, object]) -> dict[str, Any]:
    """Check the values as `bind` would, and return each field's annotation by keyword."""
    if not _is_plain(context):
        plan_for(context).check(values)
    fields = constructor_fields(get_origin(context) or context)
    return {keyword: field.annotation(context) for keyword, field in fields.items()}
