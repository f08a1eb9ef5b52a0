"""What a file may read from the context: the public fields that its classes declare, and keys."""

import dis
import inspect
from collections.abc import Callable
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

from attrs import frozen

from aikit.blackboard import Blackboard, Key
from aikit.conditions.paths import classes_of
from aikit.conditions.values import PathValue, Value, value
from aikit.errors import DefinitionError
from aikit.files.problems import brief, suggestion
from aikit.reflection.annotations import annotation_or_any, field_names, type_name
from aikit.reflection.typecheck import annotated_with
from aikit.tokens import Tokens


def public_fields(annotation: object) -> list[str]:
    """The data that a value so annotated is known to have. Never a method."""
    return [name for cls in classes_of(annotation) for name in _declared(cls) if name[0] != "_"]


def annotation_at(context: object, path: str) -> object:
    """The annotation at the end of a path of public fields; any other path is an error."""
    annotation, steps = context, path.split(".")
    for index, step in enumerate(steps):
        known = public_fields(annotation)
        if step not in known:
            owner = ".".join(steps[:index]) or type_name(context)
            raise DefinitionError(f"{brief(path)}: {_why_not(step, annotation, owner, known)}")
        owner_class = next(cls for cls in classes_of(annotation) if step in _declared(cls))
        annotation = annotation_or_any(owner_class, step)
    return annotation


def field_value(context: Any, path: str) -> Value[Any, Any]:
    annotation_at(context, path)
    return value(context, path)


@frozen(order=False)
class KeyValue(Value[Any, Any]):
    """A key's value on the board that is the context, or that is its field `board`."""

    key: Key[Any]
    board: str | None = None

    def __str__(self) -> str:
        return self.key.name

    def _reader(self) -> Callable[[Any], Any]:
        return itemgetter(self.key) if self.board is None else partial(_read, self.board, self.key)


def key_value(context: object, key: Key[Any]) -> Value[Any, Any]:
    """How a context of this type reaches `key`."""
    if _is_board(context):
        return KeyValue(key)
    fields = {
        name: annotation_or_any(cls, name)
        for cls in classes_of(context)
        for name in public_fields(cls)
    }
    for name, annotation in fields.items():
        if any(isinstance(extra, Key) and extra == key for extra in annotated_with(annotation)):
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
    """What reading it gives, as far as is declared."""
    if isinstance(operand, KeyValue):
        return operand.key.type
    try:
        if isinstance(operand, PathValue):
            return annotation_at(operand.context, operand.path)
        return inspect.get_annotations(operand._reader(), eval_str=True).get("return", Any)
    except Exception:  # an annotation is the user's code, and only a check depends on it
        return Any


def check_tokens(tokens: object) -> None:
    """Raise if `tokens` is declared to give something other than a pool."""
    annotation = annotation_of_value(tokens) if isinstance(tokens, Value) else Any
    classes = classes_of(annotation)
    if classes and not any(issubclass(cls, Tokens) for cls in classes):
        raise DefinitionError(f"{tokens} is {type_name(annotation)}. Name a Tokens.")


def _read(board: str, key: Key[Any], ctx: object) -> object:
    return getattr(ctx, board)[key]


def _is_board(annotation: object) -> bool:
    return any(issubclass(cls, Blackboard) for cls in classes_of(annotation))


def _declared(cls: type) -> dict[str, None]:
    """Annotated names, properties, slots, constants, and what the constructor assigns."""
    names = dict.fromkeys(field_names(cls))
    for base in reversed(cls.__mro__[:-1]):
        code = getattr(vars(base).get("__init__"), "__code__", None)
        if code is not None and not code.co_filename.startswith("<"):
            stores = (op for op in dis.get_instructions(code) if op.opname == "STORE_ATTR")
            names.update(dict.fromkeys(op.argval for op in stores))
        for name, member in vars(base).items():
            is_data = inspect.isdatadescriptor(member) or isinstance(member, cached_property)
            if is_data or not (callable(member) or hasattr(member, "__get__")):
                names[name] = None
            else:
                names.pop(name, None)
    return names


def _why_not(step: str, annotation: object, owner: str, known: list[str]) -> str:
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
    return f"{owner} has no field {brief(step)}.{suggestion(step, known)}"
