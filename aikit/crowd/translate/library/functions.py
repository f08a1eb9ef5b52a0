"""The builtins and other library functions that a hook may call."""

import dataclasses
import math
import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import attrs
import numpy as np

from aikit.crowd.storage.context import OWN_ME
from aikit.crowd.storage.kinds import FLOAT, INT, Numeric, Postponed, Struct, is_array
from aikit.crowd.translate import numbers, operators, sequences
from aikit.crowd.translate.attributes import get_attribute, initialise, set_attribute
from aikit.crowd.translate.bytecode import SYMBOLS
from aikit.crowd.translate.conversions import spelled_out
from aikit.crowd.translate.folding import evaluated
from aikit.crowd.translate.interpreter import postponed
from aikit.crowd.translate.library import maths
from aikit.crowd.translate.operands import (
    Operand,
    Untranslatable,
    boolean,
    class_of,
    constant,
    packed,
    record,
)
from aikit.crowd.translate.unit import Unit
from aikit.engine.tooling import Dice, Me, draw_weighted, draw_wide
from aikit.reflection.fields import constructor_fields
from aikit.reflection.signatures import refuse_coroutine

CallWriter = Callable[..., Operand]

_OWN_DICE = Dice(OWN_ME)
_MAX_CHOICES = 16  # Each one is written out in full.

# For each type in a crowd, the types of Python's and of NumPy's that a brain may have instead.
_HELD_AS: dict[type, tuple[tuple[type, ...], tuple[type, ...]]] = {
    bool: ((), (np.bool_,)),
    int: ((bool,), (np.int64,)),
    float: ((int, bool), (np.int64, np.float64)),
}


def _or_method(name: str, write: CallWriter) -> CallWriter:
    """Wrap a builtin's writer so that it first tries the special method `name`, as Python does."""

    def writer(unit: Unit, value: Operand, *rest: Operand) -> Operand:
        method = operators.special_method(unit, value, name)
        return unit.call(method, value, *rest) if method else write(unit, value, *rest)

    return writer


def _bool(unit: Unit, value: Operand) -> Operand:
    return boolean(operators.truth(unit, value))


def _round(unit: Unit, number: Operand, digits: Operand | None = None) -> Operand:
    if digits is not None:
        raise Untranslatable(
            "round() with digits is not compiled. Write round(x * 100) / 100, which may round "
            "a near tie the other way."
        )
    return numbers.whole(unit, number, rounding="rint")


def _extreme(unit: Unit, *values: Operand, beats: Any) -> Operand:
    """Translate `min` or `max`. As in Python, the first of equals wins, and NaN beats nothing."""
    items = sequences.listed(unit, values[0]) if len(values) == 1 else list(values)
    if not items:
        return unit.call(constant(_extreme_of), *values, constant(beats))

    def better(best: Operand, other: Operand) -> Operand:
        holds = operators.truth(unit, operators.binary(unit, beats, other, best))
        return unit.branch(holds, lambda: other, lambda: best)

    return reduce(better, items)


def _extreme_of(items: Sequence[Any], beats: Any) -> Any:
    if not len(items):
        raise ValueError("min() or max() of an empty sequence")
    best = items[0]
    for each in items:
        best = each if beats(each, best) else best
    return best


def _sum(items: Sequence[Any], /, start: Any = 0) -> Any:
    for each in items:
        start = start + each
    return start


def _any(items: Sequence[Any], /) -> bool:
    for each in items:  # noqa: SIM110
        if each:
            return True
    return False


def _all(items: Sequence[Any], /) -> bool:
    for each in items:  # noqa: SIM110
        if not each:
            return False
    return True


def _divmod(a: Any, b: Any, /) -> Any:
    return a // b, a % b


def _range(unit: Unit, *values: Operand) -> Operand:
    ends = [numbers.index(unit, each, "range()") for each in values]
    if not 0 < len(ends) < 4:
        raise Untranslatable("range() takes one, two or three numbers. Give it that many.")
    start, stop, step = [constant(0), *ends, constant(1)][len(ends) > 1 :][:3]
    is_zero = step.value == 0 if step.is_constant else f"{step.code} == 0"
    unit.fail_if(is_zero, range, constant(0), constant(0), constant(0))
    return record(range, {"start": start, "stop": stop, "step": step})


def _zip(unit: Unit, first: Operand, *rest: Operand, strict: Operand | None = None) -> Operand:
    for each in rest if strict and operators.truth(unit, strict) is not False else ():
        lengths = sequences.length(unit, first), sequences.length(unit, each)
        differ = operators.truth(unit, operators.binary(unit, operator.ne, *lengths))
        unit.fail_if(differ, ValueError, constant("the arguments of zip() differ in length"))
    return packed([first, *rest], zip)


def _enumerate(unit: Unit, iterable: Operand, start: Operand | None = None) -> Operand:
    return packed([iterable, numbers.index(unit, start or constant(0), "enumerate()")], enumerate)


def _tuple(unit: Unit, items: Operand | None = None, *, cls: type = tuple) -> Operand:
    if (listed := [] if items is None else sequences.listed(unit, items)) is None:
        raise Untranslatable(
            f"a {cls.__name__} of a length that varies is not compiled. Loop over the items where "
            "they are."
        )
    return packed(listed, cls)


def _named_tuple(unit: Unit, cls: Operand, items: Operand) -> Operand:
    values = _tuple(unit, items).fields().values()
    return record(cls.value, dict(zip(cls.value._fields, values, strict=True)))


def _isinstance(unit: Unit, value: Operand, classes: Operand) -> Operand:
    if class_of(value) is Postponed:
        raise Untranslatable(f"isinstance() of {value.kind} is not compiled. Only raise it.")
    wanted = tuple(each.value for each in sequences.listed(unit, classes) or [classes])
    cls = np.ndarray if is_array(value.kind) else class_of(value) or numbers.type_of(value)

    def is_wanted(cls: type) -> bool:
        return bool(evaluated(unit, issubclass, constant(cls), constant(wanted)).value)

    assert cls
    if isinstance(value.kind, Numeric) and cls in _HELD_AS:
        narrower, numpys = _HELD_AS[cls]
        for other in narrower:
            if is_wanted(other) != is_wanted(cls):
                raise Untranslatable(
                    f"in a crowd, {value.kind} may stand for {Numeric(other)}. Keep what tells "
                    "them apart in a field, or test for (int, float) together."
                )
        if differing := [each for each in numpys if is_wanted(each) != is_wanted(cls)]:
            reason = (
                f"isinstance() would differ for NumPy's number. Convert it with {cls.__name__}()."
            )
            unit.doubt(reason, value, only_integers=differing == [np.int64])
    return constant(is_wanted(cls))


def _type(unit: Unit, value: Operand) -> Operand:
    if (cls := class_of(value)) in (None, Postponed):
        raise Untranslatable(
            f"type() of {value.kind} is not compiled. For a number, use isinstance()."
        )
    return constant(cls)


def _name_in(name: Operand) -> str:
    if not (name.is_constant and isinstance(name.value, str)):
        raise Untranslatable(
            "the name of an attribute must be a constant. Choose among them with `if`."
        )
    return name.value


def _setattr(
    unit: Unit, owner: Operand, name: Operand, value: Operand, store: Any = set_attribute
) -> Operand:
    store(unit, owner, _name_in(name), value)
    return constant(None)


def _replace(unit: Unit, value: Operand, /, **changes: Operand) -> Operand:
    value = spelled_out(unit, value)
    if not isinstance(value.kind, Struct):
        raise Untranslatable(
            f"only a frozen instance can be copied with changes, and this is {value.kind}. "
            "Freeze its class, or call its constructor."
        )
    fields, declared = value.fields(), constructor_fields(value.kind.cls).values()
    kept = {x.keyword: fields[x.name] for x in declared if x.in_init and x.name in fields}
    return unit.call(constant(value.kind.cls), **kept | changes)


def _refusing(reason: str) -> CallWriter:
    def refuse(*_: object, **__: object) -> Operand:
        raise Untranslatable(reason)

    return refuse


def _too_wide(unit: Unit, *_: Operand) -> Operand:
    unit.fail(OverflowError, constant("a crowd draws from a range of at most 2**32 numbers"))


def _own(write: Callable[[Unit], Operand]) -> CallWriter:
    """Wrap the writer of a member of `Me` or its dice, to refuse any but the running agent's."""

    def writer(unit: Unit, owner: Operand) -> Operand:
        if getattr(owner.kind, "value", None) not in (OWN_ME, _OWN_DICE):
            raise Untranslatable(
                "this Me is not the agent's own. Use the one in its context, and put what you "
                "need of another brain into an array between ticks."
            )
        return write(unit)

    return writer


def _choices(
    unit: Unit,
    dice: Operand,
    population: Operand,
    weights: Operand | None = None,
    *,
    k: Operand | None = None,
) -> Operand:
    count = numbers.index(unit, k or constant(1), "k")
    if not count.is_constant or count.value > _MAX_CHOICES:
        raise Untranslatable(
            f"the k of choices() must be a constant, up to {_MAX_CHOICES}. Call it in a loop "
            "instead, which draws the same items."
        )
    arguments = dice, population, weights or constant(None)
    return packed([unit.call(constant(_choose), *arguments) for _ in range(count.value)], list)


def _choose(dice: Dice, population: Sequence[Any], weights: Sequence[float] | None) -> Any:
    if weights is None:
        return dice.choice(population)
    return draw_weighted(dice, population, weights)


def _operator(write: Callable[..., Operand], function: object) -> CallWriter:
    return lambda unit, *values: write(unit, function, *values)


# Writers of pure functions. Each takes the Unit, and operands that are neither Eithers nor all
# plain constants.
PURE: dict[object, CallWriter] = {
    **maths.WRITERS,
    **{function: _operator(operators.binary, function) for function in SYMBOLS.values()},
    **{function: _operator(operators.unary, function) for function in (abs, operator.neg)},
    **{x: _or_method(f"__{x.__name__}__", maths.WRITERS[x]) for x in (math.floor, math.ceil)},
    pow: _operator(operators.binary, operator.pow),
    bool: _bool,
    int: _or_method("__int__", numbers.whole),
    float: _or_method("__float__", partial(numbers.real, user="float()")),
    operator.index: partial(numbers.index, user="operator.index()"),
    round: _or_method("__round__", _round),
    len: _or_method("__len__", sequences.length),
    min: lambda unit, *values: _extreme(unit, *values, beats=operator.lt),
    max: lambda unit, *values: _extreme(unit, *values, beats=operator.gt),
    range: _range,
    tuple: _tuple,
    list: partial(_tuple, cls=list),
    isinstance: _isinstance,
    type: _type,
    **{x: _operator(postponed, x) for x in (str, repr)},
}
# Writers that take the Unit, and the operands as they are.
OTHERS: dict[object, CallWriter] = {
    zip: _zip,
    enumerate: _enumerate,
    reversed: lambda unit, series: packed([series], reversed),
    super: lambda unit, cls, instance: packed([cls, instance], super),
    getattr: lambda unit, owner, name: get_attribute(unit, owner, _name_in(name)),
    setattr: _setattr,
    object.__setattr__: partial(_setattr, store=initialise),
    object.__init__: lambda unit, instance: constant(None),
    tuple.__new__: _named_tuple,
    attrs.evolve: _replace,
    dataclasses.replace: _replace,
    operator.attrgetter: lambda unit, path: constant(operator.attrgetter(_name_in(path))),
    refuse_coroutine: lambda unit, result, role: result,
    print: _refusing("print() is not compiled. To watch one agent, use crowd.brain(id)."),
    vars(Me)["id"].fget: _own(lambda unit: Operand(INT, (unit.run("agent.id"),))),
    vars(Me)["time"].fget: _own(lambda unit: Operand(FLOAT, (unit.run("agent.now"),))),
    vars(Me)["random"].fget: _own(lambda unit: constant(_OWN_DICE)),
    vars(Me)["name"].fget: _refusing("a crowd's agent has no name. Use me.id, which is a number."),
    vars(Me)["brain"].fget: _refusing(
        "a crowd's agent has no brain, so its Me has only `id`, `time` and `random`. Keep what "
        "else you need in a field of the context."
    ),
    Dice.random: _own(lambda unit: Operand(FLOAT, (unit.run("draw(agent)"),))),
    Dice.choices: _choices,
    Dice.shuffle: _refusing("shuffle() is not compiled. Swap items at random indices."),
    draw_wide: _too_wide,
}
# Python versions of functions that are written in C, which are translated in their place.
STAND_INS: dict[object, Callable[..., object]] = {
    **maths.STAND_INS,
    sum: _sum,
    any: _any,
    all: _all,
    divmod: _divmod,
}
