"""Lengths and items: of arrays, tuples, ranges, constant containers, and a loop's wrappers."""

import operator
from enum import EnumType
from functools import partial
from typing import Any

import numpy as np
from attrs import evolve

from aikit.crowd.storage.kinds import INT, Either, Numeric, SharedArray, Struct
from aikit.crowd.translate import numbers
from aikit.crowd.translate.conversions import as_type, spelled_out
from aikit.crowd.translate.operands import (
    Operand,
    Part,
    Untranslatable,
    constant,
    operand,
    packed,
    text_of,
)
from aikit.crowd.translate.unit import Unit

WRAPPERS = (enumerate, zip, reversed)
_KEYED = (dict, set, frozenset, EnumType)  # these have items, and no positions


def listed(unit: Unit, value: Operand) -> list[Operand] | None:
    """The items of a container whose length is known now; None for anything else."""
    if value.is_constant and isinstance(value.value, (tuple, list, *_KEYED)):
        return [constant(each) for each in unit.items_of(value.value)]
    if isinstance(value.kind, Struct) and issubclass(value.kind.cls, tuple | list):
        return list(value.fields().values())
    return None


def length(unit: Unit, value: Operand) -> Operand:
    if isinstance(value.kind, Either):
        return unit.distribute(value, partial(length, unit))
    if (items := listed(unit, value)) is not None:
        return constant(len(items))
    if value.is_constant and isinstance(value.value, range | str):
        return constant(len(value.value))
    value = _opened(unit, value)
    if isinstance(value.kind, SharedArray):
        return operand(INT, value.parts[1:2])
    assert isinstance(value.kind, Struct)
    fields = list(value.fields().values())
    if value.kind.cls is range:
        start, stop, step = (_code(unit, each) for each in fields)
        if start != "0":
            unit.fail_if(f"sub_overflows({stop}, {start})", numbers.too_large, value)
        span = stop if start == "0" else f"({stop} - {start})"
        count = span if step == "1" else f"{span} // {step} + ({span} % {step} != 0)"
        return Operand(INT, (unit.let(f"max({count}, 0)", is_traced=False),))
    lengths = [length(unit, each) for each in (fields if value.kind.cls is zip else fields[:1])]
    if len(lengths) == 1:
        return lengths[0]
    return Operand(INT, (unit.let(f"min({', '.join(_code(unit, each) for each in lengths)})"),))


def item_at(unit: Unit, value: Operand, position: Part) -> Operand:
    """Translate a read at a position that is known to be in range."""
    if isinstance(value.kind, Either):
        return unit.distribute(value, lambda each: item_at(unit, each, position))
    if (items := listed(unit, value)) is not None:
        if not items:
            unit.fail(IndexError, constant("index out of range"))
        if not isinstance(position, str):
            return items[int(position)]
        return unit.switch(position, [partial(items.__getitem__, at) for at in range(len(items))])
    value = _opened(unit, value)
    if isinstance(value.kind, SharedArray):
        return _read(unit, _row_of(unit, value, position))
    assert isinstance(value.kind, Struct)
    at, fields = text_of(position), list(value.fields().values())
    if value.kind.cls is range:
        start, _, step = (_code(unit, each) for each in fields)
        offset = at if step == "1" else f"{at} * {step}"
        return Operand(INT, (unit.let(offset if start == "0" else f"{start} + {offset}"),))
    if value.kind.cls is zip:
        return packed(item_at(unit, each, position) for each in fields)
    if value.kind.cls is reversed:
        return item_at(unit, fields[0], unit.let(f"{_code(unit, length(unit, value))} - 1 - {at}"))
    count = numbers.binary(unit, operator.add, fields[1], operand(INT, [position]))
    return packed([count, item_at(unit, fields[0], position)])


def get_item(unit: Unit, value: Operand, key: Operand) -> Operand:
    """Translate `value[key]`, where neither is an Either."""
    if value.is_constant and isinstance(value.value, dict) and type(value.value) is not dict:
        raise Untranslatable(f"{value.kind} cannot be looked up. Use a plain dict.")
    if value.is_constant and isinstance(value.value, _KEYED):
        raise Untranslatable(
            f"{value.kind} can be looked up by a constant or an enum, and not by {key.kind}. "
            "Index a tuple, or test each key with `if`."
        )
    opened = value if listed(unit, value) is not None else _opened(unit, value)
    if isinstance(opened.kind, SharedArray):
        return _read(unit, _located(unit, opened, key))
    if isinstance(opened.kind, Struct) and opened.kind.cls in WRAPPERS:
        raise Untranslatable(f"{value.kind} has no index. Loop over it.")
    return item_at(unit, value, _position(unit, key, length(unit, value)))


def set_item(unit: Unit, value: Operand, key: Operand, new: Operand) -> None:
    array = spelled_out(unit, value)
    if not isinstance(array.kind, SharedArray):
        raise Untranslatable(
            f"only the items of an array can be assigned, and this is {value.kind}. Keep the items "
            "in a shared array."
        )
    if not array.kind.writable:
        raise Untranslatable(
            "this array is read-only. For a column, give column(path, write=True). Each brain has "
            "its own copy of the arrays of a configured state, so write to a field instead."
        )
    cls, own = array.kind.type, numbers.checked_type(new, "an array")
    if numbers.is_float(own) and not numbers.is_float(cls):
        raise Untranslatable(
            f"a float is stored in an array of {cls.__name__}. Convert it with int(), as NumPy "
            "would."
        )
    located = _located(unit, array, key)
    assert isinstance(located.kind, SharedArray)
    if located.kind.ndim:
        raise Untranslatable("a whole row of an array is assigned. Assign its items one by one.")
    unit.table.written_arrays |= array.kind.origins
    name = _stored_name(cls)
    part = text_of(numbers.within(unit, new, cls))
    unit.line(f"items({located.code}, {name})[0] = {name}({part})")


def unpack(unit: Unit, value: Operand, count: int) -> list[Operand]:
    size = length(unit, value)
    unit.fail_if(
        size.value != count if size.is_constant else f"{size.code} != {count}",
        _misfit,
        size,
        constant(count),
    )
    return [item_at(unit, value, position) for position in range(count)]


def _misfit(size: int, count: int) -> ValueError:
    return ValueError(f"cannot unpack {size} values into {count}")


def _opened(unit: Unit, value: Operand) -> Operand:
    if value.is_constant and value.value is None:
        unit.fail(TypeError, constant("'NoneType' object has no items"))
    opened = spelled_out(unit, value)
    kind: Any = opened.kind
    is_series = isinstance(kind, Struct) and kind.cls in (range, *WRAPPERS)
    if not is_series and not (isinstance(kind, SharedArray) and kind.ndim):
        raise Untranslatable(
            f"{value.kind} has no items that a crowd can read. Use a tuple or an array."
        )
    return opened


def _code(unit: Unit, number: Operand) -> str:
    return text_of(as_type(unit, number, int))


def _position(unit: Unit, key: Operand, size: Operand) -> Part:
    """Check an index, and count a negative one from the end."""
    if key.is_constant and isinstance(key.value, slice):
        raise Untranslatable(
            "a slice is not compiled. Loop over the indices, or use an @njit helper."
        )
    key = numbers.index(unit, key, "an index")
    at, count = _code(unit, key), _code(unit, size)
    if key.is_constant and size.is_constant:
        unit.fail_if(not -size.value <= key.value < size.value, _out_of_range, key, size)
        return int(key.value % size.value)
    if not key.is_constant:
        at = unit.let(f"{at} + {count} if {at} < 0 else {at}")
    elif key.value < 0:
        at = unit.let(f"{count} + {at}")
    # As unsigned numbers, one comparison checks both ends.
    unit.fail_if(f"uint64({at}) >= uint64({count})", _out_of_range, key, size)
    return at


def _out_of_range(index: int, size: int) -> IndexError:
    return IndexError(f"index {index} is out of range for a length of {size}")


def _located(unit: Unit, array: Operand, key: Operand) -> Operand:
    """Index an array by `key`. Even a single item is returned as an array, of no dimensions."""
    is_tuple = issubclass(
        type(key.value) if key.is_constant else getattr(key.kind, "cls", object), tuple
    )
    for each in (listed(unit, key) or []) if is_tuple else [key]:
        assert isinstance(array.kind, SharedArray)
        if not array.kind.ndim:
            raise Untranslatable(
                "this array has fewer dimensions than it is given indices. Give fewer."
            )
        array = unit.distribute(each, partial(_indexed, unit, array))
    return array


def _indexed(unit: Unit, array: Operand, key: Operand) -> Operand:
    if key.is_constant and key.value is None:
        unit.fail(TypeError, constant("the index of an array is None"))
    if numbers.type_of(key) is bool:
        raise Untranslatable("NumPy takes a bool index as a mask. Convert it with int().")
    return _row_of(unit, array, _position(unit, key, operand(INT, array.parts[1:2])))


def _row_of(unit: Unit, array: Operand, position: Part) -> Operand:
    kind = array.kind
    assert isinstance(kind, SharedArray)
    address, *rest = array.parts
    shape, strides = rest[: kind.ndim], rest[kind.ndim :]
    address = unit.let(f"{address} + {text_of(position)} * {strides[0]}")
    return Operand(evolve(kind, ndim=kind.ndim - 1), (address, *shape[1:], *strides[1:]))


def _read(unit: Unit, array: Operand) -> Operand:
    """Load the number in an array of no dimensions. Return any other array as it is."""
    kind = array.kind
    assert isinstance(kind, SharedArray)
    if kind.ndim:
        return array
    number, code = Numeric(kind.type), f"items({array.code}, {_stored_name(kind.type)})[0]"
    forms = {"b1": "{} != 0", "i8": "int64({})", "f8": "float64({})"}
    is_wide = kind.type in (np.int64, np.float64)
    return Operand(number, (unit.let(code if is_wide else forms[number.dtypes[0]].format(code)),))


def _stored_name(cls: type) -> str:
    return "uint8" if cls is np.bool_ else np.dtype(cls).name
