"""Running one function's operations on operands. Each method here is the operation of its name."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Callable
from functools import cache
from pathlib import PurePath
from types import FunctionType
from typing import Any

from attrs import frozen

from aikit.crowd.storage.kinds import UNSET, Const, Either, Postponed, Struct, ValueKind
from aikit.crowd.storage.origins import PROGRAM
from aikit.crowd.translate import operators, sequences
from aikit.crowd.translate.attributes import get_attribute, set_attribute, without_unset
from aikit.crowd.translate.bytecode import LOOP_SLOTS, listing_of
from aikit.crowd.translate.conversions import as_type
from aikit.crowd.translate.flow import CallFrame, ControlFlow
from aikit.crowd.translate.folding import folded
from aikit.crowd.translate.numbers import negation
from aikit.crowd.translate.operands import (
    Operand,
    Part,
    Untranslatable,
    boolean,
    class_of,
    constant,
    packed,
    record,
    text_of,
)
from aikit.crowd.translate.statements import Block, Let
from aikit.crowd.translate.unit import Unit
from aikit.reflection.fields import is_record
from aikit.states import State

_MAX_CALLS = 25
_NULL = constant(object())  # what CPython keeps beside a function that is no method


@frozen(eq=False)
class _Cursor:
    """The position of a `for` loop in its sequence."""

    series: Operand
    length: str
    position: str


def inline(unit: Unit, function: FunctionType, arguments: dict[str, Operand]) -> Operand:
    """Translate a call, given the value of each parameter."""
    if len(unit.places) > _MAX_CALLS:
        raise Untranslatable(
            f"calls nest more than {_MAX_CALLS} deep here. Recursion is not compiled. Write a "
            "loop, or use an @njit helper."
        )
    unit.places.append("")
    try:
        return _Interpreter(unit, function, arguments).result()
    except Untranslatable as refusal:
        refusal.place = unit.place if refusal.place is None else refusal.place
        raise
    finally:
        unit.places.pop()


def postponed(unit: Unit, function: Callable[..., object], *values: Operand) -> Operand:
    """Return an operand for text or an exception that Python builds only if it is raised."""
    return packed([constant(function), *values], Postponed)


def is_users(function: FunctionType) -> bool:
    """Whether a function has lines that its user could change, unlike those of a library."""
    return not is_generated(function) and not _is_library(str(function.__globals__.get("__name__")))


def is_generated(function: FunctionType) -> bool:
    code = function.__code__
    return code.co_filename.startswith("<attrs") or "__create_fn__" in code.co_qualname


@cache
def _is_library(module: str) -> bool:
    libraries = {"aikit", "attr", "attrs", "numba", "numpy", *sys.stdlib_module_names}
    return module.partition(".")[0] in libraries


class _Interpreter:
    def __init__(self, unit: Unit, function: FunctionType, arguments: dict[str, Operand]) -> None:
        self._unit, self._function, self._arguments = unit, function, arguments
        self._code = code = function.__code__
        self._listing = listing_of(code)
        self._flow = ControlFlow(unit, self._listing, self._run)
        self._cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        self._file = PurePath(code.co_filename).name if is_users(function) else ""
        self._variables: dict[str, Operand] = {}
        self._stack: list[Operand] = []
        self._keywords: tuple[str, ...] = ()
        self._next: int | None = 0
        self._use_result, unit.use_result = unit.use_result, None

    def result(self) -> Operand:
        if self._code.co_name != "__init__":
            for value in self._arguments.values():
                _check_can_be_kept(value.kind)
        return self._flow.result(dict(self._arguments.items()))

    def _run(self, start: int, frame: CallFrame) -> None:
        self._variables = {key: value for key, value in frame.items() if isinstance(key, str)}
        self._stack = [frame[at] for at in range(len(frame) - len(self._variables))]
        self._next = start
        while self._next is not None:
            operation = self._listing.operations[self._next]
            self._next += 1
            self._unit.count_operation()
            self._unit.places[-1] = self._file and f"{self._file}:{operation.line}"
            if (pushed := getattr(self, operation.name)(operation.argument)) is not None:
                self._stack.append(pushed)
            if self._next in self._listing.live:
                self.jump(self._next)

    def _take(self, count: int) -> list[Operand]:
        split = len(self._stack) - count
        self._stack, taken = self._stack[:split], self._stack[split:]
        return taken

    def _frame(self, *more: Operand) -> CallFrame:
        frame: CallFrame = dict(self._variables.items())
        frame.update(enumerate([*self._stack, *more]))
        return frame

    def refuse(self, reason: str) -> None:
        raise Untranslatable(reason)

    def constant(self, value: object) -> Operand:
        return constant(value)

    def null(self, _: object) -> Operand:
        return _NULL

    def pop(self, _: object) -> None:
        self._stack.pop()

    def copy(self, depth: int) -> Operand:
        _check_can_be_kept(self._stack[-depth].kind)
        return self._stack[-depth]

    def swap(self, depth: int) -> None:
        self._stack[-1], self._stack[-depth] = self._stack[-depth], self._stack[-1]

    def load(self, name: str) -> Operand:
        if name in self._cells:
            try:
                cell = self._cells[name]
                return constant(self._unit.assume(name, PROGRAM, getattr, cell, "cell_contents"))
            except ValueError:
                raise Untranslatable(f"{name!r} has no value yet. Make the crowd later.") from None
        value = self._variables.get(name, Operand(UNSET))
        return without_unset(self._unit, value, UnboundLocalError, f"{name!r} has no value yet")

    def store(self, name: str) -> None:
        if name in self._cells:
            raise Untranslatable("a nonlocal cannot be changed. Keep the number in a shared array.")
        _check_can_be_kept(self._stack[-1].kind)
        self._variables[name] = self._stack.pop()

    def global_(self, name: str) -> Operand:
        try:
            if str(self._function.__module__).startswith("aikit."):
                return constant(_global(self._function, name))
            return constant(self._unit.assume(name, PROGRAM, _global, self._function, name))
        except KeyError:
            raise Untranslatable(
                f"{name!r} is not defined. Define it before the crowd is made."
            ) from None

    def attribute(self, name: str) -> Operand:
        return get_attribute(self._unit, self._stack.pop(), name)

    def set_attribute(self, name: str) -> None:
        value, owner = self._take(2)
        set_attribute(self._unit, owner, name, value)

    def super(self, _: object) -> Operand:
        return packed(self._take(3)[1:], super)

    def item(self, _: object) -> Operand:
        return operators.get_item(self._unit, *self._take(2))

    def set_item(self, _: object) -> None:
        value, container, key = self._take(3)
        operators.set_item(self._unit, container, key, value)

    def unary(self, function: Any) -> Operand:
        return operators.unary(self._unit, function, self._stack.pop())

    def binary(self, function: Any) -> Operand:
        return operators.binary(self._unit, function, *self._take(2))

    def in_place(self, function: Any) -> Operand:
        return operators.in_place(self._unit, function, *self._take(2))

    def to_bool(self, _: object) -> Operand:
        return boolean(operators.truth(self._unit, self._stack.pop()))

    def not_(self, _: object) -> Operand:
        return negation(self._unit, operators.truth(self._unit, self._stack.pop()))

    def is_(self, negated: int) -> Operand:
        left, right = self._take(2)
        # In an `__eq__`, `self is other` is only a shortcut.
        is_shortcut = self._code.co_name == "__eq__" and isinstance(left.kind, Struct)
        if is_shortcut:
            operators.fail_if_both_nan(self._unit, left, right)
        same = False if is_shortcut else operators.identical(self._unit, left, right)
        return negation(self._unit, same) if negated else boolean(same)

    def contains(self, negated: int) -> Operand:
        item, container = self._take(2)
        holds = operators.contains(self._unit, container, item)
        return negation(self._unit, holds) if negated else boolean(holds)

    def tuple(self, count: int) -> Operand:
        return packed(self._take(count))

    def list(self, count: int) -> Operand:
        return packed(self._take(count), list)

    def append(self, _: object) -> Operand:
        so_far, item = self._take(2)
        return packed([*_items(self._unit, so_far), item], list)

    def extend(self, _: object) -> Operand:
        so_far, more = self._take(2)
        return packed([*_items(self._unit, so_far), *_items(self._unit, more)], list)

    def list_to_tuple(self, _: object) -> Operand:
        return packed(_items(self._unit, self._stack.pop()))

    def unpack(self, count: int) -> None:
        self._stack += reversed(sequences.unpack(self._unit, self._stack.pop(), count))

    def convert(self, function: Any) -> Operand:
        return self._text(function, self._stack.pop())

    def format(self, _: object) -> Operand:
        return self._text(format, *self._take(2))

    def join_text(self, count: int) -> Operand:
        return self._text(_joined, *self._take(count))

    def _text(self, function: Any, *values: Operand) -> Operand:
        return folded(self._unit, function, *values) or postponed(self._unit, function, *values)

    def keywords(self, _: object) -> None:
        self._keywords = self._stack.pop().value

    def no_keywords(self, _: object) -> Operand:
        return record(dict, {})

    def merge_keywords(self, _: object) -> Operand:
        so_far, more = self._take(2)
        return record(dict, _named(self._unit, so_far) | _named(self._unit, more))

    def call(self, count: int) -> Operand:
        function, *values = (each for each in self._take(count + 2) if each is not _NULL)
        split = len(values) - len(self._keywords)
        keywords = dict(zip(self._keywords, values[split:], strict=True))
        self._keywords = ()
        if function.kind == Const(super) and not values and "__class__" in self._cells:
            return packed([self.load("__class__"), next(iter(self._arguments.values()))], super)
        return self._unit.call(function, *values[:split], **keywords)

    def call_unpacked(self, _: object) -> Operand:
        function, values, *named = (each for each in self._take(4) if each is not _NULL)
        return self._unit.call(
            function, *_items(self._unit, values), **(_named(self._unit, named[0]) if named else {})
        )

    def iterate(self, _: object) -> Operand:
        unit, series = self._unit, self._stack.pop()
        if operators.special_method(unit, series, "__iter__"):
            raise Untranslatable(
                f"the __iter__ of {series.kind} is not compiled. Loop over a tuple."
            )
        length = text_of(as_type(unit, sequences.length(unit, series), int))
        unit.assign([position := unit.variable()], [0])
        return constant(_Cursor(series, length, position))

    def next(self, end: int) -> None:
        unit, cursor = self._unit, self._stack[-LOOP_SLOTS].value
        unit.body.append(block := Block(f"{cursor.position} < {cursor.length}"))
        with unit.inside(block.otherwise):
            if sys.version_info >= (3, 12):
                self._flow.jump(end, self._frame(_NULL))
            else:
                self._flow.jump(
                    end, {k: v for k, v in self._frame().items() if k != len(self._stack) - 1}
                )
        following, self._next = self._next, None
        assert following is not None
        with unit.inside(block.body):
            position = unit.let(cursor.position)
            unit.body.append(Let(cursor.position, f"{position} + 1", is_only=False))
            item = sequences.item_at(unit, cursor.series, position)
            self._flow.jump(following, self._frame(item))

    def jump(self, target: int) -> None:
        self._flow.jump(target, self._frame())
        self._next = None

    def if_true(self, target: int) -> None:
        self._fork(operators.truth(self._unit, self._stack.pop()), target, self._next)

    def if_false(self, target: int) -> None:
        self._fork(operators.truth(self._unit, self._stack.pop()), self._next, target)

    def _fork(self, holds: Part, if_so: Any, if_not: Any) -> None:
        if not isinstance(holds, str):
            return self.jump(if_so if holds else if_not)
        self._unit.body.append(block := Block(holds))
        for body, target in ((block.body, if_so), (block.otherwise, if_not)):
            with self._unit.inside(body):
                self.jump(target)
        return None

    def return_(self, _: object) -> None:
        result = self._stack.pop()
        if self._use_result:
            self._use_result(result)
            result = constant(None)
        self._flow.jump(len(self._listing.operations), {0: result})
        self._next = None

    def raise_(self, count: int) -> None:
        if not count:
            raise Untranslatable("a bare `raise` is not compiled. Name the exception.")
        self._unit.fail(_raise, self._take(count)[0])


def _global(function: FunctionType, name: str) -> object:
    names = function.__globals__
    return names[name] if name in names else vars(builtins)[name]


def _raise(error: Any) -> None:
    raise error


def _joined(*pieces: str) -> str:
    return "".join(pieces)


def _items(unit: Unit, value: Operand) -> list[Operand]:
    if (items := sequences.listed(unit, value)) is None:
        raise Untranslatable(f"`*` needs a tuple, and gets {value.kind}. Write out the items.")
    return items


def _named(unit: Unit, value: Operand) -> dict[str, Operand]:
    if class_of(value) is not dict:
        raise Untranslatable(f"`**` needs a dict, and gets {value.kind}. Write out the keywords.")
    if value.is_constant:
        return {x: operators.get_item(unit, value, constant(x)) for x in unit.items_of(value.value)}
    return value.fields()


def _check_can_be_kept(kind: ValueKind) -> None:
    """Refuse to put in a variable what might then change under another name, as it is a copy."""
    if isinstance(kind, Either):
        for option in kind.options:
            _check_can_be_kept(option)
    if not isinstance(kind, Struct):
        return
    if kind.cls in sequences.WRAPPERS:
        raise Untranslatable(
            f"{kind.cls.__name__}() is compiled only as what a `for` loops over. Move it there."
        )
    if is_record(kind.cls) and kind.is_mutable and not issubclass(kind.cls, State):
        raise Untranslatable(
            f"a new {kind.cls.__name__} must go straight into a field. Or freeze the class."
        )
    for field in () if issubclass(kind.cls, State) else kind.kinds:
        _check_can_be_kept(field)
