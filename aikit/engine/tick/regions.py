"""Ticking the regions of a Parallel, or the racers of a race."""

from math import inf

from attrs import Factory, define

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node, Stage
from aikit.common.clock import earliest
from aikit.engine.agenda import Agenda
from aikit.engine.cached import CachedConfiguration, Changed
from aikit.engine.clock import move_clock
from aikit.engine.core import Core
from aikit.engine.tasks.forms import form_of
from aikit.engine.tasks.timing import (
    at_end,
    fixed_length,
    has_end_to_follow_up,
    is_waiting_to_go_on,
    stand_still,
    uncount,
)


@define
class AwakeTasks:
    """What a tick must know about the tasks in one part of a configuration, cached there."""

    may_cut_off: bool
    regions: set[Node]  # the members that have an awake task
    may_have_work: list[Configuration] = Factory(list)  # such as a pick or a script's start
    # Each stage with a timer, and the least time that counts as its length, if that is fixed.
    timers: list[tuple[Stage, float | None]] = Factory(list)


def tick_regions(brain: Core, parallel: Node, dt: float, has_tasks: bool) -> Changed:
    """Run each region's lane in order, except those that an earlier region's change has reached.

    With `has_tasks`, things must also happen in order of time. So a region waits on the agenda
    behind whatever is there already. And if any task has something to do before the tick's end,
    the regions with tasks are checked first, to put that on the agenda. That is known beforehand
    of a timer, but of an `until` only once its region has been checked.
    """
    changed: list[Node] = []
    touched: set[Node] = set()
    part, now = brain._config.at(parallel), brain._now
    has_failed = part.members_outcome is False
    tasks_go_first = has_tasks and (has_task_due(brain, part) or part.awake_tasks.may_cut_off)
    if tasks_go_first:
        at_end(brain, dt, parallel.stages[-1], "hold")
    for region in part.members:
        if touched and region.node in touched:
            continue
        if has_failed and not region.done:
            if has_tasks:
                stand_still(brain, region, dt)
            continue
        if has_tasks and brain._agenda:
            tasks_go_first = tasks_go_first or _goes_by_time(brain._agenda, now)
            if not (tasks_go_first and region.node in part.awake_tasks.regions):
                at_end(brain, dt, region.node.stages[0], "region", dt)
                continue
        scopes = region.run(brain, dt)
        if brain._agenda is not None:
            move_clock(brain, now)
        for scope in scopes or ():
            changed.append(scope)
            if scope.contains(parallel):
                for later in part.members[region.node.position + 1 :] if has_tasks else ():
                    uncount(brain, later, dt)  # A push may have suspended it before its turn.
                return (*changed,)
            if parallel.is_above(scope):
                touched.add(reached := parallel.child_towards(scope))
                after = brain._config.awake(reached)  # A later change may have left the Parallel.
                is_failed = after is not None and after.outcome is False
                has_failed = has_failed or (is_failed and not parallel.kind.has_steps)
    return (*changed,)


def has_task_due(brain: Core, part: CachedConfiguration) -> bool:
    """Whether a task in an awake part has a deadline in this tick, or work that takes no time."""
    tasks = part.awake_tasks
    if tasks is None:
        tasks = part.awake_tasks = AwakeTasks(
            _may_be_cut_off(part), {each.node for each in part.members if _has_awake_task(each)}
        )
        _survey(part, tasks)
    for each in tasks.may_have_work:
        if is_waiting_to_go_on(brain, each):
            return True
    for stage, least in tasks.timers:
        if least is None:
            least = earliest(form_of(stage).length(brain, stage))
        if brain._slots[stage.slot] + least <= brain._now:
            return True
    return False


def _survey(top: Configuration, tasks: AwakeTasks) -> None:
    for part in top.lane():
        if part.node.is_task:
            form = form_of(part.node.stages[-1])
            if has_end_to_follow_up(part) or form.has_pending() or form.is_ready_to_begin(part):
                tasks.may_have_work.append(part)
            for stage in (each for each in part.open_stages if each.keeps_time):
                if (length := fixed_length(stage)) != inf:
                    tasks.timers.append((stage, None if length is None else earliest(length)))
    for region in part.live_members:
        _survey(region, tasks)


def _goes_by_time(agenda: Agenda, now: float) -> bool:
    """Whether something happens before the tick's end, or a Parallel around this expects it to."""
    return agenda[0][0] < now or any(item[5] == "hold" for item in agenda)


def _may_be_cut_off(parallel: Configuration) -> bool:
    """Whether a condition or a future in a later region may hand the whole tick to the next step.

    The earlier regions must then not have spent that time already.
    """
    return (parallel.node.is_task or parallel.node.in_task) and any(
        stage.sites or form_of(stage).has_pending()
        for region in parallel.members[1:]
        for part, awake in region.walk()
        if awake
        for stage in part.open_stages
    )


def _has_awake_task(region: Configuration) -> bool:
    return any(awake and part.node.is_task for part, awake in region.walk())
