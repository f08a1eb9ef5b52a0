from random import Random

import pytest

from aikit import (
    ANY,
    Fail,
    Go,
    Parallel,
    Pop,
    StateMachine,
    Succeed,
    Tokens,
    after,
    done,
    failed,
    state,
    succeeded,
)
from aikit.debug import lint
from aikit.debug.linting.hookscan import HookScanner
from aikit.debug.linting.prospects import Prospects
from aikit.debug.linting.sources import Sources
from aikit.engine.tooling import Fired, StageEnded, Subscriber, chart_of, subscribe
from aikit.tasks import (
    Script,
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
from aikit.testing import Coverage
from tests.debug.linted import found
from tests.debug.task_trees import Agent, armed, hp, random_machine


def problems(machine):
    return [f.problem.split(",")[0] for f in lint(machine) if f.kind == "unhandled-end"]


def around(task):
    """The usual boss, which can be interrupted and can die, but has no rule for the task's end."""
    m = StateMachine("m", task, "stagger", "dead", final=["dead"])
    m.push(task, to="stagger", on="hit")
    m.pop("stagger", when=after(1))
    m.go(ANY, to="dead", when=hp <= 0)
    return m


def gives_up(ctx):
    return None if ctx.armed else Fail("no weapon")


class Once(Script):
    async def run(self, ctx):
        await wait(1)


class Forever(Script):
    async def run(self, ctx):
        while True:
            await wait(1)


class Leaves(Script):
    async def run(self, ctx):
        await wait(1)
        return await self.decide(ctx)

    async def decide(self, ctx):
        return Go("dead") if ctx.armed else Fail()


def limited():
    task = sequence("t", wait(1), wait(1, name="bite"))
    task.limit("bite", lambda ctx: ctx.tokens)
    return task


@pytest.mark.parametrize(
    ("task", "how"),
    [
        (wait(1), "succeed"),
        (sequence("t", wait(1), call(lambda ctx: ctx.act())), "succeed"),
        (sequence("t", wait(1), call(gives_up)), "end"),
        (sequence("t", check(armed), "idle"), "fail"),
        (fallback("t", check(armed), wait(1)), "succeed"),
        (step("idle", timeout=3), "fail"),
        (repeat(wait(on="x", timeout=1)), "fail"),
        (retry(wait(on="x", timeout=1)), "succeed"),
        (repeat(wait(1), 3), "succeed"),
        (choice("t", option(wait(1), when=armed), option(wait(2), cooldown=3)), "end"),
        (choice("t", option(wait(1), when=armed), option(wait(2), when=~armed)), "succeed"),
        (limited(), "end"),
        (state("t", update=lambda ctx, dt: Succeed() if ctx.armed else None), "succeed"),
        (Parallel("t", wait(1, name="a"), wait(2, name="b")), "succeed"),
        (Once, "succeed"),
        (Leaves, "fail"),
        (Forever, None),
        (loop(wait(1)), None),
        (sequence("t", wait(1), loop(check(armed))), None),
        (Parallel("t", wait(1), "idle"), None),
        (state("t", update=lambda ctx, dt: ctx.decide()), None),
    ],
)
def test_lint_tells_how_a_task_can_end_with_no_rule_to_take_that_up(task, how):
    m = around(task)
    assert [f.kind for f in lint(m)] == ["unhandled-end"] * bool(how)
    assert problems(m) == [f"it can {how}"] * bool(how)


@pytest.mark.parametrize(
    ("mend", "how"),
    [
        (lambda m: m.go("t", to="dead", when=done), None),
        (lambda m: m.go(ANY, to="dead", when=done & armed), None),
        (lambda m: m.go("t", to="t", when=after(9)), None),
        (lambda m: (m.go("t", to="t", when=succeeded), m.go("t", to="dead", when=failed)), None),
        (lambda m: m.go("t", to="dead", when=succeeded), "fail"),
        (lambda m: m.go("t", to="dead", when=done & ~succeeded), "succeed"),
        (lambda m: m.go("t", to="dead", on="bored"), "end"),
    ],
)
def test_each_outcome_needs_its_rule(mend, how):
    m = around(wait(on="x", timeout=1, name="t"))
    mend(m)
    assert problems(m) == [f"it can {how}"] * bool(how)


def test_a_machine_that_can_fail_needs_a_rule_for_that():
    duel = StateMachine("duel", "fight", "won", "lost", final=["won"], failing=["lost"])
    duel.go("fight", to="won", on="win")
    duel.go("fight", to="lost", on="lose")
    m = StateMachine("m", duel, "home", final=["home"])
    m.go(duel, to="home", when=succeeded)
    assert problems(m) == ["it can fail"]
    m.go("lost", to="home")
    assert lint(m) == []


def test_a_task_may_end_or_last_where_nothing_could_follow():
    inner = StateMachine("inner", "a", wait(1))
    inner.go("a", to="wait", on="x")
    for machine in (
        sequence("m", wait(1), call(print), "idle"),
        loop(choice("m", option(wait(1)), option(Once))),
        StateMachine("m", wait(1)),
        Parallel("m", wait(1), "idle"),
        sequence("m", step(inner, seconds=3), "idle"),
    ):
        assert lint(machine) == []


def test_a_task_that_never_ends_needs_a_way_out_as_a_state_does():
    m = StateMachine("m", "idle", loop(sequence("t", wait(1), wait(2))))
    m.go("idle", to="t", on="x")
    assert [(f.kind, f.place) for f in lint(m)] == [("dead-end", "m/t")]
    m.go("wait 2", to="idle", on="y")
    assert lint(m) == []


def test_a_step_is_unreachable_if_the_one_before_cannot_end_as_it_must():
    assert found(sequence("m", wait(1), "idle", wait(2), wait(3)), "unreachable") == [
        "wait 2",
        "wait 3",
    ]
    assert found(sequence("m", loop(wait(1)), "idle"), "unreachable") == ["idle"]
    assert [f.problem for f in lint(fallback("m", wait(1), "idle"))] == [
        "a step before it never fails."
    ]
    assert lint(fallback("m", call(gives_up), Forever, "idle")) == []


@pytest.mark.parametrize(
    ("task", "when", "is_vain"),
    [
        (loop(wait(1)), done, True),
        (wait(1), failed, True),
        (repeat(wait(1, timeout=2)), succeeded & armed, True),
        (repeat(wait(1), 3), succeeded, False),
        (loop(wait(1)), done | armed, False),
        (loop(wait(1)), ~done, False),
    ],
)
def test_a_rule_must_not_wait_for_an_end_that_cannot_come(task, when, is_vain):
    m = StateMachine("m", task, "end", final=["end"])
    m.go(task, to="end", when=when)
    assert found(m, "never-ends") == ["wait"] * is_vain


def test_commands_from_scripts_and_wrapped_states_are_followed():
    class Return(Script):
        async def run(self, ctx):
            return Pop()

    calls = step(state("caller", update=lambda ctx, dt: Go("b")), seconds=1)
    m = StateMachine("m", loop(sequence("a", calls)), "b", Return, "orphan")
    m.push("b", to=Return, on="x")
    assert [(f.kind, f.place) for f in lint(m)] == [("unreachable", "m/orphan")]


def test_an_outer_rule_does_not_shadow_one_on_a_later_step():
    m = StateMachine(
        "m", sequence("t", call(lambda ctx: setattr(ctx, "armed", True)), "aim"), "a", "b"
    )
    m.go("t", to="a", when=armed)
    m.go("aim", to="b", when=armed)
    assert found(m, "shadowed") == []
    brain = m.start(Agent())
    brain.tick(1)
    assert brain.state == "b"


def test_done_shadows_succeeded():
    m = StateMachine("m", wait(1), "a", "b")
    m.go("wait", to="a", when=done)
    m.go("wait", to="b", when=succeeded)
    assert found(m, "shadowed") == ["wait"]


def test_the_end_of_a_machine_is_not_that_of_its_top_member():
    inner = StateMachine("inner", wait(1), "end", final=["end"])
    inner.go(ANY, to="end", when=done)
    m = StateMachine("m", inner, "home", final=["home"])
    m.go(inner, to="home", when=done)
    assert lint(m) == []


@pytest.mark.parametrize(
    ("verb", "restart", "pause", "is_held"),
    [
        ("limit", False, wait(on="x"), True),
        ("limit", True, wait(on="x"), False),
        ("limit", False, sequence("pause", wait(1), call(print)), False),
        ("claim", False, wait(on="x"), False),
    ],
)
def test_a_step_holds_its_token_through_a_suspension(verb, restart, pause, is_held):
    m = StateMachine("m", loop(sequence("t", wait(1, name="bite"), restart=restart)), pause)
    getattr(m, verb)("bite", lambda ctx: ctx.tokens)
    m.push("t", to=pause, on="hit")
    m.pop(pause, when=done)
    assert found(m, "held-token") == ["t/bite"] * is_held


class Witness(Subscriber):
    detailed = True

    def __init__(self):
        self.records = []

    def told(self, brain, record):
        self.records.append(record)


def check_against_runs(seed):
    rng, witness = Random(seed), Witness()
    machine = random_machine(rng)
    findings = lint(machine)
    with Coverage(machine) as coverage:
        for _ in range(4):
            brain = machine.start(ctx := Agent(tokens=Tokens(rng.randint(0, 1))))
            subscribe(brain, witness)
            for _ in range(25):
                ctx.hp, ctx.armed = rng.randint(0, 3), rng.random() < 0.5
                brain.send("ping") if rng.random() < 0.3 else brain.tick(rng.choice([0.5, 1, 3]))
    chart = chart_of(machine)
    prospects = Prospects(chart, HookScanner(Sources())).of
    for ended in (each for each in witness.records if isinstance(each, StageEnded)):
        node, succeeded = ended.stage.node, isinstance(ended.outcome, Succeed)
        lacks_token = not succeeded and "token" in ended.outcome.reason
        assert ended.stage.depth or lacks_token or succeeded in prospects[node].possible, seed
    fired = [each for each in witness.records if isinstance(each, Fired)]
    for finding in findings:
        node = chart.nodes[finding.place.partition("/")[2]]
        if finding.kind == "unreachable":
            assert node.path in coverage.missed_states, (seed, finding)
        elif finding.kind in ("shadowed", "never-ends"):
            name = finding.problem.split("'")[1]
            assert not any(x.move.rule and x.move.rule.name == name for x in fired), (seed, finding)
        elif finding.kind == "dead-end":
            stuck = [
                x
                for x in fired
                if (was := x.before.awake(node)) and (was.done or not node.has_stack)
            ]
            assert all(x.after.awake(node) for x in stuck), (seed, finding)
    return {finding.kind for finding in findings}


@pytest.mark.slow
def test_no_run_of_a_generated_tree_of_tasks_contradicts_lint():
    kinds = set().union(*map(check_against_runs, range(150)))
    assert {"unreachable", "shadowed", "dead-end", "unhandled-end", "never-ends"} <= kinds
