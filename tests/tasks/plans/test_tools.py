"""Plans in files, reloads, diagrams, lint, generated contexts, proofs and crowds."""

import pytest
from attrs import define
from hypothesis import find

from aikit import DefinitionError, StateMachine, Succeed, done, value
from aikit.crowd import Crowd
from aikit.debug import lint, to_dot, to_mermaid
from aikit.files import Catalog, Watcher, load_machine
from aikit.saves import restore, save
from aikit.tasks import action, loop, plan, sequence, wait
from aikit.testing import assert_always, assert_no_flicker, assert_reachable, contexts
from tests.tasks.plans.support import Villager, add_logs, add_twig, finished, get_wood, take_axe

FILE = """
states = ["work"]
empty = ["fetch", "chop", "gather"]

[params]
wanted = 3

[tasks]
work = '''plan(wood >= wanted,
    action(step(fetch, seconds=1, do=take_axe, fail_if=not shed_open), when=not axe, sets={axe: true}, cost=2),
    action(step(chop, seconds=1, do=add_logs), when=axe, sets={wood: wood + 2}, cost=4),
    action(step(gather, seconds=1, do=add_twig), sets={wood: wood + 1}, cost=8),
    limit=50)'''
"""  # noqa: E501
CATALOG = Catalog(Villager, take_axe, add_logs, add_twig)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "villager.toml").write_text(FILE)
    return tmp_path / "villager.toml"


def test_a_file_declares_a_plan(file):
    brain = load_machine(file, CATALOG).start(Villager())
    brain.tick(5)
    assert brain.ctx.log == ["fetch axe", "chop", "chop"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{axe: true}", "{axxe: true}", "Did you mean .*'axe'"),
        ("{axe: true}", "{wanted: true}", "Give a path"),
        ("cost=2", "cost=0", "number above 0"),
        (", sets={wood: wood + 1}", "", "sets="),
    ],
)
def test_a_mistake_in_a_file_is_named(file, old, new, message):
    file.write_text(FILE.replace(old, new))
    with pytest.raises(DefinitionError, match=message):
        load_machine(file, CATALOG)


def test_a_reload_keeps_the_action_and_the_failures_and_plans_by_the_new_terms(file):
    watcher = Watcher(file, CATALOG)
    brain = watcher.machine.start(Villager(shed_open=False))
    brain.tick(0.5)
    brain.ctx.shed_open = True
    file.write_text(FILE.replace("wanted = 3", "wanted = 4").replace("cost=8", "cost=9"))
    assert watcher.reload()
    brain.tick(3.5)
    assert brain.ctx.log == ["gather"] * 4


def test_a_plan_is_known_among_its_namesakes_whatever_its_cache_holds():
    def chores(*before):
        return sequence("chores", *before, get_wood())

    warmed = chores()
    finished(warmed, Villager())
    brain = warmed.start(Villager())
    brain.tick(1.5)
    later = chores(get_wood(goal=value(Villager, "wood") > 50)).start(Villager())
    restore(later, save(brain))
    assert later.active == ("get wood 2/chop",)
    later.tick(1.5)
    assert later.outcome == Succeed()


@pytest.mark.parametrize("draw", [to_mermaid, to_dot])
def test_a_diagram_shows_the_goal_and_each_action_s_terms(draw):
    text = draw(StateMachine("m", get_wood()))
    assert all(each in text for each in ("plan for wood", "cost 4", "sets axe", "shed_open"))


def test_lint_knows_that_a_plan_ends():
    machine = StateMachine("m", get_wood(), "rest", final=["rest"])
    assert "unhandled-end" in str(lint(machine))
    machine.go("get wood", to="rest", when=done)
    assert not lint(machine)


@define
class Smith:
    ore: int = 0
    heat: int = 0


ore, heat = value(Smith, "ore"), value(Smith, "heat")


def forge():
    smelt = action(wait(1, name="smelt"), when=heat.eq(1538), sets={ore: 7077})
    return plan("forge", ore.eq(7077), smelt)


def test_generated_contexts_land_on_the_thresholds_of_the_goal_and_the_actions():
    drawn = contexts(Smith, forge())
    assert find(drawn, lambda ctx: ctx.ore == 7077).ore == 7077
    assert find(drawn, lambda ctx: ctx.heat == 1538).heat == 1538


@pytest.mark.slow
def test_flicker_through_a_plan_is_found_and_its_absence_is_not_taken_as_proved():
    machine = StateMachine("m", forge(), "rest")
    machine.go("forge", to="rest", when=done)
    with pytest.raises(AssertionError, match="cannot follow the picks"):
        assert_no_flicker(machine, Smith, prove=True)
    machine.go("rest", to="forge", when=ore > 0)
    with pytest.raises(AssertionError, match="rest"):
        assert_no_flicker(machine, Smith)


def test_a_story_reaches_an_action_and_breaks_a_false_claim():
    def make():
        return StateMachine("m", loop(forge())).start(Smith())

    assert "1538" in str(assert_reachable(make, "smelt", vary=["heat"]))
    with pytest.raises(AssertionError, match="1538"):
        assert_always(make, lambda brain: not brain.is_in("smelt"), vary=["heat"])


def test_a_crowd_refuses_a_plan():
    with pytest.raises(DefinitionError, match="does not run tasks, such as this plan"):
        Crowd(StateMachine("m", forge()), Smith)
