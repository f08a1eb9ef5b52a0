"""How the reference decides on a change, and carries it out."""

from tests.model.agent import Agent, attempt, raise_first
from tests.model.configuration import (
    Plan,
    construct,
    grow,
    lie_below,
    may_be_refused,
    plan_go,
    plan_pop,
    plan_push,
    remember,
)
from tests.model.spec import ANY, COMPOSITES, INSTANCE_COUNT, Boom, End, Rounds, Until, name_of


class Changes(Agent):
    def has_tokens(self, plan):
        return self.squad.provide(plan, self.chart.capacities, self.flags)

    def is_vetoed(self, plan):
        asked = plan.exited() + plan.suspended()
        return any(live.awake and self.hook(live, "can_exit") is False for live in asked)

    def plan(self, op, source, ends, *, clear=False, force=False):
        """The change, or None if it is refused."""
        if op == "go":
            plan = plan_go(source, ends, self.history, clear=clear)
        elif op == "push":
            plan = plan_push(source, ends, self.history)
        else:
            plan = plan_pop(source)
        if plan:
            self.add_restarts(plan)
        if not plan or (not force and self.is_vetoed(plan)):
            return None
        return plan if self.has_tokens(plan) else None

    def add_restarts(self, plan):
        """A task with `restart` exits its step when suspended, and enters the first on resuming."""
        for live in plan.suspended()[::-1]:
            if live.node.restart and live in plan.suspended():
                plan.dropped = live.members + plan.dropped
        for live in plan.resumed():
            if live.node.restart and not live.members and not live.stands_still():
                first = live.node.members[0]
                if not may_be_refused(first):
                    plan.begun.append(grow(first, live, (), remember(self.history, plan.exited())))

    def plan_step(self, task, node):
        """The change from a task's present step, if it has one, to this one, or to none."""
        plan = Plan("go", task, exits=task.members[::-1])
        if node:
            plan.enters = [grow(node, task, (), remember(self.history, plan.exited()))]
        return plan

    def can_enter(self, task, node):
        return self.has_tokens(self.plan_step(task, node))

    def vacate(self, live, kept_layers=0):
        """Exit a member, and leave its place in the configuration."""
        if live.is_vacant and (kept_layers or not live.has_supplies):
            return
        old, leaf = self.active(), self.root.leaves()[0]
        plan = Plan("go", live.parent, exits=[live], kept_layers=kept_layers)
        self.history = remember(self.history, plan.exited())
        awake_for, had_members = self.time_awake(live), bool(live.members)
        holds = {key: hold for key, hold in live.held_since.items() if key[0] == "own"}
        self.note_change()
        errors = self.run_hooks(plan)
        live.held_since = holds
        for layer in live.layers[kept_layers:]:
            layer.waiting = False
        live.awake, live.earlier, live.woke_at = True, awake_for, self.time
        live.is_vacant, live.members, live.global_state = True, [], None
        live.has_supplies = bool(kept_layers)
        if had_members:
            self.announce("go", old, leaf, errors)
        raise_first(errors)

    def plan_round(self, live, depth):
        plan = Plan("go", live.parent, exits=[live], kept_layers=depth + 1)
        plan.enters = [grow(live.node, live.parent, (), remember(self.history, plan.exited()))]
        return plan

    def command(self, move, source, *, clear=False):
        clear = clear if move.clear is None else move.clear
        return self.plan(move.op, source, move.to, clear=clear, force=move.force)

    def order(self, move, pop_from):
        """A global state's command, or a call of brain.go, push or pop."""
        if move.op == "pop":
            return self.command(move, pop_from)
        if all(self.is_in(name_of(end)) for end in move.to):
            return None
        awake = [live for live in self.root.outside_in() if live.node.kind == "machine"]
        machine = [self.root, *(live for live in awake if lie_below(live.node, move.to))][-1]
        # These count as ANY rules, so they too stop once their machine is done.
        is_over = machine.done() or any(live.stands_still() for live in machine.line())
        if (machine.node.kind == "machine" and is_over) or machine.is_vacant:
            return None
        return self.command(move, machine.members[-1], clear=True)

    def answer(self, live, move):
        """The change that a command from a state's update or handle asks for."""
        if live.parent and live is live.parent.global_state:
            return self.order(move, live)
        return self.command(move, live)

    def run(self, plan, event=None):
        """Carry out a rule's or a command's change, if there is one."""
        if plan:
            if plan.rule and plan.rule.make:
                self.function("make", plan.rule.name, event)
            self.carry_out(plan, event, by_task=False)
        return bool(plan)

    def carry_out(self, plan, event=None, *, by_task=True, owed=()):
        construct(plan.entered())
        self.note_change()
        old, leaf = self.active(), self.root.leaves()[0]
        # Observers do not hear of a new round of a task that had no step to exit.
        is_idle = plan.kept_layers and plan.exits[0].node.kind in COMPOSITES
        is_news = not is_idle or bool(plan.exits[0].members)
        self.history = remember(self.history, plan.exited())
        for live in plan.enters:
            live.pushed_by = plan.requirement
        errors = []
        for live, dt in owed:
            attempt(errors, self.hook, live, "update", dt)
        errors += self.run_hooks(plan, event)
        if plan.kept_layers:
            begin_again(plan.exits[0], plan.enters[0], plan.kept_layers)
        else:
            stack = plan.machine.members
            stack[:] = [live for live in stack if live not in plan.exits] + plan.enters
        for step in plan.dropped:
            step.parent.members = []
        for step in plan.begun:
            step.parent.members = [step]
        if not by_task:
            self.changed.append(plan.machine)
            self.follow_change(plan)
        if is_news:
            self.announce(plan.op, old, leaf, errors)
        if errors and self.window and any(live.is_task for live in plan.suspended()):
            self.leave_open("whether a task's timers count the tick of a push that raises")
        raise_first(errors)

    def announce(self, op, old, leaf, errors):
        self.previous = leaf.name
        if self.observed:
            self.trace.append(("change", op, old, self.active()))
            attempt(errors, self.quirks, "observer", "change")

    def note_change(self):
        if self.kept:
            self.offer_due = True
            self.ask_to_work_off()

    def start_cooldown(self, key, length):
        self.cooldowns[key] = [self.time, None]
        self.cooldowns[key][1] = self.duration(length)

    def is_cooling(self, key, length):
        if key not in self.cooldowns:
            return False
        if self.cooldowns[key][1] is None:  # reading it raised
            self.cooldowns[key][1] = self.duration(length)
        since, lasts = self.cooldowns[key]
        return max(self.time - since, 0) < lasts

    def run_hooks(self, plan, event=None):
        errors = []

        def kept_layers(live):
            return plan.kept_layers if live in (*plan.exits, *plan.enters) else 0

        def call(hook, live, *, awake):
            if awake:
                live.woke_at = self.time
            elif live.awake and not kept_layers(live):
                live.earlier = max(self.time_awake(live), 0)
            live.awake, live.checked_since = awake, None
            if not kept_layers(live):
                for keeper in (live, *live.waits()):
                    keeper.held_since, keeper.sampled = {}, set()
            attempt(errors, self.hook, live, hook)

        for live in plan.exited():
            if live.run:
                attempt(errors, self.close_script, live)
            gone = live.layers[kept_layers(live) :]
            self.kept = [each for each in self.kept if each.layer not in gone]
            self.cancel(live, kept_layers(live))
            self.note_interruption(live, kept_layers(live))
            call("exit", live, awake=False)
        for live in plan.suspended():
            # A tick that has not reached it does not count for it.
            is_unreached = self.window and live.checked_since is None
            live.stopped_at = max(self.window.start, live.woke_at) if is_unreached else self.time
            self.cancel(live)
            self.note_interruption(live)
            call("suspend", live, awake=False)
        for live in plan.exited() if plan.op in ("go", "push", "pop") else ():
            if live.node.option and live.node.option.cooldown and not kept_layers(live):
                attempt(errors, self.start_cooldown, live.name, live.node.option.cooldown)
        if rule := plan.rule:
            self.fired.add(rule)
            attempt(errors, self.start_cooldown, rule, rule.cooldown)
            if rule.do:
                attempt(errors, self.function, "do", rule.name, event)
        for live in plan.resumed():
            live.postpone(self.time - live.stopped_at)
            call("resume", live, awake=True)
        for live in plan.entered():
            if any(above.is_vacant for above in live.line()[:-1] if above in plan.entered()):
                continue
            for layer in live.layers[kept_layers(live) :]:
                layer.began = self.time
            self.admit(live, kept_layers(live), errors)
            call("enter", live, awake=True)
            if live.global_state or plan.op == "set_global":
                continue  # its timers start once that has entered too
            if live.parent and live is live.parent.global_state:
                live = live.parent
            if not kept_layers(live):
                attempt(errors, self.read_afters, live)
            for layer in live.waits()[kept_layers(live) :]:
                attempt(errors, self.begin, layer)
        return errors

    def note_interruption(self, live, kept_layers=0):
        if live.node.option and not kept_layers and not live.ended():
            self.failures[live.parent.name] = []

    def admit(self, live, kept_layers, errors):
        """Do what comes before `enter`. If it is not to be entered, leave it ended and vacant."""

        def turn_away(depth, ending):
            live.is_vacant, live.members, live.global_state = True, [], None
            live.has_supplies = live.has_supplies and depth > 0
            live.note_mark(depth, ending)
            if depth == len(live.layers):
                live.ending = ending
            else:
                attempt(errors, self.end_layer, live.layers[depth], ending)

        layers = list(enumerate(live.layers))[kept_layers:]
        for depth, layer in layers:
            try:
                if self.guard_holds(layer):
                    return turn_away(depth, End(False))
                if isinstance(layer.wrap, Rounds) and layer.wrap.times is not None:
                    layer.times = max(int(self.number(layer.wrap.times)), 0)
                    if not layer.times:
                        return turn_away(depth, End(layer.wrap.kind == "repeat"))
            except Boom as error:
                errors.append(error)
        for layer in live.layers:
            if getattr(layer.wrap, "make", False) and live.count is None:
                try:
                    self.function("make", layer.wrap.name)
                    live.count = INSTANCE_COUNT
                except Boom as error:
                    errors.append(error)
                    turn_away(len(live.layers), End(False))
        return None

    def end_layer(self, layer, ending, value=None):
        """`value` is the event or the result that has ended it, if one has."""
        wrap = layer.wrap
        layer.ending, layer.waiting = ending, False
        if not isinstance(wrap, Until):
            return
        if wrap.do and ending.succeeded and (value or not (wrap.on or wrap.future)):
            self.function("do", wrap.name, value)
        if wrap.otherwise and not ending.succeeded:
            self.function("otherwise", wrap.name)

    def read_afters(self, live):
        """Start the timers of the rules that can leave it."""

        def read(test):
            if test and test[0] == "after":
                self.holds(test, live)
            for part in test or ():
                if isinstance(part, tuple):
                    read(part)

        for rule in self.chart.rules:
            from_any = ANY in rule.sources and live.parent and rule.owner == live.parent.name
            if live.name in rule.sources or (from_any and live.name in self.lines):
                read(rule.when)

    def begin(self, layer):
        """What raises here is tried again in the step's ticks."""
        if isinstance(layer.wrap, Until):
            self.read_lengths(layer)
            self.ask(layer)

    def read_lengths(self, layer):
        if layer.seconds is None:
            layer.seconds = self.duration(layer.wrap.seconds)
        if layer.timeout is None:
            layer.timeout = self.duration(layer.wrap.timeout)

    def ask(self, layer):
        if layer.wrap.future and not layer.waiting:
            self.function("ask", layer.wrap.name)
            layer.waiting = True


def begin_again(live, fresh, kept_layers):
    """A new round is the same activation to all that is outside its loop."""
    live.awake, live.last_mark = True, None
    live.layers[kept_layers:] = fresh.layers[kept_layers:]
    live.count, live.ending, live.run = fresh.count, fresh.ending, None
    live.next_scoring, live.every = fresh.next_scoring, None
    live.is_vacant, live.checked_since = fresh.is_vacant, None
    live.members, live.global_state = fresh.members, fresh.global_state
    live.held_since = {key: hold for key, hold in live.held_since.items() if key[0] != "any"}
    live.sampled = {key for key in live.sampled if key[0] != "any"}
    for inner in filter(None, (*live.members, live.global_state)):
        inner.parent = live
