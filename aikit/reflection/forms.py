"""The forms that a type can be written in: unions, aliases, qualifiers and old spellings."""

import typing
from collections.abc import Callable
from contextlib import suppress
from dataclasses import InitVar
from types import NoneType, UnionType
from typing import Annotated, Any, ForwardRef, Literal, TypeVar, Union, get_args, get_origin

from typing_extensions import Final, NotRequired, ReadOnly, Required, TypeAliasType  # noqa: UP035

_ALIASES = (TypeAliasType, getattr(typing, "TypeAliasType", TypeAliasType))
# These say how an attribute may be used, and nothing about its values.
_QUALIFIERS = (Final, Required, NotRequired, ReadOnly)


class Unknown(type):
    """Stands in an annotation for a name that only type checkers import. Anything fits it.

    Each stand-in is a class with that name, so that `Level | None` and `list[Level]` evaluate.
    """

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return unknown(name)

    def __getitem__(cls, arguments: object) -> Any:
        return cls

    def __instancecheck__(cls, instance: object) -> bool:
        return True

    def __subclasscheck__(cls, subclass: type) -> bool:
        return True


def unknown(name: str) -> Unknown:
    """The stand-in for a name that is not defined."""
    return Unknown(name, (), {})


def alternatives(annotation: object) -> list[object]:
    """The members of a union, or the one type, without `Annotated`, qualifiers and aliases."""
    annotation = _bare(annotation)
    origin, args = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return alternatives(args[0])
    if origin is Union or origin is UnionType:
        return [option for arg in args for option in alternatives(arg)]
    return [annotation]


def annotated_with(annotation: object) -> list[object]:
    """The extras of `Annotated`, also where it is inside a union, a qualifier or an alias."""
    annotation = _bare(annotation)
    origin, args = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return [*annotated_with(args[0]), *args[1:]]
    if origin is Union or origin is UnionType:
        return [extra for arg in args for extra in annotated_with(arg)]
    return []


def canonical(annotation: object, within: tuple[object, ...] = ()) -> object:
    """Return the standard spelling of a type: `list[str]` for `List[str]` or an alias of it.

    A `NewType` and an `Annotated` type stay apart from the type that they are made of.
    """
    if type(annotation) is type:
        return annotation
    if isinstance(annotation, ForwardRef):
        return annotation.__forward_arg__
    head = get_origin(annotation) or annotation
    if isinstance(head, _ALIASES):
        # An alias may name itself, as one for JSON data does.
        if head in within:
            return annotation
        within = (*within, head)
    bare = _bare(annotation)
    origin, args = get_origin(bare), get_args(bare)
    if isinstance(origin, type) and origin not in (tuple, UnionType, Union, Annotated):
        if all(each is Any for each in args):
            return origin
    elif origin is tuple and (args == (Any, ...) or not hasattr(bare, "__args__")):
        return tuple
    return with_arguments(bare, lambda each: canonical(each, within), always=True)


def with_arguments(annotation: Any, change: Callable[[Any], Any], *, always: bool = False) -> Any:
    """The annotation with `change` applied to each type in its brackets.

    If nothing changes it is returned as it is, unless `always` asks for it to be made anew.
    """
    origin, args = get_origin(annotation), get_args(annotation)
    if origin is None or origin is Literal:
        return annotation
    types, extras = (args[:1], args[1:]) if origin is Annotated else (args, ())
    changed = tuple([*map(change, each)] if type(each) is list else change(each) for each in types)
    if always or changed != types:
        generic: Any = Union if origin is UnionType else origin
        parts = (*changed, *extras)
        # Some generic classes can be subscripted only through `typing`.
        with suppress(TypeError):
            return generic[parts[0] if len(parts) == 1 else parts]
    return annotation


def filled_in(annotation: object, known: dict[object, object]) -> object:
    """Replace each type variable, or `Self`, in the annotation with its entry in `known`."""
    if isinstance(annotation, TypeVar) or annotation is typing.Self:
        return known.get(annotation, annotation)
    return with_arguments(annotation, lambda each: filled_in(each, known))


def _bare(annotation: Any) -> object:
    """The type behind any aliases and qualifiers."""
    origin, args = get_origin(annotation), get_args(annotation)
    if any(origin is each for each in _QUALIFIERS):
        return _bare(args[0])
    if isinstance(annotation, InitVar):
        return _bare(annotation.type)
    if isinstance(alias := origin or annotation, _ALIASES):
        try:
            value = alias.__value__
        except NameError as error:
            return unknown(error.name or alias.__name__)
        return _bare(filled_in(value, dict(zip(alias.__type_params__, args, strict=False))))
    return NoneType if annotation is None else annotation
