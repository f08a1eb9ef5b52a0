"""Random machines of tasks, whose hooks lint can read."""

from itertools import count

from attrs import Factory, define

from aikit import (
    ANY,
    Fail,
    Parallel,
    StateMachine,
    Succeed,
    Tokens,
    after,
    done,
    failed,
    named,
    state,
    succeeded,
    value,
)
from aikit.tasks import (
    Script,
    call,
    check,
    choice,
    fallback,
    invert,
    loop,
    option,
    race,
    repeat,
    retry,
    sequence,
    step,
    wait,
)


@define
class Agent:
    hp: int = 1
    armed: bool = False
    tokens: Tokens = Factory(lambda: Tokens(1))


hp, armed = value(Agent, "hp"), value(Agent, "armed").eq(True)
TESTS = [hp < 2, hp < 3, hp > 1, armed]


def toggle(ctx):
    ctx.armed = not ctx.armed


def gamble(ctx):
    return None if ctx.armed else Fail()


class Errand(Script):
    async def run(self, ctx):
        await wait(on="ping", timeout=2)


class Maker:
    def __init__(self, rng):
        self.rng, self.numbers = rng, count()

    def name(self):
        return f"n{next(self.numbers)}"

    def leaf(self):
        name, test = self.name(), self.rng.choice(TESTS)
        return name, self.rng.choice(
            [
                name,
                wait(1, name=name),
                wait(until=test, name=name),
                wait(on="ping", fail_if=test, name=name),
                check(test, name=name),
                call(toggle, name=name),
                call(gamble, name=name),
                named(name, Errand),
                state(name, update=lambda ctx, dt: Succeed() if ctx.hp else None),
                state(name, handle=lambda ctx, event: Fail()),
            ]
        )

    def member(self, depth):
        """A member with its name."""
        rng = self.rng
        name, member = self.group(depth) if depth and rng.random() < 0.6 else self.leaf()
        wrappers = [loop, repeat, retry, lambda x: repeat(x, 2), lambda x: retry(x, 2)]
        wrappers += [lambda x: step(x, seconds=2), lambda x: step(x, timeout=2)]
        wrappers += [invert, lambda x: repeat(x, hp), lambda x: retry(x, hp)]
        return name, rng.choice(wrappers)(member) if rng.random() < 0.3 else member

    def group(self, depth):
        rng, name = self.rng, self.name()
        kind = rng.choice([sequence, sequence, fallback, choice, race, Parallel, StateMachine])
        if kind is StateMachine:
            return name, self.machine(name, depth)
        names, members = zip(
            *(self.member(depth - 1) for _ in range(rng.randint(2, 3))), strict=True
        )
        if kind is choice:
            options = [
                option(x, rng.randint(1, 2), when=rng.choice([None, *TESTS])) for x in members
            ]
            return name, choice(name, *options, every=rng.choice([None, 1]))
        made = kind(name, *members)
        if kind not in (Parallel, race) and rng.random() < 0.2:
            made.limit(names[-1], lambda ctx: ctx.tokens)
        return name, made

    def machine(self, name, depth, **options):
        rng = self.rng
        names, members = zip(*(self.member(depth - 1) for _ in range(2)), strict=True)
        end = self.name()
        made = StateMachine(
            name, *members, end, **{rng.choice(["final", "failing"]): [end]}, **options
        )
        inside = [path for path in made.paths if "/" in path]
        for _ in range(rng.randint(0, 5)):
            source = rng.choice([*names, *names, ANY, *rng.sample(inside, min(len(inside), 2))])
            ends = [] if source in inside else [done, succeeded, failed]
            made.go(
                source,
                to=rng.choice([*names, end]),
                when=rng.choice([None, after(2), *TESTS, *ends]),
                on=rng.choice([None, None, None, "ping"]),
                name=self.name(),
            )
        if rng.random() < 0.2:
            made.require(names[0], armed, via=names[1])
        return made


def random_machine(rng):
    return Maker(rng).machine("m", 3, settle=rng.random() < 0.2)
