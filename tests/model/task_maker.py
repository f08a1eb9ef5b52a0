"""What the dice add to a chart that may have tasks."""

from itertools import count

from attrs import evolve

from tests.model.maker import CLASS_KINDS, SECONDS, Maker, targets_in
from tests.model.spec import (
    ANY,
    COMPOSITES,
    FLAGS,
    ITEMS,
    STYLES,
    Between,
    ByFlag,
    Choosing,
    Claim,
    End,
    Instance,
    Invert,
    Move,
    Option,
    Program,
    Promise,
    Quirk,
    Restart,
    Rounds,
    Rule,
    Send,
    Stock,
    Tick,
    Until,
    name_of,
)

STEP_SECONDS = (0.25, 0.5, 0.5, 0.75, 1, 1, 1.5, 3, 0)
# Floats cannot hold these, so their sums fall just short of a timer, or just past it.
FRACTIONS = (0.1, 0.2, 0.3, 0.6, 0.7, 0.9)
# Few rules take these events, so they mostly reach the steps that wait for them.
AWAITED = ("ALARM", "Bang")


class TaskMaker(Maker):
    def __init__(self, root, mood):
        super().__init__(root, mood)
        self.serials = count()

    # The tree

    def dressed(self, node, dice_for, parent=None):
        """The node, with steps and loops around it, and all that its kind and its place ask for."""
        dice, mood = dice_for(f"dress {node.name}"), self.mood
        is_step = parent is not None and parent.kind in COMPOSITES
        changes = {
            "members": tuple(self.dressed(member, dice_for, node) for member in node.members),
            "failing": node.final and dice.chance(0.4),
        }
        if node.kind != "Needy" and (parent or not mood.settle):
            changes["wraps"] = self.wraps(dice_for, node, is_step)
        if parent and dice.chance(mood.odds("claims", 0.05, 0.4)):
            risky = dice.pick(FLAGS) if mood.allows.raising and dice.chance(0.1) else None
            changes["claim"] = Claim(dice.pick((None, None, *ITEMS)), dice.chance(0.3), risky)
        if is_step and parent.kind == "choice":
            changes["option"] = self.option(dice)
        match node.kind:
            case "sequence" | "fallback":
                changes["restart"] = dice.chance(0.3)
            case "choice":
                changes["choosing"] = self.choosing(dice)
            case "check":
                changes["test"] = self.task_test(dice, polled=False)
            case "Script":
                changes["program"] = self.program(dice_for, node.name)
        return evolve(node, **changes)

    def wraps(self, dice_for, node, is_step):
        dice, wraps = dice_for(f"wraps {node.name}"), []
        ends_itself = node.is_task or not is_step
        looping = self.mood.odds("loops", 0.2, 0.5) * (2 if node.kind in COMPOSITES else 1)
        if self.mood.theme == "chains":
            looping = 0.8 if node.kind in COMPOSITES and not is_step else 0.08
        stepping = 0.2 if ends_itself else self.mood.odds("chains", 0.75, 0.4)
        stepping = self.mood.odds("interruptions", stepping, 1.6)  # halved for a plain state
        for index, odds in enumerate((stepping, looping, 0.08, looping / 5)):
            if not dice.chance(odds if is_step or node.is_task else odds / 2):
                continue
            name = f"{node.name}_{index}"
            if index % 2:
                kind = dice.pick(("loop", "repeat", "retry", *self.mood.more("chains", "loop")))
                times = dice.pick((None, 1, 2, 3, ByFlag("a", 2, 0), ByFlag("b", 0, 3)))
                wraps.append(Rounds(kind, None if kind == "loop" else times))
            else:
                wraps.append(self.until(dice_for(name), name))
        if wraps and isinstance(wraps[0], Until) and node.kind in ("Data", "Quiet", "Busy"):
            wraps[0] = evolve(wraps[0], make=dice.chance(0.15))
        if (wraps or is_step) and dice.chance(0.12):
            wraps.insert(dice.pick(range(min(len(wraps), 1), len(wraps) + 1)), Invert())
        return tuple(reversed(wraps))

    def until(self, dice, name, *, in_script=False):
        def sometimes(odds, make):
            return make(dice) if dice.chance(odds) else None

        def test(dice):
            return self.task_test(dice, in_script=in_script)

        def guard(dice):
            """It is asked in mid-change, when the manual does not say what `is_in` gives."""
            found = test(dice)
            return self.plain_test(dice) if found[0] == "in" else found

        def promise(dice):
            return Promise(dice.pick(FLAGS), dice.pick(("result",) * 4 + ("cancelled", "error")))

        on = (self.event(dice),) if dice.chance(self.mood.odds("events", 0.25, 0.7)) else ()
        if self.mood.theme == "interruptions" and dice.chance(0.8):
            on = (dice.pick(AWAITED),)
        return Until(
            name,
            seconds=sometimes(
                self.mood.odds("interruptions", 0.3, 0.1) if on else 0.8, self.step_length
            ),
            until=sometimes(self.mood.odds("chains", 0.2, 0.6), test),
            on=on,
            where=sometimes(0.15, self.flag_test) if on else None,
            future=sometimes(self.mood.odds("chains", 0.12, 0.02), promise),
            do=dice.chance(self.mood.odds("chains", 0.5, 0.1)),
            timeout=sometimes(0.2, self.step_length),
            fail_if=sometimes(0.15, guard),
            otherwise=dice.chance(0.3),
        )

    def option(self, dice):
        scores = (1, 1, 2, 3, 0, Between(0, 3), ByFlag("a", 1, 4), ByFlag(dice.pick(FLAGS), 3, -1))
        return Option(
            self.length(dice, scores),
            self.task_test(dice, polled=False) if dice.chance(0.25) else None,
            self.step_length(dice) if dice.chance(0.3) else None,
        )

    def choosing(self, dice):
        every = self.step_length(dice) if dice.chance(0.5) else None
        margin = 0 if every is None else dice.pick((0, 0, 1))
        return Choosing(dice.pick(("score", "weight")), dice.pick((0, 0, 1, 2)), every, margin)

    def program(self, dice_for, name):
        dice = dice_for(f"program {name}")
        names = [f"{name}_await{index}" for index in range(dice.pick((1, 2, 3)))]
        awaits = (
            None if dice.chance(0.35) else self.until(dice_for(each), each, in_script=True)
            for each in names
        )
        return Program(tuple(awaits), dice.pick((1, 1, 2, None)), dice.chance(0.5))

    # Lengths and tests

    def length(self, dice, usual=SECONDS):
        if dice.chance(0.1):
            return Between(0.25, dice.pick((0.5, 2)), next(self.serials))
        if dice.chance(0.1):
            up = None if self.mood.allows.raising and dice.chance(0.2) else dice.pick((0.5, 2, -1))
            return ByFlag(dice.pick(FLAGS), 1, up)
        if self.mood.theme == "fractions" and dice.chance(0.7):
            return dice.pick(FRACTIONS)
        return dice.pick(usual)

    def step_length(self, dice):
        return self.length(dice, STEP_SECONDS)

    def can_end(self, node):
        return self.parent(node).kind not in COMPOSITES

    def test(self, dice, source, depth=0):
        if dice.chance(0.08):
            return ("chance", 0.5, None)
        if source and self.can_end(source) and dice.chance(0.4 if source.is_task else 0.1):
            return (dice.pick(("done", "succeeded", "failed")),)
        return super().test(dice, source, depth)

    def task_test(self, dice, *, polled=True, in_script=False):
        kinds = ("plain",) * 4 + ("chance", "both") + ("latch", "in") * (not in_script)
        match dice.pick(kinds + ("held", "per") * polled):
            case "chance":
                return ("chance", 0.5, None)
            case "per":
                return ("chance", 0.5, 1)
            case "held":
                return ("held", self.plain_test(dice), self.step_length(dice))
            case "latch":
                return ("latch", dice.pick((0, 1)))
            case "in":
                return ("in", dice.pick(self.members).name)
            case "both":
                return (dice.pick(("and", "or")), self.plain_test(dice), ("chance", 0.5, None))
        return self.plain_test(dice)

    # Rules

    def near(self, dice, source):
        """A node that a rule from the source can aim at, if there is one."""
        line = self.lines[source.name]
        holders = [node for node in line[:-1] if node.kind == "machine"]
        top = holders[-1] if holders and dice.chance(0.7) else dice.pick(holders or line[:1])
        others = [node for node in top.members if node not in line]
        if others and dice.chance(0.7):
            return dice.pick(others)
        return dice.pick(targets_in(top)[1:] or top.members)

    def may_aim(self, source, to):
        """Whether a change from there to these ends enters no step behind its task's back."""
        ends = [self.lines[name_of(end)][-1] for end in to]
        holders = [node for node in self.above(source, *ends) if node.kind == "machine"]
        allowed = targets_in((holders or [self.root])[0])
        return self.root.kind not in COMPOSITES * (not holders) and all(e in allowed for e in ends)

    def is_valid(self, rule):
        owner = self.lines[rule.owner][-1]
        names = [owner.members[0].name] if ANY in rule.sources else rule.sources
        sources = [self.lines[name][-1] for name in names]
        aims = not rule.to or all(self.may_aim(source, rule.to) for source in sources)
        return owner.kind not in COMPOSITES and aims

    def above(self, *nodes):
        """A task has no rules, so it owns none, unless there is nothing else."""
        above = super().above(*nodes)
        return [node for node in above if node.kind not in COMPOSITES] or above

    def fits_a_stack(self, owner, sources, to):
        return all(self.may_aim(source, to) for source in sources) and super().fits_a_stack(
            owner, sources, to
        )

    def rule(self, dice, name):
        rule = super().rule(dice, name)
        if not isinstance(rule, Rule):
            return rule
        if dice.chance(self.mood.odds("events", 0.15, 0.5)):
            op, on = dice.pick(("react", "defer", "defer")), rule.on or (self.event(dice),)
            plain = Rule(name, rule.owner, op, rule.sources, on=on, where=rule.where)
            own = {"do": True, "when": rule.when if rule.on else None, "cooldown": rule.cooldown}
            rule = evolve(plain, **own) if op == "react" else plain
        elif len(rule.to) == 1 and dice.chance(0.2):
            end = self.lines[name_of(rule.to[0])][-1]
            if end.kind in (*CLASS_KINDS, "Needy"):
                rule = evolve(rule, to=(Instance(end.name),), make=True)
        elif rule.when and not rule.on and ANY not in rule.sources and dice.chance(0.08):
            rule = evolve(rule, when=("chance", 0.5, 1))
        return rule if self.is_valid(rule) else None

    def with_one_computed_after(self, rules):
        """No order is promised among the `after`s that one entry reads, so each state has one."""
        taken = set()

        def tamed(test, names):
            if test[0] != "after" or not isinstance(test[1], Between | ByFlag):
                return tuple(tamed(p, names) if isinstance(p, tuple) else p for p in test)
            is_first = taken.isdisjoint(names)
            taken.update(names)
            return test if is_first else ("after", 1)

        def sources(rule):
            members = self.lines[rule.owner][-1].members
            return [member.name for member in members] if ANY in rule.sources else rule.sources

        return [evolve(r, when=tamed(r.when, sources(r))) if r.when else r for r in rules]

    def way_back(self, dice, rule):
        back = super().way_back(dice, rule)
        return back if back and self.is_valid(back) else None

    # Quirks and steps

    def move(self, dice, source=None):
        move = super().move(dice, source)
        if move.to and not self.may_aim(source or self.root.members[0], move.to):
            return Move("pop")
        return move

    def meddling(self, dice, quirk):
        moved = super().meddling(dice, quirk)
        return moved if moved and self.may_aim(self.root.members[0], moved.what.to) else None

    def call(self, dice):
        if dice.chance(0.04):
            return Restart()
        if dice.chance(self.mood.odds("events", 0.2, 0.6)):
            return Send(self.event(dice))
        return super().call(dice)

    def interruption(self, dice):
        """A push, an event for the step that it may have suspended, or the pop that resumes it."""
        machines = [node for node in targets_in(self.root) if node.kind == "machine"]
        others = [each for node in machines[:2] for each in node.members[1:] if self.can_push(each)]
        push = Move("push", self.target(dice, dice.pick(others), self.root)) if others else None
        if not (push and all(self.can_push(self.lines[name_of(end)][-1]) for end in push.to)):
            push = Tick(1)
        return dice.pick((push, push, *map(Send, AWAITED), Move("pop")))

    def step(self, dice):
        if self.mood.theme == "interruptions" and dice.chance(0.7):
            return self.interruption(dice)
        if dice.chance(self.mood.odds("claims", 0.01, 0.1)):
            return Stock(dice.pick(ITEMS), dice.chance(0.5))
        if dice.chance(self.mood.odds("chains", 0.15, 0.3)):
            return Tick(1)
        step = super().step(dice)
        if isinstance(step, Tick) and self.mood.theme == "fractions":
            return Tick(dice.pick(FRACTIONS))
        return step

    def quirks(self, dice, rules):
        """Half of them are on the functions that only tasks and `make` have."""
        places = [(rule.name, "make") for rule in rules if rule.make]
        for node in self.root.walk():
            waits = [*node.wraps, *(node.program.awaits if node.program else ())]
            waits = [each for each in waits if isinstance(each, Until)]
            places += [(each.name, "do") for each in waits if each.do]
            places += [(each.name, "otherwise") for each in waits if each.otherwise]
            places += [(each.name, "make") for each in waits if each.make]
            places += [(each.name, "ask") for each in waits if each.future]
            hooks = {"call": ("call",), "Script": ("run", "woke", "finally", "enter", "exit")}
            places += [(node.name, hook) for hook in hooks.get(node.kind, ())]
        if not places or dice.chance(0.6):
            return super().quirks(dice, rules)
        place, flag = dice.pick(places), dice.pick(FLAGS)
        if self.mood.allows.raising and dice.chance(self.mood.odds("raising", 0.3, 0.7)):
            return [Quirk(*place, flag, "raise")]
        return [Quirk(*place, flag, "perform", self.call(dice))] * self.mood.allows.sending

    def endings(self, dice_for):
        """The quirks by which states, calls and scripts end."""
        quirks = []
        for node in self.members:
            dice = dice_for(f"endings {node.name}")
            hooks = STYLES[node.kind].hooks if node.kind in STYLES else ()
            hooks = [hook for hook in ("update", "handle") if hook in hooks]
            hooks += {"call": ["call"], "Script": ["return"]}.get(node.kind, [])
            odds = 0.4 if node.is_task or self.parent(node).kind != "machine" else 0.15
            odds = self.mood.odds("chains", odds, 2.4 * odds)
            for hook in hooks * self.mood.allows.commands:
                what = dice.pick((End(True), End(True), End(False, f"because of {node.name}")))
                if hook == "return" and dice.chance(0.4):
                    what = self.move(dice, node)
                    what = evolve(what, op="go") if what.to else what
                if dice.chance(odds / 2 if hook == "handle" else odds):
                    flag = dice.pick((None, *FLAGS, *self.mood.more("chains", None, None)))
                    quirks.append(Quirk(node.name, hook, flag, "return", what))
        return quirks
