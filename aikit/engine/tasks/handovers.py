"""A cache in front of the driver, for the commonest case: one step ends, and nothing else is due.

Between one piece of the user's code and the next, the driver mostly repeats itself. If no form on
the way needs the brain to answer, and no guard, gate or token has a say, then the same end in the
same configuration always leads to the same change. That is a *handover*. It is worked out once, by
asking what the driver asks, and after that it is replayed.

A lane that finds such an end while the agenda is empty gives a *cue*, and `replay` goes from
handover to handover with no agenda at all. As soon as it meets an end that has no handover, it puts
that end on the agenda, which is just where the lane would have put it.

So a replay skips some methods of a form, and calls others with no agenda. A class that overrides
one of those is left to the driver, unless it says itself that it is `replayable`.
"""

from typing import Any, Literal, TypeAlias

from attrs import define

from aikit.chart.nodes import Node, Stage, TaskMove
from aikit.engine.cached import BaseRuntime, CachedConfiguration, Generated, Transition
from aikit.engine.changes.checks import outcome_of
from aikit.engine.changes.perform import perform, prepare
from aikit.engine.clock import move_clock
from aikit.engine.core import Core, Ending, task_memory
from aikit.engine.tasks.endings import ask_outer, ending_of
from aikit.engine.tasks.forms import NEW_ROUND, SUCCEED, Ends, Enter, Form, Next, form_of
from aikit.engine.tasks.moves import round_move, start_of, step_move
from aikit.engine.tasks.timing import MAX_ROUNDS, agenda_of, deadline_in, has_time_for_round
from aikit.reflection.fields import per_class
from aikit.states import Succeed

CueKind: TypeAlias = Literal["success", "timer", "question"]
_AFFECTED_METHODS = ("after", "begin", "open", "poll", "time_up")
_SUCCEEDED = object()  # stands for the answer, where a stage has succeeded without being asked


@define(eq=False)
class Cue:
    """What a lane has found: the stage has succeeded, its timer may be up, or it can be asked."""

    stage: Stage
    kind: CueKind
    question: Generated | None = None


@define(eq=False)
class Handover:
    """All that follows from one end, up to the next piece of the user's code."""

    last: tuple[Stage, Ends]  # the outermost stage that ends
    endings: tuple[tuple[Node, Ending], ...]  # how each task on the way is remembered
    loop: Stage | None  # the loop, if the change is a new round
    move: TaskMove
    transition: Transition
    after: CachedConfiguration
    is_bare: bool  # whether the transition only sets clocks
    # What has been entered is either checked by a segment, or asked at once.
    segment: Generated | None
    cue: Cue | None


def cue_for(runtime: BaseRuntime, stage: Stage, kind: CueKind) -> Cue | None:
    """Return a cue for the fast path, or None if the driver must handle the end itself."""
    form = form_of(stage)
    if runtime.traced or runtime.muted or stage.outer is None or form.has_finish():
        return None
    if not _is_replayable(type(form)):
        return None
    if kind != "question":
        return Cue(stage, kind)
    return None if form.question(stage) is None else Cue(stage, kind, runtime.question(stage))


def has_kept_events(brain: Core) -> bool:
    """Whether the brain has kept events, which only the driver offers after each change."""
    tasks = brain._memory.tasks if brain._memory else None
    return tasks is not None and (tasks.offer_due or tasks.events.count > 0)


def handover_after(brain: Core, stage: Stage, ends: Ends) -> Handover | None:
    """Return the handover for a stage that the driver has just closed, if there is one."""
    if type(ends.outcome) is not Succeed or (ends.origin and ends.origin is not stage.node):
        return None
    config = brain._config
    if config.runtime.keeps_events and has_kept_events(brain):
        return None
    return config.handovers.get((stage, _SUCCEEDED)) or _look_up(brain, stage, _SUCCEEDED)


def replay(
    brain: Core, first: Cue | Handover, moment: float, end: float, starts: bool = True
) -> None:
    """Replay handovers from `moment` while the cache has them, and leave the clock at `end`.

    Without `starts`, the next step is only entered, as at the end of a turn.
    """
    # This is the inner loop of every behaviour tree, so it spells out what small calls would do.
    slots, looped = brain._slots, None
    step: Any = first  # A checker cannot follow `type(step) is`, which is the quickest test.
    following: Next
    try:
        while True:
            if type(step) is Cue:
                stage, answer = step.stage, _SUCCEEDED
                if step.question is not None:
                    if brain._now is not moment:
                        move_clock(brain, moment)
                    answer = step.question(brain, 0.0)
                elif step.kind == "success":
                    moment = end
                elif (due := deadline_in(brain, stage, moment, end)) is None:
                    return None
                else:
                    move_clock(brain, moment := due)
                    following = form_of(stage).time_up(brain, stage)
                    if type(following) is not Ends or following.outcome is not SUCCEED:
                        return _leave_to_driver(brain, moment, end, stage, following)
                handover = None
                # A function may return any object at all, so only these few answers are keys.
                if answer is _SUCCEEDED or answer is None or answer is True or answer is False:
                    handover = brain._config.handovers.get((stage, answer))
                    handover = handover or _look_up(brain, stage, answer)
                # Only the agenda can count more than one round.
                if handover is None or (looped and handover.loop):
                    return _leave_to_driver(brain, moment, end, stage, _end_by(stage, answer))
            else:
                handover = step

            goes_on = starts
            if (loop := handover.loop) is not None:
                goes_on = moment is not end and has_time_for_round(brain, loop, moment, end)
                if goes_on and brain._agenda is not None:
                    goes_on = brain._agenda.count_round(loop) < MAX_ROUNDS
                elif goes_on:
                    looped = loop
                if not goes_on and moment is not end:
                    move_clock(brain, moment := end)
            if handover.endings:
                endings = ((brain._memory and brain._memory.tasks) or task_memory(brain)).endings
                for node, ending in handover.endings:
                    endings[node] = ending
            after = handover.after
            if handover.is_bare and brain._audience is None and not after.runtime.subscribers:
                for slot in handover.transition.clocks:
                    slots[slot] = moment
                if handover.transition.is_news:
                    brain._previous = brain._config.leaf
                brain._config = after
            else:
                _perform(brain, handover, moment, end)
            if not goes_on:
                return None

            if handover.segment is None:
                step = handover.cue
                continue
            if moment is not end:
                move_clock(brain, end)
            # With no agenda, a lane takes its time to begin at `end - dt`.
            if brain._agenda is not None or end - (end - moment) != moment:
                agenda_of(brain).start = moment
            step = handover.segment(brain, end - moment)
            if type(step) is not Cue:
                return None
    finally:
        if brain._now is not end:
            move_clock(brain, end)
        if looped and brain._agenda is not None:
            brain._agenda.count_round(looped)


def _perform(brain: Core, handover: Handover, moment: float, end: float) -> None:
    transition = handover.transition
    try:
        fresh = prepare(brain, handover.move, transition) if transition.fresh else None
    except Exception:
        # Nothing has changed, so the end is kept for the next tick to follow up.
        stage, ends = handover.last
        _leave_to_driver(brain, moment, end, stage, Ends(ends.outcome, (), ends.origin, True))
        raise
    perform(brain, handover.move, transition, handover.after, None, None, None, fresh)


def _leave_to_driver(brain: Core, moment: float, end: float, stage: Stage, following: Next) -> None:
    move_clock(brain, end)
    agenda_of(brain).add(moment, stage, "end" if isinstance(following, Ends) else "next", following)


def _end_by(stage: Stage, answer: object) -> Ends:
    return Ends(SUCCEED if answer is _SUCCEEDED else form_of(stage).conclude(answer))


@per_class
def _is_replayable(cls: type) -> bool:
    """Whether a form's class is replayable. That is not inherited, as a subclass may do more."""
    bodies = (vars(base) for base in cls.__mro__ if base is not Form)
    return all(
        body.get("replayable") or body.keys().isdisjoint(_AFFECTED_METHODS) for body in bodies
    )


def _look_up(brain: Core, stage: Stage, answer: object) -> Handover | None:
    handovers, key = brain._config.handovers, (stage, answer)
    if key not in handovers:
        handovers[key] = _compute_handover(brain, stage, _end_by(stage, answer))
    found: Handover | None = handovers[key]
    return found


def _compute_handover(brain: Core, stage: Stage, ends: Ends) -> Handover | None:
    """Compute a handover by following an end outwards as the driver does, changing nothing."""
    runtime, endings = brain._config.runtime, []
    runtime.count_cached(1)
    while True:
        if runtime.traced or runtime.muted or stage.outer is None:
            return None
        if (outer := form_of(stage.outer)).decides or not _is_replayable(type(outer)):
            return None
        task, following = ask_outer(brain, stage, ends)
        if not isinstance(following, Ends):
            break
        if form_of(task).has_finish():
            return None
        stage, ends = task, following
        if stage.kind.has_steps:
            endings.append((stage.node, ending_of(stage.node, ends)))

    if task.guards:
        return None
    if isinstance(following, Enter) and following.step is not None:
        move, first = (
            step_move(brain, task, following.step, following.cause),
            following.step.stages[0],
        )
    elif following is NEW_ROUND:
        move, first = round_move(brain, task, ends.outcome), task.inner
    else:
        return None
    transition, after = outcome_of(brain, move)
    if transition is None or transition.checked or transition.is_gated or runtime.recalls(move):
        return None
    entered = (form_of(each) for node in transition.entered for each in node.stages)
    if any(form.has_entry_work() and not _is_replayable(type(form)) for form in entered):
        return None
    assert isinstance(after, CachedConfiguration)
    segment, leaf = start_of(after, first, is_new=True)
    cue = None if segment else cue_for(runtime, leaf.node.stages[-1], "question")
    if segment is None and cue is None:
        return None
    is_bare = not (transition.leave or transition.arrive or transition.fresh)
    loop = task if following is NEW_ROUND else None
    return Handover(
        (stage, ends), tuple(endings), loop, move, transition, after, is_bare, segment, cue
    )
