"""Carrying an end outwards through the tasks around it, and ticking whatever comes next.

A tick reaches a step through generated code, which returns at once unless something ends. Time is
spent once because `brain._now` is set back, for a while, to the moment in the tick at which each
step ends. So every timer that starts or is read meanwhile is right, with no code of its own.
"""

from contextlib import suppress
from typing import Any, Literal, TypeAlias

from aikit.chart.nodes import Node, Stage, Target, TaskMove
from aikit.common.clock import earliest
from aikit.engine.changes import construct, perform
from aikit.engine.checks import admit, outcome_of
from aikit.engine.core import (
    CachedConfiguration,
    Changed,
    Core,
    Ending,
    is_traced,
    task_memory,
    tell,
)
from aikit.engine.leases import Claims
from aikit.engine.tasks.base import SUCCEED, Ended, Result, task_of
from aikit.engine.trace import StageEnded
from aikit.states import Fail, Succeed

MAX_ROUNDS = 1000

# Where a generated segment begins: with the rules that have its node as their source, at its
# stage, or inside a task whose global state is updated afterwards. "checks" is only what may end
# the stage before its member is ticked, and leaves that end to the caller.
Start: TypeAlias = Literal["rules", "stage", "steps", "checks"]


def tick_from(brain: Core, stage: Stage, dt: float, start: Start = "stage") -> Result:
    """Tick an awake stage and all inside it. If it ends, that is left to the caller."""
    config = brain._config
    segment = config.segments.get((stage, start)) or config.runtime.segment(config, stage, start)
    result: Result = segment(brain, dt)
    return result


def carry_on(
    brain: Core,
    top: Stage,
    result: Ended | Stage | Changed,
    left: float = 0.0,
    *,
    ticks: bool = True,
) -> Result:
    """Follow up an end or a change, as far out as `top`. If `top` ends too, return its end.

    A stage is one to tick with the time `left`. Without `ticks`, as after an event, the steps that
    follow are only entered, and just those that take no time are run.
    """
    now, changed, rounds = brain._now, list[Node](), dict[Stage, int]()
    while result is not None:
        if isinstance(result, Stage):
            if not ticks:
                result = _run_instants(brain, result)
            else:
                result = tick_from(brain, result, left, "stage" if result.depth else "rules")
        elif isinstance(result, tuple):
            changed += result
            result = _machine_end(brain, top, result)
        else:
            ended, stage, left = result, result.stage, result.left
            changed += ended.changed
            ended.changed, ended.by_event = (), not ticks
            brain._now = now - left
            try:
                if not ended.closed:
                    _close(brain, ended)
                outer = stage.outer
                if outer is None:
                    result = mark(brain, ended)
                elif stage is top:
                    ended.changed = (*changed,)
                    return ended
                else:
                    again = False
                    if outer.kind.wraps:
                        count = rounds[outer] = rounds.get(outer, 0) + 1
                        again = count < MAX_ROUNDS if ticks else count == 1
                    result = task_of(outer).inner_ended(brain, outer, ended, again=again)
                    if changed and outer.kind.wraps and not isinstance(result, Ended):
                        # What changed in the last round says nothing about the new one.
                        changed = [each for each in changed if not outer.node.contains(each)]
                    if not ticks:
                        changed.append(outer.node)
            except Exception:
                # The end is kept, so that the next tick takes it up from here and repeats nothing.
                if not ended.applied:
                    with suppress(Exception):
                        mark(brain, ended)
                raise
            finally:
                brain._now = now
    return (*changed,)


def hurry(brain: Core, result: Result) -> Changed:
    """Follow up an end or a change that came between ticks."""
    changed = carry_on(brain, brain._config.node.stages[0], result, ticks=False)
    assert not isinstance(changed, Ended)
    return changed


def begin(brain: Core, top: Stage, stage: Stage, dt: float) -> Result:
    """Have a task that has no step begin, at the start of the time that it is given."""
    now = brain._now
    brain._now = now - dt
    try:
        first = task_of(stage).begin(brain, stage, dt)
    finally:
        brain._now = now
    return carry_on(brain, top, first, dt)


def take_up(brain: Core, stage: Stage, dt: float) -> Ended:
    """The end that a stage was marked with, when what should have followed could not."""
    ending = task_memory(brain).endings[stage.node]
    origin = brain._config.runtime.chart.nodes.get(ending.origin)
    return Ended(stage, ending.outcome, dt, origin, closed=True)


def clip(brain: Core, stage: Stage, dt: float) -> float:
    """A stage gets no time from before it woke, which a paced or settling brain would give it."""
    woke = task_memory(brain).woke.pop(stage, None)
    if woke is None or brain._now - woke >= earliest(dt):
        return dt
    return max(brain._now - woke, 0.0)


def move_of(brain: Core, action: str, at: Stage, cause: str, step: Node | None = None) -> TaskMove:
    """The cached move for something that a task does. Only a choice's switch asks `can_exit`."""
    moves, key = brain._config.runtime.task_moves, (action, at, cause, step)
    if key not in moves:
        targets = () if step is None else (Target(step),)
        kind: Any = "step" if action == "switch" else action
        moves[key] = TaskMove(
            "go", at.node, targets, force=action != "switch", cause=cause, action=kind, at=at
        )
    return moves[key]


def apply(
    brain: Core, move: TaskMove, ended: Ended | None = None, claims: Claims | None = None
) -> bool:
    """Make a task's move, unless it lacks a token or is vetoed. `ended` is what it follows from."""
    transition, after = brain._config.outcomes.get(move) or outcome_of(brain, move)
    assert transition is not None and isinstance(after, CachedConfiguration)
    if transition.checked and claims is None and (claims := admit(brain, move, transition)) is None:
        return False
    fresh = construct(brain, transition, None) if transition.fresh else None
    if ended is not None:
        ended.applied = True
    perform(brain, move, transition, after, claims, None, None, fresh)
    return True


def mark(brain: Core, ended: Ended) -> Changed:
    """Leave a stage ended, in the configuration, for a rule or a later tick to find."""
    stage = ended.stage
    _remember(brain, ended)
    action = "success" if ended.succeeded else "failure"
    apply(brain, move_of(brain, action, stage, cause_of(stage.node, ended.succeeded)), ended)
    return (stage.node,)


def cause_of(node: Node, succeeded: bool) -> str:
    return f"{node.name} {'succeeded' if succeeded else 'failed'}"


def machine_outcome(brain: Core, part: CachedConfiguration) -> tuple[Succeed | Fail, Node] | None:
    """How a node has ended by itself, with the node at which a failure began."""
    node = part.node
    if part.ended is not None:
        ending = task_memory(brain).endings[node]
        return ending.outcome, part.runtime.chart.nodes.get(ending.origin, node)
    succeeded = node.kind.outcome(part)
    if succeeded is None:
        return None
    if succeeded:
        return SUCCEED, node
    if node.parallel:
        return machine_outcome(brain, next(each for each in part.members if each.outcome is False))
    return Fail(f"it ended in {part.members[-1].node.name}"), node


def machine_end(brain: Core, node: Node, left: float) -> Ended | None:
    """The end of a machine in a task, if its members show one."""
    part = brain._config.awake(node)
    found = None if part is None or part.ended else machine_outcome(brain, part)
    return None if found is None else Ended(node.stages[-1], found[0], left, found[1])


def moment_of_end(brain: Core, scope: Node) -> float:
    """When in this tick a task ended; the present for one that has not, and for a machine."""
    part = brain._config.awake(scope)
    is_marked = part is not None and part.ended is not None
    return min(task_memory(brain).endings[scope].moment, brain._now) if is_marked else brain._now


def report(brain: Core, ended: Ended) -> None:
    if brain._audience is not None and is_traced(brain):
        tell(brain, StageEnded(ended.stage, ended.outcome, ended.origin or ended.stage.node))


def _close(brain: Core, ended: Ended) -> None:
    ended.closed, stage = True, ended.stage
    if brain._audience is not None:
        report(brain, ended)
    if stage.kind.wraps:
        task_of(stage).finish(brain, stage, ended)
    elif stage.kind.has_steps:
        _remember(brain, ended)


def _remember(brain: Core, ended: Ended) -> None:
    origin = ended.origin or ended.stage.node
    task_memory(brain).endings[ended.stage.node] = Ending(ended.outcome, origin.path, brain._now)


def _machine_end(brain: Core, top: Stage, scopes: tuple[Node, ...]) -> Ended | None:
    """The end of a step's machine that these changes have brought about, if there is one."""
    for at, node in enumerate(scopes):
        while top.node.contains(node):
            if node.stages[-1].outer and (ended := machine_end(brain, node, 0.0)):
                if any(later.is_above(node) for later in scopes[at + 1 :]):
                    break  # it has been entered anew since, and waits for its own tick
                if node.parallel and isinstance(ended.outcome, Succeed):
                    ended.left = brain._now - _last_region_end(brain, node, scopes)
                return ended
            if node.parent is None or not node.parent.parallel:
                break
            node = node.parent
    return None


def _last_region_end(brain: Core, parallel: Node, scopes: tuple[Node, ...]) -> float:
    """When the last of its regions ended. What changed further inside them does not count."""
    depth = len(parallel.lineage)
    regions = (
        scope
        for scope in scopes
        if parallel.is_above(scope)
        and all(each.parallel and not each.is_task for each in scope.lineage[depth:-1])
    )
    return max((moment_of_end(brain, each) for each in regions), default=brain._now)


def _run_instants(brain: Core, stage: Stage) -> Ended | Stage | Changed:
    leaf = brain._config.at(stage.node).lane()[-1]
    own = leaf.node.stages[-1]
    return None if leaf.ended or leaf.members else task_of(own).begin(brain, own, 0.0)
