"""The moves that tasks make by themselves. Each is made once, as transitions are cached by it."""

from typing import Literal

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node, Stage, Target, TaskMove
from aikit.engine.cached import CachedConfiguration, Generated
from aikit.engine.changes.checks import is_vetoed, outcome_of
from aikit.engine.changes.leases import Claims, claim_all
from aikit.engine.core import Core
from aikit.engine.tasks.forms import cause_of
from aikit.engine.tasks.guards import holds_before_entry
from aikit.engine.trace import Shortage
from aikit.states import Fail, Succeed


def step_move(
    brain: Core, task: Stage, step: Node | None, cause: str, *, force: bool = True
) -> TaskMove:
    """Return the move from the task's step to `step`. Without `force`, `can_exit` is asked."""
    return _move(brain, "step", task, cause, step, force, False)


def round_move(brain: Core, loop: Stage, outcome: Succeed | Fail) -> TaskMove:
    """Return the move that exits the round which has ended in `outcome`, and enters the next."""
    cause = cause_of(loop.node, isinstance(outcome, Succeed))
    return _move(brain, "round", loop, cause, None, True, False)


def mark_move(brain: Core, stage: Stage, succeeded: bool, cause: str, *, vacates: bool) -> TaskMove:
    """Return the move that marks a stage as ended in the configuration."""
    return _move(brain, "success" if succeeded else "failure", stage, cause, None, True, vacates)


def start_of(
    config: CachedConfiguration, stage: Stage, *, is_new: bool
) -> tuple[Generated | None, Configuration]:
    """Return what starts a stage in a tick: its segment or None, and its lane's last part."""
    found = config.starts.get((stage, is_new))
    if found is None:
        part = config.at(stage.node)
        with_rules = is_new and stage.depth == 0 and stage.node.is_step and not part.is_vacant
        segment = config.runtime.segment(part, stage, with_rules=with_rules)
        found = config.starts[stage, is_new] = segment, part.lane()[-1]
    return found


def tokens_for_step(brain: Core, task: Stage, step: Node, cause: str) -> Claims | Shortage:
    """Return the tokens that entering this step would take, or the shortage. Nothing is taken."""
    transition = outcome_of(brain, step_move(brain, task, step, cause))[0]
    if transition is None or not transition.limited:
        return {}
    return claim_all(brain, transition.limited, transition.releasing)


def would_be_refused(brain: Core, move: TaskMove, first: Stage) -> bool:
    """Whether a `fail_if` or a pool would now stop a move that enters the stage `first`."""
    transition, after = outcome_of(brain, move)
    assert transition is not None and isinstance(after, CachedConfiguration)
    stages = (stage for part in after.at(first.node).lane() for stage in part.node.stages)
    guards = [each.guard for each in stages if each.guard and each.order <= first.order]
    if any(holds_before_entry(brain, guard) for guard in guards):
        return True
    return isinstance(claim_all(brain, transition.limited, transition.releasing), Shortage)


def may_leave_step(brain: Core, task: Stage, step: Node | None, cause: str) -> bool:
    """Whether `can_exit` lets the task leave its running step for this one."""
    move = step_move(brain, task, step, cause, force=False)
    transition = outcome_of(brain, move)[0]
    return transition is not None and not is_vetoed(brain, move, transition)


def _move(
    brain: Core,
    action: Literal["step", "round", "success", "failure"],
    at: Stage,
    cause: str,
    step: Node | None,
    force: bool,
    vacates: bool,
) -> TaskMove:
    moves, key = brain._config.runtime.task_moves, (action, at, cause, step, force, vacates)
    if key not in moves:
        targets = () if step is None else (Target(step),)
        moves[key] = TaskMove(
            "go", at.node, targets, force=force, cause=cause, action=action, at=at, vacates=vacates
        )
    return moves[key]
