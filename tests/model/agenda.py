"""The reference's agenda: what is still to happen in this tick, and at which moment."""

from collections.abc import Callable
from math import inf

from attrs import define

from tests.model.configuration import Live
from tests.model.polling import Polling


@define(eq=False)
class Item:
    moment: float
    live: Live
    depth: int  # how many of the member's layers are around it
    action: Callable[[], object]
    is_late: bool = False  # whether it waits for all else that happens at its moment
    is_update: bool = False

    def order(self):
        """By time, then inner before outer, and regions as they were declared."""
        line = self.live.line()[1:]
        place = [live.parent.node.members.index(live.node) for live in line]
        return self.moment, self.is_late, [*place, inf], -self.depth

    def is_inside(self, live, depth=0):
        return self.depth >= depth if live is self.live else live in self.live.line()


class Agenda(Polling):
    def schedule(self, moment, live, depth, action, **how):
        self.agenda.append(Item(moment, live, depth, action, **how))

    def work_off(self, region=None):
        """Do all that is on the agenda, or all that lies in one region."""
        self.offer_again()
        while items := [each for each in self.agenda if not region or each.is_inside(region)]:
            item = min(items, key=Item.order)
            self.agenda.remove(item)
            self.time = item.moment
            item.action()
            self.offer_again()

    def cut_short(self, live, depth=0):
        """What lies inside that many of its layers is over. Its waiting updates run now."""
        while updates := [x for x in self.agenda if x.is_update and x.is_inside(live, depth)]:
            item = min(updates, key=lambda each: each.order()[2:])
            self.agenda.remove(item)
            item.action(may_end=False)
        self.cancel(live, depth)

    def cancel(self, live, depth=0):
        self.agenda = [each for each in self.agenda if not each.is_inside(live, depth)]

    def horizon(self, live, depth=None):
        """The end of the tick, or the first deadline of the steps around it."""
        if not self.window:
            return self.time
        layers = [layer for above in live.line()[:-1] for layer in above.layers]
        deadlines = [layer.deadline() for layer in layers + live.layers[:depth]]
        return max(min([self.window.end, *deadlines]), self.window.start)
