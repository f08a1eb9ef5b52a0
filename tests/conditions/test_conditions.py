import pickle
from typing import Protocol

import numpy as np
import pytest
from attrs import define, frozen

from aikit import (
    AikitError,
    Condition,
    DefinitionError,
    all_of,
    always,
    any_of,
    condition,
    never,
    value,
)


@define
class Body:
    hp: int

    def is_dead(self): ...

    @property
    def twin(self) -> "Body":
        return self


@define
class Guard:
    body: Body
    target: Body | None = None


class HasBody(Protocol):
    body: Body


@frozen
class HpBelow(Condition[HasBody]):
    threshold: int

    def evaluate(self, ctx):
        return ctx.body.hp < self.threshold


@condition
def alerted(ctx):
    return ctx.target is not None


@value
def threat(ctx):
    return ctx.target.hp / 2


hp = value(Guard, "body.hp")


def test_an_explanation_shows_the_values_seen_and_what_was_skipped():
    cond = (hp > threat) & (~alerted | HpBelow(5)) & (hp <= 99)
    assert (
        str(cond) == "body.hp > threat and (not alerted or HpBelow(threshold=5)) and body.hp <= 99"
    )
    assert str(cond.explain(Guard(Body(10), Body(3)))).splitlines() == [
        "[no]  all of",
        "  [yes] body.hp > threat (body.hp is 10, threat is 1.5)",
        "  [no]  any of",
        "    [no]  not",
        "      [yes] alerted",
        "    [no]  HpBelow(threshold=5)",
        "  [-]   body.hp <= 99 (not evaluated)",
    ]


def test_each_comparison_at_and_beside_its_threshold():
    conds = [hp < 5, hp <= 5, hp > 5, hp >= 5, hp.eq(5), hp.ne(5), np.int64(5) < hp]
    table = ["".join(str(int(c.evaluate(Guard(Body(n))))) for n in (4, 5, 6)) for c in conds]
    assert table == ["100", "110", "001", "011", "010", "101", "001"]


@pytest.mark.parametrize("result", [None, 0, [], [0], np.bool_(True), np.bool_(False)])
def test_exactly_one_of_a_condition_and_its_negation_holds(result):
    cond = condition(lambda ctx: result)
    assert (cond.evaluate(None), (~cond).evaluate(None)) == (bool(result), not result)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: alerted and hp > 1,
        lambda: not alerted,
        lambda: 0 < hp < 20,
        lambda: bool(hp),
        lambda: ~hp,
    ],
)
def test_pythons_own_logic_cannot_pass_silently(mistake):
    with pytest.raises(DefinitionError, match="no truth value"):
        mistake()


def test_missing_brackets_are_pointed_out():
    with pytest.raises(DefinitionError, match="brackets"):
        _ = alerted & hp > 20
    with pytest.raises(DefinitionError, match="brackets"):
        _ = hp > 20 | alerted


def test_joining_a_bare_value_says_to_compare_it():
    with pytest.raises(DefinitionError, match=r"Compare a value first.*\.eq\(True\)"):
        _ = hp & alerted


def test_conditions_compare_flatten_and_pickle():
    a, b, c = alerted, hp > 1, threat <= 2
    assert (a & b) & c == a & (b & c) == all_of(a, b, c) != any_of(a, b, c)
    assert (all_of(), any_of(), all_of(a)) == (always, never, a)
    assert len({a & b, a & (hp > 1)}) == 1
    assert pickle.loads(pickle.dumps(a & ~b | c)) == a & ~b | c
    assert alerted(Guard(Body(1))) is False


@pytest.mark.parametrize("path", ["body.hp", "target.hp", "body.twin.hp", "body.hp.real"])
def test_a_path_follows_fields_options_and_properties(path):
    assert value(Guard, path)(Guard(Body(7), Body(7))) == 7


@pytest.mark.parametrize(
    ("context", "path", "message"),
    [
        (Guard, "body.hpp", "Body has no 'hpp'. Did you mean 'hp'"),
        (Guard, "target.twin.mana", "has no 'mana'"),
        (Guard, "body.is_dead", "is a method"),
        (HasBody, "bdy", "Did you mean 'body'"),
        *((object, path, "attribute names") for path in ("", "a[0]", "a()", "a.class", "a b", "ﬁ")),
    ],
)
def test_a_bad_path_is_refused(context, path, message):
    with pytest.raises(AikitError, match=message):
        value(context, path)
