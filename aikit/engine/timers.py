"""A brain's random numbers, and the durations that it reads or draws."""

from functools import partial
from typing import Any

from aikit.chart.nodes import Node, Timer
from aikit.common.clock import earliest
from aikit.common.streams import GAMMA, MASK, mix, unseeded
from aikit.conditions.durations import Amount, computed_duration
from aikit.conditions.values import read_value
from aikit.engine.core import Core, blame, memory


def draw(brain: Core) -> float:
    """Return the brain's next random number, from 0 up to 1."""
    stream = brain._stream
    brain._stream = stream = (unseeded() if stream is None else stream) + GAMMA & MASK
    return (mix(stream) >> 11) * 2.0**-53


def read_amount(brain: Core, amount: object) -> Any:
    """Return the present value of a number, a `Value` or a `between`."""
    return read_value(amount, brain._ctx, partial(draw, brain))


def read_duration(brain: Core, length: Amount, node: Node) -> float:
    """Read or draw a duration now. `node` is blamed if that raises."""
    try:
        return computed_duration(read_amount(brain, length), length)
    except BaseException as error:
        blame(error, brain, node, f"the duration `{length}`")
        raise


def length_of(brain: Core, timer: Timer) -> float:
    """Return a running timer's duration. If a restore or an error left it unread, read it now."""
    if isinstance(timer.length, float):
        return timer.length
    drawn = memory(brain).drawn
    if timer not in drawn:
        drawn[timer] = read_duration(brain, timer.length, timer.node)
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
    """Return the duration of an `after` under ANY, from the timer of the member on top."""
    return length_of(brain, timers[brain._config.at(machine).members[-1].node])


def start_cooldown(brain: Core, timer: Timer) -> None:
    memory(brain).fired[timer] = brain._now
    start_timer(brain, timer)


def cooldown_left(brain: Core, timer: Timer | None) -> float:
    """Return the time left of a cooldown: 0 once it has passed, or if it never started."""
    since = brain._memory.fired.get(timer) if timer and brain._memory else None
    if timer is None or since is None:
        return 0.0
    length, elapsed = length_of(brain, timer), max(brain._now - since, 0.0)
    return 0.0 if elapsed >= earliest(length) else length - elapsed
