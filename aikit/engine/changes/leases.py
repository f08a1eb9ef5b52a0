"""Claiming, taking and releasing the tokens that limited states need."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from aikit.binding.live import ABSENT
from aikit.chart.definition import Limit
from aikit.chart.nodes import Node
from aikit.common.supply import Balance, Lease, Supply, Wish, census, offer
from aikit.engine.core import Core, blame, memory
from aikit.engine.trace import Shortage
from aikit.errors import DefinitionError, WrongTypeError
from aikit.pool import Pool
from aikit.reflection.signatures import refuse_coroutine
from aikit.tokens import Tokens

Claims: TypeAlias = dict[Node, list[Lease]]

_HOLDERS_SHOWN = 8
_ANY_TOKEN, _HELD_TOKEN = Wish(), Wish(insists=True)


def held_by(brain: Core) -> list[Lease]:
    return (
        [each for held in brain._memory.tokens.values() for each in held] if brain._memory else []
    )


class _Balance(Counter[Lease]):
    # An agent that waits for a token makes one on every tick, and a Counter's own is slow.
    __init__ = dict.__init__


def claim_all(
    brain: Core, entered: Iterable[Node], exited: Iterable[Node], *, explains: bool = True
) -> Claims | Shortage:
    """The tokens for a change. Those that it releases count as free. Nothing is taken yet."""
    kept, balance = brain._memory or memory(brain), _Balance()
    for node in exited:
        balance.update(kept.tokens.get(node, ()))
    if brain._config.runtime.muted:
        # The pools know only the real brain, which the dry run may have left behind by now.
        balance.update(kept.borrowed)
        balance.subtract(held_by(brain))
    claims = {}
    for node in entered:
        found = claim(brain, node, balance, explains=explains)
        if isinstance(found, Shortage):
            return found
        claims[node] = found
    return claims


def claim(
    brain: Core,
    node: Node,
    balance: Balance,
    before: Sequence[object] = (),
    *,
    explains: bool = True,
) -> list[Lease] | Shortage:
    """A lease for each of the node's limits. If all can be had, they are charged to `balance`.

    `before` says for each limit what the state held, as in a save: an item's key, for which it
    gets that very item; None, for which it gets a token even from a full pool; or ABSENT.
    Without `explains`, a shortage does not say who holds what.
    """
    leases: list[Lease] = []
    for limit in node.limits:
        key = before[len(leases)] if len(leases) < len(before) else ABSENT
        try:
            pool = _pool(limit, brain._ctx)
            lease = offer(pool, balance, _wish(limit, brain._ctx, key))
        except BaseException as error:
            balance.update(leases)
            blame(error, brain, node, "its claim" if limit.is_claim else "its limit")
            raise
        if lease is None:
            if leases:
                balance.update(leases)
            if not explains:
                return Shortage(node, 0, (), 0)
            wanted = key if isinstance(key, str) else None
            return Shortage(node, *census(pool, _HOLDERS_SHOWN), limit.is_claim, wanted)
        balance[lease] = balance.get(lease, 0) - 1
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


def break_promise(brain: Core, node: Node) -> None:
    """Give back what was promised for a node that is not entered after all."""
    if node in memory(brain).promised:
        take_tokens(brain, node)
        release_tokens(brain, node)


def redeem_promises(brain: Core) -> None:
    """After an interrupt, take what a change was promised, so that it can be released."""
    for node in list(brain._memory.promised) if brain._memory else ():
        release_tokens(brain, node)
        take_tokens(brain, node)


def release_all(brain: Core) -> None:
    for node in list(brain._memory.tokens) if brain._memory else ():
        release_tokens(brain, node)


def _pool(limit: Limit, ctx: object) -> Supply:
    pool, wanted = limit.pool(ctx), Pool if limit.is_claim else Tokens
    if not isinstance(pool, wanted):
        verb = "claim" if limit.is_claim else "limit"
        raise WrongTypeError(f"the {verb} gave {pool!r}. Make it return a {wanted.__name__}.")
    supply: Supply = pool
    return supply


def _wish(limit: Limit, ctx: object, held: object) -> Wish:
    if not limit.is_claim:
        return _HELD_TOKEN if held is None else _ANY_TOKEN
    if isinstance(held, str):
        return Wish(key=held)
    where, best = limit.where, limit.best
    if where is None and best is None:
        return _ANY_TOKEN
    return Wish(
        None if where is None else lambda item: refuse_coroutine(where(ctx, item), "where"),
        None if best is None else lambda item: _checked_rank(best(ctx, item), item),
    )


def _checked_rank(rank: Any, item: object) -> Any:
    if rank is None or rank != rank:
        raise DefinitionError(f"best gave {rank!r} for {item!r}. Make it return a number.")
    return refuse_coroutine(rank, "best")
