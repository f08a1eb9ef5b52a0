import pytest
from attrs import Factory, define

from aikit import DefinitionError, value
from aikit.blackboard import Blackboard, Facts, shared
from aikit.files import Catalog, load_machine, parse_condition

THREATS, NOISES = Facts("threats", str, int), Facts("noises", str, int)


@define
class Guard:
    board: Blackboard = Factory(lambda: Blackboard(keys=[THREATS, NOISES]))
    armed: bool = True
    mood: str = "calm"
    hp: int = 3
    threats = shared(THREATS)


CATALOG = Catalog(Guard, NOISES)
armed, mood, threats = (value(Guard, name) for name in ("armed", "mood", "threats"))


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("'player' in threats and not armed", threats.has("player") & ~armed),
        ("threats.has(mood) or armed", threats.has(mood) | armed),
        ("'player' NOT IN threats", ~threats.has("player")),
        ("not (1, 2) in threats", ~threats.has((1, 2))),
        ("mood in ['calm', 'bored']", mood.eq("calm") | mood.eq("bored")),
    ],
)
def test_a_text_means_what_python_builds_and_prints(text, meant):
    assert parse_condition(text, CATALOG) == parse_condition(str(meant), CATALOG) == meant


def test_a_file_reads_facts_through_a_key_of_the_catalog(tmp_path):
    (path := tmp_path / "guard.toml").write_text(
        'states = ["a", "b"]\nempty = ["a", "b"]\n'
        """rules = [{ from = "a", go = "b", when = "'bang' in noises" }]"""
    )
    brain = load_machine(path, CATALOG).start(Guard())
    brain.tick(1)
    assert brain.state == "a"
    brain.ctx.board[NOISES]["bang"] = 1
    brain.tick(1)
    assert brain.state == "b"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 in hp", "holds no items"),
        ("hp in 3", "cannot follow `in`"),
        ("hp in ['a']", "hp is int"),
        ("1 in thraets", "Did you mean 'threats'"),
        ("mood in", "the text ends"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(DefinitionError, match=message):
        parse_condition(text, CATALOG)
