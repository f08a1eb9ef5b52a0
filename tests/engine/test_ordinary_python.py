"""Python as people write it either works, or is told what is wrong."""

import copy
import enum
import functools
import random

import numpy as np
import pytest
from attrs import define, frozen

from aikit import (
    Condition,
    DefinitionError,
    Go,
    Pool,
    State,
    StateMachine,
    Tokens,
    WrongTypeError,
    history,
    named,
    state,
    value,
)
from aikit.blackboard import Blackboard
from aikit.debug import lint
from aikit.services import ServiceLocator


def gate(**options):
    machine = StateMachine("gate", "shut", "open")
    machine.go("shut", to="open", **options)
    return machine


async def later(*_):
    return False


def unawaited(*arguments):
    return later(*arguments)


@frozen
class Unawaited(Condition):
    def evaluate(self, ctx):
        return later()


@pytest.mark.parametrize("when", [unawaited, value(unawaited).ne(None), ~Unawaited()])
def test_a_coroutine_is_no_answer_from_a_condition(when):
    brain = gate(when=when).start(None)
    for _ in range(2):
        with pytest.raises(WrongTypeError, match="coroutine later"):
            brain.tick(1)
    assert brain.state == "shut"


@pytest.mark.parametrize("hook", ["update", "handle", "can_exit"])
def test_a_coroutine_is_no_answer_from_a_hook(hook):
    brain = StateMachine("m", state("a", **{hook: unawaited}), "b").start(None)
    with pytest.raises(WrongTypeError, match=f"{hook} gave the coroutine"):
        brain.tick(1), brain.send("x"), brain.go("b")


def test_a_coroutine_is_no_answer_from_where():
    with pytest.raises(WrongTypeError, match="where gave the coroutine"):
        gate(on="knock", where=unawaited).start(None).send("knock")


def test_a_coroutine_from_enter_is_refused():
    with pytest.raises(WrongTypeError, match="enter gave the coroutine"):
        StateMachine("m", state("a", enter=unawaited)).start(None)


def test_a_coroutine_from_do_or_an_observer_raises_once_the_change_is_complete():
    acting, observed = gate(do=unawaited).start(None), gate().start(None)
    observed.observe(later)
    for brain, role in ((acting, "do"), (observed, "an observer")):
        with pytest.raises(WrongTypeError, match=f"{role} gave the coroutine"):
            brain.tick(1)
        assert brain.state == "open"


def test_a_decorated_action_gets_the_event_only_if_it_asks():
    def logged(function):
        return functools.wraps(function)(lambda *arguments: function(*arguments))

    got = []
    for do in (lambda ctx: got.append(None), lambda ctx, event: got.append(event)):
        gate(on="knock", do=logged(do)).start(None).send("knock")
    assert got == [None, "knock"]


class Noisy:
    def enter(self, log):
        log.append("noise")

    def update(self, log, dt):
        return Go("rest")

    def exit(self, *anything):
        raise AssertionError("a method of another signature is no hook")


def test_the_hooks_of_a_mixin_run_wherever_it_is_listed():
    class Run(State, Noisy): ...

    class Jump(State, Noisy):
        def enter(self, log):
            super().enter(log)
            log.append("jump")

    for cls, log in ((Run, ["noise"]), (Jump, ["noise", "jump"])):
        machine = StateMachine("m", cls, "rest", final=["rest"])
        brain = machine.start([])
        brain.tick(1)
        assert (brain.ctx, brain.state, lint(machine)) == (log, "rest", [])


class Mood(enum.IntEnum):
    CALM = 0


@pytest.mark.parametrize("answer", ["thank", "thnak", Mood.CALM, state("thank")])
def test_a_target_returned_bare_from_handle_is_refused(answer):
    brain = StateMachine("m", state("ask", handle=lambda ctx, event: answer), "thank").start(None)
    with pytest.raises(DefinitionError, match=r"m/ask: handle returned .* Return Go\("):
        brain.send("coin")


@pytest.mark.parametrize("answer", ["", 0, False, []])
def test_the_false_side_of_an_and_passes_an_event_on(answer):
    machine = StateMachine("m", state("ask", handle=lambda ctx, event: answer and Go("b")), "b")
    assert not machine.start(None).send("coin")


@define
class Holding(State):
    thing: object = None


@pytest.mark.parametrize(
    "thing",
    [
        random.Random(),
        random.SystemRandom(),
        [np.random.default_rng()],
        Tokens(1),
        {"beds": Pool(["bunk"])},
        Blackboard().child("red"),
        ServiceLocator(),
        gate().start(None),
    ],
)
def test_a_configured_state_that_holds_what_must_not_be_copied_is_refused(thing):
    inner = StateMachine("inner", Holding)
    machines = [
        StateMachine("m", named("a", Holding(thing))),
        StateMachine("m", "a", global_state=Holding(thing)),
    ]
    for target in (Holding(thing), history(inner, default=Holding(thing))):
        machines.append(StateMachine("m", "a", inner))
        machines[-1].go("a", to=target)
    for machine in machines:
        with pytest.raises(DefinitionError, match=r"copied at each entry.*through the context"):
            machine.start(None)


def test_a_copy_of_a_machine_has_rules_of_its_own():
    original = gate(on="knock")
    original.start(None)
    twin = copy.copy(original)
    twin.go("shut", to="open", on="kick")
    assert [m.start(None).send("kick") for m in (original, twin)] == [False, True]
    assert twin.start(None).send("knock")
