"""The driver's inner loop: from one stage's end to all that follows at that same moment.

An end goes outwards until a task answers it with a step or a new round. The guards are asked, the
change is made, and what has been entered is started. Whatever lies later in the tick goes on the
agenda, which `driver.py` works off.
"""

from contextlib import suppress
from typing import TypeAlias

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Site, Stage, TaskMove
from aikit.engine.agenda import Agenda
from aikit.engine.cached import CachedConfiguration
from aikit.engine.changes.checks import admit, outcome_of
from aikit.engine.changes.leases import Claims
from aikit.engine.changes.perform import perform, prepare
from aikit.engine.clock import move_clock
from aikit.engine.core import Core, task_memory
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
    has_time_for_round,
    is_waiting_to_go_on,
    restart_clock,
    took_time,
)
from aikit.states import Succeed

# A stage, with what it does next.
Intent: TypeAlias = tuple[Stage, Next]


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
                stage, following = start_stage(brain, agenda, stage, is_new=False)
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
    return stopped_by(brain, guard)


def stopped_by(brain: Core, guard: Site) -> Intent:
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
        return start_stage(brain, agenda, stage)
    agenda.add(brain._now, stage, "start", agenda.by_event)
    return stage, None


def start_stage(brain: Core, agenda: Agenda, stage: Stage, *, is_new: bool = True) -> Intent:
    """Start a stage that has just been entered, with whatever time the tick has left for it."""
    if agenda.is_turn:
        return stage, None
    if not agenda.ticks:
        return _start_without_time(brain, agenda, brain._config.at(stage.node))
    segment, leaf = start_of(brain._config, stage, is_new=is_new)
    if segment is None:
        return go_on(brain, leaf)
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
            return go_on(brain, part) if guard is None else stopped_by(brain, guard)
    for region in part.live_members:
        agenda.add(brain._now, region.node.stages[0], "start", True)
    return top.node.stages[0], None


def go_on(brain: Core, part: Configuration) -> Intent:
    """Follow up the end that a node shows, or else have it begin."""
    own = part.node.stages[-1]
    if (ends := end_shown_by(brain, part)) is not None:
        return part.ended.stage if part.ended else own, ends
    return own, form_of(own).begin(brain, own)
