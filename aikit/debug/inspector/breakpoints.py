"""Noticing that something which a page waits for has been recorded."""

from attrs import define, frozen

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node
from aikit.conditions.readings import described
from aikit.debug.explain.destinations import exited_by
from aikit.debug.explain.frames import StepFailed
from aikit.debug.inspector.messages import Breakpoint
from aikit.debug.record.capture import Capture
from aikit.debug.record.outlines import Notable
from aikit.engine.tooling import Failure, Fired, TurnEnded, chart_in


@frozen
class Hit:
    frame: int
    agent: str | None
    text: str


@define(eq=False)
class Breakpoints:
    """Watches a capture, and keeps the first hit until somebody takes it."""

    capture: Capture
    wanted: frozenset[Breakpoint] = frozenset()
    hit: Hit | None = None

    def set(self, wanted: frozenset[Breakpoint]) -> None:
        """With none, it is not told of anything, and so costs the game nothing."""
        others = tuple(each for each in self.capture.watchers if each is not self)
        self.wanted, self.capture.watchers = wanted, (*others, self) if wanted else others

    def noted(
        self, agent: str, notable: Notable, before: Configuration, after: Configuration
    ) -> None:
        """A state is entered when it wakes, and left when it is exited or suspended."""
        if self.hit is not None or isinstance(notable, StepFailed | TurnEnded):
            return
        if isinstance(notable, Failure):
            self._check(Breakpoint("raises", "", agent), f"{agent} raised {notable.error}")
            return
        if isinstance(notable, Fired):
            was, again = _awake(before), set(map(_path, exited_by(notable.move, before)))
        else:
            was, again = {} if notable.kind == "spawned" else _awake(before), set()
        now = _awake(after)
        for path in was:
            if path not in now or path in again:
                self._check(Breakpoint("leaves", path, agent), f"{agent} left {path}")
        for path in now:
            if path not in was or path in again:
                self._check(Breakpoint("enters", path, agent), f"{agent} entered {path}")

    def wrote(self, agent: str | None, board: str, key: str) -> None:
        who = "the game" if agent is None else agent
        for name in _key_names(key):
            self._check(Breakpoint("writes", name, agent), f"{who} wrote {key} on {board}")

    def flaw_of(self, wanted: Breakpoint) -> str:
        """Why a breakpoint cannot be hit as the game is now; "" if it can."""
        capture, name = self.capture, wanted.name
        if capture.is_closed:
            return "the recorder is closed"
        names = capture.tracks if wanted.agent is None else [wanted.agent]
        tracks = (found[-1] for each in names if (found := capture.tracks.get(each)))
        configs = {t.outline.config for t in tracks if capture.frame_of_leaving(t) is None}
        if wanted.agent is not None and not configs:
            return f"{wanted.agent} is not in the world"
        if wanted.kind == "writes":
            is_declared = any(map(capture.boards.is_declared, _key_names(name)))
            return "" if is_declared else "no board has that key"
        if wanted.kind == "raises" or any(name in chart_in(each).nodes for each in configs):
            return ""
        return f"{wanted.agent} has no such state" if wanted.agent else "nobody has that state"

    def _check(self, what: Breakpoint, text: str) -> None:
        if self.hit is None and not self.wanted.isdisjoint(
            (what, Breakpoint(what.kind, what.name, None))
        ):
            self.hit = Hit(self.capture.frame.number, what.agent, text)


def _key_names(name: str) -> tuple[str, str]:
    """A write of the fact `threats['player']` is also one of the key `threats`."""
    return name, name.partition("[")[0]


def hit_of(error: BaseException, capture: Capture) -> Hit | None:
    """Where an exception was raised, if a brain raised it in the last tick."""
    frames, text = capture.window.frames_of(None), described(error)
    for name, tracks in capture.tracks.items():
        for frame, each, _ in tracks[-1].notes(range(frames[0].number, capture.frame.number + 1)):
            if isinstance(each, Failure) and each.error == text:
                return Hit(frame, name, f"{name} raised {text} (in {each.place})")
    return None


def _awake(config: Configuration) -> dict[str, None]:
    """By path, since a reload may come between two configurations."""
    return {part.node.path: None for part, awake in config.walk() if awake and part.node.parent}


def _path(node: Node) -> str:
    return node.path
