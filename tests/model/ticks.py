"""How the reference checks states, machines and regions in a tick, from the root down.

Each `check_...` method gets `since`, the moment from which its member is given time. It polls what
there is to poll, and puts on the agenda what comes of that. Outside a tick there is no `window`,
and only what takes no time is checked for.
"""

from functools import partial

from attrs import frozen

from tests.model.agenda import Agenda
from tests.model.luck import shown
from tests.model.spec import COMPOSITES, INSTANTS, STYLES, Boom, End, Until


@frozen(eq=False)
class Window:
    start: float
    end: float


class Ticks(Agenda):
    def tick(self, dt):
        dt, self.owed, self.is_behind = self.owed + dt, 0, False
        self.window = window = Window(self.time, self.time + dt)
        for live in self.root.outside_in():
            live.checked_since = None
            for keeper in (live, *live.waits()):
                keeper.sampled.clear()
        self.sampled, self.fired = set(), set()
        self.begin_step()
        if self.offer_due:
            self.ask_to_work_off()
        if any(layer.has_unread_length() for layer in self.waits_in_regions()):
            self.leave_open("when in a region's tick a length is read that raised at the entry")
        try:
            self.time = window.end
            if self.chart.settle:
                self.settle(window.start)
            else:
                self.check(self.root, window.start)
            if self.has_agenda:
                self.work_off()
        except Boom:
            self.keep_ends()  # while the clock still shows their moment
            raise
        finally:
            self.time, self.window = window.end, None

    def waits_in_regions(self):
        forks = [x for x in self.root.outside_in() if x.node.kind in ("parallel", "race")]
        tops = [self.root] if self.chart.settle else forks
        return [layer for top in tops for live in top.outside_in() for layer in live.waits()]

    def is_new(self, live):
        """Whether it may have been exited, entered, suspended or resumed by a change so far."""
        return any(machine in live.line()[:-1] for machine in self.changed)

    def is_reached(self, member):
        return self.is_new(member) or any(member in machine.line() for machine in self.changed)

    def may_tick(self, member, since):
        """Poll a member's rules. A region sits out if another has changed anything in it."""
        if not self.window:
            return True
        if self.is_reached(member):
            return False
        self.time = self.horizon(member, 0)
        return self.poll(member, self.time - since)

    def check_member(self, member, since):
        if self.may_tick(member, since):
            self.check(member, since)

    def give_time(self, live, depth=0):
        """Let what has just been entered have the rest of the tick, after the kept events."""
        if self.offer_due:
            start = partial(self.start_late, live, depth)
            self.schedule(self.time, live, depth, start, by_event=self.by_event)
        else:
            self.start_now(live, depth)

    def start_late(self, live, depth):
        self.cancel(live, depth)
        self.start_now(live, depth)

    def start_now(self, live, depth):
        now, self.changed, self.starting = self.time, [], live
        is_step = not depth and live.parent.node.kind in COMPOSITES and not live.is_vacant
        if not is_step or self.may_tick(live, now):
            self.check(live, now, depth)
        self.time = now

    def check(self, live, since, depth=0):
        """Check it from inside that many of its layers."""
        live.checked_since = since
        if live.rests:
            return
        if live.marked(depth):
            self.go_on_at(since, live, depth, partial(self.carry, live, depth))
            return
        if depth < len(live.layers):
            is_step = isinstance(live.layers[depth].wrap, Until)
            if not is_step or self.check_step(live, since, depth):
                self.check(live, since, depth + 1)
            return
        self.time = self.horizon(live)
        match live.node.kind:
            case "machine" | "parallel":
                self.check_machine(live, since)
            case "sequence" | "fallback":
                self.check_series(live, since)
            case "race":
                self.check_regions(live, since)
            case "choice":
                self.check_choice(live, since)
            case "Script":
                self.check_script(live, since)
            case "call" | "check":
                self.sample_in_tick(live.node.test, live)
                self.go_on_at(since, live, depth, partial(self.run_free_step, live))
            case _ if self.agenda and live.is_in_task:
                self.schedule_update(live, live, since)
            case _ if self.window:
                self.update(live, since)

    def go_on_at(self, since, live, depth, action):
        """Work that takes no time is done at the start of the member's time.

        After an event, that is at once, unless it lies in one of several regions just entered.
        """
        entered = () if self.window else live.line()[len(self.starting.line()) - 1 : -1]
        needs = [(each, need) for each in (*entered, live) for need in self.requirements_of(each)]

        def go_on():
            if self.window or not any(self.surely_lacks(*each) for each in needs):
                action()

        if self.window or any(each.node.kind in ("parallel", "race") for each in entered):
            by_event = bool(self.item and self.item.by_event)
            self.schedule(since, live, depth, go_on, by_event=by_event)
        else:
            go_on()

    def sample_in_tick(self, test, live):
        if self.window:
            self.sample(test, live, (live, "task"))

    def schedule_update(self, live, state, since):
        if self.window and has_update(state):
            update = partial(self.update, state, since)
            self.schedule(self.horizon(live), live, len(live.layers), update, "update")

    def update(self, live, since, *, may_end=True):
        """Update a state. Return whether it made a change."""
        reply = self.hook(live, "update", shown(max(self.time - since, 0)))
        if not isinstance(reply, End):
            return reply and self.run(self.answer(live, reply))
        if not may_end:
            return False
        end = partial(self.end, live, len(live.layers), reply)
        if live.is_led:
            self.schedule(self.time, live, len(live.layers), end, "end")
        else:
            end()
            self.changed.append(live)
        return False

    def check_machine(self, live, since):
        if live.is_led and live.shows():
            self.schedule(since, live, len(live.layers), partial(self.notice_end, live))
        elif not (self.window and live.global_state and self.update(live.global_state, since)):
            if live.node.kind == "parallel":
                self.check_regions(live, since)
            else:
                self.check_member(live.members[-1], since)

    # Regions and racers

    def check_regions(self, live, since):
        """A region waits behind what is on the agenda, unless its tasks may come earlier."""
        horizon = self.horizon(live)
        is_due = self.has_work_due(live, horizon) or may_be_cut_off(live)
        if is_due and self.window:
            self.schedule(horizon, live, len(live.layers), lambda: None, "hold")
        lively = live.lively_tops()  # One that stands still at first does so for the whole tick.
        for region in live.tops():
            if not self.is_lively(live) or region not in live.members:
                return
            self.time = horizon
            is_urgent = is_due or any(x.moment < horizon or x.kind == "hold" for x in self.agenda)
            has_task = any(each.is_task for each in region.outside_in())
            if region not in lively or region not in live.lively_tops():
                region.stand_still(horizon - since)
            elif not (self.window and self.agenda) or (is_urgent and has_task):
                self.check_member(region, since)
            elif not self.is_reached(region):
                tick = partial(self.tick_region, region, since)
                self.schedule(horizon, region, 0, tick, "region")

    def tick_region(self, region, since, *, may_end=True):
        now, self.changed = self.time, []
        self.cutoffs = {} if may_end else {region: now}
        self.check_member(region, since)
        self.time, self.cutoffs = now, {}
        if not may_end:
            self.cut_short(region)

    def has_work_due(self, live, horizon):
        """Whether a timer in it runs out by then, or a step in it that takes no time is pending."""
        if live.stands_still():
            return not live.rests
        if live.is_led and live.shows():
            return True
        if any(layer.deadline() <= horizon for layer in live.waits()):
            return True
        kind = live.node.kind
        if kind in INSTANTS or (kind == "Script" and not live.run):
            return True
        if kind in COMPOSITES and (not live.members or live.next_scoring <= horizon):
            return True
        return any(self.has_work_due(member, horizon) for member in live.lively_tops())

    # With settle=True

    def settle(self, since):
        # A global state's command does not end a settling tick: the passes still follow.
        updated = []
        self.update_awake(self.root, since, updated, only_global=True)
        unspent = since  # so that a chance has one try for the time
        while True:
            self.changed = []
            self.poll_inside(self.root, unspent)
            unspent = self.window.end
            if not self.changed:
                break
        if self.has_work_due(self.root, self.window.end):
            self.schedule(self.window.end, self.root, 0, lambda: None, "hold")
        self.update_awake(self.root, since, updated, only_global=False)

    def poll_inside(self, live, since):
        has_failed = False
        for member in [] if live.node.is_task else live.lively_tops():
            has_failed = has_failed or live.has_failed_region()
            if (member.ended() or not has_failed) and self.may_tick(member, since):
                self.poll_inside(member, since)

    def update_awake(self, live, since, updated, *, only_global):
        if self.is_new(live) or (only_global and not live.node.members):
            return
        self.time = self.window.end
        if self.lacks_something(live):
            if not only_global:
                live.stand_still(self.time - max(since, live.woke_at))
            return
        if live.node.is_task:
            if not only_global and not any(live in each.line() for each in self.changed):
                self.has_agenda = True
                self.check(live, max(since, live.woke_at))
            return
        # A region that stood still at first gets no update, even if the failure is undone.
        state, members = live.global_state or live, live.lively_tops()
        if state not in updated and not state.ending:
            updated.append(state)
            if only_global or live.node.members or not self.agenda:
                self.update(state, since)
            else:
                self.schedule_update(live, state, since)
        visit = partial(self.update_awake, updated=updated, only_global=only_global)
        for member in members:
            if self.is_new(member) or member in live.lively_tops():
                visit(member, since)
            elif not only_global:
                member.stand_still(self.window.end - since)


def may_be_cut_off(parallel):
    """Whether a later region may find an end at the start of the tick, with more to follow."""
    for live in (each for region in parallel.members[1:] for each in region.outside_in()):
        steps = [layer.wrap for layer in live.waits() if isinstance(layer.wrap, Until)]
        has_tests = any(member.option and member.option.when for member in live.node.members)
        polls = not live.stands_still() and (live.node.kind == "Script" or has_tests)
        if polls or any(step.until or step.fail_if or step.future for step in steps):
            return parallel.is_in_task
    return False


def has_update(live):
    """The root's global state can be swapped for one that has."""
    if live.parent and not live.parent.parent and live is live.parent.global_state:
        return True
    return live.node.kind in STYLES and "update" in STYLES[live.node.kind].hooks
