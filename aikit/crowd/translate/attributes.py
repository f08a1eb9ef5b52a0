"""Reading and writing attributes. Those of an object in columns are loads and stores."""

from collections.abc import Sequence
from functools import cached_property
from inspect import getattr_static, isfunction
from types import MethodType

import numpy as np

from aikit.binding.live import ABSENT
from aikit.crowd.storage.classes import write_obstacle
from aikit.crowd.storage.kinds import (
    BOOL,
    INT,
    NONE,
    UNSET,
    Const,
    Either,
    Numeric,
    Postponed,
    SharedArray,
    SharedObject,
    Struct,
    ValueKind,
    holds_mutable,
    is_array,
    options_of,
    shared_kind,
    widened,
)
from aikit.crowd.storage.table import Column
from aikit.crowd.translate.conversions import accepts, fit, spelled_out
from aikit.crowd.translate.folding import class_member, evaluated, folded, is_plain
from aikit.crowd.translate.operands import (
    Heard,
    InColumns,
    Operand,
    Part,
    Unfinished,
    Untranslatable,
    class_of,
    constant,
    operand,
    packed,
    text_of,
)
from aikit.crowd.translate.unit import Unit
from aikit.errors import MissingKeyError, did_you_mean

_INSTEAD = "Use a plain field, and do the converting or checking in a property's setter."
_STORED_NAMES = {"b1": "uint8", "u1": "uint8", "i8": "int64", "f8": "float64"}


def get_attribute(unit: Unit, owner: Operand, name: str) -> Operand:
    kind = owner.kind
    if isinstance(kind, Either):
        return unit.distribute(owner, lambda each: get_attribute(unit, each, name))
    if isinstance(kind, Heard):
        return folded(unit, getattr, owner, constant(name)) or owner
    if is_array(kind):
        return _of_array(unit, spelled_out(unit, owner), name)
    if isinstance(kind, Struct) and kind.cls is super:
        after, instance = owner.fields().values()
        return _of_class(unit, instance, name, after.value)
    cls = class_of(owner)
    if cls is None:
        raise Untranslatable(
            f"a crowd reads no attribute of {kind}, such as {name!r}. Use an operator or `math`."
        )
    if name == "__class__":
        return constant(cls)
    is_column = isinstance(kind, InColumns) and name in kind.record.names
    member = None if is_column else class_member(unit, cls, name)
    if isinstance(member, property) and not issubclass(cls, type):
        return unit.call(constant(member.fget), owner)
    if isinstance(kind, Const):
        return evaluated(unit, getattr, owner, constant(name))
    if isinstance(kind, SharedObject):
        return _of_service(unit, owner, name)
    if isinstance(kind, Unfinished) and name == "__dict__":
        return packed([owner], Unfinished)  # attrs' constructors assign through `__dict__`
    if (field := _field(unit, owner, name)) is not None:
        return field
    return _of_class(unit, owner, name)


def set_attribute(unit: Unit, owner: Operand, name: str, value: Operand) -> Operand:
    """Translate `owner.name = value`. As with `setattr`, the result is None."""
    kind = owner.kind
    if isinstance(kind, Either):
        return unit.distribute(owner, lambda each: set_attribute(unit, each, name, value))
    if kind == NONE:
        unit.fail(setattr, owner, constant(name), owner)
    member = class_member(unit, class_of(owner) or object, name)
    if isinstance(kind, InColumns) and name in kind.record.names:
        _store(unit, kind, name, value)
    elif isinstance(member, property) and member.fset and isinstance(kind, InColumns | Unfinished):
        unit.call(constant(member.fset), owner, value)
    elif isinstance(kind, Unfinished):
        if obstacle := write_obstacle(kind.cls, name):
            raise Untranslatable(f"{name!r} cannot be assigned: {obstacle}. {_INSTEAD}")
        initialise(unit, owner, name, value)
    elif isinstance(kind, InColumns):
        _store(unit, kind, name, value)
    elif isinstance(kind, Struct) and not kind.is_mutable:
        raise Untranslatable(
            f"{name!r} cannot be assigned, since {kind} is frozen. Assign a new one to the field."
        )
    else:
        raise Untranslatable(
            f"{name!r} of {kind} cannot be assigned. A hook can write the fields of its context "
            "and its state, and the items of an array."
        )
    return constant(None)


def initialise(unit: Unit, owner: Operand, name: str, value: Operand) -> None:
    """Give a field to an instance whose constructor is running."""
    if not isinstance(owner.kind, Unfinished):
        raise Untranslatable(
            f"only a constructor may bypass the __setattr__ of {owner.kind}. Assign with `=`."
        )
    if owner.kind.body is not unit.body:
        raise Untranslatable(
            f"a constructor assigns {name!r} inside an `if` or a loop. Work out its value there, "
            "and assign it after."
        )
    owner.kind.fields[name] = value


def load(unit: Unit, kind: ValueKind, columns: Sequence[Column], path: str) -> Operand:
    """Write the code that loads a value from columns. A mutable object becomes an InColumns."""
    if isinstance(kind, Struct) and kind.is_mutable:
        return Operand(InColumns(kind, tuple(columns), path, len(unit.replaced)))
    if isinstance(kind, Struct):
        fields = [load(unit, each, own, f"{path}.{x}") for x, each, own in kind.split(columns)]
        whole: ValueKind = Struct(kind.cls, kind.names, tuple(each.kind for each in fields))
        return Operand(whole, tuple(part for each in fields for part in each.parts))
    parts: list[Part] = [unit.let(_read_code(unit, column)) for column in columns[:1]]
    if parts:
        unit.trace.flow(parts[0], columns[0])
        unit.trace.bool_fields.update(parts if kind == BOOL else ())
    if isinstance(kind, Either):
        options = [load(unit, each, own, path) for each, own in kind.split(columns)]
        kind = Either(tuple(each.kind for each in options))
        parts += [part for each in options for part in each.parts]
    return Operand(kind, tuple(parts))


def without_unset(unit: Unit, value: Operand, error: type[Exception], message: str) -> Operand:
    """Write the code that raises `error` if `value` was never set, and return it otherwise."""
    if UNSET not in options_of(value.kind):
        return value
    return unit.distribute(
        value, lambda each: unit.fail(error, constant(message)) if each.kind == UNSET else each
    )


def _field(unit: Unit, owner: Operand, name: str) -> Operand | None:
    kind = owner.kind
    if isinstance(kind, Unfinished):
        return kind.fields.get(name)
    if isinstance(kind, Struct):
        return owner.fields().get(name)
    if not isinstance(kind, InColumns) or name not in kind.record.names:
        return None
    field, columns = _columns_of(unit, kind, name)
    value = load(unit, field, columns, f"{kind.path}.{name}")
    if columns and columns[0].per_squad:
        return without_unset(unit, value, MissingKeyError, f"the squad's {name!r} has no value")
    return without_unset(unit, value, AttributeError, f"{name!r} has not been assigned yet")


def _columns_of(unit: Unit, place: InColumns, name: str) -> tuple[ValueKind, Sequence[Column]]:
    if any(f"{place.path}.".startswith(f"{path}.") for path in unit.replaced[place.seen :]):
        raise Untranslatable(
            f"this is the {place.path} of before it was assigned, and a crowd keeps only the new "
            f"one. Read the numbers that you need into variables before that, or freeze "
            f"{place.record.cls.__name__}."
        )
    if isfunction(place.record.cls.__getattribute__):
        raise Untranslatable(
            f"{place} has a __getattribute__, which a crowd would not run. Use a @property."
        )
    return next((kind, own) for x, kind, own in place.record.split(place.columns) if x == name)


def _of_class(unit: Unit, owner: Operand, name: str, after: type | None = None) -> Operand:
    member = class_member(unit, class_of(owner) or object, name, after)
    if isinstance(member, property):
        return unit.call(constant(member.fget), owner)
    if isinstance(member, staticmethod | classmethod):
        return constant(member.__get__(None, class_of(owner)))
    if member is ABSENT:
        known = owner.kind.record.names if isinstance(owner.kind, InColumns) else ()
        fix = did_you_mean(name, known) or " Declare it as a field, with its type."
        raise Untranslatable(f"{owner.kind} has no field {name!r}.{fix}")
    if not hasattr(member, "__get__"):
        return constant(member)
    if callable(member) and not isinstance(member, cached_property):
        return packed([constant(member), owner], MethodType)
    raise Untranslatable(
        f"{name!r} is a {type(member).__name__}, which is not compiled. Use a @property."
    )


def _of_service(unit: Unit, owner: Operand, name: str) -> Operand:
    assert isinstance(owner.kind, SharedObject)
    service = owner.kind.value
    member = getattr_static(service, name, ABSENT)
    is_own = name in getattr(service, "__dict__", ()) or hasattr(member, "__set__")
    if hasattr(member, "__get__") and not is_own:
        if isfunction(member):  # so that the crowd notices if the instance is given another
            evaluated(unit, getattr, constant(service), constant(name))
        return _of_class(unit, owner, name)
    value = evaluated(unit, getattr, constant(service), constant(name)).value
    kind = shared_kind(value)
    if is_own and isinstance(kind, Const) and is_plain(value):
        raise Untranslatable(
            f"{name!r} of {owner.kind} may change, and a crowd would not see that. Freeze the "
            "class, or keep the number in an array."
        )
    _note_fields(unit, kind, value)
    return Operand(kind)


def _note_fields(unit: Unit, kind: ValueKind, value: object) -> None:
    """Record how the shared objects in a frozen value are reached, as no hook reads them."""
    if isinstance(kind, Struct):
        fields = spelled_out(unit, constant(value)).fields().values()
        for inner, field in zip(kind.kinds, fields, strict=True):
            _note_fields(unit, inner, field.value)


def _of_array(unit: Unit, array: Operand, name: str) -> Operand:
    assert isinstance(array.kind, SharedArray)
    shape = array.parts[1 : 1 + array.kind.ndim]
    if name == "shape":
        return packed(operand(INT, [each]) for each in shape)
    if name == "size":
        return Operand(INT, (unit.let(" * ".join(map(text_of, shape)) or "1"),))
    if name == "ndim":
        return constant(array.kind.ndim)
    raise Untranslatable(
        f"an array's {name!r} is not compiled. Loop over its items, or use an @njit helper."
    )


def _store(unit: Unit, place: InColumns, name: str, value: Operand) -> None:
    cls, path = place.record.cls, f"{place.path}.{name}"
    if name not in place.record.names:
        fix = did_you_mean(name, place.record.names) or " Declare it as a field, with its type."
        raise Untranslatable(f"{cls.__name__} has no field {name!r}.{fix}")
    if obstacle := write_obstacle(cls, name):
        raise Untranslatable(f"{path} cannot be assigned: {obstacle}. {_INSTEAD}")
    kind, columns = _columns_of(unit, place, name)
    if not columns:
        raise Untranslatable(
            f"{path} is {kind}, which is the same for all agents, and cannot be assigned. "
            "Keep what changes in a field that a column can hold, such as an enum."
        )
    check_fits(value, kind, path)
    for column, part in zip(columns, fit(unit, value, kind), strict=True):
        unit.line(_write_code(unit, column, text_of(part)))
        unit.trace.flow(column, part)
    if written := unit.table.written.get(columns[0]):
        unit.line(_write_code(unit, written, "agent.board_time"))
    if holds_mutable(kind):
        unit.replaced.append(path)


def check_fits(value: Operand, kind: ValueKind, path: str) -> None:
    if accepts(kind, value.kind):
        return
    options = [widened(each) for each in options_of(value.kind)]
    fix = "Declare the field with a type that holds both."
    if any(isinstance(each, InColumns) for each in options):
        fix = "Two fields cannot share one object. Use it through one field, or freeze its class."
    elif any(isinstance(each, Numeric) and issubclass(each.type, np.generic) for each in options):
        fix = "Convert it with int() or float()."
    raise Untranslatable(f"{path} holds {kind}, and is given {_described(value.kind)}. {fix}")


def _described(kind: ValueKind) -> str:
    wide = widened(kind)
    if isinstance(wide, Struct) and wide.kinds and wide.cls is not Postponed:
        return f"{wide} of {', '.join(map(_described, wide.kinds))}"
    return str(wide)


def _read_code(unit: Unit, column: Column) -> str:
    if not column.per_squad:
        return column.code
    forms = {"b1": "{} != 0", "u1": "int64({})"}
    return forms.get(column.dtype, "{}").format(_squad_item(unit, column))


def _write_code(unit: Unit, column: Column, value: str) -> str:
    if not column.per_squad:
        return f"{column.code} = {value}"
    return f"{_squad_item(unit, column)} = {_STORED_NAMES[column.dtype]}({value})"


def _squad_item(unit: Unit, column: Column) -> str:
    assert unit.table.squad
    address = unit.table.address_of(column)
    return f"items({address}, {_STORED_NAMES[column.dtype]})[{unit.table.squad.code}]"
