"""The game's side of the inspector: pausing, and answering pages within a budget of time."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from importlib.util import find_spec
from time import perf_counter
from typing import TYPE_CHECKING, Any, Self

from attrs import Factory, asdict, define

from aikit.conditions.readings import described
from aikit.debug.inspector.answers import answer, in_pieces, version_of
from aikit.debug.inspector.breakpoints import Breakpoints, Hit
from aikit.debug.inspector.messages import PageQuestion
from aikit.debug.record.capture import Capture
from aikit.debug.record.recorder import Recorder, capture_of
from aikit.debug.replay.tables import Charts
from aikit.errors import DefinitionError, MissingError, WrongTypeError, add_note
from aikit.states import label

if TYPE_CHECKING:
    from aikit.debug.inspector.server import Page

# One `poll` works for this share of the time since the last, within these bounds in seconds.
_SHARE, _LEAST, _MOST = 0.1, 0.002, 0.05


@define(eq=False)
class _Visitor:
    """What the game's thread keeps for one page."""

    charts: Charts = Factory(Charts)
    work: Iterator[None] | None = None


class Inspector:
    """Serves the replay page for a running game, with pause, single step and breakpoints.

    Open `url` in a browser on the same machine, and call `poll` once in each frame. It needs the
    extra `live`, and raises `MissingError` without it.

    - `recorder` is the `Recorder` whose world or brain the page shows.
    - `port` is the port to listen on; 0 takes a free one. One that is in use raises `OSError`.
    - `title` heads the page.

    >>> from aikit import World
    >>> from aikit.debug import Recorder
    >>> world = World()
    >>> with Inspector(Recorder(world)) as inspector:
    ...     for frame in range(3):
    ...         if inspector.poll():
    ...             world.tick(1 / 60)
    >>> world.ticks
    3
    """

    def __init__(self, recorder: Recorder, /, *, port: int = 0, title: str = "Inspector") -> None:
        self._breakpoints = Breakpoints(_checked(recorder, "Inspector"))
        if isinstance(port, bool) or not hasattr(port, "__index__") or not 0 <= port <= 65535:
            raise DefinitionError(
                f"Inspector: port is {port!r}. Give one up to 65535, or 0 for any that is free."
            )
        if find_spec("websockets") is None:
            raise MissingError(
                "the Inspector needs websockets. Install aikit with its extra `live`, as in "
                'pip install ".[live]".'
            )
        from aikit.debug.inspector.server import Server

        try:
            self._server = Server(int(port), str(title))
        except OSError as error:
            add_note(error, f"The Inspector cannot listen on port {port}. Give another, or 0.")
            raise
        self._is_closed = False
        self._visitors: dict[Page, _Visitor] = {}
        self._recorders = 0  # how many times `follow` has changed it
        self._last_poll = 0.0
        self._is_paused = False
        self._steps_due = 0
        self._step_began: str | None = None  # the recording's version then, while one is under way
        self._hit: Hit | None = None
        self._hits = 0

    @property
    def url(self) -> str:
        """The page's address. It holds a random token, and whoever has that can watch and pause."""
        return self._server.url

    def poll(self) -> bool:
        """Answer the open pages, and return False while one has paused the game.

        Call it once in each frame, between ticks and from the game's thread, also while the game is
        paused. It never waits for a page. With none open, or once closed, it returns True at once.
        """
        pages = self._server.pages
        if not (pages or self._visitors):
            return True
        self._greet(pages)
        self._obey()
        self._work()
        return self._may_tick()

    def follow(self, recorder: Recorder, /) -> None:
        """Show another recorder at the same address, as after a restart or on a new level."""
        capture = _checked(recorder, "Inspector.follow")
        self._breakpoints.set(frozenset())
        self._breakpoints, self._hit = Breakpoints(capture), None
        self._recorders += 1

    def close(self) -> None:
        """Stop serving, and tell the pages that the game has gone. The recorder goes on."""
        self._close("The game has gone.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = f" It raised {described(error)}" if isinstance(error, Exception) else ""
        self._close(f"The game has gone.{cause}")

    def __repr__(self) -> str:
        return "<closed Inspector>" if self._is_closed else f"<Inspector at {self.url}>"

    def _close(self, farewell: str) -> None:
        if not self._is_closed:
            self._is_closed = True
            self._server.stop(farewell)
            self._greet(())

    def _greet(self, pages: tuple[Page, ...]) -> None:
        """Keep up with which pages are open. Each one's breakpoints go when it does."""
        self._visitors = {page: self._visitors.get(page) or _Visitor() for page in pages}
        self._breakpoints.set(frozenset().union(*(page.breakpoints for page in pages)))
        if not pages:
            self._breakpoints.hit = None
            self._resume()

    def _obey(self) -> None:
        commands = self._server.commands
        while commands and self._visitors:
            command = commands.popleft()
            if command == "resume":
                self._resume()
            elif command == "step" and self._is_paused:
                self._steps_due, self._hit = self._steps_due + 1, None
            else:
                self._is_paused = True
        hit, self._breakpoints.hit = self._breakpoints.hit, None
        if hit is not None:
            self._resume()
            self._is_paused, self._hit, self._hits = True, hit, self._hits + 1

    def _resume(self) -> None:
        self._is_paused, self._steps_due, self._step_began, self._hit = False, 0, None, None

    def _may_tick(self) -> bool:
        """A step lasts until something is recorded, as a game need not tick after each poll."""
        if not self._is_paused:
            return True
        version = version_of(self._breakpoints.capture)
        if self._step_began != version:
            self._step_began = version if self._steps_due else None
            self._steps_due = max(self._steps_due - 1, 0)
        return self._step_began is not None

    def _work(self) -> None:
        """The clock only shares out the work. Nothing that the game does depends on it."""
        began = perf_counter()
        deadline = began + min(max(_SHARE * (began - self._last_poll), _LEAST), _MOST)
        if not self._last_poll:
            deadline = began + _LEAST
        for page, visitor in self._visitors.items():
            if page.question is not None:
                question, page.question = page.question, None
                visitor.work = self._answer(page, question, visitor.charts)
        busy = deque(each for each in self._visitors.values() if each.work)
        while busy and perf_counter() < deadline:
            visitor = busy.popleft()
            if visitor.work is not None and next(visitor.work, _DONE) is not _DONE:
                busy.append(visitor)
            else:
                visitor.work = None
        self._last_poll = perf_counter() if self._visitors else 0.0

    def _answer(self, page: Page, question: PageQuestion, charts: Charts) -> Iterator[None]:
        capture, recorder = self._breakpoints.capture, self._recorders
        fields: dict[str, Any]
        try:
            fields = yield from answer(question, capture, charts)
        except Exception as error:  # as from the text of a user's condition
            fields = {"error": described(error)}
        fields |= {
            "recorder": recorder,
            "oldest": capture.window.first,
            "closed": capture.is_closed,
            "paused": self._is_paused,
            "hit": self._hit and {**asdict(self._hit), "number": self._hits},
        }
        pieces = []
        for piece in in_pieces(fields):
            pieces.append(piece)
            yield None
        page.send("".join(pieces))


_DONE: Any = object()


def _checked(recorder: object, caller: str) -> Capture:
    if not isinstance(recorder, Recorder):
        raise WrongTypeError(f"{caller}({label(recorder)}): give a Recorder, as Recorder(world).")
    return capture_of(recorder)
