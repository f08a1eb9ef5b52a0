"""What becomes of a requirement's `via` that has ended while the requirement still fails."""

from aikit.chart.nodes import Move, Node, Rule, Target
from aikit.chart.plan import ranked
from aikit.conditions.timed import Done
from aikit.conditions.tree import walk
from aikit.engine.cached import Changed
from aikit.engine.changes.perform import attempt
from aikit.engine.core import Core, memory
from aikit.engine.tasks.endings import end_shown_by
from aikit.engine.tasks.forms import Ends
from aikit.engine.tasks.onward import end_in_place


def follow_up_via(brain: Core, via: Node) -> Changed:
    """Run an ended `via` again. If it failed, and a rule handles that, fail its goal instead."""
    part = brain._config.at(via)
    requirement, spent = part.pushed_by, memory(brain).spent
    if not part.done or requirement is None or requirement in spent:
        return None
    if part.runtime.chart.settle or memory(brain).turn is not None:
        spent.add(requirement)
    goal = None if part.outcome else _goal_that_may_fail(brain, via, requirement)
    if goal is None:
        return attempt(brain, _move(brain, via, pops=False))
    failure = end_shown_by(brain, part)
    assert failure is not None
    changed = attempt(brain, _move(brain, via, pops=True))
    resumed = brain._config.awake(goal)
    if changed and resumed is not None and not resumed.done:
        end_in_place(brain, goal.stages[0], Ends(failure.outcome, (), failure.origin or via))
    return changed


def _goal_that_may_fail(brain: Core, via: Node, requirement: Rule) -> Node | None:
    assert via.parent
    below = brain._config.at(via.parent).members[-2]
    sources = {move.source for move in requirement.moves}
    for part, is_on_top in below.walk():
        if is_on_top and part.node in sources and any(map(_heeds_failure, ranked(part.node))):
            return part.node
    return None


def _heeds_failure(move: Move) -> bool:
    when = move.rule.when if move.rule and not move.rule.requirement else None
    return when is not None and any(isinstance(t, Done) and not t.outcome for t in walk(when))


def _move(brain: Core, via: Node, *, pops: bool) -> Move:
    moves, key = brain._config.runtime.commands, (via, "via", pops)
    if key not in moves:
        if pops:
            moves[key] = Move("pop", via, force=True, cause=f"{via.name} failed")
        else:
            cause = "the requirement still fails"
            moves[key] = Move("go", via, (Target(via),), force=True, cause=cause)
    return moves[key]
