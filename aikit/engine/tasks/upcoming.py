"""What a brain is waiting for. Asking reads no duration and draws nothing."""

from collections.abc import Iterator

from aikit.chart.nodes import Node, Site, Stage, Timer
from aikit.chart.plan import ranked, reactions_at
from aikit.common.clock import earliest
from aikit.conditions.timed import After, HeldFor
from aikit.conditions.tree import walk
from aikit.engine.core import Core, Memory
from aikit.engine.tasks.forms import Awaited, form_of
from aikit.engine.tasks.timing import time_left


def awaits_of(brain: Core) -> list[Awaited]:
    """The `await` of each script that has begun, and is awake."""
    tasks = brain._memory.tasks if brain._memory else None
    stages = [each for each in (tasks.pending if tasks else ()) if brain._config.awake(each.node)]
    return [found for each in stages if (found := form_of(each).awaited(brain, each)) is not None]


def known_time_left(brain: Core, stage: Stage) -> float | None:
    """How long until the timer of an active stage runs out.

    It is None if the stage has none, or if its length is yet to be read, which waits for a tick.
    """
    drawn = brain._memory.drawn if brain._memory else {}
    is_read = all(type(each.length) is float or each in drawn for each in stage.timers.values())
    return time_left(brain, stage) if stage.keeps_time and is_read else None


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
            of_tasks.append(earliest(known_time_left(brain, stage) or 0.0))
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
