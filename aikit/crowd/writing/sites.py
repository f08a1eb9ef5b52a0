"""Conditions and durations. Each writes its own Python, which is then translated like a hook."""

from collections.abc import Callable
from typing import Any

from aikit.chart.nodes import Node, Rule, Sampler, Site, Timer
from aikit.common.clock import earliest
from aikit.conditions.tree import Expr, code_of
from aikit.conditions.values import Value, value_code
from aikit.crowd.storage.kinds import FLOAT
from aikit.crowd.storage.placement import lane_of
from aikit.crowd.translate.conversions import as_type
from aikit.crowd.translate.operands import (
    Operand,
    Primitive,
    Untranslatable,
    boolean,
    constant,
    text_of,
)
from aikit.crowd.writing.writer import ChartWriter

DT = Operand(FLOAT, ("agent.dt",))


def write_test(writer: ChartWriter, site: Site, member: Node, then: Callable[[], None]) -> None:
    """Write `then` where the site's condition holds, while `member` is on top."""
    if site.cond is None:
        return then()
    coder = _ColumnCoder(writer, site, member)
    coder.run(f"if {code_of(site.cond, coder)}: {coder.primitive(then)}")
    return None


def write_sample(writer: ChartWriter, site: Site, member: Node) -> None:
    assert site.sampler
    unit, sampler = writer.unit, site.sampler
    since = writer.placement.since[sampler].code

    def on() -> None:
        with unit.when(f"math.isnan({since})"):
            unit.line(f"{since} = agent.now")
            if sampler.timer:
                length_of(writer, sampler.timer)

    def off() -> None:
        unit.line(f"{since} = math.nan")
        if sampler.timer:
            unit.line(f"{writer.placement.lengths[sampler.timer].code} = math.nan")

    coder = _ColumnCoder(writer, site, member)
    is_on = sampler.cond.sample_code(coder)
    coder.run(f"{coder.primitive(on)} if {is_on} else {coder.primitive(off)}")


def read_value(writer: ChartWriter, value: Value[Any, Any], node: Node) -> Operand:
    coder = _ColumnCoder(writer, Site(None, node, False, ""), node)
    return coder.run(f"return {value_code(value, coder)}")


def length_of(writer: ChartWriter, timer: Timer) -> Operand:
    """Return a running timer's duration. If a restore or an error left it unread, read it now."""
    if isinstance(timer.length, float):
        return constant(timer.length)
    column = writer.placement.lengths[timer]
    with writer.unit.when(f"math.isnan({column.code})"):
        writer.return_if_failed(writer.action(timer, "read"))
    return Operand(FLOAT, (writer.unit.let(column.code),))


def is_ready(writer: ChartWriter, rule: Rule) -> str | bool:
    """Return the code for whether the rule's cooldown has passed."""
    unit, timer = writer.unit, rule.cooldown
    if timer is None:
        return True
    fired = unit.let(writer.placement.fired[timer].code)

    def has_passed() -> Operand:
        least = as_type(unit, unit.call(constant(earliest), length_of(writer, timer)), float)
        return boolean(unit.let(f"agent.now - {fired} >= {text_of(least)}"))

    return unit.branch(unit.let(f"math.isnan({fired})"), lambda: constant(True), has_passed).code


class _ColumnCoder:
    """The `Coder` of a crowd, whose clocks and memories are columns."""

    def __init__(self, writer: ChartWriter, site: Site, member: Node) -> None:
        self._writer, self._site, self._member = writer, site, member
        self._placement = writer.placement
        self._names: dict[str, Any] = {"__name__": __name__}

    def run(self, statement: str) -> Operand:
        exec(f"def test(ctx):\n    {statement}", self._names)
        return self._writer.unit.call(constant(self._names["test"]), self._writer.ctx)

    def primitive(self, write: Callable[[], Operand | None]) -> str:
        return f"{self.constant(Primitive(lambda unit: write()))}()"

    def constant(self, value: object) -> str:
        self._names[name := f"constant_{len(self._names)}"] = value
        return name

    def path(self, path: str) -> str:
        return f"ctx.{path}"

    def call(self, function: Callable[[Any], object]) -> str:
        return f"{self.constant(function)}(ctx)"

    def helper(self, function: Callable[..., float]) -> str:
        return self.constant(function)

    def random(self) -> str:
        return self.primitive(lambda: Operand(FLOAT, (self._writer.unit.run("draw(agent)"),)))

    def dt(self) -> str:
        return self.primitive(lambda: DT)

    def length(self, term: Expr[Any]) -> str:
        sampler = self._site.samplers.get(id(term))
        timer = sampler.timer if sampler else self._site.timers[id(term)][self._member]
        assert timer
        return self.primitive(lambda: length_of(self._writer, timer))

    def seen(self, code: str) -> str:
        return code

    def result(self, code: str) -> str:
        return code

    def time_awake(self) -> str:
        return self._number(f"agent.now - {self._placement.clocks[self._member].code}")

    def is_done(self, outcome: bool | None) -> str:
        if outcome is not None:
            raise Untranslatable("a crowd does not run outcomes, such as `succeeded`. Use `done`.")
        return self._truth(self._done(self._member))

    def is_awake(self, term: Expr[Any]) -> str:
        node = self._site.mentions[id(term)]
        ends = [each for each in node.lineage[:-1] if each.parallel] + [node]
        return self._truth(" & ".join(self._is_in_its_lane(each) for each in ends))

    def is_on(self, term: Expr[Any]) -> str:
        return self._truth(f"not math.isnan({self._since(term)})")

    def time_on(self, term: Expr[Any]) -> str:
        return self._number(f"agent.now - {self._since(term)}")

    def _since(self, term: Expr[Any]) -> str:
        sampler: Sampler = self._site.samplers[id(term)]
        return self._placement.since[sampler].code

    def _number(self, code: str) -> str:
        return self.primitive(lambda: Operand(FLOAT, (self._writer.unit.let(code),)))

    def _truth(self, code: str) -> str:
        return self.primitive(lambda: boolean(self._writer.unit.let(code)))

    def _is_in_its_lane(self, node: Node) -> str:
        """Return the code for whether a node is awake, given that its lane is."""
        if node.parent is None or node.parent.parallel:
            return "True"
        leaf = self._placement.leaf[lane_of(node)].code
        if not node.children:
            return f"({leaf} == {node.index})"
        return f"({leaf} >= {node.index}) & ({leaf} < {node.end})"

    def _done(self, node: Node) -> str:
        members = node.children.values()
        if node.parallel:
            return " & ".join(f"({self._done(region)})" for region in members)
        return " | ".join(f"({self._is_in_its_lane(x)})" for x in members if x.final) or "False"
