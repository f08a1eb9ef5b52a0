"""Whether a move may apply now. A refusal is never an error, and is not remembered."""

from collections import Counter
from typing import TypeAlias

from attrs import frozen

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Move, Node
from aikit.chart.routes import Obstacle
from aikit.common.clock import earliest
from aikit.engine.core import Core, blame, instance_of, memory, refuse
from aikit.engine.transitions import Transition
from aikit.errors import WrongTypeError
from aikit.tokens import Tokens

# A transition with the configuration that it leads to; or None, with what is in the way.
Outcome: TypeAlias = tuple[Transition, Configuration] | tuple[None, Obstacle]
Claims: TypeAlias = dict[Node, list[Tokens]]


@frozen
class Shortage:
    node: Node
    capacity: int
    holders: tuple[tuple[str, str], ...]


def outcome_of(brain: Core, move: Move) -> Outcome:
    config = brain._config
    outcome: Outcome = config.outcomes.get(move) or config.runtime.plan(brain, move)
    return outcome


def is_ready(brain: Core, move: Move) -> bool:
    """Whether the rule's cooldown has passed, and `settle` has not fired it in this tick."""
    kept, rule = brain._memory, move.rule
    if kept is None or rule is None:
        return True
    if rule in kept.spent:
        refuse(brain, move, Obstacle.SPENT)
        return False
    if rule in kept.fired and brain._now - kept.fired[rule] < earliest(rule.cooldown):
        refuse(brain, move, Obstacle.COOLDOWN, rule.cooldown - (brain._now - kept.fired[rule]))
        return False
    return True


def is_there(brain: Core, move: Move) -> bool:
    """Whether a polled ANY rule has nothing to do, and so blocks others."""
    if outcome_of(brain, move)[1] is Obstacle.ALREADY_THERE:
        refuse(brain, move, Obstacle.ALREADY_THERE)
        return True
    return False


def can_block(blocker: Move, move: Move) -> bool:
    """Whether `blocker`, an ANY rule ranked before `move`, stops it by holding."""
    return not move.enters_final and (move.from_any or blocker.rank[0] < move.rank[0])


def is_blocked(brain: Core, blocker: Move, move: Move) -> bool:
    if can_block(blocker, move):
        refuse(brain, move, Obstacle.BLOCKED, blocker)
        return True
    return False


def admit(brain: Core, move: Move, transition: Transition) -> Claims | None:
    """The tokens that the change needs, or None if it cannot have them or is vetoed."""
    for node in transition.vetoers:
        try:
            willing = bool(instance_of(brain, node).can_exit(brain._ctx))
        except BaseException as error:
            blame(error, brain, node, "hook can_exit")
            raise
        if not willing:
            refuse(brain, move, Obstacle.VETO, node)
            return None
    return admit_tokens(brain, move, transition)


def admit_tokens(brain: Core, move: Move, transition: Transition) -> Claims | None:
    claims = claim_tokens(brain, transition)
    if isinstance(claims, Shortage):
        refuse(brain, move, Obstacle.NO_TOKEN, claims)
        return None
    return claims


def claim_tokens(brain: Core, transition: Transition) -> Claims | Shortage:
    """The pools that the transition takes a token from. Those that it releases count as free."""
    if not transition.limited:
        return {}
    claims = {node: pools_of(brain, node) for node in transition.limited}
    held = memory(brain).tokens
    wanted: Counter[Tokens] = Counter()
    wanted.subtract(pool for node in transition.releasing for pool in held.get(node, ()))
    for node, pools in claims.items():
        for pool in pools:
            wanted[pool] += 1
            if wanted[pool] > max(pool.free - pool._promised, 0):
                return Shortage(node, pool.capacity, tuple(pool._holders.elements()))
    return claims


def pools_of(brain: Core, node: Node) -> list[Tokens]:
    """The pools that limit `node` for this brain."""
    pools = []
    try:
        for limit in node.limits:
            pool = limit(brain._ctx)
            if not isinstance(pool, Tokens):
                raise WrongTypeError(f"the limit gave {pool!r}. Make it return a Tokens.")
            pools.append(pool)
    except BaseException as error:
        blame(error, brain, node, "its limit")
        raise
    return pools
