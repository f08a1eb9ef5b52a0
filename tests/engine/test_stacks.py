from threading import Lock

import pytest
from attrs import define

from aikit import (
    ANY,
    AikitError,
    DefinitionError,
    Parallel,
    Pop,
    State,
    StateMachine,
    Tokens,
    after,
    done,
    history,
    named,
    state,
)
from tests.support import Probe, flag, logged, started, states, ticked


@define
class Count(State):
    n: int = 0

    def update(self, ctx, dt):
        self.n += 1


def nested():
    inner = StateMachine("inner", *states("x y"), global_state=logged("g"))
    inner.go("x", to="y", on="next")
    return inner


def test_a_self_transition_of_a_sub_state_leaves_its_parent_alone():
    inner = nested()
    inner.go("x", to="x")
    assert ticked(started(StateMachine("m", inner))[0]) == "update g, exit x, enter x"


def test_a_pop_brings_back_data_and_sub_states():
    m = StateMachine("m", StateMachine("work", "idle", Count), "alarm")
    brain, _ = started(m, at=Count(5))
    brain.push("alarm")
    brain.tick(1)
    assert (brain.stack, brain.is_in(Count), brain.find(Count)) == (
        ("work", "alarm"),
        False,
        Count(5),
    )
    brain.pop()
    brain.tick(1)
    assert (brain.active, brain.find(Count)) == (("work/Count",), Count(6))


def test_a_timer_stands_still_while_its_state_is_suspended():
    m = StateMachine("m", "a", "b", "alarm")
    m.go("a", to="b", when=after(2))
    brain, _ = started(m)
    brain.tick(1)
    brain.push("alarm")
    brain.tick(5)
    brain.pop()
    assert [brain.tick(0.5) or brain.state for _ in range(2)] == ["a", "b"]


def test_stopping_twice_exits_each_once_innermost_and_topmost_first():
    brain, ctx = started(StateMachine("m", nested(), logged("top"), global_state=logged("root")))
    brain.push("y")
    brain.push("top")
    assert ctx.take() == "suspend x, enter y, suspend y, suspend g, enter top"
    assert [brain.stop(), brain.stop()] == [True, False]
    assert ctx.take() == "exit top, exit y, exit x, exit g, exit root"
    assert not (
        brain.running or brain.send("next") or brain.go("top") or brain.pop() or ticked(brain)
    )
    assert (brain.state, brain.active, brain.stack) == (None, (), ())


@pytest.mark.parametrize(
    ("options", "trace"),
    [
        ({"to": "inner"}, "exit c, exit b, resume g, resume x"),
        ({"to": "y"}, "exit c, exit b, exit x, exit g, enter g, enter y"),
        ({"to": "inner", "clear": True}, "exit c, exit b, exit x, exit g, enter g, enter x"),
        ({"to": "d"}, "exit c, enter d"),
        ({"to": "end"}, "exit c, exit b, exit x, exit g, enter end"),
    ],
)
def test_go_on_a_stack(options, trace):
    m = StateMachine("m", nested(), *states("b c d end"), final=["end"])
    m.go("c", **options)
    brain, ctx = started(m)
    assert [brain.push("b"), brain.push("c"), brain.push("b")] == [True, True, False]
    ctx.take()
    assert ticked(brain) == trace


@pytest.mark.parametrize(
    ("target", "visited", "leaf"),
    [
        (history("outer"), False, "outer/first"),
        (history("outer", default="y"), False, "outer/inner/y"),
        (history("outer"), True, "outer/inner/x"),
        (history("outer", deep=True), True, "outer/inner/y"),
    ],
)
def test_history(target, visited, leaf):
    m = StateMachine("m", "away", StateMachine("outer", "first", nested()))
    m.go("away", to=target)
    brain, _ = started(m, at="y" if visited else None)
    brain.go("away")
    brain.tick(1)
    assert brain.active == (leaf,)


def test_a_parallel_is_done_only_when_every_region_is():
    regions = [StateMachine(name, "busy", "end", final=["end"]) for name in "pq"]
    m = StateMachine("m", Parallel("both", *regions), "after")
    m.go("both", to="after", when=done)
    brain, _ = started(m, at=("p/end", "q/busy"))
    brain.tick(1)
    assert brain.active == ("both/p/end", "both/q/busy")
    brain.go("q/end")
    brain.tick(1)
    assert brain.state == "after"


def test_a_goal_never_updates_while_its_requirement_fails():
    m = StateMachine("m", *states("chop fetch"))
    m.require("chop", flag("axe"), via="fetch")
    m.limit("fetch", lambda ctx: ctx.pool)
    brain, ctx = started(m, pool=Tokens(0))
    assert ticked(brain) == ""
    ctx.pool = Tokens(1)
    assert ticked(brain) == "suspend chop, enter fetch"
    ctx.flags.add("axe")
    assert [ticked(brain), ticked(brain)] == ["exit fetch, resume chop", "update chop"]


def limited(**idle_hooks):
    m = StateMachine("m", logged("idle", **idle_hooks), "attack", "alarm")
    m.go(ANY, to="attack", on="attack", force=True)
    m.limit("attack", lambda ctx: ctx.pool)
    return m


def test_a_token_is_held_from_entry_to_exit_even_while_suspended():
    m, pool = limited(), Tokens(1)
    first, second = (started(m, pool=pool)[0] for _ in range(2))
    assert first.send("attack")
    assert first.send("attack")  # the token that it releases counts as free
    first.push("alarm")
    assert not second.send("attack")
    with pytest.raises(AikitError, match="all 1 tokens are held"):
        started(m, pool=pool, at="attack")
    first.stop()
    assert pool.free == 1
    assert second.send("attack")


def test_an_exit_hook_cannot_hand_a_promised_token_to_another_brain():
    pool = Tokens(1)
    rival, _ = started(limited(), pool=pool)
    brain, _ = started(limited(exit=lambda ctx: rival.send("attack")), pool=pool)
    brain.send("attack")
    assert (brain.state, rival.state, pool.free) == ("attack", "idle", 0)


def test_a_configured_state_is_copied_at_each_entry():
    brain = StateMachine("m", named("count", Count(3)), "b").start(Probe())
    brain.tick(1)
    assert (brain.state, brain.find(Count)) == ("count", Count(4))
    brain.go("b")
    assert brain.find(Count) is None
    brain.go("count")
    assert brain.find(Count) == Count(3)


def test_set_global_swaps_only_the_global_state():
    brain, ctx = started(StateMachine("m", logged("a"), global_state=logged("day")))
    brain.set_global(logged("night"))
    assert ticked(brain) == "exit day, enter night, update night, update a"
    mine = Count()
    brain.set_global(mine)
    assert (brain.find(Count) is mine, ctx.take()) == (True, "exit night")
    with pytest.raises(AikitError, match="the root has none"):
        started(StateMachine("m", "a"))[0].set_global(Count)


def test_set_global_takes_an_instance_that_could_not_be_copied():
    brain, _ = started(StateMachine("m", "a", global_state=Count))
    mine = Count(Lock())
    assert brain.set_global(mine) and brain.find(Count) is mine


@pytest.mark.parametrize("hook", ["enter", "exit"])
def test_set_global_refuses_a_command_from_a_hook_as_a_change_does(hook):
    brain = StateMachine("m", "a", global_state=state("day")).start(None)
    with pytest.raises(DefinitionError, match=f"{hook} returned Pop"):
        brain.set_global(state("night", **{hook: lambda ctx: Pop()}))
        brain.set_global(state("dawn"))
