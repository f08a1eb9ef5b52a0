"""Reloads between generated versions of a file, with hooks that check their own order."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from attrs import Factory, define, evolve
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from aikit import State, Tokens
from aikit.common.supply import Lease
from aikit.engine.snapshots.snapshot import capture
from aikit.engine.tooling import Tuning, make_reloadable, reload
from aikit.files import Catalog, Watcher
from aikit.files.tuning import retuned, same_state
from aikit.saves import SaveError, revive, save
from tests.model import build
from tests.model.comparing import compare
from tests.model.invariants import Auditor
from tests.model.spec import Boom as ChartBoom
from tests.model.spec import Stop
from tests.model.states import make_context
from tests.model.strategies import cases, versions

pytestmark = build.QUIET


class Boom(Exception):
    pass


@define
class Agent:
    pool: Tokens
    flag: bool = False
    brittle: bool = False
    live: dict = Factory(dict)
    faults: list = Factory(list)


@define(eq=False)
class Strict(State[Agent]):
    tuning: int = 0
    phase: str = "new"

    def step(self, ctx, allowed, phase):
        if self.phase not in allowed:
            ctx.faults.append(f"{self.phase} -> {phase}")
        self.phase = phase
        ctx.live[id(self)] = self
        if phase == "exited":
            del ctx.live[id(self)]
        if ctx.brittle:
            raise Boom

    def enter(self, ctx):
        self.step(ctx, ["new"], "awake")

    def suspend(self, ctx):
        self.step(ctx, ["awake"], "suspended")

    def resume(self, ctx):
        self.step(ctx, ["suspended"], "awake")

    def exit(self, ctx):
        self.step(ctx, ["awake", "suspended"], "exited")


class Other(Strict):
    pass


LEAVES = ["Strict", "Strict", "Strict(tuning=1)", "Other"]


def version(choose):
    """A file. `choose(question, options)` mostly answers as it did for the last version."""
    machines, named = {}, {}

    def machine(name):
        members = [name + c for c in "abc" if choose((name, c), [True] * 4 + [False])]
        members = members or [name + "a"]
        inner = [m for m in members if len(m) < 3 and choose((m, "nests"), [True, False])]
        machines.update({member: machine(member) for member in inner})
        named.update({m: choose((m, "class"), LEAVES) for m in members if m not in inner})
        table = {}
        if own := choose((name, "global"), [None, *LEAVES]):
            table["global_state"] = own
        limited = [m for m in members if choose((m, "limit"), [False] * 5 + [True])]
        rules = table["rules"] = [{"limit": member, "tokens": "pool"} for member in limited]
        if choose((name, "parallel"), [False, False, True]):
            return {"regions": members, **table}
        final = [m for m in members if choose((m, "final"), [False] * 7 + [True])]
        first, last = members[0], members[-1]
        if first != last and last not in final and choose((name, "requires"), [True, False]):
            rules.append({"require": first, "when": "flag", "via": last})
        for member in inner:
            deep = choose((member, "deep"), [True, False])
            back = f"history({member}, deep={deep})"
            rules.append({"from": "*", "go": back, "when": "held_for(flag, 1)", "cooldown": 3})
        initial = choose((name, "initial"), [0, -1])
        return {"states": members, "final": final, "initial": members[initial], **table}

    top = machine("")
    return {**top, "machines": machines, "named": named, "settle": choose("settle", [False, True])}


WRAPPERS = ["{}", "step({}, seconds=1)", "step({}, seconds=3)", "step({}, until=flag)"]
WRAPPERS += ["loop(step({}, seconds=1.5))", "retry(step({}, on=x, timeout=1), 2)"]
COMPOSITES = ["sequence({})", "sequence({}, restart=true)", "sequence({}, global_state=Strict)"]
COMPOSITES += ["fallback({})", "choice({}, by='weight', no_repeat=1, every=1)"]


def with_tasks(data, choose):
    """The file, with some of its states turned into tasks, which may hold machines."""
    tasks = {}
    for name in [*data["named"]]:
        if not choose((name, "task"), [True, True, False]):
            continue
        del data["named"][name]
        steps = [name + c for c in "xyz" if choose((name, c), [True, True, False])] or [name + "x"]
        for step in steps:
            if choose((step, "nests"), [False, False, True]):
                data["machines"][step] = {"states": ["Strict", "Other"], "final": "Other"}
            else:
                data["named"][step] = choose((step, "class"), LEAVES)
        inner = ", ".join(choose((step, "wrapper"), WRAPPERS).format(step) for step in steps)
        task = choose((name, "composite"), COMPOSITES).format(inner)
        tasks[name] = choose((name, "wrapper"), WRAPPERS).format(task)
    return {**data, "tasks": tasks}


def leases_due(entry, node):
    """Tokens go with a node's outermost stage."""
    return 0 if entry.vacant and entry.ended == node.stages[0].key else len(node.limits)


def check_legal(brain, machine):
    ctx, config = brain.ctx, brain._config
    assert ctx.faults == []
    if not brain.running:
        assert ctx.live == {}
        return 0
    assert config.runtime is machine._program.runtime and brain._queue is None
    entries, expected = capture(brain).active, {}
    for (part, awake), entry in zip(config.walk(), entries, strict=True):
        node, members = part.node, [member.node for member in part.members]
        if entry.vacant:
            assert not members
        elif node.parallel:
            assert members == list(node.children.values())
        elif node.kind.has_steps:
            assert len(members) <= (0 if part.ended else 1)
        else:
            assert bool(members) == bool(node.children) and len(set(members)) == len(members)
            assert not any(member.final for member in members[1:])
        assert len(entry.tokens) == leases_due(entry, node)
        assert 0 <= entry.clock <= brain._now
        if node.blueprint.cls and not entry.vacant:
            assert type(entry.instance) is node.blueprint.cls
            expected[id(entry.instance)] = "awake" if awake else "suspended"
    assert {key: state.phase for key, state in ctx.live.items()} == expected
    return sum(len(entry.tokens) for entry in entries)


def play(random, brain, names):
    for _ in range(8):
        brain.ctx.flag = random.random() < 0.5
        act = random.choice([brain.go, brain.push, brain.push, brain.tick, brain.tick])
        name = random.choice(names)
        node = next(n for n in brain._config.runtime.chart.nodes.values() if n.name == name)
        if act == brain.tick:
            brain.tick(1)
        elif not any(step.final or step.is_step for step in node.lineage):
            act(name)


def editing(random, fixed=()):
    """Gives `version` its answers. Those to the `fixed` questions never change."""
    answers = {}

    def choose(question, options):
        if question not in answers or (random.random() < 0.15 and question[-1] not in fixed):
            answers[question] = random.choice(options)
        return answers[question]

    return choose


def without_hooks(data):
    """A save, less what a reload's hooks and observers add: a restore runs none."""
    for state in data["brain"]["states"]:
        state.get("data", {}).pop("phase", None)
        state.pop("as_configured", None)
        state.pop("unentered", None)
    del data["brain"]["previous"]
    return data


@pytest.mark.slow
@settings(max_examples=settings().max_examples * 2)
@given(st.randoms(use_true_random=True))
def test_a_reload_and_a_revived_save_give_the_same_brain_wherever_both_succeed(random):
    # A save cannot know that a path now has another class or kind, which a reload exits for.
    choose = editing(random, fixed=("class", "global", "nests", "parallel"))
    with TemporaryDirectory() as folder:
        path = Path(folder, "agent.json")
        path.write_text(json.dumps(data := version(choose)))
        watcher = Watcher(path, Catalog(Agent, Strict, Other))
        brain = watcher.machine.start(Agent(Tokens(1000)))
        play(random, brain, [*data["machines"], *data["named"]])
        saved, before = save(brain, only_marked=True), watcher.machine.paths
        path.write_text(json.dumps(version(choose)))
        watcher.reload()
    # History is kept as far down as it exists, so only active states need to be forgotten.
    active = {state["path"] for state in saved["brain"]["states"]}
    gone = dict.fromkeys(active.intersection(before).difference(watcher.machine.paths))
    remembered = [leaf for leaves in saved["brain"]["history"].values() for leaf in leaves]
    assume(not any(f"{leaf}/".startswith(f"{each}/") for leaf in remembered for each in gone))
    try:
        twin = revive(watcher.machine, Agent(Tokens(1000)), saved, renamed=gone)
    except SaveError as error:
        assert "final state above" in str(error)
        return
    assert without_hooks(save(twin, only_marked=True)) == without_hooks(
        save(brain, only_marked=True)
    )
    assert twin.ctx.pool.free == brain.ctx.pool.free


def check_reloads(random, version):
    choose = editing(random)
    with TemporaryDirectory() as folder:
        path, pool = Path(folder, "agent.json"), Tokens(1000)
        path.write_text(json.dumps(data := version(choose)))
        watcher = Watcher(path, Catalog(Agent, Strict, Other, "x"))
        brains = [watcher.machine.start(Agent(pool)) for _ in range(2)]
        for _ in range(pool.free - random.randint(0, 2)):
            Lease(pool).promise()
            Lease(pool).take(("others", ""))
        spare = pool.capacity - pool._holders["others", ""]
        for _ in range(4):
            for brain in filter(lambda brain: brain.running, brains):
                play(random, brain, [*data["machines"], *data["named"], *data.get("tasks", ())])
                brain.ctx.brittle = random.random() < 0.2
            path.write_text(json.dumps(data := version(choose)))
            try:
                watcher.reload()
            except ExceptionGroup as group:
                assert all(isinstance(e, Boom) or "stopped" in str(e) for e in group.exceptions)
            assert watcher.error is None
            held = sum(check_legal(brain, watcher.machine) for brain in brains)
            assert pool.free == spare - held >= 0 and pool._promised == 0
            for brain in brains:
                brain.ctx.brittle = False
    for brain in brains:
        brain.stop()
        check_legal(brain, watcher.machine)
    assert pool.free == spare


@pytest.mark.slow
@settings(max_examples=settings().max_examples // 2)
@given(st.randoms(use_true_random=True))
def test_a_reload_leaves_a_legal_brain_in_which_every_enter_gets_one_exit(random):
    check_reloads(random, version)


@pytest.mark.slow
@settings(max_examples=settings().max_examples // 10)
@given(st.randoms(use_true_random=True))
def test_so_does_one_that_turns_states_into_tasks_and_edits_those(random):
    check_reloads(random, lambda choose: with_tasks(version(choose), choose))


# The charts of tests/model have more in them than the files above.

AS_A_WATCHER = Tuning(same_state, retuned)


def reloadable(chart):
    machine = build.build(chart)
    make_reloadable(machine)
    return machine


def is_a_machine(case):
    """The root of a file is no task."""
    return not case.chart.root.is_task


@pytest.mark.slow
@settings(max_examples=settings().max_examples // 5)
@given(cases(tasks=True).filter(is_a_machine))
def test_an_edit_that_changes_nothing_changes_nothing(case):
    machine = reloadable(case.chart)

    def meddle(brain, index):
        # A reload offers deferred events again, since the new version may have a rule for them.
        if index % 2 and all(each.stage for each in capture(brain).events):
            assert reload(machine, build.build(case.chart), AS_A_WATCHER) == []

    compare(case, meddle, machine)


def with_one_pool(case):
    """A state whose limit is moved to a full pool keeps its old token, unknown to the auditor."""

    def moved(node):
        return evolve(node, pool=node.pool and 0, members=tuple(map(moved, node.members)))

    capacities = (sum(case.chart.capacities) - 1, 1)
    return evolve(
        case, chart=evolve(case.chart, root=moved(case.chart.root), capacities=capacities)
    )


def check_edits(first, *others):
    machine, auditor = reloadable(first.chart), Auditor(first.chart)
    brain, seen = build.start(first.chart, machine)
    auditor.check(seen)
    for case in (first, *filter(is_a_machine, others)) if brain else ():
        chart, ctx = evolve(case.chart, capacities=first.chart.capacities), brain.ctx
        if case is not first and brain.running:
            ctx.quirks, ctx.programs = make_context(chart).quirks, make_context(chart).programs
            errors = reload(machine, build.build(chart), AS_A_WATCHER)
            assert all(isinstance(e, ChartBoom) or "stopped" in str(e) for e in errors), errors
            auditor.follow(chart)
            auditor.check(build.outcome(chart, brain, ctx))
        if not brain.running:  # it stays on the version that it had
            return
        for step in case.script[:12]:
            check_leases(brain)
            auditor.check(build.apply(chart, brain, step), step)
    if brain:
        auditor.check(build.apply(chart, brain, Stop()))


def check_leases(brain):
    """Each active state has one lease for each limit, and the pools count just those."""
    nodes, active = brain._config.runtime.chart.nodes, capture(brain).active
    assert all(len(entry.tokens) == leases_due(entry, nodes[entry.path]) for entry in active)
    leases = [lease for entry in active for lease in entry.tokens]
    for pool in brain.ctx.pools:
        assert pool.capacity - pool.free == sum(lease.pool is pool for lease in leases)
    assert sorted(lease.key for lease in leases if lease.key) == sorted(brain.ctx.items._held)


@pytest.mark.slow
@settings(max_examples=settings().max_examples // 2)
@given(versions(4).filter(lambda cases: is_a_machine(cases[0])))
def test_edits_of_a_chart_with_tasks_leave_its_brain_legal(cases):
    check_edits(*map(with_one_pool, cases))
