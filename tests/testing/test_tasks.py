"""Every tool of aikit.testing, on machines that have tasks, claims and kept events."""

from concurrent.futures import Future
from itertools import product
from random import Random

import pytest
from attrs import Factory, define
from hypothesis import strategies as st

from aikit import (
    Me,
    Pool,
    StateMachine,
    Tokens,
    World,
    between,
    done,
    failed,
    held_for,
    value,
)
from aikit.engine.tooling import times_left
from aikit.tasks import Script, call, check, choice, loop, option, repeat, sequence, step, wait
from aikit.testing import Coverage, assert_always, assert_no_flicker, assert_reachable, contexts
from aikit.testing.solving.paths import Explorer
from aikit.testing.strategies import source_for
from tests.debug import task_trees
from tests.testing.test_flicker import flickers
from tests.testing.test_stories import NOISE, failure_of, never_open, run_pasted
from tests.testing.test_strategies import sample

pytestmark = pytest.mark.filterwarnings("error::aikit.AikitWarning")


@define
class Boss:
    hp: int = 100
    gap: float = 9.0
    beds: Pool[tuple[int, int]] = Factory(Pool)
    me: Me = Factory(Me)


@define
class Minion:
    """Has no `Me`, by way of which any call might command its brain."""

    hp: int = 100
    gap: float = 9.0


hp, gap = value(Boss, "hp"), value(Boss, "gap")


class Ritual(Script):
    async def run(self, ctx):
        await wait(on="arm")
        await wait(30)
        await wait(until=hp.eq(4711))
        await wait(on="turn")


RITUAL = sequence("ritual", wait(on="arm"), wait(30), wait(until=hp.eq(4711)), wait(on="turn"))


@pytest.mark.parametrize("ritual", [RITUAL, Ritual])
def test_an_event_a_long_wait_an_exact_value_and_an_event_are_found_in_a_task(ritual):
    m = StateMachine("m", sequence("t", ritual, "open"))
    m.go("t", to="t", on=NOISE[:2])

    def make():
        return m.start(Boss())

    text = failure_of(make, never_open, events=[*NOISE, "turn", "arm"], vary=["hp", "gap"])
    last = 4 if ritual is RITUAL else 5  # A script needs a tick to begin.
    assert f"\n{last}. send 'turn'" in text and "set hp to 4711" in text and "1,800 times" in text
    with pytest.raises(AssertionError):
        run_pasted(text, make=make, never_open=never_open)


def test_a_rare_option_of_a_task_at_the_root_is_reached_and_repeats():
    options = option(wait(between(1, 2)), 50), option(call(lambda ctx: None, name="rare"), 1)
    task = loop(choice("t", *options, by="weight"))
    story = assert_reachable(lambda: task.start(Boss()), "rare")
    assert "with seeded(" in story.code and "-> rare" in str(story) and len(story) == 1


def test_a_threshold_in_a_score_is_tried():
    task = choice("t", option("idle", 1), option("open", lambda ctx: 2 * (ctx.hp == 313)), every=1)
    assert "313" in str(assert_reachable(lambda: task.start(Boss()), "open", vary=["hp"]))


def test_an_event_that_counts_only_if_it_was_kept_is_sent_early():
    m = StateMachine("m", wait(5, name="away"), "home", "late", "open")
    m.defer("away", on="key")
    m.go("away", to="home", when=done)
    m.go("home", to="late")
    m.go("home", to="open", on="key")
    seen = []

    def opened_in_a_tick(brain):
        seen.append(brain.state)
        return seen[-2:] == ["away", "open"]

    story = assert_reachable(lambda: m.start(Boss()), opened_in_a_tick, events=["key"])
    assert story.steps == ("send 'key'", "tick 301 times, for 5.01667 in all")


def test_claims_and_futures_are_given_up_after_each_script():
    beds, futures = Pool([(0, 0), (0, 1)]), []

    def ask(ctx):
        futures.append(Future())
        return futures[-1]

    m = StateMachine("m", "up", wait(future=ask, timeout=8, name="sleep"))
    m.claim("sleep", lambda ctx: ctx.beds)
    m.go("up", to="sleep", on="night")
    m.go("sleep", to="up", when=failed)

    def make():
        world = World()
        for name in "abc":
            world.spawn(name, m, Boss(beds=beds))
        return world

    def sleepers(world):
        return sum(brain.is_in("sleep") for brain in world)

    assert_always(make, lambda world: sleepers(world) <= 2, events=["night"], examples=10)
    assert len(assert_reachable(make, lambda world: sleepers(world) == 2, events=["night"])) == 2
    assert beds.free == 2 and futures and all(future.cancelled() for future in futures)


def test_the_timers_of_tasks_are_told_and_none_is_drawn_by_asking():
    inner = choice("c", option(wait(7, fail_if=held_for(gap > 1, 4))), every=between(20, 21))
    asked, left_alone = (step(inner, timeout=9).start(Boss(), seed=1) for _ in range(2))
    assert times_left(asked) == pytest.approx([9])
    asked.tick(1), left_alone.tick(1)
    assert times_left(asked) == times_left(left_alone)
    assert times_left(asked)[:3] == pytest.approx([4, 6, 8]) and 19 < times_left(asked)[3] < 20


@pytest.mark.parametrize(
    "task",
    [
        loop(sequence("t", check(hp > 0), check(gap > 1))),
        loop(choice("t", option(check(hp > 0), when=gap < 3), option(wait(1)), no_repeat=1)),
        sequence("t", wait(until=gap < 3), call(pytest.fail), Ritual),
        wait(1),
    ],
)
def test_a_task_that_goes_round_is_no_flicker(task):
    assert_no_flicker(task, Minion, examples=5, prove=True)


def test_rules_that_keep_restarting_a_task_are_a_flicker():
    m = StateMachine("m", "idle", sequence("attack", check(gap < 2), wait(1)))
    m.go("idle", to="attack", when=gap < 2.5)
    m.go("attack", to="idle", when=done)
    with pytest.raises(AssertionError, match=r"(?s)gap=2\.0.*go attack -> idle \(done\)"):
        assert_no_flicker(m, Boss)


def test_a_flicker_is_found_in_a_machine_that_is_a_late_step():
    duel = StateMachine("duel", "bow", "chase", "bite")
    duel.go("chase", to="bite", when=gap < 5)
    duel.go("bite", to="chase", when=gap > 3)
    with pytest.raises(AssertionError, match=r"gap=4\.0"):
        assert_no_flicker(
            sequence("t", wait(9), choice("c", option("rest", 2), option(duel))), Boss
        )


def test_a_dry_run_that_starts_at_a_machines_end_runs_no_call_after_it():
    once = StateMachine("once", "a", "end", final=["end"])
    for following in (call(pytest.fail), Ritual):
        assert_no_flicker(sequence("t", once, following), Minion, prove=True)


def test_a_machine_that_repeats_a_few_times_comes_to_rest():
    once = StateMachine("once", "a", "b", "end", final=["end"])
    once.go("a", to="b")
    once.go("b", to="end")
    assert_no_flicker(repeat(once, 5), Boss, prove=True)
    with pytest.raises(AssertionError, match="keeps changing"):
        assert_no_flicker(loop(once), Boss)


def test_a_claim_needs_an_item_to_flicker():
    m = StateMachine("m", "up", "sleep")
    m.claim("sleep", lambda ctx: ctx.beds)
    m.go("up", to="sleep")
    m.go("sleep", to="up")
    assert_no_flicker(m, contexts(Boss, beds=Pool([])), examples=5)
    with pytest.raises(AssertionError, match="keeps changing"):
        assert_no_flicker(m, Boss)


def test_a_score_from_the_context_is_not_proved():
    with pytest.raises(AssertionError, match="the scores of t"):
        assert_no_flicker(choice("t", option("a", gap), option("b")), Boss, examples=5, prove=True)


@pytest.mark.slow
def test_a_proof_agrees_with_trying_every_context_of_a_generated_tree():
    verdicts, agent = set(), task_trees.Agent
    every = [agent(hp, armed, Tokens(9)) for hp, armed in product(range(4), (False, True))]
    for seed in range(40):
        machine = task_trees.random_machine(Random(seed))
        first, second = (path for path in machine.paths[:-1] if "/" not in path)
        machine.go(first, to=second, when=Random(seed).choice([done, *task_trees.TESTS]))
        machine.go(second, to=first, when=done)
        suspects = Explorer(machine, source_for(contexts(agent, tokens=Tokens(9)), [])).suspects()
        if not suspects.doubt:
            assert flickers(machine, st.sampled_from(every)) == bool(suspects.goals), seed
            verdicts.add(bool(suspects.goals))
    assert verdicts == {True, False}


def test_contexts_know_the_thresholds_of_tasks_and_fill_a_pool():
    task = choice("t", option(wait(until=hp > 7777), when=gap < 55.5))
    drawn = sample(contexts(Boss, task), 100)
    assert 7777 in {ctx.hp for ctx in drawn} and 55.5 in {ctx.gap for ctx in drawn}
    assert {0, 1} <= {ctx.beds.free for ctx in drawn}


def test_coverage_counts_steps_options_and_kept_events():
    m = StateMachine("m", choice("t", option(sequence("s", wait(1), "rest"), 2), option("other")))
    m.defer("t", on="later")
    m.react("t", on="now", do=lambda ctx: None)
    with Coverage(m) as coverage:
        brain = m.start(Boss())
        brain.tick(2), brain.send("later")
    assert coverage.missed_states == ("t/other",)
    assert coverage.missed_rules == ("react t on 'now'",)
