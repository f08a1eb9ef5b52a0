import pytest
from attrs import define, field, validators
from hypothesis import strategies as st

from aikit import AikitError, DefinitionError, after, always, never
from aikit.testing import assert_equivalent, assert_exclusive, assert_implies, contexts
from tests.testing.cast import Guard, HpBelow, Mood, distance, hp, max_hp, mood, order


def test_true_claims_pass():
    assert_equivalent(HpBelow(20), hp <= 19, Guard, examples=100)
    assert_implies(hp < 5, HpBelow(20), Guard, examples=100)
    assert_exclusive(distance < 3, distance >= 3, Guard, examples=100)


def test_a_failure_shows_the_smallest_context_and_both_explanations():
    with pytest.raises(AssertionError) as failure:
        assert_equivalent(HpBelow(20), (hp <= 20) & always, contexts(Guard, hp < 20, nav=None))
    assert str(failure.value).splitlines() == [
        "`HpBelow(threshold=20)` is not equivalent to `body.hp <= 20 and always`",
        "in Guard(body=Body(hp=20, max_hp=0), nav=None, distance=0.0, mood=<Mood.CALM: 1>, "
        "order=None)",
        "[no]  HpBelow(threshold=20)",
        "[yes] all of",
        "  [yes] body.hp <= 20 (body.hp is 20)",
        "  [yes] always",
    ]


@pytest.mark.parametrize(
    ("check", "a", "b", "shown"),
    [
        (assert_implies, HpBelow(20), hp < 5, "hp=5,"),
        (assert_exclusive, distance < 5, distance > 3, "distance=4.0"),
        (assert_exclusive, distance <= 977.5, distance >= 977.5, "distance=977.5"),
        (assert_equivalent, hp < max_hp, hp <= max_hp, "hp=0, max_hp=0"),
        (assert_exclusive, hp.eq(max_hp), max_hp.eq(7777), "hp=7777, max_hp=7777"),
        (assert_exclusive, order.eq("hold") & hp.eq(777), mood.eq(Mood.ANGRY), "order='hold'"),
        (assert_exclusive, hp.eq(777) & max_hp.eq(888), distance.eq(9.5), "distance=9.5"),
    ],
)
def test_a_false_claim_is_caught_however_narrow(check, a, b, shown):
    with pytest.raises(AssertionError, match=shown):
        check(a, b, Guard)


def test_a_condition_that_raises_is_shown_with_its_context():
    with pytest.raises(ZeroDivisionError) as failure:
        assert_implies(lambda ctx: ctx.body.hp / ctx.body.max_hp < 0.5, always, Guard)
    assert any("max_hp=0" in note for note in failure.value.__notes__)


def test_a_timed_condition_is_refused():
    with pytest.raises(AikitError, match="needs a brain"):
        assert_implies(after(1), always, Guard)


def test_a_claim_cannot_pass_for_want_of_contexts():
    @define
    class Impossible:
        hp: int = field(validator=validators.in_([]))

    for source in (Impossible, st.nothing()):
        with pytest.raises(DefinitionError, match="no context could be built"):
            assert_implies(always, never, source, examples=10)


@pytest.mark.parametrize(("source", "examples"), [("Guard", 10), (Guard, 0)])
def test_bad_arguments_are_refused(source, examples):
    with pytest.raises(DefinitionError):
        assert_implies(always, always, source, examples=examples)
