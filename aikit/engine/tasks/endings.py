"""The bookkeeping of an end: telling its stage, remembering it, and ending machines with it."""

from functools import partial

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node, Stage
from aikit.engine.agenda import Job
from aikit.engine.core import Core, Ending, Request, enqueue, is_traced, task_memory, tell
from aikit.engine.tasks.forms import NO_TOKEN, SUCCEED, Ends, Next, form_of
from aikit.engine.tasks.timing import agenda_of, stand_still
from aikit.engine.trace import StageEnded
from aikit.states import Fail, Succeed


def close(brain: Core, stage: Stage, ends: Ends) -> None:
    """Tell a stage that it has ended. It is told once, even if its `do` raises."""
    ends.closed = True
    report(brain, stage, ends)
    if stage.kind.has_steps:
        remember(brain, stage.node, ends)
    form_of(stage).finish(brain, stage, ends)


def report(brain: Core, stage: Stage, ends: Ends) -> None:
    if is_traced(brain):
        tell(brain, StageEnded(stage, ends.outcome, ends.origin or stage.node))


def remember(brain: Core, node: Node, ends: Ends) -> None:
    task_memory(brain).endings[node] = ending_of(node, ends)


def ending_of(node: Node, ends: Ends) -> Ending:
    return Ending(ends.outcome, (ends.origin or node).path)


def ask_outer(brain: Core, stage: Stage, ends: Ends) -> tuple[Stage, Next]:
    """Tell the stage around one that has ended. Return that stage, and what it does next."""
    outer = stage.outer
    assert outer is not None
    form = form_of(outer)
    following = form.after(brain, outer, stage, isinstance(ends.outcome, Succeed))
    if following is None:
        outcome = form.result(ends.outcome)
        origin = (ends.origin or stage.node) if outcome is ends.outcome else None
        following = Ends(outcome, (), origin)
    return outer, following


def end_without_token(brain: Core, stage: Stage) -> Ends:
    """Fail a member without entering it. Return how `stage` ends, through all that it wraps."""
    ends = Ends(NO_TOKEN, closed=True)
    report(brain, stage, ends)
    for each in reversed(stage.node.stages[stage.depth : -1]):
        ends.outcome = form_of(each).result(ends.outcome)
        form_of(each).finish(brain, each, ends)
    return ends


def outcome_without_token(stage: Stage) -> Succeed | Fail:
    """Return the outcome that `end_without_token` gives, without running any `otherwise`."""
    outcome: Succeed | Fail = NO_TOKEN
    for each in reversed(stage.node.stages[stage.depth : -1]):
        outcome = form_of(each).result(outcome)
    return outcome


def end_shown_by(brain: Core, part: Configuration) -> Ends | None:
    """Return the end that a node was marked with, or its members show; None while it goes on."""
    node = part.node
    if part.ended is not None:
        ending = task_memory(brain).endings[node]
        origin = brain._config.runtime.chart.nodes.get(ending.origin, node)
        return Ends(ending.outcome, (), origin, closed=True)
    if part.members_outcome is None:
        return None
    if part.members_outcome:
        return Ends(SUCCEED)
    if node.parallel:
        failed = end_shown_by(brain, next(e for e in part.members if e.outcome is False))
        return failed and Ends(failed.outcome, (), failed.origin)
    return Ends(Fail(f"it ended in {part.members[-1].node.name}"), (), node)


def follow_up_machines(brain: Core, node: Node) -> None:
    """After a change, follow up any end of `node`, and of each Parallel around it."""
    while (part := brain._config.awake(node)) is not None:
        if part.ended is None and part.members_outcome is not None:
            if node.parallel and not part.members_outcome:
                for region in (each for each in part.members if not each.done):
                    halt(brain, region, is_final=True)
            if node.stages[-1].outer is not None:
                agenda_of(brain).add(brain._now, node.stages[-1], "machine")
                ask_to_run_agenda(brain)
        if not part.done or node.parent is None or not node.parent.parallel:
            return
        node = node.parent


def halt(brain: Core, part: Configuration, *, is_final: bool) -> None:
    """Have an awake part stand still for the rest of the tick. It gets its time up to now.

    With `is_final`, nothing in it may end any more, as when another region has failed.
    """
    agenda, stage = brain._agenda, part.node.stages[0]
    if agenda is not None:
        left = agenda.horizon(stage) - brain._now
        # A failure in an update stops the later regions short of theirs. But a timer that runs out
        # at the very end of a tick must leave them their time, as it would a moment earlier.
        keeps_ties = not is_final or agenda.has_timers or not agenda.is_running
        job: Job = "last update" if is_final else "update"
        agenda.cut_short(stage, brain._now, job=job, keeps_ties=keeps_ties)
        stand_still(brain, part, max(left, 0.0))


def ask_to_run_agenda(brain: Core) -> None:
    """Make sure that the agenda is run, even if the call under way is not a tick."""
    if brain._agenda is None or not brain._agenda.is_running:
        enqueue(brain, Request(None, None, partial(_run_agenda, brain)))


def _run_agenda(brain: Core) -> None:
    brain._config.runtime.run_agenda(brain)
