"""Pairs of rules that send an agent there and back on every tick."""

from collections import defaultdict
from collections.abc import Iterator

from aikit.chart.build import Chart
from aikit.chart.nodes import Move, Node, Rule
from aikit.chart.plan import can_block
from aikit.conditions.thresholds import Reasoner, Span
from aikit.conditions.timed import NeedsBrain
from aikit.conditions.tree import walk
from aikit.debug.linting.moves import RIVALS, rule_of, when_of


def overlaps(chart: Chart, reasoner: Reasoner) -> Iterator[tuple[Move, Move, Span]]:
    """Yield each move with the move that leads back, and the interval in which both hold."""
    # The moves by source and target. An ANY rule has None as its source, and a pop as its target.
    joins: defaultdict[tuple[Node | None, Node | None], list[Move]] = defaultdict(list)
    moves = [move for rule in chart.rules.values() for move in rule.moves if _is_instant(move)]
    for move in moves:
        source = None if move.from_any else move.source
        joins[source, move.targets[0].node if move.targets else None].append(move)

    seen: set[frozenset[Rule]] = set()
    leaving: defaultdict[Node | None, list[Move]] = defaultdict(list)
    for move in moves:
        leaving[None if move.from_any else move.source].append(move)
    for there in (move for move in moves if move.targets):
        target = there.targets[0].node
        if there.from_any:
            backs = [m for m in leaving[target][:RIVALS] if not can_block(there, m)]
            backs = [m for m in backs if _stays_within(m, there.source)]
        else:
            backs = joins[target, there.source][:RIVALS] if target is not there.source else []
            backs += joins[target, None][:RIVALS] if there.op == "push" else []
        for back in backs:
            pair = frozenset((rule_of(there), rule_of(back)))
            if pair not in seen and (span := reasoner.overlap(when_of(there), when_of(back))):
                seen.add(pair)
                yield there, back, span


def _stays_within(move: Move, machine: Node | None) -> bool:
    """Whether the move leaves its source for another member of that machine."""
    if not move.targets:
        return True
    return move.scope is machine and move.targets[0].node is not move.source


def _is_instant(move: Move) -> bool:
    """Whether it is a polled rule that no timer holds back."""
    rule = rule_of(move)
    timed = rule.cooldown or any(isinstance(term, NeedsBrain) for term in walk(when_of(move)))
    return not (timed or rule.on or rule.requirement or move.enters_final)
