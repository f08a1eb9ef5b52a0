"""The reference's agenda: what is still to happen in this tick, and at which moment."""

from collections.abc import Callable
from functools import partial
from math import inf

from attrs import define

from tests.model.configuration import Live
from tests.model.polling import Polling


@define(eq=False)
class Item:
    moment: float
    wave: int  # A new round waits for all else that happens at its moment.
    live: Live
    depth: int  # how many of the member's layers are around it
    action: Callable[..., object]
    kind: str  # "update" takes time, "end" ends a step, and "" is any other

    def order(self):
        """By time, then inner before outer, and regions as they were declared."""
        line = self.live.line()[1:]
        place = [live.parent.node.members.index(live.node) for live in line]
        return self.moment, self.wave, [*place, inf], -self.depth

    def is_inside(self, live, depth=0):
        return self.depth >= depth if live is self.live else live in self.live.line()


class Agenda(Polling):
    def schedule(self, moment, live, depth, action, kind="", *, is_late=False):
        wave = self.item.wave if self.item and self.item.moment == moment else 0
        self.agenda.append(Item(moment, wave + is_late, live, depth, action, kind))

    def work_off(self):
        self.offer_again()
        while self.agenda:
            self.item = min(self.agenda, key=Item.order)
            self.agenda.remove(self.item)
            self.time = self.item.moment
            self.item.action()
            self.offer_again()

    def cut_short(self, live, depth=0, *, keeps_ties=True):
        """What lies inside that many of its layers is over now. Return whether it is owed time.

        If so, its last updates are left on the agenda.
        """
        inside = sorted((x for x in self.agenda if x.is_inside(live, depth)), key=Item.order)
        self.cancel(live, depth)
        owed = [
            item
            for item in inside
            if item.kind == "update" and (item.moment > self.time or keeps_ties)
        ]
        for item in owed:
            last = partial(item.action, may_end=False)
            self.schedule(self.time, item.live, item.depth, last, item.kind)
        return bool(owed)

    def cancel(self, live, depth=0):
        self.agenda = [each for each in self.agenda if not each.is_inside(live, depth)]

    def horizon(self, live, depth=None):
        """The end of the tick, or the first deadline of the steps around it."""
        if not self.window:
            return self.time
        layers = [layer for above in live.line()[:-1] for layer in above.layers]
        deadlines = [layer.deadline() for layer in layers + live.layers[:depth]]
        return max(min([self.window.end, *deadlines]), self.window.start)
