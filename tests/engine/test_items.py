"""Which item a claim gets, and which it keeps."""

import pickle
from copy import deepcopy

import pytest
from attrs import Factory, define, field

from aikit import Fail, Me, Parallel, Pool, State, StateMachine, Tokens, World, after, failed, state
from aikit.debug import why_not
from aikit.saves import SaveError, Unsaved, restore, revive
from aikit.tasks import choice, fallback, invert, loop, option, sequence, step, wait
from tests.files.editing import ROADS, Edited
from tests.saves.support import saved


@define
class Worker:
    jobs: Pool = Factory(lambda: Pool(["chop", "haul"]))
    tools: Pool = Factory(lambda: Pool(["cart", "axe"]))
    turns: Tokens = Factory(lambda: Tokens(2))
    log: Unsaved[list] = Factory(list)
    me: Me = field(factory=Me)


def jobs(ctx):
    return ctx.jobs


def tools(ctx):
    return ctx.tools


def suits(ctx, tool):
    return tool == {"chop": "axe", "haul": "cart"}[ctx.me.claimed(ctx.jobs)]


def held(brain):
    return [
        each for pool in (brain.ctx.jobs, brain.ctx.tools) for each in pool if pool.holder(each)
    ]


def test_a_pool_is_a_collection_of_what_has_not_been_discarded():
    machine, pool = StateMachine("m", "work"), Pool(["chop", "haul", "cook"])
    machine.claim("work", jobs)
    machine.start(Worker(pool))
    assert (len(pool), list(pool), "chop" in pool) == (3, ["chop", "haul", "cook"], True)
    assert "nap" not in pool and object() not in pool
    for job in pool:
        pool.discard(job)
    assert pool and (len(pool), list(pool), "chop" in pool) == (0, [], False)
    pool.add("chop")
    assert (len(pool), pool.free) == (1, 0)


# Later claims


def craftsman(inner):
    machine = StateMachine("m", "idle", StateMachine("work", "swing"))
    machine.go("idle", to="work", on="go")
    machine.claim("work", jobs)
    machine.claim(inner, tools, where=suits)
    return machine


@pytest.mark.parametrize("inner", ["work", "swing"])
def test_a_later_claim_sees_the_earlier_items(inner):
    machine = craftsman(inner)
    brain = machine.start(Worker())
    why_not(brain, "work")
    assert brain.send("go") and held(brain) == ["chop", "axe"]
    assert held(machine.start(Worker(), at="work")) == ["chop", "axe"]


def test_a_later_claim_sees_the_earlier_items_after_a_restart_on_another_context():
    machine = StateMachine("m", "work")
    machine.claim("work", jobs)
    machine.claim("work", tools, where=suits)
    brain = machine.start(Worker())
    assert brain.restart(ctx=Worker(Pool(["haul"]))) and held(brain) == ["haul", "cart"]


def test_a_refused_entry_leaves_no_earlier_item_in_sight():
    brain = craftsman("swing").start(Worker(tools=Pool(["cart"])))
    assert not brain.send("go")
    with pytest.raises(LookupError, match="holds no item"):
        brain.ctx.me.claimed(brain.ctx.jobs)


def test_a_pool_that_an_earlier_item_leads_to_is_found_by_a_revived_brain():
    def village():
        return Worker(Pool([("inn", Pool(["loft", "cellar"]))], key=lambda house: house[0]))

    def rooms(ctx):
        return ctx.me.claimed(ctx.jobs)[1]

    machine = StateMachine("m", "sleep")
    machine.claim("sleep", jobs)
    machine.claim("sleep", rooms, best=lambda ctx, room: len(room))
    brain = revive(machine, village(), saved(machine.start(village())))
    assert brain.ctx.me.claimed(rooms(brain.ctx)) == "cellar"


@pytest.mark.parametrize(
    "copy",
    [
        deepcopy,
        lambda brain: pickle.loads(pickle.dumps(brain)),
        lambda brain: revive(brain.machine, Worker(), saved(brain)),
        lambda brain: restore(brain, saved(brain)) or brain,
    ],
)
def test_of_several_items_the_last_claimed_is_still_the_last_in_a_copy(copy):
    body = Parallel("body", StateMachine("hands", "idle", "use"), "sit")
    body.claim("use", jobs)
    body.claim("sit", jobs)
    brain = body.start(Worker())
    brain.go("use")
    twin = copy(brain)
    assert twin.ctx.me.claimed(twin.ctx.jobs) == "haul"


# An item that is discarded after it was promised


class Work(State):
    def enter(self, ctx):
        ctx.log.append(ctx.me.claimed(ctx.jobs))

    def update(self, ctx, dt):
        assert ctx.me.claimed(ctx.jobs)

    def handle(self, ctx, event):
        assert ctx.me.claimed(ctx.jobs)

    def exit(self, ctx):
        ctx.jobs.discard(ctx.me.claimed(ctx.jobs))


def test_a_member_whose_last_item_is_discarded_fails_without_being_entered():
    machine = StateMachine("m", Work, "idle", "stunned")
    machine.go(Work, to="idle", when=failed)
    machine.go(Work, to=Work, when=after(1))
    machine.claim(Work, jobs)
    machine.limit(Work, lambda ctx: ctx.turns)
    brain = machine.start(ctx := Worker())
    brain.tick(1)
    brain.tick(1)
    assert (ctx.log, ctx.turns.free, len(ctx.jobs)) == (["chop", "haul"], 2, 0)
    for each in (deepcopy(brain), revive(machine, Worker(Pool()), saved(brain)), brain):
        assert not each.send("noise") and each.push("stunned") and each.pop()
        each.tick(0)
        assert each.state == "idle"


@pytest.mark.parametrize(
    ("task", "ends"),
    [
        (lambda work: loop(sequence("shift", work)), None),
        (lambda work: loop(choice("day", option(work, 2), wait(9))), "wait"),
        (lambda work: fallback("day", sequence("shift", work, work, work), "rest"), "rest"),
        (lambda work: sequence("shift", work, work, invert(work), "rest"), "rest"),
    ],
)
def test_a_task_chooses_another_item_and_then_goes_on_without(task, ends):
    machine = task(step(Work, seconds=1))
    for path in (each for each in machine.paths if "Work" in each):
        machine.claim(path, jobs)
    brain = machine.start(Worker())
    brain.tick(5)
    assert brain.ctx.log == ["chop", "haul"]
    assert ends is None or brain.state == ends


def test_a_step_that_is_left_without_an_item_runs_its_otherwise():
    last = step(Work, otherwise=lambda ctx: ctx.log.append("none"))
    task = sequence("shift", step(Work, seconds=1), last)
    for path in task.paths:
        task.claim(path, jobs)
    brain = task.start(Worker(Pool(["chop"])))
    brain.tick(1)
    assert (brain.ctx.log, brain.outcome) == (["chop", "none"], Fail("no token or item is free"))


def test_a_region_that_is_left_without_an_item_fails_its_step():
    task = fallback("day", sequence("s", step(Work, seconds=1), Parallel("p", "hum", Work)), "rest")
    task.claim("s/Work", jobs)
    task.claim("p/Work", jobs)
    brain = task.start(Worker(Pool(["chop"])))
    brain.tick(1)
    assert (brain.ctx.log, brain.state) == (["chop"], "rest")


@pytest.mark.parametrize("inner", ["work", "swing"])
def test_the_claims_after_a_discarded_item_choose_again_too(inner):
    machine = craftsman(inner)
    machine.go("idle", to="work", on="late", do=lambda ctx: ctx.jobs.discard("chop"))
    brain = machine.start(Worker())
    assert brain.send("late") and held(brain) == ["haul", "cart"]
    brain.stop()
    assert (brain.ctx.jobs.free, brain.ctx.tools.free) == (1, 2)


@pytest.mark.parametrize("hook", ["exit", "suspend", "enter"])
def test_any_hook_before_the_entry_may_discard_the_item(hook):
    spoiler = state("spoiler", **{hook: lambda ctx: ctx.jobs.discard("chop")})
    outer = StateMachine("outer", Work, global_state=spoiler if hook == "enter" else None)
    machine = StateMachine("m", "idle" if hook == "enter" else spoiler, outer)
    machine.claim(Work if hook == "enter" else outer, jobs)
    brain = machine.start(Worker())
    assert (brain.push if hook == "suspend" else brain.go)(Work) and brain.ctx.log == ["haul"]


def test_a_where_that_raises_at_the_second_choice_leaks_nothing():
    machine = StateMachine("m", "idle", "work")
    machine.go("idle", to="work", on="go", do=lambda ctx: ctx.jobs.discard("chop"))
    machine.claim("work", tools)
    machine.claim("work", jobs, where=lambda ctx, job: {"chop": True}[job])
    brain = machine.start(Worker())
    with pytest.raises(KeyError, match="haul"):
        brain.send("go")
    assert (held(brain), brain.ctx.tools.free, brain.go("idle")) == ([], 2, True)


# Edits

RULES = {
    "job": '{claim = "work", pool = "jobs"}',
    "haul": '{claim = "work", pool = "jobs", where = "is_heavy"}',
    "renamed": '{claim = "work", pool = "job_board"}',
    "tool": '{claim = "work", pool = "tools"}',
    "suited": '{claim = "work", pool = "tools", where = "suits"}',
    "turn": '{limit = "work", tokens = "turns"}',
    "rest": '{claim = "rest", pool = "jobs"}',
}


def is_heavy(ctx, job):
    return job == "haul"


def job_board(ctx):
    return ctx.jobs


def text(rules, kind="states"):
    listed = ", ".join(RULES[each] for each in rules.split())
    return f'{kind} = ["rest", "work"]\nempty = ["rest", "work"]\nrules = [{listed}]'


def edited(folder, rules, kind="states"):
    return Edited(folder, text(rules, kind), is_heavy, job_board, suits, context=Worker)


@pytest.mark.parametrize("road", ROADS)
@pytest.mark.parametrize(
    ("old", "new", "items"),
    [
        ("haul", "turn job", ["haul"]),
        ("turn haul", "job", ["haul"]),
        ("haul", "tool job", ["haul", "cart"]),
        ("tool haul", "job", ["haul"]),
        ("haul tool", "tool job", ["haul", "cart"]),
        ("job", "haul", ["chop"]),
        ("haul", "renamed", ["haul"]),
        ("job", "tool", ["cart"]),
        ("job", "job suited", ["chop", "axe"]),
    ],
)
def test_a_holder_keeps_its_item_while_its_claim_stays(tmp_path, old, new, items, road):
    file = edited(tmp_path, old)
    brain = file.carry(file.machine.start(Worker(), at="work"), text(new), road)
    assert (held(brain), brain.ctx.turns.free) == (items, 1 if "turn" in new else 2)


@pytest.mark.parametrize("road", ROADS)
def test_a_new_claim_does_not_take_the_item_of_a_later_state(tmp_path, road):
    file = edited(tmp_path, "job", "regions")
    brain = file.carry(file.machine.start(Worker()), text("job rest", "regions"), road)
    assert [each.get("claims") for each in saved(brain)["brain"]["states"]] == [
        None,
        ["'haul'"],
        ["'chop'"],
    ]


def test_a_new_claim_does_not_take_the_item_of_a_later_agent(tmp_path):
    file, world, pool = edited(tmp_path, "job"), World(), Pool(["chop", "haul"])
    world.spawn("ana", file.machine, Worker(pool))
    world.spawn("bo", file.machine, Worker(pool)).go("work")
    data = saved(world)
    assert file.write(text("job rest"))
    restore(world, data)
    assert (pool.holder("chop"), pool.holder("haul")) == ("bo", "ana")


def test_a_reload_leaves_a_holder_the_item_of_the_squad_that_it_has_left(tmp_path):
    file, old = edited(tmp_path, "job"), Pool(["chop"])
    brain = file.machine.start(Worker(old), at="work")
    brain.ctx.jobs = Pool(["chop"])
    assert file.write(text("turn job"))
    assert (old.free, brain.ctx.jobs.free) == (0, 1)


@pytest.mark.parametrize("new", ["turn job tool", "tool job", "job"])
def test_a_save_that_names_no_pools_gives_each_claim_the_item_that_its_pool_has(tmp_path, new):
    file = edited(tmp_path, "haul tool")
    data = saved(file.machine.start(Worker(), at="work"))
    del data["brain"]["states"][1]["pools"]
    assert file.write(text(new))
    assert held(revive(file.machine, Worker(), data))[0] == "haul"
    if "tool" in new:
        with pytest.raises(SaveError, match="haul"):
            revive(file.machine, Worker(Pool(["chop"])), data)


def spoiling(spoil):
    """A state class with data, whose constructor calls `spoil`."""

    @define
    class Spoiler(State):
        made: object = Factory(spoil)

        def enter(self, ctx):
            ctx.log.append(ctx.me.claimed(ctx.jobs))

    return Spoiler


@pytest.mark.parametrize("way", ["make", "command", "step", "start", "restart"])
@pytest.mark.parametrize("left", [["haul"], []])
def test_building_a_state_may_discard_its_item(way, left):
    ctx = Worker(Pool(["chop", *left]))
    spoiler = spoiling(lambda: ctx.jobs.discard("chop"))
    machine = StateMachine("m", "idle", spoiler)
    machine.go("idle", to=spoiler, on="go", make=lambda ctx: spoiler())
    if way == "step":
        machine = sequence("m", wait(on="go"), spoiler)
    elif way in ("start", "restart"):
        machine = StateMachine("m", spoiler)
    machine.claim(spoiler, jobs)
    if way == "restart":
        brain = machine.start(Worker())
        ctx.jobs = Pool(["chop", *left])
        brain.restart(ctx=ctx)
    else:
        brain = machine.start(ctx)
        assert way == "start" or (brain.go(spoiler) if way == "command" else brain.send("go"))
    assert (ctx.log, list(ctx.jobs), ctx.jobs.free) == (left, left, 0)


def test_another_brain_that_a_make_sets_moving_gets_neither_the_item_nor_the_token():
    machine = StateMachine("m", "idle", spoiler := spoiling(list))
    machine.go("idle", to=spoiler, on="go", make=lambda ctx: spoiler([e.go(spoiler) for e in rest]))
    machine.claim(spoiler, jobs)
    machine.limit(spoiler, lambda ctx: ctx.turns)
    pool, turns = Pool(["chop", "haul", "cook"]), Tokens(2)
    first, *rest = [machine.start(Worker(pool, turns=turns)) for _ in range(3)]
    assert first.send("go")
    assert [each.ctx.log for each in (first, *rest)] == [["chop"], ["haul"], []]


def test_a_make_that_raises_leaves_the_item_with_its_holder():
    machine = StateMachine("m", spoiler := spoiling(list))
    machine.go(spoiler, to=spoiler, on="again", make=lambda ctx: 1 / 0)
    machine.claim(spoiler, jobs)
    machine.limit(spoiler, lambda ctx: ctx.turns)
    brain = machine.start(ctx := Worker(), name="ana")
    with pytest.raises(ZeroDivisionError):
        brain.send("again")
    assert (ctx.jobs.holder("chop"), ctx.jobs.free, ctx.turns.free) == ("ana", 1, 1)
    assert deepcopy(brain).stop() and machine.start(Worker(ctx.jobs, turns=ctx.turns))
    assert brain.stop() and (ctx.jobs.free, ctx.turns.free) == (1, 1)


def test_a_later_region_may_discard_the_item_that_an_event_had_found():
    hands = StateMachine("hands", "idle", Work)
    hands.go("idle", to=Work, on="go")
    hands.claim(Work, jobs)
    ears = state("ears", handle=lambda ctx, event: ctx.jobs.discard("chop"))
    brain = Parallel("p", hands, ears).start(Worker())
    assert brain.send("go") and brain.ctx.log == ["haul"]


class Toil(Work):
    pass


SHIFT = """
states = ["{0}", "idle"]
empty = ["idle"]
rules = [{{claim = "{0}", pool = "jobs"}}, {{from = "{0}", go = "idle", when = "failed"}}]
"""


@pytest.mark.parametrize("left", [["haul"], []])
def test_an_exit_in_a_reload_may_discard_the_item_of_the_new_state(tmp_path, left):
    edited = Edited(tmp_path, SHIFT.format("Work"), Work, Toil, context=Worker)
    brain = edited.machine.start(ctx := Worker(Pool(["chop", *left])))
    edited.carry(brain, SHIFT.format("Toil"), "reload")
    for each in (deepcopy(brain), revive(brain.machine, Worker(Pool(left)), saved(brain)), brain):
        each.tick(1)
        assert each.state == (Toil if left else "idle")
    assert (ctx.log, ctx.jobs.free, edited.errors) == (["chop", *left], 0, [])


def test_a_constructor_in_a_reload_may_discard_its_item(tmp_path):
    ctx = Worker()
    spoiler = spoiling(lambda: ctx.jobs.discard("chop"))
    edited = Edited(tmp_path, 'states = ["old"]\nempty = ["old"]', spoiler, context=Worker)
    edited.carry(edited.machine.start(ctx), SHIFT.format("Spoiler"), "reload")
    assert (ctx.log, list(ctx.jobs), edited.errors) == (["haul"], ["haul"], [])
