from math import inf, nan

import numpy as np
import pytest

from aikit import DefinitionError, Go, State, after, chance, done, value
from aikit.errors import WrongTypeError
from aikit.tasks import call, check, choice, loop, option, repeat, sequence, step, wait
from tests.support import flag
from tests.tasks.support import Hit, Stage, begun


async def coroutine(ctx):
    pass


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: wait(nan), r"wait\(\): seconds is nan"),
        (lambda: wait("1"), "seconds is '1'"),
        (lambda: wait(flag("a")), "is the condition .* until="),
        (lambda: wait(lambda ctx: False).start(None), "is False"),
        (lambda: wait(lambda ctx: np.True_).start(None), "finite number"),
        (lambda: wait(-1), "0 or more"),
        (lambda: step("a", timeout=inf), r"step\(.?a.?\): timeout is inf"),
        (lambda: wait(until=after(1)), "Use a step's `seconds`"),
        (lambda: wait(fail_if=flag("a") & ~after(1)), "Use a step's `seconds`"),
        (lambda: wait(until=done), "rule's source"),
        (lambda: wait(where=lambda ctx, event: True), "no `on`"),
        (lambda: wait(on=Hit()), "Hit"),
        (lambda: wait(do=lambda ctx, value: None), "do"),
        (lambda: sequence("s"), "no steps"),
        (lambda: sequence(wait(1), wait(2)), "first argument is its name"),
        (lambda: sequence("s", [wait(1)]), "unpack"),
        (lambda: sequence("s", print), r"call\(\)"),
        (lambda: sequence("s", flag("a")), r"check\(\)"),
        (lambda: sequence("s", option("a")), "only in a choice"),
        (lambda: choice("c"), "no options"),
        (lambda: choice("c", "a", by="luck"), "'score' or 'weight'"),
        (lambda: choice("c", "a", margin=1), "Give `every`"),
        (lambda: choice("c", "a", no_repeat=-1), "0 or more"),
        (lambda: option("a", nan), "the score is nan"),
        (lambda: option("a", "3"), "the score is '3'"),
        (lambda: repeat("a", -1), "0 or more"),
        (lambda: repeat("a", 2.5), "whole number"),
        (lambda: call(coroutine), "async"),
        (lambda: call(lambda: None), "ctx"),
        (lambda: check(chance(0.5, per=1)).start(None), "per"),
        (lambda: choice("c", option("a", when=chance(0.5, per=1))).start(None), "per"),
    ],
)
def test_a_mistake_is_refused_before_the_first_tick(make, message):
    with pytest.raises((DefinitionError, WrongTypeError), match=message):
        make()


@pytest.mark.parametrize("length", [nan, "1", None])
def test_a_computed_duration_that_is_no_number_raises_and_the_brain_goes_on(length):
    brain, ctx = begun(loop(sequence("s", wait(1), wait(value(Stage, "x")))), x=length)
    with pytest.raises(DefinitionError, match=repr(length)):
        brain.tick(1)
    ctx.x = 1
    brain.tick(0.5)
    assert brain.active == ("wait 2",)
    brain.tick(0.75)
    assert brain.active == ("wait",)


def test_a_call_may_not_return_a_command():
    brain, _ = begun(call(lambda ctx: Go("a")))
    with pytest.raises(DefinitionError, match="Go"):
        brain.tick(1)


def test_a_script_that_subclasses_state_is_refused():
    class Patrol(State):
        def exit(self, ctx): ...

        async def run(self, ctx):
            await wait(1)

    with pytest.raises(DefinitionError, match=r"Patrol.* never run. Subclass tasks.Script"):
        sequence("s", Patrol).start(None)
