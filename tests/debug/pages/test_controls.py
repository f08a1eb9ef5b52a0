"""Driving the replay page with the keys and the pointer, and what fits on a screen."""

from functools import cache

import pytest

from aikit import StateMachine, Tokens, World, bind, value
from aikit.blackboard import Key
from aikit.debug import Recorder
from tests.support import Probe

pytestmark = pytest.mark.slow
x = value(Probe, "x")


@cache
def siege():
    """Ana hears a noise in every tenth tick. She lacks a token in 100-119 and 200-209, and gets
    one at 300."""
    m = StateMachine("m", "Wait", "Attack")
    m.go("Wait", to="Attack", when=x > 0)
    m.limit("Attack", lambda ctx: ctx.pool)
    world, pool = World(), Tokens(1)
    ana = world.spawn("ana", m, Probe(pool=pool))
    world.spawn("bo", m, Probe(pool=pool, x=1))
    recorder = Recorder(world)
    for tick in range(1, 400):
        ana.ctx.x = 100 <= tick < 120 or 200 <= tick < 210 or tick >= 300
        if tick == 290:
            world.despawn("bo")
        if tick % 10 == 0:
            world.post("noise", to="ana")
        world.tick(1)
    return recorder


def test_the_next_change_passes_events_that_nothing_took_and_another_key_visits_them(show):
    replay = show(siege()).at(0, 1)
    replay.page.click("#next-change")
    replay.at(0, 300).press("Shift+E").at(0, 290)
    assert replay.texts(".note .text") == ["'noise' (nothing took it)"]
    replay.press("e", "e").at(0, 310)
    assert replay.texts(".sign") == ["event that nothing took"]


def test_the_ticks_in_which_the_chosen_rule_was_held_back_are_marked_and_can_be_visited(show):
    replay = show(siege()).at(0, 1)
    replay.page.select_option("#why", "Attack")
    replay.wait_for_text("#held-count", "Held back in 30 ticks")
    marked = [replay.lane_colour(0, at / 400, 0.05) for at in (95, 105, 115, 155, 205)]
    assert [each == "rgb(255, 95, 210)" for each in marked] == [False, True, True, False, True]
    replay.press("h").at(0, 100)
    assert replay.texts(".reason") == ["no token is free for Attack (held by bo)"]
    replay.page.click("#next-held")
    replay.at(0, 200).press("h", "Shift+H").at(0, 100)
    replay.press("ArrowDown").wait_for_text("#held-count", "Never held back")


def test_an_event_that_a_suspended_rule_missed_counts_as_held_back(show):
    m = StateMachine("m", "Cook", "Away", "Serve")
    m.go("Cook", to="Serve", on="ready")
    brain = m.start(None)
    recorder = Recorder(brain)
    brain.push("Away")
    for tick in range(1, 9):
        brain.tick(1)
        brain.send("ready" if tick == 5 else "other")
    replay = show(recorder, "#why=Serve").at(0, 1).press("h").at(0, 5)
    assert replay.texts(".reason") == ["it misses 'ready', because Cook is suspended under Away"]


def test_keys_and_drags_pan_the_lanes_and_the_pan_outlasts_a_zoom_and_another_agent(show):
    replay = show(siege(), "#tick=0").at(0, 0)
    assert replay.press("+", "+").view == [0, 100]
    assert replay.press("d", "d", "d", "a").view == [50, 150]
    ruler = replay.box("#ruler")
    middle = ruler["y"] + 10
    replay.drag(
        (ruler["x"] + ruler["width"] * 0.75, middle), (ruler["x"] + ruler["width"] / 4, middle)
    )
    assert replay.view == [100, 200]
    replay.page.keyboard.down("Shift")
    replay.drag(replay.lane_point(0, 0.6), replay.lane_point(0, 0.4))
    replay.page.keyboard.up("Shift")
    assert replay.at(0, 0).view == [120, 220]
    assert replay.press("ArrowDown").at(1, 0).view == [120, 220]
    assert replay.press("+").view == [145, 195]
    assert replay.press("ArrowRight").at(1, 1).view == [0, 50]


def test_a_drag_past_the_edge_stops_at_the_edge(show):
    replay = show(siege(), "#tick=0").at(0, 0).press("+", "+", "d", "d")
    start = replay.lane_point(0, 0.5)
    replay.drag(start, (1270, start[1]))
    assert replay.at(0, 149).view == [50, 150]
    replay.drag(start, (1, start[1]))
    assert replay.at(0, 50).view == [50, 150]


def test_the_tick_field_and_the_lists_give_the_keys_back(show):
    replay = show(siege()).at(0, 1)
    replay.page.click("#tick")
    replay.press("4", "2", "Enter", "ArrowRight").at(0, 43)
    replay.page.click("#tick")
    replay.press("9", "Escape", "ArrowRight").at(0, 44)
    for frame, each in enumerate(("#why", "#speed"), 45):
        replay.page.focus(each)
        replay.press("ArrowRight").at(0, frame)
    replay.page.select_option("#why", "Attack")
    assert replay.press("ArrowDown").at(1, 46).page.input_value("#why") == "Attack"


def test_a_list_that_was_reached_with_tab_can_be_worked_with_the_keys(show):
    replay = show(siege()).at(0, 1)
    replay.page.focus("#next-change")
    replay.press("Tab", "ArrowDown", "ArrowRight").at(0, 2)
    assert replay.page.input_value("#speed") == "240"


def test_playback_leaves_typing_alone(show):
    replay = show(siege()).at(0, 1)
    replay.page.select_option("#speed", "20")
    replay.press("Space").page.click("#tick")
    replay.press("3", "5")
    time = replay.texts("#time")[0]
    replay.page.wait_for_function("time => $('time').textContent !== time", arg=time)
    assert replay.page.input_value("#tick") == "35"
    replay.press("0", "Enter").at(0, 350)


def test_space_presses_a_button_that_has_the_focus_and_plays_after_a_click(show):
    replay = show(siege()).at(0, 1)
    replay.page.focus("#next-tick")
    replay.press("Space", "Space").at(0, 3)
    assert replay.page.get_attribute("#play", "aria-pressed") == "false"
    replay.page.click("#next-tick")
    assert replay.press("Space").page.get_attribute("#play", "aria-pressed") == "true"


@pytest.mark.parametrize("width", [1280, 800])
def test_many_rules_push_neither_the_events_nor_the_board_nor_the_controls_off_the_screen(
    show, width
):
    m, world = StateMachine("m", "Patrol", "Hunt", *map(str, range(12))), World()
    for number in range(12):
        m.go("Patrol", to=str(number), when=x > number + 1)
        m.go("Hunt", to=str(number), when=(x > -1) & (x > number + 1))
    world.board.declare(key := Key("x", float))
    world.board[key] = 0.0
    world.spawn("ana", m, bind(Probe, world.board)).push("Hunt")
    recorder = Recorder(world, position=lambda ctx: (0, 0))
    world.post("noise")
    world.tick(1)
    replay = show(recorder).at(0, 1)
    replay.page.set_viewport_size({"width": width, "height": 720})
    assert replay.texts("summary") == ["12 rules of states that are not awake"]
    replay.page.click("summary")
    replay.page.mouse.wheel(0, 5000)
    for part in ("#play", "#tick", "#why", ".note", ".entry", "#names button", "footer"):
        box = replay.box(part)
        assert 0 <= box["y"] <= box["y"] + box["height"] <= 720, part
        assert 0 <= box["x"] <= box["x"] + box["width"] <= width, part


def test_long_names_keep_the_ends_that_tell_them_apart(show):
    world, m = World(), StateMachine("m", "A")
    for number in (17, 18):
        world.spawn(f"skeleton_archer_of_the_northern_crypt_{number}", m, None)
    replay = show(Recorder(world)).at(0, 0)
    replay.page.set_viewport_size({"width": 800, "height": 720})
    ends = """names => names.map(name => {
        const letter = (at) => {
            const range = new Range();
            range.setStart(name.firstChild, at), range.setEnd(name.firstChild, at + 1);
            return range.getBoundingClientRect();
        };
        const box = name.closest("button").getBoundingClientRect();
        const [first, last] = [letter(0), letter(name.textContent.length - 1)];
        return [first.left >= box.left, box.left < last.left && last.right <= box.right];
    })"""
    assert replay.page.locator("#names bdi").evaluate_all(ends) == [[False, True]] * 2


def test_back_returns_to_the_address_before_the_one_that_was_played_from(show):
    replay = show(siege(), "#agent=bo&tick=50").at(1, 50)
    replay.page.select_option("#speed", "20")
    for _ in range(3):
        replay.page.evaluate("location.hash = 'agent=ana&tick=100'")
        replay.at(0, 100).press("Space").page.wait_for_function("() => $('tick').value > 101")
        replay.page.go_back()
        assert replay.at(1, 50).page.url.endswith("#agent=bo&tick=50")
        assert replay.page.get_attribute("#play", "aria-pressed") == "false"


def test_a_jump_is_in_the_address_at_once_and_back_undoes_it(show):
    replay = show(siege()).at(0, 1)
    jump = "() => { $('next-change').click(); return location.hash; }"
    assert replay.page.evaluate(jump) == "#agent=ana&tick=300"
    replay.press("ArrowRight", "Shift+E").at(0, 300)
    replay.drag(replay.lane_point(1, 0.25), replay.lane_point(1, 0.5))
    assert replay.page.evaluate("location.hash").startswith("#agent=bo&tick=")
    replay.page.wait_for_url("**#agent=bo&tick=*")
    replay.page.reload()
    replay.page.wait_for_selector("body[data-shown^='1:']")
    for frame in (300, 301, 1):
        replay.page.go_back()
        replay.at(0, frame)


def test_a_pan_outlasts_playback(show):
    replay = show(siege(), "#tick=0").at(0, 0).press("+", "+")
    replay.page.select_option("#speed", "5")
    replay.press("Space", *"d" * 12)
    tick = replay.page.input_value("#tick")
    replay.page.wait_for_function("tick => $('tick').value > Number(tick) + 1", arg=tick)
    assert replay.view == [300, 400]
