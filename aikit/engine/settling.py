"""The tick of a machine with `settle=True`: follow every rule that fires, then update."""

from collections.abc import Iterator

from aikit.chart.nodes import Node
from aikit.engine.commands import obey
from aikit.engine.core import CachedConfiguration, Core, ask, instance_of, memory
from aikit.engine.kept import ask_to_offer
from aikit.engine.tasks.base import Ended
from aikit.engine.tasks.driver import tick_from


def settle(brain: Core, dt: float) -> None:
    kept = memory(brain)
    kept.sampled.clear()
    if brain._audience is not None:
        brain._audience.ticked(brain)
    if kept.tasks is not None and kept.tasks.offer_due:
        ask_to_offer(brain)  # an exception has dropped the last request
    try:
        _update(brain, dt, only_global=True)
        # Each rule fires at most once, so this ends. Only the first pass gets the time, so that
        # `chance(per=)` has just one try for it.
        changed = brain._config.run(brain, dt)
        while changed:
            changed = brain._config.run(brain, 0.0)
        _update(brain, dt, only_global=False)
    finally:
        kept.spent.clear()
        kept.updated.clear()


def _update(brain: Core, dt: float, *, only_global: bool) -> None:
    if brain._config.runtime.muted:
        return
    updated = memory(brain).updated
    changed: set[Node] = set()
    for part in _due(brain, brain._config, changed, only_global):
        node = part.node
        if node.is_task:
            if only_global or any(map(node.contains, changed)):
                continue
            result = tick_from(brain, node.stages[0], dt)
        elif node in updated or "update" not in node.blueprint.hooks or part.ended:
            continue
        else:
            if only_global:
                updated.add(node)
            update = instance_of(brain, node).update
            command = ask(brain, node, "hook update", update, brain._ctx, dt)
            result = None if command is None else obey(brain, node, command)
        assert not isinstance(result, Ended)
        changed.update(result or ())


def _due(
    brain: Core, part: CachedConfiguration, changed: set[Node], only_global: bool
) -> Iterator[CachedConfiguration]:
    """The nodes that were awake at the outset, less those that a command has since reached."""
    node = part.node
    if (only_global and not node.children) or not changed.isdisjoint(node.lineage[:-1]):
        return
    for move in node.moves:
        if move.is_requirement and move.site and part.runtime.test(move.site)(brain, 0.0):
            return
    yield part
    for member in () if node.is_task else part.live_members:
        if node.parallel and changed:
            now = brain._config.awake(node)
            if now is not None and now.outcome is False and not brain._config.at(member.node).done:
                continue  # another region has just failed
        yield from _due(brain, member, changed, only_global)
