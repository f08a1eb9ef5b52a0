"""The tokens and items that the reference's agents share."""

from tests.model.spec import ITEMS, Boom


class Squad:
    def __init__(self):
        self.agents = []
        self.added = list(ITEMS)  # earliest first
        self.discarded = set()

    def active(self):
        roots = [agent.root for agent in self.agents if agent.root]
        return [
            live for root in roots for live in root.outside_in(covered=True) if live.has_supplies
        ]

    def free(self, capacities):
        pools = [live.node.pool for live in self.active()]
        return tuple(capacity - pools.count(pool) for pool, capacity in enumerate(capacities))

    def held(self):
        return tuple(sorted(live.item for live in self.active() if live.item))

    def stock(self, item, add):
        if not add:
            self.discarded.add(item)
        elif item in self.discarded:
            self.discarded.remove(item)
            if item not in self.held():
                self.added.remove(item)
                self.added.append(item)

    def provide(self, plan, capacities, flags):
        """Whether all that the plan enters can have its token and its item, which it is given."""
        free = list(self.free(capacities))
        taken = {*self.held(), *self.discarded}
        for live in (each for each in plan.exited() if each.has_supplies):
            if live.node.pool is not None:
                free[live.node.pool] += 1
            if live.item not in self.discarded:
                taken.discard(live.item)
        for live in plan.entered():
            if live.node.pool is not None:
                free[live.node.pool] -= 1
                if free[live.node.pool] < 0:
                    return False
            if plan.kept_layers and live is plan.enters[0]:
                live.item = plan.exits[0].item
            elif live.node.claim:
                items = [item for item in self.added if item not in taken]
                live.item = wanted(live.node.claim, items, flags)
                if not live.item:
                    return False
            taken.add(live.item)
        return True


def wanted(claim, items, flags):
    if items and claim.risky and flags[claim.risky]:
        raise Boom("claim")
    items = [item for item in items if item != claim.shuns]
    return max(items, default=None) if claim.picky else next(iter(items), None)
