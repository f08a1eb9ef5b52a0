"""The replay page, in headless Chromium."""

from itertools import pairwise

import pytest

from aikit import Parallel, StateMachine, World, value
from aikit.blackboard import Key
from aikit.debug import Recorder, Recording
from tests.debug.pages.browsing import MARKUP, SAMPLES
from tests.debug.scenario import play
from tests.support import Probe

pytestmark = pytest.mark.slow
ODD_NAMES = ["a b", "a-b", 'a"b', "x: y", "end", "<script>", "巡逻", "{0}", "__proto__", "&amp;"]


@pytest.mark.parametrize(
    "recording",
    [play, lambda: Recording.load(SAMPLES / "version1.aikit")],
    ids=["fresh", "version 1"],
)
def test_it_shows_the_stack_the_rules_and_the_board_of_one_agent_in_one_tick(show, recording):
    replay = show(recording(), "#agent=bo&tick=7").at(1, 7)
    assert replay.texts(".state") == ["combat", "Chase", "Patrol"]
    assert replay.texts(".state.suspended") == ["Patrol"]
    assert replay.texts(".reason") == [
        "no token is free for combat/Attack (held by ana)",
        "Patrol is suspended under combat",
    ]
    assert replay.texts(".term") == [
        "✓distance < 1.5 (distance is 0.5)",
        "✗after(100) (awake for 3)",
    ]
    assert replay.texts(".entry > *") == ["seen", "(0, 0)", "age 1, by ana"]
    assert replay.press("End").at(1, 12).texts(".entry .value") == ["no value"]
    assert replay.texts("#stack") == ["Despawned." if recording is play else "Stopped."]


@pytest.mark.parametrize(
    "recording",
    [play, lambda: Recording.load(SAMPLES / "version1.aikit")],
    ids=["fresh", "version 1"],
)
def test_why_not_lists_the_rules_that_lead_to_the_chosen_state(show, recording):
    replay = show(recording()).at(0, 1)
    replay.page.select_option("#why", "combat/Attack")
    replay.page.wait_for_selector("#answer")
    assert replay.texts("#answer") == ["ana was in Patrol, not combat/Attack."]
    assert replay.texts(".reason") == ["combat/Chase is not active"]
    replay.page.fill("#tick", "5")
    assert replay.press("Enter").at(0, 5).texts("#answer") == ["ana entered combat/Attack."]
    replay.page.wait_for_url("**#agent=ana&tick=5&why=combat%2FAttack")


def test_the_keys_step_through_ticks_changes_and_agents(show):
    replay = show(play()).at(0, 1)
    replay.press("ArrowRight").at(0, 2)
    assert replay.texts(".note .text") == ["'noise'", "push Patrol -> combat/Chase (on 'noise')"]
    replay.press("Shift+ArrowRight").at(0, 5)
    replay.press("ArrowDown", "ArrowDown", "ArrowLeft").at(1, 4)
    replay.press("Shift+ArrowLeft").at(1, 2)
    replay.press("Home", "ArrowLeft", "ArrowUp").at(0, 0)


def test_play_runs_to_the_end_and_the_scrubber_seeks(show):
    replay = show(play()).at(0, 1)
    replay.press("Space").at(0, 12)
    assert replay.page.get_attribute("#play", "aria-pressed") == "false"
    replay.page.fill("#scrubber", "6")
    assert replay.at(0, 6).texts("#time") == ["time 3.00"]


def test_lanes_have_the_legend_s_colours_and_a_click_chooses_agent_and_tick(show):
    replay = show(play()).at(0, 1)
    patrol, chase, attack = replay.colours().values()
    assert [replay.lane_colour(0, frame / 13) for frame in (1.5, 3.5, 10)] == [
        patrol,
        chase,
        attack,
    ]
    assert [replay.lane_colour(1, frame / 13) for frame in (7.5, 10)] == [chase, None]
    box = replay.page.locator("#lanes").bounding_box()
    replay.page.mouse.click(box["x"] + box["width"] * 6.5 / 13, box["y"] + box["height"] * 0.75)
    replay.at(1, 6)


def test_a_click_on_the_map_chooses_the_agent_there(show):
    replay = show(play()).at(0, 1)
    box = replay.page.locator("#map").bounding_box()
    # The wall spans x = -1 to 7, and bo stands at (6, 0), half a unit below the middle.
    unit = (box["width"] - 48) / 8
    x, y = box["x"] + 24 + 7 * unit, box["y"] + box["height"] / 2 + unit / 2
    replay.page.mouse.click(x, y)
    assert replay.at(1, 1).texts("#agent") == ["bo"]


def test_the_last_of_many_agents_can_be_reached_and_there_is_no_map_without_positions(show):
    m = Parallel("m", StateMachine("legs", "Walk", "Run"), StateMachine("arms", "Rest"))
    m.go("Walk", to="Run")
    world = World()
    recorder = Recorder(world)
    world.tick(1)
    world.tick(1)
    for number in range(100):
        world.spawn(f"agent {number}", m, None)
    world.tick(1)
    replay = show(recorder, "#agent=agent+99&tick=1&why=legs/Run").at(99, 1)
    assert replay.texts("#stack, #rules") == [
        "Not spawned yet.",
        "agent 99 was not in the world yet.",
    ]
    assert replay.press("End").at(99, 3).texts(".state") == ["legs", "Run", "arms", "Rest"]
    assert replay.page.evaluate("document.getElementById('lanes-scroll').scrollTop") > 0
    assert replay.page.is_hidden("#map")


def test_users_text_stays_text(show):
    m = StateMachine(MARKUP.replace("/", ""), *ODD_NAMES)
    for source, target in pairwise(ODD_NAMES):
        m.go(source, to=target, when=value(Probe, "x").ne("{1}"), name=f"{MARKUP} {target}")
    world = World()
    world.spawn(MARKUP, m, Probe(x="<b>{0}</b>"))
    recorder = Recorder(world, markers=lambda: {MARKUP: (0, 0)})
    world.board[Key(MARKUP, str)] = "<i>"
    for _ in ODD_NAMES:
        world.tick(1)

    replay = show(recorder, "#tick=0", title=MARKUP)
    for frame, name in enumerate(ODD_NAMES):
        assert replay.at(0, frame).texts(".state") == [name]
        assert not frame or replay.texts(".title")[0].endswith(f"[{MARKUP} {name}]")
        assert not frame or replay.texts(".term")[0] == "✓x != '{1}' (x is '<b>{0}</b>')"
        replay.press("ArrowRight")
    assert replay.texts("#legend-states > span") == replay.texts("#why option")[1:] == ODD_NAMES
    assert replay.texts("h1, #names button, #agent") == [MARKUP] * 3
    assert replay.texts(".entry > *")[:2] == [MARKUP, "'<i>'"]
    assert replay.press("c").texts(".box .name") == ODD_NAMES
    assert (replay.page.title(), replay.texts("img, i")) == (MARKUP, [])


def test_an_empty_recording_says_so(show):
    replay = show(Recorder(World()))
    replay.page.wait_for_selector("text=No agents were recorded")
    replay.press("ArrowDown", "Shift+ArrowRight", "+", "Space")
    assert replay.page.is_hidden("#problems")
