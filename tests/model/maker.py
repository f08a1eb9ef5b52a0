"""Valid rules, quirks and steps for a given tree, chosen by dice."""

from attrs import evolve, frozen

from tests.model.spec import (
    ANY,
    COMPOSITES,
    EVENTS,
    FLAGS,
    LIFE_HOOKS,
    STYLES,
    ByFlag,
    Flip,
    History,
    Instance,
    Move,
    Node,
    Quirk,
    Requirement,
    Rule,
    Send,
    SetGlobal,
    Stop,
    Tick,
    name_of,
)

CLASS_KINDS = ("Data", "Quiet", "Busy", "Brittle")
SECONDS = (1, 0.5, 2, 0, 3)


@frozen
class Switches:
    raising: bool = True
    commands: bool = True
    sending: bool = True
    tasks: bool = False
    scripts: bool = True


@frozen
class Mood:
    allows: Switches
    theme: str | None
    settle: bool

    def more(self, theme, *options):
        """Extra weight for these options, in a chart of that theme."""
        return options * 4 if theme == self.theme else ()

    def odds(self, theme, usual, raised):
        return raised if theme == self.theme else usual


class Dice:
    def __init__(self, data):
        self.rolls = iter(data)

    def pick(self, options):
        return options[next(self.rolls, 0) * len(options) // 256]

    def chance(self, probability):
        return next(self.rolls, 0) >= 256 * (1 - probability)


def defused(test):
    if test[0] == "chance":
        return ("flag", "a")
    parts = (defused(part) if isinstance(part, tuple) else part for part in test[1:])
    return ("flag" if test[0] == "risky" else test[0], *parts)


def targets_in(node):
    """The node and all below it, less the steps of tasks, at which nothing may aim."""
    members = () if node.kind in COMPOSITES else node.members
    return [node, *(each for member in members for each in targets_in(member))]


class Maker:
    """Makes the rules, quirks and steps that fit one tree."""

    def __init__(self, root, mood):
        self.root, self.mood = root, mood
        self.lines = root.lines()
        self.members = list(root.walk())[1:]

    def parent(self, node):
        return self.lines[node.name][-2]

    def above(self, *nodes):
        """The nodes strictly above all of these, innermost first."""
        lines = [self.lines[node.name][:-1] for node in nodes]
        levels = zip(*lines, strict=False)
        return [level[0] for level in levels if all(node is level[0] for node in level)][::-1]

    def can_push(self, node):
        return not any(step.final for step in self.lines[node.name])

    def end(self, dice, node):
        if node.kind == "Needy" or (node.kind in CLASS_KINDS and dice.chance(0.15)):
            return Instance(node.name)
        if not node.members or node.kind in COMPOSITES or not dice.chance(0.5):
            return node.name
        default = dice.pick(targets_in(node)[1:])
        wanted = dice.chance(0.3) and default.kind != "Needy"
        return History(node.name, dice.chance(0.5), default.name if wanted else None)

    def target(self, dice, node, within):
        """A target at or near `node`, all of it below `within` or its own history."""
        if dice.chance(0.06):
            own = self.end(dice, within)
            if isinstance(own, History):
                return (own,)
        line = self.lines[node.name][len(self.lines[within.name]) - 1 :]
        forks = [step for step in line if step.kind == "parallel"]
        if forks and dice.chance(0.35):
            regions = dice.pick(forks).members
            regions = regions[::-1] if dice.chance(0.3) else regions
            return tuple(self.end(dice, dice.pick(targets_in(r))) for r in regions[:2])
        return (self.end(dice, node),)

    def start(self, dice):
        places = targets_in(self.root)[1:]
        return self.target(dice, dice.pick(places), self.root) if places else ()

    def near(self, dice, source):
        """Mostly a sibling, so that inner machines have a life of their own."""
        if dice.chance(0.3) or self.parent(source).kind != "machine":
            return dice.pick(self.members)
        return dice.pick([member for member in self.parent(source).members if member is not source])

    def event(self, dice):
        return dice.pick(EVENTS[:2] + EVENTS + self.mood.more("regions", *["ping"] * 3))

    def flag_test(self, dice):
        risky = dice.chance(self.mood.odds("raising", 0.02, 0.15)) and self.mood.allows.raising
        return ("risky" if risky else "flag", dice.pick(FLAGS))

    def plain_test(self, dice):
        test = self.flag_test(dice)
        return ("not", test) if dice.chance(0.4) else test

    def length(self, dice, usual=SECONDS):
        return dice.pick(usual)

    def can_end(self, node):
        return bool(node.members)

    def test(self, dice, source, depth=0):
        kinds = ("plain",) * 4 + ("after", "after", "held", "latch", "in", "done")
        kinds += self.mood.more("timers", "after", "held", "held", "latch")
        match dice.pick(kinds + ("and", "or", "not") * (depth < 2)):
            case "after":
                return ("after", self.length(dice))
            case "held":
                inner = self.plain_test(dice)
                if dice.chance(0.2):
                    inner = dice.pick((("latch", 0), ("in", dice.pick(self.members).name)))
                return ("held", inner, self.length(dice))
            case "latch":
                return ("latch", dice.pick((0, 1)))
            case "in":
                return ("in", dice.pick(self.members).name)
            case "done" if source and self.can_end(source):
                return ("done",)
            case "and" | "or" as kind:
                return (kind, *(self.test(dice, source, depth + 1) for _ in range(2)))
            case "not":
                return ("not", self.test(dice, source, depth + 1))
        return self.plain_test(dice)

    def rule(self, dice, name):
        """A Rule, a Requirement, or None where the dice ask for what this tree cannot have."""
        mood = self.mood
        ops = ("go",) * 6 + ("push",) * 3 + ("pop", "pop", "require")
        op = dice.pick(
            ops
            + mood.more("stacks", "push", "push")
            + mood.more("requirements", "require", "require")
        )
        source = dice.pick(self.members)
        parent, node = self.parent(source), self.near(dice, source)
        if op == "require":
            return self.requirement(dice, source)
        if dice.chance(mood.odds("any", 0.25, 0.6)) and parent.kind == "machine":
            node = node if parent in self.above(node) else source
            sources, owner, ends = (), parent, [node]
        else:
            sources = (source, dice.pick(self.members)) if dice.chance(0.2) else (source,)
            sources = tuple(dict.fromkeys(sources))
            ends = [] if op == "pop" else [node]
            owners = self.above(*sources, *ends)
            owner = dice.pick(owners) if dice.chance(0.3) else owners[0]
        to = () if op == "pop" else self.target(dice, node, owner)
        if op != "go" and not self.fits_a_stack(owner, sources, to):
            op, to = "go", to or (self.end(dice, source),)
        on = (self.event(dice),) if dice.chance(mood.odds("regions", 0.4, 0.8)) else ()
        if on and dice.chance(0.3):
            on = tuple(dict.fromkeys((*on, dice.pick(EVENTS))))
        rule = Rule(
            name,
            owner.name,
            op,
            tuple(node.name for node in sources) or (ANY,),
            to,
            on=on,
            where=self.flag_test(dice) if on and dice.chance(0.15) else None,
            do=dice.chance(0.5),
            priority=dice.pick((0, 0, 0, 1, 2, -1)),
            cooldown=self.length(dice, (0, 0, 0, 0, 1, 2.5)),
            force=dice.chance(0.15),
            clear=dice.pick((None, None, None, False, True)) if op == "go" else None,
        )
        if not dice.chance(0.3 if on else 0.92):
            return rule
        when = self.test(dice, source if len(sources) < 2 else None)
        # Whether a polled ANY rule reads its condition or its cooldown first is the engine's
        # affair, so neither may raise.
        if not sources and not on and (rule.cooldown or self.mood.settle):
            when = defused(when)
            if isinstance(rule.cooldown, ByFlag) and rule.cooldown.up is None:
                rule = evolve(rule, cooldown=evolve(rule.cooldown, up=2))
        return evolve(rule, when=when)

    def way_back(self, dice, rule):
        """Often a rule that undoes this one, so that a brain seldom sticks where it arrives."""
        if not rule.to or name_of(rule.to[0]) == rule.owner or not dice.chance(0.6):
            return None
        on, when = dice.pick(
            [((event,), None) for event in EVENTS[:2]]
            + [((), test) for test in (("after", 1), ("flag", "a"), ("not", ("flag", "b")))]
        )
        back = Rule(f"{rule.name}_back", rule.owner, "pop", (name_of(rule.to[0]),), (), when, on)
        if rule.op == "push":
            return back
        home = (
            self.lines[rule.owner][-1].members[0].name if ANY in rule.sources else rule.sources[0]
        )
        return evolve(back, op="go", to=(self.end(dice, self.lines[home][-1]),))

    def fits_a_stack(self, owner, sources, to):
        if owner.kind != "machine":
            return False
        ends = [self.lines[name_of(end)][-1] for end in to]
        if not all(self.can_push(end) and end is not owner for end in ends):
            return False
        # A push needs its ends in different members of one state machine.
        for source in sources if ends else ():
            fork = self.above(source, *ends)[0]
            depth = len(self.lines[fork.name])
            if fork.kind != "machine" or any(
                self.lines[source.name][depth] is self.lines[end.name][depth] for end in ends
            ):
                return False
        return True

    def requirement(self, dice, goal):
        parent = self.parent(goal)
        ways = [way for way in parent.members if way is not goal and self.can_push(way)]
        ways = [way for way in ways if way.kind != "Needy"]
        if parent.kind != "machine" or not ways:
            return None
        when = ("latch", 0) if dice.chance(0.1) else self.plain_test(dice)
        owners = [node for node in self.above(goal) if node.kind == "machine"]
        owner = dice.pick(owners) if dice.chance(0.2) else parent
        return Requirement(owner.name, goal.name, when, dice.pick(ways).name)

    def move(self, dice, source=None):
        ops = ("go", "go", "push", "push", "pop", *self.mood.more("stacks", "push"))
        op, force = dice.pick(ops), dice.chance(0.2)
        if op == "pop":
            return Move(op, force=force)
        node = self.near(dice, source) if source else dice.pick(self.members)
        to = self.target(dice, node, self.root)
        if op == "push" and all(self.can_push(self.lines[name_of(end)][-1]) for end in to):
            return Move(op, to, force=force)
        return Move("go", to, dice.pick((None, None, False, True)), force)

    def call(self, dice):
        """Anything that a hook may ask of its own brain."""
        kinds = ("send",) * 12 + ("move",) * 9 + ("set_global", "stop")
        kind = dice.pick(kinds + self.mood.more("raising", "set_global", "stop"))
        if kind == "move":
            return self.move(dice)
        if kind == "set_global" and self.root.global_state:
            return SetGlobal(Node(f"Data_night{dice.pick((0, 1))}", "Data"))
        if kind == "stop" and dice.chance(0.4):
            return Stop()
        return Send(self.event(dice))

    def step(self, dice):
        match dice.pick(("tick",) * 4 + ("flip",) * 2 + ("call",) * 4):
            case "tick":
                return Tick(dice.pick((1, 1, 0.5, 0.25, 2, 0)))
            case "flip":
                return Flip(dice.pick(FLAGS))
        return self.call(dice)

    def quirks(self, dice, rules):
        """One quirk, or two on one hook, or none where the switches forbid what the dice ask."""
        mood, allows = self.mood, self.mood.allows
        states = [node.global_state or node for node in self.root.walk()]
        states = [s for s in states if s.kind in STYLES and "handle" in STYLES[s.kind].hooks]
        if not states:
            return []
        # Quirks crowd on the first states, which are the likeliest to be active.
        state = dice.pick(states[:2] if dice.chance(0.3) else states)
        flag = dice.pick((None, *FLAGS))
        kinds = ("veto", "veto", "handled", *["command"] * 4, *["perform"] * 3, "raise")
        kinds += mood.more("raising", "raise", "raise", "perform")
        kind = dice.pick(kinds + mood.more("hooks", "command", "perform"))
        if kind == "veto":
            return [Quirk(state.name, "can_exit", flag, "return", False)]
        if kind == "handled":
            return [Quirk(state.name, "handle", flag, "return", True)]
        if kind == "command" and allows.commands:
            move = self.move(dice, state if state.name in self.lines else None)
            own = Quirk(state.name, dice.pick(("update", "handle")), flag, "return", move)
            return [(dice.chance(0.4) and self.meddling(dice, own)) or own]
        places = [(state.name, hook) for hook in (*LIFE_HOOKS, "enter", "exit", "update", "handle")]
        places += [(rule.name, "do") for rule in rules if rule.do][:2]
        place = dice.pick([*places, ("observer", "change")])
        if kind == "perform" and allows.sending:
            what = Flip(dice.pick(FLAGS)) if dice.chance(0.25) else self.call(dice)
            return [Quirk(*place, flag, "perform", what)]
        if kind == "raise" and allows.raising:
            if dice.chance(0.1):
                return [Quirk(state.name, "can_exit", flag, "raise")]
            if dice.chance(0.15):  # so that several raise in one change
                hook = dice.pick(LIFE_HOOKS[1:])
                return [Quirk(each.name, hook, flag, "raise") for each in states]
            last_words = [Stop() if dice.chance(0.3) else self.call(dice)]
            calls = last_words if dice.chance(0.3) and allows.sending else []
            return [
                *(Quirk(*place, flag, "perform", c) for c in calls),
                Quirk(*place, flag, "raise"),
            ]
        return []

    def meddling(self, dice, quirk):
        """The quirk, moved to a region's global state and aimed inside a sibling, if any fit."""
        pairs = [
            (region.global_state, target)
            for region in self.members
            if region.global_state and self.parent(region).kind == "parallel"
            for sibling in self.parent(region).members
            if sibling is not region
            for target in list(sibling.walk())[1:]
        ]
        if not pairs:
            return None
        state, target = dice.pick(pairs)
        return evolve(quirk, owner=state.name, what=Move("go", (self.end(dice, target),)))
