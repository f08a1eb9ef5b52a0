"""Which nodes are active, and how they are stacked."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple, Self, TypeAlias, TypeVar

from aikit.chart.nodes import Node, Rule, Stage

# What a machine's history holds: the leaves at the bottom of each of its stacks.
Record: TypeAlias = tuple[Node, ...]


class End(NamedTuple):
    """A stage that has ended though its node is still active.

    If it is `vacant`, that stage and all inside it have exited, or were never entered. The node
    then has no instance, no members and no hooks, and only shows where the brain has got to.
    """

    stage: Stage
    succeeded: bool
    vacant: bool = False


class Configuration:
    """An active node with all that is active below it. It never changes, so brains share it.

    `members` is a StateMachine's stack, bottom first, a Parallel's regions, or a task's step. Each
    is a configuration too, and is called a *part* of the root's.
    """

    __slots__ = (
        *("_active", "ended", "leaf", "members", "members_outcome"),
        *("node", "outcome", "pushed_by", "running"),
    )

    def __init__(
        self,
        node: Node,
        members: tuple[Self, ...] = (),
        pushed_by: Rule | None = None,
        ended: End | None = None,
    ) -> None:
        self.node = node
        self.members: tuple[Self, ...] = members
        self.pushed_by = pushed_by  # the requirement that put this member on its stack
        self.leaf: Node = members[0 if node.parallel else -1].leaf if members else node
        self.ended = ended
        self.members_outcome = _outcome_of_members(node, members)
        # Whether the node as a whole has succeeded or failed; None while it goes on.
        self.outcome: bool | None = None
        if ended is not None and ended.stage.depth == 0:
            self.outcome = ended.succeeded
        elif not node.stages[0].kind.wraps:
            self.outcome = self.members_outcome
        self.running = True  # False if the brain has not started, or has stopped
        self._active: tuple[str, ...] | None = None

    @property
    def is_vacant(self) -> bool:
        return self.ended is not None and self.ended.vacant

    @property
    def entered_stages(self) -> tuple[Stage, ...]:
        """The node's stages that have been entered, and have not exited."""
        return self.open_stages if self.is_vacant else self.node.stages

    @property
    def open_stages(self) -> tuple[Stage, ...]:
        """The node's stages that have not ended."""
        return self.node.stages[: self.ended.stage.depth] if self.ended else self.node.stages

    @property
    def awake_members(self) -> tuple[Self, ...]:
        return self.members if self.node.parallel else self.members[-1:]

    @property
    def live_members(self) -> tuple[Self, ...]:
        """The awake members that still tick and hear events.

        There are none once a task has ended this node. In a Parallel that has failed, they are only
        the regions that have ended, so that those regions' own rules can lead on.
        """
        if self.ended is not None:
            return ()
        if self.node.parallel and self.members_outcome is False:
            return tuple(region for region in self.members if region.done)
        return self.awake_members

    @property
    def active(self) -> tuple[str, ...]:
        """The paths of the awake leaves."""
        if self._active is None:
            leaves = [part.node for part, awake in self.walk() if awake and not part.members]
            self._active = tuple(node.path or node.name for node in leaves if self.running)
        return self._active

    @property
    def done(self) -> bool:
        return self.outcome is not None

    def awake(self, node: Node) -> Self | None:
        """Return the part for `node` if that is awake, else None. Call this on the root."""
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
        """Yield every part with whether it is awake: outer before inner, stacks bottom first."""
        yield self, awake
        for member in self.members:
            yield from member.walk(awake and (self.node.parallel or member is self.members[-1]))

    def lane(self) -> list[Self]:
        """List this part and the chain of top members in it, to a leaf, a Parallel or an end."""
        parts = [self]
        while parts[-1].members and not (parts[-1].node.parallel or parts[-1].ended):
            parts.append(parts[-1].members[-1])
        return parts

    def record(self) -> Record:
        """Return the nodes to remember as this machine's history.

        History keeps no data, so it leaves out each state that needs constructor arguments.
        """
        nodes: list[Node] = []
        if self.node.kind.has_steps:
            return ()  # a task always begins at its beginning
        for member in self.members if self.node.parallel else self.members[:1]:
            if not member.node.blueprint.needs_arguments:
                nodes += member.record() or [member.node]
        return tuple(nodes)


def _outcome_of_members(node: Node, members: tuple[Configuration, ...]) -> bool | None:
    """Return whether a machine's members mean success or failure, or None while it goes on."""
    if not members or node.kind.has_steps:
        return None
    if node.has_stack:
        top = members[-1].node
        return not top.failing if top.final else None
    outcomes = {region.outcome for region in members}
    return False if False in outcomes else True if outcomes == {True} else None


K = TypeVar("K", bound=Configuration)
# A function that makes a configuration. The engine's returns one object for equal arguments.
Make: TypeAlias = Callable[[Node, tuple[K, ...], Rule | None, End | None], K]
