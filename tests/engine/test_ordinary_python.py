"""Python as people write it either works, or is told what is wrong."""

import copy
import enum
import functools
import random
import warnings

import numpy as np
import pytest
from attrs import define, frozen, make_class

from aikit import (
    AikitWarning,
    Condition,
    Go,
    State,
    StateMachine,
    Tokens,
    WrongTypeError,
    named,
    state,
    value,
)
from aikit.debug import lint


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


def test_a_coroutine_whose_result_nobody_needs_gets_a_warning():
    with pytest.warns(AikitWarning, match="enter gave the coroutine"):
        StateMachine("m", state("a", enter=unawaited)).start(None)
    with pytest.warns(AikitWarning, match="do gave the coroutine"):
        gate(do=unawaited).start(None).tick(1)
    brain = gate().start(None)
    brain.observe(later)
    with pytest.warns(AikitWarning, match="an observer gave the coroutine"):
        brain.tick(1)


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


class Call(enum.StrEnum):
    HALT = "halt"


class Button(enum.IntEnum):
    FIRE = 3


class Sense(enum.Flag):
    SIGHT = 1
    SOUND = 2


@pytest.mark.parametrize(
    ("on", "event", "reason"),
    [
        ("halt", Call.HALT, "by identity"),
        (Call.HALT, "halt", "by identity"),
        (Button.FIRE, 3, "by identity"),
        (Sense.SOUND, Sense.SIGHT | Sense.SOUND, "mask"),
        (make_class("Alarm", []), make_class("Alarm", [])(), "run again"),
    ],
)
def test_an_event_that_nearly_matches_gets_one_warning(on, event, reason):
    brain = gate(on=on).start(None)
    with warnings.catch_warnings(action="error"):
        assert not any(map(brain.send, ("other", 4, Sense.SIGHT, object())))
    with pytest.warns(AikitWarning, match=reason) as caught:
        assert not brain.send(event) and not brain.send(event)
    assert len(caught) == 1 and caught[0].filename == __file__


def test_a_state_returned_bare_from_handle_gets_a_warning():
    machine = StateMachine("m", state("ask", handle=lambda ctx, event: event), "thank")
    with warnings.catch_warnings(action="error"):
        machine.start(None).send("no state of that name")
    with pytest.warns(AikitWarning, match=r"Return Go\('thank'\)"):
        machine.start(None).send("thank")


@define
class Holding(State):
    thing: object = None


@pytest.mark.parametrize("thing", [random.Random(), [np.random.default_rng()], Tokens(1)])
def test_a_configured_state_that_holds_what_should_not_be_copied_gets_a_warning(thing):
    with pytest.warns(AikitWarning, match="copied at each entry"):
        StateMachine("m", named("a", Holding(thing))).start(None)
    machine = StateMachine("m", "a", Holding)
    machine.go("a", to=Holding(thing))
    with pytest.warns(AikitWarning, match="copied at each entry"):
        machine.start(None)


def test_a_copy_of_a_machine_has_rules_of_its_own():
    original = gate(on="knock")
    original.start(None)
    twin = copy.copy(original)
    twin.go("shut", to="open", on="kick")
    assert [m.start(None).send("kick") for m in (original, twin)] == [False, True]
    assert twin.start(None).send("knock")
