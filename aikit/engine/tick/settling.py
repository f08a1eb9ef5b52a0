"""The tick of a machine with `settle=True`: follow every rule that fires, then update."""

from collections.abc import Iterator

from aikit.chart.nodes import Node
from aikit.engine.cached import CachedConfiguration
from aikit.engine.core import Core, ask, instance_of, memory
from aikit.engine.tasks.driver import check_stage, obey_in_lane, run_agenda
from aikit.engine.tasks.endings import ask_to_run_agenda
from aikit.engine.tasks.timing import at_end, stand_still
from aikit.engine.tick.regions import has_task_due


def settle(brain: Core, dt: float) -> None:
    kept = memory(brain)
    kept.sampled.clear()
    kept.woken.clear()
    if brain._audience is not None:
        brain._audience.ticked(brain)
    if kept.tasks is not None and kept.tasks.offer_due:
        ask_to_run_agenda(brain)  # An exception, or a requirement, has put off an offer.
    try:
        kept.unspent = dt
        _update(brain, dt, only_global=True)
        # Each rule fires at most once, so this ends. Only the first pass gets the time, so that
        # `chance(per=)` has just one try for it.
        changed = brain._config.run(brain, dt)
        while changed:
            changed = brain._config.run(brain, 0.0)
        kept.unspent = 0.0
        _update(brain, dt, only_global=False)
        if brain._agenda is not None:
            run_agenda(brain)
    finally:
        kept.unspent = 0.0
        kept.spent.clear()
        kept.updated.clear()
        kept.woken.clear()


def _update(brain: Core, dt: float, *, only_global: bool) -> None:
    config, kept = brain._config, memory(brain)
    if config.runtime.muted:
        return
    if config.runtime.chart.stages and not only_global and has_task_due(brain, config):
        at_end(brain, dt, config.node.stages[0], "hold")
    changed: set[Node] = set()
    for part in _due(brain, config, changed, None if only_global else dt):
        node = part.node
        if node.is_task:
            if not (only_global or any(map(node.contains, changed))):
                time = 0.0 if node in kept.woken else dt
                changed.update(check_stage(brain, node.stages[0], time) or ())
        elif node in kept.updated or "update" not in node.blueprint.hooks or part.ended:
            continue
        elif brain._agenda and not node.children:
            at_end(brain, dt, node.stages[-1], "update", dt)
        else:
            if only_global:
                kept.updated.add(node)
            update = instance_of(brain, node).update
            command = ask(brain, node, "hook update", update, brain._ctx, dt)
            if command is not None:
                changed.update(obey_in_lane(brain, node, command, dt) or ())


def _due(
    brain: Core, part: CachedConfiguration, changed: set[Node], dt: float | None
) -> Iterator[CachedConfiguration]:
    """Yield the nodes to update: those awake at first that no command has since reached.

    With no `dt`, only the machines, for their global states.
    """
    node = part.node
    if (dt is None and not node.children) or not changed.isdisjoint(node.lineage[:-1]):
        return
    for move in node.moves:
        if move.is_requirement and move.site and part.runtime.test(move.site)(brain, 0.0):
            return stand_still(brain, part, dt or 0.0)
    yield part
    for member in () if node.is_task or part.ended else part.awake_members:
        now = brain._config.awake(node) if node.parallel else None
        if now is None or now.members_outcome is not False or brain._config.at(member.node).done:
            yield from _due(brain, member, changed, dt)
        elif changed.isdisjoint(node.lineage):
            stand_still(brain, member, dt or 0.0)  # Another region has failed.
