import random
from enum import Enum
from math import inf, nextafter
from unittest.mock import patch

import numpy as np
import pytest
from attrs import define, field, make_class, validators
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from aikit import DefinitionError, all_of, always, condition, never, value
from aikit.blackboard import Blackboard, Key, shared
from aikit.testing import assert_equivalent, assert_exclusive, assert_implies, conditions, contexts
from benchmarks.planting import planted
from tests.testing.cast import Guard, HpBelow, Mood, distance, hp, max_hp, mood, order

pytestmark = pytest.mark.filterwarnings("error::aikit.AikitWarning")


@value
def threat(ctx) -> int:
    return ctx.body.hp % 7


@value
def reach(ctx):
    return abs(ctx.distance)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (hp < 20, hp <= 19.5),
        (hp * 0.5 < 10, hp <= 19),
        (hp / 4 < 5, ~(hp >= 20)),
        (distance * 2 < 10, distance < 5),
        (abs(hp - max_hp) <= 2, (hp <= max_hp + 2) & (max_hp - 2 <= hp)),
        (distance * 0.3 + hp < 1, ~(hp + 0.3 * distance >= 1)),
        (hp < inf, always),
        (distance < inf, distance.ne(inf)),
        (hp < np.int64(3), hp <= 2),
        (mood.ne(Mood.CALM), mood.eq(Mood.ANGRY)),
        (order, order.ne(None) & order.ne("")),
        (order.ne(None) & (order > "b") & (order < "a"), never),
        (~(HpBelow(3) & (hp > 1)), ~HpBelow(3) | (hp <= 1)),
        (threat < 3, threat <= 2),
        ((reach < 3) & (reach > 4), never),
    ],
    ids=str,
)
def test_true_claims_are_proved(a, b):
    assert_equivalent(a, b, Guard, examples=5, prove=True)


@pytest.mark.parametrize(
    ("a", "b", "source", "reason"),
    [
        (HpBelow(20), hp < 20, Guard, r"depend on what `HpBelow\(threshold=20\)` computes"),
        (hp * 0.3 < 6, hp < 20, Guard, "floats are rounded"),
        (distance < 1, distance <= nextafter(1, 0), Guard, "no context was found to have"),
        (hp < 20, hp <= 19, contexts(Guard).map(lambda ctx: ctx), "cannot look into a strategy"),
    ],
)
def test_what_is_only_searched_passes_unless_a_proof_is_asked_for(a, b, source, reason):
    assert_equivalent(a, b, source, examples=20)
    with pytest.raises(AssertionError, match=f"not proved: .*{reason}"):
        assert_equivalent(a, b, source, examples=20, prove=True)


def test_a_claim_that_only_rounding_breaks_is_never_proved():
    with pytest.raises(AssertionError):
        assert_implies(always, distance + 1 > distance, Guard, examples=5, prove=True)


def test_what_the_solver_gives_up_on_is_searched():
    with patch("aikit.testing.solving.solver._EFFORT", 1):
        assert_equivalent(hp * hp < 26, abs(hp) <= 5, Guard, examples=20)
        with pytest.raises(AssertionError, match="within its effort"):
            assert_equivalent(hp * hp < 26, abs(hp) <= 5, Guard, examples=20, prove=True)
        with pytest.raises(AssertionError, match="hp=20,"):
            assert_equivalent(hp < 20, hp <= 20, Guard)


def test_without_z3_claims_are_searched():
    with patch.dict("sys.modules", z3=None):
        assert_equivalent(hp < 20, hp <= 19, Guard, examples=20)
        with pytest.raises(AssertionError, match="hp=20,"):
            assert_equivalent(hp < 20, hp <= 20, Guard)
        with pytest.raises(AssertionError, match="Z3 is missing"):
            assert_equivalent(hp < 20, hp <= 19, Guard, examples=20, prove=True)


@pytest.mark.slow
@pytest.mark.parametrize("style", ["paths", "arithmetic"])
@pytest.mark.parametrize(("terms", "count"), [(2, 10), (10, 10), (100, 3)])
def test_every_planted_slip_is_found(style, terms, count):
    for seed in range(count):
        fault = planted(seed, terms, style)
        with pytest.raises(AssertionError, match=r"^`"):
            assert_equivalent(fault.right, fault.wrong, fault.context, examples=1)


def test_a_large_true_claim_is_proved():
    fault = planted(0, 100, "paths")
    assert_implies(
        fault.right & fault.wrong, ~(~fault.right | ~fault.wrong), fault.context, prove=True
    )


def test_one_opaque_term_among_many_others_does_not_hide_a_slip():
    fields = {f"f{i}": int for i in range(20)}
    cls = make_class("Stats", list(fields))
    cls.__annotations__ = fields
    first, *others = (value(cls, name) for name in fields)
    rest = [each.eq(7 * at) for at, each in enumerate(others[1:], 1)]
    rest.append(condition(lambda ctx: ctx.f1 > 500))
    with pytest.raises(AssertionError, match=r"f0=20, f1=501, f2=7,"):
        assert_equivalent(all_of(first < 20, *rest), all_of(first <= 20, *rest), cls, examples=50)


@pytest.mark.parametrize(
    ("cond", "error", "shown"),
    [
        (hp / (max_hp - 977) < 1, ZeroDivisionError, "max_hp=977"),
        (hp.eq(4242) & (order < "m"), TypeError, "hp=4242"),
    ],
)
def test_the_solver_finds_where_a_condition_raises(cond, error, shown):
    with pytest.raises(error) as failure:
        assert_implies(cond, always, Guard)
    assert shown in failure.value.__notes__[0]


def test_a_short_circuit_guards_against_an_error():
    assert_implies(max_hp.ne(0) & (hp / max_hp < 1), always, Guard, prove=True)


@define
class Checked:
    hp: int = field(validator=[validators.gt(0), validators.le(100)])
    ammo: int | None = field(validator=validators.optional(validators.in_(range(3, 9))))
    order: int | str = field(validator=validators.in_(["hold", "flee"]))
    spare: int = field()

    @spare.validator
    def _is_a_large_odd_number(self, _, spare):
        if spare < 50 or spare % 2 == 0:
            raise ValueError


@pytest.mark.slow
def test_validators_bound_a_proof_and_hide_no_fault():
    hp, ammo, order, spare = (value(Checked, x) for x in ("hp", "ammo", "order", "spare"))
    source = contexts(Checked, spare > 50)
    assert_implies(always, (hp >= 1) & ammo.ne(2), source, prove=True)
    assert_equivalent(order.eq("hold"), order.ne("flee"), source, prove=True)
    with pytest.raises(AssertionError, match=r"hp=100, ammo=8, order='flee', spare=51"):
        assert_exclusive((hp > 99) & ammo.eq(8), order.ne("hold") & (spare < 999), source)


@pytest.mark.slow
def test_what_a_validator_of_the_users_rules_out_is_no_counterexample():
    spare = value(Checked, "spare")
    with pytest.raises(AssertionError, match="not tested in full: `spare > 49` never failed"):
        assert_implies(always, spare > 49, Checked, examples=30)


def test_a_counterexample_lies_within_the_users_strategies():
    some = contexts(Guard, body__hp=st.integers(1, 30), distance=9.0)
    with pytest.raises(AssertionError, match=r"not tested in full: `body\.hp > 0` never failed"):
        assert_equivalent((hp < 20) & (distance > 5), (hp < 20) & (hp > 0), some, examples=30)
    with pytest.raises(AssertionError, match=r"hp=23, max_hp=4623\)"):
        assert_exclusive(hp > 22, max_hp.eq(hp * 201) & (hp < 24), some)
    assert_implies(always, distance > 5, some, prove=True)


@pytest.mark.parametrize("wide", [st.floats(0, 1e6), st.integers(0, 10**6)], ids=str)
def test_a_threshold_is_found_inside_a_wide_strategy(wide):
    with pytest.raises(AssertionError, match="distance=77777"):
        assert_equivalent(distance < 77777, distance <= 77777, contexts(Guard, distance=wide))


def test_a_strategy_that_breaks_its_annotation_is_still_searched():
    with pytest.raises(AssertionError, match="distance=nan"):
        assert_equivalent(distance < 1, ~(distance >= 1), contexts(Guard, distance=st.floats()))


def test_a_converter_is_not_mistaken_for_the_identity():
    @define
    class Clamped:
        hp: int = field(converter=lambda hp: max(hp, 0))

    hp = value(Clamped, "hp")
    assert_implies(always, hp >= 0, contexts(Clamped, hp=-5), examples=5)
    with pytest.raises(AssertionError, match="hp=0"):
        assert_implies(always, hp < 0, contexts(Clamped, hp=-5))


def test_a_constant_with_its_own_operators_is_opaque():
    class Anything(Enum):
        GOES = 1

        def __eq__(self, other):
            return True

    with pytest.raises(AssertionError, match="is not equivalent"):
        assert_equivalent(hp.eq(Anything.GOES), never, Guard)


def test_a_random_function_does_not_agree_with_itself():
    dice = random.Random(0)
    coin = condition(lambda ctx: dice.random() < 0.5)
    with pytest.raises(AssertionError):
        assert_equivalent(coin, coin, Guard, prove=True)


def test_a_shared_field_is_solved_and_shown():
    @define
    class Scout:
        board: Blackboard
        alarm = shared(Key("alarm", int, default=0))

    with pytest.raises(AssertionError, match="sharing alarm=4243"):
        assert_exclusive(value(Scout, "alarm") * 2 > 8484, value(Scout, "alarm") < 4244, Scout)


@settings(max_examples=5, suppress_health_check=[HealthCheck.too_slow])
@given(conditions(hp > 1, HpBelow(5)))
def test_claims_work_inside_given(tree):
    assert_equivalent(~~tree, tree, Guard, examples=5)
    with pytest.raises(AssertionError, match="not equivalent"):
        assert_equivalent(~tree, tree, contexts(Guard).map(lambda ctx: ctx), examples=5)


def test_prove_takes_a_bool():
    with pytest.raises(DefinitionError, match="True or False"):
        assert_implies(always, always, Guard, prove="yes")
