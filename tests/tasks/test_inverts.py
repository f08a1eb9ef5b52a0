import pytest

from aikit import Fail, StateMachine, Succeed, Tokens, failed, succeeded
from aikit.tasks import call, invert, repeat, retry, sequence, step, wait
from tests.support import flag
from tests.tasks.support import begun, loses, run, say, timed, wins

INVERTED = Fail("it succeeded, and was inverted")


def machine_that_ends():
    inner = StateMachine("inner", "a", "end", final=["end"])
    inner.go("a", to="end")
    return inner


@pytest.mark.parametrize("is_observed", [False, True])
@pytest.mark.parametrize(
    ("task", "outcome"),
    [
        (wins("a"), INVERTED),
        (loses("a"), Succeed()),
        (wait(1), INVERTED),
        (wait(timeout=1), Succeed()),
        (wait(on="go"), INVERTED),
        (call(lambda ctx: Fail()), Succeed()),
        (step("a", fail_if=flag("alarm")), Succeed()),
        (retry("a", 0), Succeed()),
        (invert(wait(1)), Succeed()),
        (sequence("s", wait(1), loses("a")), Succeed()),
        (machine_that_ends(), INVERTED),
    ],
)
def test_it_turns_every_kind_of_end_round(task, outcome, is_observed):
    for top in (invert(task), sequence("top", wait(0), invert(task))):
        brain, _ = begun(top, "alarm")
        if is_observed:
            brain.observe(lambda change: None)
        run(brain, 3, 1), brain.send("go")
        assert brain.outcome == outcome


def test_what_follows_it_gets_the_rest_of_the_tick():
    brain, ctx = begun(sequence("s", invert(wait(timeout=0.25)), timed("next")))
    brain.tick(1)
    assert ctx.times == {"next": 0.75}


def test_a_rule_sees_the_inverted_outcome():
    m = StateMachine("m", invert(loses("a")), "won", "lost")
    m.go("a", to="lost", when=failed)
    m.go("a", to="won", when=succeeded)
    brain, _ = begun(m)
    run(brain, 2, 1)
    assert brain.state == "won"


def test_each_step_around_it_sees_its_own_outcome():
    def noting(word):
        return {
            "do": lambda ctx: ctx.log.append(word),
            "otherwise": lambda ctx: ctx.log.append("!"),
        }

    brain, _ = begun(step(invert(wait(timeout=1, **noting("inner"))), **noting("outer")))
    assert run(brain, 1, 1) == "!, outer"


def test_a_loop_counts_inverted_rounds():
    brain, _ = begun(repeat(invert(loses("a")), 3))
    assert (run(brain, 5, 1).count("update a"), brain.outcome) == (3, Succeed())


def test_a_step_that_gets_no_token_has_failed_and_so_is_inverted():
    task = sequence("s", wait(0), invert("a"), say("next"))
    task.limit("a", lambda ctx: ctx.pool)
    brain, ctx = begun(task)
    ctx.pool.capacity = 0
    assert run(brain, 1, 1) == "next"


@pytest.mark.parametrize("again", [retry, lambda task: repeat(task, 2)])
def test_a_new_round_that_lacks_a_token_fails_inside_its_wrappers(again):
    tokens, log = Tokens(1), []
    last = wait(1, name="last") if again is retry else wait(timeout=1, name="last")
    inner = step(sequence("s", wait(1, name="first"), last), otherwise=lambda ctx: log.append("no"))
    task = again(invert(inner))
    task.limit("first", lambda ctx: tokens)
    brain = task.start(None)
    brain.tick(1.5)
    tokens.capacity = 0
    brain.tick(1), brain.tick(1)
    assert (brain.outcome, log) == (Succeed(), ["no"] if again is retry else ["no", "no"])
