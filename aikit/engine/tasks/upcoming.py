"""What a brain is waiting for. Asking reads no duration and draws nothing."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from aikit.chart.nodes import Node, Sampler, Site, Stage, Timer
from aikit.chart.plan import ranked, reactions_at
from aikit.common.clock import earliest
from aikit.conditions.timed import After, HeldFor
from aikit.conditions.tree import walk
from aikit.engine.core import Core, Memory, time_of
from aikit.engine.tasks.forms import Awaited, form_of
from aikit.engine.tasks.timing import time_left

# A timer in a condition: where its start is kept (a clock's slot, or a sampler), and the timer.
Countdown: TypeAlias = tuple[int | Sampler, Timer]
_NO_MEMORY = Memory()


def awaits_of(brain: Core) -> list[Awaited]:
    """List the `await` at which each awake script stands."""
    tasks = brain._memory.tasks if brain._memory else None
    stages = [each for each in (tasks.pending if tasks else ()) if brain._config.awake(each.node)]
    return [found for each in stages if (found := form_of(each).awaited(brain, each)) is not None]


def known_time_left(brain: Core, stage: Stage, ago: float = 0.0) -> float | None:
    """Return the time left on an active stage's timer, as of that long `ago`.

    It is None if the stage has none, or if its length is yet to be read, which waits for a tick.
    """
    time_of(brain)  # A sleeper's clock must be brought up to date.
    drawn = brain._memory.drawn if brain._memory else {}
    is_read = all(type(each.length) is float or each in drawn for each in stage.timers.values())
    return time_left(brain, stage, ago) if stage.keeps_time and is_read else None


def times_left(brain: Core) -> list[float]:
    """List the time left on each running timer, soonest first.

    These are the cooldowns, the timers of awake tasks, and each `after` and `held_for` in the
    conditions of the awake states.
    """
    countdowns: list[Countdown] = []
    of_tasks: list[float] = []
    for part, awake in brain._config.walk() if brain._config.running else ():
        if not awake:
            continue
        node = part.node
        sites = [move.site for move in (*ranked(node, part.pushed_by), *reactions_at(node))]
        for stage in () if part.ended else node.stages:
            sites += stage.sites.values()
            of_tasks.append(earliest(known_time_left(brain, stage) or 0.0))
        countdowns += [each for site in sites if site for each in countdowns_in(site, node)]
    now = time_of(brain)
    running = running_timers(brain, countdowns, brain._memory.fired if brain._memory else ())
    left = (earliest(length or 0.0) - (now - began) for began, length in running)
    return sorted({each for each in (*left, *of_tasks) if each > 0})


def countdowns_in(site: Site, member: Node) -> Iterator[Countdown]:
    """Each `after` and `held_for` in a condition, while `member` is awake."""
    for term in () if site.cond is None else walk(site.cond):
        if isinstance(term, After):
            timer = site.timers.get(id(term), {}).get(member)
            yield member.slot + 1, timer or Timer(term.seconds, member)
        elif isinstance(term, HeldFor):
            sampler = site.samplers[id(term)]
            yield sampler, sampler.timer or Timer(term.seconds, member)


def running_timers(
    brain: Core, countdowns: Iterable[Countdown], cooldowns: Iterable[Timer]
) -> Iterator[tuple[float, float | None]]:
    """Yield the start and the length of each timer that has started. An unread length is None."""
    kept = brain._memory or _NO_MEMORY
    for start, timer in countdowns:
        began = brain._slots[start] if isinstance(start, int) else kept.since.get(start)
        if began is not None:
            yield began, _length(timer, kept)
    for timer in cooldowns:
        if timer in kept.fired:
            yield kept.fired[timer], _length(timer, kept)


def _length(timer: Timer, kept: Memory) -> float | None:
    return timer.length if isinstance(timer.length, float) else kept.drawn.get(timer)
