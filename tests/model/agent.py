"""The lower half of the reference: one agent's data, its hooks and conditions, and its changes."""

from tests.model.configuration import (
    construct,
    lie_below,
    plan_go,
    plan_pop,
    plan_push,
    remember,
)
from tests.model.spec import (
    FLAGS,
    STYLES,
    Boom,
    Flip,
    name_of,
)


class Agent:
    def __init__(self, chart, squad=None):
        self.chart = chart
        self.squad = [] if squad is None else squad  # the agents that share the token pools
        self.squad.append(self)
        self.lines = chart.root.lines()
        self.flags = dict.fromkeys(FLAGS, False)
        self.trace = []
        self.calls_left = 0
        self.root = None
        self.time = 0
        self.previous = None
        self.history = {}
        self.last_fired = {}
        self.latched = {}
        self.queue = []
        # These last for one tick.
        self.changed, self.sampled, self.fired = [], set(), set()

    def active(self):
        return tuple("/".join(x.name for x in leaf.line()[1:]) for leaf in self.root.leaves())

    def is_in(self, name):
        return any(live.name == name for live in self.root.outside_in())

    # The chart's own code

    def flip(self, flag):
        self.flags[flag] = not self.flags[flag]

    def hook(self, live, hook, *details):
        style = STYLES.get(live.node.kind)
        if not style or hook not in style.hooks:
            return None
        if hook == "update" and live.count is not None:
            live.count += 1
        if hook != "can_exit":
            self.trace.append((hook, live.name, live.count, *details))
        return self.quirks(live.name, hook)

    def quirks(self, owner, hook):
        for quirk in self.chart.quirks:
            if (quirk.owner, quirk.hook) != (owner, hook):
                continue
            if quirk.flag and not self.flags[quirk.flag]:
                continue
            if quirk.act == "raise":
                raise Boom(f"{owner}.{hook}")
            if quirk.act == "return":
                return quirk.what
            if isinstance(quirk.what, Flip):
                self.flip(quirk.what.flag)
            elif self.calls_left:
                self.calls_left -= 1
                self.queue.append(quirk.what)
        return None

    def holds(self, test, source=None, memory=None):
        match test:
            case None:
                return True
            case ("flag", flag):
                return self.flags[flag]
            case ("risky", flag):
                if self.flags[flag]:
                    raise Boom("condition")
                return True
            case ("not", inner):
                return not self.holds(inner, source, memory)
            case ("and", left, right):
                return self.holds(left, source, memory) and self.holds(right, source, memory)
            case ("or", left, right):
                return self.holds(left, source, memory) or self.holds(right, source, memory)
            case ("in", name):
                return self.is_in(name)
            case ("done",):
                return source.done()
            case ("after", seconds):
                return source.time_awake >= seconds
            case ("latch", index):
                return self.latched.get(index, False)
            case ("held", _, seconds):
                live, role = memory
                since = live.held_since.get((role, test))
                return since is not None and self.time - since >= seconds
        raise AssertionError(test)

    def sample(self, test, source, memory):
        """Bring the latches and held_fors in a test up to date, inner ones first."""
        if test is None:
            return
        for part in test[1:]:
            if isinstance(part, tuple):
                self.sample(part, source, memory)
        if test[0] == "latch" and test not in self.sampled:
            self.sampled.add(test)
            on, off = (self.holds(part) for part in self.chart.latches[test[1]])
            self.latched[test[1]] = not off and (on or self.holds(test))
        live, role = memory
        if test[0] == "held" and (role, test) not in live.sampled:
            live.sampled.add((role, test))
            if self.holds(test[1], source, memory):
                live.held_since.setdefault((role, test), self.time)
            else:
                live.held_since.pop((role, test), None)

    # Changes

    def free(self, pool):
        roots = [agent.root for agent in self.squad if agent.root]
        active = [live for root in roots for live in root.outside_in(covered=True)]
        return self.chart.capacities[pool] - sum(live.node.pool == pool for live in active)

    def has_tokens(self, plan):
        wanted = [live.node.pool for live in plan.entered() if live.node.pool is not None]
        released = [live.node.pool for live in plan.exited()]
        return all(wanted.count(pool) <= released.count(pool) + self.free(pool) for pool in wanted)

    def plan(self, op, source, ends, *, clear=False, force=False):
        """The change, or None if it is refused."""
        if op == "go":
            plan = plan_go(source, ends, self.history, clear=clear)
        elif op == "push":
            plan = plan_push(source, ends, self.history)
        else:
            plan = plan_pop(source)
        if not plan:
            return None
        asked = [] if force else plan.exited() + plan.suspended()
        if any(live.awake and self.hook(live, "can_exit") is False for live in asked):
            return None
        return plan if self.has_tokens(plan) else None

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
        if machine.node.kind == "machine" and machine.done():
            return None
        return self.command(move, machine.members[-1], clear=True)

    def answer(self, live, move):
        """The change that a command from a state's update or handle asks for."""
        if live is live.parent.global_state:
            return self.order(move, live.parent.members[-1])
        return self.command(move, live)

    def run(self, plan, event=None):
        if not plan:
            return False
        construct(plan.entered())
        old, self.previous = self.active(), self.root.leaves()[0].name
        self.history = remember(self.history, plan.exited())
        if plan.rule:
            self.last_fired[plan.rule] = self.time
            self.fired.add(plan.rule)
        for live in plan.enters:
            live.pushed_by = plan.requirement
        errors = self.run_hooks(plan, event)
        stack = plan.machine.members
        stack[:] = [live for live in stack if live not in plan.exits] + plan.enters
        self.changed.append(plan.machine)
        self.trace.append(("change", plan.op, old, self.active()))
        attempt(errors, self.quirks, "observer", "change")
        raise_first(errors)
        return True

    def run_hooks(self, plan, event=None):
        errors = []

        def call(hook, lives, *, awake):
            for live in lives:
                live.awake = awake
                live.held_since, live.sampled = {}, set()
                attempt(errors, self.hook, live, hook)

        call("exit", plan.exited(), awake=False)
        call("suspend", plan.suspended(), awake=False)
        if plan.rule and plan.rule.do:
            self.trace.append(("do", plan.rule.name, event))
            attempt(errors, self.quirks, plan.rule.name, "do")
        call("enter", plan.entered(), awake=True)
        call("resume", plan.resumed(), awake=True)
        return errors


def attempt(errors, function, *arguments):
    try:
        function(*arguments)
    except Boom as error:
        errors.append(error)


def raise_first(errors):
    if errors:
        raise errors[0]
