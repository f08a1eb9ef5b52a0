"""The generated part of a tick: one function for each lane of awake states.

A lane runs from the root, or from a region, down to a leaf or a Parallel. Its function holds the
rule checks and updates of those levels and nothing else, and returns what it changed.
"""

from collections.abc import Callable, Sequence
from typing import Any

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node, Site
from aikit.chart.plan import Level, Polled, level_of
from aikit.conditions.values import Value
from aikit.engine.changes import attempt
from aikit.engine.checks import is_blocked, is_ready, is_there
from aikit.engine.commands import obey
from aikit.engine.core import Changed, Core, memory
from aikit.engine.inline import reading_code, sample_code, test_code
from aikit.engine.source import Source
from aikit.engine.trace import BEGIN_TICK


def write_lane(
    lane: Sequence[Configuration], *, updates: bool, settle: bool, traced: bool, samples: bool
) -> Callable[[Core, float], Changed]:
    """`samples` is whether the chart has terms that are sampled once in each tick."""
    source = Source(traced=traced)
    if lane[0].node.parent is None and not settle:
        for line in BEGIN_TICK if traced else ():
            source.line(line)
        if samples:
            source.line(f"{source.bind(memory)}(brain).sampled.clear()")
    for part in lane:
        _write_level(source, level_of(part.node, part.pushed_by), settle)
        if updates and "update" in part.node.blueprint.hooks:
            _write_update(source, part.node)
    end = lane[-1].node
    if end.parallel:
        source.line(f"return {source.bind(tick_regions)}(brain, {source.bind(end, 'node')}, dt)")
    else:
        source.line("return None")
    return source.finish(end)


def write_test(site: Site, *, traced: bool) -> Callable[[Core, float], bool]:
    """A function that evaluates one condition, for use outside a lane."""
    source = Source(traced=traced)
    source.line(f"return bool({test_code(source, site)})", site)
    return source.finish(site.source)


def write_reader(value: Value[Any, Any], node: Node) -> Callable[[Core, float], Any]:
    """A function that reads a duration or a score."""
    source = Source(traced=False)
    source.line(f"return {reading_code(source, value, node)}")
    return source.finish(node)


def tick_regions(brain: Core, parallel: Node, dt: float) -> Changed:
    """Run each region's lane, less those that an earlier region's change has reached."""
    changed: list[Node] = []
    touched: set[Node] = set()
    for region in brain._config.at(parallel).members:
        if touched and region.node in touched:
            continue
        for scope in region.run(brain, dt) or ():
            changed.append(scope)
            if scope.contains(parallel):
                return (*changed,)
            if parallel.is_above(scope):
                touched.add(parallel.child_towards(scope))
    return (*changed,)


def _write_update(source: Source, node: Node) -> None:
    if node.blueprint.holds_data:
        update = f"brain._slots[{node.slot}].update"
    else:
        update = source.bind(node.blueprint.shared.update, "update")
    source.line(f"command = {update}(ctx, dt)", (node, "hook update"))
    apply = f"{source.bind(obey)}(brain, {source.bind(node, 'node')}, command)"
    with source.block(f"if command is not None and (changed := {apply})"):
        source.line("return changed")


def _write_level(source: Source, level: Level, settle: bool) -> None:
    for site in level.samplings:
        sampler = source.bind(site.sampler, "sampler")
        with source.block(f"if {sampler} not in brain._memory.sampled"):
            source.line(sample_code(source, site), site)
    has_requirements = any(rule.move.is_requirement for rule in level.polled)
    if any(rule.may_block for rule in level.polled):
        source.line("blocker = None")
    if has_requirements:
        source.line("stalled = False")
    for rule in level.polled:
        _write_rule(source, rule, settle)
    if has_requirements:
        with source.block("if stalled"):
            source.line("return None")


def _write_rule(source: Source, polled: Polled, settle: bool) -> None:
    move, bind = polled.move, source.bind
    assert move.rule and move.site
    name = bind(move, "rule")
    holds = [test_code(source, move.site)]
    unblocked, ready = [], []
    if polled.may_be_blocked:
        unblocked = [f"(blocker is None or not {bind(is_blocked)}(brain, blocker, {name}))"]
    if move.rule.cooldown or settle:
        ready = [f"{bind(is_ready)}(brain, {name})"]

    # A requirement stalls its goal, and an ANY rule blocks, even when it could not fire.
    if move.is_requirement:
        first, then = holds, unblocked + ready
    elif polled.may_block:
        first, then = unblocked + holds, ready
    else:
        first, then = unblocked + ready + holds, []
    fire = " and ".join([*then, f"(changed := {bind(attempt)}(brain, {name}))"])

    with source.block(f"if {' and '.join(first)}", move.site):
        if move.is_requirement:
            source.line("stalled = True")
        if polled.may_block:
            with source.block(f"if {bind(is_there)}(brain, {name})"):
                source.line(f"blocker = blocker or {name}")
        with source.block(f"{'elif' if polled.may_block else 'if'} {fire}"):
            source.line("return changed")
