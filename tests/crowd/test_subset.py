"""One-line hooks. Each gives in a crowd what it gives in Python, or is refused."""

import math
import re
import warnings
from functools import cache
from pathlib import Path

import attrs
import numpy as np
import pytest

from aikit import DefinitionError, StateMachine, World, state, value
from aikit.crowd import Crowd
from aikit.crowd.translate.library.maths import compiled_from
from tests.crowd import toys
from tests.crowd.toys import Aim, Ctx, Mood, Rank, Town, Vec

SAME = """
c.f = c.x + c.y * c.i - c.j
c.f = c.x / c.y
c.f = c.i / c.j
c.n = c.i // c.j; c.some = c.i % c.j
c.f = c.x // c.y; c.maybe = c.x % c.y
c.n, c.some = divmod(c.i, c.j)
c.n = c.i ** 3 + 2 ** abs(c.j)
c.f = c.i ** -1
c.f = abs(c.x) ** c.y
c.f = 10.0 ** (c.i * 50)
c.n = (c.i & 6 | c.j ^ 1) + ~c.i
c.n = c.i << c.j
c.n = c.i >> abs(c.j) * 40
c.n = (c.i > 0) + (c.j > 0) - (c.x < 0) + -(c.i < 0) + c.on; c.b = c.on & (c.x > 0) ^ True
c.n = int(c.x); c.some = round(c.y)
c.n = math.floor(c.x) * 10 + math.ceil(c.y) + math.trunc(-c.y)
c.f = min(c.x, c.y); c.maybe = max(c.y, c.x, 0)
c.n = min(c.i, c.j, 2) + max([c.i, 0]) + max(PRIMES)
c.b = 0 < c.x <= c.y or c.i == c.y != 0
c.n = math.isnan(c.x); c.b = not c.x; c.on = bool(c.i and c.y)
c.f = c.x or c.y and 4
c.f = c.maybe or 5
c.f = c.maybe + 1
c.b = c.maybe < 1
c.b = c.maybe == 0; c.on = c.maybe != c.some
c.n = 1 if c.maybe else 2 if c.maybe is None else 3
c.some = None if c.on else c.i; c.maybe = c.some
c.maybe = c.maybe and c.maybe * 2
c.f = abs(c.maybe) + float(c.maybe)
c.f = c.goal.x
c.b = bool(c.goal and c.goal.x > 1); c.v = c.goal or Vec(9, 9)
c.b = c.goal == Vec(3, 4); c.on = c.goal != c.v
c.f = math.sqrt(abs(c.x)) + math.sin(c.y) + math.atan2(c.x, c.y) + math.tanh(c.i)
c.f = math.exp(c.i * 200)
c.f = math.log(abs(c.i) + 1, 2) + math.log10(abs(c.y) + 1) + math.pow(2, c.j)
c.f = math.hypot(c.x, c.y, 2) + math.dist((c.x, 1), c.pair) + math.copysign(1, c.y)
c.f = math.fmod(c.i, 4) + math.degrees(c.y); c.b = math.isclose(c.x, c.y, abs_tol=1)
c.f = np.sqrt(abs(c.y)) + np.clip(c.x, -1, 1) + np.sign(c.j) + np.maximum(c.x, c.y) + np.pi
c.f = float(np.float32(c.y / 3)) + np.floor(c.y); c.n = int(np.int32(c.i)) + np.abs(c.j)
c.f = c.floats[c.i]
c.floats[c.j] += c.x; c.f = c.floats[-1] + len(c.floats)
c.f = sum(c.floats) + max(c.floats) + min(ROAD); c.b = any(c.counts[1]) and all(c.floats)
c.f = c.floats[0] / c.j + 1 / (c.floats[1] - 2)
c.n = int(c.counts[c.i, c.j]); c.counts[c.j][-1] += 1
c.n = c.counts.shape[1] * c.counts.size + c.counts.ndim; a, b, d = c.counts[0]; c.some = int(d)
a, b = c.counts[0]
c.counts[c.cell] = c.i; c.walls[0, 0] = c.j
c.n = int(c.bytes_[0] + c.bytes_[1]) + int(c.bytes_[2] // c.bytes_[2])
c.n = int(c.bytes_[0] + c.i * 40)
c.bytes_[2] = abs(c.i) * 30
c.n = int((c.bytes_[2] if c.on else 0) - 1)
c.b = c.singles[0] > 0.1; c.f = float(c.singles[1] * c.y + 0.1); c.singles[1] = c.y / 3
c.n = int(c.walls[0, 1] + c.walls[0, 1]) + int(~c.walls[0, 1]) + c.walls[0, 1] * 3
c.b = c.walls[0, 1] is True; c.on = (c.i > 0) is True
c.f = ROAD[c.i % 3] * SPEED + c.town.height_at(c.i)
c.b = c.mood is Mood.CALM; c.on = c.mood in (Mood.WARY, Mood.ANGRY)
c.feeling = c.mood if c.on else None; c.b = c.feeling == c.mood or c.mood == 5
c.n = c.mood.value + c.mood.scaled(c.i); c.b = c.mood.is_upset and c.mood.name != "WARY"
c.f = PACE[c.mood]
c.f = PACE.get(c.mood, c.x) + pace(c.mood); c.b = c.mood in PACE
c.mood = Mood(c.i + 2)
c.n = c.rank + c.i; c.b = c.rank > Rank.LOW or not c.rank; c.some = c.rank; c.on = c.rank == c.i
c.side = "right" if c.on else c.side; c.b = c.side == "left" and c.name.startswith("t")
c.v = Vec(c.x, c.y) + 2 * c.body.at * c.i; c.f = abs(-c.v)
c.v += Vec.polar(c.y, length=2); c.b = not c.v
c.v = attrs.evolve(c.v, y=c.i); c.span = dataclasses.replace(c.span, high=5)
c.v = WAYPOINTS[c.i]
c.v = nearest(Vec(c.i, c.j))
c.cell = Cell(c.i)._replace(col=c.j); r, k = c.cell; c.n = r * k + c.cell.parity + c.cell[-1]
c.b = c.cell == (1, c.j) or Cell(c.i, c.j) < c.cell; c.n = len(c.cell + (1,))
c.pair = c.x, c.i; c.x, c.y = c.y, c.x; c.f = c.pair[c.j]
c.span = Span(c.x, c.y)
c.b = c.x in c.span; c.on = Span(0.0, abs(c.y)) >= c.span or c.span == Span(0)
c.body.hurt(c.i, floor=4); body = c.body; body.share += 0.5; c.b = body is c.body
c.pet = Body(c.x) if c.on else None; c.pet.hp += 1
c.body = Body(at=c.v); c.body.hp -= c.i; c.checked.free = c.checked.level
c.f = clamp(c.x, high=2) + triple(c.y) + halve(c.y) + square(c.i)
c.b = hurt(c) or far.evaluate(c); c.f = y(c)
c.n = collatz(c.i * 9) + fibonacci(c.i)
c.cell = first_wall(c.walls) or c.cell
c.f = sometimes_unset(c.on)
for k in range(c.i, c.j, -2): c.n += k
for k in range(0, 3, c.j): c.n += k
for k, (p, q) in enumerate(zip(reversed(PRIMES), c.floats), 1): c.f += k * p * q
for mood in Mood: c.n += mood is c.mood
c.b = c.i in range(1, 9, 2); c.on = c.y not in {0, 2.5} and c.i in PRIMES
c.f = (total := c.x + 1) * total; setattr(c, "n", getattr(c, "i")); c.y = operator.mul(c.y, 2)
assert c.i > 0, "not positive"
c.on and fail(Starved(c.y, fatal=c.on))
c.i < 0 and fail(KeyError)
c.f = c.me.random.gauss(1, 2) + c.me.random.uniform(c.i, 9); c.n = c.me.random.randint(-3, c.i)
c.n = c.me.random.randrange(9, c.i, -2); c.v = c.me.random.choice(WAYPOINTS)
c.f = c.me.random.choice(c.floats); c.mood = c.me.random.choice([Mood.CALM, Mood.ANGRY])
c.n = c.me.id; c.f = c.me.time + c.me.random.expovariate(c.y) - c.me.random.expovariate()
c.n, c.some = c.me.random.choices(PRIMES, k=2)
c.v = c.me.random.choices([c.v, Vec(9)], (c.x, c.j))[0]
c.floats[2] = c.j; c.f = sum(c.me.random.choices(c.floats, weights=c.floats, k=3))
c.mood = c.me.random.choices(list(Mood), c.counts[c.j] if c.on else None if c.i else c.pair)[0]
c.f = math.sqrt(c.x); c.maybe = math.log(c.y)
c.f = math.acos(c.y / 3) + math.atanh(c.j) + math.acosh(c.x)
c.f = math.sin(c.x) + math.fmod(c.y, c.j)
c.f = math.pow(c.y, c.x) + math.log1p(c.j) + math.log(2, c.j)
c.f = math.acos(2) if c.on else 0.0 ** c.j
c.n = (-2) ** (56 + abs(c.i)); c.some = (-1) ** (c.i + 99) + (c.i * 2**28) ** 2
c.n = (c.i * 2**59 + 2**62 - 1) // (c.j or 1); c.some = -abs(c.i) << 60
c.n = len(range(c.i, c.j * 5, 3)) + len(range(c.i, c.j, -2)) * 100
c.f = helpers.near(c.floats, c.x, reach=c.j); c.n, c.b = helpers.wrapped(c.i, "twice")
c.some = helpers.find(c.counts, (c.i, c.j)); c.cell = helpers.flipped(c.cell)
helpers.spread(c.floats, c.i); c.f = helpers.near(c.counts[1], c.maybe or 1)
return Go(Aim(c.x)) if c.on else Push("rest") if c.i > 0 else Pop() if c.j else None
return Go(NAP if c.on else STROLL)
return Go("rest" if c.on else "start", force=c.i > 0)
""".strip().splitlines()

# Where Python has a result that a crowd cannot hold or know, with the error that a crowd raises.
RAISING = {
    "c.f = (-8.0 - abs(c.i)) ** 0.5": ValueError,
    "c.n = (c.i - c.i + 2**62) * 4 % 5": OverflowError,
    "c.n = 2**63 - 1 - 9 + (c.i + 17)": OverflowError,
    "c.n = -(2**63) + 9 - (c.i + 17)": OverflowError,
    "c.n = -(c.i - c.i + -(2**63))": OverflowError,
    "c.n = abs(c.i - c.i + -(2**63))": OverflowError,
    "c.n = (c.i - c.i + -(2**63)) // -1": OverflowError,
    "c.n = (abs(c.i) + 2) ** 63": OverflowError,
    "c.n = (abs(c.i) + 1) << 63 + abs(c.j)": OverflowError,
    "c.n = len(range(-(2**62) - 9 + c.i, 2**62))": OverflowError,
    "c.b = (math.nan + c.y, 1) == (math.nan, 1)": ValueError,
    "c.b = math.nan + c.y in (1, math.nan)": ValueError,
    "c.n = 2 ** (-1 - abs(c.i))": ValueError,
    "c.n = int(1e30 + c.i)": OverflowError,
    "c.f = c.some": TypeError,
    "c.bytes_[2] = 256 + abs(c.i)": OverflowError,  # as from NumPy 2; before that it wrapped
    "c.n = c.me.random.randrange(2**40 + c.i)": OverflowError,
}

REFUSED = {
    "c.n = c.x": "ctx.n holds an int, and is given a float",
    "c.n += 0.5": "ctx.n holds an int, and is given a float",
    "c.n /= 2": "ctx.n holds an int, and is given a float",
    "c.n = max(c.i, c.x)": "ctx.n holds an int, and is given a float",
    "c.b = c.i": "ctx.b holds a bool, and is given an int",
    "c.b = c.maybe and c.on": "ctx.b holds a bool",
    "c.f = None": "ctx.f holds a float, and is given None",
    "c.mood = 1": "ctx.mood holds a Mood",
    "c.mood = Rank.LOW": "ctx.mood holds a Mood",
    "c.side = 'up'": "ctx.side holds 'left' or 'right'",
    "c.cell = Cell(c.x)": "is given a Cell of a float, an int",
    "c.v = c.x, c.y": "ctx.v holds a Vec",
    "c.f = c.singles[0]": "Convert it with int",
    "c.counts[0, 0] = c.x": "a float is stored in an array of int32",
    "c.n = c.i + HUGE": "does not fit the 64 bits",
    "c.checked.level = 2": "a converter or a validator",
    "c.checked.rate = 2": "a converter or a validator",
    "c.v.x = 1": "cannot be assigned",
    "c.name = 'other'": "the same for all agents",
    "c.hpp = 1": "Ctx has no field 'hpp'",
    "c.f = c.body.hpp": "Did you mean 'hp'",
    "c.f = math.sqr(2)": "has no attribute 'sqr'",
    "c.f = missing": "'missing' is not defined",
    "c.f = random.random()": "use ctx.me.random",
    "c.f = random.uniform(0, 1)": "use ctx.me.random",
    "c.f = np.random.rand()": "use ctx.me.random",
    "c.f = RNG.normal()": "use ctx.me.random",
    "c.f = c.town.dice.uniform(0, 1)": "use ctx.me.random",
    "c.me.random.shuffle(c.floats)": "shuffle",
    "c.b = c.me.name == '1'": "Use me.id",
    "c.f = c.me.brain.time": "only `id`, `time` and `random`",
    "c.n = sum(c.me.random.choices(PRIMES, k=c.i))": "Call it in a loop",
    "c.n = HEROS_ME.id": "not the agent's own",
    "c.f = HEROS_DICE.uniform(0, 1)": "not the agent's own",
    "c.f = time.time()": "cannot read the computer's clock",
    "c.f = remembered(c.x)": "call its __wrapped__",
    "c.f = math.gamma(c.x)": "a crowd compiles only acos, acosh,",
    "c.f = np.mean(c.floats)": "only functions of single numbers: absolute,",
    "c.f = statistics.median(PRIMES)": "median cannot be called: it is written in C, or",
    "c.f = sorted(PRIMES)[0]": "compiled with @numba.njit",
    "c.f = BOARD[ALARM]": "list the key in squad_keys",
    "c.f = helpers.listing(c.floats)[0]": "write them into a shared array",
    "c.f = helpers.near(c.floats, c.v)": "give it its fields",
    "c.n = c.on + c.b": "a bool field may hold either",
    "flag = c.on; c.n = ~flag": "a bool field may hold either",
    "c.b = c.on is True": "a bool field may hold either",
    "c.b = c.i is True": "cannot tell a bool from an int",
    "c.b = isinstance(c.i, bool)": "may stand for a bool",
    "c.n = (c.x > 0) + (c.y > 0); c.x = c.floats[0]": "The NumPy number comes from game.py:2",
    "c.n = c.f > 0; c.f = c.x * 2; c.x = c.floats[0]": "kept as a number",
    "u = c.floats[0] if c.on else 1.0; c.n = -(u > 0)": "these may be either",
    "c.i = np.abs(c.j); c.v = c.v * c.i": "isinstance() would differ",
    "Mock()(c)": "",
    "print(c.x)": "use crowd.brain",
    "c.f = c.town.wind": "may change",
    "c.town.wind = 1": "cannot be assigned",
    "SHARED_BODY.hp = 1": "cannot be assigned",
    "count_up()": "a global cannot be changed",
    "WAYPOINTS.append(c.v)": "cannot be called",
    "WAYPOINTS[0] = c.v": "only the items of an array",
    "points = WAYPOINTS; points += [c.v]": "cannot be changed by",
    "c.floats += 1": "cannot be changed by",
    "c.f = (c.floats * 2)[0]": "on a whole array",
    "c.f = c.floats.sum()": "an array's 'sum'",
    "c.f = c.floats[1:][0]": "a slice",
    "c.f = c.floats[c.x]": "needs an int",
    "c.f = c.floats[c.on]": "as a mask",
    "c.f = c.floats[0, 0]": "fewer dimensions",
    "c.counts[0] = 1": "a whole row",
    "c.b = bool(c.floats)": "no truth value",
    "c.f = MASKED[0]": "cannot be shared",
    "c.f = PACE[c.i]": "by a constant or an enum",
    "c.f = TALLIES[c.mood]": "Use a plain dict",
    "c.b = Lenient(c.i) is Lenient.ANY": "has a _missing_",
    "c.b = Senses(c.i) is Senses.SEE": "has a _missing_",
    "c.b = isinstance(str(c.i), str)": "text or an exception that the hook builds",
    "c.b = type(str(c.i)) is str": "text or an exception that the hook builds",
    "c.pet = c.body": "cannot share one object",
    "c.pet = SHARED_BODY": "ctx.pet holds a Body",
    "c.pet = c.body = Body()": "must go straight into a field",
    "new = Body(); c.pet = new": "must go straight into a field",
    "old = c.body; c.body = Body(); c.f = old.hp": "into variables before that",
    "c.b = c.v is c.goal": "Use `==`",
    "c.b = c.i is c.j": "Use `==`",
    "c.b = isinstance(c.x, int)": "may stand for an int",
    "c.f = round(c.x, 2)": "with digits",
    "c.n = c.x & 1": "is not compiled for a float and an int",
    "c.b = c.mood < Mood.WARY": "TypeError",
    "c.f = c.v * c.v": "is not compiled for a Vec and a Vec",
    "c.n = factorial(c.i)": "Recursion",
    "c.f = guarded(c.x)": "`try`",
    "c.n = sum(k for k in PRIMES)": "comprehension",
    "c.n = len([k for k in PRIMES])": "comprehension",
    "c.n = sum(pairs())": "generator",
    "c.f = min(WAYPOINTS, key=abs).x": "with these arguments",
    "c.n = len({c.i: 1})": "a dict or a set",
    "both = zip(PRIMES, PRIMES)": "what a `for` loops over",
    "c.b = f'{c.i}' == '1'": "is not compiled",
    "return 'rest'": "Return Go",
    "return Act(c.x)": "takes no turns, so an Act needs a World",
    "return Go('rset')": "Did you mean 'rest'",
    "return Push('end')": "a final state cannot be pushed",
    "return Go(history('toy'))": "does not run history",
    "return Go(SHARED_AIM)": "would share this instance",
    "return Go(Aim(c.v))": "Aim.at holds a float",
}
if type(np.uint8(1) + 1) is np.uint8:  # as from NumPy 2
    REFUSED["c.i = np.abs(c.j); c.n = int(c.bytes_[0] + c.i)"] = "unless its int is NumPy's"

NAN = math.nan
INPUTS = [
    dict(zip(["x", "y", "i", "j", "on", "maybe", "mood", "rank", "goal"], row, strict=True))
    for row in [
        (1.5, 2.5, 3, 2, True, 0.5, Mood.CALM, Rank.NONE, Vec(3.0, 4.0)),
        (-7.25, -0.5, -7, -2, False, None, Mood.WARY, Rank.LOW, None),
        (0.0, 0.0, 0, 0, False, 0.0, Mood.ANGRY, Rank.HIGH, Vec()),
        (NAN, 3.5, 2, -1, True, -2.0, Mood.WARY, Rank.HIGH, None),
        (math.inf, -3.0, 7, 1, True, None, Mood.CALM, Rank.LOW, Vec(0.5, 0.0)),
        (2.0, 2.0, -1, 5, False, 3.0, Mood.ANGRY, Rank.NONE, Vec(2.0, 1.0)),
    ]
]


def arrays():
    return {
        "floats": np.array([0.5, 2.0, -4.0, 8.0]),
        "counts": np.arange(24, dtype=np.int32).reshape(4, 6)[:, ::2],
        "bytes_": np.array([200, 100, 0], np.uint8),
        "singles": np.array([0.1, 1.7], np.float32),
        "walls": np.array([[False, True], [False, False]]),
    }


SHARED = arrays()


def machine_of(lines):
    """An agent goes to the state of its line on the first tick, and runs that on the second."""
    hooks = []
    for line in lines:
        names = dict(vars(toys))
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            exec(compile(f"def hook(c, dt):\n    {line}", "game.py", "exec"), names)
        hooks.append(state(f"line {len(hooks)}", update=names["hook"]))
    machine = StateMachine(
        "toy", "start", "rest", "end", Aim, toys.NAP, toys.STROLL, *hooks, final=["end"]
    )
    for number, hook in enumerate(hooks):
        machine.go("start", to=hook, when=value(Ctx, "line").eq(number))
    return machine


@cache
def compiled():
    machine = machine_of([*SAME, *RAISING])
    return machine, Crowd(machine, Ctx, town=Town(), seed=1, **SHARED)


def errors_of(subject):
    subject.tick(1)
    try:
        with np.errstate(all="ignore"):
            subject.tick(1)
    except ExceptionGroup as group:
        agents = [re.search(r"\d+", error.__notes__[0])[0] for error in group.exceptions]
        return dict(zip(agents, group.exceptions, strict=True))
    return {}


def run_in_crowd(number):
    crowd = compiled()[1]
    crowd.despawn(crowd.ids)
    ids = crowd.spawn(len(INPUTS), line=number, **{k: [x[k] for x in INPUTS] for k in INPUTS[0]})
    for name, array in arrays().items():
        SHARED[name][...] = array
    errors = errors_of(crowd)
    return [crowd.brain(id) for id in ids], errors


def flat(thing):
    """Every number in a value, and one for each label, for `approx` to compare."""
    if isinstance(thing, np.ndarray):
        return thing.ravel().astype(float).tolist()
    if attrs.has(type(thing)):
        thing = [
            x for x in attrs.astuple(thing, recurse=False) if not isinstance(x, Town | toys.Me)
        ]
    if isinstance(thing, toys.Span):
        thing = thing.low, thing.high
    if isinstance(thing, list | tuple):
        return [each for item in thing for each in flat(item)]
    return [
        float(thing) if isinstance(thing, int | float | np.generic) else hash(str(thing)) % 10**9
    ]


@pytest.mark.slow
@pytest.mark.parametrize("number", range(len(SAME)), ids=SAME)
def test_a_hook_does_what_it_does_in_python(number):
    copies, errors = run_in_crowd(number)
    world, shared = World(seed=1), arrays()
    for copy, given in zip(copies, INPUTS, strict=True):
        world.spawn(copy.name, compiled()[0], Ctx(town=Town(), line=number, **shared, **given))
    expected = errors_of(world)
    assert {k: type(x) for k, x in errors.items()} == {k: type(x) for k, x in expected.items()}
    for name, error in expected.items():
        if isinstance(error, toys.Starved | AssertionError) or "is above" in str(error):
            assert errors[name].args == error.args
    for copy, brain in zip(copies, world, strict=True):
        assert flat(copy.ctx) == pytest.approx(flat(brain.ctx), rel=1e-13, abs=0, nan_ok=True)
        assert (copy.stack, str(copy.find(Aim))) == (brain.stack, str(brain.find(Aim)))


@pytest.mark.slow
@pytest.mark.parametrize("line", RAISING)
def test_a_hook_raises_where_it_cannot_do_what_python_does(line):
    _, errors = run_in_crowd(len(SAME) + list(RAISING).index(line))
    assert [type(error) for error in errors.values()] == [RAISING[line]] * len(INPUTS)


@pytest.mark.parametrize("line", REFUSED)
def test_a_hook_is_refused_with_its_place(line):
    with pytest.raises(DefinitionError) as caught:
        Crowd(machine_of([line]), Ctx, town=Town(), **arrays())
    heading, problem = str(caught.value).splitlines()
    assert heading == "machine 'toy', as a crowd, has 1 problem"
    assert re.match(r"  toy/line 0, hook update: (game|toys)\.py:\d+: ", problem)
    assert REFUSED[line] in problem


@pytest.mark.parametrize(("library", "heading"), [(math, "Of `math`"), (np, "Of NumPy")])
def test_the_manual_lists_the_functions_that_are_compiled(library, heading):
    manual = (Path(__file__).parents[2] / "docs/reference/crowds.md").read_text("utf-8")
    listed = re.search(f"{heading}.*?:(.*?)\\.", manual, re.DOTALL)[1]
    assert re.findall(r"\w+", listed) == compiled_from(library)
