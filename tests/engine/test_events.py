from enum import IntEnum, StrEnum

import numpy as np
import pytest
from attrs import define

from aikit import ANY, AikitError, Go, Parallel, Push, State, StateMachine
from tests.support import Probe, fail, logged, started, states, ticked


@define
class Noise:
    loudness: int = 0


class Bang(Noise):
    pass


class Word(StrEnum):
    HALT = "halt"


class Code(IntEnum):
    ONE = 1


class OtherCode(IntEnum):
    ONE = 1


@pytest.mark.parametrize(
    ("on", "event", "handled"),
    [
        (Noise, Bang(), True),
        (Bang, Noise(), False),
        ("halt", "halt", True),
        ("halt", np.str_("halt"), True),
        ("halt", Word.HALT, True),
        (Word.HALT, "halt", True),
        (Word, Word.HALT, True),
        (str, "anything", True),
        (["x", Code.ONE], Code.ONE, True),
        (Code.ONE, OtherCode.ONE, False),
        (Code.ONE, 7, False),
        ("halt", np.zeros(3), False),
        (list, [], True),
    ],
)
def test_what_matches(on, event, handled):
    m = StateMachine("m", "a", "b")
    m.go("a", to="b", on=on)
    for _ in range(2):  # the second brain finds the answer cached
        assert started(m)[0].send(event) is handled


def test_where_filters_and_do_gets_the_event():
    m = StateMachine("m", "a", "b")
    m.go(
        "a",
        to="b",
        on=Noise,
        where=lambda ctx, e: e.loudness > 3,
        do=lambda ctx, e: ctx.log.append(e),
    )
    brain, ctx = started(m)
    assert [brain.send(Noise(1)), brain.send(Noise(5))] == [False, True]
    assert ctx.log == [Noise(5)]


def test_an_event_goes_innermost_first_and_passes_on_when_refused():
    leaf = logged("a", handle=lambda ctx, event: event == "mine" or Push("a"))
    m = StateMachine("m", StateMachine("inner", leaf), "out")
    m.go("inner", to="out", on=str, priority=9)
    brain, _ = started(m)
    assert (brain.send("mine"), brain.state) == (True, "a")
    assert (brain.send("other"), brain.state) == (True, "out")


def test_an_event_sent_by_enter_waits_and_observers_see_both_changes_in_order():
    def enter(ctx):
        ctx.log.append(f"queued {ctx.brain.send('on')}")

    m = StateMachine("m", "a", logged("b", enter=enter), logged("c"))
    m.go("a", to="b", on="start", name="kick-off")
    m.go("b", to="c", on="on")
    brain, ctx = started(m)
    seen = []
    unsubscribe = brain.observe(lambda change: seen.append(str(change)))
    brain.send("start")
    assert ctx.take() == "enter b, queued False, exit b, enter c"
    unsubscribe()
    brain.go("a")
    assert seen == ["m: go a -> b (kick-off)", "m: go b -> c (on 'on')"]


def test_an_endless_queue_is_an_error_that_names_the_loop():
    ping = logged("a", enter=lambda ctx: ctx.brain.send("ping"))
    pong = logged("b", enter=lambda ctx: ctx.brain.send("pong"))
    m = StateMachine("m", "idle", ping, pong)
    m.go("a", to="b", on="ping")
    m.go("b", to="a", on="pong")
    brain, _ = started(m)
    with pytest.raises(AikitError, match=r"send\('pong'\) -> send\('ping'\) -> send\('pong'\)"):
        brain.go("a")
    assert brain.go("idle")


@pytest.mark.parametrize(
    ("leaver", "active"), [("p/a", ("out",)), ("q/a", ("both/p/b", "both/q/a"))]
)
def test_of_a_move_inside_and_one_out_of_a_parallel_the_earlier_region_wins(leaver, active):
    both = Parallel("both", StateMachine("p", "a", "b"), StateMachine("q", "a", "b"))
    m = StateMachine("m", both, "out")
    m.go(leaver, to="out", on="e")
    m.go("p/a", to="p/b", on="e")
    m.go("q/a", to="q/b", on="e")
    brain, _ = started(m)
    brain.send("e")
    assert brain.active == active


def test_what_a_raising_hook_sent_still_arrives():
    m = StateMachine("m", logged("a", update=lambda ctx, dt: fail(ctx.brain.send("x"))), "x", "y")
    m.go(ANY, to="x", on="x")
    m.go("a", to="y", on="y")
    brain, _ = started(m)
    with pytest.raises(KeyError) as caught:
        brain.tick(1)
    assert caught.value.__notes__ == ["in brain 'm', state 'm/a', hook update"]
    assert brain.state == "x"


def test_a_queued_stop_survives_an_exception():
    brain, ctx = started(
        StateMachine("m", logged("a", update=lambda ctx, dt: fail(ctx.brain.stop())))
    )
    with pytest.raises(KeyError):
        brain.tick(1)
    assert (brain.running, ctx.take()) == (False, "update a, exit a")


def test_a_change_that_has_begun_completes_and_raises_the_first_exception():
    m = StateMachine("m", logged("a", exit=fail), logged("b", enter=lambda ctx: 1 / 0))
    brain, ctx = started(m)
    with pytest.raises(KeyError):
        brain.go("b")
    brain.stop()
    assert ctx.take() == "exit a, enter b, exit b"


class Broken(State):
    def __init__(self):
        fail()


@pytest.mark.parametrize(
    ("hooks", "rule", "culprit"),
    [
        ({}, {"to": "b", "when": fail}, "the condition of the rule `go a -> b`"),
        ({"can_exit": fail}, {"to": "b"}, "hook can_exit"),
        ({}, {"to": Broken}, "its constructor"),
    ],
)
def test_what_raises_before_a_change_changes_nothing(hooks, rule, culprit):
    m = StateMachine("m", logged("a", **hooks), "b", Broken)
    m.go("a", **rule)
    brain, ctx = started(m)
    with pytest.raises(KeyError) as caught:
        brain.tick(1)
    (note,) = caught.value.__notes__
    assert (note.endswith(culprit), brain.state, ctx.take()) == (True, "a", "")


def test_a_failed_start_exits_what_it_entered():
    ctx = Probe()
    with pytest.raises(KeyError):
        StateMachine("m", logged("a", enter=fail), global_state=logged("g")).start(ctx)
    assert ctx.take() == "enter g, enter a, exit a, exit g"


def test_a_command_brings_its_instance():
    @define
    class Investigate(State):
        noise: Noise

    listen = logged("a", handle=lambda ctx, event: Go(Investigate(event)))
    brain, _ = started(StateMachine("m", listen, *states("b"), Investigate))
    noise = Noise(3)
    brain.send(noise)
    assert brain.find(Investigate).noise is noise
    assert ticked(brain) == "exit a"


def test_sending_an_events_class_is_a_mistake():
    m = StateMachine("m", "a", "b")
    m.go("a", to="b", on=Noise)
    with pytest.raises(AikitError, match="Send an instance"):
        started(m)[0].send(Noise)


@pytest.mark.parametrize(("answer", "handled"), [(np.True_, True), (np.False_, False), (1, False)])
def test_only_true_means_handled(answer, handled):
    brain, _ = started(StateMachine("m", logged("a", handle=lambda ctx, event: answer)))
    assert brain.send("e") is handled


def test_a_change_names_its_rule_and_event():
    machine = StateMachine("m", "a", "b")
    machine.go("a", to="b", on="knock", name="answer")
    brain, _ = started(machine)
    changes = []
    brain.observe(changes.append)
    brain.send("knock")
    brain.go("a")
    assert [(each.rule, each.event) for each in changes] == [("answer", "knock"), (None, None)]
    assert brain.machine is machine
