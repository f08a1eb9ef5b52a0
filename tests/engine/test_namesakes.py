"""Steps of one name, across an edit and in a variant."""

from functools import partial

import pytest
from attrs import define
from hypothesis import given
from hypothesis import strategies as st

from aikit import State, StateMachine, World, is_in, succeeded
from aikit.saves import SaveError, restore, revive
from aikit.tasks import call, choice, loop, option, sequence, step, wait
from tests.files.editing import ROADS, Edited
from tests.saves.support import saved
from tests.tasks.support import Stage, begun, say


def errand(text):
    """A sequence with a wait for each number, and a step that stays for each word."""
    return sequence("s", *(wait(int(e)) if e.isdigit() else step(e) for e in text.split()))


def moved(old, place, new, **options):
    """Where a save that was made in the step at `place` leads, as a place in `new`."""
    before, after = errand(old), errand(new)
    data = saved(begun(before)[0])
    data["brain"]["states"][1]["path"] = before.paths[place]
    data["brain"].pop("tasks", None)
    return after.paths.index(revive(after, Stage(), data, **options).active[0])


@pytest.mark.parametrize(
    ("old", "new", "places"),
    [
        ("1 2", "5 1 2", [1, 2]),
        ("1 2", "1 5 2", [0, 2]),
        ("1", "5 1", [1]),
        ("1 2 3", "2 3", [None, 0, 1]),
        ("1 2 3", "aim 2 3", [None, 1, 2]),
        ("1 2", "2 1", [1, 0]),
        ("1 pay 2", "2 pay 1", [2, 1, 0]),
        ("1 2", "7 8", [0, 1]),
        ("1 2", "2 2", [0, 1]),
        ("1 2", "1 1", [0, 1]),
        ("1 pay 2", "2 pay 3", [0, 1, 2]),
        ("2 pay 3", "1 pay 2", [0, 1, 2]),
        ("1 pay 9", "5 1 pay 8", [1, 2, 3]),
        ("1 pay 1", "pay 1", [None, 0, 1]),
        ("pay 1", "1 pay 1", [1, 2]),
        ("1 pay", "pay 2", [1, 0]),
    ],
)
def test_steps_are_matched_by_their_arguments_and_then_by_order(old, new, places):
    for place, expected in enumerate(places):
        if expected is None:
            with pytest.raises(SaveError, match=r"state 'wait' no longer exists\. Map it"):
                moved(old, place, new)
        else:
            assert moved(old, place, new) == expected


@given(st.permutations("1234567"), st.integers(1, 7), st.permutations("1234567"), st.data())
def test_a_step_that_is_unchanged_is_found_wherever_it_has_gone(old, count, new, data):
    place = data.draw(st.integers(0, count - 1))
    dropped = data.draw(st.sets(st.sampled_from(new))) - {old[place]}
    new = [each for each in new if each not in dropped]
    assert new[moved(" ".join(old[:count]), place, " ".join(new))] == old[place]


def test_what_the_game_has_renamed_overrules_the_matching():
    assert moved("1 2", 0, "5 2", renamed={"wait": "wait 2", "wait 2": None}) == 1
    assert moved("1 2 3", 0, "2 3", renamed={"wait": "wait"}) == 0


def test_steps_are_matched_inside_a_task_that_was_renamed():
    brain, _ = begun(StateMachine("m", sequence("old", wait(1), wait(2))))
    brain.tick(1.5)
    new = StateMachine("m", sequence("new", wait(9), wait(1), wait(2)))
    assert revive(new, Stage(), saved(brain), renamed={"old": "new"}).active == ("new/wait 3",)


@define
class Walk(State):
    to: list


class Dig(State):
    def __init__(self, depth):
        self.depth = depth


def has(name, ctx):
    return name in ctx.flags


def having(name):
    return lambda ctx: has(name, ctx)


@pytest.mark.parametrize(
    "pair",
    [
        lambda: (Walk([1]), Walk([2])),
        lambda: (Dig(1), Dig(2)),
        lambda: (wait(on="a"), wait(on="b")),
        lambda: (wait(until=lambda ctx: ctx.flags), wait(until=lambda ctx: ctx.times)),
        lambda: (wait(until=lambda ctx: ctx.x > 1), wait(until=lambda ctx: ctx.x > 2)),
        lambda: (wait(until=lambda ctx: ctx.x > 1), wait(until=lambda ctx: ctx.x < 1)),
        lambda: (wait(until=partial(has, "a")), wait(until=partial(has, "b"))),
        lambda: [wait(until=lambda ctx, name=name: has(name, ctx)) for name in "ab"],
        lambda: (wait(until=having("a")), wait(until=having("b"))),
        lambda: (sequence("leg", wait(1)), sequence("leg", wait(2))),
        lambda: (wait(1), loop(wait(1))),
    ],
)
def test_any_difference_in_arguments_tells_namesakes_apart(pair):
    data = saved(begun(sequence("s", pair()[1]))[0])
    (path,) = revive(sequence("s", *pair()), Stage(), data).active
    assert path.split("/")[0].endswith(" 2")


def test_what_a_function_has_captured_of_the_game_does_not_alter_a_save():
    def played(ticks):
        log = []
        brain, _ = begun(sequence("s", wait(9), call(lambda ctx: log.append(1))))
        log += [0] * ticks
        return saved(brain)

    assert played(0) == played(3)


def test_a_world_lists_the_steps_of_a_machine_once():
    world, machine = World(), errand("1 2")
    for name in "abc":
        world.spawn(name, machine if name < "c" else errand("1 2"), None)
    assert len(saved(world)["steps"]) == 1


@pytest.mark.parametrize("damage", [{"steps": []}, {"steps": [[["wait"]]]}])
def test_a_damaged_list_of_steps_is_refused(damage):
    brain, _ = begun(errand("1 2"))
    with pytest.raises(SaveError, match="steps is damaged"):
        restore(brain, saved(brain) | damage)


@pytest.mark.parametrize("road", ROADS)
def test_a_shifted_step_keeps_its_timer_its_rounds_and_its_item(tmp_path, road):
    text = """
    states = ["day"]
    rules = [{claim = "day/%s", pool = "beds"}]
    tasks.day = "sequence(%s wait(1), repeat(wait(between(2, 2)), 3), 'home')"
    """
    file = Edited(tmp_path, text % ("wait 2", ""))
    other, ctx = begun(file.machine)
    other.tick(1)
    brain, _ = begun(file.machine, beds=ctx.beds)
    brain.tick(4)
    other.stop()
    brain = file.carry(brain, text % ("wait 3", "wait(7),"), road)
    assert (brain.active, brain.ctx.me.claimed(brain.ctx.beds)) == (("day/wait 3",), "barn")
    brain.tick(2.5)
    assert brain.state == "wait"
    brain.tick(0.5)
    assert (brain.state, brain.ctx.beds.free) == ("home", 2)


@pytest.mark.parametrize("road", ROADS)
def test_a_shifted_step_keeps_the_event_that_was_kept_for_it(tmp_path, road):
    text = """
    states = ["day", "stunned"]
    empty = ["stunned"]
    tasks.day = "sequence(%s wait(on=bell), 'home')"
    """
    file = Edited(tmp_path, text % "", "bell")
    brain, _ = begun(file.machine)
    brain.push("stunned")
    brain.send("bell")
    brain = file.carry(brain, text % "wait(3),", road)
    assert brain.pop() and brain.state == "home"


def test_a_reload_that_removes_the_running_step_does_not_slide_into_its_namesake(tmp_path):
    text = """states = ["day"]\ntasks.day = "sequence(wait(1), %s wait(3))" """
    file = Edited(tmp_path, text % "wait(2),")
    brain, _ = begun(file.machine)
    brain.tick(2)
    assert file.write(text % "")
    brain.tick(0.5)
    assert brain.active == ("day/wait",)


def test_a_shifted_option_keeps_its_cooldown():
    def day(*first):
        rest = option(wait(1, do=lambda ctx: ctx.log.append("rested")), 5, cooldown=50)
        return loop(choice("day", *first, rest, option(step("idle", seconds=1), 1)))

    brain, _ = begun(day())
    brain.tick(1.5)
    brain = revive(day(option(wait(9), 3)), Stage(), saved(brain))
    brain.tick(5)
    assert (brain.active, brain.ctx.log) == (("wait",), [])


# Variants


def grunt():
    combo = sequence("combo", wait(1), wait(2), wait(3, fail_if=is_in("wait 2")), say("end"))
    machine = StateMachine("grunt", combo, "fled", "won")
    machine.go("wait 2", to="fled", on="scare")
    machine.go(combo, to="won", when=succeeded)
    machine.go(combo, to="fled", on="poke", when=is_in("combo/wait 2"))
    machine.claim("wait 2", lambda ctx: ctx.beds)
    return machine


def boss():
    return grunt().variant("boss", replace={"wait": step("aim", seconds=1)})


@pytest.mark.parametrize(
    "make",
    [
        boss,
        lambda: boss().variant("king"),
        lambda: boss().variant("king", replace={"aim": wait(1)}),
        lambda: StateMachine("host", boss()).variant("king", replace={"aim": wait(1)}),
    ],
)
@pytest.mark.parametrize("event", ["scare", "poke"])
def test_a_variant_keeps_inherited_rules_conditions_and_claims_on_their_steps(make, event):
    for time, is_second in [(0.5, False), (1.5, True), (3.5, False)]:
        brain, ctx = begun(make())
        brain.tick(time)
        assert (ctx.beds.free == 1, brain.send(event)) == (is_second, is_second)
    brain.tick(3)
    brain.tick(0)
    assert brain.state == "won"


def test_in_a_variants_own_source_a_number_counts_its_own_steps():
    machine = boss()
    machine.go("wait", to="won", on="first")
    machine.go("wait 2", to="won", on="second")
    for time, event in [(1.5, "first"), (3.5, "second")]:
        brain, _ = begun(machine.variant("king", replace={"aim": wait(1)}))
        brain.tick(time)
        assert brain.send(event)
