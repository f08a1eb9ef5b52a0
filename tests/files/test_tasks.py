"""Tasks and the other additions of format 2, in files."""

import re

import pytest

from aikit import ANY, StateMachine, after, between, chance, failed, named, succeeded, value
from aikit.debug import to_mermaid
from aikit.files import Catalog, Watcher, load_machine
from aikit.saves import save
from aikit.tasks import (
    call,
    check,
    choice,
    fallback,
    loop,
    option,
    repeat,
    retry,
    sequence,
    step,
    wait,
)
from tests.files import game
from tests.files.game import Attack, Body, Chase, Dead, Guard, Noise, Patrol, Wait
from tests.files.test_format import SAMPLE


def sample_in_python():
    hp, distance = value(Guard, "body.hp"), value(Guard, "body.distance")
    strike = step(Attack, on="alarm", timeout=3, do=game.shout)
    slam = named("slam", sequence("sequence", step("windup", seconds=0.3), strike, restart=True))
    fight = choice(
        "fight",
        option(slam, 3, when=distance < 4, cooldown=1),
        option(repeat(wait(between(1, 2)), 2), game.courage),
        by="weight",
        no_repeat=1,
        every=0.5,
        margin=0.1,
    )
    hurt = value(Guard, "body.hurt")
    walk = step(Chase, future=game.find_path, until=game.alerted, fail_if=hurt)
    errand = fallback(
        "errand",
        *(check(value(Guard, "armed")), retry(walk, times=3), call(game.shout)),
        global_state=Patrol(speed=2),
    )
    members = (loop(fight), errand, named("Wait", Wait(1)), "Won", Dead)
    boss = StateMachine("boss", *members, final=["Won", Dead], failing=[Dead])
    boss.go("fight", to=errand, when=chance(0.1, per=1) & (abs(hp - 50) * 2 < 50.0))
    boss.go(errand, to="Won", when=succeeded)
    boss.go(errand, to=Dead, when=failed, cooldown=between(1, 2))
    boss.push("fight", to="Wait", on=Noise, make=game.wait_out)
    boss.pop("Wait", when=after(-distance + 12))
    boss.react(ANY, on=Noise, where=game.loud, do=game.shout, cooldown=1, name="startle")
    boss.defer("Wait", on="alarm")
    boss.claim(errand, value(Guard, "beds"), where=game.is_near, best=game.comfort)
    return boss


def story(machine):
    brain = machine.start(Guard(Body(hp=60, distance=3)), seed=4)
    for tick in range(400):
        if tick % 7 == 0:
            brain.send(Noise(6) if tick % 70 == 14 else "alarm")
        brain.tick(0.25)
        yield save(brain), [*brain.ctx.log], brain.ctx.beds.holder(4)


def test_the_frozen_sample_of_format_2_is_the_machine_that_python_builds():
    loaded = load_machine(SAMPLE.with_name("format2.toml"), game.catalog)
    assert to_mermaid(loaded) == to_mermaid(sample_in_python())
    told = list(story(loaded))
    assert told == list(story(sample_in_python())) and any(holder for *_, holder in told)


def test_the_new_words_yield_to_names_that_a_file_of_format_1_could_use(load):
    text = 'states = ["A", "B"]\nrules = [{from="A", go="B", when="failed and chance > 1"}]'
    catalog = Catalog(Guard, "A", "B", failed=lambda ctx: True)
    brain = load(text + "\nparams = {chance = 2, tasks = 1}", catalog=catalog).start(Guard())
    brain.tick(1)
    assert brain.state == "B"


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ("sequence()", "no steps"),
        ("sequnce(Chase)", "Did you mean 'sequence'"),
        ("sequence(Chse)", "Did you mean 'Chase'"),
        ("sequence(armed and alerted)", r"check\(\)"),
        ("step(Chase, second=1)", "Did you mean 'seconds'"),
        ("step(Chase, 1)", "name=value"),
        ("step(Chase, seconds=0,5)", "0.5"),
        ("step(Chase, seconds='1')", "number"),
        ("wait(1, seconds=2)", "given twice"),
        ("wait(until=after(1))", "`seconds`"),
        ("wait(on=Nose)", "Did you mean 'Noise'"),
        ("choice(Chase, by='wieght')", "'score' or 'weight'"),
        ("option(Chase)", "only in a choice"),
        ("loop(job)", "contains itself"),
        ("repeat(Chase, 1.5)", "whole number"),
        ("sequence(Chase, Wait)", "arguments"),
        ("step('Chase', seconds=1)", "Drop the quotes"),
        ("choice('fight', option(Chase))", "name="),
        ("sequence('slam', Chase)", "never ends"),
    ],
)
def test_a_bad_task_is_refused_with_its_line(refusal, task, message):
    said = refusal(f'states = ["job"]\n[tasks]\njob = "{task}"')
    assert re.search(rf"line 3, tasks\.job: .*{message}", said), said


def test_a_quoted_name_does_not_pass_for_another_task(refusal, load):
    text = 'states = ["job"]\nempty = ["idle"]\n[tasks]\nslam = "wait(1)"\njob = "loop({!r})"'
    assert "Drop the quotes" in refusal(text.format("slam"))
    assert load(text.format("job")).paths == load(text.format("idle")).paths == ("job",)


def test_a_state_in_the_catalog_hides_a_call_that_came_after_format_2(load):
    catalog = Catalog(Guard, race=Wait)
    machine = load('states = ["job"]\ntasks.job = "loop(race(3))"', catalog=catalog)
    assert machine.start(Guard()).find(Wait) == Wait(3)


def test_a_comma_before_a_decimal_is_no_decimal_comma(refusal, load):
    text = 'states = ["job"]\n[tasks]\njob = "wait(between({}))"'
    assert load(text.format("1,2.5")).paths == ("job",)
    assert "one number or two" in refusal(text.format("1,000.5"))


FIGHT = """
states = ["fight"]
params = {{ windup = {windup}, slams = {slams} }}
[tasks]
slam = "sequence(step(Patrol, seconds=windup), {more}step(Attack, seconds=1))"
fight = "loop(choice(option(slam, slams), step(Chase, seconds=9), by='weight'))"
"""


def test_weights_and_windups_are_retuned_while_it_runs(tmp_path):
    path = tmp_path / "boss.toml"

    def edit(windup=4, slams=1e9, more=""):
        path.write_text(FIGHT.format(windup=windup, slams=slams, more=more))

    edit()
    watcher = Watcher(path, game.catalog)
    brain = watcher.machine.start(Guard(), seed=0)
    brain.tick(1)
    edit(windup=2, slams=0, more="wait(1), ")
    assert watcher.reload() and watcher.params == {"windup": 2, "slams": 0}
    assert brain.ctx.log == ["enter Patrol"]
    states = []
    for _ in range(5):
        brain.tick(1)
        states.append(brain.state)
    assert states == ["wait", Attack, "fight", Chase, Chase]
    with pytest.raises(TypeError):
        watcher.params["slams"] = 1


def test_a_task_whose_running_step_is_removed_begins_again(tmp_path):
    path = tmp_path / "boss.toml"
    path.write_text('states = ["s"]\ntasks.s = "sequence(step(Patrol, seconds=1), Chase)"')
    watcher = Watcher(path, game.catalog)
    brain = watcher.machine.start(Guard())
    brain.tick(1)
    path.write_text('states = ["s"]\ntasks.s = "sequence(step(Patrol, seconds=1), Attack)"')
    assert watcher.reload() and brain.ctx.log[-1] == "exit Chase"
    brain.tick(0.5)
    assert brain.state is Patrol
