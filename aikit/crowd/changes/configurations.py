"""Configurations, cut at each region and numbered, so that regions do not multiply.

In a lane's configuration a region is a *stub*: its node, with no members.
"""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node
from aikit.crowd.storage.placement import Placement, begins_lane
from aikit.crowd.storage.table import Column

Lanes: TypeAlias = dict[Node, Configuration]
# A lane, and the height in each stack on the way from there to a node.
ShelfKey: TypeAlias = tuple[object, ...]


def is_stub(part: Configuration) -> bool:
    return bool(part.node.children) and not part.members


def joined(part: Configuration, lanes: Mapping[Node, Configuration]) -> Configuration:
    """`part`, with each stub filled in that `lanes` has."""
    if is_stub(part):
        part = lanes.get(part.node, part)
    if not part.members:
        return part
    return Configuration(part.node, tuple([joined(member, lanes) for member in part.members]))


def rooted(part: Configuration) -> Configuration:
    """A whole configuration in which `part` is awake, and nothing else is known."""
    for node in reversed(part.node.lineage[:-1]):
        others = node.children.values() if node.parallel else [part.node]
        part = Configuration(
            node, tuple(part if x is part.node else Configuration(x) for x in others)
        )
    return part


def shelves(part: Configuration, shelf: ShelfKey = ()) -> Iterator[tuple[Node, ShelfKey]]:
    """Where each active node is, or would be, kept while it is suspended."""
    shelf = (part.node,) if begins_lane(part.node) else shelf
    yield part.node, shelf
    for height, member in enumerate(part.members):
        yield from shelves(member, (*shelf, height))


class Configurations:
    def __init__(self, placement: Placement) -> None:
        self._placement = placement
        self._made: dict[object, Configuration] = {}
        self._numbers: dict[Configuration, int] = {}
        self._numbered: dict[int, Configuration] = {}  # 0 is for a lane that has never begun
        self._parked: dict[tuple[ShelfKey, Column], Column] = {}

    def __getitem__(self, number: int) -> Configuration:
        return self._numbered[number]

    def number_of(self, lane: Configuration) -> int:
        if lane not in self._numbers:
            self._numbers[lane] = number = len(self._numbers) + 1
            self._numbered[number] = lane
        return self._numbers[lane]

    def cut(self, whole: Configuration) -> Lanes:
        lanes: Lanes = {}
        self._cut(whole, lanes)
        return lanes

    def cells(self, lane: Configuration) -> Iterator[tuple[Column, int]]:
        """What the columns of a lane hold in this configuration."""
        yield self._placement.configuration[lane.node], self.number_of(lane)
        yield self._placement.leaf[lane.node], lane.lane()[-1].node.index

    def parked(self, shelf: ShelfKey, column: Column) -> Column:
        """Where the value of `column` waits. Only the shelves that agents reach take memory."""
        if (shelf, column) not in self._parked:
            self._parked[shelf, column] = Column(f"parked {column.label}", column.dtype, -1)
        return self._parked[shelf, column]

    def renumber(self, used: list[int]) -> list[int]:
        """Forget all but these, and return their new numbers."""
        lanes = [self._numbered.get(number) for number in used]
        self._made, self._numbers, self._numbered = {}, {}, {}
        return [0 if lane is None else self.number_of(self.cut(lane)[lane.node]) for lane in lanes]

    def _cut(self, part: Configuration, lanes: Lanes) -> Configuration:
        made = self._make(part.node, tuple([self._cut(member, lanes) for member in part.members]))
        if not (begins_lane(part.node) and part.members):
            return made
        lanes[part.node] = made
        return self._make(part.node, ())

    def _make(self, node: Node, members: tuple[Configuration, ...]) -> Configuration:
        if (node, members) not in self._made:
            self._made[node, members] = Configuration(node, members)
        return self._made[node, members]
