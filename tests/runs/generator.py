"""Makes a case from a seed.

To add a form of task, give `Generator` a method that takes a name, a depth and a scope, and list
it in `FORMS`. Whatever may see the frame rate must be left out while `self.is_timed`, and
whatever keeps a brain awake should be rare while `self.is_sleepy`.
"""

from itertools import count
from random import Random

from attrs import frozen

from tests.runs.cases import Case, Code, call_of, takes_time
from tests.runs.game import AGENTS, SQUADS
from tests.runs.vocabulary import EVENTS, FLAGS, SUSPECTS

DURATION = 4
# Round lengths tie with each other, with inputs and with frames. The odd ones fall between frames.
LENGTHS = (0.1, 0.1, 0.2, 0.25, 0.3, 0.5, 0.5, 0.7, 1, 0.013, 0.105, 0.37)
# Each form's weight. Those that hold other members are used only above the deepest level.
LEAF_FORMS = {"timed_state": 6, "wait": 3, "call": 3, "check": 1, "script": 2}
FORMS = {"series": 6, "choice": 3, "rounds": 2, "loop": 1, "step": 2}
FORMS |= {"parallel": 2, "loops": 1, "machine": 2, "race": 3, "invert": 2, "plan": 3}


@frozen
class Scope:
    """The members of the nearest state machine, which commands can name."""

    targets: tuple[str, ...] = ()
    pushable: tuple[str, ...] = ()


def generate(seed):
    return Generator(seed).case()


class Generator:
    def __init__(self, seed):
        self.seed, self.random = seed, Random(seed)
        self.is_timed, self.is_sleepy = seed % 3 == 0, seed % 3 == 1
        self.may_raise = not self.is_timed and self.chance(0.25)
        self.serials = count(1)
        self.names = []  # of all members so far, in the order of their making
        self.members_left = self.random.randint(7, 16)
        self.wants_file = self.chance(0.5)
        self.has_file = False

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *options):
        return self.random.choice(options)

    def maybe(self, probability, make, *arguments):
        return make(*arguments) if self.chance(probability) else None

    def name(self):
        self.members_left -= 1
        return f"s{next(self.serials)}"

    # The case

    def case(self):
        name = self.name()
        form = self.pick(*["machine"] * 5, "loops", "loops", "loop", "loop", "rounds", "series")
        root = getattr(self, form)(name, 3, Scope())
        commands = self.commands(root)
        if self.is_timed and form == "machine":
            # A paced brain is brought up to date by an event, and not by a write to its context.
            flips = [f"flip {flag}" for flag in FLAGS]
            toggle = call_of("react", Code("ANY"), on=flips, do=Code("Toggle()"))
            root.options.setdefault("rules", []).append(toggle)
            commands += [f"send {flip}" for flip in flips] * 2
        if self.is_sleepy and self.chance(0.3):
            root = call_of("parallel", "both", root, self.lookout())
        if not self.has_file:
            root = call_of("filed", "file", root)
        if root.function in ("machine", "parallel", "filed") and self.chance(0.2):
            root.options["settle"] = True
        paces = self.pick((1,), (1,), (3,), (1, 1), (1, 2), (4, 3))
        if self.is_sleepy:
            paces = self.pick((1,), (1, 1), (1, 1), (1, 1, 1), (1, 2), (3, 1, 1))
        elif self.is_timed:
            paces = (1,)
        return Case(
            root,
            self.inputs(commands, AGENTS[: len(paces)]),
            self.is_timed,
            hz=self.pick(7, 10, 10, 16) if self.is_sleepy else self.pick(1, 3, 4, 7, 10),
            paces=paces,
            tokens=self.pick(1, 1, 2),
            seed=self.seed,
            is_shuffled=len(paces) > 1 and self.chance(0.1),
            is_watched=not self.is_sleepy or self.chance(0.3),
        )

    def lookout(self):
        """A region by which the agents of a squad keep waking each other in mid-tick."""
        states = call_of("idle", "calm"), call_of("idle", "alert")
        shout = Code("Does('shout', 'alarm')")
        rules = [
            call_of("go", "calm", to="alert", when=Code("alarm")),
            call_of("go", "calm", to="alert", when=Code("after(between(0.3, 2))"), do=shout),
            call_of("go", "alert", to="calm", when=Code("~alarm")),
        ]
        return call_of("machine", "lookout", *states, rules=rules)

    def commands(self, root):
        if root.function != "machine":
            return []
        pushes = [f"push {name}" for name in self.scope.pushable]
        return [f"go {self.pick(*self.scope.targets)}", self.pick(*pushes), "pop", "pop"]

    def inputs(self, commands, agents):
        lines = [f"send {event}" for event in EVENTS] * 4 + commands
        if not self.is_timed:
            lines += [f"flip {flag}" for flag in FLAGS] * 3
            lines += [f"post {self.pick(*EVENTS)} 0.3", "tick 0", f"pace {self.pick(1, 2, 5)}"]
            lines += [f"speed {self.pick(0, 0.5, 1, 2)}", "restart"] * self.chance(0.3)
            lines += [self.board_input(agents) for _ in range(24 if self.is_sleepy else 8)]
        chosen = self.random.choices(lines, k=self.random.randint(4, 18) + 8 * self.is_sleepy)
        chosen += ["pause", "pause", "long pause"]
        self.random.shuffle(chosen)
        times = sorted(self.random.randrange(DURATION * 10) / 10 for _ in chosen)
        return (*zip(times, chosen, strict=True), (DURATION, "stop"))

    def board_input(self, agents):
        """Something for one agent, which the others may notice through their squad's board."""
        name = self.pick(*agents)
        return self.pick(
            *[f"write {name} {self.shared_effect()}"] * 3,
            f"write {name} {self.pick('count', 'flip a', 'flip b')}",
            f"move {name} {self.pick(*SQUADS)}",
            f"{self.pick('calm', 'declare', 'hire', 'hire')} {name}",
            f"post {self.event()} {self.pick(0, *LENGTHS)} {name}",
        )

    # Values

    def event(self):
        return self.pick(*EVENTS)

    def length(self):
        if self.chance(0.2):
            return Code(self.pick("between(0.1, 0.6)", "0.1 + n / 5", "0.5 / (n + 1)"))
        return self.pick(*LENGTHS)

    def flag(self):
        if not self.is_timed and self.chance(0.75 if self.is_sleepy else 0.25):
            # A brain that polls facts stays awake.
            fact = f"threats.has({self.pick(*SUSPECTS)!r})"
            known = fact if self.chance(0.15 if self.is_sleepy else 0.5) else "alarm"
            return Code(f"({self.pick('', '', '', '~')}{known})")
        flags = FLAGS[:2] if self.is_sleepy and self.chance(0.9) else FLAGS
        return Code(f"{self.pick(*flags)}.eq({self.chance(0.7)})")

    def test(self):
        """A condition that is asked at one moment, as by a `check` or a rule with `on`."""
        return Code(self.pick(self.flag(), "n > 0", "n < 2", "n.ne(1)", "chance(0.6)"))

    def polled_test(self):
        """Hooks of a timed case leave the flags alone, so these change only between ticks."""
        if self.is_timed or self.chance(0.5):
            return self.flag()
        held = f"held_for({self.flag()}, {self.length()})"
        latch = "latch(on=a.eq(True), off=n.eq(2))"
        members = [name for name in self.names if name != "s1"]  # That is the root.
        other = f"is_in({self.pick(*members)!r})" if members else held
        joined = f"({self.flag()} {self.pick('&', '|')} {self.pick(self.flag(), held, other)})"
        if self.is_sleepy and self.chance(0.85):
            return Code(self.pick("n > 0", held, held, latch, joined))
        restless = self.pick("chance(0.5, per=1)", "condition(is_sure)")
        return Code(self.pick(self.test(), held, latch, joined, restless))

    def after(self):
        return Code(f"after({self.length()})" + f" & {self.flag()}" * self.chance(0.25))

    def effect(self):
        if self.is_timed:
            return "count"
        if self.may_raise and self.chance(0.3):
            return f"{self.pick(*FLAGS)}: raise"
        own = ("count", "count", f"flip {self.pick(*FLAGS)}", f"send {self.event()}")
        if self.chance(0.2):
            return self.effect_on_neighbour()
        return self.pick(*own, *[self.shared_effect()] * (5 if self.is_sleepy else 1))

    def effect_on_neighbour(self):
        told = [f"tell {self.event()}"] * 3
        return self.pick(
            *told, f"mail {self.event()}", "slow it", f"dismiss {self.pick(*AGENTS[1:])}"
        )

    def shared_effect(self):
        if self.chance(0.7 if self.is_sleepy else 0.3):
            return "alarm"
        return f"{self.pick('spot', 'spot', 'forget')} {self.pick(*SUSPECTS)}"

    def reply(self, scope, *, may_push=True):
        replies = ["succeed", "succeed", "fail"]
        if scope.targets:
            replies += [f"go {self.pick(*scope.targets)}", "pop"]
            replies += [f"push {self.pick(*scope.pushable)}"] * may_push
        return self.pick("", *(f"{flag}: " for flag in FLAGS)) + self.pick(*replies)

    def does(self, label):
        effect = [self.effect()] if self.chance(0.5) else []
        return Code(call_of("Does", label, *effect))

    # States

    def state(self, name, scope, *, is_step=False):
        if self.wants_file and not self.has_file:
            self.has_file = True
            return call_of("filed", name, self.state(self.name(), Scope()))
        hooks, odds = ("enter", "exit", "suspend", "resume"), 0.25 if self.is_sleepy else 0.12
        effects = {hook: self.effect() for hook in hooks if self.chance(odds)}
        kinds = (
            ["idle", "listening"] + ["busy"] * 2 * is_step + ["ticking"] * 3 * (not self.is_timed)
        )
        kind = self.pick(*(kinds[:2] if self.is_sleepy and self.chance(0.9) else kinds))
        if kind in ("listening", "ticking"):
            effects["handle"] = self.maybe(0.3, self.reply, scope)
            effects["veto"] = f"{self.pick(*FLAGS)}: yes" if self.chance(0.2) else None
        if kind == "ticking":
            effects["update"] = self.pick(None, self.reply(scope), self.effect())
        return call_of(kind, name, **effects)

    def global_state(self, name):
        if not self.chance(0.2):
            return None
        if self.is_timed or (self.is_sleepy and self.chance(0.8)):
            return call_of("idle", f"{name}_global")
        return call_of("ticking", f"{name}_global", update=self.maybe(0.3, self.effect))

    def member(self, name, depth, scope):
        """A member of a state machine, which need not be a task."""
        if self.chance(0.35):
            return self.task(name, depth, scope)
        self.names.append(name)
        if self.chance(0.7 if self.is_timed else 0.5):
            return self.loop(name, depth, scope)
        return self.state(name, scope)

    # Tasks

    def task(self, name, depth, scope):
        has_room = depth > 0 and self.members_left > 0 and self.chance(0.35 + 0.2 * depth)
        forms = FORMS if has_room else LEAF_FORMS
        (form,) = self.random.choices(list(forms), list(forms.values()))
        self.names.append(name)
        return getattr(self, form)(name, depth, scope)

    def several(self, depth, scope):
        names = [self.name() for _ in range(self.pick(2, 2, 3))]
        return names, [self.task(name, depth - 1, scope) for name in names]

    def step_options(self, name):
        on = self.maybe(0.3, self.event)
        seconds = self.maybe(0.3 if on else 0.6 if self.is_sleepy else 0.9, self.length)
        return {
            "seconds": 0 if self.chance(0.03) else seconds,
            "on": on,
            "until": self.maybe(0.45 if self.is_sleepy else 0.12, self.polled_test),
            "future": None if on else self.maybe(0.05, self.promise),
            "timeout": self.maybe(0.2 if seconds else 0.6, self.length),
            "fail_if": self.maybe(0.15, self.polled_test),
            "do": self.maybe(0.6, self.does, f"do {name}"),
            "otherwise": self.maybe(0.3, self.does, f"otherwise {name}"),
        }

    def promise(self):
        return Code(call_of("Promise", self.pick(*FLAGS)))

    def timed_state(self, name, depth, scope):
        options = self.step_options(name)
        if self.chance(0.15):
            return call_of("step", call_of("idle", name), make=Code(f"Builds({name!r})"), **options)
        return call_of("step", self.state(name, scope, is_step=True), **options)

    def wait(self, name, depth, scope):
        return call_of("wait", name=name, **self.step_options(name))

    def call(self, name, depth, scope):
        effect = self.pick(self.effect(), self.effect(), "fail", f"{self.pick(*FLAGS)}: fail")
        return call_of("call", Code(call_of("Does", f"call {name}", effect)), name=name)

    def check(self, name, depth, scope):
        return call_of("check", self.test(), name=name)

    def script(self, name, depth, scope):
        def awaited():
            length = self.pick(*LENGTHS)
            kinds = [("seconds", length), ("on", self.event()), ("on", self.event(), length)]
            is_calm = self.is_timed or (self.is_sleepy and self.chance(0.7))
            return self.pick(*kinds, ("seconds" if is_calm else "ticks", length))

        awaits = [awaited() for _ in range(self.pick(1, 2))]
        end = self.maybe(0.5, lambda: self.reply(scope, may_push=False))
        # Only a timed wait is sure to make a lap take time.
        laps = self.pick(None, 3) if not self.is_timed or awaits[0][0] == "seconds" else None
        return call_of(
            "script", name, *awaits, laps=laps, woke=self.maybe(0.4, self.effect), end=end
        )

    def step(self, name, depth, scope):
        return call_of("step", self.task(name, depth - 1, scope), **self.step_options(name))

    def invert(self, name, depth, scope):
        return call_of("invert", self.task(name, depth - 1, scope))

    def loop(self, name, depth, scope):
        return call_of("loop", self.round(name, depth, scope))

    def loops(self, name, depth, scope):
        """Regions that go on for ever, so that their timers keep crossing."""
        names = [self.name() for _ in range(self.pick(2, 2, 3))]
        makers = (self.loop, self.loop, self.machine)
        regions = [self.pick(*makers)(each, depth - 1, scope) for each in names]
        return call_of("parallel", name, *regions)

    def rounds(self, name, depth, scope):
        form, body = self.pick("repeat", "retry"), self.round(name, depth, scope)
        computed = [Code("n"), Code("n + 1"), Code("between(1, 4)")]
        return call_of(form, body, self.pick(2, 3, 5, *computed))

    def plan(self, name, depth, scope):
        """Its actions seldom do what they predict, so it picks again and again."""
        names = [self.name() for _ in range(self.pick(2, 2, 3))]
        goal = self.pick("n.eq(2)", "n.eq(2)", "n.eq(1) & a.eq(True)", "b.eq(True)")
        actions = [
            call_of(
                "action",
                self.round(each, depth - 1, scope),
                when=self.maybe(0.3, self.flag),
                sets=Code(self.pick("{n: n + 1}", "{n: 2}", "{a: True, n: 1}", "{b: True, n: 2}")),
                cost=self.pick(None, 2, Code("n + 1")),
            )
            for each in names
        ]
        return call_of("plan", name, Code(goal), *actions, limit=20, rules=self.supplies(names))

    def round(self, name, depth, scope):
        """What a loop holds. In a timed case, it is sure to take time."""
        if not self.is_timed:
            return self.task(name, depth - self.chance(0.5), scope)
        body = self.task(self.name(), depth - self.chance(0.5), scope)
        if takes_time(body):
            return call_of("sequence", name, body)
        pause = call_of("wait", name=self.name(), seconds=self.length())
        return call_of("sequence", name, pause, body)

    def series(self, name, depth, scope):
        names, members = self.several(depth, scope)
        return call_of(
            self.pick("sequence", "sequence", "fallback"),
            name,
            *members,
            global_state=self.global_state(name),
            restart=self.chance(0.15),
            rules=self.supplies(names),
        )

    def race(self, name, depth, scope):
        names, members = self.several(depth, scope)
        return call_of("race", name, *members, rules=self.supplies(names))

    def parallel(self, name, depth, scope):
        names, members = self.several(depth, scope)
        own = self.global_state(name)
        return call_of("parallel", name, *members, global_state=own, rules=self.supplies(names))

    def choice(self, name, depth, scope):
        names, members = self.several(depth, scope)
        options = [
            call_of(
                "option",
                member,
                self.pick(1, 2, 3, Code("n + 0.5"), Code("3 - n"), Code("between(0.5, 3)")),
                when=self.maybe(0.2, self.test),
                cooldown=self.maybe(0.25, self.length),
            )
            for member in members
        ]
        every = self.maybe(0.5, self.length)
        return call_of(
            "choice",
            name,
            *options,
            by=self.pick(None, None, "weight"),
            no_repeat=self.pick(None, None, 1, 2),
            every=0 if not self.is_timed and self.chance(0.1) else every,
            margin=every and self.pick(None, 0.5),
            rules=self.supplies(names),
        )

    def supplies(self, names):
        limits = [call_of("limit", name, Code("tokens")) for name in names if self.chance(0.12)]
        return limits + [
            call_of("claim", name, Code("beds")) for name in names if self.chance(0.08)
        ]

    # State machines

    def machine(self, name, depth, scope):
        names = [self.name() for _ in range(self.pick(2, 3, 3))]
        finals = names[-1:] if self.chance(0.15 if depth == 3 else 0.6) else []
        scope = Scope(tuple(names), tuple(each for each in names if each not in finals))
        first = len(self.names)
        members = [self.member(each, depth - 1, scope) for each in names]
        self.scope = scope  # The outermost machine is the last to get here.
        rules = self.supplies(names)
        for source in names:
            rules += self.ways_out(source, scope)
        for _ in range(self.pick(0, 1, 2, 3)):
            rules.append(self.event_rule(self.pick(*self.names[first:]), scope))
        if self.chance(0.3):
            rules.append(call_of("go", Code("ANY"), to=self.pick(*names), **self.trigger(name)))
        if not self.is_timed and len(scope.pushable) > 1 and self.chance(0.4):
            goal, via = self.random.sample(scope.pushable, 2)
            rules.append(call_of("require", goal, self.pick(self.flag(), Code("n < 2")), via=via))
        ending = {self.pick("final", "final", "failing"): finals}
        own = self.global_state(name)
        return call_of("machine", name, *members, **ending, global_state=own, rules=rules)

    def ways_out(self, source, scope):
        target = self.pick(*(each for each in scope.targets if each != source))
        if source in scope.pushable and target in scope.pushable and self.chance(0.45):
            push = call_of("push", source, to=target, **self.trigger(source))
            return [push, call_of("pop", target, **self.trigger(target))]
        rules = [call_of("go", source, to=target, **self.trigger(source))]
        if not self.is_timed and self.chance(0.5):
            ended = Code(self.pick("done", "done", "succeeded", "failed"))
            rules.append(call_of("go", source, to=self.pick(*scope.targets), when=ended))
        return rules

    def trigger(self, source):
        if self.is_timed or self.chance(0.25 if self.is_sleepy else 0.5):
            options = {"on": self.event(), "when": self.maybe(0.2, self.test)}
        else:
            options = {"when": self.pick(self.polled_test(), self.after())}
        return options | {
            "do": self.maybe(0.3, self.does, f"leave {source}"),
            "cooldown": self.maybe(0.15, self.length),
            "force": self.chance(0.1),
        }

    def event_rule(self, source, scope):
        """A rule whose source may lie at any depth, and may be a step."""
        match self.pick("defer", "defer", "react", "go"):
            case "defer":
                return call_of("defer", source, on=self.event())
            case "react":
                do, cooldown = self.does(f"react {source}"), self.maybe(0.3, self.length)
                return call_of("react", source, on=self.event(), do=do, cooldown=cooldown)
        return call_of("go", source, to=self.pick(*scope.targets), on=self.event())
