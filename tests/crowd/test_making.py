"""What a crowd makes of contexts, states and machines, and what it refuses."""

import dataclasses
import itertools
import random
import re
import subprocess
import sys
from enum import Flag
from typing import Literal

import attrs
import numpy as np
import pytest
from attrs import define, field, frozen

from aikit import (
    ANY,
    Condition,
    DefinitionError,
    Fail,
    Go,
    Live,
    MissingKeyError,
    Pool,
    State,
    StateMachine,
    Tokens,
    UsageError,
    World,
    WrongTypeError,
    history,
    named,
    state,
    succeeded,
    value,
)
from aikit.blackboard import Blackboard, Key, shared
from aikit.crowd import Crowd, column
from aikit.files import Catalog, Watcher
from aikit.services import All, ServiceLocator
from aikit.tasks import act, action, invert, plan, race, sequence, wait

# All crowds of this machine share one compiled tick, since it reads no field.
IDLE = StateMachine("idle", "idle")


@define
class Bot:
    hp: float = 1.0
    n: int = 0


def problems_of(machine, context=Bot, *providers, **options):
    with pytest.raises(DefinitionError) as caught:
        Crowd(machine, context, *providers, **options)
    return str(caught.value)


def test_all_that_a_crowd_does_not_run_is_refused_by_name_at_once():
    inner = StateMachine("inner", "a", "b", failing=["b"])
    m = StateMachine("m", inner, "c", "d", state("e", update=lambda ctx, dt: Fail()), settle=True)
    m.limit("c", lambda ctx: Tokens(1))
    m.claim("d", lambda ctx: Pool([1]))
    m.go("c", to=history(inner), on=Bot)
    m.go(inner, to="d", when=succeeded)
    m.require("c", value(Bot, "hp") > 0, via="d")
    m.defer("d", on="later")
    text = problems_of(m)
    features = ["settle", "tokens", "claims", "history", "class events", "requirements", "defer"]
    features += [f"outcomes, such as {x}" for x in ("failing=", "`succeeded`", "Fail()")]
    assert [each for each in features if f"does not run {each}" not in text] == []
    assert text.startswith("machine 'm', as a crowd, has 10 problems")


TASKS = {
    "step": wait(1),
    "sequence": sequence("errand", wait(1), "b"),
    "race": race("errand", wait(1), "b"),
    "act": act(lambda ctx: "dig", "dig"),
    "invert": invert(wait(1)),
    "plan": plan("heal", value(Bot, "hp") > 1, action(wait(1), sets={value(Bot, "hp"): 2.0})),
}


@pytest.mark.parametrize(("form", "task"), TASKS.items())
def test_tasks_are_refused_as_members_and_as_the_root(form, task):
    for machine in (StateMachine("m", "a", task), task):
        assert re.findall(r"does not run tasks, such as this (\w+)", problems_of(machine)) == [form]


def test_all_is_refused_with_a_hint_that_gives_a_crowd():
    @frozen
    class Sense:
        reach: float

    def sense(ctx, dt):
        for each in ctx.senses:
            ctx.reach += each.reach

    def scout(annotation):
        fields = {"senses": field(type=annotation), "reach": field(type=float, default=0.0)}
        return attrs.make_class("Scout", fields)

    machine, services = StateMachine("m", state("sensing", update=sense)), ServiceLocator()
    services.register(Sense, Sense(3.0))
    services.register(Sense, Sense(4.0), name="ears")
    for providers in ([services], []):
        problem = problems_of(machine, scout(All[Sense]), *providers)
        assert re.search(r"senses is All\[Sense\].* as in senses=services.all\(Sense\)", problem)
    crowd = Crowd(machine, scout(tuple[Sense, ...]), senses=services.all(Sense))
    crowd.spawn(1)
    crowd.tick(1)
    assert crowd["reach"].tolist() == [7]


def test_each_hook_that_is_refused_gets_one_line_with_its_file_and_line():
    def roll(ctx):
        ctx.hp = random.random()

    def halve(ctx, dt):
        ctx.n /= 2

    m = StateMachine("m", state("a", enter=roll, update=halve), state("b", exit=roll))
    m.go("a", to="b", when=lambda ctx: ctx.hpp, do=lambda ctx: Go("a"))
    line = roll.__code__.co_firstlineno
    assert [each.split(": ")[:2] for each in problems_of(m).splitlines()[1:]] == [
        ["  m/a, hook enter", f"test_making.py:{line + 1}"],
        ["  m/a, `do` of the rule `go a -> b`", f"test_making.py:{line + 7}"],
        ["  m/a, the condition of the rule `go a -> b`", f"test_making.py:{line + 7}"],
        ["  m/a, hook update", f"test_making.py:{line + 4}"],
    ]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"t": (float, field(factory=random.random))}, "its constructor: `random`"),
        ({"t": (int, field(factory=itertools.count().__next__))}, "cannot be called"),
        ({"t": (int, field(default=0.5))}, "t is 0.5, and is declared to be an int"),
        ({"t": (list, field())}, "t is list, which a column cannot hold"),
        ({"t": (float, field(factory=lambda: 1 / 0))}, "its constructor raised ZeroDivisionError"),
    ],
)
def test_a_state_whose_data_columns_cannot_hold_is_refused(body, message):
    names = {"__annotations__": {"t": body["t"][0]}, "t": body["t"][1]}
    assert message in problems_of(StateMachine("m", "a", define(type("S", (State,), names))))


def test_a_context_that_columns_cannot_hold_is_refused_field_by_field():
    @define
    class Odd:
        names: list[str]
        senses: Flag("Senses", "SEE HEAR")
        grid: np.ndarray = field(factory=lambda: np.zeros(3))
        bot: Bot = Bot()  # noqa: RUF009
        live: int = 0

    lines = problems_of(IDLE, Odd, live=Live(lambda: 1)).splitlines()
    assert [line.split()[0] for line in lines] == [
        *("Crowd(Odd)", "live", "names", "senses", "grid", "all"),
    ]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((Bot, IDLE), {}, "give a machine"),
        ((IDLE, Bot()), {}, "attrs.define"),
        ((IDLE, Bot, 3), {}, "is not a provider"),
        ((IDLE, Bot), {"hpp": 1}, "Did you mean 'hp'"),
        ((IDLE, Bot), {"hp": "1"}, "Give float"),
        ((IDLE, Bot), {"hp": np.zeros(3)}, "Give float"),
        ((IDLE, Bot), {"hp": column("hp")}, "a number that each agent always has"),
        ((IDLE, Bot), {"hp": column("m")}, "has no field 'm'"),
        ((IDLE, Bot), {"seed": 0.5}, "Give a whole number"),
        ((IDLE, Bot), {"cache": True}, "the path of a folder"),
        ((IDLE, Bot), {"squad_keys": Key("hp", float)}, "Give a list"),
        ((IDLE, Bot), {"squad_keys": ["hp"]}, "is not a Key"),
        ((IDLE, Bot), {"squad_keys": [Key("hp", str)]}, "Give both the same type"),
        ((IDLE, Bot), {"squad_keys": [Key("hp", float, factory=float)]}, "has a factory"),
        (
            (IDLE, Bot, Blackboard(keys=[Key("hp", float)])),
            {},
            "Leave the board out, list its keys",
        ),
        ((IDLE, Bot), {"squad_keys": [Key("seen", float)]}, "no field is for a key"),
    ],
)
def test_wrong_arguments_are_refused(arguments, options, message):
    assert message in problems_of(*arguments, **options)


def test_providers_and_keywords_give_starting_values_as_in_bind():
    @frozen
    class Tuning:
        speed: float

    @define
    class Walker:
        tuning: Tuning
        bot: Bot = field(factory=Bot)
        _step: float = 1.0
        side: Literal["left", "right"] = "left"
        at: tuple[int, int] = (0, 0)

    services = ServiceLocator()
    services.register(Tuning, Tuning(2.0))
    crowd = Crowd(IDLE, Walker, services, step=3, bot__n=5)
    crowd.spawn(1)
    crowd.spawn(2, tuning__speed=[4, 5], bot__hp=0, side=["right", "left"], at=(1, 2))
    assert [crowd.brain(id).ctx for id in (0, 1)] == [
        Walker(Tuning(2), Bot(1, 5), 3),
        Walker(Tuning(4), Bot(0, 5), 3, "right", (1, 2)),
    ]


def test_spawning_runs_factories_converters_validators_and_post_init_for_each_agent():
    numbers = itertools.count()

    @dataclasses.dataclass
    class Kit:
        weight: float = 1.0
        double: float = dataclasses.field(init=False)

        def __post_init__(self):
            self.double = self.weight * 2

    @define
    class Recruit:
        level: int = field(converter=int, validator=attrs.validators.ge(0))
        serial: int = field(factory=lambda: next(numbers))
        kit: Kit = field(factory=Kit)

    crowd = Crowd(IDLE, Recruit)
    crowd.spawn(2, level=["3", 4.5], kit__weight=np.array([5, 6]))
    assert [crowd[x].tolist() for x in ("level", "serial", "kit.double")] == [
        [3, 4],
        [0, 1],
        [10, 12],
    ]
    with pytest.raises(ValueError, match="must be >= 0"):
        crowd.spawn(2, level=[1, -1])
    with pytest.raises(DefinitionError, match="a converter or a validator"):
        crowd["level"] = -1
    assert (len(crowd), crowd["level"].flags.writeable) == (2, False)


ALARM, ROUNDS = Key("alarm", bool, default=False, ttl=2.0), Key("rounds", int)


@define
class Sentry:
    squad: Blackboard
    hp: float = 1.0
    alarm = shared(ALARM, board="squad")
    rounds = shared(ROUNDS, board="squad")


class Counting:
    """A mixin, listed after State."""

    def enter(self, ctx):
        ctx.hp += 1


class Watch(State[Sentry], Counting):
    """A plain class, with a field that is set late, and one that is not annotated."""

    began: float
    PATIENCE = 2

    def __init__(self, then="Sleep"):
        self.then, self.waited = then, 0.0

    def update(self, ctx, dt):
        self.waited += dt
        if ctx.hp > 5:
            ctx.alarm = True
        if ctx.hp < 0:
            ctx.hp += ctx.rounds if ctx.hp < -5 else self.began
        return Go(self.then) if self.waited >= self.PATIENCE else None


class Keen(Watch):
    def enter(self, ctx):
        super().enter(ctx)
        self.began = ctx.hp

    def handle(self, ctx, event):
        return isinstance(event, str) and event.startswith("who")


@frozen
class Alarmed(Condition[Sentry]):
    below: float

    def evaluate(self, ctx):
        return ctx.alarm and ctx.hp < self.below


@define
class Sleep(State[Sentry]):
    pass


def test_plain_classes_mixins_condition_classes_and_shared_attributes_run_as_in_brains():
    m = StateMachine("sentry", Watch, Sleep, named("keen", Keen(then=Sleep)))
    m.go(Watch, to=Keen(then="Watch"), when=Alarmed(3))
    m.go(Sleep, to="keen")
    crowd, world = Crowd(m, Sentry, squad_keys=[ALARM, ROUNDS]), World()
    boards = [world.board.child(name, keys=[ALARM, ROUNDS]) for name in "ab"]
    agents = [(1, 0), (9, 0), (1, 1)]
    for number, (hp, squad) in enumerate(agents):
        crowd.spawn(1, hp=hp, squad=squad)
        world.spawn(str(number), m, Sentry(boards[squad], hp))
    for _ in range(8):
        crowd.tick(1), world.tick(1)
        assert crowd.send("who goes").tolist() == [brain.send("who goes") for brain in world]
        for twin, brain in zip(map(crowd.brain, crowd.ids), world, strict=True):
            found, expected = (
                (x.active, x.ctx.hp, x.ctx.alarm, getattr(x.find(Watch), "__dict__", None))
                for x in (twin, brain)
            )
            assert found == expected

    crowd.despawn(crowd.ids)
    crowd.spawn(2, hp=[-3, -9], squad=1)
    with pytest.raises(ExceptionGroup) as caught:
        crowd.tick(1)
    assert [type(each) for each in caught.value.exceptions] == [AttributeError, MissingKeyError]
    assert "Add Key('rounds', int) to squad_keys" in problems_of(m, Sentry, squad_keys=[ALARM])


@pytest.mark.slow
def test_a_large_and_deep_machine_is_split_into_functions():
    def count(ctx, dt):
        ctx.n += 1

    inner = StateMachine("ring", *(f"s{number}" for number in range(260)))
    inner.go("s0", to="s259")
    inner.go("s259", to="s130", on="back")
    for level in range(70):
        inner = StateMachine(f"l{level}", inner, "other", global_state=state("g", update=count))
    crowd = Crowd(inner, Bot)
    crowd.spawn(1)
    crowd.tick(1)
    crowd.send("back")
    brain = crowd.brain(0)
    assert (brain.state, brain.previous, brain.ctx.n) == ("s130", "s259", 70)


@pytest.mark.slow
def test_stacks_are_not_enumerated():
    m = StateMachine("m", "base", *"abcdefghi")
    for name in "abcdefghi":
        m.push(ANY, to=name, on=name)
    crowd = Crowd(m, Bot)
    crowd.spawn(2)
    for name in "ihgfedcba":
        crowd.send(name, to=1)
    assert crowd.brain(1).stack == ("base", *"ihgfedcba")


def test_a_reload_is_an_error_until_the_crowd_is_recompiled(tmp_path):
    path = tmp_path / "idle.toml"
    path.write_text('format = 1\nname = "m"\nstates = ["a"]\nempty = ["a"]\n')
    watcher = Watcher(path, Catalog(Bot))
    crowd = Crowd(watcher.machine, Bot)
    crowd.spawn(1)
    path.write_text('format = 1\nname = "m"\nstates = ["a", "b"]\nempty = ["a", "b"]\n')
    assert watcher.reload()
    for call, argument in ((crowd.tick, 1), (crowd.spawn, 1), (crowd.send, "x"), (crowd.brain, 0)):
        with pytest.raises(UsageError, match="has been reloaded"):
            call(argument)
    crowd.recompile()
    crowd.tick(1)
    path.write_text('format = 1\nname = "m"\nstates = ["b"]\nempty = ["b"]\n')
    assert watcher.reload()
    with pytest.raises(DefinitionError, match="state 'a' no longer exists"):
        crowd.recompile()
    assert crowd.counts() == {"a": 1, "b": 0}


def test_following_the_hint_about_a_board_gives_a_crowd():
    keys = [Key("hp", float, default=2.0), Key("unused", int)]
    for options in ({}, {"squad_keys": keys}):
        assert "Leave the board out" in problems_of(IDLE, Bot, Blackboard(keys=keys), **options)
    crowd = Crowd(IDLE, Bot, squad_keys=keys)
    crowd.spawn(2)
    crowd["hp", 0] = 5
    assert crowd["hp"].tolist() == [5, 5]
    assert Crowd(IDLE, Sentry, squad_keys=[ALARM, ROUNDS, keys[1]]).spawn(1).tolist() == [0]


@pytest.mark.slow
def test_a_part_of_numba_that_has_moved_is_named():
    code = "import numba.core.typed_passes as x; del x.NativeLowering; import aikit.crowd"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert re.search("a part of Numba has moved .*NativeLowering.* Upgrade aikit", result.stderr)


def test_column_takes_text():
    with pytest.raises(WrongTypeError, match="a path as text"):
        column(Bot)


def test_without_the_extra_the_import_says_what_to_install():
    code = "import sys; sys.modules['numba'] = None; import aikit.crowd"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stderr.endswith('In a clone of aikit, run: pip install ".[crowd]"\n')


@pytest.mark.slow
def test_saves_load_neither_numba_nor_numpy():
    code = "import sys, aikit.saves; print({'numba', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
