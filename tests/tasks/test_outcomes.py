import pytest

from aikit import (
    DefinitionError,
    Fail,
    Go,
    Parallel,
    StateMachine,
    Succeed,
    done,
    failed,
    state,
    succeeded,
)
from aikit.tasks import loop, sequence, step, wait
from tests.support import flag, logged, ticked
from tests.tasks.support import begun, loses, say, wins


@pytest.mark.parametrize(
    ("member", "cond", "leaves"),
    [
        (wins, succeeded, True),
        (wins, failed, False),
        (wins, done, True),
        (loses, succeeded, False),
        (loses, failed, True),
        (loses, done, True),
    ],
)
def test_a_rule_sees_how_its_source_ended_in_the_next_tick(member, cond, leaves):
    machine = StateMachine("m", member("a"), "b")
    machine.go("a", to="b", when=cond)
    brain, _ = begun(machine)
    assert ticked(brain) == "update a" and brain.state == "a"
    assert ticked(brain) == ("exit a" if leaves else "")
    assert brain.outcome is None


def test_an_ended_state_hears_nothing_until_it_is_entered_again():
    answers = {"win": Succeed(), "ping": True}
    machine = StateMachine("m", logged("a", handle=lambda ctx, event: answers.get(event)), "b")
    machine.go("a", to="a", on="again")
    machine.push("a", to="b", on="up")
    brain, _ = begun(machine)
    assert brain.send("ping") and brain.send("win") and not brain.send("ping")
    assert brain.send("up") and brain.pop() and not brain.send("ping")
    assert ticked(brain) == "suspend a, resume a"
    assert brain.send("again") and brain.send("ping")


def test_a_global_state_may_not_end():
    brain, _ = begun(StateMachine("m", "a", global_state=wins("g")))
    with pytest.raises(DefinitionError, match="global state"):
        brain.tick(1)


def test_returning_the_class_is_an_error():
    brain, _ = begun(StateMachine("m", state("a", update=lambda ctx, dt: Succeed)))
    with pytest.raises(DefinitionError, match=r"Succeed\(\)"):
        brain.tick(1)


def duel():
    machine = StateMachine("duel", "fight", "won", "lost", final=["won", "lost"], failing=["lost"])
    machine.go("fight", to="won", on="win")
    machine.go("fight", to="lost", on="lose")
    machine.go("fight", to="won", when=flag("lucky"))
    return machine


@pytest.mark.parametrize(
    ("event", "outcome"), [("win", Succeed()), ("lose", Fail("it ended in lost"))]
)
def test_a_machine_ends_at_a_final_member(event, outcome):
    brain, _ = begun(duel())
    brain.send(event)
    assert brain.done and brain.outcome == outcome


def test_a_machine_in_a_sequence_is_followed_at_once():
    task = sequence("s", duel(), say("cheer"), "rest")
    brain, ctx = begun(task)
    brain.send("win")
    assert ctx.take() == "cheer" and brain.state == "rest"
    brain, ctx = begun(task, "lucky")
    assert ticked(brain) == "cheer" and brain.state == "rest"
    brain, ctx = begun(task)
    brain.go("lost")
    assert brain.outcome == Fail("it ended in lost")


def test_a_failing_member_is_final_without_being_listed_twice():
    assert StateMachine("m", "a", failing=["a"]).start(None).outcome == Fail("it ended in a")


def test_a_parallel_succeeds_when_all_its_regions_have():
    brain, _ = begun(Parallel("p", wait(1, name="short"), wait(2, name="long")))
    brain.tick(1)
    assert brain.outcome is None
    brain.tick(1)
    assert brain.outcome == Succeed()


def test_a_parallel_fails_with_one_region_and_the_others_stand_still():
    brain, _ = begun(Parallel("p", logged("a"), loses("b")))
    assert ticked(brain) == "update a, update b"
    assert brain.outcome == Fail("b lost") and ticked(brain) == ""


def test_a_parallel_passes_on_the_overshoot_of_its_last_region():
    both = Parallel("p", wait(0.25, name="a"), wait(0.5, name="b"))
    brain, _ = begun(sequence("s", both, wait(0.5, name="after")))
    brain.tick(0.75)
    assert brain.state == "after"
    brain.tick(0.25)
    assert brain.done


def test_a_rule_may_leave_a_step_but_not_aim_at_one_nor_ask_how_it_ended():
    def machine():
        return StateMachine("m", sequence("s", step("a", seconds=1), "b"), "out")

    good = machine()
    good.go("b", to="out", on="hit")
    brain, _ = begun(good)
    assert not brain.send("hit")
    brain.tick(1)
    assert brain.send("hit") and brain.state == "out"
    with pytest.raises(DefinitionError, match="step"):
        brain.go("b")
    aimed, asking = machine(), machine()
    aimed.go("out", to="b")
    asking.go("a", to="out", when=succeeded)
    for bad in (aimed, asking):
        with pytest.raises(DefinitionError, match="step"):
            bad.start(None)


def test_the_other_regions_of_a_failed_parallel_stand_still_also_inside_a_step():
    def hear(ctx, event):
        ctx.log.append(event)

    broken = StateMachine("broken", "a", "lost", failing=["lost"])
    both = Parallel("p", broken, state("other", handle=hear))
    brain, ctx = begun(StateMachine("m", step(both, seconds=9)), at="lost")
    assert not brain.send("ping") and ctx.take() == ""


def test_a_region_gets_no_update_once_an_earlier_one_has_failed_in_a_settling_tick():
    brain, _ = begun(Parallel("p", loses("a"), logged("b"), settle=True))
    assert ticked(brain) == "update a"


def test_no_rule_of_a_region_fires_once_an_earlier_one_has_failed_in_a_settling_tick():
    broken = StateMachine("broken", "a", "lost", failing=["lost"])
    broken.go("a", to="lost")
    other = StateMachine("other", "b", "c")
    other.go("b", to="c")
    brain, _ = begun(Parallel("p", broken, other, settle=True))
    brain.tick(1)
    assert brain.active == ("broken/lost", "other/b")


def test_a_region_that_a_command_has_just_failed_still_updates_in_a_settling_tick():
    broken = StateMachine("broken", "a", "lost", failing=["lost"], global_state=logged("watch"))
    broken.go("lost", to="a", do=lambda ctx: ctx.log.append("rule"))
    order = state("order", update=lambda ctx, dt: Go("lost"))
    brain, _ = begun(Parallel("p", broken, "other", global_state=order, settle=True))
    assert ticked(brain) == "update watch, rule"


@pytest.mark.parametrize("settle", [False, True])
def test_a_task_sits_out_a_tick_in_which_another_region_has_moved_it(settle):
    leader = state("leader", update=lambda ctx, dt: Go("b"))
    follower = step(StateMachine("follower", "a", logged("b")), seconds=9)
    brain, _ = begun(Parallel("p", leader, follower, settle=settle))
    assert ticked(brain) == "enter b"


def test_the_end_of_one_round_does_not_end_the_next_as_well():
    broken = StateMachine("broken", logged("lost"), failing=["lost"])
    regions = Parallel("p", step(broken, seconds=1), "other")
    brain, _ = begun(loop(sequence("s", loop(regions), global_state=logged("watch"))))
    brain.tick(1), brain.ctx.take()
    assert ticked(brain).count("enter lost") == 1


def test_an_order_moves_no_machine_inside_a_step_that_has_ended():
    inner = StateMachine("inner", "a", "b")
    brain, _ = begun(StateMachine("m", step(StateMachine("outer", inner), seconds=1)))
    brain.tick(1)
    assert not brain.go("b") and brain.state == "a"


def test_settle_is_refused_on_a_root_that_a_step_wraps():
    with pytest.raises(DefinitionError, match="settle=True does nothing inside a task"):
        begun(step(StateMachine("m", "a", settle=True), seconds=1))


def test_a_step_that_another_region_enters_anew_as_it_ends_waits_for_the_next_tick():
    over = StateMachine("over", "a", "b", initial="b", final=["b"])
    both = Parallel("p", step(over, do=lambda ctx: ctx.log.append("paid")), "other")
    both.go("other", to="over")
    brain, _ = begun(step(both))
    assert ticked(brain) == "paid"


def test_a_step_ends_on_its_event_though_that_makes_another_region_move_its_machine():
    inner = StateMachine("inner", "a", logged("b"))
    waiting = step(inner, on="bell", do=lambda ctx, event: ctx.log.append(event))
    caller = state("caller", handle=lambda ctx, event: Go("b"))
    brain, ctx = begun(Parallel("p", sequence("errand", "walk", global_state=caller), waiting))
    brain.send("bell")
    assert ctx.take() == "enter b, bell, exit b"
