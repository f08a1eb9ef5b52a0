"""The server's thread. It checks who is calling, and passes messages on. It never sees the game."""

import asyncio
import logging
import secrets
import socket
import threading
from collections import deque
from contextlib import suppress
from http import HTTPStatus
from math import inf
from time import monotonic

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from aikit.debug.inspector.messages import MAX_BYTES, Breakpoint, PageCommand, PageQuestion, parse
from aikit.debug.replay.page import live_page

MAX_PAGES = 16
_LOOPBACK = "127.0.0.1"
_MAX_COMMANDS = 256  # that wait for `poll`; past that, the oldest are dropped
_CLOSE_SECONDS = 0.25  # how long a page has to answer the closing of its connection
_FLUSH_SECONDS = 2.0  # how long the last answers have to go out
# A tab that is reloaded closes its connection, fetches the page and connects again. It counts as
# open for this long after the first of those, and for this long after the second.
_RELOAD_SECONDS, _LOADING_SECONDS = 2.0, 20.0
_MAX_REASON_BYTES = 120  # the protocol's limit is 123
_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_REFUSAL = """<!doctype html><meta charset="utf-8"><title>Not this address</title>
<body style="margin: 3em; font: 16px system-ui, sans-serif">
<h1>This is not the inspector's address</h1>
<p>Each run of a game has a new address, even on the same port. If you have restarted the game, open
the one that it has now: the value of <code>inspector.url</code>.</p>
"""


class Page:
    """One open tab. It has at most one question waiting or one answer under way.

    The game's thread takes `question`, reads `breakpoints` and calls `send`. `breakpoints` is None
    until the page has spoken.
    """

    def __init__(self, connection: ServerConnection) -> None:
        self.question: PageQuestion | None = None
        self.breakpoints: frozenset[Breakpoint] | None = None
        self._connection, self._loop = connection, asyncio.get_running_loop()
        self._may_ask = asyncio.Event()
        self._may_ask.set()
        self._answers: asyncio.Queue[str] = asyncio.Queue()

    def send(self, answer: str) -> None:
        """Return at once, and leave the sending to the server's thread."""
        with suppress(RuntimeError):  # the server has stopped
            self._loop.call_soon_threadsafe(self._answers.put_nowait, answer)

    async def listen(self, commands: deque[PageCommand]) -> None:
        async for text in self._connection:
            message = parse(text)
            if message is None:
                await self._connection.close(CloseCode.POLICY_VIOLATION, "A message was malformed.")
                return
            if isinstance(message, frozenset):
                self.breakpoints = message
                continue
            self.breakpoints = self.breakpoints or frozenset()
            if isinstance(message, str):
                commands.append(message)
            else:
                await self._may_ask.wait()
                self._may_ask.clear()
                self.question = message

    async def speak(self) -> None:
        while True:
            await self._connection.send(await self._answers.get())
            self._answers.task_done()
            self._may_ask.set()

    async def flush(self) -> None:
        await self._answers.join()


class Server:
    """Serves the page on the loopback address until it is stopped.

    The game's thread reads `pages`, which is replaced and never changed, and takes from `commands`.
    """

    def __init__(self, port: int, title: str) -> None:
        self.pages: tuple[Page, ...] = ()
        self.commands: deque[PageCommand] = deque(maxlen=_MAX_COMMANDS)
        self._closed_at = self._served_at = -inf  # when the last page closed, and was fetched
        self._socket = socket.create_server((_LOOPBACK, port))
        port = self._socket.getsockname()[1]
        self._path = f"/{secrets.token_urlsafe(24)}/"
        self.url = f"http://{_LOOPBACK}:{port}{self._path}"
        # A browser leaves out the port that it assumes.
        hosts = [name if port == 80 else f"{name}:{port}" for name in (_LOOPBACK, "localhost")]
        self._html = {host: live_page(title, f"ws://{host}") for host in hosts}
        self._loop = asyncio.new_event_loop()
        self._farewell: asyncio.Future[str] = self._loop.create_future()
        self._connections: set[ServerConnection] = set()
        self._thread = threading.Thread(target=self._run, name="aikit inspector", daemon=True)
        self._thread.start()

    def expects_a_page(self) -> bool:
        """Whether a tab may be in the middle of a reload."""
        ends = self._closed_at + _RELOAD_SECONDS, self._served_at + _LOADING_SECONDS
        return monotonic() < max(ends)

    def stop(self, farewell: str) -> None:
        """Tell each page why, and free the port."""
        reason = farewell.encode("utf-8", "replace")[:_MAX_REASON_BYTES].decode("utf-8", "ignore")
        with suppress(RuntimeError):  # the thread has failed, and has said so
            self._loop.call_soon_threadsafe(self._farewell.set_result, reason)
        self._thread.join(_FLUSH_SECONDS + 4 * _CLOSE_SECONDS)
        self.pages = ()

    def _run(self) -> None:
        with self._socket, asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        # A logger outside the tree, so that a refused request prints nothing in the game's console.
        logger = logging.Logger("aikit.inspector")
        logger.addHandler(logging.NullHandler())
        server = await serve(
            self._attend,
            sock=self._socket,
            process_request=self._check,
            compression=None,
            server_header=None,
            max_size=MAX_BYTES,
            max_queue=4,
            close_timeout=_CLOSE_SECONDS,
            logger=logger,
        )
        reason = await self._farewell
        server.close(close_connections=False)
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*map(Page.flush, self.pages)), _FLUSH_SECONDS)
        closings = [each.close(CloseCode.GOING_AWAY, reason) for each in self._connections]
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*closings), _CLOSE_SECONDS)
        for connection in list(self._connections):
            connection.transport.abort()

    def _check(self, connection: ServerConnection, request: Request) -> Response | None:
        """Refuse a request, or answer it with the page. With None, it may open a connection.

        Another site can make a browser call here, under its own name too. `Origin` and `Host` give
        that away, and the token keeps out the machine's other users.
        """
        hosts, origins = (request.headers.get_all(name) for name in ("Host", "Origin"))
        token, rest = request.path[: len(self._path)], request.path[len(self._path) :]
        has_token = secrets.compare_digest(token.encode("utf-8", "replace"), self._path.encode())
        is_ours = len(hosts) == 1 and hosts[0] in self._html
        # A browser names no origin when it opens a page, and always does for a connection.
        if is_ours and (origins or rest == "socket"):
            is_ours = origins == [f"http://{hosts[0]}"]
        if not (has_token and is_ours):
            return _html(connection, HTTPStatus.FORBIDDEN, _REFUSAL)
        if rest == "socket":
            return None
        if rest.partition("?")[0]:
            return connection.respond(HTTPStatus.NOT_FOUND, "There is only the one page.\n")
        self._served_at = monotonic()
        return _html(connection, HTTPStatus.OK, self._html[hosts[0]])

    async def _attend(self, connection: ServerConnection) -> None:
        if len(self.pages) >= MAX_PAGES:
            reason = f"The game has {MAX_PAGES} pages open already. Close one, and reload this."
            await connection.close(CloseCode.TRY_AGAIN_LATER, reason)
            return
        page = Page(connection)
        self.pages += (page,)
        self._served_at = -inf
        self._connections.add(connection)
        jobs = (page.listen(self.commands), page.speak(), connection.wait_closed())
        tasks = [asyncio.create_task(job) for job in jobs]
        try:
            with suppress(ConnectionClosed):
                await next(asyncio.as_completed(tasks))
        finally:
            self._closed_at = monotonic()
            self.pages = tuple(each for each in self.pages if each is not page)
            self._connections.discard(connection)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)


def _html(connection: ServerConnection, status: HTTPStatus, html: str) -> Response:
    response = connection.respond(status, html.encode("utf-8", "replace").decode())
    del response.headers["Content-Type"]
    response.headers.update(_HEADERS)
    return response
