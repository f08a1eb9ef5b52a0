"""Numbers, text and comments in a file mean what they appear to, in every format."""

import json
import unicodedata
from math import inf, nan

import numpy as np
import pytest
from attrs import define

from aikit import DefinitionError, State
from aikit.files import Catalog, parse_condition


@define
class Actor:
    hp: float = 5
    mood: str = "fâché"
    said: object = None


@define
class Say(State[Actor]):
    words: object

    def enter(self, ctx):
        ctx.said = self.words


CATALOG = Catalog(Actor, Say, unknown=nan)
# Each has a parameter on line 3, and a condition and a cooldown on line 4.
FILES = {
    "toml": 'states = ["a", "b"]\nempty = ["a", "b"]\nparams.k = VALUE\n'
    'rules = [{from = "a", go = "b", when = "WHEN", cooldown = COOLDOWN}]',
    "json": '{"states": ["a", "b"],\n"empty": ["a", "b"],\n"params": {"k": VALUE},\n'
    '"rules": [{"from": "a", "go": "b", "when": "WHEN", "cooldown": COOLDOWN}]}',
    "yaml": "states: [a, b]\nempty: [a, b]\nparams: {k: VALUE}\n"
    'rules: [{from: a, go: b, when: "WHEN", cooldown: COOLDOWN}]',
}
FORMATS = pytest.mark.parametrize("suffix", FILES)


def file(suffix, value="1", when="hp > 0", cooldown="1"):
    text = FILES[suffix].replace("VALUE", value).replace("WHEN", when)
    return text.replace("COOLDOWN", cooldown), f"m.{suffix}"


def fires(machine):
    brain = machine.start(Actor())
    brain.tick(1)
    return brain.state == "b"


@FORMATS
@pytest.mark.parametrize("shape", ["{}", "[1, [{}]]"])
def test_nan_is_no_parameter(refusal, suffix, shape):
    value = shape.format({"toml": "nan", "json": "NaN", "yaml": ".nan"}[suffix])
    assert "1 problem\n  line 3, params.k: NaN" in refusal(*file(suffix, value), catalog=CATALOG)


@pytest.mark.parametrize("value", [nan, np.float32("nan"), {"a": (nan,)}, 10**400], ids=range(4))
def test_parameters_from_python_are_checked_too(refusal, value):
    assert "params.k: its override: " in refusal(
        *file("toml"), catalog=CATALOG, params={"k": value}
    )
    with pytest.raises(DefinitionError, match="the parameter k: "):
        parse_condition("hp > k", CATALOG, params={"k": value})


@pytest.mark.parametrize("when", ["hp > nan", "unknown < hp", "hp > inf - inf", "hp + 0 * inf > 1"])
def test_nothing_is_compared_with_nan(when):
    with pytest.raises(DefinitionError, match="NaN is not a number"):
        parse_condition(when, CATALOG)


@FORMATS
@pytest.mark.parametrize("number", ["1e999", "-1.5e999", "9" * 400, "9" * 5000], ids=len)
@pytest.mark.parametrize(
    ("key", "form", "line"),
    [
        ("value", "{}", 3),
        ("value", "[{}]", 3),
        ("cooldown", "{}", 4),
        ("when", "hp > {}", 4),
        ("when", "after({})", 4),
    ],
)
def test_a_number_too_large_for_a_float_is_refused_at_its_line(
    refusal, suffix, number, key, form, line
):
    message = refusal(*file(suffix, **{key: form.format(number)}), catalog=CATALOG)
    assert f"1 problem\n  line {line}" in message and "too large for a float" in message


@pytest.mark.parametrize(
    "arguments",
    [
        file("toml", "0x" + "f" * 5000),
        file("yaml", "0x" + "f" * 300),
        file("toml", when="hp > 1e308 * 10"),
        file("toml", "9" * 200, when="hp > k * k"),
    ],
    ids=range(4),
)
def test_a_large_number_is_refused_however_it_is_reached(refusal, arguments):
    assert "too large for a float" in refusal(*arguments, catalog=CATALOG)


@FORMATS
def test_infinity_and_the_largest_numbers_are_kept(load, suffix):
    infinity = {"toml": "inf", "json": "Infinity", "yaml": ".inf"}[suffix]
    assert fires(load(*file(suffix, infinity, "1.7e308 < k - 1 and hp < k"), catalog=CATALOG))
    assert fires(load(*file(suffix, f"{10**308 + 1}", f"k - {10**308} == 1"), catalog=CATALOG))
    assert parse_condition("hp == -inf", CATALOG).evaluate(Actor(-inf))


@FORMATS
@pytest.mark.parametrize("is_escaped", [False, True])
def test_accents_are_composed_in_conditions_and_parameters(load, suffix, is_escaped):
    word = json.dumps(unicodedata.normalize("NFD", "fâché"), ensure_ascii=is_escaped)
    text = file(suffix, word, f"mood == k and mood == '{word[1:-1]}'")
    assert fires(load(*text, catalog=CATALOG))


def test_accents_are_composed_in_arguments_and_scripts(load, tmp_path):
    def decomposed(text):
        return unicodedata.normalize("NFD", text)

    data = {"states": ["Say(k)"], "params": {"k": {decomposed("é"): [decomposed("à")]}}}
    machine = load(json.dumps(data), "m.json", catalog=CATALOG)
    assert machine.start(Actor()).ctx.said == {"é": ["à"]}
    source = "function enter(self, ctx) ctx.said = ctx.mood == 'fâché' end"
    (tmp_path / decomposed("é.lua")).write_text(decomposed(source), encoding="utf-8")
    machine = load(decomposed("states = ['s']\nnamed.s = \"lua('é.lua')\""), catalog=CATALOG)
    assert machine.start(Actor()).ctx.said is True


def test_an_escape_in_a_condition_keeps_its_accent_apart():
    assert parse_condition(r"mood == 'e\u0301'", CATALOG).evaluate(Actor(mood="e\u0301"))


TASK = """# it's a greeting (a short one)
  sequence(
    Say('#1'),  # first, "loud"
    wait(2))  # and that is all"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.toml", f'states = ["a"]\ntasks.a = """{TASK}"""'),
        ("m.json", json.dumps({"states": ["a"], "tasks": {"a": TASK}})),
        ("m.yaml", f"states: [a]\ntasks:\n a: |\n  {TASK}"),
    ],
)
def test_a_task_may_have_comments(load, name, text):
    machine = load(text, name, catalog=CATALOG)
    assert len(machine.paths) == 3 and machine.start(Actor()).ctx.said == "#1"


def test_a_condition_may_have_comments():
    commented = parse_condition("hp > 0  # alive, or so\nand mood == '#'", CATALOG)
    assert commented == parse_condition("hp > 0 and mood == '#'", CATALOG)


RULE = "states: [a, b]\nempty: [a, b]\nrules:\n- from: a\n  go: b\n  when: "


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.yaml", RULE + ">\n    hp > 0  # alive\n    and hp > 9"),
        ("m.yaml", RULE + '"hp > 0  # alive\n    and hp > 9"'),
        ("m.toml", 'rules = [{ when = """hp > 0  # alive \\\n and hp > 9""" }]'),
    ],
)
def test_a_comment_never_hides_the_next_line(refusal, name, text):
    assert "comment" in refusal(text, name, catalog=CATALOG)


def test_folded_text_may_end_in_a_comment(load):
    text = RULE + ">\n    mood != '#' and\n    hp > 0  # alive\n"
    assert fires(load(text, "m.yaml", catalog=CATALOG))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.toml", '"$schema" = "m.json"\nstates = "a"\nempty = "a"'),
        ("m.json", '{"$schema": "m.json", "states": "a", "empty": "a"}'),
        ("m.yaml", "$schema: m.json\nstates: a\nempty: a"),
    ],
)
def test_a_file_may_name_a_schema_for_its_editor(load, name, text):
    assert load(text, name).paths == ("a",)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_broken_text_is_reported_at_its_line(refusal, encoding, end):
    # In UTF-16, each of the letters after the first # has the byte of a line end in it.
    text = end.join(["# \u010a\u0a0a\u4e0a", "states = ['a']", "# \ud800 ", ""])
    assert "line 3: it is not UTF-" in refusal(text.encode(encoding, "surrogatepass"))
