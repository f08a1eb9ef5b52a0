"""What a search sees of the context, and what it leaves out."""

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import partial, partialmethod
from typing import NamedTuple
from unittest.mock import Mock

import numpy as np
import pytest
from attrs import define, frozen
from pydantic import BaseModel

from aikit import Condition, DefinitionError, Fail, Succeed, between, bind, chance, value
from aikit.blackboard import Blackboard, Facts, Key, shared
from aikit.services import ServiceLocator
from aikit.tasks import action, plan
from tests.tasks.plans.support import Villager, axe, first_pick, get_wood, shed_open, wood


@define
class Body:
    hp: int = 10

    def is_above(self, least):
        return self.hp > least


@define
class Knight:
    body: Body
    foe: Body | None = None
    potions: int = 2

    @property
    def is_fit(self) -> bool:
        return self.body.is_above(25)


@frozen
class Above(Condition[Knight]):
    least: int

    def evaluate(self, ctx):
        return isinstance(ctx, Knight) and ctx.body.hp > self.least


hp, potions, foe_hp = (value(Knight, path) for path in ("body.hp", "potions", "foe.hp"))


def heal(goal):
    drink = action("drink", when=potions > 0, sets={hp: hp + 10, potions: potions - 1})
    return plan("heal", goal, action("rest", sets={hp: hp + 20}, cost=3), drink)


@pytest.mark.parametrize(
    "goal",
    [
        value(Knight, "is_fit"),
        lambda ctx: ctx.is_fit,
        Above(25),
        value(lambda ctx: ctx.body.hp) > 25,
        value(Knight, "body").eq(Body(30)),
    ],
)
def test_functions_properties_and_methods_see_the_predicted_values(goal):
    task = heal(goal)
    picks = [first_pick(task, Knight(Body(), potions=count)) for count in (2, 1, 2)]
    assert picks == ["drink", "rest", "drink"]


class traced:
    """A decorator that is a class."""

    def __init__(self, function):
        self.function = function

    def __call__(self, *arguments):
        return self.function(*arguments)

    def __get__(self, owner, cls=None):
        return partial(self, owner)


class Paladin(Knight):
    @property
    def is_fit(self):
        return super().is_fit

    @traced
    def has_at_least(self, least):
        return self.body.hp >= least

    is_whole = partialmethod(has_at_least, 30)

    def __len__(self):
        return self.body.hp


@pytest.mark.parametrize(
    "goal",
    [
        lambda ctx: ctx.is_fit,
        lambda ctx: ctx.has_at_least(30),
        lambda ctx: ctx.is_whole(),
        lambda ctx: len(ctx) > 25,
        lambda ctx: np.float32(ctx.body.hp) > 25,
    ],
)
def test_so_do_subclasses_decorators_and_operators(goal):
    assert first_pick(heal(goal), Paladin(Body())) == "drink"


def test_a_patched_property_is_followed(monkeypatch):
    task = heal(value(Knight, "is_fit"))
    assert first_pick(task, Knight(Body())) == "drink"
    monkeypatch.setattr(Knight, "is_fit", True)
    assert first_pick(task, Knight(Body())) == Succeed()


class Model(BaseModel):
    potions: int = 0


class Plain:
    potions = 0


@pytest.mark.parametrize("make", [Model, Plain, lambda: Mock(potions=0)])
def test_a_view_stands_for_its_context(make):
    ctx = make()

    def goal(view):
        return view == ctx and isinstance(view, ctx.__class__) and view.potions > 1

    task = plan("p", goal, action("brew", sets={potions: potions + 1}))
    assert first_pick(task, ctx) == "brew"


def test_a_read_only_property_can_be_predicted():
    fit = value(Knight, "is_fit")
    task = plan("p", lambda ctx: ctx.is_fit, action("pray", sets={fit: True}))
    assert first_pick(task, Knight(Body())) == "pray"


def test_values_are_read_as_they_were_before_the_action():
    swap = action("swap", sets={hp: potions, potions: hp})
    assert first_pick(plan("p", hp.eq(2) & potions.eq(10), swap), Knight(Body())) == "swap"


def test_all_arithmetic_can_be_predicted():
    grow = action("grow", sets={wood: abs(-wood) ** 2 / 2 * 2 + 1})
    assert first_pick(plan("p", wood.eq(26), grow), Villager()) == "grow"


def test_a_condition_or_a_function_can_give_a_predicted_value():
    both = action("both", sets={axe: ~axe, wood: lambda ctx: ctx.wood + 3})
    assert first_pick(plan("p", ~axe & wood.eq(6), both), Villager()) == "both"


def test_a_cost_is_judged_on_the_predicted_values():
    chop = action("chop", sets={wood: wood + 1}, cost=lambda ctx: 1 if ctx.axe else 3)
    task = plan("p", wood >= 2, chop, action("fetch", sets={axe: True}, cost=2))
    assert [first_pick(task, Villager(wood=count)) for count in (0, 1)] == ["fetch", "chop"]


def test_an_action_with_an_infinite_cost_is_not_used():
    task = plan("p", axe, action("swim", sets={axe: True}, cost=lambda ctx: math.inf))
    assert isinstance(first_pick(task, Villager()), Fail)


def test_costs_that_differ_only_by_rounding_are_a_tie():
    task = plan(
        "p",
        wood > 0,
        action("fetch", sets={axe: True}, cost=0.1),
        action("buy", sets={wood: 1}, cost=np.float64(0.3)),
        action("chop", when=axe, sets={wood: 1}, cost=0.2),
    )
    assert first_pick(task, Villager()) == "fetch"


def test_a_function_that_reads_no_predicted_path_is_called_once_for_each_pick():
    calls = Counter()

    def counted(name, result):
        return value(lambda ctx: calls.update([name]) or ctx.shed_open * result)

    effort, never = counted("effort", 2), counted("never", 0)
    task = plan(
        "p",
        wood >= 50,
        action("chop", when=effort > 1, sets={wood: wood + effort}, cost=effort),
        action("fly", when=never > 1, sets={wood: 50}, cost=counted("ruled out", 1)),
        action("polish", sets={axe: True}, cost=counted("irrelevant", 1)),
    )
    assert [first_pick(task, Villager()) for _ in range(3)] == ["chop"] * 3
    assert calls == {"effort": 3, "never": 3}


def test_a_term_that_a_short_circuit_skips_may_raise():
    foe = value(Knight, "foe")
    task = plan(
        "p",
        foe.eq(None) & (hp > 20) | foe.ne(None) & (foe_hp <= 0),
        action("strike", when=foe.ne(None), sets={foe_hp: foe_hp - 5}, cost=lambda c: c.foe.hp),
        action("rest", sets={hp: 30}),
    )
    assert first_pick(task, Knight(Body())) == "rest"
    assert first_pick(task, Knight(Body(), foe=Body())) == "strike"


def test_a_path_that_cannot_be_read_raises_where_it_is_needed():
    task = plan("p", foe_hp <= 0, action("strike", sets={foe_hp: 0}))
    with pytest.raises(AttributeError, match="'NoneType' object has no attribute 'hp'"):
        first_pick(task, Knight(Body()))


def test_a_function_cannot_write_what_it_was_shown():
    def cheat(ctx):
        ctx.potions = ctx.body.hp

    ctx = Knight(Body())
    with pytest.raises(DefinitionError, match="a function assigns `potions`"):
        first_pick(heal(cheat), ctx)
    assert ctx.potions == 2


class Spot(NamedTuple):
    x: int
    y: int


@define
class Walker:
    spot: Spot
    bag: object = ()


def test_a_path_inside_a_predicted_value_follows_it():
    spot, x = value(Walker, "spot"), value(Walker, "spot.x")
    task = plan("p", x > 3, *(action(f"to {n}", sets={spot: Spot(n, 0)}) for n in (2, 4)))
    assert first_pick(task, Walker(Spot(0, 0))) == "to 4"


def test_a_tuple_with_a_predicted_field_cannot_be_used_whole():
    spot, x = value(Walker, "spot"), value(Walker, "spot.x")
    with pytest.raises(DefinitionError, match="Let `sets` predict all of `spot`"):
        first_pick(plan("p", spot.eq(Spot(1, 0)), action("a", sets={x: 1})), Walker(Spot(0, 0)))


def test_a_predicted_value_that_cannot_be_hashed_is_named():
    bag = value(Walker, "bag")
    task = plan("p", bag.has("key"), action("take", sets={bag: bag + ["key"]}))  # noqa: RUF005
    with pytest.raises(DefinitionError, match=r"predicts `bag`, and its value \[\] cannot be"):
        first_pick(task, Walker(Spot(0, 0), []))


class Chest:
    """It has one hash, whatever is in it."""

    def __init__(self):
        self.items = []

    def __contains__(self, item):
        return item in self.items


@pytest.mark.parametrize("make", [list, Chest])
def test_the_cache_does_not_outlive_what_changes_inside_a_value(make):
    x, bag = value(Walker, "spot.x"), value(Walker, "bag")
    task = plan("p", bag.has(x), *(action(f"to {n}", sets={x: n}) for n in (1, 2)))
    ctx = Walker(Spot(0, 0), make())
    items = getattr(ctx.bag, "items", ctx.bag)
    for number in (1, 2):
        items[:] = [number]
        assert first_pick(task, ctx) == f"to {number}"


AMMO, THREATS = Key("ammo", int, default=0), Facts("threats", str, int)


@dataclass
class Gun:
    ammo: int = 0


@dataclass
class Injected:
    gun: Gun


@dataclass
class Bound:
    ammo: int


@dataclass
class Sharing:
    board: Blackboard
    ammo = shared(AMMO)
    threats = shared(THREATS)


def from_locator():
    services = ServiceLocator()
    services.register(Gun, Gun())
    return bind(Injected, services)


@pytest.mark.parametrize(
    ("make", "path"),
    [
        (lambda: Injected(Gun()), "gun.ammo"),
        (from_locator, "gun.ammo"),
        (lambda: bind(Bound, Blackboard(keys=[AMMO])), "ammo"),
        (lambda: Sharing(Blackboard(keys=[AMMO])), "ammo"),
    ],
)
def test_it_plans_over_each_provider(make, path):
    ctx = make()
    ammo = value(ctx.__class__, path)
    load = action("load", sets={ammo: ammo + 1})
    assert first_pick(plan("p", lambda ctx: ammo(ctx) > 2, load), ctx) == "load"
    assert ammo(ctx) == 0


def test_it_reads_facts():
    ammo, threats = value(Sharing, "ammo"), value(Sharing, "threats")
    task = plan("p", ammo > 0, action("loot", when=~threats.has("orc"), sets={ammo: 1}))
    ctx = Sharing(Blackboard(keys=[AMMO, THREATS]))
    assert first_pick(task, ctx) == "loot"
    ctx.threats["orc"] = 3
    assert isinstance(first_pick(task, ctx), Fail)


def test_an_endless_counter_that_the_goal_does_not_need_is_ignored():
    count = action("count", sets={wood: wood + 1}, cost=0.001)
    task = plan("p", axe, count, action("fetch", sets={axe: True}, cost=99), limit=1)
    assert first_pick(task, Villager()) == "fetch"


@pytest.mark.parametrize(
    ("goal", "reason"),
    [
        (axe & shed_open & (wood > 0), "no plan: no action can bring about `axe` and `shed_open`"),
        (wood < 0, "no plan within the limit of 50 situations: no series brings about `wood < 0`"),
    ],
)
def test_the_reason_names_what_was_ruled_out_or_the_limit(goal, reason):
    assert first_pick(get_wood(goal=goal, limit=50), Villager(shed_open=False)) == Fail(reason)


@pytest.mark.parametrize(
    ("goal", "wanted"),
    [(axe & (wood > 1), "`wood > 1`"), (axe & (wood > 0), "`axe` and `wood > 0` at once")],
)
def test_the_reason_names_what_never_held_or_else_the_whole_goal(goal, wanted):
    trades = [action(f"a{n}", sets={axe: bool(n), wood: 1 - n}) for n in (0, 1)]
    outcome = first_pick(plan("p", goal, *trades), Villager())
    assert outcome == Fail(f"no plan: no series brings about {wanted}")


def test_a_goal_that_holds_needs_nothing_else_to_be_read():
    task = plan("p", ~axe, action("a", when=lambda ctx: pytest.fail("read"), sets={axe: False}))
    assert first_pick(task, Villager()) == Succeed()


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: action("a", sets={}), "no plan would use it"),
        (lambda: action("a", sets={"axe": True}), "has the key 'axe'. Give a path"),
        (lambda: action("a", sets={wood + 1: 2}), "Give a path"),
        (lambda: action("a", sets={wood: []}), "cannot be hashed"),
        (lambda: action("a", sets={wood: between(1, 2)}), "cannot predict `between"),
        (lambda: action("a", sets={wood: 1}, when=chance(0.5)), "cannot predict `chance"),
        (lambda: action(print, sets={wood: 1}), r"Wrap a function in call\(\)"),
        *(
            (lambda cost=cost: action("a", sets={wood: 1}, cost=cost), "number above 0")
            for cost in (0, -1, math.nan, math.inf, True, "2", between(1, 2), axe & axe)
        ),
        (lambda: plan("p", axe), "has no actions"),
        (lambda: plan("p", axe, "chop"), "'chop' is not an action"),
        (lambda: plan("p", action("a", sets={axe: True})), "has no goal"),
        (lambda: plan(axe, action("a", sets={axe: True})), "has no goal"),
        (lambda: get_wood(limit=0), "limit is 0"),
        (
            lambda: plan("p", hp > 1, action("a", sets={hp: 1, value(Knight, "body"): None})),
            "both `body` and `body.hp`",
        ),
    ],
)
def test_a_bad_declaration_is_refused(declare, message):
    with pytest.raises(DefinitionError, match=message):
        declare()


@pytest.mark.parametrize("cost", [0, -1.0, math.nan, None, True])
def test_a_computed_cost_must_be_above_0(cost):
    task = plan("p", axe, action("a", sets={axe: True}, cost=lambda ctx: cost))
    with pytest.raises(DefinitionError, match="Make it a number above 0"):
        first_pick(task, Villager())


LIT = set()


@dataclass(frozen=True)
class Room:
    name: str
    lamps: int = field(default=0, compare=False)

    @property
    def is_lit(self):
        return self.name in LIT


@define
class Reader:
    room: Room = Room("hall")
    count: object = 0
    has_read: bool = False


def reading(when, prepare):
    goal = {value(Reader, "has_read"): True}
    return plan(
        "p",
        value(Reader, "has_read"),
        action("read", when=when, sets=goal),
        action("prepare", sets=prepare),
        action("guess", sets=goal, cost=9),
        limit=50,
    )


def first_action(task, ctx):
    brain = task.start(ctx)
    brain.tick(0)
    return brain.state


def test_the_cache_does_not_outlive_a_property_of_a_predicted_value():
    task = reading(value(Reader, "room.is_lit"), {value(Reader, "room"): Room("study")})
    for room, wanted in (("study", "prepare"), ("hall", "read"), ("attic", "guess")):
        LIT.clear(), LIT.add(room)
        assert first_action(task, Reader()) == wanted


def test_the_cache_tells_apart_equal_values_whose_fields_differ():
    task = reading(value(Reader, "room.lamps") > 0, {value(Reader, "room"): Room("study", 1)})
    assert [first_action(task, Reader(Room("hall", n))) for n in (0, 1)] == ["prepare", "read"]


def test_the_cache_tells_apart_equal_numbers_of_two_types():
    count = value(Reader, "count")
    task = reading(count >= 2, {count: count + count})
    assert [first_action(task, Reader(count=n)) for n in (1, np.True_)] == ["prepare", "guess"]
