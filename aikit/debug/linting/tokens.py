"""States that keep a token from other agents while they are suspended."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from aikit.chart.matching import event_key
from aikit.chart.nodes import Move, Node
from aikit.conditions.thresholds import Reasoner
from aikit.debug.linting.flow import Flow, ends_of
from aikit.debug.linting.moves import RIVALS, when_of


def suspended_holders(flow: Flow, reasoner: Reasoner) -> Iterator[tuple[Node, Move]]:
    """Yield each node with a `limit` that a push can suspend indefinitely, with that push."""
    holders = sorted(filter(_keeps_a_token, flow.reached), key=lambda node: node.index)
    # A push suspends the nodes above its source, and some of those below certain nodes. Each entry
    # of `below` has the one member of that node whose states the push does not suspend.
    above: defaultdict[Node, list[Move]] = defaultdict(list)
    below: defaultdict[Node, list[tuple[Move, Node | None]]] = defaultdict(list)
    for push in flow.live if holders else ():
        if not _is_open_ended(push, flow):
            continue
        source, pushed = push.source, ends_of(push)[1]
        assert source
        below[source].append((push, pushed if source is push.scope else None))
        for node in source.lineage[len(push.scope.lineage) :]:
            above[node].append(push)
            if node.parallel and node is not source:
                below[node].append((push, node.child_towards(source)))

    for holder in holders:
        pushes = above[holder][:RIVALS]
        for node in holder.lineage[:-1]:
            member = node.child_towards(holder)
            pushes += (
                push
                for push, spared in below[node][:RIVALS]
                if spared is not member and not (member.final and push.from_any)
            )
        found = (push for push in pushes if not _is_forestalled(push, holder, flow, reasoner))
        if first := next(found, None):
            yield holder, first


def _keeps_a_token(node: Node) -> bool:
    """Whether a node holds a token while suspended. A claim is meant to, and does not count.

    A task that restarts exits its step at a suspension, which gives that step's token back.
    """
    has_token = any(not limit.is_claim for limit in node.limits)
    return has_token and not any(above.kind.restarts() for above in node.lineage[:-1])


def _is_open_ended(move: Move, flow: Flow) -> bool:
    """Whether the move is a push that is known to apply, and that no timer ends.

    A requirement does not count, because what it pushes works towards the suspended state's goal.
    """
    if move.op != "push" or not move.targets or move.is_requirement:
        return False
    start, pushed = ends_of(move)
    assert pushed
    applies = move.scope.has_stack and pushed not in (start, move.scope)
    return applies and not flow.is_brief(pushed, "pop")


def _is_forestalled(push: Move, holder: Node, flow: Flow, reasoner: Reasoner) -> bool:
    """Whether a rule takes the agent out of `holder` whenever the push would suspend it."""
    if push.rule is None:
        return False
    assert push.source
    events = set(map(event_key, push.rule.on))
    level = len(push.source.lineage) + push.from_any
    for move in islice((m for node in reversed(holder.lineage) for m in flow.moves[node]), RIVALS):
        if move.rule is None or move.source is None or move.op == "push":
            continue
        its_level = len(move.source.lineage) + move.from_any
        # An event goes to the inner rules first, and a tick to the outer ones.
        is_first = (
            move.rank < push.rank if its_level == level else (its_level > level) == bool(events)
        )
        takes = events <= set(map(event_key, move.rule.on)) and bool(events) == bool(move.rule.on)
        leaves = not any(holder.contains(target.node) for target in move.targets)
        if is_first and takes and leaves and reasoner.implies(when_of(push), when_of(move)):
            return True
    return False
