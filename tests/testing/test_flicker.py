import pytest
from attrs import define

from aikit import ANY, Parallel, State, StateMachine, Tokens, after, held_for, latch, state, value
from aikit.testing import assert_no_flicker, contexts
from tests.testing.cast import Guard, HpBelow, distance, hp


def fight(back, *, settle=False, **options):
    machine = StateMachine("fight", "Idle", "Chase", "Attack", settle=settle)
    machine.go("Idle", to="Chase", on="alarm")
    machine.go("Chase", to="Attack", when=distance < 5)
    machine.go("Attack", to="Chase", when=back, **options)
    return machine


@pytest.mark.parametrize("settle", [False, True])
def test_overlapping_thresholds_are_found_beyond_an_event_and_the_rules_are_named(settle):
    with pytest.raises(AssertionError) as failure:
        assert_no_flicker(fight(distance > 3, settle=settle), Guard)
    lines = str(failure.value).splitlines()
    assert lines[0] == "machine 'fight' keeps changing state"
    assert sorted(lines[2:6]) == [
        "  [yes] distance < 5 (distance is 4.0)",
        "  [yes] distance > 3 (distance is 4.0)",
        "go Attack -> Chase (distance > 3)",
        "go Chase -> Attack (distance < 5)",
    ]


@pytest.mark.parametrize(
    "machine",
    [
        fight(distance >= 5),
        fight(distance > 3, cooldown=1),
        fight(held_for(distance > 3, 1)),
        fight(after(2)),
    ],
)
def test_a_gap_or_a_timer_is_no_flicker(machine):
    assert_no_flicker(machine, Guard, examples=100)


def test_a_latch_is_followed():
    with pytest.raises(AssertionError, match="latch"):
        assert_no_flicker(fight(latch(on=distance > 3, off=distance < 1)), Guard)


def test_a_loop_of_three_in_a_region_is_found():
    ring = StateMachine("ring", "a", "b", "c")
    ring.go("a", to="b", when=HpBelow(777))
    ring.go("b", to="c", when=hp > 775)
    ring.go("c", to="a")
    with pytest.raises(AssertionError, match=r"(?s)hp=776.*go ring/c -> ring/a \(always\)"):
        assert_no_flicker(Parallel("both", "still", ring), Guard)


def test_a_push_that_pops_at_once_is_found():
    machine = StateMachine("m", "Patrol", "Flee")
    machine.push(ANY, to="Flee", when=hp < 30)
    machine.pop("Flee", when=hp > 20)
    with pytest.raises(AssertionError, match="hp=21,"):
        assert_no_flicker(machine, Guard)


@define
class Aim(State):
    spot: int


def test_no_hook_runs_and_the_machine_stays_editable():
    calls = []
    noisy = state(
        "noisy", enter=calls.append, exit=calls.append, update=lambda c, _: calls.append(c)
    )
    machine = StateMachine("m", noisy, Aim)
    machine.go(noisy, to=Aim(1), when=hp < 5, do=calls.append)
    machine.go(Aim, to=Aim(2))
    assert_no_flicker(machine, Guard, examples=30)
    assert calls == []
    machine.go(Aim, to=noisy, priority=1)
    with pytest.raises(AssertionError):
        assert_no_flicker(machine, Guard)


def test_a_veto_ends_a_flicker():
    machine = StateMachine("m", "a", state("b", can_exit=lambda ctx: False))
    machine.go("a", to="b")
    machine.go("b", to="a")
    assert_no_flicker(machine, Guard, examples=10)


@pytest.mark.parametrize("taken", [False, True])
def test_tokens_are_respected_and_given_back(taken):
    @define
    class Duellist:
        pool: Tokens
        hp: int

    pool, machine = Tokens(1), StateMachine("m", "wait", "duel")
    machine.limit("duel", lambda ctx: ctx.pool)
    machine.go("wait", to="duel")
    machine.go("duel", to="wait", when=value(Duellist, "hp") > 0)
    if taken:
        machine.start(Duellist(pool, 0), at="duel")
        assert_no_flicker(machine, contexts(Duellist, pool=pool), examples=20)
    else:
        with pytest.raises(AssertionError):
            assert_no_flicker(machine, contexts(Duellist, pool=pool))
    assert pool.free == (not taken)
