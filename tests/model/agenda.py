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
    kind: str  # "update" and "region" take time, "end" and "event" end a step, "hold" waits
    by_event: bool = False  # whether it carries on from an event

    def order(self):
        """By time, then inner before outer, and regions as they were declared."""
        line = self.live.line()[1:]
        place = [live.parent.node.members.index(live.node) for live in line]
        return self.moment, self.wave, [*place, inf], -self.depth

    def is_inside(self, live, depth=0):
        return self.depth >= depth if live is self.live else live in self.live.line()


class Agenda(Polling):
    def schedule(self, moment, live, depth, action, kind="", *, is_late=False, by_event=False):
        wave = max(self.item.wave, 0) if self.item and self.item.moment == moment else 0
        wave = -1 if kind == "event" else wave + is_late
        self.agenda.append(Item(moment, wave, live, depth, action, kind, by_event))
        self.has_agenda = True

    @property
    def by_event(self):
        return not self.window or self.item.by_event

    def work_off(self):
        """Kept events are offered between items, once the last event has ended its steps."""
        self.is_working, self.item, self.offered = True, None, None
        moment = self.window.end if self.window else self.time
        while True:
            self.time = moment
            if (self.offer_due or self.offered) and not any(x.kind == "event" for x in self.agenda):
                self.offer_next()
            elif self.agenda:
                self.item = min(self.agenda, key=Item.order)
                self.agenda.remove(self.item)
                self.time = moment = self.item.moment
                self.item.action()
            else:
                break
        self.put_agenda_away()

    def put_agenda_away(self):
        self.offer_due = self.offer_due or self.offers_later or bool(self.offered)
        self.agenda, self.item, self.offered = [], None, None
        self.has_agenda = self.has_timers = self.is_working = self.offers_later = False
        self.hurried = set()

    def cut_short(self, live, depth=0, *, keeps_ties=True):
        """What lies inside that many of its layers is over now. Return whether it is owed time.

        If so, its last updates are left on the agenda.
        """
        inside = sorted((x for x in self.agenda if x.is_inside(live, depth)), key=Item.order)
        self.cancel(live, depth)
        owed = [
            item
            for item in inside
            if item.kind in ("update", "region") and (item.moment > self.time or keeps_ties)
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
        deadlines += [self.cutoffs[each] for each in live.line() if each in self.cutoffs]
        return max(min([self.window.end, *deadlines]), self.window.start)
