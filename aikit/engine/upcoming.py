"""What a brain is waiting for. Asking reads no duration and draws nothing."""

from collections.abc import Iterator
from typing import Any

from attrs import frozen

from aikit.chart.nodes import Node, Site, Timer
from aikit.chart.plan import ranked, reactions_at
from aikit.common.clock import earliest
from aikit.conditions.timed import After, HeldFor
from aikit.conditions.tree import Expr, walk
from aikit.engine.core import Core, Memory
from aikit.engine.tasks.base import task_of
from aikit.engine.tasks.scripts import Run


@frozen
class Await:
    """The `await` at which a script stands. `place` tells it from the others in the code."""

    node: Node
    place: object
    on: tuple[object, ...]
    conditions: tuple[Expr[Any], ...]  # its `until` and `fail_if`


def awaits_of(brain: Core) -> list[Await]:
    """One for each script that has begun, and is awake."""
    tasks = brain._memory.tasks if brain._memory else None
    found = []
    for stage, progress in tasks.progress.items() if tasks else ():
        if isinstance(run := progress.pending, Run) and brain._config.awake(stage.node):
            conditions = tuple(x for x in (run.step.until, run.step.fail_if) if x is not None)
            found.append(Await(stage.node, run.place, run.step.on, conditions))
    return found


def times_left(brain: Core) -> list[float]:
    """For each running timer, the time until it is up, soonest first.

    These are the cooldowns, the timers of awake tasks, and each `after` and `held_for` in the
    conditions of the awake states.
    """
    kept = brain._memory or Memory()
    running = [(since, _length(timer, kept)) for timer, since in kept.fired.items()]
    of_tasks: list[float] = []
    for part, awake in brain._config.walk() if brain._config.running else ():
        if not awake:
            continue
        node = part.node
        sites = [move.site for move in (*ranked(node, part.pushed_by), *reactions_at(node))]
        for stage in () if part.ended else node.stages:
            sites += stage.sites.values()
            # A duration that has not been read yet would be read by asking.
            if all(_length(timer, kept) for timer in stage.timers.values()):
                of_tasks.append(earliest(task_of(stage).time_left(brain, stage) or 0.0))
        running += [each for site in sites if site for each in _timers_in(site, node, brain, kept)]
    left = (earliest(length) - (brain._now - since) for since, length in running)
    return sorted({each for each in (*left, *of_tasks) if each > 0})


def _timers_in(
    site: Site, member: Node, brain: Core, kept: Memory
) -> Iterator[tuple[float, float]]:
    """When each timer of a condition started, and how long it lasts."""
    for term in () if site.cond is None else walk(site.cond):
        if isinstance(term, After):
            timer = site.timers.get(id(term), {}).get(member) or Timer(term.seconds, member)
            yield brain._slots[member.slot + 1], _length(timer, kept)
        elif isinstance(term, HeldFor) and (sampler := site.samplers[id(term)]) in kept.since:
            yield kept.since[sampler], _length(sampler.timer or Timer(term.seconds, member), kept)


def _length(timer: Timer, kept: Memory) -> float:
    return timer.length if isinstance(timer.length, float) else kept.drawn.get(timer, 0.0)
