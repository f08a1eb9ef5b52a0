"""Calling a catalog's class with a file's values, which must fit its annotations as they are."""

import re
from collections import abc, deque
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from functools import cache
from inspect import BoundArguments, Parameter
from typing import Any, TypeVar

from cattrs import Converter

from aikit.conditions.tree import Expr
from aikit.conditions.values import Value, as_condition
from aikit.errors import DefinitionError
from aikit.files.problems import Faults, brief, messages_of, suggestion
from aikit.reflection.annotations import annotation_of_parameter, type_name
from aikit.reflection.fields import constructor_fields, is_record
from aikit.reflection.forms import alternatives
from aikit.reflection.signatures import signature_of
from aikit.reflection.typecheck import fits, runtime_class

T = TypeVar("T")

_QUOTED = re.compile(r"true|false|[-+.,0-9 ]+", re.IGNORECASE)
_COLLECTIONS = (
    *(list, tuple, set, frozenset, deque, dict),
    *(abc.Sequence, abc.MutableSequence, abc.MutableSet, abc.Mapping, abc.MutableMapping),
)


def bind_arguments(
    name: str, function: Callable[..., object], arguments: Sequence[T], keywords: Mapping[str, T]
) -> BoundArguments:
    """Match a file's arguments to the parameters of `function`, which the file calls `name`."""
    signature = signature_of(function)
    assert signature is not None
    parameters = signature.parameters
    known = [key for key in parameters if not key.startswith("_")]
    is_open = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    unknown = [key for key in keywords if key[:1] == "_" or not (is_open or key in known)]
    if unknown:
        raise Faults(
            *[f"{name} has no argument {brief(k)}.{suggestion(k, known)}" for k in unknown]
        )
    try:
        return signature.bind(*arguments, **keywords)
    except TypeError as error:
        raise DefinitionError(f"{name}: {error}. Write {name}({', '.join(known)}).") from None


def construct(cls: type[T], arguments: Sequence[object], keywords: Mapping[str, object]) -> T:
    """Call `cls` with a file's arguments, or raise one error that lists each wrong one."""
    if signature_of(cls) is not None:
        bound = bind_arguments(cls.__name__, cls, arguments, keywords)
        faults: list[str] = []
        for name, given in bound.arguments.items():
            try:
                annotation = _annotation(cls, bound.signature.parameters[name])
                bound.arguments[name] = convert(given, annotation)
            except DefinitionError as error:
                faults += [f"{cls.__name__}: {name}: {text}" for text in messages_of(error)]
        if faults:
            raise Faults(*faults)
        arguments, keywords = bound.args, bound.kwargs
    try:
        return cls(*arguments, **keywords)
    except Exception as error:
        cause = error.args[0] if error.args else type(error).__name__
        raise DefinitionError(f"{cls.__name__} refused its arguments: {cause}") from error


def convert(given: object, annotation: Any) -> Any:
    """Return `given` as the annotated type. Only lists and tables are converted, never scalars."""
    if not _is_collection(annotation):
        return _single(given, annotation)
    try:
        made = _converter().structure(given, annotation)
    except DefinitionError:
        if isinstance(given, list | tuple | dict):
            raise
    except (TypeError, ValueError, AttributeError, LookupError):
        pass
    else:
        if _same_shape(given, made):
            return made
    raise _misfit(given, annotation)


@cache
def _converter() -> Converter:
    """Make a cattrs converter that walks collections, but does not coerce their items."""
    converter = Converter(detailed_validation=False)
    converter.register_structure_hook_func(lambda each: not _is_collection(each), _single)
    for cls in (int, float, str, bytes, Enum):
        converter.register_structure_hook(cls, _single)
    return converter


def _is_collection(annotation: object) -> bool:
    return alternatives(annotation) == [annotation] and runtime_class(annotation) in _COLLECTIONS


def _single(given: Any, annotation: Any) -> object:
    options = alternatives(annotation)
    if options != [annotation]:
        return _first_that_fits(given, options, annotation)
    cls = runtime_class(annotation)
    if issubclass(cls, Expr) and callable(given):
        given = as_condition(given)
    if isinstance(given, bool) and cls in (int, float):
        raise _misfit(given, annotation)
    if isinstance(given, Value) and not issubclass(cls, Value):
        raise DefinitionError(f"`{given}` is not known until the game runs. Give a fixed value.")
    if fits(given, annotation):
        return given
    if issubclass(cls, Enum) and isinstance(given, str):
        name = given.removeprefix(f"{cls.__name__}.")
        if name not in cls.__members__:
            fix = suggestion(name, cls.__members__)
            raise DefinitionError(f"{cls.__name__} has no member {brief(name)}.{fix}")
        return cls[name]
    if is_record(cls) and isinstance(given, dict) and all(isinstance(k, str) for k in given):
        return construct(cls, (), given)
    if is_record(cls) and isinstance(given, list | tuple):
        return construct(cls, given, {})
    raise _misfit(given, annotation)


def _first_that_fits(given: object, options: list[object], annotation: object) -> object:
    faults = []
    for option in sorted(options, key=lambda option: not fits(given, option)):
        try:
            return convert(given, option)
        except DefinitionError as error:
            if option is not type(None):
                faults.append(error)
    raise faults[0] if len(faults) == 1 else _misfit(given, annotation)


def _same_shape(given: Any, made: Any) -> bool:
    """Whether each list in `made` comes from a list. cattrs would also split a string."""
    if isinstance(made, dict):
        return isinstance(given, dict) and all(map(_same_shape, given.values(), made.values()))
    if type(made) in (list, tuple, deque):
        return isinstance(given, list | tuple) and all(map(_same_shape, given, made))
    return type(made) not in (set, frozenset) or isinstance(given, list | tuple | set | frozenset)


def _misfit(given: object, annotation: object) -> DefinitionError:
    wanted = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
    fix = next((text for cls, text in wanted.items() if cls is annotation), type_name(annotation))
    if isinstance(given, str) and annotation in (bool, int, float) and _QUOTED.fullmatch(given):
        fix += ", with a decimal point and no quotes" if "," in given else ", without quotes"
    return DefinitionError(f"{brief(given)} does not fit. Give {fix}.")


def _annotation(cls: type, parameter: Parameter) -> object:
    """Return the type that a file must give for one parameter of a constructor."""
    field = constructor_fields(cls).get(parameter.name)
    is_typed = parameter.annotation is not parameter.empty
    if field and is_typed and is_record(cls) and not field.converted:
        return field.annotation(cls, strict=True)
    hint: Any = annotation_of_parameter(cls, parameter)
    if parameter.kind is parameter.VAR_POSITIONAL and is_typed:
        return tuple[hint, ...]
    return dict[str, hint] if parameter.kind is parameter.VAR_KEYWORD and is_typed else hint
