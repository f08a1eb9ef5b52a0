"""The live page, in headless Chromium, against a world that runs in another thread."""

import subprocess
import sys
import threading
from urllib.parse import urlsplit

import pytest

from aikit import Fail, StateMachine, state, value
from aikit.blackboard import Key
from aikit.tasks import act, fallback, loop
from tests.debug.pages.browsing import MARKUP, PATIENCE
from tests.debug.pages.games import STEPS, wait_until
from tests.support import Probe, fail

pytestmark = pytest.mark.slow
WAITING = "Waiting for the game to answer in poll()"


def test_the_page_follows_the_game_and_can_pause_and_step_it(watch):
    game, replay = watch()
    tick = replay.pause(game)
    assert replay.at(0, tick).texts(".note .text") == [
        f"steps = {2 * tick - 1}, by ana",
        f"steps = {2 * tick}, by bo",
    ]
    assert replay.page.is_visible("#map")
    replay.page.click("#step")
    replay.at(0, tick + 1).press("s").at(0, tick + 2)
    assert game.call(lambda: game.world.ticks) == tick + 2
    replay.press("p").wait_for_text("#status", "Running")
    game.wait_for_ticks()


def test_the_past_can_be_read_while_the_game_goes_on(watch):
    game, replay = watch()
    game.set_x("ana", 1)
    game.wait_for_ticks()
    tick = game.set_x("bo", 2) + 1
    replay.page.click("#names button >> nth=1")
    replay.page.select_option("#why", "Attack")
    replay.page.wait_for_selector("#next-held:enabled")
    replay.press("Home", "h").at(1, tick)
    game.wait_for_ticks(20)
    assert replay.texts(".reason") == ["no token is free for Attack (held by ana)"]
    replay.page.wait_for_url(f"**#agent=bo&tick={tick}&frame={tick}&why=Attack")
    replay.page.reload()
    assert replay.at(1, tick).page.get_attribute("#follow", "aria-pressed") == "false"
    replay.press("End").page.wait_for_url("**#agent=bo&why=Attack")


def test_a_breakpoint_shows_its_agent_and_tick_and_outlasts_a_reload(watch):
    game, replay = watch()
    replay.add_breakpoint("enters", "Attack")
    replay.page.reload()
    replay.wait_for_text("#breakpoints button", "anyone enters Attack")
    replay.pause(game)
    tick = game.set_x("bo", 1) + 1
    replay.press("p").wait_for_text("#status", "Paused: bo entered Attack").at(1, tick)
    assert game.call(lambda: game.world.ticks) == tick
    replay.page.click("#breakpoints button")
    replay.press("ArrowUp").at(0, tick)
    replay.add_breakpoint("writes", "steps", "own")
    replay.press("p").wait_for_text("#status", "Paused: ana wrote steps on root").at(0, tick + 1)


def test_closing_the_tab_ends_the_pause(watch):
    game, replay = watch()
    replay.pause(game)
    replay.page.close()
    game.wait_for_ticks()


def test_the_page_says_when_the_game_stops_polling_and_when_it_has_gone(watch):
    game, replay = watch()
    game.wait_for_ticks()
    go_on = threading.Event()
    game.soon(lambda: go_on.wait(PATIENCE))
    replay.wait_for_text("#status", WAITING)
    go_on.set()
    replay.wait_for_text("#status", "Running")
    game.end()
    replay.wait_for_text("#status", "The game has gone.")
    assert replay.page.is_disabled("#pause")
    replay.press("Home").wait_for_text(
        "#rules", "The game has gone, and with it the details of this tick."
    )
    assert replay.texts(".state") == ["Walk"]


def test_agents_come_and_go_as_the_window_moves_and_their_names_stay_text(watch):
    game, replay = watch((), window=30)
    world = game.world
    for name in (MARKUP, "bo"):
        game.call(lambda name=name: world.spawn(name, game.machine, Probe(brain=world.board)))
    game.call(lambda: world.board.__setitem__(Key(MARKUP, str), "<i>"))
    replay.wait_for_text("#agent", MARKUP).page.wait_for_selector(".piece:has-text('<i>')")
    assert (replay.page.title(), replay.texts("img, i")) == (MARKUP, [])
    game.call(lambda: world.despawn(MARKUP))
    replay.wait_for_text("#names", "bo").wait_for_text("#agent", f"{MARKUP} is not in the world")
    replay.press("ArrowDown")
    tick = replay.pause(game)
    assert replay.at(0, tick).view == [tick - 29, tick + 1]


def test_a_followed_agent_that_despawns_is_said_to_have(watch):
    game, replay = watch(address="#agent=bo")
    game.call(lambda: game.world.despawn("bo"))
    assert replay.wait_for_text("#stack", "Despawned.").texts("#agent") == ["bo"]


def test_a_restart_is_announced_keeps_the_chosen_agent_and_stops_at_a_breakpoint_in_tick_1(watch):
    game, replay = watch(address="#agent=bo")
    replay.add_breakpoint("enters", "Attack", "own")
    replay.pause(game)  # by which time the game has the breakpoint
    replay.press("p").wait_for_text("#status", "Running")
    game.call(lambda: game.restart(["bo", "cy"], x=1))
    replay.wait_for_text("#status", "Paused: bo entered Attack").at(0, 1)
    assert replay.texts("#notice") == ["The game has started again, with a new recording."]
    assert (replay.texts("#names button"), game.ticks_after_a_while()) == (["bo", "cy"], 1)

    replay.press("ArrowDown").at(1, 1)
    game.call(lambda: game.restart(["di", "ed", "cy"]))
    assert replay.at(2, 0).wait_for_text("#status", "Paused").texts("#agent") == ["cy"]


def test_the_only_tab_can_be_reloaded_without_ending_the_pause(watch):
    game, replay = watch()
    tick = replay.pause(game)
    replay.page.reload()
    replay.wait_for_text("#status", "Paused").at(0, tick)
    assert game.ticks_after_a_while() == tick


def test_the_tab_of_an_earlier_run_says_what_to_do(browser, run_game):
    game = run_game()
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(game.inspector.url)
        page.wait_for_selector("body[data-shown]")
        game.end()
        page.wait_for_selector("#notice:has-text('open the next one')")
        run_game(port=urlsplit(game.inspector.url).port)
        assert page.reload().status == 403
        assert "If you have restarted the game, open" in page.inner_text("p")


def test_an_uncaught_error_leaves_the_page_on_its_agent_state_and_tick(watch):
    m = StateMachine("m", "Walk", state("Trip", enter=fail))
    m.go("Walk", to="Trip", when=value(Probe, "x") > 0)
    game, replay = watch(machine=m)
    tick = game.set_x("bo", 1) + 1
    replay.wait_for_text("#status", "The game has gone. It raised KeyError: 'boom'").at(1, tick)
    assert replay.texts("#agent, .state") == ["bo", "Trip"]
    assert replay.texts(".note .text")[-1] == "KeyError: 'boom' (raised in Trip, hook enter)"


def test_a_game_that_has_gone_does_not_say_that_a_state_was_never_held_back(watch):
    game, replay = watch()
    game.call(lambda: [setattr(brain.ctx, "x", 1) for brain in game.world])
    game.wait_for_ticks()
    game.end()
    replay.wait_for_text("#status", "The game has gone.").press("ArrowDown")
    replay.page.select_option("#why", "Attack")
    replay.wait_for_text("#held-count", "Whether it was held back is not known")


def test_each_step_is_a_tick_in_a_loop_that_writes_in_every_frame_and_ticks_in_few(watch):
    def frame(game):
        game.world.board[STEPS] = frames = game.world.board.get(STEPS, 0) + 1
        if frames % 6 == 0:
            game.world.tick(1)

    game, replay = watch(machine=StateMachine("m", "A"), frame=frame)
    tick = replay.pause(game)
    replay.press(*"s" * 14).page.wait_for_function(f"() => $('tick').value == {tick + 14}")
    replay.wait_for_text("#status", "Paused")
    assert game.ticks_after_a_while() == tick + 14


def test_a_step_is_one_round_in_a_game_of_turns(watch):
    actions = []

    def frame(game):
        game.world.pace("bo", speed=2)
        game.world.turn(lambda brain, action: actions.append(brain.name))

    tries = act(lambda ctx: Fail("too far"), "strike"), act(lambda ctx: "step", "walk")
    game, replay = watch(machine=loop(fallback("hunt", *tries)), frame=frame)
    tick = replay.pause(game)
    for rounds in 1, 2:
        actions.clear()
        replay.press("s").at(0, tick + rounds).wait_for_text("#status", "Paused")
        assert (game.ticks_after_a_while(), actions) == (tick + rounds, ["ana", "bo", "bo"])
        assert replay.texts("#stack .state, #actions") == ["walk", "walk: 'step'"]


def test_a_step_is_one_tick_after_the_recorder_has_been_closed(watch):
    game, replay = watch()
    tick = replay.pause(game)
    game.call(game.recorder.close)
    replay.wait_for_text("#status", "Paused. Its recorder is closed.").press("s")
    wait_until(lambda: game.world.ticks > tick)
    assert game.ticks_after_a_while() == tick + 1


def test_steps_that_were_asked_for_are_played_though_a_breakpoint_is_hit(watch):
    game, replay = watch()
    replay.add_breakpoint("writes", "steps")
    replay.wait_for_text("#status", "Paused: ana wrote steps on root")
    tick, go_on = game.world.ticks, threading.Event()
    game.soon(lambda: go_on.wait(PATIENCE))
    replay.press("s", "s", "s", "s").wait_for_text("#status", WAITING)
    go_on.set()
    replay.at(0, tick + 4)
    assert game.ticks_after_a_while() == tick + 4


def test_a_breakpoint_that_cannot_be_hit_says_so_and_a_stray_space_is_dropped(watch):
    game, replay = watch()
    replay.add_breakpoint("writes", "alarm ")
    replay.wait_for_text("#breakpoints button", "anyone writes alarm (no board has that key)")
    game.call(lambda: game.world.board.__setitem__(Key("alarm", int), 1))
    replay.wait_for_text("#status", "Paused: the game wrote alarm on root")
    replay.wait_for_text("#breakpoints button", "anyone writes alarm")


def test_a_game_that_polls_and_does_not_tick_is_not_said_to_be_running(watch):
    game, replay = watch(frame=lambda game: None)
    replay.wait_for_text("#status", "Not paused, but the game is not ticking").at(0, 0)
    replay.pause(game)
    replay.press("s").wait_for_text("#status", "Stepping: waiting for the game to tick")
    game.frame = lambda game: game.world.tick(1)
    replay.wait_for_text("#status", "Paused").at(0, 1)


def test_every_agent_of_a_large_world_is_on_the_map(watch):
    game, replay = watch([str(number) for number in range(200)])
    game.set_x("150", -8)
    game.wait_for_ticks()
    replay.at(0, replay.pause(game))
    box = replay.box("#map")
    replay.page.mouse.click(box["x"] + 24, box["y"] + box["height"] / 2)
    replay.wait_for_text("#agent", "150")


def test_the_heist_prints_the_address_of_its_inspector(new_tab, tmp_path):
    pytest.importorskip("pygame")
    command = [sys.executable, "-m", "examples.heist", "--inspect", "--frames", "9000"]
    with subprocess.Popen(
        [*command, "--folder", tmp_path], stdout=subprocess.PIPE, text=True
    ) as game:
        try:
            replay = new_tab(game.stdout.readline().removeprefix("The inspector is at ").strip())
            replay.page.wait_for_selector("body[data-shown]")
            assert replay.texts("#names button") == ["ana", "bo", "cy", "di", "ed", "fay"]
            replay.press("p").wait_for_text("#status", "Paused")
        finally:
            game.kill()
    replay.wait_for_text("#status", "The game has gone.")
