"""Which nodes are active, and how they are stacked."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Self, TypeAlias, TypeVar

from aikit.chart.nodes import Node, Rule

# What a machine's history holds: the leaves at the bottom of each of its stacks.
Record: TypeAlias = tuple[Node, ...]


class Configuration:
    """An active node with all that is active below it. It never changes, so brains share it.

    `members` is a StateMachine's stack, bottom first, or a Parallel's regions.
    """

    __slots__ = ("_active", "leaf", "members", "node", "pushed_by")

    def __init__(
        self, node: Node, members: tuple[Self, ...] = (), pushed_by: Rule | None = None
    ) -> None:
        self.node = node
        self.members: tuple[Self, ...] = members
        self.pushed_by = pushed_by  # the requirement that put this member on its stack
        self.leaf: Node = members[0 if node.parallel else -1].leaf if members else node
        self._active: tuple[str, ...] | None = None

    @property
    def awake_members(self) -> tuple[Self, ...]:
        return self.members if self.node.parallel else self.members[-1:]

    @property
    def active(self) -> tuple[str, ...]:
        """The paths of the awake leaves."""
        if self._active is None:
            leaves = [part.node for part, awake in self.walk() if awake]
            self._active = tuple(node.path for node in leaves if not node.children)
        return self._active

    @property
    def done(self) -> bool:
        return self.node.kind.is_done(self)

    def awake(self, node: Node) -> Self | None:
        """The part for `node`, if it is awake. Call this on the root."""
        part = self
        for step in node.lineage[1:]:
            if not part.members:
                return None
            part = part.members[step.position if part.node.parallel else -1]
            if part.node is not step:
                return None
        return part

    def at(self, node: Node) -> Self:
        """The part for a node that is known to be awake."""
        part = self.awake(node)
        assert part is not None
        return part

    def walk(self, awake: bool = True) -> Iterator[tuple[Self, bool]]:
        """Every part, outermost and bottom first, with whether it is awake."""
        yield self, awake
        for member in self.members:
            yield from member.walk(awake and (self.node.parallel or member is self.members[-1]))

    def lane(self) -> list[Self]:
        """This part and the top members below it, down to a leaf or a Parallel."""
        parts = [self]
        while parts[-1].members and not parts[-1].node.parallel:
            parts.append(parts[-1].members[-1])
        return parts

    def record(self) -> Record:
        """What history keeps of this machine. History has no data, so it leaves out each state
        that needs constructor arguments.
        """
        nodes: list[Node] = []
        for member in self.members if self.node.parallel else self.members[:1]:
            if not member.node.blueprint.needs_arguments:
                nodes += member.record() or [member.node]
        return tuple(nodes)


K = TypeVar("K", bound=Configuration)
# Makes a configuration. The engine's gives back the same object for the same parts.
Make: TypeAlias = Callable[[Node, tuple[K, ...], Rule | None], K]
