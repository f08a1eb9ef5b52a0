"""A brain's random numbers, and the durations that it reads or draws."""

from aikit.chart.nodes import Node, Timer
from aikit.common.clock import earliest
from aikit.common.streams import GAMMA, MASK, mix, unseeded
from aikit.conditions.durations import computed_duration
from aikit.engine.core import Core, ask, memory


def draw(brain: Core) -> float:
    """The next number of the brain's stream, from 0 up to 1."""
    stream = brain._stream
    brain._stream = stream = (unseeded() if stream is None else stream) + GAMMA & MASK
    return (mix(stream) >> 11) * 2.0**-53


def length_of(brain: Core, timer: Timer) -> float:
    """What a running timer lasts. One that a restore or an error left unread is read now."""
    if isinstance(timer.length, float):
        return timer.length
    drawn = memory(brain).drawn
    if timer not in drawn:
        read = brain._config.runtime.reader(timer.length, timer.node)
        role = f"the duration `{timer.length}`"
        drawn[timer] = ask(
            brain, timer.node, role, lambda: computed_duration(read(brain, 0.0), timer.length)
        )
    return drawn[timer]


def start_timer(brain: Core, timer: Timer) -> float:
    if brain._memory is not None:
        brain._memory.drawn.pop(timer, None)
    return length_of(brain, timer)


def start_entry_timers(brain: Core, node: Node) -> None:
    for timer in node.timers:
        length_of(brain, timer)


def drop_entry_timers(brain: Core, node: Node) -> None:
    for timer in node.timers:
        memory(brain).drawn.pop(timer, None)


def length_for_top(brain: Core, machine: Node, timers: dict[Node, Timer]) -> float:
    """For an `after` under ANY, which has a timer for each member."""
    return length_of(brain, timers[brain._config.at(machine).members[-1].node])


def start_cooldown(brain: Core, timer: Timer) -> None:
    memory(brain).fired[timer] = brain._now
    start_timer(brain, timer)


def cooldown_left(brain: Core, timer: Timer | None) -> float:
    """0 once it has passed, and if it has never started."""
    since = brain._memory.fired.get(timer) if timer and brain._memory else None
    if timer is None or since is None:
        return 0.0
    length, elapsed = length_of(brain, timer), max(brain._now - since, 0.0)
    return 0.0 if elapsed >= earliest(length) else length - elapsed
