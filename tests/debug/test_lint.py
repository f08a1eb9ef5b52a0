import math
import random
from enum import Enum
from functools import wraps

import numpy as np
import pytest
from attrs import define
from hypothesis import given
from hypothesis import strategies as st

from aikit import (
    ANY,
    Condition,
    DefinitionError,
    Go,
    Parallel,
    Pop,
    Push,
    State,
    StateMachine,
    Tokens,
    after,
    all_of,
    between,
    chance,
    condition,
    done,
    history,
    latch,
    named,
    never,
    state,
    value,
)
from aikit.conditions.thresholds import Reasoner
from aikit.debug.linting.findings import lint
from aikit.testing import Coverage, conditions, contexts
from examples import boss, bot, colony, entities, guard, lumberjack, sentry, squad


@define
class Agent:
    hp: int = 0
    distance: float = 0
    armed: bool = False


hp, distance = value(Agent, "hp"), value(Agent, "distance")
armed = condition(lambda ctx: ctx.armed)


def found(machine, kind, **options):
    return [f.place.removeprefix("m/") for f in lint(machine, **options) if f.kind == kind]


@pytest.mark.parametrize(
    "machine",
    [
        *(guard.guard, guard.villager, guard.boss, sentry.with_functions, sentry.with_classes),
        *(squad.guard, boss.boss, boss.hero, boss.imp, colony.villager, colony.wolves),
        *(entities.unit, lumberjack.lumberjack, bot.build(settle=True), bot.build(settle=False)),
    ],
    ids=repr,
)
def test_the_examples_are_clean(machine):
    assert lint(machine) == []


def test_findings_print_their_place_kind_and_fix_and_the_machine_stays_editable():
    m = StateMachine("m", "Chase", "Attack", "Stun", "Lost")
    m.go("Chase", to="Attack", when=distance < 5)
    m.go("Attack", to="Chase", when=distance > 3)
    m.push("Chase", to="Stun", when=distance < 1)
    assert [str(finding) for finding in lint(m)] == [
        "m/Lost: unreachable: no rule or command leads here from the start. "
        "Add a rule, or remove it.",
        "m/Stun: dead-end: no rule or command leads out of it. "
        "Add a rule, or list it in its machine's `final`.",
        "m/Stun: never-pops: `push Chase -> Stun when distance < 1` pushes it, and nothing pops "
        "it. Add a pop, or enter it with go.",
        "m/Chase: shadowed: `push Chase -> Stun when distance < 1` never fires: "
        "`go Chase -> Attack when distance < 5` always wins. "
        "Rank it higher, narrow the other rule, or remove it.",
        "m: overlap: `go Chase -> Attack when distance < 5` and `go Attack -> Chase when "
        "distance > 3` both hold while 3 < distance < 5, so the agent changes state on every "
        "tick. Leave a gap between the thresholds.",
    ]
    m.pop("Stun")


@pytest.mark.parametrize(
    ("machine", "entries"),
    [
        ("m", []),
        (StateMachine("m"), []),
        (StateMachine("m", "a"), ["b"]),
        (Parallel("m", "a"), "a"),
    ],
)
def test_bad_input_is_refused(machine, entries):
    with pytest.raises(DefinitionError):
        lint(machine, entries=entries)


def test_reach_follows_defaults_regions_and_history_and_names_only_the_outermost_island():
    inner = StateMachine("inner", "first", "second", "third")
    both = Parallel("both", StateMachine("left", "l1", "l2"), StateMachine("right", "r1", "r2"))
    m = StateMachine("m", "a", inner, both, StateMachine("island", "x", "y"))
    m.go("a", to=history(inner, default="second"), on="one")
    m.go("a", to="l2", on="two")
    m.go("x", to="third")
    assert found(m, "unreachable") == ["inner/first", "inner/third", "both/right/r2", "island"]
    assert found(m, "unreachable", entries=["x", inner, "r2"]) == ["island/y"]


def test_a_shallow_history_enters_a_member_by_default():
    m = StateMachine("m", "a", StateMachine("outer", "b", StateMachine("inner", "x", "y")))
    m.go("a", to="y", on="in")
    m.go("y", to="a", on="out")
    assert found(m, "unreachable") == ["outer/b", "outer/inner/x"]
    m.go("a", to=history("outer"), on="back")
    assert found(m, "unreachable") == []


class Mode(Enum):
    HIDE = 1


@define
class Search(State):
    spot: int = 0


BACK = Go("start")


def helper(ctx):
    return Push(Search(1)) if ctx.armed else None


def logged(function):
    @wraps(function)
    def wrapper(*arguments):
        return function(*arguments)

    return wrapper


class Start(State):
    @logged
    def update(self, ctx, dt):
        if ctx.hp:
            return Go(Mode.HIDE if ctx.armed else "named")
        return helper(ctx)

    def handle(self, ctx, event):
        return event == "ping" or self.decide()

    def decide(self):
        return Go(history("inner", deep=True))


def test_commands_are_followed_through_helpers_methods_decorators_and_constants():
    by_name = state("named", update=lambda ctx, dt: BACK)
    inner = StateMachine("inner", state("leaf", handle=lambda ctx, event: Pop()))
    m = StateMachine("m", named("start", Start), Mode.HIDE, by_name, Search, inner, "orphan")
    assert found(m, "unreachable") == ["orphan"]
    assert found(m, "dead-end") == ["HIDE", "Search"]
    assert found(m, "never-pops") == ["Search"]


@pytest.mark.parametrize(
    "update",
    [
        lambda ctx, dt: Go(ctx.next),
        lambda ctx, dt: ctx.planner.decide(),
        lambda ctx, dt: Go("a") if ctx.hp else ctx.orders[0],
        eval("lambda ctx, dt: None"),
    ],
)
def test_a_hook_that_cannot_be_followed_may_lead_anywhere(update):
    assert lint(StateMachine("m", state("a", update=update), "b", final=["b"])) == []


class Dusk(State):
    def update(self, ctx, dt):
        return Go("asleep")


def game(machine):
    brain = machine.start(None, at="spawning")
    brain.push("cutscene")
    brain.set_global(Dusk())


def test_calls_on_a_brain_beside_the_hooks_count():
    members = "idle", "spawning", "cutscene", "asleep"
    assert lint(StateMachine("m", *members, global_state=state("day", enter=game))) == []


def test_a_dead_end_has_no_way_out_at_any_level():
    inner = StateMachine("inner", "x", "y")
    inner.go("x", to="y")
    m = StateMachine("m", inner, "loop", "dead", "end", final=["end"])
    m.go(inner, to="loop", on="one")
    m.go(inner, to="end", on="two")
    m.go("loop", to="loop", on="again")
    assert found(m, "dead-end") == ["loop"]
    m.go(ANY, to="dead", on="hit")
    assert found(m, "dead-end") == ["dead"]


def test_a_region_that_rests_is_no_dead_end_if_another_leaves():
    left, right = StateMachine("left", "l1", "l2"), StateMachine("right", "r1", "r2")
    m = StateMachine("m", Parallel("both", "steady", left, right), "end", final=["end"])
    m.go("l1", to="l2")
    assert found(m, "dead-end") == ["both/left/l2", "both/right/r1"]
    m.go("l2", to="end")
    assert found(m, "dead-end") == []


def ending(name="slam"):
    slam = StateMachine(name, "windup", "end", final=["end"])
    slam.go("windup", to="end", when=after(0.6))
    slam.go(ANY, to="windup", on="feint")
    return slam


@pytest.mark.parametrize(
    ("mend", "dead_ends"),
    [
        (lambda m: None, ["slam"]),
        (lambda m: m.go("windup", to="choose", on="hit"), ["slam"]),
        (lambda m: m.go("slam", to="choose", when=done), []),
        (lambda m: m.go("slam", to="slam", when=done), []),
        (lambda m: m.go("end", to="choose"), []),
        (lambda m: m.go(ANY, to="choose", on="reset"), []),
    ],
)
def test_a_nested_machine_that_ends_must_be_left(mend, dead_ends):
    m = StateMachine("m", "choose", ending())
    m.go("choose", to="slam")
    mend(m)
    assert found(m, "dead-end") == dead_ends


def test_a_machine_may_end_for_good_as_the_root_a_region_or_a_final_member():
    last = StateMachine("m", "choose", ending(), final=["slam"])
    last.go("choose", to="slam")
    for m in (ending(), last, Parallel("m", ending(), "idle"), StateMachine("m", ending())):
        assert lint(m) == []


def test_regions_that_all_end_must_be_left():
    m = StateMachine("m", "choose", Parallel("both", ending("left"), ending("right")))
    m.go("choose", to="both")
    assert found(m, "dead-end") == ["both"]


def hunter():
    combat = StateMachine("combat", "chase", "attack")
    combat.go("chase", to="attack", on="near")
    combat.go("attack", to="chase", on="far")
    combat.limit("attack", lambda ctx: ctx.attackers)
    return StateMachine("m", combat, "flee")


@pytest.mark.parametrize(
    ("rules", "is_held"),
    [
        (lambda m: m.push("attack", to="flee", on="hit"), True),
        (lambda m: m.push("combat", to="flee", on="hit"), True),
        (lambda m: m.push(ANY, to="flee", when=hp < 5), True),
        (lambda m: (m.push(ANY, to="flee", on="hit"), m.pop("flee", when=after(1) & armed)), True),
        (lambda m: (m.push(ANY, to="flee", on="hit"), m.go("attack", to="flee", on="ow")), True),
        (
            lambda m: (m.push(ANY, to="flee", when=armed), m.go("attack", to="flee", when=armed)),
            True,
        ),
        (lambda m: m.push("chase", to="flee", on="hit"), False),
        (lambda m: m.push(ANY, to="combat", on="hit"), False),
        (lambda m: m.go("combat", to="flee", on="hit"), False),
        (lambda m: m.require("attack", armed, via="flee"), False),
        (lambda m: (m.push(ANY, to="flee", on="hit"), m.pop("flee", when=after(1) | armed)), False),
        (lambda m: (m.push(ANY, to="flee", on="hit"), m.go("attack", to="flee", on="hit")), False),
        (
            lambda m: (
                m.push(ANY, to="flee", when=hp < 5),
                m.go("combat", to="flee", when=hp < 9, priority=1),
            ),
            False,
        ),
    ],
)
def test_a_token_must_not_be_held_through_an_open_ended_suspension(rules, is_held):
    m = hunter()
    rules(m)
    assert found(m, "held-token") == ["combat/attack"] * is_held


def test_a_push_from_another_region_suspends_a_holder_too():
    m = StateMachine("m", Parallel("both", "aim", "walk"), "flee")
    m.limit("aim", lambda ctx: ctx.attackers)
    m.push("walk", to="flee", on="hit")
    assert found(m, "held-token") == ["both/aim"]


hurt = latch(on=hp < 20, off=hp > 50)


@pytest.mark.parametrize(
    ("rules", "stale"),
    [
        (lambda m: m.go("heal", to="fight", when=after(5)), ["heal"]),
        (lambda m: m.go("heal", to="fight", when=~hurt), []),
        (lambda m: m.go("heal", to="fight", when=hp > 60), []),
        (lambda m: m.go("heal", to="dead", when=after(5)), []),
        (lambda m: (m.go("heal", to="fight", on="x"), m.go(ANY, to="dead", when=hurt & armed)), []),
    ],
)
def test_a_latch_must_be_sampled_where_it_sends_the_agent(rules, stale):
    m = StateMachine("m", "fight", "heal", "dead", final=["dead"])
    m.go("fight", to="heal", when=hurt)
    rules(m)
    assert found(m, "stale-latch") == stale


@pytest.mark.parametrize(
    ("source", "back", "stale"),
    [
        ("heal", {"on": "wake"}, ["nap"]),
        (ANY, {"on": "wake"}, ["nap"]),
        ("fight", {"on": "wake"}, []),  # The latch is off, or the agent would have left.
        (ANY, {"when": after(1)}, []),
    ],
)
def test_a_latch_goes_stale_in_a_long_interruption_that_finds_it_on(source, back, stale):
    m = StateMachine("m", "fight", "heal", "nap")
    m.go("fight", to="heal", when=hurt)
    m.go("heal", to="fight", when=~hurt)
    m.push(source, to="nap", on="lullaby")
    m.pop("nap", **back)
    assert found(m, "stale-latch") == stale


def test_a_latch_that_never_goes_off_cannot_go_stale():
    m = StateMachine("m", "a", "b")
    m.go("a", to="b", when=latch(on=armed, off=never))
    m.go("b", to="a", on="back")
    assert lint(m) == []


@pytest.mark.parametrize(
    ("mend", "endless"),
    [
        (lambda m: m.go("b", to="c"), ["b"]),
        (lambda m: m.go(ANY, to="a", on="reset"), ["b"]),
        (lambda m: m.pop("b"), []),
        (lambda m: m.pop(ANY, on="back"), []),
        (lambda m: m.go("b", to="a"), []),
        (lambda m: (m.go("b", to="c"), m.pop("c")), []),
        (lambda m: (m.go(ANY, to="c", on="x", clear=False), m.pop("c")), []),
    ],
)
def test_a_push_must_lead_back(mend, endless):
    m = StateMachine("m", "a", "b", "c")
    m.push("a", to="b", on="noise")
    mend(m)
    assert found(m, "never-pops") == endless


class Noise:
    pass


class Shot(Noise):
    pass


coin = condition(lambda ctx: random.random() < 0.5)


@pytest.mark.parametrize(
    ("first", "second", "shadowed"),
    [
        ({}, {"when": armed}, True),
        ({"when": armed}, {"when": armed & (hp > 3)}, True),
        ({"when": armed | (hp < 20)}, {"when": ~(hp >= 10)}, True),
        ({"when": hp < 20}, {"when": hp <= 19.5}, True),
        ({"when": after(1)}, {"when": after(2)}, True),
        ({"on": Noise}, {"on": Shot}, True),
        ({"on": ["x", "y"]}, {"on": "y", "when": armed}, True),
        ({"when": distance < 20}, {"when": distance <= 20}, False),
        ({"when": hp < 20}, {"when": distance < 10}, False),
        ({"when": hp < 20}, {"when": hp < 10, "priority": 1}, False),
        ({"when": hp.eq(np.zeros(2))}, {"when": hp.eq(np.ones(2))}, False),
        ({"when": coin}, {"when": coin}, False),
        ({"cooldown": 1}, {}, False),
        ({}, {"on": "x"}, False),
        ({"on": Shot}, {"on": Noise}, False),
        ({"on": "x"}, {"on": ["x", "y"]}, False),
        ({"on": "x", "where": lambda ctx, event: False}, {"on": "x"}, False),
    ],
)
def test_a_rule_is_shadowed_only_if_an_earlier_one_is_sure_to_fire(first, second, shadowed):
    m = StateMachine("m", "a", "b", "c")
    m.go("a", to="b", **first)
    m.go("a", to="c", **second)
    assert found(m, "shadowed") == ["a"] * shadowed


def toss():
    return random.random() < 0.5


def gap(ctx):
    return math.hypot(ctx.hp, abs(ctx.distance))


@define
class Gambler:
    hp: int

    @property
    def luck(self) -> float:
        return random.random()

    @property
    def share(self) -> float:
        return self.hp / 100


@define
class Near(Condition):
    limit: float

    def evaluate(self, ctx):
        return self.measure(ctx) < self.limit and armed(ctx)

    def measure(self, ctx):
        return gap(ctx)


def counts(ctx):
    ctx.hp += 1
    return ctx.hp % 2


@pytest.mark.parametrize(
    ("when", "is_steady"),
    [
        (lambda ctx: gap(ctx) < 5, True),
        (value(gap) * 2 < 5, True),
        (Near(3), True),
        (value(Gambler, "share") < 0.5, True),
        (latch(on=armed, off=hp > 3), True),
        (lambda ctx: toss(), False),
        (lambda ctx: ctx.dice.throw(), False),
        (eval("lambda ctx: True"), False),
        (counts, False),
        (value(lambda ctx: random.random()) + hp < 0.5, False),
        (value(Gambler, "luck") < 0.5, False),
        (chance(0.5), False),
        (~chance(0.5) & armed, False),
        (latch(on=chance(0.5), off=armed) & chance(0.5), False),
    ],
)
def test_only_a_condition_that_is_read_and_steady_shadows_itself(when, is_steady):
    m = StateMachine("m", "a", "b", "c")
    m.go("a", to="b", when=when)
    m.go("a", to="c", when=when)
    assert found(m, "shadowed") == ["a"] * is_steady


def test_a_readable_term_shadows_though_another_beside_it_is_random():
    m = StateMachine("m", "a", "b", "c")
    m.go("a", to="b", when=coin | (hp < 5))
    m.go("a", to="c", when=hp < 3)
    assert found(m, "shadowed") == ["a"]


def test_latches_that_look_alike_have_a_memory_each():
    m = StateMachine("m", "a", "b", "c")
    m.go("a", to="b", when=latch(on=hp < 5, off=hp > 9))
    m.go("a", to="c", when=latch(on=hp < 5, off=hp > 9))
    assert found(m, "shadowed") == []


@pytest.mark.parametrize(
    ("when", "shadowed"), [(after(1), True), (~after(1), False), (after(between(1, 3)), False)]
)
def test_an_outer_timer_shadows_an_inner_one_only_if_it_is_sure_to_be_ahead(when, shadowed):
    m = StateMachine("m", StateMachine("inner", "x", "y"), "b")
    m.go("inner", to="b", when=when)
    m.go("x", to="y", when=when)
    assert found(m, "shadowed") == ["inner/x"] * shadowed


def test_an_earlier_region_can_change_what_a_later_one_sees():
    def arm(ctx, dt):
        ctx.armed = True

    both = Parallel("both", state("left", update=arm), StateMachine("right", "x", "y"))
    m = StateMachine("m", both, "b")
    m.go(both, to="b", when=armed)
    m.go("x", to="y", when=armed)
    assert found(m, "shadowed") == []
    brain = m.start(Agent())
    brain.tick(1)
    assert brain.is_in("y")


@pytest.mark.parametrize("comes_back", [False, True])
def test_a_rule_that_has_fired_while_settling_gives_way(comes_back):
    m = StateMachine("m", "a", "b", "c", settle=True)
    m.go("a", to="b")
    m.go("a", to="c")
    m.go("b", to="a", on=None if comes_back else "back")
    assert found(m, "shadowed") == ["a"] * (not comes_back)
    brain = m.start(None)
    brain.tick(1)
    assert brain.is_in("c") == comes_back


def test_a_rule_that_tokens_or_a_veto_may_refuse_shadows_nothing():
    limited = StateMachine("m", "a", "b", "c")
    limited.limit("b", lambda ctx: Tokens(1))
    stubborn = StateMachine("m", state("a", can_exit=lambda ctx: False), "b", "c")
    for m in (limited, stubborn):
        m.go("a", to="b")
        m.go("a", to="c", force=True)
        assert found(m, "shadowed") == []


def test_any_rules_and_outer_rules_shadow_unless_their_target_is_there():
    inner = StateMachine("inner", "x", "y")
    inner.go("x", to="y", when=distance < 1)
    inner.go("y", to="x", when=done)
    m = StateMachine("m", "a", "flee", inner, "dead", final=["dead"])
    m.go(ANY, to="flee", when=hp < 20)
    m.go(ANY, to="dead", when=hp <= 0)  # fires from flee
    m.go("flee", to="a", when=hp < 10)  # so does this
    m.go("a", to=inner, when=hp < 10)
    m.go(inner, to="a", when=distance < 2)
    m.go(inner, to="flee", when=done)  # of another source than the inner rule's
    assert found(m, "shadowed") == ["a", "inner/x"]


@pytest.mark.parametrize(("source", "inner_source"), [(ANY, "inner"), (ANY, "x"), ("inner", "x")])
def test_a_rule_that_an_any_rule_may_block_shadows_nothing_that_escapes_it(source, inner_source):
    m = StateMachine("m", StateMachine("inner", "x", "y"), "b")
    m.go(ANY, to="inner", when=armed, priority=int(source is not ANY))
    m.go(source, to="b")
    m.go(inner_source, to="y")
    assert found(m, "shadowed") == []
    brain = m.start(Agent(armed=True))
    brain.tick(1)
    assert brain.state == "y"


LEAVES = hp < 5, hp <= 4, hp > 2.5, hp.eq(3), hp.ne(3), distance < 5, distance >= 3, armed


@given(conditions(*LEAVES), conditions(*LEAVES), st.lists(contexts(Agent, *LEAVES), min_size=8))
def test_what_is_proved_is_true(a, b, agents):
    assert Reasoner().implies(a & b, a | b)
    if Reasoner().implies(a, b):
        assert all(b.evaluate(ctx) for ctx in agents if a.evaluate(ctx))


@pytest.mark.parametrize(
    ("there", "back", "options", "overlap"),
    [
        (distance < 5, distance > 3, {}, "3 < distance < 5"),
        (distance <= 5, distance >= 5, {}, "distance is 5"),
        (hp < 5, ~(hp < 3), {}, "3 <= hp <= 4"),
        (armed & (distance < 5), ~armed | (distance > 3), {}, "3 < distance < 5"),
        (distance < 5, distance >= 5, {}, None),
        (hp < 5, hp > 4, {}, None),
        (distance < 5, hp > 3, {}, None),
        (armed & (distance < 5), ~armed & (distance > 3), {}, None),
        ((hp < 1) & (distance < 5), (hp > 1) & (distance > 3), {}, None),
        (distance < 5, (distance > 3) & after(1), {}, None),
        (distance < 5, distance > 3, {"cooldown": 1}, None),
        (distance < 5, distance > 3, {"on": "x"}, None),
    ],
)
@pytest.mark.parametrize("source", ["a", ANY])
@pytest.mark.parametrize("stacked", [False, True])
def test_opposing_thresholds_must_not_overlap(there, back, options, overlap, source, stacked):
    m = StateMachine("m", "a", "b")
    if stacked:
        m.push(source, to="b", when=there)
        m.pop("b", when=back, **options)
    else:
        m.go(source, to="b", when=there)
        m.go("b", to="a", when=back, **options)
    problems = [finding.problem for finding in lint(m) if finding.kind == "overlap"]
    assert [f"while {overlap}," in problem for problem in problems] == [True] * bool(overlap)


def test_an_any_rule_of_higher_priority_holds_the_agent_so_nothing_overlaps():
    m = StateMachine("m", "a", "b")
    m.go(ANY, to="b", when=hp < 30, priority=1)
    m.go("b", to="a", when=hp > 20)
    assert lint(m) == []


def test_long_chains_deep_nesting_and_wide_conditions_are_within_reach():
    names = [f"s{i}" for i in range(10_000)]
    deep = "leaf"
    for level in range(98):
        deep = StateMachine(f"level{level}", deep)
    m = StateMachine("m", *names, deep)
    for here, there in zip(names, [*names[1:], "leaf"], strict=True):
        m.go(here, to=there, on="next")
    for _ in range(2):
        m.go("s0", to="s1", when=all_of(*(hp > i for i in range(1000))))
    assert [finding.kind for finding in lint(m)] == ["dead-end", "shadowed"]


def random_machine(rng):
    names = "a", "b", "c", "inner", "x", "y", "end"
    picky = state("c", can_exit=lambda ctx: ctx.armed)
    inner = StateMachine("inner", "x", "y")
    m = StateMachine("m", "a", "b", picky, inner, "end", final=["end"])
    for number in range(rng.randint(4, 14)):
        owner, below = (inner, names[4:6]) if rng.random() < 0.2 else (m, names)
        source, to = rng.choice([*below, ANY, ANY]), rng.choice(below)
        add = rng.choice([owner.go, owner.go, owner.go if to == "end" else owner.push, owner.pop])
        add(
            source,
            **({} if add == owner.pop else {"to": to}),
            when=rng.choice([None, hp < 2, hp < 4, hp > 2, armed]),
            on=rng.choice([None, None, "ping"]),
            priority=rng.randint(0, 1),
            force=rng.random() < 0.3,
            name=f"r{number}",
        )
    return m


def check_against_runs(seed):
    """Return the kinds of finding that were put to the test."""
    rng = random.Random(seed)
    m = random_machine(rng)
    with Coverage(m) as coverage:
        for _ in range(5):
            brain = m.start(ctx := Agent())
            for _ in range(20):
                ctx.hp, ctx.armed = rng.randint(0, 5), rng.random() < 0.5
                brain.send("ping") if rng.random() < 0.4 else brain.tick(1)
    missed_rules = {key.removeprefix("inner: ") for key in coverage.missed_rules}
    findings = lint(m)
    for finding in findings:
        if finding.kind == "unreachable":
            assert finding.place.removeprefix("m/") in coverage.missed_states, (seed, finding)
        elif finding.kind == "shadowed":
            assert finding.problem.split("'")[1] in missed_rules, (seed, finding)
    return {finding.kind for finding in findings}


def test_no_run_enters_what_is_unreachable_or_fires_what_is_shadowed():
    assert {"unreachable", "shadowed"} <= set().union(*map(check_against_runs, range(200)))
