"""Numbering configurations lane by lane, so that the regions' combinations do not multiply.

A *lane* is the root or a region, down to the next regions. In a lane's configuration, each of those
is a *stub*: a node with no members. A *shelf* is where a suspended state's data waits.
"""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node
from aikit.crowd.storage.placement import Placement, begins_lane
from aikit.crowd.storage.table import Column

Lanes: TypeAlias = dict[Node, Configuration]
# Identifies a shelf: a lane, and the height in each stack on the way from there to a node.
ShelfKey: TypeAlias = tuple[object, ...]


def is_stub(part: Configuration) -> bool:
    return bool(part.node.children) and not part.members


def joined(part: Configuration, lanes: Mapping[Node, Configuration]) -> Configuration:
    """Return `part` with each stub replaced by its configuration in `lanes`, if it has one."""
    if is_stub(part):
        part = lanes.get(part.node, part)
    if not part.members:
        return part
    return Configuration(part.node, tuple([joined(member, lanes) for member in part.members]))


def rooted(part: Configuration) -> Configuration:
    """Embed `part` in a configuration of the root, in which all other regions are stubs."""
    for node in reversed(part.node.lineage[:-1]):
        others = node.children.values() if node.parallel else [part.node]
        part = Configuration(
            node, tuple(part if x is part.node else Configuration(x) for x in others)
        )
    return part


def shelves(part: Configuration, shelf: ShelfKey = ()) -> Iterator[tuple[Node, ShelfKey]]:
    """Yield each active node with the shelf that holds its data while it is suspended."""
    shelf = (part.node,) if begins_lane(part.node) else shelf
    yield part.node, shelf
    for height, member in enumerate(part.members):
        yield from shelves(member, (*shelf, height))


class Configurations:
    """Gives each lane's configuration a number, which is what an agent's column holds."""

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
        """Yield each column of a lane with the value that it has in this configuration."""
        yield self._placement.configuration[lane.node], self.number_of(lane)
        yield self._placement.leaf[lane.node], lane.lane()[-1].node.index

    def parked(self, shelf: ShelfKey, column: Column) -> Column:
        """Return the column that holds `column`'s value on a shelf. It is made on first use."""
        if (shelf, column) not in self._parked:
            self._parked[shelf, column] = Column(f"parked {column.label}", column.dtype, -1)
        return self._parked[shelf, column]

    def renumber(self, used: list[int]) -> list[int]:
        """Forget all configurations but those numbered in `used`, and return their new numbers."""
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
