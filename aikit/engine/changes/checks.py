"""Whether a move may apply now. A refusal is never an error, and is not remembered."""

from typing import Any

from aikit.chart.nodes import Move
from aikit.chart.plan import can_block
from aikit.chart.routes import Obstacle
from aikit.engine.cached import Outcome, Transition
from aikit.engine.changes.leases import Claims, claim_all
from aikit.engine.core import Core, ask, instance_of, is_traced, refuse
from aikit.engine.timers import cooldown_left
from aikit.engine.trace import Shortage
from aikit.reflection.signatures import refuse_coroutine


def outcome_of(brain: Core, move: Move) -> Outcome:
    config = brain._config
    return config.outcomes.get(move) or config.runtime.plan(brain, move)


def is_ready(brain: Core, move: Move) -> bool:
    """Whether the rule's cooldown has passed, and `settle` has not fired it in this tick."""
    kept, rule = brain._memory, move.rule
    if kept is None or rule is None:
        return True
    if rule in kept.spent:
        refuse(brain, move, Obstacle.SPENT)
        return False
    if left := cooldown_left(brain, rule.cooldown):
        refuse(brain, move, Obstacle.COOLDOWN, left)
        return False
    return True


def is_there(brain: Core, move: Move) -> bool:
    """Whether a polled ANY rule's target is active already, so that the rule blocks others."""
    if outcome_of(brain, move)[1] is Obstacle.ALREADY_THERE:
        refuse(brain, move, Obstacle.ALREADY_THERE)
        return True
    return False


def is_blocked(brain: Core, blocker: Move, move: Move) -> bool:
    if can_block(blocker, move):
        refuse(brain, move, Obstacle.BLOCKED, blocker)
        return True
    return False


def admit(brain: Core, move: Move, transition: Transition) -> Claims | None:
    """Return the tokens that a change needs, or None if it lacks one or `can_exit` refuses."""
    if transition.vetoers and is_vetoed(brain, move, transition):
        return None
    return admit_tokens(brain, move, transition)


def is_vetoed(brain: Core, move: Move, transition: Transition) -> bool:
    for node in transition.vetoers:
        if not ask(brain, node, "hook can_exit", _is_willing, instance_of(brain, node), brain._ctx):
            refuse(brain, move, Obstacle.VETO, node)
            return True
    return False


def admit_tokens(brain: Core, move: Move, transition: Transition) -> Claims | None:
    if not transition.limited:
        return {}
    claims = claim_all(brain, transition.limited, transition.releasing, explains=is_traced(brain))
    if isinstance(claims, Shortage):
        refuse(brain, move, Obstacle.NO_TOKEN, claims)
        return None
    return claims


def _is_willing(state: Any, ctx: object) -> bool:
    return bool(refuse_coroutine(state.can_exit(ctx), "can_exit"))
