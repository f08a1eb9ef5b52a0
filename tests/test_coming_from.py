"""What the manual says to those who come from transitions."""

import transitions

from aikit import ANY, StateMachine
from tests.support import logged, started


def test_a_wildcard_takes_its_turn_there_and_ranks_first_here():
    theirs = transitions.Machine(states=["a", "own", "general"], initial="a")
    theirs.add_transition("hit", "a", "own")
    theirs.add_transition("hit", "*", "general")
    ours = StateMachine("m", "a", "own", "general")
    ours.go("a", to="own", on="hit")
    ours.go(ANY, to="general", on="hit")
    brain = ours.start(None)
    assert theirs.hit() and brain.send("hit")
    assert (theirs.state, brain.state) == ("own", "general")


def test_a_local_transition_does_not_exit_its_parent():
    combat = StateMachine("combat", "attack", "chase", global_state=logged("combat"))
    combat.go(ANY, to="chase", on="local")
    guard = StateMachine("guard", combat)
    guard.go(combat, to="chase", on="external")
    brain, ctx = started(guard)
    assert brain.send("local") and ctx.take() == ""
    assert brain.send("external") and ctx.take() == "exit combat, enter combat"
