"""The live page, in headless Chromium, against a world that runs in another thread."""

import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from queue import SimpleQueue

import pytest

from aikit import State, StateMachine, Tokens, World, value
from aikit.blackboard import Key
from aikit.debug import Inspector, Recorder
from aikit.saves import restore, save
from tests.debug.browsing import MARKUP
from tests.support import Probe

STEPS = Key("steps", int)


class Walk(State):
    def update(self, ctx, dt):
        ctx.brain[STEPS] = ctx.brain.get(STEPS, 0) + 1


def guard():
    m = StateMachine("guard", Walk, "Attack")
    m.go(Walk, to="Attack", when=value(Probe, "x") > 0)
    m.limit("Attack", lambda ctx: ctx.pool)
    return m


class Game:
    def __init__(self, names, **options):
        self.world, self.machine, pool = World(), guard(), Tokens(1)
        for name in names:
            self.world.spawn(name, self.machine, Probe(brain=self.world.board, pool=pool))
        self.recorder = Recorder(self.world, position=lambda ctx: (ctx.x, 0), **options)
        self.inspector = Inspector(self.recorder, title=MARKUP)
        self._calls, self.is_running = SimpleQueue(), True
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def call(self, function):
        """Run it in the game's thread, between two frames."""
        future = Future()
        self._calls.put(lambda: future.set_result(function()))
        return future.result(timeout=20)

    def set_x(self, name, x):
        return self.call(lambda: setattr(self.world[name].ctx, "x", x) or self.world.ticks)

    def wait_for_ticks(self, count=5):
        goal, deadline = self.world.ticks + count, time.monotonic() + 20
        while self.world.ticks < goal:
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def end(self):
        self.is_running = False
        self._thread.join()

    def _run(self):
        with self.inspector:
            while self.is_running:
                while not self._calls.empty():
                    self._calls.get()()
                if self.inspector.poll():
                    self.world.tick(1)
                time.sleep(0.01)


@pytest.fixture
def watch(new_tab):
    games = []

    def start(names=("ana", "bo"), **options):
        games.append(Game(names, **options))
        replay = new_tab(games[-1].inspector.url)
        replay.page.wait_for_selector("body[data-shown]" if names else "text=no agents yet")
        return games[-1], replay

    yield start
    for game in games:
        game.end()


def pause(game, replay):
    replay.page.click("#pause")
    replay.wait_for_text("#status", "Paused")
    return game.call(lambda: game.world.ticks)


def add_breakpoint(replay, kind, name, who="any"):
    replay.page.select_option("#break-who", who)
    replay.page.select_option("#break-kind", kind)
    if kind == "writes":
        replay.page.fill("#break-key", name)
    else:
        replay.page.select_option("#break-state", name)
    replay.page.click("#break-add")


def test_the_page_follows_the_game_and_can_pause_and_step_it(watch):
    game, replay = watch()
    tick = pause(game, replay)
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
    add_breakpoint(replay, "enters", "Attack")
    replay.page.reload()
    replay.wait_for_text("#breakpoints button", "anyone enters Attack")
    pause(game, replay)
    tick = game.set_x("bo", 1) + 1
    replay.press("p").wait_for_text("#status", "Paused: bo entered Attack").at(1, tick)
    assert game.call(lambda: game.world.ticks) == tick
    replay.page.click("#breakpoints button")
    replay.press("ArrowUp").at(0, tick)
    add_breakpoint(replay, "writes", "steps", "own")
    replay.press("p").wait_for_text("#status", "Paused: ana wrote steps on root").at(0, tick + 1)


def test_closing_the_tab_ends_the_pause(watch):
    game, replay = watch()
    pause(game, replay)
    replay.page.close()
    game.wait_for_ticks()


def test_the_page_says_when_the_game_stops_polling_and_when_it_has_gone(watch):
    game, replay = watch()
    game.wait_for_ticks()
    go_on = threading.Event()
    game._calls.put(lambda: go_on.wait(30))
    replay.wait_for_text("#status", "Waiting for the game to answer in poll()")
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
    replay.wait_for_text("#names", "bo")
    tick = pause(game, replay)
    assert replay.at(0, tick).view == [tick - 29, tick + 1]


def test_a_restore_and_another_recorder_are_followed(watch):
    game, replay = watch()
    tick = pause(game, replay)
    checkpoint = game.call(lambda: save(game.world))
    replay.press("s", "s").at(0, tick + 2)
    game.call(lambda: restore(game.world, checkpoint))
    assert replay.press("s").at(0, tick + 3).texts("#again, #since") == [
        *("2 of 2", "since the restore")
    ]
    other = World()
    other.spawn("cy", StateMachine("m", "A"), None)
    game.call(lambda: game.inspector.follow(Recorder(other)))
    replay.page.wait_for_selector("#names >> text=cy")


def test_every_agent_of_a_large_world_is_on_the_map(watch):
    game, replay = watch([str(number) for number in range(200)])
    game.set_x("150", -8)
    game.wait_for_ticks()
    replay.at(0, pause(game, replay))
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
