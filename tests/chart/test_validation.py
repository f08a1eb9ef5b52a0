from abc import ABC, abstractmethod
from enum import Enum, StrEnum
from threading import Lock
from typing import Protocol, TypeVar, runtime_checkable

import numpy as np
import pytest
from attrs import define

from aikit import (
    ANY,
    Condition,
    DefinitionError,
    MissingError,
    Parallel,
    State,
    StateMachine,
    Tokens,
    World,
    after,
    history,
    is_in,
    named,
    state,
    value,
)
from aikit.blackboard import Blackboard, Key
from aikit.services import ServiceLocator
from tests.support import Probe, logged, started


class Chase(State):
    pass


class Attack(State):
    pass


class Dead(State):
    pass


@define
class Wait(State):
    seconds: float


class Forgetful(State):
    def update(self, ctx): ...


class Blank(Condition):
    pass


class Foreign(State):
    def on_enter(self, ctx): ...


@define
class Door(State):
    exit: int = 0


class Abstract(State, ABC):
    @abstractmethod
    def act(self): ...


class Contextless(Condition):
    def evaluate(self): ...


@runtime_checkable
class Hurts(Protocol):
    amount: int


def guard():
    both = Parallel("both", StateMachine("p", "a", "b"), StateMachine("q", "a", "c"))
    combat = StateMachine("combat", Chase, Attack)
    return StateMachine("guard", "patrol", combat, both, Wait, Dead, final=[Dead]), combat


def test_every_problem_is_listed_at_once_and_the_machine_stays_editable():
    m, combat = guard()
    combat.go(Chase, to="Atack")
    m.push("patrol", to=Dead)
    ctx = Probe()
    with pytest.raises(DefinitionError) as caught:
        m.start(ctx)
    assert str(caught.value).splitlines() == [
        "machine 'guard' has 2 problems",
        "  guard: push('patrol', to=Dead): a final state cannot be pushed. Use go().",
        "  guard/combat: go(Chase, to='Atack'): no such state. Did you mean 'Attack'?",
    ]
    m.go("patrol", to=combat)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"to": "a"}, "'a' is ambiguous. Give a path: 'both/p/a', 'both/q/a'"),
        ({"to": ("p/a", "p/b")}, "not in different regions"),
        ({"to": ("p", "p/b")}, "not in different regions"),
        ({"to": ["p/a", "q/a"]}, "go in a tuple"),
        ({"to": ANY}, "ANY is a source"),
        ({"to": Wait}, "needs constructor arguments"),
        ({"to": history(Chase)}, "only a machine has one"),
        ({"when": value(Probe, "x") == 3}, r"False is not a condition.*\.eq\(\)"),
        ({"when": Blank}, "Give an instance"),
        ({"when": Blank()}, "must define evaluate"),
        ({"when": lambda: True}, r"must take \(ctx\)"),
        ({"when": is_in("Chas")}, "Did you mean 'Chase'"),
        ({"when": Contextless()}, r"must take \(ctx\)"),
        ({"when": after}, r"Write after\(\.\.\.\)"),
        ({"when": "x > 1"}, "parse_condition"),
        ({"on": 3}, "on is 3"),
        ({"on": Hurts}, "does not tell whether it is a Hurts"),
        ({"where": lambda ctx, event: True}, "there is no `on`"),
        ({"do": lambda ctx, event: None}, r"do must take \(ctx\)"),
        ({"cooldown": -1}, "cooldown is -1"),
        ({"priority": "high"}, "priority is 'high'"),
        ({"force": "false"}, "force is 'false'"),
        ({"priorty": 1}, "Did you mean 'priority'"),
    ],
)
def test_a_bad_rule_says_what_is_wrong(options, message):
    m, _ = guard()
    with pytest.raises(DefinitionError, match=message):
        m.go("patrol", **{"to": "combat", **options})
        started(m)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([], "no members"),
        (["a", "a"], "two members are called 'a'"),
        (["a/b"], "without '/'"),
        ([""], "not empty"),
        ([Wait(1)], "needs a name"),
        ([Wait], "needs constructor arguments"),
        ([42], "not a state"),
        ([["a", "b"]], "one by one"),
        ([Foreign], "Call it enter"),
        ([Door], "'exit' has the name of a hook"),
        ([Abstract], "abstract"),
        ([named("a", Wait(Lock()))], "copied at each entry"),
        ([Forgetful], r"update must take \(self, ctx, dt\)"),
        ([state("a", enter=3)], "enter is 3"),
        ([StateMachine("inner", "a", settle=True)], "for the root"),
    ],
)
def test_a_bad_member_says_what_is_wrong(members, message):
    with pytest.raises(DefinitionError, match=message):
        started(StateMachine("m", *members))


def test_a_parallel_has_no_any_and_no_stack():
    both = Parallel("both", "a", "b")
    both.go(ANY, to="a")
    both.push("a", to="b")
    with pytest.raises(DefinitionError, match=r"(?s)has no ANY.*there is no stack"):
        started(both)


def test_the_first_start_freezes_the_whole_tree():
    m, combat = guard()
    started(m)
    with pytest.raises(DefinitionError, match="frozen"):
        combat.go(Chase, to=Attack)


def test_one_machine_twice_runs_its_rules_in_each_place():
    _, combat = guard()
    combat.go(Chase, to=Attack)
    brain, _ = started(StateMachine("m", named("day", combat), named("night", combat)), at="night")
    brain.tick(1)
    assert brain.active == ("night/Attack",)


def test_an_enum_member_is_matched_by_identity_or_by_its_name():
    Mode, Other = StrEnum("Mode", "REST WORK"), Enum("Other", "WORK")
    brain, _ = started(StateMachine("m", Mode.REST, state(Mode.WORK)))
    assert brain.go("WORK") and brain.state is Mode.WORK and brain.is_in(Mode.WORK)
    with pytest.raises(DefinitionError, match="declared as another object"):
        brain.go(Other.WORK)


def test_needs_are_checked_at_start_before_anything_is_entered():
    seen = Key("seen", int)

    class Look(State):
        needs = (seen,)

    class Walk(State):
        needs = (Probe,)

    services = ServiceLocator()
    for needy, ctx in ((Look, Blackboard().child("squad")), (Walk, services)):
        with pytest.raises(MissingError, match=f"m/{needy.__name__}"):
            StateMachine("m", logged("a"), needy).start(ctx)
    with pytest.raises(MissingError, match="Probe"):
        StateMachine("m", "a", global_state=Chase).start(services).set_global(Walk)
    services.register(Probe, Probe())
    assert StateMachine("m", Walk).start(services).running
    assert StateMachine("m", Look).start(Blackboard(keys=[seen])).running


def test_paths_lists_every_state_and_leaves_the_machine_editable():
    m = StateMachine("m", "idle", guard()[1])
    assert m.paths == ("idle", "combat", "combat/Chase", "combat/Attack")
    m.go("idle", to=Chase)


def test_a_contexts_class_and_a_missing_name_are_pointed_out():
    with pytest.raises(DefinitionError, match="give an instance"):
        StateMachine("m", "a").start(Probe)
    with pytest.raises(DefinitionError, match="first argument is its name"):
        StateMachine(Chase, Attack)


def test_a_generic_state_is_its_class_with_or_without_its_parameter():
    class Idle(State[TypeVar("T")]):
        pass

    brain, _ = started(StateMachine("m", "a", Idle[Probe]))
    assert brain.go(Idle[Probe]) and brain.is_in(Idle) and brain.state is Idle


def test_numpy_integers_are_whole_numbers():
    m, two = StateMachine("m", "a", "b", "c"), np.int64(2)
    m.go("a", to="b")
    m.go("a", to="c", priority=two)
    world = World()
    world.spawn("ana", m, None, every=two)
    world.tick(1)
    assert (world["ana"].state, Tokens(two).free) == ("c", 2)
