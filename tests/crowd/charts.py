"""Random machines with random numeric hooks, as the source of a module that a reader can run."""

from itertools import pairwise
from random import Random

from attrs import Factory, define

PRELUDE = '''\
import math
from enum import Enum
from typing import NamedTuple

import numpy as np
from attrs import define, field, frozen

from aikit import *
from aikit.blackboard import Key

Mood = Enum("Mood", "CALM WARY ANGRY")
Signal = Enum("Signal", "HIT HELP")
SEEN = Key("seen", float | None, default=None, ttl=1.0)

@frozen
class Vec:
    x: float = 0.0
    y: float = 0.0
    def __add__(self, other):
        return Vec(self.x + other.x, self.y + other.y)

@define
class Body:
    load: float = 1.0
    at: Vec = Vec()

@define
class Ctx:
    grid: np.ndarray
    a: float
    n: int
    trace: int = 0
    b: float = 1.0
    flag: bool = False
    mood: Mood = Mood.CALM
    aim: float | None = None
    seen: float | None = None
    body: Body = field(factory=Body)
    me: Me = field(factory=Me)

class Tuning:
    salt = 2

SALT, SALTS = 1, [3]

def fits(number):
    """Raises in a world where a crowd's integers have already overflowed."""
    if not -(2**63) <= number <= 2**63 - 1:
        raise OverflowError
    return number

def note(ctx, number):
    """Keeps the order of an agent's calls in one number, and of all agents' calls in another."""
    ctx.trace = (ctx.trace * 31 + number + (SALT + Tuning.salt + SALTS[0])) % 1_000_003
    ctx.grid[3] = (int(ctx.grid[3]) * 31 + ctx.me.id + int(ctx.me.time * 4)) % 1_000_003

def noted(ctx, number, result):
    note(ctx, number)
    return result

a, b, n = value(Ctx, "a"), value(Ctx, "b"), value(Ctx, "n")
'''
EVENTS = ['"noise"', '"calm"', "Signal.HIT", "Signal.HELP"]
# Each of these overflows, or leaves a function's domain, for a few agents.
RISKS = [
    "ctx.n = fits(ctx.trace % 32 * (2**58 + 2**54)) % 7",
    "ctx.b = math.log(ctx.trace % 30) - math.asin(ctx.n / 7)",
    "ctx.n = fits(-2 - (ctx.trace % 33) ** 2 * 2**52 - 2**62) % 7",
    "ctx.b = math.sqrt(ctx.trace % 30 - 1) + math.exp(-ctx.a)",
]


@define(eq=False)
class Place:
    name: str
    parent: "Place | None"
    kind: str = "state"
    members: list["Place"] = Factory(list)
    final: bool = False
    has_data: bool = False

    @property
    def below(self):
        return [each for member in self.members for each in (member, *member.below)]

    def can_be_pushed(self):
        return not self.final and (self.parent is None or self.parent.can_be_pushed())


class ChartMaker:
    def __init__(self, seed, size=7):
        self.random, self.budget, self.count, self.lines = Random(seed), size, 0, [PRELUDE]
        self.root = self.place(None, self.random.choice(["machine"] * 3 + ["parallel"]))

    def source(self):
        self.lines.append(f"machine = {self.member(self.root)}")
        return "\n".join(self.lines)

    def maybe(self, share):
        return self.random.random() < share

    def one(self, *options):
        """Options that are functions are called only if they are picked."""
        picked = self.random.choice(options)
        return picked() if callable(picked) else picked

    def number(self):
        self.count += 1
        return self.count

    def place(self, parent, kind):
        place = Place(f"S{self.number()}", parent, kind)
        for _ in range(self.random.randint(2, 3 + (kind == "machine")) * (kind != "state")):
            self.budget -= 1
            nests = self.budget > 0 and self.maybe(0.8 if kind == "parallel" else 0.35)
            inner = self.one("machine", "machine", "parallel") if nests else "state"
            place.members.append(self.place(place, inner))
        if kind == "machine" and self.maybe(0.3):
            place.members[-1].final = True
        place.has_data = kind == "state" and self.maybe(0.45)
        return place

    def member(self, place):
        if place.kind == "state":
            return self.state(place, place.name)
        members = [self.member(each) for each in place.members]
        options = [f"final=[{x.name!r}]" for x in place.members if x.final]
        if self.maybe(0.35):
            options.append(f"global_state={self.state(place, f'G{place.name}', plain=False)}")
        if place.kind == "machine" and self.maybe(0.2):
            options.append(f"initial={self.target(place)}")
        cls = "Parallel" if place.kind == "parallel" else "StateMachine"
        self.lines.append(f"{place.name} = {cls}({place.name!r}, {', '.join(members + options)})")
        for _ in range(len(place.members) + self.random.randint(0, 2)):
            self.rule(place)
        # So that agents seldom get stuck.
        for one, other in pairwise(place.members * 2 if place.kind == "machine" else []):
            if self.maybe(0.3):
                self.lines.append(
                    f"{place.name}.go({one.name!r}, to={other.name!r}, when=after(1.5))"
                )
        return place.name

    def state(self, place, name, plain=True):
        has_data = place.has_data or (place.kind != "state" and self.maybe(0.5))
        if plain and not has_data and self.maybe(0.2):
            return repr(name)
        self.lines += ["@define", f"class {name}(State[Ctx]):", "    pass"]
        self.lines += ["    t: float = 0.5", "    k: int = 0"] * has_data
        shares = {"enter": 0.4, "exit": 0.4, "suspend": 0.25, "resume": 0.25}
        shares |= {"update": 0.7, "handle": 0.2, "can_exit": 0.12}
        for hook, share in shares.items():
            if self.maybe(share):
                self.hook(place, hook, has_data)
        return f"named({name!r}, {name}(k=7))" if has_data and self.maybe(0.2) else name

    def hook(self, place, hook, has_data):
        extra = {"update": ", dt", "handle": ", event"}.get(hook, "")
        body = [f"note(ctx, {self.number()}{' + self.k' * has_data})"]
        body += ["self.k += 1; self.t = self.t / 2 + ctx.a"] * has_data
        body += self.statement() if self.maybe(0.6) else []
        if hook == "update":
            body += ["ctx.a = (ctx.a + dt * 3) % 10", RISKS[self.count % len(RISKS)]]
        if hook == "can_exit":
            body.append(f"return {self.test()}")
        if hook == "handle":
            body.append(f"if event == {self.one(*EVENTS)}: return {self.command(place)}")
            body.append(f"return event in ({self.one(*EVENTS)}, 'other') and {self.test()}")
        if hook == "update" and self.maybe(0.35):
            body.append(f"if {self.test()} and ctx.trace % 3 == 0: return {self.command(place)}")
        self.lines += [f"    def {hook}(self, ctx{extra}):", *(f"        {x}" for x in body)]

    def statement(self, depth=0):
        def nested(opening):
            return [opening, *(f"    {line}" for line in self.statement(depth + 1))]

        simple = [
            lambda: [f"ctx.b = min(max({self.real()}, -9.0), 9.0)"],
            lambda: [f"ctx.n = ({self.whole()}) % 7"],
            lambda: [f"ctx.flag = bool({self.test()})"],
            lambda: [f"ctx.aim = {self.real()} if {self.test()} else None"],
            lambda: [f"ctx.seen = {self.one('None', 'ctx.a', 'ctx.aim')}"],
            lambda: [f"ctx.mood = Mood.{self.one('CALM', 'WARY', 'ANGRY')}"],
            lambda: [f"ctx.grid[{self.whole()} % 4] += 1"],
            lambda: ["ctx.body.at += Vec(ctx.a, 1)", "ctx.body.load -= 0.25"],
            # Each of these raises for some agents.
            lambda: [
                self.one("ctx.b = 1 / (ctx.trace % 40)", "ctx.grid[ctx.trace % 99 // 24] += 1")
            ],
        ]
        compound = [
            lambda: nested(f"if {self.test()}:") + nested("else:"),
            lambda: nested("for i in range(ctx.n % 3):"),
        ]
        return self.one(*simple, *compound * (depth < 2))

    def real(self, depth=0):
        atoms = [
            "ctx.a",
            "ctx.b",
            "1.5",
            "(ctx.aim or 2)",
            "(ctx.seen or 0.0)",
            "ctx.body.at.x % 3",
        ]
        if depth > 1 or self.maybe(0.5):
            return self.one(*atoms, "ctx.me.random.random()", "ctx.me.random.uniform(-2, 5)")
        left, right = self.real(depth + 1), self.real(depth + 1)
        forms = ["({} + {})", "({} - {})", "min({} * {}, 9.0)", "max({}, {})", "math.sqrt(abs({}))"]
        return self.one(*forms).format(left, right)

    def whole(self):
        atoms = ["ctx.n", "ctx.trace", "int(ctx.a)", "ctx.mood.value", "int(ctx.grid[1])"]
        return self.one(*atoms, "ctx.me.random.randint(0, 5)", "(ctx.n - ctx.trace) // 3")

    def test(self):
        return self.one(
            lambda: f"{self.real()} {self.one('<', '>=')} {self.real()}",
            lambda: f"{self.whole()} % 3 != 0",
            lambda: f"(ctx.flag or {self.whole()} % 2 == 0)",
            "ctx.mood is not Mood.ANGRY",
            "ctx.seen is None",
        )

    def command(self, place):
        force = self.one("", "", "force=True")
        pushable = [each for each in self.root.below if each.can_be_pushed()]
        options = [f"Pop({force})", f"Go({self.target(self.root, 'ctx.n')}, {force})"]
        options.append(
            f"Go({self.target(self.root)}, clear={self.one('True', 'False', 'ctx.flag')})"
        )
        if pushable:
            options.append(
                f"Push({self.reference(self.random.choice(pushable), 'ctx.n')}, {force})"
            )
        return self.one(*options)

    def reference(self, place, argument="3"):
        gives = place.has_data and self.maybe(0.3)
        return f"{place.name}(k={argument})" if gives else repr(place.name)

    def target(self, machine, argument="3"):
        place = self.random.choice(self.one(machine.members, machine.below))
        if place.kind == "parallel" and self.maybe(0.4):
            ends = (self.random.choice([region, *region.below]) for region in place.members[:2])
            return f"({', '.join(self.reference(end, argument) for end in ends)})"
        return self.reference(place, argument)

    def duration(self):
        return self.one("0.5", "1.0", "0.25", "between(0.2, 1.2)", "a / 8", "lambda ctx: ctx.n / 4")

    def condition(self, polled, depth=0):
        if depth < 2 and self.maybe(0.3):
            left, right = self.condition(polled, depth + 1), self.condition(polled, depth + 1)
            forms = ["({} & {})", "({} | {})", "(~{} & {})", "latch(on={}, off={})"]
            return self.one(*forms).format(left, right)
        return self.one(
            lambda: f"(a + b {self.one('<', '>')} {self.random.randint(2, 8)})",
            lambda: f"condition(lambda ctx: noted(ctx, {self.number()}, {self.test()}))",
            lambda: f"after({self.duration()})",
            lambda: f"after({self.duration()})",
            lambda: f"held_for(a > {self.random.randint(1, 5)}, {self.duration()})",
            lambda: f"is_in({self.random.choice(self.root.below).name!r})",
            lambda: (
                f"chance({self.one('0.3', 'a / 12')}{', per=0.5' * (polled and self.maybe(0.5))})"
            ),
            self.one("done", "SHARED", "n.eq(3)"),
        )

    def rule(self, machine):
        def source():
            return repr(self.random.choice(self.one(machine.members, machine.below)).name)

        sources = [source, source, source, lambda: f"[{source()}, {source()}]"]
        arguments = [self.one(*sources, *["ANY"] * (machine.kind == "machine"))]
        pushable = [x for x in machine.below if x.can_be_pushed()] * (machine.kind == "machine")
        verb = self.one("go", "go", "go", "pop", *["push", "push"] * bool(pushable))
        if verb != "pop":
            pushed = verb == "push" and self.reference(self.random.choice(pushable))
            arguments.append(f"to={pushed or self.target(machine)}")
        if verb != "pop" and arguments[1].endswith("(k=3)") and self.maybe(0.7):
            name = arguments[1][3:-5]
            arguments[1:] = f"to={name}", f"make=lambda ctx: {name}(k=noted(ctx, 5, 9 // ctx.n))"
        polled = self.maybe(0.65)
        if not polled and self.maybe(0.2):
            verb, arguments = "react", arguments[:1]
        if not polled:
            arguments.append(f"on={self.one(*EVENTS, 'Signal', f'[{EVENTS[0]}, {EVENTS[2]}]')}")
        if polled or self.maybe(0.3):
            arguments.append(f"when={self.condition(polled)}")
        number = self.number()
        options = {
            f"do=lambda ctx: note(ctx, {number})": 0.2 * polled,
            f"do=lambda ctx, event: note(ctx, {number} + (event == 'noise'))": 0.4 * (not polled),
            "where=lambda ctx, event: event is Signal.HIT or ctx.n < 4": 0.2 * (not polled),
            f"priority={self.random.randint(-1, 2)}": 0.3,
            f"cooldown={self.duration()}": 0.2,
            "force=True": 0.1,
            f"clear={self.one(True, False)}": 0.15 * (verb == "go"),
        }
        if verb == "react":
            options = {
                x: 1 if "event: note" in x else p for x, p in options.items() if x[0] in "dw"
            }
            options[f"cooldown={self.duration()}"] = 0.4
        arguments += [option for option, share in options.items() if self.maybe(share)]
        if "SHARED =" not in self.lines[1]:
            self.lines.insert(1, "SHARED = latch(on=chance(0.4), off=a < 2)")
        self.lines.append(f"{machine.name}.{verb}({', '.join(arguments)})")
