"""Ends that no rule handles, and rules that wait for an end that cannot come."""

from collections.abc import Iterator

from aikit.chart.nodes import Move, Node
from aikit.conditions.timed import After, Done, HeldFor
from aikit.conditions.tree import Expr, Junction, Not, always, walk
from aikit.debug.linting.flow import Flow
from aikit.debug.linting.moves import RIVALS, when_of
from aikit.debug.linting.prospects import ends_from_outside


def unhandled_ends(flow: Flow) -> Iterator[tuple[Node, list[bool]]]:
    """Yield each member that can end with no rule to leave it, and those outcomes."""
    for node in sorted(flow.reached, key=lambda node: node.index):
        outcomes = flow.prospects.of[node].evident
        if not (outcomes and node.parent and node.parent.has_stack):
            continue
        # Even a machine's only state is not meant to stop for good at the first refusal.
        is_refusable = node in flow.actors and len(node.stages) == 1 and not node.final
        if not (is_refusable or flow.should_be_left(node)):
            continue
        if any(map(ends_from_outside, node.lineage[:-1])) or _is_watched(node, flow):
            continue
        if _ends_by_rules_alone(node):
            # Such a machine may well rest in a final state, or go on from there. It counts only
            # if it can fail, and then only as long as nothing leads on from its failing states.
            failing = (each for each in node.children.values() if each.failing)
            is_stuck = node.parallel or any(not flow.moves[each] for each in failing)
            outcomes = outcomes - {True} if is_stuck else frozenset()
        own = [move for move in node.moves if move.op != "push"]
        moves = [*own, *(move for move in node.parent.any_moves[:RIVALS] if move.op != "push")]
        missed = [
            x for x in (True, False) if x in outcomes and not any(_takes(m, x) for m in moves)
        ]
        if missed:
            yield node, missed


def vain_waits(flow: Flow) -> Iterator[Move]:
    """Yield the rules that wait for their source, a task, to end in a way that it cannot."""
    for node in sorted(flow.reached, key=lambda node: node.index):
        outcomes = (None, *flow.prospects.of[node].possible)
        for move in node.moves if node.is_task else ():
            if not any(_can_be(when_of(move), True, each) for each in outcomes):
                yield move


def _ends_by_rules_alone(node: Node) -> bool:
    if node.is_task or not node.children:
        return False
    return node.has_stack or all(map(_ends_by_rules_alone, node.children.values()))


def _is_watched(node: Node, flow: Flow) -> bool:
    """Whether a global state or the game gives commands, or a timer ends a machine around it."""
    for above in node.lineage[:-1]:
        if any(move.rule is None for move in flow.moves[above][-RIVALS:]):
            return True
        if flow.is_brief(above, "go") or flow.is_brief(above, "pop"):
            return True
    return False


def _takes(move: Move, outcome: bool) -> bool:
    """Whether a rule seems meant to leave its source after that outcome."""
    assert move.rule
    when = when_of(move)
    if move.releases or any(isinstance(term, Done) for term in walk(when)):
        return _can_be(when, True, outcome)
    is_timed = when is always or any(isinstance(term, After | HeldFor) for term in walk(when))
    return is_timed and not move.rule.on


def _can_be(cond: Expr[object], wanted: bool, outcome: bool | None) -> bool:
    """Whether `cond` can be `wanted` when its source has this `outcome` (None if not ended)."""
    if isinstance(cond, Done):
        return (outcome is not None and cond.outcome in (None, outcome)) is wanted
    if isinstance(cond, Not):
        return _can_be(cond.term, not wanted, outcome)
    if isinstance(cond, Junction):
        join = any if wanted is cond.decisive else all
        return join(_can_be(term, wanted, outcome) for term in cond.terms)
    return True
