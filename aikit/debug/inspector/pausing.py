"""Whether the game may tick: the pause, single steps, and the breakpoint that was hit."""

from time import monotonic

from aikit.debug.inspector.breakpoints import Hit
from aikit.debug.inspector.messages import PageCommand

_IDLE_SECONDS = 1.0  # with no tick for this long, a game is not said to be running


class Pause:
    """`progress` is always the value of `Capture.progress`. `hits` counts the hits so far."""

    def __init__(self) -> None:
        self.is_on = False
        self.hit: Hit | None = None
        self.hits = 0
        self._steps = 0  # those that were asked for and have not ended
        self._progress: object = None
        self._is_stepping = False  # whether the game has been let go for the first of those
        self._progressed_at: float | None = None

    @property
    def state(self) -> str:
        """For the page: "paused", "stepping", "running", or "idle" if the game does not tick."""
        if self.is_on:
            return "stepping" if self._steps else "paused"
        since = self._progressed_at
        return "idle" if since is None or monotonic() - since > _IDLE_SECONDS else "running"

    def notice(self, progress: object) -> None:
        """A step lasts until a tick has come, as a game need not tick after each poll."""
        if progress != self._progress:
            self._progressed_at = None if self._progress is None else monotonic()
            self._steps -= self._is_stepping
            self._progress, self._is_stepping = progress, False

    def start_afresh(self) -> None:
        """Another recorder is followed, whose progress says nothing about the last one's."""
        self.hit, self._progress, self._is_stepping = None, None, False

    def obey(self, command: PageCommand) -> None:
        if command == "resume":
            self.is_on, self.hit, self._steps, self._is_stepping = False, None, 0, False
        elif command == "step" and self.is_on:
            self._steps, self.hit = self._steps + 1, None
        else:
            self.is_on = True

    def stop_at(self, hit: Hit) -> None:
        """The steps that were asked for are still played."""
        self.is_on, self.hit, self.hits = True, hit, self.hits + 1

    def lets_go(self) -> bool:
        self._is_stepping = self._steps > 0
        return self._is_stepping or not self.is_on
