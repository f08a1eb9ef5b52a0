"""A slow, obvious interpreter of charts. It imports nothing from aikit and caches nothing."""

from tests.model.agent import Agent, raise_first
from tests.model.configuration import (
    Live,
    Plan,
    acts_on,
    construct,
    grow,
    holds_name,
)
from tests.model.spec import (
    ANY,
    CALLS_PER_STEP,
    Boom,
    Flip,
    Move,
    Outcome,
    Rule,
    Send,
    SetGlobal,
    Stop,
    Tick,
    name_of,
)


class Reference(Agent):
    """One brain. `start` and `apply` return what the engine should show after the same call."""

    # Steps

    def start(self):
        root = grow(self.chart.root, None, self.chart.at, {})
        plan = Plan("start", root, enters=[root])
        if not self.has_tokens(plan):
            return self.outcome(raised="no token")
        try:
            construct(plan.entered())
        except Boom as error:
            return self.outcome(raised=str(error))
        self.root = root
        errors = self.run_hooks(plan)
        if errors:
            self.exit_all()
        return self.outcome(raised=str(errors[0]) if errors else None)

    def apply(self, step):
        self.calls_left = CALLS_PER_STEP
        try:
            result = self.perform(step)
            while self.queue:
                self.perform(self.queue.pop(0))
        except Boom as error:
            if Stop() in self.queue:
                self.exit_all()
            self.queue = []
            return self.outcome(raised=str(error))
        return self.outcome(result=result)

    def perform(self, step):
        match step:
            case Flip(flag):
                self.flip(flag)
            case Send(event):
                return bool(self.root) and self.send(event)
            case Move():
                return bool(self.root) and self.run(self.order(step, self.root.leaves()[0]))
            case Tick(dt) if self.root:
                self.tick(dt)
            case SetGlobal(state) if self.root:
                self.set_global(state)
            case Stop():
                raise_first(self.exit_all())
        return None

    def exit_all(self):
        if not self.root:
            return []
        errors = self.run_hooks(Plan("stop", self.root, exits=[self.root]))
        self.root = None
        return errors

    def set_global(self, state):
        old, new = self.root.global_state, Live(state, self.root)
        construct([new])
        self.root.global_state = new
        raise_first(self.run_hooks(Plan("set_global", self.root, exits=[old], enters=[new])))

    def outcome(self, **how):
        trace, self.trace = self.trace, []
        free = tuple(self.free(pool) for pool in range(len(self.chart.capacities)))
        seen = Outcome(trace=trace, free=free, **how)
        if self.root:
            leaf = self.root.leaves()[0]
            seen.running, seen.done = True, self.root.done()
            seen.state, seen.previous = leaf.name, self.previous
            seen.active, seen.time_in_state = self.active(), leaf.time_awake
            if self.root.node.kind == "machine":
                seen.stack = tuple(live.name for live in self.root.members)
            seen.awake = tuple(
                live.name for live in self.root.outside_in()[1:] if live.name in self.lines
            )
        return seen

    # Rules

    def rules_of(self, member):
        """The rules at a member's level, best first, each with the requirement behind it."""
        machine = member.parent
        found = []
        if not machine.done():
            found += [r for r in self.chart.rules if ANY in r.sources and r.owner == machine.name]
        own = [r for r in self.chart.rules if member.name in r.sources]
        found += sorted(own, key=lambda rule: len(self.lines[rule.owner]))
        ranked = [(rule, None) for rule in found]
        need = member.pushed_by
        if need:
            ranked.append((Rule(repr(need), need.owner, "pop", (need.via,), when=need.when), None))
        for need in self.requirements_of(member):
            fails = ("not", need.when)
            rule = Rule(repr(need), need.owner, "push", (need.goal,), (need.via,), fails)
            ranked.append((rule, need))
        return sorted(ranked, key=lambda pair: -pair[0].priority)

    def requirements_of(self, member):
        own = [need for need in self.chart.requirements if need.goal == member.name]
        return sorted(own, key=lambda need: len(self.lines[need.owner]))

    def lacks_something(self, member):
        return any(not self.holds(need.when) for need in self.requirements_of(member))

    def is_ready(self, rule):
        if self.chart.settle and not rule.on and rule in self.fired:
            return False
        return rule not in self.last_fired or self.time - self.last_fired[rule] >= rule.cooldown

    def rule_holds(self, rule, member):
        return self.holds(rule.where) and self.holds(rule.when, member, memory_of(rule, member))

    def plan_rule(self, rule, member, requirement=None):
        clear = ANY in rule.sources if rule.clear is None else rule.clear
        plan = self.plan(rule.op, member, rule.to, clear=clear, force=rule.force)
        if plan:
            plan.rule, plan.requirement = rule, requirement or plan.requirement
        return plan

    def is_there(self, rule, machine):
        """Whether this is a polled ANY rule with nothing left to do."""
        if ANY not in rule.sources or rule.op == "pop":
            return False
        if rule.op == "push":
            return any(holds_name(live.node, name_of(rule.to[0])) for live in machine.members)
        return all(self.is_in(name_of(end)) for end in rule.to)

    def enters_final(self, rule, member):
        depth = len(acts_on(member, rule.to).line())
        return any(node.final for end in rule.to for node in self.lines[name_of(end)][depth:])

    def poll(self, member):
        """Fire the best polled rule at a member's level. Return whether the member may tick."""
        rules = self.rules_of(member)
        for rule, _ in rules:
            self.sample(rule.when, member, memory_of(rule, member))
        winner, stalled = None, False
        for rule, requirement in rules:
            if requirement and not self.holds(requirement.when):
                stalled = True
            outranked = winner and (ANY in rule.sources or rule.priority < winner.priority)
            if rule.on or (outranked and not self.enters_final(rule, member)):
                continue
            if self.is_there(rule, member.parent):
                # It blocks even while it cools down, or has fired in this settling tick.
                if self.rule_holds(rule, member):
                    winner = winner or rule
            elif (
                self.is_ready(rule)
                and self.rule_holds(rule, member)
                and self.run(self.plan_rule(rule, member, requirement))
            ):
                return False
        return not stalled

    # Ticks

    def tick(self, dt):
        self.time += dt
        for live in self.root.outside_in():
            live.time_awake += dt
            live.sampled.clear()
        self.changed, self.sampled, self.fired = [], set(), set()
        if self.chart.settle:
            self.settle(dt)
        else:
            self.tick_inside(self.root, dt)

    def update(self, live, dt):
        move = self.hook(live, "update", dt)
        return move and self.run(self.answer(live, move))

    def tick_inside(self, live, dt):
        if not self.chart.settle and self.update(live.global_state or live, dt):
            return
        for member in live.tops():
            # A region sits out the tick if another region has changed anything in it.
            reached = any(member in machine.line() for machine in self.changed)
            if not reached and not self.is_new(member) and self.poll(member):
                self.tick_inside(member, dt)

    def is_new(self, live):
        """Whether it may have been exited, entered, suspended or resumed by a change so far."""
        return any(machine in live.line()[:-1] for machine in self.changed)

    def settle(self, dt):
        # A global state's command does not end a settling tick: the passes still follow.
        updated = []
        self.update_awake(dt, updated, only_global=True)
        while True:
            self.changed = []
            self.tick_inside(self.root, dt)
            if not self.changed:
                break
        self.update_awake(dt, updated, only_global=False)

    def update_awake(self, dt, updated, *, only_global):
        def visit(live):
            if self.is_new(live) or (only_global and not live.members):
                return
            if self.lacks_something(live):
                return
            state, members = live.global_state or live, live.tops()
            if state not in updated:
                updated.append(state)
                self.update(state, dt)
            for member in members:
                visit(member)

        visit(self.root)

    # Events

    def send(self, event):
        choices = self.choose(self.root, event)
        plans = [plan for plan in choices if plan is not True]
        left = set()
        for plan, leaves in [(plan, {*plan.exited(), *plan.suspended()}) for plan in plans]:
            # An earlier region's change may have taken a token, or started a shared cooldown.
            ready = not plan.rule or self.is_ready(plan.rule)
            if not leaves & left and ready and self.has_tokens(plan):
                left |= leaves
                self.run(plan, event)
        return bool(choices)

    def choose(self, live, event):
        """What the event does at or below `live`: plans, True for a bare "handled", or nothing."""
        choices = [choice for member in live.tops() for choice in self.choose(member, event)]
        if choices:
            return choices
        for rule, _ in self.rules_of(live) if live.parent else []:
            heard = event in rule.on or (event == "Bang" and "Noise" in rule.on)
            wanted = heard and self.is_ready(rule) and self.rule_holds(rule, live)
            if wanted and (plan := self.plan_rule(rule, live)):
                return [plan]
        handler = live.global_state or live
        reply = self.hook(handler, "handle", event)
        if isinstance(reply, Move):
            reply = self.answer(handler, reply)
        return [reply] if reply else []


def memory_of(rule, member):
    """Where a rule's held_fors keep their time."""
    return (member.parent, "any") if ANY in rule.sources else (member, "own")
