import copy

import pytest

from aikit import AikitError, StateMachine, World, state
from aikit.debug import Recorder, why_not
from aikit.engine.changes import perform as changes
from aikit.testing import Coverage, assert_no_flicker
from tests.testing.cast import Guard


@pytest.fixture
def machine():
    combat = StateMachine("combat", "Chase", "Attack")
    combat.go("Chase", to="Attack")
    guard = StateMachine("guard", "Patrol", combat, "Dead")
    guard.push("Patrol", to=combat, on="seen")
    guard.pop(combat, on="lost", name="give up")
    return guard


def test_the_report_lists_what_no_brain_reached(machine):
    with Coverage(machine) as coverage:
        World().spawn("ana", machine, None).send("seen")
    assert coverage.missed_states == ("combat/Attack", "Dead")
    assert coverage.missed_rules == ("give up", "go combat/Chase -> combat/Attack")
    with pytest.raises(AssertionError) as failure:
        coverage.assert_complete()
    assert str(failure.value).splitlines() == [
        "guard: 3 of 5 states entered, 1 of 3 rules fired",
        "  never entered: combat/Attack",
        "  never entered: Dead",
        "  never fired: give up",
        "  never fired: go combat/Chase -> combat/Attack",
    ]


def play(brain):
    brain.send("seen")
    brain.tick(1)
    brain.send("lost")


def test_it_sees_running_brains_cached_routes_copies_and_starts(machine):
    early = machine.start(None)
    play(early)
    with Coverage(machine) as coverage:
        play(early)
        assert (coverage.missed_states, coverage.missed_rules) == (("Patrol", "Dead"), ())
        copy.deepcopy(early).go("Dead")
        machine.start(None)
    coverage.assert_complete()


def test_when_off_it_notes_nothing_and_leaves_nothing_in_the_engine(machine, monkeypatch):
    told, tell = [], changes.tell_entered
    monkeypatch.setattr(changes, "tell_entered", lambda *a: told.append(a) or tell(*a))
    with Coverage(machine) as coverage:
        brain = machine.start(None)
        brain.send("seen")
        brain.send("lost")
    play(brain)
    assert "combat/Attack" in coverage.missed_states
    assert len(told) == 3


def test_blocks_nest_and_add_up(machine):
    with Coverage(machine) as outer:
        with Coverage(machine) as inner:
            machine.start(None)
        machine.start(None, at="Dead")
        with pytest.raises(AikitError, match="on already"), outer:
            pass
    with inner:
        play(machine.start(None))
    assert inner.missed_states == ("Dead",)
    assert outer.missed_states == ("combat", "combat/Chase", "combat/Attack")


@pytest.mark.parametrize("recorded_first", [False, True])
def test_a_recorded_brain_counts_and_a_rehearsal_does_not(machine, recorded_first):
    brain = machine.start(None)
    recorder = Recorder(brain) if recorded_first else None
    play(brain)
    brain.send("seen")
    with Coverage(machine) as coverage, recorder or Recorder(brain):
        assert_no_flicker(machine, Guard, examples=5)
        why_not(brain, "Attack")
        assert len(coverage.missed_rules) == 3
        play(brain)
        brain.send("seen")
    assert coverage.missed_rules == ()


def test_a_refused_rule_has_not_fired():
    machine = StateMachine("m", state("a", can_exit=lambda ctx: False), "b")
    machine.go("a", to="b")
    with Coverage(machine) as coverage:
        machine.start(None).tick(1)
    assert coverage.missed_rules == ("go a -> b",)
