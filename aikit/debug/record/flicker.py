"""Finding agents that change state back and forth."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping

from attrs import define, frozen

from aikit.chart.nodes import TaskMove
from aikit.engine.tooling import Fired

REPEATS, WITHIN = 3, 30


@frozen
class Flicker:
    """A stretch of ticks, from `first` to `last`, in which an agent went round the same states.

    `states` are their paths, `changes` is how many it made, and `causes` are the rules' conditions
    or names. It prints as one line.
    """

    agent: str
    states: tuple[str, ...]
    first: int
    last: int
    changes: int
    causes: tuple[str, ...]

    def __str__(self) -> str:
        return (
            f"{self.agent} flickers between {' and '.join(self.states)}: {self.changes} changes "
            f"in ticks {self.first} to {self.last} ({'; '.join(self.causes)})"
        )


@define
class _Hop:
    order: int
    frame: int
    old: str
    new: str
    cause: str


def find_flickers(
    agent: str,
    changes: Iterable[tuple[int, Fired]],
    ticks: Mapping[int, int],
    repeats: int = REPEATS,
    within: int = WITHIN,
) -> Iterator[tuple[range, Flicker]]:
    """Each flicker with its frames. `changes` come with their frames, which `ticks` translates."""
    by_ends: dict[tuple[str, str], list[_Hop]] = {}
    for order, (frame, fired) in enumerate(changes):
        before, after = fired.before.active, fired.after.active
        old = " + ".join([path for path in before if path not in after])
        new = " + ".join([path for path in after if path not in before])
        if old and not isinstance(fired.move, TaskMove):  # a loop goes round on purpose
            by_ends.setdefault((old, new), []).append(
                _Hop(order, frame, old, new, fired.move.cause)
            )
    dense = {
        hop.order: hop
        for hops in by_ends.values()
        for at in range(len(hops) - repeats + 1)
        if hops[at + repeats - 1].frame - hops[at].frame < within
        for hop in hops[at : at + repeats]
    }
    every = sorted((hop for hops in by_ends.values() for hop in hops), key=lambda hop: hop.order)

    # A stretch also takes in the way back, which may have been taken once less.
    for stretch in _stretches([dense[order] for order in sorted(dense)], within):
        states = dict.fromkeys(state for hop in stretch for state in (hop.old, hop.new))
        first, last = stretch[0], stretch[-1]
        near = every[_index(every, first) : _index(every, last) + 1]
        hops = [hop for hop in near if hop.old in states or hop.new in states]
        states.update(dict.fromkeys(state for hop in hops for state in (hop.old, hop.new)))
        causes = tuple(dict.fromkeys(hop.cause for hop in hops))
        span = ticks[first.frame], ticks[last.frame]
        yield (
            range(first.frame, last.frame + 1),
            Flicker(agent, (*states,), *span, len(hops), causes),
        )


def _index(hops: list[_Hop], hop: _Hop) -> int:
    return bisect_left(hops, hop.order, key=lambda each: each.order)


def _stretches(hops: list[_Hop], within: int) -> list[list[_Hop]]:
    """Hops that share a state and lie close belong together. Regions flicker apart."""
    stretches: list[list[_Hop]] = []
    latest: dict[str, list[_Hop]] = {}
    for hop in hops:
        options = (latest.get(hop.old), latest.get(hop.new))
        stretch = next((s for s in options if s and hop.frame - s[-1].frame < within), None)
        if stretch is None:
            stretches.append(stretch := [])
        stretch.append(hop)
        latest[hop.old] = latest[hop.new] = stretch
    return stretches
