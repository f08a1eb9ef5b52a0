"""What a file may read from the context: the public fields that its classes declare, and keys."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import itemgetter
from typing import Any

from attrs import frozen

from aikit.blackboard import Blackboard, Key
from aikit.blackboard.key import key_in
from aikit.conditions.values import FunctionValue, PathValue, Value, value
from aikit.errors import DefinitionError
from aikit.files.problems import brief, suggestion
from aikit.reflection.annotations import annotation_of_result, annotation_or_any, type_name
from aikit.reflection.layout import layout_of
from aikit.reflection.typecheck import classes_of
from aikit.tokens import Tokens


def public_fields(annotation: object) -> dict[str, type]:
    """Map each public data attribute of a type to the class that has it. Methods are left out."""
    fields: dict[str, type] = {}
    for cls in classes_of(annotation):
        for name in layout_of(cls).readable:
            if not name.startswith("_"):
                fields.setdefault(name, cls)
    return fields


def may_have_field(annotation: object, name: str) -> bool:
    """Whether a compiled constructor, which cannot be read, may assign this public attribute."""
    return not name.startswith("_") and any(
        layout_of(cls).may_have_more and not hasattr(cls, name) for cls in classes_of(annotation)
    )


def annotation_at(context: object, path: str) -> object:
    """Return the annotation at the end of a path of public fields. Any other path is an error."""
    annotation, steps = context, path.split(".")
    for index, step in enumerate(steps):
        known = public_fields(annotation)
        if step not in known and not may_have_field(annotation, step):
            owner = ".".join(steps[:index]) or type_name(context)
            raise DefinitionError(f"{brief(path)}: {_why_not(step, annotation, owner)}")
        annotation = annotation_or_any(known.get(step), step)
    return annotation


def field_value(context: Any, path: str) -> Value[Any, Any]:
    """Return the `Value` for a path, if a file may read it."""
    annotation_at(context, path)
    return value(context, path)


@frozen(order=False)
class KeyValue(Value[Any, Any]):
    """A key's value on the board that is the context, or that is its field `board`."""

    key: Key[Any]
    board: str | None = None

    def __str__(self) -> str:
        return self.key.name

    def _annotation(self) -> object:
        return self.key.type

    def _reader(self) -> Callable[[Any], Any]:
        return itemgetter(self.key) if self.board is None else partial(_read, self.board, self.key)


def key_value(context: object, key: Key[Any]) -> Value[Any, Any]:
    """Return the `Value` that reads `key` from a context of this type."""
    if _is_board(context):
        return KeyValue(key)
    fields = {name: annotation_or_any(cls, name) for name, cls in public_fields(context).items()}
    for name, annotation in fields.items():
        if key_in(annotation) == key:
            return PathValue(name, context)
    if key.name in fields:
        return PathValue(key.name, context)
    boards = [name for name, annotation in fields.items() if _is_board(annotation)]
    if len(boards) != 1:
        raise DefinitionError(
            f"{type_name(context)} has no way to {key!r}. Give it a field called {key.name!r}, "
            "or exactly one field that is a Blackboard."
        )
    return KeyValue(key, boards[0])


def annotation_of_value(operand: Value[Any, Any]) -> object:
    """Return the declared type of a value, or `Any`."""
    if isinstance(operand, KeyValue):
        return operand.key.type
    if isinstance(operand, PathValue):
        # A path from the catalog may be one that a file could not have written.
        with suppress(DefinitionError):
            return annotation_at(operand.context, operand.path)
    return annotation_of_result(operand.function) if isinstance(operand, FunctionValue) else Any


def check_tokens(tokens: object, wanted: type = Tokens) -> None:
    """Raise if `tokens` is declared to give something other than a pool."""
    annotation = annotation_of_value(tokens) if isinstance(tokens, Value) else Any
    classes = classes_of(annotation)
    if classes and not any(issubclass(cls, wanted) for cls in classes):
        raise DefinitionError(f"{tokens} is {type_name(annotation)}. Name a {wanted.__name__}.")


def _read(board: str, key: Key[Any], ctx: object) -> object:
    return getattr(ctx, board)[key]


def _is_board(annotation: object) -> bool:
    return any(issubclass(cls, Blackboard) for cls in classes_of(annotation))


def _why_not(step: str, annotation: object, owner: str) -> str:
    if step.startswith("_"):
        return "a file cannot read what is private. Put a @value function in the catalog."
    classes = classes_of(annotation)
    if not classes:
        return (
            f"the type of {owner} is not known at run time. Annotate it, or put this path in the "
            "catalog with value()."
        )
    if any(hasattr(cls, step) for cls in classes):
        return "a file cannot use a method. Put a @value or @condition function in the catalog."
    return f"{owner} has no field {brief(step)}.{suggestion(step, public_fields(annotation))}"
