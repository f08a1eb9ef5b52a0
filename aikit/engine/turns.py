"""A turn: the brain decides with its clock standing still, acts once, and then 1 of time passes.

It uses the lanes and the driver that a tick does, with no time to spend. The lane of a turn checks
the rules and the tasks, and stops at the first thing that it finds. The driver follows that up as
far as entering the next step, and then the lane is asked again. Once it finds nothing, the awake
state updates.

A turn always ends, because each way to go round is open only once in it: a rule fires once, a state
gives one command, a repeating timer comes due once, and a round that took no time begins no other.
"""

from collections.abc import Callable
from types import AsyncGeneratorType, CoroutineType, NoneType
from typing import Any, TypeAlias

from attrs import frozen

from aikit.chart.build import Chart
from aikit.chart.nodes import Node, Stage
from aikit.common.clock import earliest
from aikit.engine.cached import CachedConfiguration, Generated
from aikit.engine.calls import run_call
from aikit.engine.changes.commands import obey
from aikit.engine.clock import move_clock
from aikit.engine.core import (
    Core,
    Memory,
    ask,
    blame,
    instance_of,
    is_traced,
    memory,
    tell,
    time_of,
)
from aikit.engine.tasks.driver import abandon_agenda, run_agenda
from aikit.engine.tasks.forms import SUCCEED, Ends, form_of
from aikit.engine.tasks.handovers import handover_after, replay
from aikit.engine.tasks.timing import agenda_of, has_end_to_follow_up, stand_still, time_spent
from aikit.engine.trace import Acted, TurnBegan, TurnEnded
from aikit.errors import DefinitionError, WrongTypeError
from aikit.reflection.fields import per_class
from aikit.reflection.signatures import refuse_coroutine
from aikit.states import Act, Fail, Go, Pop, Push, Succeed, label

Perform: TypeAlias = Callable[[Any, Any], object]
_ACTED = Ends(SUCCEED)


@frozen(eq=False)
class TurnPlan:
    """What a turn does in one configuration."""

    # The generated lane. It returns what its rules changed, a machine whose global state is due, or
    # a stalled goal.
    lane: Generated | None
    actor: Node | None  # the awake state, if it has anything to do
    action: Callable[[Any], object] | None  # if that is an `act`, its function
    timed: tuple[Stage, ...]  # the stages that a timer can end


def take_turn(brain: Core, perform: Perform) -> Any:
    """Take a turn, and return the action performed, or None. The brain must be marked busy."""
    kept, began = brain._memory or memory(brain), brain._now
    if kept.sampled:
        kept.sampled.clear()
    kept.turn = {}
    try:
        if brain._audience is not None:
            _announce(brain)
        try:
            action, ended, stalled = _decide(brain, kept, perform)
        except BaseException:
            abandon_agenda(brain)
            raise
        finally:
            move_clock(brain, began + 1.0)
        if stalled is not None:
            stand_still(brain, brain._config.at(stalled.node), 1.0)
        spent_in = brain._config
        _end_steps(brain, kept, ended, stalled)
        if brain._audience is not None and is_traced(brain):
            tell(brain, TurnEnded(spent_in))
    finally:
        kept.turn, kept.turn_ended = None, brain._now
        if kept.spent:
            kept.spent.clear()
    return action


def has_acts(chart: Chart) -> bool:
    """Whether the chart has an `act`. That a state returns `Act` shows only when it runs."""
    return any(form_of(stage).action() for stage in chart.stages.values())


def takes_turns(brain: Core, can_act: Callable[[Chart], bool]) -> bool:
    """Whether the brain's time last passed in a turn; or if none is known, whether it can act."""
    ended, runtime = brain._memory and brain._memory.turn_ended, brain._config.runtime
    if ended is None:
        return can_act(runtime.chart) and not runtime.turn_problem()
    return ended == time_of(brain)


def dry_turn(twin: Core) -> None:
    """Have a dry twin's rules settle, up to where it would act. The twin is of no use after."""
    memory(twin).turn = {}
    _announce(twin)
    if twin._config.running:
        run_call(twin, _decide, twin, memory(twin), None)


def _announce(brain: Core) -> None:
    if brain._audience is not None and brain._audience.detailed:
        brain._audience.ticked(brain)
        tell(brain, TurnBegan())


def _decide(brain: Core, kept: Memory, perform: Perform) -> tuple[Any, Stage | None, Stage | None]:
    """Run up to the action. Return it, the `act` stage that made it, and any stalled goal."""
    while True:
        plan = brain._config.turn or plan_turn(brain._config)
        found = None if plan.lane is None else plan.lane(brain, 0.0)
        if type(found) is Node:
            kept.spent.add(found)
            _obey(brain, kept, found, _update(brain, found))
            _work_off(brain, kept)
            continue
        has_moved = (brain._agenda is not None or kept.tasks) and _work_off(brain, kept)
        if has_moved or (found is not None and type(found) is not Stage):
            continue
        node = plan.actor
        if found is not None or node is None or (kept.spent and node in kept.spent):
            return None, None, found

        if plan.action is None:
            result = _update(brain, node)
            if result is None:
                return None, None, None
            is_action, action = isinstance(result, Act), getattr(result, "action", None)
        else:
            result = action = _action_of(brain, node, plan.action)
            is_action = not isinstance(result, Fail)
        if is_action:
            result = _try_action(brain, node, action, perform)
            if result is None:
                return action, node.stages[-1] if plan.action else None, None
        _obey(brain, kept, node, result)
        _work_off(brain, kept)


def _update(brain: Core, node: Node) -> Any:
    result = ask(brain, node, "hook update", instance_of(brain, node).update, brain._ctx, 1.0)
    if node.children and isinstance(result, Act):
        raise DefinitionError(
            f"{node.full_path}: its global state returned {result}, but a global state's update is "
            "free. Return Go() or Push() to a state that acts."
        )
    return result


def _action_of(brain: Core, node: Node, function: Callable[[Any], object]) -> Any:
    """Call an `act`'s function, and return its action, or the `Fail` with which it gives up."""
    try:
        action = function(brain._ctx)
        if _is_plain_action(type(action)):
            return action
        if action is None or action is Fail or isinstance(action, Go | Push | Pop | Succeed):
            raise WrongTypeError(
                f"{node.full_path}: its function returned {label(action)}. Return the action, or "
                "Fail() if there is none."
            )
        return action.action if isinstance(action, Act) else refuse_coroutine(action, "an act")
    except BaseException as error:
        blame(error, brain, node, "its function")
        raise


@per_class
def _is_plain_action(cls: type) -> bool:
    """Whether what the function of an `act` has returned, of this class, needs no closer look."""
    special = NoneType, type, Act, Go, Push, Pop, Succeed, CoroutineType, AsyncGeneratorType
    return not issubclass(cls, special)


def _try_action(brain: Core, node: Node, action: object, perform: Perform) -> Fail | None:
    """Hand an action to the game, and return the game's refusal, if it gives one."""
    try:
        result = perform(brain, action)
        if result is not None:
            if result is Fail or result is False:
                raise WrongTypeError(f"perform returned {label(result)}. To refuse, return Fail().")
            refuse_coroutine(result, "perform")
    except BaseException as error:
        blame(error, brain, node, f"performing {label(action)}")
        raise
    refusal = result if result is not None and isinstance(result, Fail) else None
    if brain._audience is not None and is_traced(brain):
        tell(brain, Acted(node, action, refusal))
    return refusal


def _obey(brain: Core, kept: Memory, node: Node, result: object) -> None:
    """Apply the command or outcome that an update returned, which costs no turn."""
    if result is None:
        return
    if not isinstance(result, Succeed | Fail):
        kept.spent.add(node)
    if isinstance(ends := obey(brain, node, result), Ends):
        agenda_of(brain).add(brain._now, node.stages[-1], "end", ends)


def _work_off(brain: Core, kept: Memory, *, ends_turn: bool = False) -> bool:
    """Have the driver follow up what is on the agenda, and return whether anything changed."""
    if brain._agenda is None and not (kept.tasks and kept.tasks.offer_due):
        return False
    agenda = agenda_of(brain)
    agenda.is_turn, agenda.ends_turn, agenda.visits = True, ends_turn, kept.turn
    run_agenda(brain, ticks=False)
    return agenda.has_changed


def _end_steps(brain: Core, kept: Memory, acted: Stage | None, stalled: Stage | None) -> None:
    """Now that the clock has advanced, end what the action or the time has ended."""
    config, now = brain._config, brain._now
    timed = (config.turn or plan_turn(config)).timed
    if acted is not None:
        # Most turns end so, and then the cache knows what follows.
        if not timed and (handover := handover_after(brain, acted, _ACTED)):
            return replay(brain, handover, now, now, starts=False)
        agenda_of(brain).add(now, acted, "end", Ends(SUCCEED))
    elif stalled is None and has_end_to_follow_up(last := config.lane()[-1]):
        agenda_of(brain).add(now, last.ended.stage if last.ended else last.node.stages[-1], "begin")
    for stage in timed:
        if time_spent(brain, stage) >= earliest(form_of(stage).length(brain, stage)):
            agenda_of(brain).add(now, stage, "timer")
    _work_off(brain, kept, ends_turn=True)
    return None


def plan_turn(config: CachedConfiguration) -> TurnPlan:
    """Make a configuration's `TurnPlan`. Raise if the machine could do two things at once."""
    if problem := config.runtime.turn_problem():
        raise DefinitionError(problem)
    lane = config.lane()
    last = lane[-1]
    action = form_of(last.node.stages[-1]).action()
    has_work = action is not None or "update" in last.node.blueprint.hooks
    has_work = has_work and not config.runtime.muted
    stages = (stage for part in lane for stage in part.open_stages)
    config.turn = plan = TurnPlan(
        config.runtime.turn_lane(config),
        last.node if has_work and not (last.ended or last.node.children) else None,
        action,
        tuple(each for each in stages if each.timers and form_of(each).ends_at_timer()),
    )
    return plan
