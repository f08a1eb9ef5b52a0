import random
from enum import Enum

import pytest
from attrs import Factory, define, field, frozen, validators
from hypothesis import given, settings
from hypothesis import strategies as st

from aikit import (
    ANY,
    DefinitionError,
    Go,
    Me,
    Parallel,
    State,
    StateMachine,
    Tokens,
    World,
    after,
    between,
    bind,
    chance,
    condition,
    held_for,
    latch,
    state,
    value,
)
from aikit.blackboard import Blackboard, Key, shared
from aikit.engine.tooling import times_left
from aikit.tasks import Script, wait
from aikit.testing import assert_always, assert_reachable, seeded

pytestmark = pytest.mark.filterwarnings("error::aikit.AikitWarning")

ALARM = Key("alarm", int, default=0, ttl=20)


class Mood(Enum):
    CALM = 1
    ANGRY = 2


@frozen
class Hit:
    damage: int


@define
class Body:
    hp: int = field(default=100, validator=validators.ge(0))


@define
class Agent:
    body: Body = Factory(Body)
    armor: int = 12
    gap: float = 50.0
    mood: Mood = Mood.CALM
    order: str | None = None
    alarm: int = 0
    me: Me = Factory(Me)


hp, armor, gap, mood, order, alarm = (
    value(Agent, path) for path in ("body.hp", "armor", "gap", "mood", "order", "alarm")
)
NOISE = [f"noise{i}" for i in range(8)]


def vault(code):
    """Each step of the way can be undone, by an event or by a field."""
    m = StateMachine("vault", "shut", "armed", "ready", "dialled", "open")
    m.go("shut", to="armed", on="arm")
    m.go("armed", to="ready", when=after(30))
    m.go("ready", to="dialled", when=code)
    m.go("dialled", to="open", on="turn")
    m.go(["armed", "ready", "dialled"], to="shut", on=NOISE[:4])
    m.go(["armed", "ready", "dialled"], to="shut", when=(gap < 3) | mood.eq(Mood.ANGRY))
    return m


def never_open(brain):
    return brain.state != "open"


def failure_of(*arguments, **options):
    with pytest.raises(AssertionError) as caught:
        assert_always(*arguments, **options)
    return str(caught.value)


def run_pasted(code, **names):
    namespace = {"seeded": seeded, "Key": Key, "Hit": Hit, "Mood": Mood, **names}
    exec(code[code.index("def test_story") :], namespace)
    namespace["test_story"]()


@pytest.mark.parametrize(
    "code", [hp.eq(4711), (hp * 2 - armor).eq(9410), lambda ctx: ctx.body.hp == 4711]
)
def test_an_event_a_long_timer_an_exact_value_and_an_event_are_found_by_default(code):
    machine = vault(code)

    def make():
        return machine.start(Agent())

    text = failure_of(
        make, never_open, events=[*NOISE, "turn", "arm"], vary=["body.hp", "gap", "mood", "order"]
    )
    steps = [line.partition(". ")[2] for line in text.splitlines() if line[:1].isdigit()]
    assert steps[-1] == "send 'turn'"
    assert sorted(steps[:-1]) in (
        ["send 'arm'", "set body.hp to 4711", "tick 1,801 times, for 30.0167 in all"],
        ["send 'arm'", "set body.hp to 4711", "tick", "tick 1,800 times, for 30 in all"],
    )
    with pytest.raises(AssertionError):
        run_pasted(text, make=make, never_open=never_open)


def test_a_failure_tells_the_steps_their_changes_and_the_code():
    m = StateMachine("m", "a", "b", "open")
    m.go("a", to="b", on=Hit, where=lambda ctx, hit: hit.damage > 40, when=order.eq("hold"))
    m.go("b", to="open", when=after(0.5))

    def sentry():
        return m.start(Agent())

    assert failure_of(sentry, never_open, events=[Hit], vary=[order]).splitlines() == [
        "`never_open` does not hold after these steps:",
        "1. set order to 'hold'",
        "2. send Hit(damage=41)",
        "     m: go a -> b (on Hit when order == 'hold')",
        "3. tick 30 times, for 0.5 in all",
        "     m: go b -> open (after(0.5))",
        "",
        "As a test:",
        "",
        "def test_story():",
        "    brain = sentry()",
        "    brain.ctx.order = 'hold'",
        "    brain.send(Hit(damage=41))",
        "    for _ in range(30):",
        "        brain.tick(1 / 60)",
        "    assert never_open(brain)",
    ]


def pack(limit):
    wolf = StateMachine("wolf", "roam", "circle", "bite")
    wolf.go("roam", to="circle", on="scent")
    wolf.go("circle", to="bite", when=held_for(gap < 2, 1))
    wolf.go("bite", to="roam", when=after(3) | (gap > 5))
    tokens = Tokens(limit)  # It outlasts each world, so every script must give its tokens back.
    wolf.limit("bite", lambda ctx: tokens)

    def make():
        world = World()
        for name in "abcde":
            world.spawn(name, wolf, Agent())
        return world

    return make, tokens


def two_bite_at_most(world):
    return sum(brain.is_in("bite") for brain in world) <= 2


def test_a_squad_keeps_an_invariant_only_with_the_right_limit():
    make, tokens = pack(2)
    assert_always(make, two_bite_at_most, events=["scent"], vary=["gap"], examples=20)
    assert tokens.free == 2
    make, tokens = pack(3)
    text = failure_of(make, two_bite_at_most, events=["scent"], vary=["gap"])
    assert (text.count("send 'scent' to"), text.count("set gap of"), tokens.free) == (3, 3, 3)
    with pytest.raises(AssertionError):
        run_pasted(text, make=make, two_bite_at_most=two_bite_at_most)


def test_a_story_can_be_played_again_and_pasted():
    make, _ = pack(5)
    story = assert_reachable(make, "bite", events=["scent"], vary={"gap": [9.0, 1.5]})
    assert len(story) == 3 and "circle -> bite" in str(story) and "to 1.5" in repr(story)
    assert [brain.state for brain in story.play()].count("bite") == 1
    run_pasted(story.code, make=make)


def test_what_is_out_of_reach_fails():
    with pytest.raises(AssertionError, match="none of 10 scripts of up to 50 steps reached 'open'"):
        assert_reachable(
            lambda: vault(hp < 0).start(Agent()),
            "open",
            events=["arm", "turn"],
            vary=[hp],
            examples=10,
        )


def test_goals_and_invariants_may_be_conditions_and_may_hold_at_the_start():
    make, _ = pack(1)
    assert assert_reachable(make, gap.eq(7.25), vary=["gap"]).steps[0].endswith("to 7.25")
    assert assert_reachable(make, "roam").steps == ()
    assert failure_of(make, gap < 3).startswith("`gap < 3` does not hold at the start")


def test_a_state_that_is_only_passed_through_is_reached():
    m = StateMachine("m", "a", "b", "c", settle=True)
    m.go("a", to="b")
    m.go("b", to="c")
    assert assert_reachable(lambda: m.start(None), "b").steps == ("tick",)


def test_an_invariant_is_checked_on_every_tick_of_a_long_wait():
    m = StateMachine("m", "a", "open", "c")
    m.go("a", to="open", when=after(5))
    m.go("open", to="c")
    assert "tick 300 times" in failure_of(lambda: m.start(None), never_open)


@pytest.mark.slow
def test_a_deep_chain_of_timers_and_events_is_followed():
    m = StateMachine("m", *map(str, range(13)))
    for at in range(12):
        trigger = {"on": NOISE[at % 8]} if at % 2 else {"when": after(40)}
        m.go(str(at), to=str(at + 1), **trigger)
        m.go(str(at), to="0", on="reset")
    assert len(assert_reachable(lambda: m.start(None), "12", events=[*NOISE, "reset"])) == 12


def test_thresholds_in_hooks_are_tried_and_repeated_events_add_up():
    @define
    class Count(State):
        hits: int = 0

        def handle(self, ctx, event):
            self.hits += 1
            return Go("open") if self.hits >= 7 and ctx.armor == 909 else None

    m = StateMachine("m", Count, "open")
    assert (
        len(assert_reachable(lambda: m.start(Agent()), "open", events=["hit"], vary=["armor"])) == 8
    )


def test_a_latch_is_turned_on_and_off():
    hurt = latch(on=hp.eq(13), off=hp.eq(977))
    m = StateMachine("m", "a", "b", "open")
    m.go("a", to="b", when=hurt)
    m.go("b", to="open", when=~hurt)
    assert len(assert_reachable(lambda: m.start(Agent()), "open", vary=[hp])) == 4


@pytest.mark.slow
def test_a_strategy_bounds_the_values_and_gives_up_its_thresholds():
    machine, seen = vault(hp.eq(4711)), set()

    def note(brain):
        seen.add(brain.ctx.body.hp)
        return brain.state == "open"

    events = [st.sampled_from(["arm", "turn"])]
    assert_reachable(
        lambda: machine.start(Agent()),
        note,
        events=events,
        vary={"body__hp": st.integers(100, 9999)},
    )
    assert min(seen) >= 100


@pytest.mark.parametrize("draw", [lambda ctx: ctx.me.random.random(), lambda ctx: random.random()])
def test_luck_is_explored_and_repeats(draw):
    m = StateMachine("m", "a", "b", "c", "open")
    m.go("a", to="b", when=after(between(1, 3)))
    m.go("b", to="c", when=chance(0.3, per=1))
    m.go("c", to="open", on="try", when=lambda ctx: draw(ctx) < 0.05)
    m.go("c", to="a", on="try")

    def make():
        return m.start(Agent())

    before = random.getstate()
    first, second = (failure_of(make, never_open, events=["try"]) for _ in range(2))
    assert first == second and "with seeded(" in first and random.getstate() == before
    with pytest.raises(AssertionError):
        run_pasted(first, make=make, never_open=never_open)


def test_a_seed_of_the_users_own_is_kept():
    m = StateMachine("m", "a", "open")
    m.go("a", to="open", when=after(between(1, 3)))
    story = assert_reachable(lambda: m.start(None, seed=5), "open")
    assert "seeded" not in story.code and story.play().state == "open"


@define
class Scout:
    squad: Blackboard
    alarm = shared(ALARM, board="squad")


@define
class Runner:
    squad: Blackboard


@pytest.mark.parametrize(
    ("context", "read"),
    [
        (lambda board: bind(Agent, board), lambda ctx: ctx.alarm),
        (Scout, lambda ctx: ctx.alarm),
        (Runner, lambda ctx: ctx.squad[ALARM]),
        (lambda board: board, lambda ctx: ctx[ALARM]),
    ],
)
def test_a_key_is_written_and_left_to_expire(context, read):
    m = StateMachine("m", "calm", "alert", "open")
    m.go("calm", to="alert", when=value(read).eq(3))
    m.go("alert", to="open", when=value(read).eq(0))

    def make():
        world = World()
        world.spawn("ana", m, context(world.board.child("red", keys=[ALARM])))
        return world

    story = assert_reachable(make, "open", vary={ALARM: [3]})
    assert story.steps[1] == "tick 1,200 times, for 20 in all"
    run_pasted(story.code, make=make)
    assert len(assert_reachable(make, "alert", vary=[ALARM])) == 2


def test_delayed_mail_is_waited_for_and_agents_may_come_and_go():
    hatchling = StateMachine("hatchling", "egg", "open")
    hatchling.go("egg", to="open", on="warm")

    def lay(world):
        world.despawn("hen")
        world.spawn("chick", hatchling, world)

    hen = StateMachine("hen", "sit", "laid")
    hen.go("sit", to="laid", on="due", do=lambda world: lay(world))

    def make():
        world = World()
        world.spawn("hen", hen, world)
        world.post("due", delay=100)
        return world

    def hatched(world):
        return "chick" in world and world["chick"].state == "open"

    story = assert_reachable(make, hatched, events=["warm"])
    assert story.steps == ("tick 6,000 times, for 100 in all", "send 'warm' to chick")


def test_an_exception_comes_with_its_story():
    m = StateMachine("m", "a", state("b", update=lambda ctx, dt: 1 / (ctx.armor - 77) and None))
    m.go("a", to="b", on="go")
    with pytest.raises(ZeroDivisionError) as caught:
        assert_always(lambda: m.start(Agent()), never_open, events=["go"], vary=["armor"])
    assert (
        "set armor to 77" in caught.value.__notes__[-1] and "3. tick" in caught.value.__notes__[-1]
    )


def test_events_and_values_are_copied_and_no_exit_hook_runs():
    calls, event, route = [], ["a list"], [1, 2]
    spoil = state(
        "a",
        handle=lambda ctx, event: event.clear(),
        update=lambda ctx, dt: ctx.order.clear() if ctx.order else None,
        exit=calls.append,
    )
    m = Parallel("m", spoil)
    assert_always(
        lambda: m.start(Agent()), never_open, events=[event], vary={"order": [route]}, examples=3
    )
    assert (calls, event, route) == ([], ["a list"], [1, 2])


class Listening(Script):
    async def run(self, ctx):
        await wait(on="arm")
        await wait(on="turn")


@pytest.mark.parametrize(
    "machine",
    [
        vault(hp > 0),
        StateMachine("m", Listening),
        StateMachine("m", state("a", handle=lambda ctx, event: True)),
    ],
    ids=["rules", "script", "hook"],
)
def test_an_invariant_that_nothing_put_to_the_test_does_not_pass(machine):
    def make():
        return machine.start(Agent())

    assert "was not tested" in failure_of(make, lambda brain: True, examples=5)
    assert_always(make, lambda brain: True, events=["arm"], examples=5)


def test_an_invariant_of_an_empty_world_does_not_pass():
    assert "was not tested" in failure_of(World, hp > 0, examples=2)


def test_an_infinite_threshold_is_written():
    m = StateMachine("m", "hunting", "lost")
    m.go("hunting", to="lost", when=gap.eq(float("inf")))
    story = assert_reachable(lambda: m.start(Agent()), "lost", vary=["gap"])
    assert story.steps == ("set gap to inf", "tick")


def test_a_story_that_does_not_repeat_says_so():
    count = iter(range(10**9))
    m = StateMachine("m", "a", "open")
    m.go("a", to="open", when=lambda ctx: next(count) == 5)
    assert "did not end so a second time" in failure_of(lambda: m.start(None), never_open)


@settings(max_examples=3)
@given(st.integers(1, 99))
def test_stories_work_inside_given(code):
    m = StateMachine("m", "a", "open")
    m.go("a", to="open", on=Hit, when=hp.eq(code))
    events = [st.builds(Hit, st.integers(0, 9))]
    story = assert_reachable(lambda: m.start(Agent()), "open", events=events, vary=[hp])
    assert story.steps == (f"set body.hp to {code}", "send Hit(damage=0)")


DOOR = StateMachine("door", "shut", "open")
DOOR.go(ANY, to="shut", on="slam")
BRAIN, BODY = DOOR.start(Agent()), Body()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"make": BRAIN}, "Give a function that returns a new"),
        ({"make": lambda: BRAIN}, "twice"),
        ({"make": lambda: DOOR}, "Return a Brain"),
        ({"make": lambda: DOOR.start(Agent(BODY)), "vary": [hp]}, "outlasts make"),
        ({"make": lambda: DOOR.start(Hit(1)), "vary": ["damage"]}, "cannot be assigned"),
        ({"goal": "opne"}, "Did you mean 'open'"),
        ({"goal": lambda: True}, "the goal"),
        ({"events": "slam"}, "Give a list"),
        ({"events": [st.nothing()]}, "has no values"),
        ({"vary": "gap"}, "Give a list"),
        ({"vary": ["gapp"]}, "Did you mean 'gap'"),
        ({"vary": [3]}, "neither"),
        ({"vary": [ALARM]}, "no context has"),
        ({"vary": {"gap": 3.0}}, "Give a strategy"),
        ({"vary": {"body.hp": [-1]}}, "refused every value"),
        ({"dt": -1}, "dt is -1"),
        ({"steps": 0}, "steps is 0"),
        ({"examples": 1.5}, "examples is 1.5"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    defaults = {"make": lambda: DOOR.start(Agent()), "goal": "open", "examples": 3}
    with pytest.raises(DefinitionError, match=message):
        assert_reachable(**defaults | options)
    assert BRAIN.running and BODY.hp == 100


def test_the_engine_tells_when_each_running_timer_is_up():
    m = StateMachine("m", "a", "b", "c")
    m.go("a", to="b", on="go", cooldown=7)
    m.go("b", to="c", when=after(3) & after(armor / 2) & held_for(gap > 1, 4))
    m.go(ANY, to="a", when=after(0.5) & after(20))
    m.push("b", to="c", on="push")
    brain = m.start(Agent())
    brain.send("go")
    brain.tick(1)
    assert times_left(brain) == pytest.approx([2, 4, 5, 6, 19], abs=1e-4)
    brain.send("push")
    assert times_left(brain) == pytest.approx([0.5, 6, 20], abs=1e-4)
    brain.stop()
    assert times_left(brain) == []


def mixed_world():
    world, machine = World(), StateMachine("m", "a")
    world.spawn("number", machine, 1)
    world.spawn("rock", machine, None)
    return world


@pytest.mark.parametrize(
    ("invariant", "message"),
    [
        (lambda world: (brain.state == "b" for brain in world), r"generator.* all\(\)"),
        (lambda world: [brain.state == "b" for brain in world], r"list.* all\(\)"),
        (lambda world: None, "gave None. Make it return"),
    ],
)
def test_an_invariant_must_give_one_answer(invariant, message):
    with pytest.raises(TypeError, match=message):
        assert_always(mixed_world, invariant)


def test_a_condition_names_the_agent_that_it_does_not_fit():
    with pytest.raises(AttributeError, match="in the context of 'rock'"):
        assert_always(mixed_world, condition(lambda ctx: ctx.real > 0))
