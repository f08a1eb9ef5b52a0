from itertools import product
from random import Random

import pytest
from attrs import define
from hypothesis import strategies as st

from aikit import (
    ANY,
    AikitError,
    Parallel,
    State,
    StateMachine,
    Tokens,
    after,
    between,
    chance,
    held_for,
    latch,
    state,
    value,
)
from aikit.testing import assert_no_flicker, contexts
from aikit.testing.solving.paths import Explorer
from aikit.testing.strategies import source_for
from tests.model.build import build
from tests.model.maker import Switches
from tests.model.states import Context, Flags
from tests.model.strategies import CASE_BYTES, decode
from tests.testing.cast import Guard, HpBelow, distance, hp, max_hp, order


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
    with pytest.raises(AssertionError, match="keeps changing"):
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
        with pytest.raises(AssertionError, match="keeps changing"):
            assert_no_flicker(machine, contexts(Duellist, pool=pool))
    assert pool.free == (not taken)


def test_a_flicker_that_needs_many_fields_to_be_just_so_is_found():
    narrow = hp.eq(777) & (max_hp - hp).eq(111) & order.eq("hold") & (distance * 3 >= 14.97)
    with pytest.raises(AssertionError, match=r"hp=777, max_hp=888.*distance=4\.99.*'hold'"):
        assert_no_flicker(fight(narrow), Guard, examples=1)


@pytest.mark.parametrize(
    "back",
    [
        distance >= 5,
        HpBelow(3) & (distance > 6),
        held_for(distance > 3, 1),
        ~latch(on=distance < 5, off=distance > 7) & (distance > 8),
        after(between(1, 2)),
        chance(0.5, per=1),
    ],
    ids=str,
)
def test_the_absence_of_flicker_is_proved(back):
    assert_no_flicker(fight(back), Guard, examples=5, prove=True)


def test_a_proof_follows_priorities_and_blocking():
    machine = StateMachine("m", "fight", "flee")
    machine.go(ANY, to="flee", when=hp < 30, priority=1)
    machine.go("flee", to="fight", when=hp > 20)
    assert_no_flicker(machine, Guard, prove=True)


@pytest.mark.slow
def test_a_long_chain_is_proved():
    machine = StateMachine("m", *map(str, range(100)))
    for at in range(99):
        machine.go(str(at), to=str(at + 1), when=hp > at)
    assert_no_flicker(machine, Guard, prove=True)


@pytest.mark.parametrize(
    ("back", "reason"),
    [
        (lambda ctx: ctx.distance > 6, "what `<lambda>` computes"),
        (after(abs(distance) + 1), "can be 0"),
        (chance(0.5) & (distance > 6), "either way"),
    ],
)
def test_what_the_solver_cannot_follow_is_not_proved(back, reason):
    with pytest.raises(AssertionError, match=f"not proved: .*{reason}"):
        assert_no_flicker(fight(back), Guard, examples=5, prove=True)


def test_a_veto_is_not_proved():
    machine = StateMachine("m", "a", state("b", can_exit=lambda ctx: ctx.distance > 1))
    with pytest.raises(AssertionError, match=r"not proved: .*`can_exit` of m/b"):
        assert_no_flicker(machine, Guard, examples=5, prove=True)


@pytest.mark.slow
def test_a_proof_agrees_with_trying_every_context_of_a_generated_chart():
    verdicts = set()
    for seed in range(30):
        chart = decode(Random(seed).randbytes(CASE_BYTES), Switches(False, False, False)).chart
        machine, fixed = build(chart), {"quirks": {}, "pools": [Tokens(99), Tokens(99)]}
        every = [Context(**fixed, flags=Flags(*bits)) for bits in product((0, 1), repeat=4)]
        bits = st.sampled_from([0, 1])
        source = contexts(Context, **fixed, **{f"flags__{name}": bits for name in "abcd"})
        found = [
            flickers(machine, st.sampled_from(every)),
            bool(Explorer(machine, source_for(source, [])).suspects().goals),
        ]
        assert found != [True, False], seed
        verdicts.add(tuple(found))
    assert {(True, True), (False, False)} <= verdicts


def flickers(machine, source):
    try:
        assert_no_flicker(machine, source, examples=16)
    except (AssertionError, AikitError) as error:
        return "not tested in full" not in str(error)
    return False


def test_a_term_that_no_context_exercised_fails_unless_only_an_event_asks_it():
    def has_route(ctx):
        return hasattr(ctx.nav, "waypoints")

    with pytest.raises(AssertionError, match="`has_route` never held"):
        assert_no_flicker(fight(has_route), Guard, examples=10)
    machine = fight(lambda ctx: ctx.distance > 6)
    machine.go("Chase", to="Idle", on="lost", when=has_route)
    assert_no_flicker(machine, Guard, examples=10)


def test_a_machine_that_starts_in_no_context_does_not_pass():
    machine = StateMachine("m", "duel")
    machine.limit("duel", lambda ctx: ctx.nav)
    with pytest.raises(AssertionError, match="nothing was tested"):
        assert_no_flicker(machine, contexts(Guard, nav=Tokens(0)), examples=5)
