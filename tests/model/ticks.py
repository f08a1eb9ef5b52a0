"""How the reference spends a tick on states, machines and regions.

Each `tick_...` method gets the time that ends at `self.time`, and returns what it has left over,
which only counts if it has ended. A `dt` of None is the moment after an event: only what takes no
time runs then.
"""

from tests.model.agent import attempt, raise_first
from tests.model.changes import Offer
from tests.model.luck import shown
from tests.model.polling import Polling
from tests.model.spec import COMPOSITES, Boom, End, Until


class Ticks(Polling):
    def sit_out(self, dt):
        """Let a tick of its world pass. The next one that it gets has that time too."""
        self.time, self.owed = self.time + dt, self.owed + dt

    def tick(self, dt):
        self.sit_out(dt)
        dt, self.owed = self.owed, 0
        for live in self.root.outside_in():
            for keeper in (live, *live.waits()):
                keeper.sampled.clear()
        self.changed, self.sampled, self.fired = [], set(), set()
        if self.offer_due:  # an exception has put it off
            self.queue.append(Offer())
        if self.chart.settle:
            self.settle(dt)
        else:
            self.tick_member(self.root, dt)

    def is_new(self, live):
        """Whether it may have been exited, entered, suspended or resumed by a change so far."""
        return any(machine in live.line()[:-1] for machine in self.changed)

    def may_tick(self, member, dt):
        """Poll a member's rules. A region sits out if another has changed anything in it."""
        if dt is None:
            return True
        reached = any(member in machine.line() for machine in self.changed)
        return not reached and not self.is_new(member) and self.poll(member, dt)

    def tick_member(self, live, dt, depth=0):
        """Tick it from inside that many of its layers."""
        if live.ending if depth == len(live.layers) else live.ended(depth):
            return dt
        if dt and (live.is_led or live.node.is_task):
            # It gets no time from before it woke, nor from before the round that it is in.
            began = [live.woke_at, *(layer.round_began for layer in live.layers[:depth])]
            dt = max(min(dt, self.time - max(began)), 0)
        try:
            left = self.tick_layer(live, dt, depth)
        except Boom:
            self.rest_if_ended(live, quietly=True)
            raise
        if depth == 0 and not (live.parent and live.parent.node.kind in COMPOSITES):
            with self.earlier_by(left):
                self.rest_if_ended(live)
        return left

    def tick_layer(self, live, dt, depth):
        kind = live.node.kind
        if depth < len(live.layers):
            is_step = isinstance(live.layers[depth].wrap, Until)
            return (self.tick_step if is_step else self.tick_rounds)(live, dt, depth)
        if kind in ("machine", "parallel"):
            return self.tick_machine(live, dt)
        if kind in COMPOSITES:
            return (self.tick_choice if kind == "choice" else self.tick_series)(live, dt)
        if kind == "Script":
            return self.tick_script(live, dt)
        if kind == "call":
            live.ending = self.function("call", live.name) or End(True)
            return dt
        if kind == "check":
            self.sample_in_tick(live.node.test, live, dt)
            live.ending = End(self.holds(live.node.test))
            return dt
        self.update(live, dt)
        return spent(dt)

    def sample_in_tick(self, test, live, dt):
        if dt is not None:
            self.sample(test, live, (live, "task"))

    def rest_if_ended(self, live, *, quietly=False):
        """What has ended, and is followed by nothing for now, stays in place without its step."""
        # After an exception, the layers around it end in a later tick, which is a change again.
        ends = 1 + sum(bool(layer.ending) for layer in live.layers)
        if not live.stands_still() or live.rests == ends or self.is_new(live) or not live.awake:
            return
        live.rests = ends
        if live.node.kind not in COMPOSITES or not live.members:
            self.note_change()
            return
        errors = []
        attempt(errors, self.carry_out, self.plan_step(live, None))
        raise_first([] if quietly else errors)

    def tick_machine(self, live, dt):
        if dt is not None and self.notice_end(live):
            return dt
        left = spent(dt)
        if not (live.global_state and self.update(live.global_state, dt)):
            left = (self.tick_regions if live.node.kind == "parallel" else self.tick_top)(live, dt)
        if not self.is_new(live) and (dt is not None or live in self.changed):
            self.notice_end(live)
        return left

    def notice_end(self, live):
        if live.is_led:
            live.ending = live.shows()
        return live.ending

    def tick_top(self, live, dt):
        top = live.members[-1]
        if self.may_tick(top, dt):
            self.tick_member(top, dt)
        return spent(dt)

    def tick_regions(self, live, dt):
        """If it succeeds, what is left is what the last of its regions to end has left."""
        lefts, has_failed = [], False
        for region in [] if dt is None else live.tops():
            has_failed = has_failed or live.has_failed_region()
            had_ended, shown_by = region.ended(), region.end_shown_by()
            if (had_ended or not has_failed) and self.may_tick(region, dt):
                left = self.tick_member(region, dt)
                is_old_end = had_ended and shown_by == region.end_shown_by()
                lefts += [left] if region.ended() and not is_old_end else []
        if dt is not None and any(each.node.is_task for each in live.line()):
            self.follow_up_regions(live)
        return spent(dt) if live.has_failed_region() or not lefts else min(lefts)

    def update(self, live, dt):
        """Update a state. Return whether it made a change."""
        if dt is None or live.ending:
            return False
        reply = self.hook(live, "update", shown(dt))
        if isinstance(reply, End):
            live.ending = reply
            return False
        return reply and self.run(self.answer(live, reply))

    # With settle=True

    def settle(self, dt):
        # A global state's command does not end a settling tick: the passes still follow.
        updated = []
        self.update_awake(dt, updated, only_global=True)
        unspent = dt  # so that a chance has one try for it
        while True:
            self.changed = []
            self.poll_inside(self.root, unspent)
            unspent = 0
            if not self.changed:
                break
        self.update_awake(dt, updated, only_global=False)

    def poll_inside(self, live, dt):
        has_failed = False
        for member in [] if live.node.is_task else live.lively_tops():
            has_failed = has_failed or live.has_failed_region()
            if (member.ended() or not has_failed) and self.may_tick(member, dt):
                self.poll_inside(member, dt)

    def update_awake(self, dt, updated, *, only_global):
        def visit(live):
            if self.is_new(live) or (only_global and not live.node.members):
                return
            if self.lacks_something(live):
                return
            if live.node.is_task:
                if not only_global and not any(live in each.line() for each in self.changed):
                    self.tick_member(live, dt)
                return
            # A region that stood still at first gets no update, even if the failure is undone.
            state, members = live.global_state or live, live.lively_tops()
            if state not in updated:
                updated.append(state)
                self.update(state, dt)
                self.rest_if_ended(live)
            for member in members:
                if self.is_new(member) or member in live.lively_tops():
                    visit(member)

        visit(self.root)


def spent(dt):
    return None if dt is None else 0
