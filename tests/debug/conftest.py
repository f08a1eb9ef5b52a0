import shutil

import pytest

from tests.debug.browsing import Replay

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture(scope="module")
def browser():
    driver = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("chromium is not on the PATH")
    with driver.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def new_tab(browser):
    """Opens an address. Any error in the page, or request for another file, fails the test."""
    context, problems = browser.new_context(viewport={"width": 1280, "height": 720}), []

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
