"""The schema for machine files, as a real validator applies it."""

import json
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from aikit import DefinitionError
from aikit.files import Catalog, keys
from aikit.files.schema import schema_for
from tests.files import game
from tests.files.test_format import SAMPLE

EXAMPLES = Path(__file__).parents[2] / "examples"
PLAIN, NAMED = (Draft7Validator(schema_for(each)) for each in (None, game.catalog))


def read(path):
    return tomllib.loads(path.read_text(encoding="utf-8"))


@pytest.mark.parametrize("catalog", [None, game.catalog, Catalog(object)])
def test_it_is_a_valid_schema(catalog):
    Draft7Validator.check_schema(json.loads(json.dumps(schema_for(catalog))))


def test_every_sample_and_every_examples_file_passes():
    from examples import boss
    from examples.heist import states

    catalogs = {"boss.toml": boss.catalog, "heist/guard.toml": states.catalog}
    catalogs["batch/guard.toml"] = None
    assert {*EXAMPLES.rglob("*.toml")} == {EXAMPLES / name for name in catalogs}
    for name, catalog in catalogs.items():
        PLAIN.validate(read(EXAMPLES / name))
        Draft7Validator(schema_for(catalog)).validate(read(EXAMPLES / name))
    for sample in SAMPLE.parent.iterdir():
        PLAIN.validate(read(sample)), NAMED.validate(read(sample))


def with_rule(**changes):
    rule = {"from": "Patrol", "go": "Chase"} | changes
    rule = {key: each for key, each in rule.items() if each is not None}
    return {"states": ["Patrol", "Chase"], "rules": [rule]}


@pytest.mark.parametrize(
    "data",
    [
        {},
        {"sates": ["Patrol"]},
        {"states": []},
        {"states": [1]},
        {"states": "Patrol", "regions": "Chase"},
        {"regions": "Patrol", "final": "Patrol"},
        {"states": "Patrol", "format": keys.FORMAT + 1},
        {"states": "Patrol", "params": {"flee hp": 1}},
        {"states": "Patrol", "params": {"rules": []}},
        {"states": "m", "machines": {"m": {"states": "Patrol", "settle": True}}},
        {"states": "t", "tasks": {"t": {"task": "wait(1)"}}},
        {"states": "t", "tasks": {"t": ["wait(1)"]}},
        with_rule(go=None, to="Chase"),
        with_rule(go=None),
        with_rule(push="Chase"),
        with_rule(**{"from": None}),
        with_rule(via="Chase"),
        with_rule(when=""),
        with_rule(priority=1.5),
        with_rule(priority="1"),
        with_rule(cooldown=-1),
        with_rule(force="true"),
    ],
    ids=str,
)
def test_a_typical_mistake_is_refused_as_by_the_loader(refusal, data):
    assert not PLAIN.is_valid(data) and not NAMED.is_valid(data)
    assert refusal(json.dumps(data), "a.json")


@pytest.mark.parametrize("mistake", [{"on": "Nosie"}, {"on": ["alarm", "x"]}, {"do": "shuot"}])
def test_with_a_catalog_a_misspelt_event_or_function_is_refused(mistake):
    assert PLAIN.is_valid(with_rule(**mistake)) and not NAMED.is_valid(with_rule(**mistake))


def test_with_a_catalog_it_offers_its_states_and_terms():
    def offered(content):
        return NAMED.schema["definitions"][content]["anyOf"][0]["enum"]

    assert "Patrol" in offered("state") and {"alerted", "armed"} <= {*offered("condition")}


def places(data):
    """Each value but the parameters', which may be anything, as its holder and its key there."""
    for key, each in data.items() if isinstance(data, dict) else enumerate(data):
        yield data, key
        yield from places(each) if isinstance(each, dict | list) and key != "params" else ()


@pytest.mark.slow
@pytest.mark.parametrize("sample", sorted(SAMPLE.parent.iterdir()), ids=lambda path: path.stem)
def test_it_agrees_with_the_loader_on_the_type_of_every_value(load, sample):
    data, verdicts = read(sample), set()
    for holder, key in [*places(data)]:
        original = holder[key]
        others = [True, 1, {"x": 1}] + [[original]] * (original != "*")
        for holder[key] in (each for each in others if type(each) is not type(original)):
            try:
                loads = bool(load(json.dumps(data), "a.json"))
            except DefinitionError:
                loads = False
            assert NAMED.is_valid(data) == loads, (key, holder[key])
            verdicts.add(loads)
        holder[key] = original
    assert False in verdicts
