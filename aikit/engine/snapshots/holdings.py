"""What a state keeps of its tokens and items, in a machine that may have been edited.

A limit or a claim is known by its member and by the expression that gives its pool.
"""

from collections.abc import Iterable, Mapping, Sequence

from attrs import Factory, frozen

from aikit.chart.nodes import Node
from aikit.common.supply import Balance, Lease
from aikit.engine.changes.leases import claim_again, pool_of
from aikit.engine.core import Core, memory
from aikit.engine.snapshots.descriptions import pools_of
from aikit.engine.trace import Shortage
from aikit.pool import may_have_gone


@frozen
class Holdings:
    # For each limit, a lease that has been charged, or None if it must choose as at an entry.
    leases: Sequence[Lease | None] = ()
    left_over: Sequence[str] = ()  # the keys of the items whose claims have gone or changed
    # The item of each lease, since its pool may drop it meanwhile.
    items: Mapping[Lease, object] = Factory(dict)


LOST = Holdings()  # for a state that cannot have what it held at a save, and so fails


def kept_leases(old: Node, held: Sequence[Lease], node: Node, balance: Balance) -> Holdings:
    """Match the leases that a state held as `old` to its limits now, without asking any pool."""
    places = _places(node, pools_of(old), [each.key for each in held])
    leases = [None if at is None else held[at] for at in places]
    balance.subtract(filter(None, leases))
    return Holdings(leases, [each.key for each in held if each.key and each not in leases])


def found_leases(
    brain: Core, node: Node, keys: Sequence[str | None], pools: Sequence[str], balance: Balance
) -> Holdings | Shortage:
    """Find a state's items again by their keys, in the pools that the context gives now.

    An older save has no `pools`. Each claim then takes the first of the items that its pool has.
    """
    left, places = [key for key in keys if key is not None], _places(node, pools, keys)
    lacks_none = bool(pools) or len(left) == sum(limit.is_claim for limit in node.limits)
    leases: list[Lease | None] = []
    chosen = memory(brain).chosen[node] = []
    try:
        for limit, at in zip(node.limits, places, strict=True):
            own = [] if at is None else [keys[at]]
            wanted = [None] if not limit.is_claim else own if pools else [*left]
            found = _first(claim_again(brain, node, limit, balance, key) for key in wanted)
            if isinstance(found, Shortage) and lacks_none:
                has_gone = may_have_gone(pool_of(limit, brain._ctx), found.key, brain._name)
                balance.update(chosen)
                return LOST if has_gone else found
            leases.append(found if isinstance(found, Lease) else None)
            if isinstance(found, Lease):
                chosen.append(found)
                if found.key is not None:
                    left.remove(found.key)
    except BaseException:
        balance.update(chosen)
        raise
    return Holdings(leases, left)


def _places(node: Node, pools: Sequence[str], keys: Sequence[str | None]) -> list[int | None]:
    """Return each limit's index among the state's earlier limits, or None if it is new."""
    waiting = dict(enumerate(zip(pools, (key is not None for key in keys), strict=False)))
    places: list[int | None] = []
    for limit, pool in zip(node.limits, pools_of(node), strict=True):
        place = next((at for at in waiting if waiting[at] == (pool, limit.is_claim)), None)
        places.append(place)
        if place is not None:
            del waiting[place]
    return places


def _first(tries: Iterable[Lease | Shortage]) -> Lease | Shortage | None:
    """Return the first lease among `tries`, or else the first shortage."""
    shortage = None
    for found in tries:
        if isinstance(found, Lease):
            return found
        shortage = shortage or found
    return shortage
