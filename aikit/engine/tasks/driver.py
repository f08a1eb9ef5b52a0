"""The driver: it works off a brain's agenda, and carries each end to whatever comes next.

A tick has two parts. First the generated lanes *check* the awake states from the root down. They
fire rules themselves, but they never end a step: whatever they find, such as an `until` that holds
or a timer that runs out, they put on the agenda at the moment at which it happens.

Then `run_agenda` takes the items in order of time, with the clock at each one's moment. An item
makes one stage say what it does `Next`, and `carry_on` does that:

    a stage ends  ->  the task around it is asked  ->  it ends too, or enters a step or a round
    a step is entered  ->  its free work is done, or its lane is checked for the time that is left

So a step ends in this one way, whatever ended it: a timer, a condition, an update, an event or a
script. After an event the agenda is the same, only there is no time to spend. `handovers.py` caches
what this way comes to, where it cannot vary.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node, Site, Stage, TaskMove
from aikit.engine.agenda import Agenda, Job
from aikit.engine.cached import CachedConfiguration, Changed
from aikit.engine.changes.checks import admit, outcome_of
from aikit.engine.changes.commands import obey
from aikit.engine.changes.leases import Claims
from aikit.engine.changes.perform import perform, prepare
from aikit.engine.clock import move_clock
from aikit.engine.core import Core, ask, instance_of, task_memory
from aikit.engine.events.dispatch import offer_next
from aikit.engine.events.keeping import keep
from aikit.engine.events.listeners import Reception
from aikit.engine.tasks.endings import (
    ask_outer,
    close,
    end_shown_by,
    end_without_token,
    halt,
    outcome_without_token,
    remember,
)
from aikit.engine.tasks.forms import (
    CONTINUE,
    NEW_ROUND,
    Ends,
    Enter,
    Next,
    cause_of,
    form_of,
)
from aikit.engine.tasks.guards import failure_by, first_that_holds
from aikit.engine.tasks.handovers import handover_after, replay
from aikit.engine.tasks.moves import mark_move, round_move, start_of, step_move, would_be_refused
from aikit.engine.tasks.timing import (
    MAX_ROUNDS,
    agenda_of,
    at_end,
    has_time_for_round,
    is_waiting_to_go_on,
    restart_clock,
    took_time,
)
from aikit.states import Succeed

# A stage, with what it does next.
Intent: TypeAlias = tuple[Stage, Next]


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


def carry_on(brain: Core, agenda: Agenda, stage: Stage, following: Next) -> None:
    """Do what a stage has asked for in `following`, and all that follows at this same moment."""
    last: _LastEnd | None = None
    try:
        while following is not None:
            if isinstance(following, Ends):
                if agenda and _must_wait(brain, agenda, stage, stage, following, last):
                    return None
                last = _LastEnd(stage, following)
                if not following.closed:
                    close(brain, stage, following)
                if stage.outer is None:
                    last.mark(brain)
                    return None
                is_alone = agenda.ticks and not (agenda or agenda.by_event)
                if is_alone and (handover := handover_after(brain, stage, following)):
                    last = agenda.deadlines = None
                    return replay(brain, handover, brain._now, agenda.end)
                stage, following = ask_outer(brain, stage, following)
                if agenda.by_event and stage.kind.wraps and following is not NEW_ROUND:
                    agenda.count_round(stage)  # Its last round was the first to end.
            elif stage.guards and (stopped := _ask_guards(brain, stage, last)):
                stage, following = stopped
            elif following is CONTINUE:
                if task_memory(brain).offer_due:
                    agenda.add(brain._now, stage, "next", CONTINUE)
                    return None
                stage, following = _start(brain, agenda, stage, is_new=False)
            elif isinstance(following, Enter):
                stage, following = _enter(brain, agenda, stage, following, last)
            else:
                assert last is not None
                stage, following = _begin_round(brain, agenda, stage, last)
            if last is not None and last.is_followed_up:
                last = None
    except Exception:
        # The end is kept, so that the next tick takes it up from here and repeats nothing.
        if last is not None and not last.is_followed_up:
            with suppress(Exception):
                last.mark(brain)
        raise


def end_in_place(brain: Core, stage: Stage, ends: Ends) -> None:
    """End a stage, and leave it so for a rule or a later tick to find."""
    try:
        if not ends.closed:
            close(brain, stage, ends)
    finally:
        _LastEnd(stage, ends).mark(brain)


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


def apply(
    brain: Core, move: TaskMove, claims: Claims | None = None, last: "_LastEnd | None" = None
) -> bool:
    """Make a task's move, unless it lacks a token. `last` is the end that it follows from."""
    transition, after = outcome_of(brain, move)
    assert transition is not None and isinstance(after, CachedConfiguration)
    if transition.checked and claims is None and (claims := admit(brain, move, transition)) is None:
        return False
    fresh = prepare(brain, move, transition, claims) if claims or transition.fresh else None
    if last is not None:
        last.is_followed_up = True
    if (form := form_of(move.at)).decides:
        form.went_on(brain, move.at, move.targets[0].node if move.targets else None)
    perform(brain, move, transition, after, fresh=fresh)
    return True


class _LastEnd:
    """The latest end that is being passed outwards, until a change has been made for it."""

    __slots__ = ("ends", "is_followed_up", "stage")

    def __init__(self, stage: Stage, ends: Ends) -> None:
        self.stage, self.ends, self.is_followed_up = stage, ends, False

    def move(self, brain: Core, *, vacates: bool) -> TaskMove:
        succeeded = isinstance(self.ends.outcome, Succeed)
        cause = cause_of(self.stage.node, succeeded)
        return mark_move(brain, self.stage, succeeded, cause, vacates=vacates)

    def mark(self, brain: Core, *, vacates: bool = False) -> None:
        """Leave the stage ended in the configuration. With `vacates`, its member exits too."""
        stage, node = self.stage, self.stage.node
        # No rule need ever leave the root or a region, so its member must not wait for one to exit.
        is_alone = node.parent is None or node.parent.parallel
        vacates = vacates or (stage.outer is None and stage.kind.wraps and is_alone)
        remember(brain, node, self.ends)
        move = self.move(brain, vacates=vacates)
        transition, after = outcome_of(brain, move)
        assert transition is not None and isinstance(after, CachedConfiguration)
        if after is not brain._config:
            perform(brain, move, transition, after)


def _must_wait(
    brain: Core, agenda: Agenda, left: Stage, stage: Stage, following: Next, last: _LastEnd | None
) -> bool:
    """Whether updates inside `left` must first get their time up to now, before it is exited.

    If there are any, what `stage` does next goes back on the agenda behind them.
    """
    if not agenda.cut_short(left, brain._now, job="last update", keeps_ties=True):
        return False
    if last is not None:
        last.mark(brain)  # An update may suspend the task, which must not end that step again.
    agenda.add(brain._now, stage, "end" if isinstance(following, Ends) else "next", following)
    return True


def _ask_guards(brain: Core, stage: Stage, last: _LastEnd | None) -> Intent | None:
    """Ask the guards around a stage before it goes on. Return None if they all allow it."""
    if last is not None:
        transition = outcome_of(brain, last.move(brain, vacates=True))[0]
        if transition is not None and transition.has_exit_code:
            last.mark(brain, vacates=True)  # The exit may change what they read.
    guard = first_that_holds(brain, stage.guards)
    if guard is None:
        return None
    if last is not None and guard.move is not None:
        last.mark(brain, vacates=True)
    return _stopped_by(brain, guard)


def _stopped_by(brain: Core, guard: Site) -> Intent:
    """Apply a guard: a `fail_if` fails its step, and a requirement halts its goal for a tick."""
    stage = guard.source.stages[max(guard.depth, 0)]
    if guard.move is None:
        return stage, Ends(failure_by(guard.cond))
    halt(brain, brain._config.at(guard.source), is_final=False)
    return stage, None


def _enter(brain: Core, agenda: Agenda, task: Stage, enter: Enter, last: _LastEnd | None) -> Intent:
    step = enter.step
    if agenda and last is None:
        for running in brain._config.at(task.node).members:
            if _must_wait(brain, agenda, running.node.stages[0], task, enter, None):
                return task, None
    move = step_move(brain, task, step, enter.cause)
    if agenda.ends_turn and step and last and _is_put_off(brain, move, step.stages[0], last):
        return task, None
    if apply(brain, move, enter.claims, last):
        if step is None:
            return task, CONTINUE
        return _start_after_offers(brain, agenda, step.stages[0])
    assert step is not None  # Only an entry can lack a token.
    return ask_outer(brain, step.stages[0], end_without_token(brain, step.stages[0]))


def _begin_round(brain: Core, agenda: Agenda, loop: Stage, last: _LastEnd) -> Intent:
    """Enter a new round. It is ticked at once only where that cannot hang."""
    now, horizon, inner = brain._now, agenda.horizon(loop), loop.inner
    if agenda.is_turn:
        if not took_time(brain._slots[loop.slot], now, 0.0):
            last.mark(brain)  # The turn passes, and then this round will have taken time.
            return loop, None
        move = round_move(brain, loop, last.ends.outcome)
        if agenda.ends_turn and _is_put_off(brain, move, inner, last):
            return loop, None
        at_once = False
    elif agenda.by_event:
        at_once = agenda.count_round(loop) == 1
    else:
        has_time = has_time_for_round(brain, loop, now, horizon)
        at_once = has_time and agenda.count_round(loop) < MAX_ROUNDS
    if not at_once:
        move_clock(brain, horizon)  # That time is lost, so no timer of the new round may count it.
    if not apply(brain, round_move(brain, loop, last.ends.outcome), None, last):
        # The member fails at once, and that counts as a round. The next tick takes it up.
        last.ends = Ends(outcome_without_token(inner), closed=True)
        restart_clock(brain, loop)
        form_of(loop).went_on(brain, loop, None)
        end_without_token(brain, inner)
        last.mark(brain)
    elif at_once:
        if agenda.by_event or not agenda or agenda[0][0] > now:
            return _start_after_offers(brain, agenda, inner)
        agenda.add(now, inner, "resume")
    return loop, None


def _is_put_off(brain: Core, move: TaskMove, first: Stage, last: _LastEnd) -> bool:
    """At the end of a turn, leave an entry to the next turn if it would be refused now.

    The other agents move in between, so a guard or a pool may then give another answer.
    """
    transition = outcome_of(brain, move)[0]
    if transition is None or not (transition.is_gated or transition.limited):
        return False
    last.mark(brain, vacates=True)
    return would_be_refused(brain, move, first)


def _start_after_offers(brain: Core, agenda: Agenda, stage: Stage) -> Intent:
    if not task_memory(brain).offer_due:
        return _start(brain, agenda, stage)
    agenda.add(brain._now, stage, "start", agenda.by_event)
    return stage, None


def _start(brain: Core, agenda: Agenda, stage: Stage, *, is_new: bool = True) -> Intent:
    """Start a stage that has just been entered, with whatever time the tick has left for it."""
    if agenda.is_turn:
        return stage, None
    if not agenda.ticks:
        return _start_without_time(brain, agenda, brain._config.at(stage.node))
    segment, leaf = start_of(brain._config, stage, is_new=is_new)
    if segment is None:
        return _go_on(brain, leaf)
    agenda.start, horizon = brain._now, agenda.horizon(stage)
    move_clock(brain, horizon)
    segment(brain, horizon - agenda.start)
    return stage, None


def _start_without_time(brain: Core, agenda: Agenda, top: Configuration) -> Intent:
    """Start a stage after an event: nothing is polled, and only work that takes no time is done."""
    for part in top.lane():
        if part.node.is_task and is_waiting_to_go_on(brain, part):
            guards = part.node.stages[-1].guards
            unasked = [each for each in guards if each.move and top.node.contains(each.source)]
            guard = first_that_holds(brain, unasked)
            return _go_on(brain, part) if guard is None else _stopped_by(brain, guard)
    for region in part.live_members:
        agenda.add(brain._now, region.node.stages[0], "start", True)
    return top.node.stages[0], None


def _go_on(brain: Core, part: Configuration) -> Intent:
    """Follow up the end that a node shows, or else have it begin."""
    own = part.node.stages[-1]
    if (ends := end_shown_by(brain, part)) is not None:
        return part.ended.stage if part.ended else own, ends
    return own, form_of(own).begin(brain, own)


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
    return _stopped_by(brain, guard)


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
    return _start(brain, agenda, stage)


def _resume(brain: Core, agenda: Agenda, stage: Stage, argument: None) -> Intent:
    """Resume a task, at most once for each moment, or two could hand over for ever."""
    now = brain._now
    if now >= agenda.horizon(stage) or agenda.visit(stage, now) == now:
        return stage, None
    around = [each for each in stage.guards if each is not stage.guard]
    if (guard := first_that_holds(brain, around)) is not None:
        return _stopped_by(brain, guard)
    return _start_late(brain, agenda, stage, False)


def _end_by_members(brain: Core, agenda: Agenda, stage: Stage, argument: None) -> Intent:
    return stage, end_shown_by(brain, brain._config.at(stage.node))


_JOBS: dict[Job, Callable[[Core, Agenda, Stage, Any], Intent]] = {
    "end": lambda brain, agenda, stage, ends: (stage, ends),
    "next": lambda brain, agenda, stage, following: (stage, following),
    "then": lambda brain, agenda, stage, then: (stage, then()),
    "timer": lambda brain, agenda, stage, _: (stage, form_of(stage).time_up(brain, stage)),
    "begin": lambda brain, agenda, stage, _: _go_on(brain, brain._config.at(stage.node)),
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
