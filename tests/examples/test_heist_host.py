"""The heist's window, driven by posted events."""

import json
import math
import shutil
from contextlib import suppress
from pathlib import Path

import pygame
import pytest
from websockets.sync.client import connect

from aikit import saves
from examples.heist.__main__ import main
from examples.heist.game import DT
from examples.heist.geometry import Vec
from examples.heist.host import paint
from examples.heist.host.app import App, open_window
from examples.heist.host.stage import cone
from examples.heist.session import Session
from examples.heist.states import MACHINE_FILE
from examples.heist.things import Item, Outcome


@pytest.fixture(autouse=True)
def no_window(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    yield
    pygame.display.quit()


@pytest.fixture
def file(tmp_path):
    return Path(shutil.copy(MACHINE_FILE, tmp_path))


@pytest.fixture
def app(tmp_path, file):
    return App(open_window(), Session(tmp_path, machine_file=file))


@pytest.fixture
def shown(app, monkeypatch):
    """Gives the text that a frame puts on the screen."""

    def read():
        lines, original = [], paint.lettering
        with monkeypatch.context() as patch:
            for module in ("paint", "hud"):
                patch.setattr(
                    f"examples.heist.host.{module}.lettering",
                    lambda text, *style: lines.append(text) or original(text, *style),
                )
            app.draw()
        return "\n".join(lines)

    return read


def post(kind, **details):
    pygame.event.post(pygame.Event(kind, **details))


def press(app, *keys, frames=1):
    for key in keys:
        post(pygame.KEYDOWN, key=key)
    for _ in range(frames):
        app.frame(DT)
    for key in keys:
        post(pygame.KEYUP, key=key)


def thief(app):
    return app.session.game.scene.thief


def test_the_game_waits_behind_its_briefing_until_the_player_moves(app, shown):
    press(app, pygame.K_SPACE, frames=3)
    assert app.session.game.world.ticks == 0
    assert "Move to play" in shown()
    press(app, pygame.K_w)
    assert app.session.game.world.ticks == 1
    assert "Move to play" not in shown()
    press(app, pygame.K_p, frames=3)
    assert app.session.game.world.ticks == 1


def test_keys_move_the_thief_while_they_are_held_and_shift_runs(app):
    def way(*keys):
        start = thief(app).at
        press(app, *keys, frames=6)
        return tuple(round(each, 2) for each in thief(app).at - start)

    assert way(pygame.K_w) == way(pygame.K_UP) == (0, -0.28)
    assert way(pygame.K_s) == way(pygame.K_DOWN) == (0, 0.28)
    assert way(pygame.K_a) == way(pygame.K_LEFT) == (-0.28, 0)
    assert way(pygame.K_d, pygame.K_s) == (0.2, 0.2)
    assert way(pygame.K_RIGHT, pygame.K_LSHIFT) == (0.48, 0)
    assert way() == (0, 0)


def test_the_game_keeps_its_pace_at_any_frame_rate(app):
    app.paused = False
    for rate in (20, 144):
        for _ in range(rate // 4):
            app.frame(1 / rate)
    assert app.session.game.world.ticks == 30


@pytest.mark.parametrize(("overlay", "pixel"), [(False, (144, 608)), (True, (108, 468))])
@pytest.mark.parametrize(("button", "item"), [(1, Item.COIN), (3, Item.FLASH)])
def test_a_click_throws_at_the_pointer(app, overlay, pixel, button, item):
    app.paused, app.shows_overlay = False, overlay
    post(pygame.MOUSEMOTION, pos=pixel)
    post(pygame.MOUSEBUTTONDOWN, button=button, pos=pixel)
    press(app, frames=3)
    (thrown,) = app.session.game.scene.thrown
    assert thrown.item is item
    assert thrown.end.distance(Vec(4.5, 17.5)) < 0.01


def test_keys_throw_too(app):
    for key in (pygame.K_w, pygame.K_SPACE, pygame.K_f):
        press(app, key)
    assert [each.item for each in app.session.game.scene.thrown] == [Item.COIN, Item.FLASH]


def test_the_overlay_shows_stacks_boards_and_why_not(app, shown):
    thief(app).at, app.paused = Vec(15.5, 10.5), False
    assert "why_not" not in shown()
    press(app, pygame.K_TAB)
    assert "ana is in patrol/Pause, not hunt/Attack." in shown()
    for _ in range(13):
        app.frame(0.1)
    press(app, pygame.K_2)
    press(app, pygame.K_e)
    text = shown()
    assert 'why_not(bo, "hunt/Search")' in text
    assert "\npatrol\nhunt/Chase\n" in text
    assert "seen\n(15.5, 10.5) by ana" in text
    press(app, pygame.K_q)
    assert 'why_not(bo, "hunt/Attack")' in shown()
    press(app, pygame.K_TAB)
    assert "why_not" not in shown()


def test_drawing_changes_nothing(app):
    thief(app).at, app.paused, app.shows_overlay = Vec(15.5, 10.5), False, True
    for _ in range(18):
        app.frame(0.1)
    before = saves.save(app.session.game.world)
    for _ in app.session.states:
        app.overlay.turn_target(1, app.session.states)
        app.draw()
    assert saves.save(app.session.game.world) == before


def test_f5_saves_and_f9_goes_back(app, shown):
    press(app, pygame.K_w, frames=5)
    press(app, pygame.K_F5)
    at = thief(app).at
    press(app, pygame.K_d, frames=5)
    assert thief(app).at != at
    press(app, pygame.K_F9)
    assert thief(app).at == at
    assert "Loaded" in shown()


def test_f2_writes_a_replay(app, tmp_path):
    press(app, pygame.K_w, frames=5)
    press(app, pygame.K_F2)
    assert "<title>Heist" in (tmp_path / "heist-replay.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("outcome", Outcome)
def test_r_starts_again_after_either_ending(app, shown, outcome):
    app.session.game.scene.outcome = outcome
    assert outcome.name in shown()
    press(app, pygame.K_r)
    assert app.session.game.scene.outcome is None
    assert outcome.name not in shown()


def test_a_broken_edit_shows_on_screen_and_the_game_goes_on(app, shown, file):
    good, app.paused = file.read_text(), False
    file.write_text(good.replace("cooldown", "coldown"))
    for _ in range(5):
        app.frame(0.1)
    assert "Did you mean 'cooldown'?" in shown()
    assert app.session.game.world.ticks == 30
    file.write_text(good.replace("walk = 1.5", "walk = 2"))
    for _ in range(5):
        app.frame(0.1)
    assert "Did you mean" not in shown()
    assert "Reloaded" in shown()


@pytest.mark.parametrize(
    "text",
    [
        'states = ["Stare"]',
        'regions = ["Stare", "LookAround"]',
        'states = ["Stare"]\nglobal_state = "Watch(1e9, 1e9, 0)"',
        'states = ["Walk(speed=1e9)"]\nglobal_state = "Watch(-1, -1, -1)"',
    ],
)
def test_any_machine_that_loads_can_be_played_drawn_and_saved(app, file, text):
    app.paused, app.shows_overlay = False, True
    file.write_text(text)
    for _ in range(5):
        app.frame(0.1)
    assert app.notice.startswith("Reloaded")
    press(app, pygame.K_F5)
    press(app, pygame.K_F9)
    assert app.notice.startswith("Loaded")
    assert app.session.problem is None


@pytest.mark.slow
def test_a_cone_ends_at_a_wall(app):
    game = app.session.game
    body = game.guards["ana"].ctx.body
    body.at, body.facing = Vec(20.5, 2.5), math.pi
    assert min(point.x for point in cone(game.level, body, 6)) == pytest.approx(19)
    body.at = Vec(20.5, 10.5)
    assert min(point.x for point in cone(game.level, body, 6)) == pytest.approx(14.5)


def test_escape_and_the_close_button_end_the_game(app):
    press(app, pygame.K_ESCAPE)
    assert not app.running
    app.running = True
    post(pygame.QUIT)
    app.frame(DT)
    assert not app.running


@pytest.mark.filterwarnings("ignore:no fast renderer")
def test_the_command_plays_until_it_is_told_to_quit(monkeypatch):
    frames = []

    def flip():
        frames.append(pygame.display.get_surface().size)
        if len(frames) == 3:
            post(pygame.QUIT)

    monkeypatch.setattr(pygame.display, "flip", flip)
    main([])
    assert frames == [(1280, 720)] * 4


@pytest.mark.slow
def test_a_scripted_screenshot_is_repeatable(tmp_path, capsys):
    def picture(frames):
        main(["--frames", str(frames), "--overlay", "--screenshot", str(tmp_path / "shot.png")])
        return (tmp_path / "shot.png").read_bytes()

    assert picture(360) == picture(360) != picture(361)
    assert capsys.readouterr().out == "6.0 s: still inside, with health 3\n" * 3
    assert pygame.image.load(tmp_path / "shot.png").size == (1280, 720)


def test_a_machine_that_is_broken_at_the_start_gives_its_message(file):
    file.write_text('states = ["Walkk"]')
    with pytest.raises(SystemExit, match="Did you mean 'Walk'"):
        main(["--machine", str(file), "--frames", "1"])


def test_the_inspector_pauses_the_game_steps_it_and_follows_a_restart(app, shown):
    with app.session.inspect() as inspector:
        origin = "/".join(inspector.url.split("/")[:3])
        with connect(f"ws{inspector.url[4:]}socket", origin=origin, proxy=None) as page:

            def tell(command):
                """Frames are long here, so that the game would take several steps in each."""
                page.send(json.dumps({"do": command}))
                page.send(json.dumps({"ask": "lanes", "since": 0, "version": None}))
                for _ in range(2000):
                    app.frame(3 * DT)
                    with suppress(TimeoutError):
                        return json.loads(page.recv(timeout=0.005))
                pytest.fail("no answer came")

            first = tell("pause")
            press(app, pygame.K_d, frames=3)
            assert app.session.game.world.ticks == 0 and "Paused by the inspector" in shown()
            tell("step")
            assert app.session.game.world.ticks == 1
            press(app, pygame.K_r)
            assert tell("resume")["recorder"] != first["recorder"]
