"""The timers of tasks, and putting things on the agenda at their moments."""

from collections.abc import Iterator
from math import inf
from typing import Any

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node, Stage, Timer
from aikit.common.clock import earliest
from aikit.engine.agenda import Agenda, Job
from aikit.engine.clock import move_clock
from aikit.engine.core import Core, memory, task_memory
from aikit.engine.tasks.forms import Form, form_of
from aikit.engine.timers import start_timer

MAX_ROUNDS = 1000
_CLOCK_ROUNDING = 1e-15  # a few units in the last place, as a share of the clock's reading


def agenda_of(brain: Core) -> Agenda:
    """Return the brain's agenda. If there is none, the clock is at the tick's end: make one."""
    agenda = brain._agenda
    if agenda is None:
        agenda = brain._agenda = Agenda()
        agenda.end = brain._now
    return agenda


def window_start(brain: Core, dt: float) -> float:
    """Return when the time span began that a lane is checking, of which `dt` is left."""
    agenda = agenda_of(brain)
    if agenda.start is None:
        agenda.start = brain._now - dt
    return agenda.start


def at_start(brain: Core, dt: float, stage: Stage, job: Job, argument: Any = None) -> None:
    """From a lane: schedule a job for before any of the stage's time has been spent."""
    moment = window_start(brain, dt)
    agenda_of(brain).add(moment, stage, job, argument)


def at_end(brain: Core, dt: float, stage: Stage, job: Job, argument: Any = None) -> None:
    """From a lane: schedule a job for when all of the stage's time has been spent."""
    window_start(brain, dt)
    agenda_of(brain).add(brain._now, stage, job, argument)


def watch_timer(brain: Core, stage: Stage, dt: float) -> float:
    """From a lane: put the stage's timer on the agenda if it runs out within `dt`.

    Return the part of `dt` that lies inside the stage. The clock is left at the end of that part.
    """
    form, now = form_of(stage), brain._now
    moment = deadline_in(brain, stage, window_start(brain, dt), now)
    if moment is None:
        return dt
    agenda = agenda_of(brain)
    agenda.add(moment, stage, "timer")
    if moment == now or not form.ends_at_timer():
        return dt
    if agenda.deadlines is None:
        agenda.deadlines = {}
    agenda.deadlines[stage] = moment
    move_clock(brain, moment)
    return max(dt - (now - moment), 0.0)


def watch_timer_in_turn(brain: Core, stage: Stage, dt: float) -> float:
    """Like `watch_timer`, for a turn, in which a timer that repeats comes due only once."""
    spent = memory(brain).spent
    if stage not in spent and deadline_in(brain, stage, brain._now, brain._now) is not None:
        agenda_of(brain).add(brain._now, stage, "timer")
        if not form_of(stage).ends_at_timer():
            spent.add(stage)
    return dt


def next_beat(brain: Core, stage: Stage, timer: Timer) -> None:
    """From the agenda: restart a repeating timer, and schedule it if it is due in this tick.

    One of length 0 comes due once in each tick.
    """
    agenda = agenda_of(brain)
    horizon = agenda.horizon(stage)
    restart_clock(brain, stage)
    if not start_timer(brain, timer) or not agenda.ticks:
        return
    if agenda.count_round(timer) > MAX_ROUNDS:
        restart_clock(brain, stage, after=horizon - brain._now)
    elif (moment := deadline_in(brain, stage, brain._now, horizon)) is not None:
        agenda.add(moment, stage, "timer")


def deadline_in(brain: Core, stage: Stage, start: float, end: float) -> float | None:
    """Return when the stage's timer runs out between `start` and `end`, or None if it does not."""
    began, length = brain._slots[stage.slot], form_of(stage).length(brain, stage)
    least = earliest(length)
    if end - began < least:
        return None
    moment, rounding = began + length, length - least + end * _CLOCK_ROUNDING
    if moment >= end - rounding:
        return end
    if moment <= start + rounding:
        return start
    return brain._agenda.snapped(moment, rounding) if brain._agenda else moment


def time_left_in_tick(brain: Core, stage: Stage) -> float:
    """Return how much more time this tick has for a stage. After an event, there is none."""
    return agenda_of(brain).horizon(stage) - brain._now


def took_time(began: float, now: float, left: float) -> bool:
    """Whether more than rounding lies between two moments of a tick of which `left` remains."""
    return now - began > left - earliest(left) + now * _CLOCK_ROUNDING


def has_time_for_round(brain: Core, loop: Stage, now: float, horizon: float) -> bool:
    """Whether a new round may run in this tick: time is left, and the last round took some."""
    return now < horizon and took_time(brain._slots[loop.slot], now, horizon - now)


def restart_clock(brain: Core, stage: Stage, *, after: float = 0.0) -> None:
    """Have the stage's timer count from now, or from a while later."""
    brain._slots[stage.slot] = brain._now + after


def time_spent(brain: Core, stage: Stage, ago: float = 0.0) -> float:
    """Return how long an active stage that keeps time has run, as of that long `ago`."""
    paused = task_memory(brain).paused.get(stage)
    elapsed: float = brain._now - ago - brain._slots[stage.slot] if paused is None else paused
    return elapsed


def time_left(brain: Core, stage: Stage, ago: float = 0.0) -> float | None:
    """Return how long until the timer of an active stage runs out, or None if it has none."""
    length = form_of(stage).length(brain, stage)
    return None if length == inf else max(length - time_spent(brain, stage, ago), 0.0)


def pause_clocks(stages: tuple[Stage, ...], brain: Core, node: Node) -> None:
    """Stop the timers of a node's stages. This is a chore of a suspension."""
    kept = brain._memory
    unspent = kept.unspent if kept and node not in kept.woken else 0.0
    for stage in stages:
        if stage.keeps_time:
            task_memory(brain).paused[stage] = max(time_spent(brain, stage) - unspent, 0.0)
        form_of(stage).pause(brain, stage)


def resume_clocks(stages: tuple[Stage, ...], brain: Core, node: Node) -> None:
    for stage in stages:
        if stage.keeps_time:
            brain._slots[stage.slot] = brain._now - task_memory(brain).paused.pop(stage)


def uncount(brain: Core, part: Configuration, dt: float) -> None:
    """Take `dt` off the timers in `part`, which a push suspended before the tick reached it."""
    paused = task_memory(brain).paused
    for stage in _keeping_time(part):
        if stage in paused:
            paused[stage] = max(paused[stage] - dt, 0.0)


def stand_still(brain: Core, part: Configuration, dt: float) -> None:
    """Keep the timers in an awake part from counting `dt`, since it is not being ticked."""
    latest = brain._now if brain._agenda is None else brain._agenda.end
    for stage in _keeping_time(part):
        brain._slots[stage.slot] = min(brain._slots[stage.slot] + dt, latest)


def _keeping_time(part: Configuration) -> Iterator[Stage]:
    for each, awake in part.walk():
        yield from (stage for stage in each.entered_stages if awake and stage.keeps_time)


def fixed_length(stage: Stage) -> float | None:
    """Return a stage's duration if it is the same for all brains, and else None."""
    fixed = [each.length for each in stage.timers.values() if isinstance(each.length, float)]
    if fixed and len(fixed) == len(stage.timers):
        return min(fixed)
    return inf if type(form_of(stage)).length is Form.length else None


def has_end_to_follow_up(part: Configuration) -> bool:
    """Whether a node shows an end of which the task around it has not heard yet."""
    if part.ended is not None:
        return part.ended.stage.outer is not None
    return part.members_outcome is not None and part.node.stages[-1].outer is not None


def is_waiting_to_go_on(brain: Core, part: Configuration) -> bool:
    """Whether a task's node has an end that is yet to be followed up, or is yet to begin."""
    if part.ended is not None or part.members_outcome is not None:
        return has_end_to_follow_up(part)
    own = part.node.stages[-1]
    form = form_of(own)
    if form.has_pending():
        return own not in task_memory(brain).pending
    return form.is_ready_to_begin(part)
