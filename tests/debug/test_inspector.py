"""The inspector's server and its `poll`, with a plain client in the place of a page."""

import gc
import json
import socket
import sys
import threading
import time
import tracemalloc
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from aikit import Condition, DefinitionError, Fail, MissingError, StateMachine, World, state, value
from aikit.blackboard import Key
from aikit.debug import Inspector, Recorder
from aikit.debug.inspector import inspector as inspector_module
from aikit.debug.inspector import server
from tests.support import Probe, fail

x = value(Probe, "x")
ALARM = Key("alarm", int, ttl=2)
LANES = {"ask": "lanes", "since": 0, "version": None}


def guard():
    fight = StateMachine("fight", "Chase", "Attack")
    fight.go("Chase", to="Attack", on="near")
    fight.go("Attack", to="Attack", on="again")
    m = StateMachine("guard", "Patrol", fight, state("Broken", enter=fail))
    m.push("Patrol", to=fight, when=x > 0)
    m.pop(fight, when=x < 0)
    m.go("Patrol", to="Chase", on="slip", do=fail)
    return m


class Game:
    def __init__(self, stack, agents=("ana", "bo"), **options):
        self.stack, self.world, self.machine = stack, World(), guard()
        for name in agents:
            self.world.spawn(name, self.machine, Probe())
        self.recorder = Recorder(self.world, **options)
        self.inspector = stack.enter_context(Inspector(self.recorder))
        self.url = urlsplit(self.inspector.url)

    def connect(self, path=None, **options):
        options.setdefault("origin", f"http://{self.url.netloc}")
        address = f"ws://{self.url.netloc}{path or self.url.path}socket"
        return self.stack.enter_context(connect(address, proxy=None, close_timeout=0.1, **options))

    def get(self, path=None, **headers):
        with closing(HTTPConnection(self.url.hostname, self.url.port, timeout=10)) as client:
            client.request("GET", path or self.url.path, headers=headers)
            response = client.getresponse()
            return response.status, response.read().decode(), response.headers

    def ask(self, page, question=LANES, between=lambda: None):
        """Poll until the answer comes, by when the game has read all that was sent before."""
        page.send(json.dumps(question))
        for _ in range(5000):
            self.inspector.poll()
            between()
            try:
                return json.loads(page.recv(timeout=0.002))
            except TimeoutError:
                continue
        pytest.fail("no answer came")

    def tell(self, page, **message):
        page.send(json.dumps(message))
        return self.ask(page)

    def run(self, frames=5):
        for _ in range(frames):
            if self.inspector.poll():
                self.world.tick(1)
        return self.world.ticks

    def wait_for_pages(self, count):
        for _ in range(5000):
            if len(self.inspector._server.pages) == count:
                return
            time.sleep(0.002)
        pytest.fail(f"the server never had {count} pages")


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def game(stack):
    return Game(stack)


def test_it_serves_the_page_on_the_loopback_address_under_a_random_token(game, stack):
    status, html, headers = game.get()
    assert (game.url.hostname, status) == ("127.0.0.1", 200)
    assert game.inspector._server._socket.getsockname()[0] == "127.0.0.1"
    assert f'connect-src ws://{game.url.netloc}"' in html
    assert (headers["Referrer-Policy"], headers["X-Frame-Options"]) == ("no-referrer", "DENY")
    assert game.get(Host=f"localhost:{game.url.port}")[0] == 200
    assert len(game.url.path) > 30 and game.url.path != Game(stack).url.path


def test_a_wrong_token_host_or_origin_gets_no_page(game):
    for path in ("/", game.url.path[:-2] + "/", game.url.path.swapcase(), "/%C3%A9/"):
        assert game.get(path)[0] == 403
    for host in ("other.invalid", f"other.invalid:{game.url.port}", "127.0.0.1"):
        assert game.get(Host=host)[0] == 403
    assert game.get(Origin="http://other.invalid")[0] == 403
    assert game.get(game.url.path + "replay.css")[0] == 404
    assert game.url.path not in game.get("/")[1]


def test_a_wrong_token_host_or_origin_gets_no_connection(game, capfd):
    own = f"http://{game.url.netloc}"
    origins = None, "null", "http://other.invalid", own + "0", f"http://localhost:{game.url.port}"
    for options in ({"path": "/wrong/"}, *({"origin": each} for each in origins)):
        with pytest.raises(InvalidStatus, match="403"):
            game.connect(**options)
    # A name that has been made to lead here comes with its own Host and Origin.
    with (
        socket.create_connection((game.url.hostname, game.url.port)) as opened,
        pytest.raises(InvalidStatus, match="403"),
        connect(
            f"ws://other.invalid{game.url.path}socket", sock=opened, origin="http://other.invalid"
        ),
    ):
        pass
    assert (game.run(), capfd.readouterr().err) == (5, "")


@pytest.mark.slow
@pytest.mark.parametrize(
    "message",
    [
        *("", "{", "[]", "[" * 30_000, '"pause"', b'{"do": "pause"}', '{"do": "quit"}'),
        '{"do": "pause", "also": 1}',
        '{"ask": "lanes", "since": -1, "version": null}',
        '{"ask": "lanes", "since": true, "version": null}',
        '{"ask": "moment", "agent": ["ana"], "frame": 0}',
        '{"ask": "agent", "agent": "ana", "since": 1e999}',
        '{"breakpoints": [{"kind": "eval", "name": "1", "agent": null}]}',
        json.dumps({"breakpoints": [{"kind": "raises", "name": "", "agent": None}] * 51}),
        " " * 70_000 + '{"do": "pause"}',
    ],
    ids=lambda message: repr(message[-40:]),
)
def test_a_malformed_or_oversized_message_ends_its_connection_and_nothing_else(game, message):
    page, other = game.connect(), game.connect()
    page.send(message)
    with pytest.raises(ConnectionClosed) as closed:
        page.recv(timeout=10)
    assert closed.value.rcvd.code == (1009 if len(message) > 64_000 else 1008)
    assert game.run() == 5 and game.ask(other)["state"] != "paused"


def test_the_lanes_and_a_moment_are_those_of_a_saved_recording(game):
    page = game.connect()
    game.run(2)
    game.world["bo"].ctx.x = 1
    game.run(2)
    answer = game.ask(page)
    lanes = answer["document"]
    assert lanes["ticks"] == [0, 1, 2, 3, 4]
    assert [each["lane"]["starts"] for each in lanes["agents"]] == [[0], [0, 3]]
    assert "document" not in game.ask(page, {**LANES, "version": answer["version"]})
    moment = game.ask(page, {"ask": "moment", "agent": "bo", "frame": 3})["document"]
    assert moment["scenes"][0]["notes"] == [
        {"kind": "change", "text": "push Patrol -> fight/Chase (x > 0)"}
    ]
    assert (len(lanes["charts"]), moment["charts"], moment["agents"][0]["values"]) == (1, [], [1])
    assert "document" not in game.ask(page, {"ask": "moment", "agent": "bo", "frame": 99})
    assert not game.ask(page, {"ask": "moment", "agent": "nobody", "frame": 3})["document"][
        "agents"
    ]


def test_pause_step_and_resume(game):
    page = game.connect()
    assert game.tell(page, do="pause")["state"] == "paused" and game.run() == 0
    game.tell(page, do="step")
    assert game.run() == 1
    game.tell(page, do="step"), game.tell(page, do="step")
    assert game.run() == 3
    assert game.tell(page, do="resume")["state"] != "paused" and game.run() == 8


@pytest.mark.parametrize("abruptly", [False, True])
def test_closing_the_last_tab_ends_a_pause_and_its_breakpoints(game, abruptly, monkeypatch):
    monkeypatch.setattr(server, "_RELOAD_SECONDS", 0)
    first, second = game.connect(), game.connect()
    game.tell(second, breakpoints=[{"kind": "enters", "name": "fight", "agent": None}])
    game.tell(first, do="pause")
    first.close()
    game.wait_for_pages(1)
    assert game.run() == 0
    second.socket.shutdown(socket.SHUT_RDWR) if abruptly else second.close()
    game.wait_for_pages(0)
    game.world["ana"].ctx.x = 1
    assert (game.run(), game.recorder._capture.watchers) == (5, ())
    assert game.ask(game.connect())["state"] != "paused"


def test_the_pause_and_the_breakpoints_last_while_a_tab_may_be_reloading(game, monkeypatch):
    monkeypatch.setattr(server, "_RELOAD_SECONDS", 0)
    page = game.connect()
    game.tell(page, breakpoints=[{"kind": "enters", "name": "fight", "agent": None}])
    game.get()
    page.close()
    game.wait_for_pages(0)
    game.world["ana"].ctx.x = 1
    assert game.run() == 1
    assert game.ask(game.connect())["hit"]["text"] == "ana entered fight"


def slip(brain):
    with pytest.raises(KeyError):
        brain.send("slip")


def play(game):
    """Each of these is one frame, after which the game polls."""
    world, ana = game.world, game.world["ana"]
    yield lambda: world.tick(1)
    yield lambda: (setattr(world["bo"].ctx, "x", 1), world.tick(1))
    yield lambda: (setattr(ana.ctx, "x", 1), world.tick(1))
    yield lambda: ana.send("near")
    yield lambda: ana.send("again")
    yield lambda: (setattr(ana.ctx, "x", -1), world.tick(1))
    yield lambda: world.board.__setitem__(ALARM, 1)
    yield lambda: (world.tick(1), world.tick(1))
    yield lambda: slip(ana)
    yield lambda: world.spawn("cy", game.machine, Probe())
    yield lambda: world.despawn("bo")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "name", "agent", "hits"),
    [
        ("enters", "fight", None, ["1: bo entered", "2: ana entered", "8: ana entered"]),
        ("enters", "fight/Attack", "ana", ["3: ana entered", "4: ana entered"]),
        ("enters", "Patrol", None, ["5: ana entered", "9: cy entered"]),
        ("leaves", "Patrol", "ana", ["2: ana left", "8: ana left"]),
        ("leaves", "fight/Chase", "bo", ["10: bo left"]),
        ("writes", "alarm", None, ["6: the game wrote alarm on root"]),
        ("writes", "alarm", "ana", []),
        ("raises", "", None, ["8: ana raised KeyError: 'boom'"]),
    ],
)
def test_a_breakpoint_pauses_the_game_at_its_next_poll(game, kind, name, agent, hits):
    page, found = game.connect(), []
    game.tell(page, breakpoints=[{"kind": kind, "name": name, "agent": agent}])
    for number, frame in enumerate(play(game)):
        frame()
        if not game.inspector.poll():
            found.append(f"{number}: {game.ask(page)['hit']['text']}".removesuffix(f" {name}"))
            assert game.tell(page, do="resume")["hit"] is None
    assert found == hits


def test_a_step_that_fails_hits_no_breakpoint(game):
    m = StateMachine("m", state("Dig", update=lambda ctx, dt: Fail()))
    game.world.spawn("cy", m, None)
    game.tell(game.connect(), breakpoints=[{"kind": "raises", "name": "", "agent": None}])
    assert game.run() == 5


def test_the_game_s_objects_are_touched_only_in_poll(game):
    threads = []

    class Body:
        def __repr__(self):
            threads.append(threading.current_thread())
            return "Body"

    game.world.board[Key("body", Body)] = Body()
    threads.clear()
    page = game.connect()
    page.send(json.dumps({"ask": "moment", "agent": "ana", "frame": 0}))
    with pytest.raises(TimeoutError):
        page.recv(timeout=0.2)
    assert threads == []
    assert '"Body"' in json.dumps(game.ask(page))
    assert set(threads) == {threading.current_thread()}


def test_a_long_answer_is_spread_over_many_polls_while_the_window_moves(stack, monkeypatch):
    monkeypatch.setattr(inspector_module, "perf_counter", iter(range(1, 10**9)).__next__)
    for name, units in (("_LEAST", 20), ("_MOST", 20)):
        monkeypatch.setattr(inspector_module, name, units)
    game = Game(stack, [str(number) for number in range(300)], window=5)
    page = game.connect()
    answer = game.ask(page, between=lambda: game.world.tick(1))
    assert len(answer["document"]["agents"]) == 300
    assert answer["oldest"] > answer["document"]["first"] + 10


@pytest.mark.slow
def test_a_tab_that_asks_and_never_reads_neither_stalls_the_game_nor_grows_its_memory(stack):
    game = Game(stack, [f"{number:0999}" for number in range(500)], window=2)
    # Left alone, the system enlarges this buffer when it likes, which lets one more answer out.
    tab = stack.enter_context(socket.socket())
    tab.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65_536)
    tab.connect((game.url.hostname, game.url.port))
    page = game.connect(sock=tab, max_queue=1, max_size=None)
    for _ in range(200):
        page.send(json.dumps(LANES))
    game.wait_for_pages(1)
    (connection,) = game.inspector._server._connections

    def is_blocked_for_a_while():
        """One idle poll proves nothing, as there are some between any two answers."""
        blocked = True
        for _ in range(150):
            assert game.inspector.poll()
            (visitor,) = game.inspector._visitors.values()
            blocked &= not visitor.work and connection.transport.get_write_buffer_size() > 0
            time.sleep(0.001)
        return blocked

    def held():
        assert any(is_blocked_for_a_while() for _ in range(200)), "the answers never stopped"
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        # Each answer has half a megabyte, so the buffers between the two soon fill.
        before, after = held(), held()
    finally:
        tracemalloc.stop()
    assert after < 5_000_000 and after - before < 100_000
    assert game.ask(game.connect(max_size=None))["document"]["ticks"] == [0]


def test_tabs_that_come_and_go_leave_nothing_behind(game):
    for _ in range(30):
        with game.connect() as page:
            page.send(json.dumps(LANES))
            game.run(1)
    game.wait_for_pages(0)
    game.run(1)
    assert (game.inspector._visitors, game.inspector._server._connections) == ({}, set())


@pytest.mark.slow
def test_one_page_too_many_is_told_so(game):
    pages = [game.connect() for _ in range(17)]
    with pytest.raises(ConnectionClosed, match="16 pages open already"):
        pages[-1].recv(timeout=10)


def test_what_an_answer_raises_goes_to_the_page_and_not_into_the_game(stack):
    class Moody(Condition):
        is_broken = False

        def evaluate(self, ctx):
            return False

        def __str__(self):
            return fail() if self.is_broken else "moody"

    game, m = Game(stack, ()), StateMachine("m", "A", "B")
    m.go("A", to="B", when=Moody())
    game.world.spawn("ana", m, None)
    Moody.is_broken = True
    assert game.ask(game.connect())["error"] == "KeyError: 'boom'"


def test_closing_tells_the_pages_why_frees_the_port_and_lets_the_game_run(game):
    page = game.connect()
    game.tell(page, do="pause")
    with pytest.raises(ExceptionGroup), game.inspector:
        raise ExceptionGroup("tick 1", [KeyError("é" * 200)])
    with pytest.raises(ConnectionClosed, match=r"The game has gone\. It raised KeyError: 'éé"):
        while "unasked" in page.recv(timeout=10):
            pass
    game.inspector.close()
    assert (game.run(), game.inspector._server._thread.is_alive()) == (5, False)
    Inspector(game.recorder, port=game.url.port).close()


@pytest.mark.slow
def test_it_can_follow_another_recorder(game):
    page, world = game.connect(), World()
    before = game.ask(page)
    world.spawn("cy", game.machine, Probe())
    game.inspector.follow(Recorder(world))
    after = game.ask(page)
    assert after["recorder"] != before["recorder"]
    assert [each["name"] for each in after["document"]["agents"]] == ["cy"]


def test_wrong_arguments_are_refused_with_the_fix(game, monkeypatch):
    for use in (Inspector, game.inspector.follow):
        with pytest.raises(DefinitionError, match=r"give a Recorder, as Recorder\(world\)"):
            use(game.world)
    for port in (-1, 70_000, "80", 1.5, True):
        with pytest.raises(DefinitionError, match="0 for any that is free"):
            Inspector(game.recorder, port=port)
    with pytest.raises(OSError, match="cannot listen on port"):
        Inspector(game.recorder, port=game.url.port)
    monkeypatch.setitem(sys.modules, "websockets", None)
    with pytest.raises(MissingError, match="its extra `live`"):
        Inspector(game.recorder)
