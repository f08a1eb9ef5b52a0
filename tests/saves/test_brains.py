import dataclasses
from types import SimpleNamespace

import pytest
from attrs import Factory, define, field

from aikit import (
    AikitError,
    MissingError,
    Parallel,
    State,
    StateMachine,
    Tokens,
    after,
    always,
    condition,
    held_for,
    history,
    named,
    state,
)
from aikit.blackboard import Blackboard, Key
from aikit.files import lua_state
from aikit.saves import SaveError, Unsaved, restore, revive, save
from tests.saves.support import saved


@define
class Walk(State):
    steps: int = 0

    def enter(self, ctx):
        ctx.log.append("enter")

    def exit(self, ctx):
        ctx.log.append("exit")

    def update(self, ctx, dt):
        self.steps += 1


@define
class Look(State):
    spot: tuple[int, int]


@condition
def ready(ctx):
    return ctx.ready


class Context(SimpleNamespace):
    log: Unsaved[list]
    ready: Unsaved[bool]


def context(**fields):
    return Context(log=[], ready=False, **fields)


def save_of(machine, *moves, ticks=0):
    brain = machine.start(context())
    for op, target in moves:
        assert getattr(brain, op)(target)
    for _ in range(ticks):
        brain.tick(1)
    return saved(brain)


def test_a_save_part_way_into_a_timer_fires_after_the_rest_and_history_survives():
    inner = StateMachine("inner", "a", "b")
    machine = StateMachine("m", inner, "wait")
    machine.go("wait", to=history(inner), when=after(1))
    brain = machine.start(None, at="b")
    brain.go("wait")
    brain.tick(0.4)
    twin = revive(machine, None, saved(brain))
    twin.tick(0.59)
    assert (twin.state, twin.previous) == ("wait", "b")
    twin.tick(0.01)
    assert twin.active == ("inner/b",)


def test_a_restore_runs_no_hook_and_no_observer_and_keeps_the_observers():
    brain, changes = StateMachine("m", Walk, "rest").start(context()), []
    brain.tick(1)
    data = saved(brain)
    brain.go("rest")
    brain.observe(changes.append)
    restore(brain, data)
    assert (brain.find(Walk), brain.ctx.log, changes) == (Walk(1), ["enter", "exit"], [])
    brain.go("rest")
    assert len(changes) == 1


def test_a_brain_stays_on_the_runtime_that_it_has():
    brain = StateMachine("m", Walk).start(context())
    data = saved(brain)
    muted = brain._config.runtime.variant(muted=True)
    brain._config = muted.adopt(brain._config)
    restore(brain, data)
    assert brain._config.runtime is muted


def test_a_stopped_brain_saves_as_stopped_and_can_be_restored_to_life():
    machine = StateMachine("m", Walk)
    brain = machine.start(context(), name="ana")
    alive = saved(brain)
    brain.stop()
    stopped = revive(machine, context(), saved(brain))
    assert (stopped.running, stopped.name) == (False, "ana")
    restore(brain, alive)
    brain.tick(1)
    assert brain.find(Walk) == Walk(1)


@pytest.mark.parametrize("hook", ["enter", "update", "handle", "exit"])
@pytest.mark.parametrize("verb", ["save", "restore"])
def test_saving_or_restoring_from_a_hook_is_refused(hook, verb):
    def meddle(ctx, *_):
        save(brain) if verb == "save" else restore(brain, data)

    brain = StateMachine("m", "a", state("b", **{hook: meddle})).start(None)
    data = save(brain)
    with pytest.raises(AikitError, match=f"cannot {verb} while brain 'm' is in one of its hooks"):
        brain.go("b"), brain.tick(1), brain.send("x"), brain.stop()


def test_a_state_that_was_entered_with_an_instance_keeps_it():
    machine = StateMachine("m", Walk, Look)
    twin = revive(machine, context(), save_of(machine, ("push", Look((1, 2)))))
    assert (twin.stack, twin.find(Look)) == (("Walk", "Look"), Look((1, 2)))


@define
class Night(State):
    moon: int = 0


def test_a_swapped_global_state_must_be_mentioned_or_listed():
    dawn = state("dawn", update=lambda ctx, dt: ctx.log.append("dawn"))
    machine = StateMachine("m", "a", global_state=Walk)
    brain = machine.start(context())
    for swapped, listed in [(Night(3), Night), (dawn, dawn)]:
        brain.set_global(swapped)
        with pytest.raises(SaveError, match=r"global state of 'm': .*types="):
            save(brain)
        data = saved(brain, types=[listed])
        with pytest.raises(SaveError, match="not known here"):
            revive(machine, context(), data)
        twin = revive(machine, context(), data, types=[listed])
        twin.tick(1)
        assert (twin.find(Night), twin.ctx.log) in [(Night(3), []), (None, ["dawn"])]


def test_a_global_state_is_not_mistaken_for_another_of_its_name():
    brain = StateMachine("m", "a", global_state=state("day")).start(None)
    brain.set_global(state("day", enter=lambda ctx: None))
    with pytest.raises(SaveError, match="a name of its own"):
        save(brain)


def test_revive_checks_what_the_states_need():
    class Needy(State):
        needs = (Key("hp", int),)

    machine = StateMachine("m", Needy)
    data = saved(machine.start(Blackboard(keys=Needy.needs)))
    with pytest.raises(MissingError, match="hp"):
        revive(machine, Blackboard(), data)


def test_a_scripted_state_continues_with_its_data(tmp_path):
    pytest.importorskip("lupa")
    script = tmp_path / "count.lua"
    script.write_text("function update(self) self.seen = {(self.seen or {0})[1] + 1, 0.5} end")
    machine = StateMachine("m", counting := lua_state(script))
    twin = revive(machine, None, save_of(machine, ticks=2))
    twin.tick(1)
    assert twin.find(counting).data == {"seen": [3, 0.5]}


# Tokens


def fighters(*names):
    machine, pool = StateMachine("m", "wait", "attack", "dodge"), Tokens(1)
    machine.limit("attack", lambda ctx: ctx)
    return pool, *(machine.start(pool, name=name) for name in names)


def test_a_restore_releases_and_takes_tokens_suspended_or_not():
    pool, ana = fighters("ana")
    waiting = saved(ana)
    ana.go("attack"), ana.push("dodge")
    attacking = saved(ana)
    for data, free in [(attacking, 0), (waiting, 1), (attacking, 0)]:
        restore(ana, data)
        assert pool.free == free
    ana.stop()
    assert pool.free == 1


def test_a_holder_is_restored_with_its_token_even_over_capacity():
    pool, ana, bo = fighters("ana", "bo")
    ana.go("attack")
    data = saved(ana)
    ana.go("wait"), bo.go("attack")
    restore(ana, data)
    assert (ana.state, bo.state, pool.free) == ("attack", "attack", 0)
    bo.go("wait")
    assert (bo.go("attack"), pool.free) == (False, 0)
    ana.go("wait")
    assert pool.free == 1


def test_a_holder_whose_limit_leads_nowhere_by_now_loads_only_with_its_token():
    machine = StateMachine("m", "attack", "wait")
    machine.limit("attack", lambda ctx: ctx["target"])
    brain = machine.start({"target": (pool := Tokens(1))})
    data = saved(brain, only_marked=True)
    brain.ctx.clear()
    restore(brain, data)
    assert (brain.state, pool.free) == ("attack", 0)
    brain.go("wait")
    with pytest.raises(SaveError, match="its limit"):
        restore(brain, data)
    assert (brain.state, pool.free) == ("wait", 1)


# Edited machines


def test_added_states_and_reordered_rules_keep_timers_and_cooldowns():
    def make(*extra, order=1):
        machine = StateMachine("m", *extra, "a", "b", "c", initial="a")
        rules = [
            lambda: machine.go("a", to="b", cooldown=5),
            lambda: machine.go("b", to="a"),
            lambda: machine.go("a", to="c", when=held_for(always, 3), priority=-1),
        ]
        for add in rules[::order]:
            add()
        return machine

    data = save_of(make(), ticks=4)
    twin = revive(make("new", order=-1), None, data)
    assert save(twin) == data and data["brain"]["holding"]
    assert [twin.tick(1.9) or twin.state, twin.tick(0.1) or twin.state] == ["a", "b"]


def test_renaming_carries_data_history_cooldowns_holds_and_requirements():
    def make(outer, a, b, via):
        inner = StateMachine(outer, named(a, Walk), b, "m", via)
        inner.go([a, "m"], to=b, on="next", cooldown=9)
        inner.go([a, "m"], to="m", when=held_for(always, 9))
        inner.require(a, lambda ctx: not ctx.ready, via=via)
        machine = StateMachine("root", inner, "out")
        brain = machine.start(context())
        brain.send("next"), brain.go("out"), brain.go(a), brain.tick(1)
        holding = saved(brain)
        brain.ctx.ready = True
        brain.tick(1)
        return machine, [holding, saved(brain)]

    _, olds = make("old", "a", "b", "get axe")
    machine, news = make("new", "z", "a", "fetch")
    renamed = {"old": "new", "old/a": "new/z", "old/b": "new/a", "old/get axe": "new/fetch"}
    assert olds[0]["brain"]["holding"] and olds[1]["brain"]["states"][-1]["pushed_by"]
    for old, new in zip(olds, news, strict=True):
        assert save(revive(machine, context(), old, renamed=renamed)) == new


def test_a_state_that_is_gone_is_an_error_that_changes_nothing_unless_it_is_mapped():
    data = save_of(StateMachine("m", Walk, "Atack"), ("push", "Atack"))
    brain = StateMachine("m", "Attack", Walk).start(context())
    before = save(brain)
    with pytest.raises(SaveError, match=r"'Atack' no longer exists. Did you mean 'Attack'"):
        restore(brain, data)
    with pytest.raises(SaveError, match="'Walk' would be active twice"):
        restore(brain, data, renamed={"Atack": "Walk"})
    assert save(brain) == before
    restore(brain, data, renamed={"Atack": None})
    brain.tick(2)
    assert (brain.stack, brain.time_in_state) == (("Walk",), 2)


def test_a_state_that_became_a_machine_starts_at_its_initial_member():
    data = save_of(StateMachine("m", "fight"), ticks=3)
    fight = StateMachine("fight", "a", Walk, initial=Walk)
    twin = revive(StateMachine("m", fight), context(), data)
    assert (twin.active, twin.time_in_state, twin.ctx.log) == (("fight/Walk",), 0, [])
    with pytest.raises(SaveError, match="needs constructor arguments"):
        revive(StateMachine("m", StateMachine("fight", Look)), context(), data)


def test_a_machine_that_became_a_state_loads_once_its_members_are_forgotten():
    data = save_of(StateMachine("m", "idle", StateMachine("fight", "a")), ("go", "a"))
    machine = StateMachine("m", "idle", "fight")
    with pytest.raises(SaveError, match="'fight/a' no longer exists"):
        revive(machine, None, data)
    assert revive(machine, None, data, renamed={"fight/a": None}).active == ("fight",)


def test_a_state_can_move_into_a_new_machine():
    data = save_of(StateMachine("m", Walk), ticks=3)
    machine = StateMachine("m", "idle", StateMachine("calm", "sit", Walk))
    twin = revive(machine, context(), data, renamed={"Walk": "calm/Walk"})
    assert (twin.active, twin.find(Walk), twin.time_in_state) == (("calm/Walk",), Walk(3), 3)


def test_an_added_region_starts_afresh_and_regions_may_be_reordered():
    data = save_of(Parallel("m", Walk, "b"), ticks=2)
    twin = revive(Parallel("m", "b", StateMachine("new", "x", "y"), Walk), context(), data)
    assert (twin.active, twin.find(Walk)) == (("b", "new/x", "Walk"), Walk(2))


@pytest.mark.parametrize(
    ("old", "moves", "new", "message"),
    [
        (Parallel("m", "a", "b"), [], StateMachine("m", "a", "b"), "not saved as one stack"),
        (StateMachine("m", "a", "b"), [("push", "b")], Parallel("m", "a", "b"), "as regions"),
        (
            StateMachine("m", "a", "b"),
            [("push", "b")],
            StateMachine("m", "a", "b", final=["b"]),
            "a final state above another",
        ),
        (StateMachine("m", Walk), [], StateMachine("m", "Walk"), "it holds none now"),
        (StateMachine("m", "Look"), [], StateMachine("m", Look), "no value for Look.spot"),
    ],
)
def test_a_save_that_cannot_be_made_legal_is_refused(old, moves, new, message):
    with pytest.raises(SaveError, match=message):
        revive(new, context(), save_of(old, *moves))


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (["inner/deep/y"], "inner/deep/y"),
        (["inner/deep/gone"], "inner/deep/x"),
        (["inner/gone"], "inner/a"),
        (["out"], "inner/a"),
        (["inner/Look"], "inner/a"),
        (["inner/deep/y", "inner/a"], "inner/a"),
    ],
)
def test_history_keeps_what_is_still_legal(record, expected):
    inner = StateMachine("inner", "a", Look, StateMachine("deep", "x", "y"))
    machine = StateMachine("m", "out", inner)
    data = save_of(machine)
    data["brain"]["history"] = {"inner": record, "gone": ["gone/a"], "out": ["out"]}
    twin = revive(machine, None, data)
    twin.go(history(inner, deep=True))
    assert twin.active == (expected,)


def test_a_via_still_pops_after_its_requirement_got_another_key():
    def make(goals):
        machine = StateMachine("m", "chop", "saw", "fetch")
        machine.require(goals, ready, via="fetch")
        return machine

    twin = revive(make(["chop", "saw"]), context(), save_of(make("chop"), ticks=1))
    assert twin.stack == ("chop", "fetch")
    twin.ctx.ready = True
    twin.tick(1)
    assert twin.stack == ("chop",)


@define
class WithAttrs(State):
    steps: int = 0
    new: list = Factory(lambda self: [self.steps], takes_self=True)
    converted: int = field(default="4", converter=int)


@dataclasses.dataclass
class WithDataclass(State):
    steps: int = 0
    new: list = dataclasses.field(default_factory=lambda: [2])
    converted: int = 4


class WithInit(State):
    converted: int = 4

    def __init__(self):
        self.steps, self.new = 0, [2]


@pytest.mark.parametrize("member", [WithAttrs, WithDataclass, WithInit, WithAttrs(9, [2], 4)])
def test_new_fields_take_their_defaults_or_their_configured_values(member):
    data = save_of(StateMachine("m", Walk), ticks=2)
    found = revive(StateMachine("m", named("Walk", member)), None, data).find(State)
    assert (found.steps, found.new, found.converted) == (2, [2], 4)


def test_a_state_or_a_machine_that_gained_data_gets_it_fresh():
    data = save_of(StateMachine("m", "Walk"))
    twin = revive(StateMachine("m", named("Walk", Walk(7)), global_state=Night), context(), data)
    assert (twin.find(Walk), twin.find(Night)) == (Walk(7), Night())


def test_arguments_follow_later_tuning_unless_the_agent_changed_them():
    @define
    class Run(State):
        speed: float
        stamina: float

    def tuned(member):
        return StateMachine("m", named("Run", member))

    brain = tuned(Run(1.0, 10.0)).start(None)
    brain.find(Run).stamina = 4.0
    data = save(brain)
    twin = revive(tuned(Run(2.0, 20.0)), None, data)
    assert (twin.state, twin.find(Run)) == (Run, Run(2.0, 4.0))
    unconfigured = StateMachine("m", "idle", Run)
    assert revive(unconfigured, None, data).find(Run) == Run(1.0, 4.0)
