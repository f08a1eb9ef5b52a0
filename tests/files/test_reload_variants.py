"""Variants of a machine that is reloaded."""

import copy
import gc
import pickle
import weakref

import pytest

from aikit import DefinitionError, StateMachine, Tokens, UsageError, state
from tests.files.editing import Edited
from tests.files.game import Wait
from tests.tasks.support import begun

GUARD = """
name = "guard"
states = ["Wait(seconds=%s)", "hide", "flee"]
empty = ["hide", "flee"]
rules = [{from = "Wait", go = "hide", on = "%s"}]
"""


@pytest.fixture
def file(tmp_path):
    return Edited(tmp_path, GUARD % (1, "shot"), Wait, "shot", "shout")


def captain(machine):
    variant = machine.variant("captain", add=["rally"], replace={"hide": "stand"})
    variant.go("stand", to="rally", on="man down")
    variant.limit("rally", lambda ctx: ctx.pool)
    return variant


@pytest.mark.parametrize("is_started", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        captain,
        lambda machine: captain(machine).variant("major").variant("general"),
        lambda machine: StateMachine("host", captain(machine)),
        lambda machine: captain(StateMachine("host", machine)),
        lambda machine: StateMachine("host", captain(machine)).variant("major"),
    ],
)
def test_a_variant_follows_and_keeps_what_is_its_own(file, make, is_started):
    machine = make(file.machine)
    early = [begun(machine)[0]] if is_started else []
    early += map(copy.deepcopy, early[:])
    assert file.write(GUARD % (2, "shot")) and file.write(GUARD % (3, "shout"))
    for brain in (*early, begun(machine)[0]):
        assert brain.find(Wait).seconds == 3 and not brain.send("shot")
        assert brain.send("shout") and brain.send("man down")
        assert (brain.state, brain.ctx.pool.free) == ("rally", 0)


def test_a_variant_can_be_given_rules_after_a_reload_until_it_is_started(file):
    machine = captain(file.machine)
    assert file.write(GUARD % (2, "shot"))
    machine.go("Wait", to="flee", on="panic")
    brain, _ = begun(machine)
    assert file.write(GUARD % (3, "shot")) and brain.send("panic")
    with pytest.raises(DefinitionError, match="frozen"):
        machine.go("flee", to="Wait")


def test_what_the_original_was_given_later_does_not_reach_the_variant(file):
    host = StateMachine("host", file.machine, "off")
    brain, _ = begun(host.variant("copy"))
    host.go("guard", to="off", on="quit")
    host.limit("off", lambda ctx: Tokens(0))
    assert file.write(GUARD % (2, "shot"))
    assert not brain.send("quit") and brain.go("off")


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ((GUARD % (2, "shot")).replace("hide", "duck"), "variant('captain'): replace='hide'"),
        ((GUARD % (2, "shot")).replace("flee", "rally"), "two members are called 'rally'"),
    ],
)
def test_an_edit_that_would_break_a_variant_changes_nothing(file, text, why):
    machine = captain(file.machine)
    brains = [begun(each)[0] for each in (file.machine, machine)]
    assert not file.write(text) and why in str(file.errors[0])
    brains.append(begun(machine.variant("major"))[0])
    assert [each.find(Wait).seconds for each in brains] == [1, 1, 1]


def test_a_reload_from_a_hook_of_a_variant_is_refused(file):
    meddle = state("meddle", enter=lambda ctx: file.write(GUARD % (2, "shot")))
    brain, _ = begun(file.machine.variant("captain", add=[meddle]))
    with pytest.raises(UsageError, match="inside a hook"):
        brain.go("meddle")


def test_the_original_keeps_no_variant_alive_and_a_pickled_one_stays_as_it_was(file):
    machine = file.machine.variant("captain")
    loaded, gone = pickle.loads(pickle.dumps(machine)), weakref.ref(machine)
    begun(machine)
    del machine
    gc.collect()
    assert gone() is None and file.write(GUARD % (2, "shot"))
    assert begun(loaded)[0].find(Wait).seconds == 1
