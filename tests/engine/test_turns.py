"""One brain's turns."""

import pytest
from attrs import Factory, define

from aikit import (
    ANY,
    Act,
    DefinitionError,
    Fail,
    Go,
    Me,
    Parallel,
    Pool,
    Pop,
    Push,
    StateMachine,
    Succeed,
    Tokens,
    UsageError,
    WrongTypeError,
    after,
    always,
    chance,
    failed,
    held_for,
    state,
    value,
)
from aikit.tasks import (
    Script,
    act,
    action,
    call,
    check,
    choice,
    fallback,
    loop,
    option,
    plan,
    race,
    repeat,
    sequence,
    step,
    wait,
)


@define
class Orc:
    armed: bool = False
    hurt: bool = False
    wood: int = 0
    log: list = Factory(list)
    me: Me = Factory(Me)


armed, hurt, wood = (value(Orc, name) for name in ("armed", "hurt", "wood"))


def do(name):
    return act(lambda ctx: name, name)


def acting(name):
    return state(name, update=lambda ctx, dt: Act(name))


def allow(brain, action):
    return None


def turns(brain, count, perform=allow):
    return [brain.turn(perform) for _ in range(count)]


def test_a_state_acts_in_each_turn_and_a_turn_is_one_of_time():
    brain = StateMachine("m", state("hit", update=lambda ctx, dt: Act(dt))).start(Orc())
    assert turns(brain, 3) == [1, 1, 1] and brain.time == 3


def test_rules_and_free_steps_run_before_the_action_and_none_after_it():
    note = call(lambda ctx: ctx.log.append("free"))
    attack = loop(sequence("attack", note, check(always), do("hit"), note))
    machine = StateMachine("m", "asleep", "waking", attack)
    machine.go("asleep", to="waking", when=always)
    machine.go("waking", to=attack, when=always)
    brain = machine.start(Orc())
    assert (brain.turn(allow), brain.ctx.log) == ("hit", ["free"])
    assert (brain.turn(allow), brain.ctx.log) == ("hit", ["free"] * 3)


def test_a_refused_action_is_free_and_fails_its_step():
    tried = []

    def perform(brain, action):
        tried.append(action)
        return None if action == "sidestep" else Fail("blocked")

    no_door = act(lambda ctx: Fail("no door"), "open")
    brain = loop(fallback("chase", do("walk"), no_door, do("sidestep"))).start(Orc())
    assert turns(brain, 2, perform) == ["sidestep"] * 2
    assert tried == ["walk", "sidestep"] * 2


def test_a_refused_state_fails_and_a_rule_leads_on_in_the_same_turn():
    machine = StateMachine("m", acting("walk"), acting("dig"))
    machine.go("walk", to="dig", when=failed)
    assert machine.start(Orc()).turn(lambda b, a: Fail() if a == "walk" else None) == "dig"


def test_an_act_ends_in_the_turn_in_which_it_is_performed():
    brain = step(do("hit"), do=lambda ctx: ctx.log.append("done")).start(Orc())
    brain.turn(allow)
    assert brain.ctx.log == ["done"] and brain.outcome == Succeed()


@pytest.mark.parametrize("cause", ["rule", "event", "own action"])
def test_a_stun_of_three_is_three_turns_however_it_began(cause):
    machine = StateMachine("m", acting("hit"), "stunned")
    machine.go("hit", to="stunned", on="zap")
    machine.go("hit", to="stunned", when=hurt, do=lambda ctx: setattr(ctx, "hurt", False))
    machine.go("stunned", to="hit", when=after(3))
    brain = machine.start(Orc())
    brain.turn((lambda b, a: b.send("zap") or None) if cause == "own action" else allow)
    brain.ctx.hurt = cause == "rule"
    if cause == "event":
        brain.send("zap")
    assert turns(brain, 4) == [None, None, None, "hit"]


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        (loop(sequence("s", do("a"), wait(3))), "a...a...a"),
        (loop(sequence("s", wait(2), do("a"))), "..a..a..a"),
        (loop(sequence("s", wait(1.5), wait(0), wait(0.5), do("a"))), "...a...a."),
        (loop(choice("c", option(do("a"), 2, cooldown=3), do("b"))), "abbbabbba"),
        (loop(sequence("s", step(acting("a"), seconds=2), do("b"))), "aabaabaab"),
        (loop(fallback("f", step(loop(do("a")), timeout=3), do("b"))), "aaabaaaba"),
        (sequence("s", repeat(do("a"), 3), do("b")), "aaab....."),
        (loop(sequence("s", wait(until=held_for(always, 2)), do("a"))), "..a..a..a"),
    ],
)
def test_timers_count_whole_turns(task, expected):
    assert "".join(each or "." for each in turns(task.start(Orc()), 9)) == expected


def test_a_choice_scores_again_at_its_beat_and_only_once_in_a_turn():
    def score(ctx):
        ctx.log.append(ctx.me.time)
        return 2 if ctx.hurt else 0.5

    brain = choice("c", option(acting("flee"), score), acting("hit"), every=2).start(Orc())
    brain.turn(allow)
    brain.ctx.hurt = True
    assert turns(brain, 3) == ["hit", "flee", "flee"] and brain.ctx.log == [0, 2]
    assert turns(choice("c", acting("a"), every=0).start(Orc()), 2) == ["a", "a"]


def test_a_round_that_took_no_time_passes_the_turn():
    brain = loop(call(lambda ctx: ctx.log.append(ctx.me.time))).start(Orc())
    assert turns(brain, 3) == [None] * 3 and brain.ctx.log == [0, 1, 2]
    refused = loop(do("walk")).start(Orc())
    assert turns(refused, 2, lambda b, a: Fail()) == [None, None]
    assert refused.turn(allow) == "walk"


def test_each_rule_fires_once_and_each_state_gives_one_command():
    machine = StateMachine("m", "a", "b")
    machine.go("a", to="b", when=always, do=lambda ctx: ctx.log.append("ab"))
    machine.go("b", to="a", when=always, do=lambda ctx: ctx.log.append("ba"))
    brain = machine.start(Orc())
    assert brain.turn(allow) is None and brain.ctx.log == ["ab", "ba"]

    def says(name, command):
        return state(name, update=lambda ctx, dt: ctx.log.append(name) or command)

    brain = StateMachine("m", says("a", Go("b")), says("b", Push("c")), says("c", Pop())).start(
        Orc()
    )
    assert brain.turn(allow) is None and brain.ctx.log == ["a", "b", "c"]


@pytest.mark.parametrize("odds", [chance(0.25), chance(0.25, per=1)])
def test_a_chance_has_one_try_in_a_turn_however_many_free_steps_run(odds):
    busy = loop(sequence("busy", *[check(always)] * 6, do("work")))
    machine = StateMachine("m", busy, acting("yawn"))
    machine.go(busy, to="yawn", when=odds)
    yawns = sum(machine.start(Orc(), seed=n).turn(allow) == "yawn" for n in range(400))
    assert 70 < yawns < 130


def test_a_global_state_updates_once_and_before_the_rules_below_it():
    def sense(ctx, dt):
        ctx.log.append(dt)
        ctx.hurt = True

    machine = StateMachine("m", "a", "b", acting("flee"), global_state=state("g", update=sense))
    machine.go("a", to="b", when=hurt)
    machine.go("b", to="flee", when=always)
    brain = machine.start(Orc())
    assert brain.turn(allow) == "flee" and brain.ctx.log == [1]


def test_a_requirement_pushes_its_way_and_the_goal_goes_on_in_the_same_turn():
    machine = StateMachine("m", acting("hit"), acting("arm"))
    machine.require("hit", armed, via="arm")
    brain = machine.start(Orc())
    assert turns(brain, 2, lambda b, a: setattr(b.ctx, "armed", True)) == ["arm", "hit"]


def test_a_goal_that_is_stalled_passes_and_its_timer_stands_still():
    goal, none = step(acting("hit"), seconds=2), Tokens(0)
    machine = StateMachine("m", goal, "arm")
    machine.require(goal, armed, via="arm")
    machine.limit("arm", lambda ctx: none)
    brain = machine.start(Orc())
    assert turns(brain, 3) == [None] * 3
    brain.ctx.armed = True
    assert turns(brain, 3) == ["hit", "hit", None]


def test_a_suspended_timer_does_not_count_the_turns_of_the_state_above_it():
    rest = sequence("rest", wait(3), acting("rise"))
    machine = StateMachine("m", rest, "stunned")
    machine.push(ANY, to="stunned", on="zap")
    machine.pop("stunned", when=after(2))
    brain = machine.start(Orc())
    brain.turn(allow)
    brain.send("zap")
    assert turns(brain, 5) == [None] * 4 + ["rise"]


def test_a_plan_acts_once_in_each_turn_and_a_free_action_that_changes_nothing_cannot_hang():
    def perform(brain, action):
        brain.ctx.armed = True
        brain.ctx.wood += action == "chop"

    fetch = action(do("fetch"), when=~armed, sets={armed: True})
    chop = action(do("chop"), when=armed, sets={wood: wood + 1})
    brain = plan("wood", wood >= 2, fetch, chop).start(Orc())
    assert turns(brain, 4, perform) == ["fetch", "chop", "chop", None]
    assert brain.outcome == Succeed()
    wish = action(call(lambda ctx: ctx.log.append("wish")), sets={armed: True})
    brain = plan("arm", armed, wish).start(Orc())
    assert turns(brain, 2) == [None, None] and brain.ctx.log == ["wish", "wish"]


def test_a_claim_passes_from_one_brain_to_the_next():
    beds, nap = Pool(["bed"]), step(acting("nap"), seconds=2)
    machine = loop(fallback("f", sequence("s", nap, wait(1)), do("pace")))
    machine.claim("nap", lambda ctx: beds)
    pair = [machine.start(Orc(), name=name) for name in "ab"]
    assert [[each.turn(allow) for each in pair] for _ in range(2)] == [
        ["nap", "pace"],
        ["nap", "nap"],
    ]


@pytest.mark.parametrize("is_new_round", [True, False])
@pytest.mark.parametrize("obstacle", ["guard", "token"])
def test_a_step_is_refused_by_how_things_stand_in_its_own_turn(obstacle, is_new_round):
    tokens = Tokens(0)
    fight = fallback("fight", step(do("hit"), fail_if=~armed), do("walk"))
    machine = loop(fight) if is_new_round else sequence("s", do("walk"), fight)
    if obstacle == "token":
        machine.limit("hit", lambda ctx: tokens)
    brain = machine.start(Orc(armed=obstacle == "token"))
    assert brain.turn(allow) == "walk"
    brain.ctx.armed, tokens.capacity = True, 1
    assert brain.turn(allow) == "hit"


def test_a_guarded_step_that_may_be_entered_hears_events_between_turns():
    listen = wait(on="noise", fail_if=hurt)
    brain = sequence("s", do("hide"), listen, do("pounce")).start(Orc())
    brain.turn(allow)
    assert brain.send("noise") and brain.turn(allow) == "pounce"


def test_a_stop_from_perform_waits_until_the_turn_is_over():
    brain = step(do("explode"), do=lambda ctx: ctx.log.append("boom")).start(Orc())
    assert brain.turn(lambda b, a: b.stop() or None) == "explode"
    assert brain.ctx.log == ["boom"] and not brain.running and brain.turn(allow) is None


def test_an_exception_in_perform_costs_the_turn_and_leaves_the_step():
    brain = sequence("s", do("a"), do("b")).start(Orc())
    with pytest.raises(ZeroDivisionError) as caught:
        brain.turn(lambda b, a: 1 / 0)
    assert "state 's/a', performing 'a'" in caught.value.__notes__[0]
    assert brain.time == 1 and turns(brain, 2) == ["a", "b"]


class Talk(Script):
    async def run(self, ctx):
        await wait(1)


@pytest.mark.parametrize("member", [Parallel("both", "x", "y"), race("r", wait(1), "x"), Talk])
def test_a_machine_that_does_two_things_at_once_cannot_take_turns(member):
    brain = StateMachine("m", "idle", member).start(Orc())
    with pytest.raises(DefinitionError, match="cannot take turns"):
        brain.turn(allow)
    assert brain.time == 0


def test_mistakes_are_named():
    with pytest.raises(DefinitionError, match=r"Call brain\.turn"):
        StateMachine("m", acting("a")).start(None).tick(1)
    with pytest.raises(UsageError, match=r"Call brain\.turn"):
        do("a").start(None).tick(1)
    with pytest.raises(WrongTypeError, match="Return the action, or Fail"):
        act(lambda ctx: None).start(None).turn(allow)
    with pytest.raises(WrongTypeError, match=r"To refuse, return Fail\(\)"):
        do("a").start(None).turn(lambda b, a: Fail)
    with pytest.raises(UsageError, match="inside one of its own hooks"):
        do("a").start(None).turn(lambda b, a: b.turn(allow))
    with pytest.raises(DefinitionError, match="global state's update is free"):
        StateMachine("m", "a", global_state=acting("g")).start(None).turn(allow)


class Blocked(Fail):
    pass


class Swing(Act):
    pass


def test_a_games_own_subclasses_of_fail_and_act_count_as_those():
    refused = fallback("f", do("walk"), do("dig")).start(Orc())
    assert refused.turn(lambda b, a: Blocked() if a == "walk" else None) == "dig"
    for first in (act(lambda ctx: Blocked()), check(lambda ctx: Blocked())):
        assert fallback("f", first, do("dig")).start(Orc()).turn(allow) == "dig"
    for swing in (state("s", update=lambda ctx, dt: Swing("hit")), act(lambda ctx: Swing("hit"))):
        assert StateMachine("m", swing).start(Orc()).turn(allow) == "hit"
