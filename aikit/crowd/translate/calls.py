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

from aikit.crowd.storage.kinds import NONE, Const, Either, SharedObject, Struct
from aikit.crowd.translate import library
from aikit.crowd.translate.attributes import get_attribute
from aikit.crowd.translate.folding import evaluated, folded, is_plain
from aikit.crowd.translate.interpreter import inline, postponed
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
from aikit.crowd.translate.operators import on_each, special_method
from aikit.crowd.translate.unit import Unit
from aikit.reflection.layout import layout_of
from aikit.reflection.signatures import name_of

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
        result := _known(unit, kind.value, values, named)
    ):
        return result
    if kind == NONE:
        unit.fail(TypeError, constant("'NoneType' object is not callable"))
    if method := special_method(callee, "__call__"):
        return call(unit, method, callee, *values, **named)
    raise Untranslatable(f"{kind} cannot be called in a crowd. The manual lists what can.")


def _known(
    unit: Unit, function: Any, values: tuple[Operand, ...], named: dict[str, Operand]
) -> Operand | None:
    """Call an object that is known now. None if it is not a function, a method or a class."""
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
    if (writer := _listed(library.OTHERS, function)) is not None:
        return _written(unit, function, writer, values, named)
    if (writer := _listed(library.PURE, function)) is not None:
        return on_each(unit, partial(_pure, unit, function, writer, named), *values)
    function = _listed(library.STAND_INS, function) or _inside_numba(function)
    if isinstance(function, MethodType):
        method = attrs.evolve if _is_tuples_replace(function.__func__) else function.__func__
        return call(unit, constant(method), constant(owner), *values, **named)
    if isinstance(function, FunctionType):
        if _is_tuples_replace(function):
            return call(unit, constant(attrs.evolve), *values, **named)
        return inline(unit, function, _arguments(function, values, named))
    if isinstance(function, partial):
        fixed = {name: constant(each) for name, each in function.keywords.items()}
        return call(unit, *map(constant, (function.func, *function.args)), *values, **fixed | named)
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


def _module_of(function: Any) -> str:
    return str(getattr(function, "__module__", ""))


def _listed(table: dict[object, Any], function: object) -> Any:
    is_hashable = inspect.isroutine(function) or isinstance(
        function, type | np.ufunc | type(np.clip)
    )
    return table.get(function) if is_hashable else None


def _inside_numba(function: Any) -> Any:
    """The Python function behind an `@njit`."""
    return (
        function.py_func
        if _module_of(type(function)).startswith("numba.") and hasattr(function, "py_func")
        else function
    )


def _is_tuples_replace(function: Any) -> bool:
    return _module_of(function) == "collections" and function.__name__ == "_replace"


def _written(
    unit: Unit, function: Any, writer: Callable[..., Operand], values: Any, named: Any
) -> Operand:
    try:
        return writer(unit, *values, **named)
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next and "argument" not in str(error):
            raise
        raise Untranslatable(
            f"{name_of(function)}() is not compiled with these arguments."
        ) from None


def _pure(
    unit: Unit, function: Any, writer: Any, named: dict[str, Operand], *values: Operand
) -> Operand:
    # Math is left to compiled code, where a domain error is NaN whether or not it is constant.
    if not named and _is_defined(function, values) and (result := folded(unit, function, *values)):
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
    return _written(unit, function, writer, values, named)


def _is_defined(function: Any, values: tuple[Operand, ...]) -> bool:
    if function is pow or function is operator.pow:
        return False
    if _module_of(function) != "math" or not all(
        x.is_constant and is_plain(x.value) for x in values
    ):
        return True
    try:
        function(*(each.value for each in values))
    except ValueError:
        return function in (math.floor, math.ceil, math.trunc)
    except Exception:
        return True
    return True


def _method_of_constant(unit: Unit, method: Any, values: tuple[Operand, ...]) -> Operand | None:
    """The methods of text, and `get` of a dict, neither of which changes anything."""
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
                f"a dict can be looked up by a constant or an enum, and not by {key.kind}."
            )
        return constant(owner[key.value]) if key.value in owner else (*values, constant(None))[1]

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
    call(unit, constant(cls.__init__), Operand(instance), *values, **named)
    names = [name for name in layout.fields if name in instance.fields]
    more = [name for name in instance.fields if name not in names and name != "_attrs_cached_hash"]
    return record(cls, {name: instance.fields[name] for name in [*names, *more]})


def _with_keywords(cls: type, names: tuple[str, ...], *values: object) -> object:
    split = len(values) - len(names)
    return cls(*values[:split], **dict(zip(names, values[split:], strict=True)))


def _member(unit: Unit, cls: Any, value: Operand) -> Operand:
    """`Mood(number)`."""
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
    function: FunctionType, values: tuple[Operand, ...], named: dict[str, Operand]
) -> dict[str, Operand]:
    signature = _signature(function)
    try:
        given = signature.bind(*values, **named).arguments
    except TypeError as error:
        raise Untranslatable(f"{function.__qualname__}(): {error}.") from None
    arguments = {}
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            arguments[name] = packed(given.get(name, ()))
        elif parameter.kind is parameter.VAR_KEYWORD:
            arguments[name] = record(dict, given.get(name, {}))
        else:
            arguments[name] = given.get(name) or constant(parameter.default)
    return arguments


def _signature(function: FunctionType) -> inspect.Signature:
    """The parameters that its code has, whatever a decorator claims for it."""
    bare = FunctionType(function.__code__, {}, None, function.__defaults__, function.__closure__)
    bare.__kwdefaults__ = function.__kwdefaults__
    return inspect.signature(bare)
