"""Computed durations, chance, and the streams that they draw from."""

import copy
import math
import pickle
import random
import statistics
import subprocess
import sys

import numpy as np
import pytest
from attrs import define, field
from hypothesis import given
from hypothesis import strategies as st

from aikit import (
    ANY,
    DefinitionError,
    Me,
    MissingError,
    State,
    StateMachine,
    UsageError,
    World,
    WrongTypeError,
    after,
    between,
    chance,
    held_for,
    state,
    value,
)
from aikit.common.streams import GAMMA, MASK, mix
from aikit.debug import Recorder, lint, to_mermaid, why_not
from aikit.saves import Unsaved, restore, revive, save
from tests.saves.support import through_json


@define
class Imp:
    x: Unsaved[float] = 2.0
    y: Unsaved[float] = 4.0
    me: Me = field(factory=Me)


x, y = value(Imp, "x"), value(Imp, "y")


def swing(**options):
    machine = StateMachine("m", "a", "b")
    machine.go("a", to="b", **options)
    machine.go("b", to="a", force=True)
    return machine


def ticks_in_a(brain, dt=1):
    return next(count for count in range(1, 10**6) if brain.tick(dt) or brain.state == "b")


def story(brain, ticks=60):
    return [brain.tick(0.5) or brain.state for _ in range(ticks)]


restless = swing(
    when=after(between(0, 2)) & held_for(chance(0.8), between(0, 1)), cooldown=between(1, 3)
)

# Arithmetic

expressions = st.recursive(
    st.sampled_from(["x", "y"]),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*/"), inner | st.just("-0.3")),
        st.builds("(0.1 {} {})".format, st.sampled_from("+-*/"), inner),
        st.builds("{}({})".format, st.sampled_from(["-", "abs"]), inner),
    ),
    max_leaves=6,
)


@given(expressions)
def test_a_calculated_value_its_text_and_its_code_all_give_what_python_does(text):
    numbers, calculated = {"x": 0.7, "y": -1.9}, eval(text)
    try:
        expected = eval(text, numbers)
    except ZeroDivisionError:
        return
    ctx = Imp(0.7, -1.9)
    assert calculated(ctx) == eval(str(calculated), numbers) == expected
    assert ticks_in_a(swing(when=calculated.eq(expected)).start(ctx)) == 1


def test_arithmetic_explains_itself_and_refuses_what_is_no_number():
    assert str((np.float64(1) + abs(x - y) * 2 > y).explain(Imp())).endswith(
        "* 2 is 5.0, y is 4.0)"
    )
    for wrong in (lambda: x + (y > 1), lambda: x * len, lambda: between(1, 2) < x):
        with pytest.raises(WrongTypeError):
            wrong()
    with pytest.raises(DefinitionError, match="levels deep"):
        sum([x] * 200)


# Durations


@pytest.mark.parametrize("duration", [y / x + 1, lambda ctx: ctx.x + 1, between(3, 3)])
def test_a_duration_is_read_once_when_its_timer_starts(duration):
    for options, ticks in [
        ({"when": after(duration)}, 3),
        ({"when": held_for(x > 0, duration)}, 4),
    ]:
        brain = swing(**options).start(Imp())
        brain.tick(1)
        brain.ctx.x = 100
        assert 1 + ticks_in_a(brain) == ticks
    brain = swing(cooldown=duration).start(Imp())
    brain.tick(1)
    brain.ctx.x = 100
    brain.tick(1)
    assert ticks_in_a(brain) == 2


def test_it_is_read_after_enter_and_under_any_each_member_has_its_own():
    machine = StateMachine("m", state("a", enter=lambda ctx: setattr(ctx, "x", 5)), "c", "b")
    machine.go(ANY, to="b", when=after(x))
    brain = machine.start(Imp())
    brain.ctx.x = 50
    brain.push("c"), brain.tick(20), brain.pop()
    assert ticks_in_a(brain) == 5


def test_one_below_zero_is_zero_and_a_bad_one_leaves_the_brain_legal():
    assert ticks_in_a(swing(when=after(-x)).start(Imp()), dt=0) == 1
    for bad in (math.nan, "3", None, math.inf):
        brain = swing(when=after(x)).start(Imp(x=0))
        brain.tick(1)
        brain.ctx.x = bad
        with pytest.raises(DefinitionError, match=f"the duration `x` is {bad!r}"):
            brain.tick(1)
        brain.ctx.x = 2
        assert (brain.state, ticks_in_a(brain)) == ("a", 2)


@pytest.mark.parametrize(
    "wrong",
    [
        lambda: between(3, 1),
        lambda: between("1", 2),
        lambda: after(x > 1),
        lambda: after(lambda: 1),
        lambda: chance(20),
        lambda: chance(math.nan),
        lambda: chance(0.5, per=0),
        lambda: swing(on="hit", when=chance(0.5, per=1)).start(None),
        lambda: swing(when=chance(x)).start(Imp(math.nan)).tick(1),
        lambda: World(seed=1.5),
    ],
)
def test_bad_input_is_refused(wrong):
    with pytest.raises(DefinitionError):
        wrong()


# Chance


@pytest.mark.parametrize("settle", [False, True])
@pytest.mark.parametrize("rate", [1, 7, 60])
def test_a_chance_per_second_is_the_same_at_any_frame_rate(rate, settle):
    machine = StateMachine("m", "a", "c", "b", final=["b"], settle=settle)
    machine.go(ANY, to="b", when=chance(x / 5, per=2))
    machine.go("a", to="c"), machine.go("c", to="a")
    world = World(seed=3)
    for number in range(600):
        world.spawn(str(number), machine, Imp())
    for _ in range(2 * rate):
        world.tick(1 / rate)
    assert sum(brain.done for brain in world) / 600 == pytest.approx(0.4, abs=0.06)


def test_the_generator_is_splitmix64():
    assert [mix(1234567 + n * GAMMA & MASK) for n in (1, 2)] == [
        6457827717110365317,
        3203168211198807973,
    ]


@pytest.mark.slow
def test_a_stream_follows_from_the_seed_and_the_name_alone():
    def draws(names, seed=5):
        world = World(seed=seed)
        return [world.spawn(name, restless, Imp()).ctx.me.random.random() for name in names]

    assert draws(["ana", "7"]) == draws(["bo", "7", "ana"])[:0:-1]
    assert len({*draws(["ana", "7", "07", "٧"]), *draws(["ana", "7"], seed=-5)}) == 6
    code = "from tests.conditions.test_chance import *\n"
    code += "print(story(World(seed=5).spawn('ana', restless, Imp())))"
    elsewhere = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert elsewhere.strip() == str(story(World(seed=5).spawn("ana", restless, Imp())))
    assert story(restless.start(Imp()), 400) != story(restless.start(Imp()), 400)


def test_a_respawned_name_gets_a_new_stream_and_one_that_never_drew_is_forgotten():
    def life(world):
        told = story(world.spawn("ana", restless, Imp()))
        world.despawn("ana")
        return told

    world, later = World(seed=1), World()
    first = life(world)
    world.spawn("spark", swing(), None), world.despawn("spark")
    data = through_json(save(world))
    assert data["world"]["lives"] == {"ana": 1}
    restore(later, data)
    assert first != life(world) == life(later)


@pytest.mark.parametrize("seed", [None, 4])
@pytest.mark.parametrize("ticks", range(8))
def test_saves_and_copies_draw_what_the_original_does(seed, ticks):
    brain = restless.start(Imp(), seed=seed)
    story(brain, ticks)
    twins = [
        revive(restless, Imp(), through_json(save(brain))),
        copy.deepcopy(brain),
        pickle.loads(pickle.dumps(brain)),
    ]
    expected = story(brain), brain.ctx.me.random.random()
    assert [(story(twin), twin.ctx.me.random.random()) for twin in twins] == [expected] * 3


def test_asking_and_recording_change_no_draw():
    machine = swing(
        when=chance(0.5) & value(lambda ctx: ctx.me.random.random()).ne(2) & after(between(0, 1))
    )
    watched, told = machine.start(Imp(), seed=9), []
    with Recorder(watched):
        for _ in range(60):
            why_not(watched, "b")
            told += story(watched, 1)
    assert told == story(machine.start(Imp(), seed=9))


def test_the_tools_show_them():
    machine = swing(when=after(x + 1) & chance(y / 8), cooldown=between(1, 2))
    machine.go("a", to="b", when=chance(0.5), priority=1), machine.go("a", to="a", when=chance(0.5))
    assert "after(x + 1) (awake for 0 of 3)" in str(why_not(machine.start(Imp(), seed=0), "b"))
    assert "cooldown between(1, 2)" in to_mermaid(machine) and lint(machine) == []


# Me


def test_me_leads_to_its_own_brain_and_holds_it_weakly():
    @define
    class Brood(State):
        eggs: int = 3

    class Plain:
        def __init__(self):
            self.who = Me()

    machine, ctx = StateMachine("m", Brood, "b"), Plain()
    brain = machine.start(ctx, name="hen")
    assert (ctx.who.name, ctx.who.brain, ctx.who.find(Brood)) == ("hen", brain, Brood())
    with pytest.raises(UsageError, match="the running brain 'hen' has"):
        machine.start(ctx)
    with pytest.raises(UsageError, match="the running brain 'hen' has"):
        revive(machine, ctx, save(brain))
    brain.go("b")
    with pytest.raises(MissingError, match="no active Brood"):
        ctx.who.find(Brood)
    del brain
    with pytest.raises(UsageError, match="has no brain"):
        ctx.who.random.random()
    ctx.other = Me()
    with pytest.raises(DefinitionError, match="2 fields"):
        machine.start(ctx)


def test_me_has_the_number_in_its_name_and_the_time_since_its_spawn():
    world = World()
    world.tick(5)
    numbered, named = (world.spawn(name, swing(), Imp()).ctx.me for name in ("7", "imp 7"))
    world.tick(2)
    assert (numbered.id, numbered.time) == (7, 2)
    with pytest.raises(UsageError, match="is called 'imp 7'"):
        _ = named.id


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1], "2 items and 1 weights"),
        ([3, -1], "a weight of -1"),
        ([0, 0], "add up to 0"),
        ([1, math.nan], "add up to nan"),
        ([1, math.inf], "add up to inf"),
    ],
)
def test_choices_refuses_weights_that_give_no_odds(weights, message):
    brain = swing().start(Imp())
    with pytest.raises(ValueError, match=message):
        brain.ctx.me.random.choices("ab", weights)


def test_its_dice_are_distributed_as_those_of_the_standard_library():
    brain, standard = swing().start(Imp(), seed=2), random.Random(2)

    def shuffled(dice):
        rows = np.arange(8).reshape(4, 2) if dice is not standard else [[0], [2], [4], [6]]
        dice.shuffle(rows)
        assert sorted(row[0] for row in rows) == [0, 2, 4, 6]
        return int(rows[0][0])

    for roll in (
        lambda dice: dice.uniform(-3, 5),
        lambda dice: dice.randint(1, 6),
        lambda dice: dice.randrange(20, 0, -3),
        lambda dice: dice.randrange(10**30) % 1000,
        lambda dice: dice.choice([1, 5, 20]),
        lambda dice: dice.gauss(10, 2),
        lambda dice: dice.expovariate(0.5),
        lambda dice: sum(dice.choices([1, 5, 20], k=2)),
        lambda dice: sum(dice.choices([999, 1, 5, 20, 999], iter([0, 6, 3, 1.5, 0]), k=2)),
        shuffled,
    ):
        ours, theirs = ([roll(d) for _ in range(3000)] for d in (brain.ctx.me.random, standard))
        spread = statistics.stdev(theirs)
        assert statistics.fmean(ours) == pytest.approx(statistics.fmean(theirs), abs=spread / 10)
        assert statistics.stdev(ours) == pytest.approx(spread, rel=0.08)
