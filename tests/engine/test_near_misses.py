"""An event that nearly matches a rule either matches it, or is refused."""

import enum

import numpy as np
import pytest
from attrs import define, make_class

from aikit import ANY, DefinitionError, State, StateMachine, World, state
from aikit.debug import lint
from aikit.tasks import Script, sequence, wait


class Call(enum.StrEnum):
    HALT = "halt"
    MARCH = "march"


class Order(str, enum.Enum):  # noqa: UP042
    STOP = "halt"


class Button(enum.IntEnum):
    FIRE = 3


class Sense(enum.Flag):
    SIGHT = 1
    SOUND = 2


@define
class Open(State):
    cause: object = None


def gate(on):
    machine = StateMachine("gate", "shut", "open")
    machine.go("shut", to="open", on=on)
    return machine


FORMS = pytest.mark.parametrize(
    ("on", "sent", "heard"),
    [
        (Call.HALT, "halt", Call.HALT),
        (Call.HALT, np.str_("halt"), Call.HALT),
        (Call, "march", Call.MARCH),
        (Order.STOP, "halt", Order.STOP),
        ("halt", Order.STOP, "halt"),
        (["halt", Call.HALT], Call.HALT, Call.HALT),
        ([Call.HALT, "halt"], "halt", "halt"),
    ],
)


@FORMS
def test_a_rules_functions_get_the_event_as_the_rule_names_it(on, sent, heard):
    def note(log, event):
        log.append(event)
        return Open(event)

    machine = StateMachine("gate", "shut", Open)
    machine.go("shut", to=Open, on=on, where=note, make=note, do=note)
    brain = machine.start([])
    # What is cached for other text, or for another member, must not serve for this event.
    assert not brain.send("other") and brain.send(sent)
    assert [(type(each), each) for each in brain.ctx] == [(type(heard), heard)] * 3


@FORMS
def test_a_step_and_a_script_get_the_event_as_they_name_it(on, sent, heard):
    def note(log, event):
        log.append(event)
        return True

    class Listen(Script):
        async def run(self, log):
            log.append(await wait(on=on))

    brain = sequence("s", wait(on=on, where=note, do=note), Listen).start([])
    brain.send(sent), brain.tick(1), brain.send(sent)
    assert [(type(each), each) for each in brain.ctx] == [(type(heard), heard)] * 3


def test_one_member_that_equals_a_rules_text_does_not_speak_for_the_others():
    for events in ([Call.MARCH, Call.HALT], [Call.HALT, Call.MARCH]):
        machine = gate("halt")
        assert [machine.start(None).send(e) for e in events] == [e == "halt" for e in events]


def test_equal_members_of_two_enums_stay_apart():
    assert not gate(Call.HALT).start(None).send(Order.STOP)


def test_text_is_deferred_for_a_member_and_taken_later():
    machine = StateMachine("m", "busy", "free", "halted")
    machine.defer("busy", on=Call.HALT)
    machine.go("free", to="halted", on=Call.HALT)
    brain = machine.start(None)
    assert brain.send("halt") and brain.go("free") and brain.state == "halted"


def test_lint_knows_that_text_shadows_the_member():
    machine = StateMachine("m", "a", "b", "c")
    machine.go("a", to="b", on="halt")
    machine.go("a", to="c", on=Call.HALT)
    assert any("shadow" in finding.kind for finding in lint(machine))


NEAR_MISSES = pytest.mark.parametrize(
    ("on", "event", "reason"),
    [
        (Button.FIRE, 3, r"Send Button\(3\)"),
        (Button, np.int64(3), r"Send Button\(3\)"),
        (Sense.SOUND, Sense.SIGHT | Sense.SOUND, "mask"),
        (make_class("Alarm", []), make_class("Alarm", [])(), "run again"),
    ],
)


@NEAR_MISSES
def test_a_near_miss_raises_each_time(on, event, reason):
    brain = gate(on).start(None)
    assert not any(map(brain.send, ("other", 4, np.int64(4), True, Sense.SIGHT, object())))
    for _ in range(2):
        with pytest.raises(DefinitionError, match=reason):
            brain.send(event)


@NEAR_MISSES
def test_a_near_miss_is_no_error_if_something_takes_it(on, event, reason):
    machine = gate(on)
    machine.react(ANY, on=object, do=lambda ctx: None)
    assert machine.start(None).send(event)


def fired_at(*machines, every=1):
    world = World()
    for machine in machines:
        world.spawn(None, machine, None, every=every)
    world.tick(1)
    world.post(3)
    return world


@pytest.mark.parametrize("every", [1, 4])
@pytest.mark.parametrize("order", [1, -1])
def test_mail_that_one_recipient_takes_is_no_near_miss_for_another(order, every):
    world = fired_at(*[gate(Button.FIRE), gate(int)][::order], every=every)
    world.tick(1)
    assert [brain.state for brain in world][::order] == ["shut", "open"]


@pytest.mark.parametrize("every", [1, 4])
def test_mail_that_nobody_takes_raises_once_and_costs_no_brain_its_tick(every):
    world = fired_at(gate("other"), gate(Button.FIRE), gate(Button.FIRE), every=every)
    with pytest.raises(ExceptionGroup) as caught:
        world.tick(1)
    assert [type(each) for each in caught.value.exceptions] == [DefinitionError]
    assert every > 1 or [brain.time for brain in world] == [2, 2, 2]


def test_a_near_miss_that_a_recipient_sends_on_still_raises():
    other = gate(Button.FIRE).start(None)
    relay = StateMachine("relay", state("a", handle=lambda ctx, event: other.send(event)))
    with pytest.raises(ExceptionGroup):
        fired_at(gate(int), relay).tick(1)


def listening(on, **options):
    class Listen(Script):
        async def run(self, ctx):
            await wait(on=on, **options)

    return StateMachine("m", Listen, "stunned")


@NEAR_MISSES
@pytest.mark.parametrize("is_suspended", [False, True])
def test_a_near_miss_of_what_a_script_waits_for_raises(on, event, reason, is_suspended):
    brain = listening(on).start(None)
    brain.tick(1)
    assert not is_suspended or brain.push("stunned")
    assert not brain.send("other")
    with pytest.raises(DefinitionError, match=reason):
        brain.send(event)


def test_mail_may_nearly_match_what_a_script_waits_for():
    with pytest.raises(ExceptionGroup) as caught:
        fired_at(listening(Button.FIRE)).tick(1)
    assert [type(each) for each in caught.value.exceptions] == [DefinitionError]


def test_an_event_that_a_script_names_and_turns_down_is_no_near_miss():
    brain = listening([Button.FIRE, int], where=lambda ctx, event: False).start(None)
    brain.tick(1)
    assert not brain.send(3)
