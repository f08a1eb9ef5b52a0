"""The events that one brain keeps for later."""

from bisect import bisect_right, insort
from collections.abc import Callable, Iterator
from operator import attrgetter

from attrs import Factory, define

from aikit.chart.nodes import Node, Stage

_SERIAL = attrgetter("serial")


@define(eq=False)
class KeptEvent:
    event: object
    node: Node  # the source of its `defer`, or the suspended step that waits for it
    stage: Stage | None = None  # the waiting step's stage
    alone: bool = False  # whether another region has had it, so that only this one gets it again
    wanted: dict[str, bool] = Factory(dict)  # what the `where` of each `defer` said, by rule key
    # Its place in the order of arrival, which is empty until it is first kept. If several regions
    # keep it again, each adds a number of its own.
    serial: tuple[int, ...] = ()


@define(eq=False)
class Pile:
    """Kept events of one type that are kept for the same reason, oldest first.

    An offer takes or skips a pile as a whole, so events that nothing wants cost nothing.
    """

    key: object
    node: Node
    stage: Stage | None
    alone: bool
    events: list[KeptEvent] = Factory(list)


@define
class KeptEvents:
    piles: list[Pile] = Factory(list)
    count: int = 0
    last_serial: int = 0

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[KeptEvent]:
        """Iterate over the events, oldest first."""
        for pile in self.piles:
            for each in pile.events:
                each.node = pile.node
        return iter(sorted((each for pile in self.piles for each in pile.events), key=_SERIAL))

    def add(self, entry: KeptEvent, key: object) -> None:
        """Keep an event, whose type is told by `key`. One that was kept before keeps its place."""
        if not entry.serial:
            self.last_serial += 1
            entry.serial = (self.last_serial,)
        label = key, entry.node, entry.stage, entry.alone
        pile = next((e for e in self.piles if (e.key, e.node, e.stage, e.alone) == label), None)
        if pile is None:
            self.piles.append(pile := Pile(*label))
        insort(pile.events, entry, key=_SERIAL)
        self.count += 1

    def take_next(
        self, after: tuple[float, ...], is_wanted: Callable[[Pile], bool]
    ) -> KeptEvent | None:
        """Remove the oldest wanted event whose serial number is above `after`."""
        places = [(e, bisect_right(e.events, after, key=_SERIAL)) for e in self.piles]
        wanted = [(pile, at) for pile, at in places if at < len(pile.events) and is_wanted(pile)]
        if not wanted:
            return None
        pile, at = min(wanted, key=lambda place: place[0].events[place[1]].serial)
        entry = pile.events.pop(at)
        entry.node = pile.node
        self.count -= 1
        if not pile.events:
            self.piles.remove(pile)
        return entry

    def has_one_for(self, stage: Stage) -> bool:
        return any(pile.stage is stage for pile in self.piles)

    def forget_those_for(self, stage: Stage) -> None:
        self.piles = [pile for pile in self.piles if pile.stage is not stage]
        self.count = sum(len(pile.events) for pile in self.piles)
