"""The hooks and the chores that a script calls by number. Each returns NOTHING if all is well."""

from collections.abc import Callable
from functools import partial

from aikit.chart.nodes import Node, Rule, Timer
from aikit.conditions.durations import computed_duration
from aikit.crowd.storage.classes import only_assigns
from aikit.crowd.storage.placement import begins_lane
from aikit.crowd.support import rules_of
from aikit.crowd.translate.conversions import as_type
from aikit.crowd.translate.numbers import checked_type, negation
from aikit.crowd.translate.operands import Operand, Untranslatable, constant, text_of
from aikit.crowd.translate.operators import truth
from aikit.crowd.translate.statements import Comment, Statements
from aikit.crowd.writing.commands import check_no_command, stage
from aikit.crowd.writing.events import event_of
from aikit.crowd.writing.sites import is_ready, length_of, read_value
from aikit.crowd.writing.writer import MAX_STATEMENTS, ChartWriter, by_ranges, size_of
from aikit.reflection.fields import declared_fields

_PLAIN_HOOKS = ("enter", "exit", "suspend", "resume")


def write_actions(writer: ChartWriter) -> None:
    _Actions(writer).write()


class _Actions:
    def __init__(self, writer: ChartWriter) -> None:
        self._writer, self._unit, self._placement = writer, writer.unit, writer.placement
        self._groups: list[list[tuple[int, Statements]]] = []
        self._room = 0

    def write(self) -> None:
        writer, placement = self._writer, self._placement
        for timer in placement.lengths:
            self._add(timer, "read", timer.node, f"the duration `{timer.length}`", self._read)
        for node in placement.nodes:
            self._check_constructor(node)
            for hook in _PLAIN_HOOKS:
                if writer.has_hook(node, hook):
                    self._add(node, hook, node, f"hook {hook}", partial(self._hook, hook))
            if writer.has_hook(node, "can_exit"):
                self._add(node, "can_exit", node, "hook can_exit", self._veto)
            if node.timers:
                self._add(node, "start_entry_timers", node, "its durations", self._start_timers)
        for rule in rules_of(writer.chart):
            self._add_effects(rule)
        if placement.has_regions:
            root = writer.chart.root
            self._add(root, "previous", root, "the previous state", self._note_previous)
        for number, group in enumerate(self._groups):
            writer.define(f"actions_{number}", by_ranges("number", group))

    def _add(
        self, subject: object, name: str, node: Node, doing: str, write: Callable[..., None]
    ) -> None:
        writer = self._writer
        with (
            self._unit.inside([Comment(f"{node.full_path}: {doing}")], 0) as body,
            writer.piece(node, doing),
        ):
            write(subject)
        if (size := size_of(body)) > self._room or not self._groups:
            self._groups.append([])
            self._room = MAX_STATEMENTS
        self._room -= size
        function, group = f"actions_{len(self._groups) - 1}", self._groups[-1]
        writer.table.function(function)
        writer.actions[subject, name] = writer.table.functions[function], len(group)
        group.append((len(group), body))

    def _add_effects(self, rule: Rule) -> None:
        source = rule.moves[0].source if len(rule.moves) == 1 else None
        node, role = source or rule.owner, f"of the rule `{rule.text}`"
        if rule.cooldown:
            self._add(rule, "cool_down", node, f"the cooldown {role}", self._cool_down)
        if rule.cooldown and rule.on and self._placement.has_regions:
            self._add(rule, "is_cooling", node, f"the cooldown {role}", self._is_cooling)
        if rule.do is not None:
            self._add(rule, "do", node, f"`do` {role}", self._do)
        if rule.make is not None:
            self._add(rule, "make", node, f"`make` {role}", self._make)

    def _check_constructor(self, node: Node) -> None:
        """Refuse a state whose constructor may give different values, since it is run only once."""
        blueprint = self._placement.blueprints[node]
        cls = blueprint.cls
        if not (cls and blueprint.holds_data and blueprint.make is cls):
            return
        if only_assigns(cls) and not any(field.factory for field in declared_fields(cls)):
            return
        with self._unit.inside([], 0) as body, self._writer.piece(node, "its constructor"):
            if self._unit.call(constant(cls)).parts or size_of(body):
                raise Untranslatable(
                    "it must give the same values each time. Set the rest in `enter`."
                )

    def _hook(self, hook: str, node: Node) -> None:
        self._writer.call_hook(node, hook, check_no_command)

    def _veto(self, node: Node) -> None:
        self._writer.call_hook(
            node, "can_exit", lambda x: self._refuse_unless(truth(self._unit, x))
        )

    def _is_cooling(self, rule: Rule) -> None:
        self._refuse_unless(is_ready(self._writer, rule))

    def _refuse_unless(self, holds: str | bool | float) -> None:
        with self._unit.when(truth(self._unit, negation(self._unit, holds))):
            self._unit.line("return CHANGED")

    def _read(self, timer: Timer) -> None:
        unit, column = self._unit, self._placement.lengths[timer]
        assert not isinstance(timer.length, float)
        check = partial(computed_duration, source=timer.length)

        def keep(length: Operand) -> Operand:
            if length.is_constant and length.value is None:
                unit.fail(check, length)
            checked_type(length, "a duration")
            code = text_of(as_type(unit, length, float))
            unit.fail_if(f"not math.isfinite({code})", check, length)
            unit.line(f"{column.code} = max({code}, 0.0)")
            return constant(None)

        unit.distribute(read_value(self._writer, timer.length, timer.node), keep)

    def _start_timers(self, node: Node) -> None:
        for timer in node.timers:
            length_of(self._writer, timer)

    def _cool_down(self, rule: Rule) -> None:
        assert rule.cooldown
        self._unit.line(f"{self._placement.fired[rule.cooldown].code} = agent.now")
        if length := self._placement.lengths.get(rule.cooldown):
            self._unit.line(f"{length.code} = math.nan")
            length_of(self._writer, rule.cooldown)

    def _do(self, rule: Rule) -> None:
        event = [event_of(self._writer, rule)[0]] if rule.do_takes_event else []
        self._unit.call_then(check_no_command, constant(rule.do), self._writer.ctx, *event)

    def _make(self, rule: Rule) -> None:
        unit, node = self._unit, rule.moves[0].targets[0].node

        def use(instance: Operand) -> Operand:
            stage(self._writer, rule.moves, node, instance)
            return constant(None)

        event = [event_of(self._writer, rule)[0]] if rule.make_takes_event else []
        unit.call_then(
            lambda x: unit.distribute(x, use), constant(rule.make), self._writer.ctx, *event
        )

    def _note_previous(self, root: Node) -> None:
        """Write the code that stores the first awake leaf, through each first region."""
        placement, previous = self._placement, self._placement.previous.code
        self._unit.line(f"{previous} = {placement.leaf[root].code}")
        for node in placement.nodes:
            if node.parallel:
                first = next(iter(node.children.values()))
                leaf = placement.leaf[first].code if begins_lane(first) else first.index
                with self._unit.when(f"{previous} == {node.index}"):
                    self._unit.line(f"{previous} = {leaf}")
