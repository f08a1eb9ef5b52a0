"""The kinds of node: how each enters its members, and when it has ended."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from aikit.chart.configuration import Configuration
    from aikit.chart.nodes import Node
    from aikit.chart.stages import StageReader


class Kind:
    """A state, which has no members. Each other kind is a subclass; tasks' are in the engine."""

    name: ClassVar[str] = "state"  # as saves and diagrams have it
    is_task: ClassVar[bool] = False
    # Whether its members are steps: it alone enters them, one at a time, and it may have none.
    has_steps: ClassVar[bool] = False
    # Whether it only adds to another member, under that one's name, as `step` and `loop` do.
    wraps: ClassVar[bool] = False

    def first_members(self, node: Node) -> Sequence[Node]:
        """The members that are entered with `node`, when no target names one."""
        return ()

    def outcome(self, part: Configuration) -> bool | None:
        """Whether its members show it to have succeeded or failed; None while it goes on."""
        return None

    def restarts(self) -> bool:
        """Whether a suspension exits its step, so that it begins again when it resumes."""
        return False

    def place(self, reader: StageReader) -> None:
        """Add its conditions and durations to a chart."""

    def events(self) -> tuple[object, ...]:
        """The events that end it."""
        return ()

    def options_text(self) -> list[str]:
        """What it was given, a phrase for each option, for diagrams."""
        return []

    def ways(self, node: Node) -> list[tuple[Node | None, Node, list[str]]]:
        """How a task gets to each step: from which other, or None from its start, and on what."""
        return []


class MachineKind(Kind):
    name = "machine"

    def first_members(self, node: Node) -> Sequence[Node]:
        return [next(iter(node.children.values()))]

    def outcome(self, part: Configuration) -> bool | None:
        top = part.members[-1].node if part.members else None
        return not top.failing if top and top.final else None


class ParallelKind(Kind):
    name = "parallel"

    def first_members(self, node: Node) -> Sequence[Node]:
        return [*node.children.values()]

    def outcome(self, part: Configuration) -> bool | None:
        outcomes = {region.outcome for region in part.members}
        return False if False in outcomes else True if outcomes == {True} else None


STATE = Kind()
