import shutil

import pytest

from tests.debug.pages.browsing import PATIENCE, Replay
from tests.debug.pages.games import Game

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture(scope="package")
def browser():
    driver = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("chromium is not on the PATH")
    with driver.sync_playwright() as playwright:
        # Scrollbars take room on most desktops, so they do here too.
        yield playwright.chromium.launch(
            executable_path=program, args=QUIET, ignore_default_args=["--hide-scrollbars"]
        )


@pytest.fixture
def new_tab(browser):
    """Opens an address. Any error in the page, or request for another file, fails the test."""
    context, problems = browser.new_context(viewport={"width": 1280, "height": 720}), []
    context.set_default_timeout(PATIENCE * 1000)

    def open_tab(address):
        page, own = context.new_page(), address.partition("#")[0]
        page.on("pageerror", problems.append)
        page.on("console", lambda said: said.type == "error" and problems.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(own) or problems.append(sent.url))
        page.goto(address)
        return Replay(page)

    yield open_tab
    context.close()
    assert problems == []


@pytest.fixture
def show(new_tab, tmp_path):
    """Opens a recording's page."""

    def open_page(recording, address="", **options):
        recording.write_replay(tmp_path / "replay.html", **options)
        return new_tab((tmp_path / "replay.html").as_uri() + address)

    return open_page


@pytest.fixture
def run_game():
    games = []

    def run(*arguments, **options):
        games.append(Game(*arguments, **options))
        return games[-1]

    yield run
    for game in games:
        game.end()


@pytest.fixture
def watch(new_tab, run_game):
    """Starts a game, and opens its inspector."""

    def start(*arguments, address="", **options):
        game = run_game(*arguments, **options)
        replay = new_tab(game.inspector.url + address)
        replay.page.wait_for_selector(
            "body[data-shown]" if len(game.world) else "text=no agents yet"
        )
        return game, replay

    return start
