"""The driver: it works off a brain's agenda, and carries each end to whatever comes next.

A tick has two parts. First the generated lanes *check* the awake states from the root down. They
fire rules themselves, but they never end a step: whatever they find, such as an `until` that holds
or a timer that runs out, they put on the agenda at the moment at which it happens.

Then `run_agenda` takes the items in order of time, with the clock at each one's moment. An item
makes one stage say what it does `Next`, and `carry_on`, in `onward.py`, does that:

    a stage ends  ->  the task around it is asked  ->  it ends too, or enters a step or a round
    a step is entered  ->  its free work is done, or its lane is checked for the time that is left

So a step ends in this one way, whatever ended it: a timer, a condition, an update, an event or a
script. After an event the agenda is the same, only there is no time to spend. `handovers.py` caches
what this way comes to, where it cannot vary.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from aikit.chart.nodes import Node, Stage
from aikit.engine.agenda import Agenda, Job
from aikit.engine.cached import Changed
from aikit.engine.changes.commands import obey
from aikit.engine.clock import move_clock
from aikit.engine.core import Core, ask, instance_of, task_memory
from aikit.engine.events.dispatch import offer_next
from aikit.engine.events.keeping import keep
from aikit.engine.events.listeners import Reception
from aikit.engine.tasks.endings import (
    end_shown_by,
)
from aikit.engine.tasks.forms import (
    Ends,
    form_of,
)
from aikit.engine.tasks.guards import first_that_holds
from aikit.engine.tasks.onward import Intent, carry_on, end_in_place, go_on, start_stage, stopped_by
from aikit.engine.tasks.timing import (
    agenda_of,
    at_end,
)


def run_agenda(brain: Core, *, ticks: bool = True) -> None:
    """Work off the agenda, and offer the kept events between its items."""
    agenda, tasks = agenda_of(brain), task_memory(brain)
    agenda.ticks, agenda.is_running, moment = ticks, True, agenda.end
    while True:
        if (tasks.offer_due or agenda.offered is not None) and not _is_hearing(agenda):
            move_clock(brain, moment)
            offer_next(brain, agenda)
        elif agenda:
            moment, agenda.wave, _, _, stage, job, argument = agenda.pop(0)
            agenda.moment, agenda.by_event = moment, job == "hear" or not ticks
            move_clock(brain, moment)
            carry_on(brain, agenda, *_JOBS[job](brain, agenda, stage, argument))
        else:
            break
    _drop_agenda(brain, agenda)


def abandon_agenda(brain: Core) -> None:
    """After an exception, mark each end that was on the agenda, for the next tick to follow up.

    The rest need not be kept: the next tick finds the same timers and conditions again.
    """
    agenda = brain._agenda
    if agenda is None:
        return
    try:
        while (item := next((each for each in agenda if each[5] == "end"), None)) is not None:
            agenda.remove(item)
            moment, stage, ends = item[0], item[4], item[6]
            move_clock(brain, moment)
            with suppress(Exception):  # The first exception is on its way already.
                end_in_place(brain, stage, ends)
    finally:
        agenda.offers_later = agenda.offers_later or agenda.offered is not None
        _drop_agenda(brain, agenda)


def obey_in_lane(brain: Core, node: Node, command: object, dt: float) -> Changed:
    """Apply what a state's update has returned in a lane. The end of a step goes on the agenda."""
    result, stage = obey(brain, node, command), node.stages[-1]
    if not isinstance(result, Ends):
        return result
    if stage.outer is not None:
        at_end(brain, dt, stage, "end", result)
        return None
    end_in_place(brain, stage, result)
    return (node,)


def check_stage(brain: Core, stage: Stage, dt: float) -> Changed:
    """Have the lane of an awake task check the last `dt`, as a settling tick does."""
    now, config = brain._now, brain._config
    agenda = agenda_of(brain)
    agenda.start = now - dt
    segment = config.runtime.segment(config.at(stage.node), stage, with_rules=False)
    if segment is None:
        agenda.add(agenda.start, stage, "start")
        return None
    changed: Changed = segment(brain, dt)
    move_clock(brain, now)
    return changed


def _is_hearing(agenda: Agenda) -> bool:
    """Whether a step has yet to hear the last event, in which case the next is not offered."""
    return any(each[5] == "hear" for each in agenda)


def _drop_agenda(brain: Core, agenda: Agenda) -> None:
    move_clock(brain, agenda.end)
    brain._agenda = None
    if agenda.offers_later:
        task_memory(brain).offer_due = True


# The jobs. Each is given the stage and the argument of its item.


def _hear(brain: Core, agenda: Agenda, stage: Stage, heard: Reception) -> Intent:
    guard = first_that_holds(brain, stage.guards if stage.node.is_task else ())
    # An event that is only kept again allows no more rounds, or each would offer it once more.
    if guard is None or guard.move is None or heard.entry is None:
        agenda.rounds = None
    if guard is None or (guard.move is not None and heard.entry is None):
        return stage, heard.then()
    if heard.entry is not None and guard.move is not None:
        # The step is as good as suspended, so it keeps its event as a suspended one does.
        keep(brain, heard.entry)
        agenda.offers_later = True
    return stopped_by(brain, guard)


def _update(brain: Core, agenda: Agenda, stage: Stage, dt: float) -> Intent:
    node = stage.node
    if "update" not in node.blueprint.hooks:
        return stage, form_of(stage).spend(brain, stage, dt)
    command = ask(brain, node, "hook update", instance_of(brain, node).update, brain._ctx, dt)
    result = None if command is None else obey(brain, node, command)
    return stage, result if isinstance(result, Ends) else None


def _last_update(brain: Core, agenda: Agenda, stage: Stage, dt: float) -> Intent:
    _update(brain, agenda, stage, dt)
    return stage, None


def _tick_region(brain: Core, agenda: Agenda, stage: Stage, dt: float) -> Intent:
    agenda.start = brain._now - dt
    brain._config.at(stage.node).run(brain, dt)
    return stage, None


def _tick_last_region(brain: Core, agenda: Agenda, stage: Stage, dt: float) -> Intent:
    agenda.start = brain._now - dt
    changed = brain._config.at(stage.node).run(brain, dt)
    # If one of its rules has left it, what is on the agenda belongs to what was entered since.
    if not any(scope.is_above(stage.node) for scope in changed or ()):
        move_clock(brain, agenda.moment)
        agenda.cut_short(stage, agenda.moment, job="last update", keeps_ties=True)
    return stage, None


def _start_late(brain: Core, agenda: Agenda, stage: Stage, by_event: bool | None) -> Intent:
    """Start a stage from the agenda, and drop the items inside it, which that checks again."""
    agenda.take(stage.span)
    agenda.by_event = agenda.by_event or bool(by_event)
    return start_stage(brain, agenda, stage)


def _resume(brain: Core, agenda: Agenda, stage: Stage, argument: None) -> Intent:
    """Resume a task, at most once for each moment, or two could hand over for ever."""
    now = brain._now
    if now >= agenda.horizon(stage) or agenda.visit(stage, now) == now:
        return stage, None
    around = [each for each in stage.guards if each is not stage.guard]
    if (guard := first_that_holds(brain, around)) is not None:
        return stopped_by(brain, guard)
    return _start_late(brain, agenda, stage, False)


def _end_by_members(brain: Core, agenda: Agenda, stage: Stage, argument: None) -> Intent:
    return stage, end_shown_by(brain, brain._config.at(stage.node))


_JOBS: dict[Job, Callable[[Core, Agenda, Stage, Any], Intent]] = {
    "end": lambda brain, agenda, stage, ends: (stage, ends),
    "next": lambda brain, agenda, stage, following: (stage, following),
    "then": lambda brain, agenda, stage, then: (stage, then()),
    "timer": lambda brain, agenda, stage, _: (stage, form_of(stage).time_up(brain, stage)),
    "begin": lambda brain, agenda, stage, _: go_on(brain, brain._config.at(stage.node)),
    "hold": lambda brain, agenda, stage, _: (stage, None),
    "hear": _hear,
    "machine": _end_by_members,
    "update": _update,
    "last update": _last_update,
    "region": _tick_region,
    "last region": _tick_last_region,
    "start": _start_late,
    "resume": _resume,
}
