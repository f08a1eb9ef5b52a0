"""When a brain's running timers will be up. Asking reads no duration and draws nothing."""

from collections.abc import Iterator

from aikit.chart.nodes import Node, Site, Timer
from aikit.chart.plan import ranked
from aikit.common.clock import earliest
from aikit.conditions.timed import After, HeldFor
from aikit.conditions.tree import walk
from aikit.engine.core import Core, Memory


def times_left(brain: Core) -> list[float]:
    """For each running timer, the time until it is up, soonest first.

    These are the cooldowns, and each `after` and `held_for` in the rules of the awake states.
    """
    kept = brain._memory or Memory()
    running = [(since, _length(timer, kept)) for timer, since in kept.fired.items()]
    for part, awake in brain._config.walk() if brain._config.members else ():
        for move in ranked(part.node, part.pushed_by) if awake else ():
            assert move.site
            running += _timers_in(move.site, part.node, brain, kept)
    left = (earliest(length) - (brain._now - since) for since, length in running)
    return sorted({each for each in left if each > 0})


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
