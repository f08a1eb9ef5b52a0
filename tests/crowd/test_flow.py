"""Generated functions of tangled branches and loops, whose variables change their kinds."""

import os
from random import Random
from typing import NamedTuple

import numpy as np
import pytest
from attrs import astuple, define

from aikit import StateMachine, state, value
from aikit.crowd import Crowd

SEEDS = range(int(os.environ.get("CROWD_FLOWS", 1)))
FUNCTIONS, AGENTS = 6, 8


class Pair(NamedTuple):
    first: int
    second: float


@define
class Ctx:
    items: np.ndarray
    which: int
    i: int
    x: float
    trace: int = 0
    total: float = 0.0


class FunctionMaker:
    """`a` and `b` are ints, `u` is a float, `m` is an int or None, and `p` is a Pair or None."""

    def __init__(self, random):
        self.random, self.helpers = random, 0

    def one(self, *options):
        picked = self.random.choice(options)
        return picked() if callable(picked) else picked

    def whole(self, depth=0):
        atoms = ["a", "b", "c.i", "2", "(m or 3)", "c.trace % 5", "(p.first if p else 1)"]
        if depth > 1 or self.random.random() < 0.5:
            return self.one(*atoms * 6, "m", "late", "int(c.items[b % 4])")
        left, right = self.whole(depth + 1), self.whole(depth + 1)
        forms = ["({} + {})", "({} - {})", "({} * {} % 11)", "max({}, {})", "({} and {})"]
        choice = f"({left} if {self.test(depth + 1)} else {right})"
        return self.one(*forms, choice, "({} // ({} % 9 - 4))").format(left, right)

    def test(self, depth=0):
        if depth < 2 and self.random.random() < 0.4:
            forms = ["({} and {})", "({} or {})", "(not {} or {})"]
            return self.one(*forms).format(self.test(depth + 1), self.test(depth + 1))
        return self.one(
            lambda: f"{self.whole(depth + 1)} % 3 == 1",
            lambda: f"-2 < {self.whole(depth + 1)} < u",
            *["m is None", "m", "p is not None", "u > 1.5", "a in (0, 1, 4)"],
        )

    def block(self, depth, in_loop):
        count = self.random.randint(1, 3)
        return [f"    {x}" for _ in range(count) for x in self.statement(depth, in_loop)]

    def statement(self, depth, in_loop):
        def compound(opening, loops):
            lines = [opening, *self.block(depth + 1, in_loop or loops)]
            return lines + self.one([], lambda: ["else:", *self.block(depth + 1, in_loop)])

        def while_loop():
            count = f"w{depth}"
            opening = self.one(f"while {count} < 4 and {self.test()}:", "while True:")
            first, *rest = compound(opening, True)
            return [f"{count} = 0", first, f"    {count} += 1", f"    if {count} > 3: break", *rest]

        simple = [
            lambda: [f"a, b = b, {self.whole()} % 17"],
            lambda: [f"{self.one('a', 'late')} = {self.whole()} % 13"],
            lambda: [f"u = {self.one('u / 2 + a', 'c.x', '1', 'p.second if p else -u')}"],
            lambda: [f"m = {self.one('None', self.whole)}"],
            lambda: [f"p = {self.one('None', 'Pair(a, u)', 'Pair(1, 2.5)', 'p and Pair(b, 0)')}"],
            lambda: [f"c.trace = (c.trace * 31 + {self.whole()}) % 10007; c.total += u"],
            lambda: [f"if {self.test()}: return {self.whole()}"],
            *[lambda: [f"if {self.test()}: {self.one('break', 'continue')}"]] * 3 * in_loop,
            *[lambda: [f"b = helper_{self.helpers - 1}(c, a, m)"]] * bool(self.helpers % 3),
        ]
        nested = [
            lambda: compound(f"if {self.test()}:", False),
            lambda: compound(
                f"for {self.one('a', 'late', 'm')} in range({self.whole()} % 4):", True
            ),
            lambda: compound(f"for {self.one('m in (1, None, b)', 'u in c.items')}:", True),
            while_loop,
        ]
        return self.one(*simple, *nested * (3 - depth))

    def function(self):
        lines = [f"def helper_{self.helpers}(c, a, m):", "    b, u, p = 1, c.x, None"]
        lines += [f"    if {self.one('a % 8', 'True')}: late = 4", *self.block(0, False)]
        self.helpers += 1
        return "\n".join([*lines, "    return a * 7 + b + (m or 0) + int(u)"])


def outcome(function, ctx):
    try:
        function(ctx, 1.0)
    except (ArithmeticError, TypeError, NameError) as error:
        return type(error)
    return None


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_generated_functions_run_as_in_python(seed):
    random, names = Random(seed), {"Pair": Pair}
    maker, hooks = FunctionMaker(random), []
    for number in range(FUNCTIONS):
        source = maker.function()
        source += f"\ndef hook(c, dt): c.i = helper_{number}(c, c.i, c.i if c.i % 3 else None)"
        print(source)
        exec(source, names)
        hooks.append(state(str(number), update=names["hook"]))
    machine = StateMachine("flow", "start", *hooks)
    for number, hook in enumerate(hooks):
        machine.go("start", to=hook, when=value(Ctx, "which").eq(number))
    items = np.array([0.5, -2.0, 3.25, 7.0])
    crowd = Crowd(machine, Ctx, items=items)

    for number, hook in enumerate(hooks):
        given = [(random.randint(-5, 12), random.uniform(-3, 6)) for _ in range(AGENTS)]
        crowd.despawn(crowd.ids)
        ids = crowd.spawn(AGENTS, which=number, i=[i for i, _ in given], x=[x for _, x in given])
        crowd.tick(1)
        try:
            errors = crowd.tick(1) or ()
        except ExceptionGroup as group:
            errors = group.exceptions
        contexts = [Ctx(items, number, *each) for each in given]
        expected = [outcome(hook.update, ctx) for ctx in contexts]
        assert [type(error) for error in errors] == list(filter(None, expected)), number
        found = [astuple(crowd.brain(id).ctx)[1:] for id in ids]
        assert found == [astuple(ctx)[1:] for ctx in contexts], number
