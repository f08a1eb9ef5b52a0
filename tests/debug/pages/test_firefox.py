"""What depends most on the browser, in Firefox: unpacking, history, scrollbars and reloading."""

import shutil

import pytest

from tests.debug.pages.browsing import PATIENCE
from tests.debug.pages.firefox import launched
from tests.debug.pages.test_many import village
from tests.debug.scenario import raid

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def running_firefox(tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("firefox is not on the PATH")
    with launched(program, tmp_path_factory.mktemp("profile")) as firefox:
        yield firefox


@pytest.fixture
def firefox(running_firefox):
    running_firefox.errors.clear()
    yield running_firefox
    assert running_firefox.open("about:blank").errors == []


def address_of(recorder, folder):
    recorder.write_replay(folder / "replay.html")
    return (folder / "replay.html").as_uri()


def test_a_replay_answers_and_keeps_its_place_through_a_reload_and_back(firefox, tmp_path):
    firefox.open(address_of(raid(), tmp_path) + "#agent=ana&why=rich").at(0, 1)
    firefox.press("f").reload().at(0, 7)
    assert firefox.texts("#answer")[0].endswith("errand/pick_lock: the pick broke.")
    firefox.press("ArrowRight", "ArrowRight").at(0, 9)
    assert firefox.texts("#moment") == ["This is the moment just after a restore."]
    firefox.evaluate("history.back()")
    firefox.at(0, 1)


def test_one_of_many_agents_is_in_sight_beside_a_scrollbar_and_can_be_found(firefox, tmp_path):
    firefox.open(address_of(village(), tmp_path) + "#agent=villager-300").at(300, 1)
    lane, panel, lanes = (
        firefox.evaluate(f"document.querySelector('{each}').getBoundingClientRect()")
        for each in ("#names [aria-current]", "#lanes-scroll", "#lanes")
    )
    assert panel["top"] - 1 <= lane["top"] and lane["bottom"] <= panel["bottom"] + 1
    inside = firefox.evaluate("$('lanes-scroll').clientWidth")
    assert lanes["right"] <= panel["left"] + inside < panel["right"]
    assert firefox.evaluate("window.find('villager-377')")
    firefox.press("/", *"r-42").wait_for_text("#filter-count", "11 of 500")


def test_a_paused_game_stays_paused_through_a_reload_and_can_be_stepped(
    firefox, run_game, monkeypatch
):
    for limit in ("_RELOAD_SECONDS", "_LOADING_SECONDS"):
        monkeypatch.setattr(f"aikit.debug.inspector.server.{limit}", PATIENCE)
    game = run_game()
    firefox.open(game.inspector.url).wait_for_text("#status", "Running")
    firefox.wait_for_text("#agent", "ana").press("p").wait_for_text("#status", "Paused")
    tick = game.ticks_after_a_while()
    firefox.reload().wait_for_text("#status", "Paused").at(0, tick)
    firefox.press("s").at(0, tick + 1)
    assert game.ticks_after_a_while() == tick + 1
