"""Claiming, taking and releasing the tokens that limited states need."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, takewhile
from typing import Any, TypeAlias

from attrs import evolve

from aikit.chart.definition import Limit
from aikit.chart.nodes import Node
from aikit.common.supply import Balance, Holder, Lease, Supply, Wish, census, offer, recount
from aikit.engine.core import Core, blame, memory
from aikit.engine.trace import Shortage
from aikit.errors import DefinitionError, WrongTypeError
from aikit.pool import Pool, is_discarded
from aikit.reflection.signatures import refuse_coroutine
from aikit.tokens import Tokens

Claims: TypeAlias = dict[Node, list[Lease]]

_HOLDERS_SHOWN = 8
_ANY_TOKEN, _HELD_TOKEN = Wish(), Wish(insists=True)


def held_by(brain: Core) -> list[Lease]:
    return (
        [each for held in brain._memory.tokens.values() for each in held] if brain._memory else []
    )


def returned_by(brains: Iterable[Core]) -> Balance:
    """Count the leases that `return_all` would give back for these brains."""
    memories = filter(None, (brain._memory for brain in brains))
    lists = (x for kept in memories for x in (*kept.tokens.values(), *kept.promised.values()))
    return Counter(chain.from_iterable(lists))


class _Balance(Counter[Lease]):
    # A waiting agent makes a balance on every tick, and Counter's own `__init__` is slow.
    __init__ = dict.__init__


def claim_all(
    brain: Core, entered: Iterable[Node], exited: Iterable[Node], *, explains: bool = True
) -> Claims | Shortage:
    """Find the tokens for a change, counting those that it releases as free. Nothing is taken."""
    kept, balance = brain._memory or memory(brain), _Balance()
    for node in exited:
        balance.update(kept.tokens.get(node, ()))
    if brain._config.runtime.muted:
        # The pools know only the real brain, which the dry run may have left behind by now.
        balance.update(kept.borrowed)
        balance.subtract(held_by(brain))
    claims = {}
    try:
        for node in entered:
            found = claim(brain, node, balance, explains=explains)
            if isinstance(found, Shortage):
                return found
            claims[node] = found
    finally:
        kept.chosen.clear()
    return claims


def claim(
    brain: Core,
    node: Node,
    balance: Balance,
    secured: Sequence[Lease | None] = (),
    liked: Sequence[str] = (),
    *,
    explains: bool = True,
) -> list[Lease] | Shortage:
    """Find a lease for each of the node's limits. If all can be had, charge them to `balance`.

    `secured` has the leases that are charged already, by the index of their limit. A claim that has
    none takes an item with a key in `liked` if it can. Without `explains`, a shortage does not say
    who holds what.

    Later claims see these items through `me.claimed`, until the caller clears `Memory.chosen`.
    """
    leases: list[Lease] = []
    chosen = (brain._memory or memory(brain)).chosen
    chosen[node] = leases
    try:
        for at, limit in enumerate(node.limits):
            lease = secured[at] if at < len(secured) else None
            found = lease or _choose(brain, node, limit, balance, liked, explains)
            if isinstance(found, Shortage):
                return found
            leases.append(found)
        return leases
    finally:
        if len(leases) < len(node.limits):
            del chosen[node]
            if leases or secured:
                balance.update([*leases, *filter(None, secured[len(leases) :])])


def claim_again(
    brain: Core, node: Node, limit: Limit, balance: Balance, key: str | None
) -> Lease | Shortage:
    """Find what a state held before: the item with this key, or a token even from a full pool."""
    return _lease(brain, node, limit, balance, _HELD_TOKEN if key is None else Wish(key=key), True)


def replace_discarded(brain: Core, node: Node, inside: Iterable[Node]) -> bool:
    """Before a node is entered, choose again for an item that was discarded since its promise.

    The later claims of this entry may depend on that item, so they choose again too, also those of
    the nodes `inside`. Return False if there is nothing left to choose.
    """
    kept = memory(brain)
    promised = kept.promised.get(node, [])
    valid = list(takewhile(lambda lease: not is_discarded(lease), promised))
    if len(valid) == len(node.limits):
        return True
    for each in inside:
        if any(limit.is_claim for limit in each.limits):
            break_promise(brain, each)
    try:
        found = claim(brain, node, Counter(promised[len(valid) :]), valid, explains=False)
    finally:
        kept.chosen.clear()
    if isinstance(found, Shortage):
        return False
    break_promise(brain, node)
    promise(brain, {node: found})
    return True


def promise(brain: Core, claims: Claims) -> None:
    """Reserve the claimed leases, since constructors and hooks may set other brains moving."""
    memory(brain).promised.update(claims)
    try:
        for leases in () if brain._config.runtime.muted else claims.values():
            for lease in leases:
                lease.promise()
    except BaseException:
        mend_pools({brain: claims})
        raise


def take_tokens(brain: Core, node: Node) -> None:
    """Take the leases that were promised for a node."""
    kept = memory(brain)
    leases = kept.tokens[node] = kept.promised.pop(node)
    try:
        for lease in () if brain._config.runtime.muted else leases:
            lease.take((brain._name, node.path))
    except BaseException:
        mend_pools({brain: {node: leases}})
        raise


def take_installed(brain: Core) -> None:
    """Take the promised leases of a brain that a snapshot has just been installed in."""
    for node, leases in brain._memory.tokens.items() if brain._memory else ():
        for lease in leases:
            lease.take((brain._name, node.path))


def release_tokens(brain: Core, node: Node) -> None:
    leases = memory(brain).tokens.pop(node, [])
    try:
        for lease in () if brain._config.runtime.muted else leases:
            lease.release((brain._name, node.path))
    except BaseException:
        mend_pools({brain: {node: leases}})
        raise


def break_promise(brain: Core, node: Node) -> None:
    """Give back what was promised for a node that is not entered after all."""
    leases = memory(brain).promised.pop(node, [])
    try:
        for lease in () if brain._config.runtime.muted else leases:
            lease.withdraw()
    except BaseException:
        mend_pools({brain: {node: leases}})
        raise


def release_all(brain: Core) -> None:
    for node in list(brain._memory.tokens) if brain._memory else ():
        release_tokens(brain, node)


def return_all(brain: Core) -> None:
    """Release all leases, and also those promised to a change that Ctrl-C has cut short."""
    release_all(brain)
    for node in list(brain._memory.promised) if brain._memory else ():
        break_promise(brain, node)


def mend_pools(in_doubt: Mapping[Core, Claims]) -> None:
    """Make pools agree with their brains, after Ctrl-C struck while these leases were changing."""
    held = defaultdict[Supply, dict[tuple[str | None, Holder], int]](dict)
    promised = defaultdict[Supply, Counter[str | None]](Counter)
    for brain, claims in in_doubt.items():
        kept = memory(brain)
        for lease in chain(*kept.promised.values()):
            promised[lease.pool][lease.key] += 1
        for node, leases in () if brain._config.runtime.muted else claims.items():
            for lease in set(leases):
                place = lease.key, (brain._name, node.path)
                held[lease.pool][place] = kept.tokens.get(node, []).count(lease)
    for pool, counts in held.items():
        recount(pool, counts, promised[pool])


def _choose(
    brain: Core, node: Node, limit: Limit, balance: Balance, liked: Sequence[str], explains: bool
) -> Lease | Shortage:
    wish = _wish(limit, brain._ctx) if limit.is_claim else _ANY_TOKEN
    for key in liked if limit.is_claim else ():
        found = _lease(brain, node, limit, balance, evolve(wish, key=key), False)
        if not isinstance(found, Shortage):
            return found
    return _lease(brain, node, limit, balance, wish, explains)


def _lease(
    brain: Core, node: Node, limit: Limit, balance: Balance, wish: Wish, explains: bool
) -> Lease | Shortage:
    try:
        pool = pool_of(limit, brain._ctx)
        lease = offer(pool, balance, wish)
    except BaseException as error:
        blame(error, brain, node, "its claim" if limit.is_claim else "its limit")
        raise
    if lease is not None:
        balance[lease] = balance.get(lease, 0) - 1
        return lease
    if not explains:
        return Shortage(node, 0, (), 0)
    return Shortage(node, *census(pool, _HOLDERS_SHOWN), limit.is_claim, wish.key)


def pool_of(limit: Limit, ctx: object) -> Supply:
    pool, wanted = limit.pool(ctx), Pool if limit.is_claim else Tokens
    if not isinstance(pool, wanted):
        verb = "claim" if limit.is_claim else "limit"
        raise WrongTypeError(f"the {verb} gave {pool!r}. Make it return a {wanted.__name__}.")
    supply: Supply = pool
    return supply


def _wish(limit: Limit, ctx: object) -> Wish:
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
