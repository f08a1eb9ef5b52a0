"""Which rules the reference tries at one level, and in what order."""

from tests.model.changes import Changes
from tests.model.configuration import acts_on, holds_name
from tests.model.spec import ANY, Rule, name_of


class Polling(Changes):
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
            ranked.append((push_for(need), need))
        return sorted(ranked, key=lambda pair: -pair[0].priority)

    def requirements_of(self, member):
        own = [need for need in self.chart.requirements if need.goal == member.name]
        return sorted(own, key=lambda need: len(self.lines[need.owner]))

    def lacks_something(self, member):
        return any(not self.holds(need.when) for need in self.requirements_of(member))

    def surely_lacks(self, member, need):
        """Ask a requirement outside its poll."""
        return self.judge(need.when, member.readings.get(need, {}).get) is False

    def is_ready(self, rule):
        if self.chart.settle and not rule.on and rule in self.fired:
            return False
        return not self.is_cooling(rule, rule.cooldown)

    def rule_holds(self, rule, member, dt=0):
        memory = memory_of(rule, member)
        return self.holds(rule.where) and self.holds(rule.when, member, memory, dt)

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

    def poll(self, member, dt):
        """Fire the best polled rule at a member's level. Return whether the member may tick."""
        rules = self.rules_of(member)
        for rule, _ in rules:
            self.sample(rule.when, member, memory_of(rule, member))
        winner, stalled = None, False
        for rule, requirement in rules:
            if requirement:
                readings = member.readings.setdefault(requirement, {})
                stalled = not self.poll_guard(requirement.when, readings) or stalled
            outranked = winner and (ANY in rule.sources or rule.priority < winner.priority)
            if rule.on or (outranked and not self.enters_final(rule, member)):
                continue
            if self.is_there(rule, member.parent):
                # It blocks even while it cools down, or has fired in this settling tick.
                if self.rule_holds(rule, member, dt):
                    winner = winner or rule
            elif (
                self.is_ready(rule)
                and self.rule_holds(rule, member, dt)
                and self.run(self.plan_rule(rule, member, requirement))
            ):
                return False
        if self.run_via_again(member):
            return False
        if stalled:
            member.stand_still(0 if self.chart.settle else dt)
        return not stalled

    def run_via_again(self, via):
        """Return whether this is a `via` that has ended too soon, and has been dealt with."""
        need, ending = via.pushed_by, via.ended()
        if not (need and ending) or self.holds(need.when):
            return False
        if self.chart.settle and push_for(need) in self.fired:
            return False
        self.fired.add(push_for(need))
        goal = via.parent.members[-2]
        tests = [rule.when for rule, _ in self.rules_of(goal) if rule.op in ("go", "push", "pop")]
        if ending.succeeded or not any(map(asks_for_failure, tests)):
            return self.run(self.plan("go", via, (via.name,), force=True))
        self.run(self.plan("pop", via, (), force=True))
        if not goal.ended():
            self.end(goal, 0, ending)
        return True


def push_for(need):
    return Rule(repr(need), need.owner, "push", (need.goal,), (need.via,), ("not", need.when))


def asks_for_failure(test):
    parts = [part for part in test or () if isinstance(part, tuple)]
    return test in (("done",), ("failed",)) or any(map(asks_for_failure, parts))


def memory_of(rule, member):
    """Where a rule's held_fors keep their time."""
    return (member.parent, "any") if ANY in rule.sources else (member, "own")
