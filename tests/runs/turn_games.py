"""Generated machines that take turns, and the game that performs their actions.

A *probe* is a member whose timer is known, so that the log shows whether it kept time.
"""

from attrs import define, evolve, frozen

from aikit import Act, Fail, State
from tests.runs import vocabulary
from tests.runs.cases import Code, call_of
from tests.runs.game import Game
from tests.runs.generator import Generator
from tests.runs.vocabulary import FLAGS, Agent, Hooks, Listening, perform, state_of
from tests.runs.ways import Way

ROUNDS = 16
LENGTHS = (1, 1, 2, 2, 3, 4, 0.4, 1.5)
LEAF_FORMS = {"act": 9, "timed_state": 4, "wait": 2, "call": 2, "check": 1, "probe": 3}
FORMS = {"series": 6, "choice": 3, "rounds": 2, "loop": 1, "step": 2, "machine": 2}
FORMS |= {"invert": 1, "plan": 2}
# No round of these machines that ends can run nearly so many hooks.
MAX_HOOKS = 2000


class Endless(BaseException):
    """It is no `Exception`, so that nothing in the engine catches it."""


@frozen
class Deed:
    """An action. The game has its `effect`, which may be to refuse it."""

    name: str
    effect: str = ""


@frozen
class Asks:
    """A function for `act`."""

    deed: Deed
    gives_up: str = ""

    def __call__(self, ctx):
        ctx.note("update", self.deed.name)
        return perform(ctx, self.gives_up) or self.deed


@define
class Acting(Listening):
    def update(self, ctx, dt):
        return self.hook(ctx, "update", dt) or Act(Deed(self.name, dict(self.effects)["deed"]))


@define
class Counting(Hooks, State[Agent]):
    """It logs its actions and is never refused, so it acts in each turn in which it is awake."""

    def update(self, ctx, dt):
        return Act(Deed(self.name))


@frozen
class Rings:
    """A probe's `do`."""

    kind: str
    name: str
    length: float

    def __call__(self, ctx):
        ctx.note("rings", self.name, self.kind, self.length)


def perform_deed(brain, deed):
    brain.ctx.note("tries", deed.name)
    result = perform(brain.ctx, deed.effect)
    brain.ctx.note("refused" if isinstance(result, Fail) else "performed", deed.name)
    return result


NAMES = {each.__name__: each for each in (Deed, Asks, Rings)} | {
    "acting": lambda name, **effects: state_of(Acting, name, **effects),
    "counting": lambda name: state_of(Counting, name),
}


def build(machine, **names):
    return vocabulary.build(machine, **NAMES, **names)


class TurnGenerator(Generator):
    """Its machines do one thing at a time, and its cases pause between any two rounds."""

    def __init__(self, seed):
        super().__init__(seed)
        self.is_timed = self.is_sleepy = False
        self.may_raise = self.chance(0.2)

    def case(self):
        case = super().case()
        return evolve(case, paces=(1,) * len(case.paces), is_watched=True)

    def inputs(self, commands, agents):
        lines = [line for _, line in super().inputs(commands, agents)[:-1]]
        lines = [line for line in lines if line not in ("tick 0", "pause")]
        lines += [f"speed {self.pick(0.5, 2, 3)}"] * self.chance(0.3)
        timed = [(self.random.randrange(ROUNDS), line) for line in lines]
        timed += [(time, "pause") for time in range(ROUNDS)]
        self.random.shuffle(timed)
        return (*sorted(timed, key=lambda each: each[0]), (ROUNDS, "stop"))

    def length(self):
        if self.chance(0.2):
            return Code(self.pick("between(0.5, 3)", "1 + n", "2 / (n + 1)"))
        return self.pick(*LENGTHS)

    def deed(self):
        return self.pick("", "fail", f"{self.pick(*FLAGS)}: fail", self.effect(), self.effect())

    def state(self, name, scope, *, is_step=False):
        if self.chance(0.5):
            return super().state(name, scope, is_step=is_step)
        update = self.pick(None, None, self.reply(scope))
        return call_of("acting", name, deed=self.deed(), update=update)

    def task(self, name, depth, scope):
        has_room = depth > 0 and self.members_left > 0 and self.chance(0.35 + 0.2 * depth)
        forms = FORMS if has_room else LEAF_FORMS
        (form,) = self.random.choices(list(forms), list(forms.values()))
        self.names.append(name)
        return getattr(self, form)(name, depth, scope)

    def loops(self, name, depth, scope):
        return self.loop(name, depth, scope)

    def act(self, name, depth, scope):
        gives_up = f"{self.pick(*FLAGS)}: fail" * self.chance(0.25)
        return call_of("act", Code(call_of("Asks", Deed(name, self.deed()), gives_up)), name)

    def probe(self, name, depth, scope):
        kind, length = self.pick("seconds", "timeout", "after", "cooldown"), self.pick(*LENGTHS)
        inner = name if kind in ("seconds", "timeout") else self.name()
        state, rings = call_of("counting", inner), Code(Rings(kind, inner, length))
        if kind == "seconds" and self.chance(0.6):
            return self.interrupted(name, length)
        if kind == "seconds":
            return call_of("step", state, seconds=length, do=rings)
        if kind == "timeout":
            return call_of("step", state, timeout=length, otherwise=rings)
        if kind == "after":
            rule = call_of("go", inner, to="over", when=Code(f"after({length})"), do=rings)
            return call_of("machine", name, state, "over", final=["over"], rules=[rule])
        once = call_of("step", call_of("act", Code(Asks(Deed(inner))), inner), do=rings)
        other = call_of("wait", 1, name=self.name())
        return call_of("choice", name, call_of("option", once, 2, cooldown=length), other)

    def interrupted(self, name, length):
        """A timed step that is pushed aside now and then."""
        inner, other = self.name(), self.name()
        rings = Code(Rings("seconds", inner, length))
        timed = call_of("step", call_of("counting", inner), seconds=length, do=rings)
        rules = [
            call_of("push", inner, to=other, when=Code("chance(0.4)")),
            call_of("pop", other, when=Code(f"after({self.pick(1, 2)})")),
            call_of("go", inner, to="over", when=Code("done")),
        ]
        members = timed, call_of("idle", other), "over"
        return call_of("machine", name, *members, final=["over"], rules=rules)


class BoundedLog(list):
    def append(self, entry):
        if len(self) > MAX_HOOKS:
            raise Endless(self[-20:])
        super().append(entry)


class TurnGame(Game):
    """It marks the start and the end of each round in the log."""

    def recruit(self, name):
        if type(self.log) is list:
            self.log = BoundedLog()
        return super().recruit(name)

    def tick(self, dt):
        self.log.append(("round", "begins"))
        with self.noting_errors():
            self.world.turn(perform_deed)
        self.log.append(("round", "ends", *((each.name, each.time) for each in self.world)))


class InTurns(Way):
    """List it after another way, as in `class Both(Recorded, InTurns)`."""

    def begin(self, case, machine):
        return TurnGame(case, machine, case.paces)

    def frames(self, case, start, end):
        return [1] * (end - start)
