import json
import re
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aikit import DefinitionError
from aikit.files import load_machine, loader, syntax
from aikit.files.formats.outline import KeyOutline
from aikit.files.problems import Problems
from tests.files.game import GUARD, Guard, catalog

SAMPLE = (Path(__file__).parent / "samples" / "format1.toml").read_text(encoding="utf-8")


def with_rule(rule):
    return f'states = ["Patrol", "Chase", "Dead"]\nfinal = "Dead"\nrules = [\n  {{ {rule} }},\n]\n'


def with_condition(text):
    return with_rule(f'from = "Patrol", go = "Chase", when = "{text}"')


def test_all_problems_come_at_once_in_order_with_their_places(refusal, tmp_path):
    text = (
        GUARD.replace('["Patrol",', '["patrol",')
        .replace('when = "not alerted"', 'gaurd = "not alerted"')
        .replace("force = true", 'force = "false", priority = 1.9')
        .replace('go = "Attack"', 'go = "Atack"')
        .replace("alerted and body.hp", "alertd and body.hpp")
    )
    assert refusal(text).split("\n  ") == [
        f"{tmp_path / 'guard.toml'} has 7 problems",
        "line 2, states[0]: the catalog has no state 'patrol'. Did you mean 'Patrol'?",
        "line 5, rules[0].when: 'alertd' is not in the catalog, the parameters or Guard. "
        "Did you mean 'alerted'?",
        "line 5, rules[0].when: 'body.hpp': body has no field 'hpp'. Did you mean 'hp'?",
        "line 6, rules[1].gaurd: no such key. Use `when`.",
        "line 7, rules[2].priority: 1.9 does not fit. Give a whole number.",
        "line 7, rules[2].force: 'false' does not fit. Give true or false, without quotes.",
        "line 13, machines.combat.rules[0]: go('Chase', to='Atack'): no such state. "
        "Did you mean 'Attack'?",
    ]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('from = "Patrol", to = "Chase"', r"\.to: no such key. Name the target with `go`"),
        ('From = "Patrol", go = "Chase"', r"\.From: no such key. Did you mean 'from'"),
        ('go = "Chase"', "`go` needs `from`"),
        ('from = "Patrol"', "has no verb"),
        ('from = "Patrol", go = "Chase", push = "Chase"', "has go and push"),
        ('from = "Patrol", push = "Dead"', "final state cannot be pushed. Use `go`"),
        ('from = "Patrol", push = "Chase", clear = true', "`push` does not take it"),
        ('from = "Patrol", pop = "Chase"', "Name the state with `pop` itself"),
        ('from = "patrol", go = "Chase"', "Did you mean 'Patrol'"),
        ('from = ["*", "Chase"], go = "Dead"', r"'\*' is a source on its own"),
        ('from = "Patrol", go = []', "the list of targets is empty"),
        ('from = "Patrol", go = "Chase(1)"', "too many positional arguments"),
        ('from = "Patrol", go = "history(Chase)"', "has no history"),
        ('pop = "Chase", on = "noise"', "no event 'noise'. Did you mean 'Noise'"),
        ('pop = "Chase", on = "noise", where = "loud"', "no event 'noise'"),
        ('pop = "Chase", where = "loud"', "there is no `on`"),
        ('pop = "Chase", do = "loud"', r"do must take \(ctx\)"),
        ('pop = "Chase", do = "Patrol"', "Patrol is not a function"),
        ('pop = "Chase", do = "body.explode"', "cannot use a method"),
        ('pop = "Chase", cooldown = -1', "0 or more"),
        ('pop = "Chase", cooldown = nan', "finite"),
        ('pop = "Chase", cooldown = true', "True does not fit. Give a number"),
        ('pop = "Chase", cooldown = "1,5"', "with a decimal point"),
        ('pop = "Chase", cooldown = "pause"', "'pause' is not in the catalog, the parameters"),
        ('pop = "Chase", priority = "pause"', "no parameter 'pause'"),
        ('pop = "Chase", cooldown = 1,5', "decimal number with a point"),
        ('pop = "Chase", force = True', "in lower case"),
        ('pop = "Chase", pop = "Patrol"', r"\.pop: the key is given twice"),
        ('pop = "Chase", when = ""', "the text is empty"),
        ('pop = "Chase", when = true', "Put it in quotes"),
        ('pop = "Chase", when = "is_in(Flee)"', r"is_in\('Flee'\): no such state"),
        ("pop = “Chase”", "straight quotes"),
        ('require = "Patrol", via = "Chase"', "needs `when`"),
        ('limit = "Chas", tokens = "turns"', "Did you mean 'Chase'"),
        ('limit = "Chase", tokens = "body.hp"', "body.hp is int. Name a Tokens"),
    ],
)
def test_a_wrong_rule_is_one_problem_on_its_line(refusal, rule, message):
    heading, problem = refusal(with_rule(rule)).split("\n  ")
    assert heading.endswith("guard.toml has 1 problem")
    assert problem.startswith("line 4") and re.search(message, problem)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("Wait", r"Write it as Wait\(...\)"),
        ("Wait()", r"missing a required argument: 'seconds'. Write Wait\(seconds\)"),
        ("Wait(second=1)", "Did you mean 'seconds'"),
        ("Wait('2')", "seconds: '2' does not fit. Give a number, without quotes"),
        ("Wait(true)", "True does not fit"),
        ("Wait(body.hp)", "not known until the game runs"),
        ("Walk(laps=1.9)", "laps: 1.9 does not fit"),
        ("Walk(loop='false')", "loop: 'false' does not fit"),
        ("Walk(loop=1)", "loop: 1 does not fit"),
        ("Walk(tags='abc')", r"Give tuple\[str, ...\]"),
        ("Walk(tags={'a': 1})", r"Give tuple\[str, ...\]"),
        ("Walk(tags=[1])", "1 does not fit. Give text"),
        ("Walk(weights={'a': '1'})", "'1' does not fit"),
        ("Walk(weights=[['a', 1]])", r"Give dict\[str, float\]"),
        ("Walk(route=[{'x': 1, 'z': 2}])", "Spot has no argument 'z'"),
        ("Walk(mood='calm')", "Did you mean 'CALM'"),
        ("Walk(mood=1)", "Give Mood"),
        ("blink(1)", "takes no arguments"),
        ("Idle", "list it in `empty`"),
    ],
)
def test_a_state_is_configured_strictly(refusal, call, message):
    assert re.search(f"1 problem\n  line 1, states.*{message}", refusal(f'states = ["{call}"]'))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.toml", " \n", "it is empty"),
        ("a.toml", "# soon", "states: the machine has none"),
        ("a.toml", GUARD[:150], "line 5: not valid TOML.*ends too soon"),
        (
            "a.toml",
            "format = 4\nnodes = 1",
            "1 problem.*it is 4, and this aikit reads up to 3. Upg",
        ),
        ("a.toml", 'name = "é"'.encode("latin-1"), "line 1: it is not UTF-8 text"),
        ("a.toml", GUARD + "[params]", "line 14, params: the key is given twice, first on line 9"),
        ("a.toml", GUARD + "settle = true", "line 14, machines.combat.settle.*above the first"),
        ("a.toml", GUARD.replace("= 20", '= "20"'), "body.hp is int. Write a number"),
        ("a.toml", GUARD.replace("= 20", "= 2\narmed = 1").replace("not alerted", "armed"), "both"),
        ("a.toml", GUARD.replace('"Chase", "Attack"', '"combat"'), "combat -> combat"),
        ("a.toml", GUARD + '[machines.spare]\nstates = ["Chas"]', "line 15.*Did you mean 'Chase'"),
        ("a.toml", GUARD + 'initial = "Dead"', "line 14, machines.combat.initial: .*no such state"),
        ("a.toml", GUARD + '[named]\ncombat = "Chase"', "is in `machines` already"),
        ("a.toml", 'states = ["Patrol", "Patrol"]', r"states\[1\]: 'Patrol' is listed twice"),
        ("a.toml", 'regions = ["Patrol"]\nfinal = "Patrol"', "does not go with `regions`"),
        ("a.toml", 'states = "Patrol"\nglobal_state = "sentry"', "no hooks of its own"),
        ("a.toml", 'states = "a/b"\nempty = "a/b"', "cannot be a name"),
        ("a.json", "[]", "is not a table"),
        ("a.json", '{"states": "Patrol",\n"states": "Chase"}', "line 2, states: .*twice"),
        ("a.json", '{"states": "Patrol", "st\\u0061tes": "Chase"}', "states: .*twice"),
        ("a.json", '{"states": "Patrol", " states": "Chase"}', "twice"),
        ("a.json", '{"states": [\n"Patrol",\n"Chas"]}', r"line 3, states\[1\]"),
        ("a.json", '{"states": "Patrol", // first\n}', "Take the comment out"),
        ("a.yaml", "states: [Patrol]\nstates: [Chase]", "line 2, states: .*twice, first on line 1"),
        ("a.yaml", "states: Patrol\nparams:\n  a: 1,5", "line 3, params.a: '1,5' has a comma"),
        ("a.yaml", "states: Patrol\nrules: [{pop: Patrol, cooldown: 1,5}]", "decimal comma"),
        ("a.yaml", "states: Patrol\nparams: {a: 1,5}", "decimal comma"),
        ("a.yaml", "states: Patrol\nrules:\n- from: *\n", r"line 3: .*Put \* in quotes"),
        ("a.yaml", "states: Patrol\nsettle: yes", "'yes' does not fit. Give true or false.$"),
        ("a.yaml", "states: !!python/object/apply:os.getcwd []", "is a YAML tag"),
        ("a.yaml", "states: Patrol\n---\nstates: Chase", "a second document"),
        ("a.yaml", "states: &a [*a]", "no complete anchor"),
        ("a.toml", "```toml\n" + GUARD, "line 1: .*Markdown fence"),
        ("a.toml", GUARD.replace("= 20", "= 20\nsettle = true"), "params.settle.*above the first"),
        ("a.toml", GUARD.replace('go = "Dead"', 'go = "Ｄｅａｄ"'), "Did you mean 'Dead'"),
        ("a.json", '{"states": "Patrol",\n}', "the comma before the closing bracket"),
        ("a.yaml", "states:\u00a0Patrol\nname: a", "unusual or invisible space"),
        ("a.yaml", "states: Patrol\nname:", "line 2, name: it has no value"),
        ("a.txt", GUARD, "End it in .toml"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(refusal, name, content, message):
    assert re.search(message, refusal(content, name), re.DOTALL)


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "folder.toml").mkdir()
    for name in ("missing.toml", "folder.toml"):
        with pytest.raises(DefinitionError, match=f"{name} has 1 problem\n  it cannot be read"):
            load_machine(tmp_path / name, catalog)


def nested_machines(levels, prefixes="m"):
    named = {f"n{i}": f"m{i}" for i in range(1, levels + 1)}
    below = [[f"{prefix}{i + 1}" for prefix in prefixes] for i in range(levels)]
    machines = {f"m{i}": {"states": states} for i, states in enumerate([*below, "Patrol"])}
    return json.dumps({**machines.pop("m0"), "machines": machines, "named": named})


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(50))
TOWER = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(150))


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.toml", lambda: GUARD + "#" * 5_000_000, "over 5 MB"),
        ("a.toml", lambda: "a = " + "[" * 100_000, "over 100 levels"),
        ("a.toml", lambda: "a = " + "{a = " * 100_000, "over 100 levels"),
        ("a.toml", lambda: "a." * 100_000 + "a = 1", "over 100 levels"),
        ("a.toml", lambda: "[" + "a." * 100_000 + "a]", "over 100 levels"),
        ("a.json", lambda: "[" * 100_000, "over 100 levels"),
        ("a.json", lambda: '{"a":' * 100_000, "over 100 levels"),
        ("a.json", lambda: '{"format":' + "9" * 100_000 + "}", "too large for a float"),
        ("a.json", lambda: nested_machines(2000, "n"), "nested over 100 deep"),
        ("a.json", lambda: nested_machines(2000), "nested over 100 deep"),
        ("a.json", lambda: nested_machines(50, "mn"), "the limits are"),
        ("a.json", lambda: json.dumps({"states": ["x"] * 100_000}), "there are more"),
        ("a.yaml", lambda: "- " * 100_000, "over 100 levels"),
        ("a.yaml", lambda: "[" * 100_000, "over 100 levels"),
        ("a.yaml", lambda: "{a: " * 100_000, "over 100 levels"),
        ("a.yaml", lambda: "? " * 100_000, "not plain text"),
        ("a.yaml", lambda: "a: 1\n" * 100_000, "there are more"),
        ("a.toml", lambda: with_condition("armed or " * 100_000 + "("), "over 100,000 terms"),
        ("a.toml", lambda: with_condition("1 < " * 100_001 + "("), "over 100,000 terms"),
        ("a.toml", lambda: with_condition("[" + "," * 400_001), "over 100,000 terms"),
        ("a.yaml", lambda: BOMB, "aliases expand"),
        ("a.yaml", lambda: TOWER, "over 100 levels"),
    ],
)
def test_a_file_past_a_limit_is_refused(refusal, name, make, message):
    assert message in refusal(make(), name)


@pytest.mark.parametrize("name", ["a.toml", "a.json", "a.yaml"])
def test_data_may_nest_to_the_limit_and_no_further(load, refusal, name):
    def nested(levels):
        # `params` and `a` are two levels, and the item of each list is one more.
        data = "[" * (levels - 2) + "1" + "]" * (levels - 2)
        if name == "a.toml":
            return f'states = "Patrol"\nparams.a = {data}'
        return f'{{"states": "Patrol", "params": {{"a": {data}}}}}'

    assert load(nested(100), name).start(Guard()).active == ("Patrol",)
    assert "over 100 levels" in refusal(nested(101), name)


def test_terms_are_counted_to_the_limit_and_not_inside_quotes(monkeypatch):
    monkeypatch.setattr(syntax, "MAX_TERMS", 4)
    four = "1 < 2 < 3 AND title == 'a or b or c < d' or armed"
    assert syntax.parse(four).word == "or"
    with pytest.raises(DefinitionError, match="there are over"):
        syntax.parse(f"{four} or armed")


def test_machines_may_nest_to_the_limit(load):
    brain = load(nested_machines(99), "a.json").start(Guard())
    assert brain.active[0].count("/") == 99


def test_lines_are_found_past_strings_comments_and_headings():
    text = '''a = """
x = [ "\\""" ]
""" # b = [
"b.c".d = 'x = {'
[[t]]
[[t]]
[t.u]
v = [
  [1], # ]
  { w = 1979-05-27T07:32:00.5 },
]
'''
    assert tomllib.loads(text)["t"][1]["u"]["v"][1]["w"]
    problems = Problems("")
    KeyOutline(text, problems, toml=True).report_repeats()
    assert not problems
    paths = [("b.c", "d"), ("t", 1), ("t", 1, "u", "v", 1, "w"), ("x",)]
    assert [problems.line_of(path) for path in paths] == [4, 6, 10, 0]


def load_or_refuse(name, content):
    with suppress(DefinitionError):
        loader.load(Path(name), catalog, None, lambda path: content.encode())


@pytest.mark.slow
@given(st.randoms(use_true_random=True), st.sampled_from(["a.toml", "a.json", "a.yaml"]))
def test_damaged_text_raises_nothing_but_a_definition_error(random, name):
    text = SAMPLE if name == "a.toml" else json.dumps(tomllib.loads(SAMPLE), indent=1)
    for _ in range(random.randint(1, 3)):
        at, source = random.randrange(len(text)), random.randrange(len(text))
        text = text[:at] + text[source:][: random.randint(0, 6)] + text[at + random.randint(0, 6) :]
    load_or_refuse(name, text)


ODD = [None, True, -1, 10**400, 1.5, "", "*", "/", "(", "a(", "combat", "Mood.CALM", "Wait(1)"]
ODD += ["lua(1)", "lua('')", "history()", "rest", "sentry", [], [[]], ["*"], {}, {"": {}}, [{}]]


@pytest.mark.slow
@given(st.randoms(use_true_random=True))
def test_misplaced_data_raises_nothing_but_a_definition_error(random):
    data = tomllib.loads(SAMPLE)
    for _ in range(random.randint(1, 3)):
        owner = data
        while True:
            key = random.choice(list(owner) if isinstance(owner, dict) else range(len(owner)))
            if not (owner[key] and isinstance(owner[key], dict | list) and random.random() < 0.85):
                break
            owner = owner[key]
        owner[key] = json.loads(json.dumps(random.choice(ODD)))
    load_or_refuse("a.json", json.dumps(data))
