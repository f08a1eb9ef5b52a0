"""The reference's steps, loops, sequences and fallbacks."""

from contextlib import contextmanager

from tests.model.configuration import construct
from tests.model.luck import shown
from tests.model.spec import Boom, End
from tests.model.ticks import Ticks, spent

MOST_ROUNDS = 1000


class Tasks(Ticks):
    # Steps

    def tick_step(self, live, dt, depth):
        layer = live.layers[depth]
        inside = self.look_at(live, layer, dt)
        if layer.ending:
            return dt
        overshoot = dt and dt - inside
        with self.earlier_by(overshoot):
            left = self.tick_member(live, inside, depth + 1)
            if self.is_new(live):
                return spent(dt)
            if ending := live.ended(depth + 1):
                with self.earlier_by(left), self.following(live):
                    self.end_step(layer, ending)
                return dt and left + overshoot
            with self.following(live):
                self.end_if_run_out(layer, dt)
        return overshoot

    def look_at(self, live, layer, dt):
        """End a step by its conditions or its future, or give it the part of `dt` inside it."""
        if dt is None:
            return None
        inside = self.inside(layer, dt)
        if found := self.verdict(layer, inside, dt - inside):
            with self.earlier_by(dt), self.following(live):
                self.end_step(layer, *found)
        else:
            layer.used += inside
        return inside

    def inside(self, layer, dt):
        self.read_lengths(layer)
        lengths = [each for each in (layer.seconds, layer.timeout) if each is not None]
        return min([dt, *(length - layer.used for length in lengths)])

    def verdict(self, layer, inside, overshoot, *, in_script=False):
        """How its conditions or its future end a step, and with what value; or None."""
        wrap, memory = layer.wrap, (layer, "step")
        with self.earlier_by(overshoot):
            # A script samples each condition as it comes to it. Only the order of draws shows that.
            for test in () if in_script else (wrap.fail_if, wrap.until):
                self.sample(test, None, memory)
            for test, succeeded in ((wrap.fail_if, False), (wrap.until, True)):
                if in_script:
                    self.sample(test, None, memory)
                if test and self.holds(test, None, memory, inside):
                    return End(succeeded), None
        self.ask(layer)
        if wrap.future and self.flags[wrap.future.flag]:
            return End(wrap.future.ends_in == "result"), "result"
        return None

    def end_if_run_out(self, layer, dt):
        if dt is not None and layer.used in (layer.seconds, layer.timeout):
            self.end_step(layer, End(layer.used == layer.seconds))

    def end_step(self, layer, ending, value=None):
        """`value` is the event or the result that has ended it, if one has."""
        wrap = layer.wrap
        layer.ending, layer.waiting = ending, False
        if wrap.do and ending.succeeded and (value or not (wrap.on or wrap.future)):
            self.function("do", wrap.name, value)

    # Loops

    def tick_rounds(self, live, dt, depth):
        layer = live.layers[depth]
        layer.used += dt or 0
        for turn in range(MOST_ROUNDS):
            left = self.tick_member(live, dt, depth + 1)
            ending = not self.is_new(live) and live.ended(depth + 1)
            if not ending:
                break
            is_first = (live.name, depth) not in self.hurried
            self.hurried.add((live.name, depth))
            goes_on = {"loop": True, "repeat": ending.succeeded, "retry": not ending.succeeded}
            if not goes_on[layer.wrap.kind] or layer.rounds + 1 == layer.wrap.times:
                layer.ending = ending
                return left
            at_once = is_first if dt is None else 0 < left < layer.used and turn < MOST_ROUNDS - 1
            # Time that the new round does not get is lost, also to its timers.
            with self.earlier_by(left if at_once else 0):
                if not self.begin_round(live, depth, (at_once and left) or 0) or not at_once:
                    break
            dt = left
        return spent(dt)

    def begin_round(self, live, depth, dt):
        """One that is refused counts as a round that has failed at once."""
        layer, plan = live.layers[depth], self.plan_round(live, depth)
        if plan:
            construct(plan.entered())
        layer.rounds, layer.used = layer.rounds + 1, dt if plan else 0
        if plan:
            layer.round_began = self.time
            self.changed = [machine for machine in self.changed if live not in machine.line()]
            self.carry_out(plan)
        else:
            (live.layers[depth + 1 :] or [live])[0].ending = End(False)
            live.rests = 0
            self.rest_if_ended(live)
        return plan

    # Sequences and fallbacks

    def tick_series(self, live, dt):
        left = dt
        if not live.members:
            with self.earlier_by(dt):
                self.advance(live, 0, None)
        while not live.ending:
            (step,) = live.members
            left = self.tick_as_step(step, left)
            if self.is_new(live):
                return spent(dt)
            if self.is_new(step) or not step.ended():
                left = spent(dt)
                break
            with self.earlier_by(left), self.following(step):
                self.advance(live, live.node.members.index(step.node) + 1, step.ended())
        with self.earlier_by(left):
            if not live.is_led:
                self.rest_if_ended(live)
            if live.global_state and dt is not None:
                self.update_after_steps(live, dt - left)
        return left

    def update_after_steps(self, live, dt):
        if move := self.hook(live.global_state, "update", shown(dt)):
            self.rest_if_ended(live)
            self.run(self.answer(live.global_state, move))

    def tick_as_step(self, step, dt):
        return self.tick_member(step, dt) if self.may_tick(step, dt) else spent(dt)

    def advance(self, live, index, ending):
        """Go on with the step at `index`, or end, now that the one before has ended so."""
        for node in live.node.members[index:]:
            if ending and ending.succeeded != (live.node.kind == "sequence"):
                break
            if plan := self.plan_step(live, node):
                self.carry_out(plan)
                return
            ending = End(False)
        live.ending = ending

    @contextmanager
    def following(self, step):
        try:
            yield
        except Boom:
            self.rest_if_ended(step, quietly=True)
            raise
