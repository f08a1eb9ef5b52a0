"""Offering an event to one agent, innermost first. `engine/events` does this for a brain."""

from enum import EnumType
from functools import partial
from typing import Any

from aikit.chart.matching import as_named, is_named_by
from aikit.chart.nodes import Move, Node, Rule
from aikit.chart.plan import ranked, reactions_at
from aikit.crowd.storage.kinds import Const, one_of
from aikit.crowd.translate.operands import Heard, Operand
from aikit.crowd.translate.operators import truth
from aikit.crowd.translate.statements import Block, Effect
from aikit.crowd.writing.commands import obey
from aikit.crowd.writing.sites import is_ready, write_test
from aikit.crowd.writing.ticks import attempt
from aikit.crowd.writing.writer import ChartWriter, size_of


def write_hearing(writer: ChartWriter) -> None:
    """Define `hear`, if any state listens. It returns CHANGED for an event that was taken."""
    body = writer.body_of(partial(_write_node, writer, writer.chart.root))
    if not size_of(body):
        return
    if writer.placement.has_regions:
        # Every region chooses before any of them changes.
        result = writer.unit.variable()
        choose = Effect(f"{result} = {writer.call_of('choose', body)}")
        body = [choose, Effect(f"return apply_chosen(agent) if {result} == CHANGED else {result}")]
    writer.define("hear", body)
    writer.table.function("hear")


def event_of(writer: ChartWriter, rule: Rule) -> tuple[Operand, str]:
    """Return the event as `where` and `do` get it, and the code for whether the rule matches."""
    named: list[Any] = [x for on in rule.on for x in (on if isinstance(on, EnumType) else [on])]
    options = tuple(dict.fromkeys(map(Const, named)))

    def index_of(event: object) -> int:
        event = as_named(rule.on, event)
        return next((at for at, each in enumerate(options) if is_named_by(each.value, event)), -1)

    index, kind = writer.table.event_test(options, index_of), one_of(options or [Const(None)])
    return Operand(kind, (index,) if kind.dtypes else ()), f"{index} >= 0"


def _write_node(writer: ChartWriter, node: Node) -> None:
    if node.has_stack:
        writer.by_member(node, partial(_write_node, writer))
    elif node.parallel:
        bodies = [writer.body_of(partial(_write_node, writer, x)) for x in node.children.values()]
        taken = [writer.return_if_failed(writer.call_of("region", x)) for x in bodies if size_of(x)]
        writer.unit.body += [Block(" | ".join(taken), [Effect("return CHANGED")])] if taken else []
    for move in (*reactions_at(node), *ranked(node)):
        if move.rule and move.rule.on and move.op != "defer":
            _write_rule(writer, move, node)
    if writer.has_hook(node, "handle"):
        with writer.piece(node, "hook handle"):
            obey(writer, node, "handle", Operand(Heard()), partial(_choose, writer))


def _write_rule(writer: ChartWriter, move: Move, member: Node) -> None:
    unit, rule, site = writer.unit, move.rule, move.site
    assert rule and site
    event, is_meant = event_of(writer, rule)
    with unit.when(is_meant), unit.when(is_ready(writer, rule)):
        wanted: Any = rule.where is None
        with writer.piece(site.source, f"`where` of the rule `{rule.text}`"):
            wanted = wanted or truth(unit, unit.call(Operand(Const(rule.where)), writer.ctx, event))
        with unit.when(wanted), writer.piece(site.source, site.role):
            write_test(
                writer,
                site,
                member,
                partial(_react if move.op == "react" else _choose, writer, move),
            )


def _react(writer: ChartWriter, move: Move) -> None:
    """Write a reaction. It counts as taking the event, which is still offered further."""
    unit = writer.unit
    unit.line("agent.reacted = CHANGED")
    if (move.rule, "cool_down") in writer.actions:
        failure = unit.run(writer.action(move.rule, "cool_down"))
        with unit.when(failure):
            unit.line(f"call(agent, agent.log, {failure})")
            unit.line(writer.action(move.rule, "do"))
            unit.line("return LOGGED")
    writer.return_unless_nothing(writer.action(move.rule, "do"))


def _choose(writer: ChartWriter, move: Move) -> None:
    if writer.placement.has_regions:
        choose = writer.table.function("choose")
        writer.return_unless_nothing(f"call(agent, {choose}, {writer.question(move)})")
    else:
        attempt(writer, move)
