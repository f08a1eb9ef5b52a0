"""An observed brain goes through the driver, and one that is not takes relays. They must agree."""

from attrs import define
from hypothesis import given
from hypothesis import strategies as st

from aikit import Fail, Parallel, State, StateMachine, Succeed, named
from aikit.saves import save
from aikit.tasks import call, check, choice, fallback, loop, repeat, retry, sequence, step, wait
from tests.tasks.support import begun


def roll(ctx):
    ctx.log.append(ctx.me.brain.active)
    number = ctx.me.random.randrange(20)
    if not number:
        raise KeyError("boom")
    return [None, Succeed(), Fail(str(number))][number % 3]


@define
class Busy(State):
    def enter(self, ctx):
        ctx.log.append(ctx.me.brain.time)
        roll(ctx)

    def update(self, ctx, dt):
        ctx.log.append(dt)
        return roll(ctx)


class Bare(State):
    update = Busy.update


def regions(tasks):
    return Parallel("p", *(named(f"r{n}", each) for n, each in enumerate(tasks)))


def around(tasks):
    several = st.lists(tasks, min_size=1, max_size=4)
    composites = st.sampled_from([sequence, sequence, fallback, choice])
    return st.one_of(
        st.builds(lambda kind, each: kind("c", *each), composites, several),
        st.builds(lambda each: sequence("s", *each, global_state=Quiet), several),
        st.builds(regions, several),
        st.builds(lambda kind, each: kind(each), st.sampled_from([loop, repeat, retry]), tasks),
        st.builds(lambda each: repeat(each, 2), tasks),
        st.builds(lambda each: step(each, seconds=1.5), tasks),
        st.builds(lambda each: step(each, until=roll), tasks),
    )


class Quiet(State):
    def update(self, ctx, dt):
        ctx.log.append(dt)


leaves = st.sampled_from([Busy, Bare, call(roll), check(roll), wait(0.25), wait(fail_if=roll)])


@given(st.recursive(leaves, around, max_leaves=10), st.integers(0, 99))
def test_relays_leave_a_brain_as_the_driver_does(task, seed):
    machine = StateMachine("m", "idle", named("task", loop(task)))
    machine.go("idle", to="task")

    def story(*, observed):
        brain, ctx = begun(machine, seed=seed)
        if observed:
            brain.observe(lambda change: None)
        for dt in [1, 0.25, 0, 0.5] * 8:
            try:
                brain.tick(dt)
            except KeyError as error:
                ctx.log.append(error.__notes__)
            yield save(brain), [*ctx.log]

    assert list(story(observed=False)) == list(story(observed=True))


def test_a_long_sequence_does_not_overflow_the_stack():
    brain, _ = begun(sequence("s", *[check(lambda ctx: True)] * 2000))
    brain.tick(1)
    assert brain.outcome == Succeed()
