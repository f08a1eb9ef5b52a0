"""All that a page may say. Anything else is refused."""

import json
from typing import Any, Literal, TypeAlias, cast

from attrs import frozen

MAX_BYTES = 64_000
MAX_BREAKPOINTS = 50

PageCommand: TypeAlias = Literal["pause", "resume", "step"]


@frozen
class Breakpoint:
    """`name` is a state's path or a key's name. With no `agent`, it is for anyone."""

    kind: Literal["enters", "leaves", "writes", "raises"]
    name: str
    agent: str | None


@frozen
class AskLanes:
    """Every agent's lane from the frame `since`, unless the recording is still at `version`."""

    since: int
    version: str | None


@frozen
class AskMoment:
    """One frame: an agent's activity and boards, and where everyone was."""

    agent: str
    frame: int


@frozen
class AskAgent:
    """One agent's activities from the frame `since`."""

    agent: str
    since: int


PageQuestion: TypeAlias = AskLanes | AskMoment | AskAgent
PageMessage: TypeAlias = PageCommand | PageQuestion | frozenset[Breakpoint]


def parse(text: str | bytes) -> PageMessage | None:
    """The message, or None if it is malformed."""
    try:
        data = json.loads(text) if isinstance(text, str) else None
    except (ValueError, RecursionError):
        return None
    match data:
        case {"do": "pause" | "resume" | "step" as command, **rest} if not rest:
            return cast(PageCommand, command)
        case {"breakpoints": list(items), **rest} if not rest and len(items) <= MAX_BREAKPOINTS:
            found = [each for item in items if (each := _breakpoint(item))]
            return frozenset(found) if len(found) == len(items) else None
        case {"ask": "lanes", "since": since, "version": str() | None as version, **rest}:
            return AskLanes(since, version) if _is_frame(since) and not rest else None
        case {"ask": "moment", "agent": str(agent), "frame": frame, **rest}:
            return AskMoment(agent, frame) if _is_frame(frame) and not rest else None
        case {"ask": "agent", "agent": str(agent), "since": since, **rest}:
            return AskAgent(agent, since) if _is_frame(since) and not rest else None
    return None


def _breakpoint(item: Any) -> Breakpoint | None:
    match item:
        case {
            "kind": "enters" | "leaves" | "writes" | "raises" as kind,
            "name": str(name),
            "agent": str() | None as agent,
            **rest,
        } if not rest:
            return Breakpoint(kind, "" if kind == "raises" else name, agent)
    return None


def _is_frame(number: object) -> bool:
    return type(number) is int and 0 <= number < 2**53
