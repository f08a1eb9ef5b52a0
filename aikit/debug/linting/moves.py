"""Small questions about moves, which several checks share."""

from typing import Any

from aikit.chart.nodes import Move, Rule
from aikit.conditions.timed import After, Done
from aikit.conditions.tree import Expr, Or, always

# How many rules one rule is compared with, so that time stays linear in the size of the chart.
RIVALS = 30


def rule_of(move: Move) -> Rule:
    """Return the rule of a move that is known not to be a command."""
    assert move.rule
    return move.rule


def when_of(move: Move) -> Expr[Any]:
    """A move's condition. A command, or a rule without one, has `always`."""
    return always if move.rule is None or move.rule.when is None else move.rule.when


def is_timed(move: Move) -> bool:
    """Whether the move is a polled rule that time alone is sure to fire."""
    if move.rule is None or move.rule.on:
        return False
    when = when_of(move)
    options = when.terms if isinstance(when, Or) else (when,)
    return any(each is always or isinstance(each, After) for each in options)


def follows_the_end(move: Move) -> bool:
    """Whether the move is a polled rule that fires when its source ends."""
    when = when_of(move)
    options = when.terms if isinstance(when, Or) else (when,)
    return bool(move.rule and not move.rule.on) and any(isinstance(x, Done) for x in options)
