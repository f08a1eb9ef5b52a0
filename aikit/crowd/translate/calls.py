"""Calls: of users' functions and classes, which are inlined, and of the library."""

import inspect
import math
import operator
from collections.abc import Callable
from enum import Enum
from functools import partial
from inspect import getattr_static, isfunction
from random import Random
from types import BuiltinMethodType, FunctionType, MethodType, MethodWrapperType
from typing import Any

import attrs
import numpy as np
from numba.extending import is_jitted

from aikit.binding.live import ABSENT
from aikit.crowd.storage.kinds import NONE, Const, Either, Numeric, SharedObject, Struct
from aikit.crowd.storage.origins import PROGRAM
from aikit.crowd.translate.attributes import get_attribute
from aikit.crowd.translate.folding import class_member, evaluated, folded, is_plain
from aikit.crowd.translate.interpreter import inline, is_generated, is_users, postponed
from aikit.crowd.translate.library import functions, maths
from aikit.crowd.translate.library.hints import why_not_callable
from aikit.crowd.translate.library.jitted import call_helper
from aikit.crowd.translate.operands import (
    Heard,
    Operand,
    Primitive,
    Unfinished,
    Untranslatable,
    constant,
    packed,
    record,
)
from aikit.crowd.translate.operators import get_item, on_each, special_method
from aikit.crowd.translate.sequences import listed
from aikit.crowd.translate.unit import Unit
from aikit.engine.tooling import Dice
from aikit.reflection.layout import layout_of
from aikit.reflection.signatures import name_of

# The library modules that are written to be translated. A refusal inside one is reported as it is.
_FOR_HOOKS = ("aikit.crowd", "aikit.conditions", "aikit.states", Dice.__module__, "namedtuple_")
_RANDOM = (Random, np.random.Generator, np.random.RandomState)


def call(unit: Unit, callee: Operand, /, *values: Operand, **named: Operand) -> Operand:
    kind = callee.kind
    if isinstance(kind, Either):
        return unit.distribute(callee, lambda each: call(unit, each, *values, **named))
    if isinstance(kind, Struct) and kind.cls is MethodType:
        return call(unit, *callee.fields().values(), *values, **named)
    if (
        isinstance(kind, Heard)
        and not named
        and (heard := folded(unit, operator.call, callee, *values))
    ):
        return heard
    if isinstance(kind, Const | SharedObject) and (
        result := _call_constant(unit, kind.value, values, named)
    ):
        return result
    if kind == NONE:
        unit.fail(TypeError, constant("'NoneType' object is not callable"))
    if method := special_method(unit, callee, "__call__"):
        return call(unit, method, callee, *values, **named)
    if isinstance(kind, Const | SharedObject) and callable(kind.value):
        raise _uncallable(kind.value)
    raise Untranslatable(f"{kind} cannot be called, in Python either. Leave out the brackets.")


def _uncallable(function: object) -> Untranslatable:
    compiled = {library.__name__: maths.compiled_from(library) for library in (math, np)}
    return Untranslatable(why_not_callable(function, compiled))


def _call_constant(
    unit: Unit, function: Any, values: tuple[Operand, ...], named: dict[str, Operand]
) -> Operand | None:
    """Translate a call of a constant. Return None if it is not a function, a method or a class."""
    owner = getattr(function, "__self__", None) if inspect.isroutine(function) else None
    first = getattr(values[0].kind, "value", None) if values else None
    if (
        isinstance(owner, _RANDOM)
        or isinstance(first, _RANDOM)
        or _module_of(function).startswith("numpy.random")
    ):
        raise Untranslatable(
            "`random` and `numpy.random` would not draw what they do in a brain. Give the "
            "context a Me, and use ctx.me.random."
        )
    if isinstance(function, Primitive):
        return function.write(unit, *values, **named) or constant(None)
    if (writer := _listed(functions.OTHERS, function)) is not None:
        return _call_writer(unit, function, writer, values, named)
    if (writer := _listed(functions.PURE, function)) is not None:
        return on_each(unit, partial(_pure, unit, function, writer, named), *values)
    if is_jitted(function):
        write = partial(call_helper, unit, function, tuple(named))
        return on_each(unit, write, *values, *named.values())
    function = _listed(functions.STAND_INS, function) or function
    if isinstance(function, MethodType):
        method = attrs.evolve if _is_tuples_replace(function.__func__) else function.__func__
        return call(unit, constant(method), constant(owner), *values, **named)
    if isinstance(function, FunctionType):
        if _is_tuples_replace(function):
            return call(unit, constant(attrs.evolve), *values, **named)
        return _inlined(unit, function, values, named)
    if isinstance(function, partial):
        keywords = get_attribute(unit, constant(function), "keywords")
        fixed = {x: get_item(unit, keywords, constant(x)) for x in unit.items_of(keywords.value)}
        leading = listed(unit, get_attribute(unit, constant(function), "args")) or []
        return call(unit, constant(function.func), *leading, *values, **fixed | named)
    if isinstance(function, operator.attrgetter) and len(paths := function.__reduce__()[1]) == 1:
        result = values[0]
        for name in paths[0].split("."):
            result = get_attribute(unit, result, name)
        return result
    if isinstance(function, type):
        return _construct(unit, function, values, named)
    if isinstance(function, MethodWrapperType) and owner is object.__setattr__:
        return packed([constant(owner), values[0]], MethodType)  # as attrs gets its setter
    if isinstance(function, BuiltinMethodType) and not named:
        return _method_of_constant(unit, function, values)
    return None


def _inlined(
    unit: Unit, function: FunctionType, values: tuple[Operand, ...], named: dict[str, Operand]
) -> Operand:
    if is_users(function):
        # A notebook's autoreload edits a function in place.
        unit.assume(function.__qualname__, PROGRAM, _definition_of, function)
    place = unit.place
    try:
        return inline(unit, function, _arguments(unit, function, values, named))
    except Untranslatable as refusal:
        is_for_hooks = is_generated(function) or _module_of(function).startswith(_FOR_HOOKS)
        if is_users(function) or is_for_hooks or refusal.place != place:
            raise
        # What is wrong lies in a library's own lines, which the user can neither see nor change.
        raise _uncallable(function) from None


def _definition_of(function: FunctionType) -> object:
    return function.__code__, function.__defaults__, *(function.__kwdefaults__ or {}).values()


def _module_of(function: Any) -> str:
    return str(getattr(function, "__module__", ""))


def _listed(table: dict[object, Any], function: object) -> Any:
    is_hashable = inspect.isroutine(function) or isinstance(
        function, type | np.ufunc | type(np.clip)
    )
    return table.get(function) if is_hashable else None


def _is_tuples_replace(function: Any) -> bool:
    return _module_of(function) == "collections" and function.__name__ == "_replace"


def _call_writer(
    unit: Unit, function: Any, writer: Callable[..., Operand], values: Any, named: Any
) -> Operand:
    try:
        return writer(unit, *values, **named)
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next and "argument" not in str(error):
            raise
        raise Untranslatable(
            f"{name_of(function)}() is not compiled with these arguments. Write a `for` loop in "
            "the "
            "place of key= or default=, and pass the rest by position."
        ) from None


def _pure(
    unit: Unit, function: Any, writer: Any, named: dict[str, Operand], *values: Operand
) -> Operand:
    if not named and (result := folded(unit, function, *values)):
        return result
    if any(each.kind == NONE for each in values) and function not in (
        isinstance,
        type,
        bool,
        str,
        repr,
        operator.eq,
        operator.ne,
    ):
        unit.fail(TypeError, constant(f"{name_of(function)}() is given None"))
    result = _call_writer(unit, function, writer, values, named)
    if isinstance(result.kind, Numeric) and (
        function in (int, float, bool, round) or _module_of(function) == "math"
    ):
        # These give a number of Python's, even for one of NumPy's.
        return Operand(result.kind, (unit.let(result.code, is_traced=False),))
    return result


def _method_of_constant(unit: Unit, method: Any, values: tuple[Operand, ...]) -> Operand | None:
    """Translate a method of a constant string, or `get` of a constant dict. Else return None."""
    owner = method.__self__
    if isinstance(owner, str):
        return on_each(
            unit,
            lambda *each: folded(unit, method, *each) or postponed(unit, method, *each),
            *values,
        )
    if type(owner) is not dict or method.__name__ != "get" or not 0 < len(values) < 3:
        return None

    def get(key: Operand) -> Operand:
        if not (key.is_constant and is_plain(key.value)):
            raise Untranslatable(
                f"a dict can be looked up by a constant or an enum, and not by {key.kind}. "
                "Index a tuple, or test each key with `if`."
            )
        found = evaluated(unit, dict.get, constant(owner), key, constant(ABSENT))
        return (*values, constant(None))[1] if found.value is ABSENT else found

    return on_each(unit, get, values[0])


def _construct(
    unit: Unit, cls: Any, values: tuple[Operand, ...], named: dict[str, Operand]
) -> Operand | None:
    if issubclass(cls, BaseException):
        return postponed(unit, partial(_with_keywords, cls, tuple(named)), *values, *named.values())
    if issubclass(cls, Enum) and len(values) == 1:
        return on_each(unit, partial(_member, unit, cls), values[0])
    layout = layout_of(cls)
    if layout.is_tuple and not isfunction(cls.__init__):
        return call(unit, constant(cls.__new__), constant(cls), *values, **named)
    if (
        not layout.is_transparent
        or isfunction(cls.__new__)
        or isfunction(getattr_static(type(cls), "__call__"))
    ):
        return None
    instance = Unfinished(cls, unit.body)
    call(unit, constant(class_member(unit, cls, "__init__")), Operand(instance), *values, **named)
    names = [name for name in layout.fields if name in instance.fields]
    more = [name for name in instance.fields if name not in names and name != "_attrs_cached_hash"]
    return record(cls, {name: instance.fields[name] for name in [*names, *more]})


def _with_keywords(cls: type, names: tuple[str, ...], *values: object) -> object:
    split = len(values) - len(names)
    return cls(*values[:split], **dict(zip(names, values[split:], strict=True)))


def _member(unit: Unit, cls: Any, value: Operand) -> Operand:
    """Translate the look-up of an enum member by value, as in `Mood(number)`."""
    if value.is_constant:
        return evaluated(unit, cls, value)
    if getattr_static(cls, "_missing_") is not vars(Enum)["_missing_"]:
        raise Untranslatable(
            f"{cls.__name__} has a _missing_, which is not compiled. Index a tuple."
        )
    return call(unit, constant(_member_with), constant(tuple(cls)), value, constant(cls.__name__))


def _member_with(members: tuple[Enum, ...], value: object, name: str) -> Enum:
    for member in members:
        if member.value == value:
            return member
    raise ValueError(f"{value} is not a valid {name}")


def _arguments(
    unit: Unit, function: FunctionType, values: tuple[Operand, ...], named: dict[str, Operand]
) -> dict[str, Operand]:
    signature = _signature(function)
    try:
        given = signature.bind(*values, **named).arguments
    except TypeError as error:
        raise Untranslatable(f"{function.__qualname__}(): {error}. Correct the call.") from None
    arguments = {}
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            arguments[name] = packed(given.get(name, ()))
        elif parameter.kind is parameter.VAR_KEYWORD:
            arguments[name] = record(dict, given.get(name, {}))
        else:
            arguments[name] = given.get(name) or constant(parameter.default)
            if name not in given:
                unit.table.origins.note(parameter.default, name, PROGRAM)
    return arguments


def _signature(function: FunctionType) -> inspect.Signature:
    """Return the signature of a function's own code, whatever a decorator claims for it."""
    bare = FunctionType(function.__code__, {}, None, function.__defaults__, function.__closure__)
    bare.__kwdefaults__ = function.__kwdefaults__
    return inspect.signature(bare)
