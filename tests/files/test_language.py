import re
from contextlib import suppress
from dataclasses import dataclass
from math import inf

import pytest
from attrs import define, field, frozen
from hypothesis import given
from hypothesis import strategies as st

from aikit import (
    Cond,
    Condition,
    DefinitionError,
    StateMachine,
    after,
    all_of,
    always,
    any_of,
    condition,
    done,
    held_for,
    is_in,
    latch,
    never,
    value,
)
from aikit.conditions.values import Compare, Truthy
from aikit.files import Catalog, parse_condition
from aikit.files.fields import KeyValue
from aikit.testing import assert_implies
from tests.files import game
from tests.files.game import Body, Chase, Guard, Mood, PlayerInRange, Spot, alerted, courage


@dataclass(frozen=True)
class Feels(Condition[Guard]):
    moods: tuple[Mood, ...]
    near: Spot | None = None

    def evaluate(self, ctx):
        return ctx.mood in self.moods


@frozen
class Unless(Condition[Guard]):
    _other: Cond[Guard]
    calls: list[int] = field(init=False, factory=list, eq=False)

    def evaluate(self, ctx):
        return not self._other.evaluate(ctx)


catalog = Catalog(
    Guard,
    Chase,
    Mood,
    Spot,
    PlayerInRange,
    Feels,
    Unless,
    alerted,
    courage,
    game.THREAT,
    game.shout,
)
hp, cargo = value(Guard, "body.hp"), value(Guard, "cargo")

numbers = st.integers() | st.floats(allow_nan=False) | st.sampled_from([inf, -inf, 1e-7, -1e22])
moods = st.sampled_from(Mood)
spots = st.builds(Spot, numbers, numbers)
scalars = numbers | st.text() | st.none() | st.booleans() | moods
constants = scalars | spots | st.lists(scalars, max_size=2) | st.tuples(scalars)
seconds = st.floats(0, 1e30)
quantities = st.sampled_from([hp, courage, KeyValue(game.THREAT, "board")])
order = st.sampled_from(["<", "<=", ">", ">=", "==", "!="])
leaves = st.one_of(
    st.sampled_from([alerted, condition(game.shout), always, never, done]),
    st.builds(Compare, quantities, order, numbers | quantities),
    st.builds(Compare, st.just(cargo), st.sampled_from(["==", "!="]), constants),
    st.builds(Truthy, quantities | st.just(value(Guard, "body.hurt"))),
    st.builds(PlayerInRange, numbers),
    st.builds(Feels, st.lists(moods, max_size=2).map(tuple), st.none() | spots),
    st.builds(after, seconds),
    st.builds(is_in, st.just(Chase) | moods | st.text(min_size=1)),
)
conditions = st.recursive(
    leaves,
    lambda inner: st.one_of(
        st.lists(inner, min_size=2, max_size=3).map(lambda terms: all_of(*terms)),
        st.lists(inner, min_size=2, max_size=3).map(lambda terms: any_of(*terms)),
        inner.map(lambda term: ~term),
        st.builds(Unless, inner),
        st.builds(held_for, inner, seconds),
        st.builds(latch, on=inner, off=inner),
    ),
    max_leaves=8,
)


@given(conditions)
def test_a_condition_goes_to_text_and_back_unchanged(cond):
    text = str(cond)
    back = parse_condition(text, catalog)
    assert back == cond
    assert str(back) == text


WORDS = ["armed", "body.hurt", "body.hp > 20", "30 >= body.hp", "0 < body.distance <= 5 < body.hp"]
sentences = st.recursive(
    st.sampled_from(WORDS),
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from(["and", "or"]), inner),
        inner.map("not {}".format),
        inner.map("({})".format),
    ),
    max_leaves=6,
)


@given(sentences, st.booleans(), st.sampled_from([0, 20, 30, 99]), st.sampled_from([0, 5, 6]))
def test_text_means_what_it_would_in_python(text, armed, hp, distance):
    ctx = Guard(Body(hp, distance), armed=armed)
    expected = bool(eval(text, {"armed": armed, "body": ctx.body}))
    shouted = re.sub(r"\b(and|or|not)\b", lambda word: word[0].upper(), text)
    assert parse_condition(shouted, catalog).evaluate(ctx) is expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("armed", Truthy(value(Guard, "armed"))),
        ("ctx.body.hp>=+.5E1", hp >= 5.0),
        ("\tNot\nalerted\u00a0Or never ", ~alerted | never),
        ("-low < body.hp < 1_000", (hp > -20) & (hp < 1000)),
        ("hard and low > 30", always & never),
        ('cargo == "it\'s" or cargo != null', cargo.eq("it's") | cargo.ne(None)),
        ("PlayerInRange(low) and after(seconds=low)", PlayerInRange(20) & after(20)),
        ("Feels([Mood.CALM,'ANGRY'], near=(1, 2))", Feels((Mood.CALM, Mood.ANGRY), Spot(1, 2))),
        ("is_in(combat) and is_in('a b/c')", is_in("combat") & is_in("a b/c")),
    ],
)
def test_there_are_other_ways_to_write_it(text, expected):
    assert parse_condition(text, catalog, params={"low": 20, "hard": True}) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("body.hp = 0", "character 9: '=' cannot stand here. Write == to compare"),
        ("body.hp =< 0", "Write <="),
        ("body.hp≥0", "Write >="),
        ("body.hp > −1", "plain minus"),
        ("body.hp > 1,5", "Write 1.5 for a decimal"),
        ("cargo == Spot(1,5)", "may be one number or two"),
        ("after(0,2)", "Write 0.2 for a decimal"),
        ("after(2s)", "'s' cannot stand here"),
        ("after(-1)", "0 or more"),
        ("after('1')", "Give a number"),
        ("after(" + "9" * 400 + ")", "too large for a float"),
        ("after", "needs brackets"),
        ("After(1)", "Did you mean 'after'"),
        ("armed && alerted", "Write `and`"),
        ("!armed", "Write `not`"),
        ("armed alerted", "Write `and`, `or` or a comparison"),
        ("armed and", "the text ends"),
        ("(armed", "the text ends"),
        ("seen is None", "Write == or !="),
        ("body.hp % 2 > 2", "cannot stand here"),
        ("title + 1 > 2", "`title` is not a number"),
        ("body.hp > 1 / 0", "division by zero"),
        ("body.hp > between(1, 2)", "is a duration"),
        ("title == 'chief", "Close the quotes"),
        ("title == “chief”", "straight quotes"),
        ("title == chief", "put text in quotes"),
        ("title == '\\q'", "not an escape"),
        ("title > 1", "title is str"),
        ("mood == 'CALM'", "mood is Mood"),
        ("mood == Mood.calm", "Did you mean 'Mood.CALM'"),
        ("courage > '1'", "courage is float"),
        ("body.hp > None", "None has no order"),
        ("Body.hp > 1", "Did you mean 'body.hp'"),
        ("Alerted", "Did you mean 'alerted'"),
        ("alerted == true", "is a condition, not a value"),
        ("alerted()", "Leave the brackets out"),
        ("PlayerInRange", "needs brackets"),
        ("Chase", "Write is_in"),
        ("5", "is not a condition"),
        ("latch(on=armed)", "missing a required argument: 'off'"),
        ("Unless(_other=armed)", "no argument '_other'"),
        ("body._secret", "private"),
        ("body.__class__.__name__ == 'x'", "private"),
        ("body.\uff3fsecret", "private"),
        ("__import__('os')", "private"),
        ("body.explode", "cannot use a method"),
        ("body.explode()", "cannot use a method"),
        ("title.upper", "cannot use a method"),
        ("cargo.anything", "not known at run time"),
        ("log[0]", "cannot index"),
        ("eval('1')", "not in the catalog"),
    ],
)
def test_wrong_text_gets_its_cause_and_a_fix(text, message):
    with pytest.raises(DefinitionError, match=re.escape(message)):
        parse_condition(text, catalog)


def test_a_plain_class_declares_what_its_constructor_assigns():
    class Crate:
        def __init__(self):
            self.weight = 3

    assert parse_condition("weight == 3", Catalog(Crate)).evaluate(Crate())
    with pytest.raises(DefinitionError, match="Did you mean 'weight'"):
        parse_condition("wieght == 3", Catalog(Crate))


def test_a_field_with_the_name_of_a_built_in_must_be_told_apart():
    @define
    class Job:
        done: bool

    with pytest.raises(DefinitionError, match=r"Write ctx.done for the field, or done\(\)"):
        parse_condition("done", Catalog(Job))
    assert parse_condition("ctx.done and done()", Catalog(Job)) == Truthy(value(Job, "done")) & done


def test_a_thousand_terms_work(load):
    when = " or ".join(f"body.hp == {hp}" for hp in range(1000))
    text = (
        f'states = ["Patrol", "Chase"]\nrules = {{from = "Patrol", go = "Chase", when = "{when}"}}'
    )
    brain = load(text).start(Guard(Body(999)))
    brain.tick(1)
    assert brain.state is Chase


NESTINGS = [("(", ")"), ("not ", ""), ("held_for(", ", 1)"), ("Unless(", ")")]
NESTINGS += [("latch(on=", ", off=armed)"), ("(armed and ", " or never)")]


@pytest.mark.parametrize(("before", "behind"), NESTINGS)
def test_deep_nesting_works_up_to_the_limit_and_is_refused_past_it(before, behind):
    levels = 49 if "or never" in behind else 99
    assert "alerted" in str(parse_condition(before * levels + "alerted" + behind * levels, catalog))
    with pytest.raises(DefinitionError, match="over 100 levels deep"):
        parse_condition(before * 5000 + "alerted" + behind * 5000, catalog)


PIECES = (
    "( ) [ ] { } , : = == < - not and 1 1.5 'a' None armed cargo body.hp Mood.CALM Chase alerted"
)
CALLS = ["after(", "latch(", "held_for(", "is_in(", "Feels(", "Unless(", "Spot(", "on=", "courage"]


@given(st.lists(st.sampled_from(PIECES.split() + CALLS), max_size=8).map(" ".join) | st.text())
def test_any_text_is_a_condition_or_a_definition_error(text):
    with suppress(DefinitionError):
        assert isinstance(parse_condition(text, catalog), Condition)


@pytest.mark.parametrize(
    "text",
    [
        *("-hp ** 2", "(-hp) ** 2", "(-2) ** hp", "2 ** -hp", "hp ** 2 ** hp", "(hp ** 2) ** hp"),
        *("2 * hp ** 2 / 4", "(hp + 1) ** (hp - 2.5)", "hp + 2 ** 3 ** 2", "abs(-hp) ** 2"),
        *("min(hp, 2)", "max(1, hp - 1, 0) * 2", "min(hp + 1, max(hp, 9)) ** 2", "hp + max(1, 2)"),
    ],
)
def test_powers_min_and_max_mean_what_they_do_in_python(text):
    expected, ctx = eval(text, {"hp": 3}), Body(hp=3)
    cond = parse_condition(f"{text} == {expected}", Catalog(Body))
    assert cond.evaluate(ctx) and parse_condition(str(cond), Catalog(Body)) == cond
    machine = StateMachine("m", "a", "b")
    machine.go("a", to="b", when=cond)
    brain = machine.start(ctx)
    brain.tick(1)
    assert brain.state == "b"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hp < 9 ** 9 ** 9", "range"),
        ("hp < (-8) ** 0.5", "domain"),
        ("hp < 2" + " ** 2" * 200, "nested over"),
        ("hp ^ 2 > 1", r"Write \*\*"),
        ("min(hp) > 1", r"Write min\(a, b"),
        ("max(hp, 'a') > 1", "not a number"),
    ],
)
def test_a_bad_power_min_or_max_is_refused(text, message):
    with pytest.raises(DefinitionError, match=message):
        parse_condition(text, Catalog(Body))


def test_a_proof_takes_a_power_for_unknown():
    cond = parse_condition("hp ** 2 < 9 and min(hp, 5) < 9", Catalog(Body))
    with pytest.raises(AssertionError):
        assert_implies(cond, value(Body, "hp") < 0, Body, prove=True)
