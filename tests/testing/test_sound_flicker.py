"""A machine that is proved not to flicker comes to rest, whatever its agent has been through."""

from random import Random

import pytest
from attrs import Factory, define

from aikit import (
    ANY,
    Fail,
    Go,
    Me,
    Parallel,
    State,
    StateMachine,
    Succeed,
    after,
    always,
    done,
    failed,
    held_for,
    history,
    is_in,
    latch,
    state,
    value,
)
from aikit.tasks import (
    Script,
    call,
    check,
    choice,
    loop,
    option,
    race,
    repeat,
    retry,
    sequence,
    step,
    wait,
)
from aikit.testing import assert_no_flicker


@define
class Agent:
    gap: float = float("inf")
    armed: bool = False


gap, armed = value(Agent, "gap"), value(Agent, "armed").eq(True)
near, far = gap < 2, gap > 4
SITUATIONS = [(x, y) for x in (1.0, 3.0, 5.0, float("inf")) for y in (False, True)]


def random_condition(rng, names):
    plain = rng.choice([near, far, armed, always, (gap - gap).ne(0)])
    term = rng.choice(
        [
            *(plain, plain, after(1), held_for(plain, 1), latch(on=near, off=far)),
            is_in(rng.choice(names)),
        ]
    )
    term = ~term if rng.random() < 0.25 else term
    return term & rng.choice([near, ~near, armed]) if rng.random() < 0.3 else term


def random_task(rng, name, test):
    def part(name):
        return rng.choice(
            [
                *(wait(1, name=name), wait(0, name=name), check(test, name=name)),
                wait(1, name=name, fail_if=rng.choice([test, latch(on=near, off=far)])),
                call(lambda ctx: None if ctx.armed else Fail(), name=name),
            ]
        )

    times = rng.choice([0, 2, lambda ctx: 0 if ctx.armed else 2])
    return rng.choice(
        [
            race(name, part("x"), part("y")),
            choice(name, option(part("x"), 2), part("y")),
            repeat(part(name), times),
            retry(part(name), times),
            part(name),
        ]
    )


def random_member(rng, name, names):
    target, test = rng.choice(names), rng.choice([near, far, armed])
    return rng.choice(
        [
            *[name] * 10,
            state(name, update=lambda ctx, dt: Go(target) if test.evaluate(ctx) else None),
            state(name, update=lambda ctx, dt: None),
            call(lambda ctx: None, name=name),
            wait(1, name=name),
            check(test, name=name),
            *[random_task(rng, name, test)] * 3,
        ]
    )


def random_machine(rng):
    """Two small machines, as members or as regions, with a few polled rules and many by event."""
    groups = {"p": ["a", "b", "c"], "q": ["d", "e", "f"]}
    names = [name for group in groups.values() for name in group]
    members = {x: random_member(rng, x, group) for group in groups.values() for x in group}
    parts = {x: StateMachine(x, *(members[y] for y in group)) for x, group in groups.items()}
    inner = [Parallel("both", *parts.values())] if rng.random() < 0.5 else parts.values()
    machine = StateMachine("m", *inner, "out", settle=rng.random() < 0.2)
    for name, group in groups.items():
        for target in group:
            parts[name].go(ANY, to=target, on=target)
        for _ in range(rng.randint(1, 3)):
            source, target = rng.sample(group, 2)
            ends = not isinstance(members[source], str | state) and rng.random() < 0.7
            options = {"when": done if ends else random_condition(rng, names)}
            options |= {"priority": rng.randrange(2), "cooldown": rng.choice([0] * 4 + [2])}
            form = rng.randrange(8)
            if form == 0:
                parts[name].push(source, to=target, **options)
                parts[name].pop(target, when=random_condition(rng, names))
            elif form == 1:
                parts[name].go(ANY, to=target, when=random_condition(rng, names))
            elif form == 2:
                other = rng.choice(["out", history("p"), history("q"), *names])
                machine.go(source, to=other, **options)
            else:
                parts[name].go(source, to=target, **options)
                if form > 4:
                    parts[name].go(target, to=source, when=random_condition(rng, names))
        machine.go(ANY, to=history(name), on=name)
    return machine


def is_proved(machine, context=Agent):
    try:
        assert_no_flicker(machine, context, examples=1, prove=True)
    except AssertionError:
        return False
    return True


def is_own_move(change):
    """Whether a task has gone on to another step, which is its job."""
    return change.rule is None and change.cause.endswith(("succeeded", "failed", "chose it"))


def comes_to_rest(brain):
    """Whether it stops changing state while the context and the time stand still."""
    for _ in range(15):
        brain.tick(0)
    changes = []
    unobserve = brain.observe(changes.append)
    for _ in range(8):
        brain.tick(0)
    unobserve()
    return all(change.old == change.new or is_own_move(change) for change in changes)


def always_comes_to_rest(machine, rng):
    for _ in range(8):
        brain = machine.start(Agent())
        for _ in range(12):
            if not comes_to_rest(brain):
                return False
            for _ in range(rng.randint(1, 4)):
                brain.ctx.gap, brain.ctx.armed = rng.choice(SITUATIONS)
                brain.tick(rng.choice([0, 0, 1.5]))
                if rng.random() < 0.4:
                    brain.send(rng.choice("abcdefpq"))
            brain.ctx.gap, brain.ctx.armed = rng.choice(SITUATIONS)
    return True


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [range(x, x + 40) for x in (0, 40, 80)], ids=str)
def test_a_machine_that_is_proved_comes_to_rest_after_any_past(seeds):
    verdicts = []
    for seed in seeds:
        machine = random_machine(Random(seed))
        verdicts.append(is_proved(machine))
        assert not verdicts[-1] or always_comes_to_rest(machine, Random(seed)), seed
    assert verdicts.count(True) > 5 and verdicts.count(False) > 5


def there_and_back(member, context=Agent, **options):
    machine = StateMachine("m", "a", member, **options)
    machine.go("a", to=member, when=value(context, "gap") > 4)
    return machine


def with_global_state():
    def back(ctx, dt):
        return Go("a")

    return there_and_back("b", global_state=state("all", update=back))


@define
class Knowing(Agent):
    me: Me = Factory(Me)

    def give_up(self):
        self.me.brain.go("a")


class Returning(Script):
    async def run(self, ctx):
        return Go("a")


@define
class Made(State):
    data: object


class Helped(State):
    def update(self, ctx, dt):
        self.leave(ctx)

    def leave(self, ctx):
        ctx.give_up()


@pytest.mark.parametrize(
    ("machine", "context", "hook"),
    [
        (there_and_back(state("b", update=lambda ctx, dt: Go("a"))), Agent, "`update` of m/b"),
        (there_and_back(Returning), Agent, "`run` of m/Returning"),
        (with_global_state(), Agent, "`update` of m "),
        (there_and_back(Helped), Knowing, "`update` of m/Helped"),
        (there_and_back(state("b", enter=Knowing.give_up)), Knowing, "`enter` of m/b"),
        (there_and_back(call(lambda ctx: ctx.give_up(), name="b")), Knowing, "`function` of m/b"),
        (there_and_back(wait(name="b", timeout=0, otherwise=Knowing.give_up)), Knowing, "`otherw"),
        (there_and_back(step(Made, make=lambda ctx: Made(ctx.give_up()))), Knowing, "`make` of"),
    ],
)
def test_a_machine_whose_hooks_can_give_commands_is_not_proved(machine, context, hook):
    with pytest.raises(AssertionError, match=f"not proved: {hook}"):
        assert_no_flicker(machine, context, prove=True)
    assert not comes_to_rest(machine.start(context()))


def test_a_hook_that_ends_its_state_is_not_proved():
    machine = there_and_back(state("b", update=lambda ctx, dt: Succeed()))
    machine.go("b", to="a", when=done)
    assert not is_proved(machine) and not comes_to_rest(machine.start(Agent()))


def test_hooks_that_give_no_command_do_not_stand_in_the_way():
    class Walk(State):
        def enter(self, ctx):
            self.route = [1, 2]

        def update(self, ctx, dt):
            if not self.route:
                return
            self.route.pop()

        def handle(self, ctx, event):
            return Go("a")

    assert is_proved(there_and_back(Walk))


def by_a_latch():
    machine = StateMachine("m", "a", "b")
    machine.go("a", to="b", when=latch(on=near, off=far))
    machine.go("b", to="a", when=~near)
    return machine, [1.0, 3.0]


def by_a_suspended_timer():
    machine = StateMachine("m", "a", "b")
    machine.push("a", to="b", when=after(1))
    machine.pop("b")
    return machine, [3.0]


def by_a_cooldown():
    machine = StateMachine("m", "a", "b", "rest")
    machine.go("a", to="rest", cooldown=99, priority=1)
    machine.go("rest", to="a", on="wake")
    machine.go("a", to="b")
    machine.go("b", to="a")
    return machine, [3.0, "wake"]


def by_two_regions():
    legs, arms = StateMachine("legs", "idle", "a", "b"), StateMachine("arms", "down", "up")
    legs.go("idle", to="a", on="start")
    arms.go("down", to="up", on="start")
    machine = Parallel("m", legs, arms)
    machine.go("a", to="b", when=is_in("up"))
    machine.go("b", to="a")
    return machine, ["start"]


def by_two_histories():
    p, q = StateMachine("p", "a", "b"), StateMachine("q", "c", "d")
    p.go("a", to="b", on="on")
    q.go("c", to="d", on="on")
    machine = StateMachine("m", p, q)
    machine.go("b", to=history(q))
    machine.go("d", to=history(p))
    return machine, ["on", 3.0, "on"]


def by_a_call_that_fails():
    machine = StateMachine("m", "a", sequence("s", call(lambda ctx: Fail()), wait(1)))
    machine.go("a", to="s")
    machine.go("s", to="a", when=failed)
    return machine, []


def by_a_task_in_a_machine_that_settles():
    machine = StateMachine("m", "a", check(always, name="b"), settle=True)
    machine.go("a", to="b")
    machine.go("b", to="a", when=done)
    return machine, []


def by_a_call_in_a_loop():
    once = StateMachine("once", "a", "end", final=["end"])
    once.go("a", to="end")
    return loop(sequence("s", once, call(lambda ctx: None))), []


def by_an_option_that_cools_down():
    pick = choice("c", option(wait(1), 2, cooldown=99), option(check(always)))
    machine = StateMachine("m", "a", pick)
    machine.go("a", to="c")
    machine.go("c", to="a", when=done)
    return machine, [3.0, 3.0]


def by_a_count_of_zero():
    machine = StateMachine("m", "a", repeat(wait(1, name="b"), lambda ctx: int(ctx.gap != 3.25)))
    machine.go("a", to="b")
    machine.go("b", to="a", when=done)
    return machine, [3.25]


def by_a_call_in_a_race():
    machine = StateMachine("m", "a", race("r", wait(1), call(lambda ctx: None)))
    machine.go("a", to="r")
    machine.go("r", to="a", when=done)
    return machine, []


def by_a_via_that_fails_its_goal():
    machine = StateMachine("m", "a", "goal", call(lambda ctx: Fail(), name="fetch"))
    machine.go("a", to="goal")
    machine.require("goal", armed, via="fetch")
    machine.go("goal", to="a", when=failed)
    return machine, []


def by_states_with_arguments():
    @define
    class Left(State):
        spot: int

    @define
    class Right(State):
        spot: int

    machine = StateMachine("m", "a", Left, Right)
    machine.go("a", to=Left(0), on="start")
    machine.go(Left, to=Right(1))
    machine.go(Right, to=Left(2))
    return machine, ["start"]


@pytest.mark.parametrize(
    "build",
    [
        *(by_a_latch, by_a_suspended_timer, by_a_cooldown, by_two_regions, by_two_histories),
        *(by_a_call_that_fails, by_a_call_in_a_loop, by_an_option_that_cools_down),
        *(by_states_with_arguments, by_a_task_in_a_machine_that_settles),
        *(by_a_count_of_zero, by_a_call_in_a_race, by_a_via_that_fails_its_goal),
    ],
)
def test_a_flicker_that_no_fresh_dry_run_shows_is_not_proved_away(build):
    machine, past = build()
    with pytest.raises(AssertionError, match="not proved"):
        assert_no_flicker(machine, Agent, examples=5, prove=True)
    brain = machine.start(Agent())
    for each in past:
        if isinstance(each, str):
            brain.send(each)
        else:
            brain.ctx.gap = each
            brain.tick(1.5)
    assert not comes_to_rest(brain)


def test_regions_that_watch_each_other_are_still_proved():
    legs, arms = StateMachine("legs", "walk", "stand"), StateMachine("arms", "down", "up")
    machine = Parallel("m", legs, arms)
    machine.go("walk", to="stand", when=is_in("up"))
    machine.go("stand", to="walk", when=is_in("down"))
    machine.go("down", to="up", when=near & is_in("walk"))
    machine.go("up", to="down", when=far)
    assert is_proved(machine)


def test_a_race_of_timers_is_still_proved():
    machine = StateMachine("m", "a", race("r", wait(1), wait(2, until=near & far)))
    machine.go("a", to="r")
    machine.go("r", to="a", when=done)
    assert is_proved(machine)


def test_a_call_that_only_an_event_leads_to_is_still_proved():
    machine = StateMachine("m", "a", sequence("s", call(lambda ctx: None), wait(1)))
    machine.go("a", to="s", on="order")
    machine.go("s", to="a", when=done)
    assert is_proved(machine)
