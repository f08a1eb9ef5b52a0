"""Claiming, taking and releasing the tokens that limited states need."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeAlias

from aikit.chart.nodes import Node
from aikit.engine.core import Core, ask, memory
from aikit.engine.trace import Shortage
from aikit.errors import WrongTypeError
from aikit.tokens import Balance, Lease, Tokens, holders_of, offer

Claims: TypeAlias = dict[Node, list[Lease]]

_HOLDERS_SHOWN = 8


def held_by(brain: Core) -> list[Lease]:
    return (
        [each for held in brain._memory.tokens.values() for each in held] if brain._memory else []
    )


def claim_all(brain: Core, entered: Iterable[Node], exited: Iterable[Node]) -> Claims | Shortage:
    """The tokens for a change. Those that it releases count as free. Nothing is taken yet."""
    kept = memory(brain)
    balance = Counter(lease for node in exited for lease in kept.tokens.get(node, ()))
    if brain._config.runtime.muted:
        # The pools know only the real brain, which the dry run may have left behind by now.
        balance.update(kept.borrowed)
        balance.subtract(held_by(brain))
    claims = {}
    for node in entered:
        found = claim(brain, node, balance)
        if isinstance(found, Shortage):
            return found
        claims[node] = found
    return claims


def claim(
    brain: Core, node: Node, balance: Balance, *, overdraw: bool = False
) -> list[Lease] | Shortage:
    """A token for each of the node's limits. If all can be had, they are charged to `balance`.

    With `overdraw` it gets them even from a pool that has none left.
    """
    leases: list[Lease] = []
    for pool in [ask(brain, node, "its limit", _pool, each, brain._ctx) for each in node.limits]:
        lease = Lease(pool) if overdraw else offer(pool, balance)
        if lease is None:
            balance.update(leases)
            return Shortage(node, pool.capacity, *holders_of(pool, _HOLDERS_SHOWN))
        balance[lease] -= 1
        leases.append(lease)
    return leases


def promise(brain: Core, claims: Claims) -> None:
    """Keep what was claimed from other brains, which this one's exit hooks may set moving."""
    memory(brain).promised.update(claims)
    for leases in () if brain._config.runtime.muted else claims.values():
        for lease in leases:
            lease.promise()


def take_tokens(brain: Core, node: Node) -> None:
    """Turn what was promised for a node into what it holds."""
    kept = memory(brain)
    leases = kept.tokens[node] = kept.promised.pop(node)
    for lease in () if brain._config.runtime.muted else leases:
        lease.take((brain._name, node.path))


def release_tokens(brain: Core, node: Node) -> None:
    leases = memory(brain).tokens.pop(node, ())
    for lease in () if brain._config.runtime.muted else leases:
        lease.release((brain._name, node.path))


def release_all(brain: Core) -> None:
    """Give back every token, and what an interrupted change was promised."""
    for node in list(brain._memory.promised) if brain._memory and brain._memory.interrupted else ():
        release_tokens(brain, node)
        take_tokens(brain, node)
    for node in list(brain._memory.tokens) if brain._memory else ():
        release_tokens(brain, node)


def _pool(limit: Any, ctx: object) -> Tokens:
    pool = limit(ctx)
    if not isinstance(pool, Tokens):
        raise WrongTypeError(f"the limit gave {pool!r}. Make it return a Tokens.")
    return pool
