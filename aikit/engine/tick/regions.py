"""Ticking the regions of a Parallel, or the racers of a race."""

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node
from aikit.engine.cached import Changed
from aikit.engine.clock import move_clock
from aikit.engine.core import Core
from aikit.engine.tasks.forms import form_of
from aikit.engine.tasks.timing import at_end, next_moment, stand_still


def tick_regions(brain: Core, parallel: Node, dt: float, has_tasks: bool) -> Changed:
    """Run each region's lane in order, less those that an earlier region's change has reached.

    With `has_tasks`, things must also happen in order of time. So a region waits on the agenda
    behind whatever is there already. And if any task has something to do before the tick's end,
    the regions with tasks are checked first, to put that on the agenda. That is known beforehand
    of a timer, but of an `until` only once its region has been checked.
    """
    changed: list[Node] = []
    touched: set[Node] = set()
    part, now = brain._config.at(parallel), brain._now
    has_failed = part.members_outcome is False
    tasks_go_first = has_tasks and (next_moment(brain, part) <= now or _may_be_cut_off(part))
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
            tasks_go_first = tasks_go_first or brain._agenda[0][0] < now
            if not (tasks_go_first and _has_awake_task(region)):
                at_end(brain, dt, region.node.stages[0], "region", dt)
                continue
        scopes = region.run(brain, dt)
        if brain._agenda is not None:
            move_clock(brain, now)
        for scope in scopes or ():
            changed.append(scope)
            if scope.contains(parallel):
                return (*changed,)
            if parallel.is_above(scope):
                touched.add(reached := parallel.child_towards(scope))
                after = brain._config.awake(reached)  # A later change may have left the Parallel.
                is_failed = after is not None and after.outcome is False
                has_failed = has_failed or (is_failed and not parallel.kind.has_steps)
    return (*changed,)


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
