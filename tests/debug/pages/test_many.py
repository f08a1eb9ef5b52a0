"""Finding an agent among many, and a failure among its steps."""

from concurrent.futures import Future
from functools import cache, partial

import pytest

from aikit import Fail, StateMachine, World, state, value
from aikit.blackboard import Facts
from aikit.debug import Recorder, Recording
from aikit.tasks import action, choice, fallback, option, plan, step
from tests.debug.pages.browsing import SAMPLES
from tests.debug.scenario import corridor, raid
from tests.support import Probe

pytestmark = pytest.mark.slow


@cache
def village():
    """Of 500, every fifth is a miner. After tick 2, each hundredth sleeps, and 1 to 9 leave."""
    world, m = World(), StateMachine("m", "Work", "Sleep")
    for number in range(500):
        world.spawn(f"villager-{number}", m, None, group="farmers" if number % 5 else "miners")
    recorder = Recorder(world)
    world.tick(1), world.tick(1)
    for number in range(0, 500, 100):
        world[f"villager-{number}"].go("Sleep")
    for number in range(1, 10):
        world.despawn(f"villager-{number}")
    world.tick(1), world.tick(1)
    return recorder


def test_the_filter_goes_by_name_state_and_group_and_hides_the_despawned(show):
    replay = show(village()).at(0, 1)
    assert replay.texts("#filter-count") == ["500 of 500"]
    replay.press("End").wait_for_text("#filter-count", "491 of 500")
    replay.page.uncheck("#filter-gone")
    replay.page.select_option("#filter-group", "miners")
    replay.wait_for_text("#filter-count", "100 of 500")
    replay.page.select_option("#filter-state", "Sleep")
    assert replay.texts("#names button") == [f"villager-{n}" for n in range(0, 500, 100)]
    replay.press("ArrowDown").at(100, 4)
    replay.page.mouse.click(*replay.lane_point(3, 0.9))
    replay.at(300, 4)
    for each in ("#filter-state", "#filter-group"):
        replay.page.select_option(each, "")
    replay.press("/", *"r-377", "Enter").at(377, 4)
    assert replay.texts("#names button") == ["villager-377"]


def test_the_browser_s_own_find_gets_a_whole_name(show):
    replay = show(village()).at(0, 1)
    find = "name => window.find(name, false, false, true)"
    assert [replay.page.evaluate(find, f"villager-{n}") for n in (377, 777)] == [True, False]


@pytest.mark.parametrize("number", [20, 499])
def test_the_lane_of_the_agent_in_the_address_is_in_sight(show, number):
    replay = show(village(), f"#agent=villager-{number}").at(number, 1)
    assert replay.is_in_sight("#names [aria-current]", within="#lanes-scroll")
    room = "() => { const all = $('lanes-scroll'); return all.offsetWidth - all.clientWidth; }"
    scrollbar, lanes, panel = (
        replay.page.evaluate(room),
        *map(replay.box, ("#lanes", "#lanes-body")),
    )
    assert scrollbar > 0 and lanes["x"] + lanes["width"] <= panel["x"] + panel["width"] - scrollbar


@pytest.mark.parametrize(
    "recording",
    [raid, lambda: Recording.load(SAMPLES / "version2.aikit")],
    ids=["fresh", "version 2"],
)
def test_a_failed_step_has_a_mark_and_a_key(show, recording):
    replay = show(recording()).at(0, 1)
    assert "failed step" in replay.texts(".sign")
    replay.press("f").at(0, 7)
    assert replay.texts("[data-kind=failure] .text") == ["errand/pick_lock failed: the pick broke"]
    assert replay.lane_colour(0, 7.5 / replay.view[1], 21 / 28) == "rgb(255, 133, 133)"


@pytest.mark.parametrize("width", [1280, 800])
def test_a_long_step_leaves_the_failure_and_the_scores_in_sight(show, width):
    def route(*arguments):
        return Future()

    long = step("think", future=partial(route, list(range(99))), on=["a long event's name"] * 6)
    dig = choice("dig", state("shovel", update=lambda ctx, dt: Fail("rock")))
    brain = fallback("day", dig, choice("rest", option(long, 2), "nap")).start(None)
    recorder = Recorder(brain)
    brain.tick(1), brain.tick(1)
    replay = show(recorder, "#tick=2").at(0, 2)
    replay.page.set_viewport_size({"width": width, "height": 720})
    assert replay.texts(".task .text")[0].endswith("awaits route")
    for kind in ("failed", "chosen", "option"):
        assert replay.is_in_sight(f".task[data-kind={kind}]", within="#tasks"), kind


def test_a_plan_shows_its_series_before_the_actions_that_are_out_and_can_have_all_the_room(show):
    x = value(Probe, "x")
    dig = action(state("dig", update=lambda ctx, dt: Fail("rock")), sets={x: 2})
    idle = [action(f"rest {number}", sets={x: 2}, cost=9) for number in range(12)]
    steps = action("fetch", when=x.eq(0), sets={x: 1}), action("blast", when=x.eq(1), sets={x: 2})
    brain = plan("mine", x.eq(2), dig, *idle, *steps).start(Probe(x=0))
    recorder = Recorder(brain)
    brain.tick(1), brain.tick(1)
    replay = show(recorder, "#tick=2").at(0, 2)
    assert replay.texts(".task .pick")[0].endswith("its plan is fetch, blast, at a cost of 2")
    assert replay.texts(".task:has(.mark)")[:3] == [
        *("✓fetchis step 1 of 2", "·blastis step 2 of 2"),
        "✗dighas failed, and is out until the plan ends",
    ]
    assert not replay.is_in_sight(".task:last-child", within="#tasks")
    replay.page.click("#tasks-panel h3 button")
    assert replay.is_in_sight(".task:last-child", within="#tasks")
    replay.page.click("#tasks-panel h3 button")
    assert replay.page.is_visible("#notes")


def test_each_fact_has_its_confidence_and_its_writer(show):
    world, threats = World(), Facts("threats", str, int, ttl=8)
    hear = state("hear", enter=lambda ctx: ctx[threats].note("thief", 7, confidence=0.4, ttl=4))
    m = StateMachine("m", "walk", hear)
    m.go("walk", to=hear)
    world.board[threats] = {"dog": 3}
    world.spawn("ana", m, world.board)
    recorder = Recorder(world)
    world.tick(1), world.tick(1)
    assert show(recorder, "#tick=2").at(0, 2).texts(".entry > *") == [
        *("threats['dog']", "3", "confidence 0.75, age 2"),
        *("threats['thief']", "7", "confidence 0.3, age 1, by ana"),
    ]


def test_a_turn_shows_its_action_and_those_that_were_refused(show):
    replay = show(corridor(), "#agent=rat&tick=2&why=open").at(1, 2)
    assert replay.texts("#actions") == ["bite: 'bite' (2 refused)"]
    assert replay.texts("#stack .state") == ["bite"]
    assert "spent its latest turn here; now in step" in replay.texts("#stack .quiet")
    assert replay.lane_colour(1, 0.5) == replay.colours()["bite"]
    assert replay.texts("[data-kind=refused] .text")[0] == "step: 'step' is refused: no way to step"
    assert "'open' is refused: no way to open" in replay.texts(".reason")
    assert replay.press("ArrowUp").at(0, 2).texts("#actions") == ["No action"]
    assert replay.press("End").at(0, 4).texts(".entry .facts") == ["age 2, by rat"]
