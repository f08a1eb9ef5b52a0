"""How the reference ends a step, and what follows an end.

An end is first marked, and then carried outwards, one layer or one task at a time. If an exception
or a requirement stops it on the way, the next tick finds the mark and carries it on.
"""

from functools import partial

from tests.model.agent import attempt, raise_first
from tests.model.configuration import construct
from tests.model.spec import COMPOSITES, End, Invert, Until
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
        self.time = min(horizon, deadline)
        if found := self.verdict(layer, self.time - since):
            self.schedule(since, live, depth, partial(end, *found))
            return False
        if deadline <= horizon:
            ending = End(
                layer.seconds is not None and layer.began + layer.seconds == layer.deadline()
            )
            self.schedule(
                deadline, live, depth, partial(end, ending, None if ending.succeeded else "timeout")
            )
        return True

    def verdict(self, layer, dt):
        """How its conditions or its future end a step, and with what value; or None."""
        wrap, memory = layer.wrap, (layer, "step")
        for test in (wrap.fail_if, wrap.until):
            self.sample(test, None, memory)
        if wrap.fail_if and self.poll_guard(wrap.fail_if, layer.readings, None, memory, dt):
            return End(False), None
        if wrap.until and self.holds(wrap.until, None, memory, dt):
            return End(True), None
        self.ask(layer)
        if wrap.future and self.flags[wrap.future.flag]:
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
        layers = live.layers[:]
        self.cut_short(live, depth)
        if not self.is_lively(live) or layers != live.layers:
            return  # A last update has given a command.
        if depth == len(layers):
            live.ending = ending
        else:
            self.end_layer(layers[depth], ending, value)
        self.carry(live, depth)

    def carry(self, live, depth):
        """Hand a marked end to what is around it."""
        ending, parent = live.marked(depth), live.parent
        if depth:
            match live.layers[depth - 1].wrap:
                case Until():
                    self.end(live, depth - 1, ending)
                case Invert():
                    self.end(live, depth - 1, End(not ending.succeeded))
                case _:
                    self.end_round(live, depth - 1, ending)
        elif parent and parent.node.kind in ("sequence", "fallback"):
            self.advance(parent, parent.node.members.index(live.node) + 1, ending)
        elif parent and parent.node.kind in COMPOSITES:
            if parent.node.kind == "choice":
                self.note_outcome(parent, live, ending)
            self.end(parent, len(parent.layers), ending)
        else:
            self.rest(live)

    def rest(self, live):
        """What has ended, and is followed by nothing for now, stays in place without its step."""
        live.rests, errors = True, []
        if live.layers and not (live.parent and live.parent.node.kind == "machine"):
            attempt(errors, self.vacate, live)
        elif live.node.kind in COMPOSITES and live.members:
            attempt(errors, self.carry_out, self.plan_step(live, None))
        self.note_change()
        raise_first(errors)
        self.tell_parallel(live)

    def follow_change(self, plan):
        """A rule or a command may have ended a machine, or have woken tasks in mid-tick."""
        machine = plan.machine
        if any(live.node.final for live in plan.entered()):
            self.schedule(
                self.time, machine, len(machine.layers), partial(self.notice_end, machine)
            )
        for live in plan.entered() + plan.resumed():
            inside = live.line()[len(machine.line()) : -1]
            is_outermost = live.node.is_task and not any(each.node.is_task for each in inside)
            if is_outermost and self.time < self.horizon(machine):
                self.tick_late(live, 0, key=live.name)

    def tick_late(self, live, depth, key=None):
        if key and (key, self.time) in self.hurried:
            self.leave_open("when a task goes on that is entered twice in one moment")
        self.hurried.add((key, self.time))
        self.schedule(self.time, live, depth, partial(self.give_time, live, depth), is_late=True)

    def notice_end(self, live):
        """End a machine or a Parallel, if its members show that it has."""
        if live.stands_still() or not live.shows():
            return
        if live.is_led:
            self.end(live, len(live.layers), live.shows())
        else:
            self.tell_parallel(live)

    def tell_parallel(self, region):
        parallel, region.ended_at = region.parent, self.time
        if not (parallel and parallel.node.kind == "parallel" and parallel.shows()):
            return
        if parallel.has_failed_region():
            moment = self.time
            for other in parallel.members:
                if not other.ended():
                    self.cut_short(other)
                    if other.checked_since is not None:
                        other.stand_still(self.horizon(parallel) - self.time)
        else:
            moment = max(each.ended_at for each in parallel.members)
        self.schedule(moment, parallel, len(parallel.layers), partial(self.notice_end, parallel))

    def is_held_up(self, live, depth):
        """Ask the guards around a place, and fail the outermost step whose guard holds."""
        for each in live.line():
            if any(self.surely_lacks(each, need) for need in self.requirements_of(each)):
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

    # Loops

    def end_round(self, live, depth, ending):
        layer = live.layers[depth]
        goes_on = {"loop": True, "repeat": ending.succeeded, "retry": not ending.succeeded}
        if not goes_on[layer.wrap.kind] or layer.rounds + 1 == layer.times:
            self.end(live, depth, ending)
            return
        if self.has_guards(live, depth):
            self.vacate(live, kept_layers=depth + 1)
            if self.is_held_up(live, depth):
                return
        if self.window:
            at_once = layer.began < self.time < self.horizon(live, depth)
            if not at_once:  # Time that the new round does not get is lost, also to its timers.
                self.time = self.horizon(live, depth)
        else:
            at_once = (live.name, depth) not in self.hurried
        self.hurried.add((live.name, depth))
        plan = self.plan_round(live, depth)
        construct(plan.entered())
        layer.rounds, layer.began = layer.rounds + 1, self.time
        self.carry_out(plan)
        if at_once:
            self.tick_late(live, depth + 1)

    # Sequences and fallbacks

    def check_series(self, live, since):
        if live.global_state:
            self.schedule_update(live, live.global_state, since)
        if live.members:
            self.check_member(live.members[0], since)
        else:
            self.schedule(since, live, len(live.layers), partial(self.advance, live, 0, None))

    def advance(self, live, index, ending):
        """Go on with the step at `index`, or end, now that the one before has ended so."""
        stops = ending and ending.succeeded != (live.node.kind == "sequence")
        if stops or index == len(live.node.members):
            self.end(live, len(live.layers), ending)
        else:
            self.begin_next(live, live.node.members[index])

    def begin_next(self, task, node):
        if self.has_guards(task, len(task.layers)):
            for step in task.members:
                self.vacate(step)
            if self.is_held_up(task, len(task.layers)):
                return
        self.carry_out(self.plan_step(task, node))
        self.give_time(task.members[0])
