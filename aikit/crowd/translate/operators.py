"""Truth, arithmetic, comparisons and subscripts, on operands of any kind."""

import math
import operator
from collections.abc import Callable, Iterable
from enum import Enum, EnumType
from functools import partial
from inspect import isfunction
from typing import Any

import numpy as np

from aikit.crowd.storage.kinds import (
    FLOAT,
    INT,
    NONE,
    Const,
    Either,
    SharedObject,
    Struct,
    ValueKind,
    is_array,
    widened,
)
from aikit.crowd.translate import numbers, sequences
from aikit.crowd.translate.attributes import initialise
from aikit.crowd.translate.conversions import as_type, spelled_out
from aikit.crowd.translate.folding import class_member, evaluated, folded, is_plain, truth_of_heard
from aikit.crowd.translate.numbers import COMPARISONS, SYMBOL_OF, negation, type_of
from aikit.crowd.translate.operands import (
    Heard,
    InColumns,
    Operand,
    Part,
    Unfinished,
    Untranslatable,
    boolean,
    class_of,
    constant,
    packed,
    text_of,
)
from aikit.crowd.translate.unit import Unit

_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
_NOT_IMPLEMENTED = Const(NotImplemented)
_MAX_COMPARED = 256


def on_each(unit: Unit, use: Callable[..., Operand], *values: Operand) -> Operand:
    """Translate `use(*values)` once for each combination of options, so that it sees no Either."""
    for at, value in enumerate(values):
        if isinstance(value.kind, Either):
            before, after = values[:at], values[at + 1 :]
            return unit.distribute(value, partial(_with_option, unit, use, before, after))
    return use(*values)


def _with_option(unit: Unit, use: Any, before: Any, after: Any, option: Operand) -> Operand:
    return on_each(unit, use, *before, option, *after)


def special_method(unit: Unit, value: Operand, name: str) -> Operand | None:
    """Return the special method, such as `__add__`, of a user's class, or None."""
    cls = class_of(value)
    method = (
        class_member(unit, cls, name) if cls and not issubclass(cls, type | np.ndarray) else None
    )
    return constant(method) if isfunction(method) and method.__module__ != "enum" else None


def truth(unit: Unit, value: Operand) -> Part:
    kind = value.kind
    if isinstance(kind, Either):
        return numbers.truth(unit, unit.distribute(value, lambda x: boolean(truth(unit, x))))
    if isinstance(kind, Heard):
        return truth_of_heard(unit, kind)
    if method := special_method(unit, value, "__bool__") or special_method(unit, value, "__len__"):
        return truth(unit, unit.call(method, value))
    if is_array(kind):
        raise Untranslatable("an array has no truth value. Test its length, or one of its items.")
    if isinstance(kind, Const):
        return bool(evaluated(unit, bool, value).value)
    if type_of(value):
        return numbers.truth(unit, value)
    cls = class_of(value) or object
    if hasattr(cls, "__len__"):
        return truth(unit, sequences.length(unit, value))
    if hasattr(cls, "__bool__") or cls.__module__.startswith("aikit.crowd"):
        raise Untranslatable(f"the truth of {kind} is not compiled. Test one of its numbers.")
    return True


def unary(unit: Unit, function: Any, value: Operand) -> Operand:
    if isinstance(value.kind, Either):
        return unit.distribute(value, partial(unary, unit, function))
    if method := special_method(unit, value, f"__{function.__name__}__"):
        return unit.call(method, value)
    return folded(unit, function, value) or numbers.unary(unit, function, value)


def binary(unit: Unit, function: Any, left: Operand, right: Operand) -> Operand:
    if function in (operator.eq, operator.ne) and (same := _same_member(unit, left, right)):
        return boolean(same) if function is operator.eq else negation(unit, same)
    return on_each(unit, partial(_binary, unit, function), left, right)


def in_place(unit: Unit, function: Any, left: Operand, right: Operand) -> Operand:
    if isinstance(left.kind, Either):
        return unit.distribute(left, lambda each: in_place(unit, function, each, right))
    name = f"__i{function.__name__.strip('_')}__"
    if method := special_method(unit, left, name):
        return unit.call(method, left, right)
    if hasattr(class_of(left), name):
        raise Untranslatable(
            f"{left.kind} cannot be changed by `{SYMBOL_OF[function]}=`. Assign an array's items "
            "one by one."
        )
    return binary(unit, function, left, right)


def _binary(unit: Unit, function: Any, left: Operand, right: Operand) -> Operand:
    name = function.__name__.strip("_")
    tries = [(left, right, name), (right, left, _MIRRORED.get(name, f"r{name}"))]
    first, second = class_of(left), class_of(right)
    if first and second and second is not first and issubclass(second, first):
        reflected = [special_method(unit, each, f"__{tries[1][2]}__") for each in (left, right)]
        if function in COMPARISONS or reflected[0] != reflected[1]:
            tries.reverse()
    elif function not in COMPARISONS and first is second:
        tries.pop()
    return _by_methods(unit, function, left, right, tries)


def _by_methods(unit: Unit, function: Any, left: Operand, right: Operand, tries: Any) -> Operand:
    if not tries:
        return _built_in(unit, function, left, right)
    (owner, other, name), rest = (
        tries[0],
        partial(_by_methods, unit, function, left, right, tries[1:]),
    )
    method = special_method(unit, owner, f"__{name}__")
    is_opposite = method is None and name == "ne" and not issubclass(class_of(owner) or int, tuple)
    method = special_method(unit, owner, "__eq__") if is_opposite else method
    if method is None:
        return rest()

    def answered(result: Operand) -> Operand:
        if result.kind == _NOT_IMPLEMENTED:
            return rest()
        return negation(unit, truth(unit, result)) if is_opposite else result

    return unit.distribute(unit.call(method, owner, other), answered)


def _built_in(unit: Unit, function: Any, left: Operand, right: Operand) -> Operand:
    symbol, both = SYMBOL_OF[function], (left, right)
    if result := folded(unit, function, left, right):
        return result
    if any(is_array(each.kind) for each in both):
        raise Untranslatable(
            f"`{symbol}` on a whole array is not compiled. Loop over its items, or use an @njit "
            "helper."
        )
    if all(type_of(each) or _is_huge(each) for each in both):
        return numbers.binary(unit, function, left, right)
    items = [sequences.listed(unit, each) for each in both]
    family = {list if class_of(x) is list else tuple for x in both if _is_sequence(x)}
    if items[0] is not None and items[1] is not None and all(map(_is_sequence, both)):
        if function in COMPARISONS and len(family) == 1:
            return _compare_items(unit, function, items[0], items[1])
        if function is operator.add and len(family) == 1:
            return packed([*items[0], *items[1]], *family)
    elif symbol in ("==", "!=") and all(_compares_by_identity(unit, x) for x in both):
        same = identical(unit, left, right)
        return boolean(same) if symbol == "==" else negation(unit, same)
    if NONE in (left.kind, right.kind):
        unit.fail(
            TypeError, constant(f"`{symbol}` is not supported for {left.kind} and {right.kind}")
        )
    raise Untranslatable(
        f"`{symbol}` is not compiled for {left.kind} and {right.kind}. Use it on numbers, or "
        "give your class the method for it."
    )


def _is_huge(value: Operand) -> bool:
    return value.is_constant and type(value.value) is int


def _is_sequence(value: Operand) -> bool:
    return issubclass(class_of(value) or object, tuple | list)


def _compares_by_identity(unit: Unit, value: Operand) -> bool:
    """Whether `==` between this and an object of another type is sure to mean `is`."""
    cls = class_of(value)
    if isinstance(value.kind, Heard):
        return False
    if cls is None or _is_sequence(value) or cls in (bool, int, float, str, type(None)):
        return True
    if issubclass(cls, Enum | np.generic) or special_method(unit, value, "__eq__"):
        return True
    return cls.__eq__ is object.__eq__ and not cls.__module__.startswith("aikit.crowd")


def _compare_items(unit: Unit, function: Any, left: list[Operand], right: list[Operand]) -> Operand:
    if not (left and right):
        return constant(function(len(left), len(right)))

    def decided() -> Operand:
        if function in (operator.eq, operator.ne):
            return constant(function is operator.ne)
        return binary(unit, function, left[0], right[0])

    equal = _are_equal_items(unit, left[0], right[0])
    return unit.branch(equal, lambda: _compare_items(unit, function, left[1:], right[1:]), decided)


def _are_equal_items(unit: Unit, left: Operand, right: Operand) -> Part:
    fail_if_both_nan(unit, left, right)
    return truth(unit, binary(unit, operator.eq, left, right))


def fail_if_both_nan(unit: Unit, left: Operand, right: Operand) -> None:
    """Write a failure for two NaN items, which Python would compare by identity before `==`."""
    tests = [_nan_tests(unit, each) for each in (left, right)]
    if all(tests):
        both = " & ".join(f"({' | '.join(each)})" for each in tests)
        text = "two NaNs are compared as items, which Python does by identity. Test with isnan()"
        unit.fail_if(both, ValueError, constant(text))


def _nan_tests(unit: Unit, value: Operand) -> list[str]:
    if value.is_constant and isinstance(value.value, float | np.floating):
        return ["True"] if math.isnan(value.value) else []
    if isinstance(widened(value.kind), Struct):
        return [x for y in spelled_out(unit, value).fields().values() for x in _nan_tests(unit, y)]
    parts = zip(value.parts, value.kind.dtypes, strict=True)
    return [f"math.isnan({text_of(part)})" for part, dtype in parts if dtype == "f8"]


def _same_member(unit: Unit, left: Operand, right: Operand) -> str | None:
    """Compare two values of one enum by their tags. Return None for any other operands."""
    kind = left.kind
    if kind != right.kind or not isinstance(kind, Either) or len(kind.dtypes) > 1:
        return None
    classes = {type(getattr(each, "value", each)) for each in kind.options} - {type(None)}
    if len(classes) > 1 or not all(issubclass(cls, Enum) for cls in classes):
        return None
    return None if isfunction(classes.pop().__eq__) else unit.let(f"{left.code} == {right.code}")


def identical(unit: Unit, left: Operand, right: Operand) -> Part:
    """Translate `left is right`."""
    return _same_member(unit, left, right) or truth(
        unit, on_each(unit, partial(_identical, unit), left, right)
    )


def _identical(unit: Unit, left: Operand, right: Operand) -> Operand:
    kinds = left.kind, right.kind
    if all(isinstance(kind, Const | SharedObject) for kind in kinds):
        first, second = (getattr(kind, "value") for kind in kinds)  # noqa: B009
        return constant(first is second)
    if any(isinstance(kind, Heard) for kind in kinds) and (
        heard := folded(unit, operator.is_, left, right)
    ):
        return heard
    for flag, other in ((left, right), (right, left)):
        # A number that varies may be a bool in a brain, and a bool that varies may be NumPy's.
        cls = type_of(other)
        is_open = other.kind in (INT, FLOAT) or (cls is np.bool_ and not flag.is_constant)
        if type_of(flag) is bool and is_open:
            raise Untranslatable(f"`is` cannot tell a bool from {other.kind} in a crowd. Use `==`.")
    if type_of(left) is type_of(right) is bool:
        numbers.check_bools(unit, "is", left, right)
        return boolean(
            unit.let(" == ".join(text_of(as_type(unit, x, bool)) for x in (left, right)))
        )
    if all(isinstance(kind, InColumns) for kind in kinds):
        return constant(getattr(kinds[0], "path") == getattr(kinds[1], "path"))  # noqa: B009
    if _sort_of(left) != _sort_of(right):
        return constant(False)
    raise Untranslatable(
        f"`is` cannot tell {kinds[0]} from {kinds[1]}, since a crowd keeps values and not "
        "objects. Use `==`, with a field that numbers them if equal ones must differ."
    )


def _sort_of(value: Operand) -> object:
    """Return a coarse type, such that two values with different ones are never one object."""
    if value.is_constant and isinstance(value.value, Enum):
        return Enum
    if cls := type_of(value):
        return bool if cls is bool else float
    kind: ValueKind = value.kind
    return np.ndarray if is_array(kind) else class_of(value) or type(widened(kind))


def contains(unit: Unit, container: Operand, item: Operand) -> Part:
    """Translate `item in container`."""
    return truth(unit, on_each(unit, partial(_contains, unit), container, item))


def _contains(unit: Unit, container: Operand, item: Operand) -> Operand:
    if method := special_method(unit, container, "__contains__"):
        return unit.call(method, container, item)
    if class_of(container) is dict and container.is_constant:
        container = constant(unit.items_of(container.value))
    if result := folded(unit, operator.contains, container, item):
        return result
    if class_of(container) is range:
        return unit.call(constant(_in_range), spelled_out(unit, container), item)
    items = sequences.listed(unit, container)
    if items is None or len(items) > _MAX_COMPARED or class_of(container) is EnumType:
        raise Untranslatable(
            f"`in` needs a range, or a tuple, list, set or dict of up to {_MAX_COMPARED} items, "
            f"and gets {container.kind}. Write a `for` loop."
        )
    return any_holds(unit, (_are_equal_items(unit, x, item) for x in items))


def _in_range(numbers: range, item: int) -> bool:
    start, stop, step = numbers.start, numbers.stop, numbers.step
    return (start <= item < stop if step > 0 else stop < item <= start) and not (
        item - start
    ) % step


def any_holds(unit: Unit, truths: Iterable[Part]) -> Operand:
    result: Part = False
    for each in truths:
        if each is True or result is False:
            result = each
        elif each is not False and result is not True:
            result = unit.let(f"{result} | {each}")
    return boolean(result)


def get_item(unit: Unit, container: Operand, key: Operand) -> Operand:
    return on_each(unit, partial(_get_item, unit), container, key)


def _get_item(unit: Unit, container: Operand, key: Operand) -> Operand:
    if method := special_method(unit, container, "__getitem__"):
        return unit.call(method, container, key)
    if result := folded(unit, operator.getitem, container, key):
        return result
    is_built_in = container.is_constant and type(container.value) in (dict, tuple, list)
    if is_built_in and key.is_constant and is_plain(key.value):
        return evaluated(unit, operator.getitem, container, key)
    if key.kind == NONE and not is_array(container.kind):
        unit.fail(TypeError, constant("an index is None"))
    return sequences.get_item(unit, container, key)


def set_item(unit: Unit, container: Operand, key: Operand, value: Operand) -> None:
    def store(container: Operand, key: Operand, value: Operand) -> Operand:
        if NONE in (container.kind, value.kind):
            unit.fail(TypeError, constant("None cannot be stored in an array, or hold an item"))
        sequences.set_item(unit, container, key, value)
        return constant(None)

    kind = container.kind
    if method := special_method(unit, container, "__setitem__"):
        unit.call(method, container, key, value)
    elif isinstance(kind, Struct) and kind.cls is Unfinished and key.is_constant:
        initialise(unit, container.fields()["0"], key.value, value)
    else:
        on_each(unit, store, container, key, value)
