"""How a restored state gets its tokens and items back, whatever has become of them.

A save holds only the keys of items, and looks for them in the pools that the context gives now. But
an item may have been discarded, or the context may lead to another pool. So a brain also remembers
the very leases that its states held when they were last saved or restored, and a quick-load falls
back on those. A state that can have neither has *lost* them, and fails.
"""

from collections.abc import Container, Sequence
from weakref import WeakSet

from attrs import evolve

from aikit.binding.live import onlooking
from aikit.chart.nodes import Node
from aikit.common.supply import Balance, Lease
from aikit.engine.core import Core, SavedLeases, memory
from aikit.engine.snapshots.holdings import LOST, Holdings, found_leases, kept_leases
from aikit.engine.trace import Shortage
from aikit.pool import is_discarded, is_taken, item_of

# The brains that have ever been saved or restored with leases. Unlike `Memory.saved_leases`, this
# outlasts a stop or a restart.
_proven: WeakSet[Core] = WeakSet()


def remember_leases(brain: Core) -> None:
    """Record the leases that the brain holds. Call it at each save, and after each restore."""
    kept = brain._memory
    if kept is not None and kept.tokens:
        now = {node.path: _with_items(node, leases) for node, leases in kept.tokens.items()}
        kept.saved_leases = {**(kept.saved_leases or {}), **now}
        _proven.add(brain)


def remembered_leases(brain: Core, path: str, keys: Sequence[str | None]) -> SavedLeases | None:
    """Return what the state held when it was last saved, if those items had these keys."""
    found = (brain._memory.saved_leases or {}).get(path) if brain._memory else None
    return found if found and _have_keys(found.leases, keys) else None


def is_out_of_reach(brain: Core, node: Node, leases: Sequence[Lease]) -> bool:
    """Whether the state's limits would no longer lead to all that it holds."""
    try:
        with onlooking(reads_live_fields=True):
            return any(
                limit.pool(brain._ctx) is not lease.pool or is_discarded(lease)
                for limit, lease in zip(node.limits, leases, strict=True)
            )
    except Exception:
        return True


def leases_out_of_reach(
    brain: Core, node: Node, keys: Sequence[str | None], balance: Balance
) -> Holdings:
    """Restore the leases of a state whose limits no longer led to them at the save."""
    remembered = remembered_leases(brain, node.path, keys)
    held = _held(brain, node)
    if held and not (_have_keys(held.leases, keys) and is_out_of_reach(brain, node, held.leases)):
        held = None
    return _same_leases(remembered, node, balance) or _same_leases(held, node, balance) or LOST


def leases_in_reach(
    brain: Core,
    node: Node,
    keys: Sequence[str | None],
    pools: Sequence[str],
    balance: Balance,
    spoken_for: Container[Lease],
) -> Holdings | Shortage:
    """Restore the leases of a state whose limits led to them at the save.

    `spoken_for` has the items that the brains of this save remember. One that has changed squad
    since must not take another's, only because the two pools have a key in common.
    """
    remembered = remembered_leases(brain, node.path, keys)
    try:
        found = found_leases(brain, node, keys, pools, balance)
    except Exception:
        # The context may have moved on, as to a target that is gone. If the state holds nothing
        # now, the fitter asks the limit again, and reports what it raises.
        held = _held(brain, node)
        again = held and (
            _same_leases(remembered, node, balance) or _same_leases(held, node, balance) or LOST
        )
        return again or Holdings()
    if isinstance(found, Holdings) and found is not LOST:
        leases = list(filter(None, found.leases))
        if not (remembered and any(x in spoken_for and x not in remembered.leases for x in leases)):
            discarded = {each: item_of(each) for each in leases if is_discarded(each)}
            return evolve(found, items=discarded) if discarded else found
        balance.update(leases)
    held = _held(brain, node)
    held = held if held and _have_keys(held.leases, keys) else None
    # Pools that have served this brain's saves are not ones that the game forgot to fill.
    otherwise = LOST if brain in _proven else found
    return _same_leases(remembered, node, balance) or _same_leases(held, node, balance) or otherwise


def _held(brain: Core, node: Node) -> SavedLeases | None:
    leases = memory(brain).tokens.get(node)
    return _with_items(node, leases) if leases else None


def _with_items(node: Node, leases: Sequence[Lease]) -> SavedLeases:
    return SavedLeases(node, tuple(leases), tuple(each.key and item_of(each) for each in leases))


def _have_keys(leases: Sequence[Lease], keys: Sequence[str | None]) -> bool:
    return [each.key for each in leases if each.key] == [key for key in keys if key]


def _same_leases(old: SavedLeases | None, node: Node, balance: Balance) -> Holdings | None:
    """Give a state the very leases `old` again. None if another brain has one of the items."""
    if old is None or any(each.key and balance[each] < is_taken(each) for each in old.leases):
        return None
    items = {lease: item for lease, item in zip(old.leases, old.items, strict=True) if lease.key}
    return evolve(kept_leases(old.node, old.leases, node, balance), items=items)
