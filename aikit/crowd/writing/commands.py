"""What `update` and `handle` return. Each command that they can give is resolved beforehand."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from aikit.binding.live import ABSENT
from aikit.chart.definition import History
from aikit.chart.nodes import Move, Node
from aikit.crowd.storage.kinds import NONE, UNSET, Struct, options_of
from aikit.crowd.storage.table import spare_word
from aikit.crowd.support import HISTORY
from aikit.crowd.translate import sequences
from aikit.crowd.translate.attributes import check_fits
from aikit.crowd.translate.conversions import fit, spelled_out
from aikit.crowd.translate.folding import class_member
from aikit.crowd.translate.numbers import type_of
from aikit.crowd.translate.operands import (
    Heard,
    Operand,
    Untranslatable,
    class_of,
    constant,
    record,
    text_of,
)
from aikit.crowd.translate.operators import on_each, truth
from aikit.crowd.writing.writer import ChartWriter
from aikit.engine.tooling import move_of_command
from aikit.errors import DefinitionError
from aikit.states import Act, Fail, Go, Pop, Push, State, Succeed, label

COMMANDS = (Go, Push, Pop)


def obey(
    writer: ChartWriter, node: Node, hook: str, argument: Operand, apply: Callable[[Move], None]
) -> None:
    """Translate `update` or `handle`, and its commands. `apply` writes the request for a move."""
    unit = writer.unit

    def use(value: Operand) -> Operand:
        cls = class_of(value) or object
        if issubclass(cls, COMMANDS):
            _Command(writer, node, hook, spelled_out(unit, value), apply).write()
        elif cls in (Succeed, Fail):
            raise Untranslatable(
                f"a crowd does not run outcomes, such as {cls.__name__}(). Return Go()."
            )
        elif cls is Act:
            raise Untranslatable("a crowd takes no turns, so an Act needs a World.")
        elif hook == "handle" and isinstance(value.kind, Heard):
            with unit.when(truth(unit, Operand(Heard(_is_taken, (value.kind,))))):
                unit.line("return CHANGED")
        elif hook == "handle" and type_of(value) in (bool, np.bool_):
            with unit.when(truth(unit, value)):
                unit.line("return CHANGED")
        elif value.kind != NONE and (hook == "update" or not type_of(value)):
            also = ", True" if hook == "handle" else ""
            raise Untranslatable(
                f"it returns {value.kind}. Return Go(target), Push(target), Pop(){also} or None."
            )
        return constant(None)

    writer.call_hook(node, hook, lambda result: unit.distribute(result, use), argument)


def _is_taken(answer: object) -> bool:
    if answer is not None and not isinstance(answer, bool):
        raise DefinitionError(f"handle returned {label(answer)}, of the event. Return a bool.")
    return bool(answer)


def check_no_command(result: Operand) -> None:
    classes = (class_of(Operand(each)) or object for each in options_of(result.kind))
    if any(issubclass(cls, (*COMMANDS, Succeed, Fail, Act)) for cls in classes):
        raise Untranslatable("it returns a command. Only update and handle return commands.")


class _Command:
    def __init__(
        self,
        writer: ChartWriter,
        node: Node,
        hook: str,
        command: Operand,
        apply: Callable[[Move], None],
    ) -> None:
        self._writer, self._unit, self._apply = writer, writer.unit, apply
        self._node, self._hook = node, hook
        self._cls: Any = next(
            each for each in COMMANDS if issubclass(class_of(command) or object, each)
        )
        self._fields = command.fields()

    def write(self) -> None:
        """Branch until the target and the options are constants."""
        self._with_options({}, [name for name in ("clear", "force") if name in self._fields])

    def _with_options(self, options: dict[str, Any], names: list[str]) -> Operand:
        unit = self._unit
        if not names:
            return unit.distribute(
                self._fields.get("target", constant(None)), partial(self._aimed, options)
            )

        def given(choice: bool | None) -> Operand:
            return self._with_options(options | {names[0]: choice}, names[1:])

        def decide(value: Operand) -> Operand:
            if value.kind == NONE:
                return given(None)
            return unit.branch(truth(unit, value), partial(given, True), partial(given, False))

        return unit.distribute(self._fields[names[0]], decide)

    def _aimed(self, options: dict[str, Any], target: Operand) -> Operand:
        places = sequences.listed(self._unit, target) if class_of(target) is tuple else None
        return on_each(
            self._unit, partial(self._resolved, options, places is not None), *(places or [target])
        )

    def _resolved(self, options: dict[str, Any], is_tuple: bool, *places: Operand) -> Operand:
        references = tuple(map(_reference, places))
        target = () if self._cls is Pop else (references if is_tuple else references[0],)
        try:
            command = self._cls(*target, **options)
            move = move_of_command(self._writer.machine, self._node, command, self._hook)
        except DefinitionError as error:
            raise Untranslatable(str(error).removeprefix(f"{self._node.full_path}: ")) from None
        if move.op == "push" and move.first_entered.final:
            raise Untranslatable("a final state cannot be pushed. Use Go().")
        for each, place in zip(move.targets, places, strict=False):
            if each.given and each.node in self._writer.placement.data:
                stage(self._writer, [move], each.node, place)
        self._apply(move)
        return constant(None)


def stage(writer: ChartWriter, moves: Sequence[Move], node: Node, instance: Operand) -> None:
    """Write a new instance's fields to scratch words, from which the move's script fetches them."""
    unit, kind = writer.unit, writer.placement.data[node].record
    if class_of(instance) is not kind.cls:
        raise Untranslatable(f"it gives {instance.kind}. Make it return a new {kind.cls.__name__}.")
    _reference(instance)
    fields = spelled_out(unit, instance).fields()
    if extra := [name for name in fields if name not in kind.names]:
        raise Untranslatable(
            f"{kind.cls.__name__} has no field {extra[0]!r}. Declare it, with its type."
        )
    for name, wanted in zip(kind.names, kind.kinds, strict=True):
        is_default = name not in fields and UNSET not in options_of(wanted)
        default = class_member(unit, kind.cls, name) if is_default else ABSENT
        check_fits(
            fields.setdefault(name, constant(default)), wanted, f"{kind.cls.__name__}.{name}"
        )
    parts = fit(unit, record(kind.cls, {name: fields[name] for name in kind.names}), kind)
    first = writer.staged.get((moves[0], node)) or writer.table.reserve(len(parts))
    writer.staged.update(((move, node), first) for move in moves)
    for column, part in zip(writer.placement.data[node].columns, parts, strict=True):
        unit.trace.flow(column, part)
    for word, (part, dtype) in enumerate(zip(parts, kind.dtypes, strict=True), first):
        unit.line(f"{spare_word('argument', word, dtype)} = {text_of(part)}")


def _reference(place: Operand) -> object:
    """Turn a command's target into a reference that the chart can resolve."""
    cls = class_of(place) or object
    if cls is History:
        raise Untranslatable(HISTORY)
    if isinstance(place.kind, Struct) and issubclass(cls, State):
        return object.__new__(cls)
    if not place.is_constant:
        raise Untranslatable(
            f"a target is {place.kind}. Name a state, or make a new instance of one."
        )
    if issubclass(cls, State) and Struct(cls, (), ()).is_mutable:
        raise Untranslatable(
            "all agents would share this instance. Make one here, or freeze its class."
        )
    return place.value
