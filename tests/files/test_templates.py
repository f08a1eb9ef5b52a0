"""Tasks with parameters, and the other additions of format 3."""

import json
import re

import pytest

from aikit import StateMachine, named, value
from aikit.files import Watcher, load_machine
from aikit.tasks import choice, invert, loop, option, race, repeat, sequence, step, wait
from tests.files import game
from tests.files.game import Attack, Body, Guard, Spot, Wait
from tests.files.test_format import SAMPLE

SWING = "step(Wait(damage), seconds=windup)"


def file(job, states="job", **others):
    others.setdefault("swing", {"params": ["windup", "damage"], "task": SWING})
    tasks = {name: each for name, each in {"job": job, **others}.items() if each}
    return json.dumps(
        {"states": states, "params": {"windup": 9}, "tasks": tasks}, indent=1
    ), "a.json"


def swings(machine, **fields):
    """Each swing's name and damage, in each of the first seconds."""
    brain = machine.start(Guard(**fields))
    for _ in range(4):
        yield brain.active[0], brain.find(Wait).seconds
        brain.tick(1)


def sample_in_python():
    def swing(name, windup, pause):
        return sequence(name, step(Attack, seconds=windup), step(Wait(pause), seconds=pause))

    hp, distance = value(Guard, "body.hp"), value(Guard, "body.distance")
    hide = invert(wait(on="alarm", otherwise=game.shout, timeout=3))
    fight = choice(
        "fight",
        option(swing("jab", 0.25, 1), lambda ctx: min(ctx.body.hp / 100, 0.5)),
        option(swing("slam", distance / 2, 2), 1 - (distance / 4) ** 2),
        option(race("flurry", hide, repeat(named("swing", swing("s", 0.5, 0)), hp / 20)), 0.5),
        by="weight",
    )
    return StateMachine("duellist", loop(fight))


def test_the_frozen_sample_of_format_3_runs_as_the_machine_that_python_builds():
    def story(machine):
        brain = machine.start(Guard(Body(hp=60, distance=3)), seed=1)
        return [brain.tick(0.25) or brain.active for _ in range(200)], brain.ctx.log

    told = story(load_machine(SAMPLE.with_name("format3.toml"), game.catalog))
    assert told == story(sample_in_python())
    assert {active[0].split("/")[1] for active in told[0] if "/" in active[0]} == {
        *("jab", "slam", "flurry")
    }


def test_one_task_serves_three_attacks(load):
    job = "sequence(swing(1, 5), slam, swing(damage=7, windup=windup))"
    assert [*swings(load(*file(job, slam="swing(body.hp / 50, 20)")))] == [
        *(("job/swing", 5), ("job/slam", 20), ("job/slam", 20), ("job/swing 2", 7))
    ]


def test_a_use_can_be_listed_as_a_state_or_named(load):
    assert load(*file(None, states=["swing(1, 5)"])).paths == ("swing",)
    text, name = file(None, states=["jab"])
    named_use = json.dumps(json.loads(text) | {"named": {"jab": "swing(1, 5)"}})
    assert next(swings(load(named_use, name))) == ("jab", 5)


def test_an_argument_is_a_whole_and_is_read_where_it_was_written(load):
    double = {"params": ["windup", "damage"], "task": "swing(damage=damage * 2, windup=windup)"}
    assert next(swings(load(*file("double(1, windup + 1)", double=double)))) == ("job", 20)


def test_an_argument_can_be_a_task_a_condition_an_event_or_a_field(load):
    twice = {"params": "what", "task": "repeat(what, 2)"}
    until = {"params": ["test", "event", "who"], "task": "wait(who.x, until=test, on=event)"}
    job = "sequence(twice(twice(until(armed and alerted, Noise, seen))), Attack)"
    brain = load(*file(job, twice=twice, until=until)).start(Guard(seen=Spot(1, 0)))
    assert [brain.tick(1) or brain.state for _ in range(4)] == ["twice"] * 3 + [Attack]


def test_a_task_with_parameters_can_be_an_option(load):
    attack = {"params": ["damage"], "task": "option(swing(9, damage), damage ** 2)"}
    brain = load(*file("choice(attack(2), attack(3))", attack=attack)).start(Guard())
    brain.tick(1)
    assert brain.find(Wait) == Wait(3)


def test_an_argument_is_retuned_while_it_runs(tmp_path):
    (path := tmp_path / "a.json").write_text(file("sequence(swing(9, 5), Attack)")[0])
    watcher = Watcher(path, game.catalog)
    brain = watcher.machine.start(Guard())
    brain.tick(1)
    path.write_text(file("sequence(swing(2, 6), Attack)")[0])
    assert watcher.reload() and brain.find(Wait) == Wait(6)
    brain.tick(1)
    assert brain.state is Attack


def test_a_task_whose_name_has_brackets_is_still_a_plain_task(load):
    machine = load(*file(None, states=["kick(high)"], **{"kick(high)": "wait(1)"}))
    assert machine.paths == ("kick(high)",)


@pytest.mark.parametrize(
    ("job", "swing", "message"),
    [
        ("swing", None, r"job: swing has parameters. Write swing\(windup, damage\)"),
        ("swing(1)", None, r"job: swing needs one argument for each parameter. Write swing\("),
        ("swing(1, 2, 3)", None, "job: swing needs one argument"),
        ("swing(1, windup=2)", None, "job: swing needs one argument"),
        ("swing(1, damge=2)", None, "job: swing has no parameter 'damge'. Did you mean 'damage'"),
        ("swign(1, 2)", None, "job: .*Did you mean 'swing'"),
        ("swing('slow', 2)", None, r"job: in swing\(\): 'slow' does not fit. Give a number"),
        ("wait(swing(1, 2))", None, r"job: swing\(\) is a task"),
        ("swing(1)", {"params": "x"}, "swing: a task that is a table needs `task`"),
        ("swing(1)", {"parms": "x", "task": "wait(x)"}, "parms: .*Did you mean 'params'"),
        ("swing(1)", {"params": "x", "task": "wait(x"}, "swing.task: .*Complete it"),
        ("swing(1)", {"params": "x", "task": "wait(1)"}, r"params\[0\]: the task does not use x"),
        ("swing(1)", {"params": "x, y", "task": "wait(x)"}, "List each name by itself"),
        ("swing(1, 2)", {"params": ["x", "x"], "task": "wait(x)"}, "x is listed twice"),
        ("wait(1)", {"params": "x", "task": "loop(x(1))"}, "swing: the parameter x takes no arg"),
        ("swing(1)", {"params": "x", "task": "wait(x.hp)"}, "Give a field's name for x"),
        ("wait(1)", {"params": "x", "task": "loop(swing(x))"}, "itself: swing -> swing"),
        ("swing(1)", {"params": "x", "task": "step(job, seconds=x)"}, "itself: job -> job"),
    ],
)
def test_a_mistake_is_one_problem_with_its_place(refusal, job, swing, message):
    said = refusal(*file(job, **({"swing": swing} if swing else {})))
    assert re.search(rf"has 1 problem\n  line \d+, tasks\..*{message}", said), said


def test_its_name_must_be_one_that_a_call_can_spell(refusal, load):
    assert "cannot spell" in refusal(
        *file("wait(1)", **{"a b": {"params": "x", "task": "loop(x)"}})
    )
    accented = {"e\u0301pe\u0301e": {"params": "dur\u00e9e", "task": "wait(dure\u0301e)"}}
    assert load(*file("loop(\u00e9p\u00e9e(1))", **accented)).paths == ("job",)


def chain(length, task):
    tasks = {f"t{i}": {"params": "x", "task": task.format(f"t{i + 1}")} for i in range(length)}
    return tasks | {f"t{length}": {"params": "x", "task": "wait(x)"}}


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        (chain(40, "sequence({0}(x), {0}(x))"), "over 100,000 terms"),
        (chain(40, "{0}(x + x)"), "over 100,000 terms"),
        (chain(150, "{0}(x)"), "nested over 100 levels"),
        (chain(40, "{0}(-(-(-x)))"), "nested over 100 levels"),
        (chain(3, "loop(" * 90 + "{0}(x)" + ")" * 90), "nested over 100 levels"),
        (chain(3, "t0(x)"), "contains itself"),
    ],
)
def test_a_task_that_expands_past_a_limit_is_refused(refusal, tasks, message):
    assert message in refusal(*file("t0(1)", **tasks))


@pytest.mark.parametrize(
    ("task", "length"), [("loop(" * 90 + "{0}" + ")" * 90, 50), ("sequence({0}, {0})", 50)]
)
def test_plain_tasks_that_nest_past_a_limit_are_refused(refusal, task, length):
    tasks = {f"t{i}": task.format(f"t{i + 1}") for i in range(length)} | {f"t{length}": "wait(1)"}
    assert re.search("nested over 100|the limits are", refusal(*file("t0", **tasks)))


def test_a_plan_in_a_file_reads_its_table_of_predictions(load):
    job = "plan(body.hp > 105, action(Attack, sets={body.hp: body.hp + 3}), limit=50)"
    brain = load(*file(job)).start(Guard())
    brain.tick(1)
    assert brain.state is Attack
