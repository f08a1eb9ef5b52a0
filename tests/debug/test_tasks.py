"""why_not, the recorder and the log on tasks, claims and kept events."""

import logging
from concurrent.futures import Future
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aikit import (
    Fail,
    Parallel,
    Pool,
    StateMachine,
    Succeed,
    Tokens,
    World,
    after,
    between,
    done,
    named,
    state,
    value,
)
from aikit.debug import Recorder, Recording, log_changes, why_not
from aikit.saves import restore, save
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
from tests.debug.scenario import Boss, boss, corridor, raid
from tests.support import Probe, fail, started

x = value(Probe, "x")


def only(report):
    (verdict,) = report.verdicts
    return verdict.status, verdict.reason


def test_a_choice_shows_each_option_s_score_or_why_it_is_out():
    m = choice(
        "c",
        option(wait(1, name="tired"), 9, cooldown=5),
        option(wait(1, name="last"), 8),
        option(wait(1, name="far"), 7, when=x > 5),
        option(busy := wait(1, name="busy"), 6),
        option(wait(1, name="dull"), x),
        option(wait(1, name="best"), 3),
        option(wait(1, name="next"), 2),
        no_repeat=1,
    )
    m.limit(busy, lambda ctx: ctx.pool)
    brain, _ = started(loop(m), pool=Tokens(0))
    recorder = Recorder(brain)
    brain.tick(1), brain.tick(1)
    assert str(why_not(brain, "next")).splitlines()[1:] == [
        "  choice c -> next: next scores 2; it picks best",
        "    [yes] options",
        "      [no]  tired is cooling down, with 4 left",
        "      [no]  last scores 8, but no_repeat bars it",
        "      [no]  far is out, as its `when` does not hold",
        "        [no]  x > 5 (x is 0)",
        "      [no]  busy scores 6, but no token is free for busy (the pool has 0)",
        "      [no]  dull scores 0, which is not above 0",
        "      [yes] best scores 3",
        "      [yes] next scores 2",
    ]
    names = "tired", "last", "far", "busy", "dull", "best", "next"
    live = [why_not(brain, name).verdicts for name in names]
    assert [verdict.status for (verdict,) in live] == [
        *("cooldown", "blocked", "false", "tokens", "false", "fires", "outranked")
    ]
    brain.tick(0)
    assert [recorder.why_not(brain, name).verdicts for name in names] == live


def test_a_running_choice_gives_its_present_scores_and_a_recording_those_of_its_pick():
    brain = boss().start(Boss(3, Pool([])))
    recorder = Recorder(brain)
    brain.tick(0.25)
    brain.ctx.distance = 30
    brain.tick(0.25)
    now, then = why_not(brain, "leap"), recorder.why_not(brain, "leap")
    reason = "slam is running, and it can pick another only once that ends"
    assert only(now) == only(then) == ("waiting", reason)
    assert "leap scores 10" in str(now)
    assert str(then).splitlines()[2:] == [
        "    [yes] scored at tick 1",
        "      [yes] slam scores 3",
        "      [yes] leap scores 1",
    ]


@pytest.mark.parametrize(("make", "must"), [(sequence, "succeed"), (fallback, "fail")])
def test_a_later_step_waits_for_the_one_that_is_running(make, must):
    first = call(lambda ctx: Fail() if make is fallback else None)
    brain, _ = started(make("job", named("a", first), step("b", until=x > 1, timeout=3), "c", "d"))
    recorder = Recorder(brain)
    brain.tick(1), brain.tick(0.5)
    for ask in (lambda name: why_not(brain, name), lambda name: recorder.why_not(brain, name)):
        assert only(ask("a")) == ("done", "it is past that step, at b")
        assert only(ask("c")) == ("waiting", f"b must {must} first (b has 1.5 left)")
        assert "b, and 1 more after it, must" in only(ask("d"))[1]
        assert str(ask("c").verdicts[0].condition) == "[no]  x > 1 (x is 0)"


def test_a_step_that_lacks_its_token_says_so_and_one_that_is_passed_through_was_entered():
    job = sequence("job", wait(1), named("quick", call(lambda ctx: None)), "dig")
    job.limit("dig", lambda ctx: ctx.pool)
    brain, _ = started(job, pool=Tokens(0))
    recorder = Recorder(brain)
    brain.tick(1)
    assert recorder.why_not(brain, "quick").enters
    assert only(recorder.why_not(brain, "dig")) == (
        "tokens",
        "no token is free for dig (the pool has 0)",
    )


@pytest.mark.parametrize("in_a_world", [False, True])
def test_a_past_tick_has_the_time_that_was_left_at_its_end(in_a_world):
    task, world = sequence("s", wait(1, name="a"), wait(4, name="b"), "c"), World()
    brain = world.spawn("ana", task, Probe()) if in_a_world else task.start(Probe())
    subject = world if in_a_world else brain
    recorder = Recorder(subject)
    for dt in (1, 0.5, 9):
        subject.tick(dt)
    assert "(b has 4 left)" in str(recorder.why_not(brain, "c", tick=1))
    assert "(b has 3.5 left)" in str(recorder.why_not(brain, "c", tick=2))


def test_a_failed_task_gives_its_step_and_its_reason_also_after_it_has_been_left():
    recorder = raid()
    failure = "errand failed at errand/pick_lock: the pick broke."
    assert recorder.why_not("ana", "rich", tick=7).summary.endswith(f"not rich. {failure}")
    brain = boss().start(Boss(0, Pool(["vault"])))
    brain.go("errand")
    brain.tick(1)
    assert why_not(brain, "rich").summary.endswith(f"not rich. {failure}")
    brain.go("fight")
    assert why_not(brain, "pick_lock").summary.endswith(f" When it last ended, {failure}")
    assert "failed" not in why_not(brain, "rich").summary


def test_a_plain_state_that_fails_gives_its_reason_and_its_inner_rules_stand_still():
    left = StateMachine("left", "A", "B")
    left.go("A", to="B", when=after(5))
    brain, _ = started(Parallel("m", state("right", update=lambda *_: Fail("jammed")), left))
    recorder = Recorder(brain)
    brain.tick(1), brain.tick(1), brain.tick(1)
    for report in why_not(brain, "B"), recorder.why_not(brain, "B", tick=2):
        assert report.summary.endswith(" right failed: jammed.")
        assert only(report) == ("done", "m has ended, so all inside it stands still")


def test_a_rule_that_leads_to_a_task_leads_to_its_steps_and_a_claim_names_its_holder():
    report = raid().why_not("bo", "pick_lock", tick=6)
    assert [str(verdict) for verdict in report.verdicts] == [
        "go fight -> errand on 'alarm' (through errand): no item is free for errand (held by ana)",
        "sequence errand -> pick_lock: errand is not active",
    ]


def test_a_claim_says_when_its_where_turns_down_the_free_items():
    m = StateMachine("m", "A", "B")
    m.go("A", to="B")
    m.claim("B", lambda beds: beds, where=lambda ctx, bed: False)
    assert only(why_not(m.start(Pool(["attic", "barn"])), "B"))[1] == (
        "no item is free for B (its `where` turns down the 2 left)"
    )


def test_the_history_tells_of_kept_events_and_failures_and_a_deferred_event_is_not_missed():
    recorder = raid()
    told = [f"{x.tick} {x.text}" for x in recorder.history("ana") if x.kind in ("event", "task")]
    assert told == [
        "3 'hit'",
        "3 'ready' (kept for fight/slam/recover)",
        "3 'alarm' (deferred by stagger)",
        "5 'alarm', offered again",
        "7 errand/pick_lock failed: the pick broke",
    ]
    assert "'alarm' is deferred" in str(recorder.why_not("ana", "errand", tick=3))
    assert "missed" not in str(recorder.why_not("ana", "errand", tick=4))


def test_a_reaction_takes_its_event_and_a_restart_is_told():
    m = StateMachine("m", "A")
    m.react("A", on="poke", do=lambda ctx: None)
    brain, _ = started(m)
    recorder = Recorder(brain)
    brain.send("poke"), brain.stop(), brain.restart()
    assert [each.text for each in recorder.history()] == [
        *("'poke' (reaction `react A on 'poke'`)", "stopped", "restarted in A")
    ]


def test_a_loop_is_no_flicker_and_its_steps_are_logged(caplog):
    brain, _ = started(loop(sequence("s", wait(1, name="a"), wait(1, name="b"))))
    recorder, _ = Recorder(brain), log_changes(brain, level=logging.ERROR)
    for _ in range(20):
        brain.tick(1)
    assert recorder.flickers() == []
    assert caplog.messages == [f"s: {each.text}" for each in recorder.history()]


def test_the_time_left_is_not_read_or_drawn_for_the_recorder():
    """A restore into a machine whose step has gained a timer leaves that to be read."""
    reads = count()
    world, ctx = World(), Probe()
    world.spawn("ana", sequence("s", step("a", on="never")), ctx)
    data = save(world)
    world = World()
    brain = world.spawn(
        "ana", sequence("s", step("a", seconds=lambda _: next(reads) + 9), "b"), ctx
    )
    restore(world, data)
    before = next(reads)
    with Recorder(world) as recorder:
        assert "left" not in str(recorder.why_not(brain, "b"))
    assert next(reads) == before + 1


def test_a_stopped_brain_is_not_said_to_have_no_way_to_a_step():
    brain = sequence("job", "dig", "haul").start(None)
    brain.stop()
    assert only(why_not(brain, "haul")) == ("inactive", "job is not active")


def test_a_score_that_raises_is_reported():
    brain, _ = started(choice("c", option("A", fail), option("B")))
    assert only(why_not(brain, "B"))[0] == "error"


class Patrol(Script):
    async def run(self, ctx):
        await wait(between(0.5, 2))
        await wait(on="go", timeout=2)


@st.composite
def tasks(draw, names, depth=0):
    name, kind = f"n{next(names)}", draw(st.integers(0, 4 if depth > 2 else 12))
    if kind < 5:
        ends = state(name, update=lambda ctx, dt: Fail("no") if ctx.x > 1 else Succeed())
        instants = named(name, call(lambda ctx: ctx.log.append(name))), named(name, check(x > 0))
        return (wait(between(0.5, 2), name=name), ends, *instants, named(name, Patrol))[kind]
    parts = [draw(tasks(names, depth + 1)) for _ in range(draw(st.integers(1, 3)))]
    if kind == 5:
        return step(parts[0], on="go", fail_if=x > 2, timeout=3)
    if kind == 6:
        return draw(st.sampled_from([loop, lambda task: repeat(task, 2), retry]))(parts[0])
    if kind in (7, 8):
        return (sequence, fallback)[kind - 7](name, *parts, restart=draw(st.booleans()))
    if kind in (9, 10):
        options = [option(each, x + at, when=x < 3, cooldown=at) for at, each in enumerate(parts)]
        return choice(name, *options, by="weight", no_repeat=1, every=(None, 1)[kind - 9])
    if kind == 11:
        return Parallel(name, *parts)
    m = StateMachine(name, parts[0], "away", "end", final=["end"])
    m.go(parts[0], to="end", when=done)
    m.push(parts[0], to="away", on="call")
    m.pop("away", when=after(1))
    m.defer("away", on="call")
    return m


@pytest.mark.slow
@given(st.data(), st.lists(st.sampled_from([0, 1, 2, 3, 0.5, 1.5, "go", "call"]), max_size=12))
def test_any_task_plays_the_same_when_it_is_recorded_and_asked_about(
    tmp_path_factory, data, script
):
    root = sequence("root", data.draw(tasks(count())), "after")
    plain, watched = (root.start(Probe(), seed=1) for _ in range(2))
    recorder, changes = Recorder(watched), []
    watched.observe(changes.append)
    for act in script:
        for brain in plain, watched:
            if isinstance(act, str):
                brain.send(act)
            else:
                brain.ctx.x = act
                brain.tick(act)
        assert (watched.active, watched.ctx.log) == (plain.active, plain.ctx.log)
        for path in root.paths[-4:]:
            past = recorder.why_not(watched, path)
            assert str(why_not(watched, path)) and str(past)
            assert past.active or past.enters or path not in watched.active
    told = [f"root: {each.text}" for each in recorder.history() if each.kind == "change"]
    assert told == list(map(str, changes))
    recorder.save(file := tmp_path_factory.getbasetemp() / "tasks.aikit")
    assert Recording.load(file).ticks == recorder.ticks


@pytest.mark.parametrize(
    ("end", "awaited"),
    [({"future": lambda ctx: Future()}, "its future"), ({"on": ["go", "run"]}, "'go' or 'run'")],
)
def test_a_step_that_holds_another_up_says_what_it_waits_for(end, awaited):
    brain = sequence("errand", wait(name="plan", **end), "dig").start(None)
    reason = f"plan must succeed first (plan waits for {awaited})"
    assert only(why_not(brain, "dig")) == ("waiting", reason)


def test_a_turn_s_action_is_recorded_with_those_that_were_refused():
    recorder = corridor()
    assert [each.text for each in recorder.history() if each.kind == "action"][:2] == [
        *("step: 'step' is refused: no way to step", "open: 'open'")
    ]
    assert "action of open: 'open' is refused: no way to open" in str(
        recorder.why_not("rat", "open", tick=2)
    )


def test_a_lone_brain_s_time_left_is_recorded_as_each_turn_or_tick_ended():
    brain = sequence("job", wait(9, name="rest"), "dig").start(None)
    recorder = Recorder(brain)
    for is_turn in (True, True, False, True, False):
        brain.turn(print) if is_turn else brain.tick(2)
    reasons = [only(recorder.why_not(brain, "dig", tick=tick))[1] for tick in range(1, 6)]
    assert reasons == [f"rest must succeed first (rest has {n} left)" for n in (8, 7, 5, 4, 2)]
