"""Driving the system's Firefox over WebDriver BiDi, since Playwright drives only its own build."""

import json
import re
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests.debug.pages.browsing import PATIENCE
from tests.debug.pages.games import wait_until

# With no name lookups it reaches nothing but the tests' own addresses. Scrollbars take room.
PREFERENCES = {"network.dns.disabled": True, "widget.gtk.overlay-scrollbars.enabled": False}
KEYS = {"End": "\ue010", "Home": "\ue011", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}


@contextmanager
def launched(program, profile):
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", profile]
    log = profile / "output.txt"
    with (
        log.open("w") as output,
        subprocess.Popen(
            [*command, "--remote-debugging-port", "0"], stdout=output, stderr=output
        ) as process,
    ):
        try:
            wait_until(lambda: _address_in(log) or process.poll() is not None)
            assert _address_in(log), log.read_text()
            with connect(f"{_address_in(log)}/session", proxy=None, max_size=None) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()


def _address_in(log):
    found = re.search(r"listening on (ws://\S+)\n", log.read_text())
    return found and found[1]


class Firefox:
    """One tab. `errors` has what its pages have raised or logged as errors."""

    def __init__(self, connection):
        self._connection, self._ids, self.errors = connection, count(), []
        self._ask("session.new", capabilities={})
        self._ask("session.subscribe", events=["log.entryAdded"])
        self._tab = self._ask("browsingContext.create", type="tab")["context"]
        self._tell("setViewport", viewport={"width": 1280, "height": 720})

    def open(self, address):
        for url in ("about:blank", address):
            self._tell("navigate", url=url, wait="complete")
        return self

    def reload(self):
        self._tell("reload", wait="complete")
        return self

    def evaluate(self, expression):
        answer = self._ask(
            "script.evaluate",
            expression=f"JSON.stringify(({expression}) ?? null)",
            target={"context": self._tab},
            awaitPromise=False,
        )
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def texts(self, selector):
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.map(each => each.textContent)")

    def at(self, agent, frame):
        wait_until(lambda: self.evaluate("document.body.dataset.shown") == f"{agent}:{frame}")
        return self

    def wait_for_text(self, selector, text):
        wait_until(lambda: self.texts(selector) == [text])
        return self

    def press(self, *keys):
        actions = [
            {"type": kind, "value": KEYS.get(key, key)}
            for key in keys
            for kind in ("keyDown", "keyUp")
        ]
        source = {"type": "key", "id": "keys", "actions": actions}
        self._ask("input.performActions", context=self._tab, actions=[source])
        return self

    def _tell(self, command, **parameters):
        self._ask(f"browsingContext.{command}", context=self._tab, **parameters)

    def _ask(self, method, **parameters):
        number = next(self._ids)
        self._connection.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while (message := json.loads(self._connection.recv(PATIENCE))).get("id") != number:
            if message["params"].get("level") == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]
