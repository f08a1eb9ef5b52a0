"""The kinds of node: how each enters its members, and when it is done."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from aikit.chart.configuration import Configuration
    from aikit.chart.nodes import Node


class Kind:
    """A state, which has no members. Each other kind is a subclass."""

    name: ClassVar[str] = "state"  # as saves have it

    def first_members(self, node: Node) -> Sequence[Node]:
        """The members that are entered with `node`, when no target names one."""
        return ()

    def is_done(self, part: Configuration) -> bool:
        return False


class MachineKind(Kind):
    name = "machine"

    def first_members(self, node: Node) -> Sequence[Node]:
        return [next(iter(node.children.values()))]

    def is_done(self, part: Configuration) -> bool:
        return bool(part.members) and part.members[-1].node.final


class ParallelKind(Kind):
    name = "parallel"

    def first_members(self, node: Node) -> Sequence[Node]:
        return [*node.children.values()]

    def is_done(self, part: Configuration) -> bool:
        return bool(part.members) and all(region.done for region in part.members)
