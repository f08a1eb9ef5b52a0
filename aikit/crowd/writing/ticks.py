"""The tick of one agent, written from the tick plan. `engine/tick/` does this for a brain."""

from functools import partial

from aikit.chart.nodes import Move, Node, Site
from aikit.chart.plan import Polled, can_block, level_of
from aikit.crowd.storage.table import WORD, attribute
from aikit.crowd.translate.statements import Block, Effect
from aikit.crowd.writing.commands import obey
from aikit.crowd.writing.sites import DT, is_ready, write_sample, write_test
from aikit.crowd.writing.writer import ChartWriter

_LOOP = """\
def tick(agent: AgentRef, number: int) -> int:
    for cohort in range(agent.cohorts):
        agent.now = items(agent.times, float64)[cohort]
        for row in range(agent.starts[cohort], agent.starts[cohort + 1]):
            result = tick_agent(at_row(agent, row), 0)
            if result < LOGGED:
                call(at_row(agent, row), agent.log, result)
    return NOTHING"""


def write_tick(writer: ChartWriter) -> None:
    body = writer.body_of(partial(_write_node, writer, writer.chart.root))
    writer.define(
        "tick_agent", [[Effect("agent.changes = 0")] * writer.placement.has_regions, body]
    )
    writer.functions["tick"] = _LOOP
    for name in ("tick", "shuffle", "tick_agent"):
        writer.table.function(name)


def attempt(writer: ChartWriter, move: Move) -> None:
    """Write the attempt at a move. If it applies, or fails, the lane's tick ends."""
    writer.return_unless_nothing(f"call(agent, agent.attempt, {writer.question(move)})")


def _write_node(writer: ChartWriter, node: Node) -> None:
    level = level_of(node)
    for site in level.samplings:
        with writer.piece(site.source, site.role):
            _write_sampling(writer, site, node)
    blockers: dict[Move, str] = {}
    for polled in level.polled:
        _write_rule(writer, polled, node, blockers)
    if writer.has_hook(node, "update"):
        with writer.piece(node, "hook update"):
            obey(
                writer,
                node,
                "update",
                DT,
                partial(attempt, writer),
            )
    if node.has_stack:
        writer.by_member(node, partial(_write_node, writer), partial(_has_code, writer))
    for region in node.children.values() if node.parallel else ():
        tick = writer.call_of("region", writer.body_of(partial(_write_node, writer, region)))
        with writer.unit.when(
            not region.position or f"not reached(agent, {region.index}, {region.end})"
        ):
            writer.return_if_failed(tick)


def _has_code(writer: ChartWriter, node: Node) -> bool:
    level = level_of(node)
    return bool(level.samplings or level.polled or writer.has_hook(node, "update"))


def _write_sampling(writer: ChartWriter, site: Site, member: Node) -> None:
    assert site.sampler
    if site.sampler.cond.per_source:
        return write_sample(writer, site, member)
    # Several levels may use one latch, and only the first samples it.
    if site.sampler not in writer.sampled:
        writer.sampled[site.sampler] = writer.table.reserve()
    sampled_for = attribute("sampled for", WORD, writer.sampled[site.sampler], "i8")
    with writer.unit.when(f"{sampled_for} != agent.row"):
        writer.unit.line(f"{sampled_for} = agent.row")
        write_sample(writer, site, member)
    return None


def _write_rule(
    writer: ChartWriter, polled: Polled, member: Node, blockers: dict[Move, str]
) -> None:
    """Write a polled rule. `blockers` has a variable for whether each earlier rule blocks."""
    unit, move = writer.unit, polled.move
    rule, site = move.rule, move.site
    assert rule and site
    blocked = " or ".join(flag for blocker, flag in blockers.items() if can_block(blocker, move))

    def block_or_fire() -> None:
        """Write an ANY rule's test for blocking, which applies even during its cooldown."""
        unit.body.append(block := Block(unit.run(f"is_there(agent, {writer.question(move)})")))
        with unit.inside(block.body):
            unit.assign([blockers[move]], [True])
        with unit.inside(block.otherwise), unit.when(is_ready(writer, rule)):
            attempt(writer, move)

    if polled.may_block:
        blockers[move] = unit.variable()
        unit.assign([blockers[move]], [False])
    with writer.piece(site.source, site.role), unit.when(not blocked or f"not ({blocked})"):
        if polled.may_block:
            write_test(writer, site, member, block_or_fire)
        else:
            with unit.when(is_ready(writer, rule)):
                write_test(writer, site, member, partial(attempt, writer, move))
