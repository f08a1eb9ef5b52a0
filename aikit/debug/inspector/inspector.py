"""The game's side of the inspector: pausing, and answering pages within a budget of time."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from importlib.util import find_spec
from threading import get_ident
from time import perf_counter
from typing import TYPE_CHECKING, Any, Self

from attrs import Factory, asdict, define

from aikit.conditions.readings import described
from aikit.debug.inspector.answers import answer, in_pieces
from aikit.debug.inspector.breakpoints import Breakpoints, hit_of
from aikit.debug.inspector.messages import AskLanes, AskMoment, PageQuestion
from aikit.debug.inspector.pausing import Pause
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
    recorder: int = 0  # the one that it was last told of
    since: int = 0  # it has that one's lanes up to this frame
    agent: str = ""  # the one that it last asked about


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
        self._is_closed = self._is_attended = False
        self._visitors: dict[Page, _Visitor] = {}
        self._recorders = 0  # how many times `follow` has changed it
        self._last_poll = 0.0
        self._thread = get_ident()  # the game's
        self._pause = Pause()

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
        if not (pages or self._is_attended):
            return True
        self._thread = get_ident()
        self._greet(pages)
        self._obey()
        self._work()
        return self._pause.lets_go()

    def follow(self, recorder: Recorder, /) -> None:
        """Show another recorder at the same address, as after a restart or on a new level."""
        capture = _checked(recorder, "Inspector.follow")
        wanted = self._breakpoints.wanted
        self._breakpoints.set(frozenset())
        self._breakpoints = Breakpoints(capture)
        self._breakpoints.set(wanted)
        self._pause.start_afresh()
        self._recorders += 1
        for visitor in self._visitors.values():
            visitor.since = 0

    def close(self) -> None:
        """Stop serving, and tell the pages that the game has gone. The recorder goes on."""
        self._close(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        self._close(error if isinstance(error, Exception) else None)

    def __repr__(self) -> str:
        return "<closed Inspector>" if self._is_closed else f"<Inspector at {self.url}>"

    def _close(self, error: Exception | None) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        try:
            # The game's objects are read on no thread but its own.
            if self._thread == get_ident():
                self._say_last_words(error)
        finally:
            cause = "" if error is None else f" It raised {described(error)}"
            self._server.stop(f"The game has gone.{cause}")
            self._greet(())

    def _say_last_words(self, error: Exception | None) -> None:
        """Bring each page up to the last frame, which it can no longer ask about."""
        capture, pages = self._breakpoints.capture, self._server.pages
        hit = hit_of(error, capture) if error is not None and pages else None
        if hit:
            self._pause.stop_at(hit)
        for page in pages:
            visitor = self._visitors.get(page) or _Visitor()
            agent = hit.agent if hit and hit.agent else visitor.agent
            moment = AskMoment(agent, hit.frame if hit else capture.frame.number)
            deque(visitor.work or (), maxlen=0)
            for question in AskLanes(visitor.since, None), moment:
                deque(self._answer(page, question, visitor, unasked=asdict(question)), maxlen=0)

    def _greet(self, pages: tuple[Page, ...]) -> None:
        """Keep up with which pages are open. The pause and the breakpoints outlast a reload."""
        self._visitors = {page: self._visitors.get(page) or _Visitor() for page in pages}
        self._is_attended = not self._is_closed and (bool(pages) or self._server.expects_a_page())
        wishes = [page.breakpoints for page in pages if page.breakpoints is not None]
        if wishes or not self._is_attended:
            self._breakpoints.set(frozenset().union(*wishes))
        if not self._is_attended:
            self._server.commands.clear()
            self._breakpoints.hit, self._pause = None, Pause()

    def _obey(self) -> None:
        self._pause.notice(self._breakpoints.capture.progress())
        while self._server.commands:
            self._pause.obey(self._server.commands.popleft())
        hit, self._breakpoints.hit = self._breakpoints.hit, None
        if hit is not None:
            self._pause.stop_at(hit)

    def _work(self) -> None:
        """The clock only shares out the work. Nothing that the game does depends on it."""
        began = perf_counter()
        deadline = began + min(max(_SHARE * (began - self._last_poll), _LEAST), _MOST)
        if not self._last_poll:
            deadline = began + _LEAST
        for page, visitor in self._visitors.items():
            if page.question is not None:
                question, page.question = page.question, None
                visitor.work = self._answer(page, question, visitor)
        busy = deque(each for each in self._visitors.values() if each.work)
        while busy and perf_counter() < deadline:
            visitor = busy.popleft()
            if visitor.work is not None and next(visitor.work, _DONE) is not _DONE:
                busy.append(visitor)
            else:
                visitor.work = None
        self._last_poll = perf_counter() if self._visitors else 0.0

    def _answer(
        self, page: Page, question: PageQuestion, visitor: _Visitor, **fields: Any
    ) -> Iterator[None]:
        breakpoints, recorder, pause = self._breakpoints, self._recorders, self._pause
        capture = breakpoints.capture
        try:
            fields |= yield from answer(question, capture, visitor.charts)
        except Exception as error:  # as from the text of a user's condition
            fields["error"] = described(error)
        if isinstance(question, AskLanes):
            flaws = ((each, breakpoints.flaw_of(each)) for each in page.breakpoints or ())
            fields["flaws"] = [{**asdict(each), "flaw": flaw} for each, flaw in flaws if flaw]
        else:
            visitor.agent = question.agent
        is_current = recorder == self._recorders
        if is_current and isinstance(question, AskLanes) and recorder == visitor.recorder:
            visitor.since = question.since
        visitor.recorder = recorder
        hit = pause.hit if is_current else None
        fields |= {
            "recorder": recorder,
            "oldest": capture.window.first,
            "closed": capture.is_closed,
            "state": pause.state,
            "hit": hit and {**asdict(hit), "number": pause.hits},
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
