import json
import pickle
import re
import subprocess
import sys
import tomllib
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from aikit import (
    ANY,
    DefinitionError,
    Parallel,
    StateMachine,
    after,
    done,
    held_for,
    history,
    is_in,
    latch,
    named,
    state,
    value,
)
from aikit.blackboard import Blackboard, Key
from aikit.conditions.values import Truthy
from aikit.engine.tooling import chart_of
from aikit.files import Catalog, load_machine
from aikit.files.fields import KeyValue
from aikit.files.keys import FILE_KEYS, MACHINE_KEYS, RULE_KEYS, TEMPLATE_KEYS
from tests.files import game
from tests.files.game import GUARD, Attack, Body, Chase, Dead, Guard, Mood, Patrol, Spot, Walk

SAMPLE = Path(__file__).parent / "samples" / "format1.toml"


def summary(machine):
    """All that a chart says, in a form that compares."""

    def made(maker):
        return maker.make and maker.make()

    def ends(targets):
        return [(str(target), made(target), ends(target.default)) for target in targets]

    def moves(rule):
        return [(move.clear, move.force, ends(move.targets)) for move in rule.moves]

    chart = chart_of(machine)
    nodes = [
        (path, n.declared, n.parallel, n.final, ends(n.initial), n.limits, made(n.blueprint))
        for path, n in chart.nodes.items()
    ]
    rules = [
        (key, r.when, r.on, r.where, r.do, r.priority, r.cooldown and r.cooldown.length, moves(r))
        for key, r in chart.rules.items()
    ]
    return chart.root.name, chart.settle, nodes, rules


def sample_in_python():
    hp, courage = value(Guard, "body.hp"), game.courage
    combat = StateMachine("combat", Chase, Attack, global_state=Patrol(speed=3))
    combat.go(Chase, to=Attack, when=game.PlayerInRange(1.5), cooldown=0.25)
    eyes = StateMachine(
        "eyes", "Open", "Shut", initial=history("eyes", default="Open"), final=["Shut"]
    )
    guard = StateMachine(
        "guard",
        *(Patrol, combat, named("flank", combat), named("rest", game.Wait(2.5)), "Idle"),
        *(Parallel("watch", eyes, game.sentry), Mood.ANGRY, game.blink),
        *(named("Walk", Walk(laps=2)), Dead),
        initial="Idle",
        final=[Dead],
        global_state=game.Hunger,
        settle=True,
    )
    guard.go("Idle", to=Patrol, when=after(0.5), name="wake")
    guard.push([Patrol, "rest"], to=combat, when=game.alerted & (hp > 0) & (hp <= 100), priority=2)
    guard.pop(combat, when=held_for(~game.alerted, 1), do=game.Say("lost him"))
    back = history("flank", deep=True, default=Attack)
    guard.go(Patrol, to=back, on=game.Noise, where=game.loud, do=game.shout)
    walk = Walk(route=[Spot(1, 2)], mood=Mood.CALM)
    guard.go("flank", to=walk, when=done | (KeyValue(game.THREAT, "board") > 0.5))
    guard.go(ANY, to=("Shut", "Right"), on=["alarm", Mood.ANGRY], clear=False, cooldown=2.5)
    scared = latch(on=courage < 0.2, off=courage > 0.8)
    guard.go("watch", to=Mood.ANGRY, when=scared & is_in("Shut"))
    guard.go(ANY, to=Dead, when=hp <= 0, force=True)
    allowed = Truthy(value(Guard, "armed")) | value(Guard, "title").eq("chief")
    guard.require("Walk", allowed, via="rest")
    guard.limit("combat/Attack", value(Guard, "turns"))
    return guard


def fight(machine):
    ctx = Guard(Body(distance=1.0), seen=Spot(0, 0))
    brain = machine.start(ctx)
    for _ in range(4):
        brain.tick(0.25)
    return brain.active, ctx.log


def test_the_guard_patrols_fights_returns_and_dies(load):
    ctx = Guard()
    brain = load(GUARD).start(ctx)
    brain.tick(0.1)
    ctx.seen, ctx.body.distance = Spot(1, 1), 1.0
    states = []
    for _ in range(3):
        brain.tick(0.1)
        states.append(brain.state)
    assert states == [Chase, Chase, Attack]
    ctx.seen = None
    brain.tick(0.1)
    assert brain.state is Patrol and brain.find(Patrol).steps == 1
    ctx.body.hp = 0
    brain.tick(0.1)
    assert brain.done


def test_the_frozen_sample_of_format_1_is_the_machine_that_python_builds():
    assert summary(load_machine(SAMPLE, game.catalog)) == summary(sample_in_python())


def test_the_frozen_samples_use_every_key():
    text = "".join(each.read_text(encoding="utf-8") for each in SAMPLE.parent.iterdir())
    keys = {*MACHINE_KEYS, *FILE_KEYS, *RULE_KEYS, *TEMPLATE_KEYS} - {"$schema"}
    assert [key for key in keys if not re.search(rf"\b{key} = |\[{key}\b", text)] == []


@pytest.mark.parametrize("flow", [False, True])
def test_json_and_yaml_say_the_same_as_toml(load, tmp_path, flow):
    data = tomllib.loads(SAMPLE.read_text(encoding="utf-8"))
    writer = YAML(typ="safe", pure=True)
    writer.default_flow_style = flow
    writer.dump(data, tmp_path / "guard.yml")
    assert summary(load_machine(tmp_path / "guard.yml", game.catalog)) == summary(
        sample_in_python()
    )
    assert summary(load(json.dumps(data), "guard.json")) == summary(sample_in_python())


@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-8"]
)
@pytest.mark.parametrize("line_end", ["\r\n", "\r", "  \n"])
def test_a_file_loads_however_an_editor_saved_it(load, encoding, line_end):
    content = GUARD.replace("\n", line_end).encode(encoding)
    assert summary(load(content, "GUARD.TOML")) == summary(load(GUARD))


def test_stray_spaces_in_names_and_keys_do_not_count(load):
    untidy = GUARD.replace('"Patrol"', '" Patrol "').replace("from =", '" from" =')
    assert summary(load(untidy.replace('"*"', '" * "'))) == summary(load(GUARD))


def test_names_may_be_in_any_script_and_have_any_marks(load):
    names = ["a b", "a-b", 'a"b', "x: y", "end", "<script>", "巡逻", "गश्त", "Wait(long)", "é"]
    rules = [{"from": a, "go": b, "when": "गति > 1"} for a, b in pairwise(names)]
    rules[-1]["go"] = "e\u0301"
    data = {"states": names, "empty": names, "rules": rules, "params": {"गति": 2}}
    brain = load(json.dumps(data), "odd.json").start(Guard())
    for name in names:
        assert brain.state == name
        brain.tick(1)
    assert brain.name == "odd"


def test_yaml_takes_on_and_no_as_text(load):
    text = "states: [On, No]\nempty: [On, No]\nrules:\n- {from: On, go: No, on: alarm}\n"
    brain = load(text, "lamp.yaml").start(Guard())
    assert brain.state == "On" and brain.send("alarm") and brain.state == "No"


def test_yaml_anchors_and_merges_work(load):
    text = """
states: [Patrol, Chase]
rules:
- &first {from: Patrol, go: Chase, cooldown: 1e1}
- {<<: *first, from: Chase, go: Patrol}
"""
    assert [rule.cooldown.length for rule in chart_of(load(text, "a.yaml")).rules.values()] == [
        10,
        10,
    ]


def test_arguments_become_what_the_annotations_say(load):
    text = """
states = ["Walk(route, ['a'], 'ANGRY', weights={'x': -far}, loop=TRUE)"]
params = { route = [{ x = 1, y = 2 }, [3, 4.5]], far = 2 }
"""
    walk = load(text).start(Guard()).find(Walk)
    assert walk == Walk([Spot(1, 2), Spot(3, 4.5)], ("a",), Mood.ANGRY, True, 1, {"x": -2})


def test_the_caller_may_override_parameters(load, refusal):
    found = chart_of(load(GUARD, params={"flee_hp": 35})).rules
    assert str(found["push Patrol -> combat"].when) == "alerted and body.hp > 35"
    assert "Did you mean 'flee_hp'?" in refusal(GUARD, params={"flee": 35})


def test_equal_latches_in_one_file_share_their_memory(load):
    text = """
states = ["Patrol", "Chase"]
rules = [
  { from = "Patrol", go = "Chase", when = "latch(on=body.hp < 20, off=body.hp > 80)" },
  { from = "Chase", go = "Patrol", when = "not latch(off = (body.hp>80), on = body.hp<20)" },
]"""
    ctx = Guard(Body(hp=10))
    brain = load(text).start(ctx)
    brain.tick(1)
    ctx.body.hp = 50
    brain.tick(1)
    assert brain.state is Chase


def test_python_may_add_rules_to_a_loaded_machine(load):
    machine = load(GUARD)
    machine.go(Patrol, to=Dead, on="poison")
    brain = machine.start(Guard())
    assert brain.send("poison") and brain.done


@pytest.mark.slow
def test_machines_pickle_and_run_in_another_process(load):
    machines = [load(GUARD), load_machine(SAMPLE, game.catalog)]
    assert summary(pickle.loads(pickle.dumps(machines[1]))) == summary(machines[1])
    here = [fight(machine) for machine in machines]
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        assert list(pool.map(fight, machines)) == here
    assert here[0][0] == ("combat/Attack",)


def test_a_catalog_is_a_decorator_and_takes_names_by_keyword(load):
    catalog = Catalog(Guard, Hunt=Chase, nap=game.Wait(3), near=game.PlayerInRange(20))

    @catalog
    def calm(ctx):
        return True

    text = 'states = ["Hunt", "nap"]\nrules = [{from="Hunt", go="nap", when="near and calm"}]'
    brain = load(text, catalog=catalog).start(Guard())
    assert brain.active == ("Hunt",) and calm(None)
    brain.tick(1)
    assert brain.find(game.Wait) == game.Wait(3)


def test_an_enum_member_has_the_hooks_that_the_catalog_gives_it(load):
    catalog = Catalog(Guard, Mood, state(Mood.ANGRY, enter=game.shout))
    brain = load('states = "Mood.ANGRY"', catalog=catalog).start(Guard())
    assert brain.state is Mood.ANGRY and brain.ctx.log == ["shout"]


def test_keys_are_read_from_a_board_that_is_the_context(load):
    text = 'states = ["A", "B"]\nrules = [{from="A", go="B", when="threat > 1"}]'
    board = Blackboard()
    brain = load(text, catalog=Catalog(Blackboard, game.THREAT, "A", "B")).start(board)
    brain.tick(1)
    assert brain.state == "A"
    board[game.THREAT] = 2
    brain.tick(1)
    assert brain.state == "B"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Catalog(Patrol, Chase), "Give the context's class first"),
        (lambda: Catalog(Guard()), "give the context's class first"),
        (lambda: Catalog(Guard, Patrol, Patrol=Chase), "two things are called 'Patrol'"),
        (lambda: Catalog(Guard, game.PlayerInRange(1)), "has no name"),
        (lambda: Catalog(Guard, lambda ctx: True), "cannot spell '<lambda>'"),
        (lambda: Catalog(Guard, done=game.alerted), "a word of the condition language"),
        (lambda: Catalog(Body, Key("fear", int)), "Body has no way to Key"),
    ],
)
def test_a_catalog_refuses_what_a_file_could_not_name(make, message):
    with pytest.raises(DefinitionError, match=message):
        make()


@pytest.mark.slow
def test_the_extras_are_needed_only_when_they_are_used(tmp_path):
    (tmp_path / "a.yaml").write_text("states: [A]")
    (tmp_path / "a.lua").write_text("function enter() end")
    script = """
import sys
sys.modules["lupa"] = sys.modules["ruamel"] = sys.modules["ruamel.yaml"] = None
from aikit import DefinitionError
from aikit.files import Catalog, load_machine, lua_state
for use in (lambda: load_machine(sys.argv[1], Catalog(object)), lambda: lua_state(sys.argv[2])):
    try:
        use()
    except DefinitionError as error:
        print(error)
"""
    command = [sys.executable, "-c", script, tmp_path / "a.yaml", tmp_path / "a.lua"]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert 'pip install ".[yaml]"' in said and 'pip install ".[lua]"' in said
