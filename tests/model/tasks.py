"""How the reference ends a step, and what follows an end.

An end is first marked, and then carried outwards, one layer or one task at a time. If an exception
or a requirement stops it on the way, the next tick finds the mark and carries it on.
"""

from functools import partial

from tests.model.agent import attempt, raise_first
from tests.model.configuration import construct
from tests.model.spec import COMPOSITES, STYLES, End, Invert, Until
from tests.model.ticks import Ticks

MOST_ROUNDS = 1000


class Tasks(Ticks):
    # Steps

    def check_step(self, live, since, depth):
        """Return whether what is inside the step is to be checked too."""
        layer = live.layers[depth]
        end = partial(self.end, live, depth)
        return not self.window or self.check_wait(live, layer, since, depth, end)

    def check_wait(self, live, layer, since, depth, end):
        self.read_lengths(layer)
        horizon, deadline = self.horizon(live, depth), max(layer.deadline(), since)
        self.has_timers = self.has_timers or deadline <= horizon
        self.time = min(horizon, deadline)
        if found := self.verdict(layer, self.time - since, is_await=layer not in live.layers):
            self.schedule(since, live, depth, partial(end, *found), "end")
            return False
        if deadline <= horizon:
            ending = End(
                layer.seconds is not None and layer.began + layer.seconds == layer.deadline()
            )
            self.schedule(
                deadline, live, depth, partial(end, ending, None if ending.succeeded else "timeout")
            )
        return True

    def verdict(self, layer, dt, *, is_await):
        """How its conditions or its future end a step, and with what value; or None."""
        wrap, memory = layer.wrap, (layer, "step")
        for test in (wrap.fail_if, None if is_await else wrap.until):
            self.sample(test, None, memory)
        if wrap.fail_if and self.poll_guard(wrap.fail_if, layer.readings, None, memory, dt):
            return End(False), None
        self.sample(wrap.until, None, memory)
        if wrap.until and self.holds(wrap.until, None, memory, dt):
            return End(True), None
        self.ask(layer)
        if wrap.future and self.flags[wrap.future.flag]:
            layer.is_seen_done = True
            return End(wrap.future.ends_in == "result"), "result"
        return None

    def run_free_step(self, live):
        if live.node.kind == "call":
            ending = self.function("call", live.name) or End(True)
        else:
            ending = End(self.holds(live.node.test))
        self.end(live, len(live.layers), ending)

    # Ends

    def end(self, live, depth, ending, value=None):
        """End what lies inside that many layers. `value` is the event or result that ends it."""
        if self.cut_short(live, depth):
            self.mark_last_end()
            again = partial(self.end, live, depth, ending, value)
            self.schedule(self.time, live, depth, again, "end")
            return
        self.last_end = live, depth
        if depth == len(live.layers):
            live.ending = ending
        else:
            self.end_layer(live.layers[depth], ending, value)
        self.carry(live, depth)

    def mark_last_end(self, *, vacates=False):
        """Leave it ended, as nothing follows it yet. A task that has ended has no step."""
        if not self.last_end:
            return
        (live, depth), self.last_end = self.last_end, None
        is_alone = not live.parent or live.parent.node.kind in ("parallel", "race")
        if live.note_mark(depth, live.marked(depth)):
            self.note_change()
        if vacates or live.is_vacant or (live.rests and live.layers and is_alone):
            self.vacate(live, kept_layers=depth)
        elif live.node.kind in COMPOSITES and live.members:
            self.carry_out(self.plan_step(live, None))

    def keep_ends(self):
        """After an exception, the next tick carries on from the ends that there have been."""
        attempt([], self.mark_last_end)
        if any(item.kind == "end" for item in self.agenda):
            self.leave_open("what becomes of other ends of the tick in which a hook raises")
        self.put_agenda_away()

    def carry(self, live, depth):
        """Hand a marked end to what is around it."""
        ending, parent = live.marked(depth), live.parent
        self.last_end = live, depth
        if depth:
            match live.layers[depth - 1].wrap:
                case Until():
                    self.end(live, depth - 1, ending)
                case Invert():
                    self.end(live, depth - 1, End(not ending.succeeded))
                case _:
                    self.end_round(live, depth - 1, ending)
        elif parent and parent.node.kind in COMPOSITES:
            self.follow_step(parent, live.node, ending)
        else:
            errors = []
            attempt(errors, self.mark_last_end)
            self.tell_parallel(live)
            raise_first(errors)

    def follow_step(self, task, step, ending):
        """Go on with the next step, or end, now that this one has ended so."""
        later = task.node.members[task.node.members.index(step) + 1 :]
        if task.node.kind == "choice":
            self.note_outcome(task, step, ending)
        if later and task.node.kind == ("sequence" if ending.succeeded else "fallback"):
            self.begin_next(task, later[0])
        else:
            self.end(task, len(task.layers), ending)

    def follow_change(self, plan):
        """A rule or a command may have ended a machine, or have woken tasks in mid-tick."""
        machine = plan.machine
        # A region that a change has reached first ticks in the next tick.
        self.agenda = [x for x in self.agenda if x.kind != "region" or x.live not in machine.line()]
        if any(live.node.final and live.parent is machine for live in plan.entered()):
            self.follow_machine(machine)
        for live in plan.entered() + plan.resumed():
            inside = live.line()[len(machine.line()) : -1]
            is_outermost = live.node.is_task and not any(each.node.is_task for each in inside)
            if is_outermost and self.has_agenda:
                self.schedule(self.time, live, 0, partial(self.wake_task, live, 0), is_late=True)

    def wake_task(self, live, depth):
        """Two states could hand over to each other for ever, so each gets one try in a moment."""
        place = live.name, depth, self.time
        if self.time < self.horizon(live, depth) and place not in self.hurried:
            self.hurried.add(place)
            if not self.is_held_up(live, depth):
                self.start_late(live, depth)

    def notice_end(self, live):
        """End a machine or a Parallel, if its members show that it has."""
        if not live.stands_still() and live.shows():
            self.end(live, len(live.layers), live.shows())

    def follow_machine(self, live):
        """Its members show that it has ended."""
        if live.has_failed_region():
            for other in live.members:
                if not other.ended():
                    self.halt(other, may_end=False)
        if live.is_led:
            self.schedule(self.time, live, len(live.layers), partial(self.notice_end, live))
            self.ask_to_work_off()
        else:
            self.tell_parallel(live)

    def tell_parallel(self, region):
        if region.parent and region.parent.node.kind == "parallel" and region.parent.shows():
            self.follow_machine(region.parent)

    def halt(self, live, *, may_end):
        """It stands still for the rest of the tick, and gets its time up to now."""
        self.cut_short(live, keeps_ties=may_end or self.has_timers or not self.is_working)
        live.stand_still(self.horizon(live, 0) - self.time)

    def is_held_up(self, live, depth, *, halts=True):
        """Ask the guards around a place, and fail the outermost step whose guard holds."""
        if self.last_end and self.has_guards(live, depth) and self.has_exit_code(*self.last_end):
            last = self.last_end
            self.mark_last_end(vacates=True)
            self.last_end = last
        for each in live.line():
            if any(self.surely_lacks(each, need) for need in self.requirements_of(each)):
                self.mark_last_end(vacates=True)
                if halts:
                    self.halt(each, may_end=True)
                return "requirement"
            for index, layer in enumerate(each.layers[: depth if each is live else None]):
                if self.guard_holds(layer):
                    self.end(each, index, End(False))
                    return "fail_if"
        return None

    def has_guards(self, live, depth):
        layers = [layer for each in live.line()[:-1] for layer in each.layers] + live.layers[:depth]
        has_requirement = any(self.requirements_of(each) for each in live.line())
        return has_requirement or any(getattr(layer.wrap, "fail_if", None) for layer in layers)

    def has_exit_code(self, live, depth):
        """Whether leaving it could change what a guard reads."""
        inside = [each for each in live.outside_in(covered=True) if not each.is_vacant]
        layers = [layer for each in inside for layer in each.layers[depth * (each is live) :]]
        has_hook = any(each.node.kind in STYLES and STYLES[each.node.kind].hooks for each in inside)
        return has_hook or any(getattr(layer.wrap, "future", None) for layer in layers)

    # Loops

    def end_round(self, live, depth, ending):
        layer = live.layers[depth]
        goes_on = {"loop": True, "repeat": ending.succeeded, "retry": not ending.succeeded}
        if not goes_on[layer.wrap.kind] or layer.rounds + 1 == layer.times:
            self.hurried.add((live.name, depth))
            self.end(live, depth, ending)
            return
        if self.is_held_up(live, depth):
            return
        if not self.by_event:
            at_once = layer.began < self.time < self.horizon(live, depth)
        else:
            at_once = (live.name, depth) not in self.hurried
        self.hurried.add((live.name, depth))
        if not at_once:  # Time that the new round does not get is lost, also to its timers.
            self.time = self.horizon(live, depth)
        plan = self.plan_round(live, depth)
        if not self.has_tokens(plan):  # The member fails at once, and that is a round.
            layer.rounds, layer.began = layer.rounds + 1, self.time
            live.set_mark(depth + 1, self.end_unentered(live, depth + 1))
            self.mark_last_end()
            return
        construct(plan.entered())
        layer.rounds, layer.began, self.last_end = layer.rounds + 1, self.time, None
        self.carry_out(plan)
        if at_once and not self.by_event and any(x.moment <= self.time for x in self.agenda):
            wake = partial(self.wake_task, live, depth + 1)
            self.schedule(self.time, live, depth + 1, wake, is_late=True)
        elif at_once:
            self.give_time(live, depth + 1)

    # Sequences and fallbacks

    def check_series(self, live, since):
        if live.global_state:
            self.schedule_update(live, live.global_state, since)
        if live.members:
            self.check_member(live.members[0], since)
        else:
            begin = partial(self.begin_next, live, live.node.members[0])
            self.go_on_at(since, live, len(live.layers), begin)

    def begin_next(self, task, node):
        if not self.is_held_up(task, len(task.layers)):
            self.enter_step(task, node)

    def enter_step(self, task, node):
        plan = self.plan_step(task, node)
        if not self.has_tokens(plan):
            self.follow_step(task, node, self.end_unentered(plan.enters[0]))
            return
        construct(plan.entered())
        self.last_end = None
        if task.node.kind == "choice":
            self.picks[task.name].append(node)
        self.carry_out(plan)
        self.give_time(task.members[0])

    def end_unentered(self, live, depth=0):
        """It lacks a token or an item, so it fails. Return how all that is around it ends."""
        ending = End(False)
        for layer in reversed(live.layers[depth:]):
            if isinstance(layer.wrap, Invert):
                ending = End(not ending.succeeded)
            self.end_layer(layer, ending)
        return ending
